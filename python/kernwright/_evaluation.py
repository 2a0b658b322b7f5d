"""Verdicts on kernels. Keyword arguments are the options of `kernwright eval`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import cast

from kernwright._fields import Evaluation
from kernwright._program import PathLike, UsageError, run


def evaluate(
    impl: PathLike | None,
    reference: PathLike,
    *,
    target: str | None = None,
    python: PathLike | None = None,
    set: Mapping[str, object] | None = None,
    **options: object,
) -> Evaluation:
    """One candidate, or with `None` the reference alone. A failure raises nothing."""
    if os.path.isdir(reference if impl is None else impl):
        raise UsageError("evaluate takes one file; run `kernwright eval --jsonl` for a folder")
    options.update(impl=impl, reference=reference, target=target, python=python, set=set)
    return cast(Evaluation, run("eval", options))
