"""Files that another program changes while they are read.

The program is stopped while it has the file mapped, so the outcome does not depend on timing.
"""

import json
import os
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
from helpers import BINARY, assembly, run, write
from input_helpers import LOGIC, MODEL_CONFIG, kineto_trace, ncu_csv

CHANGED = "it changed while it was being read"
MAPPED_FROM = 4 << 20


def shrink(path):
    os.truncate(path, 1000)


def rewrite(path):
    with open(path, "r+b") as file:
        data = file.read()
        file.seek(0)
        file.write(data.replace(b"1", b"2"))


def replace(path):
    write("next", "something else").rename(path)


def stop(child):
    """False if it has ended."""
    os.kill(child.pid, signal.SIGSTOP)
    event = os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    return event.si_code == os.CLD_STOPPED


def run_while_changing(path, change, *arguments):
    assert path.stat().st_size >= MAPPED_FROM
    for _ in range(50):
        with open("stdout", "w") as out, open("stderr", "w") as err:
            child = subprocess.Popen([BINARY, *map(str, arguments)], stdout=out, stderr=err)
        maps = Path(f"/proc/{child.pid}/maps")
        was_changed = False
        while not was_changed and child.poll() is None:
            if path.name in maps.read_text() and stop(child):
                was_changed = path.name in maps.read_text()
                if was_changed:
                    change(path)
                child.send_signal(signal.SIGCONT)
        status = child.wait(timeout=600)
        if was_changed:
            return status, Path("stdout").read_text(), Path("stderr").read_text()
    raise AssertionError(f"{path} was never seen mapped")


def database():
    with sqlite3.connect("made.db") as made:
        made.execute("CREATE TABLE StringIds (id, value)")
        made.execute("INSERT INTO StringIds VALUES (1, 'gemm')")
        made.execute(
            "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, demangledName)"
        )
        rows = ((2000 * i, 2000 * i + 1000, 0, 7, 1) for i in range(300_000))
        made.executemany("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, ?, ?, ?)", rows)
    return Path("made.db").read_bytes()


def dispatches():
    rows = (f"gemm,0,{2000 * i},{2000 * i + 1000}\n" for i in range(250_000))
    return "Kernel_Name,Agent_Id,Start_Timestamp,End_Timestamp\n" + "".join(rows)


def padded(document):
    return json.dumps({**json.loads(document), "Padding": list(range(700_000))})


LARGE = {
    "live.json": lambda: kineto_trace(50_000),
    "live.db": database,
    "live.csv": dispatches,
    "live-ncu.csv": lambda: ncu_csv([1]).replace('"k"', f'"{"k" * MAPPED_FROM}"'),
    "live.s": lambda: assembly("s_nop 1 ; and a comment to fill the line\n" * 110_000),
}


@pytest.mark.parametrize("change", [shrink, rewrite])
@pytest.mark.parametrize("name", LARGE)
def test_only_the_changed_file_of_a_folder_is_lost(name, change, code_object):
    write("d/good.hsaco", code_object.read_bytes())
    path = write(f"d/{name}", LARGE[name]())
    status, out, err = run_while_changing(path, change, "analyze", "--json", "d")
    assert (status, err) == (3, f"kernwright: {path}: {CHANGED}\n")
    found = json.loads(out)
    assert {kernel["file_path"] for kernel in found["kernels"]} == {"d/good.hsaco"}
    assert found["timelines"] == found["launches"] == []


def test_a_file_that_is_replaced_by_a_rename_is_read_as_it_was():
    path = write("live.json", kineto_trace(50_000))
    status, out, _ = run_while_changing(path, replace, "analyze", "--json", path)
    assert (status, json.loads(out)["timelines"][0]["kernel_launches"]) == (0, 50_000)


def test_a_file_that_is_replaced_before_its_second_reading():
    path = write("live.s", LARGE["live.s"]())
    rebuilt = write("rebuilt", assembly(vgprs=128))
    status, out, err = run_while_changing(path, rebuilt.rename, "analyze", "--json", path)
    assert (status, err) == (3, f"kernwright: live.s: {CHANGED}\n")
    assert json.loads(out)["kernels"][0]["vgpr_count"] == 32


def test_a_file_that_is_read_along_with_another():
    write("d/1_kernel_trace.csv", "Kernel_Name,Agent_Id,Start_Timestamp,End_Timestamp\nk,0,1,9\n")
    calls = (f"HIP_RUNTIME_API,hipLaunchKernel,1,1,{i},{i},{i + 1}\n" for i in range(100_000))
    heading = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"
    path = write("d/1_hip_api_trace.csv", heading + "".join(calls))
    status, out, err = run_while_changing(path, shrink, "analyze", "--json", "d")
    assert status == 3
    assert f"{path}: {CHANGED}" in err
    assert json.loads(out)["timelines"] == []


@pytest.mark.parametrize("change", [shrink, rewrite])
@pytest.mark.parametrize(
    ("contents", "command"),
    [
        (LARGE["live.json"], ["roofline", "kernels", "--gpu=H200"]),
        (lambda: padded(MODEL_CONFIG), ["roofline", "model"]),
        (lambda: padded(LOGIC), ["gemm", "list"]),
        (
            lambda: "hipblaslt-bench -m 8 -n 8 -k 61\n" * 140_000,
            ["gemm", "explain", "logic.yaml", "--log"],
        ),
    ],
    ids=["trace", "config", "logic", "log"],
)
def test_other_commands_give_no_figures(contents, command, change):
    write("logic.yaml", LOGIC)
    path = write("live.json", contents())
    status, out, err = run_while_changing(path, change, *command, path, "--json")
    assert status == 3
    assert f"live.json: {CHANGED}" in err
    assert not out or not json.loads(out)["files"]


@pytest.mark.parametrize("command", ["check", "verify"])
def test_a_library_that_changes_gets_no_verdict(command):
    run("gemm", "build", write("logic.yaml", LOGIC), "out", "--no-cache")
    (code,) = Path("out").rglob("*.co")
    os.truncate(code, 64 << 20)
    status, _, err = run_while_changing(code, shrink, "gemm", command, "out")
    assert status == 3
    assert f"{code.name}: {CHANGED}" in err
