import csv
import json
import statistics

import fit_tpot
import kernwright
import pytest
from helpers import BINARY, ROOT, pick, run
from roofline_helpers import (
    TOY_EXPERTS,
    TOY_LAYER,
    TOY_LAYER_PARAMS,
    TOY_PARAMS,
    ceiling,
    llm,
    operations,
    roofline,
    toy_model,
)
from serving_runs import load_runs

pytestmark = pytest.mark.usefixtures("toy_gpu")


@pytest.fixture(scope="module")
def published(shared_data):
    return load_runs(BINARY, shared_data / "serving.csv", shared_data / "models")


def test_no_published_run_beats_its_ceiling(published):
    shares = [run.share_of_ceiling for run in published]
    assert len(shares) == 1633
    assert max(shares) <= 1
    assert statistics.median(shares) >= 0.15


def test_the_estimate_is_the_scripts_fit_and_holds_for_models_left_out(published):
    result = fit_tpot.calibrate(published)
    assert statistics.median(result.errors) <= 0.15
    shipped = json.loads((ROOT / "src/roofline/tpot_fit.json").read_text())
    assert result.coefficients.pop("terms") == pytest.approx(shipped.pop("terms"), rel=0.02)
    assert result.coefficients == pytest.approx(shipped, rel=0.02)
    inside = [
        run.snapshot["predicted_tpot_low_ms"]
        <= run.tpot_ms
        <= run.snapshot["predicted_tpot_high_ms"]
        for run in published
        if run.tpot_ms
    ]
    assert statistics.mean(inside) >= 0.78


def test_decode_step_by_hand():
    batch, context = 8, 1000 + 200 // 2
    shapes = 4 * TOY_LAYER + [(1000, 1024)]
    matmul_bytes = sum(2 * (n * k + batch * (n + k)) for n, k in shapes)
    attention_bytes = 4 * batch * 2 * (context * 2 * 256 + 2 * 1024)
    flops = sum(2 * batch * n * k for n, k in shapes) + 4 * (4 * batch * 8 * context * 128)
    found = llm("--conc=8", "--isl=1000", "--osl=200", "--peaks=theoretical")
    by_memory = pytest.approx(batch * 1e12 / (matmul_bytes + attention_bytes), rel=1e-5)
    assert found["theoretical_peak_tok_per_sec"] == by_memory
    assert found["roofline_mem_ceiling_tok_per_sec"] == by_memory
    assert found["roofline_cmp_ceiling_tok_per_sec"] == pytest.approx(
        batch * 1e14 / flops, rel=1e-5
    )
    assert found["roofline_bound_kind"] == "memory"
    assert sum(op["pct_time"] for op in operations(found).values()) == pytest.approx(1, abs=1e-4)
    assert found["predicted_tpot_high_ms"] > found["predicted_tpot_ms"] > found["min_tpot_ms"]


def test_prefill_by_hand():
    tokens = 8192
    flops = 4 * (2 * tokens * TOY_LAYER_PARAMS + 4 * 8 * tokens * tokens * 128 / 2)
    found = llm("--isl=8192", "--peaks=theoretical")
    assert found["min_ttft_ms"] == pytest.approx(1000 * flops / 1e14, rel=1e-3)
    assert found["prefill_bound_kind"] == "compute"


def test_a_step_reads_the_experts_that_its_batch_touches():
    moe = operations(llm("--conc=4", **TOY_EXPERTS))["moe_fused"]
    touched = 8 * (1 - (1 - 2 / 8) ** 4)
    assert moe["bytes_moved"] == pytest.approx(4 * 2 * (3 * touched * 1024 * 4096 + 2 * 4 * 1024))
    assert moe["flops"] == 4 * (6 * 4 * 1024 * 4096 * 2 + 4 * 1024 * 3)


def test_every_setting_changes_the_answer():
    base = ["--tp=4", "--conc=512", "--isl=100", "--osl=100", "--precision=fp8"]
    changes = ["--ep=4", "--pp=2", "--dcp=2", "--kv-dtype=fp8", "--act-dtype=bf16"]
    rates = [ceiling(*base, **TOY_EXPERTS)]
    rates += [ceiling(*base, change, **TOY_EXPERTS) for change in changes]
    assert len(set(rates)) == len(rates)
    assert llm(*base, "--pcp=2")["min_ttft_ms"] != llm(*base)["min_ttft_ms"]
    assert operations(llm(*base))["all_reduce"]["bound"] == "interconnect"


