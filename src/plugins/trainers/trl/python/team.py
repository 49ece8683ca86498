"""How the ranks hear from Reins and share its work. Only rank 0 talks to it, so other hosts need no copy of the job."""

import json
import os
import socket
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar, cast

import torch.distributed as dist
from accelerate import PartialState

Message = dict[str, Any]
Value = TypeVar("Value")

# Between two commands a reward may be waiting for a person, which NCCL's own time limit would not allow.
PATIENCE = timedelta(days=30)


class Team:
    def __init__(self, private: Path, is_alone: bool = False) -> None:
        self.private = private
        self.on_cpu = "REINS_TRL_ON_CPU" in os.environ
        state = None if is_alone else PartialState(cpu=self.on_cpu)
        self.rank: int = state.process_index if state else 0
        self.size: int = state.num_processes if state else 1
        self.group = dist.new_group(backend="gloo", timeout=PATIENCE) if self.size > 1 else None
        if self.rank == 0:
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(str(private / "channel"))
            # One file for both would drop the orders that it has read ahead, at each write.
            self.orders = connection.makefile("r", encoding="utf-8")
            self.answers = connection.makefile("w", encoding="utf-8")

    def listen(self) -> Message:
        order: Message = self.from_first(lambda: json.loads(self.orders.readline() or '{"do": "end"}'))
        return order

    def answer(self, value: object) -> None:
        if self.rank == 0:
            self.answers.write(json.dumps(value, allow_nan=False) + "\n")
            self.answers.flush()

    def from_first(self, make: Callable[[], Value]) -> Value:
        box = [make() if self.rank == 0 else None]
        if self.group:
            dist.broadcast_object_list(box, src=0, group=self.group)
        return cast(Value, box[0])

    def deal(self, rows: list[Message], most: int) -> Iterator[tuple[list[Message], bool, int]]:
        """Yields this rank's rows for each pass, whether they count, and how many rows all the ranks have in it.

        Every rank has to make the same passes at the same size, so one that is left without repeats a row.
        """
        while rows:
            each = max(1, min(most, len(rows) // self.size))
            wave, rows = rows[: each * self.size], rows[each * self.size :]
            own = wave[self.rank :: self.size]
            yield own or wave[:1], bool(own), len(wave)

    def spread(self, work: Callable[[list[Message]], list[Any]], rows: list[Message], most: int) -> list[Any]:
        """Gives every rank the result of `work` for each row, in order."""
        results: dict[int, Any] = {}
        for own, counts, _ in self.deal([row | {"place": place} for place, row in enumerate(rows)], most):
            values = work(own)
            if counts:
                results |= {row["place"]: value for row, value in zip(own, values, strict=True)}
        return [value for _, value in sorted(self.join(results).items())]

    def join(self, results: dict[int, Any]) -> dict[int, Any]:
        parts = [results] * self.size
        if self.group:
            dist.all_gather_object(parts, results, group=self.group)
        return {key: value for part in parts for key, value in part.items()}

    def part(self) -> None:
        if self.group:
            dist.barrier(group=self.group)
        if dist.is_initialized():
            dist.destroy_process_group()
