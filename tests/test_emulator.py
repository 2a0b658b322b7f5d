"""`gemm verify` on kernels that clang compiles, and the emulator's checks on kernels written to fail them."""

import re

import pytest
from gemm_helpers import compile_gemm, edit, gemm, library
from helpers import assembly, only_kernel, pick, run, tool, write
from llvm_passes import last_wait, missing_wait_states

SHARD = "lib/TensileLibrary_Half_gfx942"


def failure(code, arch="gfx942"):
    found = gemm("verify", library("lib", code, arch), "--index=0", status=1)
    return found["solutions"][0]


def outcome(body, arch="gfx942"):
    """Of a kernel that computes nothing, so that at best it is a wrong result."""
    directives = ".amdhsa_user_sgpr_kernarg_segment_ptr 1"
    return failure(
        assembly(body, name="gemm", arch=arch, vgprs=64, lds=1024, directives=directives), arch
    )


@pytest.mark.parametrize("arch", ["gfx942", "gfx90a"])
@pytest.mark.parametrize("flags", [(), ("-O1", "-mcode-object-version=4"), ("-O0",)])
def test_a_right_kernel_passes_with_and_without_split_k(arch, flags):
    found = gemm("verify", library("lib", compile_gemm(".", arch, *flags), arch))
    assert pick(found, "passed", "failed", "skipped") == (2, 0, 0)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (r"s_waitcnt vmcnt\(\d+\)\n", "\n", "missing_wait"),
        (r"s_waitcnt lgkmcnt\(0\)\s+s_barrier", "s_barrier", "lds_race"),
        (r"s_barrier\n", "\n", "lds_race"),
        (r"(v_mfma\w+ \S+) (\S+) (\S+)", r"\1 \3 \2", "wrong_result"),
        (r"(v_mfma\w+ ([av])\[(\d+).*)", r"\1\nds_write_b32 v0, \2\3", "missing_gap"),
        (r"s_barrier\n", "s_sethalt 1\n", "unknown_instruction"),
        (r"s_barrier\n", "s_branch -1\n", "endless_loop"),
    ],
)
def test_a_broken_kernel_is_caught_at_its_instruction(gemm_code, old, new, fault):
    code, count = re.subn(old, new, gemm_code["gfx942"])
    found = failure(code)
    assert (count > 0, found["id"]) == (True, fault), found
    if fault != "wrong_result":
        listing = tool("llvm-objdump-22", "-d", f"{SHARD}.co")
        (line,) = [line for line in listing.splitlines() if f"// {found['address']:012X}:" in line]
        assert line.split()[0] == found["instruction"].split()[0]


def test_a_store_past_the_edge_is_caught():
    found = failure(compile_gemm(".", "gfx942", "-DOVERSHOOT=1"))
    assert (found["id"], " of d, which has " in found["message"]) == ("out_of_bounds", True)


def test_skips_have_reasons_and_are_no_pass(gemm_code):
    library("lib", gemm_code["gfx942"])
    edit(f"{SHARD}.dat", lambda shard: shard["solutions"][0]["sizeMapping"].update(streamK=3))
    assert "1 skipped: Stream-K is not modelled" in run("gemm", "verify", "lib").stdout
    assert pick(gemm("verify", "lib", "--index=0", status=1), "failed", "skipped") == (0, 1)
    assert "the index 7" in run("gemm", "verify", "lib", "--index=1,7", status=2).stderr


