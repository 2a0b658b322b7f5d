"""Tensors between the judge and a worker, through shared memory.

Inputs are pickled, because the judge is trusted. Outputs come back as JSON and plain bytes.
"""

from __future__ import annotations

import ast
import ctypes
import fcntl
import io
import itertools
import math
import mmap
import os
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import torch

from kernwright_runner.events import Json

_ALIGNMENT = 64
_PROBED_ELEMENTS = 61

# conda's Pythons are built for an old glibc, so `os` and `fcntl` lack these names and memfd_create.
_MFD_CLOEXEC = 1
_MFD_ALLOW_SEALING = 2
_F_ADD_SEALS = 1033
_F_SEAL_SHRINK = 2


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


class Region:
    """Shared memory that only grows, so that one side cannot pull it from under the other."""

    def __init__(self) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        self.descriptor: int = libc.memfd_create(b"kernwright", _MFD_ALLOW_SEALING | _MFD_CLOEXEC)
        if self.descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        fcntl.fcntl(self.descriptor, _F_ADD_SEALS, _F_SEAL_SHRINK)
        self._bytes = torch.empty(0, dtype=torch.uint8)

    def slices(self, sizes: list[int], *, may_grow: bool) -> list[torch.Tensor]:
        total = sum(map(_aligned, sizes))
        if total > len(self._bytes):
            if may_grow and os.fstat(self.descriptor).st_size < total:
                os.ftruncate(self.descriptor, total)
            self._bytes = torch.frombuffer(mmap.mmap(self.descriptor, total), dtype=torch.uint8)
        pieces, start = [], 0
        for size in sizes:
            pieces.append(self._bytes[start : start + size])
            start += _aligned(size)
        return pieces


@dataclass(frozen=True)
class Inputs:
    """Any arguments, as a pickle and the storages of their tensors. Views stay views."""

    skeleton: bytes
    storages: list[torch.Tensor]  # Flat, and of their first tensor's type.

    @staticmethod
    def of(arguments: object) -> Inputs:
        storages: list[torch.Tensor] = []
        indexes: dict[int, int] = {}

        class Pickler(pickle.Pickler):
            def persistent_id(self, item: object) -> object:
                if not isinstance(item, torch.Tensor):
                    return None
                storage = item.untyped_storage()
                index = indexes.setdefault(storage.data_ptr(), len(storages))
                if index == len(storages):
                    storages.append(item.new_empty(0).set_(storage))
                layout = (tuple(item.shape), item.stride(), item.storage_offset())
                return index, item.dtype, layout, item.requires_grad

        stream = io.BytesIO()
        Pickler(stream).dump(arguments)
        return Inputs(stream.getvalue(), storages)

    def mapped(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Inputs:
        return Inputs(self.skeleton, list(map(change, self.storages)))

    def arguments(self) -> Any:
        storages = self.storages

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, key: Any) -> torch.Tensor:
                index, dtype, layout, requires_grad = key
                tensor: torch.Tensor = storages[index].view(dtype).as_strided(*layout)
                return tensor.detach().requires_grad_(requires_grad)

        return Unpickler(io.BytesIO(self.skeleton)).load()


@dataclass(frozen=True)
class Leaf:
    """One place in an output. Containers are leaves too, so equal lists mean equal structure."""

    path: str
    kind: str  # "tensor", "tuple of 2", "float", or the name of any other type.
    value: Any = None
    device: str = ""


def leaves_of(output: object, path: str = "output") -> list[Leaf]:
    """Runs none of the output's own code, which could do work after the clock has stopped."""
    kind: Any = type(output)
    if kind is torch.Tensor or kind is torch.nn.Parameter:
        assert isinstance(output, torch.Tensor)
        return [Leaf(path, "tensor", torch.Tensor.detach(output))]
    if output is None or kind in (bool, int, float, str):
        return [Leaf(path, kind.__name__, output)]
    items: list[tuple[Any, Any]]
    container: Any
    for container in (tuple, list, dict):
        if issubclass(kind, container):
            if container is dict:
                items = sorted(
                    dict.items(cast("dict[Any, Any]", output)), key=lambda item: repr(item[0])
                )
            else:
                items = list(enumerate(container.__iter__(output)))
            found = [Leaf(path, f"{container.__name__} of {len(items)}")]
            for key, item in items:
                found += leaves_of(item, f"{path}[{key!r}]")
            return found
    return [Leaf(path, f"{kind.__qualname__}, which is no plain tensor")]


