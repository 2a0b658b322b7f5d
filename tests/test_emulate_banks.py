"""LDS cycles against published measurements, and which conflicts are worth a warning."""

import numpy as np
import pytest
from emulate_helpers import emulate
from helpers import BINARY, pick, write
from lds_conflicts import (
    TUTORIAL_READS,
    Probe,
    count,
    instruction_text,
    probe_kernel,
    tutorial_cycles,
)
from traffic_helpers import TRAFFIC_SOURCE, line_marked, line_of


def groups_of(text):
    """ "0-3,20-23 4-7,16-19" gives two lists of eight lanes."""
    groups = [[part.split("-") for part in group.split(",")] for group in text.split()]
    return [[n for low, high in group for n in range(int(low), int(high) + 1)] for group in groups]


# The groups of lanes 0 to 31, as published. On CDNA those of lanes 32 to 63 are the same.
BY_32 = groups_of("0-31")
BY_16 = groups_of("0-15 16-31")
BY_8 = groups_of("0-7 8-15 16-23 24-31")
INTERLEAVED_8 = groups_of("0-3,20-23 4-7,16-19 8-11,28-31 12-15,24-27")
INTERLEAVED_16 = groups_of("0-3,12-15,20-27 4-11,16-19,28-31")
PUBLISHED = [
    ("gfx942", "ds_read_b32", 32, BY_32),
    ("gfx942", "ds_read_b64", 32, BY_16),
    ("gfx942", "ds_read_b128", 32, INTERLEAVED_8),
    ("gfx942", "ds_write_b32", 32, BY_32),
    ("gfx942", "ds_write_b128", 32, BY_8),
    ("gfx950", "ds_read_b64", 64, BY_32),
    ("gfx950", "ds_read_b96", 32, INTERLEAVED_8),
    ("gfx950", "ds_read_b128", 64, INTERLEAVED_16),
    ("gfx950", "ds_write_b64", 32, BY_16),
    ("gfx1100", "ds_read_b32", 32, BY_32),
    ("gfx1100", "ds_read_b64", 32, BY_16),
    ("gfx1100", "ds_read_b128", 32, INTERLEAVED_8),
    ("gfx1201", "ds_read_b32", 32, BY_32),
    ("gfx1201", "ds_read_b64", 32, BY_16),
    ("gfx1201", "ds_read_b128", 32, BY_8),
]


def costs(arch, *probes):
    rows = count(BINARY, arch, probes)
    return [pick(row, "lds_cycles", "fewest_lds_cycles", "worst_conflict_ways") for row in rows]


def strided(instruction, stride, start=0):
    return Probe(instruction, {lane: start + lane * stride for lane in range(64)})


