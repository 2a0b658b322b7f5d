import json
from pathlib import Path

import pytest
from helpers import launches, pick, report, run, write
from roofline_helpers import llm, roofline, toy_model

pytestmark = pytest.mark.usefixtures("toy_gpu")

HALF = "c10::BFloat16"


def trace(*calls, dtype=HALF):
    """Each call is an operator, its shapes, its scalars, its kernel and that kernel's time."""
    events = []
    for number, (operator, shapes, scalars, kernel, duration) in enumerate(calls, 1):
        ids = {"External id": number, "correlation": number}
        inputs = {
            "Input Dims": shapes + [[]] * len(scalars),
            "Input type": [dtype] * len(shapes) + ["Scalar"] * len(scalars),
            "Concrete Inputs": [""] * len(shapes) + scalars,
        }
        for category, name, process, start, length, more in (
            ("cpu_op", operator, 9, 0, 5, inputs),
            ("cuda_runtime", "hipLaunchKernel", 9, 1, 1, {}),
            ("kernel", kernel, 0, 10, duration, {"device": 0}),
        ):
            times = {"ts": 10_000 * number + start, "dur": length, "pid": process, "tid": 7}
            events.append(
                {"ph": "X", "cat": category, "name": name, **times, "args": {**ids, **more}}
            )
    return write("trace.json", json.dumps({"schemaVersion": 1, "traceEvents": events}))


def kernels(path, *flags):
    return roofline("kernels", path, "--gpu=Toy", "--peaks=theoretical", *flags)


GEMM = ("aten::mm", [[1000, 2000], [2000, 5000]], [], "gemm", 400)
ADD = ("aten::add", [[10**7], [10**7]], ["1"], "add", 600)
CUSTOM = ("mine::fused", [[8]], [], "rms_norm_kernel", 1000)


@pytest.mark.parametrize(
    ("call", "flops", "moved"),
    [
        (GEMM, 2 * 1000 * 2000 * 5000, 2 * (2 + 10 + 5) * 10**6),
        (("aten::addmm", [[50], [10, 20], [20, 50]], [], "k", 1), 20_000, 2 * (200 + 1000 + 500)),
        (ADD, 2 * 10**7, 6 * 10**7),
        (("aten::mul", [[1000]] * 3, [], "with_out", 1), 2000, 3 * 2000),
        (
            (
                "aten::_scaled_dot_product_flash_attention",
                [[2, 4, 100, 64]] * 3,
                ["0.", "True"],
                "k",
                9,
            ),
            4 * 2 * 4 * 100 * 100 * 64 // 2,
            4 * 2 * 4 * 100 * 64 * 2,
        ),
        (
            (
                "aten::cudnn_convolution",
                [[1, 3, 32, 32], [8, 3, 3, 3]],
                ["[1, 1]", "[2, 2]", "[1, 1]"],
                "k",
                9,
            ),
            2 * (8 * 16 * 16) * 27,
            2 * (3 * 1024 + 216 + 8 * 256),
        ),
    ],
)
def test_cost_from_shapes(call, flops, moved):
    assert pick(kernels(trace(call))["kernels"][0], "flops", "bytes_moved") == (flops, moved)


def test_ranked_by_saving_with_the_share_that_has_no_model():
    found = kernels(trace(GEMM, ADD, CUSTOM))
    fields = ("kernel_name", "roofline_bound", "attainment_pct", "saving_us")
    assert [pick(kernel, *fields) for kernel in found["kernels"]] == [
        ("add", "memory", 10, 540),
        ("gemm", "compute", 50, 200),
        ("rms_norm_kernel", None, None, None),
    ]
    assert pick(found, "unmodelled_pct", "efficiency_pct") == (50, 26)


def test_an_estimate_above_the_roof_is_capped_and_flagged():
    (kernel,) = kernels(trace((*ADD[:4], 30)))["kernels"]
    assert pick(kernel, "attainment_pct", "roofline_estimate_capped") == (100, True)


def test_a_gpu_is_never_assumed():
    assert "--gpu" in run("roofline", "kernels", trace(GEMM), status=2).stderr
    assert report("trace.json")["timelines"][0]["kernels"][0]["attainment_pct"] is None
    assert report("trace.json", "--gpu=Toy")["timelines"][0]["kernels"][0]["attainment_pct"] == 100


