"""Every matrix instruction against NumPy.

Most cases have small numbers whose sums are exact, so that the order of the additions, which AMD
does not specify, cannot matter.
"""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from emulate_helpers import emulate
from instruction_rig import MACHINES, PLAIN_MODE, Case, KernelWriter, Machine, check_cases
from matrix_reference import MNEMONICS, TABLES, Form, bits_of, encode, registers

F8F6F4 = ["fp8", "bf8", "fp6", "bf6", "fp4"]  # In the order of cbsz and blgp.
FP16_OVFL = 1 << 23
INT32_MAX = 2**31 - 1
A_AT, B_AT, EXTRA_AT, C_AT, D_AT = 0, 8, 16, 32, 64

# The lane that B is read from, for each blgp.
LANES = np.arange(64)
B_LANES = [
    LANES,
    LANES % 32,
    LANES % 32 + 32,
    (LANES + 16) % 64,
    *(LANES % 16 + first for first in (0, 16, 32, 48)),
]


def span(file, first, count):
    return f"{file}{first}" if count == 1 else f"{file}[{first}:{first + count - 1}]"


def flag_list(name, bits):
    return f"{name}:[{','.join(map(str, bits))}]"


@dataclass
class Product:
    """One instruction and its operands. `a` is [block][row][k], and `b` is [block][column][k]."""

    form: Form
    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    positions: np.ndarray  # Of a sparse A's elements, each in its group of four.
    modifiers: str = ""
    constant: str = ""  # In place of C.
    index_set: int = 0
    half: int = 0  # Of C and D on gfx11.
    files: str = "vvv"  # Of A, of B, and of C and D.
    d_at: int = D_AT
    scales: tuple = ()  # The text of each.
    inputs: dict = field(default_factory=dict)

    @staticmethod
    def random(form, rng, **options):
        def elements(element, depth):
            choices = TABLES[element] if element[0] == "i" else [-3, -2, -1, -0.5, 0, 0.5, 1, 2, 3]
            return rng.choice(choices, (form.blocks, form.size, depth))

        a = elements(form.a, form.depth // 2 if form.is_sparse else form.depth)
        b = elements(form.b, form.depth)
        if form.result == "bf16":  # It has few bits.
            a, b = np.trunc(a), np.trunc(b)
        largest = 2**31 if form.result == "i32" else 20
        c = rng.integers(-largest, largest, (form.blocks, form.size, form.size)).astype(float)
        pairs = rng.choice(list(itertools.combinations(range(4), 2)), (1, form.size, form.depth))
        positions = pairs.reshape(1, form.size, -1)[..., : a.shape[-1]]
        return Product(form, a, b, c, positions, **options)

    def sums(self, **replaced):
        """D, with other values in place of some of a, b and c."""
        a, b, c = (replaced.get(name, getattr(self, name)) for name in "abc")
        with np.errstate(invalid="ignore"):
            if not self.form.is_sparse:
                return (a[:, :, None] * b[:, None]).sum(axis=-1) + c
            k = np.arange(a.shape[-1]) // 2 * 4 + self.positions[0]
            return (a[0] * b[0][:, k]).sum(axis=-1).T + c

    def input_registers(self, matrix):
        element = getattr(self.form, matrix)
        values = getattr(self, matrix)[self.form.input_index(matrix)]
        return registers(encode(values, element), bits_of(element))

    def output_registers(self, matrix, other_half):
        form = self.form
        values = matrix[form.output_index()]
        if form.result == "i32":
            return values.T.astype(np.int64).astype(np.uint32)
        if form.result in ("f32", "f64"):
            with np.errstate(over="ignore"):
                return values.T.astype(f"f{bits_of(form.result) // 8}")
        codes = encode(values, form.result)
        if form.machine.generation == 12:
            return registers(codes, 16)
        return codes.T.astype(np.uint32) << 16 * self.half | other_half << 16 * (1 - self.half)

    def index_register(self):
        own = self.positions[self.form.input_index("a")].astype(np.uint64)
        sets = [
            own if number == self.index_set else own[:, ::-1]
            for number in range(16 // own.shape[1])
        ]
        return registers(np.hstack(sets), 2)

    def case(self, d=None, ulps=0):
        form = self.form
        a, b = self.input_registers("a"), self.input_registers("b")
        c = self.output_registers(self.c, other_half=0x1234)
        count = c.nbytes // (4 * form.machine.wave_size)
        a_name, b_name = span(self.files[0], A_AT, len(a)), span(self.files[1], B_AT, len(b))
        c_name, d_name = span(self.files[2], C_AT, count), span(self.files[2], self.d_at, count)
        inputs = {a_name: a, b_name: b, **self.inputs}
        if form.is_sparse:
            c_name = f"v{EXTRA_AT}"
            inputs |= {d_name: c, c_name: self.index_register()}
        elif form.machine.generation == 11 and bits_of(form.result) == 16:
            inputs |= {d_name: np.full_like(c, 0x56785678), c_name: c}
        else:
            inputs[c_name] = c
        operands = ", ".join([d_name, a_name, b_name, self.constant or c_name, *self.scales])
        other_half = 0x1234 if self.d_at == C_AT else 0x5678
        expected = {d_name: self.output_registers(self.sums() if d is None else d, other_half)}
        return Case(f"{form.mnemonic} {operands} {self.modifiers}", inputs, expected, ulps)


def plain_cases(form, rng):
    yield Product.random(form, rng).case()
    files = "ava" if form.machine.generation == 9 else "vvv"
    yield Product.random(form, rng, files=files, d_at=C_AT, inputs={"exec": 0x00F0}).case()
    if form.is_sparse:
        return
    constant = "-7" if form.result == "i32" else "2.0"
    product = Product.random(form, rng, constant=constant)
    yield product.case(product.sums(c=float(constant)))
    if bits_of(form.result) > 16:  # D takes the place of A and B.
        yield Product.random(form, rng, d_at=A_AT).case()


def broadcast_cases(form, rng):
    if form.result == "f64":
        for signs in [(1, 0, 0), (0, 1, 0), (1, 1, 1)] * (form.machine.arch != "gfx90a"):
            product = Product.random(form, rng, modifiers=flag_list("neg", signs))
            a, b, c = (-1.0) ** np.array(signs)
            yield product.case(product.sums(a=a * product.a, b=b * product.b, c=c * product.c) + 0)
        return
    for cbsz in range(1, form.blocks.bit_length()):
        abid = rng.integers(1, 2**cbsz)
        product = Product.random(form, rng, modifiers=f"cbsz:{cbsz} abid:{abid}")
        shared = np.repeat(product.a[abid :: 2**cbsz], 2**cbsz, axis=0)
        yield product.case(product.sums(a=shared))
    if form.blocks == 1 and form.a != "f32" and form.machine.arch != "gfx90a":
        return
    for blgp in range(1, 8) if form.a == "f32" else [rng.integers(1, 8)]:
        product = Product.random(form, rng, modifiers=f"blgp:{blgp}")
        moved = np.empty_like(product.b)
        moved[form.input_index("b")] = product.b[form.input_index("b")][B_LANES[blgp]]
        yield product.case(product.sums(b=moved))


def sparse_cases(form, rng):
    sets = 16 // form.input_index("a")[2].shape[1]
    is_cdna = form.machine.generation == 9
    for number in range(1, sets):
        modifiers = f"abid:{number}" if is_cdna else f"index_key:{number}"
        yield Product.random(form, rng, modifiers=modifiers, index_set=number).case()
    if is_cdna:
        yield Product.random(form, rng, modifiers="cbsz:1 abid:1").case()
    if form.result == "f32" and form.b in ("f16", "bf8"):  # Only some rows meet the infinity.
        product = Product.random(form, rng)
        product.b[0, 3, 5] = np.inf
        yield product.case()


def with_formats(form, a, b):
    modifiers = f"cbsz:{F8F6F4.index(a)} blgp:{F8F6F4.index(b)}"
    return replace(form, a=a, b=b), modifiers


def scaled_case(form, rng, formats, scale_bytes, exponents):
    """`exponents` of A and of B are [row or column][run of 32]."""
    form, modifiers = with_formats(form, *formats)
    words = rng.integers(0, 256, (2, 64, 4), dtype=np.uint8)
    factors = []
    for word, byte, exponent in zip(words, scale_bytes, exponents, strict=True):
        word[:, byte] = exponent.T.ravel() + 127
        factors.append(np.repeat(np.where(exponent == 128, np.nan, 2.0**exponent), 32, axis=1))
    low = flag_list("op_sel", [*(byte % 2 for byte in scale_bytes), 0])
    high = flag_list("op_sel_hi", [*(byte // 2 for byte in scale_bytes), 0])
    inputs = {f"v{EXTRA_AT + i}": word.view(np.uint32).ravel() for i, word in enumerate(words)}
    product = Product.random(
        form, rng, modifiers=f"{low} {high} {modifiers}", scales=tuple(inputs), inputs=inputs
    )
    return product.case(product.sums(a=product.a * factors[0], b=product.b * factors[1]))


def f8f6f4_cases(form, rng):
    if "scale" not in form.mnemonic:
        yield from plain_cases(form, rng)
        for formats in itertools.product(F8F6F4, repeat=2):
            mixed, modifiers = with_formats(form, *formats)
            yield Product.random(mixed, rng, modifiers=modifiers).case()
        return
    shape = (2, form.size, form.depth // 32)
    for number, formats in enumerate(itertools.product(F8F6F4, repeat=2)):
        scale_bytes = number % 4, number // 4 % 4
        yield scaled_case(form, rng, formats, scale_bytes, rng.integers(-2, 3, shape))
    # A float holds neither the scaled elements of A nor those of B. One scale is NaN.
    exponents = rng.integers(0, 2, shape) + np.array([126, -127])[:, None, None]
    exponents[0, 5, 1] = 128
    yield scaled_case(form, rng, ("bf8", "fp4"), (0, 0), exponents)


def scalar_scale_case(machine, rng):
    """LLVM 22 does not assemble it: the scales are 4.0 and s1, and op_sel asks for their byte 1."""
    form = Form.of(machine, "v_mfma_f32_16x16x128_f8f6f4")
    product = Product.random(form, rng, inputs={"s1": 0x3F00FFFF})
    case = product.case(product.sums(a=4 * product.a, b=0.5 * product.b))
    load_scales = [0xD3AC1800, 246 | 1 << 9]
    multiply = [0xD3AD0800 | D_AT, (256 + A_AT) | (256 + B_AT) << 9 | (256 + C_AT) << 18]
    return replace(case, text=f".long {', '.join(map(hex, load_scales + multiply))}")


def integer_wmma_cases(form, rng):
    signed = form.a.replace("u", "")
    for signs in [(1, 0), (0, 1), (1, 1)]:
        typed = replace(form, a=signed if signs[0] else form.a, b=signed if signs[1] else form.b)
        yield Product.random(typed, rng, modifiers=flag_list("neg_lo", [*signs, 0])).case()
    for sign in (1, -1):
        product = Product.random(replace(form, a=signed), rng, modifiers="neg_lo:[1,0,0]")
        product.a = sign * (np.abs(product.a) % 8)
        product.c = sign * (INT32_MAX - rng.integers(0, 1500, product.c.shape)).astype(float)
        yield product.case()  # It wraps.
        product.modifiers += " clamp"
        yield product.case(np.clip(product.sums(), -INT32_MAX - 1, INT32_MAX))


def float_wmma_cases(form, rng):
    for low, high in [((1, 0, 1), (0, 0, 0)), ((0, 1, 0), (1, 0, 1)), ((0, 0, 1), (0, 1, 1))]:
        allowed = [bits_of(form.a) == 16] * 2 + [not form.is_sparse]
        low, high = np.multiply(low, allowed), np.multiply(high, allowed)
        if not (low.any() or high.any()):
            continue
        modifiers = f"{flag_list('neg_lo', low)} {flag_list('neg_hi', high)}"
        product = Product.random(form, rng, modifiers=modifiers)
        # Even k is in the low half of a register.
        a, b = (
            values * np.resize([(-1) ** low[i], (-1) ** high[i]], values.shape[-1])
            for i, values in enumerate([product.a, product.b])
        )
        c = (-1) ** low[2] * (np.abs(product.c) if high[2] else product.c)
        yield product.case(product.sums(a=a, b=b, c=c))
    if form.machine.generation == 11 and bits_of(form.result) == 16:
        for d_at in (C_AT, D_AT):
            yield Product.random(form, rng, modifiers="op_sel:[0,0,1]", half=1, d_at=d_at).case()


def half_constant_case(form, rng):
    """An integer constant gives the bits of each half, which here are those of a denormal."""
    product = Product.random(form, rng, constant="16")
    product.a[:] = 0
    least = 2.0 ** (-24 if form.result == "f16" else -133)
    is_flushed = form.machine.generation == 11 and form.result == "bf16"
    return product.case(product.sums(c=0.0 if is_flushed else 16 * least))


def small_float_cases(form, rng, modifiers=""):
    """B picks single elements of A, which has every value of its type."""
    table = TABLES[form.a]
    product = Product.random(form, rng, modifiers=modifiers)
    product.a[..., :16] = np.resize(table[np.isfinite(table)], (form.size, 16))
    product.b = np.eye(form.size, form.depth)[None]
    yield product.case(product.sums().astype(np.float32))
    special = table[~np.isfinite(table)]
    if len(special) > 0:
        product = Product.random(form, rng, modifiers=modifiers)
        product.a[0, : len(special), 2] = special
        yield product.case()


def rounding_cases(form, rng):
    """With all the bits of the inputs' mantissas."""
    product = Product.random(form, rng)
    steps = 2 ** {"f16": 10, "bf16": 7}.get(form.a, 23)
    product.a, product.b, product.c = (
        1 + rng.integers(0, steps, values.shape) / steps
        for values in (product.a, product.b, product.c)
    )
    if form.a == "xf32":
        a, b = (np.floor(values * 1024) / 1024 for values in (product.a, product.b))
        yield product.case(product.sums(a=a, b=b), ulps=2)
    elif form.a == "f32":  # A chain of fused multiply-adds.
        d = product.c
        for k in range(form.depth):
            d = product.sums(a=product.a[..., [k]], b=product.b[..., [k]], c=d).astype(np.float32)
        yield product.case(d)
    elif form.result == "bf16":
        fraction, exponent = np.frexp(product.sums())
        yield product.case(np.ldexp(np.rint(fraction * 256) / 256, exponent))
    else:
        yield product.case(ulps=4 if form.result == "f32" else 0)


def denormal_cases(form, rng):
    product = Product.random(form, rng)
    product.a *= 2.0 ** (-20 if form.a == "f16" else -130)
    product.c *= 2.0 ** (-20 if form.a == "f16" else -131)
    flushed = product.sums(a=0 * product.a)
    if form.machine.arch == "gfx90a" and form.a != "f32":
        yield product.case(flushed if form.a == "f16" else np.copysign(0, product.c) + 0)
        return
    yield product.case()
    if form.machine.generation == 9:  # MODE flushes only an A or B of f32.
        product.inputs = {"mode": PLAIN_MODE & ~0xF0}
        yield product.case(flushed if form.a == "f32" else None)


def cases_of(form, rng):
    if form.mnemonic.endswith("f8f6f4"):
        yield from f8f6f4_cases(form, rng)
        for element in F8F6F4 * ("scale" not in form.mnemonic):
            typed, modifiers = with_formats(form, element, "fp4")
            yield from small_float_cases(typed, rng, modifiers)
        return
    yield from plain_cases(form, rng)
    if form.is_sparse:
        yield from sparse_cases(form, rng)
    elif form.machine.generation == 9:
        yield from broadcast_cases(form, rng)
    if form.machine.generation > 9:
        yield from (integer_wmma_cases if form.result == "i32" else float_wmma_cases)(form, rng)
    if form.result == "i32" or form.is_sparse:
        return
    if form.a in TABLES:
        yield from small_float_cases(form, rng)
        return
    yield from rounding_cases(form, rng)
    if bits_of(form.result) == 16:
        yield half_constant_case(form, rng)
    if form.result == "f32" and form.a != "xf32" and form.size == 16:
        yield from denormal_cases(form, rng)


def cases(machine):
    rng = np.random.default_rng(0)
    forms = [Form.of(machine, mnemonic) for mnemonic in MNEMONICS[machine.arch]]
    listed = [case for form in forms for case in cases_of(form, rng)]
    return listed + [scalar_scale_case(machine, rng)] * (machine.arch == "gfx950")


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_matrix_instructions(machine):
    listed = cases(machine)
    taken = {id(case) for case in check_cases(machine, listed)}
    assert [case.text for case in listed if id(case) not in taken] == []


@pytest.mark.parametrize("machine", [Machine("gfx950", 64), Machine("gfx1201", 32)], ids=str)
def test_matrix_instructions_without_wide_vectors(machine):
    check_cases(machine, cases(machine)[::5], simd=False)


def refusal(machine, case):
    writer = KernelWriter(machine)
    writer.add_case(replace(case, expected={}))
    inputs, unused = np.array(writer.inputs), np.zeros(64, np.uint32)
    result = emulate(
        writer.link(),
        inputs,
        unused,
        unused,
        workgroup_size=machine.wave_size,
        flags=["--no-checks"],
        status=3,
    )
    assert not result.report["completed"]
    (finding,) = result.findings
    assert finding["id"] == "unknown_instruction"
    return finding["message"]


def random_product(machine, mnemonic, **options):
    return Product.random(Form.of(machine, mnemonic), np.random.default_rng(0), **options)


@pytest.mark.parametrize(
    ("mnemonic", "modifiers"),
    [
        ("v_mfma_f32_16x16x16_f16", "blgp:1"),
        ("v_mfma_f32_16x16x16_f16", "cbsz:1"),
        ("v_mfma_f32_16x16x4_4b_f16", "cbsz:3"),
        ("v_mfma_f32_16x16x4_4b_f16", "cbsz:1 abid:2"),
    ],
)
def test_undefined_modifiers_are_not_emulated(mnemonic, modifiers):
    machine = Machine("gfx942", 64)
    case = random_product(machine, mnemonic, modifiers=modifiers).case()
    assert mnemonic in refusal(machine, case)


def test_indexed_registers_are_not_emulated():
    machine = Machine("gfx942", 64)
    case = random_product(machine, "v_mfma_f32_16x16x16_f16", inputs={"s1": 0}).case()
    case.text = f"s_set_gpr_idx_on s1, gpr_idx(SRC0)\n{case.text}"
    assert "s_set_gpr_idx_on" in refusal(machine, case)


def test_copies_that_differ_are_not_emulated():
    machine = Machine("gfx1100", 64)
    case = random_product(machine, "v_wmma_f32_16x16x16_f16").case()
    case.inputs["v[8:15]"][7, 63] ^= 1
    assert "must hold copies" in refusal(machine, case)


def test_saturation_that_depends_on_the_order_is_not_emulated():
    machine = Machine("gfx1201", 32)
    product = random_product(machine, "v_wmma_i32_16x16x16_iu8", modifiers="neg_lo:[1,0,0] clamp")
    product.c[:] = INT32_MAX
    assert "partial sum may saturate" in refusal(machine, product.case())


def test_only_an_overflow_is_refused_with_fp16_ovfl():
    machine = Machine("gfx942", 64)
    mode = {"mode": PLAIN_MODE | FP16_OVFL}
    product = random_product(machine, "v_mfma_f32_16x16x16_bf16", inputs=mode)
    check_cases(machine, [product.case()])
    product.a *= 2.0**126
    assert "FP16_OVFL" in refusal(machine, product.case())
