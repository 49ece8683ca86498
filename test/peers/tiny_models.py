"""Writes tiny random checkpoints in the real formats, one for each architecture: tiny_models.py FOLDER"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

CORPUS = [
    "user assistant system Human: Assistant: What is the colour of the sky? The sky is blue on a clear day.",
    "Explain why the sea is salty. Name a river, a tree and a bird. Write one short answer to the question.",
]
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "{{ '<|start|>' + message.role + '\\n' + message.content + '<|end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|start|>assistant\\n' }}{% endif %}"
)
VOCABULARY = 320


def byte_tokenizer(chat: bool) -> hf.PreTrainedTokenizerFast:
    """With `chat`, both the template and the tokenizer add a BOS token, as Llama 3's do."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<|begin|>", "<|start|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator(CORPUS, trainer)
    if chat:
        core.post_processor = processors.TemplateProcessing(single="<|begin|> $A", special_tokens=[("<|begin|>", 0)])
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<|begin|>", eos_token="<|end|>", pad_token="<|end|>"
    )
    tokenizer.chat_template = CHAT_TEMPLATE if chat else None
    return tokenizer


def word_pieces() -> list[str]:
    words = sorted({word.strip(".,?:").lower() for line in CORPUS for word in line.split()})
    letters = "abcdefghijklmnopqrstuvwxyz"
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    return list(dict.fromkeys([*specials, *".,!?'", *letters, *(f"##{letter}" for letter in letters), *words]))


def save_old_config(folder: Path, **spelling: Any) -> None:
    """Writes config.v4.json as transformers 4 did, which is how most of the hub has it."""
    config = json.loads((folder / "config.json").read_text())
    old = {key: value for key, value in config.items() if key not in ("rope_parameters", "layer_types")} | spelling
    (folder / "config.v4.json").write_text(json.dumps(old, indent=2))
    new = hf.AutoConfig.from_pretrained(folder)
    reread = type(new).from_dict(old)
    for key in ("rope_parameters", "layer_types"):
        assert getattr(reread, key, None) == getattr(new, key, None), key


def save(model: hf.PreTrainedModel, tokenizer: hf.PreTrainedTokenizerBase, folder: Path, shard: str = "1GB") -> None:
    with torch.no_grad():
        # Fresh norms are all ones and biases all zeros, which would hide a mistake in either.
        for weight in model.parameters():
            weight.add_(torch.randn(weight.shape) * 0.15)
    model.save_pretrained(folder, max_shard_size=shard)
    tokenizer.save_pretrained(folder)


def main(folder: Path) -> None:
    common: dict[str, Any] = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 2}
    decoder: dict[str, Any] = {
        **common,
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 4096,
    }
    llama3_rope: dict[str, Any] = {
        "rope_type": "llama3",
        "rope_theta": 500.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
    torch.manual_seed(0)
    llama = hf.LlamaForCausalLM(hf.LlamaConfig(**decoder, rope_parameters=llama3_rope))
    save(llama.to(torch.bfloat16), byte_tokenizer(chat=True), folder / "llama", shard="40KB")
    gpt2 = hf.GPT2LMHeadModel(hf.GPT2Config(**common, n_embd=32, n_layer=2, n_head=4, n_positions=512))
    save(gpt2.to(torch.float16), byte_tokenizer(chat=False), folder / "gpt2")
    save_old_config(folder / "llama", rope_theta=llama3_rope.pop("rope_theta"), rope_scaling=llama3_rope)

    # Every window is far shorter than the test's sequences.
    windows: dict[str, Any] = {"use_sliding_window": True, "sliding_window": 12, "max_window_layers": 1}
    qwen2 = hf.Qwen2Config(**decoder, **windows, rope_theta=900.0, tie_word_embeddings=True)
    qwen3 = hf.Qwen3Config(**decoder, head_dim=12, rope_theta=900.0)
    gemma3_rope: dict[str, Any] = {"rope_theta": 900.0, "rope_local_base_freq": 50.0}
    gemma3_rope["rope_scaling"] = {"rope_type": "linear", "factor": 2.0}
    gemma3 = hf.Gemma3TextConfig(
        **decoder, **gemma3_rope, head_dim=12, query_pre_attn_scalar=20, sliding_window=12, sliding_window_pattern=2
    )
    for name, config, spelling in [
        ("qwen2", qwen2, {"rope_theta": 900.0, "rope_scaling": None}),
        ("qwen3", qwen3, {"rope_theta": 900.0, "rope_scaling": None}),
        ("gemma3", gemma3, {**gemma3_rope, "sliding_window_pattern": 2}),
    ]:
        save(hf.AutoModelForCausalLM.from_config(config).to(torch.bfloat16), byte_tokenizer(chat=True), folder / name)
        save_old_config(folder / name, **spelling)

    pieces = word_pieces()
    tokenizer = hf.BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)})
    encoder: dict[str, Any] = {"vocab_size": len(pieces), "max_position_embeddings": 96}
    bert = hf.BertConfig(
        **encoder,
        hidden_size=16,
        intermediate_size=24,
        num_hidden_layers=2,
        num_attention_heads=2,
        id2label={0: "bad", 1: "neutral", 2: "good"},
    )
    save(hf.BertForSequenceClassification(bert), tokenizer, folder / "bert")
    distilbert = hf.DistilBertConfig(
        **encoder, dim=16, hidden_dim=24, n_layers=2, n_heads=2, id2label={0: "NEGATIVE", 1: "POSITIVE"}
    )
    save(hf.DistilBertForSequenceClassification(distilbert), tokenizer, folder / "distilbert")
    # As in the older checkpoints, there is only a list of word pieces.
    (folder / "distilbert" / "tokenizer.json").unlink()
    (folder / "distilbert" / "vocab.txt").write_text("\n".join(pieces) + "\n")

    torch.manual_seed(1)
    smollm3 = hf.SmolLM3Config(**decoder, pad_token_id=2, rope_theta=900.0, no_rope_layer_interval=2)
    # A convolution's input is wider than a layer of the cache, and no multiple of it.
    narrow: dict[str, Any] = {"hidden_size": 24, "num_attention_heads": 3, "num_key_value_heads": 1}
    layers: dict[str, Any] = {"num_hidden_layers": 3, "full_attn_idxs": [1], "block_multiple_of": 8, "conv_bias": True}
    lfm2 = hf.Lfm2Config(**(decoder | narrow | layers), rope_theta=900.0)
    for name, config in [("smollm3", smollm3), ("lfm2", lfm2)]:
        save(hf.AutoModelForCausalLM.from_config(config).to(torch.bfloat16), byte_tokenizer(chat=True), folder / name)
        save_old_config(folder / name, rope_theta=900.0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
