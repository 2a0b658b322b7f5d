"""Runs AMD kernels on the CPU: one file, or each Triton launch of a block."""

from __future__ import annotations

import contextlib
import importlib.util
import linecache
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Union, cast

from kernwright._fields import EmulatedLine, EmulationReport, Finding
from kernwright._program import InputError, PathLike, Repeated, run

Extent = Union[int, "tuple[int, ...]"]


def emulate_file(
    path: PathLike,
    *args: PathLike | float,
    grid: Extent,
    workgroup_size: Extent | None = None,
    kernel: int | str | None = None,
    arch: str | None = None,
    dynamic_lds: int | None = None,
    map: Sequence[str] = (),
    save: PathLike | None = None,
    checks: bool = True,
    instructions: bool = True,
    max_instructions: int | None = None,
    jobs: int | None = None,
) -> EmulationReport:
    """`kernwright emulate`, with one of `args` for each `--arg`.

    A kernel that fails, or that cannot be emulated, raises nothing: see `verdict`.
    """
    options = {
        "arg": Repeated(args),
        "grid": grid,
        "workgroup_size": workgroup_size,
        "kernel": kernel,
        "arch": arch,
        "dynamic_lds": dynamic_lds,
        "map": Repeated(map),
        "save": save,
        "no_checks": not checks,
        "no_instructions": not instructions,
        "max_instructions": max_instructions,
        "jobs": jobs,
    }
    return cast(EmulationReport, run("emulate", options, [path]))


@dataclass(frozen=True)
class EmulatedLaunch:
    kernel_name: str
    grid: tuple[int, int, int]
    constants: Mapping[str, object]  # Its constexpr arguments, num_warps and num_stages.
    report: EmulationReport = field(repr=False)

    @property
    def findings(self) -> list[Finding]:
        return self.report["findings"]

    @property
    def errors(self) -> list[Finding]:
        """The findings that are the kernel's fault."""
        return [
            finding
            for finding in self.findings
            if finding["severity"] == "error" and finding["id"] != "unknown_instruction"
        ]

    @property
    def lines(self) -> list[EmulatedLine]:
        return self.report["lines"] or []

    @property
    def instructions_run(self) -> int:
        """Summed over the waves."""
        return self.report["executions"]


def _describe(launch: EmulatedLaunch, outcome: str, findings: list[Finding]) -> str:
    constants = ", ".join(f"{name}={value}" for name, value in launch.constants.items())
    lines = [f"{launch.kernel_name} ({constants}) {outcome} on {launch.report['architecture']}"]
    for finding in findings:
        lines.append(f"{finding['id']}: {finding['message']}")
        if source := finding["source"]:
            path, _, number = source.rpartition(":")
            lines.append(f"  {source}: {linecache.getline(path, int(number)).strip()}")
        if finding["suggestion"]:
            lines.append(f"  {finding['suggestion']}")
    return "\n".join(lines)


class KernelError(RuntimeError):
    """The kernel is wrong. `findings` are the errors, and `source` is the first's `file:line`."""

    def __init__(self, launch: EmulatedLaunch) -> None:
        super().__init__(_describe(launch, "is wrong", launch.errors))
        self.launch = launch
        self.kernel_name = launch.kernel_name
        self.findings = launch.errors
        self.source = launch.errors[0]["source"]

    def __reduce__(self) -> tuple[type[Exception], tuple[EmulatedLaunch]]:
        """So that it can leave a worker process."""
        return type(self), (self.launch,)


class NotEmulatedError(InputError):
    """The emulator could not finish the launch. That says nothing about the kernel."""

    def __init__(self, launch: EmulatedLaunch) -> None:
        super().__init__(_describe(launch, "has no verdict", launch.findings), launch)
        self.launch = launch

    def __reduce__(self) -> tuple[type[Exception], tuple[EmulatedLaunch]]:
        """So that it can leave a worker process."""
        return type(self), (self.launch,)


@dataclass
class Emulation:
    """The value of a `with kernwright.emulate(...)` block."""

    architecture: str
    launches: list[EmulatedLaunch] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [finding for launch in self.launches for finding in launch.findings]


@dataclass(frozen=True)
class Settings:
    """The arguments of `emulate` that each launch needs."""

    raise_errors: bool
    checks: bool
    instructions: bool
    max_instructions: int | None
    jobs: int | None

    def raise_for(self, launch: EmulatedLaunch) -> None:
        verdict = launch.report["verdict"]
        if verdict == "passed":
            return
        if verdict == "not_emulated" or not launch.errors:
            raise NotEmulatedError(launch)
        if self.raise_errors:
            raise KernelError(launch)


@contextlib.contextmanager
def emulate(
    target: str,
    *,
    raise_errors: bool = True,
    checks: bool = True,
    instructions: bool = False,
    max_instructions: int | None = None,
    jobs: int | None = None,
    multiprocessor_count: int | None = None,
    redirect_cuda: bool = True,
) -> Iterator[Emulation]:
    """Compile Triton and Gluon launches for `target`, and run them on CPU tensors.

        with kernwright.emulate("gfx942"):
            kernel[grid](x, y, n, BLOCK=256)

    `target` is an AMD architecture or GPU. A launch raises `KernelError` for a finding of severity
    error, and `NotEmulatedError` if there is no verdict. It also works as a decorator.
    """
    from kernwright._triton import device, driver

    found = device.find_device(target, multiprocessor_count)
    emulation = Emulation(found.architecture)
    settings = Settings(raise_errors, checks, instructions, max_instructions, jobs)
    with contextlib.ExitStack() as stack:
        driver.install(stack, found, emulation, settings)
        if redirect_cuda and importlib.util.find_spec("torch") is not None:
            from kernwright._triton import torch_cuda

            torch_cuda.install(stack, found)
        yield emulation