def test_a_cache_is_divided_no_finer_than_its_heads():
    held = [
        llm(*flags)["kv_bytes_per_sequence_per_gpu"]
        for flags in ([], ["--tp=2"], ["--tp=8"], ["--tp=8", "--dcp=4"])
    ]
    assert held == [4096 * 1536 // parts for parts in (1, 2, 2, 8)]


def test_memory_caps_the_batch():
    found = llm("--conc=1000", "--peaks=theoretical")
    assert found["running_batch"] == (2**30 - 2 * TOY_PARAMS) // (4096 * 1536)
    assert llm("--conc=1000")["running_batch"] == (0.9 * 2**30 - 2 * TOY_PARAMS) // (4096 * 1536)
    assert "capped at" in run("roofline", "llm", "toy", "--gpu=Toy", "--conc=1000").stdout


def test_a_model_that_does_not_fit_has_no_throughput(shared_data):
    found = roofline("llm", shared_data / "models/Llama-3.1-405B", "--gpu=MI300X")
    fields = ("fits", "running_batch", "theoretical_peak_tok_per_sec", "predicted_tpot_ms")
    assert pick(found, *fields) == (False, 0, None, None)


@pytest.mark.parametrize(("share", "saturated"), [(0.5, False), (0.95, True), (1.2, True)])
def test_achieved(share, saturated):
    found = llm(f"--achieved={share * ceiling():.3f}")
    assert found["within_roofline_pct"] == round(100 * share, 2)
    assert found["gap_to_roofline_pct"] == round(100 - 100 * share, 2)
    assert found["saturated"] is saturated


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("vllm serve m -tp 2 --tensor-parallel-size=4", "--tp=4"),
        ("vllm serve m -q fp8 \\\n --kv-cache-dtype fp8_e4m3", "--precision=fp8 --kv-dtype=fp8"),
        ("python -m sglang.launch_server --tp 2 --ep-size 2 --pp 2", "--tp=2 --ep=2 --pp=2"),
        ("--tp 2 --enable-expert-parallel --compilation-config '{\"a\": 1}'", "--tp=2 --ep=2"),
        ("--tp 4 --dcp-size 2", "--tp=4 --dcp=2"),
        ("vllm serve m -tp \\\r\n 2 -ep --no-enable-prefix-caching -cc.mode=3", "--tp=2 --ep=2"),
        ("vllm serve m -tp 2 -ep --no-enable-expert-parallel", "--tp=2"),
        ("vllm serve m -tp 2 -pcp 2", "--tp=4 --pcp=2"),
        ("--tp 4 --attention-context-parallel-size 2", "--tp=4 --pcp=2"),
        ("--tp 2 --moe-a2a-backend deepep", "--tp=2 --ep=2"),
    ],
)
def test_server_arguments_equal_their_flags(line, flags):
    found = llm("--conc=32", f"--server-args={line}", **TOY_EXPERTS)
    assert found["theoretical_peak_tok_per_sec"] == ceiling(
        "--conc=32", *flags.split(), **TOY_EXPERTS
    )
    assert found["notes"] == []


def test_a_flag_that_is_not_modelled_is_named():
    assert "--speculative-config" in llm("--server-args=--speculative-config x")["notes"][0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--tp=4 --ep=3", "must divide"),
        ("--conc=0", "--conc"),
        ("--isl=1,024", "write 1024"),
        ("--precision=fp7", "fp7"),
        ("--achieved=1,5", "--achieved"),
        ("--gpu=Z100", "Z100"),
        ("--conc=1:9999 --isl=1:9999", "limit"),
        ("--conc=1,2 --achieved=5", "one configuration"),
        ("--conc=1,2 --table=ops", "one configuration"),
        ("--format=html --sort=conc", "HTML"),
    ],
)
def test_wrong_usage(flags, cause):
    assert (
        cause in run("roofline", "llm", toy_model(), "--gpu=Toy", *flags.split(), status=2).stderr
    )


def test_a_sweep_equals_its_single_runs_and_marks_the_frontier():
    points = llm("--tp=1,2,8", "--conc=1,8:64:28")["configurations"]
    assert len(points) == 12
    for point in points:
        single = ceiling(f"--tp={point['tp']}", f"--conc={point['conc']}")
        assert point["theoretical_peak_tok_per_sec"] == single
        beaten = any(
            other["tok_per_sec_per_gpu"] > point["tok_per_sec_per_gpu"]
            and other["tok_per_sec_per_user"] > point["tok_per_sec_per_user"]
            for other in points
        )
        assert point["on_frontier"] is not beaten


