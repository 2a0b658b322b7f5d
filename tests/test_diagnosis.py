"""The rules read only a launch's fields, so saved reports state each case."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from helpers import launches, pick, problem, report, run, write

HEALTHY = {
    "kernel_name": "k",
    "vendor": "nvidia",
    "architecture": "sm_90",
    "sm_count": 132,
    "wave_size": 32,
    "duration_us": 500,
    "grid_size": 10000,
    "block_size": 256,
    "registers_per_thread": 32,
    "shared_bytes": 0,
    "waves_per_sm": 9.5,
    "achieved_occupancy_pct": 90,
    "theoretical_occupancy_pct": 100,
    "compute_throughput_pct": 45,
    "memory_throughput_pct": 45,
}
FEW_WARPS = {
    "achieved_occupancy_pct": 24,
    "theoretical_occupancy_pct": 25,
    "registers_per_thread": 128,
    "occupancy_limiter": "registers",
}

CASES = [
    ({}, "none", []),
    ({"memory_throughput_pct": 85}, "memory", ["memory_bound"]),
    ({"compute_throughput_pct": 70}, "compute", ["compute_bound"]),
    ({"grid_size": 36, "waves_per_sm": 0.03}, "underfill", ["underfill"]),
    ({"grid_size": 1, "waves_per_sm": None, "sm_count": None}, "underfill", ["underfill"]),
    ({"waves_per_sm": 1.1}, "underfill", ["partial_wave"]),
    (FEW_WARPS, "occupancy", ["low_occupancy"]),
    ({"achieved_occupancy_pct": 30}, "occupancy", ["occupancy_gap"]),
    ({"compute_throughput_pct": 10, "memory_throughput_pct": 20}, "latency", ["latency_bound"]),
    ({"stall_reasons": {"barrier": 60}}, "latency", ["latency_bound"]),
    # A persistent launch, a GEMM at its peak, and a grid that registers cannot help.
    ({**FEW_WARPS, "grid_size": 132, "waves_per_sm": 0.5}, "none", []),
    (
        {**FEW_WARPS, "grid_size": 128, "waves_per_sm": 0.48, "compute_throughput_pct": 88},
        "compute",
        ["compute_bound"],
    ),
    ({**FEW_WARPS, "grid_size": 150, "waves_per_sm": 0.57}, "underfill", ["underfill"]),
    ({**FEW_WARPS, "grid_size": 224, "waves_per_sm": None, "sm_count": None}, None, []),
    ({"compute_throughput_pct": None, "memory_throughput_pct": None}, None, []),
    ({"excess_global_access_pct": 75}, "none", ["uncoalesced_access"]),
    ({"bank_conflict_pct": 50}, "none", ["bank_conflicts"]),
    ({"active_threads_pct": 40}, "none", ["divergence"]),
    ({"local_traffic_pct": 30}, "none", ["local_memory"]),
    (
        {
            "excess_global_access_pct": 10,
            "bank_conflict_pct": 5,
            "active_threads_pct": 95,
            "local_traffic_pct": 1,
        },
        "none",
        [],
    ),
    ({"active_threads_pct": 50, "block_size": 16}, "none", []),
]


def saved(name="saved.json", **fields):
    return write(
        name, json.dumps({"schema_version": 1, "kernels": [], "launches": [HEALTHY | fields]})
    )


@pytest.mark.parametrize(("fields", "bottleneck", "ids"), CASES)
def test_diagnosis(fields, bottleneck, ids):
    assert pick(launches(saved(**fields))[0], "bottleneck", "finding_ids") == (bottleneck, ids)


def test_every_rule_fires_somewhere():
    rules = json.loads(run("metrics", "--json").stdout)["findings"]
    assert {rule["id"] for rule in rules if rule["about"] == "launch"} == {
        name for case in CASES for name in case[2]
    }


def test_advice_names_the_value_that_lifts_a_limit_and_the_section_to_collect():
    (launch,) = launches(saved(**FEW_WARPS, memory_throughput_pct=40))
    # Three blocks of 256 threads leave 65,536 / 768 = 85 registers each, which round down to 80.
    assert "48 fewer registers gives 3 blocks" in launch["may_help"][0]
    assert "--section SpeedOfLight" in run("analyze", saved(memory_throughput_pct=None)).stdout


def test_a_diff_of_profiles_and_its_gate():
    old, new = (
        saved("old.json", bank_conflict_pct=0),
        saved("new.json", duration_us=600, block_size=128, bank_conflict_pct=60),
    )
    found = json.loads(
        run(
            "diff", old, new, "--json", "--fail-on", "duration_us > 1.1 * old.duration_us", status=1
        ).stdout
    )
    assert pick(found["launches"][0], "delta_us", "ratio", "paired_by") == (100, 1.2, "name")
    assert [finding["id"] for finding in found["launches"][0]["new_findings"]] == ["bank_conflicts"]
    run("diff", new, old, "--fail-on", "duration_us > 1.1 * old.duration_us")


DRAM_BOUND = {
    "memory_throughput_pct": 92,
    "dram_throughput_pct": 92,
    "excess_global_access_pct": 50,
}


@pytest.mark.parametrize(
    ("fields", "advice", "severity"),
    [
        # A quarter of the sectors reach DRAM, and coalesced accesses would need half.
        ({"l1_hit_rate_pct": 50, "l2_hit_rate_pct": 50}, ["Move"], "note"),
        ({"l1_hit_rate_pct": 0, "l2_hit_rate_pct": 5}, ["Coalesce", "Move"], "warning"),
        ({}, ["Move", "Coalesce"], "warning"),
        ({"dram_throughput_pct": 9, "l1_throughput_pct": 92}, ["Coalesce", "Make"], "warning"),
        ({"excess_global_access_pct": 0, "bank_conflict_pct": 50}, ["Move"], "note"),
    ],
)
def test_the_leading_advice_can_lift_the_memory_limit(fields, advice, severity):
    found = report(saved(**DRAM_BOUND | fields))
    assert [text.split()[0] for text in found["launches"][0]["may_help"]] == advice
    assert found["findings"][-1]["severity"] == severity


def test_a_busy_memory_unit_on_one_cu_is_underfill():
    path = saved(
        vendor="amd",
        architecture="gfx1100",
        grid_size=1,
        l1_throughput_pct=90,
        memory_throughput_pct=None,
    )
    assert launches(path)[0]["bottleneck"] == "underfill"


def launch_pairs(old, new):
    return json.loads(run("diff", "--json", "--all", old, new).stdout)["launches"]


@pytest.mark.parametrize(
    ("poor", "rich"),
    [
        ({"memory_throughput_pct": None}, {"memory_throughput_pct": 85}),
        ({}, {"bank_conflict_pct": 60}),
        ({}, {"stall_reasons": {"barrier": 60}}),
    ],
)
def test_metrics_that_one_report_lacks_change_nothing(poor, rich):
    paths = saved("poor.json", **poor), saved("rich.json", **rich)
    for old, new in (paths, paths[::-1]):
        (pair,) = launch_pairs(old, new)
        assert pick(pair, "change", "new_findings", "resolved_findings") == ("unchanged", [], [])


def test_a_kernel_that_ran_at_more_sizes_pairs_by_the_nearest():
    def sizes(path, *kernels):
        records = [
            HEALTHY | {"kernel_name": name, "function_name": "k", "grid_size": grid}
            for name, grid in kernels
        ]
        return write(path, json.dumps({"schema_version": 1, "kernels": [], "launches": records}))

    old = sizes("old.json", ("k(int)", 1000))
    for name in ("k(int)", "k(long)"):
        new = sizes("new.json", (name, 10), (name, 2000), (name, 90000))
        assert {pair["grid_size"]: pair["paired_by"] for pair in launch_pairs(old, new)} == {
            10: None,
            2000: "nearest size",
            90000: None,
        }
        assert [pair["change"] for pair in launch_pairs(new, old)].count("removed") == 2
    others = sizes("others.json", ("k<Add>()", 999), ("k<Mul>()", 2000))
    assert {pair["paired_by"] for pair in launch_pairs(old, others)} == {None}


def test_a_small_grid_and_few_samples_are_put_plainly():
    def text(samples):
        spot = {"offset": 0, "samples": samples, "share_pct": 25}
        return run(
            "analyze", saved(grid_size=1, waves_per_sm=0.001, hot_instructions=[spot])
        ).stdout

    assert "under 1% of what the GPU holds" in text(1)
    assert "too few to trust" in text(1)
    assert "too few to trust" not in text(1000)


COUNTERS = """Dispatch_Id,Agent_Id,Kernel_Name,Grid_Size,Workgroup_Size,VGPR_Count,LDS_Block_Size,Counter_Name,Counter_Value
1,1,k,65536,256,32,0,FETCH_SIZE,10
1,1,k,65536,256,32,0,MemUnitBusy,10
1,1,k,65536,256,32,0,SQ_WAVE_CYCLES,10
"""


def test_counters_that_were_collected_are_not_asked_for():
    missing = set(launches(write("c.csv", COUNTERS))[0]["missing_sections"])
    assert {"WRITE_SIZE", "SQ_WAIT_ANY"} <= missing
    assert not missing & {"FETCH_SIZE", "MemUnitBusy", "SQ_WAVE_CYCLES"}


def test_the_gpu_option_takes_an_architecture_and_yields_to_the_file():
    path = write("1_counter_collection.csv", COUNTERS)
    (launch,) = launches(path, "--gpu", "gfx1151")
    assert pick(launch, "architecture", "sm_count", "theoretical_occupancy_pct") == (
        "gfx1151",
        None,
        100,
    )
    (launch,) = launches(path, "--gpu", "H100-SXM")
    assert launch["gpu"] is None
    assert launch["notes"][0] == "--gpu H100-SXM was not applied: the file is from an AMD GPU."
    write("1_agent_info.csv", "Node_Id,Cu_Count,Name,Product_Name\n1,110,gfx90a,MI250X\n")
    assert "the file is from gfx90a" in launches(path, "--gpu", "MI300X")[0]["notes"][0]
    assert "gfx1151" in run("analyze", path, "--gpu", "nonesuch", status=2).stderr


def test_a_total_is_no_dispatch_and_a_fence_is_no_cut():
    found = report(write("c.csv", COUNTERS + "Total,3,,196608,768,96,0,,30\n"), status=3)
    assert len(found["launches"]) == 1
    assert "line 5: left out 1 row" in found["problems"][0]["message"]
    assert len(launches(write("c.csv", f"```csv\n{COUNTERS}```\n"))) == 1
    assert "lack other columns" in problem(write("c.csv", COUNTERS.replace("Counter_Value", "V")))


@pytest.fixture
def rocprof(shared_data):
    return shared_data.within("profiles/rocprof")


@pytest.mark.parametrize(
    ("gpu", "cus", "read"), [("MI200", 104, True), ("MI300X_A1", 304, True), ("MI350", 128, False)]
)
def test_a_vector_copy_moves_its_vector(rocprof, gpu, cus, read):
    """The workload copies 2**20 doubles. The MI350's file lacks the counter of 128-byte reads."""
    found = report(rocprof / f"workload_vcopy_{gpu}")
    assert (len(found["launches"]), found["timelines"]) == (3, [])
    launch = found["launches"][0]
    assert pick(launch, "function_name", "sm_count", "grid_size", "dram_write_bytes") == (
        "vecCopy",
        cus,
        4096,
        8 << 20,
    )
    assert launch["dram_read_bytes"] == (pytest.approx(8 << 20, rel=0.01) if read else None)
    assert pick(launch, "active_threads_pct", "excess_global_access_pct", "bank_conflict_pct") == (
        100,
        0,
        0,
    )
    assert launch["bottleneck"] in ("memory", "latency")
    assert (
        (launch["duration_us"] is None)
        == (gpu == "MI300X_A1")
        == any("spreadsheet" in note for note in launch["notes"])
    )


