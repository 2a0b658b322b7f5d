import csv
import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import pick, run, write
from roofline_helpers import TOY, TOY_EXPERTS, TOY_LAYER_PARAMS, TOY_PARAMS, roofline, toy_model

# Where the published figure is a rounded name: what transformers builds from the same config
# (bench/model_params.py).
EXACT = {
    "Qwen3-32B": 32_762_123_264,
    "Kimi-K2.5": 1_026_408_209_408,
    "gemma-4-26B-A4B": 25_233_141_760,
    "Nemotron-3-Nano-30B-A3B": 31_577_937_344,
}


def model(*arguments, **changes):
    return roofline("model", toy_model(**changes), *arguments)


def refusal(**changes):
    return run("roofline", "model", toy_model(**changes), status=3).stderr


def test_real_models_have_their_published_sizes(shared_data):
    with (shared_data / "models/published.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 18
    for row in rows:
        found = roofline("model", shared_data / f"models/{row['name']}")
        total = EXACT.get(row["name"], int(row["published_total_params"]))
        tolerance = 1e-4 if row["name"] in EXACT else 0.02
        assert found["total_params"] == pytest.approx(total, rel=tolerance), row["name"]
        active = int(row["published_active_params"])
        assert found["active_params"] == pytest.approx(active, rel=0.06, abs=6e8), row["name"]
        if row["published_kv_bytes_per_token"]:
            assert found["kv_bytes_per_token"] == int(row["published_kv_bytes_per_token"])


@pytest.mark.parametrize("name", EXACT)
def test_real_models_have_the_sizes_that_transformers_builds(shared_data, name):
    found = roofline("model", shared_data / f"models/{name}")
    assert found["total_params"] == pytest.approx(EXACT[name], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "kv_bytes"),
    [
        ("Kimi-K2.5", 61 * 576 * 2),  # A latent, and no GQA.
        ("Qwen3-Next-80B-A3B", 12 * 2 * 2 * 256 * 2),  # Linear attention has no cache.
        ("Nemotron-3-Nano-30B-A3B", 6 * 2 * 2 * 128 * 2),
        ("Llama-3.1-70B-Instruct-FP8", 80 * 2 * 8 * 128),  # From hf_quant_config.json.
    ],
)
def test_only_attention_layers_cache(shared_data, name, kv_bytes):
    assert roofline("model", shared_data / f"models/{name}")["kv_bytes_per_token"] == kv_bytes


def test_windowed_layers_hold_only_their_window(shared_data):
    folder = shared_data / "models/gpt-oss-120b"
    found = roofline("llm", folder, "--gpu=B200", "--isl=65536", "--osl=1")
    assert found["kv_bytes_per_sequence_per_gpu"] == 2048 * 18 * (65536 + 128)


def test_dense_model():
    fields = ("total_params", "active_params", "weight_bytes", "kv_bytes_per_token")
    assert pick(model(), *fields) == (TOY_PARAMS, TOY_PARAMS, 2 * TOY_PARAMS, 4 * 2 * 256 * 2)
    assert model(tie_word_embeddings=True)["total_params"] == TOY_PARAMS - 1000 * 1024
    assert model("--kv-dtype=fp8")["kv_bytes_per_token"] == 4 * 2 * 256


def test_nested_config_lists_its_tower_apart():
    tower = {"hidden_size": 100, "intermediate_size": 400, "num_hidden_layers": 2}
    path = write("m.json", json.dumps({"text_config": TOY, "vision_config": tower}))
    assert pick(roofline("model", path), "total_params", "vision_params") == (TOY_PARAMS, 240_000)


