"""Packed, mixed-precision and dot instructions, against exact fractions and Python's integers."""

import math
import operator
from dataclasses import dataclass

import numpy as np
import pytest
from emulate_helpers import emulate
from float_cases import (
    DIRECTED,
    FLUSHING,
    PLAIN,
    SATURATING,
    FloatOperands,
    add,
    expectation,
    ignoring_nans,
    multiply,
    multiply_add,
    unless_nan,
    width_of,
)
from helpers import hand_written
from instruction_rig import MACHINES, Case, Machine, assembled, check_cases
from small_floats import F32, FORMATS
from valu_helpers import bit, put_half, register, rows, spelled

MODIFIERS = ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")


@dataclass
class PackedFormula:
    mnemonics: str
    kind: str
    function: object
    sources: int = 2
    rounds: bool = False
    saturates: bool = False


FORMULAS = [
    *(PackedFormula(f"v_pk_add_{t}", t, add, rounds=True) for t in ("f16", "f32")),
    *(PackedFormula(f"v_pk_mul_{t}", t, multiply, rounds=True) for t in ("f16", "f32")),
    *(PackedFormula(f"v_pk_fma_{t}", t, multiply_add, 3, rounds=True) for t in ("f16", "f32")),
    PackedFormula("v_pk_min_f16 v_pk_min_num_f16", "f16", ignoring_nans(min)),
    PackedFormula("v_pk_max_f16 v_pk_max_num_f16", "f16", ignoring_nans(max)),
    PackedFormula("v_pk_minimum_f16", "f16", unless_nan(min)),
    PackedFormula("v_pk_maximum_f16", "f16", unless_nan(max)),
    PackedFormula("v_pk_minimum3_f16", "f16", unless_nan(min), 3),
    PackedFormula("v_pk_maximum3_f16", "f16", unless_nan(max), 3),
    *(PackedFormula(f"v_pk_add_{t}", t, operator.add, saturates=True) for t in ("i16", "u16")),
    *(PackedFormula(f"v_pk_sub_{t}", t, operator.sub, saturates=True) for t in ("i16", "u16")),
    *(
        PackedFormula(f"v_pk_mad_{t}", t, lambda a, b, c: a * b + c, 3, saturates=True)
        for t in ("i16", "u16")
    ),
    *(PackedFormula(f"v_pk_min_{t}", t, min) for t in ("i16", "u16")),
    *(PackedFormula(f"v_pk_max_{t}", t, max) for t in ("i16", "u16")),
    PackedFormula("v_pk_mul_lo_u16", "u16", operator.mul),
    PackedFormula("v_pk_lshlrev_b16", "u16", lambda count, a: a << count % 16),
    PackedFormula("v_pk_lshrrev_b16", "u16", lambda count, a: a >> count % 16),
    PackedFormula("v_pk_ashrrev_i16", "i16", lambda count, a: a >> count % 16),
]


def listed(modifiers, count):
    return "".join(
        f" {name}:[{','.join(str(bit(bits, i)) for i in range(count))}]"
        for name, bits in modifiers.items()
    )


def clamped(value, kind):
    if kind[0] == "f":
        return min(value, 1) if value > 0 else 0
    least = -(1 << (width_of(kind) - 1)) if kind[0] == "i" else 0
    return min(max(value, least), least + (1 << width_of(kind)) - 1)


def make_pairs(operands, kind, finite=False):
    low, high = operands.codes(kind, finite), operands.codes(kind, finite)
    return [x | y << width_of(kind) for x, y in zip(low, high, strict=True)]


def part_of(word, number, part, kind, modifiers, mode):
    """What the low or the high `part` of the operation takes from the source `number`."""
    selected = modifiers.get(MODIFIERS[part], -part)
    value = mode.read(kind, word >> width_of(kind) * bit(selected, number))
    return -value if bit(modifiers.get(MODIFIERS[2 + part], 0), number) else value


def packed_expectation(formula, sources, modifiers, mode=PLAIN, clamp=False):
    kind, parts = formula.kind, []
    for part in (0, 1):
        codes = []
        for words in zip(*sources, strict=True):
            values = [part_of(word, n, part, kind, modifiers, mode) for n, word in enumerate(words)]
            result = formula.function(*values, *[mode] * formula.rounds)
            codes.append(mode.write(kind, clamped(result, kind) if clamp else result))
        parts.append(codes)
    low, high = ("v0", "v1") if kind == "f32" else ("v0.l", "v0.h")
    return expectation(kind, parts[0], low) | expectation(kind, parts[1], high)


