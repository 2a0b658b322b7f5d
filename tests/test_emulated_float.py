"""The VALU's float arithmetic, against exact fractions, NumPy and LLVM's constant folder."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest
from float_cases import (
    DIRECTED,
    EVERY_MODE,
    FLUSHING,
    PLAIN,
    SATURATING,
    FloatFormula,
    FloatOperands,
    Mode,
    add,
    expectation,
    formula_cases,
    ignoring_nans,
    multiply,
    multiply_add,
    refused_everywhere,
    unless_nan,
    width_of,
)
from helpers import tool
from instruction_rig import MACHINES, Case, check_cases
from small_floats import F32, F64, FORMATS
from valu_helpers import register, rows, spelled, under

WIDTHS = ("f16", "f32", "f64")
NARROW = ("f16", "f32")


def by_numpy(function):
    def on_one(value):
        with np.errstate(all="ignore"):
            return float(function(np.float64(value)))

    return on_one


def unfused(kind):
    def function(a, b, c, mode):
        return add(mode.read(kind, mode.write(kind, multiply(a, b, mode))), c, mode)

    return function


def dx9(function):
    return lambda a, b, *rest: function(*((a, b) if a != 0 and b != 0 else (0.0, 0.0)), *rest)


def ldexp(value, exponent):
    if value == 0 or not math.isfinite(value):
        return value
    return Fraction(value) * Fraction(2) ** max(-5000, min(exponent, 5000))


def fract(kind):
    below_one = 1 - Fraction(1, 2 << FORMATS[kind].mantissa_bits)
    return lambda x: min(Fraction(x) % 1, below_one) if math.isfinite(x) else math.nan


def sine(turns, quarters=0):
    """math.sin is given only an angle that is reduced exactly, since pi is not exact."""
    if not math.isfinite(turns):
        return math.nan
    if turns == 0 and quarters == 0:
        return turns
    halves, rest = divmod(Fraction(turns) + Fraction(quarters, 4), Fraction(1, 2))
    size = math.sin(2 * math.pi * float(min(rest, Fraction(1, 2) - rest)))
    return -size if halves % 2 and size else size


def two_over_pi(bits):
    """Times 2 ** bits, by Machin's formula."""
    one = 1 << (bits + 64)

    def arctangent_of_inverse(x):
        return sum((-1) ** n * (one // x ** (2 * n + 1) // (2 * n + 1)) for n in range(bits // 4))

    return (2 * one << bits) // (16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239))


TWO_OVER_PI = Fraction(two_over_pi(1201), 1 << 1201)


def trig_preop(angle, piece):
    exponent = F64.encode(angle) >> 52 & 0x7FF
    end = 53 * (piece % 32 + 1) + max(exponent - 1077, 0)
    bits = math.floor(TWO_OVER_PI * 2**end) % 2**53
    return F64.rounded(Fraction(bits * 2 ** (128 * (exponent >= 1968)), 2**end), "zero")


def mullit(power, logarithm, diffuse):
    is_dark = not logarithm > -F32.largest or not diffuse > 0
    return -F32.largest if is_dark else dx9(multiply)(power, logarithm)


def median(*values):
    if any(x != x for x in values):
        return ignoring_nans(min)(*values)
    others = list(values)
    others.remove(max(values))
    return ignoring_nans(max)(*others)


def rounding_formula(mnemonics, types, function, **options):
    return FloatFormula(mnemonics, types, function, EVERY_MODE, takes_mode=True, **options)


def arithmetic_formulas():
    for t in WIDTHS:
        yield rounding_formula(f"v_add_{t}", f"{t} {t} {t}", add)
        yield rounding_formula(f"v_mul_{t}", f"{t} {t} {t}", multiply)
        yield rounding_formula(f"v_fma_{t}", f"{t} {t} {t} {t}", multiply_add)
        yield rounding_formula(f"v_fmac_{t}", f"{t} {t} {t} +{t}", multiply_add)
        count = "i16" if t == "f16" else "i32"
        yield FloatFormula(f"v_ldexp_{t}", f"{t} {t} {count}", ldexp, EVERY_MODE)
        yield FloatFormula(f"v_frexp_mant_{t}", f"{t} {t}", lambda x: math.frexp(x)[0])
        yield FloatFormula(f"v_frexp_exp_{count}_{t}", f"{count} {t}", lambda x: math.frexp(x)[1])
        yield FloatFormula(f"v_fract_{t}", f"{t} {t}", fract(t), values=(-1e-30, -1e-7))
        wholes = {"rndne": np.rint, "ceil": np.ceil, "floor": np.floor, "trunc": np.trunc}
        for name, function in wholes.items():
            modes = (PLAIN, FLUSHING, DIRECTED[0])
            halves = (0.5, -0.5, 1.5, 2.5, -0.25)
            yield FloatFormula(
                f"v_{name}_{t}", f"{t} {t}", by_numpy(function), modes, values=halves
            )
    for t in NARROW:
        yield rounding_formula(f"v_sub_{t}", f"{t} {t} {t}", lambda a, b, mode: add(a, -b, mode))
        yield rounding_formula(f"v_subrev_{t}", f"{t} {t} {t}", lambda a, b, mode: add(b, -a, mode))
        yield rounding_formula(f"v_fmamk_{t}", f"{t} {t} ={t} {t}", multiply_add)
        yield rounding_formula(f"v_fmaak_{t}", f"{t} {t} {t} ={t}", multiply_add)
        for name, sources in (
            ("mad", "# # #"),
            ("mac", "# # +#"),
            ("madmk", "# =# #"),
            ("madak", "# # =#"),
        ):
            types = f"# {sources}".replace("#", t)
            yield rounding_formula(f"v_{name}_{t}", types, unfused(t), always_flushes=True)
    four = "f32 f32 f32 f32"
    yield rounding_formula("v_fma_legacy_f16", "f16 f16 f16 f16", multiply_add)
    yield rounding_formula(
        "v_mad_legacy_f16", "f16 f16 f16 f16", unfused("f16"), always_flushes=True
    )
    yield rounding_formula("v_mad_legacy_f32", four, dx9(unfused("f32")), always_flushes=True)
    yield rounding_formula("v_mul_legacy_f32 v_mul_dx9_zero_f32", "f32 f32 f32", dx9(multiply))
    yield rounding_formula("v_fma_dx9_zero_f32", four, dx9(multiply_add))
    yield rounding_formula("v_fmac_dx9_zero_f32", "f32 f32 f32 +f32", dx9(multiply_add))
    yield FloatFormula("v_mullit_f32", four, mullit)


def extremum_formulas():
    families = (
        ("min", "max", "", ignoring_nans),
        ("min", "max", "_num", ignoring_nans),
        ("minimum", "maximum", "", unless_nan),
    )
    for low, high, suffix, rule in families:
        pick = {low: rule(min), high: rule(max)}
        for name, function in pick.items():
            for t in WIDTHS:
                yield FloatFormula(f"v_{name}{suffix}_{t}", f"{t} {t} {t}", function)
            for t in NARROW:
                yield FloatFormula(f"v_{name}3{suffix}_{t}", f"{t} {t} {t} {t}", function)
        for inner, outer in ((low, high), (high, low)):

            def nested(a, b, c, first=pick[inner], second=pick[outer]):
                return second(first(a, b), c)

            for t in NARROW:
                yield FloatFormula(f"v_{inner}{outer}{suffix}_{t}", f"{t} {t} {t} {t}", nested)
    for t in NARROW:
        yield FloatFormula(f"v_med3_{t} v_med3_num_{t}", f"{t} {t} {t} {t}", median)


def exp2(x):
    """A finite power stays finite, for FP16_OVFL."""
    return by_numpy(np.exp2)(min(x, 1000) if math.isfinite(x) else x)


TRANSCENDENTALS = {
    "rcp": by_numpy(np.reciprocal),
    "sqrt": by_numpy(np.sqrt),
    "rsq": by_numpy(lambda x: 1 / np.sqrt(x)),
    "exp": exp2,
    "log": by_numpy(np.log2),
}


def transcendental_formulas():
    edges = (
        -126,
        -126.00001,
        -125.5,
        127.99999,
        128,
        -140,
        1,
        0.99999994,
        1.0000001,
        2**126,
        2**127,
    )
    for name, function in TRANSCENDENTALS.items():
        ulps = int(name not in ("rcp", "sqrt"))
        mnemonics = f"v_{name}_f32" + " v_rcp_iflag_f32" * (name == "rcp")
        yield FloatFormula(
            mnemonics, "f32 f32", function, always_flushes=True, ulps=ulps, values=edges
        )
        yield FloatFormula(
            f"v_{name}_f16",
            "f16 f16",
            function,
            (PLAIN, FLUSHING, SATURATING),
            values=(16, 200, -24),
        )
    for name in ("rcp", "sqrt", "rsq"):
        yield FloatFormula(f"v_{name}_f64", "f64 f64", TRANSCENDENTALS[name])
    for t in NARROW:
        yield FloatFormula(f"v_sin_{t}", f"{t} {t}", sine, ulps=1)
        yield FloatFormula(f"v_cos_{t}", f"{t} {t}", lambda x: sine(x, quarters=1), ulps=1)
    angles = tuple(2.0**n for n in (54, 55, 56, 500, 944, 945, 1023))
    yield FloatFormula("v_trig_preop_f64", "f64 f64 u32", trig_preop, (PLAIN,), values=angles)


def fixup(kind):
    """The quotient's own value counts only if the operands are ordinary."""

    def function(quotient, denominator, numerator):
        ordinary = all(math.isfinite(x) and x != 0 for x in (denominator, numerator))
        true = by_numpy(lambda x: x / denominator)(numerator)
        form = FORMATS[kind]
        fields = [form.encode(abs(x)) >> form.mantissa_bits for x in (denominator, numerator)]
        if not ordinary:
            return true
        if kind != "f16" and fields[0] - fields[1] > form.bias + form.mantissa_bits:
            return math.copysign(0, true)
        return math.copysign(math.inf if quotient != quotient else quotient, true)

    return function


FORMULAS = [
    *arithmetic_formulas(),
    *extremum_formulas(),
    *transcendental_formulas(),
    *(FloatFormula(f"v_div_fixup_{t}", f"{t} {t} {t} {t}", fixup(t), (PLAIN,)) for t in WIDTHS),
    FloatFormula("v_div_fixup_legacy_f16", "f16 f16 f16 f16", fixup("f16"), (PLAIN,)),
]


def scalar_transcendental_cases(operands):
    """gfx12's, from SGPR to SGPR."""
    for name, function in TRANSCENDENTALS.items():
        for kind in NARROW:
            source = PLAIN.write(kind, operands.random.uniform(0.1, 9))
            result = PLAIN.write(kind, function(PLAIN.read(kind, source)))
            expected = np.uint32(result).view(np.float32)
            inputs = {"s4": source, "s5": 0xFFFFFFFF}
            yield Case(
                f"v_s_{name}_{kind} s5, s4", inputs, {"s5": expected}, ulps=int(kind == "f32")
            )


def division_cases(operands):
    """The compiler's sequence, for operands of which many need scaling."""
    vcc, unused = operands.machine.vcc, operands.machine.mask(4)
    for kind in ("f32", "f64"):
        width = width_of(kind)
        q, n, d, n2, d2, r, e = (register(2 * number, width) for number in range(7))
        refine = [f"v_fma_{kind} {e}, -{d2}, {r}, 1.0", f"v_fma_{kind} {r}, {e}, {r}, {r}"]
        remainder = f"v_fma_{kind} {e}, -{d2}, {q}, {n2}"
        lines = [
            f"v_div_scale_{kind} {d2}, {unused}, {d}, {d}, {n}",
            f"v_div_scale_{kind} {n2}, {vcc}, {n}, {d}, {n}",
            f"v_rcp_{kind} {r}, {d2}",
            *refine,
            f"v_mul_{kind} {q}, {n2}, {r}",
            remainder,
            f"v_fma_{kind} {q}, {e}, {r}, {q}",
            remainder,
            f"v_div_fmas_{kind} {q}, {e}, {r}, {q}",
            f"v_div_fixup_{kind} {q}, {q}, {d}, {n}",
        ]
        for _ in range(4):
            top, bottom = operands.codes(kind), operands.codes(kind)
            with np.errstate(all="ignore"):
                quotient = expectation(kind, top)[q] / expectation(kind, bottom)[q]
            yield Case(
                "\n".join(lines), {n: rows(top, width), d: rows(bottom, width)}, {q: quotient}
            )


def nan_cases(operands):
    """Which NaN comes out, bit for bit, and what a signalling one does to an extremum."""
    machine = operands.machine
    for kind in WIDTHS:
        form = FORMATS[kind]
        infinity, one, quiet = form.encode(math.inf), form.encode(1), 1 << (form.mantissa_bits - 1)
        signal, silent = infinity + 5, form.sign + infinity + quiet + 9
        pairs = [(signal, one), (one, signal), (silent, signal), (signal, silent), (silent, one)]
        loud = signal + quiet
        table = [
            (f"v_add_{kind}", PLAIN, [loud, loud, silent, loud, silent]),
            (f"v_mul_{kind}", PLAIN, [loud, loud, silent, loud, silent]),
            (f"v_maximum_{kind}", PLAIN, [loud, loud, loud, loud, silent]),
            (f"v_min_num_{kind}", PLAIN, [one, one, silent, loud, one]),
        ]
        if machine.generation < 12:
            table.append((f"v_max_{kind}", PLAIN, [loud, loud, loud, loud, one]))
            table.append((f"v_min_{kind}", Mode(is_ieee=False), [one, one]))
        for mnemonic, mode, results in table:
            yield exact_case(machine, mnemonic, kind, mode, pairs[: len(results)], results)
        invalid = [(infinity, infinity + form.sign)]
        yield exact_case(machine, f"v_add_{kind}", kind, PLAIN, invalid, [form.nan])


def exact_case(machine, mnemonic, kind, mode, sources, results):
    """The lanes repeat the given rows of `sources`, and compare bits."""
    width = width_of(kind)

    def repeated(codes):
        return rows([codes[lane % len(codes)] for lane in range(machine.wave_size)], width)

    columns = list(zip(*sources, strict=True))
    names = [spelled(machine, 2 * number, width) for number in range(len(columns) + 1)]
    inputs = {register(2 * n, width): repeated(column) for n, column in enumerate(columns, 1)}
    expected = {"v0.l" if width == 16 else register(0, width): repeated(results)}
    return Case(f"{mnemonic} {', '.join(names)}", {**inputs, "mode": mode.bits}, expected)


def corner_cases(operands):
    machine = operands.machine
    # With no NaN in any lane, the quick forms decide these.
    zeros = [(0, F32.sign), (F32.sign, 0), (F32.sign, F32.sign), (0, 0)]
    yield exact_case(machine, "v_max_f32", "f32", PLAIN, zeros, [0, 0, F32.sign, 0])
    yield exact_case(machine, "v_min_f32", "f32", PLAIN, zeros, [F32.sign] * 3 + [0])

    # The product is half way between two f16s, and the addend is too small to show in an f32 sum.
    half = FORMATS["f16"].encode
    ties = [(half(1.5), half(a), half(c)) for a in (1025, 1027) for c in (2**-24, -(2**-24))]
    yield exact_case(
        machine, "v_fma_f16", "f16", PLAIN, ties, [half(x) for x in (1538, 1537, 1541, 1540)]
    )

    # f32 and the other widths each have their own rounding.
    for kind, bits in (("f32", 0b0001), ("f64", 0b0100), ("f16", 0b0100)):
        one = FORMATS[kind].encode(1)
        for field, result in ((bits, one + 1), (bits ^ 0b0101, one)):
            case = exact_case(machine, f"v_add_{kind}", kind, PLAIN, [(one, 1)], [result])
            case.inputs["mode"] |= field
            yield case

    if machine.generation == 9:
        yield Case("v_madak_f16 v0, v1, v1, 0x3c00", {"v0": -1, "v1": half(2)}, {"v0": half(5)})


def finite_cases(operands):
    """With no NaN in any lane the quick forms run alone. These also have modifiers, and lanes off."""
    table = [
        ("v_add_f32 v0, -v1, |v2|", lambda a, b, c: abs(b) - a),
        ("v_sub_f32 v0, v1, v2", lambda a, b, c: a - b),
        ("v_subrev_f32 v0, v1, v2", lambda a, b, c: b - a),
        ("v_mul_f32 v0, v1, v2 clamp", lambda a, b, c: np.clip(a * b, 0, 1)),
        ("v_fmac_f32 v0, v1, v2", lambda a, b, c: a * b + c),
        ("v_fma_f32 v0, v1, 0.5, -v2", lambda a, b, c: a / 2 - b),
        ("v_max3_f32 v0, v0, v1, v2", lambda *x: np.max(x, 0)),
        ("v_min3_f32 v0, v0, v1, v2", lambda *x: np.min(x, 0)),
        ("v_minimummaximum_f32 v0, v1, v2, v0", lambda a, b, c: np.maximum(np.minimum(a, b), c)),
        ("v_dual_fmac_f32 v0, v1, v2 :: v_dual_max_f32 v5, v2, v1", lambda a, b, c: a * b + c),
    ]
    for text, function in table:
        a, b, c = np.array(
            [
                [operands.random.randrange(-999, 999, 2) / 256 for _ in operands.lanes]
                for _ in "abc"
            ],
            np.float32,
        )
        mask = operands.mask()
        result = np.array(under(mask, function(a, b, c), c), np.float32)
        yield Case(text, {"v0": c, "v1": a, "v2": b, "exec": mask}, {"v0": result})


# The mnemonic, its intrinsic, and the types of its result and sources.
FOLDED = [
    *((f"v_cube{part}_f32", f"cube{part}", "f32 f32 f32 f32") for part in ("id", "sc", "tc", "ma")),
    ("v_med3_f32", "fmed3.f32", "f32 f32 f32 f32"),
    ("v_mul_legacy_f32", "fmul.legacy", "f32 f32 f32"),
    ("v_fma_dx9_zero_f32", "fma.legacy", "f32 f32 f32 f32"),
    ("v_fract_f32", "fract.f32", "f32 f32"),
    ("v_fract_f64", "fract.f64", "f64 f64"),
    ("v_frexp_mant_f32", "frexp.mant.f32", "f32 f32"),
    ("v_frexp_exp_i32_f64", "frexp.exp.i32.f64", "i32 f64"),
    ("v_cvt_pkrtz_f16_f32", "cvt.pkrtz", "u32 f32 f32"),
    ("v_cvt_off_f32_i4", "cvt.off.f32.i4", "f32 i32"),
]
LLVM_TYPES = {"f32": "float", "f64": "double", "i32": "i32", "u32": "<2 x half>"}


def folded_cases(operands):
    """On normal numbers and +0, where the folder needs no guess about the mode."""

    def source(kind):
        code = operands.code(kind, finite=True)
        return PLAIN.write(kind, FLUSHING.read(kind, code) or 0)

    def constant(kind, code):
        return f"{LLVM_TYPES[kind]} bitcast (i{width_of(kind)} {code} to {LLVM_TYPES[kind]})"

    lines, tables = [], []
    for _, intrinsic, types in FOLDED:
        result, *kinds = types.split()
        tables.append([[source(kind) for kind in kinds] for _ in operands.lanes])
        for codes in tables[-1]:
            n, returned, bits = len(lines), LLVM_TYPES[result], f"i{width_of(result)}"
            arguments = ", ".join(map(constant, kinds, codes))
            lines += [
                f"%r{n} = call {returned} @llvm.amdgcn.{intrinsic}({arguments})",
                f"%b{n} = bitcast {returned} %r{n} to {bits}",
                f"store volatile {bits} %b{n}, ptr %p",
            ]
    module = "\n".join(["define void @f(ptr %p) {", *lines, "ret void", "}"])
    options = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-passes=instcombine", "-S"]
    folded = re.findall(r"store volatile i\d+ (\S+),", tool("opt-22", *options, input=module))
    results = iter(map(int, folded))

    for (mnemonic, _, types), table in zip(FOLDED, tables, strict=True):
        result, *kinds = types.split()
        codes = [next(results) % (1 << width_of(result)) for _ in table]
        inputs = {
            register(2 * n, width_of(kind)): rows(column, width_of(kind))
            for n, (kind, column) in enumerate(zip(kinds, zip(*table, strict=True), strict=True), 1)
        }
        text = f"{mnemonic} {', '.join([register(0, width_of(result)), *inputs])}"
        yield Case(text, inputs, expectation(result, codes))


def cases(machine):
    operands = FloatOperands(machine, seed=str(machine))
    yield from formula_cases(FORMULAS, operands)
    for make in (
        scalar_transcendental_cases,
        division_cases,
        nan_cases,
        corner_cases,
        finite_cases,
        folded_cases,
    ):
        yield from make(operands)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_float_instructions(machine):
    taken = check_cases(machine, cases(machine))
    if machine.arch in ("gfx90a", "gfx1201"):
        check_cases(machine, taken, simd=False)


def test_some_target_has_each_formula():
    assert refused_everywhere(FORMULAS) == set()


@pytest.mark.parametrize("kind", NARROW)
def test_the_reference_rounds_as_numpy_does(kind):
    random = np.random.default_rng(1)
    form = FORMATS[kind]
    values = random.integers(-4096, 4096, 2000) * 2.0 ** random.integers(
        -form.bias - 30, form.bias, 2000
    )
    with np.errstate(over="ignore"):
        rounded = values.astype(f"f{form.bits // 8}")
    assert [form.encode(float(x)) for x in values] == rounded.view(f"u{form.bits // 8}").tolist()
    assert [form.rounded(float(x)) for x in values] == rounded.tolist()
