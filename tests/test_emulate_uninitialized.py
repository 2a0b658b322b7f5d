"""Unwritten values are reported where they are read, if and only if they decide something."""

import numpy as np
import pytest
from emulate_helpers import emulate, pointer_arguments
from helpers import ROOT, assemble, compile_hip, hand_written
from traffic_helpers import ARCHITECTURES, line_marked, line_of

SOURCE = ROOT / "tests/inputs/uninitialized.hip"
PLACES = {
    "sum": "byte 1020 of LDS",
    "maximum": "byte 1020 of LDS",
    "minimum": "byte 1020 of LDS",
    "flag": "byte 1020 of LDS",
    "address": "byte 1020 of LDS",
    "handed_on": "of LDS",
    "histogram": "of LDS",
    "accumulate": "of LDS",
    "local_array": "of scratch",
}
BUILDS = [(arch, "-O3") for arch in ARCHITECTURES] + [("gfx942", "-O0"), ("gfx1100", "-O0")]


def build(arch, *flags):
    return compile_hip("k.co", arch, "-gline-tables-only", *flags, source=SOURCE)


def errors_of(code, kernel, status, flags=()):
    arguments = np.arange(256, dtype=np.int32), "zeros:i32:256"
    options = {"kernel": kernel, "grid": 2, "workgroup_size": 256, "flags": flags}
    return emulate(code, *arguments, status=status, **options).errors


@pytest.mark.parametrize(("arch", "level"), BUILDS)
def test_compiled_faults_are_reported_at_the_read_with_the_use(arch, level):
    code = build(arch, level)
    for kernel, place in PLACES.items():
        (error,) = errors_of(code, kernel, status=1)
        assert error["id"] == "uninitialized_read"
        assert line_of(error) == line_marked(SOURCE, f"read {kernel}")
        assert place in error["message"]
        assert line_marked(SOURCE, f"use {kernel}") in str(error)
    assert errors_of(code, "masked", status=0) == []
    for kernel in ("no_barrier", "reduce_with_no_barrier"):
        assert {error["id"] for error in errors_of(code, kernel, status=1)} == {"lds_race"}


@pytest.mark.parametrize(("arch", "level"), BUILDS)
def test_their_mended_twins_are_clean(arch, level):
    code = build(arch, level, "-DMENDED")
    for kernel in PLACES:
        assert errors_of(code, kernel, status=0) == []


def test_reports_are_the_same_on_any_number_of_threads():
    code = build("gfx942")
    one, several = (errors_of(code, "handed_on", status=1, flags=[f"-j{jobs}"]) for jobs in (1, 2))
    assert one == several


def test_the_cause_of_an_endless_loop_is_reported():
    errors = errors_of(build("gfx942"), "endless", status=1, flags=["--max-instructions=200000"])
    found = {error["id"]: error for error in errors}
    assert set(found) == {"uninitialized_read", "endless_loop"}
    assert line_of(found["uninitialized_read"]) == line_marked(SOURCE, "read endless")


def run_by_hand(body, arch, status):
    """v0 is the lane's number, v1 four times that and s[4:5] a buffer. Semicolons end lines."""
    text = f"s_load_dwordx2 s[4:5], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt 0; {body}"
    text = text.replace(
        "STORE_PAIR", "v_lshlrev_b32 v6, 3, v0; global_store_dwordx2 v6, v[2:3], s[4:5]"
    )
    gap = "\ns_nop 7\ns_nop 7\ns_waitcnt 0\n"  # So that no other check has anything to say.
    is_cdna = arch.startswith("gfx9")
    source = hand_written(
        text.replace("STORE", "global_store_dword v1, v2, s[4:5]").replace(";", gap),
        arch=arch,
        sgprs=32,
        lds=1024,
        metadata=pointer_arguments(1),
        directives=".amdhsa_user_sgpr_kernarg_segment_ptr 1\n"
        + ("" if is_cdna else ".amdhsa_wavefront_size32 1"),
    )
    size = 64 if is_cdna else 32
    return emulate(assemble(source, arch), "zeros:i32:1024", workgroup_size=size, status=status)


MFMA = "v_mov_b32 v8, 0; v_mov_b32 v2, 0; v_mov_b32 v3, 0; v_mfma_f32_16x16x4_f32 v[2:5], v8, v8, v[2:5]"
HALF_WRITTEN = "s_mov_b32 exec_hi, 0; v_mov_b32 v3, 1; s_mov_b32 exec_hi, -1"

