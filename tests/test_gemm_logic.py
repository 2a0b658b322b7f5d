"""Logic files, and what the runtime would choose from them and launch."""

import json
import struct

import kernwright
import pytest
from gemm_helpers import gemm, logic, tuned
from helpers import pick, run, write

GRID = {(64, 64, 1, 64): 0, (64, 64, 1, 4096): 1, (64, 512, 1, 64): 2, (512, 512, 1, 64): 3}


def explain(size, *flags, path="."):
    return gemm("explain", path, "--size", ",".join(map(str, size)), *flags)


def test_real_files_of_both_forms(shared_data):
    files = gemm("list", shared_data / "logic")["files"]
    assert len(files) == 14
    for file in files:
        with open(file["file_path"]) as text:
            assert file["solution_count"] == text.read().count("SolutionIndex:")
    (newest,) = [file for file in files if file["architecture"] == "gfx950"]
    assert pick(newest, "library_type", "size_count", "types") == ("Equality", 1, "fp8,fp8,f16")
    # Its one solution is Stream-K, whose grid does not follow from its tile.
    chosen = explain((65536, 16, 1, 16384), path=newest["file_path"])["selected"]
    assert pick(chosen, "logic_index", "workgroups", "split_k", "calls") == (0, None, None, [])


def test_a_dictionary_in_json_takes_defaults_wherever_they_stand():
    document = {
        "ArchitectureName": "gfx942",
        "ProblemType": {"DataType": 0},
        "Solutions": [{"MatrixInstruction": [32, 32, 2, 1, 1, 2, 1, 1, 4]}],
        "DefaultSolution": {"DepthU": 8},
        "ExactLogic": [[[9, 9, 1, 9], [0, 1.5]]],
        "LibraryType": "Equality",
    }
    path = write("logic.json", json.dumps(document, indent=2).encode("utf-16"))
    assert explain((9, 9, 1, 9), path=path)["selected"]["tile"] == [64, 128, 8]


def test_every_wrong_parameter_is_reported_with_its_line():
    path = logic(
        "a.yaml", [tuned(DepthU="deep"), tuned(SourceSwap=2, WorkGroup=4)], {(1, 1, 1, 1): 2}
    )
    lines = path.read_text().splitlines()
    messages = [problem["message"] for problem in gemm("list", path, status=3)["problems"]]
    assert len(messages) == 4
    for message, text in zip(messages, ('"deep"', "WorkGroup: 4", "SourceSwap", "[2, 0.0]")):
        assert text in lines[int(message.split()[1].rstrip(":")) - 1]


@pytest.mark.parametrize(
    ("solution", "problem", "message"),
    [
        ({"depthU": 64}, {}, "depthU must be written DepthU"),
        ({}, {"transposeA": 1}, "transposeA must be written TransposeA"),
        ({}, {"DestDatatype": 0}, "DestDatatype must be written DestDataType"),
        ({"<<": {"DepthU": 64}}, {}, "merge key"),
        ({}, {"Batched": False}, "Batched"),
    ],
)
def test_what_would_be_misread_is_refused(solution, problem, message):
    logic("a.yaml", [tuned(**solution)], {(1, 1, 1, 1): 0}, **problem)
    assert message in run("gemm", "list", "a.yaml", status=3).stderr


def test_later_logic_gets_no_launch_of_2024():
    size = (8, 8, 1, 8)
    logic("a.yaml", [tuned(GlobalSplitU=-1)], {size: 0})
    assert pick(explain(size)["selected"], "split_k", "workgroups") == (None, None)
    logic("a.yaml", [tuned()], {size: 0}, arch="gfx950")
    assert explain(size)["selected"]["calls"][0]["arguments"] == []
    path = logic("a.yaml", [tuned()], {size: 0})
    write(path, path.read_text().replace("4.33.0", "5.0.0"))
    assert explain(size)["selected"]["calls"][0]["arguments"] == []


