"""The cases of test_emulate_triton.py, which need PyTorch and so run in its Python.

It reads a JSON list on each line, a function's name and its arguments, and answers with a JSON
string: the traceback, or nothing.
"""

import collections
import contextvars
import inspect
import json
import math
import os
import pickle
import sys
import traceback
import unittest
from pathlib import Path

import kernwright
import numpy as np
import torch
import triton
import triton.language as tl
import triton_workloads
from torch.testing import assert_close
from triton.backends.compiler import GPUTarget
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.runtime import driver
from triton.testing import do_bench
from triton.tools.tensor_descriptor import TensorDescriptor

raises = unittest.TestCase().assertRaisesRegex


def line_of(kernel, text):
    """As findings give it."""
    lines, first = inspect.getsourcelines(kernel.fn)
    (number,) = (first + i for i, line in enumerate(lines) if text in line)
    return f"{Path(__file__).name}:{number}"


def assert_no_report_of_a_fault(emulation):
    """Correct code may still use memory badly."""
    found = {finding["id"] for launch in emulation.launches for finding in launch.findings}
    assert emulation.launches
    assert found <= {"bank_conflicts", "uncoalesced_access"}, found


def workload(name, architecture, size):
    made = triton_workloads.WORKLOADS[name](architecture, triton_workloads.Size(size))
    with kernwright.emulate(architecture) as emulation:
        made.launch()
    made.check()
    assert_no_report_of_a_fault(emulation)


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(x + offsets, offsets < n) + tl.load(y + offsets, offsets < n)
    tl.store(out + offsets, total, offsets < n)


def launch_add(x, y, out, **options):
    return add[triton.cdiv(len(out), 256),](x, y, out, len(out), BLOCK=256, **options)


def test_code_is_that_of_a_real_launch():
    x = torch.randn(513)
    with kernwright.emulate("gfx942"):
        aligned = launch_add(x, x, torch.empty(512))
        shifted = launch_add(x[1:], x, torch.empty(1))
    hints = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
    types = {"x": "*fp32", "y": "*fp32", "out": "*fp32", "n": "i32", "BLOCK": "constexpr"}
    attributes = {(0,): hints, (1,): hints, (2,): hints, (3,): hints[:1]}
    source = triton.compiler.ASTSource(add, types, {"BLOCK": 256}, attributes)
    assert aligned.kernel == triton.compile(source, target=GPUTarget("hip", "gfx942", 64)).kernel
    assert "buffer_load" in aligned.asm["amdgcn"]
    assert shifted.src.attrs[0,] == hints[1:]
    assert shifted.src.constants[3,] == 1
    assert (
        aligned.n_regs
        == kernwright.analyze(aligned.metadata_group["add.hsaco"]).kernels[0]["vgpr_count"]
    )
    assert aligned.n_spills == 0


def test_storage_of_2_gib_gets_no_buffer_operations():
    huge = torch.empty(2**29 + 512)
    ones = torch.ones(512)
    with kernwright.emulate("gfx942"):
        compiled = launch_add(ones, ones, huge[-512:])
    assert "global_store" in compiled.asm["amdgcn"]
    assert_close(huge[-512:], ones * 2)


@triton.jit
def store_scalars(
    integers, floats, flag, small, wide, unsigned, single,
    i8: tl.int8, u16: tl.uint16, f16: tl.float16, bf16: tl.bfloat16, f64: tl.float64, huge,
):  # fmt: skip
    values = (flag, small, wide, unsigned, i8, u16)
    for i in tl.static_range(6):
        tl.store(integers + i, values[i].to(tl.int64))
    values = (single, f16, bf16, f64, huge)
    for i in tl.static_range(5):
        tl.store(floats + i, values[i].to(tl.float64))