ADDRESS = "v_lshlrev_b32 v1, 2, v0\n"
LOAD_A = "s_load_dwordx2 s[4:5], s[0:1], 48\ns_waitcnt lgkmcnt(0)\n" + ADDRESS
TWO_LOADS = (
    LOAD_A
    + "global_load_dword v2, v1, s[4:5]\nglobal_load_dword v3, v1, s[4:5]\ns_waitcnt vmcnt(1)\n"
)
WRAPPED = LOAD_A + "s_mov_b32 s7, 0x20000\ns_mov_b32 s8, 0x80000\nv_mov_b32 v1, -4\n"
WRAPPED_LOAD = "buffer_load_dword v2, v1, s[4:7], s8 offen offset:4"
NEIGHBOUR = (
    ADDRESS
    + "v_xor_b32 v2, 256, v1\nds_write_b32 v1, v0\ns_waitcnt lgkmcnt(0)\ns_barrier\nds_read_b32 v3, v2\n"
)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (TWO_LOADS + "v_mov_b32 v4, v2", None),
        (TWO_LOADS + "v_mov_b32 v4, v3", "missing_wait"),
        (TWO_LOADS + "v_mov_b32 v3, 0", "missing_wait"),
        (
            "s_load_dword s4, s[0:1], 0\ns_load_dword s5, s[0:1], 4\ns_waitcnt lgkmcnt(1)\ns_mov_b32 s6, s4",
            "missing_wait",
        ),
        (NEIGHBOUR + "s_waitcnt lgkmcnt(0)\ns_barrier\nds_write_b32 v1, v2", None),
        (NEIGHBOUR + "s_barrier\nds_write_b32 v1, v2", "lds_race"),
        (ADDRESS + "ds_read_b32 v2, v1 offset:4", "out_of_bounds"),
        (LOAD_A + "global_load_dword v2, v1, s[4:5] offset:-4", "out_of_bounds"),
        (LOAD_A + "global_store_dword v1, v1, s[4:5]", "out_of_bounds"),
        (
            LOAD_A
            + "s_mov_b32 s6, 64\ns_mov_b32 s7, 0x20000\nv_lshlrev_b32 v1, 20, v0\nbuffer_load_dword v2, v1, s[4:7], 0 offen",
            None,
        ),
        # As in AMD's simulator, rocjitsu: the lane's offset wraps, and the scalar one is checked.
        (WRAPPED + "s_mov_b32 s6, 0x80004\n" + WRAPPED_LOAD, "out_of_bounds"),
        (WRAPPED + "s_mov_b32 s6, 0x80000\n" + WRAPPED_LOAD, None),
        ("v_mov_b32 v200, 0", "out_of_bounds"),
    ],
)
def test_waits_races_and_bounds(body, fault):
    assert outcome(body)["id"] == (fault or "wrong_result")


# Flat addresses: v[6:7] is in A, v[8:9] in LDS, and v[10:11] is one or the other by lane.
FLAT_ADDRESSES = (
    LOAD_A
    + """v_mov_b64 v[6:7], s[4:5]
s_mov_b64 s[6:7], src_shared_base
v_mov_b32 v8, v1
v_mov_b32 v9, s7
v_and_b32 v12, 1, v0
v_cmp_eq_u32 vcc, 0, v12
s_nop 1
v_cndmask_b32 v10, v6, v8, vcc
v_cndmask_b32 v11, v7, v9, vcc
"""
)
USE = "\nv_mov_b32 v4, v2"


@pytest.mark.parametrize(
    ("accesses", "is_covered"),
    [
        ("global_load_dword v2, v[6:7], off\nglobal_load_dword v3, v[6:7], off\n", True),
        ("flat_load_dword v2, v[6:7]\nflat_load_dword v3, v[6:7]\n", False),
        ("flat_load_dword v2, v[6:7]\nglobal_load_dword v3, v[6:7], off\n", False),
        ("global_load_dword v2, v[6:7], off\nflat_load_dword v3, v[6:7]\n", False),
        ("global_load_dword v2, v[6:7], off\nflat_store_dword v[8:9], v0\n", False),
        ("global_load_dword v2, v[6:7], off\nbuffer_wbl2\n", False),
    ],
)
def test_llc_the_analysis_and_the_emulator_agree_on_what_returns_in_order(accesses, is_covered):
    """Whether a wait that leaves the second access outstanding covers the first."""
    llcs_wait = last_wait("gfx942", accesses + USE)
    assert ("vmcnt(1)" if is_covered else "vmcnt(0)") in llcs_wait
    assert outcome(FLAT_ADDRESSES + accesses + llcs_wait + USE)["id"] == "wrong_result"

    hasty = accesses + "s_waitcnt vmcnt(1)" + USE
    (wait,) = only_kernel(write("k.s", assembly(hasty)), "--listing")["wait_sites"]
    assert len(wait["operations"]) == (1 if is_covered else 0)
    fault = "wrong_result" if is_covered else "missing_wait"
    assert outcome(FLAT_ADDRESSES + hasty)["id"] == fault


