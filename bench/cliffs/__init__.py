"""Looks for cliffs: times every public function and its gradient beside JAX's.

Reading order: case.py, one of the tables (elementwise.py, say), sides.py, __main__.py.
"""

import jax

import conformance  # noqa: F401

# The import has told JAX to compile in a hurry, and here its code must be at its best.
jax.config.update("jax_disable_most_optimizations", False)
