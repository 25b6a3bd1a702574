"""One contestant's process, seen from outside. worker.py gives the protocol."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from safetensors.numpy import load_file
from worker import PLATFORM, Tensors, with_joined_projections

# With these, glibc keeps freed memory, which spares a library the page faults of asking again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**32), "MALLOC_TRIM_THRESHOLD_": str(2**32)}
JAX = [sys.executable, "-m", "with_jax"]
TORCH = [sys.executable, "-m", "with_torch"]
LLAMA_CPP = [sys.executable, "-m", "with_llama_cpp"]


class Failure(Exception):
    pass


def environment_for(variant: str) -> dict[str, str]:
    """Settings in the caller's shell must not handicap anyone."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OPENBLAS_", "OMP_", "MKL_", "MALLOC_", "XLA_"))
    }
    own = {
        "SYSTOLE_PLATFORM": PLATFORM,
        "JAX_PLATFORMS": PLATFORM,
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "PYTHONPATH": str(Path(__file__).parent),
    }
    if "single" in variant:
        own["OPENBLAS_NUM_THREADS"] = "1"
    return inherited | own | (KEEP_MEMORY if "malloc" in variant else {})


class Contestant:
    def __init__(self, library: str, command: list[str], task: str, problem: Path, variant: str):
        self.library = library
        self.variant = variant
        self.seconds: list[float] = []
        self._results = problem.with_name(f"{library} {variant}.safetensors")
        self._command = [*command, task, str(problem), str(self._results), variant]
        self._start()

    def __str__(self) -> str:
        return f"{self.library} ({self.variant})"

    def _start(self) -> None:
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment_for(self.variant),
        )

    def run(self, count: int) -> tuple[float, float]:
        """The seconds that one run took, and the number that the process reported."""
        assert self._process.stdin and self._process.stdout
        try:
            os.write(self._process.stdin.fileno(), f"{count}\n".encode())
            seconds, number = self._process.stdout.readline().split()
        except (BrokenPipeError, ValueError):
            raise Failure(f"{self} stopped with status {self._process.wait()}") from None
        return float(seconds) / max(count, 1), float(number)

    def run_afresh(self) -> float:
        """The seconds from the start of a new process to the end of its first run."""
        self.stop()
        start = time.perf_counter()
        self._start()
        self.run(1)
        return time.perf_counter() - start

    def median(self) -> float:
        return statistics.median(self.seconds)

    def results(self) -> Tensors:
        written = load_file(self._results)
        return dict(with_joined_projections(list(written), written.__getitem__))

    def peak_mebibytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def race(contestants: list[Contestant], rounds: int, turn: float, afresh: bool = False) -> None:
    """They take turns of about `turn` seconds, so a change in the machine's speed falls on all."""
    counts = {c: max(1, round(turn / 10 / c.run(1)[0])) for c in contestants}
    counts = {c: max(1, round(turn / c.run(counts[c])[0])) for c in contestants}
    for _ in range(rounds):
        for c in contestants:
            time.sleep(turn / 4)  # The last one's threads may still be spinning.
            c.seconds.append(c.run_afresh() if afresh else c.run(counts[c])[0])
