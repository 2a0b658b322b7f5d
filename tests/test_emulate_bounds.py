"""The bounds check: kernels that stray are reported on their lines, and correct idioms are not."""

import numpy as np
import pytest
from emulate_helpers import emulate, pointer_arguments
from helpers import ROOT, compile_hip, hand_written

SOURCE = ROOT / "tests/inputs/bounds.hip"
TARGETS = ["gfx90a", "gfx942", "gfx1100", "gfx1201"]
LANES = np.arange(64, dtype=np.int32)


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bounds")
    return {
        arch: compile_hip(folder / f"{arch}.co", arch, "-gline-tables-only", source=SOURCE)
        for arch in TARGETS
    }


def words(count=64):
    return np.zeros(count, np.int32)


def run_clean(path, kernel, *arguments, flags=()):
    result = emulate(path, *arguments, kernel=kernel, workgroup_size=64, flags=flags)
    assert (result.report["completed"], "out_of_bounds" in result.ids) == (True, False)
    return result.buffers[0]


def run_faulty(path, kernel, *arguments, flags=()):
    """The one finding, which must be on the line that names the kernel, and the first buffer."""
    result = emulate(path, *arguments, kernel=kernel, workgroup_size=64, flags=flags, status=1)
    (finding,) = [finding for finding in result.findings if finding["id"] == "out_of_bounds"]
    line = SOURCE.read_text().splitlines()[int(finding["source"].rsplit(":")[-1]) - 1]
    assert (result.report["completed"], finding["severity"]) == (True, "error")
    assert line.endswith(f"// {kernel}")
    assert finding["suggestion"]
    return finding, result.buffers[0]


@pytest.mark.parametrize("arch", TARGETS)
def test_one_byte_beyond_a_buffer_counts(code, arch):
    assert run_clean(code[arch], "store_bytes", np.zeros(64, np.int8), 0).all()
    finding, after = run_faulty(code[arch], "store_bytes", np.zeros(64, np.int8), 1)
    assert "writes byte 64 of " in finding["message"]
    assert "which has 64" in finding["message"]
    assert finding["evidence"]["lane"] == (63 if arch.startswith("gfx9") else 31)
    assert after.tolist() == [0] + [1] * 63


@pytest.mark.parametrize("arch", TARGETS)
def test_a_load_before_a_buffer_gives_zero(code, arch):
    finding, after = run_faulty(code[arch], "load_words", words(), LANES + 1, -1)
    assert "reads bytes -4 to -1 of " in finding["message"]
    assert "negative" in finding["suggestion"]
    assert (after == LANES).all()


def test_a_word_that_is_partly_outside_counts(code):
    finding, _ = run_faulty(code["gfx942"], "load_words", words(), np.zeros(255, np.int8), 0)
    assert "reads past the end of argument 1, which has 255 bytes" in finding["message"]


NARROW_ATOMICS = {
    "add_bytes": np.int8,
    "add_shorts": np.int16,
    "add_halves": np.float16,
    "add_one_half": np.float16,
    "add_packed": np.float16,
}


@pytest.mark.parametrize("arch", TARGETS)
@pytest.mark.parametrize("kernel", NARROW_ATOMICS)
def test_a_narrow_atomic_may_use_the_last_word_but_no_further_element(code, arch, kernel):
    if kernel == "add_packed" and arch == "gfx1100":
        kernel = "add_halves"  # It has no packed atomic.
    for count in (5, 7):
        before = np.arange(count).astype(NARROW_ATOMICS[kernel])
        added = np.bincount(LANES % count)
        if kernel == "add_one_half":
            added = np.eye(count)[-1] * 64
        result = emulate(code[arch], before, count, kernel=kernel, workgroup_size=64)
        assert result.ids == []
        assert (result.buffers[0] == before + added).all()
        run_faulty(code[arch], kernel, before, count + 1)


