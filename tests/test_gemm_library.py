"""`gemm check` and `prune`, on libraries in each form."""

import shutil
from pathlib import Path

import pytest
from gemm_helpers import edit, gemm, library, load, logic, predicate, tuned
from helpers import assemble, pick, run, write

KINDS = ("Half", "BFloat16")
SHARD = "TensileLibrary_Half_gfx942"
ROOT = "TensileLibrary_lazy_gfx942"
MAPPING = "TensileLiteLibrary_lazy_gfx942_Mapping.dat.zlib"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("ending", [".dat", ".dat.zlib", ".yaml"])
def test_each_form_is_listed_checked_explained_and_pruned(gemm_code, ending):
    for arch, code in gemm_code.items():
        library(f"lib/{arch}" if ending == ".dat.zlib" else "lib", code, arch, ending, KINDS)
    assert len(gemm("list", "lib")["files"]) == 4
    assert pick(gemm("check", "lib"), "faults", "solution_count") == ([], 8)
    before = contents("lib")
    gemm("prune", "lib", "out", "--gpu=MI300X", "--types=bf16")
    assert contents("lib") == before
    assert not [path for path in contents("out") if "Half" in path.name or "gfx90a" in str(path)]
    assert pick(gemm("check", "out"), "faults", "solution_count") == ([], 2)
    chosen = gemm("explain", "out", "--size=64,64,1,4096")["selected"]
    assert (chosen["index"], chosen["kernel"]["lds_bytes"]) == (3, 2 * 32 * 16 * 2)
    (root,) = Path("out").rglob(ROOT + ending)
    if ending == ".yaml":
        assert '7: [0.1, null, -1099511627776, "x: y"]' in root.read_text()
    else:
        assert load(root)["library"]["future"] == {7: [0.1, None, -(2**40), "x: y"]}


def test_a_whole_catalogue_is_pruned_inside(gemm_code):
    folder = library("lib", gemm_code["gfx942"], kinds=KINDS)
    root = load(folder / f"{ROOT}.dat")
    (by_type,) = root["library"]["rows"][0]["library"]["map"].values()
    for row in by_type["rows"]:
        shard = load(folder / f"{row['library']['value']}.dat")
        row["library"] = shard["library"]
        root["solutions"] += shard["solutions"]
    whole = write("whole/TensileLibrary_gfx942.dat", (folder / f"{ROOT}.dat").read_bytes())
    edit(whole, lambda document: document.update(root))
    shutil.copy(folder / f"{SHARD}.co", whole.with_suffix(".co"))
    shutil.copy(folder / "Kernels.so-000-gfx942.hsaco", "whole")
    log = write("run.log", "hipblaslt-bench -m 1 -n 1 -k 1 -r bf16_r")
    gemm("prune", "whole", "out", "--log", log)
    assert [one["index"] for one in load("out/TensileLibrary_gfx942.dat")["solutions"]] == [2, 3]
    assert (
        gemm("verify", "whole", "--types=f16")["passed"]
        == gemm("check", "out")["solution_count"]
        == 2
    )


def test_code_objects_are_found_under_each_name_that_the_runtime_tries():
    logic("a.yaml", [tuned()], {(8, 8, 1, 8): 0})
    gemm("build", "a.yaml", ".", "--no-cache", "--no-lazy-library-loading")
    Path("library/TensileLibrary_gfx942.dat").rename("library/TensileLibrary.dat")
    Path("library/TensileLibrary_gfx942.co").rename("library/TensileLibrary_gfx942-xnack-.co")
    assert gemm("check", "library")["passed"]
    assert gemm("verify", "library")["passed"] == 1
    assert gemm("explain", "library", "--size=8,8,1,8")["selected"]["kernel"]


def test_two_libraries_are_not_searched_as_one(gemm_code):
    for name in ("both/old", "both/new"):
        library(name, gemm_code["gfx942"])
    message = run("gemm", "explain", "both", "--size=1,1,1,1", status=2).stderr
    assert f"name both/new/{ROOT}.dat or both/old/{ROOT}.dat" in message


def test_prune_keeps_links_and_what_xf32_falls_back_to(gemm_code):
    folder = library("lib", gemm_code["gfx942"], kinds=("Half", "Float"))
    code = folder / "TensileLibrary_Float_gfx942.co"
    code.unlink()
    code.symlink_to(f"{SHARD}.co")
    gemm("prune", "lib", "out", "--types=xf32")
    assert pick(gemm("check", "out"), "faults", "solution_count") == ([], 2)


def test_prune_refuses_a_log_that_it_cannot_read_whole(gemm_code):
    library("lib", gemm_code["gfx942"])
    log = write("run.log", "hipblaslt-bench -m 1\nhipblaslt-bench -m 1 --swizzleA\n")
    assert "line 2" in run("gemm", "prune", "lib", "out", "--log", log, status=3).stderr


def test_a_later_builders_predicates_are_no_fault(gemm_code):
    def make_later(shard):
        for one in shard["solutions"]:
            one["problemType"]["swizzleTensorA"] = False
            one["problemPredicate"] = predicate("SwizzleTensorA", False)

    edit(library("lib", gemm_code["gfx942"]) / f"{SHARD}.dat", make_later)
    assert gemm("check", "lib")["passed"]


def test_prune_never_overwrites(gemm_code):
    library("lib", gemm_code["gfx942"])
    write("full/mine", "kept")
    for output in ("lib", "lib/below", "full"):
        run("gemm", "prune", "lib", output, "--types=f16", status=2)
    assert (
        "nothing would be left"
        in run("gemm", "prune", "lib", "out", "--types=f32", status=3).stderr
    )
    assert not Path("out").exists()


