"""Against a real git daemon and a real HTTP server, on loopback."""

import json
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import kernwright
import pytest
from helpers import BINARY, ROOT, pick, run, tool, write
from servers import daemon, free_port, is_listening, wait_until

CORPORA = Path("xdg-data/kernwright/corpora")
MEMORY = """# Memory

General words.

## Pools

Call hipMallocAsync to take memory from a stream's pool.

```sh
# Not a heading
```

## Matrices

`v_mfma_f32_16x16x16_f16` multiplies tiles.
"""
PAGE = """<html><head><script>var hidden</script></head><body><nav>Contents</nav><main>
<h1>Banks<a class="headerlink">¶</a></h1><p>Stride &lt; 32 causes <code>conflicts</code>
<div class="highlight-cuda"><div><pre>if (a &amp;&amp; b)
    <span>sync</span>();</pre></div></div>
<table><tr><th>GPU<th>Banks<tr><td>A|B<td>32</table></main>"""


def define(text):
    return write("xdg-config/kernwright/corpora.toml", text)


def corpus(*arguments, status=0):
    return json.loads(run("corpus", arguments[0], "--json", *arguments[1:], status=status).stdout)


def states(*arguments, status=0):
    return {one["source"]: one["state"] for one in corpus(*arguments, status=status)["sources"]}


def search(query):
    return corpus("search", "--", query)["results"]


