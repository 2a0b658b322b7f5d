"""`missing_gap`: the wait states that the emulator asks for, against those that llc inserts."""

import re

import pytest
from check_helpers import assembly_reports, marked, summary
from helpers import tool
from llvm_passes import TRIPLE, missing_wait_states, wait_states_in
from test_amd_tables import CDNA, HAZARDS, followers, products

CDNA = CDNA[1:]  # gfx908 is not emulated.
QUIET = "s_waitcnt vmcnt(0) lgkmcnt(0)\ns_nop 15\ns_nop 15\ns_mov_b64 exec, -1\n"


def asked_for(arch, pairs, between=None):
    """For each pair of instructions, the report on its second, or None. `between` is the wait states
    to put between the two."""
    quiet = QUIET if arch in CDNA else "v_nop\n" * 8
    body = quiet
    for number, pair in enumerate(pairs):
        first, second = pair.strip().rsplit("\n", 1)
        gap = ("s_nop 0\n" if arch in CDNA else "v_nop\n") * (between[number] if between else 0)
        body += f"s_mov_b32 m0, 0\n{quiet}{first}\n{gap}{second} ; {number}\n{quiet}"
    found = [report for report in assembly_reports(body, arch) if report.id == "missing_gap"]
    by_number = {int(report.line.rsplit("; ", 1)[1]): report for report in found}
    return [by_number.get(number) for number in range(len(pairs))]


def wait_states_of(report):
    if report is None:
        return 0
    nops = re.findall(r"s_nop (\d+)", report.mend)
    return sum(int(count) + 1 for count in nops) + report.mend.count("v_nop")


def check_against(arch, pairs, needed):
    """The suggestion has so many wait states, they are enough, and one fewer is not. llc accepts
    19 where it would pad to 20."""
    found = asked_for(arch, pairs)
    assert dict(zip(pairs, map(wait_states_of, found), strict=True)) == dict(
        zip(pairs, needed, strict=True)
    )
    assert not any(asked_for(arch, pairs, needed))
    too_few = [min(18, max(0, states - 1)) for states in needed]
    found = asked_for(arch, pairs, too_few)
    assert list(map(wait_states_of, found)) == [
        states - given for states, given in zip(needed, too_few, strict=True)
    ]


MFMA = "v_mfma_f32_16x16x4f32 v[16:19], v2, v3, v[20:23]"
DOT = "v_dot2_i32_i16 v2, v3, v4, v5\n"
USE = "\nv_mov_b32 v9, v2"
LOW, HIGH = (
    f"v_cvt_f16_f32_sdwa v2, v0 dst_sel:WORD_{half} dst_unused:UNUSED_PRESERVE" for half in (0, 1)
)
MORE_PAIRS = [
    "s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s6\ns_setreg_b32 hwreg(HW_REG_MODE, 2, 2), s6",
    "v_readfirstlane_b32 s6, v0\nv_writelane_b32 v2, 0, s6",
    "v_readfirstlane_b32 s6, v0\ns_mov_b32 s7, s6",
    "v_exp_f32 v2, v0\nv_log_f32 v3, v2",
    "v_exp_f32 v2, v0\nv_fmac_f32 v2, v0, v0",
    "v_exp_f32 v2, v0\nds_write_b32 v1, v2",
    "v_exp_f32 v2, v0\n" + MFMA,
    "v_mov_b32 v2, 0\nv_mov_b32 v3, v2",
    "v_mov_b32 v2, 0\nv_mov_b32 v4, 0\nv_mov_b32_dpp v3, v2 row_shl:1",
    "v_mov_b32_sdwa v2, v0 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1" + USE,
    DOT + "v_mov_b32 v2, 0",
    DOT + "ds_write_b32 v1, v2",
    DOT + "v_dot2_i32_i16 v6, v2, v4, v5",
    "v_dot2c_f32_f16 v2, v3, v4\nv_dot2c_f32_f16 v2, v3, v4",
    "buffer_store_dwordx4 v[4:7], v1, s[8:11], 0 offen\nv_mov_b32 v7, 0",
    "buffer_store_dwordx4 v[4:7], v1, s[8:11], s12 offen\nv_mov_b32 v7, 0",
    "buffer_store_dwordx2 v[4:5], v1, s[8:11], 0 offen\nv_mov_b32 v5, 0",
    MFMA + "\nds_read_b32 v16, v1",
    MFMA + "\nds_read_b32 v20, v1",
    MFMA + "\nv_mov_b32 v2, 0",
]
CONVERSIONS = {
    "gfx90a": [],
    "gfx942": [
        "v_cvt_pk_fp8_f32 v2, v3, v4",
        "v_cvt_pk_fp8_f32 v2, v3, v4 op_sel:[0,0,1]",
        "v_cvt_sr_fp8_f32 v2, v3, v4 op_sel:[0,0,1,0]",
        "v_fma_mixhi_f16 v2, v3, v4, v5",
    ],
    "gfx950": [
        "v_cvt_scalef32_pk_fp4_f32 v2, v3, v4, v5",
        "v_cvt_scalef32_sr_pk_fp4_f32 v2, v[4:5], v6, v7",
        "v_cvt_scalef32_pk_fp8_f32 v2, v3, v4, v5",
        "v_cvt_scalef32_pk_fp8_f32 v2, v3, v4, v5 op_sel:[0,0,0,1]",
        "v_cvt_scalef32_f16_fp8 v2, v3, v4 op_sel:[0,0,1]",
        "v_cvt_scalef32_f32_fp8 v2, v3, v4 op_sel:[1,1,0]",
    ],
}