@pytest.mark.parametrize("extension", [{"SwizzleTensorA": True}, {"MXBlockB": 32}])
def test_a_kernel_for_special_matrices_serves_no_plain_ones(extension):
    logic("a.yaml", [tuned()], {(8, 8, 1, 8): 0}, **extension)
    assert explain((8, 8, 1, 8))["selected"]
    logic("plain.yaml", [tuned()], {(9, 9, 1, 9): 0}, "GridBased", UseBias=1, UseScaleCD=True)
    assert explain((8, 8, 1, 8))["selected"]["file_path"].endswith("plain.yaml")
    refused = gemm("build", ".", "out", "--no-cache", status=1)
    assert [one["reason"] for one in refused["unsupported"]] == list(extension)


def test_a_file_that_is_cut_anywhere_is_refused():
    text = logic("a.yaml", [tuned()], {(1, 1, 1, 1): 0}).read_text()
    for length in range(40, len(text) - 1, 13):
        write(f"cut/{length}.yaml", text[:length])
    found = gemm("list", "cut", status=3)
    assert found["files"] == []
    assert all(problem["message"].startswith("line ") for problem in found["problems"])


@pytest.mark.parametrize(
    ("size", "position"),
    [
        ((64, 64, 1, 64), 0),
        ((3, 3, 1, 3000), 1),
        ((64, 65, 1, 9000), 2),
        ((65, 1, 1, 1), 3),
        ((10**5, 10**5, 1, 1), 3),
        ((40, 20, 2, 64), 3),
        ((20, 40, 2, 64), 2),
    ],
)
def test_a_grid_rounds_up_and_folds_the_batch_into_the_larger_side(size, position):
    logic("a.yaml", [tuned()] * 4, GRID, "GridBased")
    assert explain(size)["selected"]["logic_index"] == position


def test_unfit_candidates_are_passed_forwards_and_then_backwards():
    solutions = [tuned(), tuned(GlobalSplitU=4), *[tuned(AssertFree0ElementMultiple=8)] * 2]
    logic("a.yaml", solutions, GRID, "GridBased")
    found = explain((63, 500, 1, 100))
    assert [pick(one, "logic_index", "reason") for one in found["rejected"]] == [
        (2, "m = 63 is not a multiple of 8"),
        (3, "m = 63 is not a multiple of 8"),
        (1, "k = 100 is too short to split 4 ways"),
    ]
    assert found["selected"]["logic_index"] == 0
    assert "workspace" in explain((64, 64, 1, 4096), "--workspace=65535")["rejected"][0]["reason"]


def test_the_order_of_tables():
    logic("exact.yaml", [tuned()], {(8, 8, 1, 8): 0})
    logic("range.yaml", [tuned()], {(1, 100, 1, -1, 1, 1, 1, -1): 0}, "Range")
    logic("free.yaml", [tuned()], {}, "FreeSize")
    assert [explain((m, 8, 1, 8))["selected"]["table"] for m in (8, 100)] == ["Equality", "Range"]
    assert pick(explain((101, 8, 1, 8)), "selected", "modelled") == (None, True)
    logic("grid.yaml", [tuned()], {(8, 8, 1, 8): 0}, "GridBased")
    assert explain((101, 8, 1, 8))["selected"]["table"] == "GridBased"
    logic("model.yaml", [tuned(), tuned(AssertFree0ElementMultiple=2)], {}, "Prediction")
    found = explain((101, 8, 1, 8))
    assert pick(found, "selected", "modelled") == (None, False)
    assert [one["table"] for one in found["candidates"]] == ["Prediction"]


