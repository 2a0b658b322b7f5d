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


def test_json_with_a_narrowed_table_is_not_taken_for_a_whole_report(code):
    run("analyze", code, "--table=loops", "--filter=id > 1", "--json", "-o", "narrowed.json")
    refusal = run("analyze", "narrowed.json", "--fail-on=loop_count > 1", status=3).stderr
    assert "saved with --table, so its kernels.loops may not be whole" in refusal


def test_a_saved_loop_that_lacks_a_figure_is_refused(code):
    saved = report(code, "--deep")
    del saved["kernels"][0]["loops"][1]["instructions"]
    refusal = run("analyze", write("saved.json", json.dumps(saved)), status=3).stderr
    assert "kernels[0].loops lacks a value for 'instructions'" in refusal


def test_nested_rows_are_in_one_order_in_json_too(code):
    options = ("--table=loops", "--sort=mix.valu", "--fields=kernel_name,architecture,id")
    assert [tuple(row.values()) for row in report(code, *options)["selection"]["rows"]] == [
        ("a", "gfx942", 2),
        ("b", "gfx942", 1),
        ("a", "gfx942", 1),
    ]


def test_rows_for_which_a_filter_is_unknown_are_counted(code):
    # None of the three loops has a parent.
    result = run("analyze", code, "--table=loops", "--filter=parent > 0", "--json")
    assert json.loads(result.stdout)["selection"]["unknown_to_filter"] == 3
    assert "--filter is unknown for 3 rows" in result.stderr


def test_severities_sort_from_the_worst():
    hand_written(path="all/note.s", name="note", vgprs=132)
    hand_written(path="all/warning.s", name="warning", scratch=64, metadata={"vgpr_spill_count": 9})
    hand_written(path="all/error.s", name="error", lds=70000)
    found = rows("analyze", "all", "--table=findings", "--sort=severity", "--fields=severity")
    assert list(dict.fromkeys(cell for (cell,) in found[1:])) == ["error", "warning", "note"]


def test_the_rows_of_a_diff_are_filtered():
    old, new = hand_written(path="old.s", vgprs=32), hand_written(path="new.s", vgprs=128)
    options = ("--table=changes", '--filter=field == "vgprs_allocated"', "--fields=old,new")
    assert rows("diff", old, new, *options) == [["old", "new"], ["32", "128"]]


def test_a_diff_of_profiles_leads_with_their_launches(shared_data):
    pair = [
        shared_data / f"profiles/ncu/h100_rounding_{name}.ncu-rep" for name in ("base", "philox")
    ]
    launches = json.loads(run("diff", *pair, "--json").stdout)["launches"]
    assert launches
    assert rows("diff", *pair, "--fields=change")[1:] == [[one["change"]] for one in launches]


def test_traces_are_a_table(shared_data):
    ranks = [shared_data / f"profiles/traces/kineto_2ranks_rank{rank}.json.gz" for rank in (0, 1)]
    found = rows("analyze", *ranks, "--table=traces", "--sort=rank", "--fields=rank")
    assert found == [["rank"], ["1"], ["0"]]
