"""Writes to a JSON file what this Python and its machine offer to the GPU tests.

It runs in the Python that has PyTorch, which need not be the one that runs pytest.
"""

import contextlib
import ctypes
import importlib.util
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import torch


def loaded_library(name):
    found = re.search(rf"/.*/{name}\.so.*", Path("/proc/self/maps").read_text())
    return found and found[0]


def find_nvrtc():
    """Importing PyTorch loads its own copy, or lets it be found by name."""
    if not torch.version.cuda:
        return None
    with contextlib.suppress(OSError):
        ctypes.CDLL(f"libnvrtc.so.{torch.version.cuda.partition('.')[0]}")
    return loaded_library("libnvrtc")


def describe_gpu():
    properties = torch.cuda.get_device_properties(0)
    if torch.version.hip:
        vendor, architecture = "amd", properties.gcnArchName.partition(":")[0]
    else:
        vendor, architecture = "nvidia", f"sm_{properties.major}{properties.minor}"
    return {"name": properties.name, "vendor": vendor, "architecture": architecture}


def driver_version():
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if torch.version.hip:
            return Path("/sys/module/amdgpu/version").read_text().strip()
        query = ["nvidia-smi", "--id=0", "--query-gpu=driver_version", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True, timeout=60).strip()
    return None


def missing_for_extensions():
    """The first tool that `load_inline` needs and this machine lacks."""
    from torch.utils.cpp_extension import CUDA_HOME, ROCM_HOME

    home, compiler = (ROCM_HOME, "hipcc") if torch.version.hip else (CUDA_HOME, "nvcc")
    if not home or not Path(home, "bin", compiler).exists():
        return compiler
    search_path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for name in ("c++", "ninja"):
        if not shutil.which(name, path=search_path):
            return name
    return None


def describe_triton():
    if importlib.util.find_spec("triton") is None:
        return None
    import triton

    return {"version": triton.__version__, "folder": str(Path(triton.__file__).parent)}


def describe():
    has_gpu = torch.cuda.is_available()
    return {
        "gpu": describe_gpu() if has_gpu else None,
        "driver": driver_version() if has_gpu else None,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "runtime": torch.version.hip or torch.version.cuda,
        "triton": describe_triton(),
        "nvrtc": find_nvrtc(),
        "hip_library": loaded_library("libamdhip64"),
        "missing_for_extensions": missing_for_extensions() if has_gpu else "a GPU",
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(describe()))