@pytest.mark.parametrize("arch", CDNA)
def test_each_hazard_between_other_instructions(arch):
    # Clauses are not checked, and a message to the host is not emulated.
    unrun = ("clause_break", "salu_m0_to_message")
    pairs = [
        pair.format(vcc="vcc, ") for name, (pair, _) in HAZARDS.items() if not name.endswith(unrun)
    ]
    pairs = [
        re.sub(r"a\[0:3\]", "v[16:19]", pair).replace("v_accvgpr_write_b32 a0", "v_mov_b32 v16")
        for pair in pairs
    ]
    pairs += MORE_PAIRS + [conversion + USE for conversion in CONVERSIONS[arch]]
    needed = missing_wait_states(arch, pairs)
    assert sum(map(bool, needed)) >= 20
    check_against(arch, pairs, needed)


@pytest.mark.parametrize("arch", [*CDNA, "gfx1100", "gfx1201"])
def test_each_hazard_after_a_matrix_instruction(arch):
    """One form for each distinct timing."""
    chosen = {
        (str(product.timing), product.form["is_sparse"]): product for product in products(arch)
    }
    of_pipeline = {
        product.timing["pipeline"]: product
        for product in chosen.values()
        if product.c >= 4 and not product.form["is_sparse"]
    }
    pairs, needed = [], []
    for product in chosen.values():
        pieces = list(followers(arch, product, of_pipeline).values())
        for piece, states in zip(pieces, missing_wait_states(arch, pieces), strict=True):
            # The wave stands still until the matrix unit is free, which may be long enough.
            is_held = (
                arch in CDNA and piece.count("mfma") == 2 and states < product.timing["cycles"] // 4
            )
            pairs.append(piece)
            needed.append(0 if is_held else states)
    assert any(needed)
    check_against(arch, pairs, needed)


def test_what_llc_leaves_unpadded_after_a_long_product_is_not_reported():
    product = "v_mfma_f32_32x32x4_2b_f16 v[32:63], v[2:3], v[4:5], v[32:63]\n"
    pieces = [product + "v_mov_b32 v9, 0\n" * count + "v_mov_b32 v8, v32" for count in (18, 19)]
    asked = list(map(wait_states_of, asked_for("gfx950", pieces)))
    assert asked == missing_wait_states("gfx950", pieces) == [2, 0]


def llcs_wait_states(arch, mir):
    """For what llvm_passes cannot translate."""
    source = "---\nname: f\nbody: |\n  bb.0:\n" + "".join(f"    {line}\n" for line in mir)
    flags = (f"-mtriple={TRIPLE}", f"-mcpu={arch}", "-run-pass=post-RA-hazard-rec")
    output = tool("llc-22", *flags, "-x=mir", "-o=-", input=source)
    return wait_states_in(output) + output.count("S_WAITCNT_DEPCTR")


SET_M0 = ("s_mov_b32 m0, 0", "$m0 = S_MOV_B32 0")
SWAP = (
    "v_permlane32_swap_b32 v2, v3",
    "$vgpr2, $vgpr3 = V_PERMLANE32_SWAP_B32_e32 $vgpr2, $vgpr3, implicit $exec",
)
MOVE = ("v_mov_b32 v3, 0", "$vgpr3 = V_MOV_B32_e32 0, implicit $exec")
NARROW = (
    "v_cmpx_eq_u32 vcc, v0, v0",
    "V_CMPX_EQ_U32_e32 $vgpr0, $vgpr0, implicit-def $vcc, implicit-def $exec, implicit $exec",
)
LOAD_TO_LDS = (
    "global_load_lds_dword v1, s[4:5]",
    "GLOBAL_LOAD_LDS_DWORD_SADDR $sgpr4_sgpr5, $vgpr1, 0, 0, implicit $m0, implicit $exec",
)
BY_LANE = (
    "ds_read_addtid_b32 v2",
    "$vgpr2 = DS_READ_ADDTID_B32 0, 0, implicit $m0, implicit $exec",
)


