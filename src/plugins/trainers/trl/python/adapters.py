"""Puts what a run has learned on a loaded model: for one call at a time, or for good."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
import transformers
from lifeline import Refusal
from safetensors.torch import load_file
from team import Message
from transformers.pytorch_utils import Conv1D

DOWN, UP = ".lora_A.weight", ".lora_B.weight"
HEADS = ("score.weight", "value_head.weight")
MOST_KEPT = 8


def is_replacement(name: str) -> bool:
    return not name.endswith((DOWN, UP)) and name not in HEADS


def weight_named(model: Any, name: str) -> Any:
    try:
        weight = model.get_parameter(name)
    except AttributeError as error:
        raise Refusal(f"The run has the tensor {name}, which its model lacks here. Check the model.") from error
    if hasattr(weight, "quant_state"):
        raise Refusal("The run changed its model's own weights, which nf4 cannot hold. Choose another precision.")
    return weight


@torch.no_grad()
def merge(model: Any, names: list[str], read: Callable[[str], torch.Tensor], scale: float) -> None:
    """Every rank has to take part."""
    for name in filter(is_replacement, names):
        with gathered(weight := weight_named(model, name)):
            weight.copy_(read(name))
    for layer in [name.removesuffix(DOWN) for name in names if name.endswith(DOWN)]:
        change = scale * read(layer + UP) @ read(layer + DOWN)
        with gathered(weight := weight_named(model, f"{layer}.weight")):
            weight.add_((change.T if isinstance(model.get_submodule(layer), Conv1D) else change).to(weight.device))


def gathered(weight: torch.Tensor) -> Any:
    if not transformers.integrations.is_deepspeed_zero3_enabled():
        return nullcontext()
    import deepspeed

    return deepspeed.zero.GatheredParameters([weight], modifier_rank=0)


class Switch:
    """Holds several adapters beside one base, of which one at a time applies."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.kept: dict[str, dict[str, torch.Tensor]] = {}
        self.hooked: set[str] = set()
        self.file: str | None = None
        self.tensors: dict[str, torch.Tensor] = {}
        self.originals: dict[str, torch.Tensor] = {}
        self.scale = 1.0

    def use(self, adapter: Message | None) -> None:
        file = adapter["file"] if adapter else None
        if file == self.file:
            return
        for name, original in self.originals.items():
            self.model.get_parameter(name).data = original
        self.file, self.tensors, self.originals = file, {}, {}
        if not adapter or not file:
            return
        self.tensors, self.scale = self.kept.pop(file, {}) or self.read(file), adapter["scale"]
        self.kept = dict([*self.kept.items(), (file, self.tensors)][-MOST_KEPT:])
        for name in filter(is_replacement, self.tensors):
            weight = self.model.get_parameter(name)
            self.originals.setdefault(name, weight.data)
            weight.data = self.tensors[name]

    def read(self, file: str) -> dict[str, torch.Tensor]:
        tensors: dict[str, torch.Tensor] = load_file(file)
        if any(map(is_replacement, tensors)):
            # Each of these is as large as the base.
            self.kept = {name: each for name, each in self.kept.items() if not any(map(is_replacement, each))}
        for name, tensor in tensors.items():
            layer = name.removesuffix(DOWN).removesuffix(UP)
            if is_replacement(name):
                tensors[name] = tensor.to(weight_named(self.model, name).data)
            elif name not in HEADS:
                module = self.model.get_submodule(layer)
                tensors[name] = tensor.to(next(module.parameters()).device)
                if layer not in self.hooked:
                    module.register_forward_hook(partial(self.add_lora, layer))
                    self.hooked.add(layer)
        return tensors

    def add_lora(self, layer: str, _: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> torch.Tensor:
        if layer + DOWN not in self.tensors:
            return output
        change = inputs[0].float() @ self.tensors[layer + DOWN].T @ self.tensors[layer + UP].T
        return (output + self.scale * change).to(output.dtype)