class Snapshot:
    """An output as it was when the clock stopped.

    A full copy takes long enough for work in the background to stay ahead of it. So elements from
    all over each tensor are taken at once, and those stand in the copy.
    """

    def __init__(self, output: object) -> None:
        self.leaves = leaves_of(output)
        self._tensors = [self._probe(leaf.value) for leaf in self.leaves if leaf.kind == "tensor"]

    @staticmethod
    def _probe(tensor: torch.Tensor) -> tuple[torch.Tensor, list[int], slice, torch.Tensor | None]:
        # In the order of memory, a copy costs the same for every layout.
        order = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
        stored = tensor.permute(order)
        if stored.element_size() == 1:
            stored = stored.view(torch.uint8)
        step = max(stored.numel() // _PROBED_ELEMENTS, 1)
        where = slice((stored.numel() - 1) % step, None, step)
        probe = stored.view(-1)[where].clone() if stored.is_contiguous() else None
        return stored, order, where, probe

    def sizes(self) -> list[int]:
        return [stored.numel() * stored.element_size() for stored, *_ in self._tensors]

    def write(self, region: Region) -> list[Json]:
        pieces = zip(self._tensors, region.slices(self.sizes(), may_grow=True))
        described: list[Json] = []
        for leaf in self.leaves:
            described.append({"path": leaf.path, "kind": leaf.kind})
            if leaf.kind != "tensor":
                described[-1]["value"] = leaf.value
                continue
            (stored, order, where, probe), piece = next(pieces)
            flat = piece.view(stored.dtype)
            flat.view(stored.shape).copy_(stored)
            if probe is not None:
                flat[where].copy_(probe)
            dtype = str(leaf.value.dtype).removeprefix("torch.")
            described[-1].update(
                dtype=dtype, shape=list(stored.shape), order=order, device=stored.device.type
            )
        return described


def read_output(described: list[Json], region: Region) -> list[Leaf]:
    """The tensors are views of `region`. Raises if the description is not one of its contents."""
    tensors = [leaf for leaf in described if leaf["kind"] == "tensor"]
    dtypes = [getattr(torch, leaf["dtype"]) for leaf in tensors]
    sizes = [math.prod(leaf["shape"]) * dtype.itemsize for leaf, dtype in zip(tensors, dtypes)]
    pieces = zip(region.slices(sizes, may_grow=False), dtypes)
    leaves = []
    for leaf in described:
        value = leaf.get("value")
        if leaf["kind"] == "tensor":
            piece, dtype = next(pieces)
            order = leaf["order"]
            value = piece.view(dtype).view(leaf["shape"])
            value = value.permute(sorted(range(len(order)), key=order.__getitem__))
        leaves.append(Leaf(str(leaf["path"]), str(leaf["kind"]), value, str(leaf.get("device"))))
    return leaves


def rebuild_output(leaves: Iterator[Leaf]) -> Any:
    """The object that `leaves` stand for, with private copies of its tensors."""
    leaf = next(leaves)
    container, _, count = leaf.kind.partition(" of ")
    if container in ("tuple", "list"):
        items = [rebuild_output(leaves) for _ in range(int(count))]
        return tuple(items) if container == "tuple" else items
    if container == "dict":
        found = {}
        for _ in range(int(count)):
            first = next(leaves)
            key = ast.literal_eval(first.path[len(leaf.path) + 1 : -1])
            found[key] = rebuild_output(itertools.chain([first], leaves))
        return found
    return leaf.value.to(leaf.device, copy=True) if leaf.kind == "tensor" else leaf.value
