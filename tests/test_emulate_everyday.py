"""Everyday kernels: each mistake is reported on its line, and the mended kernel is right."""

import re
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from emulate_helpers import emulate
from everyday_launches import launches
from helpers import ROOT, compile_hip

SOURCE = ROOT / "tests/inputs/everyday.hip"
LAUNCHES = launches()
WAVE64 = ("-mwavefrontsize64", "-DWAVE64")
BUILDS = {
    "gfx90a": ("gfx90a", "-O3"),
    "gfx942": ("gfx942", "-O3"),
    "gfx950": ("gfx950", "-O3"),
    "gfx1100": ("gfx1100", "-O3"),
    "gfx1201-wave64": ("gfx1201", "-O3", *WAVE64),
    "gfx942-O0": ("gfx942", "-O0"),
}
ONLY_ON_CDNA = {"asm_dpp", "load_to_lds"}
UNOPTIMISED = {
    *("tree_sum", "shuffle_sum", "ragged_gemm", "matrix_gemm", "barrier_in_branch", "spin_lock"),
    *("private_bins", "scale_view", "recursion", "function_pointers", "argmax"),
    *("last_block", "until_settled", "lds_lock", "histogram_plain", "barrier_in_ragged_loop"),
}
CASES = [
    (build, kernel)
    for build, (arch, level, *_) in BUILDS.items()
    for kernel in LAUNCHES
    if arch.startswith("gfx9") or kernel not in ONLY_ON_CDNA
    if level != "-O0" or kernel in UNOPTIMISED
]
WARNINGS = {"bank_conflicts", "uncoalesced_access"}
ONLY_WARNED = {"raw_barrier"}  # Its code is what LLVM makes of a fence of LDS alone.


@cache
def marks(sign):
    """For each kernel, the ids and line numbers that the source marks with `sign`."""
    marked, kernel = defaultdict(set), None
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if start := re.match(r"(?:KERNEL|__global__ void) (\w+)", line):
            kernel = start[1]
        comment = line.partition("// ")[2]
        marked[kernel] |= {(name, number) for name in re.findall(rf"\{sign}(\w+)", comment)}
    return marked


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everyday")

    @cache
    def code(build, is_mended):
        flags = ["-gline-tables-only", "-w", *["-DMENDED"] * is_mended]
        return compile_hip(folder / f"{build}{is_mended}.co", *BUILDS[build], *flags, source=SOURCE)

    def run_kernel(build, kernel, status, is_mended=False, flags=None):
        launch = LAUNCHES[kernel]
        four_waves = 128 if build == "gfx1100" else 256
        return emulate(
            code(build, is_mended),
            *launch.arguments,
            kernel="*scale_view*" if kernel == "scale_view" else kernel,
            grid=launch.grid,
            workgroup_size=launch.workgroup_size or four_waves,
            flags=["--brief", *(launch.flags if flags is None else flags)],
            status=status,
        )

    return run_kernel


def places(result):
    return [(found["id"], int(found["source"].rsplit(":")[-1])) for found in result.findings]


@pytest.mark.parametrize(("build", "kernel"), CASES)
def test_a_mistake_is_reported_once_on_its_line(run, build, kernel):
    needed, allowed = marks("!")[kernel], marks("?")[kernel]
    assert needed
    has_error = any(name not in WARNINGS for name, _ in needed) and kernel not in ONLY_WARNED
    result = run(build, kernel, status=int(has_error))
    races = [found for found in result.findings if found["id"] == "lds_race"]
    assert all((race["severity"] == "error") == has_error for race in races)
    found = places(result)
    assert needed <= set(found) <= needed | allowed
    assert len(set(found)) == len(found)


@pytest.mark.parametrize(("build", "kernel"), CASES)
def test_the_mended_kernel_passes_and_agrees_with_numpy(run, build, kernel):
    result = run(build, kernel, status=0, is_mended=True)
    assert set(places(result)) <= marks("?")[kernel]
    assert set(result.ids) <= WARNINGS or kernel == "argmax"
    launch = LAUNCHES[kernel]
    actual = result.buffers[launch.result]
    if actual.dtype.kind == "f":
        np.testing.assert_allclose(actual, launch.expected, rtol=1e-5, atol=1e-5)
    else:
        np.testing.assert_array_equal(actual, launch.expected)


@pytest.mark.parametrize(
    ("kernel", "status", "said", "unsaid"),
    [
        ("constant_table", 1, "bytes 20 to 23 of the variable weights, which has 20", "meant"),
        ("polynomial", 1, "past the end of argument 0, which has 12 bytes", "nothing has written"),
        ("unsigned_neighbour", 1, "wrapped below zero", "last element"),
        ("packed_counter", 1, "bytes 2 to 5 of argument 0, but an atomic must be aligned", "has"),
        ("transpose_padded", 0, "With 4 bytes of padding after every 128", "Gluon"),
        ("blelloch", 1, "a word of padding after every 32", "has no conflict"),
        ("one_field", 0, "give the field an array of its own", "Gluon"),
        ("histogram_plain", 1, "Use an atomic", "__syncthreads"),
        ("bitonic", 1, "__syncthreads", "atomic"),
        ("row_sums", 0, "neighbouring addresses", "struct"),
    ],
)
def test_the_words_fit_the_mistake(run, kernel, status, said, unsaid):
    findings = run("gfx942", kernel, status).findings
    if kernel in ("histogram_plain", "bitonic"):
        findings = [found for found in findings if found["id"] == "lds_race"]
    finding = findings[-1]
    words = f"{finding['message']} {finding['suggestion']}"
    assert said in words
    assert unsaid not in words


def test_running_on_into_other_data_is_only_a_warning(run):
    """At -O0 the names of the fences' scopes follow the table, so it has no padding."""
    (finding,) = run("gfx942-O0", "constant_table", status=0).findings
    assert (finding["id"], finding["severity"]) == ("out_of_bounds", "warning")
    assert "of the variable weights" in finding["message"]


def test_a_kernel_that_is_given_no_dynamic_lds_is_told_the_option(run):
    for finding in run("gfx942", "reverse", status=1, is_mended=True, flags=()).findings:
        assert "of LDS, which has 0" in finding["message"]
        assert finding["suggestion"].startswith("Give an extern array its dynamic LDS with --dyn")


def test_copied_padding_is_only_a_warning(run):
    result = run("gfx942", "argmax", status=0, is_mended=True)
    (finding,) = [found for found in result.findings if found["id"] == "uninitialized_read"]
    assert "as a struct's padding would be" in finding["message"]
