"""What `emulate` shows: findings on their lines, and counts by instruction and by line."""

import csv
import json
import re

import pytest
from emulate_helpers import emulate, pointer_arguments
from helpers import ROOT, assemble, compile_hip, hand_written, report, run, tool, write
from test_html import HOSTILE, browser, column, load  # noqa: F401

HEADER = """#include "mini_hip.h"
__device__ __forceinline__ int peek(const volatile int* place) {
  return *place;
}
"""
SOURCE = f"""#include "peek.h"
extern "C" __global__ __launch_bounds__(128, 1) void faulty(const int* in, int* out, int passes) {{
  __shared__ int tile[128 * 32];
  tile[THREAD * 32] = in[THREAD];  // Every lane is in one bank. {HOSTILE}
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) sum += peek(&tile[((THREAD ^ 64) / 4 * 4 + i) * 32]);  // No barrier.
#pragma nounroll
  for (int i = 0; i < passes; ++i) sum = sum * sum + i;
  if (passes < 0) out[THREAD + 1] = 0;
  out[THREAD] = sum;
}}
"""
STORE_LINE, RACE_LINE, LOOP_LINE = 4, 7, 9
ARGUMENTS = ["random:i32:128", "zeros:i32:128", 50]
LAUNCH = ["--grid=3", "--workgroup-size=128", *(f"--arg={argument}" for argument in ARGUMENTS)]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    write(folder / "peek.h", HEADER)
    flags = ["-gline-tables-only", f"-I{ROOT}/tests/inputs"]
    return compile_hip(folder / "k.co", "gfx942", *flags, source=write(folder / "k.hip", SOURCE))


def shown(path, *words):
    return run("emulate", path, *LAUNCH, *words, status=1, env={"COLUMNS": "200"}).stdout


def result(path, *words):
    return json.loads(shown(path, "--json", *words))


def test_a_fault_is_reported_once_on_the_users_own_line(faulty):
    found = result(faulty)
    (race,) = [finding for finding in found["findings"] if finding["severity"] == "error"]
    evidence = race["evidence"]
    source = f"{faulty.parent}/k.hip"
    assert (race["id"], race["source"]) == ("lds_race", f"{source}:{RACE_LINE}")
    assert evidence["inlined_from"] == f"{faulty.parent}/peek.h:3"
    assert evidence["other_source"] == f"{source}:{STORE_LINE}"
    assert evidence["other_instruction"].startswith("ds_write")
    assert {evidence["wave"], evidence["other_wave"]} == {0, 1}
    assert evidence["workgroup"] == [0, 0, 0]
    marked = [one for one in found["instructions"] if "lds_race" in one["finding_ids"]]
    assert evidence["instructions"] == len(marked) > 1
    assert f"{len(marked)} instructions" in race["message"]
    conflicts = [finding for finding in found["findings"] if finding["id"] == "bank_conflicts"]
    assert f"{source}:{STORE_LINE}" in [finding["source"] for finding in conflicts]
    assert "wave" not in conflicts[0]["evidence"]


def test_a_line_that_both_loads_and_stores_badly_has_one_warning_of_both():
    source = """#include "mini_hip.h"
    __global__ void spread(const int* in, int* out) { out[THREAD * 64] = in[THREAD * 64]; }"""
    flags = ["-gline-tables-only", f"-I{ROOT}/tests/inputs"]
    code = compile_hip("k.co", "gfx942", *flags, source=write("k.hip", source))
    done = emulate(code, "zeros:i32:4096", "zeros:i32:4096", workgroup_size=64)
    assert done.ids == ["uncoalesced_access"]
    finding = done.findings[0]
    told = finding["evidence"]["instruction"] + finding["message"]
    assert "global_load" in told
    assert "global_store" in told


