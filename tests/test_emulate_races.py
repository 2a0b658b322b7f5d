"""`lds_race`: bytes of LDS that two waves use with no wait and barrier between."""

import random
import re

import pytest
from check_helpers import BUFFER, assembly_reports, marked, reports, summary, wave_size
from helpers import ROOT, compile_hip

TARGETS = ["gfx90a", "gfx950", "gfx1100", "gfx1201"]
WAIT = "s_waitcnt lgkmcnt(0)\n"
SYNC = WAIT + "s_barrier\n"


def by_wave(arch, *bodies):
    """Wave i runs bodies[i], with its lane's number in v0 and four times that in v1."""
    size = wave_size(arch)
    text = f"s_nop 0\nv_readfirstlane_b32 s6, v0\nv_and_b32 v0, {size - 1}, v0\nv_lshlrev_b32 v1, 2, v0\n"
    for wave, body in enumerate(bodies):
        text += f"s_cmp_eq_u32 s6, {wave * size}\ns_cbranch_scc0 .Lafter{wave}\n"
        text += f"{body}\ns_endpgm\n.Lafter{wave}:\n"
    return text


def races(arch, *bodies, **options):
    found = assembly_reports(by_wave(arch, *bodies), arch, waves=len(bodies), **options)
    return [report for report in found if report.severity != "note"]


def check(*bodies, arch="gfx942"):
    """The marked lines are reported, whichever wave runs first. Returns the first order's reports."""
    found, backwards = races(arch, *bodies), races(arch, *reversed(bodies))
    assert summary(found) == summary(backwards) == marked("\n".join(bodies), "lds_race")
    return found


WRITE = "ds_write_b32 v1, v0\n"
READ = "ds_read_b32 v2, v1"


@pytest.mark.parametrize("arch", TARGETS)
@pytest.mark.parametrize(
    "bodies",
    [
        (WRITE, READ + " ; error"),
        (WRITE + SYNC, SYNC + READ),
        (WRITE + "s_barrier", SYNC + READ + " ; warning"),
        (WRITE + "s_barrier\n" + SYNC, SYNC + SYNC + READ),
        (WRITE + "s_barrier\ns_barrier", SYNC + SYNC + READ + " ; warning"),
        (SYNC + WRITE + SYNC, SYNC + READ + " ; error\n" + SYNC),
        (READ + "\n" + SYNC, SYNC + WRITE),
        (READ + "\ns_barrier", SYNC + "ds_write_b32 v1, v0 ; warning"),
        (READ, READ, READ),
        (WRITE + READ, "ds_write_b32 v1, v0 offset:256\nds_read_b32 v2, v1 offset:256"),
        # A wave that has ended has finished its writes by the next barrier.
        (WRITE, SYNC + READ),
    ],
)
def test_a_wait_and_a_barrier_order_two_waves(arch, bodies):
    check(*bodies, arch=arch)


@pytest.mark.parametrize("arch", TARGETS)
def test_a_report_names_both_parties_and_its_suggestion_works(arch):
    write, read = "ds_write_b32 v1, v0 offset:16\n", READ + " ; error"
    for bodies, waves in (((write, read), (1, 0)), ((read, write), (0, 1))):
        (report,) = races(arch, *bodies)
        parties = (report.evidence["wave"], report.evidence["other_wave"])
        assert (parties, report.evidence["lane"], report.other) == (waves, 4, write.strip())
        assert "reads byte 16 of LDS" in report.message
    assert races(arch, write + report.mend, f"{report.mend}\n{read}") == []

    (report,) = check(write + "s_barrier", SYNC + READ + " ; warning", arch=arch)
    assert "LLVM omits that wait" in report.suggestion
    assert races(arch, f"{write}{report.mend}\ns_barrier", SYNC + read) == []


def test_one_lost_wait_is_one_report():
    reads = "".join(f"\nds_read_b32 v2, v1 offset:{256 * i}" for i in range(1, 4))
    writes = "".join(f"ds_write_b32 v1, v0 offset:{256 * i}\n" for i in range(4))
    check(writes + "s_barrier", SYNC + READ + " ; warning" + reads)


@pytest.mark.parametrize(
    "bodies",
    [
        ("ds_write_b8 v1, v0 offset:1", "ds_write_b16 v1, v1 offset:2\nds_read_u8 v2, v1"),
        ("ds_write_b8 v1, v0 offset:1", "ds_read_u16 v2, v1 ; error"),
        ("ds_write2_b32 v1, v0, v0 offset1:200", "ds_read_b32 v2, v1 offset:1000 ; error"),
        ("ds_write2_b32 v1, v0, v0 offset1:200", "ds_read_b32 v2, v1 offset:400"),
        ("s_mov_b64 exec, 0x55\n" + WRITE, "s_mov_b64 exec, 0xaa\n" + READ),
        ("ds_add_u32 v1, v0", "ds_max_u32 v1, v0", "ds_add_rtn_u32 v2, v1, v0"),
        ("ds_add_u32 v1, v0", READ + " ; error"),
        (WRITE, "ds_bpermute_b32 v2, v1, v0"),
    ],
)
def test_races_go_by_bytes_and_spare_atomics(bodies):
    check(*bodies)