def commit(files):
    for name, text in files.items():
        write(f"served/manual/{name}", text)
    git = ["git", "-C", "served/manual", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    tool(*git, "init", "--quiet")
    tool(*git, "config", "uploadpack.allowFilter", "true")
    tool(*git, "config", "uploadpack.allowAnySHA1InWant", "true")
    tool(*git, "add", "--all")
    tool(*git, "commit", "--quiet", "-m", "change")
    return tool(*git, "rev-parse", "HEAD").strip()


@pytest.fixture
def git_url(tmp_path):
    port = free_port()
    (tmp_path / "served").mkdir()
    program = Path(tool("git", "--exec-path").strip(), "git-daemon")
    options = [
        "--export-all",
        "--listen=127.0.0.1",
        f"--port={port}",
        f"--base-path={tmp_path}/served",
    ]
    with daemon([program, *options], "git.log"):
        wait_until(lambda: is_listening(port))
        yield f"git://127.0.0.1:{port}/manual"


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path)
        if page == "hang":
            self.server.is_reached.set()
            self.server.may_end.wait(60)
            return
        self.send_response(200 if page else 404)
        self.end_headers()
        self.wfile.write((page or "").encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.pages = {"/banks.html": PAGE, "/more.html": "<h1>More</h1>alpha"}
        server.is_reached, server.may_end = threading.Event(), threading.Event()
        server.source = f'[own.web]\nurl = "http://127.0.0.1:{server.server_port}/"\npages = ["banks.html", "more.html"]\n'
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_end.set()
        server.shutdown()


@pytest.fixture
def notes():
    write("notes/memory.md", MEMORY)
    write(
        "notes/streams.rst",
        "Streams\n=======\n\nOrder\n-----\n\nA stream runs in order, with C++ -O3.\n",
    )
    define(f'[own.notes]\nfolder = "{Path("notes").resolve()}"\n')
    corpus("download", "own")


def test_the_built_in_corpora():
    assert {one["corpus"] for one in corpus("list")["sources"]} == {"cuda", "cutlass", "hip", "amd"}
    assert "corpus download hip" in run("corpus", "path", "hip", status=1).stderr
    assert "cutlass" in run("corpus", "download", "cutlas", status=2).stderr


def test_git_is_fetched_sparsely_and_synced(git_url):
    first = commit({"docs/memory.md": MEMORY, "big/other.md": "elsewhere"})
    # The server cannot send this file, so a fetch that wanted it would fail.
    blob = tool("git", "-C", "served/manual", "rev-parse", "HEAD:big/other.md").strip()
    stored = Path(f"served/manual/.git/objects/{blob[:2]}/{blob[2:]}")
    stored.chmod(0o644)
    stored.write_bytes(b"damaged")
    define(f'[own.repo]\ngit = "{git_url}"\npaths = ["docs"]\n')
    assert pick(corpus("download", "own")["sources"][0], "commit", "files") == (first, 1)
    assert states("sync") == {"repo": "unchanged"}
    Path("served/manual/docs/memory.md").unlink()
    second = commit({"docs/new.md": "# New\nwavefronts"})
    assert corpus("sync")["sources"][0]["commit"] == second
    assert (search("hipMallocAsync"), search("wavefront")[0]["path"]) == ([], "repo/docs/new.md")


def test_a_tag_is_current_and_upper_case_assembly_is_fetched(git_url):
    commit({"gemm.S": "s_endpgm"})
    tool(
        "git",
        "-C",
        "served/manual",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@localhost",
        "tag",
        "-am",
        "one",
        "v1",
    )
    define(f'[own.repo]\ngit = "{git_url}"\nref = "v1"\n')
    assert corpus("download", "own")["sources"][0]["files"] == 1
    assert states("sync") == {"repo": "unchanged"}


def test_links_lead_nowhere(git_url):
    outside = write("outside/private.md", "private").resolve()
    Path("served/manual/docs").mkdir(parents=True)
    Path("served/manual/docs/file.md").symlink_to(outside)
    Path("served/manual/docs/folder").symlink_to(outside.parent)
    commit({"docs/real.md": "real"})
    define(f'[own.repo]\ngit = "{git_url}"\n')
    corpus("download", "own")
    assert [path.name for path in (CORPORA / "own/repo/docs").iterdir()] == ["real.md"]
    run("corpus", "show", "own/../../../../outside/private.md", status=2)


def test_pages_become_markdown(site):
    define(site.source)
    corpus("download", "own")
    assert (CORPORA / "own/web/banks.md").read_text().strip().split("\n\n") == [
        "# Banks",
        "Stride < 32 causes `conflicts`",
        "```cuda\nif (a && b)\n    sync();\n```",
        "| GPU | Banks |\n| --- | --- |\n| A\\|B | 32 |",
    ]


def fetched(site, name, text, status=0):
    site.pages = {f"/{name}": text}
    define(f'[own.web]\nurl = "http://127.0.0.1:{site.server_port}/{name}"\n')
    message = corpus("download", "own", status=status)["sources"][0]["message"]
    return message or next((CORPORA / "own/web").glob("index.*")).read_text().strip()


@pytest.mark.parametrize(
    ("name", "text", "kept"),
    [
        ("a.html", "<body><form><p>Banks</form>", "Banks"),
        ("a.cu", "k<<<a, b>>>(v<int>);", "k<<<a, b>>>(v<int>);"),
        (
            "a.html",
            '<div class="highlight-c"><table class="highlighttable"><tr><td class="linenos">'
            "<pre>1\n2</pre><td><div><pre>a;\nb;</pre></div></table></div>",
            "```c\na;\nb;\n```",
        ),
        (
            "a.html",
            "<table><tr><td rowspan=2>a<td>b<tr><td>c",
            "| a | b |\n| --- | --- |\n| a | c |",
        ),
    ],
)
def test_text_and_code_are_kept(site, name, text, kept):
    assert fetched(site, name, text) == kept


@pytest.mark.parametrize(
    ("text", "cause"), [("%PDF-1.7\n1 0 obj", "neither"), ("<script>draw()</script>", "no text")]
)
def test_a_page_with_nothing_to_search_is_reported(site, text, cause):
    assert cause in fetched(site, "isa", text, status=3)


def test_spans_in_nested_tables_do_not_multiply_without_end(site):
    assert len(fetched(site, "a.html", "<table><tr><td colspan=50>" * 8 + "x")) < 8_000_000


def test_a_failing_source_stops_no_other_and_a_lost_page_keeps_its_text(site, git_url):
    define(f'[own.gone]\ngit = "{git_url}"\n{site.source}')
    assert states("download", "own", status=3) == {"gone": "failed", "web": "downloaded"}
    del site.pages["/more.html"]
    assert "more.html: the server answered 404" in run("corpus", "sync", status=3).stderr
    assert search("alpha")[0]["heading"] == "More"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_download_leaves_the_old_copy(site, number):
    define(site.source)
    corpus("download", "own")
    site.pages = {"/banks.html": "<p>replaced", "/more.html": "hang"}
    with subprocess.Popen([BINARY, "corpus", "sync"]) as process:
        assert site.is_reached.wait(60)
        process.send_signal(number)
        site.may_end.set()
    assert (search("replaced"), search("stride")[0]["path"]) == ([], "web/banks.md")
    site.pages["/more.html"] = "<p>beta"
    corpus("sync")
    assert sorted(path.name for path in (CORPORA / "own").iterdir()) == [".index.sqlite", "web"]


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("hipMallocAsync", ("notes/memory.md", 5, "Memory › Pools")),
        ("malloc async", ("notes/memory.md", 5, "Memory › Pools")),
        ("V_MFMA_F32_16x16x16_F16", ("notes/memory.md", 13, "Memory › Matrices")),
        ("mfma 16x16x16", ("notes/memory.md", 13, "Memory › Matrices")),
        ('-O3 "NEAR(order* AND', ("notes/streams.rst", 4, "Streams › Order")),
    ],
)
def test_search(notes, query, place):
    assert pick(search(query)[0], "path", "line", "heading") == place


