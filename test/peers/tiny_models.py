"""Writes tiny random checkpoints in the real formats, one for each architecture: tiny_models.py FOLDER"""

import sys
from pathlib import Path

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


def save(model: hf.PreTrainedModel, tokenizer: hf.PreTrainedTokenizerFast, folder: Path, shard: str = "1GB") -> None:
    with torch.no_grad():
        # Fresh norms are all ones and biases all zeros, which would hide a mistake in either.
        for weight in model.parameters():
            weight.add_(torch.randn(weight.shape) * 0.15)
    model.save_pretrained(folder, max_shard_size=shard)
    tokenizer.save_pretrained(folder)


def main(folder: Path) -> None:
    common = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 2}
    decoder = {
        **common,
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 4096,
    }
    llama3_rope = {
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


if __name__ == "__main__":
    main(Path(sys.argv[1]))
