import csv
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import BINARY, ROOT, run, write
from roofline_helpers import TOY_EXPERTS, ceiling, llm, operations, roofline, toy_model

pytestmark = pytest.mark.usefixtures("toy_gpu")

READ = "--roofline-csv-dir=store"
STRICT = "--roofline-csv-strict"
KEY = "key_version,fw,prec,act,kv,tp,ep,tep,pp,dcp,pcp,conc,isl,osl"
ROW = "v1,llm,bf16,bf16,bf16,1,1,0,1,1,1,1,1024,1024"
CEILINGS = f"{KEY},peak_tok_per_sec,mem_tok_per_sec,cmp_tok_per_sec\n{ROW},1234.5,1234.5,9000\n"
SLOW_PEAKS = "name,mem_bw_gbps,matrix_bf16_tflops,matrix_peak_convention\ntoy,500,20,{}\n"
GEOMETRY = "model_id,weight_bytes,num_layers,num_kv_heads,head_dim,weight_dtype_bytes\n{}\n"


def store(**files):
    names = {
        "ceilings": "roofline_ceiling",
        "peaks": "gpu_arch_peaks",
        "geometry": "model_roofline_meta",
    }
    for name, text in files.items():
        write(f"store/{names[name]}.csv", text)


def command(*arguments, status=0, **options):
    return run("roofline", "llm", toy_model(), "--gpu=Toy", *arguments, status=status, **options)


def rows(name="roofline_ceiling"):
    with open(f"store/{name}.csv", newline="") as file:
        return list(csv.DictReader(file))


def timeless(snapshot):
    return {**snapshot, "ts": None}


# The column lists of AMD-AGI/Hyperloom at 50232f5, in inference_optimizer/roofline_csv.py.
HYPERLOOM_COLUMNS = {
    "roofline_ceiling.csv": """row_type op_name key_version fw prec act kv tp ep tep pp dcp pcp conc
        isl osl num_steps height width mem_tok_per_sec cmp_tok_per_sec peak_tok_per_sec
        prefill_tok_per_sec bound_kind theoretical_peak_tok_per_sec hbm_bw_gbps
        peak_achievable_tflops roofline_ideal_ms compute_peak_convention compute_peak_source flops
        bytes_moved ai time_s pct_time""",
    "gpu_arch_peaks.csv": """name mem_bw_gbps matrix_bf16_tflops matrix_fp16_tflops
        matrix_fp32_tflops matrix_fp8_tflops matrix_mx4_tflops matrix_int8_tflops
        vector_fp32_tflops""",
    "model_roofline_meta.csv": """model_id weight_bytes num_layers num_kv_heads head_dim
        weight_dtype_bytes active_weight_bytes num_experts experts_per_tok expert_weight_bytes
        expert_weight_dtype_bytes hidden_size intermediate_size moe_intermediate_size
        moe_hidden_size vocab_size num_attention_heads moe_layers dense_ffn_layers""",
}


def test_headers_are_hyperlooms():
    command("--export-csv=store")
    expected = {name: columns.split() for name, columns in HYPERLOOM_COLUMNS.items()}
    # That commit lacks this column. Its reader finds columns by name, and passes over others.
    expected["gpu_arch_peaks.csv"].append("matrix_peak_convention")
    assert {path.name: list(rows(path.stem)[0]) for path in Path("store").iterdir()} == expected


@pytest.mark.parametrize("peaks", ["achievable", "theoretical"])
def test_an_export_reads_back(peaks):
    flags = ["--conc=64", "--tp=2", f"--peaks={peaks}"]
    native = llm(*flags, "--export-csv=store", **TOY_EXPERTS)
    stored = llm(*flags, READ, STRICT, **TOY_EXPERTS)
    assert stored["roofline_provenance"]["ceiling_source"] == "store"
    assert stored["perfmodel_breakdown"] == native["perfmodel_breakdown"]
    assert sum(float(row["pct_time"] or 0) for row in rows()) == pytest.approx(100, abs=0.01)
    assert ceiling(READ, f"--peaks={peaks}", **TOY_EXPERTS) == ceiling(
        f"--peaks={peaks}", **TOY_EXPERTS
    )


def test_upsert_counts_and_keeps_other_rows():
    store(
        ceilings=f"row_type,op_name,{KEY},mine\narm,,{ROW},a\nop,stale,{ROW},\narm,,v0{ROW[2:]},b\n"
    )
    assert "9 new, 1 replaced, 1 stale removed" in command("--export-csv=store").stderr
    assert "10 new, 10 replaced" in command("--export-csv=store", "--conc=1,2").stderr
    assert [row["mine"] for row in rows() if row["key_version"] == "v0"] == ["b"]
    assert len(rows()) == 21


