import csv
import fcntl
import io
import json
import os
import pty
import signal
import struct
import subprocess
import termios
from pathlib import Path

import pytest
from helpers import BINARY, HIP_KERNELS, assemble, hand_written, kernels, names, report, run, write

WAFER_COLUMNS = "file_path,kernel_name,architecture,source_type,vgpr_count,sgpr_count,vgpr_spills,sgpr_spills,mfma_count,lds_bytes,global_loads,global_stores"
HOSTILE = '=cmd,"x"|<script>\x1b[31m\n`*\xff'


def on_terminal(*arguments, columns, **environment):
    leader, follower = pty.openpty()
    fcntl.ioctl(follower, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    with subprocess.Popen(
        [BINARY, *arguments], stdout=follower, env={**os.environ, "TERM": "xterm", **environment}
    ):
        os.close(follower)
        chunks = []
        try:
            while chunk := os.read(leader, 65536):
                chunks.append(chunk)
        except OSError:  # The other end closed.
            os.close(leader)
    return b"".join(chunks).decode()


@pytest.fixture
def hostile():
    """A code object whose symbols were renamed in place."""
    raw = HOSTILE.encode("latin-1")
    linked = assemble(hand_written(name="N" * len(raw), lds=65537))
    return write(linked, linked.read_bytes().replace(b"N" * len(raw), raw))


def test_the_json_contract(code_object):
    document = report(code_object)
    assert document["schema_version"] == 1
    assert all(
        isinstance(document[key], list)
        for key in ("kernels", "launches", "timelines", "findings", "problems")
    )
    declared = [field["name"] for field in json.loads(run("metrics", "--json").stdout)["fields"]]
    assert list(kernels(code_object, "--listing")[0]) == declared


def test_wafers_flags_and_columns(code_object):
    write("d/sub/k.co", code_object.read_bytes())
    run(
        "analyze",
        "d",
        "-r",
        "--csv",
        "--filter",
        "spill_count == 0 and lds_size > 0",
        "-o",
        "out.csv",
    )
    header, row = Path("out.csv").read_text().splitlines()
    assert header.startswith(WAFER_COLUMNS + ",")
    assert row.startswith("d/sub/k.co,reverse,gfx942,code_object,")
    assert names("d", "-k", 2) == ["multiply"]
    assert report("d", "--no-recursive", status=3)["kernels"] == []


def test_unknown_is_blank_in_csv_and_a_dash_in_text():
    path = hand_written()
    (row,) = csv.DictReader(io.StringIO(run("analyze", path, "--csv").stdout))
    assert (row["vgpr_spills"], row["lds_bytes"]) == ("", "0")
    assert run("analyze", path, "--fields", "spills,lds_bytes").stdout.splitlines()[1].split() == [
        "-",
        "0",
    ]


def test_names_stay_text(hostile):
    assert names(hostile) == [HOSTILE.replace("\xff", "\ufffd")]
    (row,) = csv.DictReader(io.StringIO(run("analyze", hostile, "--csv").stdout))
    assert row["kernel_name"] == '\'=cmd,"x"|<script>\\x1b[31m\\x0a`*\\xff'
    other = hand_written(path="other.s")
    for command in (["analyze", hostile], ["analyze", hostile, other], ["diff", other, hostile]):
        for form in ("text", "markdown", "csv", "json"):
            result = run(*command, "--format", form, "--fail-on", "occupancy == 0", status=1)
            assert "\x1b" not in result.stdout + result.stderr
    table = run("analyze", hostile, other, "--format", "markdown").stdout
    assert "<script>" not in table
    assert (
        len(
            {
                line.replace("\\|", "").count("|")
                for line in table.splitlines()
                if line.startswith("|")
            }
        )
        == 1
    )


def test_output_is_the_same_for_every_number_of_jobs(rocrand, triton_cache):
    assert (
        len(
            {
                run("analyze", rocrand, triton_cache, "--json", "--deep", "-j", jobs).stdout
                for jobs in (1, 2, 7)
            }
        )
        == 1
    )


def test_selection(code_object, rocrand):
    assert (
        names(code_object, "--kernel", "lookup<512>")
        == names(code_object, "--kernel", "*look*")
        == [HIP_KERNELS[1]]
    )
    assert names(code_object, "--kernel", "^(rev|mul)") == ["reverse", "multiply"]
    assert names(
        hand_written(name="gemm"), hand_written(name="gemm_2", path="2.s"), "--kernel", "gemm"
    ) == ["gemm"]
    assert {k["architecture"] for k in kernels(rocrand, "--arch", "MI210,gfx1030")} == {
        "gfx90a",
        "gfx1030",
    }
    assert (
        kernels(rocrand, "--arch", "gfx1030", "--top", 3)[2]["index"]
        == kernels(rocrand, "--kernel", 2)[0]["index"]
    )


def test_sorting(code_object):
    unknown = hand_written()
    assert names(unknown, code_object, "--sort", "lds_bytes", "--top", 1) == ["reverse"]
    assert names(unknown, code_object, "--sort", "spills:asc,kernel_name") == [
        HIP_KERNELS[1],
        "multiply",
        "reverse",
        "k",
    ]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["--filter", "vgpr_cuont > 3"], "did you mean 'vgpr_count'?"),
        (["--filter", "old.spills > 0"], "unknown field"),
        (["--sort", "ocupancy"], "did you mean 'occupancy'?"),
        (["--kernel", "multiplu"], "nearest name is 'multiply'"),
        (["--kernel", "3"], "0 to 2"),
        (["--arch", "gfx94"], "gfx942"),
        (["--fitler", "x"], "did you mean '--filter'?"),
        (["--json", "--csv"], "--csv"),
        (["--top", "many"], "whole number"),
    ],
)
def test_wrong_usage(code_object, arguments, hint):
    result = run("analyze", code_object, *arguments, status=2)
    assert hint in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "command", ["", "analyze", "diff", "watch", "occupancy", "metrics", "gpus"]
)
def test_help_ends_with_examples(command):
    assert (
        run(*command.split(), "--help")
        .stdout.strip()
        .splitlines()[-1]
        .startswith(f"  kernwright {command}")
    )


