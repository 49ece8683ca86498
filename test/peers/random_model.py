"""Writes models of random weights: random_model.py MODEL_WITH_THE_TOKENIZER '{FOLDER: CONFIG, ...}'"""

import itertools
import json
import shutil
import string
import sys
from pathlib import Path

import torch
import transformers

donor = Path(sys.argv[1])
stop = json.loads((donor / "config.json").read_text())["eos_token_id"]
for folder, given in json.loads(sys.argv[2]).items():
    torch.manual_seed(0)
    dtype = given.pop("dtype", "float32")
    config = transformers.AutoConfig.for_model(**given)
    text = config.get_text_config()
    text.eos_token_id, text.bos_token_id, text.pad_token_id = stop, 0, None
    kind = transformers.AutoModelForImageTextToText if "vision_config" in given else transformers.AutoModelForCausalLM
    # Drawing billions of numbers takes minutes on a CPU.
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        kind.from_config(config, dtype=dtype).save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        shutil.copy(donor / name, folder)
    # Made-up words fill the vocabulary, so that whatever is sampled reads as text.
    file = Path(folder, "tokenizer.json")
    tokenizer = json.loads(file.read_text())
    vocabulary = tokenizer["model"]["vocab"]
    words = ("Ġ" + "".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=4))
    while len(vocabulary) < text.vocab_size:
        vocabulary.setdefault(next(words), len(vocabulary))
    file.write_text(json.dumps(tokenizer))
