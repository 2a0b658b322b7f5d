"""One gate serves both vendors, and says no more than was checked."""

import json
import re

import pytest
from compilers import INPUTS, nvcc, ptxas_spills
from helpers import (
    compile_triton,
    hand_written,
    kernels,
    nvidia_tool,
    only_kernel,
    pick,
    report,
    run,
    tool,
    write,
)

GATE = ("--fail-on", "occupancy < old.occupancy or spills > old.spills")
HEAVY = """extern "C" __global__ void BOUNDS heavy(float* p) {
  float v[SIZE];
  _Pragma("unroll") for (int i = 0; i < SIZE; i++) v[i] = p[threadIdx.x + i * 1024];
  __syncthreads();
  _Pragma("unroll") for (int i = 0; i < SIZE; i++) p[threadIdx.x + i * 1024] = v[i] * v[SIZE - 1 - i];
}"""


def heavy(name, bounds="", size=64, **options):
    source = HEAVY.replace("BOUNDS", bounds and f"__launch_bounds__({bounds})")
    return nvcc(name, write("heavy.cu", source.replace("SIZE", str(size))), **options)


def test_the_readmes_gate_on_nvidia():
    roomy, _ = heavy("roomy.cubin", "256, 1")
    tight, log = heavy("tight.cubin", "1024, 2")
    assert ptxas_spills(log.read_text())["heavy"][0] > 0
    run("diff", roomy, roomy, *GATE)
    run("diff", tight, tight, *GATE)
    run("diff", roomy, tight, *GATE, status=1)
    run("diff", roomy, tight, *GATE, "--allow-unknown", status=1)
    # Two blocks of 32 warps, over four schedulers.
    assert pick(only_kernel(tight), "blocks_per_sm", "occupancy", "max_occupancy") == (2, 16, 16)


def test_a_gate_is_decided_without_a_block_size_where_every_size_agrees():
    small, log = heavy("small.cubin", size=8)
    large, _ = heavy("large.cubin", size=128)
    assert only_kernel(small)["occupancy"] is None
    for old, new in (
        (small, small),
        (log, log),
        (large, small),
        (small, heavy("other", size=6)[0]),
    ):
        run("diff", old, new, *GATE)
    assert "true: heavy" in run("diff", small, large, *GATE, "--allow-unknown", status=1).stdout
    run("analyze", small, "--fail-on", "occupancy < 8")
    assert (
        "--workgroup-size" in run("analyze", small, "--fail-on", "occupancy < 16", status=1).stdout
    )


def test_a_baseline_from_the_first_release_still_gates_nvidia_code():
    cubin, _ = heavy("k.cubin", "256, 1")
    saved = report(cubin)
    for field in ("occupancy", "max_occupancy", "spills", "spill_store_bytes", "spill_load_bytes"):
        saved["kernels"][0][field] = None
    for field in ("spills_complete", "shared_spill_bytes", "called_functions", "unfollowed_calls"):
        del saved["kernels"][0][field]
    baseline = write("base.json", json.dumps(saved))
    assert only_kernel(baseline)["occupancy"] == only_kernel(cubin)["occupancy"]
    run("diff", baseline, cubin, *GATE)


@pytest.mark.parametrize(
    ("gate", "status"),
    [
        ("spills > old.spills", 0),
        ("spills > 1.1 * old.spills + 2", 0),
        ("spills != old.spills", 0),
        ("spills >= old.spills", 1),
        ("spills > 0", 1),
        ("spills == 3 or spills > old.spills", 1),
        ("spills + old.spills > 10", 1),
    ],
)
def test_an_unknown_figure_of_unchanged_code_equals_only_its_old_self(gate, status):
    path = hand_written("v_mov_b32 v0, 0")
    assert only_kernel(path)["spills"] is None
    run("diff", path, path, "--fail-on", gate, status=status)
    changed = hand_written("v_mov_b32 v1, 0", path="changed.s")
    run("diff", path, changed, "--fail-on", gate, status=1)


@pytest.mark.parametrize(
    ("vendor", "gate", "advice"),
    [
        ("nvidia", "vgpr_spills > 0", "use spills"),
        ("nvidia", "occupancy < 1 or lds_bytes > 48KiB", "use total_shared_bytes"),
        ("nvidia", "vgpr_count > 128", "use registers_per_thread"),
        ("nvidia", "loop_scratch_accesses > 0", 'vendor == "amd"'),
        ("amd", "spill_store_bytes > 0", "use spills"),
        ("amd", "shared_bytes > 48KiB", "use total_shared_bytes"),
        ("amd", "blocks_per_sm < 2", "use occupancy"),
        ("amd", "stack_bytes > 0", "use scratch_bytes"),
    ],
)
def test_a_gate_on_the_other_vendors_field_is_a_usage_error(
    vendor, gate, advice, cubin, code_object
):
    path = cubin if vendor == "nvidia" else code_object
    for command in (["analyze", path], ["diff", path, path]):
        assert advice in run(*command, "--fail-on", gate, "--allow-unknown", status=2).stderr


