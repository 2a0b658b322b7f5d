"""Runs the shipped binary, and builds its inputs from text with the vendors' own tools."""

import functools
import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from field_tables import FieldTables

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("KERNWRIGHT_TEST_BINARY", ROOT / "build/bin/kernwright"))
HIP_SOURCE = ROOT / "tests/inputs/kernels.hip"
HIP_KERNELS = ["reverse", "_Z6lookupILi512EEvPfi", "multiply"]
NVIDIA = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"


def run(*arguments, status=0, **options):
    options.setdefault("text", True)
    result = subprocess.run(
        [BINARY, *map(str, arguments)], capture_output=True, timeout=600, **options
    )
    assert status in (result.returncode, None), (result.stderr, result.stdout[-4000:])
    check_documents(list(map(str, arguments)), result)
    return result


@functools.cache
def field_tables():
    printed = subprocess.run([BINARY, "metrics", "--json"], capture_output=True, check=True)
    return FieldTables(json.loads(printed.stdout))


def check_documents(words, result):
    """Every key that a command prints as JSON is in `metrics`, with its type."""
    own_words = words[: words.index("--")] if "--" in words else words
    # --fields makes up dotted keys.
    has_chosen_fields = any(word.startswith("--fields") for word in own_words)
    if not isinstance(result.stdout, str) or not result.stdout or has_chosen_fields:
        return
    if "--json" in own_words or "--format=json" in own_words:
        documents = [result.stdout]
    elif "--jsonl" in own_words:
        documents = result.stdout.splitlines()
    else:
        return
    # `target show` also prints keys that a user made up, and warns of each.
    users_keys = re.findall(r"'(\w+)' is kept, and has no effect", result.stderr)
    for text in documents:
        document = {key: value for key, value in json.loads(text).items() if key not in users_keys}
        faults = field_tables().faults(own_words, document)
        assert not faults, faults


def report(*arguments, status=0):
    return json.loads(run("analyze", "--json", *arguments, status=status).stdout)


def kernels(*arguments):
    return report(*arguments)["kernels"]


def launches(*arguments):
    return report(*arguments)["launches"]


def only_kernel(*arguments):
    (kernel,) = kernels(*arguments)
    return kernel


def names(*arguments):
    return [kernel["kernel_name"] for kernel in kernels(*arguments)]


def problem(*arguments):
    """The first problem of a run that must exit with 3."""
    return report(*arguments, status=3)["problems"][0]["message"]


def pick(record, *fields):
    return tuple(record[field] for field in fields)


def tool(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def nvidia_tool(name):
    return NVIDIA / "bin" / name


def write(path, contents):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


def clang_hip(path, architectures, *flags, source=HIP_SOURCE):
    targets = [f"--offload-arch={name}" for name in architectures]
    tool(
        "clang-22",
        "-x",
        "hip",
        "-nogpuinc",
        "-nogpulib",
        "-O2",
        *targets,
        *flags,
        source,
        "-o",
        path,
    )
    return Path(path)


def compile_hip(path, architecture, *flags, source=HIP_SOURCE):
    """A bare code object, or with -S or -emit-llvm an earlier stage."""
    return clang_hip(
        path, [architecture], "--cuda-device-only", "--no-gpu-bundle-output", *flags, source=source
    )


def compile_triton(cache, *arguments):
    tool(
        sys.executable,
        ROOT / "examples/matmul.py",
        *arguments,
        env={**os.environ, "TRITON_CACHE_DIR": str(cache)},
    )
    return cache


def assembly(
    body="",
    *,
    name="k",
    arch="gfx942",
    vgprs=32,
    agprs=0,
    sgprs=16,
    lds=0,
    scratch=0,
    threads=256,
    metadata=None,
    directives="",
):
    """A hand-written kernel. `metadata` adds to what the assembler insists on."""
    unified = arch in ("gfx90a", "gfx940", "gfx941", "gfx942", "gfx950")
    stated = {
        "name": json.dumps(name),
        "symbol": json.dumps(name + ".kd"),
        "kernarg_segment_size": 0,
        "kernarg_segment_align": 8,
        "group_segment_fixed_size": lds,
        "private_segment_fixed_size": scratch,
        "wavefront_size": 64 if arch.startswith(("gfx8", "gfx9")) else 32,
        "vgpr_count": vgprs + agprs,
        "sgpr_count": sgprs,
        "max_flat_workgroup_size": threads,
        **(metadata or {}),
    }
    members = "\n    ".join(f".{key}: {value}" for key, value in stated.items())
    return f""".amdgcn_target "amdgcn-amd-amdhsa--{arch}"
.text
.globl "{name}"
.p2align 8
.type "{name}",@function
"{name}":
{body}
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel "{name}"
  .amdhsa_next_free_vgpr {vgprs + agprs if unified else max(vgprs, agprs)}
  .amdhsa_next_free_sgpr {sgprs}
  {f".amdhsa_accum_offset {vgprs}" if unified else ""}
  .amdhsa_group_segment_fixed_size {lds}
  .amdhsa_private_segment_fixed_size {scratch}
  {directives}
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {members}
...
.end_amdgpu_metadata
"""


def hand_written(body="", path="k.s", **options):
    return write(path, assembly(body, **options))


def assemble(source, arch="gfx942"):
    """A linked code object beside `source`."""
    relocatable, linked = source.with_suffix(".o"), source.with_suffix(".co")
    tool(
        "llvm-mc-22",
        "-triple=amdgcn-amd-amdhsa",
        f"-mcpu={arch}",
        "-filetype=obj",
        source,
        "-o",
        relocatable,
    )
    tool("ld.lld-22", "-shared", relocatable, "-o", linked)
    relocatable.unlink()
    return linked
