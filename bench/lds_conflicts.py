"""Compares the emulator's LDS bank conflicts with published measurements from gfx950.

HipKittens read SQ_LDS_BANK_CONFLICT for each pair of lanes, and for two lanes at each distance.
Those results are read from its checkout. ROCm's gfx950-gluon-tutorials timed ds_read_b128 under ten
layouts. Their addresses are rebuilt here from the layouts' definitions.
"""

from __future__ import annotations

import argparse
import json
import re
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from accuracy import DEFAULT_PROGRAM
from peers import output_of

ROW_BYTES = 256  # A word for each of 64 lanes.
BANK_BYTES = 4

# s[4:5] leads to the next probe's offsets, and s[6:7] to a buffer that global probes may use.
KERNEL = """.amdgcn_target "amdgcn-amd-amdhsa--{arch}"
.text
.globl probes
.p2align 8
.type probes,@function
probes:
s_load_dwordx4 s[4:7], s[0:1], 0
v_lshlrev_b32 v0, 2, v0
{wait}
{body}
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel probes
.amdhsa_next_free_vgpr 16
.amdhsa_next_free_sgpr 16
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_group_segment_fixed_size 65536
{directive}
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
- {{.name: probes, .symbol: probes.kd, .kernarg_segment_size: 16, .kernarg_segment_align: 8,
   .group_segment_fixed_size: 65536, .private_segment_fixed_size: 0, .wavefront_size: {lanes},
   .vgpr_count: 16, .sgpr_count: 16, .max_flat_workgroup_size: 64,
   .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}},
           {{.offset: 8, .size: 8, .value_kind: global_buffer}}]}}
...
.end_amdgpu_metadata
"""


@dataclass
class Probe:
    """One instruction, which takes its address from v1 and may use v[4:15]."""

    instruction: str
    offsets: Mapping[int, int]  # Of each active lane, in bytes.


def probe_kernel(arch: str, probes: Sequence[Probe]) -> str:
    is_cdna = arch.startswith("gfx9")
    wait = "s_wait_idle" if arch.startswith("gfx12") else "s_waitcnt 0"
    lines = []
    for probe in probes:
        mask = sum(1 << lane for lane in probe.offsets)
        lines += [
            f"s_mov_b32 exec_lo, {mask & 0xFFFFFFFF}",
            f"s_mov_b32 exec_hi, {mask >> 32}",
            "global_load_dword v1, v0, s[4:5]",
            f"s_add_u32 s4, s4, {ROW_BYTES}",
            wait,
            probe.instruction,
            wait,
        ]
    return KERNEL.format(
        arch=arch,
        wait=wait,
        body="\n".join(lines),
        lanes=64 if is_cdna else 32,
        directive=".amdhsa_accum_offset 16" if is_cdna else ".amdhsa_wavefront_size32 1",
    )


def count(program: Path, arch: str, probes: Sequence[Probe]) -> list[dict[str, Any]]:
    """What `kernwright emulate` counts for each probe."""
    words = [probe.offsets.get(lane, 0) for probe in probes for lane in range(64)]
    with tempfile.TemporaryDirectory() as name:
        source, offsets = Path(name, "probes.s"), Path(name, "offsets")
        source.write_text(probe_kernel(arch, probes))
        offsets.write_bytes(struct.pack(f"<{len(words)}I", *words))
        launch = ["--grid=1", f"--workgroup-size={64 if arch.startswith('gfx9') else 32}"]
        arguments = [f"--arg=mapped:{offsets}", "--arg=zeros:u8:1048576"]
        report = json.loads(output_of([program, "emulate", source, "--json", *launch, *arguments]))
    rows = [row for row in report["instructions"] if re.search(r"\bv1\b", row["instruction"])]
    return rows[1::2]  # The others load the offsets.


def instruction_text(mnemonic: str) -> str:
    words = int(re.findall(r"_b(\d+)", mnemonic)[0]) // 32
    data = f"v[4:{3 + words}]"
    return f"{mnemonic} v1, {data}" if "write" in mnemonic else f"{mnemonic} {data}, v1"


