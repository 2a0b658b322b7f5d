"""Each command's CPU time on a generated input, and on one ten times its size.

Exits 1 if one costs more than 15 times as much. Traces, kernels' length, rooflines and the manuals
have their own benchmarks.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from accuracy import DEFAULT_PROGRAM
from speed import cpu_seconds

Maker = Callable[[int], list[str]]


def write(name: str, text: str) -> str:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def saved(count: int, prefix: str = "k") -> str:
    kernel = {"architecture": "gfx942", "vendor": "amd", "source_type": "code_object"}
    kernels = [
        kernel | {"kernel_name": f"{prefix}{i}", "vgpr_count": i % 256} for i in range(count)
    ]
    return write(f"{prefix}.json", json.dumps({"schema_version": 1, "kernels": kernels}))


def counters(count: int) -> str:
    heading = (
        "Dispatch_Id,Agent_Id,Kernel_Name,Grid_Size,Workgroup_Size,Counter_Name,Counter_Value\n"
    )
    rows = (f"{i},0,k{i // 4},{256 * (1 + i % 4)},256,FETCH_SIZE,{i}\n" for i in range(count))
    return write("counters.csv", heading + "".join(rows))


def ncu(count: int) -> str:
    heading = "ID,Kernel Name,Section Name,Metric Name,Metric Unit,Metric Value\n"
    rows = (
        f"{i},k{i // 4},GPU Speed Of Light Throughput,Duration,us,{i}.50\n" for i in range(count)
    )
    return write("ncu.csv", heading + "".join(rows))


def sizes(count: int, side: int) -> str:
    """One kernel at `count` grid sizes. The two sides share none, and one has five more."""
    heading = "ID,Kernel Name,Block Size,Grid Size,CC,gpu__time_duration.sum\n,,,,,us\n"
    rows = (
        f'{i},k,"(256, 1, 1)","({2 * i + side + 1}, 1, 1)",9.0,10.25\n'
        for i in range(count + 5 * side)
    )
    return write(f"sizes{side}.csv", heading + "".join(rows))


def traces(folder: str, ranks: int) -> str:
    event = {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 0, "dur": 1}
    for rank in range(ranks):
        write(f"{folder}/{folder}_rank{rank}.json", json.dumps({"traceEvents": [event]}))
    return folder


def configurations(count: int) -> str:
    """An autotuner's kernels of one name, of which only the first fits the launches of `sizes`."""
    kernel = {"kernel_name": "k", "architecture": "sm_90", "vendor": "nvidia"}
    kernels = [kernel | {"max_workgroup_size": 128 if i else 256} for i in range(count)]
    return write("tuned.json", json.dumps({"schema_version": 1, "kernels": kernels}))


def logic(solutions: int, sizes: int) -> str:
    solution = {"MatrixInstruction": [16, 16, 16, 1, 1, 1, 1, 1, 1], "DepthU": 16}
    document = {
        "ArchitectureName": "gfx942",
        "ProblemType": {
            "DataType": 4,
            "ComputeDataType": 0,
            "HighPrecisionAccumulate": 1,
            "TransposeB": 0,
        },
        "Solutions": [solution] * solutions,
        "ExactLogic": [
            [[1 + i // 50, 1 + i % 50, 1, 64], [i % solutions, 0]] for i in range(sizes)
        ],
        "LibraryType": "GridBased",
    }
    return write("logic.yaml", json.dumps(document))


def log(count: int) -> str:
    return write("log", "".join(f"hipblaslt-bench -m {i + 1} -n 8 -k 64\n" for i in range(count)))


def cases(program: str) -> dict[str, Maker]:
    def library(count: int) -> str:
        command = [program, "gemm", "build", logic(count, count), "out", "--no-cache"]
        subprocess.run(command, check=True, capture_output=True)
        return "out"

    def notes(count: int) -> str:
        for i in range(count):
            write(f"notes/{i}.md", f"# Wave {i}\n\n" + f"lane{i} bank conflict " * 200)
        write("xdg/kernwright/corpora.toml", f'[own.notes]\nfolder = "{Path("notes").resolve()}"')
        return "own"

    def targets(count: int) -> str:
        for i in range(count):
            write(f"xdg/kernwright/targets/t{i}.toml", 'type = "local"')
        return "list"

    return {
        "analyze, 2,000 saved kernels": lambda n: ["analyze", saved(2000 * n)],
        "analyze as HTML": lambda n: ["analyze", saved(2000 * n), "--format=html"],
        "analyze, 2,000 AMD dispatches": lambda n: ["analyze", counters(2000 * n)],
        "analyze, 2,000 ncu launches": lambda n: ["analyze", ncu(2000 * n)],
        "diff, 2,000 kernels": lambda n: ["diff", saved(2000 * n), saved(2000 * n)],
        "diff, all renamed": lambda n: ["diff", saved(2000 * n), saved(2000 * n, "other")],
        "diff, 2,000 launches": lambda n: ["diff", ncu(2000 * n), ncu(2000 * n)],
        "diff, 2,000 sizes of one kernel": lambda n: [
            "diff",
            sizes(2000 * n, 0),
            sizes(2000 * n, 1),
        ],
        "diff, 500 ranks": lambda n: ["diff", traces("old", 500 * n), traces("new", 500 * n)],
        "join, 2,000 launches to 500 kernels": lambda n: [
            "analyze",
            sizes(2000 * n, 0),
            configurations(500 * n),
        ],
        "gemm list, 10,000 sizes": lambda n: ["gemm", "list", logic(100 * n, 10000 * n)],
        "gemm explain, 200 calls": lambda n: [
            "gemm",
            "explain",
            logic(100, 1000),
            "--log",
            log(200 * n),
        ],
        "gemm build, 500 solutions": lambda n: [
            "gemm",
            "build",
            logic(500 * n, 500 * n),
            "out",
            "--no-cache",
        ],
        "gemm check": lambda n: ["gemm", "check", library(500 * n)],
        "gemm verify, 100 solutions": lambda n: ["gemm", "verify", library(100 * n)],
        "corpus sync, 200 files": lambda n: ["corpus", "sync", notes(200 * n)],
        "target list, 100 targets": lambda n: ["target", targets(100 * n)],
        "sweep, 20 trials": lambda n: [
            "sweep",
            f"--param=A=1:{20 * n}",
            "--minimize=seconds",
            "--",
            "true",
            "{A}",
        ],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernwright", type=Path, default=DEFAULT_PROGRAM)
    parser.add_argument("--only", default="", help="run the cases whose names hold this text")
    arguments = parser.parse_args()
    program = str(arguments.kernwright.resolve())
    worst = 0.0
    for name, make in cases(program).items():
        if arguments.only not in name:
            continue
        seconds = []
        for size in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                for kind in ("CACHE", "CONFIG", "DATA", "STATE"):
                    os.environ[f"XDG_{kind}_HOME"] = f"{folder}/xdg"
                seconds.append(cpu_seconds([program, *make(size)], 3))
                os.chdir("/")
        worst = max(worst, seconds[1] / seconds[0])
        print(f"{name}: {seconds[0]:.3f} s, and {seconds[1] / seconds[0]:.1f} times that")
    return 0 if worst <= 15 else 1


if __name__ == "__main__":
    sys.exit(main())
