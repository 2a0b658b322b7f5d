"""The tables of counters, hazards and matrix forms in src/hardware, against what LLVM does."""

import json
import re

import pytest
from helpers import BINARY, tool
from llvm_passes import missing_wait_states

# One target of each family.
GFX9 = ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"]
RDNA = ["gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250"]
CDNA = GFX9[1:]


def table(arch, *mnemonics):
    return json.loads(tool(BINARY.with_name("amd_tables"), arch, *mnemonics))


def test_each_hazard_has_a_case():
    assert set(table("gfx942")["hazards"]) == set(HAZARDS)


SGPR = "v_readfirstlane_b32 s4, v0\n"
VGPR = "v_mov_b32 v1, 0\n"
EXEC = "v_cmpx_eq_u32 {vcc}v0, v1\n"
DPP = "v_mov_b32_dpp v2, v1 row_shl:1"
MFMA = "v_mfma_f32_4x4x1f32 a[0:3], v1, v2, a[0:3]"

# The two instructions, and the targets on which llvm_passes can put them to LLVM.
HAZARDS = {
    "valu_sgpr_to_vector_memory": (SGPR + "global_load_dword v1, v2, s[4:5]", GFX9 + RDNA),
    "valu_sgpr_to_valu": (SGPR + "v_mov_b32 v1, s4", GFX9 + RDNA),
    "valu_sgpr_to_lane_select": (SGPR + "v_readlane_b32 s5, v1, s4", GFX9 + RDNA),
    "valu_vcc_to_div_fmas": ("v_cmp_eq_u32 v0, v1\nv_div_fmas_f32 v2, v3, v4, v5", GFX9 + RDNA),
    "valu_vgpr_to_dpp": (VGPR + DPP, GFX9),
    "valu_vgpr_to_readlane": (VGPR + "v_readfirstlane_b32 s4, v1", GFX9 + RDNA),
    "valu_vgpr_to_matrix_input": (VGPR + MFMA, CDNA),
    "valu_vgpr_to_matrix_c": ("v_accvgpr_write_b32 a0, v0\n" + MFMA, CDNA),
    "valu_exec_to_dpp": (EXEC + DPP, GFX9),
    "valu_exec_to_readlane": (EXEC + "v_readfirstlane_b32 s4, v1", GFX9 + RDNA),
    "valu_exec_to_matrix": (EXEC + MFMA, CDNA),
    "transcendental_to_valu": ("v_exp_f32 v1, v0\nv_mov_b32 v2, v1", GFX9 + RDNA),
    "partial_write_to_valu": (
        "v_mov_b32_sdwa v1, v0 dst_sel:WORD_1 dst_unused:UNUSED_PAD\nv_mov_b32 v2, v1",
        GFX9 + RDNA[:2],
    ),
    "dot_product_to_valu": ("v_dot2_f32_f16 v1, v2, v3, v4\nv_mov_b32 v2, v1", GFX9 + RDNA[1:-1]),
    "wide_store_to_overwrite": (
        "global_store_dwordx4 v[0:1], v[4:7], off\nv_mov_b32 v4, 0",
        GFX9 + RDNA,
    ),
    "salu_m0_to_message": ("s_mov_b32 m0, 0\ns_sendmsg 1", GFX9 + RDNA),
    "salu_m0_to_movrel": ("s_mov_b32 m0, 0\ns_movrels_b32 s0, s1", GFX9 + RDNA),
    "setreg_to_getreg": ("s_setreg_b32 1, s0\ns_getreg_b32 s1, 1", GFX9 + RDNA),
    "scalar_clause_break": ("s_load_dword s4, s[0:1], 0\ns_load_dword s0, s[2:3], 0", GFX9 + RDNA),
    "vector_clause_break": (
        "global_load_dword v4, v[0:1], off\nglobal_load_dword v0, v[2:3], off",
        GFX9 + RDNA,
    ),
}


@pytest.mark.parametrize("arch", GFX9 + RDNA)
def test_hazards(arch):
    vcc = "vcc, " if arch in GFX9 else ""
    pairs = {name: pair.format(vcc=vcc) for name, (pair, on) in HAZARDS.items() if arch in on}
    wanted = dict(zip(pairs, missing_wait_states(arch, pairs.values()), strict=True))
    assert table(arch)["hazards"] == dict.fromkeys(HAZARDS, 0) | wanted


