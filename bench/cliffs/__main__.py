"""Times every public function and its gradient beside JAX's, and lists those that are slower."""

import argparse
import itertools
import json
import re
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from conformance.dtypes import Array
from conformance.families import programs
from conformance.headers import declared

from . import algebra, axes, elementwise, layers, movement, random
from .case import DTYPES, SIZES
from .sides import Refusal, Runner, Timer, Work, prepare_jax

FAMILIES = (elementwise, axes, movement, algebra, random, layers)
CASES = [case for family in FAMILIES for case in family.CASES]
# These do no work on the device, cannot be compiled, or are transforms.
UNTIMED = {
    *"broadcast_shapes can_cast finfo iinfo isdtype itemsize result_type random::key".split(),
    *"unique_all unique_counts unique_inverse unique_values".split(),
    *(each.name for each in programs.FUNCTIONS),
}
CLIFF = 2
# The seconds of a turn, the number of rounds, and the ratio below which no further stage follows.
STAGES = ((0.004, 2, 1.3), (0.004, 6, 1.7), (0.01, 20, 0))
# Of the error's norm, relative to the result's. It only shows that both did the same work.
TOLERANCES = {"f32": 1e-2, "f64": 1e-5, "bf16": 0.2}


class Times(NamedTuple):
    """In seconds."""

    work: str
    systole: float
    jax: float

    def ratio(self) -> float:
        return self.systole / self.jax

    def __str__(self) -> str:
        times = f"{1e3 * self.systole:9.3f} ms {1e3 * self.jax:9.3f} ms"
        return f"{self.ratio():7.2f} {times}  {self.work}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.cliffs", description=__doc__)
    parser.add_argument("runner", type=Path, help="the program systole_conformance")
    parser.add_argument("--only", default="", help="a regular expression, such as 'sort.*gradient'")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--cache", type=Path, help="a folder for JAX's compiled programs")
    parser.add_argument("--json", type=Path, help="where to write the figures")
    return parser.parse_args()


def difference(ours: list[Array], theirs: list[Array]) -> float:
    if [x.size for x in ours] != [x.size for x in theirs]:
        return np.inf
    x, y = (np.concatenate([each.ravel() for each in xs], dtype=complex) for xs in (ours, theirs))
    return float(np.linalg.norm(x - y) / max(float(np.linalg.norm(y)), 1))


def least_times(work: Work, timers: list[Timer]) -> Times:
    """The two take turns. A case that seems slow gets more and longer ones, in case of noise."""
    least = [timer(1) for timer in timers]
    for turn, rounds, settled in STAGES:
        for _ in range(max(1, min(rounds, int(rounds / 10 / sum(least))))):
            for i, timer in enumerate(timers):
                count = max(1, int(turn / least[i]))
                least[i] = min(least[i], timer(count) / count)
        if least[0] < settled * least[1]:
            break
    return Times(str(work), *least)


def measure(work: Work, runner: Runner) -> Times:
    arrays = work.arrays()
    ours, theirs = runner.prepare(work, arrays), prepare_jax(work, arrays)
    is_free = not work.case.is_compared or (work.case.differs_in_bf16 and work.dtype == "bf16")
    error = 0 if is_free else difference(ours[1], theirs[1])
    if work.dtype == "bf16" and not error <= TOLERANCES["bf16"]:
        # JAX also counts and sums in bf16, and so may be the one that is wrong.
        wide = [x.astype(np.float32) if x.dtype == DTYPES["bf16"] else x for x in arrays]
        error = difference(ours[1], prepare_jax(replace(work, dtype="f32"), wide)[1])
    if not error <= TOLERANCES[work.dtype]:
        print(f"The results differ by {error:.1e}: {work}")
    return least_times(work, [ours[0], theirs[0]])


def summarise(table: list[Times]) -> None:
    ordered = sorted(table, key=Times.ratio)
    cliffs = [times for times in ordered if times.ratio() > CLIFF]
    mean = statistics.geometric_mean(map(Times.ratio, table))
    print(f"\nOver {len(table)} cases, Systole takes {mean:.2f} of JAX's time (geometric mean).")
    print(f"The best:\n{ordered[0]}\n{len(cliffs)} take over {CLIFF} times as long. The worst:")
    print(*reversed(cliffs or ordered[-1:]), sep="\n")


def main() -> None:
    options = parse_arguments()
    if options.cache:
        jax.config.update("jax_compilation_cache_dir", str(options.cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    missing = declared() - UNTIMED - {case.function.partition("/")[0] for case in CASES}
    failures = [f"bench/cliffs has no case for {name}" for name in sorted(missing)]
    table = []
    print("  Ratio      Systole          JAX")
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(options.runner, Path(folder))
        for choice in itertools.product(CASES, options.dtypes, options.sizes, (False, True)):
            work = Work(*choice)
            if work.dtype not in work.case.dtypes or not re.search(options.only, str(work)):
                continue
            try:
                if work.exists():
                    table.append(measure(work, runner))
                    print(table[-1], flush=True)
            except Refusal as refusal:
                failures.append(f"{work}: {refusal}")
            jax.clear_caches()
    if options.json:
        options.json.write_text(json.dumps([times._asdict() for times in table], indent=1) + "\n")
    if table:
        summarise(table)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