def test_scalars_of_every_type():
    integers, floats = torch.zeros(6, dtype=torch.int64), torch.zeros(5, dtype=torch.float64)
    for architecture in ("gfx942", "gfx1201"):
        with kernwright.emulate(architecture):
            store_scalars[1,](
                integers.zero_(), floats.zero_(), True, -7, -(2**40), 2**64 - 3, 0.1,
                -128, 65535, 0.1, 1.999, 0.1, -1e300,
            )  # fmt: skip
        assert integers.tolist() == [1, -7, -(2**40), -3, -128, 65535]
        # The launcher truncates to bf16: 1.999 would round to 2.
        expected = [float(np.float32(0.1)), float(np.float16(0.1)), 2 - 2**-7, 0.1, -math.inf]
        assert floats.tolist() == expected


Affine = collections.namedtuple("Affine", "scale shift")


@triton.jit
def transform(pointers, affine, bias, step, FUNCTION: tl.constexpr):
    offsets = tl.arange(0, 64)
    value = tl.load(pointers[0] + offsets * step) * affine.scale + affine.shift
    if bias is not None:
        value += tl.load(bias + offsets)
    tl.store(pointers[1][0] + offsets, FUNCTION(value))


@triton.jit
def negate(value):
    return -value


def test_tuples_none_and_ones():
    x, out = torch.arange(128.0), torch.empty(64)
    with kernwright.emulate("gfx950"):
        transform[1,]((x, (out, None)), Affine(2.0, 1), None, 1, negate)
        assert_close(out, -(x[:64] * 2 + 1))
        transform[1,]((x, (out,)), Affine(1, 5), x, step=2, FUNCTION=negate)
        assert_close(out, -(x[::2] + 5 + x[:64]))


@triton.jit
def convert(x, out):
    offsets = tl.arange(0, 256)
    tl.store(out + offsets, tl.load(x + offsets).to(tl.float32))


def test_fp8_and_reinterpret():
    codes, out = torch.arange(256).to(torch.uint8), torch.empty(256)
    with kernwright.emulate("gfx942"):
        convert[1,](codes.view(torch.float8_e4m3fnuz), out)
        assert_close(out, codes.view(torch.float8_e4m3fnuz).float(), equal_nan=True)
    with kernwright.emulate("gfx950"):
        convert[1,](triton.reinterpret(codes, tl.float8e5), out)
        assert_close(out, codes.view(torch.float8_e5m2).float(), equal_nan=True)


@triton.jit
def copy_tile(source, out, rows, columns):
    target = tl.make_tensor_descriptor(out, [rows, columns], [columns, 1], [16, 16])
    target.store([0, 0], source.load([8, 16]))


def test_tensor_descriptors():
    x, out = torch.randn(20, 24), torch.empty(16, 16)
    with kernwright.emulate("gfx942"):
        copy_tile[1,](TensorDescriptor.from_tensor(x, [16, 16], padding="nan"), out, 16, 16)
    expected = torch.nn.functional.pad(x[8:, 16:], (0, 8, 0, 4), value=math.nan)
    assert_close(out, expected, equal_nan=True)


@triton.jit
def transpose_add(x, out, x_strides, out_strides):
    rows, columns = tl.arange(0, 8)[:, None], tl.arange(0, 16)[None, :]
    targets = out + rows * out_strides[0] + columns * out_strides[1]
    tl.store(targets, tl.load(targets) + tl.load(x + rows * x_strides[0] + columns * x_strides[1]))


def test_views_and_aliases():
    with kernwright.emulate("gfx1100"):
        whole = torch.randn(40, 40)
        expected = whole.clone()
        expected[20:36:2, 3:19] += expected[:16, 5:13].T
        x, out = whole[:16, 5:13].T, whole[20:36:2, 3:19]
        transpose_add[1,](x, out, x.stride(), out.stride())
        assert_close(whole, expected)

        x = torch.randn(512)
        expected = x * 2
        launch_add(x, x, x)
        assert_close(x, expected)

        # Two storages over the same memory, of which the first is not aligned.
        array = np.ones(1028, np.float32)
        first, second = torch.from_numpy(array[1:]), torch.from_numpy(array[516:])
        launch_add(first[3:], first[3:], second)
        assert array.tolist() == [1] * 516 + [2] * 512


