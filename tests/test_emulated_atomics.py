"""Every atomic in memory and in LDS, against Python's integers and NumPy's floats.

The rules for NaNs and denormals are those of the chapters on float atomics in AMD's ISA guides.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from instruction_rig import MACHINES, PLAIN_MODE, Address, Case, check_cases
from memory_model import active, aperture, lane_numbers, masks, registers, resource

SLOTS = 24  # Fewer than the lanes, so that their order shows.


def signed(value, bits):
    return value - (value >> (bits - 1) << bits)


# The name on gfx9, the stem and the type's letter on gfx11, and what memory then holds.
INTEGER_ATOMICS = [
    ("swap", "swap", "b", lambda old, data, other, bits: data),
    ("cmpswap", "cmpswap", "b", lambda old, data, other, bits: data if old == other else old),
    ("add", "add", "u", lambda old, data, other, bits: old + data),
    ("sub", "sub", "u", lambda old, data, other, bits: old - data),
    ("smin", "min", "i", lambda old, data, other, bits: min(signed(old, bits), signed(data, bits))),
    ("smax", "max", "i", lambda old, data, other, bits: max(signed(old, bits), signed(data, bits))),
    ("umin", "min", "u", lambda old, data, other, bits: min(old, data)),
    ("umax", "max", "u", lambda old, data, other, bits: max(old, data)),
    ("and", "and", "b", lambda old, data, other, bits: old & data),
    ("or", "or", "b", lambda old, data, other, bits: old | data),
    ("xor", "xor", "b", lambda old, data, other, bits: old ^ data),
    ("inc", "inc", "u", lambda old, data, other, bits: old + 1 if old < data else 0),
    ("dec", "dec", "u", lambda old, data, other, bits: old - 1 if 0 < old <= data else data),
    ("", "rsub", "u", lambda old, data, other, bits: data - old),
    ("", "mskor", "b", lambda old, data, other, bits: old & ~data | other),
    ("", "wrap", "b", lambda old, data, other, bits: old + other if old < data else old - data),
    ("", "csub", "u", lambda old, data, other, bits: max(old - data, 0)),
    ("", "sub_clamp", "u", lambda old, data, other, bits: max(old - data, 0)),
    ("", "cond_sub", "u", lambda old, data, other, bits: old if old < data else old - data),
]


@dataclass
class Atomic:
    gfx9: str
    stem: str
    type: str
    bits: int
    update: object  # Of the old value and the two operands, all as bits.
    values: list  # To choose all three from.

    @property
    def words(self):
        return self.bits // 32

    @property
    def has_two_operands(self):
        return self.stem in ("cmpswap", "mskor", "wrap")

    def name(self, machine):
        return self.gfx9 if machine.generation == 9 else f"{self.stem}_{self.type}"

    def lds_stem(self, machine):
        old_names = {"swap": "wrxchg", "cmpswap": "cmpst"}
        new_names = {"swap": "storexchg", "cmpswap": "cmpstore"}
        return (old_names if machine.generation == 9 else new_names).get(self.stem, self.stem)


def as_float(bits, dtype):
    return np.array(bits, f"u{np.dtype(dtype).itemsize}").view(dtype)[()]


def as_bits(value, dtype):
    return int(np.array(value, dtype).view(f"u{np.dtype(dtype).itemsize}"))


def float_update(function, dtype):
    def update(*operands):
        return as_bits(function(*(as_float(bits, dtype) for bits in operands)), dtype)

    return update


def add_halves(old, data, _):
    return as_bits(as_float(old, np.float16) + as_float(data, np.float16), np.float16)


def add_bfloats(old, data, _):
    bits = as_bits(as_float(old << 16, np.float32) + as_float(data << 16, np.float32), np.float32)
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def packed(add):
    def update(old, data, other):
        return add(old & 0xFFFF, data & 0xFFFF, other) | add(old >> 16, data >> 16, other) << 16

    return update


def atomics(random):
    for bits in (32, 64):
        top = 1 << (bits - 1)
        values = [0, 1, 2, 5, top - 1, top, 2 * top - 1, 0x9E3779B97F4A7C15 % (2 * top), top >> 1]
        for gfx9, stem, letter, function in INTEGER_ATOMICS:

            def update(old, data, other, function=function, bits=bits):
                return function(old, data, other, bits) % (1 << bits)

            suffix = "_x2" if gfx9 and bits == 64 else ""
            yield Atomic(gfx9 + suffix, stem, f"{letter}{bits}", bits, update, values)

        dtype = np.dtype(f"f{bits // 8}")
        values = [as_bits(value, dtype) for value in (0, 1e9, *random.normal(size=5))]
        for stem, function in (
            ("add", lambda old, data, other: old + data),
            ("min", lambda old, data, other: min(old, data)),
            ("max", lambda old, data, other: max(old, data)),
            ("min_num", lambda old, data, other: min(old, data)),
            ("max_num", lambda old, data, other: max(old, data)),
            ("cmpswap", lambda old, data, other: data if old == other else old),
        ):
            update = float_update(function, dtype)
            yield Atomic(f"{stem}_f{bits}", stem, f"f{bits}", bits, update, values)

    numbers = random.normal(size=16).astype(np.float32)
    halves = numbers.astype(np.float16).view(np.uint32).tolist()
    bfloats = (numbers.view(np.uint32) >> 16).astype(np.uint16).view(np.uint32).tolist()
    yield Atomic("pk_add_f16", "pk_add", "f16", 32, packed(add_halves), halves)
    yield Atomic("pk_add_bf16", "pk_add", "bf16", 32, packed(add_bfloats), bfloats)


def rows(atomic, values):
    array = np.array(values, f"u{atomic.bits // 8}")
    return array.view(np.uint32).reshape(len(values), -1).T


@dataclass
class Trial:
    """The operands of one run of an atomic, and its outcome."""

    offsets: object
    data: object
    other: object
    before: object
    after: object
    returned: object


def try_atomic(atomic, random, is_on):
    def choose(count):
        return [atomic.values[i] for i in random.integers(0, len(atomic.values), count)]

    dtype = f"u{atomic.bits // 8}"
    slots = random.integers(0, SLOTS, len(is_on))
    memory, data, other = choose(SLOTS), choose(len(is_on)), choose(len(is_on))
    before, returned = np.array(memory, dtype), list(data)
    for lane in np.flatnonzero(is_on):
        returned[lane] = old = memory[slots[lane]]
        if lane % 2 == 0 and atomic.stem == "cmpswap":
            other[lane] = old
        memory[slots[lane]] = atomic.update(old, data[lane], other[lane])
    data, other, returned = (rows(atomic, values) for values in (data, other, returned))
    return Trial(slots * before.itemsize, data, other, before, np.array(memory, dtype), returned)


def return_flag(machine):
    if machine.generation == 12:
        return "th:TH_ATOMIC_RETURN"
    return "sc0" if machine.arch in ("gfx942", "gfx950") else "glc"


def operands(atomic, trial, first, file="v"):
    """The names of the result and of the data, which start with it, and the data's value."""
    values = [trial.data, trial.other] if atomic.has_two_operands else [trial.data]
    data = registers(first, atomic.words * len(values), file)
    return registers(first, atomic.words, file), data, np.concatenate(values)


