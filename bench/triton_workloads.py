"""Triton kernels of common kinds, each with inputs and with PyTorch's answer.

The tests run a sample of them in the emulator, and emulator_speed.py runs them all.
"""

# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass

import torch
import triton
import triton.language as tl

ARCHITECTURES = ("gfx942", "gfx950", "gfx1100", "gfx1201")


class Size(enum.Enum):
    RAGGED = "ragged"  # Small, with partial tiles and rows that are not aligned.
    ALIGNED = "aligned"  # Small, with partial tiles, but aligned so that accesses are wide.
    ORDINARY = "ordinary"  # As large as unit tests of such kernels tend to be.


@dataclass(frozen=True)
class Workload:
    launch: Callable[[], object]
    output: torch.Tensor
    expected: torch.Tensor
    tolerance: float  # Both relative and absolute.

    def check(self) -> None:
        torch.testing.assert_close(
            self.output.double(), self.expected.double(), rtol=self.tolerance, atol=self.tolerance
        )


def _sized(size: Size, **shapes: tuple[int, ...]) -> tuple[int, ...]:
    torch.manual_seed(0)
    return shapes[size.value]


def _unwritten(*shape: int) -> torch.Tensor:
    return torch.full(shape, torch.nan, dtype=torch.float16)


@triton.jit
def matmul_kernel(
    a, b, c, m, n, k, b_stride_k, b_stride_n, scale,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        depth = start + tl.arange(0, BLOCK_K)
        left = tl.load(a + rows * k + depth[None, :], (rows < m) & (depth[None, :] < k), 0.0)
        offsets = depth[:, None] * b_stride_k + columns * b_stride_n
        right = tl.load(b + offsets, (depth[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total)
    result = (total * scale).to(c.dtype.element_ty)
    tl.store(c + rows * n + columns, result, (rows < m) & (columns < n))


def _product(a: torch.Tensor, b: torch.Tensor, scale: float, block_k: int) -> Workload:
    (m, k), n = a.shape, b.shape[1]
    c = _unwritten(m, n)
    launch = matmul_kernel[triton.cdiv(m, 64), triton.cdiv(n, 64)]
    return Workload(
        lambda: launch(a, b, c, m, n, k, *b.stride(), scale, 64, 64, block_k),
        c,
        a.double() @ b.double() * scale,
        tolerance=2e-3,
    )


def matmul(architecture: str, size: Size) -> Workload:
    m, n, k = _sized(size, ragged=(77, 101, 75), aligned=(80, 112, 144), ordinary=(512, 512, 512))
    return _product(torch.randn(m, k).half(), torch.randn(k, n).half(), 1.0, block_k=32)


def fp8_matmul(architecture: str, size: Size) -> Workload:
    m, n, k = _sized(size, ragged=(77, 70, 139), aligned=(80, 112, 272), ordinary=(512, 512, 512))
    dtype = torch.float8_e4m3fnuz if architecture == "gfx942" else torch.float8_e4m3fn
    return _product(torch.randn(m, k).to(dtype), torch.randn(n, k).to(dtype).T, 0.3, block_k=64)


@triton.jit
def mxfp4_matmul_kernel(
    a, a_scales, b, b_scales, c, m, n, k,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for step in range(tl.cdiv(k, BLOCK_K)):
        pairs = step * (BLOCK_K // 2) + tl.arange(0, BLOCK_K // 2)
        groups = step * (BLOCK_K // 32) + tl.arange(0, BLOCK_K // 32)[None, :]
        inside = (rows < m) & (pairs[None, :] < k // 2)
        left = tl.load(a + rows * (k // 2) + pairs[None, :], inside, 0)
        inside = (pairs[:, None] < k // 2) & (columns[None, :] < n)
        right = tl.load(b + columns[None, :] * (k // 2) + pairs[:, None], inside, 0)
        inside = (rows < m) & (groups < k // 32)
        left_scales = tl.load(a_scales + rows * (k // 32) + groups, inside, 127)
        inside = (columns[:, None] < n) & (groups < k // 32)
        right_scales = tl.load(b_scales + columns[:, None] * (k // 32) + groups, inside, 127)
        total = tl.dot_scaled(left, left_scales, "e2m1", right, right_scales, "e2m1", total)
    inside = (rows < m) & (columns[None, :] < n)
    tl.store(c + rows * n + columns[None, :], total.to(tl.float16), inside)


def _random_mxfp4(rows: int, k: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Two values in each byte, a power of two for each 32 values, and what they stand for."""
    magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.float64)
    codes = torch.randint(16, (rows, k))
    exponents = torch.randint(-3, 2, (rows, k // 32))
    values = torch.cat([magnitudes, -magnitudes])[codes] * 2.0 ** exponents.repeat_interleave(32, 1)
    packed = codes[:, 0::2] | codes[:, 1::2] << 4
    return packed.to(torch.uint8), (exponents + 127).to(torch.uint8), values


def mxfp4_matmul(architecture: str, size: Size) -> Workload:
    m, n, k = _sized(size, ragged=(77, 70, 160), aligned=(80, 112, 512), ordinary=(512, 512, 512))
    a, a_scales, a_values = _random_mxfp4(m, k)
    b, b_scales, b_values = _random_mxfp4(n, k)
    c = _unwritten(m, n)
    launch = mxfp4_matmul_kernel[triton.cdiv(m, 64), triton.cdiv(n, 64)]
    return Workload(
        lambda: launch(a, a_scales, b, b_scales, c, m, n, k, 64, 64, 128),
        c,
        a_values @ b_values.T,
        tolerance=2e-3,
    )


@triton.jit
def attention_kernel(
    q, k, v, out, length, scale,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, HEAD: tl.constexpr,
):  # fmt: skip
    first_row = tl.program_id(0) * BLOCK_M
    rows = first_row + tl.arange(0, BLOCK_M)[:, None]
    head = tl.program_id(1) * length * HEAD + tl.arange(0, HEAD)
    queries = tl.load(q + rows * HEAD + head[None, :], rows < length, 0.0)
    highest = tl.full((BLOCK_M,), float("-inf"), tl.float32)
    weight_sum = tl.zeros((BLOCK_M,), tl.float32)
    total = tl.zeros((BLOCK_M, HEAD), tl.float32)
    for start in range(0, tl.minimum(first_row + BLOCK_M, length), BLOCK_N):
        columns = start + tl.arange(0, BLOCK_N)
        keys = tl.load(k + columns[None, :] * HEAD + head[:, None], columns[None, :] < length, 0.0)
        scores = tl.where(rows >= columns[None, :], tl.dot(queries, keys) * scale, float("-inf"))
        new_highest = tl.maximum(highest, tl.max(scores, 1))
        weights = tl.exp(scores - new_highest[:, None])
        shrink = tl.exp(highest - new_highest)
        weight_sum = weight_sum * shrink + tl.sum(weights, 1)
        offsets = columns[:, None] * HEAD + head[None, :]
        values = tl.load(v + offsets, columns[:, None] < length, 0.0)
        total = tl.dot(weights.to(tl.float16), values, total * shrink[:, None])
        highest = new_highest
    result = (total / weight_sum[:, None]).to(tl.float16)
    tl.store(out + rows * HEAD + head[None, :], result, rows < length)


def flash_attention(architecture: str, size: Size) -> Workload:
    """Causal."""
    shape = _sized(size, ragged=(2, 99, 32), aligned=(2, 144, 64), ordinary=(2, 1024, 64))
    heads, length, head = shape
    q, k, v = (torch.randn(shape).half() for _ in range(3))
    out = _unwritten(*shape)
    launch = attention_kernel[triton.cdiv(length, 64), heads]
    attend = torch.nn.functional.scaled_dot_product_attention
    return Workload(
        lambda: launch(q, k, v, out, length, head**-0.5, 64, 32, head),
        out,
        attend(q.double(), k.double(), v.double(), is_causal=True),
        tolerance=2e-3,
    )


@triton.jit
def softmax_kernel(x, y, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * n + columns
    row = tl.load(x + offsets, columns < n, float("-inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + offsets, powers / tl.sum(powers), columns < n)


def softmax(architecture: str, size: Size) -> Workload:
    return softmax_of(*_sized(size, ragged=(13, 781), aligned=(13, 1040), ordinary=(1823, 781)))


def softmax_of(rows: int, n: int) -> Workload:
    x = torch.randn(rows, n) * 3
    y = _unwritten(rows, n).float()
    return Workload(
        lambda: softmax_kernel[rows,](x, y, n, triton.next_power_of_2(n)),
        y,
        torch.softmax(x.double(), 1),
        tolerance=5e-7,
    )


@triton.jit
def layer_norm_kernel(x, y, weight, bias, n, epsilon, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < n
    offsets = tl.program_id(0) * n + columns
    row = tl.load(x + offsets, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / n, 0.0)
    normal = centred / tl.sqrt(tl.sum(centred * centred) / n + epsilon)
    result = normal * tl.load(weight + columns, inside) + tl.load(bias + columns, inside)
    tl.store(y + offsets, result, inside)


def layer_norm(architecture: str, size: Size) -> Workload:
    rows, n = _sized(size, ragged=(11, 1001), aligned=(11, 2064), ordinary=(1024, 2048))
    x = (torch.randn(rows, n) - 2).half()
    weight, bias = torch.rand(2, n).half()
    y = _unwritten(rows, n)
    return Workload(
        lambda: layer_norm_kernel[rows,](x, y, weight, bias, n, 1e-5, triton.next_power_of_2(n)),
        y,
        torch.nn.functional.layer_norm(x.double(), (n,), weight.double(), bias.double()),
        tolerance=1e-3,
    )


@triton.jit
def histogram_kernel(values, counts, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    bins = tl.load(values + offsets, offsets < n)
    tl.atomic_add(counts + bins, 1, offsets < n)


def histogram(architecture: str, size: Size) -> Workload:
    n, bins = _sized(size, ragged=(5003, 37), aligned=(5008, 256), ordinary=(2**18, 256))
    values = torch.randint(bins, (n,), dtype=torch.int32)
    counts = torch.zeros(bins, dtype=torch.int32)

    def launch() -> object:
        return histogram_kernel[triton.cdiv(n, 1024),](values, counts.zero_(), n, 1024)

    return Workload(launch, counts, torch.bincount(values, minlength=bins), tolerance=0)


WORKLOADS: dict[str, Callable[[str, Size], Workload]] = {
    make.__name__: make
    for make in (matmul, fp8_matmul, mxfp4_matmul, flash_attention, softmax, layer_norm, histogram)
}
