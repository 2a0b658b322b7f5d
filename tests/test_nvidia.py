import re
import subprocess

import accuracy
import pytest
from helpers import (
    BINARY,
    NVIDIA,
    ROOT,
    kernels,
    nvidia_tool,
    only_kernel,
    pick,
    problem,
    report,
    tool,
    write,
)

SOURCE = ROOT / "tests/inputs/kernels.cu"
RESOURCES = ("registers_per_thread", "shared_bytes", "stack_bytes", "named_barriers")


def nvcc(*flags):
    result = subprocess.run(
        [nvidia_tool("nvcc"), SOURCE, *flags], capture_output=True, text=True, check=True
    )
    return result.stderr


def by_name(*arguments):
    return {k["kernel_name"]: k for k in kernels(*arguments)}


@pytest.mark.parametrize(
    "target", ["sm_75", "sm_80", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_120"]
)
def test_resources_equal_ptxas_and_each_generation_has_a_mix(target, monkeypatch):
    log = nvcc("-cubin", f"-arch={target}", "-Xptxas", "-v", "-o", "k.cubin")
    from_cubin, from_log = by_name("k.cubin"), by_name(write("build.log", "make: entering\n" + log))
    blocks = log.split("Compiling entry function '")[1:]
    assert len(blocks) == len(from_cubin) == len(from_log) == 5
    for block in blocks:
        labels = ("registers", "bytes smem", "bytes stack frame", "barriers", "bytes spill stores")
        *expected, spills = (
            int(found[1]) if (found := re.search(rf"(\d+) {label}", block)) else 0
            for label in labels
        )
        name = block.partition("'")[0]
        assert pick(from_cubin[name], "architecture", *RESOURCES) == (target, *expected)
        assert pick(from_log[name], "architecture", *RESOURCES) == (target, *expected)
        assert (from_cubin[name]["spill_store_bytes"], from_log[name]["spill_store_bytes"]) == (
            spills,
            spills,
        )
    assert [f["kernel_name"] for f in report("build.log")["findings"] if f["id"] == "spills"] == [
        "spilling"
    ]
    if target in ("sm_75", "sm_89", "sm_120"):
        monkeypatch.setenv("KERNWRIGHT_NVDISASM", str(nvidia_tool("nvdisasm")))
        found = by_name("k.cubin")
        assert pick(found["dynamic"], "global_loads", "barriers") == (1, 1)
        assert [name for name, k in found.items() if k["needs_dynamic_lds"]] == ["dynamic"]


@pytest.mark.parametrize("mode", ["none", "speed", "size"], ids=["plain", "lz4", "zstd"])
def test_fatbins_and_host_objects(mode):
    flags = [
        "-gencode=arch=compute_80,code=[sm_80,compute_80]",
        "-gencode=arch=compute_90,code=[sm_90]",
        "-gencode=arch=compute_120,code=compute_120",
    ]
    flags += [f"--compress-mode={mode}", *([] if mode == "none" else ["-Xfatbin=-compress-all"])]
    nvcc("-c", *flags, "-o", "k.o")
    tool("llvm-objcopy-22", "--dump-section=.nv_fatbin=k.fatbin", "k.o")
    with open("k.fatbin", "rb") as file:
        assert (
            int.from_bytes(file.read(64)[56:], "little") & 0xA000
            == {"none": 0, "speed": 0x2000, "size": 0x8000}[mode]
        )
    for path in ("k.o", "k.fatbin"):
        assert sorted(
            pick(k, "architecture", "source_type") for k in kernels(path, "--kernel", "tiled")
        ) == [("sm_120", "ptx"), ("sm_80", "cubin"), ("sm_90", "cubin")]
    assert accuracy.check_cuda(BINARY, "k.o", nvidia_tool("cuobjdump")) == []


def test_a_real_library_equals_cuobjdump():
    (library,) = NVIDIA.glob("lib/libcurand.so.*")
    assert len(kernels(library, "--fields", "index")) > 1000
    assert accuracy.check_cuda(BINARY, library, nvidia_tool("cuobjdump")) == []


def test_relocatable_code_has_no_reserve_yet():
    nvcc("-dc", "-arch=sm_90", "-o", "k.o")
    assert by_name("k.o")["tiled"]["shared_bytes"] == 4000


def test_launch_bounds_decide_whether_occupancy_is_one_figure(cubin):
    found = by_name(cubin)
    assert pick(found["tiled"], "workgroup_size", "workgroup_size_source") == (256, "maximum")
    assert found["tiled"]["blocks_per_sm"] >= 2
    assert pick(found["dynamic"], "workgroup_size", "blocks_per_sm", "occupancy_pct") == (
        None,
        None,
        None,
    )
    assert pick(found["dynamic"]["occupancy_by_block_size"], "32", "256") == (50, 100)
    assert found["_Z4fillIsEvPT_"]["demangled_name"] == "void fill<short>(short*)"


def test_ptx_leaves_registers_unknown():
    nvcc("-ptx", "-arch=sm_90", "-lineinfo", "-o", "k.ptx")
    found = by_name("k.ptx")
    assert pick(
        found["tiled"], "source_type", "architecture", "registers_per_thread", "blocks_per_sm"
    ) == ("ptx", "sm_90", None, None)
    assert pick(
        found["tiled"], "shared_bytes", "workgroup_size", "min_blocks_per_sm", "barriers"
    ) == (4000, 256, 2, 1)
    assert pick(found["dynamic"], "shared_bytes", "global_loads_by_width", "lds_ops") == (
        0,
        {"16": 1},
        2,
    )
    assert found["spilling"]["max_registers"] == 32
    assert [name for name, kernel in found.items() if kernel["needs_dynamic_lds"]] == ["dynamic"]
    with open("k.ptx") as file:
        assert "cut" in problem(write("cut.ptx", file.read()[:3000]))


def test_the_mix_comes_from_nvdisasm(cubin, monkeypatch):
    without = by_name(cubin)
    monkeypatch.delenv("KERNWRIGHT_NVDISASM")
    monkeypatch.setenv("PATH", str(NVIDIA / "bin"))
    found = by_name(cubin)
    assert pick(
        found["dynamic"], "global_loads_by_width", "global_stores_by_width", "lds_ops", "barriers"
    ) == ({"16": 1}, {"16": 1}, 2, 1)
    assert found["spilling"]["scratch_accesses"] > 0
    for name, kernel in found.items():
        assert sum(kernel["instruction_mix"].values()) == without[name]["instruction_count"]


def test_matrix_instructions_of_a_triton_kernel(triton_cache, monkeypatch):
    monkeypatch.setenv("KERNWRIGHT_NVDISASM", str(nvidia_tool("nvdisasm")))
    kernel = only_kernel(triton_cache, "--arch", "sm_90")
    assert (
        kernel["mfma_count"]
        == tool(nvidia_tool("nvdisasm"), kernel["file_path"]).count("HGMMA.")
        > 0
    )


def test_a_missing_nvdisasm_is_named(cubin, monkeypatch):
    monkeypatch.delenv("KERNWRIGHT_NVDISASM")
    monkeypatch.setenv("PATH", "/nonexistent")
    monkeypatch.setenv("CUDA_HOME", "/nonexistent")
    kernel = only_kernel(cubin, "--kernel", "tiled")
    assert pick(kernel, "mfma_count", "instruction_mix") == (None, None)
    assert "nvdisasm was not found" in kernel["notes"][0]


def test_a_family_target_keeps_its_suffix_and_gets_its_mix(monkeypatch):
    monkeypatch.setenv("KERNWRIGHT_NVDISASM", str(nvidia_tool("nvdisasm")))
    nvcc("-fatbin", "-gencode=arch=compute_100f,code=sm_100f", "-o", "k.fatbin")
    found = by_name("k.fatbin", "--arch", "sm_100f")
    assert {k["architecture"] for k in found.values()} == {"sm_100f"}
    assert found["dynamic"]["barriers"] == 1
    assert only_kernel("k.fatbin", "--kernel", found["dynamic"]["index"])["barriers"] == 1


@pytest.mark.parametrize(
    "dynamic", ["", ".extern .shared .b8 more[];", ".extern .shared .align 64 .b8 more[];"]
)
def test_ptx_declarations_equal_ptxas(dynamic):
    text = f""".version 8.0
    .target sm_80
    .address_size 64
    {dynamic}
    .visible .entry k() {{
      .shared .align 4 .b32 x[101], y[200];
      .shared .b32 z [64];
      .reg .b32 %r;
      start:ld.volatile.shared.b32 %r, [x]; st.volatile.shared.b32 [y], %r; st.volatile.shared.b32 [z], %r;
      ret;
    }}"""
    tool(nvidia_tool("ptxas"), "-arch=sm_80", write("k.ptx", text), "-o", "k.cubin")
    assert pick(only_kernel("k.ptx"), "shared_bytes", "lds_ops") == (
        only_kernel("k.cubin")["shared_bytes"],
        3,
    )


def test_a_log_with_a_cumulative_stack_and_one_cut_in_a_line():
    log = """ptxas info    : Compiling entry function 'k' for 'sm_80'
ptxas info    : Used 46 registers, used 1 barriers, 168 bytes cumulative stack size, 1200 bytes smem"""
    assert pick(only_kernel(write("k.log", log)), "stack_bytes", "shared_bytes") == (168, 1200)
    assert "cut" in problem(write("k.log", log[:-3]))


def test_overlapping_compiles_do_not_lend_each_other_figures():
    begin = "ptxas info    : Compiling entry function '{}' for 'sm_80'\n".format
    used = "ptxas info    : Used {} registers\n".format
    log = begin("a") + begin("b") + used(10) + used(20) + begin("c") + used(30)
    found = report(write("k.log", log), status=3)
    assert [k["registers_per_thread"] for k in found["kernels"]] == [None, None, 30]
    assert len(found["problems"]) == 2


def test_copies_go_the_way_that_their_spaces_say(monkeypatch):
    text = """.version 8.0
    .target sm_90
    .address_size 64
    .visible .entry k(.param .u64 p) {
      .shared .align 16 .b8 tile[256];
      .shared .align 8 .b64 done;
      .reg .b64 %p;
      ld.param.u64 %p, [p];
      cp.async.cg.shared.global [tile], [%p], 16;
      cp.async.mbarrier.arrive.shared.b64 [done];
      cp.async.bulk.prefetch.L2.global [%p], 256;
      cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%p], 256, [done];
      cp.async.bulk.global.shared::cta.bulk_group [%p], [tile], 256;
      cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%p], [tile], 256;
      ret;
    }"""
    tool(nvidia_tool("ptxas"), "-arch=sm_90", write("k.ptx", text), "-o", "k.cubin")
    monkeypatch.setenv("KERNWRIGHT_NVDISASM", str(nvidia_tool("nvdisasm")))
    for kernel in kernels("k.ptx", "k.cubin"):
        mix = kernel["instruction_mix"]
        assert pick(mix, "global_load", "global_store", "global_atomic") == (2, 1, 1)
        assert (kernel["global_loads_by_width"], kernel["global_stores_by_width"]) == (
            {"16": 1},
            {},
        )
