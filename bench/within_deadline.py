"""The bundle's `bench`: compare.py's rows, beside the peers that are here, in a bounded time."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

PLUGIN_VARIABLES = {
    "cpu": "SYSTOLE_CPU_PLUGIN",
    "cuda": "SYSTOLE_CUDA_PLUGIN",
    "tpu": "TPU_LIBRARY_PATH",
}
PEER_PACKAGES = {"jax": ("jax", "optax"), "torch": ("torch",)}


class OutOfTime(Exception):
    pass


def choose_platform(programs: Path) -> str:
    """Makes every contestant take the device that Systole would. It says which that is."""
    listing = subprocess.run([programs / "systole", "devices", "--json"], stdout=subprocess.PIPE)
    if listing.returncode != 0:
        sys.exit("bench: Systole has no device")
    found = json.loads(listing.stdout)
    platform, plugin = found["devices"][0]["platform"], found["plugin"]["path"]
    if platform not in PLUGIN_VARIABLES:
        sys.exit(f"bench: the peers have no platform {platform}")
    os.environ["SYSTOLE_PLATFORM"] = platform
    os.environ[PLUGIN_VARIABLES[platform]] = plugin
    return f"{platform}, with {plugin}"


def measure_within(seconds: float, row: Any, options: Any, notes: list[str]) -> Any:
    """The row's figures, without any peer that fails; or None."""
    from compare import measure
    from contestant import Failure

    own = argparse.Namespace(**vars(options))
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        while True:
            try:
                return measure(row, own)
            except Failure as failure:
                notes.append(f"{row.name}: {failure}")
                culprit = str(failure).split()[0]
                if culprit not in PEER_PACKAGES:
                    return None
                own.libraries = [each for each in own.libraries if each != culprit]
    except OutOfTime:
        notes.append(f"{row.name}: stopped after {seconds:.0f} s")
        return None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help="by default all")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--libraries", nargs="+", choices=["systole", *PEER_PACKAGES])
    parser.add_argument("--deadline", type=float, default=450, help="seconds for the whole run")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--turn", type=float, default=0.2, help="seconds, for one in one round")
    parser.add_argument("--out", type=Path, help="the folder for the results")
    options = parser.parse_args()
    options.program = str(options.programs / "systole_bench")
    found = [peer for peer, needs in PEER_PACKAGES.items() if all(map(find_spec, needs))]
    options.libraries = options.libraries or ["systole", *found]
    return options


def time_out(*_: object) -> None:
    raise OutOfTime


def main() -> None:
    options = parse_options()
    end = time.monotonic() + options.deadline
    platform = choose_platform(options.programs)
    # These read the platform when they are imported.
    from report import print_summary
    from rows import PRODUCT, ROWS

    names = [row.name for row in ROWS]
    if set(options.rows) - set(names):
        sys.exit(f"bench: the rows are {', '.join(names)}")
    rows = [row for row in ROWS if row.name in (options.rows or names)]
    out = options.out or Path(tempfile.mkdtemp(prefix="systole-bench-"))
    out.mkdir(parents=True, exist_ok=True)
    print(f"{len(rows)} rows of {', '.join(options.libraries)} on {platform}", flush=True)

    signal.signal(signal.SIGALRM, time_out)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    table: list[dict[str, Any]] = []
    notes: list[str] = []
    with (out / "bench.log").open("w") as log, redirect_stdout(log):
        errors = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            # On a slow host, equal shares of the time would finish no row. So each takes what it
            # needs, but one that hangs leaves half of the time to the others.
            for row in [PRODUCT, *rows]:
                seconds = end - time.monotonic()
                if seconds <= 0:
                    break
                if row is not rows[-1]:
                    seconds = min(seconds, options.deadline / 2)
                if figures := measure_within(seconds, row, options, notes):
                    table.append(figures)
        except KeyboardInterrupt:
            notes.append("It was interrupted.")
        finally:
            os.dup2(errors, 2)

    product = table.pop(0) if table and table[0]["name"] == PRODUCT.name else {}
    times = [spread[0] for key, spread in product.items() if key.endswith("_spread")]
    print_summary(table, product["operations"] / min(times) if times else float("nan"))
    (out / "bench.json").write_text(json.dumps(table, indent=1, sort_keys=True) + "\n")
    if missing := [row.name for row in rows if row.name not in (each["name"] for each in table)]:
        notes.append(f"For the missing rows, run: bench {' '.join(missing)}")
    print(*notes, f"The log and the figures are in {out}", sep="\n")
    sys.exit(1 if notes else 0)


if __name__ == "__main__":
    main()
