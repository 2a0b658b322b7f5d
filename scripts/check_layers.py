"""Fails if a source file includes a header that its layer may not use.

The layers are the rows of the first table in docs/architecture.md. A folder may use only folders
in rows above its own, and of those only the ones that its CMakeLists.txt links, directly or not.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


@dataclass(frozen=True)
class Layers:
    sources: Path
    rows: dict[str, int]  # Each folder's row, from the top.

    def folder_of(self, path: Path) -> str | None:
        """The layer that holds `path`. It is None outside every layer."""
        for folder in self.rows:
            if path.is_relative_to(self.sources / folder):
                return folder
        return None

    def linked_by(self, folder: str) -> set[str]:
        """The folders whose libraries that of `folder` links, directly or not."""
        by_library = {"kw_" + name.replace("/", "_"): name for name in self.rows}
        linked: set[str] = set()
        waiting = [folder]
        while waiting:
            script = (self.sources / waiting.pop() / "CMakeLists.txt").read_text()
            declaration = re.search(r"kernwright_library\(([^)]*)\)", script)
            words = declaration[1].split() if declaration else []
            found = {by_library[word] for word in words if word in by_library} - linked
            linked |= found
            waiting += found
        return linked


def read_layers(root: Path) -> Layers:
    page = (root / "docs/architecture.md").read_text()
    table = page[page.index("\n|") :].split("\n\n")[0]
    rows = {}
    for row, line in enumerate(table.strip().splitlines()):
        first_cell = line.split("|")[1]
        for folder in re.findall(r"`([^`]+)`", first_cell):
            rows[folder] = row
    return Layers(root / "src", rows)


def included_headers(path: Path, sources: Path) -> Iterator[tuple[int, Path]]:
    """Each line that includes one of our own files, and that file."""
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        include = INCLUDE.match(line)
        if not include:
            continue
        for base in (path.parent, sources):
            header = (base / include[1]).resolve()
            if header.is_file():
                yield number, header
                break


def faults(root: Path) -> Iterator[str]:
    layers = read_layers(root)
    linked = {folder: layers.linked_by(folder) for folder in layers.rows}
    for path in sorted(layers.sources.rglob("*")):
        if path.suffix not in (".cc", ".h"):
            continue
        name = path.relative_to(root)
        own = layers.folder_of(path)
        if own is None:
            yield f"{name}: its folder has no row in docs/architecture.md"
            continue
        for number, header in included_headers(path, layers.sources):
            used = layers.folder_of(header)
            if used is None or used == own:
                continue
            if layers.rows[used] > layers.rows[own]:
                yield f"{name}:{number}: {own} may not include {used}, which is a higher layer"
            elif layers.rows[used] == layers.rows[own]:
                yield f"{name}:{number}: {own} may not include {used}, which is its sibling"
            elif used not in linked[own]:
                yield f"{name}:{number}: {own} includes {used}, but does not link it"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=ROOT, help="the checkout to check")
    found = list(faults(parser.parse_args().root.resolve()))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