def expected_cost(offsets, words, banks, groups):
    ways = []
    for group in groups:
        asked = {offsets[n] // 4 + i for n in group if n in offsets for i in range(words)}
        if asked:
            ways.append(np.bincount([word % banks for word in asked]).max())
    return sum(ways), len(ways), max(ways)


@pytest.mark.parametrize(
    ("arch", "mnemonic", "banks", "groups"), PUBLISHED, ids=lambda x: str(x)[:13]
)
def test_cycles_follow_the_published_groups(arch, mnemonic, banks, groups):
    if arch.startswith("gfx9"):
        groups = groups + [[lane + 32 for lane in group] for group in groups]
    lanes = sum(map(len, groups))
    words = int(mnemonic.rpartition("b")[2]) // 32
    alignment = 16 if words == 3 else 4 * words
    random = np.random.default_rng(1)
    patterns = [{0: 0, lane: 256} for lane in range(1, lanes)]
    for places in (4, 64, 2048) * 60:
        active = random.permutation(lanes)[: random.choice([3, lanes // 2, lanes])]
        patterns.append({int(lane): alignment * int(random.integers(places)) for lane in active})
    # What is remembered of a pattern must hold wherever it is shifted to.
    patterns += [{lane: at + 48 for lane, at in offsets.items()} for offsets in patterns[-20:]]
    probes = [Probe(instruction_text(mnemonic), offsets) for offsets in patterns]
    assert costs(arch, *probes) == [expected_cost(p, words, banks, groups) for p in patterns]


def test_the_layouts_of_the_gluon_tutorials_take_their_measured_cycles():
    assert tutorial_cycles(BINARY) == {name: read[1] for name, read in TUTORIAL_READS.items()}


def test_each_address_of_a_pair_is_served_by_itself():
    pair = "ds_read2_b64 v[4:7], v1 offset1:16"  # Both addresses of a lane are in the same banks.
    assert costs("gfx942", strided(pair, 8), strided(pair, 16)) == [(8, 8, 1), (16, 8, 2)]


def test_lanes_share_a_word_unless_they_update_it():
    probes = [
        strided("ds_read_b32 v4, v1", 0),
        strided("ds_write_b32 v1, v0", 0),
        strided("ds_read_u8 v4, v1", 1),
        strided("ds_add_u32 v1, v0", 0),
        strided("ds_add_u32 v1, v0", 4),
    ]
    assert costs("gfx942", *probes) == [(2, 2, 1), (2, 2, 1), (2, 2, 1), (64, 2, 32), (2, 2, 1)]


def test_a_transposed_read_has_the_groups_of_a_plain_one():
    read = "ds_read_b64_tr_b16 v[4:5], v1"
    assert costs("gfx950", strided(read, 8), strided(read, 32)) == [(2, 2, 1), (8, 2, 4)]


def test_misaligned_lanes_take_turns_on_gfx950():
    read = instruction_text("ds_read_b128")
    assert costs("gfx950", strided(read, 16), strided(read, 16, start=4)) == [(4, 4, 1), (64, 4, 1)]


@pytest.mark.parametrize(
    ("arch", "mnemonic", "is_assumed"),
    [
        ("gfx942", "ds_read_b128", False),
        ("gfx90a", "ds_read_b128", True),
        ("gfx950", "ds_read_b32", True),
        ("gfx1100", "ds_read_b64", False),
        ("gfx1100", "ds_write_b64", True),
        ("gfx1151", "ds_read_b64", True),
    ],
)
def test_unpublished_groups_are_marked(arch, mnemonic, is_assumed):
    (row,) = count(BINARY, arch, [Probe(instruction_text(mnemonic), {0: 0})])
    assert row["lds_groups_assumed"] is is_assumed


def test_a_load_to_lds_counts_in_both_memories():
    load = strided("s_mov_b32 m0, 0\ns_nop 0\nglobal_load_lds_dword v1, s[6:7]", 8)
    (row,) = count(BINARY, "gfx942", [load])
    assert pick(row, "lds_cycles", "fewest_lds_cycles") == (2, 2)
    assert pick(row, "cache_lines", "fewest_cache_lines") == (4, 2)


@pytest.mark.parametrize(
    ("arch", "stride", "words"),
    [
        ("gfx942", 32, "2-way bank conflicts"),
        ("gfx90a", 32, None),  # Under other groups than the assumed ones there might be none.
        ("gfx90a", 64, "its lane groups are assumed"),
        ("gfx950", 20, "not aligned"),
    ],
)
def test_a_warning_says_no_more_than_is_known(arch, stride, words):
    source = write("k.s", probe_kernel(arch, [strided(instruction_text("ds_read_b128"), stride)]))
    offsets = stride * np.arange(64, dtype=np.uint32)
    findings = emulate(source, offsets, "zeros:u8:4", workgroup_size=64).findings
    assert [words in finding["message"] for finding in findings] == ([True] if words else [])


@pytest.mark.parametrize(("kernel", "pitch"), [("rows", 128), ("wide_rows", 512)])
def test_a_conflict_is_reported_once_and_the_advice_mends_it(traffic_findings, kernel, pitch):
    (finding,) = traffic_findings(kernel)
    assert pick(finding, "id", "severity") == ("bank_conflicts", "warning")
    assert line_of(finding) == line_marked(TRAFFIC_SOURCE, "lane for each row")
    assert f"With 16 bytes of padding after every {pitch}" in finding["suggestion"]
    assert traffic_findings(f"padded_{kernel}") == []


def test_conflicts_that_are_a_small_part_of_the_work_are_not_reported(traffic_findings):
    assert traffic_findings("rows_before_long_work") == []


def test_atomics_on_one_word_get_their_own_advice(traffic_findings):
    (finding,) = traffic_findings("one_counter")
    assert line_of(finding) == line_marked(TRAFFIC_SOURCE, "count")
    assert "assumed" in finding["message"]
    assert "Combine their values" in finding["suggestion"]
    assert traffic_findings("one_counter", np.arange(2048, dtype=np.int32) % 64) == []
