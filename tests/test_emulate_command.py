"""The launch of `emulate`: its arguments, its sizes, what it saves and how it ends."""

import io
import json
import os
import pty
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from emulate_helpers import emulate, pointer_arguments
from helpers import BINARY, ROOT, assemble, assembly, compile_hip, hand_written, run, write

WITH_ARGUMENTS = ".amdhsa_user_sgpr_kernarg_segment_ptr 1"
# Each thread copies one word of the kernel's own arguments to the first of them.
ECHO = """s_load_dwordx2 s[4:5], s[0:1], 0
v_lshlrev_b32 v1, 2, v0
global_load_dword v2, v1, s[0:1]
s_waitcnt vmcnt(0) lgkmcnt(0)
global_store_dword v1, v2, s[4:5]"""
# Each thread copies one word from the second argument to the first.
COPY = """s_load_dwordx4 s[4:7], s[0:1], 0
v_lshlrev_b32 v1, 2, v0
s_waitcnt lgkmcnt(0)
global_load_dword v2, v1, s[6:7]
s_waitcnt vmcnt(0)
global_store_dword v1, v2, s[4:5]"""
OUT = "zeros:u8:64"
ONE_WAVE = ["--grid=1", "--workgroup-size=16"]


def kernel_taking(*arguments, body=ECHO, **options):
    """After a buffer, each argument is (offset, size), and maybe more of its metadata."""
    entries = ["{.name: out, .offset: 0, .size: 8, .value_kind: global_buffer}"]
    for offset, size, *more in arguments:
        kind = [] if "value_kind" in str(more) else [".value_kind: by_value"]
        entries.append("{" + ", ".join([f".offset: {offset}, .size: {size}", *kind, *more]) + "}")
    metadata = {"args": f"[{', '.join(entries)}]", "kernarg_segment_size": 64}
    return assemble(
        hand_written(body, metadata=metadata, directives=WITH_ARGUMENTS, **options),
        options.get("arch", "gfx942"),
    )


def echoed(kernel, *arguments):
    """The arguments' bytes after the first pointer."""
    return emulate(kernel, OUT, *arguments, workgroup_size=16).buffers[0].tobytes()[8:]


def refusal(kernel, *arguments, status=2):
    words = [f"--arg={argument}" for argument in arguments]
    return run("emulate", kernel, *ONE_WAVE, *words, status=status).stderr


@pytest.fixture(scope="module")
def copier(tmp_path_factory):
    path = tmp_path_factory.mktemp("copier") / "copy.s"
    return assemble(
        hand_written(COPY, path, metadata=pointer_arguments(2), directives=WITH_ARGUMENTS)
    )


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    """A C++ kernel, whose mangled name has the types of its arguments."""
    folder = tmp_path_factory.mktemp("typed")
    source = """#include "mini_hip.h"
    struct Pair { const int* from; int index; };
    __global__ void typed(double* out, float f, int i, unsigned char u, double d, bool b, Pair p) {
      out[0] = f; out[1] = i; out[2] = u; out[3] = d; out[4] = b; out[5] = p.from[p.index];
    }"""
    include = f"-I{ROOT}/tests/inputs"
    return compile_hip(folder / "k.co", "gfx942", include, source=write(folder / "k.hip", source))


def test_a_numbers_spelling_decides_where_the_kernel_gives_only_a_size():
    sizes = [
        (8, 4),
        (12, 4),
        (16, 8),
        (24, 8),
        (32, 2),
        (34, 2),
        (36, 1),
        (40, 4),
        (44, 4),
        (48, 8),
    ]
    given = ["-7", "1.0", "0xFFFFFFFFFFFFFFFF", "1e-3", "f16:1.5", "bf16:-2", "255", "-inf", "010"]
    wanted = struct.pack("<ifQdeHBxxxfiQ", -7, 1, 2**64 - 1, 1e-3, 1.5, 0xC000, 255, -np.inf, 10, 0)
    assert echoed(kernel_taking(*sizes), *given, "null")[:48] == wanted


