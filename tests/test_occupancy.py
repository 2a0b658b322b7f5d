import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import (
    NVIDIA,
    ROOT,
    compile_hip,
    hand_written,
    kernels,
    only_kernel,
    pick,
    run,
    tool,
    write,
)
from llc_occupancy import TARGETS, ask_llc, claims_for


def calculate(*arguments):
    return json.loads(run("occupancy", "--json", *arguments).stdout)


@pytest.mark.parametrize("target", TARGETS, ids=lambda each: f"{each.name}-wave{each.wave_size}")
def test_compiler_occupancy_equals_llc(target):
    claims = claims_for(target)
    answers = ask_llc(target, claims)

    def ours(claim, answer):
        return calculate(
            f"--arch={target.name}",
            f"--wave-size={target.wave_size}",
            f"--workgroup-size={claim.workgroup_size}",
            f"--vgprs={answer['NumVgprs']}",
            f"--agprs={answer.get('NumAgprs', 0)}",
            f"--sgprs={answer['TotalNumSgprs']}",
            f"--lds={answer['LDSByteSize']}",
        )

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(ours, claims, answers))
    assert [
        claim
        for claim, answer, result in zip(claims, answers, results, strict=True)
        if result["compiler_occupancy"] != answer["Occupancy"]
    ] == []
    assert len({answer["Occupancy"] for answer in answers}) >= 6
    assert all(result["occupancy"] <= result["compiler_occupancy"] for result in results)


# Threads and KiB of shared memory for each SM, from the CUDA programming guide and CCCL.
NVIDIA_DEVICES = {70: (2048, 96), 72: (2048, 96), 75: (1024, 64), 80: (2048, 164), 86: (1536, 100), 87: (1536, 164), 88: (1536, 100), 89: (1536, 100), 90: (2048, 228), 100: (2048, 228), 101: (1536, 228), 103: (2048, 228), 110: (1536, 228), 120: (1536, 100), 121: (1536, 100)}  # fmt: skip


