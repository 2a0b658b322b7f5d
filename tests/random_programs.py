"""Seeded random programs, which clang compiles for a GPU and for this machine.

A program computes with integers and floats of every width, branches, loops, calls, indexes private
arrays, and passes values between threads. tests/inputs/random_program.h has its frame. The emulator
must give the host's bits, and report no error.
"""

import ctypes
import random
import re

import numpy as np
from emulate_helpers import emulate
from helpers import ROOT, compile_hip, tool, write

THREADS, GROUPS, INPUT_WORDS, OUTPUT_WORDS, COUNTERS = 96, 2, 1024, 32, 16

VARIABLES = {
    "u32": ["u0", "u1", "u2", "u3", "U0", "U1"],
    "u64": ["q0", "q1", "Q0"],
    "f32": ["f0", "f1", "f2", "F0"],
    "f64": ["d0", "d1"],
    "f16": ["h0", "h1"],
    "u16": ["s0"],
    "u8": ["b0"],
    "u16x2": ["ss"],
    "f16x2": ["hh"],
    "f32x2": ["ff"],
    "u8x4": ["bb"],
}


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def integer_forms(bits):
    """$T is an expression of type T. Narrow types are widened first, as C would make them signed."""
    forms = """
        W($U) + $U
        W($U) - $U
        W($U) * $U
        W($U) * $U + $U
        $U & $U
        $U | $U
        $U ^ $U
        ~$U & $U
        W($U) << ($u32 & MASK)
        $U >> ($u32 & MASK)
        (I)$U >> ($u32 & MASK)
        (W($U) << SHIFT) + $U
        (W($U) << SHIFT) | $U
        ($U >> SHIFT) & 0x1F
        $U / Divisor<U>($U)
        $U % Divisor<U>($U)
        (I)$U / Divisor<I>($U)
        (I)$U % Divisor<I>($U)
        $U / 7
        (I)$U / 10
        Least<U>($U, $U)
        Most<I>($U, $U)
        Most<U>(Most<U>($U, $U), $U)
        Bounded<I>($U, -100, 100)
        __builtin_rotateleftBITS($U, $u32)
        __builtin_bitreverseBITS($U)
        __builtin_popcountg((U)$U)
        __builtin_clzg((U)$U, BITS)
        __builtin_ctzg((U)$U, BITS)
        $bool ? $U : $U
        Load<U>(m, $u32)
        Load<I>(m, $u32)
    """
    names = {"U": f"u{bits}", "I": f"i{bits}", "W": f"u{max(bits, 32)}", "MASK": str(bits - 1)}
    forms = re.sub(r"\b(U|I|W|MASK)\b", lambda match: names[match[1]], forms)
    return lines(forms.replace("BITS", str(bits)).replace("SHIFT", "$shift"))


def float_forms(kind, suffix):
    forms = """
        $F + $F
        $F - $F
        $F * $F
        $F / $F
        -$F
        __builtin_elementwise_abs($F)
        -__builtin_elementwise_abs($F) * $F
        __builtin_elementwise_copysign($F, Number($F))
        __builtin_elementwise_minnum($F, $F) + (F)0
        __builtin_elementwise_maxnum($F, $F) + (F)0
        __builtin_elementwise_maximum($F, $F)
        __builtin_elementwise_minimum($F, $F)
        __builtin_elementwise_floor($F)
        __builtin_elementwise_ceil($F)
        __builtin_elementwise_trunc($F)
        __builtin_elementwise_rint($F)
        Bounded<F>($F, 0, 1)
        $bool ? $F : $F
        (i16)$u16
        $u8
    """
    if suffix is not None:
        forms += f"""__builtin_fma{suffix}($F, $F, $F)
            __builtin_sqrt{suffix}($F)
            __builtin_round{suffix}($F)
            __builtin_ldexp{suffix}($F, (i8)$u8)
            $u32
            (i32)$u32
            $u64
            (i64)$u64
        """
    return lines(re.sub(r"\bF\b", kind, forms))


