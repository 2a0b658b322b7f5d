"""The lint refuses an include that breaks the layers of docs/architecture.md."""

import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, write


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "checkout"
    for folder in ("src", "scripts"):
        shutil.copytree(ROOT / folder, root / folder)
    write(root / "docs/architecture.md", (ROOT / "docs/architecture.md").read_text())
    (root / ".venv").symlink_to(sys.prefix)
    return root


def test_the_sources_keep_to_their_layers():
    subprocess.run([sys.executable, ROOT / "scripts/check_layers.py"], check=True)


@pytest.mark.parametrize(
    ("path", "line", "fault"),
    [
        ("model/new.cc", '#include "render/table.h"', "render, which is a higher layer"),
        ("model/new.h", "#  include <cli/show.h>", "cli, which is a higher layer"),
        ("support/new.cc", '#include "../model/field.h"', "model, which is a higher layer"),
        ("timeline/new.cc", '#include "profile/raw_metrics.h"', "profile, which is its sibling"),
        ("timeline/new.cc", '#include "isa/amd/disassembler.h"', "isa/amd, but does not link it"),
    ],
)
def test_an_include_out_of_its_layer_fails_the_lint(checkout, path, line, fault):
    write(checkout / "src" / path, f"// A comment.\n{line}\n")
    lint = subprocess.run([checkout / "scripts/lint"], capture_output=True, text=True)
    assert lint.returncode == 1
    (complaint,) = lint.stderr.splitlines()
    assert complaint.startswith(f"src/{path}:2: ")
    assert complaint.endswith(fault)


def test_a_folder_needs_a_row(checkout):
    write(checkout / "src/new/a.cc", "")
    lint = subprocess.run([checkout / "scripts/lint"], capture_output=True, text=True)
    assert (lint.returncode, lint.stderr) == (
        1,
        "src/new/a.cc: its folder has no row in docs/architecture.md\n",
    )


def test_a_second_type_of_the_same_name_fails_the_lint(checkout):
    write(checkout / "src/gemm/new.h", "namespace kw {\nstruct Loan {};\n}  // namespace kw\n")
    write(checkout / "src/eval/new.h", "namespace kw {\nclass Loan {};\n}  // namespace kw\n")
    lint = subprocess.run([checkout / "scripts/lint"], capture_output=True, text=True)
    assert (lint.returncode, lint.stderr) == (
        1,
        "kw::Loan is defined in src/eval/new.h and src/gemm/new.h\n",
    )