def packed_case(mnemonic, formula, operands, modifiers, mode=PLAIN, clamp=False, finite=False):
    """The destination is also the first source."""
    width = 2 * width_of(formula.kind)
    sources = [make_pairs(operands, formula.kind, finite) for _ in range(formula.sources)]
    inputs = {register(2 * n, width): rows(words, width) for n, words in enumerate(sources)}
    text = f"{mnemonic} {register(0, width)}, {', '.join(inputs)}{listed(modifiers, len(sources))}"
    expected = packed_expectation(formula, sources, modifiers, mode, clamp)
    return Case(text + " clamp" * clamp, {**inputs, "mode": mode.bits}, expected)


def packed_cases(operands):
    for formula in FORMULAS:
        is_float = formula.kind[0] == "f"
        modes = (PLAIN, FLUSHING, SATURATING, *DIRECTED) if formula.rounds else (PLAIN, FLUSHING)
        for mnemonic in formula.mnemonics.split():
            yield packed_case(mnemonic, formula, operands, {}, finite=True)
            if is_float or formula.saturates:
                yield packed_case(mnemonic, formula, operands, {}, clamp=True)
            for mode in modes:
                names = MODIFIERS if is_float else MODIFIERS[:2]
                modifiers = {name: operands.random.getrandbits(3) for name in names}
                yield packed_case(mnemonic, formula, operands, modifiers, mode)


def scalar_source_cases(operands):
    """What each kind of constant puts in the two parts, as LLVM has it from the hardware."""
    one, two = F32.encode(1), F32.encode(2)
    table = [
        ("f16", "2.0", 0x00004000),
        ("f16", "-3", 0xFFFFFFFD),
        ("f16", "0x3c004200", 0x3C004200),
        ("f16", "s4", one),
        ("u16", "2.0", two),
        ("u16", "-3", 0xFFFFFFFD),
        ("u16", "0x12345", 0x12345),
        ("f32", "2.0", two << 32 | two),
        ("f32", "s[4:5]", two << 32 | one),
    ]
    for kind, source, bits in table:
        formula = next(formula for formula in FORMULAS if formula.mnemonics == f"v_pk_add_{kind}")
        width, words = 2 * width_of(kind), make_pairs(operands, kind)
        for modifiers in ({}, {"op_sel": 0b10, "op_sel_hi": 0b01}):
            yield Case(
                f"v_pk_add_{kind} {register(0, width)}, {register(2, width)}, {source}{listed(modifiers, 2)}",
                {register(2, width): rows(words, width), "s4": one, "s5": two},
                packed_expectation(formula, [words, [bits] * len(words)], modifiers),
            )


def accumulating_cases(operands):
    fma = PackedFormula("v_pk_fmac_f16", "f16", multiply_add, 3, rounds=True)
    a, b, c = (make_pairs(operands, "f16") for _ in "abc")
    inputs = {"v0": rows(c), "v1": rows(a), "v2": rows(b)}
    yield Case("v_pk_fmac_f16 v0, v1, v2", inputs, packed_expectation(fma, [a, b, c], {}))
    # Each is assembled as the inline constant 2.0.
    two = 0x40004000 if operands.machine.generation >= 11 else 0x4000
    yield Case(
        f"v_pk_fmac_f16 v0, {two:#x}, v2",
        inputs,
        packed_expectation(fma, [[two] * len(a), b, c], {}),
    )


def move_cases(operands):
    words = rows(operands.words(128), 128)
    for low, high in ((0, 0), (0, 1), (1, 0), (1, 1)):
        text = f"v_pk_mov_b32 v[0:1], v[2:3], v[0:1] op_sel:[{low},{high}]"
        yield Case(text, {"v[0:3]": words}, {"v[0:1]": words[[2 + low, high]]})
    yield Case(
        "v_pk_mov_b32 v[0:1], s[4:5], 7 op_sel:[1,0]", {"s[4:5]": 9 << 32}, {"v0": 9, "v1": 7}
    )


