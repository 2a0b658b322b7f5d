"""What loads and stores do, in NumPy, for the tests of memory instructions."""

from dataclasses import dataclass

import numpy as np
from instruction_rig import Address

SOME_LANES = 0x9F3B_00FF_E5A1_7C6D
MEMORY_BYTES = 1536


@dataclass(frozen=True)
class Width:
    """The end of a mnemonic in memory on gfx9, in LDS on gfx9, and in memory on gfx11 and later."""

    gfx9: str
    gfx9_lds: str
    modern: str
    size: int
    is_signed: bool = False
    half: str = ""  # Of the d16 forms: "low" or "high".

    def name(self, machine):
        return self.gfx9 if machine.generation == 9 else self.modern

    @property
    def words(self):
        return (self.size + 3) // 4


WORDS = [
    Width("dword", "b32", "b32", 4),
    Width("dwordx2", "b64", "b64", 8),
    Width("dwordx3", "b96", "b96", 12),
    Width("dwordx4", "b128", "b128", 16),
]
NARROW_LOADS = [
    Width("ubyte", "u8", "u8", 1),
    Width("sbyte", "i8", "i8", 1, is_signed=True),
    Width("ushort", "u16", "u16", 2),
    Width("sshort", "i16", "i16", 2, is_signed=True),
]
LOADS = [
    *WORDS,
    *NARROW_LOADS,
    Width("ubyte_d16", "u8_d16", "d16_u8", 1, half="low"),
    Width("sbyte_d16", "i8_d16", "d16_i8", 1, is_signed=True, half="low"),
    Width("short_d16", "u16_d16", "d16_b16", 2, half="low"),
    Width("ubyte_d16_hi", "u8_d16_hi", "d16_hi_u8", 1, half="high"),
    Width("sbyte_d16_hi", "i8_d16_hi", "d16_hi_i8", 1, is_signed=True, half="high"),
    Width("short_d16_hi", "u16_d16_hi", "d16_hi_b16", 2, half="high"),
]
STORES = [
    *WORDS,
    Width("byte", "b8", "b8", 1),
    Width("short", "b16", "b16", 2),
    Width("byte_d16_hi", "b8_d16_hi", "d16_hi_b8", 1, half="high"),
    Width("short_d16_hi", "b16_d16_hi", "d16_hi_b16", 2, half="high"),
]


def registers(first, count, file="v"):
    return f"{file}{first}" if count == 1 else f"{file}[{first}:{first + count - 1}]"


def random_bytes(random, count=MEMORY_BYTES):
    return random.integers(0, 256, count, np.uint8)


def random_words(random, machine, rows=1):
    return random.integers(0, 1 << 32, (rows, machine.wave_size), np.uint32)


def lane_numbers(machine):
    return np.arange(machine.wave_size)


def masks(machine):
    return [machine.all_lanes, SOME_LANES & machine.all_lanes]


def active(machine, mask):
    return np.array([mask >> lane & 1 for lane in range(machine.wave_size)], bool)


def words_at(memory, addresses, count):
    """A row for each word, with a column for each address."""
    raw = memory[np.add.outer(addresses, np.arange(4 * count))]
    return np.ascontiguousarray(raw).view(np.uint32).T


def loaded(machine, width, memory, addresses, before, mask):
    """What a load leaves in registers that held `before`."""
    if width.size >= 4:
        values = words_at(memory, addresses, width.words)
    else:
        raw = np.ascontiguousarray(memory[np.add.outer(addresses, np.arange(width.size))])
        values = raw.view(f"{'i' if width.is_signed else 'u'}{width.size}").T.astype(np.uint32)
    if width.half:
        shift = 16 if width.half == "high" else 0
        # Registers with ECC, as CDNA has, are written whole.
        kept = 0 if machine.generation == 9 else 0xFFFF << (16 - shift)
        values = ((values & 0xFFFF) << shift) | (before & np.uint32(kept))
    return np.where(active(machine, mask), values, before)


def stored(machine, width, memory, addresses, data, mask):
    """What a store leaves in memory."""
    after = memory.copy()
    start = 2 if width.half == "high" else 0
    for lane in np.flatnonzero(active(machine, mask)):
        raw = np.ascontiguousarray(data[:, lane]).view(np.uint8)
        after[addresses[lane] : addresses[lane] + width.size] = raw[start : start + width.size]
    return after


def raw_flags(machine):
    """The last word of a buffer resource, as Triton sets it."""
    return 0x27000 if machine.generation == 9 else 0x31027000


def resource(machine, records, *, stride=0, flags=None, swizzle=0):
    """The inputs that make s[4:7] a resource of the case's memory."""
    return {
        "s[4:5]": Address(0, high_bits=(swizzle << 30) | (stride << 16)),
        "s6": records,
        "s7": raw_flags(machine) if flags is None else flags,
    }


def aperture(kind, register):
    """Text that puts the upper word of flat addresses of LDS or scratch in `register`."""
    return f"s_mov_b64 s[10:11], src_{kind}_base\nv_mov_b32 {register}, s11\n"
