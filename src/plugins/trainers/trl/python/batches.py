"""Pads Reins' rows into what each of TRL's trainers takes. A row's `sides` are sequences: two in a pair, else one."""

from typing import Any

import torch
from team import Message

Inputs = dict[str, Any]

IGNORED = -100
# cuDNN keeps a graph for each shape that it has met, so lengths are rounded up.
MULTIPLE = 64 if torch.cuda.is_available() else 4


def padded(lists: list[list[int]], filler: int = 0, side: str = "right") -> torch.Tensor:
    rows = torch.nn.utils.rnn.pad_sequence([torch.tensor(each) for each in lists], True, filler, side)
    return rows if side == "left" else torch.nn.functional.pad(rows, (0, -rows.size(1) % MULTIPLE), value=filler)


def sides_of(rows: list[Message]) -> list[Message]:
    """All the chosen sides, then all the rejected."""
    return [row["sides"][side] for side in range(len(rows[0]["sides"])) for row in rows]


def text(rows: list[Message], filler: int = 0) -> Inputs:
    tokens = [side["tokens"] for side in sides_of(rows)]
    return {"input_ids": padded(tokens, filler), "attention_mask": padded([[1] * len(each) for each in tokens])}


def replies(rows: list[Message]) -> torch.Tensor:
    """1 at each token that is trained on."""
    inputs = text(rows)
    mask = torch.zeros_like(inputs["input_ids"])
    for line, side in zip(mask, sides_of(rows), strict=True):
        for start, end in side["replies"]:
            line[start:end] = 1
    return mask


def at_replies(rows: list[Message], name: str) -> torch.Tensor:
    """The rows' numbers of this name, each at its reply token, and 0 elsewhere."""
    mask = replies(rows)
    values = torch.tensor([value for row in rows for value in row[name]], dtype=torch.float32)
    return torch.zeros(mask.shape).masked_scatter(mask == 1, values)


def labelled(rows: list[Message]) -> Inputs:
    inputs = text(rows)
    return inputs | {"labels": inputs["input_ids"].masked_fill(replies(rows) == 0, IGNORED)}


def sloped(rows: list[Message]) -> Inputs:
    """Each slope is at the place that predicts its token."""
    slopes = {name: at_replies(rows, name)[:, 1:] for name in ("logProbs", "values") if name in rows[0]}
    return labelled(rows) | {"slopes": slopes}


def pairs(rows: list[Message]) -> Inputs:
    return text(rows) | {"completion_mask": replies(rows)}


def episodes(rows: list[Message]) -> Inputs:
    """TRL pads prompts on the left, which shifts positions. Here a long one runs on, masked like a tool's result."""
    inputs, mask = text(rows), replies(rows)
    cut = int(mask.argmax(dim=1).min())

    return {
        "prompt_ids": inputs["input_ids"][:, :cut],
        "prompt_mask": inputs["attention_mask"][:, :cut],
        "completion_ids": inputs["input_ids"][:, cut:],
        "completion_mask": inputs["attention_mask"][:, cut:],
        "tool_mask": mask[:, cut:],
        "advantages": torch.tensor([row["advantage"] for row in rows], dtype=torch.float32),
        "old_per_token_logps": at_replies(rows, "logProbs")[:, cut:],
        "ref_per_token_logps": at_replies(rows, "reference")[:, cut:],
    }
