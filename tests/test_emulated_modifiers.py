"""What all VALU instructions share: kinds of operands, their modifiers, MODE and dual issue."""

import itertools

import numpy as np
import pytest
from emulate_helpers import emulate, pointer_arguments
from helpers import assembly, write
from instruction_rig import MACHINES, PLAIN_MODE, Case
from valu_helpers import (
    Operands,
    check_all,
    mask_of,
    put_half,
    register,
    rows,
    signed,
    spelled,
    under,
)

FIELDS = {
    "BYTE_0": (0, 8),
    "BYTE_1": (8, 8),
    "BYTE_2": (16, 8),
    "BYTE_3": (24, 8),
    "WORD_0": (0, 16),
    "WORD_1": (16, 16),
    "DWORD": (0, 32),
}
FLOAT_WIDTHS = (16, 32, 64)
IEEE, DX10_CLAMP, FP16_OVFL = 1 << 9, 1 << 8, 1 << 23


def selected(word, field, sext=False):
    shift, width = FIELDS[field]
    return signed(word >> shift, width) if sext else (word >> shift) % (1 << width)


def placed(value, old, field, unused):
    shift, width = FIELDS[field]
    if unused == "SEXT":
        return signed(value, width) << shift
    rest = old & ~(((1 << width) - 1) << shift) if unused == "PRESERVE" else 0
    return rest | value % (1 << width) << shift


def sdwa_cases(operands):
    if operands.machine.generation != 9:
        return
    a, b, old, exec_mask = operands.words(), operands.words(), operands.words(), operands.mask()
    inputs = {"v0": rows(old), "v1": rows(a), "v2": rows(b), "s4": 0x80F1_7F92, "exec": exec_mask}

    def case(text, new):
        return Case(text, inputs, {"v0": rows(under(exec_mask, new, old))})

    for first, second in zip(FIELDS, reversed(FIELDS), strict=True):
        selects = f"dst_sel:DWORD src0_sel:{first} src1_sel:{second}"
        new = [
            selected(x, first, sext=True) - selected(y, second) for x, y in zip(a, b, strict=True)
        ]
        yield case(f"v_sub_u32_sdwa v0, sext(v1), v2 {selects}", new)
        new = [selected(0x80F1_7F92, first) - selected(y, second, sext=True) for y in b]
        yield case(f"v_sub_u32_sdwa v0, s4, sext(v2) {selects}", new)
        less = mask_of(
            selected(x, first, sext=True) < signed(selected(y, second), 32)
            for x, y in zip(a, b, strict=True)
        )
        yield Case(
            f"v_cmp_lt_i32_sdwa s[6:7], sext(v1), v2 src0_sel:{first} src1_sel:{second}",
            inputs,
            {"s[6:7]": less & exec_mask},
        )
    for field, unused in itertools.product(FIELDS, ("PAD", "SEXT", "PRESERVE")):
        new = [placed(x ^ y, z, field, unused) for x, y, z in zip(a, b, old, strict=True)]
        yield case(f"v_xor_b32_sdwa v0, v1, v2 dst_sel:{field} dst_unused:UNUSED_{unused}", new)
    new = [min((x >> 16) + (y & 0xFFFF), 0xFFFF) << 16 for x, y in zip(a, b, strict=True)]
    yield case(
        "v_add_u16_sdwa v0, v1, v2 clamp dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1", new
    )

    # The sign is that of the half that is selected.
    x, y = floats(operands, 16), floats(operands, 16)
    inputs = {
        "v1": rows(operands.beside_noise(bits_of(x), high=True)),
        "v2": rows(operands.beside_noise(bits_of(y))),
    }
    text = "v_mul_f16_sdwa v0, -|v1|, v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1 src1_sel:WORD_0"
    yield Case(text, inputs, {"v0.h": -np.abs(x) * y, "v0.l": 0})