FORMS = {
    "u8": [*integer_forms(8), "$u32", "$u8x4.z"],
    "u16": [
        *integer_forms(16),
        "$u32",
        "$u32 >> 16",
        "BitsOf($f16)",
        "$u16x2.y",
        "(i8)$u8",
        "__builtin_bswap16($u16)",
        "(i16)Bounded<f16>($f16, -30000, 30000)",
    ],
    "u32": integer_forms(32)
    + lines("""
        $u8
        (i8)$u8
        $u16
        (i16)$u16
        $u64
        $u64 >> 32
        $bool
        $u32 + $bool
        $u32 + $u32 + $u32
        ($u32 & $u32) | ($u32 ^ $u32)
        ($u32 & 0xFF00FF) | ($u32 & ~0xFF00FF)
        ((u64)$u32 * $u32) >> 32
        ((i64)(i32)$u32 * (i32)$u32) >> 32
        ($u32 & 0xFFFFFF) * ($u32 & 0xFFFFFF) + $u32
        (u32)((i16)$u16 * (i16)$u16) + $u32
        __builtin_bswap32($u32)
        __builtin_elementwise_add_sat($u32, $u32)
        __builtin_elementwise_sub_sat((i32)$u32, (i32)$u32)
        __builtin_elementwise_abs((i32)($u32 | 1))
        __builtin_bit_cast(u32, $u8x4)
        __builtin_bit_cast(u32, $u16x2)
        BitsOf($f32)
        (i32)Bounded<f32>($f32, -2e9f, 2e9f)
        (u32)Bounded<f32>($f32, 0, 4e9f)
        (i32)Bounded<f64>($f64, -2e9, 2e9)
        kTable[$u32 % 8]
        Mix($u32, $u64, $f32)
        Load<u32x4>(m, $u32)[$u32 % 4]
    """),
    "u64": integer_forms(64)
    + lines("""
        $u32
        (i32)$u32
        (u64)$u32 * $u32 + $u64
        (u64)((i64)(i32)$u32 * (i32)$u32) + $u64
        (u64)$u32 << 32 | $u32
        ((unsigned __int128)$u64 * $u64) >> 64
        BitsOf($f64)
        (i64)Bounded<f32>($f32, -9e18f, 9e18f)
        (u64)Bounded<f64>($f64, 0, 1e19)
    """),
    "f16": [
        *float_forms("f16", None),
        "Opaque($f32)",
        "__builtin_fmaf($f16, $f32, $f32)",
        "$f64",
        "FloatOf($u16)",
        "$f16x2.y",
    ],
    "f32": [
        *float_forms("f32", "f"),
        "$f16",
        "$f64",
        "FloatOf($u32)",
        "$f32x2.x",
        "ThroughBfloat16($f32)",
        "__builtin_fmaf($f16, $f16, $f32)",
    ],
    "f64": [*float_forms("f64", ""), "$f32", "$f16", "FloatOf($u64)"],
    "u16x2": lines("""
        $u16x2 + $u16x2
        $u16x2 - $u16x2.yx
        $u16x2 * $u16x2 + $u16x2
        $u16x2 << ($u16x2 & (u16)15)
        (i16x2)$u16x2 >> (i16x2)($u16x2 & (u16)15)
        __builtin_elementwise_max((i16x2)$u16x2, (i16x2)$u16x2)
        __builtin_elementwise_min($u16x2, $u16x2)
        __builtin_elementwise_add_sat($u16x2, $u16x2)
        u16x2{(u16)Opaque<u32>($u16), (u16)Opaque<u32>($u16)}
        u16x2{Load<u16>(m, $u32), Load<u8>(m, $u32)}
    """),
    "f16x2": lines("""
        $f16x2 + $f16x2
        $f16x2 * -$f16x2.yx
        $f16x2 - $f16x2.xx
        f16x2{$f16, $f16}
        __builtin_convertvector(Opaque($f32x2), f16x2)
    """),
    "f32x2": lines("""
        $f32x2 + $f32x2
        $f32x2 * $f32x2.yx
        $f32x2 * $f32
        __builtin_elementwise_fma($f32x2, -$f32x2, $f32x2.yy)
        f32x2{$f32, $f32}
        __builtin_convertvector($f16x2, f32x2)
    """),
    "u8x4": ["$u8x4 + $u8x4", "$u8x4.wzxx", "$u8x4 ^ $u8x4.yzwx", "u8x4{$u8, $u8, 7, $u8}"],
    "bool": [
        f"{cast}${kind} {relation} {cast}${kind}"
        for relation in ("<", "<=", "==", "!=", ">=")
        for kind, cast in [
            *((kind, "") for kind in ("u32", "u64", "u16", "f32", "f64", "f16")),
            *((f"u{bits}", f"(i{bits})") for bits in (16, 32, 64)),
        ]
    ]
    + ["$u32 & 1", "$bool && $bool", "$bool || !$bool", "!($f32 < $f32)"] * 3
    + ["__builtin_isnormal($f32)", "__builtin_isinf($f64)", "__builtin_isfinite($f16)"],
}

