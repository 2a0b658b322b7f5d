"""Rooflines for models, serving and kernels. Keyword arguments are the options of the same name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypedDict, cast

from kernwright._program import PathLike, UsageError, run

Peaks = Literal["achievable", "theoretical"]


class Model(TypedDict):
    model_id: str
    model_type: str
    layers: int
    total_params: int
    active_params: int
    weight_bytes: int
    precision: str
    kv_bytes_per_token: int | None
    blocks: list[dict[str, Any]]
    notes: list[str]


class Snapshot(TypedDict):
    """What every ceiling has. docs/roofline.md describes the rest of its members."""

    model_id: str
    gpu: str
    precision: str
    tp: int
    fits: bool | None
    theoretical_peak_tok_per_sec: float | None
    roofline_mem_ceiling_tok_per_sec: float | None
    roofline_cmp_ceiling_tok_per_sec: float | None
    roofline_bound_kind: str | None
    roofline_ideal_ms: float | None
    within_roofline_pct: float | None
    saturated: bool | None
    roofline_provenance: dict[str, Any]
    perfmodel_breakdown: dict[str, Any] | None
    notes: list[str]


class Configuration(TypedDict):
    gpu: str
    precision: str
    kv_dtype: str
    tp: int
    ep: int
    pp: int
    isl: int
    osl: int
    conc: int
    fits: bool | None
    running_batch: int
    theoretical_peak_tok_per_sec: float | None
    tok_per_sec_per_gpu: float | None
    tok_per_sec_per_user: float | None
    roofline_bound_kind: str | None
    prefill_tok_per_sec: float | None
    predicted_tpot_ms: float | None
    on_frontier: bool


class ServingSnapshot(Snapshot):
    running_batch: int
    min_tpot_ms: float | None
    min_ttft_ms: float | None
    predicted_tpot_ms: float | None
    predicted_tpot_low_ms: float | None
    predicted_tpot_high_ms: float | None
    configurations: list[Configuration]


class DiffusionSnapshot(Snapshot):
    images_per_sec: float | None


class KernelRoofline(TypedDict):
    kernel_name: str
    count: int
    total_us: float | None
    modelled_us: float | None
    ideal_us: float | None
    saving_us: float | None
    attainment_pct: float | None
    roofline_bound: str | None
    flops: int | None
    bytes_moved: int | None


class TraceRoofline(TypedDict):
    gpu: str
    kernel_time_us: float | None
    unmodelled_pct: float | None
    efficiency_pct: float | None
    kernels: list[KernelRoofline]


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
