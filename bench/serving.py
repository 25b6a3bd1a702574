"""Loads `systole-lm serve` with OpenAI's client: its tokens a second, and then a long run with many
clients, in which no request may be lost and memory must stay flat."""

import argparse
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai

TOPICS = ("a lighthouse", "the moon", "an old clock", "a river", "a library", "a storm", "a map")


def resident_mebibytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def with_clients(count: int, seconds: float, ask: Callable[[random.Random], int]) -> list[int]:
    """Each asks again as soon as it has its answer. Gives the tokens of each reply."""
    end = time.monotonic() + seconds

    def client(seed: int) -> list[int]:
        draw, sizes = random.Random(seed), []
        while time.monotonic() < end:
            sizes.append(ask(draw))
        return sizes

    with ThreadPoolExecutor(count) as pool:
        return [size for sizes in pool.map(client, range(count)) for size in sizes]


def load(url: str, pid: int, options: argparse.Namespace) -> None:
    direct = openai.DefaultHttpxClient(trust_env=False)
    key = os.environ.get("SYSTOLE_API_KEY", "none")
    client = openai.OpenAI(base_url=url, api_key=key, max_retries=0, http_client=direct)
    name = client.models.list().data[0].id

    def story(draw: random.Random) -> int:
        message = {"role": "user", "content": f"Write a long story about {draw.choice(TOPICS)}."}
        reply = client.chat.completions.create(
            model=name,
            messages=[message],
            max_tokens=128,
            temperature=0.8,
            seed=draw.getrandbits(31),
        )
        return reply.usage.completion_tokens

    def anything(draw: random.Random) -> int:
        """One in ten streams is abandoned, and counts as no tokens."""
        prompt = " ".join(draw.choices(TOPICS, k=draw.randint(1, 60)))
        settings = {"model": name, "prompt": prompt, "max_tokens": draw.randint(1, 64)}
        if draw.random() < 0.5:
            return client.completions.create(**settings).usage.completion_tokens
        usage = {"include_usage": True}
        with client.completions.create(**settings, stream=True, stream_options=usage) as stream:
            return 0 if draw.random() < 0.1 else list(stream)[-1].usage.completion_tokens

    for count in (1, 8):
        start = time.monotonic()
        tokens = sum(with_clients(count, options.seconds, story))
        print(
            f"{count} at once: {tokens / (time.monotonic() - start):.0f} tokens a second",
            flush=True,
        )
    if options.soak == 0:
        return
    sizes: list[float] = []
    for fifth in range(1, 6):
        measure = threading.Timer(
            options.soak * fifth / 5, lambda: sizes.append(resident_mebibytes(pid))
        )
        measure.daemon = True
        measure.start()
    replies = with_clients(32, options.soak, anything)
    print(f"32 at once: {len(replies)} requests, of which {replies.count(0)} were abandoned")
    print("Resident MiB after each fifth:", *(f"{size:.0f}" for size in sizes))
    if sizes[-1] > 1.02 * sizes[0]:
        sys.exit("the memory grows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of systole-lm")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--precision", default="native")
    parser.add_argument("--seconds", type=float, default=20, help="for each count of clients")
    parser.add_argument("--soak", type=float, default=300, help="seconds with 32 clients")
    options = parser.parse_args()
    flags = ["--pretrained", options.model, "--precision", options.precision, "--port", "0"]
    with subprocess.Popen(
        [options.program, "serve", *flags], stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        url = re.findall(r"http://\S+", server.stdout.readline())[0]
        threading.Thread(target=server.stdout.read, daemon=True).start()
        try:
            load(url, server.pid, options)
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main()
