"""Accelerate shards only on GPUs, though FSDP and DeepSpeed run on CPUs. This has each rank take its CPU for one."""

import sys
from typing import Any

if any(argument.endswith("rank.py") for argument in sys.orig_argv):
    import torch
    from accelerate.state import AcceleratorState, DistributedType, PartialState

    torch.distributed.init_process_group("gloo")
    make_state = AcceleratorState.__init__

    def as_on_gpus(self: AcceleratorState, *arguments: Any, **named: Any) -> None:
        make_state(self, *arguments, **(named | {"cpu": False}))

    AcceleratorState.__init__ = as_on_gpus
    PartialState._prepare_backend = lambda *_, **__: ("gloo", DistributedType.MULTI_GPU)
    PartialState.set_device = lambda self: setattr(self, "device", torch.device("cpu"))
