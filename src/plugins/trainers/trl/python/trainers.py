"""TRL's trainers, with their losses and their loop, taking each batch and step size from Reins."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import batches
import torch
import transformers
import trl
from batches import Inputs
from lifeline import Refusal
from team import Message, Team

# Reins ends the run, so the loop must not.
FOR_EVER = 10**9


class Led(transformers.Trainer):
    team: Team
    # Does whatever else Reins asks, and returns the next step.
    next_step: Callable[[], Message]
    collate: Callable[[list[Message]], Inputs]
    # The critic's, from the latest pass.
    values: torch.Tensor | None = None
    _metrics: dict[str, dict[str, list[float]]]
    # The loop sets this only once it has a batch, and resuming under DeepSpeed takes a step before that.
    current_gradient_accumulation_steps = 1

    def get_train_dataloader(self) -> Any:
        return range(FOR_EVER)

    def get_batch_samples(self, *_: Any, **__: Any) -> tuple[list[Any], None]:
        self.step = self.next_step()
        return [{}], None

    def _prepare_dataset(self, dataset: Any, *_: Any, **__: Any) -> Any:
        return dataset

    def _prepare_inputs(self, inputs: Any) -> Any:
        return transformers.Trainer._prepare_inputs(self, inputs)

    def training_step(self, model: Any, *_: Any, **__: Any) -> torch.Tensor:
        """Weighs each pass by its rows, so the gradient is the same however many processes share the batch."""
        rows = sorted(self.step["rows"], key=lambda row: -max(len(side["tokens"]) for side in row["sides"]))
        torch.manual_seed(self.step["seed"] + self.team.rank)
        for group in self.optimizer.param_groups:
            group["lr"] = self.step["learningRate"]
        self.measured: dict[str, float] = defaultdict(float)
        losses, left = [], len(rows)
        for own, counts, count in self.team.deal(rows, self.step["most"]):
            left -= count
            # DeepSpeed updates the weights in the backward pass that has this set.
            self.accelerator.sync_gradients = left == 0
            self.share = self.team.size * sum(row["weight"] for row in own) if counts else 0
            losses.append(transformers.Trainer.training_step(self, model, self.collate(own)))
            for name, values in self._metrics["train"].items():
                self.measured[name] += values[-1] * count / len(rows)
            self._metrics["train"].clear()
        return torch.stack(losses).sum()

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        return self.share * super().compute_loss(model, inputs)

    def log(self, logs: dict[str, float], *_: Any, **__: Any) -> None:
        for name, value in logs.items():
            # In fp16 a gradient that overflows is skipped, and the next is scaled down.
            if not math.isfinite(value) and not (name == "grad_norm" and self.args.fp16):
                raise Refusal(f"{name} became {value}. Train again with a lower learningRate.")
        self.team.answer({name: value for name, value in (self.measured | logs).items() if math.isfinite(value)})


class Sft(Led, trl.SFTTrainer):
    collate = staticmethod(batches.labelled)


class Dpo(Led, trl.DPOTrainer):
    collate = staticmethod(batches.pairs)


class Grpo(Led, trl.GRPOTrainer):
    collate = staticmethod(batches.episodes)

    def __init__(self, **arguments: Any) -> None:
        super().__init__(reward_funcs=scored_by_reins, **arguments)


class Sloped(Grpo):
    """For a loss that Reins works out. GRPO's trainer brings the reference and the head for log-probabilities."""

    collate = staticmethod(batches.sloped)

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        slopes = inputs.pop("slopes")
        found = {"logProbs": model(**inputs, fused_lm_head=True).log_probs, "values": self.values}
        return self.share * sum((found[name] * slope).sum() for name, slope in slopes.items()) / len(inputs["labels"])


def scored_by_reins(**_: Any) -> list[float | None]:
    raise AssertionError("Reins plays and scores the episodes, so TRL has none to score.")


class Reward(Led, trl.RewardTrainer):
    def collate(self, rows: list[Message]) -> Inputs:
        """The head reads the last token that is not padding, so the padding must differ from every last token."""
        last = {side["tokens"][-1] for side in batches.sides_of(rows)}
        filler = min(set(range(len(last) + 1)) - last)
        self.model.config.pad_token_id = self.model.config.get_text_config().pad_token_id = filler
        rated = {"targets": torch.tensor([float(row["target"]) for row in rows])} if "target" in rows[0] else {}
        return batches.text(rows, filler) | rated

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        """TRL learns only from pairs. A rating is the target of a cross-entropy, as in Reins."""
        targets = inputs.pop("targets", None)
        if targets is None:
            return super().compute_loss(model, inputs)
        logits = model(**inputs, use_cache=False).logits.squeeze(-1).float()
        agreement = self.accelerator.gather((1 + torch.sign(logits.detach() * (targets - 0.5))) / 2)
        self._metrics["train"]["accuracy"].append(agreement.mean().item())
        return self.share * torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)


TRAINERS: dict[str, tuple[Any, Any]] = {
    "sft": (Sft, trl.SFTConfig),
    "dpo": (Dpo, trl.DPOConfig),
    "grpo": (Grpo, trl.GRPOConfig),
    "sloped": (Sloped, trl.GRPOConfig),
    "reward-model": (Reward, trl.RewardConfig),
}
