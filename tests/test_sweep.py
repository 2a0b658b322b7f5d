import json
import sys
from pathlib import Path

import pytest
from eval_helpers import model, warm_python
from eval_suite import PROBLEMS, SPIN
from helpers import ROOT, assembly, pick, run, write


def sweep(*arguments, status=0):
    return json.loads(run("sweep", "--json", *arguments, status=status).stdout)


def statuses(report):
    return [trial["status"] for trial in report["trials"]]


def test_wafers_file_with_constraints_and_a_pareto_set():
    config = {
        "name": "toy",
        "search_space": {"A": [1, 2, 3, 4], "B": [0, 1]},
        "command": "test {A}{B} != 11 && echo time_ms=$((10 - {A} + {B})) && echo '{\"watts\": {A}}'",
        "metrics": {"ms": "time_ms", "watts": "watts"},
        "objectives": [
            {"metric": "ms", "direction": "minimize", "weight": 2},
            {"metric": "watts", "direction": "minimize"},
        ],
        "constraints": [{"metric": "watts", "max": 3}],
    }
    report = sweep(write("sub/toy.json", json.dumps(config)), "--constraint=A + B != 4")
    assert statuses(report) == [
        "success",
        "failure",
        "success",
        "success",
        "success",
        "dropped",
        "dropped",
        "rejected",
    ]
    assert report["best"]["parameters"] == {"A": 3, "B": 0}
    assert [trial["parameters"] for trial in report["pareto"]] == [
        {"A": a, "B": 0} for a in (3, 2, 1)
    ]
    assert "A=3; B=0" in run("runs", "show").stdout


def test_repeats_are_interleaved_and_their_median_counts():
    script = "echo {N} >> order; echo ms: $(($(wc -l < order) * $(wc -l < order)))"
    report = sweep("--param=N=1,2", "--repeats=3", "--maximize=ms", "--", "sh", "-c", script)
    assert Path("order").read_text().split() == list("121212")
    assert pick(report["best"], "parameters", "rank") == ({"N": 2}, 1)
    assert (report["best"]["metrics"]["ms"], report["best"]["ranges"]["ms"]) == (16, [4, 36])
    assert "may be chance" in report["notes"][0]


def test_a_random_search_is_seeded_and_has_no_repeats():
    def sample(seed):
        report = sweep(
            "--param=A=1:1024:*2",
            "--param=B=0:999",
            "--random=8",
            f"--seed={seed}",
            "--",
            "true",
            "{A}{B}",
        )
        return [tuple(trial["parameters"].values()) for trial in report["trials"]]

    assert len(set(sample(1))) == 8
    assert sample(1) == sample(1) != sample(2)


def test_parallel_trials_get_a_gpu_each():
    script = (
        "touch gpu$CUDA_VISIBLE_DEVICES; until [ -e gpu0 -a -e gpu1 ]; do sleep 0.01; done # {N}"
    )
    assert (
        statuses(sweep("--param=N=1:4", "--gpu-id=0,1", "--timeout=60", "--", "sh", "-c", script))
        == ["success"] * 4
    )


def test_a_value_stays_text_in_a_shell():
    values = ["a b", "it's", "$(touch pwned)", '"']
    config = {"search_space": {"V": values}, "command": "printf '%s\\n' {V} '{V}' \"{V}\" >> seen"}
    sweep(write("s.json", json.dumps(config)))
    assert Path("seen").read_text().splitlines() == [value for value in values for _ in range(3)]


def test_a_value_is_the_same_in_the_command_and_in_the_environment():
    sweep("--param=T=64,2.0,true", "--", "sh", "-c", "echo {T} ${T} $T >> seen")
    assert Path("seen").read_text().splitlines() == ["64 64 64", "2.0 2.0 2.0", "true true true"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--param=T=0.1:0.5:0.1", "whole numbers"),
        ("--param=T=1 --param=T=2", "twice"),
        ("--param=T=a,b --minimize=T", "no number"),
    ],
)
def test_a_search_that_cannot_be_meant_is_refused(flags, cause):
    assert cause in run("sweep", *flags.split(), "--", "echo", "{T}", status=2).stderr


def test_data_of_any_size_can_be_named_where_nothing_is_sent():
    with open("data.bin", "wb") as file:
        file.truncate(200 << 20)
    sweep("--param=N=1", "--", "true", "{N}", "data.bin")