def half_cases(operands):
    machine = operands.machine
    a, b, old, exec_mask = operands.words(), operands.words(), operands.words(), operands.mask()
    inputs = {"v0": rows(old), "v1": rows(a), "v2": rows(b), "s4": 0x1234_F00D, "exec": exec_mask}

    def case(text, halves, is_high):
        new = [put_half(word, half, is_high) for word, half in zip(old, halves, strict=True)]
        return Case(text, inputs, {"v0": rows(under(exec_mask, new, old))})

    subtract = "v_sub_i16" if machine.generation == 9 else "v_sub_nc_i16"
    for first, second, result in itertools.product((0, 1), repeat=3):
        v0, v1, v2 = (
            spelled(machine, number, 16, high)
            for number, high in enumerate((result, first, second))
        )
        op_sel = f"op_sel:[{first},{second},{result}]"
        differences = [(x >> 16 * first) - (y >> 16 * second) for x, y in zip(a, b, strict=True)]
        yield case(f"{subtract} {v0}, {v1}, {v2} {op_sel}", differences, result)
        differences = [(0x1234_F00D >> 16 * first) - (y >> 16 * second) for y in b]
        yield case(f"{subtract} {v0}, s4, {v2} {op_sel}", differences, result)
        if machine.generation >= 11 and second == 0:
            yield case(f"v_not_b16_e32 {v0}, {v1}", [~x >> 16 * first for x in a], result)
    shifts = [(x << 32 | y) >> (z >> 16) % 32 for x, y, z in zip(a, b, old, strict=True)]
    text = f"v_alignbit_b32 v0, v1, v2, {spelled(machine, 0, 16, high=True)} op_sel:[0,0,1,0]"
    yield Case(text, inputs, {"v0": rows(under(exec_mask, shifts, old))})

    if machine.generation >= 11:
        # The addend is the half that is written.
        addends = floats(operands, 16)
        inputs = {
            "v0": rows(operands.beside_noise(bits_of(addends), high=True)),
            "v1": np.float16(2),
        }
        yield Case(
            "v_fmac_f16_e32 v0.h, 0.5, v1.l",
            inputs,
            {"v0.h": addends + np.float16(1), "v0.l": inputs["v0"]},
        )


def scalar_source_cases(operands):
    machine = operands.machine
    for text, value in [
        ("-16", -16),
        ("64", 64),
        ("0.5", 0x3F000000),
        ("0x12345678", 0x12345678),
        ("s4", 99),
        ("m0", 7),
        ("vcc_lo", 5),
        ("src_scc", 1),
    ]:
        yield Case(
            f"v_mov_b32 v0, {text}", {"s4": 99, "m0": 7, "vcc": 5, "scc": 1}, {"v0": value % 2**32}
        )
    pair = 0x8765_4321_0FED_CBA9
    for text, value in [("-2", -2), ("s[4:5]", pair), ("1.0", 0x3FF << 52)]:
        yield Case(
            f"v_lshrrev_b64 v[0:1], 4, {text}", {"s[4:5]": pair}, {"v[0:1]": value % 2**64 >> 4}
        )

    # A literal of 32 bits is extended as its instruction's type says.
    vcc, all_lanes = machine.vcc, machine.all_lanes
    yield Case(f"v_cmp_eq_i64 {vcc}, -100, v[2:3]", {"v[2:3]": 2**64 - 100}, {"vcc": all_lanes})
    yield Case(
        f"v_cmp_eq_u64 {vcc}, 0xffffff9c, v[2:3]", {"v[2:3]": 2**32 - 100}, {"vcc": all_lanes}
    )
    for width, number in itertools.product(FLOAT_WIDTHS, (100.0, -4.0)):
        inputs = {register(2, width): np.array(number, f"f{width // 8}")}
        yield Case(
            f"v_cmp_eq_f{width} {vcc}, {number}, {spelled(machine, 2, width)}",
            inputs,
            {"vcc": all_lanes},
        )
    if machine.generation >= 11:
        yield Case(
            "v_add_co_u32 v0, null, -1, 2", {"vcc": 6, "s0": 9}, {"v0": 1, "vcc": 6, "s0": 9}
        )


def floats(operands, width, special=()):
    numbers = [*special, *(operands.random.uniform(-2, 2) for _ in operands.lanes)]
    return np.array(numbers[: len(operands.lanes)], f"f{width // 8}")


def bits_of(numbers):
    return numbers.view(f"u{numbers.itemsize}").tolist()


def product_case(machine, a, b, expected, sources="{}, {}", modifiers="", mode=PLAIN_MODE):
    width = 8 * a.itemsize
    result, *factors = (spelled(machine, first, width) for first in (0, 2, 4))
    b = np.broadcast_to(np.asarray(b, a.dtype), a.shape)
    return Case(
        f"v_mul_f{width} {result}, {sources.format(*factors)} {modifiers}",
        {register(2, width): a, register(4, width): b, "mode": mode},
        {"v0.l" if width == 16 else register(0, width): expected.astype(a.dtype)},
    )


def sign_cases(operands):
    machine = operands.machine
    for width in FLOAT_WIDTHS:
        a, b = floats(operands, width, [0.0, -0.0, np.inf]), floats(operands, width)
        yield product_case(machine, a, b, -a * b, "-{}, {}")
        yield product_case(machine, a, b, a * np.abs(b), "{}, |{}|")
        yield product_case(machine, a, b, -np.abs(a) * -b, "-|{}|, -{}")
        yield product_case(machine, a, b, a * -2, "{}, neg(2.0)")


