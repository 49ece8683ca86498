"""Loads what Reins exported, as the export command says to, and prints the logits: exported.py TOKENS FOLDER..."""

import json
import sys
from pathlib import Path
from typing import Any

import peft
import torch
import transformers as hf


def load(folder: Path) -> Any:
    adapter = folder / "adapter_config.json"
    if adapter.exists():
        if json.loads(adapter.read_text())["task_type"] == "CAUSAL_LM":
            return peft.AutoPeftModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        return peft.AutoPeftModelForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, num_labels=1, pad_token_id=None
        )
    hf.AutoTokenizer.from_pretrained(folder)
    model, report = getattr(hf, hf.AutoConfig.from_pretrained(folder).architectures[0]).from_pretrained(
        folder, output_loading_info=True
    )
    assert not report["missing_keys"] and not report["unexpected_keys"], report
    return model


def last_logits(folder: Path, tokens: list[int]) -> list[float]:
    """A language model's after the last token, or a reward model's one score."""
    with torch.no_grad():
        logits = load(folder).eval()(torch.tensor([tokens])).logits
    return list(logits.flatten(0, -2)[-1].tolist())


if __name__ == "__main__":
    print(json.dumps([last_logits(Path(folder), json.loads(sys.argv[1])) for folder in sys.argv[2:]]))