@pytest.mark.parametrize("arch", TARGETS)
def test_the_last_word_of_lds_is_like_a_buffer_s(code, arch):
    out = np.zeros(3, np.int16)
    result = emulate(code[arch], out, 3, kernel="add_shared", workgroup_size=192)
    assert set(result.ids) <= {"bank_conflicts"}
    assert result.buffers[0].tolist() == [64] * 3
    run_faulty(code[arch], "add_shared", out, 4)
    finding, _ = run_faulty(code[arch], "load_shared_word", words(), flags=["--dynamic-lds=6"])
    assert "past the end of LDS, which has 6 bytes" in finding["message"]


def test_a_whole_word_s_atomic_may_not_end_beyond_a_buffer(code):
    finding, _ = run_faulty(code["gfx942"], "count", np.zeros(254, np.int8), 1)
    assert "updates bytes 252 to 255 of " in finding["message"]


def test_an_atomic_is_checked(code):
    assert (run_clean(code["gfx942"], "count", words(), 1) == 1).all()
    finding, _ = run_faulty(code["gfx942"], "count", words(), 2)
    assert "updates bytes 256 to 259 of " in finding["message"]


@pytest.mark.parametrize(
    ("pointer", "said"), [(8, "null pointer"), (0x7654_3210_0000, "which is in no buffer")]
)
def test_null_and_wild_pointers(code, pointer, said):
    finding, _ = run_faulty(code["gfx942"], "chase", words(), np.full(64, pointer, np.uint64))
    assert said in finding["message"]
    assert f"{pointer:#x}" in finding["message"]


@pytest.mark.parametrize("arch", TARGETS)
def test_a_shared_array(code, arch):
    assert (run_clean(code[arch], "shared_array", words(), 0) == LANES[::-1]).all()
    for shift, place in ((1, "256 to 259"), (-1, "-4 to -1")):
        finding, _ = run_faulty(code[arch], "shared_array", words(), shift)
        assert f"writes bytes {place} of LDS, which has 256" in finding["message"]


def test_dynamic_lds_is_as_large_as_the_launch_says(code):
    run_clean(code["gfx942"], "dynamic_array", words(), flags=["--dynamic-lds=256"])
    finding, _ = run_faulty(code["gfx942"], "dynamic_array", words(), flags=["--dynamic-lds=128"])
    assert "of LDS, which has 128" in finding["message"]
    assert "dynamic LDS" in finding["suggestion"]


@pytest.mark.parametrize("arch", TARGETS)
def test_a_local_array_that_a_function_fills(code, arch):
    assert (run_clean(code[arch], "local_array", words(), 16) == LANES % 16 * LANES).all()
    finding, _ = run_faulty(code[arch], "local_array", words(), 100)
    assert " of scratch, which has " in finding["message"]


@pytest.mark.parametrize("arch", ["gfx90a", "gfx1201"])
def test_unoptimised_code_stays_within_its_stack(arch):
    path = compile_hip("plain.co", arch, "-O0", source=SOURCE)
    assert (run_clean(path, "local_array", words(), 16) == LANES % 16 * LANES).all()


def test_a_store_to_a_constant(code):
    assert (run_clean(code["gfx942"], "constant_table", words(), 0) == 2).all()
    finding, _ = run_faulty(code["gfx942"], "constant_table", words(), 1)
    assert "of the code object, which is read-only" in finding["message"]


@pytest.mark.parametrize("arch", TARGETS)
def test_a_widened_scalar_load_is_no_fault_but_a_stray_one_is(code, arch):
    five, three = np.arange(5, dtype=np.int8), np.array([2, 3, 7], np.int32)
    assert (run_clean(code[arch], "widened", words(), five, three) == 4 + 42).all()
    finding, _ = run_faulty(code[arch], "uniform_load", words(), three, 3)
    assert "reads bytes 12 to 15 of " in finding["message"]


