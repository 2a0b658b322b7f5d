"""`emulate` runs whatever `analyze` reads as AMD machine code."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from emulate_helpers import emulate, pointer_arguments
from helpers import (
    ROOT,
    assembly,
    clang_hip,
    compile_hip,
    compile_triton,
    hand_written,
    pick,
    run,
    tool,
    write,
)

LINKED = ROOT / "tests/inputs/linked.hip"
ONE_WAVE = ["--grid=1", "--workgroup-size=64"]
LANES = np.arange(64)
PRIMES = np.array([2, 3, 5, 7, 11, 13, 17, 19])
TABLES = (2 * LANES) ** 2 + PRIMES[LANES % 8] + np.where(LANES % 2, 1000, 19) + 70000


def tables_from(path, *flags):
    done = emulate(path, "zeros:i32:64", 1, workgroup_size=64, kernel="tables", flags=flags)
    assert list(done.buffers[0]) == list(TABLES)
    return done.report


def relocatable(source, path, architecture="gfx942"):
    options = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={architecture}", "-filetype=obj"]
    tool("llvm-mc-22", *options, source, "-o", path)
    return path


@pytest.mark.parametrize("architecture", ["gfx90a", "gfx950", "gfx1100", "gfx12-generic"])
def test_calls_tables_and_variables_work_linked_or_not(architecture):
    flags = ["-gline-tables-only", "-ffunction-sections", "-fdata-sections"]
    linked = compile_hip("k.co", architecture, *flags, source=LINKED)
    text = compile_hip("k.s", architecture, *flags, "-S", source=LINKED)
    assert "gotpcrel" in text.read_text()
    reports = [tables_from(path) for path in (linked, text, relocatable(text, "k.o", architecture))]
    lines = [[pick(line, "source", "executions") for line in one["lines"]] for one in reports]
    assert lines[0] == lines[1] == lines[2]
    assert any("squared" in line["text"] for line in reports[0]["lines"] if line["source"])
    functions = {one["function"] for one in reports[2]["instructions"]}
    assert functions == {"tables", "_Z5twicei", "_Z7squaredi"}


@pytest.mark.parametrize(
    ("kernel", "symbol"), [("calls_out", "elsewhere"), ("reads_out", "foreign")]
)
def test_an_undefined_symbol_is_not_emulated_and_harms_no_other_kernel(kernel, symbol):
    text = compile_hip("k.s", "gfx942", "-S", "-DUNDEFINED", source=LINKED)
    done = emulate(text, "zeros:i32:64", workgroup_size=64, kernel=kernel, status=3)
    assert (done.ids, done.errors) == (["unknown_instruction"], [])
    assert symbol in done.findings[0]["suggestion"]
    tables_from(text)


def test_bundles_libraries_and_archives_are_chosen_from_by_architecture():
    targets = ["gfx908", "gfx942", "gfx1100"]
    clang_hip("a.o", targets, "-c", "-fPIC", "--offload-compress", source=LINKED)
    tool("ld.lld-22", "-shared", "a.o", "-o", "lib.so")
    tool("llvm-ar-22", "rc", "lib.a", "a.o")
    tool("gzip", "-k", "lib.so")
    for path in ("a.o", "lib.so", "lib.so.gz", "lib.a"):
        assert tables_from(path, "--arch=MI300X")["architecture"] == "gfx942"
    listed = run("emulate", "lib.so", *ONE_WAVE, status=2).stderr.splitlines()[1:]
    candidates = {line.split()[1]: line.split()[0] for line in listed}
    assert set(candidates) == {"gfx942", "gfx1100"}
    chosen = emulate("lib.so", "zeros:i32:64", 0, workgroup_size=64, kernel=candidates["gfx1100"])
    assert (chosen.report["architecture"], chosen.report["wave_size"]) == ("gfx1100", 32)
    for words, status, message in (
        (["--arch=gfx908"], 3, "it is code for gfx908, and only gfx90a"),
        (["--arch=gfx950"], 2, "no kernel for gfx950, only for gfx1100, gfx908 and gfx942"),
        (["--kernel=tabels"], 2, "the nearest name is 'tables'"),
    ):
        assert message in run("emulate", "lib.so", *ONE_WAVE, *words, status=status).stderr


def test_what_cannot_be_run_says_why(cubin):
    run("analyze", hand_written(), "--json", "-o", "saved.json")
    for path, message in {
        cubin: "NVIDIA",
        hand_written(path="new.s", arch="gfx1250"): "code for gfx1250",
        compile_hip("k.ll", "gfx942", "-S", "-emit-llvm"): "not machine code",
        "saved.json": "saved report",
        write(
            "bare.s", '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\nk:\ns_endpgm\n'
        ): ".amdhsa_kernel",
        hand_written("v_no_such v0", "wrong.s"): "line 7",
        "absent": "absent",
    }.items():
        assert message in run("emulate", path, *ONE_WAVE, status=3).stderr


@pytest.mark.parametrize(("mode", "wanted"), [(0, 0), (3, 1)])
def test_assembly_keeps_the_directives_that_analyze_drops(mode, wanted):
    body = """s_load_dwordx2 s[0:1], s[0:1], 0
        v_mov_b32 v1, 1
        v_mul_f32 v1, 1.0, v1
        s_waitcnt lgkmcnt(0)
        global_store_dword v0, v1, s[0:1]"""
    directives = f".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_float_denorm_mode_32 {mode}"
    kernel = write("k.s", assembly(body, directives=directives).split("\n", 1)[1])
    done = emulate(kernel, "ones:u32:1", workgroup_size=1, flags=["--arch=gfx942"])
    assert done.buffers[0][0] == wanted


def test_hidden_arguments_are_filled_in_with_or_without_metadata():
    source = """#include "mini_hip.h"
    extern "C" __global__ void sizes(int* out) {
      out[0] = __builtin_amdgcn_workgroup_size_y();
      out[1] = ((const int*)__builtin_amdgcn_implicitarg_ptr())[2];
    }"""
    text = compile_hip("k.s", "gfx942", "-S", f"-I{LINKED.parent}", source=write("k.hip", source))
    bare = write("bare.s", text.read_text().split(".amdgpu_metadata")[0])
    for path in (text, bare):
        done = emulate(path, "zeros:i32:2", grid=(1, 1, 3), workgroup_size=(2, 5))
        assert list(done.buffers[0]) == [5, 3]


@pytest.fixture(scope="module")
def matmul_entry(tmp_path_factory):
    cache = compile_triton(tmp_path_factory.mktemp("cache"), "--tile", "32x32x32")
    return next(cache.glob("*/matmul.json")).parent


def multiplied(path, *more, **options):
    a, b = np.random.default_rng(0).integers(-4, 4, (2, 64, 64)).astype("f2")
    done = emulate(path, a, b, "zeros:f16:64x64", 64, 64, *more, grid=(2, 2), **options)
    assert np.array_equal(done.buffers[2], a @ b)
    return done.report


def test_a_triton_entry_gives_its_launch_and_its_scratch_pointers(matmul_entry):
    stated = json.loads((matmul_entry / "matmul.json").read_text())
    for path in (
        matmul_entry.parent,
        matmul_entry / "matmul.hsaco",
        matmul_entry / "matmul.amdgcn",
    ):
        report = multiplied(path)
        assert (report["workgroup_size"], report["dynamic_lds_bytes"]) == (
            [256, 1, 1],
            stated["shared"],
        )
    assert [buffer["name"] for buffer in report["buffers"]][2] == "argument 2 (c)"
    multiplied(matmul_entry, "null", "null")
    printed = run("emulate", matmul_entry, "--grid=1", "--arg=1", status=2).stderr
    assert "takes 5 arguments" in printed
    assert "argument 0 (a): a buffer, f16*" in printed
    assert "argument 4 (k): 4 bytes, i32" in printed
    assert "exactly 256" in run("emulate", matmul_entry, *ONE_WAVE, status=2).stderr


def test_a_triton_entry_with_parts_missing(matmul_entry):
    shutil.copytree(matmul_entry, "entry")
    for stage in ("ttir", "ttgir"):
        Path(f"entry/matmul.{stage}").unlink()
    multiplied("entry")
    write("entry/matmul.json", "{")
    assert "matmul.json" in run("emulate", "entry", "--grid=1", status=3).stderr
    alone = shutil.copy(matmul_entry / "matmul.hsaco", "alone.hsaco")
    given = ["zeros:f16:64x64"] * 3 + [64, 64, "null", "null"]
    done = emulate(alone, *given, workgroup_size=256, status=1)
    assert "--dynamic-lds" in done.errors[0]["suggestion"]


def test_tritons_scratch_is_as_large_as_its_json_says():
    # Each workgroup writes the last word of its own 256 bytes.
    body = """s_load_dwordx2 s[4:5], s[0:1], 0
        s_lshl_b32 s2, s2, 8
        v_mov_b32 v1, s2
        s_waitcnt lgkmcnt(0)
        global_store_dword v1, v0, s[4:5] offset:252"""
    directives = ".amdhsa_user_sgpr_kernarg_segment_ptr 1"
    hand_written(body, "entry/k.amdgcn", metadata=pointer_arguments(2), directives=directives)
    for size, status in ((256, 0), (255, 1)):
        stated = {"name": "k", "num_warps": 1, "shared": 0, "profile_scratch_size": 0}
        write("entry/k.json", json.dumps(stated | {"global_scratch_size": size}))
        done = emulate("entry/k.amdgcn", grid=3, status=status)
    assert "Triton's global_scratch" in done.errors[0]["message"]


def test_a_flydsl_dump(flydsl_command, monkeypatch):
    monkeypatch.setenv("FLYDSL_DUMP_IR", "1")
    monkeypatch.setenv("FLYDSL_DUMP_DIR", "dump")
    tool(*flydsl_command)
    x = np.arange(512, dtype="f4")
    for _ in ("with its assembly", "with only the binary in its IR"):
        done = emulate("dump", x, "zeros:f32:512", grid=4, kernel="scale")
        assert np.array_equal(done.buffers[1], 2 * x)
        assert (done.report["workgroup_size"][0], done.report["dynamic_lds_bytes"]) == (128, 16384)
        for path in Path("dump").glob("*/*.s"):
            path.unlink()


def test_instructions_are_checked_without_running():
    hand_written("again: s_branch again", "code/endless.s", name="endless")
    hand_written(
        "ds_gws_sema_v gds\nds_gws_sema_v gds\n.long 0xffffffff", "code/rare.s", name="rare"
    )
    hand_written(path="code/old.s", name="old", arch="gfx908")
    report = json.loads(run("emulate", "--check-instructions", "code", "--json", status=3).stdout)
    endless, old, rare = report["kernels"]
    assert (report["kernels_checked"], report["kernels_emulated"]) == (3, 1)
    assert (endless["is_emulated"], endless["instructions"]) == (True, 2)
    assert (old["is_emulated"], old["instructions"]) == (False, None)
    assert "gfx908" in old["reason"]
    assert rare["not_emulated"] == ["ds_gws_sema_v", "the encoding 0xffffffff"]
    assert report["not_emulated"][0] == {
        "what": "ds_gws_sema_v",
        "example": "ds_gws_sema_v gds",
        "instructions": 2,
        "kernels": 1,
    }
    assert "1 of 1 kernel" in run("emulate", "--check-instructions", "code", "-k", "endless").stdout
    run("emulate", "--check-instructions", "code/endless.s", "absent", status=3)


def test_a_called_function_is_checked_with_its_callers_alone():
    source = """#include "mini_hip.h"
    __device__ __noinline__ void rare() { asm volatile("ds_gws_sema_v gds"); }
    extern "C" __global__ void caller() { rare(); }
    extern "C" __global__ void other() {}"""
    code = compile_hip("k.co", "gfx942", f"-I{LINKED.parent}", source=write("k.hip", source))
    words = ["--check-instructions", code, "--csv", "--fields=kernel_name,not_emulated"]
    assert run("emulate", *words, status=3).stdout.split()[1:] == ["caller,ds_gws_sema_v", "other,"]
