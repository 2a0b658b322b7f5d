"""Every command that takes a file takes a pipe, and limits on what is read."""

import contextlib
import json
import os
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from eval_helpers import warm_python
from eval_suite import PROBLEMS
from helpers import BINARY, problem, report, run, write
from input_helpers import LOGIC, MODEL_CONFIG, kineto_trace, ncu_csv
from roofline_helpers import TOY_GPU


@contextlib.contextmanager
def substituted(*texts):
    """As a shell's <(...): a path for each text, and the options that keep those open."""
    ends = []
    for text in texts:
        reading, writing = os.pipe()
        os.write(writing, text.encode())
        os.close(writing)
        ends.append(reading)
    yield [f"/dev/fd/{end}" for end in ends], {"pass_fds": ends}
    for end in ends:
        os.close(end)


def run_piped(way, text, words):
    """Runs `words`, with a pipe of `text` in place of {}."""

    def run_with(path, **options):
        return run(*(word.format(path) for word in words), **options).stdout

    if way == "substitution":
        with substituted(text) as ((path,), options):
            return run_with(path, **options)
    if way == "named":
        os.mkfifo("fifo")
        threading.Thread(target=Path("fifo").write_text, args=(text,), daemon=True).start()
        return run_with("fifo")
    if way == "socket":  # As ssh and Node.js give their children.
        ours, theirs = socket.socketpair()
        with theirs:
            with ours:
                ours.sendall(text.encode())
            return run_with("/dev/stdin", stdin=theirs)
    if way == "redirected":
        with write("elsewhere/input", text).open() as file:
            return run_with("-", stdin=file)
    return run_with(way, input=text)


WAYS = ["substitution", "named", "socket", "redirected", "-", "/dev/stdin"]
COMMANDS = {
    "analyze {}": kineto_trace(3),
    "diff launches.csv {} --all": ncu_csv([1, 2]),
    "roofline model {}": MODEL_CONFIG,
    "roofline llm {} --gpu H200,B200": MODEL_CONFIG,
    "roofline llm llama.json --gpu H200 --trace={}": kineto_trace(3),
    "roofline kernels {} --gpu H200": kineto_trace(3),
    "gemm list {}": LOGIC,
    "gemm explain {} --log log": LOGIC,
    "gemm explain logic.yaml --log={}": "hipblaslt-bench -m 8 -n 8 -k 64\n",
}


def figures(value):
    """All but the texts, which hold the file's name."""
    if isinstance(value, dict):
        return {key: figures(item) for key, item in value.items()}
    if isinstance(value, list):
        return [figures(item) for item in value]
    return None if isinstance(value, str) else value


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_pipe_gives_what_the_file_gives(command, way):
    write("launches.csv", ncu_csv([1, 2]))
    write("llama.json", MODEL_CONFIG)
    write("logic.yaml", LOGIC)
    write("log", "hipblaslt-bench -m 8 -n 8 -k 64\n")
    words = [*command.split(), "--json"]
    path = write("file", COMMANDS[command])
    expected = json.loads(run(*(word.format(path) for word in words)).stdout)
    assert figures(json.loads(run_piped(way, COMMANDS[command], words))) == figures(expected)


@pytest.mark.parametrize("way", ["substitution", "-"])
def test_a_library_is_built_from_piped_logic(way):
    run("gemm", "build", write("logic.yaml", LOGIC), "expected", "--no-cache")
    run_piped(way, LOGIC, ["gemm", "build", "{}", "out", "--no-cache"])
    (built,), (expected,) = (list(Path(folder).rglob("*.co")) for folder in ("out", "expected"))
    assert built.read_bytes() == expected.read_bytes()


def test_a_piped_model_is_named_by_its_type():
    assert "llama" in run_piped("substitution", MODEL_CONFIG, ["roofline", "model", "{}"])


@pytest.mark.parametrize("way", ["substitution", "-"])
def test_a_piped_sweep_runs_in_the_current_folder(way):
    write("result", "ms=7")
    plan = {"search_space": {"A": [1]}, "command": "cat result", "metrics": ["ms"]}
    found = json.loads(run_piped(way, json.dumps(plan), ["sweep", "{}", "--json"]))
    assert (found["name"], found["best"]["metrics"]["ms"]) == ("cat result", 7)


@pytest.mark.parametrize("way", ["substitution", "-"])
def test_a_piped_target_has_only_the_name_that_it_states(way):
    run_piped(way, 'name = "lab"\ntype = "local"', ["target", "add", "{}"])
    assert "lab" in run("target", "list").stdout
    with substituted('type = "local"') as ((path,), options):
        assert "target's name" in run("target", "add", path, status=3, **options).stderr


def test_a_piped_table_of_gpus():
    with substituted(TOY_GPU, kineto_trace(3)) as ((gpus, trace), options):
        environment = {**os.environ, "KERNWRIGHT_GPUS": gpus}
        run("analyze", trace, "--gpu=toy", env=environment, **options)


def test_a_piped_candidate_and_problem():
    reference = PROBLEMS["relu"]
    with substituted(reference.replace("Model", "ModelNew"), reference) as (paths, options):
        words = ["--impl", paths[0], "--reference", paths[1], "--stages=correctness", "--json"]
        result = run("eval", *words, "--python", warm_python(), **options)
    assert json.loads(result.stdout)["correct"] is True


def test_an_endless_pipe_is_refused():
    with subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE) as zeros:
        child = subprocess.run([BINARY, "analyze", "-"], stdin=zeros.stdout, capture_output=True)
    assert child.returncode == 3
    assert b"the limit of 2048 MiB" in child.stderr


def test_the_longest_value_of_a_trace():
    def with_event_of(length):
        plain = kineto_trace(1, name="")
        spare = length - len(json.dumps(json.loads(plain)["traceEvents"][0])) - len('"note": "", ')
        return write("d/t.json", plain.replace('"ph"', f'"note": "{"a" * spare}", "ph"'))

    assert report(with_event_of(64 << 20))["timelines"][0]["kernel_launches"] == 1
    for length in ((64 << 20) + 1, 65 << 20):
        assert "longer than the limit of 64 MiB" in problem(with_event_of(length))
    assert "longer than the limit of 64 MiB" in problem("d")