def test_rocprofv3_counters_with_and_without_a_gpu(rocprof):
    path = rocprof / "rocprofv3_llm_decode_stall_counter_collection.csv"
    (launch,) = launches(path, "--filter", "launch_id == 165", "--metric", "wavefronts")
    assert pick(
        launch, "grid_size", "duration_us", "l2_hit_rate_pct", "achieved_occupancy_pct", "gpu"
    ) == (96, 3.166, 33.974, 23.541, None)
    assert launch["metrics"] == {"Wavefronts": 768}
    assert (
        launches(rocprof / "rocprofv3_llm_decode_fetch_counter_collection.csv")[0][
            "dram_read_bytes"
        ]
        == 10.625 * 1024
    )
    early = rocprof / "rocprofv3_early_counter_collection.csv"
    assert launches(early, "--gpu", "MI300X")[0]["sm_count"] == 304
    write(
        "1_agent_info.csv",
        "Node_Id,Logical_Node_Id,Cu_Count,Name,Product_Name\n1,1,110,gfx90a,MI250X\n",
    )
    assert pick(
        launches(write("1_counter_collection.csv", early.read_text()))[0], "gpu", "sm_count"
    ) == ("MI250X", 110)


def test_passes_that_were_not_merged_are_one_table():
    write("run/sysinfo.csv", "gpu_arch,cu_per_gpu\ngfx950,256\n")
    heading = "Dispatch_ID,GPU_ID,PID,Kernel_Name,Arch_VGPR,Accum_VGPR,Counter_Name,Counter_Value\n"
    for i, counter in enumerate(("FETCH_SIZE", "WRITE_SIZE")):
        rows = f"1,0,{70 + i},copy,36,0,{counter},{i + 1}\n1,0,{70 + i},copy,36,0,SQ_WAVES,8\n"
        write(f"run/results_{i}.csv.gz", gzip.compress((heading + rows).encode()))
    (launch,) = launches("run", "--metric=SQ_WAVES")
    assert pick(launch, "dram_read_bytes", "dram_write_bytes", "registers_per_thread") == (
        1024,
        2048,
        72,
    )
    assert list(launch["metrics"].values()) == [8]


