"""The VALU's integer and bit instructions, against Python's integers."""

import operator
from dataclasses import dataclass

import pytest
from instruction_rig import MACHINES, Case, assembled, check_cases
from valu_helpers import Operands, bit, mask_of, put_half, register, rows, signed, spelled, under


@dataclass
class Formula:
    """`types` has the result's and then the sources', such as "u32 i16 i16"."""

    mnemonics: str
    types: str
    function: object
    saturates: bool = False
    modifier: str = ""


def width_of(kind):
    return int(kind[1:])


def value_of(bits, kind):
    width = width_of(kind)
    return signed(bits, width) if kind[0] == "i" else bits % (1 << width)


def saturated(value, kind):
    width = width_of(kind)
    least = -(1 << (width - 1)) if kind[0] == "i" else 0
    return min(max(value, least), least + (1 << width) - 1)


def fields(value, width, count):
    return [value >> (width * i) & ((1 << width) - 1) for i in range(count)]


def joined(parts, width):
    return sum(part % (1 << width) << (width * i) for i, part in enumerate(parts))


def sad(a, b, width=8, masked=False):
    pairs = zip(fields(a, width, 32 // width), fields(b, width, 32 // width), strict=True)
    return sum(abs(x - y) for x, y in pairs if y or not masked)


def quad_sad(width, masked):
    def function(a, b, c):
        sums = [
            sad(a >> (8 * i), b, masked=masked) + old for i, old in enumerate(fields(c, width, 4))
        ]
        return joined(sums, width)

    return function


def lerp(a, b, c):
    bytewise = zip(fields(a, 8, 4), fields(b, 8, 4), fields(c, 8, 4), strict=True)
    return joined([(x + y + z % 2) // 2 for x, y, z in bytewise], 8)


def perm(a, b, c):
    pool = fields(a << 32 | b, 8, 8)
    pool += [0xFF * bit(pool[i], 7) for i in (1, 3, 5, 7)] + [0]
    return joined([pool[i] if i < len(pool) else 0xFF for i in fields(c, 8, 4)], 8)


def extract_signed(a, offset, width):
    return signed(a >> offset % 32, width % 32) if width % 32 else 0


def digits(value):
    return f"{value:032b}"


def by_truth_table(table):
    def function(a, b, c):
        return joined([bit(table, 4 * bit(a, i) + 2 * bit(b, i) + bit(c, i)) for i in range(32)], 1)

    return function


def shift_and_pack(kind):
    return lambda a, b, c: joined([saturated(x >> c % 32, kind) for x in (a, b)], 8)


def formulas_of_type(kind):
    two, three = " ".join([kind] * 3), " ".join([kind] * 4)
    yield Formula(f"v_add_{kind} v_add_nc_{kind}", two, operator.add, saturates=True)
    yield Formula(f"v_sub_{kind} v_sub_nc_{kind}", two, operator.sub, saturates=True)
    yield Formula(f"v_min_{kind}", two, min)
    yield Formula(f"v_max_{kind}", two, max)
    yield Formula(f"v_min3_{kind}", three, min)
    yield Formula(f"v_max3_{kind}", three, max)
    yield Formula(f"v_med3_{kind}", three, lambda *sources: sorted(sources)[1])
    if width_of(kind) == 32:
        yield Formula(f"v_minmax_{kind}", three, lambda a, b, c: max(min(a, b), c))
        yield Formula(f"v_maxmin_{kind}", three, lambda a, b, c: min(max(a, b), c))
        return
    wide = f"{kind[0]}32"
    yield Formula(f"v_mad_{kind} v_mad_legacy_{kind}", three, multiply_add, saturates=True)
    yield Formula(
        f"v_mad_{wide}_{kind}", f"{wide} {kind} {kind} {wide}", multiply_add, saturates=True
    )


def multiply_add(a, b, c):
    return a * b + c


def formulas_of_width(width):
    unsigned, count = f"u{width}", f"u{min(width, 32)}"
    yield Formula(f"v_mov_b{width}", f"{unsigned} {unsigned}", lambda a: a)
    yield Formula(
        f"v_lshlrev_b{width}", f"{unsigned} {count} {unsigned}", lambda n, a: a << n % width
    )
    yield Formula(
        f"v_lshrrev_b{width}", f"{unsigned} {count} {unsigned}", lambda n, a: a >> n % width
    )
    yield Formula(f"v_ashrrev_i{width}", f"i{width} {count} i{width}", lambda n, a: a >> n % width)
    if width == 64:
        return
    two = " ".join([unsigned] * 3)
    yield Formula(f"v_not_b{width}", f"{unsigned} {unsigned}", operator.invert)
    yield Formula(f"v_and_b{width}", two, operator.and_)
    yield Formula(f"v_or_b{width}", two, operator.or_)
    yield Formula(f"v_xor_b{width}", two, operator.xor)
    yield Formula(f"v_mul_lo_u{width}", two, operator.mul)
    yield Formula(f"v_subrev_u{width}", two, lambda a, b: b - a, saturates=True)
    for table in (0, 0x96, 0xCA, 0x1D, 0x70):
        function = by_truth_table(table)
        yield Formula(
            f"v_bitop3_b{width}", f"{two} {unsigned}", function, modifier=f"bitop3:{table}"
        )


ONE, TWO, THREE = "u32 u32", "u32 u32 u32", "u32 u32 u32 u32"

FORMULAS = [
    *(formula for kind in ("u16", "i16", "u32", "i32") for formula in formulas_of_type(kind)),
    *(formula for width in (16, 32, 64) for formula in formulas_of_width(width)),
    Formula("v_add3_u32", THREE, lambda a, b, c: a + b + c),
    Formula("v_xad_u32", THREE, lambda a, b, c: (a ^ b) + c),
    Formula("v_add_lshl_u32", THREE, lambda a, b, c: (a + b) << c % 32),
    Formula("v_lshl_add_u32", THREE, lambda a, b, c: (a << b % 32) + c),
    Formula("v_lshl_add_u64", "u64 u64 u2 u64", lambda a, b, c: (a << b) + c),
    Formula("v_mul_hi_u32", TWO, lambda a, b: a * b >> 32),
    Formula("v_mul_hi_i32", "i32 i32 i32", lambda a, b: a * b >> 32),
    Formula("v_mul_u32_u24", "u32 u24 u24", operator.mul, saturates=True),
    Formula("v_mul_i32_i24", "i32 i24 i24", operator.mul, saturates=True),
    Formula("v_mul_hi_u32_u24", "u32 u24 u24", lambda a, b: a * b >> 32),
    Formula("v_mul_hi_i32_i24", "i32 i24 i24", lambda a, b: a * b >> 32),
    Formula("v_mad_u32_u24", "u32 u24 u24 u32", multiply_add, saturates=True),
    Formula("v_mad_i32_i24", "i32 i24 i24 i32", multiply_add, saturates=True),
    Formula("v_sad_u8", THREE, lambda a, b, c: sad(a, b) + c, saturates=True),
    Formula("v_sad_hi_u8", THREE, lambda a, b, c: (sad(a, b) << 16) + c, saturates=True),
    Formula("v_sad_u16", THREE, lambda a, b, c: sad(a, b, 16) + c, saturates=True),
    Formula("v_sad_u32", THREE, lambda a, b, c: abs(a - b) + c, saturates=True),
    Formula("v_msad_u8", THREE, lambda a, b, c: sad(a, b, masked=True) + c, saturates=True),
    Formula("v_qsad_pk_u16_u8", "u64 u64 u32 u64", quad_sad(16, masked=False)),
    Formula("v_mqsad_pk_u16_u8", "u64 u64 u32 u64", quad_sad(16, masked=True)),
    Formula("v_mqsad_u32_u8", "u128 u64 u32 u128", quad_sad(32, masked=True)),
    Formula("v_lerp_u8", THREE, lerp),
    Formula(
        "v_sat_pk_u8_i16",
        "u16 u32",
        lambda a: joined([saturated(signed(half, 16), "u8") for half in fields(a, 16, 2)], 8),
    ),
    Formula("v_ashr_pk_u8_i32", "u16 i32 i32 u32", shift_and_pack("u8")),
    Formula("v_ashr_pk_i8_i32", "u16 i32 i32 u32", shift_and_pack("i8")),
    Formula("v_xnor_b32", TWO, lambda a, b: ~(a ^ b)),
    Formula("v_or3_b32", THREE, lambda a, b, c: a | b | c),
    Formula("v_xor3_b32", THREE, lambda a, b, c: a ^ b ^ c),
    Formula("v_and_or_b32", THREE, lambda a, b, c: a & b | c),
    Formula("v_lshl_or_b32", THREE, lambda a, b, c: a << b % 32 | c),
    Formula("v_bfe_u32", THREE, lambda a, b, c: (a >> b % 32) % (1 << c % 32)),
    Formula("v_bfe_i32", "i32 i32 u32 u32", extract_signed),
    Formula("v_bfi_b32", THREE, lambda a, b, c: a & b | ~a & c),
    Formula("v_bfm_b32", TWO, lambda a, b: (2 ** (a % 32) - 1) << b % 32),
    Formula("v_alignbit_b32", "u32 u32 u32 u16", lambda a, b, c: (a << 32 | b) >> c % 32),
    Formula("v_alignbyte_b32", "u32 u32 u32 u16", lambda a, b, c: (a << 32 | b) >> 8 * (c % 4)),
    Formula("v_perm_b32", THREE, perm),
    Formula("v_bfrev_b32", ONE, lambda a: int(digits(a)[::-1], 2)),
    Formula("v_ffbh_u32", ONE, lambda a: digits(a).find("1")),
    Formula("v_ffbl_b32", ONE, lambda a: digits(a)[::-1].find("1")),
    Formula("v_ffbh_i32", ONE, lambda a: digits(a).find("0" if bit(a, 31) else "1")),
    Formula("v_bcnt_u32_b32", TWO, lambda a, b: digits(a).count("1") + b),
    Formula("v_prng_b32", ONE, lambda a: 2 * a ^ 197 * bit(a, 31)),
]

# Those that gfx9 has in 32-bit encodings, or took over from gfx8, zero the rest of the register.
ZEROING_ON_GFX9 = {
    *("v_add_u16", "v_sub_u16", "v_subrev_u16", "v_mul_lo_u16", "v_sat_pk_u8_i16"),
    *("v_lshlrev_b16", "v_lshrrev_b16", "v_ashrrev_i16", "v_mad_legacy_u16", "v_mad_legacy_i16"),
    *("v_min_u16", "v_min_i16", "v_max_u16", "v_max_i16"),
}


def source_bits(operands, kind):
    width = width_of(kind)
    if width == 2:  # The hardware shifts 64 bits by no more than 4 as it adds.
        return [word % 4 for word in operands.words()]
    if width == 16:
        return operands.beside_noise(operands.integers(16))
    return operands.integers(max(width, 32))


def formula_case(operands, formula, mnemonic, exec_mask, clamp=False):
    machine = operands.machine
    result, *kinds = formula.types.split()
    width = width_of(result)
    sources = [source_bits(operands, kind) for kind in kinds]
    old = operands.words(max(width, 32))
    new = [formula.function(*map(value_of, lane, kinds)) for lane in zip(*sources, strict=True)]
    if clamp:
        new = [saturated(value, result) for value in new]
    if width == 16:
        zeroes = machine.generation == 9 and mnemonic in ZEROING_ON_GFX9
        new = [
            put_half(0 if zeroes else word, half, False)
            for word, half in zip(old, new, strict=True)
        ]
    inputs = {register(0, width): rows(old, width), "exec": exec_mask}
    names = [spelled(machine, 0, width)]
    for number, (kind, bits) in enumerate(zip(kinds, sources, strict=True), 1):
        inputs[register(4 * number, width_of(kind))] = rows(bits, width_of(kind))
        names.append(spelled(machine, 4 * number, width_of(kind)))
    text = f"{mnemonic} {', '.join(names)} {formula.modifier} {'clamp' * clamp}"
    return Case(text, inputs, {register(0, width): rows(under(exec_mask, new, old), width)})


def formula_cases(operands):
    all_lanes = operands.machine.all_lanes
    for formula in FORMULAS:
        for mnemonic in formula.mnemonics.split():
            yield formula_case(operands, formula, mnemonic, all_lanes)
            yield formula_case(operands, formula, mnemonic, operands.mask())
            if formula.saturates:
                yield formula_case(operands, formula, mnemonic, all_lanes, clamp=True)


CARRIES = {
    "v_add_co_u32": lambda a, b: a + b,
    "v_sub_co_u32": lambda a, b: a - b,
    "v_subrev_co_u32": lambda a, b: b - a,
}
CARRY_CHAINS = {
    "v_addc_co_u32 v_add_co_ci_u32": lambda a, b, carry: a + b + carry,
    "v_subb_co_u32 v_sub_co_ci_u32": lambda a, b, borrow: a - b - borrow,
    "v_subbrev_co_u32 v_subrev_co_ci_u32": lambda a, b, borrow: b - a - borrow,
}


def carry_case(operands, mnemonic, function, mask_name, clamp):
    a, b, old = operands.integers(32), operands.integers(32), operands.words()
    # Here the carry that comes in decides the one that goes out.
    b[0:8] = [*a[0:4], *(~value & 0xFFFFFFFF for value in a[4:8])]
    carries, exec_mask = operands.mask(), operands.mask() | 0xFF
    text = f"{mnemonic} v0, {mask_name}, v1, v2"
    if mnemonic in CARRIES:
        exact = list(map(function, a, b))
    else:
        exact = [function(a[lane], b[lane], bit(carries, lane)) for lane in operands.lanes]
        text += f", {mask_name}"
    new = [saturated(value, "u32") for value in exact] if clamp else exact
    flags = mask_of(not 0 <= value < 2**32 for value in exact)
    return Case(
        f"{text} {'clamp' * clamp}",
        {"v0": rows(old), "v1": rows(a), "v2": rows(b), mask_name: carries, "exec": exec_mask},
        {"v0": rows(under(exec_mask, new, old)), mask_name: flags & exec_mask},
    )


def carry_cases(operands):
    machine = operands.machine
    for mnemonics, function in (CARRIES | CARRY_CHAINS).items():
        for mnemonic in mnemonics.split():
            yield carry_case(operands, mnemonic, function, machine.vcc, clamp=False)
            yield carry_case(operands, mnemonic, function, machine.mask(4), clamp=False)
            yield carry_case(operands, mnemonic, function, machine.mask(4), clamp=True)


def wide_multiply_cases(operands):
    mask_name = operands.machine.mask(4)
    for sign, clamp in [("u", False), ("u", True), ("i", False), ("i", True)]:
        a, b, c = operands.integers(32), operands.integers(32), operands.integers(64)
        exact = [
            value_of(x, f"{sign}32") * value_of(y, f"{sign}32") + value_of(z, f"{sign}64")
            for x, y, z in zip(a, b, c, strict=True)
        ]
        new = [saturated(value, f"{sign}64") for value in exact] if clamp else exact
        # The destination overlaps both factors.
        yield Case(
            f"v_mad_{sign}64_{sign}32 v[0:1], {mask_name}, v1, v0, v[2:3] {'clamp' * clamp}",
            {"v1": rows(a), "v0": rows(b), "v[2:3]": rows(c, 64)},
            {"v[0:1]": rows(new, 64), mask_name: mask_of(bit(value, 64) for value in exact)},
        )


def selector_cases(operands):
    """v_perm_b32 with every selector that has a meaning of its own."""
    a, b = operands.words(), operands.words()
    selectors = [word & 0x0F0F0F0F for word in operands.words()]
    inputs = {"v1": rows(a), "v2": rows(b), "v3": rows(selectors)}
    yield Case("v_perm_b32 v0, v1, v2, v3", inputs, {"v0": rows(list(map(perm, a, b, selectors)))})


def cases(machine):
    operands = Operands(machine, seed=1)
    for make in (formula_cases, carry_cases, wide_multiply_cases, selector_cases):
        yield from make(operands)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_integer_instructions(machine):
    check_cases(machine, cases(machine))


@pytest.mark.parametrize("machine", [MACHINES[2], MACHINES[-2]], ids=str)
def test_without_the_hosts_wide_vectors(machine):
    check_cases(machine, cases(machine), simd=False)


def test_some_target_has_each_formula():
    """The rig drops what the assembler refuses, which would hide a mistake in the table."""
    taken = set()
    for machine in (MACHINES[2], MACHINES[-2]):
        taken |= {case.text.split()[0] for case in assembled(machine, cases(machine))[0]}
    assert [
        formula.mnemonics for formula in FORMULAS if taken.isdisjoint(formula.mnemonics.split())
    ] == []
