"""Compares the emulator's lane layouts and passes with AMD's matrix instruction calculator.

Build the printer first: cmake --build build --target matrix_layouts
"""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from accuracy import DEFAULT_PROGRAM
from peers import output_of

ARCHITECTURES = {"cdna2": "gfx90a", "cdna3": "gfx942"}


def places(matrix: str, table: str, bits: int) -> Iterator[str]:
    """From cells such as v1{16}.[31:16], or v[1:0]{16} for a double."""
    blocks = [0]
    for line in table.splitlines():
        if line.startswith("Block"):
            blocks = [int(number) for number in re.findall(r"\d+", line)]
        row, *cells = line.split(",")
        for column, cell in enumerate(cells if row.isdigit() else []):
            found = re.fullmatch(r"v\[?(?:\d+:)?(\d+)\]?\{(\d+)\}(?:\.\[\d+:(\d+)\])?", cell)
            assert found, cell
            item = (32 * int(found[1]) + int(found[3] or 0)) // bits
            yield from (f"{matrix} {block} {row} {column} {found[2]} {item}" for block in blocks)


def agrees(calculator: list[str], architecture: str, name: str) -> bool:
    details = output_of([*calculator, "-i", name, "-d"])
    cycles = int(re.findall(r"Execution cycles: (\d+)", details)[0])
    wanted = {f"passes {cycles // 4}"}
    input_bits = int(re.findall(r"\d+", name.removesuffix("_1k"))[-1])
    for matrix in "ABD":
        table = output_of([*calculator, "-i", name, f"-{matrix}", "-R", "--csv"])
        wanted.update(places(matrix, table, max(input_bits, 32) if matrix == "D" else input_bits))
    ours = output_of([DEFAULT_PROGRAM.with_name("matrix_layouts"), architecture, name])
    return set(ours.splitlines()) == wanted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calculator", type=Path, help="matrix_calculator.py")
    parser.add_argument("python", type=Path, help="a Python with its requirements")
    arguments = parser.parse_args()
    results = {}
    for family, architecture in ARCHITECTURES.items():
        calculator = [str(arguments.python), str(arguments.calculator), "-a", family]
        for name in re.findall(r"v_mfma\w+", output_of([*calculator, "-L"])):
            results[f"{architecture} {name}"] = agrees(calculator, architecture, name)
    print(*(f"differs: {name}\n" for name, same in results.items() if not same), sep="", end="")
    print(f"{sum(results.values())} of {len(results)} instructions agree")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