def test_kernel_rows_of_a_store_affect_the_result():
    path = trace(GEMM, CUSTOM)
    write(
        "store/kernel_roofline.csv",
        "name,ideal_us,bound_type\nGEMM,100,compute_bound\nrms_norm_a,1,\nrms_norm_b,250,memory_bound\n",
    )
    flags = ("--roofline-csv-dir=store", "--roofline-csv-strict")
    found = kernels(path, *flags)["kernels"]
    assert [pick(kernel, "attainment_pct", "source") for kernel in found] == [(25, "store")] * 2
    assert "2 rows match" in run("roofline", "kernels", path, "--gpu=Toy", *flags).stderr
    run("roofline", "kernels", trace(ADD), "--gpu=Toy", *flags, status=1)


def test_exported_kernel_rows_serve_a_trace_without_shapes():
    kernels(trace(GEMM), "--export-csv=store")
    (kernel,) = kernels(trace(("graph", [], [], "gemm", 800)), "--roofline-csv-dir=store")[
        "kernels"
    ]
    assert kernel["attainment_pct"] == 25


def test_a_trace_fills_the_snapshot():
    top = llm(f"--trace={trace(GEMM, ADD)}")["top_kernel"]
    assert top == {"name": "add", "gpu_pct": 60, "efficiency_pct": 10, "bound_type": "memory"}


def test_counters_agree_with_the_profilers_own_percentage(shared_data):
    path = shared_data / "profiles/ncu/h100_rounding_philox.ncu-rep"
    # The 94 GB H100 has a bus of 6,144 bits at 1,593 MHz.
    write("store/gpu_arch_peaks.csv", "name,mem_bw_gbps\nH100-SXM,2447\n")
    kernel = roofline("kernels", path, "--gpu=H100-SXM", "--roofline-csv-dir=store")["kernels"][0]
    stated = max(launch["dram_throughput_pct"] for launch in launches(path))
    assert kernel["attainment_pct"] == pytest.approx(stated, abs=1)


def test_unknown_flops_do_not_make_a_busy_kernel_look_idle(shared_data):
    found = roofline("kernels", shared_data / "profiles/ncu/a100_ncu2024.1_cutlass_s8.ncu-rep")
    assert pick(found["kernels"][0], "flops", "attainment_pct") == (None, 37.98)


def test_a_kernel_runs_on_one_device_of_a_module(shared_data):
    path = shared_data / "profiles/rocprof/workload_vcopy_MI200"
    attained = roofline("kernels", path, "--gpu=MI250X")["efficiency_pct"]
    shares = [launch["dram_throughput_pct"] for launch in launches(path)]
    assert min(shares) <= attained <= max(shares)


HEADS_FIRST, SEQUENCE_FIRST = [2, 4, 100, 64], [2, 100, 4, 64]


# The arguments after the tensors are in the order of PyTorch's native_functions.yaml.
@pytest.mark.parametrize(
    ("operator", "shape", "scalars", "share"),
    [
        ("_cudnn_attention_forward", HEADS_FIRST, ",,,100,100,True,0.,False,False,", 1),
        ("_cudnn_attention_forward", HEADS_FIRST, ",,,100,100,False,0.,True,False,", 0.5),
        ("_cudnn_attention_backward", HEADS_FIRST, "100,100,0.,False,", 2.5),
        ("_efficient_attention_forward", SEQUENCE_FIRST, ",,,,,0.,1,False,,,", 0.5),
        ("_efficient_attention_backward", SEQUENCE_FIRST, "0.,,,0,False,,,,False", 2.5),
        ("_efficient_attention_backward", SEQUENCE_FIRST, "0.,,,1,False,,,,False", 1.25),
        ("_flash_attention_forward", SEQUENCE_FIRST, ",,100,100,0.,False,False,,-1,-1", 1),
        ("_flash_attention_forward", SEQUENCE_FIRST, ",,100,100,0.,True,False,,8,0", None),
    ],
)
def test_each_attention_operators_layout_and_mask(operator, shape, scalars, share):
    tensors = [shape] * (4 if "backward" in operator else 3)
    (kernel,) = kernels(trace((f"aten::{operator}", tensors, scalars.split(","), "k", 9)))[
        "kernels"
    ]
    assert kernel["flops"] == (share and share * 4 * 2 * 4 * 100 * 100 * 64)