@pytest.mark.parametrize(
    ("declared", "saved"),
    [
        ({"quant_method": "fp8"}, 4 * TOY_LAYER_PARAMS),
        ({"quant_method": "fp8", "ignored_layers": ["model.layers.0"]}, 3 * TOY_LAYER_PARAMS),
        ({"quant_method": "fp8", "ignore": ["re:.*self_attn.*"]}, 4 * 3 * 4096 * 1024),
        ({"quant_method": "mxfp4"}, 4 * TOY_LAYER_PARAMS * (2 - 17 / 32)),
    ],
)
def test_quantization_is_by_module_and_counts_scales(declared, saved):
    assert model(quantization_config=declared)["weight_bytes"] == 2 * TOY_PARAMS - saved


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "rwkv7"}, "'rwkv7', is not a known one"),
        ({"layer_types": ["hyena"] * 4}, "layer 0 is 'hyena'"),
        ({"num_kv_shared_layers": 2}, "num_kv_shared_layers"),
        ({"model_type": "gemma4_text"}, "hidden_size_per_layer_input"),
        ({"model_type": "qwen2_moe", "use_sliding_window": True}, "no layer_types"),
        ({"kv_lora_rank": 512, "sliding_window": 128}, "latent attention with a window"),
        ({"per_layer_config": {"1": {"skip": ["mlp"]}}}, "skip in its per_layer_config"),
        ({"moe_total_experts": 8}, "moe_total_experts"),
        ({"quantization_config": {"quant_method": "quip"}}, "'quip'"),
        ({"hidden_size": None}, "hidden_size"),
        ({"hidden_size": -4}, "hidden_size"),
        ({"hidden_size": "wide"}, "hidden_size"),
        ({"num_hidden_layers": 10**7}, "layers"),
    ],
)
def test_what_is_not_understood_is_named(changes, cause):
    message = refusal(**changes)
    assert cause in message
    assert "config.json" in message


def test_broken_json_is_located():
    path = write("m/config.json", '{\n"hidden_size": 4,,\n}')
    assert "line 2" in run("roofline", "model", path, status=3).stderr


def safetensors(path, tensors):
    header, offset = {}, 0
    for name, (dtype, size) in tensors.items():
        header[name] = {"dtype": dtype, "shape": [size], "data_offsets": [offset, offset + size]}
        offset += size
    text = json.dumps(header).encode()
    write(path, struct.pack("<Q", len(text)) + text)


def test_safetensors_headers_give_the_weight_bytes():
    tensors = {
        "model.layers.0.mlp.up_proj.weight": ("F8_E4M3", 4096 * 1024),
        "visual.w": ("BF16", 9),
    }
    safetensors("toy/model.safetensors", tensors)
    found = model()
    assert pick(found, "weight_bytes", "weight_bytes_source") == (4096 * 1024, "safetensors")
    assert "where its config explains" in found["notes"][0]
    write("toy/model.safetensors", struct.pack("<Q", 999) + b"{}")
    assert "model.safetensors" in refusal()


def test_only_the_files_that_an_index_names_count_and_all_must_be_there():
    shards = {f"t{n}.weight": f"model-0000{n}-of-00002.safetensors" for n in range(3)}
    write("toy/model.safetensors.index.json", json.dumps({"weight_map": shards}))
    safetensors("toy/model.fp32.safetensors", {"t0.weight": ("F32", 1000)})
    for tensor, file in shards.items():
        assert model()["weight_bytes"] == 2 * TOY_PARAMS
        safetensors(f"toy/{file}", {tensor: ("BF16", 10)})
    assert model()["weight_bytes"] == 30
    write(f"toy/{file}", "version https://git-lfs.github.com/spec/v1\n")
    assert model()["weight_bytes"] == 2 * TOY_PARAMS


@pytest.fixture
def hub(monkeypatch, tmp_path):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            found = self.path == "/org/toy/resolve/main/config.json"
            self.send_response(200 if found else 401 if "gated" in self.path else 404)
            self.end_headers()
            self.wfile.write(json.dumps(TOY).encode() if found else b"no")

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_HUB_DISABLE_IMPLICIT_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield requests
    server.shutdown()
    server.server_close()


