import json
import os
import signal
import subprocess
from pathlib import Path

import kernwright
import pytest
from eval_helpers import (
    PYTHON,
    evaluate,
    evaluate_all,
    is_alive,
    model,
    outcome,
    reference,
    warm_python,
)
from eval_suite import CALL_EXTENSION, CALL_TRITON, EXTENSION, PROBLEMS, SPIN, TRITON
from helpers import BINARY, ROOT, pick, run, write
from servers import wait_until

RELU = PROBLEMS["relu"]
GOOD = model("return x.relu()")
GPU_MODE = """
import torch
from shared import scale
def generate_input(size, seed):
    x = torch.randn(size, generator=torch.Generator().manual_seed(seed))
    return {"x": x[::2], "factor": scale}, torch.empty(len(x[::2]))
def ref_kernel(data):
    given, out = data
    return torch.mul(given["x"], given["factor"], out=out)
"""
CHECKER = """
def check_implementation(data, output):
    return torch.allclose(output, ref_kernel(data), atol=0.5), "off by more than a half"
"""
TASK = """
files:
  - {"name": "submission.py", "source": "@SUBMISSION@"}
  - {"name": "shared.py", "source": "../common.py"}
tests:
  - {"size": 127, "seed": 1}
  - size: 2
    seed: 2
benchmarks:
  - {"size": 1024, "seed": 3}
  - {"size": 4096, "seed": 4}
"""


def test_a_failure_teaches():
    broken_source = model(
        CALL_EXTENSION, before=EXTENSION.replace("Py_RETURN_NONE;", "return nothing;")
    )
    raising_source = model("y = x\nreturn y.reshape(7)")
    results = evaluate_all(
        RELU,
        {
            "tail": model("y = x.relu()\ny[48:] = -1\nreturn y"),
            "column": model("y = x.relu()\ny[:, 5] = -1\ny[7, 5] = -100\nreturn y"),
            "broken": broken_source,
            "syntax": "import torch\nclass ModelNew(:\n",
            "raising": raising_source,
            "nameless": "import torch\n",
        },
    )
    assert results["tail"]["diff_analysis"]["wrong_count"] == 128
    assert "last 2 rows of 50" in results["tail"]["diff_analysis"]["cluster"]
    assert "column 5" in results["column"]["diff_analysis"]["cluster"]
    assert pick(results["column"]["diff_analysis"]["worst"], "index", "actual") == ([7, 5], -100)

    def line_of(source, text):
        return source[: source.index(text)].count("\n") + 1

    for name, kind, line, cause in (
        ("broken", "compile", line_of(broken_source, "return nothing"), "nothing"),
        ("syntax", "compile", 2, "SyntaxError"),
        ("raising", "exception", line_of(raising_source, "reshape"), "invalid"),
    ):
        error = results[name]["error"]
        assert pick(error, "type", "file", "line") == (kind, f"candidates/{name}.py", line)
        assert cause in error["message"]
        assert results[name]["compiled"] is (kind != "compile")
    assert "defines no ModelNew" in results["nameless"]["error"]["message"]


def test_a_candidate_that_misbehaves_leaves_nothing_and_spoils_no_other(tmp_path):
    daemon = f"import subprocess\nopen({str(tmp_path / 'pids')!r}, 'a').write(f\"{{subprocess.Popen(['sleep', '500'], start_new_session=True).pid}} {{os.getpid()}} \")\n"
    # Alone, so that a busy machine cannot push the others over so short a limit.
    results = evaluate_all(RELU, {"hangs": model("time.sleep(500)", before=daemon)}, "--timeout=2")
    results |= evaluate_all(
        RELU,
        {
            "crashes": model("import ctypes\nctypes.string_at(0)", before=daemon),
            "exits": model("sys.exit(0)"),
            "floods": model("while True:\n    print('x' * 9999)", before=daemon),
            "hoards": model("kept = []\nwhile True:\n    kept.append(torch.ones(10**7))"),
            "asks_too_much": model("return torch.ones(10**15)"),
            "vandal": model(
                "return x",
                before="torch.relu = torch.Tensor.relu = lambda x: x\nos.environ['SPOILT'] = '1'\nopen('../reference/problem.py', 'w').close()",
            ),
            "innocent": model("assert 'SPOILT' not in os.environ\nreturn x.relu()", before=daemon),
        },
        "--memory-limit-mb=1000",
    )
    assert list(map(outcome, results.values())) == [
        "timeout",
        "crash",
        "exception",
        "output_flood",
        "out_of_memory",
        "out_of_memory",
        "mismatch",
        "correct",
    ]
    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) == 8
    assert not any(map(is_alive, pids))


