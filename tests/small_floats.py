"""Float formats from their specifications, in exact arithmetic.

Those are IEEE 754, the OCP's 8-bit and microscaling formats, and the FNUZ formats of AMD's CDNA3
guide. A value is a Python float, or a Fraction on its way to being rounded.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

# In the order of their numbers in the MODE register.
ROUNDINGS = ("nearest", "up", "down", "zero")


def is_negative(value):
    return value < 0 or (value == 0 and math.copysign(1, value) < 0)


def is_finite(value):
    return not isinstance(value, float) or math.isfinite(value)


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    mantissa_bits: int
    bias: int
    largest: float
    has_infinity: bool = False
    nan: int | None = None  # One of its NaNs.

    @property
    def bits(self):
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def sign(self):
        return 1 << (self.bits - 1)

    @property
    def least_normal(self):
        return math.ldexp(1, 1 - self.bias)

    def decode(self, code):
        """Ignores the bits above its own."""
        code %= 1 << self.bits
        exponent, mantissa = divmod(code % self.sign, 1 << self.mantissa_bits)
        is_special = self.has_infinity and exponent == (1 << self.exponent_bits) - 1
        if is_special:
            size = math.nan if mantissa else math.inf
        else:
            steps = mantissa + (exponent > 0) * (1 << self.mantissa_bits)
            size = math.ldexp(steps, max(exponent, 1) - self.bias - self.mantissa_bits)
        if code == self.nan or (size > self.largest and not is_special):
            size = math.nan
        return math.copysign(size, -1 if code & self.sign else 1)

    def encode(self, value, rounding="nearest", saturates=False, random=None):
        """`saturates` is for finite values. With 32 `random` bits it rounds stochastically."""
        if value != value and self.nan is not None:
            return self.nan
        negative = math.copysign(1, value) < 0 if value != value else is_negative(value)
        last = self.code_of(self.largest, math.floor)
        goes_outward = rounding == ("down" if negative else "up")
        if not is_finite(value):
            code = last + (self.nan is not None)
        else:
            whole = {True: math.ceil, False: math.floor}[goes_outward]
            if random is not None:
                code = self.code_of(abs(value), lambda steps: self.dither(steps, random))
            else:
                code = self.code_of(abs(value), round if rounding == "nearest" else whole)
            overflows = (rounding == "nearest" or goes_outward) and self.nan is not None
            code = min(code, last + (overflows and not saturates))
        has_no_negative_zero = self.nan == self.sign
        return code | self.sign * (negative and not (code == 0 and has_no_negative_zero))

    def code_of(self, size, to_whole):
        """The codes count the steps of each binade in turn, with no upper end."""
        size = Fraction(size)
        if size == 0:
            return 0
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - self.bias)
        steps = to_whole(size / Fraction(2) ** (exponent - self.mantissa_bits))
        return ((exponent + self.bias - 1) << self.mantissa_bits) + steps

    def dither(self, steps, random):
        """The hardware adds as many random bits as the format drops of an f32's mantissa."""
        dropped = 23 - self.mantissa_bits
        return math.floor(steps + Fraction(random >> (32 - dropped), 1 << dropped))

    def rounded(self, value, rounding="nearest"):
        return self.decode(self.encode(value, rounding))

    def flushed(self, value):
        return math.copysign(0, value) if abs(value) < self.least_normal else value


F64 = Format(11, 52, 1023, 1.7976931348623157e308, has_infinity=True, nan=0xFFF8 << 48)
F32 = Format(8, 23, 127, (2 - 2**-23) * 2**127, has_infinity=True, nan=0xFFC00000)
F16 = Format(5, 10, 15, 65504, has_infinity=True, nan=0xFE00)
BF16 = Format(8, 7, 127, (2 - 2**-7) * 2**127, has_infinity=True, nan=0xFFC0)
FP8 = Format(4, 3, 7, 448, nan=0xFF)
BF8 = Format(5, 2, 15, 57344, has_infinity=True, nan=0xFE)
FP8_FNUZ = Format(4, 3, 8, 240, nan=0x80)
BF8_FNUZ = Format(5, 2, 16, 57344, nan=0x80)
FP6 = Format(2, 3, 1, 7.5)
BF6 = Format(3, 2, 3, 28)
FP4 = Format(2, 1, 1, 6)

FORMATS = {
    "f64": F64,
    "f32": F32,
    "f16": F16,
    "bf16": BF16,
    "fp8": FP8,
    "bf8": BF8,
    "fp6": FP6,
    "bf6": BF6,
    "fp4": FP4,
}
