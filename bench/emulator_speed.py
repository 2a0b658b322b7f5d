"""The emulator's speed on Triton kernels, as ratios of times taken in one run. It needs PyTorch.

  interpreter  CPU time with checks on, against TRITON_INTERPRET=1
  tinygrad     CPU time against tinygrad's emulator, on the same machine code and inputs
  grid         CPU time of ten times the grid
  jobs         wall time with two threads against one
  sweep        no times: each kernel, architecture and size against PyTorch

CPU time is that of the whole launch, with child processes. Triton's compilation is left out of
ours, as with a warm cache; the interpreter has none. Exits 1 if a result is wrong, if a check
reports a fault, or if a ratio misses its bound.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kernwright
import torch
from triton_workloads import ARCHITECTURES, WORKLOADS, Size, softmax_of

RUNS = 3
LEAST_SPEEDUP_OVER_TINYGRAD = 50
MOST_COST_OF_TEN_TIMES_THE_GRID = 15


def cpu_seconds(work: Callable[[], object]) -> float:
    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    work()
    return now() - start


def wall_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def least_cpu_seconds(work: Callable[[], object]) -> float:
    """The least leaves out the first run's compilation."""
    return min(cpu_seconds(work) for _ in range(RUNS))


def in_child(arguments: list[str | Path], **variables: str) -> Any:
    """The JSON that another Python prints, or else the reason why it failed, as a string."""
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode == 0:
        return json.loads(done.stdout)
    return "".join(done.stderr.splitlines()[-1:])[:200] or f"status {done.returncode}"


def print_interpreter_time(options: argparse.Namespace) -> bool:
    """Triton reads TRITON_INTERPRET as it is imported, so this runs in a child."""
    workload = WORKLOADS[options.kernels[0]](options.arch[0], options.size)
    seconds = least_cpu_seconds(workload.launch)
    workload.check()
    print(seconds)
    return True


def against_interpreter(options: argparse.Namespace) -> bool:
    print("kernel            target   instructions   ours s  interpreter s   ratio")
    ratios: dict[str, list[float]] = {architecture: [] for architecture in options.arch}
    for name in options.kernels:
        arguments = ["interpreted", f"--kernels={name}", f"--size={options.size.value}"]
        theirs = in_child([__file__, *arguments], TRITON_INTERPRET="1")
        if isinstance(theirs, str):
            print(f"{name:17} is left out, as the interpreter cannot run it: {theirs}")
            continue
        for architecture in options.arch:
            workload = WORKLOADS[name](architecture, options.size)
            with kernwright.emulate(architecture, jobs=1) as emulation:
                ours = least_cpu_seconds(workload.launch)
            workload.check()
            ratios[architecture].append(ours / theirs)
            count = emulation.launches[0].instructions_run
            figures = f"{count:12,} {ours:8.3f} {theirs:14.3f} {ours / theirs:7.2f}"
            print(f"{name:17} {architecture:8} {figures}")
    means = {name: statistics.geometric_mean(found) for name, found in ratios.items() if found}
    for architecture, mean in means.items():
        print(f"geometric mean    {architecture:8} {mean:44.2f}")
    return bool(means) and max(means.values()) < 1


def time_tinygrad(name: str, architecture: str, options: argparse.Namespace) -> list[Any]:
    """What two processes found. The second has the first's cache of compiled instructions."""
    script = Path(__file__).with_name("tinygrad_peer.py")
    with tempfile.TemporaryDirectory() as folder:
        return [
            in_child(
                [script, name, architecture, options.size.value],
                PYTHONPATH=os.pathsep.join([str(options.tinygrad), *sys.path]),
                CACHEDB=f"{folder}/cache.db",
                TMPDIR=folder,
            )
            for _ in range(2)
        ]


