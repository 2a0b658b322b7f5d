import os
import sys

import pytest
from eval_helpers import PYTHON
from gemm_helpers import compile_gemm
from helpers import ROOT, compile_hip, compile_triton, nvidia_tool, tool, write
from real_data import RealData
from roofline_helpers import TOY_GPU
from servers import slurm_cluster, ssh_server

pytest_plugins = ["isolation", "strict_skips", "traffic_helpers"]


@pytest.fixture(scope="session")
def shared_data():
    return RealData()


@pytest.fixture(scope="session")
def rocrand():
    return ROOT / tool(ROOT / "scripts" / "fetch-rocrand").strip()


@pytest.fixture(scope="session")
def code_object(tmp_path_factory):
    """The three kernels of inputs/kernels.hip, for gfx942."""
    return compile_hip(tmp_path_factory.mktemp("hip") / "kernels.hsaco", "gfx942")


@pytest.fixture(scope="session")
def cubin(tmp_path_factory):
    path = tmp_path_factory.mktemp("cuda") / "kernels.cubin"
    tool(nvidia_tool("nvcc"), "-cubin", "-arch=sm_90", ROOT / "tests/inputs/kernels.cu", "-o", path)
    return path


@pytest.fixture(scope="session")
def triton_cache(tmp_path_factory):
    """One matmul for each target. Only that for gfx1201 spills."""
    cache = tmp_path_factory.mktemp("triton")
    for architecture, tile in (
        ("gfx942", "128x128x64"),
        ("gfx950", "64x64x32"),
        ("gfx1201", "128x256x64"),
        ("sm_90", "64x64x32"),
    ):
        compile_triton(cache, "--arch", architecture, "--tile", tile)
    return cache


@pytest.fixture
def flydsl_command(tmp_path, monkeypatch):
    linker = tmp_path / "rocm/llvm/bin/ld.lld"
    linker.parent.mkdir(parents=True)
    linker.symlink_to(tool("sh", "-c", "command -v ld.lld-22").strip())
    for name, value in {
        "ARCH": "gfx942",
        "COMPILE_ONLY": "1",
        "FLYDSL_RUNTIME_ENABLE_CACHE": "0",
        "ROCM_PATH": tmp_path / "rocm",
    }.items():
        monkeypatch.setenv(name, str(value))
    return [sys.executable, ROOT / "tests/inputs/flydsl_program.py"]


@pytest.fixture
def toy_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNWRIGHT_GPUS", str(write(tmp_path / "toy-gpu.toml", TOY_GPU)))


@pytest.fixture(scope="session")
def slurm(tmp_path_factory):
    with slurm_cluster(tmp_path_factory.mktemp("slurm")) as config:
        yield config


@pytest.fixture(scope="session")
def ssh(tmp_path_factory):
    path = f"{os.path.dirname(PYTHON)}:/usr/bin:/bin"
    with ssh_server(tmp_path_factory.mktemp("ssh"), {"PATH": path}) as server:
        yield server


@pytest.fixture(scope="session")
def gemm_code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gemm")
    return {arch: compile_gemm(folder, arch) for arch in ("gfx942", "gfx90a")}
