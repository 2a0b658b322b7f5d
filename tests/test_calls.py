"""A kernel's figures include every function that it can reach."""

import json
import re
from pathlib import Path

import pytest
from compilers import (
    INPUTS,
    clang,
    llvm_folded_spills,
    llvm_functions,
    llvm_reach,
    nvcc,
    ptxas_spills,
)
from helpers import hand_written, kernels, nvidia_tool, only_kernel, pick, run, tool, write

CALLS = INPUTS / "calls.cu"
SPILL_GATE = ("--fail-on", "spills > 0")


def by_name(*arguments):
    return {kernel["kernel_name"]: kernel for kernel in kernels(*arguments)}


def called(kernel):
    return {function["name"] for function in kernel["called_functions"]}


def instructions(text):
    return len(re.findall(r"^\t[a-z]\w+", text, re.M))


@pytest.fixture(scope="module")
def callee(tmp_path_factory):
    folder = tmp_path_factory.mktemp("callee")
    source = INPUTS / "callee.hip"
    assembly, log = clang(folder / "k.s", source, "-S")
    return {
        "assembly": assembly,
        "log": log,
        "object": clang(folder / "k.co", source)[0],
        "inlined": clang(folder / "inlined.co", source, "-DINLINING=__forceinline__")[0],
    }


@pytest.mark.parametrize("form", ["object", "assembly", "stripped"])
def test_the_work_and_spills_of_a_callee_are_its_kernels(form, callee):
    if form == "stripped":
        tool("llvm-strip-22", callee["object"], "-o", "stripped")
    path = callee.get(form, "stripped")
    text = callee["assembly"].read_text()
    kernel = only_kernel(path)
    assert kernel["vgpr_spills"] == llvm_folded_spills(text) > 0
    assert kernel["mfma_count"] == text.count("v_mfma") == 48
    assert kernel["instruction_count"] == sum(map(instructions, llvm_functions(text).values()))
    assert pick(kernel, "counts_complete", "spills_complete") == (True, True)
    assert "spills" in kernel["finding_ids"]
    run("analyze", path, *SPILL_GATE, status=1)


def test_moving_spills_into_a_callee_does_not_remove_them(callee):
    shown = run("diff", callee["inlined"], callee["object"]).stdout
    old, new = re.search(r"vgpr_spills +(\d+) +(\d+)", shown).groups()
    assert min(int(old), int(new)) > 100
    assert "mfma_count" not in shown
    # The loop has only moved out of sight.
    assert "resolved" not in shown
    assert not re.search(r"(vgprs_live|loop_scratch_accesses).*better", shown)


def test_remarks_cannot_show_a_callees_spills_and_do_not_deny_them(callee):
    assert "VGPRs Spill: 0" in callee["log"].read_text()
    assert pick(only_kernel(callee["log"]), "spills", "spills_complete") == (None, False)
    run("analyze", callee["log"], *SPILL_GATE, status=1)


def test_a_called_function_can_be_listed(callee):
    function = only_kernel(callee["object"], "--kernel", "body", "--listing")
    assert pick(function, "called_by", "mfma_count", "occupancy") == ("caller", 48, None)
    assert sum("v_mfma" in line["text"] for line in function["listing"]) == 48
    assert "spill_in_loop" in function["finding_ids"]
    assert function["flow_complete"]
    whole = run("analyze", callee["object"], "--listing").stdout
    assert whole.split("Called function body")[1].count("v_mfma") == 48
    assert "nearest name" in run("analyze", callee["object"], "-k", "bodice", status=2).stderr


@pytest.mark.parametrize("arch", ["gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1201", "gfx1250"])
@pytest.mark.parametrize("level", ["-O3", "-O0"])
def test_each_way_of_calling_on_amd(arch, level):
    assembly, _ = clang("k.s", CALLS, "-S", level, arch=arch)
    text = assembly.read_text()
    for path in (assembly, clang("k.co", CALLS, level, arch=arch)[0]):
        for name, kernel in by_name(path).items():
            reached = llvm_reach(text, name)
            assert called(kernel) == set(reached), name
            assert kernel["unfollowed_calls"] == 0
            for function in kernel["called_functions"]:
                assert function["instruction_count"] == instructions(reached[function["name"]])
                assert (function["spills"] > 0) == ("Spill" in reached[function["name"]]), function


