import re

import pytest
from helpers import (
    assembly,
    compile_hip,
    hand_written,
    kernels,
    only_kernel,
    pick,
    problem,
    report,
    tool,
    write,
)


def test_macros_symbols_and_raw_words():
    body = r""".set acc, 4
    .macro step n
      v_mfma_f32_16x16x16_f16 v[acc:acc+3], v[\n:\n+1], v[2:3], v[acc:acc+3]
    .endm
    .rept 3
      step 0 // a comment
    .endr
    .if acc > 9
      s_nop 1
    .endif
    .long 0xbf8a0000 /* s_barrier */"""
    assert pick(only_kernel(hand_written(body)), "instruction_count", "mfma_count", "barriers") == (
        5,
        3,
        1,
    )


def test_includes_are_found_beside_the_file():
    write("sub/macros.inc", ".macro sync\ns_barrier\n.endm\n")
    assert (
        only_kernel(hand_written('.include "macros.inc"\nsync', path="sub/k.asm"))["barriers"] == 1
    )


def test_gfx941_is_read_as_gfx942_under_its_own_name():
    kernel = only_kernel(
        hand_written("v_mfma_f32_16x16x32_fp8_fp8 v[0:3], v[4:5], v[6:7], 0", arch="gfx941")
    )
    assert pick(kernel, "architecture", "mfma_count", "occupancy") == ("gfx941", 1, 8)


def test_every_key_of_kernel_info_is_kept():
    path = compile_hip("k.s", "gfx942", "-S")
    block = re.search(r"; Kernel info:\n((?:; .*\n)+)", path.read_text())[1]
    info = kernels(path)[0]["kernel_info"]
    assert len(info) == len(block.splitlines())
    assert pick(info, "LDSByteSize", "COMPUTE_PGM_RSRC2:SCRATCH_EN") == (4096, 0)
    assert only_kernel(path, "--filter", "kernel_info.LDSByteSize > 0")["kernel_name"] == "reverse"


def test_assembly_without_comments_gives_the_same_counts():
    terse = kernels(compile_hip("terse.s", "gfx942", "-S", "-fno-verbose-asm"))
    verbose = kernels(compile_hip("verbose.s", "gfx942", "-S"))
    assert terse[0]["kernel_info"] is None
    fields = ("code_hash", "vgpr_count", "occupancy", "compiler_occupancy")
    assert [pick(k, *fields) for k in terse] == [pick(k, *fields) for k in verbose]


def test_directives_of_newer_compilers_are_passed_over():
    text = assembly(".cfi_llvm_novelty 1", directives=".amdhsa_novelty 1", metadata={"novelty": 2})
    text = text.replace("amdgcn-amd-amdhsa--", "amdgpu9.42-amd-amdhsa-unknown-")
    assert only_kernel(write("k.s", text))["instruction_count"] == 1


@pytest.mark.parametrize("instruction", ["v_mov_b16_e32 v81.h, v1.l", "v_add_f16_e32 v0, v1, v2"])
@pytest.mark.parametrize("arch", ["gfx1100", "gfx1201"])
def test_both_spellings_of_16_bit_operands(arch, instruction):
    assert pick(
        only_kernel(hand_written(instruction, arch=arch)), "instruction_count", "counts_complete"
    ) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_text_as_windows_saves_it(encoding):
    text = assembly("s_barrier ; größer").replace("\n", "\r\n")
    assert pick(
        only_kernel(write("k.txt", text.encode(encoding))), "barriers", "workgroup_size"
    ) == (1, 256)


def test_a_fragment_needs_a_target_and_leaves_allocation_unknown():
    path = write("piece.s", "v_add_f32 v3, v1, v2\ns_endpgm\n")
    assert "--arch" in problem(path)
    kernel = only_kernel(path, "--arch", "gfx942")
    assert pick(kernel, "kernel_name", "instruction_count", "vgprs_referenced") == ("piece", 2, 3)
    assert pick(kernel, "vgpr_count", "lds_bytes", "occupancy") == (None, None, None)


