"""CPU time of each benchmark's own command, as a ratio to an earlier build in the same run.
Exits 1 if one takes over 5% more time. A group of cases runs only if its input is given."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import evaluation
import profiles
import scaling
import speed
from accuracy import DEFAULT_PROGRAM

import corpus

Words = list["str | Path"]
MOST_RATIO = 1.05
FEWEST_PAIRS = 5
MOST_PAIRS = 301


@dataclass
class Case:
    name: str
    words: Words
    set_up: list[Words] = field(default_factory=list)  # Each program runs these once beforehand.


def kernel_cases(inputs: argparse.Namespace) -> Iterator[Case]:
    if inputs.code_objects:
        small = min(inputs.code_objects.rglob("*.co"), key=lambda file: file.stat().st_size)
        yield Case("analyze, a folder", ["analyze", "--json", inputs.code_objects])
        yield Case("analyze --deep, a folder", ["analyze", "--json", "--deep", inputs.code_objects])
        yield Case("analyze, one small file", ["analyze", "--json", small])
    long = speed.long_kernel(20_000, Path.cwd(), "llvm-mc-22")
    yield Case("analyze, a long kernel", ["analyze", "--json", long])
    if inputs.library:
        yield Case("analyze, a large library", ["analyze", "--json", inputs.library])


def profile_cases(inputs: argparse.Namespace) -> Iterator[Case]:
    for path in inputs.profile:
        yield Case(f"analyze {path.name}", ["analyze", path])
    profiles.write_trace(Path("trace.json"), 100)
    yield Case("analyze, a trace of 100 MB", ["analyze", "trace.json"])


def roofline_cases(inputs: argparse.Namespace) -> Iterator[Case]:
    if not inputs.model:
        return
    one: Words = ["roofline", "llm", inputs.model, "--gpu=MI300X", "--tp=8"]
    yield Case("roofline, one ceiling", [*one, "--json"])
    for form in ("text", "csv", "json"):
        many: Words = [*one, "--conc=1:100", "--isl=128:12800:128", f"--format={form}"]
        yield Case(f"roofline, 10,000 as {form}", many)


def evaluation_cases(inputs: argparse.Namespace) -> Iterator[Case]:
    if not inputs.python:
        return
    Path("problem.py").write_text(evaluation.PROBLEM)
    files = ["--reference=problem.py", "--impl=problem.py"]
    yield Case("eval, one", ["eval", "--target=local", "--python", inputs.python, *files])


def corpus_cases(inputs: argparse.Namespace) -> Iterator[Case]:
    if not inputs.text:
        return
    config = Path(os.environ["XDG_CONFIG_HOME"], "kernwright/corpora.toml")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(f"[large.text]\nfolder = {json.dumps(str(inputs.text))}\n")
    for query in corpus.QUERIES:
        search: Words = ["corpus", "search", "--corpus=large", query]
        yield Case(f"corpus search {query}", search, [["corpus", "download", "large"]])


def gemm_cases(inputs: argparse.Namespace) -> Iterator[Case]:
    if inputs.all_logic:
        yield Case("gemm list, all logic", ["gemm", "list", inputs.all_logic])
    if not inputs.logic:
        return
    build: Words = ["gemm", "build", "--architecture=gfx942", "--skip-unsupported", inputs.logic]
    cold: Words = [*build, "built", "--no-cache"]
    yield Case("gemm build, cold", cold)
    yield Case("gemm build, unchanged", [*build, "built"], [[*build, "built"]])
    yield Case("gemm verify", ["gemm", "verify", "built"], [cold])


def compare(case: Case, old: Path, new: Path, seconds: float) -> bool:
    """The programs take turns, so that a change in the machine's speed falls on both."""

    def time_once(program: Path) -> float:
        # Each program has a cache of its own making, which the other's set-up may replace.
        for words in case.set_up:
            speed.cpu_seconds([program, *words], runs=1)
        return speed.cpu_seconds([program, *case.words], runs=1)

    warm_up = time_once(old) + time_once(new)
    pairs = min(max(round(seconds / warm_up), FEWEST_PAIRS), MOST_PAIRS)
    times: dict[Path, list[float]] = {old: [], new: []}
    for pair in range(pairs):
        for program in (old, new) if pair % 2 == 0 else (new, old):
            times[program].append(time_once(program))
    ratio = statistics.median(ours / theirs for theirs, ours in zip(times[old], times[new]))
    typical_ms = 1000 * statistics.median(times[new])
    verdict = "" if ratio <= MOST_RATIO else "  SLOWER"
    print(f"{case.name:52}{ratio:6.3f}{typical_ms:10.1f} ms{verdict}", flush=True)
    return ratio <= MOST_RATIO


def absolute(text: str) -> Path:
    return Path(text).absolute()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=absolute, help="the earlier build's program")
    parser.add_argument("--kernwright", type=absolute, default=DEFAULT_PROGRAM)
    parser.add_argument("--code-objects", type=absolute, help="a folder of *.co")
    parser.add_argument("--library", type=absolute, help="a large HIP library")
    parser.add_argument("--profile", type=absolute, action="append", default=[])
    parser.add_argument("--model", type=absolute, help="a folder with a config.json")
    parser.add_argument("--python", type=absolute, help="a Python with PyTorch")
    parser.add_argument("--text", type=absolute, help="a folder of manuals and source")
    parser.add_argument("--logic", type=absolute, help="a few gfx942 logic files, to build")
    parser.add_argument("--all-logic", type=absolute, help="many logic files, to list")
    parser.add_argument("--seconds", type=float, default=6, help="to spend on each case")
    parser.add_argument("--only", default="", help="run the cases whose names hold this text")
    inputs = parser.parse_args()
    met = []

    def run_if_chosen(case: Case) -> None:
        if inputs.only in case.name:
            met.append(compare(case, inputs.earlier, inputs.kernwright, inputs.seconds))

    def start_in(folder: str) -> None:
        os.chdir(folder)
        for kind in ("CACHE", "CONFIG", "DATA", "STATE"):
            os.environ[f"XDG_{kind}_HOME"] = f"{folder}/xdg"

    for group in (
        kernel_cases,
        profile_cases,
        roofline_cases,
        evaluation_cases,
        corpus_cases,
        gemm_cases,
    ):
        with tempfile.TemporaryDirectory() as folder:
            start_in(folder)
            for case in group(inputs):
                run_if_chosen(case)
    for name, make in scaling.cases(str(inputs.kernwright)).items():
        if inputs.only not in f"growth: {name}":
            continue
        with tempfile.TemporaryDirectory() as folder:
            start_in(folder)
            run_if_chosen(Case(f"growth: {name}, ×10", [*make(10)]))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
