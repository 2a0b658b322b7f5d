"""Which code `--arch` chooses for a GPU, and Blackwell's tensor memory."""

import json
import sys
from pathlib import Path

import pytest
from compilers import clang, nvcc
from helpers import HIP_SOURCE, ROOT, hand_written, kernels, only_kernel, pick, tool, write

SHARES = """extern "C" __global__ void __launch_bounds__(256) shares(const float* a, float* o) {
  __shared__ float s[2048];
  s[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  o[threadIdx.x] = s[(threadIdx.x * 7) & 2047];
}"""
ALLOCATES = """extern "C" __global__ void __launch_bounds__(128) allocates(unsigned* out, int n) {
  __shared__ unsigned slot;
  if (threadIdx.x < 32) {
    unsigned at = (unsigned)__cvta_generic_to_shared(&slot);
    asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(at), "r"(COLUMNS));
    asm volatile("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
  }
  __syncthreads();
  out[threadIdx.x] = slot;
  __syncthreads();
  if (threadIdx.x < 32)
    asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(slot), "r"(COLUMNS));
}"""


@pytest.fixture(scope="module")
def fatbin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    others = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in ("86", "90a", "100f", "120f")]
    source = write(folder / "k.cu", SHARES)
    return nvcc(folder / "k.fatbin", source, *others, arch="sm_80", form="-fatbin")[0]


# The rules are those of "Binary Compatibility" and "Feature Availability" in the CUDA programming guide.
@pytest.mark.parametrize(
    ("gpu", "built_for", "runs_on"),
    [
        ("A100", "sm_80", None),
        ("sm_86", "sm_86", None),
        ("RTX-4090", "sm_86", "sm_89"),
        ("H100", "sm_90a", None),
        ("B200", "sm_100f", None),
        ("B300", "sm_100f", "sm_103"),
        ("sm_121", "sm_120f", "sm_121"),
    ],
)
def test_a_gpu_gets_the_nearest_code_that_it_runs(gpu, built_for, runs_on, fatbin):
    assert pick(only_kernel(fatbin, "--arch", gpu), "architecture", "runs_on") == (
        built_for,
        runs_on,
    )


@pytest.mark.parametrize("gpu", ["sm_75", "sm_87", "sm_110", "sm_103a"])
def test_code_does_not_run_on_earlier_parts_other_families_or_tegra(gpu, fatbin):
    assert kernels(fatbin, "--arch", gpu) == []


def test_specific_code_runs_nowhere_else_and_ptx_on_all_that_follows():
    source = write("k.cu", SHARES)
    assert kernels(nvcc("k.cubin", source, arch="sm_100a")[0], "--arch", "B300") == []
    ptx, _ = nvcc("k.ptx", source, arch="sm_80", form="-ptx")
    assert only_kernel(ptx, "--arch", "B300")["runs_on"] == "sm_103"


def test_occupancy_is_that_of_the_gpu_that_runs_the_code():
    """An SM holds 64 warps on sm_80 and 48 on sm_86, and the blocks have 8."""
    cubin, _ = nvcc("k.cubin", write("k.cu", SHARES), arch="sm_80")
    assert only_kernel(cubin)["blocks_per_sm"] == 8
    assert only_kernel(cubin, "--arch", "sm_86")["blocks_per_sm"] == 6


def test_amds_generic_code_runs_on_its_family():
    code, _ = clang("k.co", HIP_SOURCE, "-mcode-object-version=6", arch="gfx9-4-generic")
    assert kernels(code, "--arch", "gfx90a") == []
    found = kernels(code, "--arch", "MI300X")
    assert [kernel["runs_on"] for kernel in found] == 3 * ["gfx942"]
    assert all(kernel["occupancy"] > 0 for kernel in found)


@pytest.mark.parametrize(("columns", "blocks"), [(512, 1), (128, 4), (64, 8)])
def test_tensor_memory_limits_the_blocks_of_an_sm(columns, blocks):
    source = write("k.cu", ALLOCATES)
    cubin, _ = nvcc("k.cubin", source, f"-DCOLUMNS={columns}", arch="sm_100a")
    fields = ("tensor_memory_columns", "blocks_per_sm", "occupancy_limiter")
    assert pick(only_kernel(cubin), *fields) == (columns, blocks, "tensor_memory")
    ptx, _ = nvcc("k.ptx", source, f"-DCOLUMNS={columns}", arch="sm_100a", form="-ptx")
    assert only_kernel(ptx)["tensor_memory_columns"] == columns


def test_tensor_memory_that_is_sized_at_run_time_is_unknown():
    for form in ("-cubin", "-ptx"):
        path, _ = nvcc("k.out", write("k.cu", ALLOCATES), "-DCOLUMNS=n", arch="sm_100a", form=form)
        kernel = only_kernel(path)
        assert kernel["tensor_memory_columns"] is None
        assert any("tensor memory" in note for note in kernel["notes"])


@pytest.mark.parametrize(("tile", "launches"), [("128x128x64", True), ("256x512x16", False)])
def test_tritons_tensor_memory(tile, launches, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", "cache")
    tool(sys.executable, ROOT / "examples/matmul.py", "--arch=sm_100", "--warps=8", "--tile", tile)
    (metadata,) = Path("cache").glob("*/matmul.json")
    columns = json.loads(metadata.read_text())["tmem_size"]
    kernel = only_kernel("cache")
    assert kernel["tensor_memory_columns"] == columns
    assert ("cannot_launch" not in kernel["finding_ids"]) == launches == (columns <= 512)
    if launches:
        bare = write("bare.cubin", metadata.with_suffix(".cubin").read_bytes())
        assert only_kernel(bare)["tensor_memory_columns"] == columns


def test_a_cubin_that_runs_is_kept_beside_ptx_for_the_gpu_itself():
    later = "-gencode=arch=compute_89,code=compute_89"
    path, _ = nvcc("k.fatbin", write("k.cu", SHARES), later, arch="sm_80", form="-fatbin")
    found = {
        pick(kernel, "source_type", "architecture")
        for kernel in kernels(path, "--arch", "RTX-4090")
    }
    assert found == {("cubin", "sm_80"), ("ptx", "sm_89")}


def test_halving_tensor_memory_gives_the_blocks_that_were_promised():
    source = write("k.cu", ALLOCATES)
    whole, half = (
        only_kernel(nvcc("k.cubin", source, f"-DCOLUMNS={n}", arch="sm_100a")[0]) for n in (128, 64)
    )
    assert (
        whole["occupancy_next_step"]
        == f"64 fewer columns of tensor memory gives {half['blocks_per_sm']} blocks"
    )


def test_the_scales_of_a_gfx1250_matrix_instruction_are_low_registers():
    scaled = "v_wmma_scale_f32_16x16x128_f8f6f4 v[48:55], v[0:7], v[184:191], v[48:55], v135, v183"
    formats = "matrix_a_fmt:MATRIX_FMT_FP4 matrix_b_fmt:MATRIX_FMT_FP4"
    body = f"v_mov_b32 v135, 0\nv_mov_b32 v183, 0\ns_set_vgpr_msb 1\n{scaled} {formats}"
    assert (
        only_kernel(hand_written(body, arch="gfx1250", vgprs=264))["vgprs_referenced"] == 3 * 8 + 2
    )
