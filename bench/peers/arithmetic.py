"""Measures this machine's fp32 matmul peak, and counts the FLOPs that a step of the sft case cannot do without."""

import time
from typing import Any

import torch
import transformers as hf
from side import Task, opening, rows_of, run, tokenizer_of


def peak(device: str) -> float:
    """The best rate of any size, in PyTorch or NumPy, which have different matrix libraries."""
    best = 0.0
    for size in (1024, 2048) if device == "cpu" else (4096, 8192):
        square = torch.randn(size, size, device=device)
        for matrix in (square, square.numpy()) if device == "cpu" else (square,):
            for _ in range(8):
                began = time.perf_counter()
                # Reading a value waits for a GPU.
                float((matrix @ matrix)[0, 0])
                best = max(best, 2 * size**3 / (time.perf_counter() - began))
    return best


def flops(task: Task) -> float:
    """Padding does not count, a start that rows of a batch share counts once, and logits count only where scored."""
    tokenizer = tokenizer_of(task)
    config = hf.AutoConfig.from_pretrained(task["model"])
    with torch.device("meta"):
        body = hf.AutoModel.from_config(config)
    shapes = [weight.shape for name, weight in body.named_parameters() if weight.ndim == 2 and "embed" not in name]
    # A frozen matrix is used forward and backward. An adapter's also gets a gradient.
    per_token = sum(4 * outputs * inputs + 6 * task["rank"] * (outputs + inputs) for outputs, inputs in shapes)
    per_attended = 12 * config.hidden_size * config.num_hidden_layers
    per_scored = 4 * config.hidden_size * config.vocab_size

    rows = rows_of(task)
    total = 0
    for batch in task["order"]:
        read: set[tuple[int, ...]] = set()
        for row in (rows[at] for at in batch):
            prompt = opening(tokenizer, row["prompt"])
            tokens = tokenizer.encode(prompt + row["completion"] + tokenizer.eos_token)
            read.update(tuple(tokens[:end]) for end in range(1, len(tokens)))
            total += per_scored * (len(tokens) - len(tokenizer.encode(prompt)))
        total += sum(per_token + per_attended * len(context) for context in read)
    return total / len(task["order"])


def main(task: Task) -> dict[str, Any]:
    return {"peak": peak(task["device"]), "flops": flops(task)}


if __name__ == "__main__":
    run(main)
