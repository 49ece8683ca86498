"""A model outside training, which does as Reins says: open, and then decode, read, score or merge until end."""

from pathlib import Path
from typing import Any

import adapters
import loading
import torch
from decoding import Batch, log_probs_among
from lifeline import Refusal
from safetensors import safe_open
from team import Message, Team


class Server:
    def __init__(self, order: Message) -> None:
        cards = torch.cuda.device_count() if order["cards"] else 0
        if cards < order["cards"]:
            raise Refusal(
                f"PyTorch {torch.__version__} cannot use this machine's GPUs. Install a build that suits the driver, "
                "or use the CPU by setting CUDA_VISIBLE_DEVICES to nothing."
            )
        dtype = torch.float32 if order["precision"] == "fp32" else torch.bfloat16
        self.model = loading.load(order, dtype, device_map={0: "cpu", 1: "cuda"}.get(cards, "balanced"))
        self.switch = adapters.Switch(self.model)
        self.batches: dict[int, Batch] = {}
        self.cards, self.spare = cards, int(order["spareBytes"])
        self.reserve()

    def reserve(self) -> None:
        """PyTorch keeps what it has once taken, so a run that comes to this card later cannot take the cache's room."""
        for card in range(self.cards):
            with torch.cuda.device(card):
                torch.cuda.empty_cache()
                free, _ = torch.cuda.mem_get_info()
                torch.empty(min(self.spare // self.cards, int(0.9 * free)), dtype=torch.uint8, device="cuda")

    def decode(self, order: Message) -> list[Any]:
        if order["batch"] not in self.batches:
            self.batches[order["batch"]] = Batch(self.model, self.model)
        return self.batches[order["batch"]].decode(order["rows"], order["active"])

    def drop(self, order: Message) -> None:
        self.batches.pop(order["batch"], None)
        if not self.batches:
            self.reserve()

    def read(self, order: Message) -> list[list[float]]:
        return [self.log_probs_of(row, order["temperature"]) for row in order["rows"]]

    def log_probs_of(self, row: Message, temperature: float) -> list[float]:
        tokens, start, allowed = row["tokens"], row["start"], row.get("allowed", [])
        logits = self.model(input_ids=self.as_input(tokens[:-1]), use_cache=False).logits[0, start - 1 :]
        values = []
        for place, token in enumerate(tokens[start:]):
            among = allowed[place] if place < len(allowed) else None
            values.append(log_probs_among(logits[place], among, temperature)[among.index(token) if among else token])
        return list(torch.stack(values).tolist())

    def score(self, order: Message) -> list[float]:
        head = self.switch.tensors["score.weight"][0]
        outputs = (self.model.base_model(self.as_input(tokens), use_cache=False) for tokens in order["rows"])
        return [float(output.last_hidden_state[0, -1].float().cpu() @ head) for output in outputs]

    def merge(self, order: Message) -> None:
        with safe_open(order["learned"]["file"], "pt") as file:
            adapters.merge(self.model, list(file.keys()), file.get_tensor, order["learned"]["scale"])
        self.model.save_pretrained(order["folder"])

    def as_input(self, tokens: list[int]) -> torch.Tensor:
        return torch.tensor([tokens], device=self.model.device)


@torch.no_grad()
def serve(private: Path) -> None:
    team = Team(private, is_alone=True)
    server = Server(team.listen())
    team.answer(loading.describe(server.model))
    work = {name: getattr(server, name) for name in ("decode", "drop", "read", "score", "merge")}
    while (order := team.listen())["do"] != "end":
        if order["do"] != "drop":
            server.switch.use(order.get("adapter"))
        team.answer(work[order["do"]](order))
