"""With KERNWRIGHT_STRICT=ON a skip is a failure, unless it is for data that a clone lacks."""

import os

import pytest
from real_data import MissingData


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("KERNWRIGHT_STRICT") == "ON":
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
        # pytest does not count a failure that is marked as expected.
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(call):
    report = yield
    if call.excinfo is not None and call.excinfo.errisinstance(MissingData):
        path, line, _ = report.longrepr
        report.longrepr = (path, line, f"Skipped: {call.excinfo.value}")  # Not the class's name.
    else:
        _fail_if_skipped(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    """A whole file can skip as it is imported."""
    report = yield
    _fail_if_skipped(report)
    return report