def test_concurrent_writers_lose_no_row():
    start = [BINARY, "roofline", "llm", toy_model(), "--gpu=Toy", "--export-csv=store"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    writers = [subprocess.Popen([*start, f"--conc={n}"], **quiet) for n in range(1, 25)]
    assert [writer.wait() for writer in writers] == [0] * 24
    assert {int(row["conc"]) for row in rows()} == set(range(1, 25))


def test_a_failed_write_loses_no_row():
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    command("--export-csv=store")
    before = {path: path.read_bytes() for path in Path("store").iterdir()}
    command("--export-csv=store", "--conc=1:50", status=3, preexec_fn=fill_disk)
    assert {path: path.read_bytes() for path in Path("store").iterdir()} == before


@pytest.mark.parametrize(
    "damage", [{"ceilings": CEILINGS.replace("9000", "x")}, {"peaks": "name\nB200\n"}]
)
def test_export_leaves_a_store_that_it_cannot_merge_with(damage):
    store(**{"ceilings": CEILINGS, **damage})
    before = {path: path.read_bytes() for path in Path("store").iterdir()}
    command("--export-csv=store", status=3)
    assert {path: path.read_bytes() for path in Path("store").iterdir()} == before


@pytest.mark.parametrize(
    "saved",
    [
        CEILINGS,
        CEILINGS.replace(",", ";").replace(".", ","),
        CEILINGS.replace(",", ";").replace("1234.5", "1.234,5"),
        CEILINGS.replace("1234.5", '"1,234.5"'),
        CEILINGS.replace(",", "\t"),
        "\ufeff" + CEILINGS.replace("\n", "\r\n"),
        CEILINGS.encode("utf-16"),
        CEILINGS.upper(),
        "Ceilings, March\n\n" + CEILINGS.replace("\n", "\n,,,\n\n"),
        CEILINGS.replace("bf16", " BFloat16 ").replace(",1024,", ",1024.0,"),
    ],
)
def test_what_a_spreadsheet_saves_reads_the_same(saved):
    store(ceilings=saved)
    found = llm(READ, STRICT)
    assert (found["theoretical_peak_tok_per_sec"], found["roofline_bound_kind"]) == (
        1234.5,
        "memory",
    )


@pytest.mark.parametrize("cell", ["fast", "NaN", "inf", "-3"])
def test_a_bad_cell_is_located(cell):
    store(ceilings=CEILINGS.replace("9000", cell))
    message = command(READ, status=3).stderr
    assert "roofline_ceiling.csv: line 2, column 17 (cmp_tok_per_sec)" in message


@pytest.mark.parametrize(
    ("old", "new"), [("v1", "v2"), ("1024,1024", "1024,"), ("1234.5,1234.5", "0,1")]
)
def test_a_row_that_does_not_serve_is_computed_or_fails_strict(old, new):
    store(ceilings=CEILINGS.replace(old, new))
    assert ceiling(READ) == ceiling()
    result = command(READ, STRICT, status=1)
    assert result.stdout == ""
    assert "ceiling row" in result.stderr


@pytest.mark.parametrize(
    ("convention", "tflops"), [("achievable", 20), ("", 20), ("theoretical", 50)]
)
def test_a_theoretical_row_supplies_only_bandwidth(convention, tflops):
    store(peaks=SLOW_PEAKS.format(convention))
    breakdown = llm(READ)["perfmodel_breakdown"]
    assert (breakdown["hbm_bw_gbps"], breakdown["peak_achievable_tflops"]) == (500, tflops)


def test_peaks_fall_through_to_achievable_and_then_the_vendor():
    store(peaks="name,mem_bw_gbps,matrix_bf16_tflops,matrix_fp8_tflops\nToy,,0,-1\n")
    for precision, expected in (("bf16", (50, "achievable")), ("fp8", (200, "vendor"))):
        source = llm(READ, f"--precision={precision}")["roofline_provenance"]
        assert (source["compute_peak_tflops"], source["compute_peak_convention"]) == expected


@pytest.mark.parametrize(
    "line", ["--speculative-config x", "--enable-expert-parallel", "--enable-prefill-cp"]
)
def test_untrusted_arguments_skip_ceiling_rows(line):
    store(ceilings=CEILINGS)
    assert ceiling(READ, f"--server-args={line}") == ceiling()
    assert "untrusted" in command(READ, STRICT, f"--server-args={line}", status=1).stderr
    assert ceiling(READ, "--server-args=--port 8000 --enforce-eager") == 1234.5


@pytest.mark.parametrize(("gpu", "model"), [("B200", "toy"), ("toy", "other")])
def test_a_wrong_store_contributes_nothing(gpu, model):
    store(
        ceilings=CEILINGS,
        peaks=SLOW_PEAKS.format("").replace("toy", gpu),
        geometry=GEOMETRY.format(f"{model},5e8,8,8,128,2"),
    )
    assert timeless(llm(READ)) == timeless(llm())
    assert "wrong store" in command(READ).stderr
    assert "wrong store" in command(READ, STRICT, status=1).stderr


def test_whole_model_geometry():
    store(geometry=GEOMETRY.format("T-O-Y,5e8,8,8,128,2"))
    found = llm(READ, "--conc=4")
    by_hand = 1e12 / (5e8 / 4 + 2 * 8 * 8 * 128 * 2 * 1536)
    assert found["theoretical_peak_tok_per_sec"] == pytest.approx(by_hand, rel=1e-5)
    assert found["roofline_provenance"]["formula"] == "legacy"


@pytest.mark.parametrize("missing", range(1, 6))
def test_geometry_is_never_filled_with_zeros(missing):
    cells = ["toy", "5e8", "8", "8", "128", "2"]
    cells[missing] = ""
    store(geometry=GEOMETRY.format(",".join(cells)))
    assert ceiling(READ) == ceiling()
    assert "is ignored: it lacks" in command(READ).stderr


@pytest.mark.parametrize("files", [{}, {"ceilings": CEILINGS}])
def test_a_snapshot_has_one_source_of_peaks(files):
    store(peaks=SLOW_PEAKS.format(""), **files)
    found = llm(READ)
    breakdown, source = found["perfmodel_breakdown"], found["roofline_provenance"]
    assert found["theoretical_peak_tok_per_sec"] == breakdown["decode_tok_per_s"]
    assert source["compute_peak_tflops"] == breakdown["peak_achievable_tflops"]
    if files:
        assert (breakdown["ops"], breakdown["hbm_bw_gbps"]) == ([], None)
    else:
        seconds = sum(operation["time_s"] for operation in operations(found).values())
        assert 1 / seconds == pytest.approx(breakdown["decode_tok_per_s"], rel=1e-5)
        assert breakdown["decode_tok_per_s"] == pytest.approx(ceiling() / 2, rel=1e-5)


def test_a_calculation_error_is_not_replaced_by_another_formula():
    store(peaks=SLOW_PEAKS.format(""))
    folder = toy_model(layer_types=["hyena"] * 4)
    result = run("roofline", "llm", folder, "--gpu=Toy", READ, status=3)
    assert result.stdout == ""
    assert "hyena" in result.stderr
    assert "ceiling row is missing" in run("roofline", "llm", "--help").stdout


def test_diffusion_takes_the_stores_peaks_and_rows(shared_data):
    flux = ("diffusion", shared_data / "models/FLUX.1-schnell", "--gpu=MI300X", "--steps=4")
    native = roofline(*flux)["images_per_sec"]
    write("half/gpu_arch_peaks.csv", "name,matrix_bf16_tflops\nmi300x,354\n")
    halved = roofline(*flux, "--roofline-csv-dir=half", "--export-csv=store")["images_per_sec"]
    assert halved == pytest.approx(native / 2, rel=1e-4)
    assert roofline(*flux, READ, STRICT)["images_per_sec"] == halved
    assert (rows()[0]["fw"], rows()[0]["kv"]) == ("xdit", "")


def test_every_flag_variable_and_file_is_documented():
    docs = "".join(
        (ROOT / "docs" / name).read_text() for name in ("roofline.md", "roofline-csv.md")
    )
    helps = "".join(
        run("roofline", name, "--help").stdout for name in ("model", "llm", "diffusion", "kernels")
    )
    sources = "".join(path.read_text() for path in (ROOT / "src/roofline").rglob("*.cc"))
    names = set(re.findall(r"--[a-z][a-z-]+", helps)) - {"--help", "--format", "--output"}
    names |= set(re.findall(r'"(HF_[A-Z_]+|\w+\.csv)"', sources))
    assert {name for name in names if name not in docs} == set()
    assert set(re.findall(r"`(--roofline-[a-z-]+)", docs)) <= names


@pytest.mark.parametrize(
    "flags", [["--server-args=--max-num-seqs 4"], ["--precision=fp8", "--act-dtype=bf16"]]
)
def test_no_row_is_written_under_another_configurations_key(flags):
    assert "untrusted" in command("--conc=64", "--export-csv=store", *flags).stderr
    assert not Path("store/roofline_ceiling.csv").exists()


def test_a_chosen_precision_is_in_the_key():
    command("--precision=fp8", "--server-args=--dtype bfloat16", "--export-csv=store")
    assert rows()[0]["prec"] == "fp8"


def test_an_achievable_row_is_no_theoretical_ceiling():
    command("--export-csv=store")
    assert "achievable" in command(READ, STRICT, "--peaks=theoretical", status=1).stderr