def vector_cases(machine, atomic, trial, mask):
    result, data, values = operands(atomic, trial, 4)
    name, flag = atomic.name(machine), return_flag(machine)
    by_pair = {"v[2:3]": Address(trial.offsets)}
    by_offset = {**resource(machine, 256), "s8": 0, "v1": trial.offsets}
    for text, inputs in (
        (f"global_atomic_{name} {result}, v1, {data}, s[4:5] {flag}", by_offset),
        (f"global_atomic_{name} v[2:3], {data}, off", by_pair),
        (f"flat_atomic_{name} {result}, v[2:3], {data} {flag}", by_pair),
        (f"buffer_atomic_{name} {data}, v1, s[4:7], s8 offen {flag}", by_offset),
        (f"buffer_atomic_{name} {data}, v1, s[4:7], s8 offen", by_offset),
    ):
        yield Case(
            text,
            inputs={**inputs, data: values, "exec": mask},
            memory=trial.before,
            expected={result: trial.returned if text.endswith(flag) else trial.data},
            expected_memory=trial.after,
        )


def lds_cases(machine, atomic, trial, mask):
    data, other = registers(4, atomic.words), registers(8, atomic.words)
    stem = atomic.lds_stem(machine)
    given = [data, other] if atomic.has_two_operands else [data]
    arguments = ", ".join(given[::-1] if stem == "cmpst" else given)
    for text, returned in (
        (f"ds_{stem}_rtn_{atomic.type} {data}, v1, {arguments} offset:8", trial.returned),
        (f"ds_{stem}_{atomic.type} v1, {arguments} offset:8", trial.data),
    ):
        yield Case(
            text,
            inputs={"v1": trial.offsets - 8, data: trial.data, other: trial.other, "exec": mask},
            lds=trial.before,
            expected={data: returned},
            expected_lds=trial.after,
        )
    if atomic.stem in ("add", "cmpswap"):
        result, data, values = operands(atomic, trial, 4)
        yield Case(
            aperture("shared", "v3")
            + f"flat_atomic_{atomic.name(machine)} {result}, v[2:3], {data} {return_flag(machine)}",
            inputs={"v2": trial.offsets, data: values, "exec": mask},
            lds=trial.before,
            expected={result: trial.returned},
            expected_lds=trial.after,
        )


