"""Nsight Compute's output in every form. Reports with samples are built here, field by field."""

import csv
import io
import re
import struct
from pathlib import Path

import pytest
import zstandard
from helpers import ROOT, launches, nvidia_tool, pick, problem, report, run, tool, write

TEXT_FILES = [
    "b200_cublaslt_details_with_app_output.csv",
    "cc89_per_kernel_summary_min_max_avg.txt",
    "gui_export_two_column_bom.csv",
    "rtx5090_details.csv",
    "rtx5090_metrics.csv",
    "rtx5090_section_occupancy.csv",
    "t4_details_thousands_commas.csv",
    "torch_triton_details_log.txt",
]


@pytest.fixture
def ncu(shared_data):
    return shared_data.within("profiles/ncu")


def contents(ncu, name):
    """An .ncu-repz file is a report under zstd."""
    if name.endswith(".ncu-repz"):
        return zstandard.compress((ncu / name.removesuffix("z")).read_bytes())
    return (ncu / name).read_bytes()


def without_paths(found):
    return [{**launch, "file_path": None} for launch in found]


def test_values_equal_extra_ps_reader(ncu):
    with open(ncu / "expected.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 20
    reports = {name: launches(ncu / name) for name in {row["file"] for row in rows}}
    for row in rows:
        found = reports[row.pop("file")]
        assert len(found) == int(row.pop("launches"))
        launch = found[int(row.pop("launch"))]
        assert launch["function_name"] == row.pop("function")
        launch["duration_ns"] = launch["duration_us"] and round(launch["duration_us"] * 1000)
        launch["sm_throughput_pct"] = launch["compute_throughput_pct"]
        assert {name: launch[name] for name in row} == {
            name: float(text) if text else None for name, text in row.items()
        }


def test_a_packed_report_and_the_oldest_format(ncu):
    name = "gtx1660ti_ncu2022.4_mojo.ncu-rep"
    packed = write("packed.ncu-repz", contents(ncu, f"{name}z"))
    assert without_paths(launches(ncu / name)) == without_paths(launches(packed))
    old = launches(
        ncu / "v100_legacy_30launches.nsight-cuprof-report", "--metric", "launch__thread_count"
    )
    assert len(old) == 30
    assert all(
        each["grid_size"] * each["block_size"] == each["metrics"]["launch__thread_count"]
        for each in old
    )


@pytest.mark.parametrize(
    ("name", "count", "expected"),
    [
        (
            "t4_details_thousands_commas.csv",
            1,
            {
                "duration_us": 21058.944,
                "function_name": "copy_blocked",
                "architecture": "sm_75",
                "sm_count": 40,
                "grid_size": 1024,
                "memory_throughput_pct": 61.84,
                "estimated_speedup_pct": 74.14,
                "excess_global_access_pct": 75,
            },
        ),
        (
            "gui_export_two_column_bom.csv",
            1,
            {
                "duration_us": 741.86,
                "gpu": "NVIDIA H800",
                "grid_size": 32768,
                "dram_read_bytes": 1_070_000_000,
                "estimated_speedup_pct": 28.82,
            },
        ),
        (
            "cc89_per_kernel_summary_min_max_avg.txt",
            1,
            {
                "duration_us": 1540,
                "function_name": "bsr_spmm_async",
                "grid_size": 2048,
                "invocations": 1,
                "compute_throughput_pct": 12.63,
            },
        ),
        (
            "torch_triton_details_log.txt",
            17,
            {
                "duration_us": 14.46,
                "registers_per_thread": 38,
                "waves_per_sm": 1.33,
                "sm_count": None,
                "estimated_speedup_pct": 50,
                "occupancy_limiter": "registers",
            },
        ),
        (
            "b200_cublaslt_details_with_app_output.csv",
            1,
            {"architecture": "sm_100", "grid_size": 288, "block_size": 384},
        ),
        (
            "rtx5090_metrics.csv",
            1,
            {
                "duration_us": 6.75,
                "dram_read_bytes": 2_330_000,
                "dram_write_bytes": 0,
                "achieved_occupancy_pct": None,
                "bottleneck": None,
            },
        ),
    ],
)
def test_printed_forms_give_what_they_print(ncu, name, count, expected):
    found = launches(ncu / name)
    assert len(found) == count
    assert {field: found[0][field] for field in expected} == expected


def localised(number, group):
    number, brace, instances = number.partition(" {")
    if brace:
        return localised(number, group) + brace + instances
    if not re.fullmatch(r"\d[\d,]*(\.\d+)?", number):
        return number
    whole, point, fraction = number.replace(",", "").partition(".")
    return f"{int(whole):,}".replace(",", group) + ("," if point else "") + fraction


@pytest.mark.parametrize(
    "group",
    [".", " ", "\u00a0", "\u202f"],
    ids=["german", "french", "french-nbsp", "french-narrow"],
)
@pytest.mark.parametrize("name", TEXT_FILES)
def test_other_locales_give_the_same_values(ncu, name, group):
    text = (ncu / name).read_text(encoding="utf-8-sig")
    if name.endswith(".txt"):
        row = re.compile(r"^(    \S.*?)((?: +\d[\d.]*)+)$", re.M)
        converted = row.sub(
            lambda m: m[1] + re.sub(r"[\d.]+", lambda n: localised(n[0], group), m[2]), text
        )
    else:
        column = 1 if name.startswith("gui") else 14
        rows = list(csv.reader(io.StringIO(text)))
        for cells in rows:
            if len(cells) > column:
                cells[column] = localised(cells[column], group)
        out = io.StringIO()
        csv.writer(out, delimiter=";" if group == "." else ",").writerows(rows)
        converted = out.getvalue()
    assert converted != text
    fields = ("--metric", "*__*")
    assert without_paths(launches(write(name, converted), *fields)) == without_paths(
        launches(ncu / name, *fields)
    )


WIDE = '"ID","Process ID","Kernel Name","gpu__time_duration.sum","dram__bytes_read.sum"\n"","","","{}","Kbyte"\n"0","1","k(int, int)","{}","{}"\n'


@pytest.mark.parametrize(
    ("unit", "value"),
    [("nsecond", "1,500,000"), ("usecond", "1,500.00"), ("ms", "1.50"), ("second", "0.0015")],
)
def test_the_wide_layout_in_each_unit(unit, value):
    (launch,) = launches(write("wide.csv", WIDE.format(unit, value, "2.50")))
    assert pick(launch, "kernel_name", "duration_us", "dram_read_bytes") == (
        "k(int, int)",
        1500,
        2500,
    )


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (("us", "2.186", "4"), "fraction in one locale"),
        (("us", "1,60", "2.50"), "mix locales"),
        (("jiffy", "1", "1"), "no unit"),
    ],
)
def test_numbers_that_cannot_be_trusted(cells, cause):
    assert cause in problem(write("wide.csv", WIDE.format(*cells)))