def csv_rows(*arguments):
    output = run("roofline", "llm", toy_model(), "--gpu=Toy", "--csv", *arguments).stdout
    return list(csv.DictReader(output.splitlines()))


@pytest.mark.parametrize("changes", [{}, {"intermediate_size": 1 << 20}], ids=["fits", "too large"])
def test_a_list_of_one_has_the_names_of_any_list(changes):
    single = llm("--conc=64", **changes)
    several = llm("--conc=64,8", **changes)
    assert single["fits"] == (not changes)
    assert set(several) < set(single)
    [only] = single["configurations"]
    assert list(only.items()) == list(several["configurations"][0].items())
    assert all(single[name] == only[name] for name in set(single) & set(only))


def test_csv_has_the_names_of_any_list():
    listed = csv_rows("--conc=64,8")[0]
    [single] = csv_rows("--conc=64")
    assert {name: single[name] for name in listed} == listed
    assert list(single)[44:] == [
        "notes",
        "tok_per_sec_per_gpu",
        "tok_per_sec_per_user",
        "prefill_tok_per_sec",
        "on_frontier",
    ]
    for concurrency in ("64", "64,8"):
        chosen = csv_rows(f"--conc={concurrency}", "--table=configurations")[0]
        assert list(chosen.items()) == list(listed.items())


def test_the_two_names_of_the_prefill_rate_point_to_each_other():
    found = llm()
    rate = found["perfmodel_breakdown"]["prefill_tok_per_s"]
    assert found["configurations"][0]["prefill_tok_per_sec"] == rate
    names = ("prefill_tok_per_s", "prefill_tok_per_sec")
    for name, other in (names, reversed(names)):
        assert f" calls {other}." in " ".join(run("metrics", name).stdout.split())


def test_configurations_are_filtered_sorted_and_narrowed():
    lists = ("--tp=1,2", "--conc=1,8,64")
    every = llm(*lists)["configurations"]
    wanted = [point for point in every if point["conc"] > 1]
    wanted.sort(key=lambda point: point["tok_per_sec_per_user"])
    selection = ("--filter=conc > 1", "--sort=tok_per_sec_per_user:asc")
    assert llm(*lists, *selection)["configurations"] == wanted
    assert csv_rows(*lists, *selection, "--fields=conc,tp") == [
        {"conc": str(point["conc"]), "tp": str(point["tp"])} for point in wanted
    ]
    assert llm("--filter=conc > 1")["configurations"] == []


def test_operations_and_blocks_are_tables():
    every = llm()["perfmodel_breakdown"]["ops"]
    wanted = [{"name": op["name"]} for op in every if op["pct_time"] > 0.1]
    assert 0 < len(wanted) < len(every)
    assert csv_rows("--table=ops", "--filter=pct_time > 0.1", "--fields=name") == wanted

    blocks = roofline("model", toy_model())["blocks"]
    found = roofline("model", toy_model(), "--table=blocks", "--sort=params:desc")
    assert found["blocks"] == sorted(blocks, key=lambda block: -block["params"])
    assert roofline("model", toy_model(), "--fields=total_params")["total_params"] == TOY_PARAMS


def test_diffusion_counts_text_tokens_and_guidance(shared_data):
    flux = ("diffusion", shared_data / "models/FLUX.1-schnell", "--gpu=MI300X", "--steps=4")
    found = roofline(*flux, "--peaks=theoretical")
    tokens, hidden = 4096 + 256, 3072
    flops = 57 * (2 * 12 * hidden**2 * tokens + 4 * tokens**2 * hidden)
    assert found["images_per_sec"] == pytest.approx(1307.4e12 / (4 * flops), rel=1e-3)
    assert found["roofline_mem_ceiling_tok_per_sec"] == pytest.approx(5300 / 4 / 23.78, rel=1e-3)
    guided = roofline(*flux, "--peaks=theoretical", "--guidance-passes=2")
    assert guided["images_per_sec"] == pytest.approx(found["images_per_sec"] / 2, rel=1e-3)