def against_tinygrad(options: argparse.Namespace) -> bool:
    print("Speedups over tinygrad's first launch with an empty and a full cache, and its second:")
    print("kernel            target     ours s     empty      full    second")
    speedups = []
    for name, architecture in itertools.product(options.kernels, options.arch):
        cold, warm = time_tinygrad(name, architecture, options)
        failures = [found for found in (cold, warm) if isinstance(found, str)]
        if failures:
            print(f"{name:17} {architecture:8} is left out, as it failed: {failures[0]}")
            continue
        ours = min(cold["ours"], warm["ours"])
        ratios = [seconds / ours for seconds in (cold["first"], warm["first"], warm["later"])]
        remark = "" if warm["agree"] else "  left out, as tinygrad's result is not PyTorch's"
        print(f"{name:17} {architecture:8} {ours:8.3f}{columns(ratios)}{remark}", flush=True)
        if warm["agree"]:
            speedups.append(ratios)
    if not speedups:
        return False
    means = [statistics.geometric_mean(column) for column in zip(*speedups)]
    print(f"{'geometric mean':35}{columns(means)}")
    return min(means) >= LEAST_SPEEDUP_OVER_TINYGRAD


def columns(ratios: list[float]) -> str:
    return "".join(f"{ratio:10.1f}" for ratio in ratios)


def ten_times_the_grid(options: argparse.Namespace) -> bool:
    ratios = []
    for architecture in options.arch:
        with kernwright.emulate(architecture, jobs=1):
            small, large = (
                least_cpu_seconds(softmax_of(rows, 781).launch) for rows in (1000, 10000)
            )
        ratios.append(large / small)
        print(
            f"softmax on {architecture}: {small:.3f} s for 1,000 workgroups, "
            f"{large:.3f} s for 10,000, ratio {large / small:.1f}"
        )
    return max(ratios) <= MOST_COST_OF_TEN_TIMES_THE_GRID


def two_threads(options: argparse.Namespace) -> bool:
    all_same = True
    for name, architecture in itertools.product(options.kernels, options.arch):
        seconds, outputs, reports = [], [], []
        for jobs in (1, 2):
            workload = WORKLOADS[name](architecture, options.size)
            with kernwright.emulate(architecture, jobs=jobs) as emulation:
                seconds.append(min(wall_seconds(workload.launch) for _ in range(RUNS)))
            outputs.append(workload.output)
            reports.append((emulation.launches[0].findings, emulation.launches[0].lines))
        same = torch.equal(outputs[0], outputs[1]) and reports[0] == reports[1]
        all_same &= same
        print(
            f"{name:17} {architecture:8} -j 1 {seconds[0]:.3f} s, -j 2 {seconds[1]:.3f} s, "
            f"speedup {seconds[0] / seconds[1]:.2f}{'' if same else ', DIFFERENT RESULTS'}"
        )
    return all_same


def sweep(options: argparse.Namespace) -> bool:
    all_right = True
    sizes = list(Size)[: list(Size).index(options.size) + 1]
    for name, architecture, size in itertools.product(options.kernels, options.arch, sizes):
        workload = WORKLOADS[name](architecture, size)
        try:
            with kernwright.emulate(architecture) as emulation:
                workload.launch()
            workload.check()
            found = sorted({finding["id"] for finding in emulation.launches[0].findings})
            outcome = " ".join(["matches", *found])
            all_right &= set(found) <= {"bank_conflicts", "uncoalesced_access"}
        except (AssertionError, kernwright.KernelError, kernwright.NotEmulatedError) as error:
            outcome = f"FAILS: {error}"
            all_right = False
        print(f"{name:17} {architecture:8} {size.value:9} {outcome}")
    return all_right


PARTS = {
    "interpreter": against_interpreter,
    "tinygrad": against_tinygrad,
    "grid": ten_times_the_grid,
    "jobs": two_threads,
    "sweep": sweep,
    "interpreted": print_interpreter_time,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=PARTS, metavar="PART")
    parser.add_argument("--arch", nargs="+", default=ARCHITECTURES)
    parser.add_argument("--kernels", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    sizes = "ragged, aligned or ordinary; sweep runs those before it too"
    parser.add_argument("--size", type=Size, default=Size.ORDINARY, help=sizes)
    parser.add_argument("--tinygrad", type=Path, help="a checkout of tinygrad")
    options = parser.parse_args()
    if "tinygrad" in options.parts and options.tinygrad is None:
        parser.error("the part tinygrad needs --tinygrad FOLDER")

    # Threads that spin for work would count as either side's time.
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"
    passed = [PARTS[part](options) for part in options.parts]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