def scalar_cases(machine, atomic, random):
    for prefix, base in (("s", "s[4:5]"), ("s_buffer", "s[4:7]")):
        for flag in ("glc", "glc", ""):
            trial = try_atomic(atomic, random, [True])
            result, data, values = operands(atomic, trial, 16, "s")
            yield Case(
                f"{prefix}_atomic_{atomic.gfx9} {data}, {base}, {trial.offsets[0]} {flag}",
                inputs={**resource(machine, 256), data: values},
                memory=trial.before,
                expected={result: trial.returned if flag else trial.data},
                expected_memory=trial.after,
            )


ONE, TWO, INFINITY, MINUS = 0x3F800000, 0x40000000, 0x7F800000, 0x80000000
QUIET, SIGNALLING, QUIETED = 0x7FC00123, 0x7F800456, 0x7FC00456
SMALLEST_NORMAL = 0x800000
FLUSHING_MODE = PLAIN_MODE & ~0xF0


def table_case(machine, text, table, mode=PLAIN_MODE):
    """Each row of `table` is one lane's old value, operands and result. v1 is the lane's offset."""
    old, *given, new = np.array(table, np.uint32).T
    inputs = {f"v{4 + i}": np.resize(row, machine.wave_size) for i, row in enumerate(given)}
    inputs |= {"v1": 4 * lane_numbers(machine), "mode": mode, "exec": (1 << len(table)) - 1}
    if text.startswith("ds_"):
        return Case(text, inputs, lds=old, expected_lds=new)
    return Case(text, {"s[4:5]": Address(), **inputs}, memory=old, expected_memory=new)


