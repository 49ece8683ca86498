"""The mean loss of a reply's token, for a model in fp32 and then with each adapter, by PEFT."""

from typing import Any

import torch
from peft import PeftModel
from side import Task, opening, rows_of, run, tokenizer_of
from transformers import AutoModelForCausalLM


@torch.inference_mode()
def loss_of(model: Any, tokenizer: Any, rows: list[dict[str, str]]) -> float:
    total, count = 0.0, 0
    for row in rows:
        prompt, reply = (
            tokenizer(text, add_special_tokens=False).input_ids
            for text in (opening(tokenizer, row["prompt"]), row["completion"] + tokenizer.eos_token)
        )
        labels = torch.tensor([[-100] * len(prompt) + reply])
        total += len(reply) * model(torch.tensor([prompt + reply]), labels=labels).loss.item()
        count += len(reply)
    return total / count


def main(task: Task) -> dict[str, Any]:
    tokenizer, rows = tokenizer_of(task), rows_of(task)
    losses = []
    for adapter in [None, *task["adapters"]]:
        model = AutoModelForCausalLM.from_pretrained(task["model"], dtype=torch.float32)
        losses.append(loss_of(PeftModel.from_pretrained(model, adapter) if adapter else model, tokenizer, rows))
    return {"losses": losses}


if __name__ == "__main__":
    run(main)
