"""`with kernwright.emulate(...)`. Most cases are in inputs/triton_scenarios.py."""

import json
import os
import re
import subprocess
import sys

import pytest
from eval_helpers import PYTHON
from helpers import ROOT, write

SCENARIOS = ROOT / "tests/inputs/triton_scenarios.py"
ARCHITECTURES = ("gfx942", "gfx950", "gfx1100", "gfx1201")
WORKLOADS = (
    "matmul",
    "fp8_matmul",
    "mxfp4_matmul",
    "flash_attention",
    "softmax",
    "layer_norm",
    "histogram",
)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return os.environ | {
        "PYTHONPATH": os.pathsep.join([str(ROOT / "python"), str(ROOT / "bench")]),
        "TRITON_CACHE_DIR": str(tmp_path_factory.mktemp("triton")),
        "OMP_NUM_THREADS": "1",
    }


@pytest.fixture(scope="module")
def scenario(environment):
    """One Python runs them all, since importing PyTorch and Triton takes seconds."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PYTHON, SCENARIOS], env=environment, cwd="/", **pipes) as server:

        def run(*call):
            print(json.dumps(call), file=server.stdin, flush=True)
            answer = server.stdout.readline()
            assert answer, f"{SCENARIOS.name} ended with status {server.wait()}"
            if failure := json.loads(answer):
                pytest.fail(failure, pytrace=False)

        yield run


@pytest.mark.parametrize(
    "name", re.findall(r"^def test_(\w+)", SCENARIOS.read_text(), re.MULTILINE)
)
def test_scenario(scenario, name):
    scenario(f"test_{name}")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("name", WORKLOADS)
def test_kernel_matches_pytorch(scenario, name, architecture):
    """Each at one of two sizes. `bench/emulator_speed.py sweep` runs every size."""
    turn = WORKLOADS.index(name) + ARCHITECTURES.index(architecture)
    scenario("workload", name, architecture, "aligned" if turn % 2 else "ragged")


def test_importing_the_package_imports_no_framework(environment):
    program = (
        "import sys, kernwright; sys.exit(bool({'triton', 'torch', 'numpy'} & set(sys.modules)))"
    )
    subprocess.run([PYTHON, "-c", program], env=environment, check=True)


def test_example(environment):
    example = ROOT / "examples/emulate_triton.py"
    done = subprocess.run([PYTHON, example], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "out_of_bounds" in done.stdout
    assert "tl.store(y + offsets, result)" in done.stdout


UNCHANGED_TESTS = """
import numpy, triton, triton.language as tl

ARCHITECTURE = triton.runtime.driver.active.get_current_target().arch

@triton.jit
def count(out):
    tl.store(out + tl.arange(0, 64), tl.arange(0, 64))

def test_fits():
    out = numpy.zeros(64, numpy.int32)
    count[1,](out)
    assert (ARCHITECTURE, out[63]) == ("gfx1100", 63)

def test_overruns():
    count[1,](numpy.zeros(63, numpy.int32))
"""


def test_pytest_plugin_with_no_pytorch(environment):
    tests = write("test_unchanged.py", UNCHANGED_TESTS)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "kernwright.pytest_plugin",
        "--emulate=gfx1100",
        tests,
    ]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout, done.stdout + done.stderr
    assert "test_unchanged.py:8: tl.store(" in done.stdout