def test_a_call_through_the_global_offset_table_is_followed():
    write(
        "k.ll",
        """define void @shared_function(ptr %p) noinline { store i32 1, ptr %p
          ret void }
        define amdgpu_kernel void @k(ptr %p) { call void @shared_function(ptr %p)
          ret void }""",
    )
    llc = ["llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "k.ll"]
    assert "gotpcrel" in tool(*llc, "-o", "-")
    tool(*llc, "-filetype=obj", "-o", "k.o")
    tool("ld.lld-22", "-shared", "k.o", "-o", "k.so")
    for path in ("k.o", "k.so"):
        kernel = only_kernel(path)
        assert (called(kernel), kernel["unfollowed_calls"]) == ({"shared_function"}, 0)


@pytest.mark.parametrize("vendor", ["amd", "nvidia"])
def test_a_call_that_cannot_be_followed_leaves_figures_unknown(vendor, monkeypatch):
    monkeypatch.setenv("KERNWRIGHT_NVDISASM", str(nvidia_tool("nvdisasm")))
    if vendor == "amd":
        path, _ = clang("k.s", CALLS, "-S", "-DOPEN_CALLS")
    else:
        path, _ = nvcc("k.cubin", CALLS, "-rdc=true", "-DOPEN_CALLS")
    found = by_name(path)
    for name, cause in (("external", "elsewhere"), ("through_pointer", "a function pointer")):
        kernel = found[name]
        assert pick(kernel, "spills", "mfma_count", "scratch_bytes") == (None, None, None)
        assert pick(kernel, "unfollowed_calls", "counts_complete") == (1, False)
        assert any(cause in note for note in kernel["notes"])
        for gate in ("spills > 0", "instruction_count > 1000", "instruction_mix.matrix > 0"):
            assert "unknown" in run("analyze", path, "-k", name, "--fail-on", gate, status=1).stdout
    assert pick(found["plain"], "spills", "counts_complete") == (0, True)
    run("diff", path, path, "--fail-on", "spills > old.spills or scratch_bytes > old.scratch_bytes")


def test_a_kernel_that_calls_a_pointer_changes_with_what_it_may_call():
    source = CALLS.read_text()
    old, _ = clang("old.s", write("old.cu", source), "-S", "-DOPEN_CALLS")
    new, _ = clang(
        "new.s", write("new.cu", source.replace("p[n] * 2", "p[n] * 3")), "-S", "-DOPEN_CALLS"
    )
    run("diff", old, new, "-k", "through_pointer", "--fail-on", "spills > old.spills", status=1)


def test_a_hand_written_subroutine_is_part_of_its_kernel():
    choose = "s_getpc_b64 s[8:9]\ns_add_i32 s10, {}, 4\ns_add_u32 s8, s8, s10\ns_addc_u32 s9, s9, 0"
    body = f"""s_cbranch_scc0 other
        {choose.format("relu")}
        s_branch chosen
        other: {choose.format("gelu")}
        chosen: s_swappc_b64 s[12:13], s[8:9]
        s_endpgm
        relu: s_setpc_b64 s[12:13]
        gelu: s_setpc_b64 s[12:13]"""
    kernel = only_kernel(hand_written(body))
    assert pick(kernel, "unfollowed_calls", "called_functions", "scratch_bytes") == (0, [], 0)


def test_ptxas_logs_give_a_kernel_the_spills_of_its_callees():
    cubin, log = nvcc("k.cubin", INPUTS / "spill.cu", "-DINLINING=__noinline__")
    assert "0 bytes spill stores" in log.read_text().split("properties for outer")[1].split("\n")[1]
    stores, loads = ptxas_spills(log.read_text())["outer"]
    assert stores > 0
    for path in (log, cubin):
        assert pick(only_kernel(path), "spill_store_bytes", "spill_load_bytes") == (stores, loads)
        run("analyze", path, *SPILL_GATE, status=1)
        function = only_kernel(path, "--kernel", "inner")
        assert pick(function, "called_by", "spills") == ("outer", stores // 4)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_120"])
def test_each_way_of_calling_on_nvidia(arch):
    cubin, log = nvcc("k.cubin", CALLS, arch=arch)
    reported = ptxas_spills(log.read_text())
    assert reported["recursive"][0] > 0
    for path in (cubin, log):
        found = by_name(path)
        assert {name: found[name]["spill_store_bytes"] for name in found} == {
            name: stores for name, (stores, _) in reported.items()
        }
        assert called(found["nested"]) == {"_Z6middlePfi", "_Z4leafPfi"}
        # ptxas states no stack at all for this one.
        assert found["recursive"]["dynamic_stack"]
        assert found["recursive"]["stack_bytes"] > 0


def test_separately_compiled_functions_count_before_and_after_linking(monkeypatch):
    monkeypatch.setenv("KERNWRIGHT_NVDISASM", str(nvidia_tool("nvdisasm")))
    flags = ["-rdc=true", "-maxrregcount=64", "-DINLINING=__noinline__"]
    cubin, log = nvcc("k.cubin", INPUTS / "spill.cu", *flags)
    inner = log.read_text().split("properties for _Z5inner")[1]
    frame, stores = map(
        int, re.search(r"(\d+) bytes stack frame, (\d+) bytes spill", inner).groups()
    )
    tool(nvidia_tool("nvlink"), "-arch=sm_90", cubin, "-o", "linked.cubin")
    for path in (cubin, "linked.cubin"):
        kernel = only_kernel(path)
        assert pick(kernel, "spill_store_bytes", "stack_bytes") == (stores, frame)
        assert kernel["registers_per_thread"] == 64
        assert kernel["fma_count"] >= 80
    # Such a log does not say who calls whom.
    assert pick(only_kernel(log), "spills", "stack_bytes") == (None, None)
    run("analyze", log, *SPILL_GATE, status=1)


def test_ptx_counts_called_functions():
    ptx, _ = nvcc("k.ptx", CALLS, "-rdc=true", "-DOPEN_CALLS", form="-ptx")
    found = by_name(ptx)
    assert {name.split("$")[0] for name in called(found["nested"])} == {
        "_Z6middlePfi",
        "_Z4leafPfi",
    }
    assert found["tail_call"]["scratch_accesses"] > 0
    assert {name for name in found if found[name]["unfollowed_calls"]} == {
        "external",
        "through_pointer",
    }


def test_a_saved_report_keeps_what_was_called(callee):
    run("analyze", callee["object"], "--json", "-o", "saved.json")
    fields = ("called_functions", "spills", "spills_complete", "unfollowed_calls")
    assert pick(only_kernel("saved.json"), *fields) == pick(only_kernel(callee["object"]), *fields)
    assert json.loads(run("diff", "saved.json", callee["object"], "--json").stdout)["kernels"] == []


def test_a_kernel_changes_with_a_function_in_another_file():
    caller = write("k.cu", "__device__ int f(int); __global__ void k(int* p) { *p = f(*p); }")
    for folder, value in (("old", "x + 1"), ("same", "x + 1"), ("new", "x * x")):
        write(f"{folder}/README", "A build folder holds other files too.")
        nvcc(f"{folder}/k.cubin", caller, "-rdc=true")
        nvcc(
            f"{folder}/f.cubin",
            write("f.cu", f"__device__ int f(int x) {{ return {value}; }}"),
            "-rdc=true",
        )
        Path(f"{folder}/k.cubin.log").unlink()
    gate = ("--fail-on", "occupancy < old.occupancy or spills > old.spills")
    run("diff", "old", "same", *gate)
    run("diff", "old", "new", *gate, status=1)
    # Linking gives the kernel the function's registers.
    for gate in ("registers_per_thread > 64", "occupancy_pct < 10", 'finding_ids ~ "spill"'):
        assert "unknown" in run("analyze", "new", "--fail-on", gate, status=1).stdout
    run("analyze", "new", "--fail-on", 'finding_ids ~ "cannot_launch"')


def test_a_baseline_that_left_calls_out_is_not_taken_to_have_no_spills(callee):
    saved = json.loads(run("analyze", callee["object"], "--json").stdout)
    (kernel,) = saved["kernels"]
    for field in ("called_functions", "spills_complete", "unfollowed_calls"):
        del kernel[field]
    note = "It makes 1 call; the instructions of called functions are not counted."
    kernel.update(vgpr_spills=0, sgpr_spills=0, spills=0, code_hash="0", notes=[note])
    baseline = write("base.json", json.dumps(saved))
    shown = run(
        "diff", baseline, callee["object"], "--fail-on", "spills > old.spills", status=1
    ).stdout
    assert "Save it again" in " ".join(shown.split())
    assert "worse" not in shown