def mixed_case(mnemonic, operands, halves, mode=PLAIN, clamp=False):
    """`halves` is op_sel_hi. The first source is negated, and the last is made positive."""
    selected = operands.random.getrandbits(3) & halves
    kinds = ["f16" if bit(halves, n) else "f32" for n in range(3)]
    sources = [
        make_pairs(operands, kind) if kind == "f16" else operands.codes(kind) for kind in kinds
    ]
    result_kind, codes = mnemonic[-3:], []
    for words in zip(*sources, strict=True):
        a, b, c = (mode.read(kinds[n], words[n] >> 16 * bit(selected, n)) for n in range(3))
        result = F32.decode(mode.write("f32", multiply_add(-a, b, abs(c), mode)))
        codes.append(mode.write(result_kind, clamped(result, "f32") if clamp else result))

    old = operands.words()
    expected = expectation(result_kind, codes, "v0.h" if "mixhi" in mnemonic else "v0")
    if result_kind == "f16":
        kept = "v0.l" if "mixhi" in mnemonic else "v0.h"
        expected |= expectation(
            "u16", [word >> 16 * (kept == "v0.h") & 0xFFFF for word in old], kept
        )
    modifiers = listed({"op_sel": selected, "op_sel_hi": halves}, 3) + " clamp" * clamp
    inputs = {f"v{n}": rows(words) for n, words in enumerate([old, *sources])}
    return Case(f"{mnemonic} v0, -v1, v2, |v3|{modifiers}", {**inputs, "mode": mode.bits}, expected)


def mixed_cases(operands):
    for mnemonic in ("v_fma_mix_f32", "v_fma_mixlo_f16", "v_fma_mixhi_f16"):
        for halves, mode in enumerate((PLAIN, FLUSHING, SATURATING, *DIRECTED, FLUSHING, PLAIN)):
            yield mixed_case(mnemonic, operands, halves, mode)
        yield mixed_case(mnemonic, operands, 0b011, clamp=True)
    inputs, expected = {"v1": np.float32(3)}, {"v0": np.float32(6.5)}
    for halves in ("0,0,0", "0,1,0", "0,1,1"):
        yield Case(f"v_fma_mix_f32 v0, v1, 2.0, 0.5 op_sel_hi:[{halves}]", inputs, expected)


# The mnemonic, the types of the two factors' elements, that of the sum, and its modifiers.
INTEGER_DOTS = [
    ("v_dot2_i32_i16", "i16 i16 i32", {}),
    ("v_dot2_u32_u16", "u16 u16 u32", {}),
    ("v_dot2_i32_i16", "i16 i16 i32", {"op_sel": 0b001, "op_sel_hi": 0b100}),
    ("v_dot4_i32_i8", "i8 i8 i32", {}),
    ("v_dot4_u32_u8", "u8 u8 u32", {}),
    ("v_dot8_i32_i4", "i4 i4 i32", {}),
    ("v_dot8_u32_u4", "u4 u4 u32", {}),
    ("v_dot4_i32_iu8", "u8 u8 i32", {}),
    ("v_dot4_i32_iu8", "i8 u8 i32", {"neg_lo": 0b01}),
    ("v_dot4_i32_iu8", "i8 i8 i32", {"neg_lo": 0b11}),
    ("v_dot8_i32_iu4", "u4 i4 i32", {"neg_lo": 0b10}),
    ("v_dot2c_i32_i16", "i16 i16 i32", {}),
    ("v_dot4c_i32_i8", "i8 i8 i32", {}),
    ("v_dot8c_i32_i4", "i4 i4 i32", {}),
]
FLOAT_DOTS = [
    ("v_dot2_f32_f16", "f16 f16 f32", {}),
    ("v_dot2_f32_f16", "f16 f16 f32", {"neg_lo": 0b101, "neg_hi": 0b010}),
    ("v_dot2_f32_f16", "f16 f16 f32", {"op_sel": 0b010, "op_sel_hi": 0b110}),
    ("v_dot2_f32_bf16", "bf16 bf16 f32", {}),
    ("v_dot2c_f32_f16", "f16 f16 f32", {}),
    ("v_dot2c_f32_bf16", "bf16 bf16 f32", {}),
    ("v_dot2acc_f32_f16", "f16 f16 f32", {}),
    ("v_dual_dot2acc_f32_f16", "f16 f16 f32", {}),
    ("v_dual_dot2acc_f32_bf16", "bf16 bf16 f32", {}),
    ("v_dot2_f16_f16", "f16 f16 f16", {}),
    ("v_dot2_bf16_bf16", "bf16 bf16 bf16", {}),
    *((f"v_dot4_f32_{a}_{b}", f"{a} {b} f32", {}) for a in ("fp8", "bf8") for b in ("fp8", "bf8")),
]


def accumulates(mnemonic):
    return mnemonic.rsplit("_", 2)[0].endswith("c")


