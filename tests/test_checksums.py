"""A file that fails its checksum gives no figures. Python's own modules confirm each fault."""

import gzip
import json
import sqlite3
import zlib
from pathlib import Path

import pytest
import zstandard
from helpers import assembly, pick, problem, report, run, write
from input_helpers import LOGIC, kineto_trace, ncu_csv

ROCPROF_JSON = {
    "rocprofiler-sdk-tool": [
        {
            "agents": [{"id": {"handle": 1}, "type": 2, "logical_node_id": 0, "name": "gfx942"}],
            "kernel_symbols": [{"kernel_id": 1, "kernel_name": "gemm"}],
            "buffer_records": {
                "kernel_dispatch": [
                    {
                        "start_timestamp": 1000,
                        "end_timestamp": 1500,
                        "dispatch_info": {"agent_id": {"handle": 1}, "kernel_id": 1},
                    }
                ]
            },
        }
    ]
}
ROCPROF_CSV = "Kernel_Name,Agent_Id,Start_Timestamp,End_Timestamp\ngemm,0,1000,1500\n"

# Each has the figure 1500, and enough after it that the checksum lies beyond the first chunk read.
PADDING = "\n" * 600_000
TEXTS = {
    "trace.json": kineto_trace(1, duration=1500) + PADDING,
    "rocprof.json": json.dumps(ROCPROF_JSON) + PADDING,
    "dispatches.csv": ROCPROF_CSV + PADDING,
    "ncu.csv": ncu_csv([1500]) + PADDING,
    "k.s": assembly(lds=1500) + PADDING,
}


def stored_gzip(data):
    return gzip.compress(data, compresslevel=0)


def stored_zstd(data):
    """One frame of raw blocks (RFC 8878), with the checksum that the library gives the data."""
    blocks = [data[i : i + 65536] for i in range(0, len(data), 65536)]
    frame = b"\x28\xb5\x2f\xfd\x04\x58"
    for number, block in enumerate(blocks, 1):
        frame += (len(block) << 3 | (number == len(blocks))).to_bytes(3, "little") + block
    return frame + zstandard.ZstdCompressor(write_checksum=True).compress(data)[-4:]


def unpack_zstd(data):
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


CODECS = {"gz": (stored_gzip, gzip.decompress), "zst": (stored_zstd, unpack_zstd)}


def records(found):
    return found["kernels"] + found["launches"] + found["timelines"]


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("name", TEXTS)
def test_one_wrong_bit_gives_no_figures(name, codec):
    pack, unpack = CODECS[codec]
    good = pack(TEXTS[name].encode())
    bad = good.replace(b"1500", b"9500", 1)
    assert unpack(good) == TEXTS[name].encode()
    with pytest.raises(Exception, match=r"CRC check failed|checksum"):
        unpack(bad)
    assert len(records(report(write(f"good/{name}.{codec}", good)))) == 1
    path = write(f"bad/{name}.{codec}", bad)
    for given in (path, "bad"):
        found = report(given, status=3)
        assert records(found) == []
        (fault,) = found["problems"]
        assert fault["file_path"] == str(path)
        assert "checksum" in fault["message"]
    assert "checksum" in run("diff", "good", "bad", status=3).stderr
    assert b"checksum" in run("analyze", "-", input=bad, text=False, status=3).stderr


def test_the_roofline_of_a_corrupt_trace_is_refused():
    bad = stored_gzip(TEXTS["trace.json"].encode()).replace(b"1500", b"9500")
    result = run("roofline", "kernels", write("t.json.gz", bad), "--gpu=H200", status=3)
    assert "checksum" in result.stderr
    assert not result.stdout


def test_a_corrupt_database():
    with sqlite3.connect("t.db") as database:
        database.execute("CREATE TABLE StringIds (id, value)")
        database.execute("INSERT INTO StringIds VALUES (1, 'gemm')")
    bad = stored_gzip(Path("t.db").read_bytes()).replace(b"gemm", b"gemv")
    found = report(write("t.db.gz", bad), status=3)
    assert records(found) == []
    assert "checksum" in found["problems"][0]["message"]


