"""Packs the program, the GPU tests and pytest into one archive, for a machine that has a GPU and
PyTorch but no network, apt or build. There, unpack it and run `python kernwright-gpu-suite/run.py`.
"""

from __future__ import annotations

import argparse
import importlib.metadata
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NAME = "kernwright-gpu-suite"
LIMIT_BYTES = 64 << 20

# These keep their places, so that they find each other as they do in the checkout.
SOURCES = [
    "LICENSE",
    "bench/gpu_timers.py",
    "examples/matmul.py",
    "tests/eval_helpers.py",
    "tests/eval_suite.py",
    "tests/gpu/*.*",
    "tests/field_tables.py",
    "tests/helpers.py",
    "tests/isolation.py",
    "tests/warm_python.py",
]
NOTICES = "THIRD-PARTY-NOTICES.txt"
# pytest and what it imports, all pure Python.
PACKAGES = ["pytest", "iniconfig", "packaging", "pluggy", "pygments"]
# What pytest also imports on Python 3.10. It is packed if it is installed.
BACKPORT = "exceptiongroup"

GENERATED = {
    # `python runner` starts the packed pytest, and its children do not inherit these packages.
    "runner/__main__.py": "import pytest\n\nraise SystemExit(pytest.main())\n",
    "pytest.ini": "[pytest]\npythonpath = tests\naddopts = -p isolation -p no:cacheprovider\n",
}


class PackError(Exception):
    pass


def package_files() -> dict[str, Path]:
    """With each package's metadata, which holds its licence."""
    packages = [importlib.metadata.distribution(name) for name in PACKAGES]
    packages += importlib.metadata.distributions(name=BACKPORT)
    return {
        f"runner/{file}": Path(file.locate())
        for package in packages
        for file in package.files or []
        if ".." not in file.parts and file.suffix != ".pyc"
    }


def contents(program: Path) -> dict[str, Path]:
    """Each file by its place in the suite."""
    if not program.is_file():
        raise PackError(f"{program} does not exist. scripts/release makes the portable program.")
    files = {"run.py": ROOT / "scripts/run_gpu_suite.py", "build/bin/kernwright": program.resolve()}
    if program.with_name(NOTICES).exists():
        files[NOTICES] = program.with_name(NOTICES)
    for pattern in SOURCES:
        files.update({str(path.relative_to(ROOT)): path for path in sorted(ROOT.glob(pattern))})
    return files | package_files()


def revision() -> str:
    command = ["git", "-C", str(ROOT), "describe", "--always", "--dirty"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def pack(program: Path, output: Path) -> int:
    """Returns the size unpacked, in bytes."""
    files = contents(program)
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        for name, text in (GENERATED | {"REVISION": revision()}).items():
            files[name] = Path(scratch, Path(name).name)
            files[name].write_text(text)
        size = sum(path.stat().st_size for path in files.values())
        if size >= LIMIT_BYTES:
            raise PackError(
                f"the suite would take {size / 2**20:.1f} MiB, and must stay under "
                f"{LIMIT_BYTES >> 20} MiB. {program} takes {program.stat().st_size / 2**20:.1f}."
            )
        partial = Path(scratch, f"{NAME}.tar.gz")
        with tarfile.open(partial, "w:gz", compresslevel=3, dereference=True) as archive:
            for name, path in files.items():
                archive.add(path, f"{NAME}/{name}", filter=without_owner)
        os.replace(partial, output)
    return size


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/gpu-suite", description=__doc__)
    parser.add_argument(
        "program",
        nargs="?",
        type=Path,
        default=ROOT / "dist/kernwright-linux-x86_64/kernwright",
        help="default: dist/kernwright-linux-x86_64/kernwright, which scripts/release makes",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=ROOT / f"dist/{NAME}.tar.gz",
        help=f"default: dist/{NAME}.tar.gz",
    )
    arguments = parser.parse_args()
    try:
        size = pack(arguments.program, arguments.output)
    except (PackError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 3
    packed = arguments.output.stat().st_size
    print(f"{arguments.output}: {packed / 2**20:.1f} MiB, and {size / 2**20:.1f} MiB unpacked")
    print(f"Beside the GPU: tar xf {arguments.output.name} && python {NAME}/run.py")
    return 0


if __name__ == "__main__":
    sys.exit(main())
