"""Compiles inputs with the real compilers, and reads what they themselves report about spills."""

import re
import subprocess
from pathlib import Path

from helpers import ROOT, nvidia_tool, write

INPUTS = ROOT / "tests/inputs"
REMARKS = "-Rpass-analysis=kernel-resource-usage"


def _with_log(path, *command):
    result = subprocess.run([*map(str, command), "-o", path], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return Path(path), write(f"{path}.log", result.stderr)


def nvcc(path, source, *flags, arch="sm_90", form="-cubin"):
    """The output, and the log of ptxas -v."""
    return _with_log(path, nvidia_tool("nvcc"), f"-arch={arch}", form, "-Xptxas=-v", *flags, source)


def clang(path, source, *flags, arch="gfx942"):
    """The output, and the log of the resource remarks."""
    bare = ["-nogpuinc", "-nogpulib", "--cuda-device-only", "--no-gpu-bundle-output"]
    options = ["-x", "hip", *bare, f"--offload-arch={arch}", "-O3", f"-I{INPUTS}", REMARKS]
    return _with_log(path, "clang-22", *options, *flags, source)


def ptxas_spills(log):
    """For each kernel of a whole-program build, the bytes of spill stores and of spill loads."""
    spills = {}
    for part in log.split("Compiling entry function '")[1:]:
        figures = re.findall(r"(\d+) bytes spill stores, (\d+) bytes spill loads", part)
        spills[part.split("'")[0]] = tuple(sum(map(int, column)) for column in zip(*figures))
    return spills


def llvm_functions(assembly):
    return dict(re.findall(r"^(\w+):\s*; @\w+\n(.*?)^\.Lfunc_end", assembly, re.S | re.M))


def llvm_reach(assembly, kernel):
    """The functions that a kernel names, directly or not, and their texts."""
    functions = llvm_functions(assembly)
    reached, pending = {}, [kernel]
    while pending:
        for name in re.findall(r"(\w+)@(?:gotpc)?rel", functions[pending.pop()]):
            if name in functions and name not in reached:
                reached[name] = functions[name]
                pending.append(name)
    return reached


def llvm_stated_spills(assembly):
    """For each kernel, the metadata's SGPR and VGPR spills."""
    pattern = r"\.sgpr_spill_count: (\d+)\n\s+\.symbol: +(\w+)\.kd.*?\.vgpr_spill_count: (\d+)"
    return {name: (int(s), int(v)) for s, name, v in re.findall(pattern, assembly, re.S)}


def llvm_folded_spills(text):
    """The registers that LLVM's comments mark as spilled."""
    return sum(int(size) // 4 for size in re.findall(r"(\d+)-byte Folded Spill", text))
