"""Each record that a reader passes over is counted under a name, in `summary.skipped`."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

from helpers import ROOT, report, tool, write


def skipped(*arguments, status=0):
    found = report(*arguments, status=status)["summary"]["skipped"]
    return {entry["name"]: entry["count"] for entry in found}


def event(category, name="k", duration=1, phase="X", **arguments):
    return {"ph": phase, "cat": category, "name": name, "ts": 5, "dur": duration, "args": arguments}


def damaged_trace(path):
    events = [
        event("kernel"),
        event("kernel", "DAMAGED"),
        event("kernel"),
        event("kernel", "DAMAGED"),
        event("gpu_memcpy", duration=-1),
        event("cpu_op", duration=None),
        event("cuda_runtime", duration=-1, correlation=1),
        event("cuda_runtime", correlation=0),
        event("cuda_runtime", correlation=2),
        event("user_annotation"),
        event("ac2g", phase="s"),
        event("kernel", phase="M"),
    ]
    text = json.dumps({"traceEvents": events}, indent=1)
    return write(path, text.replace('"DAMAGED"', "@@"))


DAMAGE_IN_TRACE = {
    "damaged_json_record": 2,
    "gpu_event_without_time": 1,
    "host_event_without_time": 2,
    "call_without_correlation": 1,
    "unused_trace_event": 3,
}


def test_a_sound_file_skips_nothing():
    assert skipped(write("t.json", json.dumps({"traceEvents": [event("kernel")]}))) == {}


def test_a_pytorch_trace():
    found = report(damaged_trace("t.json"), status=3)
    entries = found["summary"]["skipped"]
    assert [(entry["name"], entry["count"]) for entry in entries] == list(DAMAGE_IN_TRACE.items())
    assert [entry["severity"] for entry in entries] == ["error"] * 2 + ["note"] * 3
    assert all(list(entry) == ["name", "severity", "count", "description"] for entry in entries)
    assert found["timelines"][0]["lost_events"] == 2 + 1


def test_counts_add_up_alike_for_any_number_of_jobs():
    for i in range(9):
        damaged_trace(f"traces/{i}.json")
    expected = {name: 9 * count for name, count in DAMAGE_IN_TRACE.items()}
    assert skipped("traces", "-j1", status=3) == skipped("traces", "-j4", status=3) == expected


def test_rocprof_json():
    times = {"start_timestamp": 10, "end_timestamp": 20}
    process = {
        "callback_records": {"counter_collection": [{}, {}]},
        "buffer_records": {"kernel_dispatch": [times], "marker_api": [times]},
    }
    path = write("results.json", json.dumps({"rocprofiler-sdk-tool": [process]}))
    assert skipped(path) == {"counters_in_json": 2, "nameless_range": 1}


def test_a_kernel_trace_and_the_calls_beside_it():
    headings = "Kernel_Name,Agent_Id,Start_Timestamp,End_Timestamp"
    rows = [
        headings,
        "a,1,10,20",
        ",,10,20",
        headings,
        "a,1,,20",
        "a,1",
        "b,1,30,40",
        "",
        "b,1,5,6",
    ]
    write("run/1_kernel_trace.csv", "\n".join(rows) + "\n")
    next_day = 86_400 * 10**9
    write(
        "run/1_hip_api_trace.csv",
        "Domain,Function,Correlation_Id,Start_Timestamp,End_Timestamp\n"
        f"HIP,hipLaunchKernel,1,5,8\nHIP,hipLaunchKernel,2,{next_day},{next_day + 1}\n",
    )
    assert skipped("run", status=3) == {
        "gpu_event_without_time": 1,
        "short_row": 1,
        "row_after_fault": 2,
        "nameless_row": 1,
        "record_of_another_run": 1,
        "duplicate_headings": 1,
    }


def test_a_quote_that_never_closes_is_one_row():
    text = 'Kernel_Name,Agent_Id,Start_Timestamp,End_Timestamp\na,1,10,20\n"b,1,30'
    assert skipped(write("t.csv", text), status=3) == {"short_row": 1}


def test_counters_of_two_passes():
    headings = "Kernel_Name,Agent_Id,Dispatch_Id,Counter_Name,Counter_Value\n"
    write("out/pmc_1/counter_collection.csv", headings + "k,1,1,SQ_WAVES,4\nk,1,1,TCC_HIT,nan\n")
    write(
        "out/pmc_2/counter_collection.csv",
        headings + "k,1,1,SQ_WAVES,4\nk,1,1,TCC_MISS,lots\nk,1,1,TCC_REQ,9\n",
    )
    assert skipped("out", status=3) == {
        "row_after_fault": 1,
        "unreadable_value": 1,
        "counter_without_value": 1,
        "duplicate_counter": 1,
    }


def test_a_counter_with_two_columns():
    text = "Kernel_Name,GPU_ID,SQ_WAVES,SQ_WAVES\na,0,4,4\nb,0,8,8\n"
    assert skipped(write("pmc_perf.csv", text)) == {"duplicate_counter": 2}


def test_each_unreadable_metric_counts_although_only_five_are_told():
    rows = "".join(f"{i},k,Duration,furlong,3\n" for i in range(7))
    path = write("ncu.csv", "ID,Kernel Name,Metric Name,Metric Unit,Metric Value\n" + rows)
    assert len(report(path, status=3)["problems"]) == 5
    assert skipped(path, status=3) == {"unreadable_value": 7}


def test_an_nsight_systems_database():
    with closing(sqlite3.connect("run.sqlite")) as database:
        database.executescript("""
            CREATE TABLE StringIds (id, value);
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end);
            INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (10, 20), (30, NULL);
            CREATE TABLE NVTX_EVENTS (start, end, text);
            INSERT INTO NVTX_EVENTS VALUES (1, 9, 'step'), (2, NULL, 'mark'), (3, 4, NULL);""")
    assert skipped("run.sqlite", status=3) == {
        "gpu_event_without_time": 1,
        "host_event_without_time": 1,
        "nameless_range": 1,
    }


def test_files_and_members(code_object):
    write("folder/notes.txt", "hello")
    shutil.copy(ROOT / "README.md", "folder")
    os.mkfifo("folder/pipe")
    tool("ar", "rcS", "folder/lib.a", code_object, "folder/notes.txt")
    # One kernel is read twice, the second time in depth, which must not count again.
    found = report("folder", "folder/lib.a", "--kernel", "reverse")["summary"]
    assert {entry["name"]: entry["count"] for entry in found["skipped"]} == {
        "duplicate_file": 1,
        "special_file": 1,
        "unrelated_file": 2,
        "unrelated_member": 1,
    }
    assert found["files_skipped"] == 2 + 1


def test_earlier_stages_of_a_build():
    for stage in ("ttir", "ttgir"):
        write(f"cache/k.{stage}", "module {\n  tt.func public @k() {\n  }\n}\n")
    assert skipped("cache") == {"earlier_build_stage": 1}
