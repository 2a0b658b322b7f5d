"""`spills > 0` is true exactly where the compiler reports a spill, over a grid of 232 kernels."""

import itertools
import sys
from pathlib import Path

import pytest
from compilers import (
    clang,
    llvm_folded_spills,
    llvm_reach,
    llvm_stated_spills,
    nvcc,
    ptxas_spills,
)
from helpers import ROOT, assemble, kernels, names, pick, tool, write

MATMUL = ROOT / "examples/matmul.py"
PREAMBLE = """
#ifdef __HIP__
#include "mini_hip.h"
#define TIGHT __launch_bounds__(1024, 2) __attribute__((amdgpu_waves_per_eu(8)))
#else
#define THREAD threadIdx.x
#define TIGHT __launch_bounds__(1024, 1)
#endif
"""
LIVE_VALUES = """
  float v[{size}];
  _Pragma("unroll") for (int i = 0; i < {size}; i++) v[i] = a[i * 256 + THREAD];
  _Pragma("nounroll") for (int k = 0; k < n; k++) {{
    float x = a[k];
    _Pragma("unroll") for (int i = 0; i < {size}; i++) v[i] = v[i] * x + v[(i + 7) % {size}];
  }}
  _Pragma("unroll") for (int i = 0; i < {size}; i++) a[i * 256 + THREAD] = v[i];
"""
PRIVATE_ARRAY = """
  float v[{size}];
  _Pragma("nounroll") for (int i = 0; i < {size}; i++) v[i] = a[i * 256 + THREAD];
  v[n] = 3;
  a[THREAD] = v[THREAD % {size}] + v[2];
"""
BODIES = [(LIVE_VALUES, size) for size in (8, 30, 56, 80, 140)] + [(PRIVATE_ARRAY, 200)]


@pytest.fixture
def source():
    parts = [PREAMBLE]
    grid = itertools.product(BODIES, ["__forceinline__", "__noinline__"], ["", "TIGHT"])
    for number, ((body, size), inlining, bounds) in enumerate(grid):
        parts.append(f"__device__ {inlining} void f{number}(float* a, int n) {{")
        parts.append(body.format(size=size) + "}")
        parts.append(f'extern "C" __global__ void {bounds} k{number}(float* a, int n) {{')
        parts.append(f"f{number}(a, n); }}")
    return write("grid.cu", "\n".join(parts))


def by_name(path, *flags):
    return {kernel["kernel_name"]: kernel for kernel in kernels(path, *flags)}


def check_filter(path, spilling, clean):
    assert spilling
    assert clean
    assert set(names(path, "--filter", "spills > 0")) == spilling
    assert set(names(path, "--filter", "spills == 0")) == clean


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"])
def test_amd(arch, source):
    assembly, log = clang("grid.s", source, "-S", arch=arch)
    text = assembly.read_text()
    own = llvm_stated_spills(text)
    called = {name: llvm_folded_spills("".join(llvm_reach(text, name).values())) for name in own}
    spilling = {name for name in own if sum(own[name]) + called[name] > 0}
    assert len(own) == 24
    assert any(called.values())

    for path in (assembly, assemble(assembly, arch)):
        check_filter(path, spilling, set(own) - spilling)
        vgprs = {name: kernel["vgpr_spills"] for name, kernel in by_name(path).items()}
        assert vgprs == {name: own[name][1] + called[name] for name in own}

    # The remarks leave called functions out, so there a kernel's scratch makes its spills unknown.
    logged = by_name(log)
    assert set(names(log, "--filter", "spills > 0")) == {name for name in own if any(own[name])}
    for name, kernel in logged.items():
        if not any(own[name]):
            assert kernel["spills"] == (None if kernel["scratch_bytes"] else 0)
            assert kernel["scratch_bytes"] or name not in spilling


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_100", "sm_120"])
def test_nvidia(arch, source):
    form = "-c" if arch == "sm_90" else "-cubin"
    output, log = nvcc("grid.out", source, arch=arch, form=form)
    reported = ptxas_spills(log.read_text())
    spilling = {name for name, (stores, _) in reported.items() if stores}
    assert len(reported) == 24

    for path in (output, log):
        check_filter(path, spilling, set(reported) - spilling)
        found = by_name(path)
        fields = ("spill_store_bytes", "spill_load_bytes")
        assert {name: pick(found[name], *fields) for name in found} == reported


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201", "sm_80", "sm_90"])
def test_triton(arch, monkeypatch):
    monkeypatch.setenv("TRITON_DUMP_PTXAS_LOG", "1")
    reported = []
    for tile, warps in (("32x32x32", 4), ("64x64x32", 4), ("128x128x32", 1), ("128x256x32", 2)):
        cache = Path(f"{tile}-{warps}")
        monkeypatch.setenv("TRITON_CACHE_DIR", str(cache))
        printed = tool(sys.executable, MATMUL, "--arch", arch, "--tile", tile, "--warps", warps)
        if arch.startswith("sm_"):
            spills = ptxas_spills(printed)["matmul"][0] // 4
        else:
            (assembly,) = cache.glob("*/*.amdgcn")
            spills = sum(llvm_stated_spills(assembly.read_text())["matmul"])
        assert [kernel["spills"] for kernel in kernels(cache)] == [spills]
        reported.append(spills > 0)
    assert set(reported) == {False, True}
