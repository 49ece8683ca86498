"""Moves trained weights and AdamW's moments in and out, under Reins' names, however they are sharded.

They go one tensor at a time, since all of a large model's would not fit in a host's memory once for each rank.
"""

import json
import math
import os
import re
from collections.abc import Iterator
from typing import Any

import torch
from safetensors import safe_open
from team import Team
from torch.distributed.fsdp import FSDPModule
from torch.distributed.tensor import DTensor, distribute_tensor

GIVEN, SAVED = "given.safetensors", "saved.safetensors"
MOMENTS = {"optimiser.mean.": "exp_avg", "optimiser.square.": "exp_avg_sq"}
STEPS = "optimiser.steps"
WRAPPING = re.compile(r"base_model\.model\.|(default|modules_to_save|_checkpoint_wrapped_module|_orig_mod)\.")


class Given:
    """Those of Reins' tensors whose names have a prefix. Only rank 0 has the file, so every rank has to read each."""

    def __init__(self, team: Team, prefix: str) -> None:
        self.team, self.prefix = team, prefix
        self.file: Any = safe_open(team.private / GIVEN, "pt") if team.rank == 0 else None
        names: list[str] = team.from_first(lambda: self.file.keys())
        self.names = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]

    def read(self, name: str) -> torch.Tensor:
        return self.team.from_first(lambda: self.file.get_tensor(self.prefix + name))


def trained_in(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """The adapter or, if there is none, every weight."""
    # After a pass with no gradient, FSDP leaves gathered copies where the optimiser's own weights belong.
    for module in model.modules():
        if isinstance(module, FSDPModule):
            module.reshard()
    is_lora = hasattr(model, "peft_config")
    return {
        WRAPPING.sub("", name): each for name, each in model.named_parameters() if ".default." in name or not is_lora
    }


def whole(tensor: torch.Tensor) -> torch.Tensor:
    full = tensor.full_tensor() if isinstance(tensor, DTensor) else tensor
    return full.detach().to("cpu", torch.float32, copy=True).contiguous()


def shaped_like(weight: torch.Tensor, full: torch.Tensor) -> torch.Tensor:
    if isinstance(weight, DTensor):
        return distribute_tensor(full.to(weight.dtype), weight.device_mesh, weight.placements).to(weight.device)
    return full.to(weight.device, weight.dtype, copy=True)


def set_moments(trainer: Any, saved: Given) -> None:
    """Once the trainer has its first batch."""
    steps = saved.read(STEPS).reshape(())
    if trainer.is_deepspeed_enabled:
        set_deepspeed_moments(trainer, saved, steps)
        return
    for name, weight in trained_in(trainer.model).items():
        moments = {key: shaped_like(weight, saved.read(prefix + name)) for prefix, key in MOMENTS.items()}
        trainer.optimizer.state[weight] = moments | {"step": steps.clone()}


def set_deepspeed_moments(trainer: Any, saved: Given, steps: torch.Tensor) -> None:
    from deepspeed.utils import safe_set_full_optimizer_state

    # DeepSpeed makes room for the moments in its first update, so it takes one that moves nothing.
    trainer.step = trainer.step | {"learningRate": 0.0}
    trainer.training_step(trainer.model_wrapped)
    for name, weight in trained_in(trainer.model).items():
        for prefix, key in MOMENTS.items():
            safe_set_full_optimizer_state(weight, saved.read(prefix + name).to(trainer.accelerator.device), key)
    for state in trainer.model_wrapped.optimizer.optimizer.state.values():
        state["step"] = state["step"] * 0 + int(steps)


def save(trainer: Any, steps: int) -> None:
    """Writes a safetensors file as the tensors come. Every rank has to take part."""
    trained = trained_in(trainer.model)
    shapes: dict[str, list[int]] = {STEPS: []}
    for name, weight in trained.items():
        # ZeRO-3 leaves a weight empty, and notes its shape.
        shapes |= {prefix + name: list(getattr(weight, "ds_shape", weight.shape)) for prefix in ("", *MOMENTS)}
    header, end = {}, 0
    for name, shape in shapes.items():
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [end, end := end + 4 * math.prod(shape)]}
    text = json.dumps(header).encode()
    with open(trainer.team.private / SAVED if trainer.team.rank == 0 else os.devnull, "wb") as file:
        file.write(len(text).to_bytes(8, "little") + text + torch.tensor(float(steps)).numpy().tobytes())
        for weight in trained.values():
            for tensor in with_moments(trainer, weight, steps):
                file.write(tensor.numpy().data)


def with_moments(trainer: Any, weight: torch.Tensor, steps: int) -> Iterator[torch.Tensor]:
    if trainer.is_deepspeed_enabled:
        from deepspeed.utils import safe_get_full_fp32_param, safe_get_full_optimizer_state

        full = whole(safe_get_full_fp32_param(weight))
        moments = {key: safe_get_full_optimizer_state(weight, key) for key in MOMENTS.values() if steps}
    else:
        full, moments = whole(weight), trainer.optimizer.state.get(weight, {})
    yield full
    for key in MOMENTS.values():
        yield whole(moments[key]) if moments else torch.zeros_like(full)
