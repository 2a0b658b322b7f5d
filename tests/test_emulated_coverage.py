"""Every instruction that the emulator takes is run by a case with an independent expected value."""

import importlib
from pathlib import Path

import pytest
from helpers import BINARY, tool
from instruction_rig import MACHINES, assembled

CASE_MODULES = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("test_emulated_*.py"))
    if path.name != Path(__file__).name
]


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_every_emulated_instruction_has_a_case(machine):
    listed = tool(BINARY.with_name("emulated_instructions"), machine.arch, machine.wave_size)
    emulated = {line.split()[1] for line in listed.splitlines() if line.startswith("emulated ")}
    cases = [case for name in CASE_MODULES for case in importlib.import_module(name).cases(machine)]
    _, tested = assembled(machine, cases)
    assert sorted(emulated - tested - {"s_endpgm"}) == []  # It ends every run of cases.
    # The list can be trusted only if its sweep of encodings finds what the cases use.
    assert sorted(tested - {line.split()[1] for line in listed.splitlines()}) == []