def test_the_table_has_every_published_gpu(shared_data):
    known = {gpu["name"]: gpu for gpu in json.loads(run("gpus", "--json").stdout)["gpus"]}
    with (shared_data / "gpus.csv").open() as file:
        assert {next(iter(row.values())) for row in csv.DictReader(file)} <= set(known)


def test_python_api():
    folder = toy_model()
    assert kernwright.roofline.model(folder)["total_params"] == TOY_PARAMS
    single = kernwright.roofline.llm(folder, "Toy", conc=8, kv_dtype="fp8")
    points = kernwright.roofline.sweep(folder, ["Toy"], conc=range(4, 9, 4), kv_dtype="fp8")
    assert points[1]["theoretical_peak_tok_per_sec"] == single["theoretical_peak_tok_per_sec"]
    assert kernwright.roofline.sweep(folder, "Toy", conc=[8]) == llm("--conc=8")["configurations"]
    with pytest.raises(kernwright.UsageError, match="call sweep"):
        kernwright.roofline.llm(folder, "Toy", pp=[1, 2])
    for record, declared in (
        (single, kernwright.roofline.ServingSnapshot),
        (points[0], kernwright.roofline.Configuration),
        (kernwright.roofline.model(folder), kernwright.roofline.Model),
    ):
        assert set(declared.__annotations__) <= set(record)
    with pytest.raises(kernwright.InputError, match="no such folder"):
        kernwright.roofline.llm(folder, "Toy", roofline_csv_dir="absent")


@pytest.mark.parametrize(
    ("changes", "read"),
    [
        ({"sliding_window": 1000}, lambda context: min(context, 1000)),
        ({"attention_chunk_size": 1000}, lambda context: context % 1000),
    ],
)
def test_a_window_is_averaged_over_the_request(changes, read):
    mean = statistics.mean(read(context + 0.5) for context in range(300, 1900))
    found = llm("--isl=300", "--osl=1600", **changes)
    assert found["kv_bytes_per_sequence_per_gpu"] == pytest.approx(4096 * mean)


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("-tp 8 --enable-expert-parallel", 2),
        ("-tp 4 -dp 2 --enable-expert-parallel", 4),
        ("--tp 8 --dp 8 --enable-dp-attention", 8),
        ("--tp 8 --enable-dp-attention", 2),
        ("--tp 8 --attn-dp-size 2", 4),
        ("A=1 B=2 C=3 D=4 /opt/bin/vllm serve m -tp 4 -dp 2", 4),
    ],
)
def test_only_data_parallel_attention_divides_a_cache_past_its_heads(line, parts):
    found = llm(f"--server-args={line}", **TOY_EXPERTS)
    assert found["kv_bytes_per_sequence_per_gpu"] == 4096 * 1536 // parts
    assert found["notes"] == []


def test_what_a_server_would_refuse_is_noted():
    assert "8 heads" in llm("--tp=3")["notes"][0]
    assert "2000 positions" in llm(max_position_embeddings=2000)["notes"][0]


def test_data_parallel_ranks_have_their_own_limit_and_hold_whole_sequences():
    found = llm("--conc=64", "--server-args=vllm serve m -dp 4 -ep --max-num-seqs 8", **TOY_EXPERTS)
    assert pick(found, "tp", "running_batch") == (4, 32)
    assert found["needed_bytes_per_gpu"] - found["weight_bytes_per_gpu"] == 4096 * 2048


def test_the_ranks_of_a_dense_model_are_replicas():
    found = llm("--server-args=vllm serve m -tp 2 -dp 4")
    assert (found["tp"], "one of the 4" in found["notes"][0]) == (2, True)


def test_a_loader_leaves_the_width_to_the_checkpoint():
    declared = {"quant_method": "gptq", "bits": 8}
    assert llm("--server-args=-q gptq_marlin", quantization_config=declared)["precision"] == "int8"


def test_four_bit_weights_with_8_bit_inputs_run_at_the_8_bit_peak():
    inputs = {"num_bits": 8, "type": "float"}
    for more, tflops in (({}, 100), ({"input_activations": inputs}, 200)):
        groups = {"a": {"weights": {"num_bits": 4, "type": "int"}, **more}}
        found = llm("--peaks=theoretical", quantization_config={"config_groups": groups})
        assert found["perfmodel_breakdown"]["peak_achievable_tflops"] == tflops


def test_a_checkpoint_in_fp32_is_noted():
    assert "--precision bf16" in llm(torch_dtype="float32")["notes"][0]
