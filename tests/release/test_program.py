"""The released program needs nothing from the system, and answers as the usual build does."""

import gzip
import json
import re
import subprocess

import pytest
from helpers import HIP_KERNELS, HIP_SOURCE, ROOT, compile_hip, nvidia_tool, tool, write

USUAL_BUILD = ROOT / "build/bin/kernwright"
MACHINES = {"x86_64": "Advanced Micro Devices X86-64", "aarch64": "AArch64"}

PTX = """.version 8.0
.target sm_90
.address_size 64
.visible .entry square(.param .u64 data) {
  .reg .b64 address;
  .reg .f32 value;
  ld.param.u64 address, [data];
  ld.global.f32 value, [address];
  mul.f32 value, value, value;
  st.global.f32 [address], value;
  ret;
}
"""
MODEL = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "torch_dtype": "bfloat16",
}


@pytest.fixture
def answer(unpacked):
    """Runs both programs with an empty environment, and returns the output that they agree on."""

    def run_both(*arguments):
        released, usual = (
            tool(program, *arguments, env={}) for program in (unpacked / "kernwright", USUAL_BUILD)
        )
        assert released == usual
        return released

    return run_both


def kernels_in(output):
    return json.loads(output)["kernels"]


def test_it_is_static_and_for_its_architecture(unpacked, architecture):
    headers = tool("llvm-readelf-22", "--file-header", "--segments", unpacked / "kernwright")
    assert re.search(r"Machine: +(.*)", headers)[1] == MACHINES[architecture]
    assert "INTERP" not in headers
    assert "DYNAMIC" not in headers


def test_it_looks_up_no_users_or_hosts(build):
    """In a static program these load the system's own C library, and crash if that differs."""
    symbols = set(tool("llvm-nm-22", "--just-symbol-name", build / "bin/kernwright").split())
    assert "malloc" in symbols
    loaders = r"get(pw|gr)(nam|uid|gid|ent)(_r)?|getaddrinfo|gethostby\w+|__nss_module_load"
    assert [name for name in symbols if re.fullmatch(loaders, name)] == []


@pytest.mark.parametrize("flags", [[], ["-S"]], ids=["code object", "assembly"])
@pytest.mark.parametrize("gpu", ["gfx942", "gfx1201"])
def test_amd_code(answer, gpu, flags):
    """Assembly is read by a child, which is the program itself started again."""
    stated = compile_hip("stated.s", gpu, "-S").read_text()
    compile_hip("kernels", gpu, "-g", *flags)
    kernels = kernels_in(answer("analyze", "kernels", "--deep", "--json"))
    assert len(kernels) == len(HIP_KERNELS)
    vgprs = [int(count) for count in re.findall(r"\.vgpr_count: +(\d+)", stated)]
    assert [kernel["vgpr_count"] for kernel in kernels] == vgprs
    assert "s_endpgm" in answer("analyze", "kernels", "--kernel", "multiply", "--listing")


def test_a_cubin(answer):
    command = [nvidia_tool("ptxas"), "-v", "-arch=sm_90", write("k.ptx", PTX), "-o", "k.cubin"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    (kernel,) = kernels_in(answer("analyze", "k.cubin", "--json"))
    assert kernel["kernel_name"] == "square"
    assert kernel["registers_per_thread"] == int(re.search(r"Used (\d+) registers", log)[1])


def test_many_compressed_files_on_many_threads(answer):
    code = compile_hip("kernels", "gfx942").read_bytes()
    for number in range(16):
        write(f"folder/{number}.gz", gzip.compress(code))
    assert len(kernels_in(answer("analyze", "folder", "-j", 4, "--json"))) == 16 * len(HIP_KERNELS)


@pytest.mark.parametrize("form", ["text", "json", "csv", "html"])
def test_bytes_above_127(answer, form):
    """A plain char is signed on x86-64 and unsigned on Arm."""
    source = write("größe.hip", HIP_SOURCE.read_text().replace("reverse", "größe_逆"))
    code = compile_hip("größe.hsaco", "gfx942", source=source)
    assert "größe_逆" in answer("analyze", code, "--format", form)


def test_a_roofline(answer):
    write("model/config.json", json.dumps(MODEL))
    arguments = ["model", "--gpu", "H200,MI300X", "--conc", "1,7,64", "--json"]
    assert json.loads(answer("roofline", "llm", *arguments))["configurations"]


def test_arithmetic_is_not_fused(build):
    """Arm compilers fuse a * b + c unless told not to. Rounded output seldom shows the difference."""
    code = tool("llvm-objdump-22", "-d", build / "src/roofline/libkw_roofline.a")
    assert re.search(r"\t(mulsd|fmul)\t", code)
    assert not re.search(r"\tv?fn?m(add|sub|la)", code)