def test_numpy_arrays():
    x, out = np.arange(600, dtype=np.float32), np.zeros(512, np.float32)
    x.flags.writeable = False
    with kernwright.emulate("gfx942"):
        launch_add(x, x[88:], out)
        with raises(ValueError, "wrote to x, a read-only array"):
            launch_add(x, x, x[:512])
    assert (out == np.arange(512) * 2 + 88).all()
    assert x[1] == 1


@triton.jit
def double_each(table, extra):
    offsets = tl.arange(0, 64)
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    bias = tl.load(extra.to(tl.int64).to(tl.pointer_type(tl.float32)) + offsets)
    tl.store(row + offsets, tl.load(row + offsets) * 2 + bias)


def test_tables_of_pointers():
    rows, bias = [torch.randn(64), torch.randn(100)[36:], torch.randn(64)], torch.randn(64)
    expected = [row * 2 + bias for row in rows]
    table = torch.tensor([row.data_ptr() for row in rows])
    with kernwright.emulate("gfx942"):
        double_each[3,](table, bias.data_ptr())
        assert_close(rows, expected)
        table[1] = 4096
        with raises(kernwright.KernelError, "out_of_bounds"):
            double_each[3,](table, bias.data_ptr())


@triton.jit
def fill(out, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + offsets, offsets)


def test_overrun_raises_on_its_line():
    out = torch.zeros(100, dtype=torch.int32)
    for architecture in ("gfx942", "gfx1201"):
        with kernwright.emulate(architecture), raises(kernwright.KernelError, "BLOCK=64") as raised:
            fill[2,](out, 64)
        error = raised.exception
        assert [finding["id"] for finding in error.findings] == ["out_of_bounds"]
        assert error.kernel_name == "fill"
        assert error.source.endswith(line_of(fill, "tl.store"))
        assert "tl.store(out + offsets, offsets)" in str(error)
        assert "of out, which has 400" in str(error)
        assert str(pickle.loads(pickle.dumps(error))) == str(error)

    with kernwright.emulate("gfx942", raise_errors=False) as emulation:
        fill[2,](out, 64)
        # The bounds are the storage's, as a GPU's are the allocation's.
        fill[1,](out[:10], 64)
    assert [len(launch.errors) for launch in emulation.launches] == [1, 0]


@triton.jit
def count_in_place(out, n):
    offsets = tl.arange(0, 64)
    tl.atomic_add(out + offsets, 1, offsets < n)


def test_narrow_atomic_may_touch_the_rest_of_its_word():
    out = torch.zeros(33, dtype=torch.half)
    with kernwright.emulate("gfx942"):
        count_in_place[3,](out, 33)
        assert out.tolist() == [3] * 33
        with raises(kernwright.KernelError, "out_of_bounds"):
            count_in_place[1,](out, 34)
        with raises(kernwright.KernelError, "of out, which has 126"):
            fill[1,](torch.zeros(63, dtype=torch.half), 64)


@triton.jit
def spin(flag):
    while tl.atomic_add(flag, 1) >= 0:
        pass


@triton.jit
def sample_image(out):
    text: tl.constexpr = "image_get_resinfo $0, $0, s[0:7] dmask:0x1"
    tl.store(out, tl.inline_asm_elementwise(text, "=v", [], tl.int32, False, 1))


def test_no_verdict_does_not_blame_the_kernel():
    out = torch.zeros(1, dtype=torch.int32)
    with kernwright.emulate("gfx90a"), raises(kernwright.NotEmulatedError, "image_get_resinfo"):
        sample_image[1,](out)
    with kernwright.emulate("gfx90a", raise_errors=False), raises(kernwright.NotEmulatedError, ""):
        sample_image[1,](out)
    with kernwright.emulate("gfx908"), raises(kernwright.InputError, "gfx908.*are emulated"):
        fill[1,](torch.zeros(64), 64)
    assert not issubclass(kernwright.NotEmulatedError, kernwright.KernelError)


