"""Compiles, for the AMD target given as its argument, kernels that use its newest encodings."""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def center(x):
    """Subtracting one value from many gives dual-issue pairs that read the same register."""
    places = x + tl.arange(0, 2048)
    values = tl.load(places)
    tl.store(places, values - tl.max(values))


@triton.jit
def scaled_product(data, scales, out):
    rows = tl.arange(0, 64)
    left = tl.load(data + rows[:, None] * 64 + rows[None, :])
    scale = tl.load(scales + rows[:, None] * 4 + tl.arange(0, 4)[None, :])
    product = tl.dot_scaled(left, scale, "e2m1", tl.trans(left), scale, "e2m1")
    tl.store(out + rows[:, None] * 64 + rows[None, :], product)


architecture = sys.argv[1]
target = GPUTarget("hip", architecture, 64 if architecture.startswith("gfx9") else 32)
triton.compile(triton.compiler.ASTSource(center, {"x": "*fp32"}), target=target)
if architecture in ("gfx950", "gfx1250"):
    types = {"data": "*u8", "scales": "*u8", "out": "*fp32"}
    triton.compile(triton.compiler.ASTSource(scaled_product, types), target=target)
