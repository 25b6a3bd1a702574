"""Times lifted functions over a million inputs, beside JAX and a native loop.

A contestant is started as `PROGRAM FUNCTION INPUTS OUTPUT VARIANT`. It writes its results to
OUTPUT. Then, for each number on its standard input, it computes them so often, and prints the
seconds.
"""

import argparse
import os
import statistics
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
from contestant import Contestant, race
from safetensors.numpy import save_file

# The intervals that the two arguments are drawn from.
DOMAINS = {
    "kepler": ((-3, 3), (0, 0.9)),
    "range": ((0.1, 1.4), (0, 0.05)),
    "mandelbrot": ((-2, 1), (-1.5, 1.5)),
}


def start_all(program: str, name: str, inputs: Path) -> list[Contestant]:
    ours = [program, name]
    jax = [sys.executable, str(Path(__file__).with_name("lifted_jax.py")), name]
    contestants = []
    for library, setup, command, variant in [
        ("C++", "a loop at -O2, one thread", ours, "native"),
        ("Systole", "vmap of the lifted function", ours, "lifted"),
        ("JAX", "vmap", jax, "vmap"),
        ("JAX", "lax.map, best batch size", jax, "tiles"),
        ("JAX", "the same, XLA flags tuned", jax, "tuned"),
    ]:
        contestants.append(Contestant(library, setup, command, inputs, variant, library == "JAX"))
        contestants[-1].run(1)  # It may be timing its own choices, so it starts alone.
    return contestants


def check_agreement(contestants: list[Contestant]) -> None:
    """An orbit at the very edge of the Mandelbrot set may escape a step later, by rounding."""
    expected = contestants[0].results()["out"]
    for c in contestants[1:]:
        different = np.sum(~np.isclose(c.results()["out"], expected, rtol=1e-10, atol=1e-10))
        if different > expected.size // 100_000:
            raise SystemExit(f"{c.library} ({c.setup}) differs from C++ for {different} inputs")


def report(contestants: list[Contestant]) -> None:
    median = {c: statistics.median(c.milliseconds) for c in contestants}
    peer = min(median[c] for c in contestants if c.library == "JAX")
    print(f"{'':36} {'ms':>8} {'(least - most)':>17} {'vs best JAX':>13} {'vs C++':>9}")
    for c in contestants:
        spread = f"({min(c.milliseconds):.0f} - {max(c.milliseconds):.0f})"
        print(
            f"{c.library:8} {c.setup:27} {median[c]:8.0f} {spread:>17} "
            f"{peer / median[c]:12.2f}x {median[contestants[0]] / median[c]:8.2f}x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of systole_bench_lifted")
    parser.add_argument("--functions", nargs="+", choices=DOMAINS, default=list(DOMAINS))
    parser.add_argument("--inputs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    print(f"JAX {version('jax')}, {len(os.sched_getaffinity(0))} CPUs")
    random = np.random.default_rng(0)
    for name in options.functions:
        print(f"\n== {name}, {options.inputs:,} inputs, f64 ==", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            inputs = Path(folder) / "inputs.safetensors"
            x, y = (random.uniform(low, high, options.inputs) for low, high in DOMAINS[name])
            save_file({"x": x, "y": y}, inputs)
            contestants = start_all(options.program, name, inputs)
            check_agreement(contestants)
            race(contestants, options.rounds, fewest_steps=1)
            report(contestants)
            for c in contestants:
                c.stop()


if __name__ == "__main__":
    main()
