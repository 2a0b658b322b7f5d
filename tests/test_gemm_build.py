"""`gemm build`: its choice of files, its layouts, its cache, and what it leaves alone."""

import json
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from gemm_helpers import gemm, load, logic, tuned
from helpers import BINARY, pick, run, write

SHARD = "TensileLibrary_HH_HH_UA_Type_HH_HPA_Contraction_l_Ailk_Bljk_Cijk_Dijk"
SIZES = {(64, 64, 1, 64): 0, (512, 512, 1, 512): 1}
REAL = ("out", "--architecture=gfx942", "--skip-unsupported", "--no-cache")


def add(name="a", second=None, **settings):
    return logic(f"logic/{name}.yaml", [tuned(), second or tuned((2, 2))], SIZES, **settings)


def build(*flags, out="out", status=0):
    cache = () if "--no-cache" in flags else ("--cache-dir=cache",)
    return gemm("build", "logic", out, *cache, *flags, status=status)


def contents(folder="out"):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def matched():
    lines = Path("out/MatchTable.yaml").read_text().splitlines()[1:-1]
    return [tuple(json.loads(line.partition(": ")[2])) for line in lines]


def test_the_2024_layout():
    add(second=tuned(GlobalSplitU=4, WorkGroupMapping=1))
    built = build("HIP", "--cxx-compiler=amdclang++", "--enable-marker")
    assert pick(built, "solution_count", "kernel_count", "duplicate_count") == (2, 1, 1)
    assert "--enable-marker and --cxx-compiler have no meaning" in built["notes"][0]
    assert set(contents("out/library")) == {
        f"{SHARD}_gfx942.dat",
        f"{SHARD}_gfx942.co",
        "TensileLibrary_lazy_gfx942.dat",
        "Kernels.so-000-gfx942.hsaco",
        "kernwright-manifest.json",
    }
    assert contents()[f"library/{SHARD}_gfx942.co"].startswith(b"CCOB")
    assert matched() == [("logic/a.yaml", 0), ("logic/a.yaml", 1)]
    (kernel,) = json.loads(run("analyze", f"out/library/{SHARD}_gfx942.co", "--json").stdout)[
        "kernels"
    ]
    first = load(f"out/library/{SHARD}_gfx942.dat")["solutions"][0]
    assert first["sizeMapping"]["CUOccupancy"] == kernel["workgroups_per_cu"]


def test_the_2026_layout():
    add()
    add("b", TransposeA=1)
    assert "No 2026 runtime" in build("--runtime=2026", "--no-compress")["notes"][0]
    folder = Path("out/library/gfx942")
    assert load(folder / "TensileLiteLibrary_lazy_gfx942_Mapping.dat.zlib") == {
        0: f"{SHARD}_gfx942",
        2: f"{SHARD}_gfx942".replace("Ailk", "Alik"),
    }
    code = (folder / f"{SHARD}_gfx942.co").read_bytes()
    assert code.startswith(b"\x7fELF")
    assert b"batch_offset_b" in code
    assert gemm("check", "out")["solution_count"] == 4
    eight_bits = [tuned(MatrixInstruction=[16, 16, 32, 1])] * 2
    logic("logic/b.yaml", eight_bits, SIZES, DataType=13, DestDataType=11)
    build("--runtime=2026")
    (first, _) = load(next(folder.glob("*F8B8*.dat.zlib")))["solutions"]
    fp8, bf8 = "Float8_fnuz", "BFloat8_fnuz"
    assert {"type": "TypesEqual", "value": [fp8, bf8, fp8, fp8, fp8, bf8]} in first[
        "problemPredicate"
    ]["value"]
    # Upstream's builder gives each plain kernel these, which keep other problems from it.
    for name, value in (("SwizzleTensorA", False), ("MXBlockB", 0), ("DataTypeE", fp8)):
        assert {"type": name, "value": value} in first["problemPredicate"]["value"]
    assert b"Cijk_SF8N_PostGSU2_VW1" in (folder / "Kernels.so-000-gfx942.hsaco").read_bytes()


