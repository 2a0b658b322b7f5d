"""Keeps each test from the user's settings and files. The GPU suite loads this plugin too."""

import os

import pytest
from helpers import BINARY

os.environ.update(
    KERNWRIGHT_BINARY=str(BINARY),
    KERNWRIGHT_NVDISASM="none",
    XDG_CONFIG_HOME="/nonexistent",
    TRITON_DEFAULT_FP_FUSION="1",
)
for name in ("COLUMNS", "NO_COLOR", "KERNWRIGHT_GPUS"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in ("cache", "config", "data", "state"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(tmp_path / f"xdg-{kind}"))
    monkeypatch.setenv("KERNWRIGHT_LOCK_DIR", str(tmp_path / "locks"))
