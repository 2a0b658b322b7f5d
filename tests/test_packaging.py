"""Each way of installing gives a working program and API outside the checkout. These use g++."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, tool

pytestmark = pytest.mark.packaging


@pytest.fixture
def checkout(tmp_path):
    """A repository of the files that git tracks or would, as they are now."""
    copy = tmp_path / "checkout"
    for name in tool(
        "git", "-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard"
    ).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "test"],
    ):
        tool("git", "-C", copy, *command)
    return copy


@pytest.fixture(scope="module")
def compiler_cache(tmp_path_factory):
    """Each test has its own XDG folders, so without this each would compile everything."""
    return tmp_path_factory.mktemp("ccache")


@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_install(source, checkout, code_object, compiler_cache, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(compiler_cache))
    monkeypatch.delenv("KERNWRIGHT_BINARY")
    monkeypatch.setenv("CXX", "g++")
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    monkeypatch.setenv(
        "SKBUILD_CMAKE_DEFINE",
        # Optimising would take twice as long, and has no bearing on the package.
        f"KERNWRIGHT_WERROR={os.environ.get('KERNWRIGHT_STRICT', 'OFF')};CMAKE_CXX_FLAGS_RELEASE=-DNDEBUG",
    )
    tool("python3", "-m", "venv", "env")
    requirement = f"git+file://{checkout}" if source == "git" else checkout
    if source == "wheel":
        tool("env/bin/pip", "wheel", "--no-deps", "--wheel-dir", "dist", checkout)
        (requirement,) = Path("dist").glob("kernwright-*-py3-none-*.whl")
    tool("env/bin/pip", "install", requirement)
    shutil.rmtree(checkout)

    assert "multiply" in tool("env/bin/kernwright", "analyze", code_object)
    assert tool("env/bin/python", "-m", "kernwright", "--version") == tool(
        "env/bin/kernwright", "--version"
    )
    program = f"import kernwright; print(len(kernwright.analyze({str(code_object)!r}).kernels))"
    assert tool("env/bin/python", "-c", program) == "3\n"
    assert list(Path("env").glob("lib/*/site-packages/kernwright/py.typed"))
    needed = [
        line.split("[")[1].rstrip("]")
        for line in tool("llvm-readelf-22", "-d", "env/bin/kernwright").splitlines()
        if "NEEDED" in line
    ]
    assert all(name.startswith(("libc.", "libm.", "ld-")) for name in needed)


def test_release():
    """The script runs tests/release on what it makes. It packs the usual build, so this is quick."""
    if "INTERP" in tool("llvm-readelf-22", "--segments", ROOT / "build/bin/kernwright"):
        pytest.skip("the build is not static, and scripts/release would replace it")
    output = tool(ROOT / "scripts/release", "--output", "release", "x86_64")
    assert " passed" in output
    assert tool("sha256sum", "--check", "SHA256SUMS", cwd="release").count(": OK") == 2
