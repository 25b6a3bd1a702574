"""One contestant's process, seen from outside."""

import os
import subprocess
import time
from pathlib import Path

from safetensors.numpy import load_file
from worker import Tensors

# With these, glibc keeps freed memory, which spares a library the page faults of asking again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**32), "MALLOC_TRIM_THRESHOLD_": str(2**32)}


class Contestant:
    def __init__(
        self,
        library: str,
        setup: str,
        command: list[str],
        problem: Path,
        variant: str,
        keep_memory: bool = False,
    ):
        self.library = library
        self.setup = setup
        self.milliseconds: list[float] = []
        self._results = problem.with_name(f"{library} {setup}.safetensors")
        # Settings in the caller's shell must not handicap anyone.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OPENBLAS_", "OMP_", "MKL_", "MALLOC_", "XLA_"))
        }
        environment |= {"SYSTOLE_PLATFORM": "cpu", "JAX_PLATFORMS": "cpu"} | (
            KEEP_MEMORY if keep_memory else {}
        )
        self._process = subprocess.Popen(
            [*command, str(problem), str(self._results), variant],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
        )

    def run(self, steps: int) -> tuple[float, float]:
        """The milliseconds that a step took, and the number that the process reported."""
        assert self._process.stdin and self._process.stdout
        print(steps, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline().split()
        if not answer:
            raise SystemExit(
                f"{self.library} ({self.setup}) stopped with status {self._process.wait()}"
            )
        return 1000 * float(answer[0]) / steps, float(answer[1])

    def results(self) -> Tensors:
        return load_file(self._results)

    def peak_mebibytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def stop(self) -> None:
        self._process.communicate()


def race(contestants: list[Contestant], rounds: int, fewest_steps: int) -> None:
    """The contestants take turns, so that a change in the machine's speed falls on them all."""
    steps = {c: max(fewest_steps, round(1000 / c.run(2)[0])) for c in contestants}
    for _ in range(rounds):
        for c in contestants:
            time.sleep(0.25)  # The last one's threads may still be spinning.
            c.milliseconds.append(c.run(steps[c])[0])