def test_four_bit_elements_hold_two_values():
    path = trace(
        ("aten::_scaled_mm", [[10, 16], [16, 20]], [], "k", 1), dtype="c10::Float4_e2m1fn_x2"
    )
    assert pick(kernels(path)["kernels"][0], "flops", "bytes_moved") == (
        2 * 10 * 20 * 32,
        160 + 320 + 2 * 200,
    )


@pytest.mark.parametrize(
    "row", ["compute_us,read_us,write_us\ngemm,5,60,40", "bytes_moved,hbm_bw_gbps\ngemm,5e7,500"]
)
def test_a_kernel_rows_own_times_and_bandwidth_count(row):
    write("store/kernel_roofline.csv", f"name,{row}\n")
    (kernel,) = kernels(trace(GEMM), "--roofline-csv-dir=store")["kernels"]
    assert pick(kernel, "ideal_us", "roofline_bound") == (100, "memory")


def test_a_stores_peaks_are_a_whole_modules():
    write("store/gpu_arch_peaks.csv", "name,mem_bw_gbps\nMI250X,3000\n")
    flags = ("--gpu=MI250X", "--roofline-csv-dir=store", "--export-csv=copy")
    assert roofline("kernels", trace(GEMM), *flags)["hbm_bw_gbps"] == 1500
    assert "MI250X,3000," in Path("copy/gpu_arch_peaks.csv").read_text()


def test_kernel_rows_are_not_left_under_another_gpus_name():
    roofline("kernels", trace(GEMM), "--gpu=MI300X", "--export-csv=store")
    result = run("roofline", "llm", toy_model(), "--gpu=Toy", "--export-csv=store", status=3)
    assert "wrong store" in result.stderr


def test_a_kernel_that_is_busy_with_fp64_is_not_called_memory_bound():
    counters = {
        "FETCH_SIZE": 10,
        "WRITE_SIZE": 10,
        "VALUBusy": 90,
        "SQ_INSTS_VALU_FMA_F32": 0,
        "SQ_INSTS_VALU_FMA_F64": 10**6,
    }
    heading = "Dispatch_Id,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n"
    rows = "".join(f"1,1,k,1000,101000,{name},{value}\n" for name, value in counters.items())
    (kernel,) = kernels(write("counters.csv", heading + rows))["kernels"]
    assert pick(kernel, "roofline_bound", "attainment_pct") == ("compute", 90)


def test_a_row_with_no_break_spaces_names_its_kernel():
    write("store/kernel_roofline.csv", "name,ideal_us\nvoid\u00a0gemm,100\n")
    found = kernels(trace((*GEMM[:3], "void gemm", 400)), "--roofline-csv-dir=store")
    assert found["kernels"][0]["source"] == "store"


def test_the_vector_unit_alone_says_nothing_of_a_gpu_with_a_matrix_unit():
    heading = "Dispatch_Id,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n"
    counters = {"FETCH_SIZE": 10, "WRITE_SIZE": 10, "VALUBusy": 5}
    rows = "".join(f"1,1,gemm,1000,101000,{name},{value}\n" for name, value in counters.items())
    found = roofline("kernels", write("counters.csv", heading + rows), "--gpu=MI300X")
    assert pick(found["kernels"][0], "roofline_bound", "attainment_pct") == (None, None)


def test_scalar_arguments_are_left_out_of_the_shapes_shown():
    path = trace(("aten::add", [[8], [8]], ["1", "2"], "k", 1))
    assert " [[8], [8]]\n" in run("analyze", path, "--kernel=0").stdout


def test_kernels_are_filtered_sorted_and_narrowed():
    path = trace(GEMM, ADD, CUSTOM)
    every = kernels(path)["kernels"]
    wanted = [kernel for kernel in every if kernel["source"] == "shapes"]
    wanted.sort(key=lambda kernel: kernel["total_us"])
    selection = ("--filter=source == 'shapes'", "--sort=total_us:asc")
    assert kernels(path, *selection)["kernels"] == wanted

    command = ("roofline", "kernels", path, "--gpu=Toy", *selection, "--fields=kernel_name")
    names = [kernel["kernel_name"] for kernel in wanted]
    assert run(*command, "--top=1", "--csv").stdout.split() == ["kernel_name", *names]
    assert run(*command, "--top=1").stdout.split() == ["kernel_name", names[0]]
