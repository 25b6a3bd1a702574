"""The functions of lifted_functions.cpp, by hand in JAX. lifted.py gives the protocol."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from safetensors.numpy import load_file, save_file
from worker import serve

Function = Callable[[Any, Any], Any]

# What Systole asks of XLA: AVX-512, and a loop over a tile as one compiled function.
TUNING = (
    "--xla_cpu_prefer_vector_width=512 "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
)


def kepler(mean_anomaly: Any, eccentricity: Any) -> Any:
    def improve(state: Any) -> Any:
        i, anomaly, _ = state
        step = (anomaly - eccentricity * jnp.sin(anomaly) - mean_anomaly) / (
            1 - eccentricity * jnp.cos(anomaly)
        )
        return i + 1, anomaly - step, jnp.abs(step) < 1e-12

    start = (jnp.int32(0), mean_anomaly, jnp.bool_(False))
    return lax.while_loop(lambda state: (state[0] < 50) & ~state[2], improve, start)[1]


def range_(angle: Any, drag: Any) -> Any:
    speed, gravity, step = 20, 9.81, 0.02

    def fly(state: Any) -> Any:
        x, y, u, v = state
        friction = drag * jnp.sqrt(u * u + v * v)
        u -= friction * u * step
        v -= (gravity + friction * v) * step
        return x + u * step, y + v * step, u, v

    start = (0.0, 0.0, speed * jnp.cos(angle), speed * jnp.sin(angle))
    x, y, u, v = lax.while_loop(lambda state: state[1] >= 0, fly, start)
    return x - y * u / v


def mandelbrot(real: Any, imag: Any) -> Any:
    def inside(state: Any) -> Any:
        steps, x, y = state
        return (steps < 100) & (x * x + y * y <= 4)

    def advance(state: Any) -> Any:
        steps, x, y = state
        return steps + 1, x * x - y * y + real, 2 * x * y + imag

    return lax.while_loop(inside, advance, (jnp.int32(0), 0.0, 0.0))[0]


def in_tiles(function: Function, size: int | None) -> Function:
    return jax.jit(lambda x, y: lax.map(lambda pair: function(*pair), (x, y), batch_size=size))


def fastest(candidates: list[Function], x: Any, y: Any) -> Function:
    def seconds(candidate: Function) -> float:
        start = time.perf_counter()
        candidate(x, y).block_until_ready()
        return time.perf_counter() - start

    return min(candidates, key=lambda candidate: min(seconds(candidate) for _ in range(3)))


def main() -> None:
    name, inputs, output, variant = sys.argv[1:]
    jax.config.update("jax_enable_x64", True)
    if variant == "tuned":
        os.environ["XLA_FLAGS"] = TUNING
    function = {"kepler": kepler, "range": range_, "mandelbrot": mandelbrot}[name]
    x, y = (jnp.asarray(load_file(inputs)[key]) for key in "xy")
    if variant == "vmap":
        run_all = jax.jit(jax.vmap(function))
    else:
        sizes = [None, 32, 64, 128, 256, 1024, 4096, 16384]
        run_all = fastest([in_tiles(function, size) for size in sizes], x, y)
    save_file({"out": np.asarray(run_all(x, y))}, output)

    def run(count: int) -> float:
        for _ in range(count):
            run_all(x, y).block_until_ready()
        return 0

    serve(run)


if __name__ == "__main__":
    main()
