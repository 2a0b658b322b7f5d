"""Asks llc for the occupancy of kernels that do nothing but claim registers and LDS."""

import random
import re
from dataclasses import dataclass

from helpers import tool

KIB = 1024


@dataclass(frozen=True)
class Target:
    name: str
    wave_size: int
    cases: int
    max_vgprs: int = 256
    has_agprs: bool = False
    max_lds_bytes: int = 64 * KIB


TARGETS = [
    Target("gfx906", 64, cases=110),
    Target("gfx908", 64, cases=130, has_agprs=True),
    Target("gfx90a", 64, cases=140, has_agprs=True),
    Target("gfx942", 64, cases=200, has_agprs=True),
    Target("gfx950", 64, cases=200, has_agprs=True, max_lds_bytes=160 * KIB),
    *(
        Target(name, wave_size, cases=75)
        for name in ("gfx1030", "gfx1100", "gfx1151", "gfx1201")
        for wave_size in (32, 64)
    ),
    Target("gfx1250", 32, cases=120, max_vgprs=1024, max_lds_bytes=320 * KIB),
]


@dataclass(frozen=True)
class Claim:
    workgroup_size: int = 256
    vgprs: int = 4
    agprs: int = 0
    sgprs: int = 16  # Without the reserved ones, which llc adds.
    lds_bytes: int = 0


def claims_for(target):
    """Mostly at the edge of a granule or of a share of the LDS, where a rounding error shows."""
    generator = random.Random(f"{target.name} {target.wave_size}")

    def registers(limit):
        edge = 4 * generator.randint(1, limit // 4) + generator.choice([0, 0, 1, 1, -1])
        return min(edge, limit)

    def vector_registers():
        return registers(generator.choice([64, 128, target.max_vgprs]))

    def workgroup_size():
        waves = generator.randint(1, generator.choice([4, 1024 // target.wave_size]))
        return min(waves * target.wave_size + generator.choice([0, 0, 1]), 1024)

    def lds_bytes():
        pool = target.max_lds_bytes * generator.choice([1, 2])
        edge = pool // generator.randint(2, generator.choice([6, 32])) + generator.choice([0, 1])
        return min(edge, target.max_lds_bytes)

    def agprs():
        return vector_registers() if target.has_agprs else 0

    kinds = [
        lambda: Claim(vgprs=vector_registers()),
        lambda: Claim(vgprs=vector_registers(), agprs=agprs()),
        lambda: Claim(sgprs=generator.randint(72, 102)),
        lambda: Claim(workgroup_size=workgroup_size()),
        lambda: Claim(workgroup_size=workgroup_size(), lds_bytes=lds_bytes()),
        lambda: Claim(workgroup_size(), vector_registers(), agprs(), registers(100), lds_bytes()),
    ]
    claims = []
    while len(claims) < target.cases:
        claim = generator.choice(kinds)()
        if claim not in claims:
            claims.append(claim)
    return claims


def _kernel(number, claim):
    counts = {"v": claim.vgprs, "a": claim.agprs, "s": claim.sgprs}
    highest = ",".join(f"~{{{file}{count - 1}}}" for file, count in counts.items() if count)
    size = claim.workgroup_size
    return f"""
define amdgpu_kernel void @k{number}() "amdgpu-flat-work-group-size"="{size},{size}" "amdgpu-lds-size"="{claim.lds_bytes}" {{
  call void asm sideeffect "", "{highest}"()
  ret void
}}"""


def ask_llc(target, claims):
    """For each claim, the figures of llc's "Kernel info" by name."""
    assembly = tool(
        "llc-22",
        "-mtriple=amdgcn-amd-amdhsa",
        f"-mcpu={target.name}",
        f"-mattr=+wavefrontsize{target.wave_size}",
        input="".join(_kernel(number, claim) for number, claim in enumerate(claims)),
    )
    return [
        {name: int(value) for name, value in re.findall(r"^; (\w+): (\d+)", block, re.M)}
        for block in assembly.split("; Kernel info:")[1:]
    ]
