"""Division, roots, powers and conversions as clang compiles them, run in the emulator on many values."""

import numpy as np
import pytest
from emulate_helpers import emulate
from helpers import compile_hip, write
from small_floats import F32

ELEMENTWISE = """
template <typename T, typename F>
__attribute__((device)) void apply(T* out, const T* a, const T* b, F f) {
  const unsigned i = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  out[i] = f(a[i], b[i]);
}
#define KERNEL(name, T, ...) \\
  extern "C" __attribute__((global)) void name(T* out, const T* a, const T* b) { \\
    apply(out, a, b, [](T x, T y) -> T { return __VA_ARGS__; }); \\
  }
KERNEL(divide_f2, _Float16, x / y)
KERNEL(divide_f4, float, x / y)
KERNEL(divide_f8, double, x / y)
KERNEL(root_f4, float, __builtin_sqrtf(x))
KERNEL(root_f8, double, __builtin_sqrt(x))
KERNEL(divide_u2, unsigned short, x / y)
KERNEL(divide_u4, unsigned, x / y)
KERNEL(divide_u8, unsigned long, x / y)
KERNEL(power_f4, float, __builtin_amdgcn_exp2f(x))
KERNEL(logarithm_f4, float, __builtin_amdgcn_logf(x))
"""
COUNT = 1 << 16


def run_elementwise(path, name, a, b):
    kernel = f"{name}_{a.dtype.str[1:]}"
    options = {"grid": COUNT // 256, "workgroup_size": 256, "flags": ["--no-checks"]}
    return emulate(path, np.zeros_like(a), a, b, kernel=kernel, **options).buffers[0]


def any_bits(random, dtype):
    """Of a float, half have so short a mantissa that quotients are exact or tie."""
    width = 8 * np.dtype(dtype).itemsize
    bits = random.integers(0, 1 << width, COUNT, f"u{width // 8}")
    shifts = random.integers(0, width, COUNT).astype(bits.dtype)
    if np.dtype(dtype).kind == "u":
        return (bits >> shifts) | 1
    bits[::2] = (bits >> shifts << shifts)[::2]
    bits[::7] = (bits >> shifts)[::7]  # Tiny, or denormal.
    return bits.view(dtype)


def assert_same(got, wanted, *sources):
    unsigned = f"u{got.itemsize}"
    differs = (got.view(unsigned) != wanted.view(unsigned)) & ((got == got) | (wanted == wanted))
    assert not differs.any(), [array[differs][:5] for array in (got, wanted, *sources)]


@pytest.mark.parametrize("arch", ["gfx90a", "gfx950", "gfx1100", "gfx1201"])
def test_compiled_division_and_roots_are_exact(arch):
    path = compile_hip("k.co", arch, source=write("k.hip", ELEMENTWISE))
    random = np.random.default_rng(list(arch.encode()))
    with np.errstate(all="ignore"):
        for dtype in ("f2", "f4", "f8", "u2", "u4", "u8"):
            a, b = any_bits(random, dtype), random.permutation(any_bits(random, dtype))
            assert_same(
                run_elementwise(path, "divide", a, b), a / b if dtype[0] == "f" else a // b, a, b
            )
            if dtype in ("f4", "f8"):
                assert_same(run_elementwise(path, "root", a, b), np.sqrt(a), a)


def test_compiled_division_where_denormals_are_flushed():
    def flushed(x):
        return np.where(abs(x) < F32.least_normal, np.copysign(np.float32(0), x), x)

    source = write("k.hip", ELEMENTWISE)
    random = np.random.default_rng(2)
    a, b = any_bits(random, "f4"), random.permutation(any_bits(random, "f4"))
    for arch in ("gfx942", "gfx1201"):
        path = compile_hip("k.co", arch, "-fgpu-flush-denormals-to-zero", source=source)
        with np.errstate(all="ignore"):
            assert_same(
                run_elementwise(path, "divide", a, b), flushed(flushed(a) / flushed(b)), a, b
            )


def test_powers_and_logarithms_are_within_one_ulp():
    path = compile_hip("k.co", "gfx942", source=write("k.hip", ELEMENTWISE))
    random = np.random.default_rng(3)
    exponents = (random.uniform(-1, 1, COUNT) * random.choice([1, 126], COUNT)).astype(np.float32)
    powers = np.exp2(exponents)
    for name, x, function in (("power", exponents, np.exp2), ("logarithm", powers, np.log2)):
        true = function(x.astype(np.float64))
        error = abs(run_elementwise(path, name, x, x) - true)
        assert (error < np.spacing(abs(true).astype(np.float32))).all()


ROUND_TRIP = """
extern "C" __attribute__((global)) void convert(float* wide, _Float16* narrow, const _Float16* halves, const float* floats) {
  const unsigned i = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  wide[i] = halves[i];
  narrow[i] = floats[i];
}
"""


def test_every_half_and_every_tie_between_two():
    path = compile_hip("k.co", "gfx942", source=write("k.hip", ROUND_TRIP))
    codes = np.arange(3 << 16).astype(np.uint16)
    halves = codes.view(np.float16)
    with np.errstate(all="ignore"):
        ties = (halves.astype(np.float32) + (codes + 1).view(np.float16)) / 2
        floats = (ties.view(np.int32) + np.repeat(np.int32([-1, 0, 1]), 1 << 16)).view(np.float32)
        wanted = halves.astype(np.float32), floats.astype(np.float16)
    outputs = [np.zeros_like(array) for array in wanted]
    result = emulate(path, *outputs, halves, floats, grid=codes.size // 256, workgroup_size=256)
    for number, array in enumerate(wanted):
        np.testing.assert_array_equal(result.buffers[number], array)
