"""How the emulator launches and orders workgroups."""

import numpy as np
import pytest
from emulate_helpers import emulate, pointer_arguments
from helpers import ROOT, assembly, compile_hip, hand_written, write

SOURCE = ROOT / "tests/inputs/scheduling.hip"
TARGETS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1201 -mwavefrontsize64"]


@pytest.fixture(scope="module", params=TARGETS)
def code(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("scheduling") / "scheduling.co"
    return compile_hip(path, *request.param.split(), "-gline-tables-only", source=SOURCE)


def zeros(*shape):
    return np.zeros(shape, np.int32)


def line_of(finding):
    return SOURCE.read_text().splitlines()[int(finding["source"].rsplit(":", 1)[1]) - 1]


def test_grids_and_workgroups_have_three_dimensions(code):
    result = emulate(
        code,
        zeros(4 * 3, 3 * 5, 2 * 7, 3),
        kernel="places",
        grid=(2, 3, 4),
        workgroup_size=(7, 5, 3),
    )
    assert np.array_equal(result.buffers[0], np.moveaxis(np.indices((12, 15, 14)), 0, -1))


def test_a_workgroup_may_wait_for_later_ones_beyond_those_first_resident(code):
    values = np.arange(300, dtype=np.int32) ** 2
    result = emulate(
        code, values, zeros(300), zeros(300), 300, kernel="chain", grid=300, workgroup_size=64
    )
    assert np.array_equal(result.buffers[1], np.cumsum(values[::-1])[::-1])


def test_all_workgroups_meet_at_a_barrier_across_the_grid(code):
    result = emulate(
        code, zeros(600), zeros(600), zeros(1), 600, kernel="meet", grid=600, workgroup_size=128
    )
    assert np.array_equal(result.buffers[1], np.roll(7 * np.arange(600), -1))


def test_a_lock_keeps_workgroups_apart(code):
    result = emulate(code, zeros(128), zeros(1), kernel="locked", grid=100, workgroup_size=128)
    assert np.all(result.buffers[0] == sum(range(100)))


def test_a_workgroup_sees_its_own_stores(code):
    result = emulate(
        code, zeros(5, 128), zeros(5, 128), kernel="through_memory", grid=5, workgroup_size=128
    )
    assert np.array_equal(result.buffers[1], np.arange(5)[:, None] + np.arange(128)[::-1])


def test_what_depends_on_the_order_is_the_same_for_any_number_of_threads(code):
    values = np.random.default_rng(1).standard_normal(600 * 64).astype(np.float32)
    arguments = values, np.zeros(1, np.float32), zeros(601), zeros(64)
    first, *others = (
        emulate(
            code, *arguments, kernel="unordered", grid=600, workgroup_size=64, flags=[f"-j{jobs}"]
        )
        for jobs in (1, 2, 7)
    )
    assert first.buffers[1][0] == pytest.approx(values.sum(dtype=np.float64), abs=0.05)
    assert sorted(first.buffers[2][1::3]) == list(range(200))
    for other in others:
        assert all(np.array_equal(first.buffers[i], other.buffers[i]) for i in range(4))
        assert (first.findings, first.report["instructions"]) == (
            other.findings,
            other.report["instructions"],
        )


def test_waiting_for_a_flag_that_nothing_sets_is_a_deadlock(code):
    result = emulate(code, zeros(1), kernel="never_set", grid=3, workgroup_size=128, status=1)
    assert (result.report["completed"], result.ids) == (False, ["deadlock"])
    assert "__hip_atomic_load" in line_of(result.findings[0])


def test_a_wait_that_gives_up_by_itself_is_no_deadlock(code):
    tries = np.array([0, 5000], np.int32)
    result = emulate(code, zeros(1), tries, kernel="counts_its_tries", grid=2, workgroup_size=64)
    assert result.buffers[1][0] == 5000


def test_a_wait_that_counts_for_ever_stops_at_the_limit(code):
    tries = np.array([0, -1], np.int32)
    flags = ["--max-instructions=100000"]
    result = emulate(
        code,
        zeros(1),
        tries,
        kernel="counts_its_tries",
        grid=40,
        workgroup_size=64,
        flags=flags,
        status=1,
    )
    assert result.ids == ["endless_loop"]


WAYS_TO_WAIT = ["long sleep", "broadcast", "scan", "spin on LDS", "count in memory"]


def wait(code, way, grid, last, **options):
    arguments = zeros(last + 1), zeros(grid), WAYS_TO_WAIT.index(way), last
    return emulate(code, *arguments, kernel="waits", grid=grid, workgroup_size=128, **options)


@pytest.mark.parametrize("way", WAYS_TO_WAIT)
def test_any_way_to_wait_lets_more_workgroups_in(code, way):
    flags = ["--no-checks", "--brief", "--max-instructions=100000"]
    assert np.array_equal(wait(code, way, 260, 259, flags=flags).buffers[1], np.arange(260))


@pytest.mark.parametrize("way", WAYS_TO_WAIT[:-1])
def test_any_way_to_wait_in_vain_is_a_deadlock(code, way):
    result = wait(code, way, 3, 299, status=1, flags=["--max-instructions=1000000"])
    assert result.ids == ["deadlock"]
    assert "__hip_atomic_load" in line_of(result.findings[0])


@pytest.mark.parametrize("way", ["broadcast", "count in memory"])
def test_waits_go_alike_for_any_number_of_threads(code, way):
    one, several = (wait(code, way, 260, 259, flags=[f"-j{jobs}"]) for jobs in (1, 5))
    assert np.array_equal(one.buffers[0], several.buffers[0])
    assert one.report["instructions"] == several.report["instructions"]


def test_no_more_are_resident_than_a_gpu_has_lds_for(code):
    flags = ["--no-checks", "--dynamic-lds=60000"]
    assert wait(code, "long sleep", 608, 607, flags=flags).report["completed"]
    (finding,) = wait(code, "long sleep", 609, 608, flags=flags, status=1).findings
    assert "but for 1 that no GPU has room to start" in finding["message"]


def test_a_plain_load_after_a_fence_sees_other_workgroups(code):
    options = {"kernel": "fenced", "workgroup_size": 64, "flags": ["--max-instructions=100000"]}
    assert emulate(code, zeros(1), 259, grid=260, **options).report["completed"]
    assert emulate(code, zeros(1), 259, grid=2, status=1, **options).ids == ["deadlock"]


def test_lanes_that_contend_for_a_lock_are_told_so(code):
    result = emulate(code, zeros(1), kernel="lanes_lock", workgroup_size=32, status=1)
    assert "let one lane take it" in result.findings[0]["suggestion"]


def test_a_waiting_workgroup_is_not_run_to_the_limit_while_another_works(code):
    arguments = np.ones(1, np.int32), zeros(1), 20000
    flags = ["--max-instructions=400000"]
    result = emulate(code, *arguments, kernel="rereads", grid=2, workgroup_size=32, flags=flags)
    assert result.buffers[1][0] == 20000


@pytest.mark.parametrize("work", range(4), ids=["store", "update", "ticket", "counted looks"])
def test_an_endless_loop_does_not_take_every_workgroup_to_the_limit(code, work):
    grid, limit = 20, 1_000_000
    flags = ["--no-checks", "--brief", f"--max-instructions={limit}"]
    options = {"kernel": "endless", "grid": grid, "workgroup_size": 64, "flags": flags}
    result = emulate(code, zeros(grid, 64), work, 0, status=1, **options)
    assert result.ids == ["endless_loop"]
    assert result.report["executions"] < grid * limit / 2


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_trap_keeps_the_work_of_earlier_workgroups_alone(code, jobs):
    result = emulate(
        code,
        zeros(100),
        40,
        kernel="asserts",
        grid=100,
        workgroup_size=64,
        flags=[f"-j{jobs}"],
        status=1,
    )
    assert (result.report["completed"], result.ids) == (False, ["trap"])
    assert np.array_equal(result.buffers[0], np.arange(100) < 40)


def one_wave(body, status=0, target="gfx942", **options):
    """Runs `body` with s[2:3] pointing to 64 words of 0x11223344, and v1 at each lane's own."""
    start = "s_load_dwordx2 s[2:3], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\ns_waitcnt lgkmcnt(0)\n"
    directives = ".amdhsa_user_sgpr_kernarg_segment_ptr 1"
    text = assembly(start + body, metadata=pointer_arguments(1), directives=directives, **options)
    path = write("k.s", text.replace("amdhsa--gfx942", f"amdhsa--{target}"))
    return emulate(path, np.full(64, 0x11223344, np.uint32), workgroup_size=64, status=status)


def test_vgprs_may_go_past_the_first_agpr_unless_one_has_both_names():
    body = "v_mov_b32 v20, 7\nv_accvgpr_write_b32 a{}, 9\nglobal_store_dword v1, v20, s[2:3]"
    assert np.all(one_wave(body.format(5), vgprs=16, agprs=16).buffers[0] == 7)
    result = one_wave(body.format(4), vgprs=16, agprs=16, status=3)
    assert "both v20 and a4" in result.findings[0]["message"]


@pytest.mark.parametrize(
    ("target", "loaded"), [("gfx942", 0x3344), ("gfx942:sramecc-", 0xFFFF3344)]
)
def test_a_load_of_half_a_register_keeps_the_other_only_without_ecc(target, loaded):
    body = """v_mov_b32 v2, -1
        global_load_short_d16 v2, v1, s[2:3]
        s_waitcnt vmcnt(0)
        global_store_dword v1, v2, s[2:3]"""
    assert np.all(one_wave(body, target=target).buffers[0] == loaded)


def test_a_wait_that_ends_by_the_clock_is_no_deadlock_though_no_register_keeps_the_time():
    body = """again:
        global_load_dword v2, v1, s[2:3] sc1
        s_memtime s[4:5]
        s_waitcnt vmcnt(0) lgkmcnt(0)
        s_cmp_lt_u32 s4, 100000
        s_mov_b64 s[4:5], 0
        s_cbranch_scc1 again"""
    assert one_wave(body).report["completed"]


def test_running_past_the_end_of_the_code_is_the_kernels_fault():
    path = write("k.s", assembly("s_nop 0").replace("s_endpgm", "s_nop 1"))
    (finding,) = emulate(path, workgroup_size=64, status=1).findings
    assert (finding["id"], finding["evidence"]["instruction"]) == ("out_of_bounds", "s_nop 1")


def test_gfx12_has_16_bits_for_a_workgroups_y_and_z():
    kernel = hand_written(arch="gfx1201")
    options = {"workgroup_size": 32, "flags": ["--no-checks"]}
    assert emulate(kernel, grid=(1, 65536), **options).report["completed"]
    assert emulate(kernel, grid=(1, 1, 65537), status=1, **options).ids == ["cannot_launch"]
