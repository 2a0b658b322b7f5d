"""Code from assemblers newer than our LLVM. Triton's own is the reference."""

import os
import re
import sys
from pathlib import Path

import pytest
from helpers import ROOT, assemble, hand_written, only_kernel, pick, problem, run, tool, write

SHARED_SOURCES = [
    "v_dual_mul_f32 v10, v10, v2 :: v_dual_mul_f32 v13, v13, v2",
    "v_dual_cndmask_b32 v10, v1, v2 :: v_dual_cndmask_b32 v13, v1, v2",
    "v_dual_fmamk_f32 v10, v10, 0x1234, v2 :: v_dual_fmamk_f32 v13, v10, 0x1234, v2",
    "v_dual_dot2acc_f32_f16 v10, v1, v2 :: v_dual_and_b32 v13, v1, v2",  # gfx1250 lacks these.
]

ASSEMBLE_WITH_TRITON = """
import sys
from triton.backends.amd.compiler import assemble_amdgcn
open("newer.o", "wb").write(assemble_amdgcn(open(sys.argv[1]).read(), sys.argv[2], ""))
"""


def assemble_with_triton(source, arch):
    tool(sys.executable, "-c", ASSEMBLE_WITH_TRITON, source, arch)
    tool("ld.lld-22", "-shared", "newer.o", "-o", "newer.co")
    return "newer.co"


def listed(path):
    """The instructions that the listing has after s_sleep, without its remarks."""
    text = run("analyze", path, "--listing").stdout
    lines = re.findall(r"(?:v_|s_|tensor_|\.long)[^;\n]*", text[text.index("s_sleep") :])
    return [line.strip() for line in lines[1:]]


@pytest.mark.parametrize("arch", ["gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"])
def test_tritons_assembly_and_binary_give_one_record(arch):
    environment = {**os.environ, "TRITON_CACHE_DIR": "cache"}
    tool(sys.executable, ROOT / "tests/inputs/triton_kernels.py", arch, env=environment)
    sources = list(Path("cache").glob("*/*.amdgcn"))
    assert len(sources) == (2 if arch in ("gfx950", "gfx1250") else 1)
    for source in sources:
        from_text, from_binary = only_kernel(source), only_kernel(source.with_suffix(".hsaco"))
        differing = {field for field in from_text if from_text[field] != from_binary[field]}
        # The two assemblers fill unused fields differently, which changes the hash.
        assert differing <= {"file_path", "source_type", "kernel_info", "code_hash"}
        written = re.findall(
            r"^\t(?!.*(?:_nop|s_delay_alu|_depctr|s_wait_alu|s_clause))(?:[sv]|ds|global|buffer|scratch)_",
            source.read_text(),
            re.M,
        )
        # Alignment adds s_nop.
        decoded = from_binary["instruction_count"] - from_binary["instruction_mix"]["nop"]
        assert (decoded, from_binary["counts_complete"]) == (len(written), True)


def test_rdna4_halves_may_read_one_register():
    body = "\n".join(SHARED_SOURCES)
    write("pairs.inc", body)
    source = hand_written(f"{body}\n.rept 2\n{body}\n.endr", arch="gfx1201")
    binary = only_kernel(assemble_with_triton(source, "gfx1201"))
    assert binary["instruction_count"] == 3 * len(SHARED_SOURCES) + 1
    assert only_kernel(source)["code_hash"] == binary["code_hash"]
    included = hand_written('.macro m\n.include "pairs.inc"\n.endm\nm\nm\nm', arch="gfx1201")
    assert only_kernel(included)["code_hash"] == binary["code_hash"]


@pytest.mark.parametrize(
    ("arch", "pair", "cause"),
    [
        ("gfx1100", SHARED_SOURCES[0], "src1 operands must use different VGPR banks"),
        ("gfx1201", "v_dual_mul_f32 v10, v1, v2 :: v_dual_mul_f32 v13, v3, v6", "src1 operands"),
        ("gfx1201", "v_dual_mul_f32 v10, v1, v2 :: v_dual_mul_f32 v13, v1, v6", "src1 operands"),
        ("gfx1201", "v_dual_mul_f32 v10, v1, v2 :: v_dual_mul_f32 v13, v5, v2", "src0 operands"),
        ("gfx1201", "v_dual_mul_f32 v10, v1, v2 :: v_dual_mul_f32 v12, v3, v4", "must be even"),
        # gfx1250 has a longer encoding for these two.
        ("gfx1201", "v_dual_mul_f32 v10, v1, v2 :: v_dual_mul_f32 v12, v3, v2", ""),
        ("gfx1201", "v_dual_fma_f32 v10, v1, v2, v3 :: v_dual_mul_f32 v13, v4, v2", ""),
    ],
)
def test_illegal_pairs_are_still_reported(arch, pair, cause):
    message = problem(hand_written(pair, arch=arch))
    assert message.startswith("line 7,")
    assert cause in message


