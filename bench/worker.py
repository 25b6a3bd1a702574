"""What every contestant's process does.

It is started as `PROGRAM TASK PROBLEM RESULTS VARIANT`. PROBLEM is a safetensors file, with any
weights under `model.`. VARIANT is a list of words, with commas between them. The process does the
work once, and writes what came of it to RESULTS: for training, the first batch's gradients. Then,
for each number on its standard input, it does the work so many times, and prints the seconds that
they took and a number, such as the last loss. With the word `cold` it writes no results.

With the word `export` it runs nothing. JAX writes its program for a GPU to RESULTS. Systole
compiles its own for SYSTOLE_BENCH_TARGET, reads XLA's dump from the folder RESULTS, and prints the
launches, the host's waits and the bytes of one run. `systole_bench describe` does so for JAX's.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

Tensors = dict[str, NDArray[Any]]

LEARNING_RATE = 2e-3
# The transformer is trained as nanoGPT does it.
GPT_RATE, GPT_BETAS, GPT_DECAY, GPT_CLIP = 1e-3, (0.9, 0.99), 0.1, 1.0
PLATFORM = os.environ.get("SYSTOLE_PLATFORM") or "cpu"


def task() -> str:
    return sys.argv[1]


def wants(word: str) -> bool:
    return word in sys.argv[4].split(",")


def problem_path() -> str:
    return sys.argv[2]


def read(name: str) -> NDArray[Any]:
    """The file is closed again, or its pages would count as the process's memory."""
    with safe_open(problem_path(), "np") as problem:
        return problem.get_tensor(name)


def with_joined_projections(
    names: list[str], get: Callable[[str], NDArray[Any]]
) -> Iterator[tuple[str, NDArray[Any]]]:
    """The peers are at their best with one product for the queries, keys and values."""
    for name in names:
        if ".query." in name:
            parts = [get(name.replace("query", part)) for part in ("query", "key", "value")]
            yield name.replace("query", "joined"), np.concatenate(parts, -1)
        elif ".key." not in name and ".value." not in name:
            yield name, get(name)


def read_weights() -> Iterator[tuple[str, NDArray[Any]]]:
    with safe_open(problem_path(), "np") as problem:
        names = [name for name in problem.keys() if name.startswith("model.")]
    for name, weight in with_joined_projections(names, read):
        yield name.removeprefix("model."), weight


def count_of(weights: Mapping[str, Any], part: str) -> int:
    """How many `part.0`, `part.1` and so on there are."""
    return len({name.split(".")[1] for name in weights if name.startswith(f"{part}.")})


def write_results(results: Mapping[str, Any]) -> None:
    save_file({name: np.ascontiguousarray(value) for name, value in results.items()}, sys.argv[3])


def serve(run: Callable[[int], float]) -> None:
    """`run` returns only when all its work is done."""
    for line in sys.stdin:
        start = time.perf_counter()
        number = run(int(line))
        print(time.perf_counter() - start, number, flush=True)
