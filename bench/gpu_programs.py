"""Compiles each row for a GPU, from Systole and from JAX's export, and fails if ours is worse.

Nothing runs, so it needs no GPU. Both programs go through the same compiler.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import problems
from contestant import JAX, environment_for
from rows import PRODUCT, ROWS, Row
from safetensors.numpy import save_file

LEFT_OUT = {
    "first_step": "it runs the program of `lstm128`",
    **dict.fromkeys(
        ("llama_prompt", "llama_decode_bf16", "llama_decode_int8", "lora"), "JAX is not its peer"
    ),
    **dict.fromkeys(
        ("gp_gradient", "eigh", "svd"),
        "JAX's program calls cuSOLVER through jaxlib, whose kernels the plugin alone does not have",
    ),
}
COMPARED = (
    *(row for row in ROWS if row.name not in LEFT_OUT),
    PRODUCT,
    *(Row(name, name, partial(problems.pairs, name), target=1) for name in problems.DOMAINS),
)
# These words change how a process runs on the CPU, or what calls its program.
IDLE_WORDS = ("plain", "malloc", "flags", "single", "loop", "step")


class Excess(NamedTuple):
    """What a row is known to need beyond JAX's program."""

    launches: int = 0
    kibibytes: int = 0
    reason: str = ""


GUARDED_BATCH_NORM = "batch norm's backward pass keeps track of the exact zeros that `relu` makes"
EXCESSES = {
    "gpt_small": Excess(0, 1024, "it stores the same arrays, but XLA frees one of them later"),
    "gpt2_decode": Excess(
        37, 512, "it checks the cache's room, and JAX's best has its weights transposed by hand"
    ),
    "vgg19": Excess(11, 0, "`relu` must keep NaN, so it is not left to cuDNN's convolution"),
    "resnet20": Excess(82, 6 * 1024, GUARDED_BATCH_NORM),
    "depthwise": Excess(42, 18 * 1024, GUARDED_BATCH_NORM),
}


class Work(NamedTuple):
    """gpu_work.hpp says how these are counted."""

    launches: int
    waits: int
    memory: int

    def cells(self) -> list[str]:
        return [f"{self.launches:,}", f"{self.waits:,}", f"{self.memory / 2**20:,.1f}"]


def jax_variants(row: Row, launch: str) -> list[str]:
    """Each way of writing the model, the plain one included."""
    models = [[word for word in v.split(",") if word not in IDLE_WORDS] for v in ("", *row.jax)]
    return list(dict.fromkeys(",".join(filter(None, [launch, *words])) for words in models))


class Compiler:
    def __init__(self, options: argparse.Namespace, row: Row, folder: Path):
        self._program, self._target, self._task = options.program, options.target, row.task
        self._folder = folder
        self._problem = folder / "problem.safetensors"
        save_file(row.problem(), self._problem)

    def _run(self, command: list[str | Path], settings: dict[str, str]) -> str:
        environment = environment_for("") | {"SYSTOLE_BENCH_TARGET": self._target} | settings
        done = subprocess.run(command, env=environment, text=True, stdout=subprocess.PIPE)
        if done.returncode != 0:
            sys.exit(f"{self._task}: {command[0]} stopped with status {done.returncode}")
        return done.stdout

    def _work(self, arguments: list[str | Path], dump: Path) -> Work:
        printed = self._run([self._program, *arguments], {"XLA_FLAGS": f"--xla_dump_to={dump}"})
        return Work(*map(int, printed.split()))

    def ours(self, variant: str) -> Work:
        dump = self._folder / f"systole-{variant}"
        return self._work([self._task, self._problem, dump, f"export,{variant}"], dump)

    def theirs(self, variant: str) -> Work:
        dump, module = self._folder / f"jax-{variant}", self._folder / f"jax-{variant}.mlir"
        self._run([*JAX, self._task, self._problem, module, f"export,{variant}"], {})
        return self._work(["describe", module, dump], dump)


def shortfalls(row: Row, ours: Work, theirs: Work) -> list[str]:
    excess = EXCESSES.get(row.name, Excess())
    worse = {
        "launches": ours.launches > theirs.launches + excess.launches,
        "waits": ours.waits > theirs.waits,
        "memory": ours.memory > theirs.memory + excess.kibibytes * 1024,
    }
    return [name for name, is_worse in worse.items() if is_worse]


def compare(row: Row, options: argparse.Namespace, folder: Path) -> list[str]:
    """Prints the row's lines of the table, and returns its failures."""
    compiler, failures = Compiler(options, row, folder), []
    for launch in row.systole if row.trains else ("",):
        name = f"`{row.name}`" + (f", {launch}" if launch else "")
        ours = compiler.ours(launch)
        # A wait costs several launches, and a loop of unknown length counts with one iteration.
        theirs = min(
            map(compiler.theirs, jax_variants(row, launch)),
            key=lambda work: (work.waits, work.launches, work.memory),
        )
        cells = [cell for pair in zip(ours.cells(), theirs.cells(), strict=True) for cell in pair]
        print("| " + " | ".join([name, *cells]) + " |", flush=True)
        failures += [f"{name} is worse in its {what}" for what in shortfalls(row, ours, theirs)]
    return failures


def main() -> None:
    names = [row.name for row in COMPARED]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of systole_bench")
    parser.add_argument("--target", default="cuda:h100")
    parser.add_argument("--rows", nargs="+", choices=names, default=names)
    parser.add_argument("--keep", type=Path, help="a new folder for the modules and XLA's dumps")
    options = parser.parse_args()
    print("| Benchmark | Launches | JAX's | Waits | JAX's | MiB | JAX's |\n" + "|---" * 7 + "|")
    failures = []
    for row in COMPARED:
        if row.name in options.rows:
            with tempfile.TemporaryDirectory() as scratch:
                folder = (options.keep or Path(scratch)) / row.name
                folder.mkdir(parents=True)
                failures += compare(row, options, folder)
    print()
    for name, (launches, kibibytes, reason) in EXCESSES.items():
        if name in options.rows:
            more = (launches and f"{launches} more launches", kibibytes and f"{kibibytes} KiB more")
            print(f"`{name}` may take {' and '.join(each for each in more if each)}: {reason}.")
    if options.rows == names:
        for name, reason in LEFT_OUT.items():
            print(f"`{name}` is left out: {reason}.")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
