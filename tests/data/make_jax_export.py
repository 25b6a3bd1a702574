"""Exports a model with the real JAX, in each of its forms, with arguments and JAX's own results.

python tests/data/make_jax_export.py [FOLDER]
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import export


def loss_of(parameters, tokens):
    """Attention, a convolution and a recurrence over `tokens` [batch, time]."""
    table, weight, kernel = parameters
    x = table[tokens]
    x = jax.nn.standardize(x + jax.nn.dot_product_attention(x, x, x, is_causal=True))
    x = jax.nn.gelu(
        jax.lax.conv_general_dilated(x, kernel, [1], "SAME", None, None, ("NWC", "WIO", "NWC")),
        approximate=False,
    )

    def step(state, row):
        return jnp.tanh(state @ weight + row), None

    state, _ = jax.lax.scan(step, jnp.zeros_like(x[:, 0]), x.swapaxes(0, 1))
    logits = state @ table.T
    return -jax.nn.log_softmax(logits)[jnp.arange(len(tokens)), tokens[:, 0]].mean(), logits


def model(table, weight, kernel, tokens):
    (loss, logits), slopes = jax.value_and_grad(loss_of, has_aux=True)(
        (table, weight, kernel), tokens
    )
    return loss, jax.lax.top_k(logits, 2)[1], slopes[1]


def main():
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "jax-export"
    folder.mkdir(exist_ok=True)
    jax.config.update("jax_traceback_in_locations_limit", 0)
    random = np.random.default_rng(0)
    arguments = {
        "table": random.normal(size=(7, 4)).astype("f4"),
        "weight": random.normal(size=(4, 4)).astype("f4") / 2,
        "kernel": random.normal(size=(3, 4, 4)).astype("f4") / 3,
        "tokens": random.integers(7, size=(3, 5), dtype="i4"),
    }
    exported = export.export(jax.jit(model))(*arguments.values())
    (folder / "model.mlir").write_text(exported.mlir_module())
    (folder / "model.mlirbc").write_bytes(exported.mlir_module_serialized)
    (folder / "model.jax").write_bytes(exported.serialize())
    for name, value in arguments.items():
        np.save(folder / f"{name}.npy", value)
    for index, value in enumerate(jax.jit(model)(*arguments.values())):
        np.save(folder / f"{index}.npy", value)


main()