def test_one_lost_barrier_is_a_few_reports():
    reads = "".join(f"{READ} offset:{256 * i}\n" for i in range(12))
    writes = "".join(f"ds_write_b32 v1, v0 offset:{256 * i}\n" for i in range(12))
    for bodies in ((writes, reads), (reads, writes)):
        assert [report.line for report in races("gfx942", *bodies)] == reads.splitlines()[:4]


def put(value):
    return f"v_mov_b32 v3, {value}\nds_write_b32 v1, v3\n"


@pytest.mark.parametrize(
    ("bodies", "is_race"),
    [
        ((put(5), put(5), put(5)), False),
        ((put(5) + READ, put(5) + READ), False),
        ((put(5), put(5), READ), True),
        ((put(5), put(7)), True),
        ((put(5) + put(7), put(7)), True),
        ((put(5), put(5) + put(7)), True),
        ((put(5), "ds_or_b32 v1, v0"), True),
        # That the byte already holds one of the two values hides nothing.
        ((put(5) + SYNC + put(5), SYNC + put(7)), True),
    ],
)
def test_waves_may_all_store_one_value(bodies, is_race):
    for order in (bodies, bodies[::-1]):
        assert {report.severity for report in races("gfx942", *order)} == (
            {"error"} if is_race else set()
        )


SIGNAL, AWAIT = "s_barrier_signal -1\n", "s_barrier_wait -1\n"


@pytest.mark.parametrize(
    "bodies",
    [
        (WRITE + WAIT + SIGNAL + AWAIT, SIGNAL + AWAIT + READ),
        (WRITE + WAIT + SIGNAL + AWAIT, SIGNAL + READ + " ; error\n" + AWAIT),
        (WRITE + SIGNAL + WAIT + AWAIT, SIGNAL + AWAIT + READ + " ; warning"),
        (SIGNAL + WRITE + WAIT + AWAIT, SIGNAL + AWAIT + READ + " ; error"),
        (SIGNAL + WRITE + WAIT + AWAIT + SYNC, SYNC + SYNC + READ),
    ],
)
def test_a_split_barrier_orders_what_precedes_the_signal_and_follows_the_wait(bodies):
    check(*bodies, arch="gfx1201")


def test_a_load_to_lds_is_awaited_on_vmcnt():
    loads = "".join(
        f"s_mov_b32 m0, {start}\ns_nop 0\nglobal_load_lds_dword v1, s[4:5]\n" for start in (0, 256)
    )
    (report,) = check(loads + SYNC, SYNC + READ + " ; error")
    assert report.mend == "s_waitcnt vmcnt(1)"
    check(f"{loads}{report.mend}\n{SYNC}", f"{SYNC}{READ}\n{READ} offset:256 ; error")


def test_workgroups_do_not_race_with_each_other():
    assert races("gfx942", READ + "\n" + SYNC + SYNC, SYNC + SYNC + WRITE, grid=40) == []


SET_FLAG = "v_mov_b32 v4, 0\nv_mov_b32 v5, 1\nds_write_b32 v4, v5 offset:1024\n"
LOOK = (
    "v_mov_b32 v4, 0\n.Llook:\nds_read_b32 v5, v4 offset:1024{}\n"
    + WAIT
    + "v_cmp_ne_u32 vcc, 1, v5\n"
)


def test_a_loop_that_waits_for_a_flag_orders_what_follows():
    check(WRITE + SET_FLAG, LOOK.format("") + "s_cbranch_vccnz .Llook\n" + READ)


def test_a_flag_orders_nothing_beyond_the_next_barrier():
    waits = LOOK.format("") + "s_cbranch_vccnz .Llook\n"
    check(SET_FLAG + SYNC + WRITE, waits + SYNC + READ + " ; error")


def test_a_read_that_is_not_repeated_is_no_flag():
    look = LOOK.format(" ; error")
    check(SET_FLAG, look + "s_cbranch_vccnz .Lend\ns_nop 0\n.Lend:")
    check(SET_FLAG, look + "s_cmp_eq_u32 s6, 1\ns_cbranch_scc1 .Llook")
    check(SET_FLAG, look + "s_cbranch_vccz .Lend\ns_barrier\ns_branch .Llook\n.Lend:")


