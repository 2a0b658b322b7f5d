"""The VALU's conversions, against the formats' specifications in exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from float_cases import (
    DIRECTED,
    EVERY_MODE,
    PLAIN,
    SATURATING,
    FloatFormula,
    FloatOperands,
    formula_cases,
    refused_everywhere,
    width_of,
)
from instruction_rig import MACHINES, Case, check_cases
from small_floats import BF8_FNUZ, F32, FORMATS, FP8_FNUZ
from valu_helpers import put_half, register, rows, signed, spelled

WIDE = ("f32", "f16", "bf16")
WHOLE_EDGES = (2**31, -(2**31), 2**31 - 128, 2**32, 2**32 - 256, -0.5, -1, 32768, -32769, 65504)
HALF_EDGES = (65504, 65519.99, 65520, -1e9, 2**-25, 1.001 * 2**-25, 3 * 2**-25, 2049, 2051)


def to_integer(kind, whole=math.trunc):
    width = width_of(kind)
    least = -(1 << (width - 1)) if kind[0] == "i" else 0

    def convert(value):
        return 0 if value != value else whole(min(max(value, least), least + (1 << width) - 1))

    return convert


def floor_of(offset):
    """Measured on gfx1100 and gfx1201: a NaN goes to the end that its sign names."""
    convert = to_integer("i32", lambda value: math.floor(Fraction(value) + offset))
    return lambda value: convert(math.copysign(math.inf, value) if value != value else value)


def normalized(kind):
    least, most = (-1, 32767) if kind == "i16" else (0, 65535)
    return lambda value: 0 if value != value else round(Fraction(min(max(value, least), 1)) * most)


def pair_of(convert):
    return lambda low, high, *mode: put_half(convert(low, *mode), convert(high, *mode), high=True)


def narrowed(kind, rounding):
    """With a rounding of its own. The NaNs of the operands have every bit of their payload set."""

    def convert(value, mode):
        if value != value:
            return 0x7FFF | 0x8000 * (math.copysign(1, value) < 0)
        return type(mode)(rounding, mode.flushes, mode.saturates).write(kind, value)

    return convert


def insert_byte(value, index, word, mode):
    whole = {"nearest": round, "up": math.ceil}.get(mode.rounding, math.floor)
    return with_field(word, index % 4, 8, to_integer("u8", whole)(value))


def with_field(word, index, bits, field):
    return word & ~(((1 << bits) - 1) << index * bits) | field << index * bits


def same(value):
    return value


def conversion_formulas():
    for to, sources in (("f16", "f32 i16 u16"), ("f32", "f64 i32 u32 f16"), ("f64", "f32 i32 u32")):
        for source in sources.split():
            values = HALF_EDGES if (to, source) == ("f16", "f32") else ()
            yield FloatFormula(
                f"v_cvt_{to}_{source}", f"{to} {source}", same, EVERY_MODE, values=values
            )
    yield FloatFormula("v_cvt_f32_bf16", "f32 bf16", same, (PLAIN,))
    for to in ("i16", "u16", "i32", "u32"):
        for source in ("f16",) if "16" in to else ("f32", "f64"):
            modes = (PLAIN, DIRECTED[0])
            yield FloatFormula(
                f"v_cvt_{to}_{source}", f"{to} {source}", to_integer(to), modes, values=WHOLE_EDGES
            )
    for byte in range(4):
        yield FloatFormula(f"v_cvt_f32_ubyte{byte}", "f32 u32", lambda x, n=byte: x >> 8 * n & 0xFF)
    yield FloatFormula("v_cvt_off_f32_i4", "f32 u32", lambda x: signed(x, 4) / 16)
    yield FloatFormula("v_cvt_i32_i16", "i32 i16", same)
    yield FloatFormula("v_cvt_u32_u16", "u32 u16", same)
    edges = (*WHOLE_EDGES, 0.49999997, 8388609, -1.5, -1e-40)
    yield FloatFormula(
        "v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", "i32 f32", floor_of(0), values=edges
    )
    yield FloatFormula(
        "v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32", "i32 f32", floor_of(Fraction(1, 2)), values=edges
    )


def packing_formulas():
    for to in ("i16", "u16"):
        yield FloatFormula(f"v_cvt_norm_{to}_f16", f"{to} f16", normalized(to))
        for t in ("f16", "f32"):
            mnemonics = f"v_cvt_pknorm_{to}_{t} v_cvt_pk_norm_{to}_{t}"
            yield FloatFormula(mnemonics, f"u32 {t} {t}", pair_of(normalized(to)))
        for t in ("f32", f"{to[0]}32"):
            yield FloatFormula(
                f"v_cvt_pk_{to}_{t}",
                f"u32 {t} {t}",
                pair_of(to_integer(to)),
                values=WHOLE_EDGES[6:],
            )
    for mnemonics, kind, rounding in (
        ("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32", "f16", "zero"),
        ("v_cvt_pk_f16_f32", "f16", "nearest"),
        ("v_cvt_pk_bf16_f32", "bf16", "nearest"),
    ):
        convert = pair_of(narrowed(kind, rounding))
        yield FloatFormula(
            mnemonics, "u32 f32 f32", convert, EVERY_MODE, takes_mode=True, values=HALF_EDGES
        )
    yield FloatFormula(
        "v_pack_b32_f16", "u32 f16 f16", pair_of(narrowed("f16", "nearest")), takes_mode=True
    )
    for mnemonic, word in (("v_cvt_pk_u8_f32", "u32"), ("v_cvt_pkaccum_u8_f32", "+u32")):
        yield FloatFormula(
            mnemonic,
            f"u32 f32 u32 {word}",
            insert_byte,
            EVERY_MODE,
            takes_mode=True,
            values=(254.5, 255.5, 256),
        )


FORMULAS = [*conversion_formulas(), *packing_formulas()]


class SmallFloat:
    """One of the formats of up to 8 bits, as a machine converts it."""

    def __init__(self, name, operands, mode=PLAIN):
        machine = operands.machine
        fnuz = {"fp8": FP8_FNUZ, "bf8": BF8_FNUZ} if machine.arch == "gfx942" else {}
        self.form = fnuz.get(name, FORMATS[name])
        self.operands, self.mode = operands, mode
        self.limits_infinity = machine.generation < 12 and self.form.bits <= 8

    def encode(self, value, random=None):
        if self.mode.saturates and self.limits_infinity and math.isinf(value):
            value = math.copysign(self.form.largest, value)
        return self.form.encode(value, saturates=self.mode.saturates, random=random)

    def near_a_code(self, kind, scale=1):
        """The bits of a `kind`: mostly one of the format's values, or at or about a tie."""
        random, form = self.operands.random, self.form
        code = random.choice([random.randrange(form.sign), 0, form.encode(form.largest)])
        low, before = form.decode(code), form.decode(max(code - 1, 0))
        step = low - before or form.decode(1)
        value = (low + step * random.choice([0, 0.5, -0.5, 0.51, 0.49, random.random()])) * scale
        if random.randrange(6) == 0 or not math.isfinite(value):
            return self.operands.code(kind)
        return FORMATS[kind].encode(random.choice([value, -value]))


