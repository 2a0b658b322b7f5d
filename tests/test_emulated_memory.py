"""Scalar, global, flat, scratch and buffer loads and stores, against NumPy."""

import numpy as np
import pytest
from instruction_rig import MACHINES, Address, Case, check_cases
from memory_model import (
    LOADS,
    MEMORY_BYTES,
    NARROW_LOADS,
    STORES,
    WORDS,
    Width,
    aperture,
    lane_numbers,
    loaded,
    masks,
    random_bytes,
    random_words,
    raw_flags,
    registers,
    resource,
    stored,
    words_at,
)

SCALAR_WORDS = [*WORDS, Width("dwordx8", "", "b256", 32), Width("dwordx16", "", "b512", 64)]
DWORD, _, _, QUAD = WORDS
ADD_TID = 1 << 23


def global_forms(machine, addresses):
    """Each way to reach `addresses`: a prefix, the text around the data, and the inputs."""
    yield "global", "v1", ", s[4:5] offset:-16", {"s[4:5]": Address(16), "v1": addresses}
    yield "global", "v[2:3]", ", off offset:-40", {"v[2:3]": Address(addresses + 40)}
    yield "flat", "v[2:3]", " offset:8", {"v[2:3]": Address(addresses - 8)}
    buffer = {**resource(machine, MEMORY_BYTES), "s8": 4, "v1": addresses - 8}
    yield "buffer", "v1", ", s[4:7], s8 offen offset:4", buffer


def scattered(random, machine, size, mask):
    """Consecutive for a full wave, and otherwise shuffled and not aligned."""
    if mask == machine.all_lanes:
        return 16 + lane_numbers(machine) * size
    return 9 + random.permutation(machine.wave_size) * (size + 1)


def global_cases(machine, random):
    for mask in masks(machine):
        for width in LOADS:
            memory, before = random_bytes(random), random_words(random, machine, width.words)
            addresses = scattered(random, machine, width.size, mask)
            data = registers(4, width.words)
            for prefix, address, rest, inputs in global_forms(machine, addresses):
                yield Case(
                    f"{prefix}_load_{width.name(machine)} {data}, {address}{rest}",
                    inputs={**inputs, data: before, "exec": mask},
                    memory=memory,
                    expected={data: loaded(machine, width, memory, addresses, before, mask)},
                )
        for width in STORES:
            memory, values = random_bytes(random), random_words(random, machine, width.words)
            addresses = scattered(random, machine, width.size, mask)
            data = registers(4, width.words)
            for prefix, address, rest, inputs in global_forms(machine, addresses):
                pair = f"{data}, {address}" if prefix == "buffer" else f"{address}, {data}"
                yield Case(
                    f"{prefix}_store_{width.name(machine)} {pair}{rest}",
                    inputs={**inputs, data: values, "exec": mask},
                    memory=memory,
                    expected_memory=stored(machine, width, memory, addresses, values, mask),
                )