def test_a_hub_name_fetches_small_files_and_then_works_offline(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    assert roofline("model", "org/toy")["total_params"] == TOY_PARAMS
    assert all(path.endswith(".json") and token == "Bearer hf_secret" for path, token in hub)
    assert len(set(hub)) == len(hub)
    hub.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert roofline("model", "org/toy")["total_params"] == TOY_PARAMS
    assert "no cache" in run("roofline", "model", "org/other", status=3).stderr
    assert hub == []


def test_the_hubs_own_cache_is_read(hub):
    write("hf/hub/models--org--cached/refs/main", "abc123")
    toy_model("hf/hub/models--org--cached/snapshots/abc123", num_hidden_layers=7)
    write("hf/hub/models--org--cached/.no_exist/abc123/hf_quant_config.json", "")
    assert (roofline("model", "org/cached")["layers"], hub) == (7, [])
    found = roofline("model", "hf/hub/models--org--cached/snapshots/abc123")
    assert found["model_id"] == "org/cached"


def test_a_gated_model_asks_for_a_token(hub):
    assert "HF_TOKEN" in run("roofline", "model", "org/gated", status=3).stderr


@pytest.mark.parametrize("key", ["compression_config", "quantization"])
def test_other_homes_of_quantization(key):
    assert model(**{key: {"bits": 8}})["weight_bytes"] == 2 * TOY_PARAMS - 4 * TOY_LAYER_PARAMS


def test_a_left_out_head_size_is_the_familys_own():
    assert model(model_type="gemma3_text")["kv_bytes_per_token"] == 4 * 2 * 2 * 256 * 2


def test_layers_as_newer_transformers_saves_them(shared_data):
    config = json.loads((shared_data / "models/Nemotron-3-Nano-30B-A3B/config.json").read_text())
    names = {"M": "linear_attention", "E": "moe", "*": "full_attention"}
    config["layers_block_type"] = [names[c] for c in config.pop("hybrid_override_pattern")]
    del config["num_hidden_layers"]
    found = roofline("model", write("m.json", json.dumps(config)))
    assert found["total_params"] == EXACT["Nemotron-3-Nano-30B-A3B"]


GATE = 4096 * 1024
INT4 = {"quant_method": "gptq", "bits": 4}


@pytest.mark.parametrize(
    ("declared", "base", "more_bytes"),
    [
        ({**INT4, "dynamic": {r"-:.*\.0\..*gate_proj": {}}}, INT4, 1.5 * GATE),
        ({**INT4, "dynamic": {r"+:.*\.0\..*gate_proj": {"bits": 8}}}, INT4, 0.5 * GATE),
        (
            {
                "quant_algo": "MIXED_PRECISION",
                "quantized_layers": {"model.layers.0.mlp.gate_proj": {"quant_algo": "FP8"}},
            },
            {},
            -GATE,
        ),
        (
            {
                "quant_method": "compressed-tensors",
                "kv_cache_scheme": {"num_bits": 8},
                "config_groups": {"a": {"targets": ["LlamaAttention"]}},
            },
            {},
            0,
        ),
        (
            {
                "quant_method": "quark",
                "global_quant_config": {"weight": [{"dtype": "fp8_e4m3"}, {"dtype": "int4"}]},
            },
            {"quant_method": "quark", "global_quant_config": {"weight": {"dtype": "int4"}}},
            0,
        ),
    ],
)
def test_quantization_by_exception(declared, base, more_bytes):
    sizes = [model(quantization_config=one)["weight_bytes"] for one in (declared, base)]
    assert sizes[0] - sizes[1] == more_bytes


def kinds(**changes):
    return {block["kind"]: block["count"] for block in model(**changes)["blocks"]}


@pytest.mark.parametrize(
    ("changes", "kind", "count"),
    [
        # The defaults are those of the configuration classes in transformers 5.
        ({"model_type": "starcoder2"}, "embedding", None),
        ({"model_type": "smollm3"}, "embedding", None),
        ({"model_type": "olmo3"}, "sliding attention (4096)", 3),
        ({"model_type": "mistral"}, "sliding attention (4096)", 4),
        ({"model_type": "mistral", "sliding_window": None}, "attention", 4),
        ({"model_type": "qwen2", "sliding_window": 9, "max_window_layers": 0}, "attention", 4),
        ({"model_type": "llama4_text", "num_experts_per_tok": 1}, "chunked attention (8192)", 3),
        ({"attention_chunk_size": 9, "no_rope_layers": [1, 0, 0, 0]}, "attention", 3),
        ({"model_type": "qwen2_moe", "num_experts_per_tok": 4}, "experts (4 of 60, and shared)", 4),
    ],
)
def test_a_left_out_key_has_its_familys_default(changes, kind, count):
    assert kinds(**changes).get(kind) == count


def test_gemma_4_as_newer_transformers_saves_it(shared_data):
    folder = shared_data / "models/gemma-4-26B-A4B"
    config = json.loads((folder / "config.json").read_text())["text_config"]
    full = {
        "head_dim": config.pop("global_head_dim"),
        "num_key_value_heads": config.pop("num_global_key_value_heads"),
    }
    config["per_layer_config"] = {f"{layer:02}": full for layer in range(5, 30, 6)}
    found = roofline("model", write("m.json", json.dumps(config)))
    assert found["total_params"] == pytest.approx(EXACT["gemma-4-26B-A4B"], rel=1e-4)
    assert found["kv_bytes_per_token"] == 2 * 2 * (25 * 8 * 256 + 5 * 2 * 512)


def test_blocks_add_up_to_the_whole():
    assert sum(block["params"] for block in model()["blocks"]) == TOY_PARAMS


def test_a_four_bit_cache_has_scales():
    assert model("--kv-dtype=nvfp4")["kv_bytes_per_token"] == 4 * 2 * 256 * (8 + 1) / 16


def in_fp8(*targets):
    group = {"weights": {"num_bits": 8, "type": "float"}, "targets": targets}
    return {"quant_method": "compressed-tensors", "config_groups": {"a": group}}


EXPERTS = 4 * 8 * 3 * GATE
ATTENTION = 4 * (TOY_LAYER_PARAMS - 3 * GATE)


@pytest.mark.parametrize(
    ("declared", "saved"),
    [
        (in_fp8(r"re:.*block_sparse_moe\.experts\.\d+\.(w1|w2|w3)$"), EXPERTS),
        (in_fp8(r"re:model\.language_model\.layers\.\d+\.self_attn.*"), ATTENTION),
        (in_fp8("model.layers.0.block_sparse_moe.experts.0.w1"), 8 * GATE),
        (in_fp8("backbone.layers.0.mixer.experts*"), 8 * 3 * GATE),
        ({"quant_method": "w4afp8"}, EXPERTS * (1.5 - 2 / 128) + ATTENTION),
        ({"quant_algo": "W4A8_NVFP4_FP8"}, (EXPERTS + ATTENTION) * (1.5 - 1 / 16)),
    ],
)
def test_modules_and_methods_as_checkpoints_spell_them(declared, saved):
    sizes = [
        model(quantization_config=one, **TOY_EXPERTS)["weight_bytes"] for one in ({}, declared)
    ]
    assert sizes[0] - sizes[1] == saved


def test_a_diffusion_model_follows_its_precision(shared_data):
    folder = shared_data / "models/FLUX.1-schnell"
    found = roofline("model", folder, "--precision=fp8")
    assert found["weight_bytes"] == found["total_params"]
    config = json.loads((folder / "config.json").read_text())
    config["quantization_config"] = {"quant_method": "bitsandbytes", "load_in_8bit": True}
    found = roofline("model", write("m.json", json.dumps(config)))
    assert found["weight_bytes"] == found["total_params"]


def test_a_snapshot_with_only_a_tokenizer_is_no_model(hub, monkeypatch):
    write("hf/hub/models--org--toy/snapshots/main/tokenizer.json", "{}")
    monkeypatch.setenv("TRANSFORMERS_OFFLINE", "1")
    assert "TRANSFORMERS_OFFLINE is set" in run("roofline", "model", "org/toy", status=3).stderr