# $set is a simple statement and $block is several of any kind. The last four words of a thread's
# output are its own to use.
STATEMENTS = lines("""
    if ($bool) { $block }
    if ($bool) { $block } else { $block }
    for (u32 i = 0, n = $u32 % 6; i < n; ++i) { v.u3 += i; $block }
    for (u32 i = 0; i < v.U0 % 4 + 1 && i < 5; ++i) { $set if ($bool) continue; $set if ($bool) break; }
    switch ($u32 % 5) { case 0: v.u0 += $u32; break; case 1: v.q0 ^= $u64; case 3: v.f0 = Opaque($f32); break; default: v.u1 -= $u32; }
    { u32 a[8]; for (u32 i = 0; i < 8; ++i) a[i] = v.u0 * i + v.u1; a[$u32 % 8] = $u32; v.u2 = a[$u32 % 8]; }
    { u16 a[70]; for (u32 i = 0; i < 70; ++i) a[i] = v.s0 + i * v.u3; a[$u32 % 70] ^= $u16; v.s0 = a[$u32 % 70]; }
    { u32 a = $u32; Bump($bool ? &a : m.own + 28, $u32); v.u1 ^= a; }
    v.u0 += ($bool ? Twice : Folded)($u32);
    v.u1 ^= Recurse($u32 % 4, $u32);
    ((u8*)(m.own + 29))[$u32 % 8] = $u8; v.u2 += m.own[30];
    __atomic_fetch_add(m.counters + $u32 % 4, $u32, __ATOMIC_RELAXED);
    __atomic_fetch_max(m.counters + 4 + $u32 % 4, $u32, __ATOMIC_RELAXED);
    __atomic_fetch_xor((u64*)m.counters + 4 + $u32 % 4, $u64, __ATOMIC_RELAXED);
    v.u3 += __atomic_fetch_or(m.own + 31, $u32, __ATOMIC_RELAXED);
""")


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def constant(self, kind):
        pick = self.random.choice
        if kind.startswith("f"):
            return pick(
                [
                    "0.5",
                    "-1.0",
                    "2.0",
                    "4.0",
                    "0.25",
                    "0.15915494",
                    f"{self.random.uniform(-50, 50):.3f}",
                ]
            )
        bits = int(kind[1:])
        anything = self.random.getrandbits(pick([6, 16, 32, bits]))
        return f"{pick([1, -1, -16, 64, 255, 2 ** (bits - 1), anything, anything]) % 2**bits}ul"

    def expression(self, kind, depth, is_uniform):
        if kind == "shift":
            return str(self.random.randrange(1, 8))
        if kind == "bool" or (depth > 0 and self.random.random() < 0.8):
            forms = FORMS[kind] if depth >= 0 else ["$u32 < $u32"]
            return f"(({kind})({self.fill(self.random.choice(forms), depth - 1, is_uniform)}))"
        names = [name for name in VARIABLES[kind] if name.isupper() or not is_uniform]
        if "x" not in kind and (not names or self.random.random() < 0.12):
            return f"(({kind}){self.constant(kind)})"
        return f"v.{self.random.choice(names or VARIABLES[kind])}"

    def fill(self, form, depth, is_uniform=False):
        def part(match):
            if match[1] == "set":
                return self.assignment()
            if match[1] == "block":
                return self.block(self.random.randint(1, 2), depth - 1)
            return self.expression(match[1], min(depth, 1), is_uniform)

        return re.sub(r"\$(\w+)", part, form)

    def assignment(self):
        kind, name = self.random.choice(
            [(kind, name) for kind, names in VARIABLES.items() for name in names]
        )
        value = self.expression(kind, 2, name.isupper())
        # An integer mostly keeps its old value in, so that an early mistake is still there at the end.
        operator = self.random.choice(["=", "+=", "^=", "^="] if kind[0] == "u" else ["="])
        if kind in ("f16", "f32", "f64") and not name.isupper():
            return f"v.q1 = v.q1 * 3 + BitsOf(v.{name}); v.{name} = {value};"
        return f"v.{name} {operator} {value};"

    def block(self, length, depth):
        return "\n".join(
            self.fill(self.random.choice(STATEMENTS), depth)
            if depth > 0 and self.random.random() < 0.25
            else self.assignment()
            for _ in range(length)
        )

    def exchange(self):
        word = self.random.choice(["u0", "u1", "u2", "u3"])
        kind = self.random.choice(list(VARIABLES))
        return self.random.choice(
            [
                f"THROUGH_LDS({kind}, {VARIABLES[kind][0]}, {self.random.randint(1, 40)})",
                f"SUM_IN_LDS({word})",
                f"SHUFFLE({word}, {self.random.randrange(32)})",
                f"SWIZZLE({word}, {self.random.randrange(32)})",
                f"ADD_FROM_LEFT({word}, {self.random.randint(1, 15)})",
                f"VOTE({word})",
            ]
        )

    def program(self, name):
        first, second = (f"PHASE({self.block(7, 2)})" for _ in range(2))
        return "\n".join([f"PROGRAM({name})", first, self.exchange(), second, "END_PROGRAM\n"])


