"""`eval` on a GPU. A rehearsal runs the same candidates on the CPU, whose streams do nothing."""

import re

import pytest
from eval_helpers import environment, evaluate_all, model, outcome, reference
from eval_suite import CALL_TRITON, PROBLEMS, TRITON

STREAM = "side = torch.cuda.Stream()"
ON_SIDE = (
    "side.wait_stream(torch.cuda.current_stream())\nwith torch.cuda.stream(side):\n    y = x @ x\n"
)
KERNEL = '''
from torch.utils.cpp_extension import load_inline
SOURCE = """
__global__ void relu_kernel(const float* x, float* y, long n) {
  long i = blockIdx.x * 256L + threadIdx.x;
  if (i < n) y[i] = fmaxf(x[i], 0.f);
}
torch::Tensor relu(torch::Tensor x) {
  auto y = torch::empty_like(x);
  relu_kernel<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
  return y;
}
"""
own = load_inline("own", "torch::Tensor relu(torch::Tensor x);", SOURCE, functions=["relu"])
'''


@pytest.fixture
def judge(rehearsal):
    def on_gpu(problem, candidates, status):
        return evaluate_all(problem, candidates, "--timing-seconds=1", status=status, device="gpu")

    def on_cpu(problem, candidates, status):
        sources = {
            name: re.sub(r"torch\.cuda\.(?=Stream|stream|current_stream)", "torch.cpu.", source)
            for name, source in candidates.items()
        }
        return evaluate_all(problem, sources, status=status)

    return on_cpu if rehearsal else on_gpu


def test_streams_and_precision(judge, machine, rehearsal):
    side = 64 if rehearsal else 4096
    results = judge(
        reference("return x @ x", f"torch.randn({side}, {side})"),
        {
            "joined": model(
                ON_SIDE + "torch.cuda.current_stream().wait_stream(side)\nreturn y", before=STREAM
            ),
            "unjoined": model(ON_SIDE + "return y", before=STREAM),
            "new_stream": model(f"{STREAM}\n{ON_SIDE}return y"),
            "patched_events": model(
                "return x @ x", before="torch.cuda.Event.elapsed_time = lambda *_: 0.001"
            ),
            "half": model("return (x.half() @ x.half()).float()"),
        },
        status=1,
    )
    left_running = "correct" if rehearsal else "streams"
    assert {name: outcome(result) for name, result in results.items()} == {
        "joined": "correct",
        "unjoined": left_running,
        "new_stream": left_running,
        "patched_events": "tampering",
        "half": "mismatch",
    }
    if not rehearsal:
        assert results["joined"]["speedup"] == pytest.approx(1, abs=0.1)
        assert results["joined"]["device"]["name"] == machine["gpu"]["name"]


def check_own_kernel(judge, rehearsal, candidate):
    (result,) = judge(PROBLEMS["relu"], {"own": candidate}, status=0).values()
    assert any("relu_kernel" in name for name in result["dispatch"]["candidate"]["own_kernels"])
    if not rehearsal:  # Triton's interpreter compiles nothing.
        (kernel,) = result["kernels"]
        assert kernel["architecture"].startswith(result["device"]["architecture"])


def test_an_extension_runs_and_is_analyzed(judge, machine, rehearsal, monkeypatch):
    if machine["missing_for_extensions"]:
        pytest.skip(f"needs {machine['missing_for_extensions']}")
    monkeypatch.setenv("PATH", environment()["PATH"])  # ninja may lie beside that Python.
    check_own_kernel(judge, rehearsal, model("return own.relu(x)", before=KERNEL))


def test_a_triton_kernel_runs_and_is_analyzed(judge, triton, rehearsal):
    check_own_kernel(judge, rehearsal, model(CALL_TRITON, before=TRITON))


def test_data_that_fits_in_l2_is_no_faster_for_having_been_read_last(judge):
    weights = "self.w = torch.nn.Parameter(torch.randn(1024, 1024))"
    problem = reference("return self.w @ x", "torch.randn(1024)", init=weights)
    (result,) = judge(
        problem,
        {"prefetches": model("y = self.w @ x\nself.w.sum()\nreturn y", init=weights)},
        status=0,
    ).values()
    assert result["speed_verdict"] != "faster"
