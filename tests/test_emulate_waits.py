"""`missing_wait`: registers and LDS that are used before a wait covers their load."""

import pytest
from check_helpers import assembly_reports, marked, summary

TARGETS = ["gfx90a", "gfx942", "gfx1100", "gfx1201"]


def load(register):
    return f"global_load_dword v{register}, v1, s[4:5]\n"


TWO_LOADS = load(2) + load(3) + "s_waitcnt vmcnt(1)\n"
TWO_READS = "ds_read_b32 v2, v1\nds_read_b32 v3, v1\ns_waitcnt lgkmcnt(1)\n"


def check(body, arch="gfx942"):
    """The marked lines are reported, and each suggestion mends its line."""
    found = assembly_reports(body, arch)
    assert summary(found) == marked(body, "missing_wait")
    for report in found:
        body = body.replace(report.line, f"{report.mend}\n{report.line}")
    assert assembly_reports(body, arch) == []
    return found


@pytest.mark.parametrize("arch", TARGETS)
@pytest.mark.parametrize(
    "body",
    [
        TWO_LOADS + "v_mov_b32 v4, v2\nv_mov_b32 v4, v3 ; error",
        TWO_LOADS + "v_mov_b32 v3, 0 ; error",
        TWO_LOADS + "ds_write_b32 v1, v3 ; error",
        TWO_READS + "v_mov_b32 v4, v2\nv_mov_b32 v4, v3 ; error",
        TWO_READS + "ds_read_b32 v3, v1",
        TWO_READS + "global_load_dword v3, v1, s[4:5] ; error",
        TWO_LOADS + "ds_read_b32 v3, v1 ; error",
        load(2) + "s_waitcnt lgkmcnt(0)\nv_mov_b32 v4, v2 ; error",
        "ds_bpermute_b32 v2, v1, v1\nv_mov_b32 v4, v2 ; error",
        "s_load_dword s6, s[0:1], 0\ns_load_dword s6, s[0:1], 4 ; error",
        # The suggestion covers both.
        load(2) + load(3) + load(4) + "v_or_b32 v5, v2, v3 ; error",
    ],
)
def test_uses_of_loads(arch, body):
    check(body, arch)


def test_a_register_that_is_read_and_written_is_said_to_be_read():
    (report,) = check(load(2) + "v_not_b32 v2, v2 ; error")
    assert "v2 is read before" in report.message


def test_one_lost_wait_is_one_report_and_the_next_is_found_too():
    body = load(2) + load(3) + "v_mov_b32 v4, v2 ; error\nv_mov_b32 v5, v3\n"
    body += load(6) + "v_mov_b32 v7, v6 ; error"
    assert summary(assembly_reports(body)) == marked(body, "missing_wait")


@pytest.mark.parametrize(
    ("arch", "wait"),
    [
        ("gfx942", "s_waitcnt vmcnt(2)"),
        ("gfx1100", "s_waitcnt vmcnt(2)"),
        ("gfx1201", "s_wait_loadcnt 2"),
    ],
)
def test_a_report_names_the_load_the_lane_and_the_laxest_wait(arch, wait):
    body = "s_andn2_b64 exec, exec, 7\n" + load(2) + load(3) + load(4) + "v_mov_b32 v5, v2 ; error"
    (report,) = check(body, arch)
    assert (report.other, report.evidence["lane"], report.mend) == (load(2).strip(), 3, wait)
    assert "v2 is read before a wait" in report.message


@pytest.mark.parametrize(
    ("arch", "wait", "mend"),
    [
        ("gfx942", "s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)"),
        ("gfx1100", "s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)"),
        ("gfx1201", "s_wait_kmcnt 1\ns_wait_dscnt 0", "s_wait_kmcnt 0"),
    ],
)
def test_scalar_loads_return_in_any_order(arch, wait, mend):
    loads = "s_load_dword s6, s[0:1], 0\ns_load_dword s7, s[0:1], 4\n"
    (report,) = check(f"{loads}{wait}\ns_mov_b32 s8, s6 ; error", arch)
    assert (report.mend, report.evidence["lane"]) == (mend, None)


@pytest.mark.parametrize("arch", TARGETS)
def test_a_store_counts_with_loads_only_on_gfx9(arch):
    mark = "" if arch.startswith("gfx9") else " ; error"
    store = "global_store_dword v1, v0, s[4:5]\n"
    check(load(2) + store + "s_waitcnt vmcnt(1)\nv_mov_b32 v3, v2" + mark, arch)