@pytest.mark.parametrize(
    "gate",
    [
        'vendor == "amd" and vgpr_count > 512',
        "vgpr_count > 512 or registers_per_thread > 512",
        "vgpr_count is not null and vgpr_count > 512",
    ],
)
def test_a_gate_that_was_written_for_both_vendors_works_on_either(gate, cubin, code_object):
    for path in (cubin, code_object):
        run("analyze", path, "--fail-on", gate, "--allow-unknown")


def test_a_cubin_shows_its_spills_and_is_not_told_to_save_registers():
    cubin, log = nvcc("k.cubin", INPUTS / "spill.cu")
    kernel = only_kernel(cubin)
    assert (
        pick(kernel, "spill_store_bytes", "spill_load_bytes")
        == ptxas_spills(log.read_text())["outer"]
    )
    marks = tool(nvidia_tool("cuobjdump"), "-elf", cubin).count("SpillRefill")
    assert kernel["spill_instructions"] == marks
    assert pick(kernel, "finding_ids", "occupancy_next_step") == (["spills"], None)


def test_spills_to_shared_memory_count():
    cubin, log = nvcc("k.cubin", INPUTS / "spill.cu", "-DTO_SHARED")
    local_stores, _ = ptxas_spills(log.read_text())["outer"]
    shared_stores = 4 * len(re.findall(r"\bSTS ", tool(nvidia_tool("nvdisasm"), "-c", cubin)))
    assert shared_stores > 0
    kernel = only_kernel(cubin)
    assert pick(kernel, "spill_store_bytes", "shared_spill_bytes") == (local_stores, shared_stores)
    assert kernel["spills"] == (local_stores + shared_stores) // 4


def test_a_cubin_from_before_the_marks_has_unknown_spills_only_if_it_uses_the_stack():
    def as_cuda_12_4(cubin):
        version = b"\x04\x37\x04\x00%c\x00\x00\x00"
        data = cubin.read_bytes().replace(version % 130, version % 124)
        return write(
            "old.cubin", re.sub(rb"(?s)\x04\x55(..\x01\x00\x00\x00)", b"\x04\x7f\\1", data)
        )

    spilling = only_kernel(as_cuda_12_4(heavy("tight.cubin", "1024, 2")[0]))
    assert spilling["spills"] is None
    assert "CUDA 12.6" in spilling["notes"][0]
    assert only_kernel(as_cuda_12_4(heavy("roomy.cubin", "256, 1")[0]))["spills"] == 0


def test_total_shared_bytes_has_the_dynamic_part(tmp_path, triton_cache):
    cache = compile_triton(tmp_path / "cache", "--arch", "sm_90", "--tile", "128x128x64")
    (metadata,) = cache.glob("*/matmul.json")
    assert (
        only_kernel(cache)["total_shared_bytes"]
        == json.loads(metadata.read_text())["shared"]
        == 98304
    )
    gate = ("--fail-on", "total_shared_bytes > 48KiB")
    run("analyze", cache, *gate, status=1)
    # Out of its cache, the cubin does not know how much it is given.
    bare = write("bare.cubin", metadata.with_suffix(".cubin").read_bytes())
    assert "unknown" in run("analyze", bare, *gate, status=1).stdout
    for kernel in kernels(triton_cache, "--arch", "gfx942,gfx950"):
        assert kernel["total_shared_bytes"] == kernel["lds_bytes"] > 0


def test_looking_deeper_withdraws_no_finding(tmp_path, triton_cache, code_object, rocrand):
    cache = compile_triton(tmp_path / "cache", "--tile", "256x256x64")
    run("analyze", cache, "--fail-on", 'finding_ids ~ "spills"', status=1)
    assert {"spills", "spill_in_loop"} <= set(only_kernel(cache)["finding_ids"])

    def found(*flags):
        findings = report(cache, triton_cache, code_object, rocrand, *flags)["findings"]
        return {pick(finding, "kernel_index", "id") for finding in findings}

    assert found() < found("--deep")


def test_a_declared_maximum_that_does_not_fit_is_no_error():
    """1,024 VGPRs leave room for one wave in each of the four SIMDs."""
    path = hand_written(arch="gfx1250", vgprs=1024, threads=1024)
    kernel = only_kernel(path)
    assert pick(kernel, "max_workgroup_size", "workgroup_size", "occupancy") == (1024, 128, 1)
    assert "cannot_launch" not in kernel["finding_ids"]
    assert "cannot_launch" in only_kernel(path, "--workgroup-size", 256)["finding_ids"]
