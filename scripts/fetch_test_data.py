#!/usr/bin/env python3
"""Downloads the real profiles, model configs and logic files that some tests read.

test-data.csv pins each file to a commit of the project that owns it, and gives its licence and
checksum. A file that is already right is kept, so running this again resumes. It exits 3 if any
file is still missing; the tests that need such a file skip, and name it.
"""

from __future__ import annotations

import argparse
import csv
import hashlib
import http.client
import os
import sys
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MANIFEST = ROOT / "scripts/test-data.csv"
FOLDER = ROOT / "build/test-data"
SERVER = "https://raw.githubusercontent.com"
PARALLEL_DOWNLOADS = 4


class DataError(Exception):
    pass


@dataclass(frozen=True)
class Source:
    file: str  # Its place in the folder.
    repository: str
    commit: str
    path: str
    size_bytes: int
    sha256: str

    def address(self, server: str) -> str:
        place = urllib.parse.quote(f"{self.repository}/{self.commit}/{self.path}")
        return f"{server.rstrip('/')}/{place}"


def read_manifest(path: Path) -> list[Source]:
    sources = []
    with path.open(newline="", encoding="utf-8") as file:
        rows = csv.DictReader(file, restval="")
        for row in rows:
            try:
                sources.append(parse_row(row))
            except KeyError as error:
                raise DataError(f"{path}: there is no column {error}") from None
            except ValueError as error:
                raise DataError(f"{path}: line {rows.line_num}: {error}") from None
    if not sources:
        raise DataError(f"{path}: it lists no files")
    return sources


def parse_row(row: dict[str, str]) -> Source:
    place = Path(row["file"])
    if place.is_absolute() or ".." in place.parts or not place.parts:
        raise ValueError(f"'{row['file']}' is not a file inside the folder")
    if not row["bytes"].isdecimal():
        raise ValueError(f"'{row['bytes']}' is not a number of bytes")
    return Source(
        file=row["file"],
        repository=row["repository"],
        commit=row["commit"],
        path=row["path"],
        size_bytes=int(row["bytes"]),
        sha256=row["sha256"],
    )


def is_present(source: Source, folder: Path) -> bool:
    path = folder / source.file
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == source.sha256


def download(source: Source, server: str, timeout_seconds: float) -> bytes:
    with urllib.request.urlopen(source.address(server), timeout=timeout_seconds) as response:
        # One byte more shows that an answer is too long, without reading one that never ends.
        contents: bytes = response.read(source.size_bytes + 1)
    if len(contents) > source.size_bytes:
        raise DataError(f"it is longer than the {source.size_bytes} bytes expected")
    if len(contents) < source.size_bytes:
        raise DataError(f"it ended after {len(contents)} of {source.size_bytes} bytes")
    checksum = hashlib.sha256(contents).hexdigest()
    if checksum != source.sha256:
        raise DataError(f"its SHA-256 is {checksum}, and should be {source.sha256}")
    return contents


def store(contents: bytes, folder: Path, name: str) -> None:
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    # Tests read whole subfolders, so what a killed run leaves behind must lie outside them.
    partial = folder / f".{os.getpid()}-{hashlib.sha256(name.encode()).hexdigest()}.part"
    try:
        partial.write_bytes(contents)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def fetch(source: Source, folder: Path, server: str, timeout_seconds: float) -> str | None:
    """Returns why the file is still missing, or None."""
    try:
        # A test would take a damaged copy for the real one.
        (folder / source.file).unlink(missing_ok=True)
        store(download(source, server, timeout_seconds), folder, source.file)
    except (DataError, OSError, ValueError, http.client.HTTPException) as error:
        return f"{source.file}: {error}\n  from {source.address(server)}"
    return None


def fetch_all(sources: list[Source], folder: Path, server: str, timeout_seconds: float) -> int:
    """Returns how many failed."""
    megabytes = sum(source.size_bytes for source in sources) / 1e6
    print(f"Downloading {len(sources)} files ({megabytes:.1f} MB)", flush=True)
    failures = 0
    with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
        for problem in pool.map(lambda each: fetch(each, folder, server, timeout_seconds), sources):
            if problem:
                failures += 1
                print(f"error: {problem}", file=sys.stderr)
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--folder", type=Path, default=FOLDER, help="default: build/test-data")
    parser.add_argument("--manifest", type=Path, default=MANIFEST, help="another list of files")
    parser.add_argument("--server", default=SERVER, help="serves OWNER/REPOSITORY/COMMIT/PATH")
    parser.add_argument("--timeout", type=float, default=30, help="seconds of silence to allow")
    arguments = parser.parse_args()
    try:
        sources = read_manifest(arguments.manifest)
        wanted = [source for source in sources if not is_present(source, arguments.folder)]
    except (DataError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 3
    failures = 0
    if wanted:
        failures = fetch_all(wanted, arguments.folder, arguments.server, arguments.timeout)
    print(f"{len(sources) - failures} of {len(sources)} files are in {arguments.folder}")
    print(f"They belong to the projects that {arguments.manifest.name} names, under its licences.")
    if failures:
        print("Run this again to fetch the rest.")
        return 3
    return 0


if __name__ == "__main__":
    sys.exit(main())
