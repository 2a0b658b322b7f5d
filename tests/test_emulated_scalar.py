"""The scalar unit, against Python's integers and NumPy's floats, by the ISA guides' definitions."""

import operator
import random

import numpy as np
import pytest
from instruction_rig import MACHINES, PLAIN_MODE, Case, check_cases

EDGES = [0, 1, 31, 32, 2**31 - 1, 2**31, 2**32 - 1]
WIDE_EDGES = [0, 1, 2**32, 2**63, 2**64 - 1]


def signed(value, width=32):
    value %= 1 << width
    return value - (1 << width) if value >> (width - 1) else value


def digits(value, width):
    """From the most significant."""
    return f"{value % (1 << width):0{width}b}"


def pairs(generator, width_a, width_b):
    def draw(width):
        edges = EDGES if width == 32 else WIDE_EDGES
        return generator.choice([*edges, *(generator.getrandbits(width) for _ in range(5))])

    same = generator.getrandbits(32)
    return [(same, same), (0, 0), *((draw(width_a), draw(width_b)) for _ in range(6))]


def name(first, width):
    return f"s{first}" if width == 32 else f"s[{first}:{first + 1}]"


def nonzero(function):
    """SCC says whether the result, cut to its width, is not 0."""
    return function, lambda exact, result, scc: result != 0


def carrying(function):
    return function, lambda exact, result, scc: not 0 <= exact < 2**32


def overflowing(function):
    return function, lambda exact, result, scc: exact != signed(exact)


def keeping_scc(function):
    return function, lambda exact, result, scc: scc


def field(value, control, width, is_signed):
    start, size = control % width, (control >> 16) & 127
    bits = (signed(value, width) if is_signed else value) >> start
    bits %= 1 << size
    return signed(bits, size) if is_signed and size > 0 else bits


def quads(value, width):
    bits = digits(value, width)
    return ["1" in bits[i : i + 4] for i in range(0, width, 4)]


def from_flags(flags, times=1):
    return int("".join(str(int(flag)) * times for flag in flags), 2)


def first_other_than_sign(value, width):
    bits = digits(value, width)
    return bits.find("0" if bits[0] == "1" else "1")


BITWISE = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn1 and_not0": lambda a, b: ~a & b,
    "andn2 and_not1": lambda a, b: a & ~b,
    "orn1 or_not0": lambda a, b: ~a | b,
    "orn2 or_not1": lambda a, b: a | ~b,
}


