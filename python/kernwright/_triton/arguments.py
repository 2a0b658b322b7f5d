"""Turns the arguments of a Triton launch into those of its machine code.

    kernel[grid](x, (3, 0.5), None, BLOCK=64)    x: *fp32    pair.0: i32    pair.1: fp32

Constants go, tuples are flattened, and a tensor descriptor becomes its base, shape and strides.
Scalars get the bits that Triton's HIP launcher would give them.
"""

from __future__ import annotations

import ctypes
import operator
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Union

from triton.backends.driver import decompose_descriptor, expand_signature

from kernwright._triton.memory import Pointer

# Triton's type for one argument, such as "*fp16" or "constexpr", or a tuple of them.
Signature = Union[str, "tuple[Signature, ...]"]


class Scalar(NamedTuple):
    bits: int


def flatten(
    names: Iterable[str], signatures: Iterable[Signature], values: Iterable[Any]
) -> Iterator[Pointer | Scalar]:
    for name, signature, value in zip(names, signatures, values):
        if isinstance(signature, tuple):
            fields = getattr(value, "_fields", range(len(signature)))
            yield from flatten((f"{name}.{field}" for field in fields), signature, value)
        elif signature.startswith("tensordesc"):
            parts = expand_signature([signature], None, "tensordesc")
            yield from flatten([name] * len(parts), parts, decompose_descriptor(value))
        elif signature.startswith("*"):
            yield Pointer(name, value)
        elif signature != "constexpr":
            yield Scalar(_bits(signature, value))


def _bits(signature: str, value: Any) -> int:
    if signature[0] in "iu":
        return operator.index(value) % (1 << int(signature[1:]))
    if signature == "fp16":
        packed = struct.pack("<e", value)
    elif signature == "fp64":
        packed = struct.pack("<d", value)
    elif signature in ("fp32", "f32", "bf16"):
        # Unlike `struct`, ctypes takes a double that is too large to infinity, as C does.
        packed = struct.pack("<f", ctypes.c_float(value).value)
        if signature == "bf16":
            packed = packed[2:]  # The launcher truncates.
    else:
        raise TypeError(f"Triton's AMD launcher has no argument of type {signature}")
    return int.from_bytes(packed, "little")