def test_punctuation_alone_finds_nothing(notes):
    assert search('"*^:()') == []


def test_a_damaged_index_is_made_again(notes):
    (CORPORA / "own/.index.sqlite").write_text("damaged")
    assert search("tiles")[0]["snippet"] == "`v_mfma_f32_16x16x16_f16` multiplies tiles."


def test_the_python_api(notes):
    (hit,) = kernwright.corpus.search("--pool", corpus="own", top=1)
    passage = kernwright.corpus.show(hit)
    assert (passage["text"].startswith("## Pools"), passage["next_line"]) == (True, 13)
    assert Path(kernwright.corpus.path("own"), hit["path"]).read_text() == MEMORY
    assert kernwright.corpus.download("own")[0]["state"] == "unchanged"
    assert kernwright.corpus.sync()[0]["files"] == 2
    for record, kind in (
        (hit, kernwright.corpus.Hit),
        (passage, kernwright.corpus.Passage),
        (kernwright.corpus.sources()[0], kernwright.corpus.Source),
        (kernwright.corpus.sync()[0], kernwright.corpus.Download),
    ):
        assert set(record) == set(kind.__annotations__)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[a.b]\ngti = "x"', "line 1: 'gti' is not a key; did you mean 'git'"),
        ('\n[a.b]\nurl = "x"\npages = ["../up"]', "line 2: '../up' must be a path below"),
        ('["../a".b]\nfolder = "x"', "named with letters"),
        ('[a.b]\nfolder = "x"\npages = ["a"]', "a folder has 'paths'"),
        ('[a.b]\nfolder = "x"\nref = "main"', "only with git"),
        ("version = 2", "reads only version = 1"),
        ("[a.b", "line 1"),
    ],
)
def test_bad_definitions_are_located(text, cause):
    define(text)
    message = run("corpus", "list", status=3).stderr
    assert ("corpora.toml" in message, cause in message) == (True, True), message


def test_a_corpus_of_format_1_opens():
    CORPORA.mkdir(parents=True)
    tool("cp", "-r", ROOT / "tests/inputs/corpus_v1", CORPORA / "kept")
    assert search("wavefront")[0]["path"] == "notes/waves.md"
    assert states("list")["notes"] == "downloaded"