def test_the_layout_before_2022():
    text = """  scale(float*, int), 2020-Nov-12 10:00:00, Context 1, Stream 7
    Section: GPU Speed Of Light
    ------------------------------ --------------- ------------
    Duration                               usecond        26.34
    SM [%]                                       %        11.20
    Memory [%]                                   %        83.10
    ------------------------------ --------------- ------------
"""
    assert pick(
        launches(write("old.txt", text))[0], "kernel_name", "duration_us", "bottleneck"
    ) == ("scale(float*, int)", 26.34, "memory")


@pytest.mark.parametrize(
    "name",
    [
        "a10g_ncu2023.1_spmm_12launches.ncu-rep",
        "torch_triton_details_log.txt",
        "gtx1660ti_ncu2022.4_mojo.ncu-repz",
        "t4_details_thousands_commas.csv",
    ],
)
def test_a_cut_report_gives_what_lies_before_the_cut(ncu, name):
    whole = contents(ncu, name)
    end = (
        whole.rindex(b"Block Limit Warps")
        if name.endswith((".txt", ".csv"))
        else len(whole) * 2 // 3
    )
    cut = report(write(name, whole[:end]), status=3)
    assert "cut" in cut["problems"][0]["message"]
    if not name.endswith(
        "z"
    ):  # That file is one zstd block, which yields nothing until it is whole.
        durations = [launch["duration_us"] for launch in cut["launches"]]
        assert (
            durations
            == [launch["duration_us"] for launch in launches(ncu / name)][: len(durations)]
            != []
        )


