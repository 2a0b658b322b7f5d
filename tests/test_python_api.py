from pathlib import Path

import kernwright
import numpy as np
import pytest
from helpers import HIP_KERNELS, hand_written, write


def test_analyze(code_object):
    assert [k["kernel_name"] for k in kernwright.analyze(code_object).kernels] == HIP_KERNELS
    report = kernwright.analyze(code_object, kernel=0, fail_on="-lds_bytes < 0", listing=True)
    assert report.gate["passed"] is False
    assert report.kernels[0]["listing"][-1]["text"] == "s_endpgm"


@pytest.mark.parametrize("name", ["--json", "-", "diff", "[a,b]"])
def test_paths_stay_paths(code_object, name):
    assert (
        len(
            kernwright.analyze(
                write(name, code_object.read_bytes()),
                write("second", code_object.read_bytes()),
                name,
            ).kernels
        )
        == 6
    )


def test_errors(code_object):
    with pytest.raises(kernwright.UsageError, match="did you mean 'spills'"):
        kernwright.analyze(code_object, filter="spils > 0")
    with pytest.raises(kernwright.InputError, match="absent: cannot open") as raised:
        kernwright.analyze(code_object, "absent")
    assert len(raised.value.partial.kernels) == 3
    assert len(kernwright.analyze("absent", check=False).problems) == 1


def test_diff_and_occupancy():
    result = kernwright.diff(hand_written(path="a.s"), hand_written(path="b.s", vgprs=256))
    assert result.summary["changed"] == 1
    assert kernwright.occupancy("gfx942", 256, vgprs=5, agprs=128)["occupancy"] == 3


def test_emulate_file(code_object):
    data = np.arange(1024, dtype=np.float32).reshape(256, 4)
    np.save("-a,b.npy", data)
    launch = {"kernel": "reverse", "grid": (1, 1), "workgroup_size": 256}
    report = kernwright.emulate_file(code_object, Path("-a,b.npy"), save="out", **launch)
    assert report["verdict"] == "passed"
    assert (np.load("out/arg0.npy") == data[::-1]).all()
    assert set(kernwright.EmulationReport.__annotations__) == set(report)

    report = kernwright.emulate_file(code_object, "zeros:f32:1000", instructions=False, **launch)
    assert (report["verdict"], report["instructions"]) == ("failed", None)
    assert {finding["id"] for finding in report["findings"]} == {"out_of_bounds"}
    with pytest.raises(kernwright.UsageError, match="reverse"):
        kernwright.emulate_file(code_object, "zeros:f32:1024", 0, **launch)
    with pytest.raises(kernwright.InputError, match="absent"):
        kernwright.emulate_file("absent", grid=1)


def test_record_types_name_what_the_program_gives():
    old, new = hand_written(path="a.s"), hand_written(path="b.s", vgprs=132)
    report = kernwright.analyze(new, "absent", listing=True, fail_on="true", check=False)
    (pair,) = kernwright.diff(old, new).kernels
    calculated = kernwright.occupancy("gfx942", 64) | kernwright.occupancy("sm_90")
    records = {
        kernwright.Kernel: report.kernels[0],
        kernwright.Finding: report.findings[0],
        kernwright.Problem: report.problems[0],
        kernwright.Gate: report.gate,
        kernwright.KernelChange: pair,
        kernwright.FieldChange: pair["changes"][0],
        kernwright.Occupancy: calculated,
    }
    for declared, record in records.items():
        assert set(declared.__annotations__) == set(record)