def test_nvidia_occupancy_equals_the_toolkits_header():
    generator = random.Random(13)
    cases = []
    for _ in range(30_000):
        sm = generator.choice(list(NVIDIA_DEVICES))
        block = generator.choice([generator.randint(1, 1024), 32 * generator.randint(1, 8)])
        shared = generator.choice(
            [0, generator.randint(0, 8192), generator.randint(0, NVIDIA_DEVICES[sm][1] * 1100)]
        )
        registers = generator.randint(1, generator.choice([48, 255]))
        cases.append((sm, block, registers, shared, generator.choice([0, 1, 1, 2, 16])))
    tool(
        "g++",
        "-I",
        NVIDIA / "include",
        ROOT / "tests/inputs/cuda_occupancy_oracle.cc",
        "-o",
        "oracle",
    )
    lines = (
        " ".join(map(str, (sm // 10, sm % 10, *NVIDIA_DEVICES[sm], *rest))) for sm, *rest in cases
    )
    expected = [int(answer) for answer in tool("./oracle", input="\n".join(lines)).split()]

    # One run for all cases: with a launch option, a saved report's occupancy is worked out again.
    records = [
        {
            "kernel_name": "k",
            "vendor": "nvidia",
            "architecture": f"sm_{sm}",
            "workgroup_size": block,
            "registers_per_thread": registers,
            "shared_bytes": shared,
            "named_barriers": barriers,
        }
        for sm, block, registers, shared, barriers in cases
    ]
    saved = write("cases.json", json.dumps({"schema_version": 1, "kernels": records}))
    actual = [
        k["blocks_per_sm"]
        for k in kernels(saved, "--dynamic-shared", 0, "--fields", "blocks_per_sm")
    ]
    assert [
        case for case, ours, theirs in zip(cases, actual, expected, strict=True) if ours != theirs
    ] == []
    assert len(set(expected)) > 20


def test_the_calculator_and_analyze_agree():
    result = calculate("--arch", "MI300X", "--workgroup-size", 256, "--vgprs", 112, "--agprs", 64)
    assert pick(result, "occupancy", "occupancy_limiter", "occupancy_next_step") == (
        2,
        "vgprs",
        "8 fewer VGPRs gives 3 waves",
    )
    kernel = only_kernel(hand_written(vgprs=112, agprs=64))
    assert all(kernel[key] == result[key] for key in result if "occupancy" in key)


def test_launch_options_override_the_file():
    path = hand_written(vgprs=64, threads=1024)
    assert pick(
        only_kernel(path, "--workgroup-size", 256, "--dynamic-lds", 32768),
        "occupancy",
        "lds_bytes",
        "compiler_occupancy",
    ) == (2, 32768, 8)


def test_nvidia_by_hand_with_and_without_a_block_size():
    assert pick(
        calculate("--arch", "sm_90", "--workgroup-size", 96, "--registers", 41),
        "blocks_per_sm",
        "occupancy_limiter",
    ) == (13, "registers")
    unsized = calculate("--arch", "sm_90", "--registers", 128)
    assert unsized["blocks_per_sm"] is None
    assert pick(unsized["occupancy_by_block_size"], "256", "384", "1024") == (25, 18.75, 0)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("--arch gfx999 --workgroup-size 64", "gfx942"),
        ("--arch gfx803 --workgroup-size 64", "not known"),
        ("--arch gfx942", "--workgroup-size"),
        ("--arch gfx942 --workgroup-size 64 --wave-size 32", "no waves of 32"),
        ("--arch gfx942 --workgroup-size 64 --vgprs 300", "--agprs"),
        ("--arch gfx1100 --workgroup-size 64 --agprs 4", "no AGPRs"),
        ("--arch gfx942 --workgroup-size 64 --registers 4", "--vgprs"),
        ("--arch sm_90 --vgprs 4", "--registers"),
        ("--arch sm_90 --registers -4", "whole number"),
    ],
)
def test_wrong_usage(arguments, hint):
    assert hint in run("occupancy", *arguments.split(), status=2).stderr


def test_users_add_and_override_gpus(monkeypatch):
    table = 'version = 1\n[gpu.Lab-1]\narchitecture = "gfx950"\n[gpu.mi300x]\nmemory_gb = 96\n'
    monkeypatch.setenv(
        "KERNWRIGHT_GPUS", str(write("gpus.toml", table.replace("\n", "\r\n").encode("utf-16")))
    )
    gpus = {gpu["name"]: gpu for gpu in json.loads(run("gpus", "--json").stdout)["gpus"]}
    assert pick(gpus["MI300X"], "memory_gb", "compute_units") == (96, 304)
    assert calculate("--gpu", "lab1", "--workgroup-size", 64)["architecture"] == "gfx950"
    write("gpus.toml", table + "memory_bg = 1\n")
    assert (
        "gpus.toml: line 6: 'memory_bg' is not a key; did you mean 'memory_gb'?"
        in run("gpus", status=3).stderr
    )


def compiled(attributes, body):
    source = f"""extern "C" __attribute__((global, amdgpu_flat_work_group_size(256, 256){attributes}))
    void k(float* data) {{ const int i = __builtin_amdgcn_workitem_id_x(); {body} }}"""
    return only_kernel(compile_hip("k.co", "gfx942", source=write("k.hip", source)))


THROUGH_LDS = "tile[i] = data[i]; __builtin_amdgcn_s_barrier(); data[i] = tile[i ^ 1];"


def test_registers_padded_to_match_lds_are_not_the_limiter():
    kernel = compiled("", "__attribute__((shared)) float tile[8192]; " + THROUGH_LDS)
    assert kernel["vgprs_allocated"] > 128 > kernel["vgpr_count"]
    assert pick(kernel, "occupancy", "occupancy_limiter") == (2, "lds")
    assert kernel["occupancy_next_step"] == "11,264 fewer bytes of LDS gives 3 waves"


def test_registers_padded_for_waves_per_eu_are_not_offered_as_a_saving():
    kernel = compiled(", amdgpu_waves_per_eu(1, 3)", "data[i] = 0;")
    assert kernel["occupancy"] == 3
    assert "padded" in kernel["occupancy_next_step"]
    assert kernel["finding_ids"] == ["unused_registers"]


def test_lds_that_comes_at_launch_is_said_to_be_unknown():
    kernel = compiled("", "extern __attribute__((shared)) float tile[]; " + THROUGH_LDS)
    assert "--dynamic-lds" in kernel["notes"][0]
    assert only_kernel("k.co", "--dynamic-lds", 1024)["notes"] == []
    assert only_kernel(hand_written("ds_bpermute_b32 v0, v1, v2"))["notes"] == []


def test_a_size_other_than_the_required_one_is_noted():
    path = hand_written(metadata={"reqd_workgroup_size": [256, 1, 1]})
    assert "exactly 256" in only_kernel(path, "--workgroup-size", 128)["notes"][0]
    assert only_kernel(path, "--workgroup-size", 256)["notes"] == []


def test_a_gpu_needs_its_variant_only_where_that_matters():
    assert calculate("--gpu", "a100")["architecture"] == "sm_80"
    assert "RX-7900-XT or" in run("occupancy", "--gpu", "RX", status=2).stderr
    assert "did you mean H100-SXM" in run("analyze", ".", "--gpu", "H100", status=2).stderr
