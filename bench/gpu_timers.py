"""Sets the times of `eval` beside those of CUPTI and of Triton's do_bench, as a Markdown table.

All three time (x + 1).relu() in PyTorch, and one Triton kernel that fuses it. They measure
different intervals: CUPTI only the kernels, do_bench with the launch hidden behind a cache flush,
and `eval` from an idle device. So the table shows from what size they agree. Run it in a Python
with PyTorch and Triton. It exits 1 if an evaluation fails, and 3 if there is no GPU.
"""

from __future__ import annotations

import argparse
import functools
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

DEFAULT_PROGRAM = Path(__file__).resolve().parent.parent / "build/bin/kernwright"
GPU_SIZES = [2**14, 2**20, 2**24, 2**28]
REHEARSAL_SIZES = [2**10]

REFERENCE = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return (x + 1).relu()

def get_inputs():
    return [torch.randn({elements})]

def get_init_inputs():
    return []
"""
CANDIDATE = """
import torch
import triton
import triton.language as tl

@triton.jit
def fused(x, y, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.maximum(tl.load(x + at, mask=at < count) + 1, 0.0), mask=at < count)

class ModelNew(torch.nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        fused[(triton.cdiv(x.numel(), 1024),)](x, y, x.numel(), 1024)
        return y
"""


class EvaluationError(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    timer: str
    reference_us: float
    candidate_us: float
    speedup: float


def evaluate(program: Path, reference: Path, candidate: Path, device: str) -> Any:
    command = [str(program), "eval", "--json", f"--device={device}", f"--python={sys.executable}"]
    command += [f"--reference={reference}", f"--impl={candidate}"]
    if device == "cpu":
        command.append("--timing-seconds=0.05")
    finished = subprocess.run(command, capture_output=True, text=True)
    if not finished.stdout:
        raise EvaluationError(f"exit status {finished.returncode}: {finished.stderr}")
    result = json.loads(finished.stdout)
    if result["status"] != "success":
        raise EvaluationError(result["error"]["message"])
    return result


def timings_of(result: Any) -> list[Timing]:
    """Those of `eval`, and of the one call that it traced if the trace holds kernels."""
    reference_us = 1000 * result["reference_runtime_ms"]
    timings = [Timing("`eval`", reference_us, 1000 * result["runtime_ms"], result["speedup"])]
    reference_us, candidate_us = (
        sum(kernel["total_us"] for kernel in result["dispatch"][side]["kernels"])
        for side in ("reference", "candidate")
    )
    if reference_us and candidate_us:
        tracer = "ROCm's tracer" if torch.version.hip else "CUPTI"
        timings.append(Timing(tracer, reference_us, candidate_us, reference_us / candidate_us))
    return timings


def load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def median_us(call: Callable[[], object], device: str) -> float:
    if device == "cpu":
        return 1e6 * statistics.median(timeit.repeat(call, number=1, repeat=5))
    from triton.testing import do_bench

    return 1000 * float(do_bench(call, return_mode="median"))


def time_directly(reference: Path, candidate: Path, device: str) -> Timing:
    problem = load(reference)
    (tensor,) = problem.get_inputs()
    tensor = tensor.to("cpu" if device == "cpu" else "cuda")
    reference_us = median_us(functools.partial(problem.Model(), tensor), device)
    candidate_us = median_us(functools.partial(load(candidate).ModelNew(), tensor), device)
    timer = "`timeit`" if device == "cpu" else "`do_bench`"
    return Timing(timer, reference_us, candidate_us, reference_us / candidate_us)


def compare(program: Path, folder: Path, elements: int, device: str) -> list[Timing]:
    reference = folder / f"problem{elements}.py"
    reference.write_text(REFERENCE.format(elements=elements))
    candidate = folder / "candidate.py"
    candidate.write_text(CANDIDATE)
    timings = timings_of(evaluate(program, reference, candidate, device))
    if device == "gpu" and len(timings) == 1:
        print(f"| {elements:,} | The trace holds no kernels | - | - | - |")
    timings.append(time_directly(reference, candidate, device))
    torch.cuda.empty_cache()  # The next evaluation needs the memory.
    return timings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="on the CPU, which proves nothing")
    parser.add_argument("--elements", type=int, nargs="+", help="the sizes to time")
    parser.add_argument("--kernwright", type=Path, default=DEFAULT_PROGRAM)
    arguments = parser.parse_args()
    if arguments.rehearse:
        os.environ["TRITON_INTERPRET"] = "1"
        device, sizes = "cpu", REHEARSAL_SIZES
    elif torch.cuda.is_available():
        device, sizes = "gpu", GPU_SIZES
    else:
        print(f"error: PyTorch {torch.__version__} finds no GPU", file=sys.stderr)
        return 3
    print("| Elements | Timer | PyTorch, µs | Triton, µs | Speed-up |\n|--:|---|--:|--:|--:|")
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        # Neither the runs nor the kernels are worth keeping.
        os.environ.update(XDG_DATA_HOME=folder, TRITON_CACHE_DIR=f"{folder}/triton")
        for elements in arguments.elements or sizes:
            try:
                timings = compare(arguments.kernwright, Path(folder), elements, device)
            except EvaluationError as error:
                message = " ".join(str(error).split())
                print(f"| {elements:,} | `eval` failed: {message} | - | - | - |", flush=True)
                status = 1
                continue
            for each in timings:
                times = f"{each.reference_us:.1f} | {each.candidate_us:.1f}"
                print(f"| {elements:,} | {each.timer} | {times} | {each.speedup:.2f} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
