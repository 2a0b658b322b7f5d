import gzip
import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import trace_totals
import zstandard
from helpers import hand_written, kernels, pick, problem, report, run, write


def event(category, name, start, duration, process=0, **arguments):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": process,
        "tid": 7,
        "ts": start,
        "dur": duration,
        "args": arguments,
    }


def kernel(name, start, duration, **arguments):
    return event("kernel", name, start, duration, **arguments)


def call(start, correlation, process=9):
    return event("cuda_runtime", "cudaLaunchKernel", start, 1, process, correlation=correlation)


def trace(*events, path="trace.json", **members):
    return write(path, json.dumps({"schemaVersion": 1, **members, "traceEvents": events}, indent=1))


def timeline(*arguments, status=0):
    (found,) = report(*arguments, status=status)["timelines"]
    return found


def diff(*arguments, status=0):
    return json.loads(run("diff", "--json", *arguments, status=status).stdout)


@pytest.fixture
def profiles(shared_data):
    return shared_data.within("profiles")


def test_every_real_file_is_read_and_totals_are_exact(shared_data):
    profiles = shared_data / "profiles"
    before = {path: hashlib.sha256(path.read_bytes()).digest() for path in profiles.rglob("*.*")}
    found = report(profiles, status=3)
    assert {
        path: hashlib.sha256(path.read_bytes()).digest() for path in profiles.rglob("*.*")
    } == before
    (refused,) = found["problems"]
    assert refused["file_path"].endswith("rocprof_compute_analysis.db")
    assert "workload folder" in refused["message"]
    tables = [path for path in before if path.name in ("SOURCES.csv", "expected.csv")]
    assert found["summary"]["files_skipped"] == len(tables)
    assert len(found["timelines"]) == 24
    for each in found["timelines"]:
        ours = (
            each["kernel_launches"],
            round(each["kernel_time_us"] * 1000),
            round(each["busy_us"] * 1000),
        )
        assert ours == trace_totals.totals(Path(each["file_path"]))
        assert sum(k["total_us"] for k in each["kernels"]) == pytest.approx(each["kernel_time_us"])
        for device in each["devices"]:
            parts = pick(
                device, "compute_us", "exposed_communication_us", "exposed_copy_us", "idle_us"
            )
            assert sum(parts) == pytest.approx(device["span_us"])
    again = report(write("saved.json", json.dumps(found)))
    assert pick(again, "launches", "timelines", "jobs") == pick(
        found, "launches", "timelines", "jobs"
    )


def test_a_devices_time_divides_and_gaps_have_causes():
    found = timeline(
        trace(
            call(0, 1),
            call(1, 2),
            call(2, 3),
            call(190, 4),
            kernel("sgemm", 10, 40, correlation=1),
            kernel("ncclKernel_AllReduce", 30, 50, correlation=2, stream=8),
            event("gpu_memcpy", "Memcpy DtoH", 100, 10, correlation=3),
            kernel("layer_norm", 200, 10, correlation=4),
            event("gpu_user_annotation", "step", 0, 300),
            event("cuda_sync", "Stream Sync", 0, 300),
        )
    )
    assert pick(found, "kernel_launches", "kernel_time_us", "busy_us", "span_us") == (
        3,
        100,
        80,
        200,
    )
    assert pick(
        found["devices"][0],
        "exposed_communication_us",
        "exposed_copy_us",
        "idle_us",
        "host_late_us",
    ) == (30, 10, 110, 90)
    assert [pick(gap, "duration_us", "before", "host_late") for gap in found["gaps"]] == [
        (90, "layer_norm", True),
        (20, "Memcpy DtoH", False),
    ]
    assert {c["category"]: c["total_us"] for c in found["categories"]} == {
        "communication": 50,
        "gemm": 40,
        "copies": 10,
        "normalisation": 10,
    }


def test_percentiles_and_epoch_nanoseconds():
    (found,) = timeline(trace(*(kernel("k", 1000 * i, i) for i in range(1, 101))))["kernels"]
    assert pick(found, "count", "min_us", "p50_us", "p90_us", "p99_us", "max_us", "mean_us") == (
        100,
        1,
        50,
        90,
        99,
        100,
        50.5,
    )
    text = trace(kernel("k", "A", 0.003), kernel("k", "B", 0.003)).read_text()
    text = text.replace('"A"', "1712195498000000.001").replace('"B"', "1712195498000000.003")
    assert timeline(write("epoch.json", text))["busy_us"] == 0.005


