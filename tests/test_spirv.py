"""HIP built for --offload-arch=amdgcnspirv, which the runtime compiles when it is loaded."""

import re
import struct

import pytest
from helpers import (
    HIP_KERNELS,
    ROOT,
    clang_hip,
    compile_hip,
    kernels,
    names,
    only_kernel,
    pick,
    problem,
    report,
    tool,
    write,
)

SPIRV = "amdgcnspirv"
LAYOUTS = ROOT / "tests/inputs/lds_layouts.hip"
# Without this flag clang needs the separate llvm-spirv program.
BINARY = "-use-spirv-backend"
FORMS = {
    "binary": [BINARY],
    "text": ["-S"],
    "ir": ["-S", "-emit-llvm"],
    "bitcode": ["-emit-llvm", "-c"],
}


@pytest.mark.parametrize(
    ("flags", "source_type"),
    [
        ([BINARY, "--cuda-device-only"], "spirv"),
        ([BINARY, "--cuda-device-only", "--offload-compress"], "spirv"),
        (["--cuda-device-only", "--gpu-bundle-output", "-S"], "spirv"),
        (["--cuda-device-only", "--gpu-bundle-output", "-S", "-emit-llvm"], "llvm_ir"),
        ([BINARY, "-c"], "spirv"),
        ([BINARY, "-c", "--offload-compress"], "spirv"),
        ([BINARY, "-c", "--offload-new-driver"], "spirv"),
        (["-c", "-fgpu-rdc", "--no-offload-new-driver"], "llvm_ir"),
        (["-c", "-fgpu-rdc", "--offload-new-driver"], "llvm_ir"),
    ],
    ids=str,
)
@pytest.mark.parametrize("others", [[], ["gfx942"]], ids=str)
def test_what_clang_writes(flags, source_type, others):
    path = clang_hip("output", [SPIRV, *others], *flags)
    assert sorted(pick(k, "architecture", "kernel_name") for k in kernels(path)) == sorted(
        (target, name) for target in [SPIRV, *others] for name in HIP_KERNELS
    )
    kernel = next(k for k in kernels(path, "--kernel", "reverse") if k["architecture"] == SPIRV)
    assert pick(kernel, "vendor", "source_type") == ("amd", source_type)
    assert pick(kernel, "max_workgroup_size", "lds_bytes") == (256, 256 * 16)
    assert pick(kernel, "vgpr_count", "spills", "occupancy", "wave_size") == (None,) * 4
    assert "SPIR-V has no registers yet" in kernel["notes"][0]


@pytest.mark.parametrize("form", FORMS)
def test_figures_are_those_that_llvm_gives_for_a_gpu(form):
    text = compile_hip("k.s", "gfx942", "-S", source=LAYOUTS).read_text()
    found = kernels(compile_hip("portable", SPIRV, *FORMS[form], source=LAYOUTS))
    for field, pattern in {
        "kernel_name": r"\.amdhsa_kernel (\w+)",
        "static_lds_bytes": r"\.amdhsa_group_segment_fixed_size (\d+)",
        "max_workgroup_size": r"\.max_flat_workgroup_size: (\d+)",
    }.items():
        assert [str(kernel[field]) for kernel in found] == re.findall(pattern, text)
    assert [k["kernel_name"] for k in found if k["needs_dynamic_lds"]] == ["dynamic"]
    assert [k["mfma_count"] for k in found] == [0, 0, 0, text.count("\tv_mfma")]
    assert found[3]["matrix_ops"] == {"llvm.amdgcn.mfma.f32.16x16x16f16": 2}


def test_a_literal_is_not_taken_for_the_variable_with_its_number():
    def instruction(opcode, *operands):
        return struct.pack(f"<HH{len(operands)}I", opcode, len(operands) + 1, *operands)

    def lds_bytes(pointer):
        module = [
            struct.pack("<5I", 0x07230203, 0x10600, 0xFFFF, 20, 0),
            instruction(15, 6, 5, ord("k")),  # OpEntryPoint Kernel %5 "k"
            instruction(21, 1, 32, 0),  # %1 = OpTypeInt 32 0
            instruction(32, 2, 4, 1),  # %2 = OpTypePointer Workgroup %1
            instruction(59, 2, 16, 4),  # %16 = OpVariable %2 Workgroup
            instruction(54, 3, 5, 0, 4),  # %5 = OpFunction %3 None %4
            instruction(61, 1, 7, pointer, 2, 16),  # %7 = OpLoad %1 pointer Aligned 16
            instruction(56),  # OpFunctionEnd
        ]
        return only_kernel(write("k.spv", b"".join(module)))["lds_bytes"]

    assert (lds_bytes(16), lds_bytes(6)) == (4, 0)


@pytest.mark.parametrize("form", ["binary", "text"])
def test_a_cut_module_gives_names_and_no_figures(form):
    whole = compile_hip("whole", SPIRV, *FORMS[form], source=LAYOUTS).read_bytes()
    cuts = range(len(whole) // 4, len(whole) - 200, 101)
    for size in cuts:
        write(f"cut/{size}", whole[:size])
    found = report("cut", status=3)
    assert len(found["problems"]) == len(cuts)
    assert all(re.search(r"offset 0x|line \d", fault["message"]) for fault in found["problems"])
    assert len(found["kernels"]) == 4 * len(cuts)
    assert {pick(k, "lds_bytes", "mfma_count") for k in found["kernels"]} == {(None, None)}


def test_damage_is_located():
    binary = compile_hip("k.spv", SPIRV, BINARY).read_bytes()
    assert "offset 0x14 has no length" in problem(
        write("k.spv", binary[:20] + bytes(4) + binary[24:])
    )
    lines = compile_hip("k.s", SPIRV, "-S").read_text().splitlines()
    lines[29] = "<<<<<<< HEAD"
    assert problem(write("k.s", "\n".join(lines))).startswith("line 30: expected a SPIR-V")


@pytest.mark.parametrize("flag", ["-c", "-S"])
def test_spirv_for_other_devices_is_not_called_amd(flag):
    source = write("d/k.ll", "define spir_kernel void @k() {\n  ret void\n}\n")
    filetype = {"-c": "obj", "-S": "asm"}[flag]
    tool("llc-22", "-mtriple=spirv64-unknown-unknown", f"-filetype={filetype}", source, "-o", "d/k")
    assert "not built for AMD GPUs" in problem("d/k")
    compile_hip("d/hip.spv", SPIRV, BINARY)
    assert names("d") == HIP_KERNELS