def test_the_listing_is_llvm_objdumps_and_the_lines_sum_it(faulty):
    found = result(faulty)
    dumped = re.findall(r"^\t(.*?) +// ([0-9A-F]+):", tool("llvm-objdump-22", "-d", faulty), re.M)
    listed = [(one["instruction"], one["address"]) for one in found["instructions"]]
    assert listed == [(text, int(address, 16)) for text, address in dumped][: len(listed)]
    assert {text for text, _ in dumped[len(listed) :]} <= {"s_nop 0"}
    waves = 3 * 2
    assert {one["executions"] for one in found["instructions"]} == {0, waves, 50 * waves}
    for name in (
        "executions",
        "lds_cycles",
        "fewest_lds_cycles",
        "cache_lines",
        "fewest_cache_lines",
    ):
        sums = [sum(row[name] or 0 for row in found[table]) for table in ("instructions", "lines")]
        assert sums == [found[name]] * 2
    for one in found["instructions"]:
        if not one["instruction"].startswith(("ds_", "flat_")):
            assert one["lds_cycles"] is None
    lines = {int(line["source"].split(":")[-1]): line for line in found["lines"] if line["source"]}
    assert lines[STORE_LINE]["text"] == SOURCE.splitlines()[STORE_LINE - 1].strip()
    # All 32 lanes of each half of a wave are in one bank.
    assert (lines[STORE_LINE]["lds_cycles"], lines[STORE_LINE]["worst_conflict_ways"]) == (
        64 * waves,
        32,
    )
    assert [number for number, line in lines.items() if line["is_hot"]] == [LOOP_LINE]


def test_the_result_is_the_same_for_any_number_of_jobs_and_any_detail(faulty):
    whole = result(faulty, "-j1")
    assert result(faulty, "-j3") == whole
    assert result(faulty, "--no-instructions") == whole | {"instructions": None}
    assert result(faulty, "--brief") == whole | {"instructions": None, "lines": None}


def test_text_leads_with_the_verdict_and_lists_on_request(faulty):
    text = shown(faulty)
    assert re.match(r"Verdict +Failed: 1 error", text)
    assert f"lds_race: At k.hip:{RACE_LINE}" in text
    assert "sum += peek(" in text
    assert "s_endpgm" not in text
    listing = shown(faulty, "--listing")
    assert re.search(rf"^  !>? +k.hip:{STORE_LINE} .* 384 / 12 .*bank_conflicts", listing, re.M)
    assert re.search(rf"^  > +0x\w+ +k.hip:{LOOP_LINE} +300 ", listing, re.M)
    markdown = shown(faulty, "--listing", "--format=markdown")
    assert "| s_endpgm |" in markdown
    assert HOSTILE not in markdown


def test_csv_and_chosen_tables(faulty):
    race = next(csv.DictReader(shown(faulty, "--csv").splitlines()))
    assert (race["id"], race["other_instruction"][:8]) == ("lds_race", "ds_write")
    assert "s_endpgm" in shown(faulty, "--csv", "--listing")
    words = [
        "--table=lines",
        "--filter=executions > 0",
        "--sort=executions",
        "--fields=source",
        "--csv",
    ]
    assert shown(faulty, *words).splitlines()[1].endswith(f"k.hip:{LOOP_LINE}")
    for wrong in (
        ["--fields=cycles"],
        ["--brief", "--table=lines"],
        ["--table=lines", "--format=html"],
    ):
        run("emulate", faulty, *LAUNCH, *wrong, status=2)
    run("emulate", faulty, *LAUNCH, "-o", faulty, status=2)


def test_assembly_has_its_own_lines_and_code_with_none_keeps_faults_apart():
    reads = "\n".join(f"ds_read_b32 v{i}, v0 offset:4096" for i in range(1, 9))
    kernel = hand_written(f"v_lshlrev_b32 v0, 2, v0\n{reads}", lds=256)
    done = emulate(kernel, workgroup_size=64, status=1)
    assert [finding["source"] for finding in done.errors] == [
        f"k.s:{line}" for line in range(8, 16)
    ]
    text = run("emulate", kernel, "--grid=1", "--workgroup-size=64", status=1).stdout
    assert "And 3 more of out_of_bounds" in text
    stripped = emulate(assemble(kernel), workgroup_size=64, status=1)
    assert [finding["source"] for finding in stripped.errors] == [None] * 8
    assert stripped.report["lines"] == []