def clamp_cases(operands):
    machine = operands.machine
    for width, mode in itertools.product(FLOAT_WIDTHS, (PLAIN_MODE, PLAIN_MODE & ~DX10_CLAMP)):
        a = floats(operands, width, [np.nan, -0.0, np.inf, -np.inf, 1.0])
        clamped = np.abs(np.clip(a, 0, 1))
        if mode & DX10_CLAMP or machine.generation >= 12:
            clamped = np.nan_to_num(clamped)
        yield product_case(machine, a, 1, clamped, modifiers="clamp", mode=mode)


def omod_cases(operands):
    """Before gfx12 it works only outside IEEE mode, and where denormals are flushed."""
    machine = operands.machine
    factors = {"mul:2": 2, "mul:4": 4, "div:2": 0.5}
    for width, (omod, factor) in itertools.product(FLOAT_WIDTHS, factors.items()):
        limits = np.finfo(f"f{width // 8}")
        a = floats(operands, width, [np.nan, -np.inf, limits.max, -limits.max, -limits.tiny, -0.0])
        with np.errstate(over="ignore"):
            scaled = a * factor
        scaled = np.where(np.abs(scaled) < limits.tiny, np.copysign(0, scaled), scaled)
        scaled[a == 0] = 0
        for mode in (0, IEEE, 0xF0):
            is_applied = mode == 0 or machine.generation >= 12
            yield product_case(
                machine, a, 1, scaled if is_applied else a, modifiers=omod, mode=mode
            )
        clamped = np.nan_to_num(np.abs(np.clip(scaled, 0, 1)))
        yield product_case(machine, a, 1, clamped, modifiers=f"clamp {omod}", mode=DX10_CLAMP)
    a = floats(operands, 16, [60000, -60000])
    yield product_case(
        machine,
        a,
        1,
        np.clip(a.astype(float) * 2, -65504, 65504),
        modifiers="mul:2",
        mode=FP16_OVFL,
    )


def flushing_cases(operands):
    """Each width obeys its own field of MODE, which has a bit for sources and one for results."""
    machine = operands.machine
    for width, field in itertools.product(FLOAT_WIDTHS, range(4)):
        own, other = (4, 6) if width == 32 else (6, 4)
        mode = field << own | (3 - field) << other
        tiny = np.finfo(f"f{width // 8}").tiny
        a = floats(operands, width) * tiny
        for factor in (0.25, 64):
            product = (a if field & 1 else np.where(np.abs(a) < tiny, a * 0, a)) * factor
            product = (
                product if field & 2 else np.where(np.abs(product) < tiny, product * 0, product)
            )
            yield product_case(machine, a, factor, product, mode=mode)
            yield product_case(machine, a, factor, -np.abs(product), "-|{}|, {}", mode=mode)


def dual_issue_cases(operands):
    machine = operands.machine
    if machine.wave_size == 64:
        return
    a, b, c, d = (operands.words() for _ in range(4))
    exec_mask, vcc = operands.mask(), operands.mask()
    inputs = {
        "v0": rows(a),
        "v1": rows(b),
        "v2": rows(c),
        "v3": rows(d),
        "vcc": vcc,
        "exec": exec_mask,
    }

    def case(text, first, second):
        return Case(
            text,
            inputs,
            {"v0": rows(under(exec_mask, first, a)), "v1": rows(under(exec_mask, second, b))},
        )

    # Each half reads what the other writes.
    yield case("v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0", b, a)
    yield case(
        "v_dual_cndmask_b32 v0, v1, v2 :: v_dual_add_nc_u32 v1, v0, v3",
        under(vcc, c, b),
        [x + y for x, y in zip(a, d, strict=True)],
    )
    yield case(
        "v_dual_mov_b32 v0, 0x1234 :: v_dual_and_b32 v1, 0x1234, v0",
        [0x1234] * 32,
        [x & 0x1234 for x in a],
    )
    yield case("v_dual_mov_b32 v0, v2 :: v_dual_lshlrev_b32 v1, 3, v0", c, [x << 3 for x in a])


