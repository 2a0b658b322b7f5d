"""The names and units of the figures that a swept command prints."""

import json
from pathlib import Path

import pytest
from helpers import run, write


def sweep(outputs, *options, status=0):
    """Trial A prints `outputs[A]`."""
    for number, output in enumerate(outputs):
        write(f"{number}.txt", output + "\n")
    values = f"--param=A=0:{len(outputs) - 1}"
    result = run("sweep", "--json", values, *options, "--", "cat", "{A}.txt", status=status)
    return json.loads(result.stdout)


def figures(report, metric):
    return [trial["metrics"].get(metric) for trial in report["trials"]]


@pytest.mark.parametrize(
    ("printed", "values", "unit"),
    [
        (["950.0 us", "1.20 ms"], [950, 1200], "us"),
        (["1.20ms", "950\u00b5s", "0.002 sec", "7e5 ns"], [1.2, 0.95, 2, 0.7], "ms"),
        (["1.2 ms/iter", "950 \u03bcs/iter"], [1.2, 0.95], "ms/iter"),
        (["1.2 \u00b1 0.1 ms", "950 +- 3 (us)"], [1.2, 0.95], "ms"),
        (["\x1b[1m1.2\x1b[0m ms", "950\u00a0us"], [1.2, 0.95], "ms"),
        (["1.5 s 200 GB/s", "950 ms 300 GB/s"], [1.5, 0.95], "s"),
        (["1.5 min", "45 s"], [1.5, 0.75], "min"),
        (["900 GB/s", "1.1 TB/s"], [900, 1100], "GB/s"),
        (["512 KiB", "1 MiB", "2048 B"], [512, 1024, 2], "KiB"),
        (["900 GFLOPS", "1.1 TFLOP/s"], [900, 1100], "GFLOPS"),
        (["950", "1.2k"], [950, 1200], None),
        (["2 ms", "0"], [2, 0], "ms"),
        (["2x", "1.5x"], [2, 1.5], "x"),
        (["2 ok", "1 best"], [2, 1], None),
        (["2 M=64", "1 K 64", "3 min 1", "4 us_ref=1", "5 /tmp/s"], [2, 1, 3, 4, 5], None),
    ],
)
def test_figures_are_ranked_in_one_unit(printed, values, unit):
    report = sweep([f"cost: {text}" for text in printed], "--minimize=cost")
    assert (figures(report, "cost"), report["units"]["cost"]) == (values, unit)
    assert report["best"]["parameters"]["A"] == values.index(min(values))


@pytest.mark.parametrize(
    "printed",
    [["1.2 ms", "950"], ["2 it/s", "2 s/it"], ["1 GB/s", "9 Gb/s"], ["1 ms", "3 cycles/s"]],
)
def test_units_that_do_not_convert_give_no_ranking(printed):
    report = sweep([f"cost: {text}" for text in printed], "--minimize=cost", status=3)
    assert report["best"] is None
    assert "cannot be compared" in report["trials"][0]["message"]


def test_a_constraint_needs_to_know_its_unit():
    outputs = ["time: 950 us", "time: 1.2 ms"]
    refused = sweep(outputs, "--minimize=time", "--constraint=time < 1", status=3)
    assert "--metric time_ms=time" in refused["trials"][0]["message"]
    report = sweep(outputs, "--metric=time_ms=time", "--constraint=time_ms < 1")
    assert figures(report, "time_ms") == [0.95, 1.2]
    assert [trial["status"] for trial in report["trials"]] == ["success", "rejected"]
    assert report["notes"] == ["The figures of time_ms were converted to ms."]


def test_repeats_are_converted_before_their_median():
    write("left", "time: 900 us\ntime: 1.1 ms\ntime: 1.2 ms\n")
    words = ("--param=A=1", "--repeats=3", "--minimize=time")
    result = run("sweep", "--json", *words, "--", "sh", "-c", "head -1 left; sed -i 1d left")
    best = json.loads(result.stdout)["best"]
    assert (best["metrics"]["time"], best["ranges"]["time"]) == (1100, [900, 1200])


def test_a_resumed_run_that_kept_no_units():
    outputs = ["time: 950 us", "time: 1.2 ms"]
    sweep(outputs, "--minimize=time")
    (journal,) = Path("xdg-data").rglob("results.jsonl")
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    for line in lines:
        del line["result"]["units"]
    journal.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert figures(sweep(["", ""], "--minimize=time", "--resume"), "time") == [950, 1200]


def test_a_diff_of_runs_says_when_their_units_differ():
    ids = [sweep([f"time: 2 {unit}"], "--minimize=time")["run_id"] for unit in ("us", "ms")]
    notes = json.loads(run("diff", "--json", *ids).stdout)["notes"]
    assert notes == ["The old figures of time are in us, and the new ones in ms."]


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("ms=2 ref.ms=99 a=1", 2),
        ("ms=2 ref-ms=99 ref/ms=98 ref::ms=97 ref[0].ms=96", 2),
        ("ms=2 ms.ref=99 ms_ref=98", 2),
        ('{"ms": 2, "ref": {"ms": 99}}', 2),
        ('{"ref": {"ms": 99}, "ms": 2}', 2),
        ('{"ms": 1}\n{"result": {"ms": 2}}', 2),
        ("running...ms=2", 2),
        ("ref.ms=99", None),
        ("ms=1m30s", None),
        ("ms: 1 min 30 s", None),
        ("ms=0x10", None),
    ],
)
def test_a_label_is_a_whole_name(printed, value):
    assert figures(sweep([printed], "--minimize=ms", status=int(value is None)), "ms") == [value]


def test_a_dotted_label_can_be_asked_for():
    assert figures(sweep(["ms=2 ref.ms=99"], "--metric=ref=ref.ms"), "ref") == [99]
