"""Operands for cases of VALU instructions, as Python's integers with one for each lane."""

import random

import numpy as np
from instruction_rig import check_cases


class Operands:
    """Makes the same values on every run."""

    def __init__(self, machine, seed):
        self.machine = machine
        self.lanes = range(machine.wave_size)
        self.random = random.Random(seed)

    def words(self, width=32):
        return [self.random.getrandbits(width) for _ in self.lanes]

    def integer(self, width):
        """Often at the edge of its range or of a narrower one, or small."""
        kind = self.random.randrange(4)
        if kind == 0:
            return self.random.getrandbits(width)
        if kind == 1:
            return self.random.randrange(-20, 70) % (1 << width)
        edge = self.random.choice(
            [width - 1, width, self.random.choice([7, 8, 15, 16, 23, 24, 32])]
        )
        return ((1 << edge) + self.random.choice([-1, 0, 1])) % (1 << width)

    def integers(self, width):
        return [self.integer(width) for _ in self.lanes]

    def mask(self):
        return self.random.getrandbits(self.machine.wave_size)

    def beside_noise(self, halves, high=False):
        """Whole registers, with `halves` in one half."""
        return [put_half(word, half, high) for word, half in zip(self.words(), halves, strict=True)]


def signed(value, width):
    value %= 1 << width
    return value - (1 << width) if value >> (width - 1) else value


def bit(value, position):
    return value >> position & 1


def put_half(word, half, high):
    half %= 1 << 16
    return word & 0xFFFF | half << 16 if high else word & 0xFFFF0000 | half


def mask_of(flags):
    return sum(bool(flag) << lane for lane, flag in enumerate(flags))


def under(mask, new, old):
    return [value if bit(mask, lane) else old[lane] for lane, value in enumerate(new)]


def rows(values, width=32):
    """As the rig takes them: one row of words for each register."""
    shifts = range(0, max(width, 32), 32)
    return np.array(
        [[value >> shift & 0xFFFFFFFF for value in values] for shift in shifts], np.uint32
    )


def register(first, width, file="v"):
    return f"{file}{first}" if width <= 32 else f"{file}[{first}:{first + width // 32 - 1}]"


def spelled(machine, first, width, high=False):
    """As an operand. From gfx11 on, one of 16 bits names its half."""
    if width == 16 and machine.generation >= 11:
        return f"v{first}.{'h' if high else 'l'}"
    return register(first, width)


def check_all(machine, cases, simd=True):
    """For cases that were made for the machine, so that none may be dropped."""
    cases = list(cases)
    taken = {case.text for case in check_cases(machine, cases, simd=simd)}
    assert [case.text for case in cases if case.text not in taken] == []
