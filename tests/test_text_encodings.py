"""A file reads the same however an editor or a shell saved its text."""

import gzip
import json

import pytest
from helpers import problem, report, write

KINETO = {
    "schemaVersion": 1,
    "traceEvents": [{"ph": "X", "cat": "kernel", "name": "größe_𝜋", "ts": 0, "dur": 4}],
}
ROCPROF = {
    "rocprofiler-sdk-tool": [
        {
            "kernel_symbols": [{"kernel_id": 1, "kernel_name": "größe_𝜋"}],
            "buffer_records": {
                "kernel_dispatch": [
                    {"start_timestamp": 0, "end_timestamp": 4000, "dispatch_info": {"kernel_id": 1}}
                ]
            },
        }
    ]
}
TRACES = {
    "kineto": json.dumps(KINETO, indent=1, ensure_ascii=False),
    "rocprof_json": json.dumps(ROCPROF, indent=1, ensure_ascii=False),
    "rocprof_csv": "Kernel_Name,Agent_Id,Start_Timestamp,End_Timestamp\ngröße_𝜋,1,0,4000\n",
}


@pytest.mark.parametrize("source_type", TRACES)
def test_a_trace_in_each_encoding_with_each_line_end(source_type):
    paths = []
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        for line_end in ("\n", "\r\n", "\r"):
            marked = ("\ufeff" + TRACES[source_type].replace("\n", line_end)).encode(encoding)
            paths.append(write(f"{len(paths)}", marked))
            paths.append(write(f"{len(paths)}", gzip.compress(marked)))
    found = [
        (each["source_type"], each["kernels"][0]["kernel_name"], each["kernel_time_us"])
        for each in report(*paths)["timelines"]
    ]
    assert found == [(source_type, "größe_𝜋", 4)] * len(paths)


def test_a_trace_with_a_byte_order_mark_is_streamed():
    # Only a stream may unpack to more than the limit.
    text = "\ufeff" + json.dumps({**KINETO, "padding": [0] * 1_000_000})
    packed = write("trace.json.gz", gzip.compress(text.encode()))
    (timeline,) = report(packed, "--max-unpacked-mb=1")["timelines"]
    assert timeline["complete"] is True


def test_utf16_that_is_cut_inside_a_character():
    assert "not valid UTF-16" in problem(write("t.json", TRACES["kineto"].encode("utf-16")[:-1]))