@pytest.mark.parametrize("columns", [80, 120])
def test_tables_fit_the_terminal(rocrand, columns):
    for arguments in (["analyze", rocrand, "--top", "50"], ["metrics"], ["gpus"]):
        text = on_terminal(*arguments, columns=columns, NO_COLOR="1")
        assert max(map(len, text.splitlines())) <= columns
        assert "\x1b" not in text
    assert "\x1b[1m" in on_terminal("gpus", columns=columns)


def test_a_closed_pipe_ends_quietly(rocrand):
    with subprocess.Popen(
        [BINARY, "analyze", rocrand, "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE


def test_a_glob_is_not_also_a_regular_expression():
    for name in ("gemm_a", "gemv", "fused_gemm"):
        hand_written(path=f"d/{name}.s", name=name)
    assert names("d", "--kernel", "gemm*") == ["gemm_a"]
    assert names("d", "--kernel", "gemm.*") == ["fused_gemm", "gemm_a"]


def test_members_of_counts_in_filters():
    source = hand_written("global_load_dword v1, v0, s[0:1]")
    assert names(source, "--filter", "global_loads_by_width.16 == 0") == ["k"]
    mistake = run("analyze", source, "--filter", "instruction_mix.vallu > 0", status=2)
    assert "did you mean 'instruction_mix.valu'" in mistake.stderr
    assert "left out 1 kernel" in run("analyze", source, "--filter", "spills > 0").stdout


def test_the_architectures_that_were_left_out_are_named(code_object):
    assert "--arch left out gfx942." in run("analyze", code_object, "--arch", "gfx90a").stdout
