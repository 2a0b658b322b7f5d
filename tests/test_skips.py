"""Which skips CI allows. Each test runs pytest in a small clone of its own."""

import os
import subprocess
import sys

import pytest
from helpers import ROOT, write

MANIFEST = "file\nmodels/a/config.json\nmodels/b/config.json\n"
READS_DATA = """
import pytest
from real_data import RealData

@pytest.fixture(scope="module")
def models():
    return RealData() / "models"

def test_file():
    assert (RealData().within("models") / "a/config.json").read_text() == "real"

def test_folder(models):
    assert len(list(models.iterdir())) == 2

def test_folder_again(models):
    assert models.is_dir()

def test_table():
    assert (RealData() / "serving.csv").read_text() == "real"
"""


def run_pytest(source, status, strict="ON"):
    for name in ("field_tables.py", "helpers.py", "real_data.py", "strict_skips.py"):
        write(f"clone/tests/{name}", (ROOT / "tests" / name).read_bytes())
    write("clone/scripts/test-data.csv", MANIFEST)
    write("clone/tests/test_it.py", source)
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-ra", "--no-fold-skipped", "-p", "strict_skips"],
        cwd="clone/tests",
        env={**os.environ, "KERNWRIGHT_STRICT": strict, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def skips(output):
    lines = [line for line in output.splitlines() if line.startswith("SKIPPED")]
    return dict(line.partition("::")[2].split(" - Skipped: ") for line in lines)


def test_a_clone_passes_and_lists_what_it_lacks():
    fetchable = "which scripts/fetch-test-data downloads"
    assert skips(run_pytest(READS_DATA, status=0)) == {
        "test_file": f"needs models/a/config.json, {fetchable}",
        "test_folder": f"needs models/a/config.json and 1 more, {fetchable}",
        "test_folder_again": f"needs models/a/config.json and 1 more, {fetchable}",
        "test_table": "needs serving.csv, a table that only the maintainers have",
    }


def test_a_partial_download_runs_the_tests_that_it_can():
    write("clone/build/test-data/models/a/config.json", "real")
    found = skips(run_pytest(READS_DATA, status=0))
    assert list(found) == ["test_folder", "test_folder_again", "test_table"]
    assert found["test_folder"].startswith("needs models/b/config.json, ")


def test_a_complete_set_must_be_complete():
    write("shared/data/models/a/config.json", "real")
    write("shared/data/models/b/config.json", "real")
    assert "shared/data lacks serving.csv" in run_pytest(READS_DATA, status=1)
    write("shared/data/serving.csv", "real")
    assert "4 passed" in run_pytest(READS_DATA, status=0)


def test_a_name_that_the_manifest_lacks_is_no_skip():
    source = "from real_data import RealData\ndef test_it():\n    RealData() / 'model'\n"
    assert "test-data.csv does not list model" in run_pytest(source, status=1)


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("def test_it():\n    pytest.skip('no Slurm')", 1),
        ("@pytest.mark.skip\ndef test_it():\n    pass", 1),
        ("@pytest.mark.xfail\ndef test_it():\n    assert False", 1),
        ("pytest.importorskip('no_such_module')", 2),
    ],
    ids=["call", "mark", "expected failure", "whole file"],
)
def test_any_other_skip_fails_only_in_ci(source, status):
    source = f"import pytest\n{source}\n"
    write("clone/tests/test_other.py", "def test_other():\n    pass\n")
    assert "A skip is a failure in CI" in run_pytest(source, status)
    assert "1 passed" in run_pytest(source, status=0, strict="OFF")