def with_own_lines(body, **options):
    """The .loc directives of `body` count only with a compile unit that points to them."""
    unit = """.section .debug_abbrev\n.byte 1, 0x11, 0, 0x10, 0x17, 0, 0, 0
        .section .debug_info\n.long 12\n.short 4\n.long 0\n.byte 8, 1\n.long 0\n"""
    return write("k.s", hand_written(body, **options).read_text() + unit)


def test_only_files_that_look_like_source_are_quoted():
    for name in ("key.pem", "kernel.hip"):
        write(name, "secret\n")
    body = '.file 1 "key.pem"\n.file 2 "kernel.hip"\n.loc 1 1\ns_nop 0\n.loc 2 1'
    lines = emulate(with_own_lines(body), workgroup_size=1).report["lines"]
    assert {line["source"]: line["text"] for line in lines} == {
        "kernel.hip:1": "secret",
        "key.pem:1": None,
    }


def test_the_page_marks_lines_and_keeps_text_as_text(load, faulty):  # noqa: F811
    page = load("emulate", faulty, *LAUNCH, status=1)
    assert "Failed" in page.inner_text(".card >> nth=0")
    assert any(HOSTILE in text for text in column(page, "Source lines", "text"))
    lines = page.get_by_role("grid", name="Source lines")
    assert lines.locator(".row:has(.error)").inner_text().startswith(f"k.hip:{RACE_LINE}")
    assert lines.locator(".row:has(.hot)").inner_text().startswith(f"k.hip:{LOOP_LINE}")
    listing = page.get_by_role("grid", name="Listing")
    assert "lds_race" in listing.locator("[aria-selected=true]").inner_text()
    page.locator(".finding.error").get_by_role("button", name="ds_write").click()
    assert "ds_write" in listing.locator("[aria-selected=true]").inner_text()


def test_names_stay_text(load):  # noqa: F811
    words = ["emulate", hand_written(name=HOSTILE), "--grid=1", "--workgroup-size=1"]
    assert load(*words, "--brief").inner_text("h1") == HOSTILE
    kernel = hand_written("s_nop 0 // \x1b[2J", metadata=pointer_arguments(1))
    assert "\x1b" not in run("emulate", kernel, *words[2:], "--arg=null", "--listing").stdout
    assert "\x1b" not in run("emulate", kernel, *words[2:], "--arg=\x1b[2J", status=2).stderr


def test_the_findings_of_analyze_have_a_source_too():
    loop = "again:\nglobal_load_dword v1, v[2:3], off\ns_waitcnt vmcnt(0)\nv_add_f32 v4, v1, v4\n"
    kernel = hand_written(
        f"{loop}s_add_u32 s0, s0, 1\ns_cbranch_scc0 again",
        scratch=64,
        metadata={"vgpr_spill_count": 9},
    )
    sources = {finding["id"]: finding["source"] for finding in report(kernel)["findings"]}
    assert sources["spills"] is None
    assert re.fullmatch(r"k\.s:[89]", sources["stall_after_load"])


def test_a_fault_in_code_that_has_no_line_is_reported_near_one():
    body = """.file 1 "merged.hip"
        .loc 1 7 0
        v_mov_b32 v1, 4096
        .loc 1 0 0
        ds_write_b32 v1, v0
        s_nop 0
        .loc 1 9 0"""
    (finding,) = emulate(with_own_lines(body, lds=16), workgroup_size=1, status=1).findings
    assert finding["message"].startswith("Near merged.hip:7, ")