def test_scaled_matrix_instructions_of_a_newer_assembler():
    lines = [
        "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v2, v4",
        "v_wmma_scale16_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v[2:3], v[4:5]",
        "v_wmma_scale_f32_32x16x128_f4 v[0:15], v[8:23], v[0:7], v[0:15], v2, v4",
        "v_wmma_scale16_f32_32x16x128_f4 v[0:15], v[8:23], v[0:7], v[0:15], v[2:3], v[4:5]",
    ] * 2  # The second time they come from the decode cache.
    source = hand_written("\n".join(["s_sleep 1", *lines]), arch="gfx1250", vgprs=48)
    binary = assemble_with_triton(source, "gfx1250")
    assert ".long" in tool("llvm-objdump-22", "-d", binary)
    assert listed(binary) == [*lines, "s_endpgm"]
    fields = ("counts_complete", "instruction_mix", "matrix_ops", "code_bytes", "vgprs_live")
    assert pick(only_kernel(binary), *fields) == pick(only_kernel(source), *fields)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("0xd0310000, 0, 0x7c7c2420", "tensor_load_to_lds s[32:35], s[36:43]"),
        ("0xd0710001, 0, 0x7c7c0400", "tensor_load_to_lds s[0:3], s[4:11]"),
        (
            "0xd0314000, 0x3c0000, 0x7c7c0400",
            "tensor_store_from_lds s[0:3], s[4:11] th:TH_STORE_BYPASS scope:SCOPE_SYS",
        ),
        ("0xcc880004, 0x1c120500", "v_wmma_f32_32x16x128_f4 v[4:19], v[0:15], v[2:9], v[4:19]"),
        (
            "0xcc350000, 0x20902, 0xcc880000, 0x1c020108",
            "v_wmma_scale_f32_32x16x128_f4 v[0:15], v[8:23], v[0:7], v[0:15], v2, v4",
        ),
    ],
)
def test_unused_fields_left_zero_as_in_hand_written_libraries(words, text):
    source = hand_written(f"s_sleep 1\n.long {words}", arch="gfx1250")
    assert listed(assemble(source, "gfx1250")) == [text, "s_endpgm"]


def test_a_literal_that_looks_like_such_an_instruction_keeps_its_value():
    lines = ["s_mov_b32 s0, 0xcc880000", "s_mov_b32 s1, 0xd0310000", "s_mov_b32 s2, s3"]
    source = hand_written("\n".join(["s_sleep 1", *lines]), arch="gfx1250")
    assert listed(source) == [*lines, "s_endpgm"]


@pytest.mark.parametrize(
    ("arch", "words"),
    [
        ("gfx942", [0xD39F0000, 0x04020100]),  # VOP3P
        ("gfx1201", [0xD7FF0000, 0x0001FF00, 0x7E000280]),  # VOP3 with a literal
        ("gfx1250", [0xEE3FC07C, 0x00000002, 0x7E000280]),  # VGLOBAL
        ("gfx1250", [0x7E01FEFE, 0x7E000280, 0x7E000280]),  # VOP1 with a 64-bit literal
    ],
)
def test_the_rest_of_an_unknown_instruction_is_not_decoded(arch, words):
    source = hand_written(f".long {', '.join(map(hex, words))}\nv_mov_b32 v1, v2", arch=arch)
    kernel = only_kernel(source)
    assert pick(kernel, "undecoded_words", "instruction_count") == (len(words), 2)
    assert kernel["counts_complete"] is False


@pytest.mark.parametrize(
    ("arch", "line"),
    [
        ("gfx942", "v_madmk_f16 v0, v1, 0xff, v8"),
        ("gfx942", "v_madak_f16 v0, v1, v8, 0xff"),
        ("gfx1030", "v_fmamk_f16 v0, v1, 0xff, v8"),
        ("gfx1201", "v_fmaak_f16 v0.l, v1.l, v8.l, 0xff"),
    ],
)
def test_a_constant_on_which_llvms_decoder_crashes(arch, line):
    assert listed(hand_written(f"s_sleep 1\n{line}", arch=arch)) == [line, "s_endpgm"]
