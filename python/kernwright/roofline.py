"""Rooflines for models, serving and kernels. Keyword arguments are the options of the same name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Union, cast

from kernwright import _fields
from kernwright._program import PathLike, UsageError, run

Peaks = Literal["achievable", "theoretical"]


Model = _fields.ModelSummary
ServingSnapshot = _fields.LlmRoofline
DiffusionSnapshot = _fields.DiffusionRoofline
Snapshot = Union[ServingSnapshot, DiffusionSnapshot]
Configuration = _fields.ServingConfiguration
KernelRoofline = _fields.KernelRoofline
TraceRoofline = _fields.TraceRoofline


def _run(command: str, path: PathLike, options: dict[str, object]) -> Any:
    return run(f"roofline {command}", options, [path], lists_problems=False)


def model(
    model: PathLike,
    *,
    precision: str | None = None,
    kv_dtype: str | None = None,
    model_type: str | None = None,
) -> Model:
    """Sizes of a config.json, a model folder or a Hugging Face name."""
    options = {"precision": precision, "kv_dtype": kv_dtype, "model_type": model_type}
    return cast(Model, _run("model", model, dict(options)))


def llm(
    model: PathLike,
    gpu: str,
    *,
    tp: int | None = None,
    conc: int | None = None,
    isl: int | None = None,
    osl: int | None = None,
    precision: str | None = None,
    peaks: Peaks | None = None,
    **options: object,
) -> ServingSnapshot:
    """The ceiling of one configuration. Any other option may be given, as in `ep=8`."""
    options.update(gpu=gpu, tp=tp, conc=conc, isl=isl, osl=osl, precision=precision, peaks=peaks)
    found = _run("llm", model, options)
    if "snapshot_id" not in found:
        raise UsageError("these lists make several configurations; call sweep")
    return cast(ServingSnapshot, found)


def sweep(model: PathLike, gpu: str | Sequence[str], **options: object) -> list[Configuration]:
    """Every combination of lists of any length, as in `tp=[4, 8], conc=range(8, 257, 8)`."""
    found = _run("llm", model, {"gpu": gpu, **options})
    return cast("list[Configuration]", found["configurations"])


def diffusion(model: PathLike, gpu: str, steps: int, **options: object) -> DiffusionSnapshot:
    """The most images a second, for a diffusers folder or a Hugging Face name."""
    return cast(
        DiffusionSnapshot, _run("diffusion", model, {"gpu": gpu, "steps": steps, **options})
    )


def kernels(
    trace: PathLike, *, gpu: str | None = None, peaks: Peaks | None = None, **options: object
) -> TraceRoofline:
    """Each kernel of a trace or a counter report against its roofline."""
    return cast(TraceRoofline, _run("kernels", trace, {"gpu": gpu, "peaks": peaks, **options}))
