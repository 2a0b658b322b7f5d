"""`metrics` explains everything that a command prints.

helpers.run holds the JSON of every test in the suite against it. The tests here make sure that no
command escapes that, and that the check can fail.
"""

import csv
import json
import re
from collections import Counter

import pytest
from helpers import ROOT, field_tables, hand_written, report, run
from kernwright_runner import static_checks


def metrics(*arguments):
    return json.loads(run("metrics", *arguments, "--json").stdout)


def commands(*group):
    """Each command below `group`, with its help."""
    text = run(*group, "--help").stdout
    listed = re.search(r"^Commands:\n((?:  .*\n)+)", text, re.MULTILINE)
    if not listed:
        yield " ".join(group), text
        return
    for name in re.findall(r"^  (\w\S*)", listed[1], re.MULTILINE):
        yield from commands(*group, name)


def test_every_command_that_prints_json_declares_its_result_and_can_select_from_it():
    printing = {name: text for name, text in commands() if "\n  --json " in text}
    assert len(printing) > 25
    assert set(printing) == set(field_tables().results)
    with_tables = {
        command
        for record in metrics("records")["records"]
        for command in record["result_of"]
        if record["tables"]
    }
    for name, text in printing.items():
        for option in ["--fields", *(["--table", "--filter", "--sort"] * (name in with_tables))]:
            assert re.search(f"\n  (-\\w,)?{option} ", text), (name, option)


def test_every_field_has_a_description_and_one_row():
    printed = metrics()
    fields = printed["record_fields"]
    assert [field for field in fields if not (field["description"] or "").endswith(".")] == []
    rows = Counter((field["record"], field["name"]) for field in fields)
    records = Counter(record["name"] for record in printed["records"])
    findings = Counter(finding["id"] for finding in printed["findings"])
    assert [name for name, count in (rows + records + findings).items() if count > 1] == []


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda found: found.update(extra=1), "Analysis.extra has no row"),
        (lambda found: found["kernels"][0].update(extra=1), "Kernel.extra has no row"),
        (lambda found: found["findings"][0]["evidence"].update(x=1), "Evidence.x has no row"),
        (lambda found: found["kernels"][0].update(spills="9"), "Kernel.spills is no integer"),
        (lambda found: found["kernels"][0].update(vendor="x"), "Kernel.vendor cannot be x"),
        (lambda found: found.update(kernels=None), "Analysis.kernels is null, but is not nullable"),
    ],
)
def test_the_check_of_documents_can_fail(damage, fault):
    found = report(hand_written(scratch=64, metadata={"vgpr_spill_count": 9}))
    damage(found)
    assert field_tables().faults(["analyze"], found) == [fault]


def test_one_field_is_explained_by_name():
    fields = metrics("speedup_low")["record_fields"]
    assert {(field["name"], field["origin"]) for field in fields} == {("speedup_low", "measured")}
    text = run("metrics", "speedup_low").stdout
    assert "Evaluation, in eval" in text
    assert "95%" in text


@pytest.mark.parametrize("name", ["kernels[].loops[].id", "loops.id", "KernelLoop.id"])
def test_a_path_chooses_among_fields_of_one_name(name):
    assert {field["record"] for field in metrics(name)["record_fields"]} == {"KernelLoop"}


def test_a_name_may_be_both_a_field_and_a_finding():
    found = metrics("spills")
    assert [finding["id"] for finding in found["findings"]] == ["spills"]
    assert "Kernel" in {field["record"] for field in found["record_fields"]}


def test_a_command_is_explained_whole():
    records = {field["record"] for field in metrics("corpus", "search")["record_fields"]}
    assert records == {"CorpusSearch", "SearchHit"}


def test_an_unknown_name_is_offered_the_nearest():
    assert "did you mean 'speedup_low'" in run("metrics", "speedup_lo", status=2).stderr


def test_findings_that_scripts_raise_are_in_the_registry():
    ids = {finding["id"] for finding in metrics("findings")["findings"]}
    source = (ROOT / "python/kernwright_runner/static_checks.py").read_text()
    warnings = {*static_checks._SUSPECT_NAMES, *re.findall(r'add\("(\w+)", "warning"', source)}
    assert {f"static_{name}" for name in warnings} == {i for i in ids if i.startswith("static_")}
    scripts = "".join(path.read_text() for path in (ROOT / "src/render/html").glob("*.js"))
    on_pages = {found["id"] for found in metrics()["findings"] if found["about"] == "page"}
    assert set(re.findall(r'\bid: "(\w+_\w+)"', scripts)) == on_pages


def test_gpus_are_filtered_sorted_and_narrowed():
    gpus = json.loads(run("gpus", "--json").stdout)["gpus"]
    wanted = [gpu for gpu in gpus if gpu["vendor"] == "amd" and (gpu["fp8_tflops"] or 0) > 1000]
    wanted.sort(key=lambda gpu: (-gpu["memory_gb"], gpu["name"]))
    options = ["--filter", 'vendor == "amd" and fp8_tflops > 1000', "--sort", "memory_gb,name"]
    printed = run("gpus", *options, "--fields", "name,memory_gb", "--csv").stdout
    rows = [(row["name"], float(row["memory_gb"])) for row in csv.DictReader(printed.splitlines())]
    assert rows == [(gpu["name"], gpu["memory_gb"]) for gpu in wanted]
    assert 1 < len(rows) < len(gpus)
