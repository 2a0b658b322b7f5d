"""AMD's matrix instructions in NumPy: their forms, their numbers and their layouts.

The layouts go from a lane and an item in it to an element, as the tables in AMD's guides do. Those
that the guides and AMD's matrix instruction calculator lack, of gfx950, follow rocjitsu.
"""

import re
from dataclasses import dataclass

import numpy as np
from small_floats import BF6, BF8, BF8_FNUZ, FP4, FP6, FP8, FP8_FNUZ

FP8_PAIRS = ["fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"]


def names(prefixes, suffixes):
    return [prefix + suffix for prefix in prefixes.split() for suffix in suffixes]


def mfma(result, shapes, suffixes, kind="mfma"):
    return [f"v_{kind}_{result}_{name}" for name in names(shapes, suffixes)]


CDNA2 = [
    *mfma("f32", "4x4x1 16x16x1 32x32x1 16x16x4 32x32x2", ["f32"]),
    *mfma("f32", "4x4x4 16x16x4 32x32x4 16x16x16 32x32x8", ["f16", "bf16_1k"]),
    *mfma("f32", "4x4x2 16x16x2 32x32x2 16x16x8 32x32x4", ["bf16"]),
    *mfma("i32", "4x4x4 16x16x4 32x32x4 16x16x16 32x32x8", ["i8"]),
    *mfma("f64", "4x4x4 16x16x4", ["f64"]),
]
CDNA3_AND_4 = [
    *mfma("f32", "4x4x1_16b_ 16x16x1_4b_ 32x32x1_2b_ 16x16x4_ 32x32x2_", ["f32"]),
    *mfma("f32", "4x4x4_16b_ 16x16x4_4b_ 32x32x4_2b_ 16x16x16_ 32x32x8_", ["f16", "bf16"]),
    *mfma("i32", "4x4x4_16b_ 16x16x4_4b_ 32x32x4_2b_ 16x16x32_ 32x32x16_", ["i8"]),
    *mfma("f32", "16x16x32_ 32x32x16_", FP8_PAIRS),
    *mfma("f64", "4x4x4_4b_ 16x16x4_", ["f64"]),
    *mfma("f32", "16x16x32_ 32x32x16_", ["f16", "bf16"], "smfmac"),
    *mfma("f32", "16x16x64_ 32x32x32_", FP8_PAIRS, "smfmac"),
    *mfma("i32", "16x16x64_ 32x32x32_", ["i8"], "smfmac"),
]
CDNA4_ALONE = [
    *mfma("f32", "16x16x32_ 32x32x16_", ["f16", "bf16"]),
    *mfma("i32", "16x16x64_ 32x32x32_", ["i8"]),
    *mfma("f32", "16x16x128_ 32x32x64_", ["f8f6f4"]),
    *mfma("f32", "16x16x128_ 32x32x64_", ["f8f6f4"], "mfma_scale"),
    *mfma("f32", "16x16x64_ 32x32x32_", ["f16", "bf16"], "smfmac"),
    *mfma("f32", "16x16x128_ 32x32x64_", FP8_PAIRS, "smfmac"),
    *mfma("i32", "16x16x128_ 32x32x64_", ["i8"], "smfmac"),
]
RDNA3 = [
    *names("v_wmma_f32_16x16x16_", ["f16", "bf16"]),
    *names("v_wmma_", ["f16_16x16x16_f16", "bf16_16x16x16_bf16"]),
    *names("v_wmma_i32_16x16x16_", ["iu8", "iu4"]),
]
RDNA4_ALONE = [
    *names("v_wmma_f32_16x16x16_", FP8_PAIRS),
    "v_wmma_i32_16x16x32_iu4",
    *names("v_swmmac_f32_16x16x32_", ["f16", "bf16", *FP8_PAIRS]),
    *names("v_swmmac_", ["f16_16x16x32_f16", "bf16_16x16x32_bf16"]),
    *names("v_swmmac_i32_16x16x", ["32_iu8", "32_iu4", "64_iu4"]),
]
MNEMONICS = {
    "gfx90a": CDNA2,
    "gfx942": [*CDNA3_AND_4, *mfma("f32", "16x16x8_ 32x32x4_", ["xf32"])],
    "gfx950": CDNA3_AND_4 + CDNA4_ALONE,
    "gfx1100": RDNA3,
    "gfx1151": RDNA3,
    "gfx1201": RDNA3 + RDNA4_ALONE,
}


def values_of(form):
    """The value of each code."""
    return np.array([form.decode(code) for code in range(2**form.bits)])


def integers(bits, signed):
    codes = np.arange(2**bits)
    return (codes - signed * (codes >> (bits - 1) << bits)).astype(np.float64)