@pytest.mark.parametrize("form", ["yaml", "msgpack"])
@pytest.mark.parametrize("flags", [(), ("--no-lazy-library-loading",)])
def test_every_form_chooses_as_the_logic_does(form, flags):
    add()
    add("b", kind="GridBased")
    add("c", TransposeA=1)
    build(f"--library-format={form}", "--no-generate-solution-table", *flags)
    assert not Path("out/MatchTable.yaml").exists()
    assert len(list(Path("out/library").glob("*.co"))) == (1 if flags else 2)
    for size, index in (("512,512,1,512", 1), ("60,60,1,60", 2)):
        result = gemm("explain", "out", "--transposes=NN", f"--size={size}")
        assert result["selected"]["index"] == index
    assert gemm("verify", "out")["passed"] == 6


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ((), {"x/a", "x/b", "cu/a", "old/a"}),
        (("--experimental",), {"x/a", "x/b", "cu/a", "old/a", "Experimental/c"}),
        (("--architecture=gfx90a:xnack+",), {"old/a"}),
        (("--architecture=gfx90a_gfx942", "--logic-filter=a"), {"x/a", "cu/a", "old/a"}),
        (("--logic-filter=x/[b-z]*",), {"x/b"}),
        (("--architecture=gfx942[cu=80]",), {"cu/a", "x/b"}),
        (("--architecture=gfx942[cu=304,id=74a1]",), {"x/a", "x/b"}),
    ],
)
def test_the_choice_of_files(flags, wanted):
    for name in ("x/a", "x/b", "Experimental/c"):
        add(name)
    add("cu/a", arch={"Architecture": "gfx942", "CUCount": 80})
    add("old/a", arch="gfx90a")
    build(*flags)
    assert {path for path, _ in matched()} == {f"logic/{name}.yaml" for name in wanted}
    assert gemm("check", "out")["passed"]


def test_fallback_logic_serves_every_architecture():
    add(arch="fallback")
    add("b", arch="gfx90a", TransposeA=1)
    build("--architecture=gfx90a;gfx942")
    for arch in ("gfx90a", "gfx942"):
        found = gemm("explain", "out", f"--gpu={arch}", "--transposes=NN", "--size=64,64,1,64")
        assert found["selected"]["kernel"]["file_path"].endswith(f"{SHARD}_fallback_{arch}.co")
    assert gemm("verify", "out")["passed"] == 6


def test_other_distances_have_no_batch():
    add(kind="Euclidean")
    build()
    (row,) = load(f"out/library/{SHARD}_gfx942.dat")["library"]["rows"]
    table = row["library"]
    assert [one["type"] for one in table["properties"]] == ["FreeSizeA", "FreeSizeB", "BoundSize"]
    assert table["table"][0]["key"] == [64, 64, 64]


def test_an_edit_to_an_included_file_reaches_its_handwritten_kernel():
    add(second=tuned())
    build("--sources-only")
    (source,) = Path("out/build_tmp/assembly/gfx942").glob("*_MT*.s")
    text = source.read_text().replace(source.stem, "mine")
    write("custom/mine.s", text.replace("mine:\n", 'mine:\n.include "start.inc"\n'))
    add(second=tuned(CustomKernelName="mine"))
    for count in (1, 2):
        write("custom/start.inc", f"s_nop {count}\n")
        assert build("--custom-kernels=custom")["generated_count"] == 1


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (("--logic-filter=z*",), 3, "no logic file matches z*.yaml"),
        (("--logic-format=json",), 3, "no logic file matches *.json"),
        (("--architecture=gfx942;gfx90a",), 3, "no logic file there is for gfx90a"),
        (("--architecture=gfx9422",), 2, "gfx9422"),
        (("--architecture=gfx942[cus=1]",), 2, "expected [cu=N,id=HEX]"),
        (("--custom-kernels=absent",), 3, "absent: there is no such folder"),
    ],
)
def test_a_wrong_choice_writes_nothing(flags, status, message):
    add()
    assert (
        message in run("gemm", "build", "logic", "out", "--no-cache", *flags, status=status).stderr
    )
    assert not Path("out").exists()


