"""A typed API over the `kernwright` program.

    import kernwright

    for kernel in kernwright.analyze("build/", filter="spills > 0").kernels:
        print(kernel["kernel_name"], kernel["occupancy"])

Records are the program's JSON, so `None` means unknown. `kernwright.hooks` reports kernels as
they are compiled, and `kernwright.emulate` runs Triton kernels with no GPU.
"""

from kernwright import corpus, gemm, hooks, roofline
from kernwright._api import Diff, Report, analyze, diff, occupancy
from kernwright._emulation import (
    EmulatedLaunch,
    Emulation,
    KernelError,
    NotEmulatedError,
    emulate,
    emulate_file,
)
from kernwright._evaluation import evaluate
from kernwright._fields import (
    EmulationReport,
    Evaluation,
    FieldChange,
    Gate,
    Kernel,
    Launch,
    Occupancy,
    TracedKernel,
)
from kernwright._program import InputError, UsageError
from kernwright._records import Finding, KernelChange, Problem, Timeline

__all__ = [
    "Diff",
    "EmulatedLaunch",
    "Emulation",
    "EmulationReport",
    "Evaluation",
    "FieldChange",
    "Finding",
    "Gate",
    "InputError",
    "Kernel",
    "KernelChange",
    "KernelError",
    "Launch",
    "NotEmulatedError",
    "Occupancy",
    "Problem",
    "Report",
    "Timeline",
    "TracedKernel",
    "UsageError",
    "analyze",
    "corpus",
    "diff",
    "emulate",
    "emulate_file",
    "evaluate",
    "gemm",
    "hooks",
    "occupancy",
    "roofline",
]