@pytest.mark.parametrize("arch", TARGETS)
def test_a_load_may_overwrite_a_load_only_before_gfx12(arch):
    check(load(2) + load(2).strip() + (" offset:4 ; error" if arch == "gfx1201" else ""), arch)


@pytest.mark.parametrize(("arch", "most"), [("gfx942", 15), ("gfx1100", 63), ("gfx1201", 63)])
def test_a_full_counter_is_a_wait(arch, most):
    for later, mark in ((most, ""), (most - 1, " ; error")):
        body = "ds_read_b32 v2, v1\n" + "ds_read_b32 v3, v1\n" * later
        check(body + "v_mov_b32 v4, v2" + mark, arch)


def test_a_wait_for_idle_covers_everything():
    loads = load(2) + "ds_read_b32 v3, v1\ns_load_dword s6, s[0:1], 0\n"
    check(loads + "s_wait_idle\nv_or3_b32 v4, v2, v3, s6", "gfx1201")


# v[6:7] is in the buffer, v[8:9] in LDS, and v[10:11] is one or the other by lane.
FLAT = """v_mov_b32 v6, s4
v_mov_b32 v7, s5
s_mov_b64 s[6:7], src_shared_base
v_mov_b32 v8, v1
v_mov_b32 v9, s7
v_cmp_gt_u32_e32 8, v0
v_cndmask_b32_e32 v10, v6, v8
v_cndmask_b32_e32 v11, v7, v9
"""


@pytest.mark.parametrize("arch", TARGETS)
@pytest.mark.parametrize(
    ("address", "wait", "mark"),
    [
        ("6:7", "vmcnt(0)", ""),
        ("8:9", "vmcnt(0)", " ; error"),
        ("8:9", "lgkmcnt(0)", ""),
        ("10:11", "vmcnt(0)", " ; error"),
        ("10:11", "lgkmcnt(0)", " ; error"),
    ],
)
def test_a_flat_load_is_awaited_wherever_it_went(arch, address, wait, mark):
    check(f"{FLAT}flat_load_dword v2, v[{address}]\ns_waitcnt {wait}\nv_mov_b32 v3, v2{mark}", arch)


@pytest.mark.parametrize("arch", TARGETS)
def test_flat_loads_keep_their_order_only_after_gfx9(arch):
    loads = "flat_load_dword v2, v[6:7]\nflat_load_dword v3, v[6:7]\ns_waitcnt vmcnt(1)\n"
    check(FLAT + loads + "v_mov_b32 v4, v2" + (" ; error" if arch.startswith("gfx9") else ""), arch)


def test_a_load_fills_only_its_own_lanes():
    body = "s_mov_b64 exec, 15\n" + load(2) + "s_not_b64 exec, exec\nv_mov_b32 v2, 0\n"
    check(body + "s_nop 0\nv_readlane_b32 s6, v2, 0 ; error")


@pytest.mark.parametrize("arch", ["gfx1100", "gfx1201"])
def test_a_d16_load_fills_only_its_half(arch):
    low, high = (f"global_load_d16{half}_b16 v2, v1, s[4:5]\n" for half in ("", "_hi"))
    body = low + high + "s_waitcnt vmcnt(1)\nds_store_b16 v1, v2\n"
    check(body + "ds_store_b16_d16_hi v1, v2 ; error", arch)
    check(body + "v_mov_b32 v3, v2 ; error", arch)


def load_to_lds(start):
    return f"s_mov_b32 m0, {start}\ns_nop 0\nglobal_load_lds_dword v1, s[4:5]\n"


@pytest.mark.parametrize(
    ("access", "mend"),
    [
        ("ds_read_b32 v2, v1 ; error", "s_waitcnt vmcnt(1)"),
        ("ds_read_b32 v2, v1 offset:4 ; error", "s_waitcnt vmcnt(0)"),
        ("ds_write_b32 v1, v0 ; error", "s_waitcnt vmcnt(1)"),
        ("s_waitcnt lgkmcnt(0)\nds_read_u8 v2, v1 offset:508 ; error", "s_waitcnt vmcnt(0)"),
        ("ds_read_u8 v2, v1 offset:512", None),
        (load_to_lds(0), None),
    ],
)
def test_a_wave_waits_for_its_own_load_to_lds(access, mend):
    found = check(load_to_lds(0) + load_to_lds(256) + access)
    assert [report.mend for report in found] == ([mend] if mend else [])