def registers(first, count, file="v"):
    return f"{file}[{first}:{first + count - 1}]"


class Product:
    """A form of the table as assembly. The assembler refuses it unless each operand has the right
    size, which checks the form's shape, types and blocks."""

    def __init__(self, arch, form, f8f6f4_bits=None):
        self.form, self.name = form, form["mnemonic"]
        self.file = "a" if arch == "gfx908" else "v"
        self.f8f6f4_bits = f8f6f4_bits
        lanes = 64 if arch in CDNA else 32

        def size(elements, kind):
            bits = f8f6f4_bits if kind == "f8f6f4" else int(re.search(r"\d+", kind)[0])
            return elements * form["blocks"] * bits // (32 * lanes)

        self.a = size(form["m"] * form["k"], form["a"]) // (2 if form["is_sparse"] else 1)
        self.b = size(form["k"] * form["n"], form["b"])
        self.c = self.d = size(form["m"] * form["n"], form["result"])
        if arch.startswith(
            "gfx11"
        ):  # Both halves of a wave hold all inputs, and D is never packed.
            self.a, self.b, self.c, self.d = 2 * self.a, 2 * self.b, 8, 8
        if "bf16f32" in self.name:
            self.c = 8
            self.d = 8 if form["is_sparse"] else 4
        self.timing = form["timing_by_input_registers"][str(max(self.a, self.b))]

    def text(self, d=32, c=32, a=None):
        operands = [registers(d, self.d, self.file), registers(100, self.a), registers(120, self.b)]
        if a is not None:
            operands[1] = registers(a, self.a, self.file)
        if not self.form["is_sparse"]:
            operands.append(registers(c, self.c, self.file))
        elif "swmmac" in self.name and self.form["k"] == 128:
            operands.append("v[140:141]")
        else:
            operands.append("v140")
        if "scale" in self.name:
            operands += ["v[140:141]", "v[142:143]"] if "scale16" in self.name else ["v140", "v141"]
        return f"{self.name} {', '.join(operands)}{self.formats()}\n"

    def formats(self):
        if self.f8f6f4_bits in (None, 8):
            return ""
        if "wmma" in self.name:
            name = f"MATRIX_FMT_FP{self.f8f6f4_bits}"
            return f" matrix_a_fmt:{name} matrix_b_fmt:{name}"
        return " cbsz:4 blgp:4" if self.f8f6f4_bits == 4 else " cbsz:2 blgp:2"


def products(arch):
    return [
        Product(arch, form, bits)
        for form in table(arch)["matrix_forms"]
        for bits in ((8, 6, 4) if form["a"] == "f8f6f4" else (None,))
    ]


def followers(arch, product, of_pipeline):
    """For each figure of the table, the product and an instruction that has to wait for it."""
    own = product.text()
    read, write = "v_mov_b32 v0, v32", "v_mov_b32 v32, v0"
    if arch == "gfx908":
        read, write = "v_accvgpr_read_b32 v0, a32", "v_accvgpr_write_b32 a32, v0"
    pairs = {
        "valu_read": own + read,
        "overwrite": own + write,
        "matrix_input": own + product.text(d=160, c=160, a=32),
        "same_c": own + own,
        "overwrite_input": own + "v_mov_b32 v100, v0",
    }
    if arch != "gfx908":
        pairs["memory_read"] = own + "global_store_dword v[0:1], v32, off"
    if arch in CDNA:
        if not product.form["is_sparse"]:
            pairs["overwrite_c"] = product.text(d=160) + write
        for pipeline, later in of_pipeline.items():
            pairs[f"overlapping_c_{pipeline}"] = own + later.text(d=160, c=30)
    return pairs