def test_a_problem_must_be_named_where_there_are_several():
    size = (8, 8, 1, 8)
    logic("plain.yaml", [tuned()], {size: 0})
    logic("bias.yaml", [tuned()], {size: 0}, UseBias=1)
    assert explain(size)["selected"]["file_path"].endswith("plain.yaml")
    assert explain(size, "--epilogue=bias")["selected"]["file_path"].endswith("bias.yaml")
    logic("small.yaml", [tuned()], {size: 0}, arch={"Architecture": "gfx942", "CUCount": 80})
    logic("bf16.yaml", [tuned()], {size: 0}, DataType=7)
    command = ("gemm", "explain", ".", "--size=8,8,1,8")
    assert "give --types" in run(*command, status=2).stderr
    assert "give --gpu" in run(*command, "--types=f16", status=2).stderr
    assert "or --cus" in run(*command, "--types=f16", "--gpu=gfx942", status=2).stderr
    assert explain(size, "--types=f16", "--cus=80")["selected"]["file_path"].endswith("small.yaml")
    for gpu, name in (("MI308X", "small.yaml"), ("MI300X", "plain.yaml")):
        assert explain(size, "--types=fp16", "--gpu", gpu)["selected"]["file_path"].endswith(name)


def test_the_launch_of_a_split_problem():
    split = tuned((2, 1), GlobalSplitU=3, WorkGroupMapping=6, WorkGroupMappingXCC=8)
    logic("a.yaml", [split], {(100, 40, 2, 512): 0})
    chosen = explain((100, 40, 2, 512), "--gpu=MI300X", "--beta=2")["selected"]
    product, total = chosen["calls"]
    workgroups = 2 * 2 * 3 * 2
    assert pick(product, "grid", "workgroup_size") == ([workgroups, 1, 1], 256)
    settings = (1, 3, 6 | 8 << 16 | 304 << 22, workgroups)
    strides = (100, 4000, 100, 4000, 100, 51200, 512, 20480)
    expected = struct.pack("<8I32x8I2f", *settings, 100, 40, 2, 512, *strides, 1, 2)
    assert product["argument_bytes"] == expected.hex()
    assert [one["points_to"] for one in product["arguments"][8:12]] == ["workspace"] * 2 + [
        "a",
        "b",
    ]
    assert pick(total, "kernel_name", "grid") == ("Cijk_SH_PostGSU4_VW4", [8, 1, 1])
    assert chosen["workspace_bytes"] == 100 * 40 * 2 * 3 * 4
    assert chosen["tile_utilization_pct"] == pytest.approx(100 * 4000 / (128 * 64), abs=0.01)
    assert explain((100, 40, 2, 512))["selected"]["calls"][0]["argument_bytes"] is None


def test_a_log_of_bench_commands():
    logic("a.yaml", [tuned()] * 4, GRID, "GridBased", TransposeA=1)
    line = "hipblaslt-bench --api_method c -m 64 -n {} -k 64 --alpha -1.000000 --transA T --a_type f16_r"
    log = write(
        "run.log", "\r\n".join(["noise", line.format(64), line.format(65), line.format(64)])
    )
    results = gemm("explain", "a.yaml", "--log", log)["results"]
    assert [(one["count"], one["selected"]["logic_index"]) for one in results] == [(2, 0), (1, 2)]
    assert gemm("explain", "a.yaml", "--bench", line.format(65))["selected"]["logic_index"] == 2
    only_options = line.format(65).removeprefix("hipblaslt-bench ")
    assert gemm("explain", "a.yaml", "--bench", only_options)["selected"]["logic_index"] == 2
    assert (
        gemm("explain", "a.yaml", "--size=64,65,1,64", "--beta=-1")["selected"]["logic_index"] == 2
    )
    assert "--beta" in run("gemm", "explain", "a.yaml", "--log", log, "--beta=1", status=2).stderr
    write(log, "\n" + line.format("many"))
    assert "run.log: line 2: --n" in run("gemm", "explain", "a.yaml", "--log", log, status=3).stderr
    swizzled = [line.format(n) + " --swizzleA" for n in (1, 2)]
    write(log, "\n".join([*swizzled, line.format(64), line.format(3) + line.format(4)]))
    found = gemm("explain", "a.yaml", "--log", log, status=3)
    assert [one["line"] for one in found["results"]] == [3]
    first, second = (problem["message"] for problem in found["problems"])
    assert first == "line 1: swizzled matrices are not modelled (and in 1 later command)"
    assert second.startswith("line 4: it has several sizes")


