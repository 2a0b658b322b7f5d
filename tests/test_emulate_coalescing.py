"""The cache lines of global accesses, and which accesses are worth a warning."""

import numpy as np
import pytest
from helpers import BINARY, pick
from lds_conflicts import Probe, count
from traffic_helpers import TRAFFIC_SOURCE, line_marked, line_of

ACCESSES = {
    "global_load_ubyte v4, v1, s[6:7]": 1,
    "global_store_short v1, v0, s[6:7]": 2,
    "global_load_dword v4, v1, s[6:7]": 4,
    "global_load_dwordx3 v[4:6], v1, s[6:7]": 12,
    "global_load_dwordx4 v[4:7], v1, s[6:7]": 16,
}


def expected_lines(offsets, width, line_bytes):
    asked = {start + i for start in offsets.values() for i in range(width)}
    return len({byte // line_bytes for byte in asked}), -(-len(asked) // line_bytes)


@pytest.mark.parametrize(
    ("arch", "lanes", "line_bytes"),
    [("gfx90a", 64, 64), ("gfx942", 64, 128), ("gfx950", 64, 128), ("gfx1201", 32, 128)],
)
def test_lines_are_those_of_the_distinct_bytes(arch, lanes, line_bytes):
    random = np.random.default_rng(2)
    probes = []
    for instruction, width in ACCESSES.items():
        for stride in (0, width, -width, 2 * width, 4096):
            for start in (300_032, 300_036, 300_160, 300_220):
                probes.append(Probe(instruction, {n: start + n * stride for n in range(lanes)}))
        for span in (40, 1000, 100_000) * 8:
            active = random.permutation(lanes)[: random.choice([1, 20, lanes])]
            probes.append(Probe(instruction, {int(n): int(random.integers(span)) for n in active}))
    counted = [
        pick(row, "cache_lines", "fewest_cache_lines") for row in count(BINARY, arch, probes)
    ]
    assert counted == [
        expected_lines(p.offsets, ACCESSES[p.instruction], line_bytes) for p in probes
    ]


@pytest.mark.parametrize(
    ("kernel", "comment", "stride"),
    [
        ("read_column", "column", "1,024"),
        ("walk_own_row", "own row", 256),
        ("one_field", "field", 128),
    ],
)
def test_a_strided_access_is_reported_on_its_line(traffic_findings, kernel, comment, stride):
    (finding,) = traffic_findings(kernel)
    assert pick(finding, "id", "severity") == ("uncoalesced_access", "warning")
    assert line_of(finding) == line_marked(TRAFFIC_SOURCE, comment)
    assert f"{stride} bytes apart" in finding["message"]


@pytest.mark.parametrize(
    "kernel", ["read_row", "all_fields", "short_tile_rows", "column_after_long_work"]
)
def test_good_accesses_and_trifles_are_not_reported(traffic_findings, kernel):
    assert traffic_findings(kernel) == []


def test_a_gather_is_not_reported_since_no_order_of_lanes_would_mend_it(traffic_findings):
    indexes = np.random.default_rng(3).permutation(65536).astype(np.int32)
    assert traffic_findings("look_up", indexes) == []