def test_the_checksum_is_blamed_for_the_json_that_it_broke():
    bad = stored_gzip(TEXTS["trace.json"].encode()).replace(b'"traceEvents":', b'"traceEvents";')
    assert "checksum" in problem(write("t.json.gz", bad))


def test_a_wrong_length_in_the_trailer():
    packed = stored_gzip(TEXTS["trace.json"].encode())
    found = report(write("t.json.gz", packed[:-1] + b"\x01"), status=3)
    assert records(found) == []
    assert "length" in found["problems"][0]["message"]


@pytest.mark.parametrize("codec", CODECS)
def test_a_trace_whose_checksum_is_cut_off_is_incomplete(codec):
    packed = CODECS[codec][0](TEXTS["trace.json"].encode())
    found = report(write("t", packed[:-3]), status=3)
    assert pick(found["timelines"][0], "kernel_time_us", "complete") == (1500, False)
    assert "is cut" in found["problems"][0]["message"]


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("text", [kineto_trace(2, duration=1500), ncu_csv([1500, 1500])])
def test_every_member_is_checked(codec, text):
    pack = CODECS[codec][0]
    middle = text.rindex('"1"') if text.startswith('"ID"') else text.rindex('{"ph"')
    first, second = pack(text[:middle].encode()), pack(text[middle:].encode())
    assert records(report(write("whole", first + second + bytes(512))))
    for bad in (first.replace(b"1500", b"9500") + second, first + second.replace(b"1500", b"9500")):
        assert records(report(write("bad", bad), status=3)) == []
    assert f"from byte {len(first)}," in problem(write("headless", first + b"?" + second[1:]))


def test_a_second_trace_in_one_file_is_not_passed_over():
    one = gzip.compress(kineto_trace(1).encode())
    assert "more follows the end of the JSON" in problem(write("two.json.gz", one + one))


@pytest.mark.parametrize("name", ["trace.json.gz", "trace"])
def test_a_folders_file_whose_damaged_head_no_reader_knows(name, code_object):
    write("d/good.hsaco", code_object.read_bytes())
    packed = stored_gzip(TEXTS["trace.json"].encode())
    write(f"d/{name}", packed.replace(b"traceEvents", b"traceEvenus"))
    found = report("d", status=3)
    assert len(found["kernels"]) == 3
    assert [p["file_path"] for p in found["problems"]] == [f"d/{name}"]


def test_a_folders_trace_that_has_lost_its_gzip_header(code_object):
    write("d/good.hsaco", code_object.read_bytes())
    write("d/t.json.gz", b"\0" + gzip.compress(kineto_trace(1).encode())[1:])
    assert [p["file_path"] for p in report("d", status=3)["problems"]] == ["d/t.json.gz"]


def test_other_packed_files_in_a_folder_are_no_problem(code_object):
    write("d/good.hsaco", code_object.read_bytes())
    write("d/settings.json.gz", gzip.compress(b'{"a": 1}'))
    write("d/still-written.log.gz", stored_gzip(b"step 1\n" * 1000)[:-100])
    write("d/._t.json.gz", b"\0\5\26\7" + bytes(100))
    assert report("d")["summary"]["files_skipped"] == 3


@pytest.mark.parametrize(
    "command", [["list"], ["check"], ["verify"], ["explain", "--bench=-m 8 -n 8 -k 64"]]
)
def test_a_catalogues_adler_sum(command):
    run("gemm", "build", write("logic.yaml", LOGIC), "out", "--no-cache")
    (root,) = Path("out").rglob("TensileLibrary_lazy_gfx942.dat*")
    data = root.read_bytes()
    packed = zlib.compress(zlib.decompress(data) if root.suffix == ".zlib" else data, 0)
    root.unlink()
    bad = packed.replace(b"gfx942", b"gfx952", 1)
    with pytest.raises(zlib.error, match="incorrect data check"):
        zlib.decompress(bad)
    write(root.with_name("TensileLibrary_lazy_gfx942.dat.zlib"), bad)
    result = run("gemm", *command, "out", status=1 if command == ["check"] else 3)
    assert "checksum" in result.stdout + result.stderr