@pytest.mark.parametrize(
    ("size", "given", "message"),
    [
        (4, "4294967296", "out of range for i32"),
        (4, "-2147483649", "out of range for i32"),
        (8, "18446744073709551616", "out of range for i64"),
        (1, "u8:-1", "out of range for u8"),
        (4, "1e39", "too large for f32"),
        (4, "1e-50", "too small for f32"),
        (2, "f16:65520", "too large for f16"),
        (1, "e4m3:500", "too large for e4m3"),
        (2, "1.5", "name one, as in f16:1.5"),
        (4, "f64:1", "it has 8 bytes, and the kernel takes 4"),
        (4, "i32:1.5", "not a whole number"),
        (4, "f32:0x10", "bits:0x10"),
        (4, "1,5", "expected a .npy file"),
        (4, "zeros:f32:4", "it is a buffer, and the kernel takes a value of 4 bytes"),
        (8, "zeros:f33:4", "the types are f64, f32"),
        (8, "zeros:f32:1,024", "not a shape"),
        (8, "zeros:f32:4294967296x4294967296", "at most 32 GiB"),
        (8, "random:i8:4:0..200", "out of range for i8"),
        (8, "arg3", "no buffer that was given before it"),
        (12, "5", "give their fields"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_the_signature(size, given, message):
    printed = refusal(kernel_taking((8, size, ".name: n")), OUT, given)
    assert "argument 1 (n)" in printed.splitlines()[0]
    assert message in printed
    assert "argument 0 (out): a buffer" in printed


def test_a_mangled_name_gives_the_types(typed):
    np.save("table.npy", np.array([5, 6, 7], np.int32))
    given = ["zeros:f64:6", "2", "-3", "200", "4", "true", "struct:table.npy,2"]
    assert list(emulate(typed, *given, workgroup_size=1).buffers[0]) == [2, -3, 200, 4, 1, 7]
    assert "1.5 is not a whole number, as i32 needs" in refusal(typed, *given[:2], 1.5, *given[3:])
    assert "it is a number, and the kernel takes a buffer" in refusal(typed, 5, *given[1:])
    too_few = refusal(typed, *given[:3])
    assert "the kernel takes 7 arguments, and 3 are given" in too_few
    assert "typed(double*, float, int, unsigned char, double, bool, Pair) takes:" in too_few
    assert "and 8 are given" in refusal(typed, *given, 1)
    (note,) = emulate(typed, "zeros:f32:12", *given[1:], workgroup_size=1).report["notes"]
    assert "as f64, but zeros:f32:12 holds f32" in note


def test_structs_come_from_fields_records_or_bytes():
    kernel = kernel_taking((8, 16))
    wanted = struct.pack("<bxxxfq", 1, 2.5, -3)
    fields = np.dtype([("a", "i1"), ("b", "<f4"), ("c", "<i8")], align=True)
    record = np.frombuffer(wanted, fields)
    for given in ("struct:i8:1,2.5,i64:-3", record, f"hex:{wanted.hex()}"):
        assert echoed(kernel, given)[:16] == wanted
    assert echoed(kernel, "struct:@4=2.5")[:16] == struct.pack("<xxxxf8x", 2.5)
    assert "it has 8 bytes, and the kernel takes 16" in refusal(kernel, OUT, "struct:1,2")


def test_a_pointer_that_is_declared_as_a_value_takes_a_buffer():
    kernel = kernel_taking((8, 8), body=COPY)
    data = np.arange(16, dtype=np.int32)
    assert emulate(kernel, OUT, data, workgroup_size=16).buffers[0].tobytes() == data.tobytes()
    np.save("two.npy", data[:2])
    assert "could be the value or a buffer" in refusal(kernel, OUT, "two.npy")
    assert echoed(kernel_taking((8, 8)), "bytes:two.npy")[:8] == data[:2].tobytes()


def test_padding_may_be_left_out_and_a_wrong_value_type_is_not_believed():
    pad, wrong = ".name: pad", ".value_type: i32"
    kernel = kernel_taking((8, 8, pad), (16, 4, wrong), (20, 12, pad), (32, 4))
    wanted = struct.pack("<8xf12xi", 0.5, 9)
    assert echoed(kernel, 0.5, 9)[:28] == echoed(kernel, 0, 0.5, 0, 9)[:28] == wanted
    assert "takes 3 arguments, and 4 are given" in refusal(kernel, OUT, 0, 0.5, 0)
    # One alone may be a convolution's.
    assert "takes 2 arguments" in refusal(kernel_taking((8, 4, pad)), OUT)


def test_with_no_list_the_arguments_are_a_c_struct():
    text = assembly(ECHO, directives=f"{WITH_ARGUMENTS}\n.amdhsa_kernarg_size 24")
    kernel = write("bare.s", text.split(".amdgpu_metadata")[0])
    assert echoed(kernel, "u8:1", 2, "i64:3")[:16] == struct.pack("<Bxxxiq", 1, 2, 3)
    assert "the arguments have 12 bytes, and the kernel takes 24" in refusal(kernel, OUT, 1)
    for one in (kernel, kernel_taking((8, 4))):
        assert echoed(one, "@16=7", 1.0)[:16] == struct.pack("<8xif", 7, 1)
    assert "reaches to offset 8" in refusal(kernel, OUT, "@4=7")


def test_opencl_pointers_to_lds_are_allocated_after_the_kernels_own():
    local = ".value_kind: dynamic_shared_pointer"
    kernel = kernel_taking((8, 4, local), (12, 4, local), lds=100)
    done = emulate(kernel, OUT, "lds:64", "lds:32", workgroup_size=16)
    assert struct.unpack("<II", done.buffers[0][8:16]) == (112, 176)
    assert done.report["dynamic_lds_bytes"] == 108


ARRAYS = {
    "bool": np.arange(64) % 3 == 0,
    "f16": np.arange(32, dtype="f2").reshape(2, 16),
    "complex": np.arange(8, dtype="c8") * 1j,
    "fortran": np.asfortranarray(np.arange(24, dtype="i4").reshape(2, 1, 3, 4)),
    "big-endian": np.arange(16, dtype=">f4"),
    "big-endian complex": (np.arange(8) * (1 + 2j)).astype(">c8"),
    "records": np.ones(8, [("größe", "i2", (2,)), ("inner", [("x", "f4")])]),
    "opaque": np.arange(32, dtype="u2").view("V2"),
}


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("name", ARRAYS)
def test_a_kernel_sees_an_array_as_numpy_would_hand_it_over(copier, name, version):
    array = ARRAYS[name]
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    before = Path("in.npy").read_bytes()
    done = emulate(copier, OUT, "in.npy", workgroup_size=16)
    native = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    assert done.buffers[0].tobytes() == native.tobytes()[:64]
    saved = done.buffers[1]
    assert (saved.dtype, saved.shape, saved.tobytes()) == (
        native.dtype,
        array.shape,
        native.tobytes(),
    )
    assert ("Fortran" in str(done.report["notes"])) == (name == "fortran")
    assert Path("in.npy").read_bytes() == before


def saved_by(save, *arguments):
    stream = io.BytesIO()
    save(stream, *arguments)
    return stream.getvalue()


WHOLE = saved_by(np.save, np.zeros(16, "f4"))
UNREADABLE = {
    "promises 64 bytes of data, and 63 follow": WHOLE[:-1],
    "its header": WHOLE[:40],
    "damaged": WHOLE.replace(b"(16,)", b"(1 6)"),
    "no file can have": WHOLE.replace(b"(16,), }" + b" " * 20, b"(9999999999,9999999999), }  "),
    "version, 9": WHOLE.replace(b"NUMPY\1", b"NUMPY\x09"),
    "Python objects": saved_by(np.save, np.array([{}])),
    "not one of numbers": saved_by(np.save, np.array(["text"])),
    "save one array with np.save": saved_by(np.savez, np.zeros(1)),
    "not a .npy file": b"1,2,3\n",
    "it is empty": b"",
}


@pytest.mark.parametrize("message", UNREADABLE)
def test_an_unreadable_array_is_an_input_that_failed(copier, message):
    printed = refusal(copier, OUT, write("in.npy", UNREADABLE[message]), status=3)
    assert "argument 1, 'in.npy'" in printed
    assert message in printed


def test_generated_buffers_have_their_type_shape_and_range():
    recipes = [
        "random:f16:64x64",
        "random:bf16:4096",
        "random:f32:4096:2..4",
        "random:i8:4096:-3..3",
    ]
    recipes += ["ones:fp8:3", "ones:e4m3:3", "ones:bf8:3", "random:f16:64x64", "zeros:float64:0x2"]
    kernel = hand_written()
    made = emulate(kernel, *recipes, workgroup_size=1).buffers
    assert (made[0].dtype, made[0].shape, made[8].dtype, made[8].shape) == (
        "f2",
        (64, 64),
        "f8",
        (0, 2),
    )
    bf16 = (made[1].astype("u4") << 16).view("f4")
    for values, low, high in ((made[0], -1, 1), (bf16, -1, 1), (made[2], 2, 4)):
        counts, _ = np.histogram(values.astype("f8"), 4, (low, high))
        assert counts.sum() == 4096
        assert counts.min() > 900
    assert set(made[3]) == set(range(-3, 3))
    # The bias of gfx942's own formats is one more than that of OCP's.
    assert [made[i][0] for i in (4, 5, 6)] == [8 << 3, 7 << 3, 16 << 2]
    assert not np.array_equal(made[0], made[7])
    again = emulate(kernel, recipes[0], workgroup_size=1).buffers[0]
    other = emulate(kernel, recipes[0], workgroup_size=1, flags=["--seed=1"]).buffers[0]
    assert np.array_equal(made[0], again)
    assert not np.array_equal(made[0], other)


def test_rounding_takes_no_random_float_out_of_its_range():
    ranges = [("f32", 1e6, 1e6 + 1), ("f16", -2, -1), ("f16", 0.3, 1), ("f64", 1e15, 1e15 + 1)]
    recipes = [f"random:{name}:20000:{low}..{high}" for name, low, high in ranges]
    made = emulate(hand_written(), *recipes, workgroup_size=1).buffers
    for number, (_, low, high) in enumerate(ranges):
        assert low <= float(made[number].min()) < float(made[number].max()) < high
    assert "holds no f16" in refusal(hand_written(), "random:f16:4:1024.1..1024.9")


def test_a_note_names_the_integers_whose_type_is_not_known():
    kernel = kernel_taking((8, 4), (12, 4), (16, 4), (20, 4))
    (note,) = emulate(kernel, OUT, 2, "2.0", "i32:2", 3, workgroup_size=16).report["notes"]
    assert "number 1 and 4." in note


def test_buffers_keep_clear_of_mapped_files_and_of_the_code():
    Path("x.bin").write_bytes(bytes(64))
    placed = 2**36 + 32
    buffers = [OUT, f"struct:{','.join([OUT] * 1100)}"]
    kernel = kernel_taking((8, 8 * 1100))
    words = [*ONE_WAVE, *(f"--arg={one}" for one in buffers), f"--map=x.bin@{placed}", "--save=out"]
    run("emulate", kernel, *words)
    assert all(abs(int(start) - placed) > 2**32 for start in np.load("out/arg0.npy").view("u8"))
    # The 1,024th multiple of the buffers' spacing is where the code is loaded.
    body = COPY.replace(
        "s_load_dwordx4 s[4:7], s[0:1], 0",
        "s_load_dwordx2 s[4:5], s[0:1], 8 * 1023\ns_load_dwordx2 s[6:7], s[0:1], 0",
    )
    run("emulate", kernel_taking((8, 8 * 1100), body=body), *words[:-2])
    assert "at most 1,500 buffers" in refusal(hand_written(), *[OUT] * 1501)


def test_two_arguments_may_point_into_one_buffer(copier):
    data = np.arange(32, dtype="i4")
    wanted = [*data[16:], *data[16:]]
    assert list(emulate(copier, data, "arg0+64", workgroup_size=16).buffers[0]) == wanted
    data.tofile("x.bin")
    Path("link").symlink_to("x.bin")
    done = emulate(copier, "mapped:x.bin", "mapped:link+64", workgroup_size=16)
    assert list(np.fromfile("x.bin", "i4")) == wanted
    assert [buffer["name"] for buffer in done.report["buffers"]] == ["x.bin"]
    assert "outside the buffer" in refusal(copier, OUT, "mapped:x.bin+129")


def test_a_file_can_be_put_at_an_address(copier):
    data, address = np.arange(16, dtype="i4"), 0x7F00_0000_1000
    data.tofile("x.bin")
    done = emulate(
        copier, "zeros:i32:16", address, workgroup_size=16, flags=[f"--map=x.bin@{address}"]
    )
    assert list(done.buffers[0]) == list(data)
    twice = [f"--map=x.bin@{address}", f"--map=x.bin@{address + 63}"]
    assert "overlaps" in run("emulate", copier, *ONE_WAVE, *twice, status=2).stderr


def test_buffers_are_saved_after_a_fault_and_over_their_own_input(copier):
    Path("out").mkdir()
    np.save("out/arg0.npy", np.zeros(1 << 20, "i4"))
    words = ["--arg=out/arg0.npy", "--arg=ones:i32:15", "--save=out", "--json"]
    report = json.loads(run("emulate", copier, *ONE_WAVE, *words, status=1).stdout)
    assert (report["verdict"], report["findings"][0]["id"]) == ("failed", "out_of_bounds")
    assert "argument 1" in report["findings"][0]["message"]
    assert np.load("out/arg0.npy")[:15].sum() == 15
    assert sorted(os.listdir("out")) == ["arg0.npy", "arg1.npy"]
    write("file", "")
    run("emulate", copier, *ONE_WAVE, *words[:2], "--save=file/out", status=3)


def test_a_required_size_is_taken_and_a_maximum_is_not():
    required = hand_written(path="required.s", metadata={"reqd_workgroup_size": "[32, 4, 1]"})
    assert emulate(required, grid=(2, 3)).report["workgroup_size"] == [32, 4, 1]
    for kernel, words, message in (
        (required, ["--grid=1", "--workgroup-size=128"], "compiled for exactly 32,4"),
        (hand_written(), ["--grid=1"], "--workgroup-size is needed"),
        ("k.s", ["--grid=1", "--workgroup-size=32,9"], "at most 256 threads"),
        (required, [], "--grid is needed"),
        (required, ["--grid=1", "x.npy"], "needs its own --arg"),
        *(
            (required, [f"--grid={grid}"], "from 1")
            for grid in ("0", "1,024", "1,1,1,1", "-1", "a")
        ),
    ):
        assert message in run("emulate", kernel, *words, status=2).stderr
    for grid in ("2,3", "2x3x1", "(2, 3)"):
        assert emulate(required, grid=grid).report["ended_workgroups"] == 6


def test_what_is_not_emulated_is_no_verdict():
    kernel = hand_written("s_nop 0\n.long 0xffffffff\nds_gws_sema_v gds")
    done = emulate(kernel, workgroup_size=64, status=3)
    assert (done.report["verdict"], done.report["completed"]) == ("not_emulated", False)
    assert (done.ids, done.errors) == (["unknown_instruction"], [])
    kernel = hand_written("ds_gws_sema_v gds")
    printed = run("emulate", kernel, *ONE_WAVE, "--csv", status=3)
    assert "ds_gws_sema_v is not emulated" in printed.stderr
    assert run("emulate", kernel, *ONE_WAVE, status=3).stdout.startswith("Verdict       No verdict")


def test_an_endless_kernel_stops_at_the_limit_that_it_names():
    kernel = hand_written("again:\ns_branch again")
    done = emulate(kernel, workgroup_size=64, flags=["--max-instructions=1234"], status=1)
    assert (done.report["verdict"], done.report["completed"]) == ("stopped", False)
    assert done.report["executions"] == 1234
    assert "--max-instructions from 1,234" in done.findings[0]["suggestion"]


def test_checks_can_be_turned_off_and_the_report_says_so():
    kernel = kernel_taking((8, 8), body=COPY.replace("s_waitcnt vmcnt(0)", ""))
    assert "missing_wait" in emulate(kernel, OUT, OUT, workgroup_size=16, status=1).ids
    flags = ["--skip-checks=waits_and_races,hazards"]
    checks = emulate(kernel, OUT, OUT, workgroup_size=16, flags=flags).report["checks"]
    assert checks == ["bounds", "barriers", "uninitialized", "memory_traffic"]
    unchecked = emulate(kernel, OUT, OUT, workgroup_size=16, flags=["--no-checks"]).report
    assert (unchecked["checks"], unchecked["cache_lines"]) == ([], None)
    words = [*ONE_WAVE, f"--arg={OUT}", f"--arg={OUT}", "--no-checks"]
    assert "Passed" not in run("emulate", kernel, *words).stdout


@pytest.mark.parametrize(
    ("body", "grid", "expected"),
    [
        ("", "1000000,1000000", " of 1,000,000,000,000 workgroups, "),
        ("again: s_branch again", "1", " 0 of 1 workgroup, "),
    ],
)
def test_a_long_run_shows_progress_on_a_terminal(body, grid, expected):
    ours, theirs = pty.openpty()
    words = ["emulate", hand_written(body), f"--grid={grid}", "--workgroup-size=64", "-j1"]
    words.append("--max-instructions=2000000000")
    with subprocess.Popen([BINARY, *words], stderr=theirs, env={"TERM": "xterm"}) as process:
        os.close(theirs)
        try:
            shown = os.read(ours, 4096).decode()
        finally:
            process.kill()
            os.close(ours)
    assert expected in shown
