"""transformers' side of the sample case."""

from typing import Any

import torch
import transformers as hf
from side import Task, mark, opening, run, tokenizer_of


def main(task: Task) -> dict[str, Any]:
    tokenizer = tokenizer_of(task, padding_side="left")
    model = hf.AutoModelForCausalLM.from_pretrained(
        task["model"], dtype=torch.float32, attn_implementation=task["attention"]
    ).to(task["device"])
    stop = tokenizer.eos_token_id
    texts = [opening(tokenizer, prompt) for prompt in task["prompts"]]
    replies: list[list[int]] = []
    for start in range(0, len(texts), task["batch"]):
        inputs = tokenizer(
            texts[start : start + task["batch"]], padding=True, add_special_tokens=False, return_tensors="pt"
        ).to(task["device"])
        with torch.inference_mode():
            whole = model.generate(
                **inputs,
                do_sample=False,
                max_new_tokens=task["maxTokens"],
                eos_token_id=stop,
                pad_token_id=stop,
                cache_implementation=task["cache"],
            )
        for tokens in whole[:, inputs["input_ids"].shape[1] :].tolist():
            replies.append(tokens[: tokens.index(stop) + 1] if stop in tokens else tokens)
        mark(sum(map(len, replies)))
    return {"replies": replies}


if __name__ == "__main__":
    run(main)
