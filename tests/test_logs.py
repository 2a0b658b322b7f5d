"""The logs of ptxas and of clang's resource remarks."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import triton
from compilers import INPUTS, clang, nvcc, ptxas_spills
from helpers import HIP_SOURCE, kernels, only_kernel, pick, problem, report, run, write

FIGURES = ("kernel_name", "vgpr_count", "agpr_count", "sgpr_count", "scratch_bytes", "lds_bytes")


def test_the_log_of_tritons_ptxas_for_blackwell():
    ptx, _ = nvcc("k.ptx", INPUTS / "spill.cu", arch="sm_100", form="-ptx")
    ptxas = Path(triton.__file__).parent / "backends/nvidia/bin/ptxas-blackwell"
    command = [ptxas, "-v", "-arch=sm_100", ptx, "-o", "k.cubin"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert log.startswith("ptxas-blackwell info")
    for path in (write("build.log", log), "k.cubin"):
        kernel = only_kernel(path)
        assert pick(kernel, "architecture", "registers_per_thread") == ("sm_100", 64)
        assert pick(kernel, "spill_store_bytes", "spill_load_bytes") == ptxas_spills(log)["outer"]


def test_a_warning_about_spills_is_one_record_with_or_without_the_rest():
    _, log = nvcc("k.cubin", INPUTS / "spill.cu", "-Xptxas=--warn-on-spills")
    stores, _ = ptxas_spills(log.read_text())["outer"]
    (warning,) = [line for line in log.read_text().splitlines() if "ptxas warning" in line]
    assert pick(only_kernel(log), "spill_store_bytes", "registers_per_thread") == (stores, 64)
    alone = write("logs/warning.log", warning + "\n").parent
    assert pick(only_kernel(alone), "spill_store_bytes", "registers_per_thread") == (stores, None)
    run("analyze", alone, "--fail-on", "spills > 0", status=1)


def test_a_log_without_timings_still_tells_copies_from_functions_apart():
    def without_timings(*flags):
        _, log = nvcc("k.cubin", INPUTS / "spill.cu", "-DINLINING=__noinline__", *flags)
        return only_kernel(write("old.log", re.sub(r".*Compile time.*\n", "", log.read_text())))

    assert without_timings()["spills"] > 0
    assert without_timings("-rdc=true", "-maxrregcount=64")["spills"] is None


def test_a_callee_in_the_midst_of_another_compile_is_given_to_nobody():
    _, log = nvcc("k.cubin", INPUTS / "spill.cu", "-DINLINING=__noinline__")
    lines = log.read_text().splitlines(keepends=True)
    other = [line.replace("outer", "other") for line in lines[1:5]]
    mixed = write("mixed.log", "".join(lines[:-2] + other[:3] + lines[-2:] + other[3:]))
    assert [kernel["spills"] for kernel in kernels(mixed)] == [None, None]


def test_a_log_that_is_cut_in_a_callee_is_a_problem():
    _, log = nvcc("k.cubin", INPUTS / "spill.cu", "-DINLINING=__noinline__")
    lines = log.read_text().splitlines(keepends=True)
    assert "cut" in problem(write("cut.log", "".join(lines[:-1])))


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx950"])
def test_remarks_agree_with_the_code_object(arch):
    code, log = clang("k.co", HIP_SOURCE, arch=arch)
    logged = kernels(log, "--arch", arch, "--workgroup-size", 256)
    compiled = kernels(code, "--workgroup-size", 256)
    for field in (*FIGURES, "occupancy"):
        assert [kernel[field] for kernel in logged] == [kernel[field] for kernel in compiled], field
    stated = re.findall(r"Occupancy \[waves/SIMD\]: (\d+)", log.read_text())
    assert [kernel["compiler_occupancy"] for kernel in kernels(log)] == list(map(int, stated))


def test_remarks_take_their_target_from_the_command_in_the_log():
    _, log = clang("k.co", HIP_SOURCE, "-fcolor-diagnostics")
    assert {kernel["architecture"] for kernel in kernels(log)} == {None}
    lines = ["hipcc --offload-arch=gfx942 -c k.hip", *log.read_text().splitlines()]
    stamped = "".join(f"10:00:{second % 60:02} {line}\n" for second, line in enumerate(lines))
    found = kernels(write("logs/build.log", stamped).parent)
    assert [pick(kernel, "architecture", "source_type") for kernel in found] == 3 * [
        ("gfx942", "clang_remarks")
    ]
    shutil.copy(log, "same.log")
    run("diff", log, "same.log", "--fail-on", "occupancy < old.occupancy or spills > old.spills")


def test_remarks_of_parallel_compiles_are_kept_apart_by_their_places():
    _, log = clang("k.co", HIP_SOURCE)
    first = log.read_text().splitlines(keepends=True)
    second = [line.replace("kernels.hip", "other.hip") for line in first]
    mixed = write("mixed.log", "".join(a + b for a, b in zip(first, second)))
    alone = [pick(kernel, *FIGURES) for kernel in kernels(log)]
    assert [pick(kernel, *FIGURES) for kernel in kernels(mixed)][::2] == alone

    same_place = report(write("twice.log", "".join(a + a for a in first)), status=3)
    assert {kernel["spills"] for kernel in same_place["kernels"]} == {None}
    assert "line 1: " in problem(write("cut.log", "".join(first[:6])))


def test_a_figure_that_the_remarks_give_as_a_symbol_is_unknown():
    _, log = clang("k.s", INPUTS / "calls.cu", "-S", "-DOPEN_CALLS")
    kernel = only_kernel(log, "--kernel", "through_pointer", "--arch", "gfx942")
    assert pick(kernel, "vgpr_count", "spills", "scratch_bytes") == (None, None, None)


def test_remarks_for_two_targets_are_not_both_given_the_one_that_was_asked_for():
    _, log = clang("k.s", INPUTS / "callee.hip", "-S", "-DINLINING=__forceinline__")
    _, other = clang("other.s", INPUTS / "callee.hip", "-S", arch="gfx90a")
    both = write("both.log", log.read_text() + other.read_text())
    assert [kernel["architecture"] for kernel in kernels(both, "--arch", "gfx942")] == [None, None]


def test_an_older_ptxas_names_its_recursive_kernels_in_a_warning():
    _, log = nvcc("k.cubin", INPUTS / "calls.cu")
    warning = "ptxas warning : Stack size for entry function 'recursive' cannot be statically determined\n"
    older = write("old.log", warning + re.sub(r".*Compile time.*\n", "", log.read_text()))
    stores = {name: stores for name, (stores, _) in ptxas_spills(log.read_text()).items()}
    assert {
        kernel["kernel_name"]: kernel["spill_store_bytes"] for kernel in kernels(older)
    } == stores
