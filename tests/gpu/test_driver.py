"""`analyze` against the driver, on kernels that are compiled here for this GPU."""

import itertools
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from eval_helpers import PYTHON
from gpu_driver import Attribute, CudaDriver, DeviceAttribute, Driver
from helpers import ROOT, kernels, only_kernel, pick, tool, write
from nvrtc import compile_cubin

HERE = Path(__file__).parent
REGISTER_CAPS = (32, 56, 255)
KERNELS = ("tiled", "dynamic", "lookup", "hungry", "caller")
# The larger tile has 256 sums for each NVIDIA thread, which is more than its registers hold.
TILES = ("32x32x32", "128x256x16")


def build_stand_in(machine, folder):
    if machine["triton"] is None or not shutil.which("c++"):
        pytest.skip("the stand-in for the driver needs c++ and Triton's cuobjdump")
    cuobjdump = Path(machine["triton"]["folder"], "backends/nvidia/bin/cuobjdump")
    packages = Path(machine["triton"]["folder"]).parent
    header = next(packages.glob("nvidia/*/include/cuda_occupancy.h"), None)
    if header is None or not cuobjdump.exists():
        pytest.skip("the stand-in for the driver needs the CUDA headers of PyTorch's wheels")
    library = folder / "libcuda.so"
    tool("c++", "-shared", "-fPIC", "-I", header.parent, HERE / "stand_in_driver.cc", "-o", library)
    os.environ["STAND_IN_CUOBJDUMP"] = str(cuobjdump)
    return library


@pytest.fixture(scope="module")
def driver(machine, rehearsal, tmp_path_factory):
    if rehearsal:
        return CudaDriver(build_stand_in(machine, tmp_path_factory.mktemp("driver")))
    if machine["gpu"]["vendor"] == "amd":
        return Driver(machine["hip_library"], "hip")
    return CudaDriver("libcuda.so.1")


@pytest.fixture(scope="module")
def cubins(machine, tmp_path_factory):
    """A folder with kernels.cu under each register cap, and ptxas's log of each by its path."""
    if machine["gpu"]["vendor"] != "nvidia":
        pytest.skip("needs an NVIDIA GPU")
    if machine["nvrtc"] is None:
        pytest.skip("needs NVRTC")
    folder = tmp_path_factory.mktemp("cubins")
    logs = {}
    for cap in REGISTER_CAPS:
        flags = (f"--gpu-architecture={machine['gpu']['architecture']}", f"--maxrregcount={cap}")
        cubin, log = compile_cubin(machine["nvrtc"], (HERE / "kernels.cu").read_text(), *flags)
        logs[str(write(folder / f"{cap}.cubin", cubin))] = log
    return folder, logs


def identity(kernel):
    return pick(kernel, "file_path", "kernel_name")


def analyzed(cubins, *flags):
    return {identity(kernel): kernel for kernel in kernels(cubins[0], *flags)}


@pytest.fixture(scope="module")
def functions(cubins, driver):
    places = itertools.product(cubins[1], KERNELS)
    return {(path, name): driver.load(path, name) for path, name in places}


def resources(driver, function):
    wanted = (Attribute.NUM_REGS, Attribute.SHARED_SIZE_BYTES, Attribute.LOCAL_SIZE_BYTES)
    return tuple(driver.attribute(function, attribute) for attribute in wanted)


def test_registers_shared_memory_and_stack(cubins, functions, driver):
    ours = {
        place: pick(kernel, "registers_per_thread", "shared_bytes", "stack_bytes")
        for place, kernel in analyzed(cubins).items()
    }
    assert ours == {place: resources(driver, function) for place, function in functions.items()}


def test_spills_are_ptxas_own_and_lie_in_local_memory(cubins, functions, driver):
    """The driver knows only local memory, which arrays use too."""
    spilled = {}
    for path, log in cubins[1].items():
        stores = dict(re.findall(r"properties for (\w+)\n.* (\d+) bytes spill stores", log))
        for name in KERNELS:
            reached = ("caller", "callee") if name == "caller" else (name,)
            spilled[path, name] = any(int(stores[function]) > 0 for function in reached)
    found = analyzed(cubins)
    assert {place: kernel["spills"] > 0 for place, kernel in found.items()} == spilled
    assert {name for (_, name), spills in spilled.items() if spills} >= {"hungry", "caller"}
    for place, function in functions.items():
        uses_local_memory = driver.attribute(function, Attribute.LOCAL_SIZE_BYTES) > 0
        assert uses_local_memory or not spilled[place], place


def test_occupancy(cubins, functions, driver):
    most_bytes = driver.device_attribute(DeviceAttribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
    threads_per_sm = driver.device_attribute(DeviceAttribute.MAX_THREADS_PER_MULTIPROCESSOR)
    # Around a half and an eighth of the memory, the reserve and the granule decide a block.
    edges = [most_bytes // share - less for share in (2, 8) for less in (0, 512, 896, 1024)]
    differences, answers = [], set()
    for block, dynamic in itertools.product((32, 96, 256, 640, 1024), (0, *edges, most_bytes)):
        found = analyzed(cubins, "--block-size", block, "--dynamic-shared", dynamic)
        for place, function in functions.items():
            blocks = driver.blocks_per_sm(function, block, dynamic)
            answers.add(blocks)
            theirs = (blocks, pytest.approx(100 * blocks * block / threads_per_sm, abs=0.1))
            ours = pick(found[place], "blocks_per_sm", "occupancy_pct")
            if ours != theirs:
                differences.append((place, block, dynamic, ours, theirs))
    assert differences == []
    assert len(answers) >= 6


@pytest.mark.parametrize("tile", TILES)
def test_a_triton_kernel(tile, machine, triton, driver):
    cache = Path("cache").resolve()
    command = [PYTHON, ROOT / "examples/matmul.py", "--arch", machine["gpu"]["architecture"]]
    tool(*command, "--tile", tile, env={**os.environ, "TRITON_CACHE_DIR": str(cache)})
    is_amd = machine["gpu"]["vendor"] == "amd"
    (code,) = cache.glob("*/matmul.hsaco" if is_amd else "*/matmul.cubin")
    launch = json.loads(code.with_suffix(".json").read_text())
    function = driver.load(code, "matmul")
    registers, static_bytes, local_bytes = resources(driver, function)

    kernel = only_kernel(code.parent)
    if is_amd:
        assert pick(kernel, "vgpr_count", "scratch_bytes") == (registers, local_bytes)
        # It has no arrays, so its scratch holds spills. Those to other registers take none.
        assert kernel["spills"] > 0 or local_bytes == 0
    else:
        assert pick(kernel, "registers_per_thread", "stack_bytes") == (registers, local_bytes)
        block = 32 * launch["num_warps"]
        assert kernel["blocks_per_sm"] == driver.blocks_per_sm(function, block, launch["shared"])
        # This is how Triton counts its `n_spills`.
        assert (kernel["spills"] > 0) == (local_bytes > 0)
    assert kernel["total_shared_bytes"] == static_bytes + launch["shared"]