def counter_rows(counters, agent="Agent 2", process=7):
    """One dispatch of 100 µs, with 100,000 workgroups."""
    return (
        "Dispatch_Id,Agent_Id,Process_Id,Kernel_Name,Grid_Size,Workgroup_Size,VGPR_Count,"
        "LDS_Block_Size,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"
    ) + "".join(
        f"1,{agent},{process},k,25600000,256,32,0,{name},{value},1000,101000\n"
        for name, value in counters.items()
    )


def counted(counters, gpu="MI300X"):
    (launch,) = launches(write("c.csv", counter_rows(counters)), "--gpu", gpu)
    return launch


AGENTS = """Logical_Node_Id,Cu_Count,Name,Product_Name
0,64,EPYC,EPYC
2,304,gfx942,AMD Instinct MI300X
3,38,gfx942,AMD Instinct MI300X
"""
# 265 MB each way in 100 µs would be the MI300X's 5,300 GB/s. These are half of that, in KiB.
HALF = 132_500_000 / 1024
PASSES = [{"FETCH_SIZE": HALF, "SQ_WAVES": 8}, {"WRITE_SIZE": HALF, "SQ_WAVES": 9}]


@pytest.mark.parametrize("place", ["pmc_{}", "out/pass_{}/host"])
def test_rocprofv3s_passes_are_one_profile(place):
    for i, counters in enumerate(PASSES, 1):
        write(f"{place.format(i)}/{i}_counter_collection.csv", counter_rows(counters, process=i))
        write(f"{place.format(i)}/{i}_agent_info.csv", AGENTS)
    for path in (".", f"{place.format(1)}/1_counter_collection.csv"):
        (launch,) = launches(path, "--metric=SQ_WAVES")
        assert pick(launch, "dram_throughput_pct", "metrics") == (50, {"SQ_WAVES": 8})
    # Nothing says which of two processes the other pass's one is.
    write(f"{place.format(2)}/3_counter_collection.csv", counter_rows(PASSES[1]))
    assert [launch["dram_throughput_pct"] for launch in launches(".")] == [None] * 3


