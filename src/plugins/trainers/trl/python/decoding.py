"""A batch of sequences in one cache, which they join and leave at any token. Reins gives each random number."""

import inspect
import math
from typing import Any

import batches
import torch
from team import Message
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad
from transformers.cache_utils import DynamicCache, DynamicLayer, LinearAttentionLayer

# cuDNN's attention keeps a plan for each length, and a cache has a new one at each token.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Batch:
    def __init__(self, model: Any, base: Any) -> None:
        """`model` is what is called: `base`, or that in its wrappers."""
        self.model, self.device = model, base.device
        self.accepted = inspect.signature(type(base).forward).parameters
        self.tokens: dict[int, list[int]] = {}
        # In the order of the cache's rows, which are padded on the left.
        self.ids: list[int] = []
        self.cache: Any = None
        self.mask = torch.zeros(0, 0)

    def decode(self, rows: list[Message], active: list[int]) -> list[Any]:
        """Adds each row's tokens to its sequence, and picks the next. It calls the model once, as sharding needs."""
        self.keep(set(active))
        for row in rows:
            self.tokens.setdefault(row["id"], []).extend(row["tokens"])
        if not rows:
            self.read([[0]])
            return []
        fresh = [each for each in self.tokens if each not in self.ids]
        logits = self.join(fresh) if fresh or self.cache is None else self.advance()
        picked = torch.stack([pick(logits[row["id"]], row) for row in rows]).tolist()
        return [[int(token), None if math.isnan(log_prob) else log_prob] for token, log_prob in picked]

    def keep(self, active: set[int]) -> None:
        places = [place for place, each in enumerate(self.ids) if each in active]
        if len(places) == len(self.ids):
            return
        self.ids = [self.ids[place] for place in places]
        self.tokens = {each: self.tokens[each] for each in self.ids}
        if not places or self.cache is None:
            self.cache = None
            return
        self.cache.reorder_cache(torch.tensor(places, device=self.device))
        self.mask = self.mask[places]
        if is_plain(self.cache):
            self.mask = resize(self.cache, self.mask, max(map(len, self.tokens.values())))

    def join(self, fresh: list[int]) -> dict[int, torch.Tensor]:
        """Only plain keys and values can be laid side by side. With any other state, all are read again."""
        earlier, mask = (self.cache, self.mask) if is_plain(self.cache) else (None, self.mask)
        wanted = list(self.tokens) if earlier is None else fresh
        logits, self.cache, self.mask = self.read([self.tokens[each] for each in wanted])
        self.ids = wanted if earlier is None else self.ids + fresh
        if earlier is not None:
            length = max(mask.size(1), self.mask.size(1))
            self.mask = torch.cat([resize(earlier, mask, length), resize(self.cache, self.mask, length)])
            for old, new in zip(earlier.layers, self.cache.layers, strict=True):
                new.keys, new.values = torch.cat([old.keys, new.keys]), torch.cat([old.values, new.values])
        return dict(zip(wanted, logits, strict=True))

    def advance(self) -> dict[int, torch.Tensor]:
        self.mask = pad(self.mask, (0, 1), value=1)
        last = torch.tensor([self.tokens[each][-1:] for each in self.ids], device=self.device)
        logits, self.cache = self.call(last, self.mask, self.cache)
        return dict(zip(self.ids, logits, strict=True))

    def read(self, texts: list[list[int]]) -> tuple[torch.Tensor, Any, torch.Tensor]:
        mask = batches.padded([[1] * len(each) for each in texts], side="left").to(self.device)
        return *self.call(batches.padded(texts, side="left").to(self.device), mask, None), mask

    def call(self, tokens: torch.Tensor, mask: torch.Tensor, cache: Any) -> tuple[torch.Tensor, Any]:
        count = tokens.size(1)
        is_recurrent = cache is not None and all(type(layer) is LinearAttentionLayer for layer in cache.layers)
        optional = {"position_ids": (mask.cumsum(1) - 1).clamp(min=0)[:, -count:], "logits_to_keep": 1}
        with sdpa_kernel(KERNELS):
            output = self.model(
                input_ids=tokens,
                attention_mask=mask[:, -count:] if is_recurrent else mask,
                use_cache=True,
                cache=cache,
                **{name: value for name, value in optional.items() if name in self.accepted},
            )
        return output.logits[:, -1], output.get("cache")


def is_plain(cache: Any) -> bool:
    return type(cache) is DynamicCache and all(
        type(layer) is DynamicLayer and layer.keys is not None for layer in cache.layers
    )


def resize(cache: Any, mask: torch.Tensor, length: int) -> torch.Tensor:
    """Adds or drops padding on the left, and returns the mask to match."""
    more = length - mask.size(1)
    for layer in cache.layers if more else []:
        layer.keys, layer.values = pad(layer.keys, (0, 0, more, 0)), pad(layer.values, (0, 0, more, 0))
    return pad(mask, (more, 0))


def log_probs_among(logits: torch.Tensor, allowed: list[int] | None, temperature: float) -> torch.Tensor:
    return ((logits[allowed] if allowed else logits).float() / temperature).log_softmax(-1)


def pick(logits: torch.Tensor, row: Message) -> torch.Tensor:
    """The token and its log-probability. It goes as Reins's sampler does, so a seed gives one reply in both."""
    allowed, temperature, top_p = row.get("allowed"), row["temperature"], row["topP"]
    log_probs = log_probs_among(logits, allowed, temperature or 1)
    place = log_probs.argmax()
    if temperature:
        probs = log_probs.double().exp()
        probs, order = probs.sort(descending=True, stable=True) if top_p < 1 else (probs, None)
        totals, last = probs.cumsum(0), len(probs) - 1
        mass = totals[last] if order is None else totals[torch.searchsorted(totals, top_p).clamp(max=last)]
        place = torch.searchsorted(totals, row["draw"] * mass, right=True).clamp(max=last)
        place = place if order is None else order[place]
    token = torch.tensor(allowed, device=place.device)[place] if allowed else place
    return torch.stack([token.double(), log_probs[place].double()])