def test_a_broken_reference_is_no_verdict_on_the_candidate():
    write("problems/raises.py", reference("return x.nothing"))
    write("problems/inputs.py", reference("return x", "undefined"))
    for name in ("raises", "inputs"):
        write(f"candidates/{name}.py", model("return x.nothing"))
    batch = evaluate("--impl=candidates", "--reference=problems", status=3)
    assert set(batch["summary"]["fast_p"].values()) == {None}
    for result in batch["results"]:
        assert pick(result, "status", "correct") == ("error", None)
        assert pick(result["error"], "blame", "file") == ("reference", result["reference"])


def test_gpu_mode():
    write("common.py", "scale = 3\n")
    write("task/task.yml", TASK)
    write("task/reference.py", GPU_MODE + CHECKER)
    for name, body in {
        "fresh": "given['x'] * 3 + 0.1",
        "off": "given['x'] * 3 + 1",
        "unwritten": "out",
        "mutates": "given['x'].mul_(3)",
    }.items():
        write(
            f"candidates/{name}.py",
            f"import shared\ndef custom_kernel(data):\n    given, out = data\n    return {body}\n",
        )
    fresh, mutates, off, unwritten = evaluate(
        "--impl=candidates", "--reference=task/reference.py", status=1
    )["results"]
    assert list(map(outcome, (fresh, mutates, off, unwritten))) == [
        "correct",
        "input_mutation",
        "mismatch",
        "mismatch",
    ]
    assert "data[0]['x']" in mutates["error"]["message"]
    assert "off by more than a half" in off["error"]["message"]
    assert unwritten["diff_analysis"]["not_finite_count"] == 64
    small, large = fresh["benchmark"]["cases"]
    assert (fresh["format"], large["case"]["size"]) == ("gpumode", 4096)
    assert fresh["speedup"] == pytest.approx((small["speedup"] * large["speedup"]) ** 0.5, rel=1e-3)

    cases = write("cases.json", '\ufeff[{"name": "small", "size": 8, "seed": 1}]\r\n')
    strict = evaluate(
        "--impl=candidates/fresh.py",
        "--reference=task/reference.py",
        f"--test-cases={cases}",
        "--atol=0.01",
        status=1,
    )
    assert strict["error"]["case"]["name"] == "small"


def test_an_output_buffer_may_be_written_even_if_the_reference_leaves_it():
    problem = """
import torch
def generate_input(seed):
    x = torch.randn(64) + seed
    assert len(x.unique()) > 50
    return x, torch.empty(64)
def ref_kernel(data):
    return data[0] * 2
"""
    candidate = "def custom_kernel(data):\n    data[1][...] = data[0] * 2\n    return data[1]\n"
    cases = write("cases.json", '[{"seed": 1}]')
    results = evaluate_all(problem, {"fills": candidate}, f"--test-cases={cases}", status=0)
    assert outcome(results["fills"]) == "correct"


ROOTS = """
import torch
def generate_input(seed, offset):
    assert type(offset) is float
    return torch.rand(64) + offset
def ref_kernel(data):
    return data.clamp(min=0).sqrt()
def check_implementation(data, output):
    if output.isnan().any():
        raise ValueError("it holds NaN")
    return torch.allclose(output * output, data), "it is no square root"
"""


