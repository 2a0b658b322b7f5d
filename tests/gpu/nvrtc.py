"""Compiles CUDA C++ with the NVRTC library that PyTorch brings, so that no nvcc is needed."""

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path


def _read(library, program, part):
    size = c_size_t()
    assert getattr(library, f"nvrtcGet{part}Size")(program, byref(size)) == 0
    contents = ctypes.create_string_buffer(size.value)
    assert getattr(library, f"nvrtcGet{part}")(program, contents) == 0
    return contents.raw


def compile_cubin(library_path, source, *flags):
    """The cubin, and what `ptxas -v` said of it."""
    # NVRTC opens this by name, and a wheel's folder is on no search path.
    for builtins in Path(library_path).parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    library = ctypes.CDLL(library_path)
    major, minor = c_int(), c_int()
    assert library.nvrtcVersion(byref(major), byref(minor)) == 0
    flags = [*flags, "--ptxas-options=-v"]
    if (major.value, minor.value) >= (12, 9):
        flags.append("--no-cache")  # On a hit, ptxas would not run.
    program = c_void_p()
    assert library.nvrtcCreateProgram(byref(program), source.encode(), b"k.cu", 0, None, None) == 0
    options = (c_char_p * len(flags))(*(flag.encode() for flag in flags))
    status = library.nvrtcCompileProgram(program, len(flags), options)
    log = _read(library, program, "ProgramLog").rstrip(b"\0").decode()
    assert status == 0, log
    cubin = _read(library, program, "CUBIN")
    library.nvrtcDestroyProgram(byref(program))
    return cubin, log
