"""Runs one of triton_workloads.py in tinygrad's emulator and in ours, and prints the times as JSON.

    tinygrad_peer.py WORKLOAD ARCHITECTURE SIZE    with tinygrad's checkout on PYTHONPATH

Both get the same code object and the same tensors. tinygrad (MIT licence) compiles each new form of
instruction for the host with clang, so its first launch is timed apart from its second. It reads
and writes host memory unchecked, and so has a process to itself.

Two things help it to run Triton's code at all. Both sides get code without buffer instructions,
which it lacks for RDNA, and in its copy the instructions that flush caches become s_nop.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import re
import struct
import sys
from typing import Any
from unittest import mock

import kernwright
import torch
import triton
from emulator_speed import cpu_seconds, least_cpu_seconds
from kernwright._triton.arguments import flatten
from kernwright._triton.launcher import Launcher
from kernwright._triton.memory import Pointer
from triton_workloads import WORKLOADS, Size

FAMILIES = {"gfx9": "cdna", "gfx11": "rdna3", "gfx12": "rdna4"}
LDS_GRANULE_BYTES = 512
LDS_SIZE_SHIFT = 15  # In COMPUTE_PGM_RSRC2.
KERNARG_POINTER_ENABLED = 1 << 3  # In the descriptor's code properties, of which 7 add user SGPRs.
S_NOP = bytes.fromhex("000080bf")
# tinygrad does not have these, and needs none of them, as it has no caches.
CACHE_CONTROLS = {
    "cdna": rb"\x00\x80[\xa0\xa4]\xe0\0{4}",  # buffer_wbl2 and buffer_inv
    "rdna3": rb"\x00\x00[\xac\xb0]\xe0\0{4}",  # buffer_gl0_inv and buffer_gl1_inv
    "rdna4": rb"\x7c(\xc0\x0a|\x00\x0b)\xee\0\0[\x04\x08]\0{5}",  # global_inv and global_wb
}


class TinygradKernel:
    def __init__(self, compiled: Any) -> None:
        self.run_asm = importlib.import_module("test.mockgpu.amd.emu").run_asm
        load = importlib.import_module("tinygrad.runtime.support.elf").elf_loader
        image, sections, _ = load(compiled.kernel)
        self.family = FAMILIES[compiled.metadata.arch[:-2]]
        code = re.sub(
            CACHE_CONTROLS[self.family], lambda found: S_NOP * (len(found[0]) // 4), bytes(image)
        )
        self.image = ctypes.create_string_buffer(code)
        self.compiled = compiled

        (descriptor,) = (
            section.header.sh_addr for section in sections if section.name == ".rodata"
        )
        fields = struct.unpack_from("<4xII4xq28xIH", image, descriptor)
        self.scratch_bytes, self.argument_bytes, entry_offset, self.rsrc2, properties = fields
        if properties & 0x7F != KERNARG_POINTER_ENABLED:
            raise ValueError("the kernel needs user SGPRs that this driver does not set")
        self.entry = ctypes.addressof(self.image) + descriptor + entry_offset
        self.rsrc2 |= -(-compiled.metadata.shared // LDS_GRANULE_BYTES) << LDS_SIZE_SHIFT

    def lay_out(self, values: tuple[Any, ...]) -> ctypes.Array[ctypes.c_char]:
        signature = self.compiled.src.signature
        places = re.findall(r"\.offset: +(\d+)\n +\.size: +(\d+)", self.compiled.asm["amdgcn"])
        block = bytearray(self.argument_bytes + 64)
        for argument, place in zip(flatten(signature, signature.values(), values), places):
            offset, size = map(int, place)
            bits = argument.address() if isinstance(argument, Pointer) else argument.bits
            block[offset : offset + size] = bits.to_bytes(size, "little")
        return ctypes.create_string_buffer(bytes(block))

    def launch(self, kernel: object, grid: Any, values: tuple[Any, ...], settings: object) -> None:
        """In place of `Launcher.launch`."""
        metadata = self.compiled.metadata
        arguments = self.lay_out(values)
        threads = metadata.num_warps * metadata.warp_size
        self.run_asm(
            *(self.entry, len(self.image), *grid, threads, 1, 1, ctypes.addressof(arguments)),
            rsrc2=self.rsrc2,
            scratch_size=self.scratch_bytes,
            arch=self.family,
        )


def main() -> None:
    name, architecture, size = sys.argv[1:]
    ours, theirs = (WORKLOADS[name](architecture, Size(size)) for _ in range(2))
    triton.knobs.amd.use_buffer_ops = False
    with kernwright.emulate(architecture, jobs=1):
        kernel = TinygradKernel(ours.launch())
        figures: dict[str, object] = {"ours": least_cpu_seconds(ours.launch)}
        with mock.patch.object(Launcher, "launch", kernel.launch):
            figures["first"] = cpu_seconds(theirs.launch)
            figures["later"] = cpu_seconds(theirs.launch)
    ours.check()
    tolerance = 2 * ours.tolerance
    figures["agree"] = torch.allclose(ours.output, theirs.output, rtol=tolerance, atol=tolerance)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