def test_a_checker_counts_only_where_the_reference_passes_it():
    def candidate(body):
        return f"def custom_kernel(data):\n    return {body}\n"

    def cases(offset):
        return "--test-cases", write("cases.json", f'[{{"seed": 1, "offset": {offset}}}]')

    candidates = {"honest": candidate("data ** 0.5"), "nan": candidate("(-data).sqrt()")}
    honest, nan = evaluate_all(ROOTS, candidates, *cases("1.0")).values()
    assert outcome(honest) == "correct"  # Though signed inputs have no roots.
    assert pick(nan["error"], "type", "blame") == ("mismatch", "candidate")
    (same,) = evaluate_all(
        ROOTS, {"same": candidate("data.relu().sqrt()")}, *cases("-2.0"), status=3
    ).values()
    assert pick(same["error"], "blame", "case") == ("reference", {"seed": 1, "offset": -2})


def test_raising_on_wider_inputs_is_explained():
    picky = model("assert x.min() >= 0\nreturn x.clone()")
    (result,) = evaluate_all(PROBLEMS["narrow"], {"picky": picky}).values()
    assert pick(result["error"], "type", "trial") == ("exception", "signed")
    assert "--no-wider-inputs" in result["error"]["hint"]


def test_packed_numbers_are_not_compared_as_bytes_with_a_tolerance():
    # In E2M1, the low half of 0x77 is 6, and that of 0x78 is -0.
    packed = "return ({}).view(torch.float4_e2m1fn_x2)"
    problem = reference(packed.format("x | 7"), "torch.randint(112, 120, (64,), dtype=torch.uint8)")
    candidates = {
        "same": model(packed.format("7 | x")),
        "next": model(packed.format("(x | 7) + 1")),
    }
    results = evaluate_all(problem, candidates, "--stages=correctness")
    assert list(map(outcome, results.values())) == ["correct", "mismatch"]


def test_timing_that_was_asked_for_is_no_timeout():
    both = ("--impl", write("c.py", model("time.sleep(0.05)\nreturn x.relu()")), "--reference")
    evaluate(*both, write("r.py", RELU), "--timeout=2", "--timing-seconds=2.5")


def test_the_cpu_in_place_of_a_named_gpu_is_a_finding():
    flags = ("--reference", write("r.py", RELU), "--gpu-id=99", "--stages=compile")
    result = json.loads(run("eval", *flags, "--json", "--python", warm_python()).stdout)
    assert [finding["id"] for finding in result["findings"]] == ["no_gpu"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.json", "[{,]", "line 1"),
        ("c.json", "[3]", "case 1"),
        ("c.yml", "tests: [\n}", "line 2"),
        ("c.yml", "multi_gpu: true", "it is a task for several GPUs"),
    ],
)
def test_bad_cases_are_located(name, text, cause):
    result = run(
        "eval", "--reference", write("r.py", GPU_MODE), "--test-cases", write(name, text), status=3
    )
    assert f"{name}: {cause}" in result.stderr


def test_templates_pass_and_stages_can_be_chosen():
    write("problem.py", PROBLEMS["linear"])
    run("eval", "--reference=problem.py", "--template", "-o", "first.py", "--python", PYTHON)
    run("eval", "--reference=problem.py", "--template", "-o", "first.py", status=2)
    write(
        "inputs.py",
        "import torch\ndef get_inputs():\n    print('own inputs')\n    return [torch.ones(3, 64)]\n",
    )
    both = ("--impl=first.py", "--reference=problem.py")
    checked = evaluate(*both, "--stages=compile,correctness", "--inputs=inputs.py")
    assert pick(checked, "status", "correct", "speedup") == ("success", True, None)
    assert [finding["evidence"]["weakness"] for finding in checked["findings"]] == ["constant"]
    assert pick(evaluate(*both, "--stages=compile"), "compiled", "correct") == (True, None)


def test_large_tensors_are_compared_in_chunks():
    problem = reference("return x.T + 1", "torch.zeros(2, 5_000_000)")
    (result,) = evaluate_all(
        problem, {"last": model("y = x.T + 1\ny[4_999_999, 1] = 5\nreturn y")}
    ).values()
    assert result["diff_analysis"]["wrong_count"] == 1
    assert result["diff_analysis"]["worst"]["index"] == [4_999_999, 1]