def joined(codes, bits):
    return sum(code << bits * i for i, code in enumerate(codes))


def op_sel(bits, count):
    return f" op_sel:[{','.join(str(bits >> i & 1) for i in range(count))}]"


def widening_cases(name, operands):
    """Every code."""
    machine, form = operands.machine, SmallFloat(name, operands).form
    for turn, first in enumerate(range(0, 256, machine.wave_size)):
        byte, half = turn % 4, turn % 2
        words = [
            with_field(word, byte, 8, first + lane) for lane, word in enumerate(operands.words())
        ]

        def decoded(*places, words=words):
            return np.array(
                [[form.decode(word >> 8 * n) for word in words] for n in places], np.float32
            )

        select = f"src0_sel:BYTE_{byte}" if machine.generation == 9 else f"byte_sel:{byte}"
        suffix = "sdwa" if machine.generation == 9 else "e64"
        yield Case(
            f"v_cvt_f32_{name}_{suffix} v0, v2 {select}", {"v2": rows(words)}, {"v0": decoded(byte)}
        )
        yield Case(f"v_cvt_f32_{name} v0, v2", {"v2": rows(words)}, {"v0": decoded(0)})
        source = (
            f"v2 src0_sel:WORD_{half}" if machine.generation == 9 else spelled(machine, 2, 16, half)
        )
        expected = {"v[0:1]": decoded(2 * half, 2 * half + 1)}
        yield Case(f"v_cvt_pk_f32_{name} v[0:1], {source}", {"v2": rows(words)}, expected)


