"""The wheel installs as it should, and each library in the program has its notice."""

import os
import platform
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import HIP_KERNELS, ROOT, compile_hip, tool


def test_auditwheel_agrees_with_the_tag(wheel, architecture):
    claimed = int(re.search(rf"manylinux_2_(\d+)_{architecture}", wheel.name)[1])
    verdict = " ".join(tool(sys.executable, "-m", "auditwheel", "show", wheel).split())
    found = re.search(rf'consistent with [^"]*"manylinux_2_(\d+)_{architecture}"', verdict)
    assert found, verdict
    assert int(found[1]) <= claimed <= 28


def test_the_wheel_holds_the_archives_files(wheel, unpacked):
    with zipfile.ZipFile(wheel) as archive:
        for file, place in {
            "kernwright": ".data/scripts",
            "LICENSE": ".dist-info/licenses",
            "THIRD-PARTY-NOTICES.txt": ".dist-info/licenses",
        }.items():
            (name,) = (name for name in archive.namelist() if name.endswith(f"{place}/{file}"))
            assert archive.read(name) == (unpacked / file).read_bytes()
        (metadata,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
        assert "License-File: THIRD-PARTY-NOTICES.txt" in archive.read(metadata).decode()


@pytest.fixture(params=["this Python", "the oldest Python"])
def python(request):
    if request.param == "this Python":
        return sys.executable
    installer = ROOT / "scripts/conda-install"
    if subprocess.run([installer, "--which"], capture_output=True).returncode != 0:
        pytest.skip("an older Python needs micromamba, mamba or conda to install it")
    version = re.search(r'requires-python = ">=(.*)"', (ROOT / "pyproject.toml").read_text())[1]
    folder = ROOT / f"build/release/python-{version}"
    tool(installer, folder, f"python={version}")
    return folder / "bin/python"


def test_the_wheel_installs_and_runs(wheel, architecture, python):
    tool(python, "-m", "venv", "env")
    where = []
    if architecture != platform.machine():
        # Our Python can drive the emulated program, but pip takes its wheel only into a folder.
        where = ["--platform", f"manylinux2014_{architecture}", "--target", "site"]
    tool("env/bin/pip", "install", "--no-index", "--no-deps", *where, wheel)
    programs = Path("site/bin" if where else "env/bin").resolve()
    environment = {"PATH": str(programs), "PYTHONPATH": "site"} if where else {}

    compile_hip("kernels.s", "gfx942", "-S")
    assert "multiply" in tool(programs / "kernwright", "analyze", "kernels.s", env={})
    script = "import kernwright; print(len(kernwright.analyze('kernels.s').kernels))"
    assert int(tool("env/bin/python", "-c", script, env=environment)) == len(HIP_KERNELS)


def inputs_from_packages(build):
    """The archives that the linker read, and the headers that the compiler read."""
    link = tool("ninja", "-C", build, "-t", "commands", "-s", "bin/kernwright")
    relink = link.replace("-o bin/kernwright", f"-o {Path.cwd()}/relinked -Wl,--trace")
    assert relink != link
    linked = [line.partition("(")[0] for line in tool("sh", "-c", relink, cwd=build).splitlines()]
    objects = [
        name
        for name in tool("ninja", "-C", build, "-t", "inputs", "bin/kernwright").split()
        if name.endswith((".o", ".pch", ".gch"))
    ]
    included = tool("ninja", "-C", build, "-t", "deps", *objects).split()
    return {os.path.realpath(path) for path in {*linked, *included} if "/usr/" in path}


def test_every_library_has_its_notice(unpacked, build, architecture):
    if architecture != platform.machine():
        pytest.skip("the sysroot holds no library but those that scripts/notices lists")
    files = sorted(inputs_from_packages(build))
    files = [file for file in files if not file.startswith(f"{ROOT}/")]
    packages = {line.partition(": ")[0] for line in tool("dpkg-query", "-S", *files).splitlines()}
    # The kernel's headers and the compiler's own describe interfaces, and ask for no notice.
    packages = {name.partition(":")[0] for name in packages}
    packages -= {"linux-libc-dev", "libclang-common-22-dev"}
    assert {"libc6-dev", "llvm-22-dev", "libcli11-dev"} <= packages

    notices = (unpacked / "THIRD-PARTY-NOTICES.txt").read_text()
    for package in packages:
        assert Path(f"/usr/share/doc/{package}/copyright").read_text() in notices, package


def test_the_licences_that_notices_name_are_there_in_full(unpacked):
    notices = (unpacked / "THIRD-PARTY-NOTICES.txt").read_text()
    for name in ("LGPL-2.1", "GPL-3", "Apache-2.0"):
        assert Path("/usr/share/common-licenses", name).read_text() in notices
    assert "GCC RUNTIME LIBRARY EXCEPTION" in notices