FLAT_WRITE = "flat_store_dword v[8:9], v0\nds_read_b32 v3, v1\n"
READ_NEIGHBOUR = "\ns_barrier\nv_xor_b32 v2, 256, v1\nds_read_b32 v2, v2"
FLAT_READ = "flat_load_dword v2, v[8:9]\nds_bpermute_b32 v3, v1, v1\n"
WRITE_NEIGHBOUR = "\ns_barrier\nv_xor_b32 v4, 256, v1\nds_write_b32 v4, v0"


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("flat_load_dword v2, v[6:7]\ns_waitcnt vmcnt(0)" + USE, None),
        ("flat_load_dword v2, v[8:9]\ns_waitcnt vmcnt(0)" + USE, "missing_wait"),
        ("flat_load_dword v2, v[8:9]\ns_waitcnt lgkmcnt(0)" + USE, None),
        ("flat_load_dword v2, v[10:11]\ns_waitcnt vmcnt(0)" + USE, "missing_wait"),
        ("flat_load_dword v2, v[10:11]\ns_waitcnt lgkmcnt(0)" + USE, "missing_wait"),
        ("flat_load_dword v2, v[10:11]\ns_waitcnt vmcnt(0) lgkmcnt(0)" + USE, None),
        ("flat_load_dword v2, v[6:7]\nflat_load_dword v2, v[6:7]", "missing_wait"),
        (
            "ds_read_b32 v2, v1\nflat_load_dword v3, v[8:9]\ns_waitcnt lgkmcnt(1)" + USE,
            "missing_wait",
        ),
        (FLAT_WRITE + "s_waitcnt lgkmcnt(1)" + READ_NEIGHBOUR, "lds_race"),
        (FLAT_WRITE + "s_waitcnt lgkmcnt(0)" + READ_NEIGHBOUR, None),
        (FLAT_READ + "s_waitcnt lgkmcnt(1)" + WRITE_NEIGHBOUR, "lds_race"),
        (FLAT_READ + "s_waitcnt lgkmcnt(0)" + WRITE_NEIGHBOUR, None),
    ],
)
def test_a_flat_access_needs_a_wait_for_zero_wherever_it_went(body, fault):
    assert outcome(FLAT_ADDRESSES + body)["id"] == (fault or "wrong_result")


@pytest.mark.parametrize("arch", ["gfx942", "gfx90a"])
@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("v_mov_b32 v2, 0", "v_mfma_f32_16x16x16f16 v[16:19], v[2:3], v[2:3], v[16:19]"),
        ("v_mfma_f32_16x16x16f16 v[16:19], v[2:3], v[2:3], v[20:23]", "v_mov_b32 v20, 0"),
        ("v_mfma_f32_16x16x16f16 v[16:19], v[2:3], v[2:3], v[20:23]", "ds_read_b32 v20, v1"),
        ("v_mfma_f64_16x16x4f64 v[16:23], v[2:3], v[2:3], v[16:23]", "ds_read_b32 v16, v1"),
        ("v_mfma_f64_16x16x4f64 v[16:23], v[2:3], v[2:3], v[16:23]", "ds_write_b32 v1, v16"),
    ],
)
def test_each_kind_of_matrix_hazard_needs_llvms_wait_states(arch, earlier, later):
    (needed,) = missing_wait_states(arch, [f"{earlier}\n{later}"])
    for states, fault in ((needed, "wrong_result"), (needed - 1, "missing_gap")):
        body = f"{ADDRESS}{earlier}\n" + "s_nop 0\n" * states + later
        assert outcome(body, arch)["id"] == fault


PRODUCT = "v_mfma_f32_16x16x16f16 v[16:19], v[2:3], v[2:3], v[16:19]"
HALF = "v_cvt_f16_f32_sdwa v2, v0 dst_sel:WORD_{} dst_unused:UNUSED_PRESERVE\n"


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (f"{PRODUCT}\ns_branch 0\nv_mov_b32 v8, v16", "missing_gap"),
        (f"{PRODUCT}\ns_barrier\nv_mov_b32 v8, v16", "missing_gap"),
        (f"v_mov_b32 v2, 0\ns_branch 0\n{PRODUCT}", "missing_gap"),
        (HALF.format(0) + HALF.format(1), "wrong_result"),
    ],
)
def test_a_gap_that_is_only_a_warning_fails_beside_a_matrix_instruction(body, fault):
    assert outcome(body)["id"] == fault