def narrowing_cases(name, operands):
    machine = operands.machine
    for byte, mode in enumerate((PLAIN, SATURATING, DIRECTED[0], SATURATING)):
        small, high = SmallFloat(name, operands, mode), byte // 2
        a, b = ([small.near_a_code("f32") for _ in operands.lanes] for _ in "ab")
        a[:2] = F32.encode(math.inf), F32.encode(-math.inf)
        old, random = operands.words(), operands.integers(32)
        inputs = {
            "v0": rows(old),
            "v1": rows(a),
            "v2": rows(b),
            "v3": rows(random),
            "mode": mode.bits,
        }
        pairs = [
            joined([small.encode(F32.decode(x)) for x in pair], 8)
            for pair in zip(a, b, strict=True)
        ]
        text = f"v_cvt_pk_{name}_f32 {spelled(machine, 0, 16, high)}, v1, v2{op_sel(high << 2, 3)}"
        yield Case(
            text,
            inputs,
            {"v0": rows([put_half(*pair, high) for pair in zip(old, pairs, strict=True)])},
        )

        codes = [small.encode(-F32.decode(x), bits) for x, bits in zip(a, random, strict=True)]
        select = op_sel(byte << 2, 4) if machine.generation == 9 else f" byte_sel:{byte}"
        expected = [with_field(word, byte, 8, code) for word, code in zip(old, codes, strict=True)]
        yield Case(f"v_cvt_sr_{name}_f32 v0, -v1, v3{select}", inputs, {"v0": rows(expected)})


def stochastic_half_cases(operands):
    for name in ("f16", "bf16"):
        for high, mode in enumerate((PLAIN, SATURATING)):
            small = SmallFloat(name, operands, mode)
            values = [small.near_a_code("f32") for _ in operands.lanes]
            old, random = operands.words(), operands.integers(32)
            codes = map(small.encode, map(F32.decode, values), random)
            expected = [put_half(word, code, high) for word, code in zip(old, codes, strict=True)]
            inputs = {"v0": rows(old), "v1": rows(values), "v2": rows(random), "mode": mode.bits}
            yield Case(
                f"v_cvt_sr_{name}_f32 v0, v1, v2{op_sel(high << 2, 3)}",
                inputs,
                {"v0": rows(expected)},
            )


def make_scales(operands):
    """The words, whose sign and mantissa are noise, and the powers of two that they stand for."""
    exponents = [0, 1, 254, 255] + [operands.random.randrange(120, 135) for _ in operands.lanes[4:]]
    words = [
        word & 0x807FFFFF | e << 23 for word, e in zip(operands.words(), exponents, strict=True)
    ]
    return words, [math.nan if e == 255 else 2.0 ** (e - 127) for e in exponents]


def expanding_case(operands, name, wide, count, select=0, mode=PLAIN):
    """`select` says which group of `count` codes in the register is taken."""
    form, prefix = FORMATS[name], {1: "", 2: "pk_", 32: "pk32_"}[count]
    source_width, result_width = max(32, count * form.bits), count * width_of(wide)
    sources, (scales, powers) = operands.words(source_width), make_scales(operands)
    results = [
        joined(
            [
                mode.write(wide, form.decode(word >> (select * count + i) * form.bits) * power)
                for i in range(count)
            ],
            width_of(wide),
        )
        for word, power in zip(sources, powers, strict=True)
    ]
    old, bits = operands.words(), select
    if result_width == 16:
        high = select in (1, 2)
        results = [put_half(word, half, high) for word, half in zip(old, results, strict=True)]
        bits |= high << 2
    source, result = register(40, source_width), register(0, result_width)
    return Case(
        f"v_cvt_scalef32_{prefix}{wide}_{name} {result}, {source}, v80{op_sel(bits, 3) * (count < 32)}",
        {
            "v0": rows(old),
            source: rows(sources, source_width),
            "v80": rows(scales),
            "mode": mode.bits,
        },
        {result: rows(results, result_width)},
    )


def next_random(bits):
    return (bits << 1 ^ 197 * (bits >> 31)) % (1 << 32)


