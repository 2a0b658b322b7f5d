"""The generated kernels, judged by the emulator and by LLVM's own tools."""

import itertools
import json
import random
import re
from pathlib import Path

import pytest
from gemm_helpers import gemm, logic, tuned
from helpers import pick, run, tool, write
from llvm_passes import missing_wait_states

F32, F16, I32, BF16, I8, XF32, FP8, BF8, FP8_BF8 = 0, 4, 6, 7, 8, 10, 11, 12, 13
EPILOGUE = {"UseBias": 1, "UseScaleAlphaVec": 1, "Activation": True, "ActivationType": "all"}
SINGLE_KERNEL = {"GlobalSplitU": 3, "GlobalSplitUAlgorithm": "MultipleBufferSingleKernel"}


def add(name, solutions, arch="gfx942", **problem):
    sizes = {(64 * (i + 1), 64, 1, 64): i for i in range(len(solutions))}
    logic(f"logic/{name}.yaml", solutions, sizes, arch=arch, **problem)


def check_all(count):
    assert gemm("build", "logic", "out", "--no-cache")["solution_count"] == count
    found = gemm("verify", "out")
    assert pick(found, "passed", "failed", "skipped") == (count, 0, 0)
    assert gemm("check", "out")["passed"]


def shaped(size, depth, blocks=1, **changes):
    return tuned(MatrixInstruction=[size, size, depth, blocks], **changes)


def test_the_real_files_build_and_pass(shared_data):
    flags = ("--architecture=gfx942;gfx90a", "--skip-unsupported", "--no-cache")
    built = gemm("build", shared_data / "logic", "out", *flags)
    assert pick(built, "solution_count", "unsupported_count") == (413, 1)
    assert "--custom-kernels" in built["unsupported"][0]["reason"]
    assert gemm("verify", "out", "--sample=100")["passed"] == 100
    kernels = json.loads(run("analyze", "out/library", "--json").stdout)["kernels"]
    assert len(kernels) == built["kernel_count"] + built["support_kernel_count"]
    assert all(kernel["spills"] == kernel["scratch_bytes"] == 0 for kernel in kernels)


TYPE_CASES = [
    ("gfx942", 4, {"DataType": F32, "HighPrecisionAccumulate": False}),
    ("gfx942", 8, {"DataType": F32, "F32XdlMathOp": XF32, "HighPrecisionAccumulate": False}),
    ("gfx942", 16, {"DataType": BF16}),
    ("gfx942", 32, {"DataType": FP8, "UseScaleAB": "Vector", "UseScaleCD": True}),
    ("gfx942", 32, {"DataType": FP8_BF8, "DestDataType": BF8, "BiasDataTypeList": [F16, BF16]}),
    ("gfx942", 32, {"DataType": I8, "ComputeDataType": I32}),
    ("gfx942", 32, {"DataType": I8, "DestDataType": F16}),
    ("gfx942", 16, {"DataTypeA": FP8, "UseScaleAB": "Scalar", "UseE": True}),
    (
        "gfx942",
        32,
        {
            "DataType": FP8,
            "DataTypeA": F16,
            "DataTypeB": F16,
            "DestDataType": F16,
            "UseScaleAB": "Scalar",
        },
    ),
    ("gfx90a", 4, {"DataType": F32, "HighPrecisionAccumulate": False}),
    ("gfx90a", 16, {"DataType": BF16, "DataTypeA": F16, "DataTypeB": F16, "DestDataType": F16}),
    ("gfx90a", 16, {"DataType": I8, "DestDataType": I32, "ComputeDataType": I32}),
]


