"""Launches of aiter's assembly kernels on small random problems, each with PyTorch's answer.

The arguments, grids and layouts are those that aiter's own host code passes. Every argument has
16 bytes to itself. A launch is made from the code object's path, which names its tile and its
variant. Sizes are no multiples of the tiles wherever aiter allows that.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

Arguments = list[Tensor | int | float]

NULL = 0
UNUSED = 0
HEAD_SIZE = 128


@dataclass(frozen=True)
class Tolerance:
    """For the largest |result - expected| / (|expected| + the root mean square of expected)."""

    limit: float
    reason: str


EXACT = Tolerance(0, "integers")
F32 = Tolerance(2**-18, "f32 throughout, with sums in another order")
BF16 = Tolerance(2**-7, "one place of the bf16 result")
SPLIT_BF16 = Tolerance(2**-6, "each split is rounded to bf16, and so is their sum")
ATTENTION = Tolerance(2**-5, "the probabilities are rounded to bf16 too")
FP8_ATTENTION = Tolerance(2**-2, "the probabilities are rounded to fp8, with 3 bits of mantissa")
FUSED_MOE = Tolerance(2**-4, "an int8 activation may be off by one, and the sums are in bf16")


@dataclass
class Output:
    name: str
    buffer: Tensor  # One of the arguments. It may have more rows than are expected.
    expected: Tensor
    tolerance: Tolerance


@dataclass
class Launch:
    grid: tuple[int, int, int]
    arguments: Arguments
    outputs: list[Output]


def tiles(size: int, tile: int) -> int:
    return -(-size // tile)


def tile_of(path: str) -> list[int]:
    """[32, 128] for one that has _32x128 in its name."""
    return [int(size) for size in re.findall(r"_(\d+x[\dx]+)", path)[0].split("x")]


def fp8_of(path: str) -> torch.dtype:
    return torch.float8_e4m3fnuz if path.startswith("gfx942") else torch.float8_e4m3fn


def unwritten(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.full(shape, math.nan if dtype.is_floating_point else -1, dtype=dtype)


def random_bf16(*shape: int) -> Tensor:
    return torch.randn(shape).to(torch.bfloat16)


def random_int8(*shape: int) -> Tensor:
    return torch.randint(-127, 128, shape, dtype=torch.int8)


def random_scales(*shape: int) -> Tensor:
    return (0.5 + torch.rand(shape)) / 128


def int32(values: list[int]) -> Tensor:
    return torch.tensor(values, dtype=torch.int32)


def byte_stride(tensor: Tensor, dimension: int) -> int:
    return tensor.stride(dimension) * tensor.element_size()


def shuffled(weights: Tensor) -> Tensor:
    """In tiles of 16 rows and 16 bytes, so that each lane loads what it gives to an MFMA."""
    row_bytes = byte_stride(weights, -2)
    pieces = weights.view(torch.uint8).view(-1, 16, row_bytes // 16, 16)
    return pieces.transpose(1, 2).contiguous()


def gemm_arguments(
    d: Tensor, a: Tensor, b: Tensor, strides: tuple[int, int], shape: tuple[int, int, int]
) -> Arguments:
    """What the bf16 and fp4 kernels start with. `strides` are those of D and of the inputs."""
    alpha, beta = 1.0, 0.0
    d_strides, input_strides = [strides[0], UNUSED], [strides[1], UNUSED]
    return [d, NULL, a, b, alpha, beta, *(2 * d_strides), *(2 * input_strides), *shape]


def bf16_gemm(path: str) -> Launch:
    tile, is_shuffled = tile_of(path), "shuffle" in path
    splits = 2 if path.endswith("splitk_clean") else 1
    m, n, k = tile[0] + 19, 2 * tile[1], 512
    a, b, d = random_bf16(m, k), random_bf16(n, k), unwritten(m, n)
    strides = byte_stride(d, 0), byte_stride(a, 0)
    common = gemm_arguments(d, a, shuffled(b) if is_shuffled else b, strides, (m, n, k))
    is_bf16, bias, has_bias = 1, NULL, 0
    semaphores = torch.zeros(1024, dtype=torch.int32)
    return Launch(
        (tiles(n, tile[1]), tiles(m, tile[0]), splits),
        [*common, splits, is_bf16, bias, has_bias, semaphores],
        [Output("D", d, a.double() @ b.double().T, BF16 if splits == 1 else SPLIT_BF16)],
    )


def random_mxfp4(rows: int, k: int) -> tuple[Tensor, Tensor, Tensor]:
    """The packed elements, their scales as the kernels want them, and the values."""
    magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.float64)
    codes = torch.randint(16, (rows, k))
    exponents = torch.randint(-3, 4, (tiles(rows, 256) * 256, k // 32))
    factors = 2.0 ** exponents[:rows].repeat_interleave(32, dim=1)
    values = torch.cat([magnitudes, -magnitudes])[codes] * factors
    packed = (codes[:, 0::2] + 16 * codes[:, 1::2]).to(torch.uint8)
    # A lane's word has the scales of two tiles of 16 rows, for two steps of 128 along k.
    scales = (exponents + 127).to(torch.uint8).view(-1, 2, 16, k // 256, 2, 4)
    return packed, scales.permute(0, 3, 5, 2, 4, 1).contiguous(), values


def fp4_gemm(path: str) -> Launch:
    tile, is_shuffled = tile_of(path), "_BpreShuffle" in path
    m, n, k = tile[0] + 19, 2 * tile[1], 1024
    (a, a_scales, a_values), (b, b_scales, b_values) = random_mxfp4(m, k), random_mxfp4(n, k)
    d = unwritten(tiles(m, 32) * 32, n)  # aiter asks for the spare rows.
    common = gemm_arguments(d, a, shuffled(b) if is_shuffled else b, (n, k), (m, n, k))
    log2_splits = 0
    return Launch(
        (tiles(n, tile[1]), tiles(m, tile[0]), 1),
        [*common, a_scales, b_scales, k // 32, UNUSED, k // 32, UNUSED, log2_splits],
        [Output("D", d, a_values @ b_values.T, BF16)],
    )


def int8_gemm(path: str) -> Launch:
    tile = tile_of(path)
    m, n, k, splits = tile[0] + 19, 2 * tile[1], 512, 1
    a, b, d = random_int8(m, k), random_int8(n, k), unwritten(m, n)
    a_scales, b_scales, bias = random_scales(m, 1), random_scales(n), torch.randn(n)
    return Launch(
        (tiles(n, tile[1]), tiles(m, tile[0]), 1),
        [d, a, shuffled(b), a_scales, b_scales, bias, m, n, k, k, k, byte_stride(d, 0), splits],
        [Output("D", d, a.double() @ b.double().T * a_scales * b_scales + bias, BF16)],
    )


def fp8_block_scale_gemm(path: str) -> Launch:
    tile, dtype = tile_of(path), fp8_of(path)
    m, n, k, splits, block = tile[0] + 19, 2 * tile[1], 512, 1, 128
    a, b = (16 * torch.randn(m, k)).to(dtype), (16 * torch.randn(n, k)).to(dtype)
    a_scales, b_scales = random_scales(k // block, m), random_scales(n // block, k // block)
    a_values = a.double() * a_scales.T.repeat_interleave(block, dim=1)
    b_values = b.double() * torch.kron(b_scales, torch.ones(block, block))
    d, bias = unwritten(m, n), torch.zeros(n)
    sizes = [m, n, k, k, k, byte_stride(d, 0), splits, m, n // block, k // block]
    return Launch(
        (tiles(n, tile[1]), tiles(m, tile[0]), 1),
        [d, a, shuffled(b), a_scales, b_scales, bias, *sizes],
        [Output("D", d, a_values @ b_values.T, BF16)],
    )


def topk_softmax(path: str) -> Launch:
    tile_tokens, experts, k = tile_of(path)
    tokens, renormalizes = 3 * tile_tokens + 1, 1
    logits = torch.randn(tokens, experts)
    chosen = unwritten(tokens, k, dtype=torch.int32)
    weights = unwritten(tokens, k, dtype=torch.float32)
    best = logits.double().softmax(dim=1).topk(k)
    return Launch(
        (tiles(tokens, tile_tokens), 1, 1),
        [chosen, weights, logits, tokens, experts, k, renormalizes, byte_stride(weights, 0)],
        [
            Output("experts", chosen, best.indices, EXACT),
            Output("weights", weights, best.values / best.values.sum(dim=1, keepdim=True), F32),
        ],
    )


def attend(q: Tensor, k: Tensor, v: Tensor, is_causal: bool = False) -> Tensor:
    """Each is [..., head][token][dimension]."""
    return functional.scaled_dot_product_attention(
        q.double(), k.double(), v.double(), is_causal=is_causal, enable_gqa=True
    )


def flash_attention(path: str) -> Launch:
    is_causal, is_fp8 = "causal" in path, "fp8" in path
    batch, tokens, heads, kv_heads, tile = 2, 300, 4, 2, 256
    q = random_bf16(batch, tokens, heads, HEAD_SIZE)
    k, v = (random_bf16(batch, tokens, kv_heads, HEAD_SIZE) for _ in range(2))
    if is_fp8:
        q, k, v = (tensor.to(fp8_of(path)) for tensor in (q, k, v))
    o, lse = unwritten(*q.shape), unwritten(batch, heads, tokens, dtype=torch.float32)
    expected = attend(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), is_causal)

    def strides(tensor: Tensor) -> list[int]:
        return [byte_stride(tensor, dimension) for dimension in (1, 2, 0)]

    token_stride, *q_strides = strides(q)
    schedule = 3 if is_causal else 5  # aiter's choice for so few heads.
    writes_lse = 1
    arguments: Arguments = [o, q, k, v, lse, HEAD_SIZE**-0.5, tokens]
    arguments += [token_stride, tile * token_stride, *q_strides, heads // kv_heads, *strides(k)]
    arguments += [schedule, writes_lse, tokens, HEAD_SIZE, HEAD_SIZE, heads]
    arguments += [*strides(v), *strides(o), NULL, NULL, byte_stride(lse, 1), NULL, NULL]
    if is_fp8:  # The scales of Q, K and V, and their strides.
        arguments += [*(torch.ones(1) for _ in range(3)), *(6 * [0])]
    # With a mask, a workgroup takes one tile from each end.
    workgroups = tiles(tokens, 2 * tile if is_causal else tile)
    output = Output("O", o, expected.transpose(1, 2), FP8_ATTENTION if is_fp8 else ATTENTION)
    return Launch((workgroups, heads, batch), arguments, [output])


def paged_attention(path: str) -> Launch:
    group_heads = int(re.findall(r"gqa(\d+)", path)[0])
    lengths, kv_heads, page_tokens, run = [300, 77], 2, 16, 8
    batch, pages_each = len(lengths), tiles(max(lengths), page_tokens)
    table = torch.randperm(batch * pages_each, dtype=torch.int32).view(batch, pages_each)
    q = random_bf16(batch, kv_heads * group_heads, HEAD_SIZE)
    k, v = (random_bf16(table.numel(), kv_heads, page_tokens, HEAD_SIZE) for _ in range(2))

    def context(cache: Tensor, sequence: int) -> Tensor:
        return cache[table[sequence]].transpose(0, 1).flatten(1, 2)[:, : lengths[sequence]]

    rows = [attend(q[i, :, None], context(k, i), context(v, i))[:, 0] for i in range(batch)]
    # Each keeps 16 bytes together along the dimension that is summed over.
    k_cache = torch.unflatten(k, 3, (-1, run)).transpose(2, 3).contiguous()
    v_cache = torch.unflatten(v, 2, (-1, run)).transpose(3, 4).contiguous()
    o, scale = unwritten(*q.shape), math.log2(math.e) / math.sqrt(HEAD_SIZE)
    further_queries = 0
    arguments: Arguments = [o, q, k_cache, v_cache, table, int32(lengths)]
    arguments += [NULL, NULL, scale, pages_each, kv_heads, byte_stride(q, 0)]
    arguments += [byte_stride(k, 0), byte_stride(k, 1), further_queries, group_heads, NULL]
    return Launch((kv_heads, batch, 1), arguments, [Output("O", o, torch.stack(rows), ATTENTION)])


def latent_attention(_path: str) -> Launch:
    """Decoding, with pages of one token. The values are the first dimensions of the keys."""
    lengths, heads, key_size, value_size, splits, log2_page_tokens = [200, 77], 16, 576, 512, 1, 0
    batch, starts = len(lengths), [0, lengths[0], sum(lengths)]
    q, cache = random_bf16(batch, heads, key_size), random_bf16(sum(lengths), key_size)
    pages = torch.randperm(len(cache), dtype=torch.int32)
    contexts = [cache[own][None] for own in pages.tensor_split(starts[1:-1])]
    rows = [attend(q[i, None], keys, keys[..., :value_size])[0] for i, keys in enumerate(contexts)]
    o = unwritten(batch, heads, value_size, dtype=torch.float32)
    lse = unwritten(batch, heads, dtype=torch.float32)
    arguments: Arguments = [o, lse, q, cache, int32(starts), pages]
    arguments += [int32(batch * [1]), key_size**-0.5, heads, splits, byte_stride(q, 0)]
    arguments += [byte_stride(cache, 0), log2_page_tokens]
    return Launch((1, batch, splits), arguments, [Output("O", o, torch.stack(rows), ATTENTION)])


class GateAndUp:
    """The first half of a mixture of experts, in int8: silu(x @ gate) * (x @ up)."""

    tokens, experts, choices, width = 45, 3, 2, 512

    def __init__(self, path: str) -> None:
        tile_tokens, tile_hidden = tile_of(path)
        self.hidden = 2 * tile_hidden
        self.x, self.x_scales = random_int8(self.tokens, self.width), random_scales(self.tokens, 1)
        self.weights = random_int8(self.experts, 2 * self.hidden, self.width)
        self.weight_scales = random_scales(self.experts, 2 * self.hidden, 1) / 8
        self.shares, self.routes = torch.rand(self.tokens, self.experts).topk(self.choices)

        # Each expert's (token, choice), filled up to whole tiles, and the expert of each tile.
        self.pairs: list[list[int]] = []
        owners: list[int] = []
        for expert in range(self.experts):
            own = (self.routes == expert).nonzero().tolist()
            self.pairs += own + [[self.tokens, self.choices]] * (-len(own) % tile_tokens)
            owners += [expert] * tiles(len(own), tile_tokens)
        self.entries = int32([choice << 24 | token for token, choice in self.pairs])
        self.owners = int32(owners)
        self.counts = int32([len(self.pairs), self.tokens])
        self.grid = tiles(self.hidden, tile_hidden), len(owners), 1

    def routed(self, by_expert: Tensor) -> Tensor:
        """From [expert][token] to [token][choice]."""
        return by_expert[self.routes, torch.arange(self.tokens)[:, None]]

    def activations(self) -> Tensor:
        """Of every expert, for every token."""
        weights = self.weights.double() * self.weight_scales
        gate, up = ((self.x.double() * self.x_scales) @ weights.mT).chunk(2, dim=2)
        return functional.silu(gate) * up


def moe_first_stage(path: str) -> Launch:
    moe = GateAndUp(path)
    o, log2_splits, silu = unwritten(moe.tokens, moe.choices, moe.hidden), 0, 0
    arguments: Arguments = [o, moe.x, shuffled(moe.weights), moe.counts]
    arguments += [moe.x_scales, moe.weight_scales, NULL, moe.entries, moe.owners]
    arguments += [moe.width, moe.hidden, moe.tokens, moe.experts, moe.width, moe.width]
    arguments += [byte_stride(tensor, 0) for tensor in (o, moe.weights, moe.weight_scales)]
    arguments += [4 * moe.hidden, moe.choices, log2_splits, silu, NULL]
    return Launch(moe.grid, arguments, [Output("O", o, moe.routed(moe.activations()), BF16)])


def fused_moe(path: str) -> Launch:
    moe = GateAndUp(path)
    down = random_int8(moe.experts, moe.width, moe.hidden)
    down_scales = random_scales(moe.experts, moe.width, 1)
    # Each workgroup scales its tile of activations to int8, and cuts off the fractions.
    pieces = torch.unflatten(moe.activations(), 2, (moe.grid[0], -1))
    steps = pieces.abs().amax(dim=3, keepdim=True) / 127
    activations = (pieces / steps).float().trunc() * steps
    results = moe.routed(activations.flatten(2) @ (down.double() * down_scales).mT)
    expected = (results * moe.shares[..., None]).sum(dim=1)
    tokens, choices = torch.tensor(moe.pairs).T
    shares = functional.pad(moe.shares, (0, 1, 0, 1))[tokens, choices]
    o = torch.zeros(moe.tokens, moe.width, dtype=torch.bfloat16)
    persistent_workgroups = 0
    arguments: Arguments = [o, moe.x, shuffled(moe.weights), moe.counts]
    arguments += [shuffled(down), moe.x_scales, moe.weight_scales, down_scales, NULL]
    arguments += [moe.entries, shares, moe.owners, moe.width, moe.hidden, moe.tokens, moe.experts]
    arguments += [moe.width, moe.width, moe.hidden]
    arguments += [byte_stride(x, 0) for x in (o, moe.weights, down, moe.weight_scales, down_scales)]
    arguments += [4 * moe.hidden, moe.choices, persistent_workgroups, moe.grid[0]]
    return Launch(moe.grid, arguments, [Output("O", o, expected, FUSED_MOE)])


# By a regular expression for the code object's path under hsa/ARCHITECTURE/, without .co.
LAUNCHES: dict[str, Callable[[str], Launch]] = {
    r"fmha_v3_fwd/(MI300/)?fwd_hd128_bf16(_rt\w\w?)?": flash_attention,
    r"fmha_v3_fwd/(MI300/)?fwd_hd128_bf16_causal(_rt\w\w?)?": flash_attention,
    r"fmha_v3_fwd/(MI300/)?fwd_hd128_fp8(_causal)?": flash_attention,
    r"pa/pa_bf16_noquant_gqa\d+_1tg_4w": paged_attention,
    r"mla/mla_dec_stage1_bf16_a16w16_subQ16_mqa16": latent_attention,
    r"f4gemm/f4gemm_bf16_per1x32Fp4_BpreShuffle_\d+x\d+": fp4_gemm,
    r"f4gemm/f4gemm_bf16_per1x32Fp4_noBpreShuffle_\d+x\d+": fp4_gemm,
    r"bf16gemm/bf16gemm_bf16_tn_\w+": bf16_gemm,
    r"bf16gemm/bf16gemm_fp32bf16_tn_\w+_splitk": bf16_gemm,
    r"bf16gemm/bf16gemm_fp32bf16_tn_\w+_splitk_clean": bf16_gemm,
    r"i8gemm/I8gemm_bf16_perTokenI8_BpreShuffle_\d+x128": int8_gemm,
    r"fp8gemm_blockscale/fp8gemm_bf16_blockscale_BpreShuffle_\d+x\d+": fp8_block_scale_gemm,
    r"topksoftmax/topksoftmax_\d+x\d+x\d+": topk_softmax,
    r"fmoe_2stages/fmoe_stage1_bf16_pertokenInt8_g1u1_\d\w+": moe_first_stage,
    r"fmoe/silu/fmoe_bf16_pertokenInt8_g1u1_vs_silu_1tg_\d+x\d+": fused_moe,
}