@pytest.mark.parametrize("arch", [*CDNA, "gfx1100", "gfx1201", "gfx1250"])
def test_wait_states_after_each_matrix_form(arch):
    all_products = products(arch)
    of_pipeline = {
        product.timing["pipeline"]: product
        for product in all_products
        if product.c >= 4 and not product.form["is_sparse"]
    }
    pieces, ours = {}, {}
    for product in all_products:
        for figure, piece in followers(arch, product, of_pipeline).items():
            key = (product.name, product.f8f6f4_bits, figure)
            pieces[key], ours[key] = piece, product.timing[figure]
    assert len(all_products) >= 6
    assert ours == dict(zip(pieces, missing_wait_states(arch, pieces.values()), strict=True))


@pytest.mark.parametrize("arch", [*CDNA, "gfx1250"])
def test_cycles_of_each_matrix_form(arch):
    """LLVM has no figures for RDNA 3 and 4, and llvm-mca takes f8f6f4 inputs to be narrow."""
    chosen = [product for product in products(arch) if product.f8f6f4_bits in (None, 4)]
    flags = ("-mtriple=amdgcn", f"-mcpu={arch}", "-all-views=false", "-instruction-info", "-json")
    source = "".join(product.text() for product in chosen)
    found = json.loads(tool("llvm-mca-22", *flags, "-iterations=1", input=source))
    infos = found["CodeRegions"][0]["InstructionInfoView"]["InstructionList"]
    for product, info in zip(chosen, infos, strict=True):
        cycles = product.timing["cycles"]
        if arch in CDNA:
            assert cycles == 4 * info["RThroughput"], product.name
        elif cycles == 4:  # The figure of a later LLVM: see docs/hardware.md.
            assert info["Latency"] == 8, product.name
        elif not product.form["is_sparse"]:
            assert cycles == info["Latency"], product.name


# LLVM IR for each kind of memory instruction. {n} numbers it, and those that give a value name it %v{n}.
def at(pointer, space):
    return f"%p{{n}} = getelementptr [64 x i8], ptr addrspace({space}) %{pointer}, i32 {{n}}\n"


def load(pointer, space):
    return at(pointer, space) + f"%v{{n}} = load i32, ptr addrspace({space}) %p{{n}}"


def store(pointer, space):
    return at(pointer, space) + f"store i32 1, ptr addrspace({space}) %p{{n}}"


def atomic(pointer, space):
    place = f"ptr addrspace({space}) %p{{n}}"
    return at(pointer, space) + (
        f'%v{{n}} = atomicrmw xchg {place}, i32 1 syncscope("wavefront") monotonic'
    )


SAMPLE = """%f{n} = call float @llvm.amdgcn.image.sample.lz.1d(i32 1, float {n}.0, <8 x i32> %image, <4 x i32> %words, i1 0, i32 0, i32 0)
%v{n} = bitcast float %f{n} to i32"""
BVH = "%v{n} = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray(i32 {n}, float 1.0, <3 x float> %ray, <3 x float> %ray, <3 x float> %ray, <4 x i32> %words)"
BUFFER = (
    "%v{n} = call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> %words, i32 {n}00, i32 0, i32 0)"
)
PARAMETERS = """ptr addrspace(1) %global, ptr %flat, ptr addrspace(3) %lds, ptr addrspace(5) %scratch, <3 x float> %ray,
ptr addrspace(4) inreg %constant, <4 x i32> inreg %words, <8 x i32> inreg %image"""
IN_PLACE = "call void @llvm.amdgcn.sched.barrier(i32 0)"
MEMORY_MNEMONIC = r"(?:s_load|ds_|global_|flat_|buffer_|scratch_|image_)\w*"


def issue(access, n):
    return f"{access.format(n=n)}\n{IN_PLACE}\n"


def use(n, name="load"):
    file = "s" if name == "scalar" else "v"
    kind = "<4 x i32>" if name == "bvh" else "i32"
    return f'call void asm sideeffect "; use", "{file}"({kind} %v{n})\n{IN_PLACE}\n'


def compile_functions(arch, bodies):
    source = "".join(
        f"define void @{name}({PARAMETERS}) #0 {{\n{body}ret void\n}}\n"
        for name, body in bodies.items()
    )
    source += 'attributes #0 = { "amdgpu-flat-work-group-size"="1,64" }'  # So that nothing spills.
    text = tool("llc-22", "-mtriple=amdgcn", f"-mcpu={arch}", "-o=-", input=source)
    return {name: text.split(f"\n{name}:")[1].split(".Lfunc_end")[0] for name in bodies}


