"""A real OpenSSH server and a real Slurm, on loopback, with everything in a folder of their own."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from helpers import tool, write


def find_server(name):
    """Debian keeps servers in a folder that is not on an ordinary user's PATH."""
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def daemon(command, log, **options):
    with open(log, "w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def descendants(pid):
    children = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(path.read_text().rpartition(")")[2].split()[1]) == pid:
                children.append(int(path.parent.name))
    return children + [each for child in children for each in descendants(child)]


@dataclass
class Ssh:
    folder: Path
    port: int
    pid: int

    @property
    def address(self):
        return f"{getpass.getuser()}@127.0.0.1:{self.port}"

    @property
    def settings(self):
        return [f"ssh_target={self.address}", f"ssh_config={self.folder}/config"]

    def drop_connections(self):
        for pid in descendants(self.pid):
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text().startswith("sshd"):
                    os.kill(pid, 9)


@contextlib.contextmanager
def ssh_server(folder, environment):
    """A login there has `folder`/home as its home, and `environment`."""
    sshd, port = find_server("sshd"), free_port()
    for key in ("host", "user"):
        tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
    (folder / "home").mkdir()
    variables = {"HOME": folder / "home", "KERNWRIGHT_LOCK_DIR": folder / "locks", **environment}
    write(folder / "known_hosts", f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    write(
        folder / "config",
        f"IdentityFile {folder}/user\nUserKnownHostsFile {folder}/known_hosts\nBatchMode yes\n",
    )
    config = write(
        folder / "sshd_config",
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "KexAlgorithms curve25519-sha256\n"
        "PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        f"SetEnv {' '.join(f'{name}={value}' for name, value in variables.items())}\n",
    )
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with daemon([sshd, "-D", "-e", "-f", config], folder / "log") as process:
        wait_until(lambda: is_listening(port))
        server = Ssh(folder, port, process.pid)
        try:
            yield server
        finally:
            server.drop_connections()


@contextlib.contextmanager
def slurm_cluster(folder):
    """One node that takes two jobs at once, with no accounting. Yields the path of slurm.conf."""
    programs = {name: find_server(name) for name in ("slurmctld", "slurmd", "munged")}
    user, host = getpass.getuser(), socket.gethostname().split(".")[0]
    write(folder / "munge.key", os.urandom(128)).chmod(0o600)
    config = write(
        folder / "slurm.conf",
        f"""ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=16
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES
""",
    )
    environment = {**os.environ, "SLURM_CONF": str(config)}
    munged = [programs["munged"], "--foreground", "--force"]
    munged += [
        f"--{name}={folder}/munge.{name.split('-')[0]}"
        for name in ("socket", "key-file", "pid-file", "seed-file")
    ]
    with contextlib.ExitStack() as stack:
        stack.enter_context(daemon(munged, folder / "munged.log"))
        wait_until((folder / "munge.socket").exists)
        daemons = {
            name: stack.enter_context(
                daemon([programs[name], "-D"], folder / f"{name}.log", env=environment)
            )
            for name in ("slurmctld", "slurmd")
        }

        def is_ready():
            for name, process in daemons.items():
                assert process.poll() is None, (folder / f"{name}.log").read_text()
            return "idle" in subprocess.getoutput(f"SLURM_CONF={config} sinfo -h -o %t").split()

        wait_until(is_ready, 40)
        yield config