@pytest.mark.parametrize(
    ("agent", "cus", "share"), [("GPU 0", 304, 50), ("GPU 1", 38, None), ("Agent 3", 38, None)]
)
def test_an_agent_by_either_index_and_a_partition_has_no_known_bandwidth(agent, cus, share):
    write("1_agent_info.csv", AGENTS)
    path = write("1_counter_collection.csv", counter_rows(PASSES[0] | PASSES[1], agent))
    assert pick(launches(path)[0], "sm_count", "dram_throughput_pct") == (cus, share)


def test_counters_in_rocpd():
    for i, counters in enumerate([*PASSES, {}], 1):
        with closing(sqlite3.connect(write(f"pass_{i}/{i}_results.db", ""))) as database:
            database.executescript(f"""
                CREATE TABLE rocpd_info_agent (absolute_index, name, product_name, extdata);
                INSERT INTO rocpd_info_agent
                    VALUES (2, 'gfx942', 'AMD Instinct MI300X', '{{"cu_count": 304}}');
                CREATE TABLE rocpd_kernel_dispatch AS SELECT 'k.kd' AS name, 1000 AS start, 101000 AS end;
                CREATE VIEW kernels AS SELECT * FROM rocpd_kernel_dispatch;
                CREATE TABLE rocpd_pmc_event (counter_name, value REAL);
                CREATE VIEW counters_collection AS SELECT *, name AS kernel_name, {i} AS pid,
                    1 AS dispatch_id, 2 AS agent_abs_index, 60 AS vgpr_count, 68 AS accum_vgpr_count,
                    2048 AS grid_size_x, 3 AS grid_size_y, 1 AS grid_size_z, 0 AS lds_block_size,
                    256 AS workgroup_size_x, 1 AS workgroup_size_y, 1 AS workgroup_size_z
                    FROM rocpd_pmc_event, kernels;""")
            database.executemany("INSERT INTO rocpd_pmc_event VALUES (?, ?)", counters.items())
            database.commit()
    found = report(".")
    (launch,) = found["launches"]
    assert pick(launch, "kernel_name", "grid_size", "duration_us") == ("k", 24, 100)
    assert pick(launch, "dram_throughput_pct", "theoretical_occupancy_pct") == (50, 50)
    assert [each["file_path"][-12:] for each in found["timelines"]] == [
        "1_results.db",
        "3_results.db",
    ]


