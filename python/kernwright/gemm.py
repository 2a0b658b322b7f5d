"""hipBLASLt's GEMM libraries. Keyword arguments are the options of the same name."""

from __future__ import annotations

from typing import cast

from kernwright import _fields
from kernwright._program import PathLike, run

Table = _fields.GemmTable
Explanation = _fields.GemmSizeExplanation
Fault = _fields.GemmLibraryFault
Verdicts = _fields.GemmVerification
Build = _fields.GemmBuild


def tables(path: PathLike, **options: object) -> list[Table]:
    """What `gemm list` gives."""
    return cast("list[Table]", run("gemm list", options, [path], lists_problems=False)["files"])


def explain(path: PathLike, size: tuple[int, int, int, int], **options: object) -> Explanation:
    """`size` is m, n, batch and k."""
    found = run("gemm explain", {**options, "size": size}, [path], lists_problems=False)
    return cast(Explanation, found)


def check(library: PathLike) -> list[Fault]:
    return cast("list[Fault]", run("gemm check", {}, [library])["faults"])


def verify(library: PathLike, **options: object) -> Verdicts:
    """A solution that fails raises nothing."""
    return cast(Verdicts, run("gemm verify", options, [library], lists_problems=False))


def build(logic: PathLike, output: PathLike, **options: object) -> Build:
    """Unsupported solutions raise nothing: `built` is then false."""
    return cast(Build, run("gemm build", options, [logic, output], lists_problems=False))
