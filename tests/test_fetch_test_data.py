"""scripts/fetch-test-data, against a server on loopback."""

import csv
import hashlib
import re
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import ROOT, write
from real_data import COMPILATIONS

COMMIT = 40 * "a"
FILES = {"models/a/config.json": b"{}", "profiles/b.bin": bytes(range(256)) * 1000}
HEADER = "file,repository,commit,path,bytes,sha256\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix(f"/owner/project/{COMMIT}/test%20files/")
        self.server.requested.append(name)
        self.server.faults.get(name, Handler.send)(self, FILES[name])

    def send(self, contents, stated_size=None):
        self.send_response(200)
        self.send_header("Content-Length", stated_size or len(contents))
        self.end_headers()
        self.wfile.write(contents)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    rows = [
        f"{name},owner/project,{COMMIT},test files/{name},{len(data)},{hashlib.sha256(data).hexdigest()}\n"
        for name, data in FILES.items()
    ]
    write("manifest.csv", HEADER + "".join(rows))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requested, server.faults = [], {}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetch(port, *flags, status=0):
    places = ["--manifest=manifest.csv", "--folder=data", f"--server=http://127.0.0.1:{port}"]
    result = subprocess.run(
        [ROOT / "scripts/fetch-test-data", *places, *flags], capture_output=True, text=True
    )
    assert result.returncode == status, result.stderr
    return result


def stored():
    files = [path for path in Path("data").rglob("*") if path.is_file()]
    return {str(path.relative_to("data")): path.read_bytes() for path in files}


def test_only_missing_and_damaged_files_are_downloaded(server):
    assert "2 of 2 files" in fetch(server.server_port).stdout
    assert stored() == FILES
    server.requested.clear()
    fetch(server.server_port)
    assert server.requested == []
    write("data/models/a/config.json", "[]")
    fetch(server.server_port)
    assert (server.requested, stored()) == (["models/a/config.json"], FILES)


FAULTS = {
    "404": lambda handler, _: handler.send_error(404),
    "ended after 100 of 256000 bytes": lambda handler, data: handler.send(data[:100], len(data)),
    "longer than the 256000 bytes": lambda handler, data: handler.send(data + b"!"),
    "SHA-256": lambda handler, data: handler.send(data[::-1]),
    "without response": lambda handler, _: None,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_failure_is_named_leaves_nothing_and_is_resumed(server, cause):
    write("data/profiles/b.bin", "damaged")
    server.faults["profiles/b.bin"] = FAULTS[cause]
    failed = fetch(server.server_port, status=3)
    assert re.match(rf"error: profiles/b.bin: .*{cause}.*\n  from http://127", failed.stderr)
    assert "1 of 2 files" in failed.stdout
    assert list(stored()) == ["models/a/config.json"]
    server.faults.clear()
    server.requested.clear()
    fetch(server.server_port)
    assert (server.requested, stored()) == (["profiles/b.bin"], FILES)


def test_a_server_that_refuses_or_never_answers(server):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        port = silent.getsockname()[1]
        assert fetch(port, status=3).stderr.count("refused") == 2
        silent.listen()
        assert fetch(port, "--timeout=0.1", status=3).stderr.count("timed out") == 2


def test_a_folder_that_cannot_be_written(server):
    write("data", "a file")
    assert "models/a/config.json: [Errno 20]" in fetch(server.server_port, status=3).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "it lists no files"),
        ("file\na\n", "there is no column 'bytes'"),
        (HEADER + "a,o/p,c,a,many,0\n", "line 2: 'many' is not a number"),
        (HEADER + "../a,o/p,c,a,1,0\n", "line 2: '../a' is not a file inside the folder"),
    ],
)
def test_a_bad_manifest(server, text, message):
    write("manifest.csv", text)
    assert f"manifest.csv: {message}" in fetch(server.server_port, status=3).stderr


def test_every_real_file_is_pinned_and_credited():
    with (ROOT / "scripts/test-data.csv").open() as file:
        rows = list(csv.DictReader(file))
    names = [row["file"] for row in rows]
    assert names == sorted(set(names) - set(COMPILATIONS)) != []
    for row in rows:
        assert re.fullmatch(r"[\w.-]+/[\w.-]+", row["repository"]), row
        assert re.fullmatch(r"[0-9a-f]{40}", row["commit"]), row
        assert re.fullmatch(r"[0-9a-f]{64}", row["sha256"]), row
        assert row["licence"], row