def test_lane_swaps_and_m0():
    cases = [(MOVE, SWAP), (NARROW, SWAP), (SET_M0, LOAD_TO_LDS), (SET_M0, BY_LANE)]
    needed = [llcs_wait_states("gfx950", [first[1], second[1]]) for first, second in cases]
    assert all(needed)
    check_against("gfx950", [f"{first[0]}\n{second[0]}" for first, second in cases], needed)


EXP = ("v_exp_f32 v2, v0", "$vgpr2 = V_EXP_F32_e32 $vgpr0, implicit $mode, implicit $exec")
LOG = ("v_log_f32 v4, v0", "$vgpr4 = V_LOG_F32_e32 $vgpr0, implicit $mode, implicit $exec")
READ = ("v_mov_b32 v9, v2", "$vgpr9 = V_MOV_B32_e32 $vgpr2, implicit $exec")
STORE = ("ds_store_b32 v1, v0", "DS_WRITE_B32_gfx9 $vgpr1, $vgpr0, 0, 0, implicit $exec")


@pytest.mark.parametrize("arch", ["gfx1100", "gfx1151", "gfx1201"])
def test_the_erratum_of_rdna_3s_transcendentals(arch):
    fillers = [[], [MOVE] * 5, [MOVE] * 6, [LOG], [LOG] * 2, [STORE], [SET_M0] * 8]
    cases = [[EXP, *filler, READ] for filler in fillers]
    pieces = ["\n".join(text for text, _ in case) for case in cases]
    found = asked_for(arch, pieces)
    assert [int(bool(report)) for report in found] == [
        llcs_wait_states(arch, [mir for _, mir in case]) for case in cases
    ]
    assert any(found) == (arch == "gfx1100")
    if found[0]:
        assert asked_for(arch, [f"{EXP[0]}\n{found[0].mend}\n{READ[0]}"]) == [None]


@pytest.mark.parametrize(
    "body",
    [
        # One gap is one report, and the next is found too.
        f"{MFMA}\nv_mov_b32 v8, v16 ; error\nv_mov_b32 v9, v17\n{MFMA}\nv_mov_b32 v10, v18 ; error",
        # What aiter's kernels do everywhere, though llc would not.
        "v_cmp_eq_u32 vcc, v0, v1\nv_cndmask_b32 v2, v0, v1, vcc",
        "v_add_co_u32 v2, vcc, v0, v1\nv_addc_co_u32 v3, vcc, 0, v1, vcc",
        "s_mov_b64 s[8:9], 0\ns_mov_b64 s[10:11], 0\ns_mov_b32 m0, 0\nbuffer_load_dword v1, s[8:11], 0 offen lds",
        # What some of them do.
        "v_readfirstlane_b32 s6, v0\nv_mov_b32 v2, s6 ; warning",
        "v_mov_b32 v2, 0\ns_nop 0\nv_mov_b32_dpp v3, v2 row_shl:1 ; warning",
        "v_mov_b32 v2, 0\nv_mov_b32_dpp v3, v2 row_shl:1 ; error",
        f"{MFMA}\ns_barrier\nv_mov_b32 v8, v16 ; warning",
        f"{MFMA}\ns_branch .La\ns_nop 15\n.La:\nv_mov_b32 v8, v16 ; warning",
        f"{MFMA}\ns_cbranch_execz .La\ns_nop 0\n.La:\nv_mov_b32 v8, v16 ; error",
        f"{MFMA}\nv_pk_mul_f32 v[8:9], v[0:1], v[0:1]\nv_mov_b32 v8, v16 ; warning",
        # What hipBLASLt's kernels do, and the nearest things that they do not.
        f"{LOW}\n{HIGH} ; warning",
        f"{LOW}{USE} ; error",
        f"{MFMA}\ns_nop 7\ns_barrier\nv_mov_b32 v8, v16",
        f"{MFMA}\ns_nop 6\ns_barrier\nv_mov_b32 v8, v16 ; warning",
        # Only XNACK would replay this clause.
        "s_load_dword s6, s[4:5], 0\ns_load_dword s4, s[0:1], 0",
    ],
)
def test_how_severe_a_gap_is(body):
    assert summary(assembly_reports(QUIET + body)) == marked(body, "missing_gap")


def test_a_report_names_the_register_and_its_writer():
    (report,) = assembly_reports(f"{MFMA}\ns_nop 2\nv_mov_b32 v8, v17")
    assert "v17 needs 7 more wait states here, because a matrix instruction" in report.message
    assert (report.other, report.mend) == (MFMA, "s_nop 6")
