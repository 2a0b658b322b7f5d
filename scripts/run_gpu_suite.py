"""Runs Kernwright's GPU tests and its comparison of timers, and writes the results as Markdown.

Run it with the Python that has PyTorch. It needs no network, and installs nothing. It exits 0 if
the tests passed, 1 if any failed, and 3 if nothing was tested, as when there is no GPU.
"""

# scripts/gpu-suite packs this file as run.py, at the top of the suite.

from __future__ import annotations

import argparse
import datetime
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

SUITE = Path(__file__).resolve().parent
PROGRAM = SUITE / "build/bin/kernwright"


class NotRunError(Exception):
    pass


class Outcome(Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Check:
    name: str
    outcome: Outcome
    reason: str = ""
    details: str = ""


@dataclass
class Results:
    # This stays in the file if the run is killed.
    verdict: str = "**Unfinished.** The run was stopped, and what follows is incomplete."
    facts: dict[str, str | None] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    timer_table: str = ""

    def count(self, outcome: Outcome) -> int:
        return sum(check.outcome is outcome for check in self.checks)


def table(*rows: tuple[str, ...]) -> str:
    """The first row is the header."""
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    cells.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def markdown(results: Results) -> str:
    facts = [(name, value or "-") for name, value in results.facts.items()]
    parts = ["# Results of the GPU suite", results.verdict, table(("Part", "Version"), *facts)]
    if results.checks:
        rows = [(check.name, check.outcome.value, check.reason) for check in results.checks]
        parts += ["## Checks", table(("Check", "Outcome", "Reason"), *rows)]
    if results.timer_table:
        parts += ["## Timers", results.timer_table]
    for check in results.checks:
        if check.outcome is Outcome.FAILED:
            parts += [f"## Failure of {check.name}", f"````\n{check.details.strip()}\n````"]
    return "\n\n".join(parts) + "\n"


def save(results: Results, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.part")
    partial.write_text(markdown(results), encoding="utf-8")
    partial.replace(path)


def output_of(purpose: str, *command: str | Path) -> str:
    try:
        finished = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:
        raise NotRunError(f"{purpose}: {error}") from None
    if finished.returncode != 0:
        lines = finished.stderr.strip().splitlines() or [f"exit status {finished.returncode}"]
        raise NotRunError(f"{purpose}: {lines[-1]}")
    return finished.stdout.strip()


def describe_program() -> dict[str, str | None]:
    return {
        "Program": output_of("The program does not start here", PROGRAM, "--version"),
        "Its SHA-256": hashlib.sha256(PROGRAM.read_bytes()).hexdigest(),
        "Revision of the tests": (SUITE / "REVISION").read_text(),
    }


def describe_machine(machine: Any) -> dict[str, str | None]:
    gpu, triton = machine["gpu"], machine["triton"]
    return {
        "GPU": gpu and f"{gpu['name']} ({gpu['architecture']})",
        "Driver": machine["driver"],
        "CUDA or HIP": machine["runtime"],
        "Python": machine["python"],
        "PyTorch": machine["torch"],
        "Triton": triton and triton["version"],
    }


def read_check(case: ElementTree.Element) -> Check:
    name = f"`{case.get('name')}`"
    for tag, outcome in (
        ("failure", Outcome.FAILED),
        ("error", Outcome.FAILED),
        ("skipped", Outcome.SKIPPED),
    ):
        entry = case.find(tag)
        if entry is not None:
            reason = entry.get("message", "").partition("\n")[0]
            return Check(name, outcome, reason[:200], entry.text or "")
    return Check(name, Outcome.PASSED)


def run_tests(flags: list[str], scratch: Path) -> list[Check]:
    report = scratch / "tests.xml"
    command = [sys.executable, "runner", "-v", "-ra", "--tb=short", "tests/gpu", *flags]
    command += [f"--junit-xml={report}", f"--basetemp={scratch / 'tests'}"]
    status = subprocess.run(command, cwd=SUITE).returncode
    checks = []
    if report.exists():
        checks = [read_check(case) for case in ElementTree.parse(report).iter("testcase")]
    has_failure = any(check.outcome is Outcome.FAILED for check in checks)
    nothing_selected = 5
    if status not in (0, nothing_selected) and not has_failure:
        reason = f"It ended early, with exit status {status}."
        checks.append(Check("pytest", Outcome.FAILED, reason, reason))
    return checks


def run_timers(flags: list[str], results: Results, output: Path) -> Check:
    """The table is saved as it grows, because the largest size may outlast a rented machine."""
    command = [sys.executable, str(SUITE / "bench/gpu_timers.py"), *flags]
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as timers:
            for line in timers.stdout or []:
                print(line, end="", flush=True)
                results.timer_table += line
                save(results, output)
        results.timer_table = results.timer_table.strip()
        if timers.returncode == 0:
            return Check("Timers", Outcome.PASSED, "The times are recorded, and not judged.")
        errors.seek(0)
        reason = f"It ended with exit status {timers.returncode}."
        return Check("Timers", Outcome.FAILED, reason, errors.read() or reason)


def run_suite(arguments: argparse.Namespace, results: Results, scratch: Path) -> None:
    results.facts.update(describe_program())
    description = scratch / "machine.json"
    probe = SUITE / "tests/gpu/machine.py"
    output_of("This Python has no working PyTorch", sys.executable, probe, description)
    machine = json.loads(description.read_text())
    results.facts.update(describe_machine(machine))
    if machine["gpu"] is None and not arguments.rehearse:
        advice = "`--rehearse` runs the suite on the CPU."
        raise NotRunError(f"PyTorch {machine['torch']} finds no GPU. {advice}")
    output_of(
        "The packed pytest (for Python 3.10 and later) does not start",
        sys.executable,
        SUITE / "runner",
        "--version",
    )
    save(results, arguments.output)

    mode = ["--rehearse"] if arguments.rehearse else []
    results.checks = run_tests([*mode, f"--machine={description}", "-k", arguments.k], scratch)
    save(results, arguments.output)
    if arguments.no_timers:
        results.checks.append(Check("Timers", Outcome.SKIPPED, "--no-timers"))
    elif machine["triton"] is None:
        results.checks.append(Check("Timers", Outcome.SKIPPED, "needs Triton"))
    else:
        results.checks.append(run_timers(mode, results, arguments.output))


def conclude(arguments: argparse.Namespace, results: Results) -> tuple[str, int]:
    """The verdict, and the exit status."""
    counts = ", ".join(f"{results.count(outcome)} {outcome.value}" for outcome in Outcome)
    if arguments.k:
        counts += f", of the tests that `-k {arguments.k}` selects"
    has_failure = results.count(Outcome.FAILED) > 0
    if not has_failure and results.count(Outcome.PASSED) == 0:
        return f"**Not run.** Nothing was checked: {counts}.", 3
    word = "Failed" if has_failure else "Passed"
    if arguments.rehearse:
        verdict = f"**{word} a rehearsal on the CPU**, which says nothing about a GPU: {counts}."
    else:
        verdict = f"**{word} on {results.facts['GPU']}**: {counts}."
    return verdict, int(has_failure)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="use the CPU and a stand-in driver")
    parser.add_argument("-k", default="", metavar="WORDS", help="only these tests, as in pytest")
    parser.add_argument("--no-timers", action="store_true", help="leave out the timers")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("gpu-results.md"), help="default: gpu-results.md"
    )
    arguments = parser.parse_args()
    # The machine's own plugins and options are for its own pytest.
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    os.environ.update(
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        KERNWRIGHT_TEST_BINARY=str(PROGRAM),
        KERNWRIGHT_TEST_PYTHON=sys.executable,
    )
    results = Results(facts={"Date": datetime.date.today().isoformat()})
    try:
        save(results, arguments.output)  # An older run's verdict must not outlive this start.
    except OSError as error:
        print(f"error: cannot write {arguments.output}: {error}", file=sys.stderr)
        return 3
    with tempfile.TemporaryDirectory() as scratch:
        try:
            run_suite(arguments, results, Path(scratch))
            results.verdict, status = conclude(arguments, results)
        except NotRunError as error:
            results.verdict, status = f"**Not run.** {error}", 3
    save(results, arguments.output)
    print(f"\n{results.verdict.replace('**', '')}\nThe results are in {arguments.output}")
    return status


if __name__ == "__main__":
    sys.exit(main())