def bench(words):
    return gemm("explain", ".", "--bench", f"-m 8 -n 8 -k 8 {words}")


# By hipBLASLt's tensile_host.cpp and tensile_host.hpp, and its hipblaslt-bench.
MIXED = "--a_type f8_r --b_type f16_r --d_type f16_r"
FP8 = "--a_type f8_r --b_type bf8_r --bias_vector --d_type"
READINGS = {
    f"{MIXED} --compute_type f32_r": ("fp8,f16,f16,fp8", []),
    f"{MIXED} --compute_type f32_f16_r": ("fp8,f16,f16,f16", []),
    f"{MIXED} --compute_type c_f32_fast_f16_r": ("fp8,f16,f16,f16", []),
    "--compute_input_typeA f8_r --compute_input_typeB bf8_r": ("f16,f16,f16,fp8bf8", []),
    f"{FP8} f8_r": ("fp8,bf8,fp8", ["bias=f16"]),
    f"{FP8} f32_r": ("fp8,bf8,f32", ["bias=bf16"]),
    "-r i8_r --compute_type i32_r --bias_vector": ("i8,i8,i8", ["bias=i32"]),
    "-r bf16_r --bias_vector": ("bf16,bf16,bf16", ["bias=bf16"]),
}


def test_what_a_command_leaves_open_is_as_the_runtime_takes_it():
    logic("a.yaml", [tuned()], {(8, 8, 1, 8): 0})
    assert {w: pick(bench(w)["problem"], "types", "epilogue") for w in READINGS} == READINGS


def test_the_sums_of_int8_have_the_stated_type():
    relu = {"DataType": 8, "Activation": True, "ActivationType": "all"}
    for code, name, other in ((0, "f32_r", "i32_r"), (6, "i32_r", "f32_r")):
        logic("a.yaml", [tuned()], {(8, 8, 1, 8): 0}, ComputeDataType=code, **relu)
        words = "-r i8_r --activation_type relu --compute_type"
        assert bench(f"{words} {name}")["selected"]
        assert not bench(f"{words} {other}")["selected"]


def test_strides_are_passed_as_logged():
    aux = {"UseE": True, "Activation": True, "ActivationType": "all"}
    logic("a.yaml", [tuned()], {(8, 8, 2, 8): 0}, **aux)
    (call,) = bench("--batch_count 2 --stride_a 0 --use_e --lde 16")["selected"]["calls"]
    values = {one["name"]: one["value"] for one in call["arguments"]}
    assert pick(values, "stride_a", "stride_b", "lde", "stride_e") == (0, 64, 16, 128)


def test_an_amax_problem_gets_no_kernel_without_it():
    logic("a.yaml", [tuned()], {(8, 8, 1, 128): 0})
    words = "-m 8 -n 8 -k 128 --splitk 2"
    assert gemm("explain", ".", "--bench", words)["selected"]["split_k"] == 2
    assert gemm("explain", ".", "--bench", f"{words} --amaxD")["selected"] is None


def test_a_split_in_one_kernel_is_known_to_need_dense_outputs():
    split = tuned(GlobalSplitU=2, GlobalSplitUAlgorithm="MultipleBufferSingleKernel")
    logic("a.yaml", [split], {(8, 8, 1, 128): 0})
    for ldd in (8, 16):
        notes = gemm("explain", ".", "--bench", f"-m 8 -n 8 -k 128 --ldd {ldd}")["notes"]
        assert any("would be wrong" in note for note in notes) == (ldd != 8)


def test_the_python_api():
    logic("a.yaml", [tuned()] * 4, GRID, "GridBased")
    assert kernwright.gemm.tables("a.yaml")[0]["size_count"] == 4
    assert kernwright.gemm.build("a.yaml", "out", no_cache=True)["kernel_count"] == 1
    assert (
        kernwright.gemm.explain("a.yaml", (65, 1, 1, 1), types="f16")["selected"]["logic_index"]
        == 3
    )


