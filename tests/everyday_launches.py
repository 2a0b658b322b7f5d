"""How to launch each kernel of inputs/everyday.hip, and what NumPy says that the mended one gives."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Launch:
    grid: object
    workgroup_size: object  # None is four waves.
    arguments: tuple
    result: int  # Which argument has it.
    expected: np.ndarray
    flags: tuple = ()


def zeros(*shape, dtype=np.int32):
    return np.zeros(shape, dtype)


def launches():
    random = np.random.default_rng(1)
    integers = random.integers(1, 1000, 512).astype(np.int32)
    small = random.integers(0, 128, 64).astype(np.int32)
    floats = random.uniform(-1, 1, 512).astype(np.float32)
    square = random.uniform(-1, 1, (64, 64)).astype(np.float32)
    pixels = random.integers(0, 256, 2000).astype(np.uint8)
    bins = random.integers(0, 40, (8, 64)).astype(np.int32)
    bins[0, 5] = 39
    block, thread = integers[:256], np.arange(64)
    halves, doubles = square.astype(np.float16), square[:32, :32].astype(np.float64)
    a, b, tile = square[:32, :32].copy(), square[32:, 32:].copy(), square[:16, :16].copy()
    ragged = square[:10, :10].copy()
    rows = floats.reshape(4, 128)
    padded = np.pad(tile, 1)
    z, y, x = np.indices((5, 6, 7))
    particles = square.reshape(512, 8)
    best = np.dtype([("value", "f4"), ("index", "i8")], align=True)
    like = np.zeros_like
    out64 = zeros(64, dtype=np.float32)

    block_sums = Launch(2, 256, (integers, zeros(2)), 1, integers.reshape(2, -1).sum(1))
    transpose = Launch((2, 2), (32, 8), (square, like(square), 64), 1, square.T)
    histogram = Launch(2, 256, (pixels, zeros(256), 2000), 1, np.bincount(pixels, minlength=256))
    mirror = Launch(1, 256, (block, like(block)), 1, block[::-1])
    view = "struct:arg0,i16:3,bool:true,f64:0.5,5"
    return {
        "tree_sum": block_sums,
        "unrolled_tail": block_sums,
        "shuffle_sum": Launch(4, 128, (floats, like(floats[:4])), 1, rows.sum(1)),
        "partial_block_max": Launch(
            2, 128, (integers[:200], zeros(2), 200), 1, [block[:128].max(), block[128:200].max()]
        ),
        "scan": Launch(1, 256, (block, like(block)), 1, block.cumsum()),
        "blelloch": Launch(1, 128, (block, like(block)), 1, block.cumsum() - block),
        "transpose_naive": transpose,
        "transpose_padded": transpose,
        "transpose_swizzled": transpose,
        "transpose_half": Launch(1, (64, 4), (halves, like(halves)), 1, halves.T),
        "transpose_double": Launch(1, (32, 8), (doubles, like(doubles)), 1, doubles.T),
        "tiled_gemm": Launch((2, 2), (16, 16), (a, b, like(a), 32), 2, a @ b),
        "ragged_gemm": Launch(1, (16, 16), (ragged, ragged, like(ragged), 10), 2, ragged @ ragged),
        "matrix_gemm": Launch(
            1,
            None,
            (halves[:32], halves[32:], like(a), 64),
            2,
            halves[:32].astype(float) @ halves[32:].astype(float).T,
        ),
        "saxpy": Launch(
            3, 100, (floats[:250], floats[250:500], 2.0, 250), 1, 2 * floats[:250] + floats[250:500]
        ),
        "vector_tail": Launch(1, 64, (floats[:250], like(floats[:250]), 250), 1, 2 * floats[:250]),
        "halo": Launch(
            4, 128, (floats, like(floats), 512), 1, np.convolve(floats, [1, 1, 1], "same")
        ),
        "halo_corners": Launch(
            1,
            (16, 16),
            (tile, like(tile)),
            1,
            sum(padded[i : i + 16, j : j + 16] for i, j in np.ndindex(3, 3)),
        ),
        "volume": Launch(
            (2, 2, 2), (5, 4, 3), (zeros(5, 6, 7), 7, 6, 5), 0, x + 100 * y + 10000 * z
        ),
        "reverse": Launch(1, 200, (block[:200],), 0, block[199::-1], ("--dynamic-lds=800",)),
        "histogram_unzeroed": histogram,
        "histogram_early": histogram,
        "histogram_plain": histogram,
        "histogram_signed": histogram,
        "compact": Launch(
            2, 256, (integers, zeros(2)), 1, (integers.reshape(2, -1) % 3 == 0).sum(1)
        ),
        "broadcast_in_loop": Launch(1, 128, (rows, like(rows), 4), 1, rows - rows[:, :1]),
        "softmax": Launch(
            4, 128, (rows, like(rows)), 1, np.exp(rows) / np.exp(rows).sum(1, keepdims=True)
        ),
        "barrier_in_branch": Launch(1, 256, (block, like(block)), 1, np.full(256, block.sum())),
        "barrier_in_ragged_loop": Launch(
            1,
            256,
            (integers[:320], like(block), 320),
            1,
            np.pad(integers[:320], (0, 192)).reshape(2, -1).sum(0)[::-1],
        ),
        "early_return": Launch(
            1, 256, (block[:100], zeros(100), 100), 1, block[:100] + np.append(block[1:100], 0)
        ),
        "bitonic": Launch(1, 256, (block,), 0, np.sort(block)),
        "binary_search": Launch(
            1,
            256,
            (np.sort(block), integers[256:], like(block)),
            2,
            np.searchsorted(np.sort(block), integers[256:]),
        ),
        "until_settled": Launch(1, 256, (block,), 0, np.full(256, block.min())),
        "last_block": Launch(4, 128, (integers, zeros(4), zeros(1)), 2, [integers.sum()]),
        "look_back": Launch(64, 64, (small, zeros(64), zeros(64)), 2, small.cumsum()),
        "spin_lock": Launch(8, None, (zeros(1), zeros(1)), 1, [32]),
        "lds_lock": Launch(1, 256, (zeros(1),), 0, [3]),
        "grid_barrier": Launch(32, 64, (zeros(1), zeros(64)), 1, np.minimum(thread, 63 - thread)),
        "one_field": Launch(
            2, 256, (particles, particles[:, 6].copy(), like(floats)), 2, 2 * particles[:, 6]
        ),
        "row_sums": Launch(1, 64, (square, out64, 64), 1, square.sum(0)),
        "chunk_for_each_thread": Launch(1, 128, (square, like(square), 32), 1, square + 1),
        "swapped_axes": Launch((4, 4), (16, 16), (square, like(square), 64), 1, square + 1),
        "private_bins": Launch(1, 64, (bins, zeros(64)), 1, (bins == bins[0]).sum(0)),
        "private_overrun": Launch(1, 64, (small, zeros(64)), 1, small[small % 64] + thread),
        "scale_view": Launch(
            1,
            64,
            (out64[:15], view, 1.5, -2, "true", 0.25, 1 << 40),
            0,
            -(0.5 * thread[:15] + 2.75),
        ),
        "constant_table": Launch(1, 64, (out64, 5), 0, thread % 5 + 11 + thread % 4 * 10),
        "recursion": Launch(1, 64, (zeros(64),), 0, np.tile([0, 1, 1, 2, 3, 5, 8, 13], 8)),
        "device_array": Launch(1, 64, (zeros(9),), 0, [9, 8, 8, 8, 8, 8, 8, 8, 0]),
        "polynomial": Launch(1, 64, (floats[:3], out64), 1, np.polyval(floats[:3], thread)),
        "unsigned_neighbour": Launch(1, 64, (small, zeros(64)), 1, np.append(0, small[:-1])),
        "packed_counter": Launch(1, 64, (zeros(2),), 0, [0, 64]),
        "argmax": Launch(
            1,
            64,
            (floats, zeros(1, dtype=best)),
            1,
            np.array([(floats[:64].max(), floats[:64].argmax())], best),
        ),
        "function_pointers": Launch(
            1, 64, (zeros(64),), 0, np.where(thread % 2, thread, 2) * thread
        ),
        "assertion": Launch(1, 64, (small, zeros(64)), 1, small),
        "optional_bias": Launch(1, 64, (floats, "null", out64), 2, floats[:64]),
        "unsigned_countdown": Launch(
            1,
            64,
            (small, zeros(64), 2),
            1,
            np.full(64, small[1::2].sum()),
            ("--max-instructions=50000",),
        ),
        "asm_lds_read": Launch(1, 64, (small, zeros(64)), 1, small[::-1] + 1),
        "raw_barrier": mirror,
        "asm_dpp": Launch(1, 64, (small, zeros(64)), 1, 2 * small[thread ^ 15]),
        "load_to_lds": mirror,
    }