def compressing_case(operands, prefix, name, wide, select=0, mode=PLAIN):
    """`select` says which part of the register is written."""
    small, width = SmallFloat(name, operands, mode), width_of(wide)
    count = {"sr": 1, "pk": 2, "sr_pk": 2}.get(prefix, 32)
    is_random = prefix.startswith("sr")
    (scales, powers), seeds, old = make_scales(operands), operands.words(), operands.words()
    elements = [[small.near_a_code(wide, power) for _ in range(count)] for power in powers]

    results, result_width = [], count * small.form.bits
    for codes, power, random, word in zip(elements, powers, seeds, old, strict=True):
        encoded = []
        for value in map(FORMATS[wide].decode, codes):
            encoded.append(
                small.encode(math.copysign(value / power, value), random if is_random else None)
            )
            random = next_random(random)
        field = joined(encoded, small.form.bits)
        results.append(field if count == 32 else with_field(word, select, result_width, field))

    # Two f32 sources take turns to give the elements.
    parts = 2 if wide == "f32" and not is_random else 1
    part_width = count * width // parts
    sources = {
        register(40 + 32 * part, part_width): rows(
            [joined(codes[part::parts], width) for codes in elements], part_width
        )
        for part in range(parts)
    }
    sources |= {"v90": rows(seeds)} if is_random else {}
    sources["v91"] = rows(scales)
    modifier = {8: op_sel(select << 2, 4), 16: op_sel(select << len(sources), len(sources) + 1)}
    result = register(0, result_width)
    return Case(
        f"v_cvt_scalef32_{prefix}_{name}_{wide} {', '.join([result, *sources])}{modifier.get(result_width, '')}",
        {"v0": rows(old), **sources, "mode": mode.bits},
        {result: rows(results, result_width)},
    )


def scaled_cases(operands):
    for select, mode in enumerate((PLAIN, SATURATING, SATURATING, PLAIN)):
        for wide in WIDE:
            for name in ("fp8", "bf8"):
                if wide != "bf16":
                    yield expanding_case(operands, name, wide, 1, select)
                yield expanding_case(operands, name, wide, 2, select // 2)
                yield compressing_case(operands, "pk", name, wide, select // 2, mode)
                yield compressing_case(operands, "sr", name, wide, select, mode)
            yield expanding_case(operands, "fp4", wide, 2, select)
            yield compressing_case(operands, "pk", "fp4", wide, select, mode)
            yield compressing_case(operands, "sr_pk", "fp4", wide, select, mode)
    yield expanding_case(operands, "bf8", "f16", 1, mode=SATURATING)
    for name in ("fp6", "bf6"):
        for wide in WIDE:
            yield expanding_case(operands, name, wide, 32)
            yield compressing_case(operands, "2xpk16" if wide == "f32" else "pk32", name, wide)
            yield compressing_case(operands, "sr_pk32", name, wide)


def nan_cases():
    """A NaN keeps the top of its payload, and becomes quiet."""
    yield Case(
        "v_cvt_pk_bf16_f32 v0, v1, v2", {"v1": 0x7F800001, "v2": 0xFFA50000}, {"v0": 0xFFE57FC0}
    )
    yield Case(
        "v_cvt_pkrtz_f16_f32 v0, v1, v2", {"v1": 0x7F800001, "v2": 0xFFA50000}, {"v0": 0xFF287E00}
    )
    yield Case("v_cvt_f64_f32 v[0:1], v2", {"v2": 0x7F800001}, {"v[0:1]": 0x7FF8000020000000})


def clamp_cases():
    """Compilers fold a clamp of both halves into the conversion."""
    for mnemonic in ("v_cvt_pkrtz_f16_f32", "v_cvt_pk_f16_f32"):
        for low, high, halves in ((1.5, -2, 0x00003C00), (math.nan, 0.25, 0x34000000)):
            inputs = {"v1": np.float32(low), "v2": np.float32(high)}
            yield Case(f"{mnemonic} v0, v1, v2 clamp", inputs, {"v0": halves})


def small_float_cases(operands):
    machine = operands.machine
    if machine.arch in ("gfx942", "gfx950", "gfx1201"):
        for name in ("fp8", "bf8"):
            yield from widening_cases(name, operands)
            yield from narrowing_cases(name, operands)
    if machine.arch == "gfx950":
        yield from stochastic_half_cases(operands)
        yield from scaled_cases(operands)


def cases(machine):
    operands = FloatOperands(machine, seed=str(machine))
    yield from formula_cases(FORMULAS, operands)
    yield from small_float_cases(operands)
    yield from nan_cases()
    yield from clamp_cases()


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_conversions(machine):
    made = list(cases(machine))
    taken = check_cases(machine, made)
    refused = {case.text for case in made} - {case.text for case in taken}
    assert refused <= {case.text for case in (*nan_cases(), *clamp_cases())}
    if machine.arch in ("gfx942", "gfx950"):
        check_cases(machine, taken, simd=False)


def test_some_target_has_each_formula():
    assert refused_everywhere(FORMULAS) == set()