def test_what_is_unsupported_fails_the_build_or_is_left_out():
    add(second=tuned(StreamK=3))
    add("b", arch="gfx950")
    refused = build(status=1)
    assert [pick(one, "architecture", "reason", "count") for one in refused["unsupported"]] == [
        ("gfx942", "Stream-K", 1),
        ("gfx950", "an architecture with no generator", 2),
    ]
    assert not Path("out").exists()
    text = run("gemm", "build", "logic", "out", "--no-cache", "-v", "2", status=1).stdout
    assert "logic/a.yaml:15: Stream-K" in text
    assert build("--skip-unsupported")["solution_count"] == 1
    assert gemm("check", "out")["passed"]


def test_the_cache_and_threads_change_no_byte_and_an_edit_makes_only_its_kernel():
    add()
    add("b", TransposeA=1)
    assert build("-j1")["generated_count"] == 4 + 12
    assert build("-j7", out="again")["generated_count"] == 0
    assert contents("again") == contents()
    logic("logic/a.yaml", [tuned(), tuned((2, 2)), tuned((1, 3))], SIZES)
    assert build()["generated_count"] == 1
    for entry in Path("cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    assert build("-j3", out="damaged")["generated_count"] == 17
    build("-j5", "--no-cache", out="cold")
    assert contents("cold") == contents("damaged") == contents()


def test_a_rebuild_drops_only_its_own_stale_files():
    add()
    stale = add("b", TransposeA=1)
    add("old", arch="gfx90a")
    build()
    theirs = ["notes.txt", "library/hipblasltExtOpLibrary.dat", "library/more/x", "build_tmp/y"]
    for name in theirs:
        write(f"out/{name}", name)
    Path("out/library/link").symlink_to("absent")
    stale.unlink()
    build("--architecture=gfx942")
    assert all(contents()[name] == name.encode() for name in theirs)
    assert Path("out/library/link").is_symlink()
    assert {path.stem for path in Path("out/library").glob("*.co")} == {
        f"{SHARD}_gfx942",
        f"{SHARD}_gfx90a",
    }


def test_a_failed_build_leaves_the_old_library(shared_data):
    add()
    build()
    before = contents()
    full = subprocess.run(
        [BINARY, "gemm", "build", shared_data / "logic", *REAL],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert full.returncode == 3
    assert "cannot write" in full.stderr
    add("b", second=tuned(DepthU="deep"))
    assert "DepthU" in build(status=3)["problems"][0]["message"]
    add("b", second=tuned(CustomKernelName="mine"))
    write("custom/mine.s", "v_nonsense\n.amdgpu_metadata\n---\na: 1\n...\n.end_amdgpu_metadata\n")
    failed = run("gemm", "build", "logic", "out", "--no-cache", "--custom-kernels=custom", status=3)
    assert "custom/mine.s: line 1" in failed.stderr
    assert contents() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_build_leaves_the_old_library(number, shared_data):
    add()
    build()
    before = contents()
    with subprocess.Popen(
        [BINARY, "gemm", "build", shared_data / "logic", *REAL, "-j1"]
    ) as process:
        while not Path("out/library.kernwright-new").exists():
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        refused = run("gemm", "build", "logic", "out", "--no-cache", status=3)
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
    assert "another build is writing" in refused.stderr
    assert process.returncode in (130, -9)
    assert contents() == before
    build()
    assert sorted(path.name for path in Path("out").iterdir()) == ["MatchTable.yaml", "library"]


def test_unsupported_solutions_are_a_table_with_their_reasons():
    add(second=tuned(StreamK=3))
    add("b", arch="gfx950")
    rows = [
        f"{group['reason']},{one['file_path']},{one['line']}"
        for group in build(status=1)["unsupported"]
        for one in group["solutions"]
        if one["logic_index"] == 1
    ]
    flags = ("--table=solutions", "--filter=logic_index == 1", "--fields=reason,file_path,line")
    text = run("gemm", "build", "logic", "out", "--no-cache", "--csv", *flags, status=1).stdout
    assert len(rows) == 2
    assert text.splitlines() == ["reason,file_path,line", *rows]
