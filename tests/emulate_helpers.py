"""Runs `kernwright emulate` on arrays, and gives back its report and what the arrays became."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from helpers import run


@dataclass
class Emulated:
    report: dict
    buffers: dict  # By the argument's number.

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def ids(self):
        return [finding["id"] for finding in self.findings]

    @property
    def errors(self):
        return [finding for finding in self.findings if finding["severity"] == "error"]


def _size(size):
    return ",".join(map(str, size)) if isinstance(size, tuple) else size


def emulate(
    path, *arguments, grid=1, workgroup_size=None, kernel=None, flags=(), status=0, **options
):
    """An argument is an array, or whatever `--arg` takes. `options` go to subprocess.run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words = [f"--grid={_size(grid)}", f"--save={folder / 'saved'}", *flags]
        if workgroup_size is not None:
            words.append(f"--workgroup-size={_size(workgroup_size)}")
        if kernel is not None:
            words.append(f"--kernel={kernel}")
        for number, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                np.save(folder / f"{number}.npy", argument)
                argument = folder / f"{number}.npy"
            words.append(f"--arg={argument}")
        printed = run("emulate", path, "--json", *words, status=status, **options).stdout
        saved = {
            int(file.stem.removeprefix("arg")): np.load(file)
            for file in folder.glob("saved/arg*.npy")
        }
    return Emulated(json.loads(printed), saved)


def pointer_arguments(count):
    """The `metadata` of helpers.assembly, for a kernel that takes so many pointers."""
    arguments = [
        f"{{.offset: {8 * number}, .size: 8, .value_kind: global_buffer, .address_space: global}}"
        for number in range(count)
    ]
    return {"args": f"[{', '.join(arguments)}]", "kernarg_segment_size": 8 * count}