def test_repeated_launches_are_grouped_and_ranked(ncu):
    found = report(ncu / "h100_rounding_base.ncu-rep")
    (group,) = found["launch_groups"]
    durations = [launch["duration_us"] for launch in found["launches"]]
    assert pick(group, "count", "min_us", "max_us", "total_us") == (
        5,
        min(durations),
        max(durations),
        pytest.approx(sum(durations)),
    )
    path = ncu / "a10g_ncu2023.1_spmm_12launches.ncu-rep"
    assert {launch["function_name"] for launch in launches(path, "--top", 1)} == {"basic"}
    assert [launch["index"] for launch in launches(path, "--filter", "duration_us > 1200")] == [
        0,
        1,
    ]
    assert "compiled kernels" in run("analyze", path, "--filter", "vgpr_count > 1", status=2).stderr


def test_raw_metrics_become_csv_columns(ncu):
    text = run(
        "analyze",
        ncu / "rtx3070_ncu2020.3_scan.ncu-rep",
        "--csv",
        "--metric",
        "GPU__time_duration.s*",
    ).stdout
    assert next(csv.DictReader(io.StringIO(text)))["gpu__time_duration.sum"] == "336704"


def message(**fields):
    """Protobuf, with `f5=` for field 5. A list repeats the field."""

    def varint(number):
        return (
            bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)
        )

    out = b""
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            data = value.encode() if isinstance(value, str) else value
            is_number = isinstance(data, int)
            out += varint(int(name[1:]) << 3 | (0 if is_number else 2)) + (
                varint(data) if is_number else varint(len(data)) + data
            )
    return out


def sampled_report(cubin, offsets):
    def sized(data):
        return struct.pack("<I", len(data)) + data

    def metric(name, instances):
        return message(
            f1=name,
            f2=message(f5=1),
            f3=[message(f1=message(f5=at), f2=message(f5=n)) for at, n in instances],
        )

    entry = 0x7F0000000000
    samples = [(entry + offset, 100 - i) for i, offset in enumerate(offsets)]
    result = message(
        f5="tiled", f7="tiled", f13=[metric(0, [(0, entry)]), metric(1, samples)], f15=message(f1=9)
    )
    payload = sized(message(f1=9, f4=cubin)) + sized(result)
    strings = message(f1=["launch__function_pcs", "smsp__pcsamp_warps_issue_stalled_barrier"])
    return (
        b"NVR\0"
        + sized(message(f1=1))
        + sized(message(f1=1, f2=1, f4=strings, f5=len(payload)))
        + payload
    )


@pytest.mark.parametrize("target", ["sm_80", "sm_120"])
def test_hot_instructions_have_nvdisasms_lines(target, monkeypatch):
    tool(
        nvidia_tool("nvcc"),
        "-cubin",
        "-lineinfo",
        f"-arch={target}",
        ROOT / "tests/inputs/kernels.cu",
        "-o",
        "k.cubin",
    )
    listing = (
        tool(nvidia_tool("nvdisasm"), "-g", "-c", "k.cubin")
        .split("\n.text.tiled:")[1]
        .split(".section")[0]
    )
    expected = {}
    for place in re.finditer(r'File "(.*?)", line (\d+)|/\*([0-9a-f]{4})\*/ +(.*?) ?;', listing):
        if place[1]:
            source = f"{place[1]}:{place[2]}"
        elif len(expected) < 10 and int(place[3], 16) % 32 == 0:
            expected[int(place[3], 16)] = (place[4].strip(), source)
    monkeypatch.setenv("KERNWRIGHT_NVDISASM", str(nvidia_tool("nvdisasm")))
    (launch,) = launches(
        write("k.ncu-rep", sampled_report(Path("k.cubin").read_bytes(), list(expected)))
    )
    assert {
        spot["offset"]: pick(spot, "text", "source") for spot in launch["hot_instructions"]
    } == expected
    assert {spot["source"] for spot in launch["hot_lines"]} == {
        source for _, source in expected.values()
    }
    assert launch["hot_lines"][0]["stall_reasons"] == {"barrier": 100}


