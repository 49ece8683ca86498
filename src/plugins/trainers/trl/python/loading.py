"""Loads a model from the hub or a folder, and says what Reins needs to know of it."""

import sys
from importlib.util import find_spec
from typing import Any

import torch
import transformers
from lifeline import Refusal
from team import Message
from transformers.pytorch_utils import Conv1D

# For a model that states no limit.
ENDLESS = 10**9


def load(order: Message, dtype: torch.dtype, scores: bool = False, **placing: Any) -> Any:
    source = {"pretrained_model_name_or_path": order["base"], "revision": order.get("revision"), "dtype": dtype}
    if order.get("precision") == "nf4":
        if not find_spec("bitsandbytes"):
            raise Refusal(f"nf4 needs bitsandbytes. Run: {sys.executable} -m pip install bitsandbytes")
        source["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True, bnb_4bit_compute_dtype=dtype
        )
    # Unless this is said, transformers asks on the input, which is Reins's lifeline.
    source["trust_remote_code"] = False
    kind = transformers.AutoModelForSequenceClassification if scores else transformers.AutoModelForCausalLM
    model, found = kind.from_pretrained(
        **source, **placing, **({"num_labels": 1} if scores else {}), output_loading_info=True
    )
    for layer in model.modules():
        if hasattr(layer, "support_avx512bf16_for_cpu"):
            # After one pass with no gradient, bitsandbytes would repack the layer in a form that has no backward pass.
            layer.support_avx512bf16_for_cpu = False
    if missing := set(found["missing_keys"]) - {"score.weight"}:
        raise Refusal(f"{order['base']} has no tensor {min(missing)}. Check that its files are complete.")
    return model


def describe(model: Any) -> Message:
    # A model that also sees has layers that text never reaches.
    in_decoder = set(model.get_decoder().modules()) - {model.get_output_embeddings()}
    layers = {
        name: [layer.nf, layer.nx] if isinstance(layer, Conv1D) else [layer.out_features, layer.in_features]
        for name, layer in model.named_modules()
        if isinstance(layer, torch.nn.Linear | Conv1D) and layer in in_decoder and name != "score"
    }
    text = model.config.get_text_config()
    head = model.score if hasattr(model, "score") else model.get_output_embeddings()
    heads = getattr(text, "num_attention_heads", None) or 1
    head_size = getattr(text, "head_dim", None) or text.hidden_size // heads
    key_width = head_size * (getattr(text, "num_key_value_heads", None) or heads)
    return {
        "layers": layers,
        "width": head.in_features,
        "maxTokens": getattr(text, "max_position_embeddings", None) or ENDLESS,
        "tokenBytes": 2 * text.num_hidden_layers * key_width * model.dtype.itemsize,
    }
