"""Small inputs of each kind, as text."""

import json

LOGIC = json.dumps(
    {
        "ArchitectureName": "gfx942",
        "ProblemType": {
            "DataType": 4,
            "ComputeDataType": 0,
            "HighPrecisionAccumulate": 1,
            "TransposeB": 0,
        },
        "Solutions": [{"MatrixInstruction": [16, 16, 16, 1, 1, 1, 1, 1, 1], "DepthU": 16}],
        "ExactLogic": [[[8, 8, 1, 64], [0, 0]]],
        "LibraryType": "GridBased",
    }
)

MODEL_CONFIG = json.dumps(
    {
        "model_type": "llama",
        "hidden_size": 256,
        "intermediate_size": 512,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "vocab_size": 1000,
        "torch_dtype": "bfloat16",
    }
)


def kineto_trace(launches, duration=1, name="gemm"):
    event = {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "dur": duration}
    event["args"] = {"device": 0, "stream": 7}
    return json.dumps({"traceEvents": [event | {"ts": 2 * duration * i} for i in range(launches)]})


def ncu_csv(grids):
    """One launch of the kernel `k` for each grid size."""
    heading = '"ID","Kernel Name","Block Size","Grid Size","CC","gpu__time_duration.sum"\n'
    rows = (
        f'"{i}","k","(256, 1, 1)","({grid}, 1, 1)","9.0","10.25"\n' for i, grid in enumerate(grids)
    )
    return heading + '"","","","","","us"\n' + "".join(rows)
