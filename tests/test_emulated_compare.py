"""v_cmp, v_cmpx and v_cndmask, against NumPy's comparisons."""

import itertools

import numpy as np
import pytest
from instruction_rig import MACHINES, PLAIN_MODE, Case, check_cases
from valu_helpers import Operands, check_all, mask_of, register, rows, spelled, under

ORDERS = {
    "f": lambda a, b: np.zeros(len(a), bool),
    "lt": np.less,
    "eq": np.equal,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
ALWAYS = dict.fromkeys(["t", "tru"], lambda a, b: np.ones(len(a), bool))
INTEGER_CONDITIONS = {**ORDERS, "ne": np.not_equal, "t": ALWAYS["t"]}
FLOAT_CONDITIONS = {
    **ORDERS,
    **ALWAYS,
    "lg": lambda a, b: (a < b) | (a > b),
    "o": lambda a, b: ~np.isnan(a) & ~np.isnan(b),
    "u": lambda a, b: np.isnan(a) | np.isnan(b),
    "nge": lambda a, b: ~(a >= b),
    "nlg": lambda a, b: ~((a < b) | (a > b)),
    "ngt": lambda a, b: ~(a > b),
    "nle": lambda a, b: ~(a <= b),
    "neq": np.not_equal,
    "nlt": lambda a, b: ~(a < b),
}


def as_numbers(bits, kind):
    size = int(kind[1:]) // 8
    return np.array(bits, f"u{size}").view(f"{kind[0]}{size}")


def float_classes(width):
    """The bits of some floats of each class, in the order of v_cmp_class's mask."""
    mantissa = 1 << np.finfo(f"f{width // 8}").nmant
    sign = 1 << (width - 1)
    infinity, quiet = sign - mantissa, mantissa // 2
    positive = [[0], [1, mantissa - 1], [mantissa, infinity - 1], [infinity]]
    negative = [[sign | bits for bits in some] for some in reversed(positive)]
    signalling_nans = [infinity + 1, sign + infinity + quiet - 1]
    return [signalling_nans, [infinity + quiet, 2 * sign - 1], *negative, *positive]


def compared_pair(operands, kind):
    width = int(kind[1:])
    if kind[0] == "f":
        special = list(itertools.chain(*float_classes(width)))
        a, b = (
            [operands.random.choice([*special, word]) for word in operands.words(width)]
            for _ in "ab"
        )
        a[0:2], b[0:2] = [0, special[0]], [1 << (width - 1), 0]
    else:
        a, b = operands.integers(width), operands.integers(width)
    b[2:8] = [*a[2:5], *(value ^ 1 for value in a[5:8])]
    return a, b


def comparison_case(operands, mnemonic, sources, holds, mode=PLAIN_MODE):
    """`sources` has the bits and the width of each."""
    machine = operands.machine
    exec_mask = operands.mask() | 0xFFFF
    inputs = {"exec": exec_mask, "mode": mode}
    names = []
    for first, (bits, width) in zip((2, 4), sources, strict=True):
        inputs[register(first, width)] = rows(
            operands.beside_noise(bits) if width == 16 else bits, width
        )
        names.append(spelled(machine, first, width))
    result = mask_of(holds) & exec_mask
    sets_exec = mnemonic.startswith("v_cmpx")
    expected = {"exec": result if sets_exec else exec_mask}
    destination = operands.random.choice([machine.vcc, machine.mask(4)])
    inputs[destination] = operands.mask()
    if sets_exec and machine.generation >= 11:
        expected[destination] = inputs[destination]
    else:
        names.insert(0, destination)
        expected[destination] = result
    return Case(f"{mnemonic} {', '.join(names)}", inputs, expected)


def condition_cases(operands):
    for letter, width in itertools.product("iuf", (16, 32, 64)):
        kind = f"{letter}{width}"
        conditions = FLOAT_CONDITIONS if letter == "f" else INTEGER_CONDITIONS
        for (name, function), stem in itertools.product(conditions.items(), ("v_cmp", "v_cmpx")):
            a, b = compared_pair(operands, kind)
            holds = function(as_numbers(a, kind), as_numbers(b, kind))
            yield comparison_case(
                operands, f"{stem}_{name}_{kind}", [(a, width), (b, width)], holds
            )


def class_cases(operands):
    """It sees denormals even where MODE flushes them."""
    for width, stem, mode in itertools.product((16, 32, 64), ("v_cmp", "v_cmpx"), (PLAIN_MODE, 0)):
        members = [
            (number, bits) for number, some in enumerate(float_classes(width)) for bits in some
        ]
        chosen = [members[lane % len(members)] for lane in operands.lanes]
        for wanted in (True, False):
            masks = [1 << number if wanted else 0xFFFF ^ 1 << number for number, _ in chosen]
            sources = [([bits for _, bits in chosen], width), (masks, min(width, 32))]
            yield comparison_case(
                operands, f"{stem}_class_f{width}", sources, [wanted] * len(masks), mode
            )


def flushing_cases(operands):
    for width, flushing_mode in [(32, 0xE0), (16, 0xB0), (64, 0xB0)]:
        denormals = [1 + word for word in operands.words(8)]
        sources = [(denormals, width), ([0] * len(denormals), width)]
        for mode in (0xE0, 0xB0, 0x50):
            holds = [mode == flushing_mode] * len(denormals)
            yield comparison_case(operands, f"v_cmp_eq_f{width}", sources, holds, mode)


def selection_cases(operands):
    machine = operands.machine
    a, b, old = operands.integers(32), operands.integers(32), operands.words()
    mask, exec_mask = operands.mask(), operands.mask()
    for name in (machine.vcc, machine.mask(4)):
        # Small integers are denormals, and must come through whatever MODE says.
        inputs = {
            "v0": rows(old),
            "v1": rows(a),
            "v2": rows(b),
            name: mask,
            "exec": exec_mask,
            "mode": 0xF,
        }
        chosen = under(exec_mask, under(mask, b, a), old)
        yield Case(f"v_cndmask_b32 v0, v1, v2, {name}", inputs, {"v0": rows(chosen)})
        signs_changed = under(mask, [x & 0x7FFFFFFF for x in b], [x ^ 0x80000000 for x in a])
        chosen = under(exec_mask, signs_changed, old)
        yield Case(f"v_cndmask_b32_e64 v0, -v1, |v2|, {name}", inputs, {"v0": rows(chosen)})
        if machine.generation >= 11:
            halves = under(mask, [x & 0xFFFF for x in b], [x >> 16 ^ 0x8000 for x in a])
            chosen = under(exec_mask, halves, [x >> 16 for x in old])
            expected = {"v0.h": rows(chosen), "v0.l": rows(old)}
            yield Case(f"v_cndmask_b16 v0.h, -v1.h, v2.l, {name}", inputs, expected)
    if machine.generation >= 11:
        # v_cndmask_b16 v0.l, s2, v2.l, s4, with the bit of op_sel for s2, which has no spelling.
        inputs = {"s2": 0xABCD1234, "v2": rows(b), machine.mask(4): mask}
        chosen = under(mask, b, [0xABCD] * len(b))
        yield Case(".long 0xd65d0800, 0x00120402", inputs, {"v0.l": rows(chosen)})


def half_cases(operands):
    """Each source may be either half of its register."""
    machine = operands.machine
    halves = np.random.default_rng(3).standard_normal((2, machine.wave_size, 2)).astype(np.float16)
    inputs = {"v1": halves[0].view(np.uint32).ravel(), "v2": halves[1].view(np.uint32).ravel()}
    for left, right in itertools.product((0, 1), repeat=2):
        sources = f"v1.{'lh'[left]}, |v2.{'lh'[right]}|"
        holds = mask_of(halves[0, :, left] < abs(halves[1, :, right]))
        yield Case(f"v_cmp_lt_f16 {machine.vcc}, {sources}", inputs, {"vcc": holds})
        yield Case(f"v_cmpx_lt_f16 {sources}", inputs, {"exec": holds})


def cases(machine):
    operands = Operands(machine, seed=2)
    for make in (condition_cases, class_cases, flushing_cases, selection_cases, half_cases):
        yield from make(operands)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_comparisons(machine):
    taken = check_cases(machine, cases(machine))
    # gfx12 has none that is always true or always false.
    assert len({case.text.split()[0] for case in taken if "v_cmp" in case.text}) >= 162


@pytest.mark.parametrize("machine", [MACHINES[2], MACHINES[-2]], ids=str)
def test_without_the_hosts_wide_vectors(machine):
    check_cases(machine, cases(machine), simd=False)


@pytest.mark.parametrize("machine", [MACHINES[2], MACHINES[-2]], ids=str)
def test_no_case_of_class_flushing_or_selection_is_dropped(machine):
    operands = Operands(machine, seed=3)
    check_all(
        machine, [*class_cases(operands), *flushing_cases(operands), *selection_cases(operands)]
    )
