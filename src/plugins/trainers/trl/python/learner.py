"""A model in training, which does as Reins says: open, adapt, and then step, read, score, decode or save until end."""

import os
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from typing import Any

import adapters
import batches
import datasets
import loading
import peft
import torch
import transformers
import trl
import weights
from decoding import Batch
from lifeline import Refusal
from team import Message, Team
from trainers import FOR_EVER, TRAINERS
from trl.models.utils import unwrap_model_for_generation
from trl.trainer.utils import disable_dropout_in_model, use_adapter

SHARDING = {"FSDP": "FSDP", "DEEPSPEED": "DeepSpeed"}


class Ended(Exception):
    pass


class Learner:
    def __init__(self, team: Team, job: Message) -> None:
        self.team, self.steps = team, 0
        self.make_trainer, make_config = TRAINERS[job["trainer"]]
        self.scores, self.is_nf4 = job["trainer"] == "reward-model", job["precision"] == "nf4"
        self.wants_shards = any(os.environ.get(f"ACCELERATE_USE_{name}") == "true" for name in SHARDING)
        if self.is_nf4 and self.wants_shards:
            raise Refusal("nf4 cannot be sharded. Leave out FSDP and DeepSpeed, or set precision=bf16.")
        # With a DeepSpeed file, Accelerate's launcher may not be told the precision.
        precision = os.environ["ACCELERATE_MIXED_PRECISION"] = os.environ["REINS_TRL_PRECISION"]
        if os.environ.get("FSDP_ACTIVATION_CHECKPOINTING") == "true":
            job["config"]["gradient_checkpointing"] = False
        # Made first, since ZeRO-3 and FSDP change how a model is loaded.
        self.config = make_config(
            output_dir=str(team.private),
            use_cpu=team.on_cpu,
            bf16=precision == "bf16",
            fp16=precision == "fp16",
            max_steps=FOR_EVER,
            optim="adamw_torch",
            lr_scheduler_type="constant",
            logging_steps=1,
            logging_nan_inf_filter=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            ddp_find_unused_parameters=False,
            **job["config"],
        )
        if self.config.deepspeed_plugin and not self.config.deepspeed_plugin.zero_stage:
            raise Refusal("DeepSpeed without ZeRO shards nothing. Set zero_stage to 1, 2 or 3, or leave DeepSpeed out.")
        # A small update to a weight in 16 bits would be rounded away. ZeRO-3 keeps its own copy in 32.
        frozen_type = torch.bfloat16 if precision == "bf16" else torch.float32
        self.trained_type = frozen_type if transformers.integrations.is_deepspeed_zero3_enabled() else torch.float32
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            job["base"], revision=job.get("revision"), trust_remote_code=False
        )
        placing = {"device_map": {"": self.config.device}} if self.is_nf4 else {}
        self.base = loading.load(job, self.trained_type if job["allWeights"] else frozen_type, self.scores, **placing)
        disable_dropout_in_model(self.base)
        self.batches: dict[int, Batch] = {}
        self.decoding = ExitStack()

    def adapt(self, order: Message) -> None:
        """TRL copies the adapter that it is given as its reference, so a resumed run's weights go in afterwards."""
        merged, start, resumed = (weights.Given(self.team, part) for part in ("merged.", "start.", "resumed."))
        adapters.merge(self.base, merged.names, merged.read, order["scale"])
        model = self.with_lora(order, start) if start.names else self.base
        unused = datasets.Dataset.from_list([{"prompt": "", "input_ids": [0], "labels": [0]}])
        self.trainer = self.make_trainer(
            model=model, args=self.config, train_dataset=unused, processing_class=self.tokenizer
        )
        self.trainer.team, self.trainer.next_step = self.team, self.next_step
        if self.wants_shards and self.trainer.accelerator.distributed_type.value not in SHARDING:
            raise Refusal("FSDP and DeepSpeed need GPUs, and there are none to use. Leave them out of the config.")
        if self.is_nf4:
            # TRL has rounded the adapter to 16 bits.
            self.set_weights(model, start)
        # Kept until the optimiser exists and can take its moments.
        self.resumed = resumed if resumed.names else None
        if self.resumed:
            self.set_weights(model, resumed)
            self.steps = int(resumed.read(weights.STEPS))
        self.is_ready = False

    def with_lora(self, order: Message, start: weights.Given) -> Any:
        has_critic = "value_head.weight" in start.names
        if has_critic:
            width = self.base.get_output_embeddings().in_features
            self.base.value_head = torch.nn.Linear(width, 1, False, self.base.device, self.base.dtype)
            self.base.base_model.register_forward_hook(self.read_values)
        lora = peft.LoraConfig(
            task_type="SEQ_CLS" if self.scores else "CAUSAL_LM",
            r=order["rank"],
            lora_alpha=order["alpha"],
            lora_dropout=order["dropout"],
            target_modules=[name.removesuffix(adapters.DOWN) for name in start.names if name.endswith(adapters.DOWN)],
            modules_to_save=["value_head"] if has_critic else None,
        )
        model = peft.get_peft_model(self.base, lora)
        self.set_weights(model, start)
        return model

    def read_values(self, _: Any, __: Any, output: Any) -> None:
        """The critic runs inside the model's own pass, where DDP, FSDP and ZeRO expect every weight to be used."""
        self.trainer.values = self.base.value_head(output.last_hidden_state)[:, :-1, 0].float()

    @torch.no_grad()
    def set_weights(self, model: Any, given: weights.Given) -> None:
        for name, weight in weights.trained_in(model).items():
            with adapters.gathered(weight):
                weight.data = weight.data.to(self.trained_type)
                weight.copy_(given.read(name))

    def say_ready(self) -> None:
        self.is_ready = True
        accelerator = self.trainer.accelerator
        device = torch.cuda.get_device_name() if accelerator.device.type == "cuda" else "the CPU"
        precision = {"no": "fp32"}.get(accelerator.mixed_precision, accelerator.mixed_precision)
        self.team.answer(
            {
                "version": trl.__version__,
                "processes": self.team.size,
                "device": device,
                "precision": "nf4" if self.is_nf4 else precision,
                "sharing": SHARDING.get(accelerator.distributed_type.value),
            }
        )

    def next_step(self) -> Message:
        if not self.is_ready:
            self.say_ready()
        self.trainer.model.eval()
        work = {name: getattr(self, name) for name in ("read", "score", "decode", "drop", "save")}
        while (order := listen(self.team))["do"] != "step":
            with torch.no_grad(), self.trainer.accelerator.autocast():
                self.team.answer(work[order["do"]](order))
        if self.resumed and self.steps:
            self.trainer.step = order
            weights.set_moments(self.trainer, self.resumed)
        self.resumed = None
        self.steps += 1
        return order

    def read(self, order: Message) -> list[Any]:
        """Each reply token's log-probability, as the trainer's own loss computes it, with its entropy and value."""

        def work(rows: list[Message]) -> list[Any]:
            model, inputs = self.trainer.model, self.trainer._prepare_inputs(batches.labelled(rows))
            with use_adapter(model, "ref") if order["byReference"] else nullcontext():
                output = model(**inputs, fused_lm_head=True)
            found = {"logProbs": output.log_probs, "entropy": output.entropy, "values": self.trainer.values}
            return [
                {name: each[row][scored].tolist() for name, each in found.items() if each is not None}
                for row, scored in enumerate(inputs["labels"][:, 1:] != batches.IGNORED)
            ]

        return self.team.spread(work, order["rows"], order["most"])

    def score(self, order: Message) -> list[Any]:
        def work(rows: list[Message]) -> list[Any]:
            inputs = self.trainer._prepare_inputs(self.trainer.collate(rows))
            return list(self.trainer.model(**inputs, use_cache=False).logits.squeeze(-1).tolist())

        return self.team.spread(work, order["rows"], order["most"])

    def decode(self, order: Message) -> list[Any]:
        trainer, recomputing = self.trainer, self.config.gradient_checkpointing_kwargs
        if not self.batches:
            # ZeRO-3 gathers the weights once, and not for each token.
            self.unwrapped = self.decoding.enter_context(
                unwrap_model_for_generation(
                    trainer.model_wrapped, trainer.accelerator, gradient_checkpointing_kwargs=recomputing
                )
            )
        if order["batch"] not in self.batches:
            self.batches[order["batch"]] = Batch(self.unwrapped, self.base)
        own = [row for row in order["rows"] if row["id"] % self.team.size == self.team.rank]
        picked = self.batches[order["batch"]].decode(own, order["active"])
        by_id = self.team.join({row["id"]: each for row, each in zip(own, picked, strict=True)})
        return [by_id[row["id"]] for row in order["rows"]]

    def drop(self, order: Message) -> None:
        self.batches.pop(order["batch"], None)
        if not self.batches:
            self.decoding.close()

    def save(self, _: Message) -> None:
        weights.save(self.trainer, self.steps)


def listen(team: Team) -> Message:
    order = team.listen()
    if order["do"] == "end":
        raise Ended
    return order


def serve(private: Path) -> None:
    team = Team(private)
    with suppress(Ended):
        learner = Learner(team, listen(team))
        team.answer(loading.describe(learner.base))
        learner.adapt(listen(team))
        learner.trainer.train()
    team.part()