def rules_of_width(w):
    """Mnemonics, the widths of the result and the sources, the function of (a, b, scc, old)."""
    yield f"s_mov_b{w}", (w, w), keeping_scc(lambda a, *_: a)
    yield f"s_cmov_b{w}", (w, w), keeping_scc(lambda a, _, scc, old: a if scc else old)
    yield f"s_cselect_b{w}", (w, w, w), keeping_scc(lambda a, b, scc, _: a if scc else b)
    yield f"s_not_b{w}", (w, w), nonzero(lambda a, *_: ~a)
    yield f"s_brev_b{w}", (w, w), keeping_scc(lambda a, *_: int(digits(a, w)[::-1], 2))
    yield f"s_wqm_b{w}", (w, w), nonzero(lambda a, *_: from_flags(quads(a, w), 4))
    yield f"s_quadmask_b{w}", (w, w), nonzero(lambda a, *_: from_flags(quads(a, w)))
    yield f"s_bcnt0_i32_b{w}", (32, w), nonzero(lambda a, *_: digits(a, w).count("0"))
    yield f"s_bcnt1_i32_b{w}", (32, w), nonzero(lambda a, *_: digits(a, w).count("1"))
    yield f"s_ff0_i32_b{w}", (32, w), keeping_scc(lambda a, *_: digits(a, w)[::-1].find("0"))
    yield (
        f"s_ff1_i32_b{w} s_ctz_i32_b{w}",
        (32, w),
        keeping_scc(lambda a, *_: digits(a, w)[::-1].find("1")),
    )
    yield (
        f"s_flbit_i32_b{w} s_clz_i32_u{w}",
        (32, w),
        keeping_scc(lambda a, *_: digits(a, w).find("1")),
    )
    signs = "s_flbit_i32 s_cls_i32" if w == 32 else "s_flbit_i32_i64 s_cls_i32_i64"
    yield signs, (32, w), keeping_scc(lambda a, *_: first_other_than_sign(a, w))
    yield f"s_bitset0_b{w}", (w, 32), keeping_scc(lambda a, _, __, old: old & ~(1 << a % w))
    yield f"s_bitset1_b{w}", (w, 32), keeping_scc(lambda a, _, __, old: old | (1 << a % w))
    yield f"s_lshl_b{w}", (w, w, 32), nonzero(lambda a, b, *_: a * 2 ** (b % w))
    yield f"s_lshr_b{w}", (w, w, 32), nonzero(lambda a, b, *_: a // 2 ** (b % w))
    yield f"s_ashr_i{w}", (w, w, 32), nonzero(lambda a, b, *_: signed(a, w) // 2 ** (b % w))
    yield f"s_bfm_b{w}", (w, 32, 32), keeping_scc(lambda a, b, *_: (2 ** (a % w) - 1) << b % w)
    yield f"s_bfe_u{w}", (w, w, 32), nonzero(lambda a, b, *_: field(a, b, w, False))
    yield f"s_bfe_i{w}", (w, w, 32), nonzero(lambda a, b, *_: field(a, b, w, True))
    for verbs, function in BITWISE.items():
        mnemonics = " ".join(f"s_{verb}_b{w}" for verb in verbs.split())
        yield mnemonics, (w, w, w), nonzero(lambda a, b, *_, function=function: function(a, b))


def rules():
    yield from rules_of_width(32)
    yield from rules_of_width(64)
    words, wide = (32, 32, 32), (64, 64, 64)
    yield "s_add_u32 s_add_co_u32", words, carrying(lambda a, b, *_: a + b)
    yield "s_sub_u32 s_sub_co_u32", words, carrying(lambda a, b, *_: a - b)
    yield "s_addc_u32 s_add_co_ci_u32", words, carrying(lambda a, b, scc, _: a + b + scc)
    yield "s_subb_u32 s_sub_co_ci_u32", words, carrying(lambda a, b, scc, _: a - b - scc)
    yield "s_add_i32 s_add_co_i32", words, overflowing(lambda a, b, *_: signed(a) + signed(b))
    yield "s_sub_i32 s_sub_co_i32", words, overflowing(lambda a, b, *_: signed(a) - signed(b))
    for n in range(1, 5):
        yield f"s_lshl{n}_add_u32", words, carrying(lambda a, b, *_, n=n: a * 2**n + b)
    yield "s_add_nc_u64", wide, keeping_scc(lambda a, b, *_: a + b)
    yield "s_sub_nc_u64", wide, keeping_scc(lambda a, b, *_: a - b)
    yield "s_mul_u64", wide, keeping_scc(lambda a, b, *_: a * b)
    yield "s_mul_i32", words, keeping_scc(lambda a, b, *_: a * b)
    yield "s_mul_hi_u32", words, keeping_scc(lambda a, b, *_: a * b >> 32)
    yield "s_mul_hi_i32", words, keeping_scc(lambda a, b, *_: signed(a) * signed(b) >> 32)
    yield "s_abs_i32", (32, 32), nonzero(lambda a, *_: abs(signed(a)))
    yield "s_absdiff_i32", words, nonzero(lambda a, b, *_: abs(signed(a - b)))
    yield "s_sext_i32_i8", (32, 32), keeping_scc(lambda a, *_: signed(a, 8))
    yield "s_sext_i32_i16", (32, 32), keeping_scc(lambda a, *_: signed(a, 16))
    yield (
        "s_bitreplicate_b64_b32",
        (64, 32),
        keeping_scc(lambda a, *_: from_flags(digits(a, 32), 2)),
    )
    for halves in ("ll", "lh", "hl", "hh"):
        low, high = (16 * (half == "h") for half in halves)

        def pack(a, b, *_, low=low, high=high):
            return (a >> low) % 2**16 + ((b >> high) << 16)

        yield f"s_pack_{halves}_b32_b16", words, keeping_scc(pack)


def computations(generator):
    for mnemonics, (width, *sources), (function, flag) in rules():
        registers = [name(0, width), *(name(4 + 2 * i, w) for i, w in enumerate(sources))]
        for a, b in pairs(generator, sources[0], sources[-1]):
            if "bfe" in mnemonics:
                b = generator.randrange(64) | generator.randrange(width) << 16
            scc, old = generator.getrandbits(1), generator.getrandbits(width)
            exact = function(a, b, scc, old)
            result = exact % (1 << width)
            new_scc = flag(exact, result, scc)
            inputs = {**dict(zip(registers, (old, a, b), strict=False)), "scc": scc}
            for mnemonic in mnemonics.split():
                yield Case(
                    f"{mnemonic} {', '.join(registers)}",
                    inputs,
                    {registers[0]: result, "scc": int(new_scc)},
                )


def extremes(generator):
    for a, b in pairs(generator, 32, 32):
        for kind, key in (("u32", int), ("i32", signed)):
            for verb, choose, test in (("min", min, operator.lt), ("max", max, operator.ge)):
                expected = {"s0": choose(a, b, key=key), "scc": int(test(key(a), key(b)))}
                yield Case(f"s_{verb}_{kind} s0, s1, s2", {"s1": a, "s2": b}, expected)


def constants():
    for k in (0, 0x7FFF, 0x8000, 0xFFFF):
        value = signed(k, 16)
        yield Case(f"s_movk_i32 s0, {k}", {}, {"s0": value})
        for old, scc in ((5, 0), (2**31 - 2, 1)):
            given = {"s0": old, "scc": scc}
            yield Case(f"s_cmovk_i32 s0, {k}", given, {"s0": value if scc else old})
            yield Case(f"s_mulk_i32 s0, {k}", given, {"s0": old * value, "scc": scc})
            total = {"s0": old + value, "scc": int(old + value >= 2**31)}
            yield Case(f"s_addk_i32 s0, {k}", given, total)
    yield Case("s_mov_b64 s[0:1], -2", {}, {"s[0:1]": -2})
    yield Case("s_mov_b64 s[0:1], 0x80000000", {}, {"s[0:1]": 0x80000000})
    yield Case("s_mov_b64 s[0:1], 0.5", {}, {"s[0:1]": np.float64(0.5)})
    yield Case("s_mov_b32 s0, -4.0", {}, {"s0": np.float32(-4)})
    yield Case("s_mov_b32 s0, 0.15915494", {}, {"s0": np.float32(1 / (2 * np.pi))})
    yield Case("s_mov_b32 s0, src_scc", {"scc": 1}, {"s0": 1})
    yield Case("s_and_b64 null, s[0:1], s[0:1]", {"s[0:1]": 2**40, "scc": 0}, {"scc": 1})


def exec_updates(machine, generator):
    w = machine.wave_size
    for verbs, function in BITWISE.items():
        for a, old in pairs(generator, w, w)[:4]:
            new = function(a, old) % (1 << w)
            for verb in verbs.split():
                for kind, kept in (("saveexec", old), ("wrexec", new)):
                    text = f"s_{verb}_{kind}_b{w} {name(0, w)}, {name(2, w)}"
                    yield Case(
                        text,
                        {name(2, w): a, "exec": old},
                        {name(0, w): kept, "exec": new, "scc": int(new != 0)},
                    )
        # The other width is an instruction too. Its lower half is the same.
        other = 96 - w
        for verb in verbs.split():
            for kind in ("saveexec", "wrexec"):
                text = f"s_{verb}_{kind}_b{other} {name(0, other)}, {name(2, other)}"
                yield Case(
                    text,
                    {"s[2:3]": 0x33, "exec": 0x55},
                    {"s0": 0x55 if kind == "saveexec" else function(0x33, 0x55)},
                )


ORDERS = {
    "lt": operator.lt,
    "eq": operator.eq,
    "le": operator.le,
    "gt": operator.gt,
    "lg": lambda a, b: a < b or a > b,
    "ge": operator.ge,
}


def comparisons(generator):
    for condition, holds in ORDERS.items():
        for a, b in pairs(generator, 32, 32):
            for kind, key in (("u32", int), ("i32", signed)):
                yield Case(
                    f"s_cmp_{condition}_{kind} s0, s1",
                    {"s0": a, "s1": b},
                    {"scc": int(holds(key(a), key(b)))},
                )
        for a in (0x8001, 0xFFFF8001, 5):
            yield Case(
                f"s_cmpk_{condition}_u32 s0, 0x8001", {"s0": a}, {"scc": int(holds(a, 0x8001))}
            )
            yield Case(
                f"s_cmpk_{condition}_i32 s0, 0x8001",
                {"s0": a},
                {"scc": int(holds(signed(a), -0x7FFF))},
            )
        for b in (7, 7 + 2**40):
            yield Case(
                f"s_cmp_{condition}_u64 s[0:1], s[2:3]",
                {"s[0:1]": 7, "s[2:3]": b},
                {"scc": int(holds(7, b))},
            )
    for w in (32, 64):
        for a, b in pairs(generator, w, 32):
            for bit in (0, 1):
                yield Case(
                    f"s_bitcmp{bit}_b{w} {name(0, w)}, s2",
                    {name(0, w): a, "s2": b},
                    {"scc": int((a >> b % w) & 1 == bit)},
                )


def float_comparisons():
    conditions = {
        **ORDERS,
        "o": lambda a, b: not np.isnan(a + b),
        "u": lambda a, b: np.isnan(a + b),
    }
    conditions |= {
        f"n{name}": lambda a, b, holds=holds: not holds(a, b) for name, holds in ORDERS.items()
    }
    for condition, holds in conditions.items():
        for kind, dtype in (("f32", np.float32), ("f16", np.float16)):
            for a, b in ((1, 2), (2, -1), (0.0, -0.0), (np.nan, 1)):
                inputs = {"s0": dtype(a), "s1": dtype(b)}
                yield Case(f"s_cmp_{condition}_{kind} s0, s1", inputs, {"scc": int(holds(a, b))})


def floats(generator):
    binary = {
        "add": np.add,
        "sub": np.subtract,
        "mul": np.multiply,
        "minimum": np.minimum,
        "maximum": np.maximum,
    }
    binary |= {"min": np.fmin, "max": np.fmax, "min_num": np.fmin, "max_num": np.fmax}
    unary = {"ceil": np.ceil, "floor": np.floor, "trunc": np.trunc, "rndne": np.rint}
    values = [
        (2.5, np.nan),
        *((generator.uniform(-9, 9), generator.uniform(-9, 9)) for _ in range(3)),
    ]
    for kind, dtype, result in (("f32", np.float32, "s0"), ("f16", np.float16, "s0.l")):
        for a, b in values:
            a, b = dtype(a), dtype(b)
            given = {"s0": dtype(3), "s1": a, "s2": b}
            for verb, function in binary.items():
                yield Case(f"s_{verb}_{kind} s0, s1, s2", given, {result: function(a, b)})
            for verb, function in unary.items():
                yield Case(f"s_{verb}_{kind} s0, s1", given, {result: function(a)})
            yield Case(f"s_fmac_{kind} s0, s1, s2", given, {result: dtype(float(a) * float(b) + 3)})
            yield Case(f"s_mul_{kind} s0, s1, 0.5", given, {result: a / dtype(2)})
    given = {"s1": np.float32(-2.75), "s2": np.float32(1 + 2**-10 - 2**-20)}
    yield Case("s_fmaak_f32 s0, s1, s1, 0x41200000", given, {"s0": np.float32(2.75**2 + 10)})
    yield Case("s_fmamk_f32 s0, s1, 0x41200000, s1", given, {"s0": np.float32(-2.75 * 11)})
    yield Case("s_cvt_i32_f32 s0, s1", given, {"s0": -2})
    yield Case("s_cvt_u32_f32 s0, s1", given, {"s0": 0})
    yield Case("s_cvt_f16_f32 s0, s2", given, {"s0.l": np.float16(given["s2"])})
    yield Case(
        "s_cvt_pk_rtz_f16_f32 s0, s1, s2", given, {"s0.l": np.float16(-2.75), "s0.h": np.float16(1)}
    )
    yield Case("s_cvt_f32_i32 s0, s1", {"s1": -7}, {"s0": np.float32(-7)})
    yield Case("s_cvt_f32_u32 s0, s1", {"s1": -7}, {"s0": np.float32(2**32 - 7)})
    halves = {"s1": int(np.array([1.5, -3], np.float16).view(np.uint32)[0])}
    yield Case("s_cvt_f32_f16 s0, s1", halves, {"s0": np.float32(1.5)})
    yield Case("s_cvt_hi_f32_f16 s0, s1", halves, {"s0": np.float32(-3)})
    tiny = {"s1": np.float32(1e-40)}
    yield Case("s_add_f32 s0, s1, s1", tiny, {"s0": 2 * tiny["s1"]})
    yield Case("s_add_f32 s0, s1, s1", {**tiny, "mode": 0xC0}, {"s0": np.float32(0)})


def skipping(jump):
    """Leaves 1 in s0 if `jump` goes to the label 1."""
    return f"s_mov_b32 s0, 1\n{jump}\ns_mov_b32 s0, 0\n1:"


def control(machine):
    top_lane = 1 << (machine.wave_size - 1)
    yield Case(skipping("s_branch 1f"), {}, {"s0": 1})
    for register, when_clear, when_set, value in (
        ("scc", "0", "1", 1),
        ("vcc", "z", "nz", top_lane),
        ("exec", "z", "nz", top_lane),
    ):
        for given in (0, value):
            for ending, is_taken in ((when_clear, given == 0), (when_set, given != 0)):
                yield Case(
                    skipping(f"s_cbranch_{register}{ending} 1f"),
                    {register: given},
                    {"s0": int(is_taken)},
                )
    loop = "1:\ns_add_u32 s0, s0, s1\ns_sub_u32 s1, s1, 1\ns_cbranch_scc0 1b"
    yield Case(loop, {"s0": 0, "s1": 100}, {"s0": 5050})
    # Each of these instructions has four bytes, and the PC is that of the next.
    ahead = "s_getpc_b64 s[2:3]\ns_add_u32 s2, s2, 12"
    yield Case(skipping(f"{ahead}\ns_setpc_b64 s[2:3]"), {}, {"s0": 1})
    yield Case(
        skipping(f"{ahead}\ns_swappc_b64 s[4:5], s[2:3]") + "\ns_sub_u32 s1, s2, s4",
        {},
        {"s0": 1, "s1": 4},
    )
    yield Case(
        "s_call_b64 s[2:3], 1f\ns_add_u32 s0, s0, 1\ns_branch 2f\n1:\ns_mul_i32 s0, s0, 2\ns_setpc_b64 s[2:3]\n2:",
        {"s0": 5},
        {"s0": 11},
    )
    for w in (32, 64):
        yield Case(
            f"s_movrels_b{w} {name(0, w)}, {name(4, w)}",
            {"m0": 6, "s[10:11]": 77},
            {name(0, w): 77},
        )
        yield Case(
            f"s_movreld_b{w} {name(4, w)}, {name(0, w)}", {"m0": 6, "s[0:1]": 78}, {name(10, w): 78}
        )


# None of these may change a register. The rig itself ends with s_endpgm.
NO_EFFECT = """s_nop 3; s_sleep 1; s_wakeup; s_setprio 2; s_clause 1; s_version 0; s_icache_inv; s_trap 3;
    s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1); s_incperflevel 1;
    s_decperflevel 1; s_ttracedata; s_ttracedata_imm 1; s_set_inst_prefetch_distance 1; s_barrier;
    s_waitcnt vmcnt(1) lgkmcnt(2); s_waitcnt_depctr 0xfffe; s_wait_alu 0xfffe; s_wait_idle;
    s_wait_event 0; s_waitcnt_vscnt null, 0; s_waitcnt_vmcnt null, 0; s_waitcnt_expcnt null, 0;
    s_waitcnt_lgkmcnt null, 0; s_wait_loadcnt 0; s_wait_storecnt 0; s_wait_samplecnt 0;
    s_wait_bvhcnt 0; s_wait_expcnt 0; s_wait_dscnt 0; s_wait_kmcnt 0; s_wait_loadcnt_dscnt 0;
    s_wait_storecnt_dscnt 0; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"""


def settings(machine):
    texts = [text.strip() for text in NO_EFFECT.split(";")]
    for text in [*texts, "s_barrier_signal -1\ns_barrier_wait -1"]:
        yield Case(text, {"s0": 5, "scc": 1}, {"s0": 5, "scc": 1})
    mode, read = {"mode": PLAIN_MODE}, "s_getreg_b32 s0, hwreg(HW_REG_MODE, 0, 8)"
    yield Case("s_getreg_b32 s0, hwreg(HW_REG_MODE, 2, 4)", mode, {"s0": 0b1100})
    yield Case(
        f"s_setreg_b32 hwreg(HW_REG_MODE, 1, 2), s1\n{read}", {**mode, "s1": 15}, {"s0": 0xF6}
    )
    yield Case(f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 1\n{read}", mode, {"s0": 0xD0})
    yield Case(f"s_round_mode 9\n{read}", mode, {"s0": 0xF9})
    yield Case(f"s_denorm_mode 3\n{read}", mode, {"s0": 0x30})
    wait = "s_waitcnt 0" if machine.generation < 12 else "s_wait_idle"
    realtime = "sendmsg(MSG_RTN_GET_REALTIME)"
    for clock in (
        "s_memtime s[{0}:{1}]",
        "s_memrealtime s[{0}:{1}]",
        f"s_sendmsg_rtn_b64 s[{{0}}:{{1}}], {realtime}",
        f"s_sendmsg_rtn_b32 s{{0}}, {realtime}",
    ):
        yield Case(
            f"{clock.format(0, 1)}\n{clock.format(2, 3)}\n{wait}\ns_cmp_lt_u32 s0, s2",
            {"s[0:3]": 0},
            {"scc": 1},
        )
    for bit in (0, 1):
        yield Case(
            f"s_setvskip s0, {bit}\nv_mov_b32 v0, 9\ns_setvskip 0, 0",
            {"s0": 2, "v0": 4},
            {"v0": 4 if bit else 9},
        )
    registers = {f"v{i}": 10 + i for i in range(6)}
    indexed = """s_set_gpr_idx_on s0, gpr_idx(SRC0)
        v_mov_b32 v10, v1
        s_set_gpr_idx_idx 3
        v_mov_b32 v11, v1
        s_set_gpr_idx_mode gpr_idx(DST)
        v_mov_b32 v9, v0
        s_set_gpr_idx_off
        v_mov_b32 v13, v1"""
    yield Case(indexed, {**registers, "s0": 2}, {"v10": 13, "v11": 14, "v12": 10, "v13": 11})


def cases(machine):
    generator = random.Random(1)
    return [
        *computations(generator),
        *extremes(generator),
        *constants(),
        *exec_updates(machine, generator),
        *comparisons(generator),
        *float_comparisons(),
        *floats(generator),
        *control(machine),
        *settings(machine),
    ]


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_scalar_instructions(machine):
    check_cases(machine, cases(machine))