def test_a_tested_atomic_may_order_what_follows():
    """As where the last wave to arrive reads what all have written."""
    arrive = "v_mov_b32 v4, 0\nv_mov_b32 v5, 1\nds_add_rtn_u32 v5, v4, v5 offset:1024\n" + WAIT
    tested = arrive + "v_cmp_eq_u32 vcc, 64, v5\n"
    for body, severity in ((arrive, "error"), (tested, "warning")):
        assert [report.severity for report in races("gfx942", WRITE + body, body + READ)] == [
            severity
        ]


FLAGS = ROOT / "tests/inputs/flags.hip"


@pytest.mark.parametrize(
    ("arch", "level"),
    [("gfx942", f"-O{level}") for level in range(4)]
    + [("gfx90a", "-O0"), ("gfx1100", "-O3"), ("gfx1201", "-O0"), ("gfx1201", "-O2")],
)
def test_only_a_word_that_is_waited_for_is_a_flag(arch, level):
    code = compile_hip("k.co", arch, level, "-gline-tables-only", "-w", source=FLAGS)
    expected = {}
    for text in re.split(r"^(?:KERNEL|HAND_OVER)\(", FLAGS.read_text(), flags=re.MULTILINE)[1:]:
        lines = re.findall(r"^ *(.*  // (error|warning))$", text, re.MULTILINE)
        expected[re.match(r"\w+", text)[0]] = {("lds_race", kind, line) for line, kind in lines}
    assert len(expected) == 22
    for writer in (0, 192):
        found = {
            kernel: set(summary(reports(code, BUFFER, writer, threads=256, kernel=kernel)))
            for kernel in expected
        }
        assert found == expected


def test_only_an_update_that_races_with_itself_is_told_to_be_atomic():
    def suggestions(read):
        body = f"s_nop 0\n{read}\n{WAIT}v_add_u32 v2, 1, v2\nds_write_b32 v3, v2"
        found = assembly_reports(body, waves=2)
        return {"atomicAdd" in report.suggestion for report in found}

    assert suggestions("v_and_b32 v3, 0xfc, v1\nds_read_b32 v2, v3") == {True}
    # Each thread adds its neighbour's element to its own, which does need a barrier.
    scan = "v_mov_b32 v3, v1\nds_read_b32 v4, v3 offset:4\nds_read_b32 v2, v3"
    assert suggestions(scan) == {False}


ACCESSES = {  # The bytes of each lane, and the instruction.
    "read": [(1, "ds_read_u8 v4, v2"), (4, "ds_read_b32 v4, v2"), (16, "ds_read_b128 v[4:7], v2")],
    "write": [
        (2, "ds_write_b16 v2, v8"),
        (8, "ds_write_b64 v2, v[8:9]"),
        (16, "ds_write_b128 v2, v[8:11]"),
    ],
}


def random_wave(generator, wave, intervals):
    """Its code, and for each access the kind, the bytes, and the intervals in which it may happen."""
    code = "".join(f"v_mov_b32 v{8 + i}, {0x01010101 * (wave + 1)}\n" for i in range(4))
    accesses, outstanding = [], []
    for interval in range(intervals):
        for _ in range(2):
            kind = generator.choice(list(ACCESSES))
            size, instruction = generator.choice(ACCESSES[kind])
            stride, lanes = size * generator.randint(1, 3), generator.getrandbits(12)
            start = size * generator.randrange(15000 // size)
            code += f"s_mov_b64 exec, {lanes}\nv_mul_u32_u24 v2, {stride}, v0\n{instruction} offset:{start}\n"
            active = [lane for lane in range(12) if lanes >> lane & 1]
            touched = {start + stride * lane + i for lane in active for i in range(size)}
            accesses.append((kind, touched, set()))
            outstanding.append(accesses[-1])
        for _, _, during in outstanding:
            during.add(interval)
        left = generator.choice([0, 0, 1, 3])
        outstanding = outstanding[max(0, len(outstanding) - left) :]
        code += f"s_waitcnt lgkmcnt({left})\ns_barrier\n"
    for _, _, during in outstanding:
        during.add(intervals)
    return code, accesses


def test_random_kernels_against_a_comparison_of_every_pair():
    verdicts = []
    for seed in range(80):
        generator = random.Random(seed)
        waves = [random_wave(generator, wave, intervals=3) for wave in range(3)]
        is_race = any(
            "write" in (kind, other_kind) and touched & other_touched and during & other_during
            for i, (_, accesses) in enumerate(waves)
            for _, other_accesses in waves[:i]
            for kind, touched, during in accesses
            for other_kind, other_touched, other_during in other_accesses
        )
        found = races("gfx942", *(code for code, _ in waves), lds=16384)
        assert {report.id for report in found} == ({"lds_race"} if is_race else set()), seed
        verdicts.append(is_race)
    assert 20 < sum(verdicts) < 60