def special_global_cases(machine, random):
    memory, lanes = random_bytes(random), lane_numbers(machine)
    quad = QUAD.name(machine)
    values = random_words(random, machine, 4)
    # The result overlaps the address, or is in AGPRs.
    for data in ("v[0:3]", "a[4:7]"):
        yield Case(
            f"global_load_{quad} {data}, v1, s[4:5]",
            inputs={"s[4:5]": Address(), "v1": lanes * 16},
            memory=memory,
            expected={data: words_at(memory, lanes * 16, 4)},
        )
    # The lane's offset has no sign.
    yield Case(
        f"s_sub_u32 s4, s4, 0xf0000000\ns_subb_u32 s5, s5, 0\nglobal_load_{quad} v[4:7], v1, s[4:5]",
        inputs={"s[4:5]": Address(), "v1": 0xF0000000 + lanes},
        memory=memory,
        expected={"v[4:7]": words_at(memory, lanes, 4)},
    )
    policies = ["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "th:TH_LOAD_NT scope:SCOPE_SYS"]
    for policy in policies:
        yield Case(
            f"global_load_{DWORD.name(machine)} v4, v1, s[4:5] {policy}",
            inputs={"s[4:5]": Address(), "v1": lanes * 4},
            memory=memory,
            expected={"v4": words_at(memory, lanes * 4, 1)},
        )
    # A load sees the wave's own store.
    yield Case(
        f"global_store_{quad} v1, v[4:7], s[4:5]\nglobal_load_{quad} v[8:11], v2, s[4:5]",
        inputs={"s[4:5]": Address(), "v1": lanes * 16, "v2": lanes[::-1] * 16, "v[4:7]": values},
        memory=memory,
        expected={"v[8:11]": values[:, ::-1]},
    )
    yield Case(
        "global_load_addtid_b32 v4, s[4:5] offset:-8",
        inputs={"s[4:5]": Address(20)},
        memory=memory,
        expected={"v4": words_at(memory, 12 + lanes * 4, 1)},
    )
    yield Case(
        "global_store_addtid_b32 v4, s[4:5] offset:8",
        inputs={"s[4:5]": Address(), "v4": values[0]},
        memory=memory,
        expected_memory=stored(machine, DWORD, memory, 8 + lanes * 4, values, machine.all_lanes),
    )


def scratch_forms(machine, offsets):
    """Each way to reach `offsets`, or else 72 in every lane."""
    same = np.full(machine.wave_size, 72)
    yield "scratch", "v1", ", off offset:8", {"v1": offsets - 8}, offsets
    yield "scratch", "off", ", s8 offset:-4", {"s8": 76}, same
    yield "scratch", "off", ", off offset:72", {}, same
    yield "scratch", "v1", ", s8 offset:4", {"v1": offsets - 36, "s8": 32}, offsets
    yield "flat", "v[2:3]", " offset:8", {"v2": offsets - 8}, offsets
    if machine.arch == "gfx90a":
        # Its stack pointers count the bytes of all lanes.
        yield "buffer", "v1", ", s[80:83], 0 offen offset:4", {"v1": offsets - 4}, offsets
        yield "buffer", "off", ", s[80:83], s8 offset:8", {"s8": 64 * 64}, same


def scratch_cases(machine, random):
    """v[16:23] is each lane's 32 bytes from offset 64, before and after."""
    quad = QUAD.name(machine)
    fill = aperture("private", "v3") + "s_mov_b32 s9, 64\n"
    fill += f"scratch_store_{quad} off, v[16:19], s9\n"
    fill += f"scratch_store_{quad} off, v[20:23], s9 offset:16\n"
    read_back = f"\nscratch_load_{quad} v[16:19], off, s9"
    read_back += f"\nscratch_load_{quad} v[20:23], off, s9 offset:16"
    lanes, mask = lane_numbers(machine), machine.all_lanes
    frames = random_words(random, machine, 8)
    memory = np.ascontiguousarray(frames.T).view(np.uint8).ravel()
    offsets = 64 + 4 * random.integers(0, 5, machine.wave_size)
    for prefix, address, rest, inputs, reached in scratch_forms(machine, offsets):
        places = lanes * 32 + reached - 64
        is_main_form = rest == ", off offset:8"
        for width in LOADS if is_main_form else [DWORD, QUAD, NARROW_LOADS[1]]:
            data, before = registers(4, width.words), random_words(random, machine, width.words)
            yield Case(
                f"{fill}{prefix}_load_{width.name(machine)} {data}, {address}{rest}",
                inputs={**inputs, data: before, "v[16:23]": frames},
                expected={data: loaded(machine, width, memory, places, before, mask)},
            )
        for width in STORES if is_main_form else [DWORD, STORES[4]]:
            data, values = registers(4, width.words), random_words(random, machine, width.words)
            pair = f"{data}, {address}" if prefix == "buffer" else f"{address}, {data}"
            after = stored(machine, width, memory, places, values, mask)
            yield Case(
                f"{fill}{prefix}_store_{width.name(machine)} {pair}{rest}{read_back}",
                inputs={**inputs, data: values, "v[16:23]": frames},
                expected={"v[16:23]": words_at(after, lanes * 32, 8)},
            )


def mixed_flat_cases(machine, random):
    """A third of the lanes reach each of global memory, LDS and scratch."""
    lanes, word = lane_numbers(machine), DWORD.name(machine)
    memory, lds = random_bytes(random, 256), random_bytes(random, 256)
    own, values = random_words(random, machine, 2)
    in_global, in_lds, in_scratch = (
        sum(1 << int(lane) for lane in lanes[space::3]) for space in range(3)
    )
    text = f"s_mov_b32 s9, 0\nscratch_store_{word} off, v8, s9 offset:16\n"
    for kind, mask, offset in (("shared", in_lds, "v9"), ("private", in_scratch, "16")):
        text += f"s_mov_b32 exec_lo, {mask & 0xFFFFFFFF}\ns_mov_b32 exec_hi, {mask >> 32}\n"
        text += f"{aperture(kind, 'v3')}v_mov_b32 v2, {offset}\n"
    text += f"s_mov_b64 exec, -1\nflat_load_{word} v4, v[2:3]\nflat_store_{word} v[2:3], v5\n"
    text += f"scratch_load_{word} v6, off, s9 offset:16"
    seen = [words_at(memory, lanes * 4, 1)[0], words_at(lds, lanes * 4, 1)[0], own]
    yield Case(
        text,
        inputs={"v[2:3]": Address(lanes * 4), "v5": values, "v8": own, "v9": lanes * 4},
        memory=memory,
        lds=lds,
        expected={"v4": np.choose(lanes % 3, seen), "v6": np.where(lanes % 3 == 2, values, own)},
        expected_memory=stored(machine, DWORD, memory, lanes * 4, values[None], in_global),
        expected_lds=stored(machine, DWORD, lds, lanes * 4, values[None], in_lds),
    )


def checked_cases(machine, random, rest, inputs, addresses, is_kept):
    """A load and a store of a word for each row of `is_kept`, which says what passes the check."""
    width = WORDS[len(is_kept) - 1]
    memory, data = random_bytes(random, 4096), registers(4, width.words)
    values = random_words(random, machine, width.words)
    addresses = np.where(is_kept[0], addresses, 0)
    yield Case(
        f"buffer_load_{width.name(machine)} {data}, {rest}",
        inputs={**inputs, data: values},
        memory=memory,
        expected={data: np.where(is_kept, words_at(memory, addresses, width.words), 0)},
    )
    after = memory.copy()
    for lane, word in np.argwhere(is_kept.T):
        after[addresses[lane] + 4 * word :][:4] = values[word, lane : lane + 1].view(np.uint8)
    yield Case(
        f"buffer_store_{width.name(machine)} {data}, {rest}",
        inputs={**inputs, data: values},
        memory=memory,
        expected_memory=after,
    )


def raw_buffer_cases(machine, random):
    lanes = lane_numbers(machine)
    ends = 4 * np.arange(1, 5)[:, None]
    rest = "v1, s[4:7], s8 offen offset:4"
    # The check goes by words and counts both offsets. The last record ends within a word.
    inputs = {**resource(machine, 302), "v1": lanes * 16, "s8": 32}
    yield from checked_cases(
        machine, random, rest, inputs, lanes * 16 + 36, lanes * 16 + 36 + ends <= 302
    )
    # As Triton masks lanes, and with the stride and flag by which it swizzles the cache.
    is_on = np.broadcast_to(lanes % 3 != 0, (4, machine.wave_size))
    swizzle = {"stride": 64, "swizzle": 1} if machine.generation == 9 else {}
    offsets = np.where(is_on[0], lanes * 16, 0x80000000)
    inputs = {**resource(machine, 0x7FFFFFFE, **swizzle), "v1": offsets, "s8": 0}
    yield from checked_cases(machine, random, rest, inputs, lanes * 16 + 4, is_on)
    # The lane's offset wraps with the instruction's, but not with the scalar one.
    offsets = (lanes * 4 - 8) % (1 << 32)
    inputs = {**resource(machine, 1024), "v1": offsets, "s8": 16}
    yield from checked_cases(machine, random, rest, inputs, lanes * 4 + 12, (lanes > 0)[None])
    nothing = np.zeros((1, machine.wave_size), bool)
    for unusable in (resource(machine, 0), resource(machine, 1024, flags=3 << 28)):
        inputs = {**unusable, "v1": lanes * 4, "s8": 0}
        yield from checked_cases(machine, random, rest, inputs, lanes * 4, nothing)

    memory = random_bytes(random)
    yield Case(
        f"buffer_load_{NARROW_LOADS[2].name(machine)} v4, v1, s[4:7], s8 offen",
        inputs={**resource(machine, 21), "v1": lanes, "s8": 0, "v4": 7},
        memory=memory,
        expected={"v4": np.where(lanes < 20, words_at(memory, lanes, 1) & 0xFFFF, 0)},
    )
    yield Case(
        f"buffer_load_{DWORD.name(machine)} v4, off, s[4:7], m0 offset:8",
        inputs={**resource(machine, 64), "m0": 12},
        memory=memory,
        expected={"v4": words_at(memory, lanes * 0 + 20, 1)},
    )


def structured_buffer_cases(machine, random):
    lanes = lane_numbers(machine)
    indices, offsets = random.permutation(machine.wave_size), 8 * (lanes % 4)
    by_index = np.broadcast_to(indices < 20, (2, machine.wave_size))
    formats = raw_flags(machine) & 0x3FFFF
    both = "v[2:3], s[4:7], s8 idxen offen offset:4"
    inputs = {"v2": indices, "v3": offsets, "s8": 16}
    places = indices * 40 + offsets + 20

    def check(rest, records, flags, addresses, is_kept, stride=40, swizzle=0):
        given = resource(machine, records, stride=stride, flags=flags, swizzle=swizzle)
        return checked_cases(machine, random, rest, {**inputs, **given}, addresses, is_kept)

    index_only = formats if machine.generation == 9 else formats | (1 << 28)
    yield from check(both, 20, index_only, places, by_index)
    yield from check("v2, s[4:7], s8 idxen", 20, index_only, indices * 40 + 16, by_index)
    everything = np.ones((1, machine.wave_size), bool)
    if machine.generation >= 11:
        in_record = offsets + 4 + 4 * np.arange(1, 3)[:, None] <= 24
        narrow = indices * 24 + offsets + 20
        yield from check(both, 20, formats, narrow, by_index & in_record, stride=24)
        yield from check(both, 1, formats | (2 << 28), places, everything)
        yield from check(both, 0, formats | (2 << 28), places, ~everything)

    # With the lane for an index, gfx9 checks nothing, and its data format is more of the stride.
    by_lane = ADD_TID | (0 if machine.generation == 9 else index_only)
    is_kept = everything if machine.generation == 9 else (lanes < 20)[None]
    rest = "v3, s[4:7], s8 offen"
    yield from check(rest, 20, by_lane, lanes * 40 + offsets + 16, is_kept)
    # Groups of 16 records, interleaved word by word.
    layout = np.arange(64 * 10).reshape(4, 10, 16).transpose(0, 2, 1).reshape(64, 10)
    swizzled = 4 * layout[lanes, offsets // 4] + 16
    swizzle = 2 if machine.generation == 9 else 1
    yield from check(rest, 20, by_lane | (1 << 21), swizzled, is_kept, swizzle=swizzle)


def scalar_cases(machine, random):
    memory, one = random_bytes(random), np.array([0])

    def value(width, address, limit=MEMORY_BYTES):
        raw = np.where(np.arange(MEMORY_BYTES) < limit, memory, 0).astype(np.uint8)
        if width.size >= 4:
            return words_at(raw, one + address, width.words)
        number = int.from_bytes(raw[address:][: width.size], "little", signed=width.is_signed)
        return number & 0xFFFFFFFF

    for width in SCALAR_WORDS + (NARROW_LOADS if machine.generation == 12 else []):
        data, name = registers(16, width.words, "s"), width.name(machine)
        inputs = {"s[4:5]": Address(64), "s8": 32, "m0": 8}
        for offset, address in (("0x14", 84), ("-8", 56), ("s8", 96), ("s8 offset:-4", 92)):
            yield Case(
                f"s_load_{name} {data}, s[4:5], {offset}",
                inputs=inputs,
                memory=memory,
                expected={data: value(width, address)},
            )
        for records, stride in ((48, 0), (6, 8), (40, 0)):
            yield Case(
                f"s_buffer_load_{name} {data}, s[4:7], m0 offset:32",
                inputs={**resource(machine, records, stride=stride), "m0": 8, data: 1},
                memory=memory,
                expected={data: value(width, 40, limit=records * max(stride, 1))},
            )
    # gfx9 drops the low bits of the sum, and later generations those of each term.
    yield Case(
        f"s_load_{DWORD.name(machine)} s16, s[4:5], 0x2",
        inputs={"s[4:5]": Address(7)},
        memory=memory,
        expected={"s16": value(DWORD, 8 if machine.generation == 9 else 4)},
    )
    for width in WORDS:
        data, words = registers(16, width.words, "s"), random_bytes(random, width.size)
        for prefix, base, room in (("s", "s[4:5]", 16), ("s_buffer", "s[4:7]", 8)):
            after = memory.copy()
            after[24 : 24 + min(room, width.size)] = words[:room]
            yield Case(
                f"{prefix}_store_{width.gfx9} {data}, {base}, 0x18 glc",
                inputs={**resource(machine, 32), data: words.view(np.uint32)},
                memory=memory,
                expected_memory=after,
            )


def load_to_lds_cases(machine, random):
    if machine.generation != 9:
        return
    lanes, mask = lane_numbers(machine), masks(machine)[1]
    wide = WORDS[2:] if machine.arch == "gfx950" else []
    for width in [*NARROW_LOADS, DWORD, *wide]:
        memory, lds = random_bytes(random), random_bytes(random, 1280)
        addresses = 16 + 4 * random.permutation(machine.wave_size)
        # Each lane has 4 or 16 bytes, and the instruction's offset counts on both sides.
        slots = 32 + 16 + lanes * (4 if width.size <= 4 else 16)
        values = loaded(machine, width, memory, addresses, 0, machine.all_lanes).astype(np.uint32)

        def after(values, width=width, lds=lds, slots=slots):
            return stored(machine, WORDS[width.words - 1], lds, slots, values, mask)

        def text(prefix, rest, width=width):
            if machine.arch == "gfx90a" or prefix == "buffer":
                return f"{prefix}_load_{width.gfx9} {rest} offset:16 lds"
            return f"{prefix}_load_lds_{width.gfx9} {rest} offset:16"

        common = {"m0": 0x400020, "exec": mask, "v1": addresses - 16}
        in_range = addresses + 4 * np.arange(width.words)[:, None] < 200
        for code, inputs, written in (
            (text("global", "v1, s[4:5]"), {"s[4:5]": Address()}, values),
            (text("global", "v[2:3], off"), {"v[2:3]": Address(addresses - 16)}, values),
            (text("buffer", "v1, s[4:7], 0 offen"), resource(machine, 200), values * in_range),
        ):
            yield Case(
                code, {**inputs, **common}, memory=memory, lds=lds, expected_lds=after(written)
            )
        yield Case(
            "s_mov_b32 s9, 0\nscratch_store_dword off, v4, s9 offset:16\n"
            + text("scratch", "off, s9"),
            inputs={**common, "v4": words_at(memory, addresses, 1)},
            lds=lds,
            expected_lds=after(values),
        )


def transposed_global_cases(machine, random):
    """These load a column-major operand of WMMA, as if a row-major one were loaded plainly.

    Lanes 0 to 31 each give the address of eight rows of one column of a 16 x 16 matrix.
    """
    lanes = lane_numbers(machine)
    for name, dtype in (("b64", np.uint8), ("b128", np.uint16)):
        matrix = random.integers(0, np.iinfo(dtype).max, (16, 16), dtype)
        first_row, column = 8 * (lanes // 8 % 2), lanes % 8 + 8 * (lanes // 16 % 2)
        addresses = np.where(lanes < 32, (column * 16 + first_row) * matrix.itemsize, 1 << 30)
        count = 256 // machine.wave_size
        first_column = 8 * (lanes // 16 % 2) + 4 * (lanes // 32)
        held = matrix[(lanes % 16)[:, None], first_column[:, None] + np.arange(count)]
        words = np.ascontiguousarray(held).view(np.uint32).T
        data = registers(4, len(words))
        yield Case(
            f"global_load_tr_{name} {data}, v1, s[4:5]",
            inputs={"s[4:5]": Address(), "v1": addresses},
            memory=matrix.T.copy(),
            expected={data: words},
        )


CACHE_CONTROLS = """buffer_wbl2
buffer_wbl2 sc0 sc1
buffer_inv sc1
buffer_invl2
buffer_wbinvl1
buffer_wbinvl1_vol
buffer_gl0_inv
buffer_gl1_inv
global_inv scope:SCOPE_DEV
global_wb scope:SCOPE_SYS
global_wbinv
s_dcache_inv
s_dcache_inv_vol
s_dcache_wb
s_dcache_wb_vol
s_gl1_inv
s_prefetch_inst s[4:5], 0, s8, 3
s_prefetch_inst_pc_rel 64, null, 3
s_prefetch_data s[4:5], 0x10000, s8, 3
s_prefetch_data_pc_rel 64, null, 3
s_buffer_prefetch_data s[4:7], 0, s8, 3"""


def cache_cases(machine, random):
    """They lose no store, and change nothing."""
    lanes, word = lane_numbers(machine), DWORD.name(machine)
    for control in CACHE_CONTROLS.splitlines():
        values = random_words(random, machine)
        yield Case(
            f"global_store_{word} v1, v4, s[4:5]\n{control}\nglobal_load_{word} v5, v1, s[4:5]",
            inputs={**resource(machine, 256), "s8": 0, "v1": lanes * 4, "v4": values},
            memory=random_bytes(random, 256),
            expected={"v5": values},
            expected_memory=values,
        )


def cases(machine):
    random = np.random.default_rng(7)
    for group in (
        global_cases,
        special_global_cases,
        scratch_cases,
        mixed_flat_cases,
        raw_buffer_cases,
        structured_buffer_cases,
        scalar_cases,
        load_to_lds_cases,
        transposed_global_cases,
        cache_cases,
    ):
        yield from group(machine, random)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_loads_and_stores(machine):
    check_cases(machine, cases(machine))


def test_loads_and_stores_without_wide_vectors():
    machine = MACHINES[2]
    check_cases(machine, cases(machine), simd=False)