def outcome(body, status):
    """The findings of a kernel with 256 bytes of LDS, and a resource of its one argument."""
    start = """s_load_dwordx2 s[4:5], s[0:1], 0
        s_mov_b32 s6, 256
        s_mov_b32 s7, 0x20000
        v_lshlrev_b32 v1, 2, v0
        s_waitcnt lgkmcnt(0)
        """
    path = hand_written(
        f"{start}{body}\ns_waitcnt 0",
        arch="gfx950",
        lds=256,
        agprs=8,
        metadata=pointer_arguments(1),
        directives=".amdhsa_user_sgpr_kernarg_segment_ptr 1",
    )
    return emulate(path, words(), workgroup_size=64, status=status).findings


INDEXED = "s_mov_b32 s8, 40\ns_set_gpr_idx_on s8, gpr_idx({})\nv_mov_b32 v2, v1\ns_set_gpr_idx_off"
TO_LDS = "s_mov_b32 m0, {}\ns_nop 0\nbuffer_load_dword v1, s[4:7], 0 offen lds"


@pytest.mark.parametrize(
    "body",
    [
        "buffer_store_dword v0, v1, s[4:7], 0 offen offset:128",
        "v_or_b32 v1, 0x80000000, v1\nbuffer_load_dword v2, v1, s[4:7], 0 offen",
        "s_buffer_load_dwordx4 s[8:11], s[4:7], 248",
        "s_load_dwordx8 s[8:15], s[0:1], 0",  # Past the last argument.
        "s_mov_b64 exec, 1\nglobal_store_dword v1, v0, s[4:5] offset:252",
        "v_mov_b32 v1, 0xF00000\nds_read_b32 v2, v1 offset:4096",  # Tensile's zeros.
        TO_LDS.format(0x7FFFFFFF),  # Triton's way to skip a wave.
        INDEXED.format("SRC0"),
    ],
)
def test_deliberate_idioms_are_no_fault(body):
    assert "out_of_bounds" not in [finding["id"] for finding in outcome(body, status=0)]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("s_mov_b32 s6, -1\nbuffer_load_dword v2, v1, s[4:7], 4 offen", "reads bytes 256 to 259"),
        ("s_load_dwordx4 s[8:11], s[4:5], 248", "reads bytes 248 to 263"),
        ("global_store_dword v1, v0, s[0:1]", "of the arguments, which is read-only"),
        ("ds_read2_b32 v[2:3], v1 offset1:1", "reads bytes 256 to 259 of LDS"),
        ("v_mov_b32 v1, 0x100000\nds_write_b32 v1, v0", "writes bytes 1048576 to 1048579 of LDS"),
        (TO_LDS.format(4), "writes bytes 256 to 259 of LDS"),
        (
            "s_mov_b64 s[8:9], src_shared_base\ns_nop 4\nglobal_load_dword v2, v1, s[8:9]",
            "through a pointer to LDS",
        ),
        ("v_mov_b32 v1, 4\nds_add_u64 v1, v[0:1]", "bytes 4 to 11 of LDS, but an atomic must be"),
        ("v_mov_b32 v40, 0", "uses v40, but the kernel has 40 VGPRs"),
        ("ds_read_b64 a[8:9], v0", "uses a9, but the kernel has 8 AGPRs"),
        (INDEXED.format("DST"), "uses v42, but the kernel has 40 VGPRs"),
    ],
)
def test_hand_written_faults(body, said):
    (finding,) = [found for found in outcome(body, status=1) if found["id"] == "out_of_bounds"]
    assert said in finding["message"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("s_mov_b64 exec, 1\nds_read_b64_tr_b16 v[2:3], v1", "some lanes off"),
        ("s_bitset1_b32 s5, 31\nbuffer_load_dword v2, v1, s[4:7], 0 offen", "swizzling"),
        ("buffer_load_format_x v2, v1, s[4:7], 0 offen", "buffer_load_format_x"),
        ("ds_gws_sema_v gds", "ds_gws_sema_v"),
    ],
)
def test_what_is_not_emulated_is_named(body, said):
    (finding,) = [
        found for found in outcome(body, status=3) if found["id"] == "unknown_instruction"
    ]
    assert said in finding["message"]
