"""A Triton driver whose GPU is the emulator.

Triton itself specialises, compiles and caches each kernel, as it would for a real GPU, so the code
is the code that ships. The driver only describes the device and carries out launches. What Triton
would otherwise remember about the device is kept apart (see `DeviceIndex`) or put back when the
block ends: loaded kernels, and the choices of autotuners.
"""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any

import triton
from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.compiler import CompiledKernel
from triton.runtime import Autotuner, JITFunction, driver

from kernwright._emulation import Emulation, Settings
from kernwright._program import UsageError
from kernwright._triton.device import MAX_WORKGROUP_SIZE, Device
from kernwright._triton.launcher import STREAM, Grid, Launcher, LoadedKernel
from kernwright._triton.memory import HostArray
from kernwright._triton.patching import patch, restore_on_exit


class _Event:
    """For a `do_bench` that was imported before the block. It cannot take NaN for a time."""

    def __init__(self, enable_timing: bool = False) -> None:
        pass

    def record(self) -> None:
        pass

    def elapsed_time(self, end: _Event) -> float:
        return math.inf


class EmulatedDriver(DriverBase):  # type: ignore[misc]
    def __init__(
        self, device: Device, emulation: Emulation, settings: Settings, stack: ExitStack
    ) -> None:
        self.utils = self
        self._device = device
        self._index = device.index
        self._emulation = emulation
        self._settings = settings
        self._stack = stack
        self._tuners: set[Any] = set()

    @classmethod
    def is_active(cls) -> bool:
        return False  # Triton never picks it by itself.

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_current_target(self) -> Any:
        return GPUTarget("hip", self._device.architecture, self._device.wave_size)

    def get_current_device(self) -> int:
        return self._index

    def set_current_device(self, device: object) -> None:
        pass

    def get_current_stream(self, device: object = None) -> int:
        return STREAM

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return self._device.capability

    def get_device_properties(self, device: object = None) -> dict[str, object]:
        return {
            "arch": self._device.architecture,
            "warpSize": self._device.wave_size,
            "multiprocessor_count": self._device.multiprocessor_count,
            "max_shared_mem": self._device.lds_bytes_per_workgroup,
            "max_num_regs": self._device.registers_per_multiprocessor,
            "max_threads_per_sm": self._device.threads_per_multiprocessor,
            "cooperativeLaunch": 1,
            "sm_clock_rate": None,
            "mem_clock_rate": None,
            "mem_bus_width": None,
        }

    def get_device_interface(self) -> Any:
        return SimpleNamespace(
            Event=_Event,
            synchronize=lambda device=None: None,
            current_device=self.get_current_device,
        )

    def get_benchmarker(self) -> Callable[..., Any]:
        return _untimed_in_blocks(triton.testing.do_bench)

    def get_empty_cache_for_benchmark(self) -> None:
        pass

    def clear_cache(self, cache: object) -> None:
        pass

    def load_binary(self, name: str, code: bytes, lds_bytes: int, device: int) -> tuple[Any, ...]:
        """The module, the function, its registers, its words of scratch and its most threads."""
        kernel = LoadedKernel(name, code)
        scratch_bytes = kernel.metadata(".private_segment_fixed_size")
        scratch_words = None if scratch_bytes is None else scratch_bytes // 4
        return kernel, kernel, kernel.metadata(".vgpr_count"), scratch_words, MAX_WORKGROUP_SIZE

    def unload_module(self, module: object) -> None:
        pass

    def launcher_cls(self, source: Any, metadata: Any) -> Callable[..., None]:
        return functools.partial(_launch, Launcher(source, metadata))

    def launch(
        self, launcher: Launcher, kernel: LoadedKernel, grid: Grid, values: tuple[Any, ...]
    ) -> None:
        if launcher.architecture != self._device.architecture:
            raise RuntimeError(
                f"{kernel.name} was compiled for {launcher.architecture}, "
                f"but the block emulates {self._device.architecture}"
            )
        launch = launcher.launch(kernel, grid, values, self._settings)
        if launch is not None:
            self._emulation.launches.append(launch)
            self._settings.raise_for(launch)

    def adopt_kernel(self, compiled: Any) -> None:
        """Afterwards it is unloaded, and a real GPU can load it."""
        for name in ("module", "function", "_run", "_module_pid"):
            restore_on_exit(self._stack, compiled, name)

    def adopt_tuner(self, tuner: Any) -> None:
        """For the rest of the block it neither sees nor changes a real GPU's choices."""
        if tuner in self._tuners:
            return
        self._tuners.add(tuner)
        patch(self._stack, tuner, "cache", {})
        patch(self._stack, tuner, "cache_results", False)
        patch(self._stack, tuner, "do_bench", self._count_instructions)
        for name in ("best_config", "configs_timings", "bench_time"):
            restore_on_exit(self._stack, tuner, name)

    def _count_instructions(
        self, call: Callable[[], None], quantiles: Sequence[float]
    ) -> list[float]:
        """An autotuner takes the least, so its choice is the same on every run."""
        first = len(self._emulation.launches)
        call()
        count = sum(launch.instructions_run for launch in self._emulation.launches[first:])
        return [count] * len(quantiles)