def test_operators_graph_replays_and_colliding_ids():
    found = timeline(
        trace(
            event("cpu_op", "aten::linear", 0, 20, 9),
            event("cpu_op", "aten::mm", 2, 10, 9, **{"Input Dims": [[4, 8], [8, 2]]}),
            call(5, 1),
            kernel("a", 30, 5, correlation=1),
            kernel("b", 35, 4, correlation=1),
            call(6, 2),
            call(7, 2, process=10),
            kernel("c", 40, 3, correlation=2),
        )
    )
    assert [pick(k, "operator", "shapes") for k in found["kernels"]] == [
        ("aten::mm", "[[4, 8], [8, 2]]")
    ] * 2 + [(None, None)]
    assert pick(found["operators"][0], "operator", "calls", "count") == ("aten::linear", 1, 2)
    assert found["uncorrelated_launches"] == 1


def finding_ids(*events):
    return [finding["id"] for finding in report(trace(*events))["findings"]]


def test_findings_fire_and_stay_silent():
    def steps(name, launched):
        return [
            e
            for i in range(1, 13)
            for e in (call(launched(i), i), kernel(name, 100 * i, 50, correlation=i))
        ]

    assert finding_ids(*steps("k", lambda i: i)) == []
    assert finding_ids(*steps("k", lambda i: 100 * i - 5)) == ["host_bound"]
    assert finding_ids(*steps("ncclKernel", lambda i: i)) == ["exposed_communication"]
    assert finding_ids(kernel("stuck", 0, 90000), kernel("next", 10, 5)) == ["suspect_duration"]
    assert (
        finding_ids(
            kernel("long", 0, 90000), kernel("beside", 10, 5, stream=8), kernel("early", 89999, 5)
        )
        == []
    )
    assert finding_ids(event("cpu_op", "aten::add", 0, 1)) == ["no_gpu_work"]


