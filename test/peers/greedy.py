"""transformers' own greedy tokens, a prompt at a time: greedy.py '[{model, adapter?, whole?, prompts, counts}, ...]'"""

import json
import sys
import warnings

import peft
import torch
import transformers

warnings.filterwarnings("error", "Found missing adapter keys")
results = []
for job in json.loads(sys.argv[1]):
    kind = transformers.AutoModelForImageTextToText if job.get("whole") else transformers.AutoModelForCausalLM
    model = kind.from_pretrained(job["model"], dtype=torch.float32)
    if "adapter" in job:
        model = peft.PeftModel.from_pretrained(model, job["adapter"])
    replies = []
    for prompt, count in zip(job["prompts"], job["counts"], strict=True):
        tokens = torch.tensor([prompt])
        written = model.generate(input_ids=tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=count)
        replies.append(written[0, len(prompt) :].tolist())
    results.append(replies)
print(json.dumps(results))