@pytest.mark.parametrize(("arch", "depth", "types"), TYPE_CASES)
def test_each_type_in_each_transpose_with_each_epilogue(arch, depth, types):
    solutions = [shaped(16, depth, tile=(3, 1), GlobalSplitU=2), shaped(32, depth // 2, DepthU=64)]
    for a, b in itertools.product((0, 1), repeat=2):
        add(f"{a}{b}", solutions, arch, TransposeA=a, TransposeB=b, **EPILOGUE, **types)
    check_all(8)


@pytest.mark.parametrize("arch", ["gfx942", "gfx90a"])
@pytest.mark.parametrize("is_grouped", [False, True])
def test_each_way_of_sharing_out_the_work(arch, is_grouped):
    one_wave = {"MIWaveGroup": [1, 1], "WorkGroup": [16, 4, 1]}
    solutions = [
        tuned(**SINGLE_KERNEL),
        tuned((2, 3), MIWaveGroup=[1, 1], WorkGroup=[16, 4, 4], DepthU=64, **SINGLE_KERNEL),
        tuned((4, 2), MIWaveGroup=[2, 1], WorkGroup=[32, 4, 2], GlobalSplitU=19),
        shaped(16, 4, 4, tile=(2, 2), MacroTile0=64, MacroTile1=64, **one_wave),
        shaped(32, 4, 2, MacroTile0=32, MacroTile1=64, **one_wave),
        tuned(WorkGroupMapping=-2, WorkGroupMappingXCC=4, WorkGroupMappingXCCGroup=8),
        tuned(WorkGroupMapping=2, GlobalSplitU=2, InternalSupportParams={"KernArgsVersion": 0}),
        tuned(InternalSupportParams={"KernArgsVersion": 1, "SupportCustomWGM": False}),
        tuned(InternalSupportParams={"KernArgsVersion": 3}),
        tuned((9, 8), DepthU=16),
    ]
    if not is_grouped:
        old = {"KernArgsVersion": 0, "UseUniversalArgs": False}
        solutions.append(tuned(InternalSupportParams=old))
    add("all", solutions, arch, GroupedGemm=is_grouped, **EPILOGUE)
    check_all(len(solutions))


def instructions_in(path):
    code = path.read_text().split(".rodata")[0]
    return "".join(re.findall(r"^(?:  |\.L\d+:).*\n", code, re.MULTILINE))


@pytest.mark.parametrize("arch", ["gfx942", "gfx90a"])
def test_llvms_hazard_pass_has_nothing_to_add(arch):
    """Every type, in a transpose and a way of sharing out the work that are drawn for it. A scale
    that may be absent puts a label between two scalar loads."""
    draw = random.Random(1)
    for number, (case_arch, depth, types) in enumerate(TYPE_CASES):
        if case_arch != arch:
            continue
        solutions = [shaped(16, depth, tile=(3, 1), **SINGLE_KERNEL), shaped(32, depth // 2)]
        layout = {name: draw.randrange(2) for name in ("TransposeA", "TransposeB")}
        is_grouped = draw.random() < 0.3
        add(f"type{number}", solutions, arch, GroupedGemm=is_grouped, **layout, **EPILOGUE, **types)
    scaled = {"DataType": FP8, "UseScaleAB": "Scalar", "UseScaleCD": True}
    if arch == "gfx942":
        add("scaled", [shaped(16, 32, DepthU=64)], arch, **EPILOGUE, **scaled)
    gemm("build", "logic", "out", "--no-cache", "--sources-only")
    sources = sorted(Path("out/build_tmp/assembly", arch).glob("*.s"))
    products = [path for path in sources if "_MT" in path.name]
    support = draw.sample([path for path in sources if path not in products], 6)
    kernels = {path.stem: instructions_in(path) for path in products + support}
    missing = missing_wait_states(arch, kernels.values())
    assert dict(zip(kernels, missing, strict=True)) == dict.fromkeys(kernels, 0)

    # The controls: all wait states dropped, and one that only gfx942 needs.
    bare = [re.sub(r"  s_nop.*\n", "", kernels[path.stem]) for path in products[:2]]
    hasty = re.sub(r"(v_rcp.*\n)  s_nop 0\n", r"\1", kernels[products[0].stem], count=1)
    *without_all, without_one = missing_wait_states(arch, [*bare, hasty])
    assert any(without_all)
    assert without_one == (1 if arch == "gfx942" else 0)


def section(path, name):
    tool("llvm-objcopy-22", f"--dump-section={name}=section.bin", path, "unused.o")
    return Path("section.bin").read_bytes()


def build_one(arch="gfx942", *flags):
    add("one", [tuned((2, 2), **SINGLE_KERNEL)], arch, **EPILOGUE)
    gemm("build", "logic", "out", "--no-cache", "--keep-build-tmp", *flags)
    (source,) = Path("out/build_tmp/assembly", arch).glob("*_MT*.s")
    return source, next(Path("out/library").glob("*.co"))


@pytest.mark.parametrize(("arch", "version"), [("gfx942", 4), ("gfx90a", 5)])
def test_llvms_tools_make_the_same_kernel_from_its_assembly(arch, version):
    source, bundle = build_one(arch, f"--code-object-version={version}")
    target = f"hipv4-amdgcn-amd-amdhsa-unknown-{arch}"
    tool(
        "clang-offload-bundler-22",
        "--unbundle",
        "--type=o",
        f"--targets={target}",
        f"--input={bundle}",
        "--output=ours.co",
    )
    flags = ("-target", "amdgcn-amd-amdhsa", f"-mcpu={arch}", f"-mcode-object-version={version}")
    tool("clang-22", *flags, "-c", source, "-o", "theirs.o")
    tool("ld.lld-22", "-shared", "theirs.o", "-o", "theirs.co")
    assert section("ours.co", ".text").startswith(section("theirs.co", ".text"))
    ours, theirs = (section(name, ".rodata") for name in ("ours.co", "theirs.co"))
    assert ours[:16] + ours[24:] == theirs[:16] + theirs[24:]

    def described(path):
        text = tool("llvm-readelf-22", "--file-header", "--notes", "--dyn-syms", path)
        kept = r"^ *(?:- )?(?:\.\w+|Flags|OS/ABI|ABI Version|Type):.*|\d+ (?:FUNC|OBJECT) +\w+"
        return re.findall(kept, text, re.MULTILINE)

    assert described("ours.co") == described("theirs.co")
    assert "NT_GNU_BUILD_ID" in tool("llvm-readelf-22", "--notes", "ours.co")


@pytest.mark.parametrize(
    ("pattern", "replacement", "fault"),
    [
        ("", "", None),
        (r"  s_barrier\n", "", "lds_race"),
        (r"  s_waitcnt vmcnt\(\d+\)\n(?=  ds_write|  v_perm)", "", "missing_wait"),
        (r"(  v_mfma.*\n)", r"\1  v_accvgpr_mov_b32 a0, a0\n", "missing_gap"),
        (r"  v_bfi_b32.*\n", "", "wrong_result"),
        (r"  ds_write_b16.*\n", "", "wrong_result"),
    ],
)
def test_a_handwritten_kernel_is_assembled_and_each_part_of_ours_is_needed(
    pattern, replacement, fault
):
    add("one", [tuned()])
    gemm("build", "logic", "out", "--no-cache", "--sources-only")
    assert not Path("out/library").exists()
    (source,) = Path("out/build_tmp/assembly/gfx942").glob("*_MT*.s")
    text = source.read_text().replace(source.stem, "mine")
    text = re.sub(pattern, replacement, text) if pattern else text
    write("custom/mine.s", text.replace("---\n", "---\ncustom.config: {DepthU: 32}\n"))
    add("one", [tuned(CustomKernelName="mine", DepthU=128)])
    gemm("build", "logic", "out", "--no-cache", "--custom-kernels=custom")
    (verdict,) = gemm("verify", "out", status=1 if fault else 0)["solutions"]
    assert pick(verdict, "kernel_name", "id") == ("mine", fault)
