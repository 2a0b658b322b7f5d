"""--table, --filter, --sort and --fields on the tables of analyze, diff and occupancy."""

import csv
import io
import json

import pytest
from helpers import hand_written, kernels, only_kernel, pick, report, run, write

LOOP = """
{label}:
  global_load_dword v1, v[2:3], off
  s_waitcnt vmcnt(0)
  {work}
  s_cbranch_scc1 {label}
"""


def loop(label, additions):
    return LOOP.format(label=label, work="v_add_f32 v0, v0, v1\n" * additions)


@pytest.fixture
def code():
    hand_written(loop("first", 1) + loop("second", 9), "code/a.s", name="a")
    hand_written(loop("only", 4), "code/b.s", name="b")
    return "code"


def rows(*arguments):
    return list(csv.reader(io.StringIO(run(*arguments, "--csv").stdout)))


def as_cells(records):
    return [[str(value) for value in record] for record in records]


def test_loops_of_all_kernels_are_filtered_and_sorted_together(code):
    loops = [
        (kernel["kernel_name"], found["id"], found["mix"]["valu"])
        for kernel in kernels(code, "--deep")
        for found in kernel["loops"]
    ]
    assert loops == [("a", 1, 1), ("a", 2, 9), ("b", 1, 4)]
    options = ("--filter=mix.valu > 1", "--sort=mix.valu:asc", "--fields=kernel_name,id,mix.valu")
    assert rows("analyze", code, "--table=loops", *options) == [
        ["kernel_name", "id", "mix.valu"],
        *as_cells([loops[2], loops[1]]),
    ]
    narrowed = kernels(code, "--table=loops", *options)
    assert [len(kernel["loops"]) for kernel in narrowed] == [1, 1]


@pytest.mark.parametrize("table", ["wait_sites", "listing"])
@pytest.mark.parametrize("choice", [(), ("--kernel=1",)])
def test_a_table_runs_the_analysis_that_fills_it(code, table, choice):
    expected = [
        (kernel["kernel_name"], row["offset"])
        for kernel in kernels(code, "--listing", *choice)
        for row in kernel[table]
    ]
    assert expected
    found = rows("analyze", code, *choice, "--table", table, "--fields=kernel_name,offset")
    assert found[1:] == as_cells(expected)


def test_the_table_of_findings_has_those_that_need_the_flow(code):
    expected = [pick(found, "kernel_name", "id") for found in report(code, "--deep")["findings"]]
    assert ("b", "stall_after_load") in expected
    found = rows("analyze", code, "--table=findings", "--fields=kernel_name,id")
    assert found[1:] == as_cells(expected)


def test_the_gaps_of_a_trace(shared_data):
    trace = shared_data / "profiles/traces/kineto_2ranks_rank0.json.gz"
    lengths = sorted(gap["duration_us"] for gap in report(trace)["timelines"][0]["gaps"])
    options = (f"--filter=duration_us > {lengths[4]}", "--sort=duration_us:asc")
    found = rows("analyze", trace, "--table=gaps", "--fields=duration_us", *options)
    assert [float(length) for (length,) in found[1:]] == [n for n in lengths if n > lengths[4]]


def test_a_failed_gate_is_told_beside_a_table(code):
    result = run("analyze", code, "--table=loops", "--fail-on=loop_count > 1", status=1)
    assert "Gate failed" in result.stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--filter=vgpr_count > 0", "unknown field"),
        ("--sort=instrucions", "did you mean 'instructions'"),
        ("--top=1", "--top counts kernels"),
        ("--listing", "--table listing"),
        ("--format=html", "HTML"),
    ],
)
def test_what_does_not_suit_a_table_is_refused(code, option, message):
    assert message in run("analyze", code, "--table=loops", option, status=2).stderr


def test_the_changes_of_a_diff():
    old = hand_written(loop("only", 1), "old.s", vgprs=32)
    new = hand_written(loop("only", 4), "new.s", vgprs=128)
    (pair,) = json.loads(run("diff", old, new, "--json").stdout)["kernels"]
    expected = sorted(pick(change, "field", "new") for change in pair["changes"])
    found = rows("diff", old, new, "--table=changes", "--sort=field", "--fields=field,new")
    assert [field for field, _ in found[1:]] == [field for field, _ in expected]
    assert ["vgprs_allocated", "128"] in found
    assert rows("diff", old, new, "--fields=change") == [["change"], ["changed"]]


def test_chosen_fields_of_the_calculator():
    command = ("occupancy", "--arch=gfx942", "--workgroup-size=256", "--vgprs=128")
    assert rows(*command, "--fields=occupancy,occupancy_limiter")[1] == ["4", "vgprs"]
    assert "blocks_per_sm" in run(*command, "--fields=blocks_per_sm", status=2).stderr


def test_a_saved_report_may_hold_a_choice_that_a_later_release_added():
    saved = report(hand_written())
    saved["kernels"][0]["workgroup_size_source"] = "something_new"
    assert only_kernel(write("saved.json", json.dumps(saved)))["workgroup_size_source"] is None
