"""Fails if two source files define a type of the same name in the same namespace.

Neither the compiler nor the linker sees that. The linker keeps one copy of each inline member, such
as a destructor, and the other type's code then crashes. Types in an unnamed namespace are safe.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# clang-format starts each of these in the first column.
NAMESPACE_START = re.compile(r"namespace ?([\w:]*) ?\{$")
NAMESPACE_END = "}  // namespace"
DEFINITION = re.compile(r"(?:struct|class|enum class|enum) (\w+)(?: final)? (?::|\{)")


def defined_types(path: Path) -> Iterator[str]:
    """The qualified name of each type that other files could see."""
    namespaces: list[str] = []
    for line in path.read_text().splitlines():
        if start := NAMESPACE_START.match(line.partition("  //")[0]):
            namespaces.append(start[1])
        elif line.startswith(NAMESPACE_END):
            namespaces.pop()
        elif (definition := DEFINITION.match(line)) and all(namespaces):
            yield "::".join([*namespaces, definition[1]])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=ROOT, help="the checkout to check")
    root = parser.parse_args().root
    places: dict[str, list[str]] = defaultdict(list)
    for path in sorted((root / "src").rglob("*")):
        if path.suffix in (".cc", ".h"):
            for name in defined_types(path):
                places[name].append(str(path.relative_to(root)))
    repeated = {name: paths for name, paths in places.items() if len(paths) > 1}
    for name, paths in repeated.items():
        print(f"{name} is defined in {' and '.join(paths)}", file=sys.stderr)
    return 1 if repeated else 0


if __name__ == "__main__":
    sys.exit(main())
