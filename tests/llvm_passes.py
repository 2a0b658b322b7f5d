"""Asks LLVM's passes which wait states and waits a piece of AMD assembly lacks.

They read MIR, not assembly. `llvm-mc -show-inst` gives each instruction's opcode, and its operands
in MIR's order. What is left is to name the opcode as it is called before encoding, to say whether it
writes its first operand, and to add the operands that MIR calls implicit:

    v_cmp_lt_i32 vcc, v1, v2
    V_CMP_LT_I32_e32 $vgpr1, $vgpr2, implicit-def $vcc, implicit $mode, implicit $exec

llc verifies the result, so an instruction that these rules get wrong is an error, and not a pass.
"""

import functools
import re

from helpers import tool

TRIPLE = "amdgcn-amd-amdhsa"
ENCODING = r"(_(vi|ci|gfx\d+[a-z]?|acd|vcd))+$"
KEEPS_ITS_NAME = (
    r"V_(PK_|DOT|FMA_MIX|READ\w*LANE|WRITELANE|ACCVGPR_MOV|S?WMMA)|.*_(e32|e64|sdwa|dpp)$"
)
WRITES_NOTHING = (
    r"S_(CMP|C?BRANCH|ENDPGM|NOP|WAITCNT|BARRIER|TRAP|SETREG|SENDMSG)|BUFFER_WBL2"
    r"|(BUFFER|GLOBAL|FLAT)_STORE|DS_WRITE|V_CMP.*_e32"
)
IMPLICIT_OPERANDS = {
    r"V_CMP.*_e32": "implicit-def $vcc",
    r"V_CMPX": "implicit-def $exec",
    r"V_CNDMASK.*_e32|V_DIV_FMAS": "implicit $vcc",
    r"S_SETREG": "implicit-def $mode",
    r"V_|S_[GS]ETREG": "implicit $mode",
    r"(V|DS|BUFFER|GLOBAL|FLAT)_|S_SENDMSG": "implicit $exec",
    r"FLAT_": "implicit $flat_scr",
    r"S_SENDMSG|S_MOVREL": "implicit $m0",
    r"S_(CMP|ADD|SUB|AND|OR|ABS|BFE|LSH|MIN|MAX)": "implicit-def $scc",
    r"S_(CBRANCH_SCC|CSELECT|ADDC|SUBB)": "implicit $scc",
}


def mir_opcode(encoded):
    opcode = re.sub(ENCODING, "", encoded)
    opcode = re.sub(r"^S_LOAD_B32", "S_LOAD_DWORD", opcode)
    if opcode.startswith("V_READLANE"):
        return "V_READLANE_B32"
    if opcode.startswith("V_MFMA") and encoded.endswith("_vcd"):
        return opcode + "_vgprcd_e64"
    if opcode.startswith("V_WMMA") and "addr" not in opcode:
        return opcode + "_twoaddr"  # The form whose C is its result.
    if opcode.startswith("DS_"):
        return opcode + "_gfx9"  # The form that does not read M0.
    if opcode.startswith("V_") and not re.match(KEEPS_ITS_NAME, opcode):
        return opcode + "_e64"
    return opcode


@functools.cache
def traits_of(encoded):
    """The opcode, whether it has a result, and its implicit operands."""
    opcode = mir_opcode(encoded)
    implicit = [operand for names, operand in IMPLICIT_OPERANDS.items() if re.match(names, opcode)]
    return opcode, not re.match(WRITES_NOTHING, opcode), implicit


@functools.cache
def mir_register(name):
    return "$" + re.sub(r"_(vi|ci|gfx\w+)$", "", name).lower()


def mir_operand(kind, value, blocks):
    if kind == "Reg":
        return mir_register(value)
    if kind == "Expr":
        return f"%bb.{blocks[value]}"
    return value


def mir_instruction(dump, blocks):
    """From `<MCInst #34848 S_LOAD_DWORD_IMM_vi <MCOperand Reg:SGPR0> ...>`."""
    opcode, has_result, implicit = traits_of(dump.split()[2].rstrip(">"))
    found = re.findall(r"<MCOperand (\w+):([^>]*)>", dump)
    operands = [mir_operand(kind, value, blocks) for kind, value in found]
    if opcode.startswith("BUFFER_ATOMIC"):
        operands.pop()  # The assembler adds a swizzle flag, which MIR's atomics lack.
    operands += implicit
    result = operands.pop(0) + " = " if has_result else ""
    return f"{result}{opcode} {', '.join(operands)}"


def mir_function(name, dump):
    """A block starts at each label, and after each branch."""
    items = re.findall(r"^\.L\w+(?=:)|<MCInst[^<>]*(?:<[^<>]*>[^<>]*)*>", dump, re.MULTILINE)
    blocks, labels = [[]], {}
    for item in items:
        is_label = item.startswith(".L")
        follows_branch = bool(blocks[-1]) and re.search("S_C?BRANCH|S_ENDPGM", blocks[-1][-1])
        if is_label or follows_branch:
            blocks.append([])
        if is_label:
            labels[item] = len(blocks) - 1
        else:
            blocks[-1].append(item)
    lines = ["---", f"name: {name}", "body: |"]
    for number, block in enumerate(blocks):
        lines.append(f"  bb.{number}:")
        lines += ["    " + mir_instruction(item, labels) for item in block]
    return "\n".join([*lines, "...\n"])


def wait_states_in(mir):
    nops = re.findall(r"S_NOP (\d+)", mir)
    return sum(int(count) + 1 for count in nops) + mir.count("V_NOP")


def mir_functions(arch, pieces):
    # Each piece gets labels of its own.
    source = "".join(
        f"piece{number}:\n{piece.replace('.L', f'.L{number}_')}\n"
        for number, piece in enumerate(pieces)
    )
    dump = tool("llvm-mc-22", f"-triple={TRIPLE}", f"-mcpu={arch}", "-show-inst", input=source)
    dumps = re.split(r"^piece\d+:", dump, flags=re.MULTILINE)[1:]
    return [mir_function(f"piece{number}", text) for number, text in enumerate(dumps)]


def missing_wait_states(arch, pieces):
    """For each piece of assembly, the wait states that LLVM adds to it, with XNACK on."""
    before = mir_functions(arch, pieces)
    flags = (f"-mtriple={TRIPLE}", f"-mcpu={arch}", "-mattr=+xnack", "-run-pass=post-RA-hazard-rec")
    output = tool("llc-22", *flags, "-x=mir", "-o=-", input="".join(before))
    after = re.split(r"^name: +piece\d+", output, flags=re.MULTILINE)[1:]
    return [
        wait_states_in(new) - wait_states_in(old) for old, new in zip(before, after, strict=True)
    ]


def last_wait(arch, piece):
    """The s_waitcnt that LLVM puts last in a piece of assembly."""
    (mir,) = mir_functions(arch, [piece + "\ns_endpgm"])
    flags = (f"-mtriple={TRIPLE}", f"-mcpu={arch}", "-start-before=si-insert-waitcnts")
    return re.findall(r"s_waitcnt.*", tool("llc-22", *flags, "-x=mir", "-o=-", input=mir))[-1]
