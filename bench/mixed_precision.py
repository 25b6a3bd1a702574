"""Times a step of the two image classifiers in f32 and in mixed precision, beside eager PyTorch."""

import argparse
from contextlib import ExitStack
from dataclasses import replace

from compare import start_all
from contestant import race
from report import print_contestants
from rows import ROWS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of systole_bench")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    options.libraries = ["systole", "torch"]
    variants = ("step", "step,mixed"), ("eager,malloc", "eager,malloc,mixed")
    for row in ROWS:
        if row.name in ("resnet20", "depthwise"):
            print(f"\n== {row.name} ==", flush=True)
            with ExitStack() as stack:
                both = replace(row, systole=variants[0], torch=variants[1])
                contestants = start_all(both, options, stack)
                race(contestants, options.rounds, turn=0.3)
                print_contestants(contestants)


if __name__ == "__main__":
    main()
