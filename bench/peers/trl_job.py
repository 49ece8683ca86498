"""TRL's side of the sft, dpo and grpo cases: SDPA, fused AdamW, and no checkpointing, dropout or logging."""

import re
from pathlib import Path
from typing import Any

import peft
import torch
import transformers as hf
import trl
from datasets import Dataset
from safetensors.torch import load_file
from side import Task, mark, opening, rows_of, run, tokenizer_of


class Steps(hf.TrainerCallback):
    """Keeps each update's time and loss, which is the sum of its passes'."""

    def __init__(self) -> None:
        self.passes: list[torch.Tensor] = []
        self.losses: list[float] = []

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.losses.append(torch.stack(self.passes).sum().item())
        self.passes.clear()
        mark(state.global_step)


def settings(task: Task, rows_per_step: int) -> dict[str, Any]:
    on_cpu = task["device"] == "cpu"
    # Passes of a few rows save padding on a CPU, but would leave a GPU idle.
    at_once = task["microBatch"] if on_cpu else task.get("gpuMicroBatch", rows_per_step)
    return {
        "output_dir": task["folder"],
        "max_steps": len(task["order"]),
        "per_device_train_batch_size": at_once,
        "gradient_accumulation_steps": rows_per_step // at_once,
        "learning_rate": task["learningRate"],
        "lr_scheduler_type": task["schedule"],
        "weight_decay": task["weightDecay"],
        "max_grad_norm": task["maxGradNorm"],
        "optim": "adamw_torch_fused",
        "bf16": task.get("bf16", False),
        "torch_compile": task.get("compile", False),
        "gradient_checkpointing": False,
        "use_cpu": on_cpu,
        "dataloader_pin_memory": not on_cpu,
        "seed": task["seed"],
        "logging_strategy": "no",
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
    }


def trained(kind: Any, task: Task, tokenizer: Any, order: list[int] | None = None, **arguments: Any) -> list[float]:
    """Trains from Reins's starting adapter, on the rows that `order` names, and returns each step's loss."""
    steps = Steps()

    class Trainer(kind):
        def _get_train_sampler(self, *given: Any) -> Any:
            return order or super()._get_train_sampler(*given)

        def training_step(self, *given: Any, **named: Any) -> torch.Tensor:
            steps.passes.append(super().training_step(*given, **named))
            return steps.passes[-1]

    model = hf.AutoModelForCausalLM.from_pretrained(
        task["model"], dtype=torch.float32, attn_implementation=task.get("attention", "sdpa")
    )
    lora = peft.LoraConfig(r=task["rank"], lora_alpha=task["alpha"], target_modules="all-linear", task_type="CAUSAL_LM")
    trainer = Trainer(model, processing_class=tokenizer, peft_config=lora, callbacks=[steps], **arguments)
    drawn = load_file(Path(task["adapter"]) / "adapter_model.safetensors")
    start = {name: value if "lora_A" in name else torch.zeros_like(value) for name, value in drawn.items()}
    peft.set_peft_model_state_dict(trainer.model, start)
    trainer.train()
    trainer.model.save_pretrained(task["folder"])
    return steps.losses


def on_rows(kind: Any, config: Any, task: Task, tokenizer: Any, **own: Any) -> dict[str, Any]:
    # Given as text, a reply ends on its stop token, as in Reins, and not on what the template puts after that.
    rows = [{**row, "prompt": opening(tokenizer, row["prompt"])} for row in rows_of(task)]
    args = config(**settings(task, task["batchSize"]), max_length=task["maxLength"], **own)
    # Rows of like length share a pass. The rows of each update stay the same.
    order = [at for batch in task["order"] for at in sorted(batch, key=lambda at: len("".join(rows[at].values())))]
    return {"losses": trained(kind, task, tokenizer, order, args=args, train_dataset=Dataset.from_list(rows))}


def sft(task: Task, tokenizer: Any) -> dict[str, Any]:
    # TRL refuses a limit that it would not enforce. No row comes near it.
    task = {**task, "maxLength": None} if task["paddingFree"] else task
    return on_rows(trl.SFTTrainer, trl.SFTConfig, task, tokenizer, padding_free=task["paddingFree"])


def dpo(task: Task, tokenizer: Any) -> dict[str, Any]:
    own = {"beta": task["beta"], "precompute_ref_log_probs": task["precompute"]}
    return on_rows(trl.DPOTrainer, trl.DPOConfig, task, tokenizer, **own)


def grpo(task: Task, tokenizer: Any) -> dict[str, Any]:
    rounds: dict[str, list[Any]] = {"prompts": [], "lengths": [], "flatGroups": []}
    size = task["samples"]

    def vowels(prompts: list[Any], completions: list[Any], completion_ids: list[Any], **_: Any) -> list[float]:
        texts = [completion[0]["content"] for completion in completions]
        rewards = [len(re.findall("[aeiou]", text)) / max(1, len(text)) for text in texts]
        groups = [rewards[start : start + size] for start in range(0, len(rewards), size)]
        rounds["prompts"].append([prompt[0]["content"] for prompt in prompts])
        rounds["lengths"].append(sum(map(len, completion_ids)) / len(completion_ids))
        rounds["flatGroups"].append(sum(len(set(group)) == 1 for group in groups) / len(groups))
        return rewards

    rows = rows_of(task)
    asked = [{"prompt": [{"role": "user", "content": rows[at]["prompt"]}]} for batch in task["order"] for at in batch]
    args = trl.GRPOConfig(
        **settings(task, task["prompts"] * size),
        num_generations=size,
        max_completion_length=task["maxTokens"],
        temperature=task["temperature"],
        beta=task["beta"],
        shuffle_dataset=False,
        cache_implementation=task["cache"],
        use_transformers_continuous_batching=task.get("continuous", False),
    )
    trained(trl.GRPOTrainer, task, tokenizer, args=args, train_dataset=Dataset.from_list(asked), reward_funcs=vowels)
    return rounds


def main(task: Task) -> dict[str, Any]:
    job = {"sft": sft, "dpo": dpo, "grpo": grpo}[task["trainer"]]
    return job(task, tokenizer_of(task))


if __name__ == "__main__":
    run(main)
