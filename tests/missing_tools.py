"""A plugin that skips the tests which need what only Debian's packages give.

scripts/test loads it on the routes that have no apt. servers.py skips for a missing server.
"""

import shutil

import pytest
from helpers import ROOT


def reasons_by_fixture():
    reasons = {}
    if not (ROOT / "build/inputs/rocrand/librocrand.so").exists():
        reasons["rocrand"] = "Debian's rocRAND comes only through apt"
    if not shutil.which("chromium"):
        reasons["browser"] = "Chromium is not installed"
    return reasons


def pytest_collection_modifyitems(items):
    reasons = reasons_by_fixture()
    for item in items:
        if item.get_closest_marker("packaging"):
            item.add_marker(pytest.mark.skip(reason="packaging needs Debian's static libraries"))
        for name in reasons.keys() & item.fixturenames:
            item.add_marker(pytest.mark.skip(reason=reasons[name]))