def test_times_from_two_targets_are_never_ranked_together():
    words = ("sweep", "--param=N=1", "--resume", "--", "true", "{N}")
    run(*words)
    run("target", "add", "other", "local")
    run("target", "default", "other")
    assert "was on local" in run(*words, status=2).stderr


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("ms=1.5", 1.5),
        ("ms: 1 ms: 2e3", 2000),
        ("rms=3", None),
        ("ms=1,5", None),
        ("ms=nan", None),
        ("ms=1:30", None),
        ("ms=2 took 1.5 ms 200 GB/s", 2),
    ],
)
def test_a_metric_is_read_or_refused(printed, value):
    report = sweep(
        "--param=N=1", "--minimize=ms", "--", "echo", "{N}", printed, status=int(value is None)
    )
    assert report["trials"][0]["metrics"].get("ms") == value


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('{"search_space": {"A": 1}}', "needs a list"),
        ('{"timeout": "long"}', "timeout must be"),
        ('{"objectives": [{"metric": "a", "direction": "up"}]}', "objective 1"),
        ('{\n"a": }', "line 2"),
    ],
)
def test_a_bad_file_is_named(config, cause):
    message = run("sweep", write("s.json", config), status=3).stderr
    assert ("s.json" in message, cause in message) == (True, True)


def test_kernels_that_spill_or_cannot_launch_never_run():
    write("ok.s", assembly())
    write(
        "spills.s", assembly(scratch=64, metadata={"vgpr_spill_count": 16, "sgpr_spill_count": 0})
    )
    write(
        "huge.s", assembly(vgprs=256, threads=1024, metadata={"reqd_workgroup_size": [1024, 1, 1]})
    )
    report = sweep(
        "--param=K=ok,spills,huge,absent",
        "--compile=cp {K}.s {OUT}",
        "--filter=spills == 0",
        "--",
        "touch",
        "ran-{K}",
    )
    assert statuses(report) == ["success", "dropped", "dropped", "dropped"]
    assert [trial["message"] for trial in report["trials"][1:3]] == [
        "k has spills=16",
        "k cannot launch",
    ]
    assert [path.name for path in Path().glob("ran-*")] == ["ran-ok"]


def test_tritons_cache_is_read_after_compiling():
    compile_only = f"--compile={sys.executable} {ROOT}/examples/matmul.py --tile {{T}}"
    assert statuses(
        sweep("--param=T=32x32x32", compile_only, "--filter=occupancy > 99", "--", "true", status=1)
    ) == ["dropped"]


def test_a_candidates_constants():
    write("c.py", model("spin(PAUSE)\nreturn x + STEP", before=SPIN + "PAUSE = 1\nSTEP: int = 0"))
    flags = [
        "--param=PAUSE=0.001,0.004",
        "--param=STEP=1,2",
        "--timing-seconds=0",
        "--python",
        warm_python(),
    ]
    report = sweep("--impl=c.py", "--reference", write("r.py", PROBLEMS["slow"]), *flags)
    assert statuses(report) == ["success", "failure"] * 2
    assert report["best"]["parameters"] == {"PAUSE": 0.001, "STEP": 1}


def test_trials_can_be_sorted_filtered_and_cut_to_fields():
    words = ("--param=N=3,1,4,2", "--minimize=ms", "--", "sh", "-c", "echo ms=$(({N} * {N}))")
    trials = sweep(*words)["trials"]
    slowest_first = sorted(trials, key=lambda trial: -trial["metrics"]["ms"])
    chosen = sweep("--sort=metrics.ms:desc", "--fields=parameters.N,rank", *words)["trials"]
    assert chosen == [
        {"parameters.N": trial["parameters"]["N"], "rank": trial["rank"]} for trial in slowest_first
    ]

    shown = run("runs", "show", "--filter=rank <= 2", "--fields=parameters.N", "--csv").stdout
    best_two = [str(trial["parameters"]["N"]) for trial in trials if trial["rank"] <= 2]
    assert shown.split() == ["parameters.N", *best_two]
    jobs = run("runs", "show", "--table=results", "--fields=output_tail", "--csv").stdout
    assert jobs.split() == ["output_tail", *(f"ms={trial['metrics']['ms']}" for trial in trials)]


@pytest.mark.parametrize("flags", [["--top=1"], ["--format=html"], ["--fields=rnak"]])
def test_a_selection_that_cannot_be_shown_is_refused_before_anything_runs(flags):
    run("sweep", "--param=N=1", "--sort=rank", *flags, "--", "touch", "ran{N}", status=2)
    assert not Path("ran1").exists()


def test_the_list_of_runs_and_their_diff_can_be_filtered():
    first = sweep("--param=N=1,2", "--", "test", "{N}", "=", "1")
    second = sweep("--param=N=1,2", "--", "test", "{N}", "-gt", "0")
    failing = run("runs", "list", "--filter=summary.failure > 0", "--fields=id", "--csv").stdout
    assert failing.split() == ["id", first["run_id"]]

    diff = ("diff", first["run_id"], second["run_id"], "--json")
    rows = json.loads(run(*diff).stdout)["results"]
    fixed = json.loads(run(*diff, '--filter=verdict == "fixed"').stdout)["results"]
    assert fixed == [row for row in rows if row["name"] == "N=2"]
    assert "are for kernels" in run(*diff, "--filter=spills > 0", status=2).stderr
