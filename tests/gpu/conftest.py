"""These tests also run from a packed suite, so they import only pytest and the standard library."""

import json
from pathlib import Path

import pytest
from eval_helpers import PYTHON
from helpers import tool

# What the stand-in for the driver pretends to be.
REHEARSED_GPU = {"name": "none", "vendor": "nvidia", "architecture": "sm_90"}


def pytest_addoption(parser):
    parser.addoption("--rehearse", action="store_true", help="use the CPU and a stand-in driver")
    parser.addoption("--machine", type=Path, help="what machine.py wrote, if it has already run")


@pytest.fixture(scope="session")
def rehearsal(request):
    return request.config.getoption("--rehearse")


@pytest.fixture(scope="session", autouse=True)
def machine(request, rehearsal, tmp_path_factory):
    path = request.config.getoption("--machine")
    if path is None:
        path = tmp_path_factory.mktemp("machine") / "machine.json"
        tool(PYTHON, Path(__file__).with_name("machine.py"), path)
    found = json.loads(path.read_text())
    if rehearsal:
        return {**found, "gpu": REHEARSED_GPU, "missing_for_extensions": "a GPU"}
    if found["gpu"] is None:
        advice = "Nothing was tested. --rehearse runs these tests on the CPU."
        pytest.exit(f"PyTorch {found['torch']} finds no GPU. {advice}", returncode=3)
    return found


@pytest.fixture(scope="session")
def triton(machine):
    if machine["triton"] is None:
        pytest.skip("needs Triton")
    return machine["triton"]
