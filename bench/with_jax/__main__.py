import importlib
import os
import tempfile

import worker

# What Systole asks of XLA: AVX-512, and a loop over a tile as one compiled function.
if worker.wants("flags"):
    os.environ["XLA_FLAGS"] = (
        "--xla_cpu_prefer_vector_width=512 "
        "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
    )
if worker.wants("cold"):
    os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{tempfile.gettempdir()}/jax-cache-{os.getuid()}"
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
if worker.PLATFORM != "cpu" or worker.wants("export"):
    os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"

MODULES = {
    "recurrent": ("lstm", "custom_rnn", "lstm_sample"),
    "transformer": ("gpt_small", "gpt2_decode"),
    "convolutional": ("resnet", "depthwise"),
    "plain": ("vgg19", "dispatch", "product", "sort"),
    "linear_algebra": ("matmul_f64", "gp_gradient", "eigh", "svd"),
    "scalar": ("lifted", "kepler", "projectile", "mandelbrot"),
}
module = next(name for name, tasks in MODULES.items() if worker.task() in tasks)
getattr(importlib.import_module(f"with_jax.{module}"), worker.task())()
