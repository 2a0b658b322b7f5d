"""Lends host memory to the emulator, which is another process.

Each allocation that a launch can reach is copied into a file, which the emulator maps and changes.
What has changed is copied back. The unit is the whole allocation (a tensor's storage), so views
keep their strides and two views of one tensor stay aliases:

    x = torch.empty(100)
    kernel[grid](x[10:], x[50:])    one file of 400 bytes, with pointers at +40 and +200

The emulator normally puts buffers far apart, so that no overrun lands in a neighbour. A kernel that
makes pointers from integers, such as a table of `data_ptr()` values, needs each buffer at its host
address instead, and also the tensors that those integers point into.
"""

from __future__ import annotations

import bisect
import ctypes
import gc
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

_CHUNK_BYTES = 2**20
_ZEROS = bytes(_CHUNK_BYTES)
_WIDEST_ALIGNMENT = 16  # That Triton specialises on.


class HostArray:
    """A NumPy array, with the methods that Triton asks of a tensor."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.dtype = array.dtype
        self.shape = array.shape

    def data_ptr(self) -> int:
        return int(self.array.ctypes.data)

    def ptr_range(self) -> int:
        return self.allocation("").size

    def allocation(self, name: str) -> Allocation:
        owner = self.array
        while isinstance(owner.base, sys.modules["numpy"].ndarray):
            owner = owner.base
        start = end = owner.ctypes.data
        for length, stride in zip(owner.shape, owner.strides):
            start += min(0, (length - 1) * stride)
            end += max(0, (length - 1) * stride)
        size = end - start + owner.itemsize if owner.size else 0
        holds_addresses = self.dtype.kind in "iu" and self.dtype.itemsize == 8
        return Allocation(name, start, size, holds_addresses, self.array.flags.writeable, owner)


@dataclass(frozen=True)
class Allocation:
    name: str
    address: int
    size: int
    may_hold_addresses: bool
    is_writable: bool
    owner: object  # Keeps the memory alive.

    @property
    def end(self) -> int:
        return self.address + self.size

    def chunks(self) -> Iterator[tuple[int, bytes]]:
        for offset in range(0, self.size, _CHUNK_BYTES):
            size = min(_CHUNK_BYTES, self.size - offset)
            yield offset, ctypes.string_at(self.address + offset, size)


class Pointer(NamedTuple):
    name: str
    value: Any  # None, an address, or anything with `data_ptr`.

    def address(self) -> int:
        if self.value is None or isinstance(self.value, int):
            return self.value or 0
        if not hasattr(self.value, "data_ptr"):
            raise TypeError(f"{self.name} must be an address or have a data_ptr method")
        return int(self.value.data_ptr())

    def allocation(self) -> Allocation | None:
        """None if only the address is known."""
        value = self.value
        while value is not None:
            if isinstance(value, HostArray):
                return value.allocation(self.name)
            if hasattr(value, "untyped_storage"):
                return _storage_of(value, self.name)
            value = getattr(value, "base", None)  # Of `triton.reinterpret`.
        return None


def _storage_of(tensor: Any, name: str) -> Allocation:
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on {tensor.device}, but emulated kernels take CPU tensors")
    storage = tensor.untyped_storage()
    holds_addresses = str(tensor.dtype).endswith("int64")
    return Allocation(name, storage.data_ptr(), storage.nbytes(), holds_addresses, True, storage)


def _live_storages() -> Iterator[Allocation]:
    torch = sys.modules.get("torch")
    if torch is None:
        return
    plain_types = (torch.Tensor, torch.nn.Parameter)
    for tensor in gc.get_objects():
        if type(tensor) in plain_types and tensor.is_cpu and torch._C._has_storage(tensor):
            yield _storage_of(tensor, "")


def _merged(allocations: Iterable[Allocation]) -> list[Allocation]:
    """By address. Those that overlap become one."""
    merged: list[Allocation] = []
    for allocation in sorted(allocations, key=lambda allocation: allocation.address):
        if allocation.size == 0 or allocation.address == 0:
            continue
        if not merged or allocation.address >= merged[-1].end:
            merged.append(allocation)
            continue
        last = merged[-1]
        merged[-1] = replace(
            last,
            size=max(last.end, allocation.end) - last.address,
            may_hold_addresses=last.may_hold_addresses or allocation.may_hold_addresses,
            is_writable=last.is_writable or allocation.is_writable,
            owner=(last.owner, allocation.owner),
        )
    return merged


def _addresses_in(allocation: Allocation) -> Iterator[tuple[str, int]]:
    if not allocation.may_hold_addresses:
        return
    words = (ctypes.c_uint64 * (allocation.size // 8)).from_address(allocation.address)
    for index, word in enumerate(words):
        yield f"{allocation.name}[{index}]", word


def _pointed_to(known: list[Allocation], addresses: list[tuple[str, int]]) -> list[Allocation]:
    """The tensors that `addresses` or words of `known` point into, directly or through others."""
    live = _merged(_live_storages())
    starts = [allocation.address for allocation in live]
    found: dict[int, Allocation] = {}
    pending = [iter(addresses), *map(_addresses_in, known)]
    while pending:
        for name, address in pending.pop():
            index = bisect.bisect_right(starts, address) - 1
            if index >= 0 and address < live[index].end and index not in found:
                found[index] = replace(live[index], name=name)
                pending.append(_addresses_in(found[index]))
    return list(found.values())


class LentMemory:
    """The files of one launch."""

    def __init__(
        self,
        folder: Path,
        pointers: Sequence[Pointer],
        integers: Sequence[int] | None,
    ) -> None:
        """`integers` are the scalar arguments of a kernel that converts pointers, or else None."""
        self._owners = {id(pointer): pointer.allocation() for pointer in pointers}
        known = [allocation for allocation in self._owners.values() if allocation is not None]
        loose = [
            (pointer.name, pointer.address())
            for pointer in pointers
            if self._owners[id(pointer)] is None and pointer.address() != 0
        ]
        loose += [(f"tensor_at_{integer:#x}", integer) for integer in integers or ()]
        if loose or integers is not None:
            known += _pointed_to(known, loose)

        self._allocations = _merged(known)
        self._starts = [allocation.address for allocation in self._allocations]
        # At the emulator's own addresses, a pointer into one of these would lose its alignment.
        misaligned = any(start % _WIDEST_ALIGNMENT for start in self._starts)
        self._at_host_addresses = integers is not None or misaligned
        self._paths = [_lend(folder, allocation) for allocation in self._allocations]

    def argument(self, pointer: Pointer) -> str:
        """The value of `--arg`."""
        address = pointer.address()
        owner = self._owners[id(pointer)]
        if address == 0 or (owner is not None and owner.size == 0):
            return "bits:0"
        index = bisect.bisect_right(self._starts, address) - 1
        if index < 0 or address > self._allocations[index].end:
            raise ValueError(f"{pointer.name} ({address:#x}) points into no CPU tensor")
        if self._at_host_addresses:
            return f"bits:{address}"
        return f"mapped:{self._paths[index]}+{address - self._starts[index]}"

    def placements(self) -> list[str]:
        """The values of `--map`."""
        if not self._at_host_addresses:
            return []
        return [f"{path}@{start}" for path, start in zip(self._paths, self._starts)]

    def copy_back(self) -> None:
        """Writes only what differs, since an input may be in read-only memory."""
        for path, allocation in zip(self._paths, self._allocations):
            with open(path, "rb") as file:
                for offset, before in allocation.chunks():
                    after = file.read(len(before))
                    if after == before:
                        continue
                    if not allocation.is_writable:
                        raise ValueError(
                            f"the kernel wrote to {allocation.name}, a read-only array"
                        )
                    ctypes.memmove(allocation.address + offset, after, len(after))


def _lend(folder: Path, allocation: Allocation) -> Path:
    # Findings call a buffer by its file's name.
    path = folder / re.sub(r"[^\w.\[\]]", "_", allocation.name)[:100]
    while path.exists():
        path = path.with_name(path.name + "_")
    with open(path, "wb") as file:
        file.truncate(allocation.size)
        for offset, chunk in allocation.chunks():
            if not _ZEROS.startswith(chunk):
                file.seek(offset)
                file.write(chunk)
    return path
