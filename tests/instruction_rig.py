"""Runs single instructions in the emulator, and compares what they leave with what is expected.

    Case("v_add_f32 v0, v1, s4", inputs={"v1": x, "s4": np.float32(2)}, expected={"v0": x + 2})

All of a machine's cases become one kernel of one wave. Each sets its inputs, runs its text, waits
for memory and stores the registers that it expects something of. The text may have several lines,
and numeric labels. It may use v0 to v239, every AGPR, s0 to s79, LDS and 256 bytes of scratch.
On gfx90a, s[80:83] is the buffer resource of scratch.

A register's name is "v1", "a[0:3]", "s[4:5]", "vcc", "exec", "m0", "scc" or "mode". What is expected
may also name "v0.l" or "v0.h". "vcc" and "exec" have the wave's width, and EXEC is full unless given.

A vector register's value has one element for each lane, or is one number for them all. For several
registers it has a row for each, or for each pair if its type has 64 bits. Floats are compared as
floats: any NaN equals any other, zeros have signs, and `ulps` is the allowed distance.
"""

import os
import re
import subprocess
from dataclasses import dataclass, field

import numpy as np
from emulate_helpers import emulate, pointer_arguments
from helpers import assembly, tool, write

LDS_BYTES = 65536
SCRATCH_BYTES = 256
ROW_BYTES = 256  # What one register takes in the buffers of inputs and outputs.
PLAIN_MODE = 0x3F0  # To nearest, with denormals, and before gfx12 with IEEE and DX10_CLAMP.


@dataclass(frozen=True)
class Machine:
    arch: str
    wave_size: int

    def __str__(self):
        return f"{self.arch}-wave{self.wave_size}"

    @property
    def generation(self):
        return int(self.arch[3:-2])

    @property
    def assembler(self):
        features = [f"+wavefrontsize{self.wave_size}"]
        if self.generation >= 11:
            features.append("+real-true16")
        target = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={self.arch}"]
        return ["llvm-mc-22", *target, f"-mattr={','.join(features)}"]

    @property
    def all_lanes(self):
        return (1 << self.wave_size) - 1

    def mask(self, first):
        """The name of the SGPRs from `first` that hold a mask of lanes."""
        return f"s{first}" if self.wave_size == 32 else f"s[{first}:{first + 1}]"

    @property
    def vcc(self):
        return "vcc_lo" if self.wave_size == 32 else "vcc"


MACHINES = [
    Machine("gfx90a", 64),
    Machine("gfx942", 64),
    Machine("gfx950", 64),
    Machine("gfx1100", 32),
    Machine("gfx1100", 64),
    Machine("gfx1151", 32),
    Machine("gfx1201", 32),
    Machine("gfx1201", 64),
]


@dataclass
class Address:
    """As the input of a register pair: an address in the case's `memory`.

    `offset` is a number, or one for each lane. `high_bits` are set in the pair's second register,
    as a buffer resource has its stride there.
    """

    offset: object = 0
    high_bits: int = 0


@dataclass
class Case:
    text: str
    inputs: dict = field(default_factory=dict)
    expected: dict = field(default_factory=dict)
    ulps: int = 0

    # Arrays of any type. `lds` starts at address 0, and `memory` on a multiple of 256.
    memory: object = None
    lds: object = None
    expected_memory: object = None
    expected_lds: object = None


