"""Turns a formula on Python's numbers into a case of a float instruction."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from instruction_rig import MACHINES, PLAIN_MODE, Case, assembled
from small_floats import FORMATS, ROUNDINGS, is_negative
from valu_helpers import Operands, register, rows, signed, spelled


@dataclass(frozen=True)
class Mode:
    """The MODE register, with the same settings for every width."""

    rounding: str = "nearest"
    flushes: bool = False
    saturates: bool = False  # FP16_OVFL
    is_ieee: bool = True

    @property
    def bits(self):
        bits = PLAIN_MODE | ROUNDINGS.index(self.rounding) * 0b0101 | self.saturates << 23
        return bits & ~(0xF0 * self.flushes) & ~(0x200 * (not self.is_ieee))

    def read(self, kind, code):
        if kind not in FORMATS:
            return signed(code, width_of(kind)) if kind[0] == "i" else code % (1 << width_of(kind))
        value = FORMATS[kind].decode(code)
        return FORMATS[kind].flushed(value) if self.flushes and kind != "bf16" else value

    def write(self, kind, value):
        if kind not in FORMATS:
            return value % (1 << width_of(kind))
        form = FORMATS[kind]
        code = form.encode(value, self.rounding, self.saturates and form.bits == 16)
        is_lost = self.flushes and kind != "bf16" and code % form.sign >> form.mantissa_bits == 0
        return code & form.sign if is_lost else code


LITERAL = -1.37

PLAIN = Mode()
FLUSHING = Mode(flushes=True)
SATURATING = Mode(saturates=True)
DIRECTED = tuple(Mode(rounding) for rounding in ROUNDINGS[1:])
EVERY_MODE = (PLAIN, FLUSHING, SATURATING, *DIRECTED)


def width_of(kind):
    return FORMATS[kind].bits if kind in FORMATS else int(kind[1:])


class FloatOperands(Operands):
    def code(self, kind, finite=False):
        """Often special, at the end of a range, or with so few bits that results tie or cancel."""
        if kind not in FORMATS:
            return self.integer(width_of(kind))
        form, random = FORMATS[kind], self.random
        normal = 1 << form.mantissa_bits
        infinity = form.sign - normal
        choice = random.randrange(8)
        if choice == 0:
            edges = [0, 0, 1, normal - 1, normal, infinity - 1]
            size = random.choice(edges + [infinity, infinity, form.sign - 1] * (not finite))
        elif choice == 1:
            size = random.randrange(infinity)
        elif choice == 2:
            size = random.choice([0, infinity - 2 * normal]) + random.randrange(2 * normal)
        elif choice <= 4:
            size = form.encode(random.randrange(40) / 8)
        else:
            size = form.encode(random.random() * 2 ** random.randrange(-6, 9))
        return size | form.sign * random.getrandbits(1)

    def codes(self, kind, finite=False):
        return [self.code(kind, finite) for _ in self.lanes]


def expectation(kind, codes, name="v0"):
    """As floats where the rig has their type, so that any NaN will do."""
    width = width_of(kind)
    array = np.array(codes, f"u{width // 8}")
    if kind[0] == "f":
        array = array.view(f"f{width // 8}")
    if width == 16:
        return {name if "." in name else f"{name}.l": array}
    return {register(int(name[1:]), width): array}


def multiply_add(a, b, c, mode=PLAIN):
    """Exact, and with the sign that IEEE 754 gives a zero."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    if exact := Fraction(a) * Fraction(b) + Fraction(c):
        return exact
    if (is_negative(a) != is_negative(b)) == is_negative(c):
        return c
    return -0.0 if mode.rounding == "down" else 0.0


def add(a, b, mode=PLAIN):
    return multiply_add(a, 1.0, b, mode)


def multiply(a, b, mode=PLAIN):
    return multiply_add(a, b, -0.0 if is_negative(a) != is_negative(b) else 0.0, mode)


def in_order(value):
    """-0 is below +0."""
    return value, math.copysign(1, value)


def ignoring_nans(choose):
    return lambda *values: choose((x for x in values if x == x), key=in_order, default=math.nan)


def unless_nan(choose):
    return lambda *values: math.nan if any(x != x for x in values) else choose(values, key=in_order)


@dataclass
class FloatFormula:
    """`types` has the result's and then the sources', such as "f32 f32 i32".

    A source that is marked "+" is the destination, and one marked "=" is a literal.
    """

    mnemonics: str
    types: str
    function: object
    modes: tuple = (PLAIN, FLUSHING)
    takes_mode: bool = False
    always_flushes: bool = False
    ulps: int = 0
    values: tuple = ()  # For the first source, where chance would miss them.

    def text(self, mnemonic, machine):
        names = [
            hex(FORMATS[kind[1:]].encode(LITERAL))
            if kind[0] == "="
            else spelled(machine, 2 * number, width_of(kind))
            for number, kind in enumerate(self.types.split())
            if kind[0] != "+"
        ]
        return f"{mnemonic} {', '.join(names)}"

    def case(self, mnemonic, mode, operands):
        result, *sources = self.types.split()
        inputs, columns = {"mode": mode.bits}, []
        for number, source in enumerate(sources, 1):
            kind = source.lstrip("+=")
            codes, width = operands.codes(kind), width_of(kind)
            if number == 1:
                codes[: len(self.values)] = [PLAIN.write(kind, value) for value in self.values]
            if source[0] == "=":
                codes = [FORMATS[kind].encode(LITERAL)] * len(codes)
            words = operands.beside_noise(codes) if width == 16 else codes
            inputs[register(0 if source[0] == "+" else 2 * number, width)] = rows(words, width)
            columns.append([(kind, code) for code in codes])

        if self.always_flushes:
            mode = Mode(mode.rounding, flushes=True, saturates=mode.saturates)
        extra = [mode] * self.takes_mode
        results = [
            mode.write(result, self.function(*(mode.read(*pair) for pair in lane), *extra))
            for lane in zip(*columns, strict=True)
        ]
        text = self.text(mnemonic, operands.machine)
        return Case(text, inputs, expectation(result, results), ulps=self.ulps)


def formula_cases(formulas, operands):
    """The assembler is asked first, since the expected values take time."""
    for name, formula in formulas_of(operands.machine, formulas):
        yield from (formula.case(name, mode, operands) for mode in formula.modes)


def formulas_of(machine, formulas):
    named = [(name, formula) for formula in formulas for name in formula.mnemonics.split()]
    texts = [Case(formula.text(name, machine)) for name, formula in named]
    taken = {case.text for case in assembled(machine, texts)[0]}
    return [pair for pair, case in zip(named, texts, strict=True) if case.text in taken]


def refused_everywhere(formulas):
    """The rig drops what the assembler refuses, which would hide a mistake in a table."""
    taken = {name for machine in MACHINES for name, _ in formulas_of(machine, formulas)}
    return {name for formula in formulas for name in formula.mnemonics.split()} - taken
