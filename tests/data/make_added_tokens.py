"""Writes how the real `tokenizers` cuts texts once tokens are added to the small GPT-2's tokenizer.

Run it with the Python of `make bench`: build/peers/bin/python tests/data/make_added_tokens.py
"""

import json
from pathlib import Path

from tokenizers import AddedToken, Tokenizer

HERE = Path(__file__).parent
TOKENS = [
    AddedToken("<|user|>", special=True, normalized=False),
    AddedToken("<|user|>s"),
    AddedToken("riv"),
    AddedToken("river bank"),
    AddedToken("Přemysl"),
    AddedToken("<mask>", lstrip=True, normalized=False),
    AddedToken("<sep>", rstrip=True),
    AddedToken("mill", single_word=True),
    AddedToken("  "),
]
TEXTS = [
    "<|user|>The river bank, the river and Přemysl<|user|>s<|endoftext|>",
    "a \u3000\n<mask> b<sep> \u00a0c <mask><mask><sep>",
    "mill, mills, windmill, émill, mill_, (mill) mill",
    "one  two   three<sep>\t<mask> <|user|",
]

tokenizer = Tokenizer.from_file(str(HERE / "tiny-gpt2/tokenizer.json"))
tokenizer.add_tokens(TOKENS)
expected = {"added_tokens": json.loads(tokenizer.to_str())["added_tokens"]}
for key, space in (("tokens", False), ("tokens_with_prefix_space", True)):
    tokenizer.pre_tokenizer.add_prefix_space = space
    expected[key] = {text: tokenizer.encode(text).ids for text in TEXTS}
(HERE / "added-tokens.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")
