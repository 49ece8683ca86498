"""What every peer's script shares: it reads its task from a file, and prints its outcome as one line."""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

Task = dict[str, Any]

marks: list[dict[str, float]] = []


def mark(step: int) -> None:
    marks.append({"step": step, "at": time.perf_counter()})


def rows_of(task: Task) -> list[dict[str, str]]:
    return [json.loads(line) for line in Path(task["data"]).read_text().splitlines()]


def tokenizer_of(task: Task, **settings: Any) -> Any:
    """As tokenizer.json has it. AutoTokenizer would drop SmolLM2's splitting of digits, and read other tokens."""
    # stable-baselines3's side must not pay for this import.
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast.from_pretrained(task["model"], **settings)


def opening(tokenizer: Any, prompt: str) -> str:
    """The chat template, up to where the assistant speaks."""
    messages = [{"role": "user", "content": prompt}]
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)


def run(job: Callable[[Task], dict[str, Any]]) -> None:
    task = json.loads(Path(sys.argv[1]).read_text())
    torch.set_num_threads(task["threads"])
    if task.get("tf32"):
        torch.set_float32_matmul_precision("high")
    outcome = job(task)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({**outcome, "marks": marks, "peakBytes": peak}))