@pytest.mark.parametrize("arch", ["gfx942", "gfx90a"])
@pytest.mark.parametrize(
    ("opcode", "inputs", "outputs"),
    [
        ("F32_16X16X16F16", 2, 4),
        ("F32_32X32X8F16", 2, 16),
        ("F32_16X16X4F32", 1, 4),
        ("F64_16X16X4F64", 2, 8),
    ],
)
def test_the_wait_states_after_a_matrix_instruction_are_llvms(arch, opcode, inputs, outputs):
    def registers(first, count):
        return "$" + "_".join(f"vgpr{first + i}" for i in range(count))

    total, factor = registers(16, outputs), registers(2, inputs)
    mir = f"""---
name: f
body: |
  bb.0:
    {total} = V_MFMA_{opcode}_vgprcd_e64 {factor}, {factor}, {total}, 0, 0, 0, implicit $mode, implicit $exec
    $vgpr1 = V_MOV_B32_e32 $vgpr16, implicit $exec
"""
    text = tool(
        "llc-22",
        "-mtriple=amdgcn",
        f"-mcpu={arch}",
        "-start-before=post-RA-hazard-rec",
        "-x=mir",
        "-o=-",
        input=mir,
    )
    needed = sum(int(count) + 1 for count in re.findall(r"s_nop (\d+)", text))
    product = re.findall(r"v_mfma.*\n", text)[0]
    for states, fault in ((needed, "wrong_result"), (needed - 1, "missing_gap")):
        assert outcome(product + "s_nop 0\n" * states + "v_mov_b32 v1, v16", arch)["id"] == fault


# Each leaves this in v2, by the definitions in AMD's CDNA3 guide.
RESULTS = {
    "v_mov_b32 v3, 0x11223344\nv_mov_b32 v4, 0x0c070d00\nv_perm_b32 v2, -2, v3, v4": 0x00FFFF44,
    "v_mov_b32 v3, 0xf0\nv_bfe_i32 v2, v3, 4, 4": 0xFFFFFFFF,
    "v_mov_b32 v3, 1\nv_sub_co_u32 v2, vcc, 0, v3\ns_nop 1\nv_subb_co_u32 v2, vcc, 7, v3, vcc": 5,
    "v_mad_u64_u32 v[4:5], vcc, -1, 4, 5\nv_mov_b32 v2, v5": 4,
    "v_mov_b32 v3, 0xc0003c00\nv_cvt_f32_f16_sdwa v2, |v3| src0_sel:WORD_1": 0x40000000,
    "v_mov_b32 v3, 0x40003c00\nv_fma_mix_f32 v2, v3, 4.0, -v3 op_sel:[1,0,0] op_sel_hi:[1,0,1]": 0x40E00000,
    "v_mov_b32 v3, 0x40003c00\nv_pk_mul_f16 v2, v3, v3 op_sel:[1,0] op_sel_hi:[1,1] neg_hi:[1,0]": 0xC4004000,
    "v_mov_b32 v2, 0\nv_cvt_pk_fp8_f32 v2, 1.0, -2.0 op_sel:[0,0,1]": 0xC8400000,
    "v_cvt_u32_f32 v2, -1.0": 0,
    "v_add_f32 v2, 4.0, 4.0 clamp": 0x3F800000,
    "s_movk_i32 s4, 0x8000\ns_ashr_i32 s4, s4, 4\ns_cselect_b32 s4, s4, 0\nv_mov_b32 v2, s4": 0xFFFFF800,
    "s_mov_b32 s4, 0x7fffffff\ns_add_i32 s4, s4, 1\ns_addc_u32 s4, 2, 0\nv_mov_b32 v2, s4": 3,
    "v_mov_b32 v2, 1\ns_and_saveexec_b64 s[4:5], 0\nv_mov_b32 v2, 2\ns_mov_b64 exec, s[4:5]": 1,
    "v_mbcnt_lo_u32_b32 v2, -1, 0\nv_mbcnt_hi_u32_b32 v2, -1, v2\ns_nop 0\nv_readlane_b32 s4, v2, 41\ns_nop 1\nv_mov_b32 v2, s4": 41,
    "v_lshlrev_b32 v1, 2, v0\nv_mov_b32 v2, -1\nds_write_b32 v1, v2\nds_read_u8_d16_hi v2, v1\ns_waitcnt lgkmcnt(0)": 0x00FF0000,
}


@pytest.mark.parametrize(("body", "result"), RESULTS.items())
def test_an_instructions_result(body, result):
    # A load from that address fails with a message that holds it.
    found = outcome(body + "\nv_mov_b32 v3, 0x40000000\nglobal_load_ubyte v4, v[2:3], off")
    assert f"address {0x40000000 << 32 | result:#x}," in found["message"]
