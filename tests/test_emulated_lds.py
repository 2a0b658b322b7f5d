"""LDS reads and writes, and the exchanges between lanes that use its hardware, against NumPy."""

import numpy as np
import pytest
from instruction_rig import MACHINES, Case, check_cases
from memory_model import (
    LOADS,
    STORES,
    WORDS,
    active,
    lane_numbers,
    loaded,
    masks,
    random_bytes,
    random_words,
    registers,
    stored,
    words_at,
)

DWORD = WORDS[0]


def verbs(machine):
    return ("read", "write") if machine.generation == 9 else ("load", "store")


def plain_cases(machine, random):
    read, write = verbs(machine)
    for mask in masks(machine):
        for width in [*LOADS, *STORES[4:]]:
            lds, data = random_bytes(random, 1280), registers(4, width.words)
            values = random_words(random, machine, width.words)
            gap = 0 if mask == machine.all_lanes else 1  # Which leaves them not aligned.
            addresses = random.permutation(machine.wave_size) * (width.size + gap)
            # The register's part is negative in some lanes.
            inputs = {"v1": addresses - 300, data: values, "exec": mask}
            if width in LOADS:
                yield Case(
                    f"ds_{read}_{width.gfx9_lds} {data}, v1 offset:300",
                    inputs=inputs,
                    lds=lds,
                    expected={data: loaded(machine, width, lds, addresses, values, mask)},
                )
            if width in STORES:
                yield Case(
                    f"ds_{write}_{width.gfx9_lds} v1, {data} offset:300",
                    inputs=inputs,
                    lds=lds,
                    expected_lds=stored(machine, width, lds, addresses, values, mask),
                )


def pair_cases(machine, random):
    read, write = verbs(machine)
    mask = masks(machine)[1]
    infixes = ("2", "2st64") if machine.generation == 9 else ("_2addr", "_2addr_stride64")
    exchange = "wrxchg" if machine.generation == 9 else "storexchg"
    for infix, stride, offsets in zip(infixes, (1, 64), ((70, 3), (1, 2)), strict=True):
        for width in WORDS[:2]:
            lds, count = random_bytes(random, 1536), width.words
            base = random.permutation(machine.wave_size) * width.size
            places = [base + offset * stride * width.size for offset in offsets]
            before, values = random_words(random, machine, 4 * count).reshape(2, 2 * count, -1)
            result, both = registers(0, 2 * count), registers(8, 2 * count)
            data = f"{registers(8, count)}, {registers(8 + count, count)}"
            tail = "offset0:{} offset1:{}".format(*offsets)
            before[1] = base  # The result overlaps the address.
            inputs = {result: before, both: values, "exec": mask}
            old = np.concatenate([words_at(lds, place, count) for place in places])
            expected = {result: np.where(active(machine, mask), old, before)}
            after = stored(machine, width, lds, places[0], values[:count], mask)
            after = stored(machine, width, after, places[1], values[count:], mask)
            bits = width.gfx9_lds
            yield Case(f"ds_{read}{infix}_{bits} {result}, v1 {tail}", inputs, expected, lds=lds)
            yield Case(
                f"ds_{write}{infix}_{bits} v1, {data} {tail}", inputs, lds=lds, expected_lds=after
            )
            yield Case(
                f"ds_{exchange}{infix}_rtn_{bits} {result}, v1, {data} {tail}",
                inputs,
                expected,
                lds=lds,
                expected_lds=after,
            )
    values = random_words(random, machine, 2)
    yield Case(
        f"ds_{write}{infixes[0]}_b32 v1, v4, v5",
        inputs={"v1": lane_numbers(machine) * 4, "v[4:5]": values},
        expected_lds=values[0],
    )


def special_cases(machine, random):
    read, write = verbs(machine)
    lanes, mask = lane_numbers(machine), masks(machine)[1]
    lds, values = random_bytes(random, 512), random_words(random, machine)
    inputs = {"m0": 0xABCD0020, "v4": values, "exec": mask}
    yield Case(
        f"ds_{read}_addtid_b32 v4 offset:8",
        inputs=inputs,
        lds=lds,
        expected={"v4": loaded(machine, DWORD, lds, 40 + lanes * 4, values, mask)},
    )
    yield Case(
        f"ds_{write}_addtid_b32 v4 offset:8",
        inputs=inputs,
        lds=lds,
        expected_lds=stored(machine, DWORD, lds, 40 + lanes * 4, values, mask),
    )
    # Beyond the allocation, a write is dropped and a read gives zero.
    yield Case(
        f"ds_{write}_b32 v1, v4\nds_{read}_b32 v5, v1",
        inputs={"v1": np.where(lanes % 2, 0xF00000, lanes * 4), "v4": values, "v5": 1},
        expected={"v5": np.where(lanes % 2, 0, values)},
    )
    yield Case("ds_nop", lds=lds, expected_lds=lds)
    base = 0 if machine.generation == 12 else 8
    for name, step in (("append", 1), ("consume", -1)):
        yield Case(
            f"ds_{name} v4 offset:{12 - base}",
            inputs={"m0": base, "v4": 9, "exec": mask & ~1},
            lds=np.array([0, 0, 0, 1000], np.uint32),
            expected={"v4": np.where(active(machine, mask & ~1), 1000, 9)},
            expected_lds=np.array([0, 0, 0, 1000 + step * (mask & ~1).bit_count()], np.uint32),
        )