def dual_float_cases(operands):
    """Small whole numbers, so that each result is exact."""
    if operands.machine.wave_size == 64:
        return
    generator = np.random.default_rng(6)
    old, a, b = generator.integers(1, 99, (3, operands.machine.wave_size)).astype(np.float32)
    ten = "0x41200000"
    num = "_num" if operands.machine.generation >= 12 else ""
    halves = {
        "add_f32 v0, v1, v2": a + b,
        "sub_f32 v0, v1, v2": a - b,
        "subrev_f32 v0, v1, v2": b - a,
        "mul_f32 v0, v1, v2": a * b,
        "mul_dx9_zero_f32 v0, v1, v2": a * b,
        "fmac_f32 v0, v1, v2": a * b + old,
        f"fmaak_f32 v0, v1, v2, {ten}": a * b + 10,
        f"fmamk_f32 v0, v1, {ten}, v2": a * 10 + b,
        f"min{num}_f32 v0, v1, v2": np.minimum(a, b),
        f"max{num}_f32 v0, v1, v2": np.maximum(a, b),
    }
    inputs = {"v0": old, "v1": a, "v2": b}
    other = "v_dual_mov_b32 v5, v0"
    for half, result in halves.items():
        yield Case(f"v_dual_{half} :: {other}", inputs, {"v0": result, "v5": old})
        yield Case(f"{other} :: v_dual_{half}", inputs, {"v0": result, "v5": old})


def cases(machine):
    operands = Operands(machine, seed=5)
    for make in (
        sdwa_cases,
        half_cases,
        scalar_source_cases,
        sign_cases,
        clamp_cases,
        omod_cases,
        flushing_cases,
        dual_issue_cases,
        dual_float_cases,
    ):
        yield from make(operands)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_modifiers(machine):
    check_all(machine, cases(machine))


@pytest.mark.parametrize("machine", [MACHINES[2], MACHINES[-2]], ids=str)
def test_without_the_hosts_wide_vectors(machine):
    check_all(machine, cases(machine), simd=False)


def emulated(body, arch="gfx942", status=0):
    wave32 = ".amdhsa_wavefront_size32 1" if arch != "gfx942" else ""
    directives = f".amdhsa_user_sgpr_kernarg_segment_ptr 1\n{wave32}"
    start = "s_load_dwordx2 s[4:5], s[0:1], 0\nv_mov_b32 v1, 0\ns_waitcnt 0"
    text = assembly(
        f"{start}\n{body}", arch=arch, metadata=pointer_arguments(1), directives=directives
    )
    return emulate(write("k.s", text), np.zeros(64, np.uint32), workgroup_size=32, status=status)


@pytest.mark.parametrize(
    "body",
    [
        "v_mov_b32_sdwa v0, v1 clamp",
        "v_add_u32_sdwa v0, v1, v1 clamp dst_sel:BYTE_0",
        "v_alignbit_b32 v0, v1, v1, v1 op_sel:[1,0,0,0]",
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1\ns_nop 1\nv_mul_f32 v0, v1, v1 mul:2",
    ],
)
def test_what_has_no_known_meaning_is_not_emulated(body):
    result = emulated(body, status=3)
    assert not result.report["completed"]
    assert result.ids == ["unknown_instruction"]


def test_the_rounding_of_one_width_does_not_stop_another():
    body = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 2, 2), 1\ns_nop 1\nv_mul_f32 v0, v1, v1 mul:2"
    assert emulated(body).report["completed"]


LOAD_V3 = "global_load_dword v3, v1, s[4:5]"
LOAD_VCC = "s_load_dwordx2 vcc, s[4:5], 0"


@pytest.mark.parametrize(
    ("arch", "load", "user", "is_used"),
    [
        ("gfx942", LOAD_V3, "v_pk_mul_f32 v[6:7], v[2:3], v[4:5]", True),
        ("gfx942", LOAD_V3, "v_pk_mul_f32 v[6:7], v[2:3], v[4:5] op_sel_hi:[0,1]", False),
        ("gfx942", LOAD_V3, "v_pk_mul_f32 v[6:7], v[2:3], v[4:5] op_sel:[1,0]", True),
        ("gfx942", LOAD_V3, "v_pk_mov_b32 v[6:7], v[2:3], v[4:5] op_sel:[0,1]", False),
        ("gfx942", LOAD_V3, "v_pk_mov_b32 v[6:7], v[4:5], v[2:3] op_sel:[0,1]", True),
        ("gfx942", LOAD_VCC, "v_div_fmas_f32 v6, v1, v1, v1", True),
        ("gfx942", LOAD_VCC, "v_fma_f32 v6, v1, v1, v1", False),
        ("gfx1100", LOAD_VCC, "v_dual_mov_b32 v6, v0 :: v_dual_cndmask_b32 v7, v1, v1", True),
        ("gfx1100", LOAD_V3, "v_dual_mov_b32 v6, v0 :: v_dual_mov_b32 v7, v3", True),
        ("gfx1100", LOAD_V3, "v_dual_mov_b32 v6, v0 :: v_dual_mov_b32 v7, v1", False),
    ],
)
def test_the_checks_see_just_the_registers_that_are_read(arch, load, user, is_used):
    result = emulated(f"{load}\n{user}\ns_waitcnt 0", arch, status=int(is_used))
    assert result.ids == ["missing_wait"] * is_used