def _launch(
    launcher: Launcher,
    grid_x: int,
    grid_y: int,
    grid_z: int,
    stream: int,
    kernel: LoadedKernel,
    packed_metadata: object,
    launch_metadata: object,
    enter_hook: Callable[[object], None] | None,
    exit_hook: Callable[[object], None] | None,
    *values: Any,
) -> None:
    # The innermost block runs it, which need not be the one that loaded it.
    if not isinstance(driver.active, EmulatedDriver):
        raise RuntimeError("this kernel was loaded in a kernwright.emulate block that has ended")
    grid = (operator.index(grid_x), operator.index(grid_y), operator.index(grid_z))
    if enter_hook is not None:
        enter_hook(launch_metadata)
    driver.active.launch(launcher, kernel, grid, _with_arrays_wrapped(values))
    if exit_hook is not None:
        exit_hook(launch_metadata)


def _run_untimed(
    fn: Callable[[], object],
    *unused: object,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
    **unused_options: object,
) -> float | list[float]:
    """Has the results of `do_bench` in shape, but the emulator knows no times."""
    fn()
    if quantiles is not None and len(quantiles) > 1:
        return [math.nan] * len(quantiles)
    return [math.nan] if quantiles is None and return_mode == "all" else math.nan


def _untimed_in_blocks(benchmark: Callable[..., Any]) -> Callable[..., Any]:
    """A module that is imported in a block may keep the result, and call it on a real GPU."""

    @functools.wraps(benchmark)
    def choose(*values: Any, **named: Any) -> Any:
        chosen = _run_untimed if isinstance(driver.active, EmulatedDriver) else benchmark
        return chosen(*values, **named)

    return choose


def _with_arrays_wrapped(value: Any) -> Any:
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, numpy.ndarray):
        return HostArray(value)
    if type(value) is tuple:
        return tuple(map(_with_arrays_wrapped, value))
    return value


def _patch_triton(stack: ExitStack) -> None:
    """Each patch asks the active driver, so those of nested blocks do no harm to each other."""
    run_kernel = JITFunction.run
    run_tuner = Autotuner.run
    load = CompiledKernel._init_handles

    def run_with_arrays(kernel: Any, /, *values: Any, grid: Any, **named: Any) -> Any:
        named = {name: _with_arrays_wrapped(value) for name, value in named.items()}
        return run_kernel(kernel, *_with_arrays_wrapped(values), grid=grid, **named)

    def run_adopted(tuner: Any, /, *values: Any, **named: Any) -> Any:
        if isinstance(driver.active, EmulatedDriver):
            driver.active.adopt_tuner(tuner)
        return run_tuner(tuner, *values, **named)

    def load_adopted(compiled: Any) -> None:
        if compiled.module is not None or not isinstance(driver.active, EmulatedDriver):
            load(compiled)
            return
        driver.active.adopt_kernel(compiled)
        load(compiled)
        compiled.function.read_ir(compiled.asm)

    patch(stack, JITFunction, "run", run_with_arrays)
    patch(stack, Autotuner, "run", run_adopted)
    patch(stack, CompiledKernel, "_init_handles", load_adopted)
    for name in ("do_bench", "do_bench_cudagraph"):
        patch(stack, triton.testing, name, _untimed_in_blocks(getattr(triton.testing, name)))


def install(stack: ExitStack, device: Device, emulation: Emulation, settings: Settings) -> None:
    """Until `stack` is closed."""
    if triton.knobs.runtime.interpret:
        raise UsageError("unset TRITON_INTERPRET: with it, Triton compiles no kernel to emulate")
    # Reading `driver.active` would look for a real GPU.
    patch(stack, driver, "_active", EmulatedDriver(device, emulation, settings, stack))
    _patch_triton(stack)