def recompiled(old, new):
    def plant(folder, code):
        assert old in code["gfx942"]
        binary = assemble(write("changed.s", code["gfx942"].replace(old, new))).read_bytes()
        for name in (f"{SHARD}.co", "Kernels.so-000-gfx942.hsaco"):
            write(folder / name, binary)

    return plant


def changed(change, name=f"{SHARD}.dat.zlib"):
    return lambda folder, _: edit(folder / name, change)


def first_solution(**changes):
    return changed(lambda shard: shard["solutions"][0].update(changes))


def cut(name):
    return lambda folder, _: write(folder / name, (folder / name).read_bytes()[:100])


FAULTS = [
    ("missing_shard", lambda folder, _: (folder / f"{SHARD}.dat.zlib").unlink()),
    ("missing_code_object", lambda folder, _: (folder / f"{SHARD}.co").unlink()),
    ("missing_kernel", first_solution(kernelName="other")),
    ("missing_solution", changed(lambda shard: shard["solutions"].pop())),
    ("missing_support_kernel", lambda folder, _: (folder / "Kernels.so-000-gfx942.hsaco").unlink()),
    ("missing_support_kernel", recompiled("PostGSU2_VW2", "PostGSU8_VW2")),
    ("wrong_layout", lambda folder, _: shutil.move(folder / f"{SHARD}.co", folder.parent)),
    ("wrong_layout", lambda folder, _: folder.rename(folder.with_name("gfx90a"))),
    (
        "wrong_architecture",
        lambda folder, code: assemble(write("o.s", code["gfx90a"]), "gfx90a").replace(
            folder / f"{SHARD}.co"
        ),
    ),
    ("wrong_architecture", first_solution(hardwarePredicate=predicate("Processor", "gfx90a"))),
    ("broken_mapping", changed(lambda mapping: mapping.update({1: mapping.pop(2)}), MAPPING)),
    ("broken_mapping", lambda folder, _: (folder / MAPPING).unlink()),
    (
        "duplicate_index",
        changed(lambda shard: shard["solutions"].append({**shard["solutions"][0], "index": 2})),
    ),
    ("unknown_predicate", first_solution(problemPredicate=predicate("Lucky"))),
    ("unknown_predicate", first_solution(problemPredicate=predicate("RangeMatching"))),
    ("bad_solution", first_solution(sizeMapping={})),
    ("cannot_launch", recompiled("segment_fixed_size 2048", "segment_fixed_size 70000")),
    ("cannot_launch", recompiled("max_flat_workgroup_size: 256", "max_flat_workgroup_size: 128")),
    ("unreadable", changed(lambda root: root["library"].update(type="HW"), f"{ROOT}.dat.zlib")),
    ("unreadable", cut(f"{SHARD}.dat.zlib")),
    ("unreadable", cut(f"{ROOT}.dat.zlib")),
    ("unreadable", cut(f"{SHARD}.co")),
]


@pytest.mark.parametrize(("fault", "plant"), FAULTS)
def test_each_planted_fault_is_found(gemm_code, fault, plant):
    plant(library("lib/gfx942", gemm_code["gfx942"], ending=".dat.zlib", kinds=KINDS), gemm_code)
    assert {one["id"] for one in gemm("check", "lib", status=1)["faults"]} == {fault}


def test_a_cut_shard_is_reported_with_its_place(gemm_code):
    cut(f"{SHARD}.dat")(library("lib", gemm_code["gfx942"]), gemm_code)
    message = run("gemm", "explain", "lib", "--size=1,1,1,1", status=3).stderr
    assert f"{SHARD}.dat: " in message
    assert "at item" in message


def test_a_filter_hides_faults_but_does_not_pass_the_check(gemm_code):
    folder = library("lib", gemm_code["gfx942"], kinds=KINDS)
    (folder / f"{SHARD}.co").unlink()
    (folder / "TensileLibrary_BFloat16_gfx942.dat").unlink()
    faults = gemm("check", "lib", status=1)["faults"]
    shards = [fault for fault in faults if fault["id"] == "missing_shard"]
    assert 0 < len(shards) < len(faults)
    assert gemm("check", "lib", "--filter=id == 'missing_shard'", status=1)["faults"] == shards
    hidden = gemm("check", "lib", "--filter=id == 'wrong_layout'", status=1)
    assert pick(hidden, "passed", "faults") == (False, [])


def test_verdicts_are_sorted_and_narrowed(gemm_code):
    library("lib", gemm_code["gfx942"])
    verdicts = gemm("verify", "lib")["solutions"]
    flags = ("--sort=index:desc", "--fields=index,status", "--csv")
    rows = [f"{one['index']},{one['status']}" for one in reversed(verdicts)]
    assert len(rows) == 2
    assert run("gemm", "verify", "lib", *flags).stdout.splitlines() == ["index,status", *rows]


def test_prune_checks_its_fields_before_it_writes(gemm_code):
    library("lib", gemm_code["gfx942"], kinds=KINDS)
    run("gemm", "prune", "lib", "out", "--types=f16", "--fields=bytes", status=2)
    assert not Path("out").exists()
    pruned = gemm("prune", "lib", "out", "--types=f16", "--fields=bytes_after")
    assert list(pruned) == ["schema_version", "selection", "bytes_after"]
    assert pruned["bytes_after"] == sum(map(len, contents("out").values()))
