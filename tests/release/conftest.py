"""scripts/release runs these checks on what it has made, once for each architecture."""

from pathlib import Path

import pytest
from helpers import ROOT, tool


def pytest_addoption(parser):
    parser.addoption("--release", help="the folder with the archives and wheels")
    parser.addoption("--architecture", help="x86_64 or aarch64")
    parser.addoption("--build", help="the CMake folder that the program was linked in")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def architecture(pytestconfig):
    return pytestconfig.getoption("architecture")


@pytest.fixture(scope="session")
def build(pytestconfig):
    return ROOT / pytestconfig.getoption("build")


@pytest.fixture(scope="session")
def wheel(pytestconfig, architecture):
    (path,) = Path(pytestconfig.getoption("release")).glob(f"kernwright-*_{architecture}.whl")
    return path


@pytest.fixture(scope="session")
def unpacked(pytestconfig, architecture, tmp_path_factory):
    """The archive's folder, as a user gets it."""
    name, folder = f"kernwright-linux-{architecture}", tmp_path_factory.mktemp("archive")
    tool("tar", "-xzf", Path(pytestconfig.getoption("release"), f"{name}.tar.gz"), "-C", folder)
    return folder / name