def test_endless_kernel_stops():
    with (
        kernwright.emulate("gfx942", max_instructions=5000),
        raises(kernwright.KernelError, "endless_loop.*5,000"),
    ):
        spin[1,](torch.zeros(1, dtype=torch.int32))


@triton.jit
def gather_column(x, out):
    offsets = tl.arange(0, 256)
    column = tl.load(x + offsets * 64)
    tl.store(out + offsets, column)


def test_launches_keep_warnings_and_counts():
    with kernwright.emulate("gfx942") as emulation:
        gather_column[3,](torch.zeros(256, 64), torch.empty(256))
    (launch,) = emulation.launches
    assert (launch.kernel_name, launch.grid) == ("gather_column", (3, 1, 1))
    (warning,) = launch.findings
    assert warning["id"] == "uncoalesced_access"
    assert warning["source"].endswith(line_of(gather_column, "tl.load"))
    (line,) = (line for line in launch.lines if line["source"] == warning["source"])
    # Each lane has a cache line to itself.
    assert line["cache_lines"] == 3 * 256


@gluon.jit
def stage_through_lds(x, out, SIZE: gl.constexpr):
    rows: gl.constexpr = gl.BlockedLayout([1, 4], [4, 16], [4, 1], [1, 0])
    columns: gl.constexpr = gl.BlockedLayout([4, 1], [16, 4], [1, 4], [0, 1])
    tile = gl.allocate_shared_memory(
        gl.float32, [SIZE, 64], gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
    )
    row = gl.arange(0, SIZE, gl.SliceLayout(1, rows))[:, None]
    tile.store(gl.load(x + row * 64 + gl.arange(0, 64, gl.SliceLayout(0, rows))[None, :]))
    row = gl.arange(0, SIZE, gl.SliceLayout(1, columns))[:, None]
    column = gl.arange(0, 64, gl.SliceLayout(0, columns))[None, :]
    gl.store(out + column * SIZE + row, tile.load(columns))


def test_gluon_and_the_size_of_lds():
    x, out = torch.randn(512, 64), torch.empty(64, 512)
    with kernwright.emulate("gfx950") as emulation:
        stage_through_lds[1,](x, out, 512)
    assert_close(out, x.T)
    assert [finding["id"] for finding in emulation.launches[0].findings] == ["bank_conflicts"]
    with kernwright.emulate("gfx942"):
        with raises(
            triton.OutOfResources, "shared memory, Required: 131072, Hardware limit: 65536"
        ):
            stage_through_lds[1,](x, out, 512)
        with raises(triton.OutOfResources, "threads, Required: 2048, Hardware limit: 1024"):
            fill[1,](torch.empty(64, dtype=torch.int32), 64, num_warps=32)


@triton.jit
def sum_rows_under_lock(x, sums, locks, n, GROUPS: tl.constexpr, BLOCK: tl.constexpr):
    """The way in which layer norm's backward pass sums its gradients."""
    columns = tl.arange(0, BLOCK)
    group = tl.program_id(0) % GROUPS
    row = tl.load(x + tl.program_id(0) * n + columns, columns < n)
    while tl.atomic_cas(locks + group, 0, 1) == 1:
        pass
    targets = sums + group * n + columns
    tl.store(targets, tl.load(targets, columns < n) + row, columns < n)
    tl.debug_barrier()
    tl.atomic_xchg(locks + group, 0)


def test_lock():
    x = torch.randint(100, (96, 300)).float()
    for architecture in ("gfx942", "gfx1100"):
        sums, locks = torch.zeros(3, 300), torch.zeros(3, dtype=torch.int32)
        with kernwright.emulate(architecture) as emulation:
            sum_rows_under_lock[96,](x, sums, locks, 300, 3, 512)
        assert_close(sums, x.view(32, 3, 300).sum(0))
        assert_no_report_of_a_fault(emulation)


