"""Runs a whole suite of Triton tests in the emulator, with no change to the tests.

    pytest -p kernwright.pytest_plugin --emulate gfx942

The block starts before tests are collected, since many ask for the device as they are imported.
"""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from kernwright._emulation import Emulation, emulate


class _ForgetLaunches:
    """A long suite would otherwise keep the result of every launch."""

    def __init__(self, emulation: Emulation) -> None:
        self._emulation = emulation

    def pytest_runtest_logfinish(self) -> None:
        self._emulation.launches.clear()


def pytest_addoption(parser: Any) -> None:
    description = "run Triton kernels on the CPU as this AMD architecture or GPU, such as gfx942"
    parser.addoption("--emulate", metavar="TARGET", help=description)


def pytest_load_initial_conftests(early_config: Any) -> None:
    target = early_config.known_args_namespace.emulate
    if target is None:
        return
    stack = ExitStack()
    early_config.add_cleanup(stack.close)
    early_config.pluginmanager.register(_ForgetLaunches(stack.enter_context(emulate(target))))
