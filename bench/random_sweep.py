"""Random programs, compiled by clang for each emulated family and for the host, must agree.

The programs are those of tests/random_programs.py, of which the tests run a few. Every check of the
emulator is on, and an error counts as a failure. Exits 1 if there is one.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from accuracy import DEFAULT_PROGRAM

BATCH_SIZE = 10

# Each batch takes the next of these.
LEVELS = ["-O3", "-O2", "-O3", "-Os", "-O3", "-O1", "-O2", "-O3", "-O2", "-O0"]


def run_batch(first_seed: int, only: list[str]) -> tuple[int, list[str]]:
    """The number of launches, and what went wrong."""
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
    from instruction_rig import MACHINES
    from random_programs import Batch

    level = LEVELS[first_seed // BATCH_SIZE % len(LEVELS)]
    machines = [machine for machine in MACHINES if not only or str(machine) in only]
    with tempfile.TemporaryDirectory() as folder:
        batch = Batch(range(first_seed, first_seed + BATCH_SIZE), Path(folder))
        complaints = [text for machine in machines for text in batch.complaints(machine, level)]
    return BATCH_SIZE * len(machines), complaints


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=DEFAULT_PROGRAM)
    parser.add_argument("--count", type=int, default=1000, help="of programs, in tens")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", action="append", default=[], help="such as gfx1100-wave32")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ["KERNWRIGHT_TEST_BINARY"] = str(options.program.resolve())
    firsts = range(options.first_seed, options.first_seed + options.count, BATCH_SIZE)
    launches = failures = 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for count, complaints in pool.map(partial(run_batch, only=options.only), firsts):
            launches += count
            failures += len(complaints)
            for complaint in complaints:
                print(complaint, flush=True)
    print(f"{len(firsts) * BATCH_SIZE} programs, {launches} launches, {failures} failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