def waits_in(text):
    """The limit for each counter, from `vmcnt(1)`, `s_wait_loadcnt 0x1` and the like. expcnt and xcnt
    guard an instruction's sources, and are left out."""
    limits = {name: int(limit) for name, limit in re.findall(r"(\w+cnt)\((\d+)\)", text)}
    for names, operand in re.findall(r"s_wait(?:cnt)?_(\w+cnt) (?:null, )?(0x\w+)", text):
        for i, name in enumerate(reversed(names.split("_"))):
            limits[name] = int(operand, 16) >> (8 * i) & 0xFF
    return {name: limit for name, limit in limits.items() if name not in ("expcnt", "xcnt")}


def waits_before_each_use(text):
    """Of those that follow the last memory instruction."""
    first, *others, _ = text.split("; use")
    return [waits_in(piece) for piece in (re.split(MEMORY_MNEMONIC, first)[-1], *others)]


def last_access(text):
    return re.findall(MEMORY_MNEMONIC, text.split("; use")[0])[-1]


@pytest.mark.parametrize("arch", ["gfx803", *GFX9, *RDNA])
def test_counters_their_widths_and_their_order(arch):
    """After a long run of loads, the wait for the first shows the counter's width, and the wait for the
    last but one shows whether they return in order."""
    accesses = {
        "scalar": load("constant", 4),
        "lds": load("lds", 3),
        "load": load("global", 1),
        "load_buffer": BUFFER,
        "load_scratch": load("scratch", 5),
        "atomic": atomic("global", 1),
        "flat_load": load("flat", 0),
    }
    if arch not in ("gfx90a", "gfx942", "gfx950", "gfx1250"):
        accesses["sample"] = SAMPLE
    if arch == "gfx1201":
        accesses["bvh"] = BVH
    if arch == "gfx803":  # It reaches global memory with flat instructions.
        del accesses["load"], accesses["atomic"]
    bodies = {}
    for name, access in accesses.items():
        count = 12 if name in ("scalar", "bvh") else 66
        order = [0, count - 2, *range(1, count - 2), count - 1]
        bodies[name] = "".join(issue(access, n) for n in range(count))
        bodies[name] += "".join(use(n, name) for n in order)
    compiled = compile_functions(arch, bodies)
    ours = table(arch, *map(last_access, compiled.values()))["memory"]
    for name, text in compiled.items():
        row = ours[last_access(text)]
        counters = row["with_result"]["counters"]
        first, last_but_one = waits_before_each_use(text)[:2]
        assert name.startswith(row["kind"])
        if row["with_result"]["in_order"]:
            assert first == {counter: most - 1 for counter, most in counters.items()}, name
            assert last_but_one == dict.fromkeys(counters, 1), name
        else:
            assert (first, last_but_one) == (dict.fromkeys(counters, 0), {}), name


@pytest.mark.parametrize("arch", [*GFX9, *RDNA])
def test_the_counters_of_what_returns_nothing(arch):
    """A wait for an earlier load may leave it outstanding only if it is in order on the load's counter.
    If it has a counter of its own, a release has to wait for that."""
    accesses = {
        "store": store("global", 1),
        "atomic": atomic("global", 1),
        "flat_store": store("flat", 0),
    }
    release = 'fence syncscope("agent") release\n'
    bodies = {
        name: issue(load("global", 1), 0) + issue(access, 1) + use(0) + release
        for name, access in accesses.items()
    }
    compiled = compile_functions(arch, bodies)
    ours = table(arch, "global_load_dword", *map(last_access, compiled.values()))["memory"]
    (load_counter,) = ours["global_load_dword"]["with_result"]["counters"]
    for name, text in compiled.items():
        row = ours[last_access(text)]
        counters, in_order = row["without_result"]["counters"], row["without_result"]["in_order"]
        assert row["kind"] == name
        left = 1 if in_order and load_counter in counters else 0
        assert waits_before_each_use(text)[0][load_counter] == left, name
        assert set(counters) <= set(waits_in(text.split("; use")[1])) | {load_counter}, name