TABLES = {
    "fp8": values_of(FP8),
    "bf8": values_of(BF8),
    "fp8_fnuz": values_of(FP8_FNUZ),
    "bf8_fnuz": values_of(BF8_FNUZ),
    "fp6": values_of(FP6),
    "bf6": values_of(BF6),
    "fp4": values_of(FP4),
    "i8": integers(8, True),
    "iu8": integers(8, False),
    "i4": integers(4, True),
    "iu4": integers(4, False),
}
DTYPES = {"f64": "f8", "f32": "f4", "xf32": "f4", "bf16": "f4", "f16": "f2", "i32": "i4"}


def bits_of(element):
    return int(re.search(r"\d+", element)[0])


def encode(values, element):
    """The codes of values that the type holds exactly."""
    if element in TABLES:
        table = np.nan_to_num(TABLES[element], nan=np.pi, posinf=np.inf, neginf=-np.inf)
        wanted = np.where(np.isnan(values), np.pi, values)
        order = np.argsort(table, kind="stable")
        codes = order[np.searchsorted(table[order], wanted)]
        assert np.array_equal(table[codes], wanted)
        return codes.astype(np.uint64)
    typed = values.astype(DTYPES[element])
    codes = typed.view(f"u{typed.itemsize}").astype(np.uint64)
    return codes >> np.uint64(16) if element == "bf16" else codes


def registers(codes, bits):
    """From [lane][item] to [register][lane]."""
    digits = (codes[..., None] >> np.arange(bits, dtype=np.uint64)) & np.uint64(1)
    rows = digits.astype(np.uint8).reshape(len(codes), -1)
    return np.packbits(rows, axis=1, bitorder="little").view(np.uint32).T


@dataclass
class Form:
    machine: object
    mnemonic: str
    result: str
    a: str
    b: str
    size: int
    depth: int
    blocks: int

    @staticmethod
    def of(machine, mnemonic):
        pattern = r"_([a-z]+\d\d)_(\d+)x\d+x(\d+)(?:_\d+b)?_?(.*?)(?:_1k)?$"
        result, size, depth, inputs = re.search(pattern, mnemonic).groups()
        size, depth = int(size), int(depth)
        types = inputs.replace("f8f6f4", "fp8").split("_")
        if machine.arch == "gfx942":
            types = [name + "_fnuz" * (name in ("fp8", "bf8")) for name in types]
        # Where one row's k fits in one lane, the other lanes take further blocks.
        lane_depth = {"f32": 1, "xf32": 2, "f64": 1}.get(types[0], 4)
        if machine.arch == "gfx90a" and mnemonic.endswith("bf16"):
            lane_depth = 2
        blocks = max(1, 64 * lane_depth // (size * depth)) if "_mfma" in mnemonic else 1
        return Form(machine, mnemonic, result, types[0], types[-1], size, depth, blocks)

    @property
    def is_sparse(self):
        return self.mnemonic.startswith("v_s")

    def grid(self, items):
        return np.ogrid[: self.machine.wave_size, :items]

    def input_index(self, matrix):
        """For each lane and item of "a" or "b", its (block, row or column, k as it is stored)."""
        bits = bits_of(getattr(self, matrix))
        depth = self.depth // 2 if self.is_sparse and matrix == "a" else self.depth
        if self.machine.generation == 11:
            lane, item = self.grid(depth)
            return 0, lane % 16, item
        if self.machine.generation == 12:
            return self.gfx12_input_index(matrix, bits, depth)
        items = self.blocks * self.size * depth // 64
        lane, item = self.grid(items)
        group, block = np.divmod(lane // self.size, self.blocks)
        k = group * items + item
        if items * bits == 256:  # The first four registers have the first half of k.
            half, rest = np.divmod(item, items // 2)
            k = half * depth // 2 + group * items // 2 + rest
        return block, lane % self.size, k

    def gfx12_input_index(self, matrix, bits, depth):
        items = depth // 2
        if self.machine.wave_size == 64 and items * bits > 32:
            lane, item = self.grid(items // 2)
            item = item + lane // 32 * (items // 2)
        else:
            lane, item = self.grid(items)
        side = lane // 16 % 2
        if bits < 16:
            return 0, lane % 16, side * items + item
        run = 8 if self.is_sparse and matrix == "b" else 4
        return 0, lane % 16, item // run * 2 * run + side * run + item % run

    def output_index(self):
        """For each lane and item of C and D, its (block, row, column)."""
        wave_size = self.machine.wave_size
        lane, item = self.grid(self.blocks * self.size**2 // wave_size)
        if self.machine.generation == 11:
            return 0, item * (wave_size // 16) + lane // 16, lane % 16
        if self.machine.generation == 12:
            return 0, 8 * (lane // 16 % 2) + 4 * (lane // 32) + item, lane % 16
        if self.result == "f64" and self.size == 4:
            return lane // 4 % 4, lane // 16 + item, lane % 4
        if self.result == "f64":
            return 0, 4 * item + lane // 16, lane % 16
        if self.size == 4:
            return lane // 4, item, lane % 4
        if self.size == 16:
            return item // 4, 4 * (lane // 16) + item % 4, lane % 16
        return item // 16, 8 * (item // 4 % 4) + 4 * (lane // 32) + item % 4, lane % 32
