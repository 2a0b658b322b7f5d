"""Runs the program and returns its JSON."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any, Union

from kernwright.hooks import find_binary

PathLike = Union[str, "os.PathLike[str]"]

_WRONG_USAGE = 2
_INPUT_FAILED = 3


class UsageError(ValueError):
    """An argument was wrong, such as a mistyped field in a filter."""


class InputError(RuntimeError):
    """An input or the environment failed. `partial` holds whatever could be read."""

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial


class Repeated(tuple[object, ...]):
    """The values of an option that is given once for each."""


def run(
    command: str,
    options: Mapping[str, object],
    paths: Sequence[PathLike] = (),
    *,
    texts: Sequence[str] = (),
    lists_problems: bool = True,
) -> Any:
    """`options` are named as the flags are. Unless the result lists its problems, they raise."""
    words = [find_binary(), *command.split(), "--json"]
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value == "":
            raise UsageError(f"{name} is empty")
        elif isinstance(value, Repeated):
            words += [f"{flag}={item}" for item in value]
        elif isinstance(value, Mapping):
            words += [f"{flag}={key}={item}" for key, item in value.items()]
        elif isinstance(value, range) and len(value) > 1 and value.step > 0:
            # Spelled out, a long one would be more than an argument can hold.
            words.append(f"{flag}={value[0]}:{value[-1]}:{value.step}")
        elif isinstance(value, (list, tuple, range)):
            words.append(f"{flag}={','.join(map(str, value))}")
        elif value is not None and value is not False:
            # Joined by "=", a value that starts with a dash stays a value.
            words.append(f"{flag}={value}")
    # With a folder in front, no path can be taken for an option or for standard input.
    names = [os.fspath(path) for path in paths]
    words += [os.path.join(".", name) if name.startswith(("-", "[")) else name for name in names]
    words += ["--", *texts] if texts else []
    result = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    message = result.stderr.decode(errors="replace").strip().removeprefix("kernwright: ")
    if result.returncode == _WRONG_USAGE:
        raise UsageError(message)
    if result.returncode < 0 or not result.stdout:
        raise InputError(message or f"kernwright ended with status {result.returncode}")
    found = json.loads(result.stdout)
    del found["schema_version"]
    if result.returncode == _INPUT_FAILED and not lists_problems:
        raise InputError(message, found)
    return found