@triton.jit
def stream_k_product(a, b, c, partials, flags, k):
    """As in Stream-K, the first workgroup waits for the partial tiles of later ones."""
    part, index = tl.program_id(0), tl.arange(0, 32)
    tile = index[:, None] * 32 + index[None, :]
    left = tl.load(a + index[:, None] * k + part * 32 + index[None, :])
    total = tl.dot(left, tl.load(b + part * 1024 + tile))
    if part == 0:
        for other in range(1, tl.num_programs(0)):
            while tl.load(flags + other, volatile=True) == 0:
                pass
            total += tl.load(partials + other * 1024 + tile, cache_modifier=".cv")
        tl.store(c + tile, total)
    else:
        tl.store(partials + part * 1024 + tile, total)
        tl.debug_barrier()
        tl.atomic_xchg(flags + part, 1)


def test_stream_k():
    parts = 40
    a, b = (
        torch.randint(-4, 4, (32, 32 * parts)).half(),
        torch.randint(-4, 4, (32 * parts, 32)).half(),
    )
    for architecture in ("gfx950", "gfx1201"):
        c, partials = torch.zeros(32, 32), torch.full((parts, 1024), math.nan)
        with kernwright.emulate(architecture) as emulation:
            stream_k_product[parts,](
                a, b, c, partials, torch.zeros(parts, dtype=torch.int32), 32 * parts
            )
        assert_close(c, a.float() @ b.float())
        assert_no_report_of_a_fault(emulation)


