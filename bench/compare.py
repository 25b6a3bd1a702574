"""Times an LSTM's training step in Systole, PyTorch and JAX, after checking that they agree."""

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
from worker import LAYERS

CHARACTERS, FEATURES, BATCH, CONTEXT = 65, 64, 64, 50
CHECKED_STEPS = 10
# Sums of 3,200 f32 terms, in different orders.
TOLERANCE = 2e-5


def write_problem(path: Path, hidden: int) -> None:
    """Weights of PyTorch's scale, and a text that can be learnt: each token hints at the next."""
    random = np.random.default_rng(0)
    shapes: dict[str, tuple[int, ...]] = {
        "output.weight": (hidden, CHARACTERS),
        "output.bias": (CHARACTERS,),
    }
    for i in range(LAYERS):
        shapes[f"layers.{i}.input_weight"] = (hidden if i else FEATURES, 4 * hidden)
        shapes[f"layers.{i}.hidden_weight"] = (hidden, 4 * hidden)
        shapes[f"layers.{i}.bias"] = (4 * hidden,)
    weights = {name: random.uniform(-1, 1, shape) / hidden**0.5 for name, shape in shapes.items()}
    weights["embedding.weight"] = random.normal(size=(CHARACTERS, FEATURES))
    text = random.geometric(0.4, (100 * CONTEXT + 1, BATCH)).cumsum(axis=0) % CHARACTERS
    batches = np.stack(
        [text[start : start + CONTEXT + 1] for start in range(0, len(text) - 1, CONTEXT)]
    )
    save_file(
        {f"model.{name}": w.astype(np.float32) for name, w in weights.items()}
        | {"batches": batches.astype(np.int32)},
        path,
    )


def start_all(program: str, problem: Path) -> list[Contestant]:
    torch = [sys.executable, str(Path(__file__).with_name("lstm_torch.py"))]
    jax = [sys.executable, str(Path(__file__).with_name("lstm_jax.py"))]
    return [
        Contestant("Systole", "many steps to a launch", [program], problem, "loop"),
        Contestant("Systole", "one step to a launch", [program], problem, "step"),
        Contestant("PyTorch", "nn.LSTM", torch, problem, ""),
        Contestant("PyTorch", "nn.LSTM, malloc tuned", torch, problem, "", keep_memory=True),
        Contestant("JAX", "scan", jax, problem, "plain"),
        Contestant("JAX", "hoisted scan, malloc tuned", jax, problem, "hoisted", keep_memory=True),
    ]


def check_agreement(contestants: list[Contestant]) -> None:
    reference = next(c for c in contestants if c.library == "PyTorch")
    losses = {c: np.array([c.run(1)[1] for _ in range(CHECKED_STEPS)]) for c in contestants}
    worst = []
    for c in contestants:
        got = c.results()
        loss_error = np.abs(losses[c] / losses[reference] - 1).max()
        gradient_error = np.max(
            [
                np.abs(got[name] - g).max() / np.abs(g).max()
                for name, g in reference.results().items()
            ]
        )
        if not (loss_error <= TOLERANCE and gradient_error <= TOLERANCE):
            raise SystemExit(
                f"{c.library} ({c.setup}) differs from PyTorch: "
                f"losses by {loss_error:.1e}, gradients by {gradient_error:.1e}"
            )
        if c.library == "Systole":
            worst.append((loss_error, gradient_error))
    loss_error, gradient_error = np.max(worst, axis=0)
    print(
        f"Over {CHECKED_STEPS} steps the loss falls from {losses[reference][0]:.3f} to "
        f"{losses[reference][-1]:.3f}.\nRelative to PyTorch, Systole's losses differ by "
        f"{loss_error:.0e} at most, and its gradients by {gradient_error:.0e}."
    )


def report(contestants: list[Contestant]) -> None:
    median = {c: statistics.median(c.milliseconds) for c in contestants}
    peer = min(median[c] for c in contestants if c.library != "Systole")
    print(f"\n{'':36} {'ms/step':>8} {'(least - most)':>17} {'vs best peer':>13} {'peak MiB':>9}")
    for c in contestants:
        spread = f"({min(c.milliseconds):.1f} - {max(c.milliseconds):.1f})"
        print(
            f"{c.library:8} {c.setup:27} {median[c]:8.1f} {spread:>17} "
            f"{peer / median[c]:12.2f}x {c.peak_mebibytes():9.0f}"
        )


def watch_memory(contestant: Contestant, steps: int) -> None:
    peaks = [contestant.peak_mebibytes()]
    for _ in range(4):
        for _ in range(steps // 40):
            contestant.run(10)
        peaks.append(contestant.peak_mebibytes())
    print(
        f"Peak MiB, {contestant.setup}, over {steps} more steps:",
        ", ".join(f"{p:.0f}" for p in peaks),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of systole_bench_lstm")
    parser.add_argument("--hidden", type=int, nargs="+", default=[128, 512])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--long-run", type=int, default=2000, help="steps, at the first size")
    options = parser.parse_args()
    print(f"PyTorch {version('torch')}, JAX {version('jax')}, {len(os.sched_getaffinity(0))} CPUs")
    for hidden in options.hidden:
        print(f"\n== LSTM {LAYERS} x {hidden}, batch {BATCH} x {CONTEXT}, f32, Adam ==", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            problem = Path(folder) / "problem.safetensors"
            write_problem(problem, hidden)
            contestants = start_all(options.program, problem)
            check_agreement(contestants)
            race(contestants, options.rounds, fewest_steps=3)
            report(contestants)
            for c in contestants:
                if c.library == "Systole" and hidden == options.hidden[0] and options.long_run:
                    watch_memory(c, options.long_run)
                c.stop()


if __name__ == "__main__":
    main()