def registers_of(name, machine):
    if name in ("vcc", "exec"):
        return [f"{name}_lo", f"{name}_hi"][: machine.wave_size // 32]
    if match := re.fullmatch(r"([vas])\[(\d+):(\d+)\]", name):
        return [f"{match[1]}{number}" for number in range(int(match[2]), int(match[3]) + 1)]
    return [name.split(".")[0]]


def is_vector(name):
    return re.match(r"[va][\d\[]", name) is not None


def words_of(value, count, lanes):
    """A value as `count` rows of 32-bit words, with a column for each lane."""
    if isinstance(value, int):
        words = [[(value >> (32 * i)) & 0xFFFFFFFF] for i in range(count)]
        return np.broadcast_to(np.array(words, np.uint32), (count, lanes))
    array = np.asarray(value)
    if array.itemsize < 4:
        array = array.view(f"u{array.itemsize}").astype(np.uint32)
    if array.itemsize == 8 and array.dtype.kind in "iu" and array.size == count * lanes:
        array = array.astype(np.uint32)  # NumPy's plain integers, one for each word.
    rows = count * 4 // array.itemsize
    assert rows > 0, f"{array.dtype} does not fit in one register"
    array = array.reshape(rows, lanes) if array.size == rows * lanes else array
    array = np.ascontiguousarray(np.broadcast_to(array, (rows, lanes)))
    words = array.view(np.uint32).reshape(rows, lanes, -1)
    return words.transpose(0, 2, 1).reshape(count, lanes)


def padded_bytes(array):
    raw = np.ascontiguousarray(array).view(np.uint8).ravel()
    return np.pad(raw, (0, -raw.size % ROW_BYTES))


class KernelWriter:
    """s[88:89] leads to the next input, s[90:91] to the next output and s[92:93] to the memories.

    v255 is four times the lane's number.
    """

    def __init__(self, machine):
        self.machine = machine
        self.inputs = [np.zeros(ROW_BYTES // 4, np.uint32)]
        self.memory = bytearray(ROW_BYTES)
        self.output_rows = 0
        self.wait = "s_waitcnt 0" if machine.generation < 12 else "s_wait_idle"
        self.add = "v_add_u32" if machine.generation == 9 else "v_add_nc_u32"
        self.lines = [
            "s_load_dwordx4 s[88:91], s[0:1], 0",
            "s_load_dwordx2 s[92:93], s[0:1], 16",
            "v_lshlrev_b32 v255, 2, v0",
            self.wait,
        ]
        if machine.arch == "gfx90a":
            self.lines[:2] = [line.replace("s[0:1]", "s[4:5]") for line in self.lines[:2]]
            # The resource and the offset through which its buffer instructions reach scratch.
            self.lines += ["s_mov_b64 s[80:81], s[0:1]", "s_mov_b64 s[82:83], s[2:3]"]

    def load(self, register, words):
        self.inputs.append(np.resize(words, ROW_BYTES // 4))
        self.lines += [
            f"s_add_u32 s88, s88, {ROW_BYTES}",
            f"global_load_dword {register}, v255, s[88:89]",
        ]

    def store(self, register):
        self.output_rows += 1
        self.lines += [
            f"global_store_dword v255, {register}, s[90:91]",
            f"s_add_u32 s90, s90, {ROW_BYTES}",
        ]

    def set_address(self, registers, address, memory_at):
        low, high = registers
        self.lines.append(f"s_or_b32 s94, s93, {address.high_bits}")
        if not is_vector(low):
            self.lines += [f"s_add_u32 {low}, s92, {memory_at + address.offset}"]
            self.lines += [f"s_mov_b32 {high}, s94"]
            return
        self.load(
            low,
            words_of(memory_at + np.asarray(address.offset, np.uint32), 1, self.machine.wave_size),
        )
        self.lines += [self.wait, f"{self.add} {low}, s92, {low}", f"v_mov_b32 {high}, s94"]

    def set_mode(self, mode):
        if self.machine.generation >= 12:
            mode &= ~0x300
        self.lines.append(f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 24), {mode}")

    def set_register(self, name, value, memory_at):
        registers = registers_of(name, self.machine)
        if isinstance(value, Address):
            self.set_address(registers, value, memory_at)
        elif name == "scc":
            self.lines.append(f"s_cmp_eq_u32 1, {int(value)}")
        elif name == "mode":
            self.set_mode(value)
        elif is_vector(name):
            for register, words in zip(
                registers, words_of(value, len(registers), self.machine.wave_size), strict=True
            ):
                self.load(register, words)
        else:
            for register, (word,) in zip(
                registers, words_of(value, len(registers), 1), strict=True
            ):
                self.lines.append(f"s_mov_b32 {register}, {word:#x}")

    def lds_chunks(self, array):
        """Yields each row of words, after pointing v253 at it."""
        words = padded_bytes(array).view(np.uint32).reshape(-1, self.machine.wave_size)
        for number, row in enumerate(words):
            self.lines.append(f"{self.add} v253, {number * row.nbytes}, v255")
            yield row

    def add_case(self, case):
        """Returns where its outputs and its memory start."""
        start = self.output_rows, len(self.memory)
        if case.memory is not None:
            self.memory += padded_bytes(case.memory).tobytes()
        if case.lds is not None:
            for row in self.lds_chunks(case.lds):
                self.load("v254", row)
                self.lines += [self.wait, "ds_write_b32 v253, v254"]
        # The other inputs need all lanes, and change SCC.
        for name in sorted(case.inputs, key=lambda name: name in ("exec", "scc")):
            self.set_register(name, case.inputs[name], start[1])
        self.lines += [self.wait, case.text, self.wait]

        copies = {"scc": "s95", "exec_lo": "s96", "exec_hi": "s97"}
        self.lines += ["s_cselect_b32 s95, 1, 0", "s_mov_b64 s[96:97], exec", "s_mov_b64 exec, -1"]
        if "mode" in case.inputs:
            self.set_mode(PLAIN_MODE)
        for name in case.expected:
            for register in registers_of(name, self.machine):
                if not is_vector(name):
                    self.lines.append(f"v_mov_b32 v254, {copies.get(register, register)}")
                self.store(register if is_vector(name) else "v254")
        if case.expected_lds is not None:
            for _ in self.lds_chunks(case.expected_lds):
                self.lines += ["ds_read_b32 v254, v253", self.wait]
                self.store("v254")
        return start

    def link(self):
        machine = self.machine
        directives = [
            ".amdhsa_user_sgpr_kernarg_segment_ptr 1",
            ".amdhsa_float_denorm_mode_32 3",
        ]
        if machine.generation >= 11:
            directives.append(f".amdhsa_wavefront_size32 {int(machine.wave_size == 32)}")
        if machine.arch == "gfx90a":
            directives.append(".amdhsa_user_sgpr_private_segment_buffer 1")
        text = assembly(
            "\n".join(self.lines),
            arch=machine.arch,
            vgprs=256,
            agprs=256 if machine.generation == 9 else 0,
            sgprs=100,
            lds=LDS_BYTES,
            scratch=SCRATCH_BYTES,
            metadata={**pointer_arguments(3), "wavefront_size": machine.wave_size},
            directives="\n".join(directives),
        )
        tool(*machine.assembler, "-filetype=obj", write("rig.s", text), "-o", "rig.o")
        tool("ld.lld-22", "-shared", "rig.o", "-o", "rig.co")
        return "rig.co"


def assembled(machine, cases):
    """The cases that the machine's assembler takes, and the mnemonics that LLVM prints for them."""

    def assemble(some):
        text = "".join(f"{case.text}\n" for case in some)
        return subprocess.run(machine.assembler, input=text, capture_output=True, text=True)

    cases = list(cases)
    owners = [number for number, case in enumerate(cases) for _ in case.text.split("\n")]
    errors = re.findall(r"^<stdin>:(\d+):\d+: error", assemble(cases).stderr, re.MULTILINE)
    refused = {owners[int(line) - 1] for line in errors}
    taken = [case for number, case in enumerate(cases) if number not in refused]
    listing = assemble(taken)
    assert listing.returncode == 0, listing.stderr
    printed = re.findall(r"(?:^\t|:: )([a-z]\w+)", listing.stdout, re.MULTILINE)
    return taken, {re.sub(r"(_e32|_e64|_sdwa|_dpp)+$", "", mnemonic) for mnemonic in printed}


def differing(got, wanted, ulps):
    """Of two arrays of one type."""
    unsigned = f"u{wanted.itemsize}"
    differs = got.view(unsigned) != wanted.view(unsigned)
    if wanted.dtype.kind != "f":
        return differs
    if ulps > 0:
        # Floats of one sign are in the order of their bits.
        low = np.minimum(got.view(unsigned), wanted.view(unsigned))
        high = np.maximum(got.view(unsigned), wanted.view(unsigned))
        differs = high - low > ulps
    return np.where(np.isnan(wanted) | np.isnan(got), np.isnan(wanted) != np.isnan(got), differs)


def as_compared(name, words, value):
    """`words` in the type in which `value` is compared."""
    dtype = np.asarray(0 if isinstance(value, int) else value).dtype
    if name.endswith((".l", ".h")):
        halves = words.astype(np.uint16)
        return halves.view(np.float16) if dtype == np.float16 else halves
    if dtype == np.float64:
        return (words[0::2] | (words[1::2].astype(np.uint64) << np.uint64(32))).view(dtype)
    return np.ascontiguousarray(words).view(np.float32) if dtype == np.float32 else words


def register_complaints(machine, case, rows):
    """Takes the case's rows from the iterator `rows`."""
    for name, value in case.expected.items():
        count = len(registers_of(name, machine))
        lanes = machine.wave_size if is_vector(name) else 1
        words = np.array([next(rows)[:lanes] for _ in range(count)])
        got = as_compared(name, words >> 16 if name.endswith(".h") else words, value)
        wanted = as_compared(name, words_of(value, count, lanes), value)
        wrong = np.argwhere(differing(got, wanted, case.ulps))
        if len(wrong) == 0:
            continue
        row, lane = wrong[0]
        yield (
            f"{name} has {shown(got[row, lane])} and not {shown(wanted[row, lane])} in row {row} "
            f"of lane {lane} ({len(wrong)} differ), from {inputs_of_lane(machine, case, lane)}"
        )


def shown(number):
    bits = int(number.view(f"u{number.itemsize}"))
    return f"{number} ({bits:#x})" if number.dtype.kind == "f" else f"{bits:#x}"


def inputs_of_lane(machine, case, lane):
    parts = []
    for name, value in case.inputs.items():
        if isinstance(value, Address):
            continue
        words = words_of(
            value, len(registers_of(name, machine)), machine.wave_size if is_vector(name) else 1
        )
        column = words[:4, lane if is_vector(name) else 0]
        parts.append(f"{name}={','.join(f'{word:#x}' for word in column)}")
    return " ".join(parts)


def array_complaints(place, raw, expected, ulps):
    wanted = np.ascontiguousarray(expected).ravel()
    got = raw[: wanted.nbytes].view(wanted.dtype)
    wrong = np.flatnonzero(differing(got, wanted, ulps))
    if len(wrong) > 0:
        first = wrong[0]
        yield f"{place}[{first}] has {shown(got[first])} and not {shown(wanted[first])} ({len(wrong)} differ)"


def complaints(machine, case, outputs, memory):
    """`outputs` and `memory` start where the case's own do."""
    rows = iter(outputs)
    yield from register_complaints(machine, case, rows)
    if case.expected_memory is not None:
        yield from array_complaints("memory", memory, case.expected_memory, case.ulps)
    if case.expected_lds is not None:
        count = padded_bytes(case.expected_lds).size // (4 * machine.wave_size)
        lds = np.concatenate([next(rows)[: machine.wave_size] for _ in range(count)])
        yield from array_complaints("lds", lds.view(np.uint8), case.expected_lds, case.ulps)


def check_cases(machine, cases, *, simd=True):
    """Returns the cases that the machine has."""
    taken, _ = assembled(machine, cases)
    assert taken, f"{machine} has none of these instructions"
    writer = KernelWriter(machine)
    starts = []
    for case in taken:
        assert case.expected or case.expected_memory is not None or case.expected_lds is not None
        starts.append(writer.add_case(case))
    result = emulate(
        writer.link(),
        np.array(writer.inputs),
        np.zeros((writer.output_rows + 1, ROW_BYTES // 4), np.uint32),
        np.frombuffer(writer.memory, np.uint8),
        workgroup_size=machine.wave_size,
        flags=["--no-checks"],
        env=os.environ if simd else {**os.environ, "KERNWRIGHT_NO_SIMD": "1"},
    )
    assert result.report["completed"], result.findings
    failures = [
        f"{case.text}: {complaint}"
        for case, (row, byte) in zip(taken, starts, strict=True)
        for complaint in complaints(
            machine, case, result.buffers[1][row:], result.buffers[2][byte:]
        )
    ]
    assert not failures, f"{len(failures)} failures on {machine}:\n" + "\n".join(failures[:25])
    return taken
