"""The rows that are one plain function."""

import jax
import jax.numpy as jnp
import worker
from jax import lax

from with_jax.running import Weights, export, read_weights, repeat


def vgg19() -> None:
    def classify(weights: Weights, x: jax.Array) -> dict[str, jax.Array]:
        for stage in range(worker.count_of(weights, "stages")):
            own = [name for name in weights if name.startswith(f"stages.{stage}.")]
            for name in sorted(name for name in own if name.endswith("weight")):
                layout = ("NHWC", "HWIO", "NHWC")
                x = lax.conv_general_dilated(x, weights[name], (1, 1), "SAME", None, None, layout)
                x = jax.nn.relu(x + weights[name.replace("weight", "bias")])
            x = lax.reduce_window(x, -float("inf"), lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        x = x.transpose(0, 3, 1, 2).reshape(len(x), -1)
        for i in range(3):
            x = x @ weights[f"dense.{i}.weight"] + weights[f"dense.{i}.bias"]
            x = jax.nn.relu(x) if i < 2 else x
        return {"logits": x}

    repeat(jax.jit(classify), read_weights(), jax.device_put(worker.read("images")))


def product() -> None:
    left, right = (jax.device_put(worker.read(name)) for name in ("left", "right"))
    repeat(jax.jit(lambda a, b: {"product": a @ b}), left, right)


def sort() -> None:
    in_order = jax.jit(lambda x: {"sorted": jnp.sort(x, stable=not worker.wants("unstable"))})
    repeat(in_order, jax.device_put(worker.read("x")))


def dispatch() -> None:
    """Each call takes the last one's result, and only the last is waited for."""
    halve, start = jax.jit(lambda x: 0.5 * x + 1), jax.device_put(worker.read("x"))
    if worker.wants("export"):
        return export(halve, start)
    worker.write_results({"x": halve(start)})

    def run(count: int) -> float:
        x = start
        for _ in range(count):
            x = halve(x)
        x.block_until_ready()
        return 0

    worker.serve(run)
