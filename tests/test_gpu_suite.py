"""The packed GPU suite, away from the checkout, in a Python that has PyTorch and no pytest."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from eval_helpers import PYTHON
from helpers import BINARY, ROOT, tool, write

PACK = ROOT / "scripts/gpu-suite"
# A container may forbid new namespaces. The suite then runs with whatever network there is.
OFFLINE = ["unshare", "--map-root-user", "--net"]
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    program = Path(shutil.copy(BINARY, folder / "kernwright"))
    if program.stat().st_size > 56 << 20:
        # A build with symbols or sanitizers leaves no room for pytest, so a script stands for it.
        write(program, f'#!/bin/sh\nexec "{BINARY.resolve()}" "$@"\n')
    write(folder / "THIRD-PARTY-NOTICES.txt", "notices")
    tool(PACK, program, "-o", folder / "suite.tar.gz")
    program.unlink()
    tool("tar", "xf", "suite.tar.gz", cwd=folder)
    return folder / "kernwright-gpu-suite"


def run_suite(suite, *flags, status, python=(PYTHON,)):
    can_go_offline = subprocess.run([*OFFLINE, "true"], capture_output=True).returncode == 0
    prefix = OFFLINE if can_go_offline else []
    environment = {"PATH": os.environ["PATH"], "HOME": os.getcwd(), **NO_GPU}
    finished = subprocess.run(
        [*prefix, *python, suite / "run.py", *flags],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == status, finished.stdout + finished.stderr
    return Path("gpu-results.md").read_text()


def test_a_rehearsal(suite):
    assert (suite / "THIRD-PARTY-NOTICES.txt").read_text() == "notices"
    results = run_suite(suite, "--rehearse", status=0)
    assert "**Passed a rehearsal on the CPU**, which says nothing about a GPU" in results
    outcomes = dict(re.findall(r"\| `(test_.*)` \| (\w+) \|", results))
    assert outcomes.pop("test_an_extension_runs_and_is_analyzed") == "skipped"
    assert set(outcomes.values()) == {"passed"}
    assert {"test_occupancy", "test_streams_and_precision"} <= set(outcomes)
    assert re.findall(r"\| 1,024 \| `(\w+)` \| \d", results) == ["eval", "timeit"]


def test_a_wrong_answer_fails_it(suite):
    copy = shutil.copytree(suite, Path("suite").resolve())
    miscount = """sed 's/"registers_per_thread": /&1/'"""
    write(copy / "build/bin/kernwright", f'#!/bin/sh\n"{BINARY.resolve()}" "$@" | {miscount}\n')
    results = run_suite(copy, "--rehearse", "--no-timers", "-k", "registers", status=1)
    assert "0 passed, 1 failed, 1 skipped, of the tests that `-k registers` selects" in results
    assert "## Failure of `test_registers_shared_memory_and_stack`" in results


def test_no_gpu_is_no_pass(suite):
    write("gpu-results.md", "**Passed** last week")
    results = run_suite(suite, status=3)
    assert re.search(r"\*\*Not run.\*\* PyTorch \S+ finds no GPU", results)
    assert "Passed" not in results


def test_no_pytorch_is_no_pass(suite):
    python = write("site/torch.py", "raise ImportError('libcudart is missing')").parent.resolve()
    results = run_suite(suite, status=3, python=("env", f"PYTHONPATH={python}", PYTHON))
    assert "no working PyTorch: ImportError: libcudart is missing" in results


def test_pytest_alone_does_not_pass_without_a_gpu():
    machine = write("machine.json", '{"gpu": null, "torch": "2.16"}').resolve()
    command = [ROOT / ".venv/bin/pytest", "-q", "tests/gpu", f"--machine={machine}"]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 3
    assert "PyTorch 2.16 finds no GPU. Nothing was tested." in finished.stdout


@pytest.mark.parametrize(
    ("size", "message"), [(None, "big does not exist"), (62 << 20, "must stay under 64 MiB")]
)
def test_a_missing_or_oversized_program_is_refused(size, message):
    if size:
        os.truncate(write("big", ""), size)
    finished = subprocess.run([PACK, "big", "-o", "out/s.tar.gz"], capture_output=True, text=True)
    assert finished.returncode == 3
    assert message in finished.stderr
    assert list(Path("out").glob("*")) == []