def test_a_grouped_call_in_a_log_is_each_of_its_problems():
    logic("a.yaml", [tuned()], dict.fromkeys(GRID, 0), "GridBased", DataType=0, F32XdlMathOp=10)
    line = "hipblaslt-bench --grouped_gemm -m 8 -n 9 -k 10 -m 11 -n 12 -k 13 -r f32_r --compute_type c_xf32_r\n"
    results = gemm("explain", "a.yaml", "--log", write("run.log", 2 * line))["results"]
    assert [(*pick(one["problem"], "m", "k", "types"), one["count"]) for one in results] == [
        (8, 10, "f32,f32,f32,xf32", 2),
        (11, 13, "f32,f32,f32,xf32", 2),
    ]


def test_a_group_is_looked_up_by_its_first_problem_and_its_solution_fits_all():
    solutions = [tuned(), tuned(GlobalSplitU=2), tuned(), tuned()]
    logic("a.yaml", solutions, GRID, "GridBased", GroupedGemm=True)

    def choices(*sizes, flags=()):
        line = " ".join(f"-m {m} -n {n} -k {k}" for m, n, k in sizes)
        found = gemm("explain", ".", "--bench", f"{line} --grouped_gemm", *flags)
        return [one["selected"]["logic_index"] for one in found["results"]]

    first = (64, 64, 4096)
    assert choices(first, (512, 0, 64), (512, 512, 64)) == [1, 1]
    assert choices(first, (512, 512, 63)) == [0, 0]
    assert choices(first, first, flags=[f"--workspace={64 * 64 * 4 * 3}"]) == [0, 0]


def test_the_list_is_filtered_sorted_and_narrowed():
    for count in (1, 3, 2):
        logic(f"{count}.yaml", [tuned()] * count, {(8, 8, 1, 8): 0})
    files = [file for file in gemm("list", ".")["files"] if file["solution_count"] > 1]
    files.sort(key=lambda file: -file["solution_count"])
    flags = ("--filter=solution_count > 1", "--sort=solution_count:desc")
    assert len(files) == 2
    assert gemm("list", ".", *flags)["files"] == files
    text = run("gemm", "list", ".", *flags, "--fields=file_path", "--csv").stdout
    assert text.splitlines() == ["file_path", *(file["file_path"] for file in files)]


def test_the_tables_of_one_explanation_are_named_with_table():
    logic("a.yaml", [tuned()], {(8, 8, 1, 8): 0})
    size = (8, 8, 1, 8)
    (call,) = explain(size)["selected"]["calls"]
    pointers = [argument for argument in call["arguments"] if argument["size_bytes"] == 8]
    narrowed = explain(size, "--table=arguments", "--filter=size_bytes == 8")
    assert 0 < len(pointers) < len(call["arguments"])
    assert narrowed["selected"]["calls"][0]["arguments"] == pointers
    assert explain(size, "--fields=selected.tile")["selected.tile"] == [32, 32, 32]
    refused = run("gemm", "explain", ".", "--size=8,8,1,8", "--filter=count > 1", status=2)
    assert "--table" in refused.stderr


@pytest.mark.parametrize("sides", [[64], [64, 512, 300]])
def test_a_log_of_any_length_is_narrowed_by_its_results(sides):
    logic("a.yaml", [tuned()] * 4, GRID, "GridBased")
    log = write("run.log", "".join(f"hipblaslt-bench -m {m} -n 64 -k 64\n" for m in sides))
    results = gemm("explain", "a.yaml", "--log", log)["results"]
    results.sort(key=lambda one: -one["selected"]["workgroups"])
    flags = ("--sort=selected.workgroups:desc", "--fields=line,problem.m")
    assert gemm("explain", "a.yaml", "--log", log, *flags)["results"] == [
        {"line": one["line"], "problem.m": one["problem"]["m"]} for one in results
    ]
