"""Runs each command that the docs show in a `sh` block, among files with the names that they use.

What would need the network or another machine is pointed at this one.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from eval_helpers import PYTHON, environment, model, reference
from gemm_helpers import logic, tuned
from helpers import BINARY, ROOT, run, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STAND_INS = {
    "/opt/rocm/lib/hipblaslt/library": "library",
    "--kernel gemm": "--kernel multiply",
    "tests/inputs/": f"{ROOT}/tests/inputs/",
    "random:u32:4096": "random:u32:4096 || test $? = 1",  # It shows a race.
    "add.hsaco": "libfoo.so --kernel reverse",
    "--arg x.npy --arg zeros:f32:1024": "--arg random:f32:1024",
    "--template -o relu.py": "--template -o first.py",
    "--backend triton": "",
    "download hip amd": "download notes",
    "--corpus hip": "--corpus notes",
    "amd/aiter/docs/index.rst": "notes/own/index.rst",
    "BLOCK=64:1024:*2": "BLOCK=64:128:*2",
    "--reference 19_ReLU.py": "--reference 19_ReLU.py --timing-seconds 0.05",
    "--reference level1/": "--reference level1/ --timing-seconds 0.05",
}
# A page gets only those that it names, so that the other pages need no download.
REAL_INPUTS = {
    "report.ncu-rep": "profiles/ncu/h100_rounding_base.ncu-rep",
    "before.json.gz": "profiles/traces/kineto_h100_bert_small.json.gz",
    "trace.json.gz": "profiles/traces/kineto_mi300x_bert_small.json.gz",
    "Qwen/Qwen3-32B": "models/Qwen3-32B",
    "deepseek-ai/DeepSeek-R1": "models/DeepSeek-R1",
    "FLUX.1-schnell": "models/FLUX.1-schnell",
}


def commands_of(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    lines = blocks.replace("\\\n", "").splitlines()
    return [line for line in lines if not line.startswith(("scripts/", "pip "))]


@pytest.fixture
def project(code_object, monkeypatch):
    for copy in ("libfoo.so", "build/a.hsaco", "home/.triton/cache/a.hsaco"):
        write(copy, code_object.read_bytes())
    run("analyze", "build", "--json", "-o", "base.json")
    for name in ("19_ReLU.py", "level1/19_ReLU.py"):
        write(name, reference("return x.relu()"))
    for name in ("relu.py", "generated/19_ReLU.py"):
        write(name, model("return x.clamp(min=0)", before="BLOCK = 64"))
    types = {"DataType": 7, "TransposeA": 1}
    logic("Logic/asm_full/a.yaml", [tuned()], {(64, 64, 1, 64): 0}, "GridBased", **types)
    run("gemm", "build", "Logic/asm_full", ".", "--no-cache")
    call = "hipblaslt-bench -m 64 -n 64 -k 64 --transA T --a_type bf16_r --b_type bf16_r --d_type bf16_r"
    write("run.log", call)
    write("serve.py", f"print({call!r})")
    write("train.py", "")
    write("bench.py", "print('{\"ms\": 1}')")
    write(
        "tune.json",
        json.dumps({"command": "python bench.py {TILE}", "search_space": {"TILE": [1]}}),
    )
    for name in ("pytest", "make"):
        write(f"bin/{name}", "#!/bin/sh\nmkdir -p out; touch out/a\n").chmod(0o755)
    write("notes/index.rst", "Memory\n======\n\nhipMallocAsync makes a copy asynchronous.\n")
    corpus = f'[notes.own]\nfolder = "{Path("notes").resolve()}"\n'
    write(f"{os.environ['XDG_CONFIG_HOME']}/kernwright/corpora.toml", corpus)
    run("corpus", "download", "notes")
    write("home/.wafer/targets/old.toml", 'name = "old"\ntype = "baremetal"\nssh_target = "old"\n')
    monkeypatch.setenv("HOME", str(Path("home").resolve()))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("PATH", f"{BINARY.parent}:{Path('bin').resolve()}:{os.environ['PATH']}")


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name
)
def test_the_commands_of(page, shared_data, request):
    script = "\n".join(commands_of(page))
    for shown, name in REAL_INPUTS.items():
        if shown in script:
            source = shared_data / name
            copy = shutil.copytree if source.is_dir() else shutil.copy
            copy(source, shown)
    for shown, used in STAND_INS.items():
        script = script.replace(shown, used)
    if "target add lab" in script:
        settings = " ".join(request.getfixturevalue("ssh").settings)
        script = re.sub(r"ssh_target=me@lab .*", f"{settings} python={PYTHON}", script)
        script = script.replace("-- make bench", "-- sh bin/make")
    else:
        run("target", "add", "lab", "local", f"python={PYTHON}")
    result = subprocess.run(
        ["bash", "-exc", script], env=environment(), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-500:] + result.stderr[-1500:]
