"""The GPU that a block stands in for, from the program's table of hardware."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from kernwright._fields import ArchitectureEntry, GpuEntry
from kernwright._program import UsageError, run

MAX_WORKGROUP_SIZE = 1024
_RDNA_WAVE_SIZE = 32


class DeviceIndex(int):
    """Device 0, but equal only to the index of the same emulated architecture.

    Triton keeps compiled kernels and the size of LDS in dictionaries by device. A plain 0 would
    hand one architecture's code to another, or to a real GPU.
    """

    architecture: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeviceIndex) and other.architecture == self.architecture

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.architecture)


@dataclass(frozen=True)
class Device:
    """A figure that the table lacks is None."""

    name: str
    architecture: str
    wave_size: int
    multiprocessor_count: int | None
    memory_bytes: int | None
    lds_bytes_per_workgroup: int | None
    registers_per_multiprocessor: int | None
    threads_per_multiprocessor: int | None

    @property
    def index(self) -> DeviceIndex:
        index = DeviceIndex(0)
        index.architecture = self.architecture
        return index

    @property
    def capability(self) -> tuple[int, int]:
        """As HIP gives it: (9, 4) for gfx942."""
        return int(self.architecture[3:-2]), int(self.architecture[-2], 16)


def find_device(target: str, multiprocessor_count: int | None) -> Device:
    """`target` names a GPU, or an architecture, which stands for its largest GPU."""
    if multiprocessor_count is not None and multiprocessor_count < 1:
        raise UsageError(f"multiprocessor_count must be at least 1, not {multiprocessor_count}")
    table = run("gpus", {})
    gpus = [gpu for gpu in cast("list[GpuEntry]", table["gpus"]) if gpu["vendor"] == "amd"]
    architectures = {
        str(entry["name"]): entry
        for entry in cast("list[ArchitectureEntry]", table["architectures"])
        if entry["vendor"] == "amd" and not str(entry["name"]).endswith("-generic")
    }

    name = target.lower()
    matches = [gpu for gpu in gpus if name in (str(gpu["name"]).lower(), gpu["architecture"])]
    gpu = max(matches, key=lambda gpu: gpu["compute_units"] or 0, default=None)
    architecture = architectures.get(str(gpu["architecture"]) if gpu else name)
    if architecture is None:
        known = ", ".join([*architectures, *(str(gpu["name"]) for gpu in gpus)])
        raise UsageError(f"'{target}' is no AMD architecture or GPU. The known ones are {known}")
    return _describe(architecture, gpu, multiprocessor_count)


def _describe(architecture: ArchitectureEntry, gpu: GpuEntry | None, count: int | None) -> Device:
    simds = 4
    wave_size = architecture["wave_size"]
    lanes = simds * wave_size
    registers = architecture["registers_per_lane"]
    waves = architecture["waves_per_simd"]

    memory_bytes = None
    if gpu is not None:
        devices = int(gpu["devices"] or 1)
        # On RDNA, HIP counts workgroup processors, which have two compute units each.
        units_per_multiprocessor = 2 if wave_size == _RDNA_WAVE_SIZE else 1
        if count is None and gpu["compute_units"] is not None:
            count = gpu["compute_units"] // devices // units_per_multiprocessor
        if gpu["memory_gb"] is not None:
            memory_bytes = int(gpu["memory_gb"] * 2**30) // devices

    return Device(
        name=str(gpu["name"] if gpu else architecture["name"]),
        architecture=str(architecture["name"]),
        wave_size=wave_size,
        multiprocessor_count=count,
        memory_bytes=memory_bytes,
        lds_bytes_per_workgroup=architecture["lds_bytes_per_workgroup"],
        registers_per_multiprocessor=None if registers is None else registers * lanes,
        threads_per_multiprocessor=None if waves is None else waves * lanes,
    )
