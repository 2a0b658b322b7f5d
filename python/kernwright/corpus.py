"""The vendors' manuals, and your own: fetching, searching and reading them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from kernwright import _fields
from kernwright._program import run

Source = _fields.CorpusSource
Download = _fields.SourceDownload
Hit = _fields.SearchHit
Passage = _fields.CorpusPassage


def sources() -> list[Source]:
    """Every source of every corpus, downloaded or not."""
    return cast("list[Source]", run("corpus list", {})["sources"])


def download(*names: str, force: bool = False) -> list[Download]:
    """If a source fails, this raises `InputError` after the others are done."""
    found = run("corpus download", {"force": force}, texts=names, lists_problems=False)
    return cast("list[Download]", found["sources"])


def sync(*names: str) -> list[Download]:
    """With no names, every corpus that is downloaded."""
    found = run("corpus sync", {}, texts=names, lists_problems=False)
    return cast("list[Download]", found["sources"])


def search(query: str, *, corpus: str | Sequence[str] | None = None, top: int = 10) -> list[Hit]:
    found = run("corpus search", {"corpus": corpus, "top": top}, texts=[query])
    return cast("list[Hit]", found["results"])


def show(place: str | Hit) -> Passage:
    """`place` is a search's result, or CORPUS/PATH with or without :LINE."""
    if not isinstance(place, str):
        place = f"{place['corpus']}/{place['path']}:{place['line']}"
    return cast(Passage, run("corpus show", {}, texts=[place]))


def path(name: str) -> str:
    """The folder of a downloaded corpus's files."""
    return cast(str, run("corpus path", {}, texts=[name])["path"])
