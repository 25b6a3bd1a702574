"""Times Systole and its peers in turn on each row, after checking that they agree."""

import argparse
import json
import os
import sys
import tempfile
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from contestant import JAX, LLAMA_CPP, TORCH, Contestant, Failure, race
from report import PEERS, Figures, print_contestants, print_summary
from rows import PRODUCT, ROWS, STREAM, Row, on_platform
from safetensors.numpy import save_file
from worker import PLATFORM, Tensors

CHECKED_STEPS = 10


def start_all(row: Row, options: argparse.Namespace, stack: ExitStack) -> list[Contestant]:
    problem = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "problem.safetensors"
    save_file(row.problem(), problem)
    contestants = []
    for library, command, variants in (
        ("systole", [options.program], row.systole),
        ("jax", JAX, row.jax),
        ("torch", TORCH, row.torch),
        ("llama_cpp", LLAMA_CPP, row.llama_cpp),
    ):
        for variant in on_platform(variants) if library in options.libraries else ():
            contestants.append(Contestant(library, command, row.task, problem, variant))
            stack.callback(contestants[-1].stop)
            if PLATFORM == "cpu":
                contestants[-1].run(0 if row.trains or row.starts else 1)  # It may time itself.
    return contestants


def outcome(row: Row, contestant: Contestant) -> Tensors:
    numbers = [contestant.run(1)[1] for _ in range(CHECKED_STEPS if row.trains else 1)]
    return {"numbers": np.array(numbers)} | (
        {} if row.starts else row.canonical(contestant.results())
    )


def check_agreement(row: Row, contestants: list[Contestant]) -> float:
    """Systole's greatest difference from the last peer."""
    outcomes = {c: outcome(row, c) for c in contestants}
    reference = contestants[-1]
    worst = 0.0
    for c in contestants:
        for name, expected in outcomes[reference].items():
            by_norm = row.gradient_tolerance > 0 and name != "numbers"
            order, tolerance = (2, row.gradient_tolerance) if by_norm else (np.inf, row.tolerance)
            difference = np.linalg.norm(np.ravel(outcomes[c][name] - expected), order)
            error = float(difference / np.linalg.norm(expected.ravel(), order)) if difference else 0
            if not error <= tolerance:
                raise Failure(f"{c} differs from {reference} by {error:.1e} in {name}")
            worst = max(worst, error if c.library == "systole" else 0)
    return worst


def measure(row: Row, options: argparse.Namespace) -> Figures:
    """Each library counts with its fastest variant, and with its smallest."""
    print(f"\n== {row.name} ==", flush=True)
    with ExitStack() as stack:
        contestants = start_all(row, options, stack)
        figures: dict[str, Any] = {"name": row.name} | dict.fromkeys(("systole", *PEERS))
        figures |= {"target": row.target, "difference": check_agreement(row, contestants)}
        race(contestants, options.rounds, options.turn, afresh=row.starts)
        for c in contestants:
            c.seconds = [seconds / row.units for seconds in c.seconds]
        print_contestants(contestants)
        for library in {c.library for c in contestants}:
            own = [c for c in contestants if c.library == library]
            best = min(own, key=Contestant.median)
            figures[library] = best.median()
            figures[f"{library}_spread"] = [min(best.seconds), max(best.seconds)]
            figures[f"{library}_mebibytes"] = min(c.peak_mebibytes() for c in own)
    return figures | {"operations": 2 * row.multiply_adds}


def least_seconds(row: Row, options: argparse.Namespace) -> float:
    figures = measure(row, options)
    return float(min(figures[f"{each}_spread"][0] for each in options.libraries if figures[each]))


def bandwidth_beside(row: Row, options: argparse.Namespace) -> Figures:
    """It is measured for each row, since it drifts on a machine that is shared."""
    if row.bytes_read == 0:
        return {}
    rate = STREAM.bytes_read / least_seconds(STREAM, options)
    return {"bytes_read": row.bytes_read, "peak_bytes_per_second": rate}


def main() -> None:
    names, libraries = [row.name for row in ROWS], ["systole", *PEERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of systole_bench")
    parser.add_argument("--rows", nargs="*", choices=names, default=names)
    parser.add_argument("--libraries", nargs="+", choices=libraries, default=libraries)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--turn", type=float, default=0.7, help="seconds, for one in one round")
    parser.add_argument("--json", type=Path, help="where to write the figures")
    options = parser.parse_args()
    cpus = len(os.sched_getaffinity(0))
    print(f"JAX {version('jax')} and PyTorch {version('torch')} on {PLATFORM}, with {cpus} CPUs")
    peak = 2 * PRODUCT.multiply_adds / least_seconds(PRODUCT, options)
    table, failures = [], []
    for row in ROWS:
        try:
            if row.name in options.rows:
                figures = measure(row, options) | bandwidth_beside(row, options)
                table.append(figures | {"peak_operations_per_second": peak})
        except Failure as failure:
            failures.append(f"{row.name}: {failure}")
            print(failure, flush=True)
        if options.json:
            options.json.write_text(json.dumps(table, indent=1, sort_keys=True) + "\n")
    print_summary(table, peak)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
