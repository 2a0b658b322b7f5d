import json
import random

import pytest
from helpers import run, write
from input_helpers import ncu_csv


@pytest.mark.parametrize("seed", range(5))
def test_launches_pair_with_the_nearest_size_that_is_left(seed):
    """Against the rule, worked out by comparing every pair. A launch's time tells its grid."""
    grids = random.Random(seed).sample(range(1, 200), 70)
    old, new = grids[:30], grids[30:]

    def distance(a, b):
        return max(a / b, b / a)

    expected, left = set(), list(new)
    for grid in sorted(old, key=lambda a: min(distance(a, b) for b in new)):
        partner = min(left, key=lambda b: distance(grid, b))
        left.remove(partner)
        expected.add((grid, partner))

    def report_of(name, sizes):
        text = ncu_csv(sizes)
        for size in sizes:
            text = text.replace("10.25", f"{size}.00", 1)
        return write(name, text)

    found = json.loads(run("diff", "--json", report_of("old", old), report_of("new", new)).stdout)
    pairs = [pair for pair in found["launches"] if pair["paired_by"] == "nearest size"]
    assert {(pair["old_us"], pair["new_us"]) for pair in pairs} == expected
