"""Runs one compiled Triton kernel in the emulator."""

from __future__ import annotations

import re
import struct
import tempfile
from pathlib import Path
from typing import Any

from triton.runtime import _allocation

from kernwright._emulation import EmulatedLaunch, Settings, emulate_file
from kernwright._triton.arguments import Scalar, flatten
from kernwright._triton.memory import LentMemory, Pointer

Grid = tuple[int, int, int]

STREAM = 0  # The only one.
_CONVERTS_POINTERS = re.compile(r"tt\.int_to_ptr|tt\.ptr_to_int|!tt\.ptr<!tt\.ptr")
_MAX_GRID_THREADS = 2**32 - 1  # Along one axis.


class LoadedKernel:
    """What Triton holds as a kernel's `function`."""

    def __init__(self, name: str, code: bytes) -> None:
        self.name = name
        self.file_stem = re.sub(r"\W", "_", name)[:100]
        self.code = code
        self.converts_pointers = True

    def read_ir(self, stages: dict[str, Any]) -> None:
        """`stages` is a compiled kernel's `asm`. Only Triton's own IR says what is a pointer."""
        texts = [stages[name] for name in ("source", "ttir", "glir", "ttgir") if name in stages]
        if texts:
            self.converts_pointers = _CONVERTS_POINTERS.search(texts[0]) is not None

    def metadata(self, key: str) -> int | None:
        """A number of the code object's metadata, where MessagePack puts it after its key."""
        packed_key = key.encode()
        start = self.code.find(packed_key)
        if start < 0:
            return None
        start += len(packed_key)
        layout = {0xCC: ">xB", 0xCD: ">xH", 0xCE: ">xI"}.get(self.code[start], "B")
        return int(struct.unpack_from(layout, self.code, start)[0])


class Launcher:
    """Has the interface of Triton's `HIPLauncher`."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self.architecture: str = metadata.arch
        self._metadata = metadata
        # A kernel that was compiled from IR has numbers for names.
        self._names = [f"arg{key}" if isinstance(key, int) else key for key in source.signature]
        self._signatures = list(source.signature.values())
        self._constants = {
            source.fn.arg_names[path[0]]: value
            for path, value in getattr(source, "constants", {}).items()
            if len(path) == 1 and path[0] in source.fn.constexprs
        }

    def launch(
        self, kernel: LoadedKernel, grid: Grid, values: tuple[Any, ...], settings: Settings
    ) -> EmulatedLaunch | None:
        """None for an empty grid, for which Triton launches nothing."""
        metadata = self._metadata
        if len(values) < self._fewest_values():
            raise TypeError(
                f"{kernel.name} takes ({', '.join(self._names)}), but got {len(values)} arguments"
            )
        workgroup_size = metadata.num_warps * metadata.warp_size
        if min(grid) < 0 or max(grid[0] * workgroup_size, *grid[1:]) > _MAX_GRID_THREADS:
            raise ValueError(f"{kernel.name} cannot be launched with the grid {grid}")
        workgroups = grid[0] * grid[1] * grid[2]
        if workgroups == 0:
            return None

        arguments = list(flatten(self._names, self._signatures, values))
        arguments += self._scratch(workgroups)
        pointers = [argument for argument in arguments if isinstance(argument, Pointer)]
        integers = None
        if kernel.converts_pointers:
            integers = [argument.bits for argument in arguments if isinstance(argument, Scalar)]

        with tempfile.TemporaryDirectory(prefix="kernwright-") as folder:
            # Messages show this name, and no argument's file has a dash in its own.
            code = Path(folder, f"kernel-{kernel.file_stem}.hsaco")
            code.write_bytes(kernel.code)
            memory = LentMemory(Path(folder), pointers, integers)
            report = emulate_file(
                code,
                *(
                    memory.argument(argument)
                    if isinstance(argument, Pointer)
                    else f"bits:{argument.bits}"
                    for argument in arguments
                ),
                grid=grid,
                workgroup_size=workgroup_size,
                dynamic_lds=metadata.shared,
                map=memory.placements(),
                checks=settings.checks,
                instructions=settings.instructions,
                max_instructions=settings.max_instructions,
                jobs=settings.jobs,
            )
            memory.copy_back()

        options = {"num_warps": metadata.num_warps, "num_stages": metadata.num_stages}
        return EmulatedLaunch(kernel.name, grid, self._constants | options, report)

    def _fewest_values(self) -> int:
        """Constants at the end may be left out."""
        needed = [i for i, signature in enumerate(self._signatures) if signature != "constexpr"]
        return needed[-1] + 1 if needed else 0

    def _scratch(self, workgroups: int) -> list[Pointer]:
        """The two pointers that every Triton kernel takes last."""
        metadata = self._metadata
        scratch = profile = None
        if metadata.global_scratch_size:
            size = workgroups * metadata.global_scratch_size
            scratch = _allocation._allocator.get()(size, metadata.global_scratch_align, STREAM)
        if metadata.profile_scratch_size:
            size = workgroups * metadata.profile_scratch_size
            if _allocation.has_profile_allocator():
                allocate = _allocation._profile_allocator.get()
                profile = allocate(size, metadata.profile_scratch_align, STREAM)
            else:
                import torch

                profile = torch.zeros(size, dtype=torch.int8, device="cpu")
        return [Pointer("global_scratch", scratch), Pointer("profile_scratch", profile)]
