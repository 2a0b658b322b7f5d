"""Target files, and what runs without a server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from eval_helpers import PYTHON
from helpers import BINARY, pick, run, write
from servers import wait_until

LAB = 'name = "lab"\ntype = "baremetal"\nssh_target = "me@lab:2222"\ngpu_ids = [0, 1]\n# Mine.\ncolour = "red"\n'
MODAL = 'type = "modal"\nmodal_token_id = "ak-hush"\nmodal_token_secret = "as-hush"\n[environment]\nHF_TOKEN = "hush"\n'


def target(*arguments, status=0):
    return json.loads(run("target", *arguments, "--json", status=status).stdout)


def stand_in(name, script, monkeypatch):
    write(
        f"bin/{name}",
        f"#!/bin/sh\nprintf '%s\\n' \"$@\" > '{Path.cwd()}/{name}.arguments'\n{script}\n",
    ).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}:{os.environ['PATH']}")


def arguments_of(name):
    return " ".join(Path(f"{name}.arguments").read_text().splitlines())


def test_import_keeps_wafers_files_and_pools():
    write("wafer/targets/lab.toml", LAB)
    write("wafer/targets/m.toml", MODAL)
    write("wafer/targets/hosted.toml", 'type = "workspace"\nworkspace_id = "w"\n')
    write("wafer/targets/bad.toml", 'type = "vm"\n\ngpu_ids = 3\n')
    write("wafer/config.toml", '[pools.all]\ntargets = ["hosted", "local"]\n')
    messages = run("target", "import", "wafer", status=3).stderr
    assert "line 6: 'colour' is kept" in messages
    assert "bad.toml: line 3: 'gpu_ids' must be a list" in messages
    listed = target("list")["targets"]
    assert [pick(entry, "name", "type") for entry in listed] == [
        ("hosted", "workspace"),
        ("lab", "baremetal"),
        ("m", "modal"),
    ]
    assert "hosted service" in listed[0]["message"]
    assert (
        Path("xdg-config/kernwright/targets/lab.toml").read_text() == "format_version = 1\n" + LAB
    )
    assert (
        "hush"
        not in run("target", "show", "m").stdout + run("target", "show", "m", "--json").stdout
    )
    assert "hosted service" in run("target", "probe", "hosted", status=3).stderr
    assert "on local" in run("sweep", "--pool=all", "--param=N=1", "--", "echo", "{N}").stdout


@pytest.mark.parametrize(
    "saved",
    [LAB.replace("\n", "\r\n"), "\ufeff" + LAB, LAB.encode("utf-16"), LAB.replace("type", "Type")],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    run("target", "add", write("lab.toml", saved))
    assert pick(target("show", "lab"), "type", "gpu_ids") == ("baremetal", [0, 1])


def test_add_default_and_remove():
    run("target", "add", "a", "local", "gpu_ids=2,3", 'environment.MINE=it\'s "so"')
    run("target", "add", "a", "local", status=2)
    assert (
        "did you mean 'gpu_ids'" in run("target", "add", "b", "local", "gpu_id=1", status=2).stderr
    )
    run("target", "add", "../b", "local", status=2)
    run("target", "default", "a")
    assert (
        run("target", "exec", "--", "printenv", "MINE", "HIP_VISIBLE_DEVICES").stdout
        == 'it\'s "so"\n2\n'
    )
    run("target", "remove", "a")
    assert run("target", "default").stdout == "local\n"
    assert (
        "newer release"
        in run(
            "target", "add", write("n.toml", 'format_version = 2\ntype = "local"'), status=3
        ).stderr
    )


@pytest.mark.parametrize(
    ("key", "items"),
    [
        ("sbatch_options", ["--nodelist=a,b", "-C", "fast"]),
        ("docker_options", ["-v", "/a:/a", "--mount=type=tmpfs,dst=/b"]),
        ("ssh_options", ["Ciphers=aes128-ctr,aes256-ctr", "Port=2"]),
        ("pip_packages", ["a>1,<2", "b[c,d]", "e"]),
    ],
)
def test_a_comma_inside_an_option_stays_there(key, items):
    run("target", "add", "t", "local", f"{key}={','.join(items)}")
    assert target("show", "t")[key] == items


@pytest.mark.parametrize("setting", ['vendor = "rocm"', 'gpu_ids = ["0,1"]'])
def test_a_setting_that_would_choose_the_wrong_gpu_is_refused(setting):
    path = write("t.toml", f'type = "local"\n{setting}')
    assert setting.split()[0] in run("target", "add", path, status=3).stderr


def test_cleanup_gives_no_all_clear_for_an_unknown_name():
    assert "unknown target" in run("target", "cleanup", "mistyped", status=2).stderr


def test_python_in_a_command_is_the_targets(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    run("target", "add", "t", "local", f"python={PYTHON}")
    found = run("target", "exec", "t", "--", "sh", "-c", "command -v python3").stdout
    assert Path(found).parent == Path(PYTHON).parent


@pytest.mark.parametrize(
    ("settings", "architecture"),
    [
        ("vendor=amd compute_capability=9.4", "gfx942"),
        ("gpu_type=MI210 compute_capability=9.0a", "gfx90a"),
        ("compute_capability=gfx1201", "gfx1201"),
        ("vendor=amd compute_capability=11.0", "gfx1100"),
        ("gpu_type=B200 compute_capability=11.0", ""),
    ],
)
def test_the_rocm_architecture_needs_an_amd_target(settings, architecture):
    run("target", "add", "t", "local", *settings.split())
    assert (
        run("target", "exec", "t", "--", "sh", "-c", "echo $PYTORCH_ROCM_ARCH").stdout
        == f"{architecture}\n"
    )


def test_probe_says_what_is_missing(monkeypatch):
    stand_in("nvidia-smi", "echo 'NVIDIA H100 80GB HBM3, 9.0'", monkeypatch)
    found = target("probe", "--python", sys.executable)
    assert pick(found, "vendor", "architecture", "torch") == ("nvidia", "sm_90", None)
    assert found["missing"][0].startswith("PyTorch")
    assert target("probe", "--python", PYTHON)["torch"].startswith("2.")


def hold(*flags):
    command = [
        BINARY,
        "target",
        "exec",
        *flags,
        "--",
        "sh",
        "-c",
        "echo $CUDA_VISIBLE_DEVICES; exec sleep 500",
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_a_gpu_has_one_holder_until_that_dies():
    holders = []
    try:
        for expected in ("0", "1", "kernwright: waiting for a free GPU"):
            holders.append(hold("--gpu-id=0,1"))
            assert holders[-1].stdout.readline().strip() == expected
        holders[1].kill()
        assert holders[2].stdout.readline().strip() == "1"
        run("target", "add", "busy", "local", "gpu_ids=0")
        run("target", "add", "free", "local", "gpu_ids=7")
        assert (
            "on free" in run("sweep", "--pool=busy,free", "--param=N=1", "--", "echo", "{N}").stdout
        )
    finally:
        for holder in holders:
            holder.kill()
            holder.communicate()


def test_jobs_inside_one_slurm_allocation_get_a_gpu_each(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_GPUS", "4,6")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    holders = []
    try:
        for expected in ("4", "6", "kernwright: waiting for a free GPU"):
            holders.append(hold("--gpu-id=0,1"))
            assert holders[-1].stdout.readline().strip() == expected
    finally:
        for holder in holders:
            holder.kill()
            holder.communicate()
    assert "no GPU 2" in run("target", "exec", "--gpu-id=2", "--", "true", status=3).stderr


def test_output_streams_and_a_timeout_ends_the_command():
    with hold("--timeout=1", "--gpu-id=5") as process:
        assert process.stdout.readline() == "5\n"
        wait_until(lambda: process.poll() == 3)
    run("target", "exec", "--", "sh", "-c", "exit 42", status=42)
    run("target", "exec", "--", "no-such-program", status=127)


@pytest.mark.parametrize(
    ("gpu", "devices"),
    [("MI300X", "--device=/dev/kfd --device=/dev/dri --group-add video"), ("H100", "--gpus all")],
)
def test_docker_gets_the_vendors_devices(gpu, devices, monkeypatch):
    stand_in("docker", 'while [ "$1" != -c ]; do shift; done; exec sh "$@"', monkeypatch)
    stand_in(
        "inner-python",
        f'[ "$1" = -m ] && exec echo "$@" > "{Path.cwd()}/pip"; exec {sys.executable} "$@"',
        monkeypatch,
    )
    run(
        "target",
        "add",
        "d",
        "local",
        f"gpu_type={gpu}",
        "docker_image=some/image:1",
        "python=inner-python",
        "pip_packages=a>1,b",
        f"workdir={Path.cwd()}/w",
    )
    assert target("probe", "d")["python_path"] == sys.executable
    assert devices in arguments_of("docker")
    assert f"-v {os.environ['KERNWRIGHT_LOCK_DIR']}:/tmp/kernwright-locks" in arguments_of("docker")
    assert "--entrypoint sh some/image:1" in arguments_of("docker")
    assert Path("pip").read_text() == "-m pip install --quiet a>1 b\n"


@pytest.mark.parametrize(
    ("tool", "flag", "report", "copy", "options"),
    [
        (
            "ncu",
            "--export",
            "ncu/h100_rounding_base.ncu-rep",
            '"$2.ncu-rep"',
            "--clock-control none",
        ),
        (
            "nsys",
            "--output",
            "traces/nsys2025.5_rtx3060.sqlite",
            '"$2.sqlite"',
            "--export sqlite --trace cuda,nvtx --sample none --cuda-graph-trace node",
        ),
        (
            "rocprofv3",
            "--output-directory",
            "rocprof/rocprofv3_llm_decode_kernel_trace.csv",
            '"$2"',
            "--kernel-trace",
        ),
        ("rocprof-compute", "--path", "rocprof/workload_vcopy_MI200", '"$2"', "--no-roof"),
        (
            "rocprof-compute",
            "--output-directory",
            "rocprof/workload_vcopy_MI200",
            '"$2"',
            "--no-roof",
        ),
    ],
)
def test_profile_with_stand_ins_for_the_vendors_tools(
    tool, flag, report, copy, options, shared_data, monkeypatch
):
    source = shared_data / f"profiles/{report}"
    stand_in(
        tool,
        f'[ "$2" = --help ] && echo {flag} && exit; echo chatter; while [ "$1" != {flag} ]; do shift; done; cp -r {source} {copy}',
        monkeypatch,
    )
    words = ["profile", "--tool", tool, "--json", "--tool-arg=--mine", "--", "./app", "a $(b)"]
    if tool == "rocprof-compute":
        assert "put the command in a script" in run(*words, status=2).stderr
        words[-1] = "$(b)"
    found = json.loads(run(*words).stdout)
    direct = json.loads(run("analyze", source, "--json").stdout)
    assert [len(found[name]) for name in ("launches", "timelines")] == [
        len(direct[name]) for name in ("launches", "timelines")
    ]
    assert options in arguments_of(tool)
    assert arguments_of(tool).replace(" -- ", " ").endswith(f"--mine ./app {words[-1]}")


def test_a_short_option_replaces_ours_of_that_name(monkeypatch):
    stand_in("nsys", "exit 1", monkeypatch)
    run("profile", "--tool=nsys", "--tool-arg=-t", "--tool-arg=cuda", "--", "app", status=3)
    assert "--trace" not in arguments_of("nsys")


def test_a_profiler_that_fails_is_reported(monkeypatch):
    stand_in("nsys", "echo no permission >&2; exit 9", monkeypatch)
    assert (
        "left no report on local: it exited with status 9: no permission"
        in run("profile", "--tool=nsys", "--", "app", status=3).stderr
    )