# What is run, what is read unwritten, and what that decides.
FAULTS = {
    "store": ("STORE", "v2", "what is stored"),
    "atomic": ("global_atomic_add v1, v2, s[4:5]", "v2", "what is stored"),
    "sgpr": ("v_add_u32 v3, s20, v0; v_mov_b32 v2, v3; STORE", "s20", "what is stored"),
    "difference": ("v_sub_u32 v2, v8, v9; STORE", "v8", "what is stored"),
    "times_zero": ("v_mul_f32 v2, 0, v8; STORE", "v8", "what is stored"),
    "scc": ("s_cbranch_scc1 1f; s_nop 0; 1:", "scc", "a branch"),
    "vcc": ("v_cmp_lt_f32 vcc, 1.0, v8; s_cbranch_vccz 1f; s_nop 0; 1:", "v8", "a branch"),
    "exec": ("v_mov_b32 v2, 1; v_cmpx_eq_u32 vcc, 0, v8; STORE", "v8", "which lanes store"),
    "lds_address": ("v_and_b32 v3, 0xfc, v8; ds_write_b32 v3, v0", "v8", "an address"),
    "lanes_left_out": (f"{HALF_WRITTEN}; v_mov_b32 v2, v3; STORE", "v3", "what is stored"),
    "other_lane": (
        f"{HALF_WRITTEN}; s_mov_b32 exec_hi, 0; v_readlane_b32 s8, v3, 40; v_mov_b32 v2, s8; STORE",
        "v3",
        "what is stored",
    ),
    "high_word": (
        "v_mov_b32 v8, 1; v_mad_u64_u32 v[4:5], vcc, v0, v0, v[8:9]; v_mov_b32 v2, v5; STORE",
        "v9",
        "what is stored",
    ),
    "through_lds": ("ds_write_b32 v1, v8; ds_read_b32 v2, v1; STORE", "v8", "what is stored"),
    "accumulator": (f"{MFMA}; v_mov_b32 v2, v4; STORE", "v4", "what is stored"),
    "two_uses": ("v_mov_b32 v2, v8; STORE; v_add_u32 v2, 1, v2; STORE", "v8", "what is stored"),
    "part_of_a_word": (
        "ds_write_b16 v1, v0; ds_read_b32 v2, v1; STORE",
        "byte 2 of LDS",
        "what is stored",
    ),
    # None of these has the shape of a struct's padding.
    "first_field": ("v_mov_b32 v3, 0; STORE_PAIR", "v2", "what is stored"),
    "one_lanes_field": (f"v_mov_b32 v2, 0; {HALF_WRITTEN}; STORE_PAIR", "v3", "what is stored"),
    "computed_field": ("v_mov_b32 v2, 0; v_add_u32 v3, 1, v8; STORE_PAIR", "v8", "what is stored"),
    "beside_harmless": (
        "ds_read_b32 v3, v1; v_mov_b32 v4, 0; v_mad_u64_u32 v[4:5], vcc, v3, 3, v[4:5]; v_mov_b32 v2, v4; STORE",
        "byte 0 of LDS",
        "what is stored",
    ),
}
HARMLESS = {
    "low_word": "v_mov_b32 v8, 1; v_mad_u64_u32 v[2:3], vcc, v0, v0, v[8:9]; STORE",
    "select": "s_mov_b64 vcc, -1; v_cndmask_b32 v2, v8, v0, vcc; STORE",
    "and_zero": "v_and_b32 v2, 0, v8; STORE",
    "own_xor": "v_xor_b32 v2, v2, v2; STORE",
    "merged_mask": "s_andn2_b64 s[8:9], s[8:9], exec; s_or_b64 s[8:9], s[8:9], 5; v_cndmask_b32 v2, 0, 1, s[8:9]; STORE",
    "inactive_lanes": f"{HALF_WRITTEN}; v_mov_b32 v2, v3; s_mov_b32 exec_hi, 0; STORE",
    "spilled_sgpr": "v_writelane_b32 v3, s20, 0; v_writelane_b32 v3, s4, 1; v_readlane_b32 s8, v3, 1; v_mov_b32 v2, s8; STORE",
    "low_half": "v_lshl_or_b32 v2, v8, 16, v0; global_store_short v1, v2, s[4:5]",
    "low_byte": "v_lshl_or_b32 v2, v8, 8, v0; global_store_byte v1, v2, s[4:5]",
    "unstored_rows": f"{MFMA}; STORE",
    "through_lds": "v_mov_b32 v8, 1; v_lshlrev_b32 v3, 3, v0; ds_write_b64 v3, v[8:9]; ds_read_b32 v2, v3; STORE",
    "overwritten_lds": "ds_write_b32 v1, v8; ds_write_b32 v1, v0; ds_read_b32 v2, v1; STORE",
    "no_lanes": "s_mov_b64 exec, 0; STORE",
}


@pytest.mark.parametrize("name", FAULTS)
def test_what_decides_a_result_is_one_error(name):
    body, place, consequence = FAULTS[name]
    (error,) = run_by_hand(body, "gfx942", status=1).findings
    assert error["id"] == "uninitialized_read"
    assert f"reads {place}," in error["message"]
    assert consequence in error["message"]


@pytest.mark.parametrize("name", HARMLESS)
def test_computing_on_unwritten_values_is_no_error(name):
    assert run_by_hand(HARMLESS[name], "gfx942", status=0).findings == []


def test_what_may_be_padding_is_a_warning_and_does_not_hide_a_use():
    copy = "ds_read_b32 v3, v1; v_mov_b32 v2, 0; STORE_PAIR"
    (warning,) = run_by_hand(copy, "gfx942", status=0).findings
    assert (warning["id"], warning["severity"]) == ("uninitialized_read", "warning")
    (error,) = run_by_hand(f"{copy}; v_mov_b32 v2, v3; STORE", "gfx942", status=1).findings
    assert "decides what is stored" in error["message"]


def test_a_register_is_written_half_by_half():
    low = "ds_store_b32 v1, v0; ds_load_u16_d16 v2, v1"
    assert run_by_hand(f"{low}; ds_load_u16_d16_hi v2, v1; STORE", "gfx1100", status=0).ids == []
    assert run_by_hand(f"{low}; STORE", "gfx1100", status=1).ids == ["uninitialized_read"]