def input_words(seed):
    generator = np.random.default_rng(seed)
    words = generator.integers(0, 2**32, INPUT_WORDS, dtype=np.uint32)
    edges = [0, 1, 2**31, 2**31 - 1, 2**32 - 1, 0x7F800000, 0x3F800000, 0x00400000, 0xFFFF]
    return np.where(
        generator.random(INPUT_WORDS) < 0.1, generator.choice(edges, INPUT_WORDS), words
    ).astype(np.uint32)


def arguments_of(seed):
    outputs = np.zeros((GROUPS * THREADS, OUTPUT_WORDS), np.uint32)
    return [input_words(seed), outputs, np.zeros(COUNTERS, np.uint32)], seed * 2654435761 % 2**31


# Each operation rounds by itself, in its own type.
EXACT = [
    "-std=c++17",
    "-w",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    f"-I{ROOT / 'tests/inputs'}",
]


class Batch:
    """The programs of some seeds, in one source file in `folder`, and what they give on the host."""

    def __init__(self, seeds, folder):
        self.folder = folder
        programs = [Generator(seed).program(f"program_{seed}_") for seed in seeds]
        self.source = write(
            folder / f"programs_{seeds[0]}.cc",
            "\n".join(['#include "random_program.h"', *programs]),
        )
        library = self.source.with_suffix(".so")
        tool(
            "clang++-22",
            *EXACT,
            "-Xclang",
            "-ffloat16-excess-precision=none",
            "-shared",
            "-fPIC",
            self.source,
            "-o",
            library,
        )
        host = ctypes.CDLL(str(library.resolve()))
        self.expected = {}
        for seed in seeds:
            buffers, number = arguments_of(seed)
            host[f"program_{seed}_"](
                *(ctypes.c_void_p(buffer.ctypes.data) for buffer in buffers), number
            )
            self.expected[seed] = buffers

    def complaints(self, machine, level):
        """One for each program that is wrong on `machine`, when compiled with `level`, such as -O2."""
        wave = ["-mwavefrontsize64"] if machine.wave_size == 64 else []
        path = self.folder / f"{self.source.stem}_{machine}.co"
        code = compile_hip(path, machine.arch, *EXACT, level, *wave, source=self.source)
        for seed, expected in self.expected.items():
            buffers, number = arguments_of(seed)
            result = emulate(
                code,
                *buffers,
                number,
                kernel=f"program_{seed}_",
                grid=GROUPS,
                workgroup_size=THREADS,
                flags=["-j1"],
                status=None,
            )
            place = f"program {seed} on {machine} with {level}"
            wrong = np.argwhere(result.buffers[1] != expected[1])
            if result.errors or not result.report["completed"]:
                finding = (result.errors or result.findings)[0]
                yield f"{place}: {finding['id']}: {finding['message']} {finding['evidence']}"
            elif len(wrong) > 0:
                thread, word = wrong[0]
                got, wanted = result.buffers[1][thread, word], expected[1][thread, word]
                yield f"{place}: word {word} of thread {thread} is {got:#x}, not {wanted:#x} ({len(wrong)} differ)"
            elif not np.array_equal(result.buffers[2], expected[2]):
                yield f"{place}: the counters differ"