def test_a_dispatch_runs_on_one_die_of_a_module():
    launch = counted({"FETCH_SIZE": 82_000_000 / 1024, "WRITE_SIZE": 0}, "MI250X")
    assert pick(launch, "sm_count", "dram_throughput_pct") == (110, pytest.approx(50, abs=0.1))


def test_an_idle_valu_is_not_latency_while_the_matrix_unit_is_unknown():
    idle = {"VALUBusy": 10, "MemUnitBusy": 10, "FETCH_SIZE": 1, "WRITE_SIZE": 1}
    assert counted(idle)["bottleneck"] is None
    assert "MfmaUtil" in counted(idle)["missing_sections"]
    assert counted(idle, "MI50")["bottleneck"] == "latency"
    assert counted(idle | {"MfmaUtil": 0})["bottleneck"] == "latency"
    assert counted(idle | {"MfmaUtil": 85})["bottleneck"] == "compute"
    assert counted({"MfmaUtil": 0})["compute_throughput_pct"] is None


def test_only_counters_that_the_gpu_has_are_asked_for_and_in_passes_that_fit():
    assert not {"MemUnitBusy", "L2CacheHit"} & set(counted({"SQ_WAVES": 1})["missing_sections"])
    text = run("analyze", "c.csv", "--gpu=MI300X").stdout
    assert [one.count("_SIZE") for one in text.split("pmc:")[1:]] == [1, 1, 0]
    assert "MfmaUtil" not in counted({"SQ_WAVES": 1}, "gfx1100")["missing_sections"]


def test_two_counters_that_differ_only_in_case():
    """rocprofv3 defines one as conflicts over the other LDS cycles, and one as a percentage."""
    assert counted({"LdsBankConflict": 3})["bank_conflict_pct"] == 75
    assert counted({"LDSBankConflict": 3})["bank_conflict_pct"] == 3


def test_some_counts_of_operations_are_not_all():
    kinds = ("ADD", "MUL", "FMA", "TRANS", "MFMA_MOPS")
    whole = {f"SQ_INSTS_VALU_{kind}_F{bits}": 0 for kind in kinds for bits in (16, 32, 64)}
    some = {"SQ_INSTS_VALU_FMA_F32": 10}
    more = {"SQ_INSTS_VALU_MFMA_MOPS_BF16": 1, "SQ_INSTS_VALU_MFMA_MOPS_F6F4": 2}
    assert counted(some)["flops_by_type"] is None
    assert counted(whole | some | more)["flops_by_type"] == {"fp32": 1280, "bf16": 512, "fp4": 1024}


def test_a_counter_with_two_columns_counts_once():
    path = write("r.csv", "Index,KernelName,gpu-id,FETCH_SIZE,FETCH_SIZE\n0,k,0,10,10\n")
    assert launches(path)[0]["dram_read_bytes"] == 10240


def test_noise_is_neither_better_nor_worse():
    old = saved("old.json", dram_write_bytes=0)
    new = saved("new.json", duration_us=501, achieved_occupancy_pct=80, dram_write_bytes=128)
    assert {
        change["field"]: change["verdict"] for change in launch_pairs(old, new)[0]["changes"]
    } == {
        "duration_us": None,
        "achieved_occupancy_pct": "worse",
        "dram_write_bytes": None,
    }


def test_a_grid_that_a_spreadsheet_rounded_is_named():
    (launch,) = launches(write("c.csv", COUNTERS.replace("65536", "6.55E+04", 1)))
    assert (launch["grid_size"], "6.55E+04" in launch["notes"][0]) == (None, True)