def test_the_straggler_is_the_rank_that_waits_least():
    for rank, compute in enumerate((100, 400, 110)):
        trace(
            kernel("gemm", 0, compute),
            kernel("ncclAllReduce", compute, 450 - compute),
            path=f"job/{rank}.json",
            distributedInfo={"rank": rank},
        )
    (job,) = report("job")["jobs"]
    assert (job["straggler"], [rank["compute_us"] for rank in job["ranks"]]) == (1, [100, 400, 110])
    assert "Rank 1 is the straggler" in run("analyze", "job").stdout


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, zstandard.compress], ids=["plain", "gzip", "zstd"]
)
def test_a_cut_trace_gives_what_lies_before_the_cut(pack):
    packed = pack(trace(*(kernel(f"k{i % 7}", 10 * i, 2) for i in range(20000))).read_bytes())
    found = report(write("cut", packed[: len(packed) * 2 // 3]), status=3)
    (cut,) = found["timelines"]
    assert 10000 < cut["kernel_launches"] == cut["kernel_time_us"] / 2 < 15000
    assert cut["complete"] is False
    assert (
        f"{cut['kernel_launches']:,} kernel launches before that" in found["problems"][0]["message"]
    )


def test_unescaped_quotes_and_damaged_events():
    text = trace(
        kernel("QUOTED", 0, 4),
        kernel("DAMAGED", 10, 3),
        kernel("last", 20, 2),
        kernel("backwards", 30, -1),
    ).read_text()
    text = text.replace("QUOTED", 'f<"a", "b">(x)').replace('"DAMAGED"', "@@ {")
    found = timeline(write("t.json", text), status=3)
    assert ([k["kernel_name"] for k in found["kernels"]], found["lost_events"]) == (
        ['f<"a", "b">(x)', "last"],
        2,
    )


def test_other_encodings_and_other_tools_traces():
    text = trace(kernel("k", 0, 4)).read_text()
    for encoding in ("utf-8-sig", "utf-16"):
        assert timeline(write("t.json", text.encode(encoding)))["kernel_time_us"] == 4
    write(
        "build/time.json",
        json.dumps({"traceEvents": [{"ph": "X", "name": "Frontend", "ts": 0, "dur": 5}]}),
    )
    write("build/t.json", text)
    assert report("build")["summary"]["files_skipped"] == 1
    assert "nsys export --type sqlite" in problem(
        write("run.nsys-rep", b"NVIDIA Tegra Profiler Report\0")
    )


def test_rocprofv3_files_are_one_timeline_with_grids_in_workgroups(profiles):
    for table in ("kernel", "hip_api"):
        shutil.copy(
            profiles / f"rocprof/rocprofv3_llm_decode_{table}_trace.csv", f"1_{table}_trace.csv"
        )
    found = timeline(".", "--kernel", "scale_f32")
    assert found["uncorrelated_launches"] < found["kernel_launches"]
    assert pick(found["kernels"][0], "block_size", "registers_per_thread") == (256, 8)
    assert found["kernels"][0]["grid_size"] * 256 in (24576, 786432, 524288)
    assert "spreadsheet" in problem(profiles / "rocprof/workload_vcopy_MI300X_A1/timestamps.csv")


@pytest.mark.parametrize("agent", ["agent_abs_index", "agent_absolute_index"])
def test_rocpd_through_its_views(agent):
    with closing(sqlite3.connect("run.db")) as database:
        database.executescript(f"""
            PRAGMA journal_mode = WAL;
            CREATE TABLE rocpd_info_agent (absolute_index, name, product_name);
            INSERT INTO rocpd_info_agent VALUES (2, 'gfx942', 'MI300X');
            CREATE TABLE rocpd_kernel_dispatch (name, start, end, {agent}, pid, stack_id, grid_x, workgroup_x);
            INSERT INTO rocpd_kernel_dispatch VALUES ('a.kd', 1000, 3000, 2, 5, 1, 2048, 256), ('a.kd', 9000, 9500, 2, 5, 2, 2048, 256);
            CREATE VIEW kernels AS SELECT * FROM rocpd_kernel_dispatch;
            CREATE VIEW regions AS SELECT 8000 AS start, 8500 AS end, 5 AS pid, 5 AS tid, 2 AS stack_id;""")
    found = timeline("run.db")
    assert pick(found, "source_type", "gpu", "kernel_time_us") == ("rocpd", "MI300X", 2.5)
    assert pick(found["kernels"][0], "kernel_name", "grid_size") == ("a", 8)
    assert found["gaps"][0]["host_late"] is True
    assert [path.name for path in Path().iterdir()] == ["run.db"]


def test_a_cut_database_and_a_view_that_never_ends(profiles):
    whole = (profiles / "rocprof/rocprof_v1_laplacian_results.db").read_bytes()
    assert (
        0 < timeline(write("cut.db", whole[: len(whole) // 2]), status=3)["kernel_launches"] < 1004
    )
    with closing(sqlite3.connect("loop.db")) as database:
        database.execute(
            "CREATE VIEW KERN AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i AS BeginNs FROM n WHERE i < 0"
        )
    assert "far more work" in problem("loop.db")


def test_traces_of_two_vendors_pair_by_operator(profiles):
    (pair,) = diff(*(profiles / f"traces/kineto_{gpu}_qwen.json.gz" for gpu in ("h100", "mi300x")))[
        "timelines"
    ]
    assert pair["paired_by"] == "operator"
    assert pick(pair["operators"][0], "operator", "category") == ("aten::linear", "gemm")
    changes = [abs(entry["delta_us"]) for entry in pair["operators"]]
    assert changes == sorted(changes, reverse=True)
    assert {fusion["operator"]: fusion["fused_in"] for fusion in pair["fusions"]} == {
        "aten::scaled_dot_product_attention": "old",
    }
    (pair,) = diff(
        *(profiles / f"traces/kineto_{gpu}_bert_small.json.gz" for gpu in ("h100", "mi300x"))
    )["timelines"]
    assert pick(pair["operators"][0], "category", "old_count", "new_count") == ("attention", 4, 4)


def test_traces_of_one_vendor_pair_by_name_and_can_be_gated():
    old = trace(kernel("a", 0, 50), kernel("b", 100, 50), kernel("gone", 200, 5), path="old.json")
    new = trace(kernel("a", 0, 40), kernel("b", 100, 80), path="new.json")
    found = diff(old, new, "--fail-on", "total_us > 1.2 * old.total_us", status=1)
    assert [pick(k, "kernel_name", "delta_us") for k in found["timelines"][0]["kernels"]] == [
        ("b", 30),
        ("a", -10),
        ("gone", -5),
    ]
    assert [entry["kernel_name"] for entry in found["gate"]["failed"]] == ["b"]
    assert "cannot be compared" in run("diff", old, hand_written(), status=2).stderr


MI300X = [{"id": 0, "name": "AMD Instinct MI300X", "computeMajor": 9, "computeMinor": 4}]


def test_the_join_uses_the_real_launch_size_and_the_right_architecture():
    for arch in ("gfx90a", "gfx942"):
        hand_written(path=f"lib/{arch}.s", name="_Z5scalePfi", arch=arch, vgprs=88, threads=1024)
    traced = trace(
        kernel("scale(float*, int)", 0, 9, block=[512, 1, 1]),
        kernel("other", 10, 1),
        deviceProperties=MI300X,
    )
    found = report(traced, "lib")
    scale, other = found["timelines"][0]["kernels"]
    # 88 registers allow 5 waves a SIMD, but only two workgroups of 8 waves fit the CU.
    assert pick(scale, "match", "registers_per_thread", "occupancy") == ("unique", 88, 4)
    assert [found["kernels"][i]["architecture"] for i in scale["kernel_indexes"]] == ["gfx942"]
    assert "unused_registers" in scale["finding_ids"]
    assert pick(other, "match", "occupancy") == ("none", None)


def test_an_ambiguous_match_gives_only_what_its_candidates_share():
    hand_written("s_nop 1", path="lib/a.s", vgprs=200)
    hand_written("s_nop 2", path="lib/b.s", vgprs=208)
    traced = trace(kernel("k", 0, 9, block=[256, 1, 1]), deviceProperties=MI300X)
    (found,) = timeline(traced, "lib")["kernels"]
    assert pick(
        found, "match", "kernel_indexes", "registers_per_thread", "occupancy", "finding_ids"
    ) == ("ambiguous", [0, 1], None, 2, [])
    assert "ambiguous: 2 candidates" in run("analyze", traced, "lib").stdout


def test_the_join_with_a_triton_cache(triton_cache):
    (compiled,) = kernels(triton_cache, "--arch", "gfx942")
    (found,) = timeline(
        trace(kernel("matmul", 0, 9, block=[256, 1, 1]), deviceProperties=MI300X), triton_cache
    )["kernels"]
    assert pick(found, "match", "occupancy", "shared_bytes") == (
        "unique",
        compiled["occupancy"],
        compiled["lds_bytes"],
    )


def test_a_small_difference_makes_no_straggler():
    for rank, waiting in enumerate((100, 200)):
        trace(
            kernel("gemm", 0, 50000),
            kernel("ncclAllReduce", 50000, waiting),
            path=f"job/{rank}.json",
            distributedInfo={"rank": rank},
        )
    assert report("job")["jobs"][0]["straggler"] is None


def test_an_incomplete_trace_gets_no_verdict():
    whole = trace(event("cpu_op", "aten::add", 0, 1), kernel("a", 0, 50), kernel("b", 100, 50))
    text = whole.read_text()
    assert report(write("early.json", text[: text.index('"a"')]), status=3)["findings"] == []
    cut = write("cut.json", text[: text.index('"b"')])
    saved = write("saved.json", json.dumps(report(cut, status=3)))
    for new in (cut, saved):
        for form in ("text", "markdown", "csv", "json"):
            shown = run("diff", whole, new, "--format", form, status=3).stdout
            assert "better" not in shown
            assert ("cut.json (incomplete)" in shown) == (form in ("text", "markdown"))
    assert diff(cut, whole, status=3)["timelines"][0]["complete"] is False


@pytest.mark.parametrize(
    ("category", "name", "fused"),
    [
        ("gpu_memset", "Memset (Device)", []),
        ("kernel", "__amd_rocclr_fillBufferAligned", []),
        ("kernel", "add_bias", ["new"]),
    ],
)
def test_a_fill_is_not_a_kernel_that_was_fused(category, name, fused):
    linear = (
        event("cpu_op", "aten::linear", 0, 20, 9),
        call(5, 1),
        kernel("gemm", 30, 5, correlation=1),
    )
    old = trace(*linear, call(7, 2), event(category, name, 40, 1, correlation=2), path="old.json")
    (pair,) = diff(old, trace(*linear))["timelines"]
    assert [fusion["fused_in"] for fusion in pair["fusions"]] == fused


def test_the_text_accounts_for_every_launch_and_skips_gaps_of_nothing():
    path = trace(
        event("cpu_op", "aten::mm", 0, 20, 9),
        call(5, 1),
        kernel("k", 30, 5, correlation=1),
        kernel("k", 35.001, 2),
        kernel("k", 37.002, 2),
    )
    assert "4.00 µs 2 (others, or none recorded)" in " ".join(
        run("analyze", path, "--kernel", 0).stdout.split()
    )
    assert "Largest gaps" not in run("analyze", path).stdout


def test_a_spreadsheets_total_is_not_counted_as_a_kernel():
    text = "Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n1,k,1000,3000\nTotal,,1000,3000\n"
    assert timeline(write("t.csv", text), status=3)["kernel_time_us"] == 2
    (note,) = timeline("t.csv", "--gpu", "H100-SXM", status=3)["notes"]
    assert "not applied" in note


@pytest.mark.parametrize(("grids", "blocks"), [([71680, 512], [280, 2]), ([280, 512], [280, 512])])
def test_an_extended_hip_launch_gives_its_grid_in_threads(grids, blocks):
    events = [kernel("plain", 90, 1, correlation=9, grid=[1024, 1, 1], block=[256, 1, 1])]
    for i, grid in enumerate(grids):
        events.append(
            event("cuda_runtime", "hipExtModuleLaunchKernel", 10 * i, 1, correlation=i + 1)
        )
        events.append(
            kernel(
                f"k{i}", 10 * i + 2, 5 - i, correlation=i + 1, grid=[grid, 1, 1], block=[256, 1, 1]
            )
        )
    assert [one["grid_size"] for one in timeline(trace(*events))["kernels"]] == [*blocks, 1024]


@pytest.mark.parametrize(
    ("arch", "counts", "registers"),
    [
        ("gfx942", "4, 4", 8),
        ("gfx908", "128, 128", 128),
        ("gfx950", "36, 0", 72),
        ("gfx950", "32, 0", 32),
    ],
)
def test_rocpds_markers_and_counts_of_registers(arch, counts, registers):
    with closing(sqlite3.connect("run.db")) as database:
        database.executescript(f"""
            CREATE TABLE rocpd_info_agent (absolute_index, name);
            INSERT INTO rocpd_info_agent VALUES (0, '{arch}');
            CREATE TABLE rocpd_kernel_dispatch (name, start, end, pid, stack_id, arch_vgpr_count, accum_vgpr_count);
            INSERT INTO rocpd_kernel_dispatch VALUES ('a', 30, 40, 5, 1, {counts});
            CREATE VIEW kernels AS SELECT * FROM rocpd_kernel_dispatch;
            CREATE TABLE regions (start, end, name, pid, tid, stack_id, category, extdata);
            INSERT INTO regions VALUES (10, 11, 'hipLaunchKernel', 5, 5, 1, 'HIP', ''),
                (5, 20, 'roctxThreadRangeA', 5, 5, 2, 'MARKER_CORE_RANGE_API', '{{"message": "decode"}}');""")
    found = timeline("run.db")
    assert found["kernels"][0]["registers_per_thread"] == registers
    assert "decode" in json.dumps(found["operators"])


def test_markers_in_rocprofs_json():
    def record(number, start, end):
        return {
            "correlation_id": {"internal": number},
            "thread_id": 1,
            "start_timestamp": start,
            "end_timestamp": end,
        }

    records = {
        "hip_api": [record(1, 10, 11)],
        "marker_api": [record(2, 5, 20)],
        "kernel_dispatch": [record(1, 30, 40)],
    }
    process = {
        "strings": {"marker_api": [{"key": 2, "value": "decode"}]},
        "buffer_records": records,
    }
    found = timeline(write("run.json", json.dumps({"rocprofiler-sdk-tool": [process]})))
    assert "decode" in json.dumps(found["operators"])


def test_a_graph_that_was_traced_as_a_whole_is_not_idle_time():
    with closing(sqlite3.connect("run.sqlite")) as database:
        database.executescript("""
            CREATE TABLE StringIds (id, value);
            CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end);
            INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (0, 9000), (10000, 19000);""")
    found = report("run.sqlite")
    (graphs,) = found["timelines"]
    assert pick(graphs, "kernel_launches", "kernel_time_us", "copies") == (0, 0, 0)
    assert pick(graphs["devices"][0], "compute_us", "idle_us") == (18, 1)
    assert pick(graphs["categories"][0], "category", "count") == ("graphs", 2)
    assert found["findings"] == []


def test_the_picture_has_copies_and_counts_overlap_once():
    path = trace(
        event("gpu_memcpy", "Memcpy HtoD", 0, 100),
        kernel("a", 200, 1),
        kernel("b", 200, 1, stream=8),
        kernel("c", 799, 1),
    )
    page = run("analyze", path, "--format=html").stdout
    data = json.loads(page.split('data-kind="report">')[1].split("</script>")[0])
    activity = data["timelines"][0]["activity"]
    (device,) = activity["devices"]
    assert (activity["span_us"], device["category"][0], device["busy"][100]) == (800, "copies", 50)


def test_lds_that_a_hip_launch_adds_counts_in_the_join():
    hand_written(path="lib/k.s", lds=16384)
    launch = event("cuda_runtime", "hipLaunchKernel", 0, 1, correlation=1)
    launch["args"]["shared memory"] = 16384
    path = trace(
        launch, kernel("k", 5, 9, correlation=1, block=[256, 1, 1]), deviceProperties=MI300X
    )
    saved = write("saved.json", json.dumps(report(path, "lib") | {"kernels": []}))
    for source in (path, saved):
        # Two workgroups of 32 KiB fill a CU's LDS, and each has one wave on every SIMD.
        (found,) = timeline(source, "lib")["kernels"]
        assert pick(found, "shared_bytes", "occupancy") == (32768, 2)


@pytest.mark.parametrize(("architecture", "bottleneck"), [("gfx942", "memory"), ("gfx90a", None)])
def test_a_bottleneck_is_taken_only_from_the_same_architecture(architecture, bottleneck):
    launch = {"kernel_name": "k", "vendor": "amd", "architecture": architecture}
    launch |= {"grid_size": 9000, "block_size": 64, "memory_throughput_pct": 90}
    saved = write("l.json", json.dumps({"schema_version": 1, "kernels": [], "launches": [launch]}))
    path = trace(kernel("k", 0, 9, grid=[9000, 1, 1], block=[64, 1, 1]), deviceProperties=MI300X)
    assert timeline(path, saved)["kernels"][0]["bottleneck"] == bottleneck


@pytest.mark.parametrize("name", ["", "AMD Radeon Graphics"])
def test_the_gpu_option_names_a_device_that_pytorch_does_not(name):
    path = trace(kernel("k", 0, 9), deviceProperties=[MI300X[0] | {"name": name, "warpSize": 64}])
    assert timeline(path, "--gpu=MI300X")["gpu"] == "MI300X"
    assert "the file is from gfx94x" in timeline(path, "--gpu=MI250X")["notes"][0]


def test_ranks_that_are_absent_or_are_no_ranks():
    for rank in (8, 16):
        trace(kernel("gemm", 0, 100 * rank), path=f"lora/lora_rank{rank}.json")
        stated = {"rank": rank, "world_size": 64}
        trace(kernel("gemm", 0, 100 * rank), path=f"job/{rank}.json", distributedInfo=stated)
    assert report("lora")["jobs"] == []
    assert "2 of the job's 64 ranks" in report("job")["jobs"][0]["explanation"]


def test_counters_in_rocprofs_json_are_not_passed_over_in_silence():
    process = {"callback_records": {"counter_collection": [{}]}}
    found = timeline(write("run.json", json.dumps({"rocprofiler-sdk-tool": [process]})))
    assert "holds counters" in found["notes"][0]