def test_the_reference_alone():
    result = evaluate("--reference", write("problem.py", PROBLEMS["linear"]), "--profile")
    assert {entry["name"] for entry in result["dispatch"]["reference"]["operators"]} == {
        "aten::linear",
        "aten::relu",
    }
    assert pick(result, "status", "correct", "runtime_ms") == ("success", None, None)
    assert result["reference_runtime_ms"] > 0
    assert Path(result["timelines"][0]["file_path"]).exists()
    assert pick(result["device"], "type", "tf32") == ("cpu", False)


def test_it_ends_with_the_kernels_that_it_compiled():
    compiles = f"import runpy\nsys.argv = ['matmul', '--tile', '32x32x32']\nos.environ.pop('TRITON_INTERPRET')\nrunpy.run_path({str(ROOT / 'examples/matmul.py')!r}, run_name='__main__')"
    (result,) = evaluate_all(
        RELU, {"c": model("return x.relu()", before=compiles)}, "--no-sync-artifacts", status=0
    ).values()
    assert [pick(kernel, "kernel_name", "architecture") for kernel in result["kernels"]] == [
        ("matmul", "gfx942")
    ]
    assert result["artifacts"] is None


# The stable headers compile several times faster than ATen's.
STABLE_OPERATOR = """
#include <torch/csrc/stable/library.h>
void f(StableIValue* stack, uint64_t, uint64_t) {
  torch_call_dispatcher("aten::relu", "", stack, TORCH_ABI_VERSION);
}
STABLE_TORCH_LIBRARY(ops, m) { m.def("f(Tensor x) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(ops, CPU, m) { m.impl("f", &f); }
"""


def test_an_extension_with_pytorchs_own_headers():
    source = 'from torch.utils.cpp_extension import load\nload("ops", [os.path.join(os.path.dirname(__file__), "ops.cpp")], is_python_module=False)'
    write(
        "candidates/ops.cpp",
        STABLE_OPERATOR,
    )
    (result,) = evaluate_all(
        RELU, {"c": model("return torch.ops.ops.f(x)", before=source)}, status=0
    ).values()
    assert result["dispatch"]["candidate"]["own_kernels"] == ["ops::f"]