HEADING = "  k(int) (64, 1, 1)x(256, 1, 1), Context 1, Stream 7, Device 0, CC 7.5\n"
DETAILS = f"""{HEADING}    Section: GPU Speed Of Light Throughput
    -------------- ----------- ------------
    Duration           usecond        26.34
    -------------- ----------- ------------
"""


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("==ERROR== ERR_NVGPUCTRPERM - No\n==WARNING== No kernels were profiled.\n", "permission"),
        ("hello\n==ERROR== LaunchFailed\n", "line 2: Nsight Compute failed"),
        ("==WARNING== No kernels were profiled.\n", "profiled no kernels"),
        ("==PROF== Report: /tmp/out.ncu-rep\n", "/tmp/out.ncu-rep"),
        ("==PROF== Connected to process 1\n", "cut"),
        (HEADING, "cut"),
        (DETAILS + HEADING, "cut"),
    ],
)
def test_a_log_that_lacks_metrics_names_the_cause(log, cause):
    assert cause in problem(write("log.txt", log))


def test_a_gpu_of_another_architecture_is_not_assumed():
    (launch,) = launches(write("log.txt", DETAILS), "--gpu", "H100-SXM")
    assert pick(launch, "gpu", "sm_count") == (None, None)
    assert launch["notes"] == ["--gpu H100-SXM was not applied: the file is from sm_75."]


def test_the_reports_own_advice_is_advice(ncu):
    text = run("analyze", ncu / "b200_cublaslt_details_with_app_output.csv").stdout
    assert (
        "a partial wave of 136 thread blocks. Try launching a grid with no partial wave."
        in " ".join(text.split())
    )
    assert "is defined as" not in text
    failed = run(
        "analyze", ncu / "h800_ncu2023.3_torch_growing_string_table.ncu-rep", "--kernel", 4
    ).stdout
    assert "own advice" not in failed
    assert len(failed.splitlines()[0]) <= 100
    assert "own rules failed" in failed
    full = run("analyze", ncu / "h100_rounding_base.ncu-rep", "--kernel", 1).stdout
    assert max(map(len, full.split("own advice")[1].splitlines())) <= 120


@pytest.mark.parametrize("mark", ",.")
def test_a_short_kernels_totals_need_no_locale(mark):
    rows = [
        ("dram__bytes_read.sum", "byte", f"5{mark}760"),
        ("gpu__time_duration.sum", "ns", f"28{mark}448"),
    ]
    text = '"ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"\n'
    text += "".join(
        f'"0","k","Command line profiler metrics","{n}","{u}","{v}"\n' for n, u, v in rows
    )
    (launch,) = launches(write("short.csv", text))
    assert pick(launch, "dram_read_bytes", "duration_us") == (5760, 28.448)


def long_csv(metrics, unit="inst"):
    return write(
        "long.csv",
        "ID,Kernel Name,Metric Name,Metric Unit,Metric Value\n"
        + "".join(f"0,k,{name},{unit},{value}\n" for name, value in metrics.items()),
    )


def test_operations_count_once_and_only_in_full():
    paths = {"fp16": 30, "fp16_dst_fp16": 10, "fp16_dst_fp32": 20, "tf32_dst_fp32": 5}
    tensor = {f"sm__ops_path_tensor_src_{path}.sum": count for path, count in paths.items()}
    assert launches(long_csv(tensor))[0]["flops_by_type"] == {"fp16": 30, "tf32": 5}
    fused = {"smsp__sass_thread_inst_executed_op_ffma_pred_on.sum": 7}
    assert launches(long_csv(fused))[0]["flops_by_type"] is None


@pytest.mark.parametrize("unit", ["", "MB"])
def test_a_size_without_a_known_unit_is_not_bytes(unit):
    assert "no unit" in problem(long_csv({"dram__bytes_read.sum": 2.5}, unit))


def test_summaries_for_each_gpu():
    text = "  Device 0, CC 9.0\n" + DETAILS.replace(
        "Context 1, Stream 7, Device 0, CC 7.5", "Invocations 3"
    )
    assert pick(launches(write("log.txt", text))[0], "architecture", "invocations") == ("sm_90", 3)
    text = "Process ID,Kernel Name,Device,Invocations,Metric Name,Metric Unit,Average\n"
    text += "1,k,0,2,Duration,us,5\n1,k,1,3,Duration,us,7\n"
    assert report(write("s.csv", text))["launch_groups"][0]["total_us"] == 2 * 5 + 3 * 7


def test_a_rate_is_not_a_percentage():
    found = report(long_csv({"Memory Throughput": 900}, "GB/s"), status=3)
    assert found["launches"][0]["memory_throughput_pct"] is None
