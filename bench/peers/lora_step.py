"""PyTorch + PEFT's half of lora-step.ts.

It has fused attention and AdamW, no padding, logits only where they are scored, no checkpointing and no dropout.
"""

import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

import peft
import torch
import transformers as hf
from safetensors.torch import load_file

Batch = list[dict[str, Any]]
Prepared = tuple[dict[str, torch.Tensor], torch.Tensor]


def stacked(batch: Batch) -> Prepared:
    tokens = torch.tensor([row["tokens"] for row in batch])
    return {"input_ids": tokens[:, :-1]}, tokens[:, 1:].flatten()


def packed(batch: Batch) -> Prepared:
    """One row, in which transformers finds the sequences by their positions."""
    places = [(row, position) for row in batch for position in range(len(row["tokens"]) - 1)]
    scored = [index for index, (row, position) in enumerate(places) if position >= row["start"] - 1]
    inputs = {
        "input_ids": torch.tensor([[row["tokens"][position] for row, position in places]]),
        "position_ids": torch.tensor([[position for _, position in places]]),
        "logits_to_keep": torch.tensor(scored),
    }
    return inputs, torch.tensor([token for row in batch for token in row["tokens"][row["start"] :]])


def main(task: dict[str, Any]) -> None:
    # By the first line, Reins has written the adapter and the batches.
    sys.stdin.readline()
    torch.set_num_threads(task["threads"])
    folder = Path(task["folder"])
    base = hf.AutoModelForCausalLM.from_pretrained(task["model"], dtype=torch.float32, attn_implementation="sdpa")
    model = peft.get_peft_model(
        base, peft.LoraConfig(r=task["rank"], lora_alpha=task["alpha"], target_modules="all-linear")
    ).eval()
    adapter = load_file(folder / "adapter.safetensors")
    peft.set_peft_model_state_dict(model, {f"base_model.model.{name}": value for name, value in adapter.items()})
    trainable = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trainable, lr=task["learningRate"], weight_decay=0, fused=True)

    for batch in json.loads((folder / "batches.json").read_text()):
        inputs, targets = (stacked if task["name"] == "dense" else packed)(batch)
        began = time.perf_counter()
        logits = model(**inputs, use_cache=False).logits
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets)
        del logits
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trainable, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        seconds = time.perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(json.dumps({"loss": loss.item(), "seconds": seconds, "peakBytes": peak}), flush=True)
        if not sys.stdin.readline():
            break


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