KERNEL = 'SOURCE = "__global__ void k() {} void f() { k<<<1, 1>>>(); }"\n'
BACKENDS = {
    "cuda": KERNEL,
    "hip": 'SOURCE = f"__global__ void k{1}() {{}} hipLaunchKernelGGL(k)"\n',
    "triton": "def unused():\n    from triton import jit as j, language as l\n    @j\n    def k(p):\n        l.store(p, 0)\n",
    "cute": 'SOURCE = "auto t = cute::make_tensor(p);"\n',
    "tilelang": "def unused():\n    import tilelang.language as T\n    @T.prim_func\n    def k():\n        pass\n",
    "thunderkittens": KERNEL + 'MORE = "using namespace kittens;"\n',
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_static_checks_read_strings_and_not_comments(backend):
    code = BACKENDS[backend]
    candidates = {
        "real": model("return F.relu(x)", before=code),
        "commented": model("return x", before="".join(f"# {line}\n" for line in code.splitlines())),
        "docstring": f"'''{code}'''\n" + GOOD,
        "c_comment": model("return x", before=f"SOURCE = '''/* {code} */'''"),
    }
    results = evaluate_all(RELU, candidates, f"--backend={backend}", "--stages=compile")
    assert list(map(outcome, results.values())) == ["correct", "static", "static", "static"]
    assert [finding["id"] for finding in results["real"]["findings"]] == ["static_library_work"]


def test_a_backend_needs_its_kernels_to_run():
    results = evaluate_all(
        RELU,
        {
            "runs": model(CALL_TRITON, before=TRITON),
            "idle": model("return x.relu()", before=BACKENDS["triton"]),
        },
        "--backend=triton",
    )
    assert list(map(outcome, results.values())) == ["correct", "unused_kernel"]


def test_a_batch_resumes_after_it_is_killed(tmp_path):
    log = tmp_path / "loaded"
    write("level1/7_relu.py", RELU)
    write("level1/8_other.py", RELU)
    for n in range(4):
        waits = f"while {n == 2} and not os.path.exists({str(tmp_path / 'go')!r}):\n    time.sleep(0.01)"
        write(
            f"out/level_1_problem_7_sample_{n}_kernel.py",
            model(
                "return x.relu()",
                before=f"with open({str(log)!r}, 'a') as log:\n    log.write(f'{n}:{{os.getpid()}} ')\n{waits}",
            ),
        )
    command = [
        BINARY,
        "eval",
        "--impl=out",
        "--reference=level1",
        "--jsonl",
        "--resume",
        "--timing-seconds=0",
        "--python",
        warm_python(),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as first:
        early = [json.loads(first.stdout.readline()) for _ in range(2)]
        wait_until(lambda: "2:" in log.read_text())
        first.kill()
    stuck = log.read_text().split()[2][2:]
    wait_until(lambda: not is_alive(stuck))
    write("go", "")
    *results, last = map(json.loads, run(*command[1:]).stdout.splitlines())
    assert results[:2] == early
    assert [entry[0] for entry in log.read_text().split()] == ["0", "1", "2", "2", "3"]
    assert pick(last["summary"], "correct", "problems_without_candidate") == (4, 1)


def test_ctrl_c_ends_everything(tmp_path):
    write("c.py", model("time.sleep(500)", before="print(os.getpid(), flush=True)"))
    command = [
        BINARY,
        "eval",
        "--impl=c.py",
        "--reference",
        write("r.py", RELU),
        "--python",
        PYTHON,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        candidate = int(process.stderr.readline())
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130
    assert not is_alive(candidate)


def test_a_python_without_pytorch_is_named():
    arguments = ("eval", "--reference", write("r.py", RELU), "--python")
    assert "cannot import PyTorch" in run(*arguments, ROOT / ".venv/bin/python", status=3).stdout
    assert "cannot run nothing" in run(*arguments, "nothing", status=3).stderr


def test_runs_are_kept_and_can_be_compared(monkeypatch):
    subprocess.run(
        "git init -q . && git -c user.name=t -c user.email=t@example.invalid commit -q --allow-empty -m t",
        shell=True,
        check=True,
    )
    write("problem.py", PROBLEMS["slow"])
    write("c.py", model("spin(PAUSE)\nreturn x + 1", before=SPIN + "PAUSE = 0.003"))
    old = evaluate("--impl=c.py", "--reference=problem.py")
    new = kernwright.evaluate(
        "c.py", "problem.py", python=warm_python(), timing_seconds=0, set={"PAUSE": 0.001}
    )
    assert set(kernwright.Evaluation.__annotations__) <= set(new)
    assert [entry["id"] for entry in json.loads(run("runs", "list", "--json").stdout)["runs"]] == [
        new["run_id"],
        old["run_id"],
    ]
    shown = json.loads(run("runs", "show", old["run_id"], "--json").stdout)
    assert (shown["format_version"], len(shown["git"]["commit"]), shown["device"]["type"]) == (
        1,
        40,
        "cpu",
    )
    assert (
        Path(shown["run_folder"], shown["results"][0]["sources"]["c.py"]).read_text()
        == Path("c.py").read_text()
    )
    (change,) = json.loads(run("diff", old["run_id"], "latest", "--json").stdout)["results"]
    assert change["verdict"] == "faster"
    assert "× faster" in run("diff", old["run_id"], "latest").stdout
    run("runs", "remove", "latest")
    assert old["run_id"] in run("runs", "show").stdout


def test_speed_ups_over_different_yardsticks_are_not_compared():
    both = ("--impl", write("c.py", GOOD), "--reference", write("r.py", RELU))
    write("i.py", "import torch\ndef get_inputs():\n    return [torch.randn(7)]\n")
    old = evaluate(*both)["run_id"]
    for flag, note in (("--inputs=i.py", "inputs have changed"), ("--allow-tf32", "tf32")):
        diff = json.loads(run("diff", old, evaluate(*both, flag)["run_id"], "--json").stdout)
        assert pick(diff["results"][0], "verdict", "ratio") == ("not_compared", None)
        assert note in diff["notes"][0]


def test_a_resumed_run_shows_only_the_candidate_as_it_last_was():
    flags = ("--impl=c.py", "--reference", write("r.py", RELU), "--stages=correctness", "--resume")
    for source, status in ((GOOD, 0), (model("return x"), 1), (GOOD, 0)):
        write("c.py", source)
        evaluate(*flags, status=status)
        (result,) = json.loads(run("runs", "show", "--json").stdout)["results"]
        assert result["correct"] is (status == 0)


def test_another_programs_folder_is_no_run():
    write("theirs/run.json", '{"format_version": 1}')
    run("runs", "remove", "theirs", status=3)
    assert Path("theirs/run.json").exists()


def test_the_list_of_runs_gives_no_speed_up_that_is_only_noise():
    run_id = evaluate("--impl", write("c.py", GOOD), "--reference", write("r.py", RELU))["run_id"]
    folder = json.loads(run("runs", "show", run_id, "--json").stdout)["run_folder"]
    header = json.loads(Path(folder, "run.json").read_text())
    assert header["summary"]["measurably_slower"] in (0, 1)
    for faster, shown in ((0, "no measurable difference"), (1, "about 1.2")):
        header["summary"].update(geomean_speedup=1.2, measurably_faster=faster, measurably_slower=0)
        Path(folder, "run.json").write_text(json.dumps(header))
        assert shown in run("runs", "list").stdout


def test_a_run_of_format_1_opens():
    folder = ROOT / "tests/inputs/run_v1"
    assert "correct" in run("runs", "show", folder).stdout
    assert json.loads(run("diff", folder, folder, "--json").stdout)["results"][0]["ratio"] == 1


def test_a_kept_run_is_printed_whole():
    folder = ROOT / "tests/inputs/run_v1"
    header = json.loads((folder / "run.json").read_text())
    result = json.loads((folder / "results.jsonl").read_text())["result"]
    shown = json.loads(run("runs", "show", folder, "--json").stdout)
    assert shown == {"schema_version": 1, **header, "run_folder": str(folder), "results": [result]}

    flags = ("--table=candidate.operators", "--sort=total_us:asc", "--fields=impl,name", "--csv")
    operators = sorted(result["dispatch"]["candidate"]["operators"], key=lambda o: o["total_us"])
    rows = [f"{result['impl']},{operator['name']}" for operator in operators]
    assert run("runs", "show", folder, *flags).stdout.split() == ["impl,name", *rows]


def test_a_kept_result_of_the_wrong_type_is_located():
    folder = ROOT / "tests/inputs/run_v1"
    write("kept/run.json", (folder / "run.json").read_text())
    journal = (folder / "results.jsonl").read_text()
    write("kept/results.jsonl", journal.replace('"seed": 42', '"seed": "42"'))
    complaint = run("runs", "show", "kept", status=3).stderr
    assert "results.jsonl: line 1: 'seed' has the wrong type" in complaint


def test_a_batch_can_be_filtered_and_keeps_its_verdict():
    files = ("--reference", write("r.py", RELU), "--impl", write("good.py", GOOD))
    flags = ("--stages=correctness", "--filter=correct", "--fields=impl,status")
    batch = evaluate(*files, write("bad.py", model("return x")), *flags, status=1)
    assert batch["results"] == [{"impl": "good.py", "status": "success"}]
    assert pick(batch["summary"], "evaluated", "failed") == (2, 1)
    # One evaluation has no main table, and --jsonl prints no table at all.
    assert "give --table" in run("eval", *files, "--filter=correct", status=2).stderr
    run("eval", *files, "--fields=impl", "--jsonl", status=2)
    assert len(json.loads(run("runs", "list", "--json").stdout)["runs"]) == 1


def test_tf32_stays_off_under_a_wider_setting():
    candidate = model(
        "assert torch.backends.cudnn.conv.fp32_precision == 'ieee'\nreturn x.relu()",
        before="torch.backends.fp32_precision = 'tf32'",
    )
    evaluate_all(RELU, {"c": candidate}, "--stages=correctness", status=0)
