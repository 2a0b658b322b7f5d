"""Finds the real inputs that stay out of the repository, and skips a test that lacks one.

The maintainers keep a complete set in ../shared/data. Everyone else has what
scripts/fetch-test-data has downloaded, which may be nothing.
"""

import csv
from dataclasses import dataclass

import pytest
from helpers import ROOT

COMPLETE_SET = ROOT.parent / "shared/data"
FOLDER = COMPLETE_SET if COMPLETE_SET.is_dir() else ROOT / "build/test-data"

with (ROOT / "scripts/test-data.csv").open() as manifest:
    DOWNLOADS = [row["file"] for row in csv.DictReader(manifest)]
# Tables that the maintainers compiled from many sources. No address serves them.
COMPILATIONS = ["gpus.csv", "models/published.csv", "profiles/ncu/expected.csv", "serving.csv"]


class MissingData(pytest.skip.Exception):
    """The one kind of skip that CI allows, and only where there is no complete set."""


@dataclass(frozen=True)
class RealData:
    """`data / name` is the path of a file, or of a folder that holds all of its downloads."""

    prefix: str = ""

    def within(self, folder):
        """For a folder of which each test needs only some files."""
        return RealData(f"{self.prefix}{folder}/")

    def __truediv__(self, name):
        name = f"{self.prefix}{name}"
        if name in COMPILATIONS:
            _require([name], "a table that only the maintainers have")
            return FOLDER / name
        files = [file for file in DOWNLOADS if file == name or file.startswith(f"{name}/")]
        # Otherwise a misspelt name would skip for ever, and a new file for all but the maintainers.
        assert files, f"scripts/test-data.csv does not list {name}"
        _require(files, "which scripts/fetch-test-data downloads")
        return FOLDER / name


def _require(files, advice):
    missing = [file for file in files if not (FOLDER / file).is_file()]
    if not missing:
        return
    others = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
    if FOLDER == COMPLETE_SET:
        pytest.skip(f"{COMPLETE_SET} lacks {missing[0]}{others}")
    raise MissingData(f"needs {missing[0]}{others}, {advice}")
