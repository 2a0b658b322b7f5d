"""Rewrites what is generated from the program: the field reference, the Python record types, and
the output under each `$ command` in the docs' console blocks. Run it with .venv/bin/python."""

from __future__ import annotations

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from python_types import record_types

ROOT = Path(__file__).resolve().parent.parent
PAGES_WITH_EXAMPLES = ("README.md", "docs/emulator.md", "docs/worked-example.md")


def shell(command: str, folder: Path = ROOT) -> str:
    environment = {
        **os.environ,
        "PATH": f"{ROOT / 'build/bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "COLUMNS": "100",
        "TRITON_DEFAULT_FP_FUSION": "1",
    }
    result = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode > 1:  # A gate that fails is part of an example.
        raise RuntimeError(f"{command} failed:\n{result.stdout}")
    return result.stdout


def field_reference() -> str:
    return (
        "# Fields and findings\n\n"
        "`scripts/regenerate.py` writes this page from `kernwright metrics`. `origin` says\n"
        "whether a value is read from the input, derived exactly from it, estimated by a model,\n"
        "or measured by running something. `deep` marks what needs the [flow analyses](flow.md).\n"
        "[Results](#results) names the record that each command prints, and `kernwright metrics\n"
        "NAME` explains one field, finding, record or command.\n\n"
        + shell("kernwright metrics --format markdown")
    )


def python_types() -> str:
    source = record_types(json.loads(shell("kernwright metrics --json")))
    formatter = [sys.executable, "-m", "ruff", "format", "-"]
    return subprocess.check_output(formatter, input=source, text=True, cwd=ROOT)


def with_fresh_output(page: str) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "matmul.py").write_bytes((ROOT / "examples/matmul.py").read_bytes())

        def rerun(block: re.Match[str]) -> str:
            commands = [line for line in block[1].splitlines() if line.startswith("$ ")]
            transcript = "".join(f"{line}\n{shell(line[2:], folder)}" for line in commands)
            # Triton names an entry's folder by a hash that differs between machines.
            return "```console\n" + re.sub(r"/[A-Z2-7]{52}/", "/…/", transcript) + "```"

        return re.sub(r"```console\n(.*?)```", rerun, page, flags=re.S)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="show what is out of date, and change nothing"
    )
    check = parser.parse_args().check
    files = {"docs/fields.md": field_reference(), "python/kernwright/_fields.py": python_types()}
    files |= {name: with_fresh_output((ROOT / name).read_text()) for name in PAGES_WITH_EXAMPLES}
    stale = False
    for name, text in files.items():
        path = ROOT / name
        current = path.read_text() if path.exists() else ""
        if current == text:
            continue
        stale = True
        if check:
            sys.stderr.writelines(
                difflib.unified_diff(
                    current.splitlines(True), text.splitlines(True), name, "regenerated"
                )
            )
        else:
            temporary = path.with_suffix(".tmp")
            temporary.write_text(text)
            temporary.replace(path)
    return 1 if check and stale else 0


if __name__ == "__main__":
    sys.exit(main())
