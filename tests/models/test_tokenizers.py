"""Compares Systole's tokens with those of `tokenizers`, on 2 MB of text in many scripts."""

import os
import random
import subprocess
import tempfile
import unicodedata
import unittest
from pathlib import Path

from tokenizers import Tokenizer

DATA = Path(__file__).resolve().parents[1] / "data"
PROGRAM = Path(os.environ["SYSTOLE_PREFIX"]) / "bin/systole_tokenize"
# Later versions of Unicode add characters, of which each library knows a different set.
OLD = [chr(c) for c in range(0x30000) if unicodedata.ucd_3_2_0.category(chr(c)) not in "Cn Cs Co"]
SCRIPTS = {}
for each in OLD + [chr(c) for c in range(0x1F300, 0x1F650)]:
    SCRIPTS.setdefault(
        ord(each) // 128 if ord(each) < 0x3400 else ord(each) // 8192 * 64, []
    ).append(each)
GLUE = [*"     \n\n\t,.-", "  ", "\r\n", " \n ", "'s", "'LL", "'ſ", "\u00a0", "\u3000", "\u180e"]
GLUE += ["\u0301", "\u200d", "1234567", "<|im_end|>", "<|im_", "<think>", "<|endoftext|>"]


def mixed_text():
    draw = random.Random(0)
    english = (Path(__file__).resolve().parents[2] / "docs/architecture.md").read_text()
    scripts = list(SCRIPTS.values())
    parts = []
    for _ in range(30_000):
        script, start = draw.choice(scripts), draw.randrange(len(english))
        parts += [english[start : start + draw.randrange(40)], *draw.choices(GLUE, k=2)]
        for _ in range(draw.randrange(8)):
            parts += [*draw.choices(script, k=draw.randrange(1, 7)), draw.choice(GLUE)]
    return "".join(parts) + " " * 100_000 + "a" * 100_000


class Tokenizers(unittest.TestCase):
    text = mixed_text()

    def compare(self, source, theirs):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(self.text.encode())
            ours = subprocess.run([PROGRAM, source, file.name], stdout=subprocess.PIPE, check=True)
        tokens, expected = list(map(int, ours.stdout.split())), theirs.encode(self.text).ids
        for i, (token, wanted) in enumerate(zip(tokens, expected, strict=False)):
            if token != wanted:
                self.fail(f"{source} differs in {theirs.decode(expected[i - 3 : i + 9], False)!a}")
        self.assertEqual(len(tokens), len(expected))

    def test_each_kind(self):
        for kind in ("gpt2", "llama", "qwen2"):
            path = DATA / f"tiny-{kind}/tokenizer.json"
            self.compare(path.parent, Tokenizer.from_file(str(path)))

    def test_real_ones(self):
        names = [os.environ.get(f"SYSTOLE_TEST_{each}") for each in ("GPT2", "SMOLLM2")]
        if not any(names):
            self.skipTest("SYSTOLE_TEST_GPT2 and SYSTOLE_TEST_SMOLLM2 name no model")
        for name in filter(None, names):
            path = Path(name) / "tokenizer.json"
            read = Tokenizer.from_file if path.exists() else Tokenizer.from_pretrained
            self.compare(name, read(str(path) if path.exists() else name))