@triton.jit
def sum_and_increment(x, total, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n if not EVEN else tl.full((BLOCK,), True, tl.int1)
    values = tl.load(x + offsets, inside, 0)
    tl.atomic_add(total, tl.sum(values))
    tl.store(x + offsets, values + 1, inside)


def tuned(configs, even=lambda named: named["n"] % named["BLOCK"] == 0, **options):
    tune = triton.autotune(configs, ["n"], reset_to_zero=["total"], restore_value=["x"], **options)
    return tune(triton.heuristics({"EVEN": even})(sum_and_increment))


def run_tuned(kernel):
    x, total = torch.arange(1280, dtype=torch.int32), torch.zeros(1, dtype=torch.int32)
    kernel[lambda named: (triton.cdiv(1280, named["BLOCK"]),)](x, total, 1280)
    assert total.item() == sum(range(1280))
    assert x.tolist() == list(range(1, 1281))


def test_autotune():
    hooked = []
    configs = [
        triton.Config({"BLOCK": 256}, num_warps=32),  # Too many threads.
        triton.Config({"BLOCK": 256}, pre_hook=lambda named: hooked.append(named["BLOCK"])),
        triton.Config({"BLOCK": 1024}),
    ]
    kernel = tuned(configs)
    with kernwright.emulate("gfx942") as emulation:
        run_tuned(kernel)
        run_tuned(kernel)
        assert kernel.best_config is configs[2]
    assert [launch.constants["BLOCK"] for launch in emulation.launches] == [256, 1024, 1024, 1024]
    assert [launch.constants["EVEN"] for launch in emulation.launches[:2]] == [True, False]
    assert hooked == [256]

    # A fault is raised even in a configuration that would not have been chosen.
    kernel = tuned(configs[1:], even=lambda named: True)
    with kernwright.emulate("gfx942"), raises(kernwright.KernelError, "BLOCK=1024"):
        run_tuned(kernel)


def test_autotune_leaves_nothing_for_a_real_run():
    def never(*arguments, **options):
        raise AssertionError("the emulator knows no times")

    configs = [triton.Config({"BLOCK": 256}), triton.Config({"BLOCK": 1024})]
    kernel = tuned(configs, cache_results=True, do_bench=never)
    kernel.cache[1280, "torch.int32", "torch.int32"] = configs[0]  # As a real GPU left it.
    before = {**vars(kernel), "cache": dict(kernel.cache), "nargs": None}
    with kernwright.emulate("gfx942") as outer:
        with kernwright.emulate("gfx942") as inner:
            run_tuned(kernel)
        run_tuned(kernel)
    assert len(inner.launches) == len(outer.launches) == 3
    assert vars(kernel) == before
    assert not list(Path(os.environ["TRITON_CACHE_DIR"]).rglob("*.autotune.json"))


def test_warmup_and_compiled_kernels():
    x, out = torch.ones(512), torch.zeros(512)
    with kernwright.emulate("gfx942") as emulation:
        compiled = add.warmup(
            torch.float32, torch.float32, torch.float32, 512, BLOCK=256, grid=(1,)
        )
        assert not emulation.launches
        compiled[2, 1, 1](x, x, out, 512, 256)
        assert_close(out, x * 2)
        # With no target given, and with an address for a tensor.
        triton.compile(compiled.src)[2, 1, 1](out.data_ptr(), x, out, 512)
        assert_close(out, x * 3)
        with raises(ValueError, r"x \(0x1000\) points into no CPU tensor"):
            compiled[2, 1, 1](4096, x, out, 512)
        with raises(TypeError, r"add takes \(x, y, out, n, BLOCK\), but got 2"):
            compiled[2, 1, 1](x, x)
        with raises(ValueError, "x is on meta"):
            compiled[2, 1, 1](x.to("meta"), x, out, 512)
        kept = compiled[2, 1, 1]
    assert compiled.module is None
    with (
        kernwright.emulate("gfx950"),
        raises(RuntimeError, "compiled for gfx942, but the block emulates gfx950"),
    ):
        kept(x, x, out, 512)


def test_kernel_from_ir_with_scratch():
    x, out = torch.ones(512), torch.zeros(512)
    requests = []

    def allocate(size, alignment, stream):
        requests.append((size, alignment))
        return torch.empty(size, dtype=torch.int8, device="cuda")

    def launch():
        triton.set_allocator(allocate)
        compiled[2, 1, 1](x, x, out, 512)

    with kernwright.emulate("gfx942") as emulation:
        original = add.warmup(x, x, out, 512, BLOCK=256, grid=(1,))
        compiled = triton.compile(original.metadata_group["add.ttgir"])
        # Only instrumented kernels ask for scratch on these targets.
        compiled.metadata = compiled.metadata._replace(
            global_scratch_size=48, global_scratch_align=16, profile_scratch_size=8
        )
        contextvars.copy_context().run(launch)
    assert_close(out, x * 2)
    assert requests == [(96, 16)]
    sizes = {buffer["name"]: buffer["bytes"] for buffer in emulation.launches[0].report["buffers"]}
    assert (sizes["global_scratch"], sizes["profile_scratch"]) == (96, 16)


def test_empty_grids_and_launch_hooks():
    names = []

    def hook(metadata):
        names.append(metadata.get()["name"])

    triton.knobs.runtime.launch_enter_hook.add(hook)
    with kernwright.emulate("gfx942") as emulation:
        launch_add(*torch.empty(3, 0))
        assert not emulation.launches
        add[1,](*torch.empty(3, 0), 0, 256)
        with raises(ValueError, "cannot be launched with the grid"):
            add[-1,](*torch.empty(3, 0), 0, 256)
    triton.knobs.runtime.launch_enter_hook.remove(hook)
    assert len(emulation.launches) == 1
    assert names == ["add"] * 3


def test_benchmarks_run_and_give_no_time():
    x = torch.ones(512)
    with kernwright.emulate("gfx942") as emulation:
        times = triton.testing.do_bench(lambda: launch_add(x, x, x), quantiles=[0.5, 0.2, 0.8])
        assert [math.isnan(time) for time in times] == [True] * 3
        assert len(emulation.launches) == 1
        assert not math.isfinite(do_bench(lambda: launch_add(x, x, x)))


def test_device_queries():
    def properties():
        found = driver.active.utils.get_device_properties(driver.active.get_current_device())
        return (
            found["arch"],
            found["warpSize"],
            found["max_shared_mem"],
            found["multiprocessor_count"],
        )

    with kernwright.emulate("gfx950"):
        assert driver.active.get_current_target() == GPUTarget("hip", "gfx950", 64)
        assert driver.active.get_active_torch_device() == torch.device("cpu")
        assert properties() == ("gfx950", 64, 160 * 1024, 256)
    with kernwright.emulate("mi308x"):
        assert properties() == ("gfx942", 64, 64 * 1024, 80)
        assert torch.cuda.get_device_capability() == (9, 4)
    with kernwright.emulate("gfx1100"):
        assert properties() == ("gfx1100", 32, 64 * 1024, 48)
    with kernwright.emulate("gfx90a", multiprocessor_count=3):
        assert torch.cuda.get_device_properties("cuda").multi_processor_count == 3
    with raises(kernwright.UsageError, "no AMD architecture.*gfx942"), kernwright.emulate("sm_90"):
        pass


def patched_state():
    owners = (driver, triton.JITFunction, triton.runtime.Autotuner, triton.compiler.CompiledKernel)
    owners += (triton.testing, torch.cuda, torch.cuda.device, torch.Tensor)
    return (
        [dict(vars(owner)) for owner in owners],
        torch.set_default_device,
        torch._C._len_torch_function_stack(),
    )


def test_blocks_nest_and_restore_everything():
    def architecture():
        x = torch.ones(512)
        compiled = launch_add(x, x, x)
        assert x[0] == 2
        return compiled.metadata.arch

    decorated = kernwright.emulate("gfx1201")(architecture)
    assert decorated() == "gfx1201"
    before = patched_state()
    with raises(KeyError, "mine"), kernwright.emulate("gfx942") as outer:
        assert [architecture(), decorated(), architecture()] == ["gfx942", "gfx1201", "gfx942"]
        raise KeyError("mine")
    assert len(outer.launches) == 2
    assert patched_state() == before
    assert 0 not in add.device_caches


def test_interpreter_is_refused():
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.interpret = True
        with raises(kernwright.UsageError, "TRITON_INTERPRET"), kernwright.emulate("gfx942"):
            pass


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        assert x.is_cuda
        out = torch.empty(512, device="cuda")
        with torch.cuda.device(x.device):
            launch_add(x, x, out)
        return out

    @staticmethod
    def backward(context, gradient):
        out = torch.empty(512, device="cuda:0")
        launch_add(gradient.contiguous(), gradient.contiguous(), out)
        return out


def test_cuda_means_the_cpu():
    with kernwright.emulate("gfx942"):
        assert torch.cuda.is_available()
        x = torch.ones(512, device=torch.device("cuda", 0), requires_grad=True)
        Double.apply(x).sum().backward()
        torch.cuda.synchronize()
        torch.optim.Adam([x], lr=0.5).step()
        assert_close(x.grad, torch.full((512,), 2.0))
        assert_close(x, torch.full((512,), 0.5))
        assert torch.nn.Linear(2, 2).to("cuda", torch.half).cuda().weight.dtype == torch.half

        host = torch.ones(512)
        for moved in (
            host.cuda(),
            host.to("cuda"),
            host.to(device=0, dtype=host.dtype),
            host.cpu(),
        ):
            launch_add(moved, moved, moved)
            assert (host[0], moved[0]) == (1, 2)
        with torch.device("cuda"):
            assert torch.zeros(1).device.type == "cpu"
        torch.set_default_device("cuda")
        assert torch.zeros(1).device.type == "cpu"
        kept_query = torch.cuda.get_device_name
    with kernwright.emulate("gfx942", redirect_cuda=False):
        assert not host.is_cuda
    with raises(Exception, ""):
        kept_query("cpu")


def serve():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        torch.manual_seed(0)
        try:
            globals()[name](*arguments)
            failure = ""
        except Exception:
            failure = traceback.format_exc()
        print(json.dumps(failure), file=answers, flush=True)


if __name__ == "__main__":
    serve()