def pack(elements, bits):
    """Each row of small numbers as bytes, with the first in the lowest bits."""
    planes = (elements[..., None] >> np.arange(bits)) & 1
    return np.packbits(planes.reshape(len(elements), -1).astype(np.uint8), 1, bitorder="little")


def transposed_cases(machine, random):
    """Each 16 lanes read the rows of a matrix of 16 columns, and each of them gets one column."""
    if machine.arch != "gfx950":
        return
    for size, bits in ((8, 4), (12, 6), (8, 8), (8, 16)):
        rows = 8 * size // bits
        matrices = random.integers(0, 1 << bits, (4, rows, 16))
        pieces = pack(matrices.reshape(64, -1), bits)
        addresses = random.permutation(64) * 16
        lds = random_bytes(random, 1024)
        lds[np.add.outer(addresses, np.arange(size))] = pieces
        columns = pack(matrices.transpose(0, 2, 1).reshape(64, rows), bits)
        for file in "va":
            data = registers(4, size // 4, file)
            yield Case(
                f"ds_read_b{8 * size}_tr_b{bits} {data}, v1 offset:64",
                inputs={"v1": addresses - 64},
                lds=lds,
                expected={data: columns.view(np.uint32).T},
            )


def swizzles():
    """The lane that each of the first 32 reads, as LLVM's and AMD's documents describe them."""
    lanes = np.arange(32)
    yield "swizzle(QUAD_PERM,3,0,0,2)", lanes // 4 * 4 + np.tile([3, 0, 0, 2], 8)
    yield "swizzle(SWAP,8)", lanes.reshape(2, 2, 8)[:, ::-1].ravel()
    yield "swizzle(REVERSE,16)", lanes.reshape(2, 16)[:, ::-1].ravel()
    yield "swizzle(BROADCAST,8,5)", lanes // 8 * 8 + 5
    yield 'swizzle(BITMASK_PERM,"01pip")', 8 + ((lanes & 7) ^ 2)
    yield "swizzle(ROTATE,0,3)", np.roll(lanes, -3)
    yield "swizzle(ROTATE,1,1)", np.roll(lanes, 1)
    yield "0xc058", np.roll(lanes.reshape(4, 8), -2, 1).ravel()  # Within each 8.
    # The guide lists these two, counting from 1.
    for mask, listed in (
        (0, "1,11,9,19,5,15,d,1d,3,13,b,1b,7,17,f,1f,2,12,a,1a,6,16,e,1e,4,14,c,1c,8,18,10,20"),
        (16, "1,9,5,d,3,b,7,f,2,a,6,e,4,c,8,10,11,19,15,1d,13,1b,17,1f,12,1a,16,1e,14,1c,18,20"),
    ):
        yield f"swizzle(FFT,{mask})", np.array([int(item, 16) - 1 for item in listed.split(",")])


def exchange_cases(machine, random):
    lanes = lane_numbers(machine)
    reach = 32 if machine.generation == 11 else machine.wave_size
    for mask in masks(machine):
        is_on = active(machine, mask)
        values, addresses = random_words(random, machine, 2)
        offered = np.where(is_on, values, 0)

        def exchange(text, result, is_on=is_on, values=values, addresses=addresses, mask=mask):
            inputs = {"v1": addresses, "v2": values, "exec": mask}
            return Case(text, inputs, expected={"v2": np.where(is_on, result, values)})

        for pattern, sources in swizzles():
            read = lanes // 32 * 32 + sources[lanes % 32]
            yield exchange(f"ds_swizzle_b32 v2, v2 offset:{pattern}", offered[read])
        named = lanes // reach * reach + (addresses.astype(np.int64) + 12) // 4 % reach
        yield exchange("ds_bpermute_b32 v2, v1, v2 offset:12", offered[named])
        yield exchange("ds_bpermute_fi_b32 v2, v1, v2 offset:12", values[named])
        pushed = np.zeros_like(values)
        for lane in np.flatnonzero(is_on):
            pushed[named[lane]] = values[lane]
        yield exchange("ds_permute_b32 v2, v1, v2 offset:12", pushed)


def cases(machine):
    random = np.random.default_rng(11)
    for group in (plain_cases, pair_cases, special_cases, transposed_cases, exchange_cases):
        yield from group(machine, random)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_lds_instructions(machine):
    check_cases(machine, cases(machine))
