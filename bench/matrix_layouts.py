"""Compares the emulator's lane layouts and cycles with AMD's matrix instruction calculator.

Build the printer first: cmake --build build --target matrix_layouts
Run this with a Python that has the calculator's requirements.
"""

from __future__ import annotations

import argparse
import importlib.util
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from accuracy import DEFAULT_PROGRAM
from peers import output_of

# The calculator's name, ours, the wave's size, and the calculator's class.
FAMILIES = [
    ("cdna2", "gfx90a", 64, "InstCalcGfx9"),
    ("cdna3", "gfx942", 64, "InstCalcGfx9"),
    ("rdna3", "gfx1100", 32, "InstCalcGfx11"),
    ("rdna3", "gfx1100", 64, "InstCalcGfx11"),
    ("rdna4", "gfx1201", 32, "InstCalcGfx12"),
    ("rdna4", "gfx1201", 64, "InstCalcGfx12"),
]


@dataclass(frozen=True)
class Modifiers:
    cbsz: int = 0
    abid: int = 0
    blgp: int = 0


def modifiers_of(facts: dict[str, Any]) -> Iterator[Modifiers]:
    """Those that move lanes."""
    yield Modifiers()
    if facts["cbsz_abid"]:
        for cbsz in range(1, facts["blocks"].bit_length()):
            yield from (Modifiers(cbsz, abid) for abid in range(2**cbsz))
    if facts["blgp"] and facts["in_type"] != "fp64":
        yield from (Modifiers(blgp=blgp) for blgp in range(1, 8))


def place(
    calculator: Any, matrix: str, element: tuple[int, int, int, int], modifiers: Modifiers
) -> tuple[int, int]:
    """The first lane and the lowest bit of (i, j, k, block), from v1.[31:16] or v[1:0]."""
    blgp = modifiers.blgp if matrix == "b" else 0
    _, register, lanes = calculator._get_reg_lanes(
        matrix, *element, modifiers.cbsz, modifiers.abid, blgp, 0
    )
    found = re.fullmatch(r"v\[?(?:\d+:)?(\d+)\]?(?:\.\[\d+:(\d+)\])?", register)
    assert found, register
    return lanes[0], 32 * int(found[1]) + int(found[2] or 0)


def lines(calculator: Any, bits: int, modifiers: Modifiers) -> Iterator[str]:
    """What the printer should say."""
    facts = calculator.inst_info
    yield f"cycles {facts['cycles']}"
    for block, i in product(range(facts["blocks"]), range(facts["m"])):
        for j in range(facts["n"]):
            lane, bit = place(calculator, "d", (i, j, 0, block), modifiers)
            yield f"D {block} {i} {j} {lane} {bit}"
        for k in range(facts["k"]):
            lane, bit = place(calculator, "b", (0, i, k, block), modifiers)
            yield f"B {block} {k} {i} {lane} {bit}"
            lane, bit = place(calculator, "a", (i, 0, k, block), modifiers)
            if not facts["sparse"]:
                yield f"A {block} {i} {k} {lane} {bit}"
                continue
            # It gives the place of the two elements that stand for a group of four.
            yield f"A {block} {i} {k // 4 * 2 + k % 2} {lane} {bit + k % 2 * bits}"
            if place(calculator, "k", (i, 0, k, block), modifiers) != (lane, 2 * bit // bits):
                yield "The emulator takes the index to be laid out as A is."


def load_module(path: Path) -> Any:
    specification = importlib.util.spec_from_file_location(path.stem, path)
    assert specification, path
    assert specification.loader, path
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calculator", type=Path, help="matrix_calculator.py")
    module = load_module(parser.parse_args().calculator)
    printer = DEFAULT_PROGRAM.with_name("matrix_layouts")
    results = {}
    for family, architecture, wave_size, class_name in FAMILIES:
        for name, facts in module.dict_insts[family].items():
            calculator = getattr(module, class_name)(name, facts, wave_size)
            bits = module.get_data_size(facts["in_type"])
            for modifiers in modifiers_of(facts):
                words = [architecture, wave_size, name, *vars(modifiers).values()]
                ours = set(output_of([printer, *map(str, words)]).splitlines())
                results[tuple(words)] = ours == set(lines(calculator, bits, modifiers))
    for words_that_differ in (key for key, same in results.items() if not same):
        print("differs:", *words_that_differ)
    instructions = {(key[0], key[2]) for key in results}
    print(
        f"{sum(results.values())} of {len(results)} layouts agree: those of {len(instructions)} "
        "instructions, with each wave size, cbsz, abid and blgp"
    )
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