def test_a_bad_line_is_named_and_the_rest_is_read():
    found = report(hand_written("s_barrier\n  v_nonsense v0\ns_barrier"), status=3)
    assert found["problems"][0]["message"] == "line 8, column 3: invalid instruction: v_nonsense v0"
    assert pick(found["kernels"][0], "barriers", "counts_complete") == (2, False)


def test_an_error_in_a_macro_is_placed_where_it_is_used():
    assert problem(hand_written(".macro m\nv_nonsense\n.endm\nm")).startswith("line 10,")


def test_a_wrong_descriptor_is_never_repaired():
    found = report(
        write("k.s", assembly().replace("next_free_vgpr 32", "next_free_vgpr 9999")), status=3
    )
    assert found["kernels"] == []


@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_cut_compiler_output_is_noticed(share):
    text = compile_hip("k.s", "gfx942", "-S").read_text()
    assert "line" in problem(write("cut.s", text[: int(len(text) * share)]))


def test_cpu_assembly_and_files_that_quote_assembly_are_unrelated():
    write("d/x86.s", ".text\nmain:\n  ret\n")
    write("d/generate.py", f'TEMPLATE = """\n{assembly()}"""\n')
    write("d/README.md", f"# Notes\n\nAn example:\n\n{assembly()}")
    assert pick(
        report("d", status=3)["summary"], "kernels_read", "files_read", "files_skipped"
    ) == (0, 0, 3)


def test_a_target_in_a_comment_is_ignored_and_two_need_a_choice():
    other = '.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"'
    assert only_kernel(write("k.s", f"/*\n{other}\n*/\n" + assembly()))["architecture"] == "gfx942"
    write("k.s", f".if 0\n{other}\n.endif\n" + assembly())
    assert "choose one with --arch" in problem("k.s")
    assert only_kernel("k.s", "--arch", "gfx942")["architecture"] == "gfx942"


def test_a_wave_size_that_is_not_written_out_is_found():
    write("fragment.s", "v_cmp_eq_u32 vcc, v0, v1\ns_endpgm")
    assert only_kernel("fragment.s", "--arch", "gfx1100")["instruction_count"] == 2
    body = ".set WAVE32, 0\nv_cmp_eq_u32 vcc, v0, v1"
    hand_written(body, arch="gfx1100", directives=".amdhsa_wavefront_size32 WAVE32")
    assert only_kernel("k.s")["wave_size"] == 64


def test_function_labels_inside_a_kernel_and_global_labels_in_a_fragment():
    kernel = only_kernel(
        hand_written("s_call_b64 s[0:1], part\n.type part,@function\npart: s_barrier")
    )
    assert kernel["instruction_count"] == 3
    assert pick(kernel, "called_functions", "unfollowed_calls") == ([], 0)
    write("two.s", ".globl a, b\na: s_endpgm\nb: s_barrier\ns_endpgm")
    assert [k["instruction_count"] for k in kernels("two.s", "--arch", "gfx942")] == [1, 2]


def test_cut_compiler_output_without_comments_is_noticed():
    text = compile_hip("k.s", "gfx942", "-S", "-fno-verbose-asm").read_text()
    assert "cut" in problem(write("k.s", text[: text.index("s_endpgm")]))


def test_a_kernel_named_like_a_descriptor():
    assert only_kernel(hand_written(name="x.kd"))["kernel_name"] == "x.kd"


def test_a_missing_literal_is_an_undecoded_word():
    assert (
        only_kernel(write("k.s", "s_barrier\n.long 0x7e0002ff"), "--arch", "gfx942")[
            "undecoded_words"
        ]
        == 1
    )


def test_a_disassembly_is_not_taken_for_one_long_kernel(code_object):
    path = write("d/k.s", tool("llvm-objdump-22", "-d", code_object))
    assert "llvm-objdump's output" in problem(path, "--arch", "gfx942")
    assert report("d", status=3)["summary"]["files_skipped"] == 1


def test_text_of_no_known_kind_is_quoted():
    assert "line 1 holds '```asm'" in problem(write("k.txt", f"```asm\n{assembly()}```"))
    assert "colour codes" in problem(write("k.txt", "\x1b[1mDuration\x1b[0m 8.0\n"))