def pairs_of_lanes(folder: Path) -> Iterator[tuple[Probe, bool]]:
    """Two lanes in the same bank, and whether they were seen to conflict."""
    rows = map(str.split, (folder / "phase_results.txt").read_text().splitlines())
    matrix = [row[1:] for row in rows if len(row) == 1 + 64]  # Each starts with its lane.
    for lanes in combinations(range(64), 2):
        offsets = {lane: lane * ROW_BYTES for lane in lanes}
        yield Probe(instruction_text(folder.name), offsets), matrix[lanes[0]][lanes[1]] == "1"


def distances(folder: Path) -> Iterator[tuple[Probe, bool]]:
    """Lanes 0 and 1 ever more banks apart, aligned or not, and whether they conflicted."""
    results = (folder / "bank_results.txt").read_text()
    conflicts = json.loads(re.findall(r"All conflicts: (.*)", results)[0])
    first_lanes_banks = json.loads(re.findall(r"banks (\[.*?\])", results)[0])
    for bank in range(len(first_lanes_banks), 128):
        offsets = {0: 0, 1: bank * BANK_BYTES}
        yield Probe(instruction_text(folder.name), offsets), bank in conflicts


def padded(*intervals: tuple[int, int]) -> Callable[[int], int]:
    """Gluon's PaddedSharedLayout, in bytes."""
    return lambda offset: offset + sum(offset // every * more for every, more in intervals)


def operand_read(pitch: int, lane_bytes: int, layout: Callable[[int], int]) -> Probe:
    """An operand of a 16x16 MFMA: a lane for each row, and four such groups along K."""
    offsets = {lane: layout(lane % 16 * pitch + lane // 16 * lane_bytes) for lane in range(64)}
    return Probe(instruction_text("ds_read_b128"), offsets)


def swizzled(offset: int) -> int:
    """SwizzledSharedLayout(8, 2, 8) on rows of 64 halves."""
    return offset ^ (offset // 256 % 8 * 16)


# The published cycles from one ds_read_b128 of a wave to its next, with four waves sharing LDS. For
# v3_lds without swizzling it is the text's "4-way", in cycles.
TUTORIAL_WAVES = 4
TUTORIAL_READS = {
    "v3_lds no_swizzling": (operand_read(128, 16, padded()), 64),
    "v3_lds swizzling_8-2-8": (operand_read(128, 16, swizzled), 16),
    "v3_lds padding_512-16": (operand_read(1024, 16, padded((1024, 32))), 16),
    "nW4_1024-16": (operand_read(1024, 32, padded((1024, 16))), 32),
    "nW4_1024-32": (operand_read(1024, 32, padded((1024, 32))), 32),
    "nW4_1024-64": (operand_read(1024, 32, padded((1024, 64))), 32),
    "nW4_1024-128": (operand_read(1024, 32, padded((1024, 128))), 64),
    "nW4_1024-256": (operand_read(1024, 32, padded((1024, 256))), 128),
    "nW4_1024-4": (operand_read(1024, 32, padded((1024, 4))), 256),
    "nW4_1024-16_2048-32": (operand_read(1024, 32, padded((1024, 16), (2048, 32))), 16),
}


def tutorial_cycles(program: Path) -> dict[str, int]:
    rows = count(program, "gfx950", [probe for probe, _ in TUTORIAL_READS.values()])
    cycles = [TUTORIAL_WAVES * row["lds_cycles"] for row in rows]
    return dict(zip(TUTORIAL_READS, cycles, strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hipkittens", type=Path, help="a checkout of HazyResearch/HipKittens")
    parser.add_argument("--kernwright", type=Path, default=DEFAULT_PROGRAM)
    arguments = parser.parse_args()
    folders = sorted(arguments.hipkittens.glob("analysis/paper_experiments/phases/ds_*"))
    if not folders:
        parser.error(f"{arguments.hipkittens} has no analysis/paper_experiments/phases")

    wrong = 0
    for folder in folders:
        for experiment in (pairs_of_lanes, distances):
            probes, seen = zip(*experiment(folder), strict=True)
            rows = count(arguments.kernwright, "gfx950", probes)
            counted = [row["worst_conflict_ways"] > 1 for row in rows]
            agreeing = sum(ours == theirs for ours, theirs in zip(counted, seen, strict=True))
            print(f"{folder.name} {experiment.__name__}: {agreeing} of {len(seen)} agree")
            wrong += len(seen) - agreeing
    for name, cycles in tutorial_cycles(arguments.kernwright).items():
        published = TUTORIAL_READS[name][1]
        print(f"{name}: {cycles} cycles, published {published}")
        wrong += cycles != published
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
