"""Runs aiter's assembly kernels with `kernwright emulate`, and compares them with PyTorch.

It needs PyTorch, and fails unless every kernel ends and is within its tolerance. Findings are
printed, and do not make it fail.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from aiter_launches import LAUNCHES, Launch, Output
from peers import output_of

ARCHITECTURES = ["gfx942", "gfx950"]
SLOT_BYTES = 16


def argument_offsets(readelf: str, code_object: Path) -> list[int]:
    notes = output_of([readelf, "--notes", code_object])
    return [int(offset) for offset in re.findall(r"\.offset: +(\d+)", notes)]


def argument_words(launch: Launch, offsets: list[int], folder: Path) -> list[str]:
    """One for each entry of the metadata, which also lists padding and unused arguments."""
    words = []
    for number, offset in enumerate(offsets):
        slot, rest = divmod(offset, SLOT_BYTES)
        value = launch.arguments[slot] if rest == 0 and slot < len(launch.arguments) else 0
        if isinstance(value, torch.Tensor):
            np.save(folder / f"{number}.npy", value.view(torch.uint8).numpy())
            words.append(f"--arg={folder / f'{number}.npy'}")
        else:
            words.append(f"--arg={value}")
    return words


def saved_result(launch: Launch, output: Output, offsets: list[int], folder: Path) -> torch.Tensor:
    slot = next(i for i, argument in enumerate(launch.arguments) if argument is output.buffer)
    saved = np.load(folder / f"arg{offsets.index(slot * SLOT_BYTES)}.npy")
    return torch.from_numpy(saved).view(output.buffer.dtype)[: len(output.expected)]


def error_of(result: torch.Tensor, expected: torch.Tensor) -> float:
    """As Tolerance defines it. It is NaN if an element was not written."""
    expected = expected.double()
    scale = expected.abs() + expected.square().mean().sqrt()
    return float(((result.double() - expected).abs() / scale).max())


def print_findings(findings: list[dict[str, Any]], shows_all: bool) -> None:
    by_kind = defaultdict(list)
    for finding in findings:
        by_kind[finding["severity"], finding["id"]].append(finding["message"])
    for (severity, name), messages in by_kind.items():
        print(f"  {severity} {name}: {len(messages)}")
        for message in messages if shows_all else messages[:1]:
            print(f"    {message}")


def agrees(name: str, launch: Launch, options: argparse.Namespace, folder: Path) -> bool:
    code_object = options.aiter / "hsa" / f"{name}.co"
    offsets = argument_offsets(options.readelf, code_object)
    command = [options.program, "emulate", code_object, "--json", f"--save={folder}"]
    command += [f"--grid={','.join(map(str, launch.grid))}"]
    command += argument_words(launch, offsets, folder)
    if options.keep:
        (folder / "command").write_text(" ".join(map(str, command)) + "\n")
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    report = json.loads(finished.stdout or "{}")

    print(name)
    is_right = bool(report.get("completed"))
    if not is_right:
        print(f"  FAILED to end, with status {finished.returncode}: {finished.stderr.strip()}")
    for output in launch.outputs if is_right else []:
        error = error_of(saved_result(launch, output, offsets, folder), output.expected)
        is_close = error <= output.tolerance.limit
        is_right &= is_close
        print(
            f"  {output.name} {'agrees' if is_close else 'DIFFERS'}: error {error:.2g}, "
            f"tolerance {output.tolerance.limit:.2g} ({output.tolerance.reason})"
        )
    print_findings(report.get("findings", []), options.all_findings)
    return is_right


def launches(options: argparse.Namespace) -> Iterator[tuple[str, Launch]]:
    """Each with its code object's path under hsa/."""
    hsa = options.aiter / "hsa"
    paths = sorted(str(path.relative_to(hsa).with_suffix("")) for path in hsa.rglob("*.co"))
    paths = list(filter(re.compile(options.only).search, paths))
    for (pattern, make_launch), architecture in product(LAUNCHES.items(), ARCHITECTURES):
        matches = list(filter(re.compile(f"{architecture}/{pattern}").fullmatch, paths))
        for name in matches if options.every_tile else matches[:1]:
            torch.manual_seed(0)
            yield name, make_launch(name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aiter", type=Path, help="a checkout of ROCm/aiter")
    parser.add_argument("program", type=Path, help="the kernwright binary")
    parser.add_argument("--only", default="", help="a regular expression for the kernels' paths")
    parser.add_argument("--every-tile", action="store_true", help="not just one of each family")
    parser.add_argument("--all-findings", action="store_true", help="not just one of each kind")
    parser.add_argument("--keep", type=Path, help="a folder for each launch's buffers and command")
    parser.add_argument("--readelf", default="llvm-readelf-22")
    options = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as temporary:
        for name, launch in launches(options):
            folder = Path(options.keep or temporary) / name
            folder.mkdir(parents=True, exist_ok=True)
            results.append(agrees(name, launch, options, folder))
    print(f"{sum(results)} of {len(results)} kernels give PyTorch's results")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
