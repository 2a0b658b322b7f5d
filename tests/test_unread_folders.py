"""A folder that holds nothing we can read is not a success."""

import json
import os

import kernwright
import pytest
from helpers import hand_written, problem, report, run, write


@pytest.fixture
def others():
    for name in ("a.txt", "b.spv", "c.py", "d.md", "sub/e.md"):
        write(f"others/{name}", "unrelated")
    return "others"


def test_the_message_names_the_folder_and_what_was_skipped(others):
    (fault,) = report(others, status=3)["problems"]
    assert fault["file_path"] == others
    assert "skipped: a.txt, b.spv, c.py and 2 more files" in fault["message"]


def test_no_gate_passes_on_it(others):
    run("analyze", others, "--fail-on=spills > 0", "--allow-unknown", status=3)


def test_an_empty_folder_is_left_to_a_gate_if_there_is_one():
    os.mkdir("empty")
    assert problem("empty") == "it holds no files"
    run("analyze", "empty", "--fail-on=spills > 0", status=1)
    run("analyze", "empty", "--fail-on=spills > 0", "--allow-unknown")
    run("analyze", "empty", hand_written(), "--fail-on=vgpr_count > 64", status=3)


def test_each_folder_answers_for_itself(others):
    hand_written(path="good/sub/k.s")
    found = report("good", others, status=3)
    assert len(found["kernels"]) == 1
    assert [fault["file_path"] for fault in found["problems"]] == [others]
    assert len(report("good", "./good/sub")["kernels"]) == 1
    assert "subfolders were not searched" in problem("good", "--no-recursive")


def test_a_filter_that_leaves_nothing_is_no_fault():
    hand_written(path="good/k.s")
    assert report("good", "--filter=vgpr_count > 64")["kernels"] == []


def test_either_side_of_a_diff(others):
    hand_written(path="good/k.s")
    for sides in (("good", others), (others, "good")):
        assert "others: it holds no GPU code" in run("diff", *sides, status=3).stderr


def test_the_roofline_of_such_a_folder(others):
    assert "others: it holds no GPU code" in run("roofline", "kernels", others, status=3).stderr


def test_python_raises_unless_told_not_to(others):
    with pytest.raises(kernwright.InputError, match="others: it holds no GPU code"):
        kernwright.analyze(others)
    assert kernwright.analyze(others, check=False).kernels == []


def test_runs_whose_artifacts_are_only_logs_still_compare():
    words = ("sweep", "--json", "--param=A=1", "--", "sh", "-c", 'echo {A} >"$KERNWRIGHT_OUT/log"')
    ids = [json.loads(run(*words).stdout)["run_id"] for _ in range(2)]
    assert json.loads(run("diff", "--json", *ids).stdout)["artifacts"]
    assert not run("diff", *ids).stderr