def dot_case(machine, dot, sources, clamp=False):
    """`sources` has the words of the factors and of the addend."""
    mnemonic, types, modifiers = dot
    *kinds, sum_kind = types.split()
    codes = []
    for *factors, addend in zip(*sources, strict=True):
        total = PLAIN.read(sum_kind, addend)
        if sum_kind in FORMATS and bit(modifiers.get("neg_lo", 0), 2):
            total = -total
        for index in range(32 // width_of(kinds[0])):
            total += math.prod(
                part_of(word, n, index, kind, modifiers, PLAIN)
                if width_of(kind) == 16
                else PLAIN.read(kind, word >> index * width_of(kind))
                for n, (kind, word) in enumerate(zip(kinds, factors, strict=True))
            )
        codes.append(PLAIN.write(sum_kind, clamped(total, sum_kind) if clamp else total))

    result = spelled(machine, 0, width_of(sum_kind))
    text = f"{mnemonic} {result}, v1, v2{f', {result}' * (not accumulates(mnemonic))}"
    text += listed(modifiers, 3) + " clamp" * clamp + " :: v_dual_mov_b32 v5, v3" * ("dual" in text)
    inputs = dict(zip(("v1", "v2", "v0"), map(rows, sources), strict=True))
    return Case(text, inputs, expectation(sum_kind, codes))


def dot_cases(operands):
    machine, random = operands.machine, operands.random
    for dot in INTEGER_DOTS:
        # From gfx11 on, the assembler takes these names for the "iu" forms.
        if machine.generation >= 11 and dot[0] in ("v_dot4_i32_i8", "v_dot8_i32_i4"):
            continue
        for clamp in (False,) if accumulates(dot[0]) else (False, True):
            sources = [make_pairs(operands, "u16"), operands.words(), operands.integers(32)]
            yield dot_case(machine, dot, sources, clamp)

    def exact_word(kind):
        """Of numbers whose sums are exact in f32, so that the order of adding does not matter."""
        count, word = 32 // width_of(kind), 0
        for index in range(count):
            value = random.choice([-1, 1]) * random.randrange(1, 64) / 8
            word |= FORMATS[kind].encode(
                math.inf if random.randrange(50) == 0 else value
            ) << index * width_of(kind)
        return word

    for dot in FLOAT_DOTS:
        yield dot_case(
            machine, dot, [[exact_word(kind) for _ in operands.lanes] for kind in dot[1].split()]
        )

    for kind in ("f16", "bf16"):
        code = FORMATS[kind].encode
        inputs = {"v1": put_half(code(3), code(5), high=True)}
        yield Case(f"v_dot2_{kind}_{kind} v0.l, v1, 2.0, 0.5", inputs, {"v0.l": code(16.5)})

    # An f16 denormal as a factor, as LLVM's developers measured it on gfx90a and gfx950.
    product = 0 if machine.arch == "gfx90a" else 0xAC800000
    yield Case("v_dot2_f32_f16 v0, v1, v2, 0", {"v1": 0x8001, "v2": 0x0400}, {"v0": product})


def cases(machine):
    operands = FloatOperands(machine, seed=str(machine))
    for make in (
        packed_cases,
        scalar_source_cases,
        accumulating_cases,
        move_cases,
        mixed_cases,
        dot_cases,
    ):
        yield from make(operands)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_packed_and_dot_instructions(machine):
    taken = check_cases(machine, cases(machine))
    if machine.arch in ("gfx950", "gfx1201"):
        check_cases(machine, taken, simd=False)


def test_some_target_has_each_case():
    """The rig drops what the assembler refuses, which would hide a mistake in a table."""
    left = list(cases(Machine("gfx1201", 32)))
    for machine in MACHINES:
        taken = {case.text for case in assembled(machine, left)[0]}
        left = [case for case in left if case.text not in taken]
    assert [case.text for case in left] == []


@pytest.mark.parametrize(
    ("arch", "text"),
    [
        ("gfx942", "v_pk_add_u16 v0, v0, v0 neg_lo:[1,0]"),
        ("gfx942", "v_pk_mul_lo_u16 v0, v0, v0 clamp"),
        ("gfx942", "v_dot2_f32_f16 v0, v0, v0, v0 clamp"),
        ("gfx942", "v_dot2_f32_f16 v0, v0, v0, v0 neg_hi:[0,0,1]"),
        ("gfx950", "v_dot2c_f32_bf16 v0, 2.0, v0"),
        ("gfx950", "v_cvt_scalef32_pk_fp8_f16 v0, -v0, v0"),
        ("gfx950", "v_pack_b32_f16 v0, v0, v0 clamp"),
        ("gfx942", "v_cvt_f32_fp8_sdwa v0, v0 src0_sel:WORD_1"),
        ("gfx1201", "v_fma_mix_f32 v0, v0, 0x1234, v0"),
    ],
)
def test_a_use_whose_meaning_is_not_known_is_not_emulated(arch, text):
    result = emulate(hand_written(text, arch=arch), workgroup_size=64, status=3)
    assert result.ids == ["unknown_instruction"]
