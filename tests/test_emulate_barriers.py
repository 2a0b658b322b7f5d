"""`deadlock` for barriers that not every wave reaches, and all four checks of ordering on HIP."""

import re

import numpy as np
import pytest
from check_helpers import BUFFER, SYNCHRONISATION, assembly_reports, marked, reports, summary
from helpers import compile_hip

STORE = "global_store_dword v1, v0, s[4:5]\n"
WAVE = "s_nop 0\nv_readfirstlane_b32 s6, v0\n"


def in_first_wave(body, label, branch="s_cbranch_scc0"):
    return f"s_cmp_eq_u32 s6, 0\n{branch} .L{label}\n{body}\n.L{label}:\n"


def in_other_waves(body, label):
    return in_first_wave(body, label, branch="s_cbranch_scc1")


def ragged_loop(body):
    """The first wave passes through it three times, and the others once. LEAVE may end it early."""
    start = "s_cmp_eq_u32 s6, 0\ns_cselect_b32 s7, 3, 1\n.Lagain:\n"
    leave = "s_sub_u32 s7, s7, 1\ns_cmp_eq_u32 s7, 0\ns_cbranch_scc1 .Ldone"
    return f"{start}{body.replace('LEAVE', leave)}\ns_branch .Lagain\n.Ldone:\n"


@pytest.mark.parametrize(
    "body",
    [
        "s_barrier\n" + STORE,
        in_first_wave("s_barrier ; error", "a") + STORE,
        in_other_waves("s_barrier ; error", "a") + STORE,
        "s_barrier\n" + in_first_wave("s_barrier ; error", "a") + "s_barrier",
        # The first that is skipped.
        in_first_wave("s_barrier ; error\ns_barrier", "a") + STORE,
        ragged_loop("s_barrier ; error\ns_barrier\nLEAVE") + STORE,
        ragged_loop(f"s_barrier ; error\n{STORE}s_barrier\nLEAVE") + STORE,
        ragged_loop("s_barrier\nLEAVE\ns_barrier ; error") + STORE,
        ragged_loop("s_barrier ; note\ns_barrier\nLEAVE"),
        # They match by count.
        in_first_wave("s_barrier", "a") + in_other_waves("s_barrier", "b") + STORE,
        in_first_wave("s_barrier", "a")
        + in_other_waves("s_barrier", "b")
        + in_first_wave("s_barrier ; error", "c")
        + STORE,
        # Ping-pong.
        in_first_wave("s_barrier", "a")
        + f"s_barrier\n{STORE}s_barrier\n"
        + in_other_waves("s_barrier", "b"),
        # Leaving early, with nothing more to do or with code of their own.
        STORE + in_other_waves("s_endpgm", "a") + "s_barrier ; note\n" + STORE,
        in_other_waves(STORE + "s_endpgm", "a") + "s_barrier ; note\ns_barrier\n" + STORE,
        in_first_wave("s_barrier ; note", "a") + in_other_waves("s_mov_b64 exec, 0", "b") + STORE,
    ],
)
def test_barriers_that_some_waves_do_not_reach(body):
    assert summary(assembly_reports(WAVE + body, waves=3)) == marked(body, "deadlock")


def test_a_report_names_the_wave_that_skipped_and_says_what_the_gpu_does():
    body = WAVE + in_other_waves("s_barrier", "a") + STORE
    (report,) = assembly_reports(body, "gfx1201", waves=2, grid=3)
    waves = (report.evidence["wave"], report.evidence["other_wave"], report.evidence["count"])
    assert (report.line, report.other, waves) == ("s_barrier_signal -1", STORE.strip(), (1, 0, 3))
    assert "wave 0 skips this barrier" in report.message
    assert "does not hang" in report.message


def test_an_early_return_is_first_said_not_to_hang():
    (report,) = assembly_reports(WAVE + in_other_waves("s_endpgm", "a") + "s_barrier", waves=2)
    assert report.message.split(", ", 1)[1].startswith("this does not hang")


def hip_kernels(arch):
    """Each kernel's name, and what `summary` should be for it unless it is mended."""
    only_on = {"hasty_product": "gfx942", "unawaited_prefetch": "gfx950"}
    kernels = {}
    for name, body in re.findall(r"^KERNEL (\w+)(.*?)^}", SYNCHRONISATION.read_text(), re.M | re.S):
        lines = re.findall(r"^ *(.*  // (\w+))$", body, re.MULTILINE)
        if only_on.get(name, arch) == arch:
            kernels[name] = [(id, "error", line) for line, id in lines]
    return kernels


def faults(code, kernel, data=BUFFER):
    found = reports(code, data, threads=256, kernel=kernel)
    return summary(report for report in found if report.severity != "note")


@pytest.mark.parametrize("arch", ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"])
def test_faults_in_hip_are_reported_on_their_lines(arch):
    code = compile_hip("k.co", arch, "-gline-tables-only", source=SYNCHRONISATION)
    kernels = hip_kernels(arch)
    assert sum(map(len, kernels.values())) >= 7
    assert {name: faults(code, name) for name in kernels} == kernels


@pytest.mark.parametrize(
    ("arch", "flags"),
    [
        ("gfx90a", "-O0"),
        ("gfx942", "-O3"),
        ("gfx950", "-O2"),
        ("gfx1100", "-O1"),
        ("gfx1100", "-mwavefrontsize64"),
        ("gfx1201", "-O0"),
        ("gfx1201", "-O3"),
    ],
)
def test_their_mended_twins_are_clean(arch, flags):
    code = compile_hip("k.co", arch, "-DMENDED", flags, source=SYNCHRONISATION)
    kernels = hip_kernels(arch)
    assert {name: faults(code, name) for name in kernels} == {name: [] for name in kernels}

    for first_word in (0, 1):
        np.save("first.npy", np.full(1024, first_word, np.uint32))
        assert faults(code, "handed_over", "first.npy") == []
