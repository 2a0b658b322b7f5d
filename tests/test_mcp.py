"""Through the protocol's official Python client."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

from eval_helpers import PYTHON, model, reference
from helpers import BINARY, ROOT, field_tables, hand_written, run, write
from mcp.client.stdio import stdio_client
from roofline_helpers import TOY_EXPERTS, toy_model

from mcp import Client, ClientSession, StdioServerParameters


def converse(calls, *flags):
    """The tools by name, and for each call its JSON, or its message if it failed."""

    async def talk():
        server = StdioServerParameters(
            command=str(BINARY), args=["mcp", *flags], env=dict(os.environ)
        )
        async with (
            stdio_client(server, sys.__stderr__) as streams,
            ClientSession(*streams) as session,
        ):
            await session.initialize()
            tools = (await session.list_tools()).model_dump(by_alias=True)["tools"]
            results = [(await session.call_tool(*call)).model_dump(by_alias=True) for call in calls]
            return tools, results

    tools, results = asyncio.run(talk())
    texts = [(result["isError"], result["content"][0]["text"]) for result in results]
    answers = [text if has_failed else json.loads(text) for has_failed, text in texts]
    return {tool["name"]: tool for tool in tools}, answers


def test_every_tool_answers_also_after_a_failure(code_object, toy_gpu, shared_data):
    write("notes/a.md", "# Banks\nconflicts")
    write(
        "xdg-config/kernwright/corpora.toml", f'[own.notes]\nfolder = "{Path("notes").resolve()}"'
    )
    run("corpus", "download", "own")
    write("problem.py", reference("return x + 1"))
    write("wrong.py", model("return x + 2"))
    write("program.py", "import torch\ntorch.ones(4) + 1\n")
    toy, code = str(toy_model()), str(code_object)
    trace = str(shared_data / "profiles/traces/kineto_h100_bert_small.json.gz")
    flux = str(shared_data / "models/FLUX.1-schnell")
    calls = {
        "analyze": {"path": [code]},
        "diff": {"old": code, "new": code},
        "emulate": {"path": [str(hand_written())], "grid": "2", "workgroup_size": "64"},
        "occupancy": {"arch": "gfx942", "workgroup_size": 256, "vgprs": 128},
        "roofline_model": {"model": toy},
        "roofline_llm": {"model": toy, "gpu": ["Toy"]},
        "roofline_diffusion": {"model": flux, "gpu": "MI300X", "steps": 4},
        "roofline_kernels": {"trace": trace},
        "corpus_search": {"query": "--conflict"},
        "corpus_show": {"place": "own/notes/a.md:2"},
        "metrics": {},
        "gpus": {},
        "eval": {"impl": ["wrong.py"], "reference": "problem.py", "python": str(PYTHON)},
        "profile": {"command": [str(PYTHON), "program.py"]},
    }
    tools, (failure, *answers) = converse(
        [("analyze", {"path": ["absent"]}), *calls.items()], "--allow-run"
    )
    assert set(tools) == set(calls)
    assert "absent: " in failure
    found = dict(zip(calls, answers))
    assert {name: answer for name, answer in found.items() if isinstance(answer, str)} == {}
    assert len(found["analyze"]["kernels"]) == found["diff"]["summary"]["unchanged"] == 3
    assert found["emulate"]["ended_workgroups"] == 2
    assert found["occupancy"]["occupancy"] == 512 // 128
    assert (
        found["corpus_search"]["results"][0]["heading"]
        == found["corpus_show"]["heading"]
        == "Banks"
    )
    assert found["eval"]["status"] == "failure"
    assert len(found["profile"]["timelines"]) == 1


def test_emulate_changes_no_file():
    launch = {"path": [str(hand_written())], "grid": "1", "workgroup_size": "64"}
    write("data.bin", "data")
    calls = [launch | {"arg": [form]} for form in ("mapped:data.bin", "struct:MAPPED:data.bin")]
    tools, answers = converse([("emulate", call) for call in calls])
    assert ["--read-only forbids" in answer for answer in answers] == [True, True]
    assert not {"save", "map", "read_only"} & set(tools["emulate"]["inputSchema"]["properties"])


def test_schemas_come_from_the_field_tables(code_object):
    calls = [("analyze", {"path": [str(code_object)], "table": "loops", "fields": ["id"]})]
    tools, (answer,) = converse(calls)  # The client holds each result against its schema.
    assert {key for loop in answer["selection"]["rows"] for key in loop} == {"id"}
    assert "kernels" not in answer
    assert "kernels.loops" in tools["analyze"]["inputSchema"]["properties"]["table"]["examples"]
    described = tools["analyze"]["outputSchema"]["$defs"]["KernelLoop"]["properties"]
    assert set(described) == set(field_tables().fields["KernelLoop"])


def test_code_runs_only_if_allowed_and_no_argument_becomes_an_option():
    tools, answers = converse([("analyze", {"path": ["-o", "made"]}), ("gpus", {"output": "made"})])
    assert {"eval", "profile"}.isdisjoint(tools)
    assert ("no parameter 'output'" in answers[1], Path("made").exists()) == (True, False)
    described = tools["analyze"]["inputSchema"]["properties"]["listing"]["description"]
    assert described in run("analyze", "--help").stdout


def test_pages_are_bounded_and_put_trouble_first(rocrand):
    hand_written(path="many/a.s", name="fine")
    hand_written(path="many/b.s", name="spilling", scratch=64, metadata={"vgpr_spill_count": 9})
    _, (first, second, large) = converse(
        [
            ("analyze", {"path": ["many"], "limit": 1}),
            ("analyze", {"path": ["many"], "limit": 1, "offset": 1}),
            ("analyze", {"path": [str(rocrand)], "limit": 1000}),
        ]
    )
    assert [page["kernels"][0]["kernel_name"] for page in (first, second)] == ["spilling", "fine"]
    assert first["pages"]["kernels"] == {"total": 2, "next_offset": 1}
    assert len(json.dumps(large)) < 45_000
    assert large["pages"]["kernels"] == {"total": 560, "next_offset": len(large["kernels"])}


def test_lines_that_are_no_request():
    lines = (
        '{"id": 1, \n{"jsonrpc": "2.0", "id": 2, "method": "what"}\n{"id": 3, "method": "ping"}\n'
    )
    replies = [json.loads(line) for line in run("mcp", input=lines).stdout.splitlines()]
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32700, -32601, None]


def test_the_revision_with_no_handshake(toy_gpu):
    async def talk():
        server = StdioServerParameters(command=str(BINARY), args=["mcp"], env=dict(os.environ))
        async with Client(stdio_client(server, sys.__stderr__)) as client:
            assert client.protocol_version == "2026-07-28"
            assert len((await client.list_tools()).tools) == 12
            arguments = {"model": str(toy_model(**TOY_EXPERTS)), "gpu": ["Toy"], "limit": 1.0}
            return await client.call_tool("roofline_llm", arguments)

    page = json.loads(asyncio.run(talk()).content[0].text)
    assert [op["name"] for op in page["perfmodel_breakdown"]["ops"]] == ["moe_fused"]


def test_an_unknown_revision_is_told_the_known_ones():
    meta = {"io.modelcontextprotocol/protocolVersion": "1900-01-01"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": meta}}
    error = json.loads(run("mcp", input=json.dumps(request)).stdout)["error"]
    assert (error["code"], error["data"]["supported"][0]) == (-32022, "2026-07-28")


def test_the_skill_is_built_in():
    assert run("mcp", "--skill").stdout == (ROOT / "skills/kernwright/SKILL.md").read_text()


def test_a_ping_and_a_cancellation_reach_a_long_call():
    os.mkfifo("never")
    call = {"name": "analyze", "arguments": {"path": ["never"]}}
    with subprocess.Popen(
        [BINARY, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="tools/call", params=call)
        with open("never", "w"):
            send(id=2, method="ping")
            assert json.loads(server.stdout.readline())["id"] == 2
            send(method="notifications/cancelled", params={"requestId": 1})
            send(id=3, method="tools/list")
            assert json.loads(server.stdout.readline())["id"] == 3