def float_edge_cases(machine):
    def case(text, table, mode=PLAIN_MODE):
        return table_case(machine, text, table, mode)

    in_memory = "global_atomic_add_f32 v1, v4, s[4:5]"
    sums = [(SIGNALLING, ONE, QUIETED), (ONE, QUIET, QUIET), (MINUS, 0, 0), (MINUS, MINUS, MINUS)]
    sums += [(INFINITY, MINUS | INFINITY, 0xFFC00000), (ONE, 0x33800000, ONE)]
    kept, flushed = [(3, 4, 7)], [(3, 4, 0)]
    yield case("ds_add_f32 v1, v4", sums + kept)
    yield case("ds_add_f32 v1, v4", flushed, FLUSHING_MODE)
    cancelling = (SMALLEST_NORMAL + 1, MINUS | SMALLEST_NORMAL)
    yield case("ds_add_f32 v1, v4", [(*cancelling, 0), (SMALLEST_NORMAL, 1, 0x800001)], 0x3D0)
    yield case("ds_add_f32 v1, v4", [(ONE, 0x33000000, ONE)], PLAIN_MODE | 1)  # Never rounds up.
    yield case(in_memory, sums + (kept if machine.generation == 12 else flushed))
    yield case("ds_pk_add_f16 v1, v4", [(0x00030001, 0x00040001, 0)], FLUSHING_MODE)
    halves = [(0x7BFF0001, 0x7BFF0001, 0x7C000002), (0x7C013C00, 0x3C001000, 0x7E013C00)]
    yield case("global_atomic_pk_add_f16 v1, v4, s[4:5]", halves, FLUSHING_MODE)

    infix = "_num" if machine.generation == 12 else ""
    nans = [(QUIET, TWO, TWO), (TWO, QUIET, TWO)]
    nans += [(TWO, SIGNALLING, TWO if infix else QUIETED)]
    least = [
        (0, MINUS, MINUS),
        (MINUS, 0, MINUS),
        (MINUS | ONE, MINUS | TWO, MINUS | TWO),
        (4, 3, 3),
    ]
    yield case(f"ds_min{infix}_f32 v1, v4", nans + least)
    yield case(f"ds_max{infix}_f32 v1, v4", [*nans, (MINUS, 0, 0), (0, MINUS, 0), (3, 4, 4)])
    yield case(f"ds_max{infix}_f32 v1, v4", [(MINUS | ONE, 4, 4)], FLUSHING_MODE)
    swap = "ds_cmpst_f32 v1, v5, v4" if machine.generation == 9 else "ds_cmpstore_f32 v1, v4, v5"
    yield case(swap, [(MINUS, TWO, 0, TWO), (QUIET, TWO, QUIET, QUIET), (3, TWO, 4, 3)])
    yield case(swap, [(3, TWO, 4, TWO)], FLUSHING_MODE)


def range_case(machine):
    """Of 8 bytes with only 4 in range, an atomic changes none, and returns zero."""
    name = "add_x2" if machine.generation == 9 else "add_u64"
    lanes = lane_numbers(machine)
    memory = np.arange(100, 100 + machine.wave_size, dtype=np.uint64)
    return Case(
        f"buffer_atomic_{name} v[4:5], v1, s[4:7], s8 offen {return_flag(machine)}",
        inputs={**resource(machine, 84), "s8": 0, "v1": lanes * 8, "v[4:5]": 1},
        memory=memory,
        expected={"v[4:5]": memory * (lanes < 10)},
        expected_memory=memory + (lanes < 10),
    )


def sequence_case(machine):
    """Stores and atomics that return nothing take effect in order, also where they adjoin."""
    lanes, size = lane_numbers(machine), 4 * machine.wave_size
    steps = [
        ("store_dword v1, v4", 0),
        ("atomic_add v1, v4", 1),
        ("atomic_xor v1, v4", 2),
        ("store_dword v1, v4", 3),
        ("atomic_cmpswap v1, v[4:5]", 4),
        ("atomic_add v1, v4", 0),
    ]
    data, compared = lanes + 100, np.where(lanes % 3 == 0, 77, lanes)
    after = [2 * data, 77 + data, 77 ^ data, data, np.where(compared == 77, data, 77)]
    return Case(
        "\n".join(f"global_{step}, s[4:5] offset:{row * size}" for step, row in steps),
        inputs={"s[4:5]": Address(), "v1": lanes * 4, "v4": data, "v5": compared},
        memory=np.full((5, machine.wave_size), 77, np.uint32),
        expected_memory=np.array(after, np.uint32),
    )


def cases(machine):
    random = np.random.default_rng(13)
    mask = masks(machine)[1]
    for atomic in atomics(random):
        trial = try_atomic(atomic, random, active(machine, mask))
        yield from lds_cases(machine, atomic, trial, mask)
        if atomic.name(machine):
            yield from vector_cases(machine, atomic, trial, mask)
        if machine.generation == 9 and atomic.gfx9:
            yield from scalar_cases(machine, atomic, random)
    yield from float_edge_cases(machine)
    yield range_case(machine)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_atomics(machine):
    check_cases(machine, cases(machine))


def test_logged_writes_keep_their_order():
    """Alone in its kernel, where no earlier atomic has made the workgroup write directly."""
    check_cases(MACHINES[1], [sequence_case(MACHINES[1])])
