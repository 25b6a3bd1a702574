"""Writes the files in this folder with the real NumPy. They are also the fuzzers' seeds.

Run it with the Python of `make bench`: build/peers/bin/python tests/data/numpy/make.py
"""

import csv
import io
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

HERE = Path(__file__).parent
COUNTING = np.arange(24).reshape(2, 3, 4)
CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


def write_npy(name, array, version=None):
    with open(HERE / f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)


def every_dtype(order):
    """0 to 5 in each dtype; a complex number k is k - 2k i."""
    values = np.arange(6).reshape(2, 3)
    return {c: (values * (1 - 2j) if c[0] == "c" else values).astype(order + c) for c in CODES}


class Pipe(io.BytesIO):
    """A zip writer that cannot seek puts each member's sizes after its data."""

    def seek(self, *_):
        raise OSError


write_npy("plain", COUNTING.astype("<i4"))
write_npy("fortran", np.asfortranarray(COUNTING.astype("<i4")))
write_npy("big_endian_fortran", np.asfortranarray(COUNTING.astype(">i4")))
write_npy("version_2", COUNTING.astype("<i4"), (2, 0))
write_npy("version_3", COUNTING.astype("<i4"), (3, 0))
write_npy("bfloat16", np.array([1.5, -100], ml_dtypes.bfloat16))
write_npy("objects", np.array([{}, None]))
write_npy("strings", np.array(["one", "two"]))
write_npy("structured", np.zeros(2, [("x", "f4"), ("y", "i4")]))

np.savez(HERE / "stored.npz", **every_dtype("<"))
np.savez_compressed(HERE / "deflated_big_endian.npz", **every_dtype(">"))
np.savez_compressed(HERE / "long.npz", x=np.arange(100_000, dtype="i4") % 7)
pipe = Pipe()
np.savez_compressed(pipe, x=COUNTING.astype("i4"), labels=np.array(["one", "two"]))
(HERE / "piped.npz").write_bytes(pipe.getvalue())

small = {"x": COUNTING.astype("i2"), "mask": COUNTING[0] > 5}
save_file(small, HERE / "small.safetensors", {"note": "text"})

# As if Systole had saved another x, and a script had replaced it and copied the metadata.
stale = {"systole.checksums": f"{'1' * 32} {'2' * 32}", "note": "text"}
save_file({"x": np.array([5, 6], "i4")}, HERE / "rewritten.safetensors", stale)

TABLE = [[1, 2.5], [-3, 1234.5], [20240132, 0.125]]
np.savetxt(HERE / "savetxt.csv", TABLE, "%.10g", ",", header="x,é", encoding="utf-8")
with open(HERE / "quoted.csv", "w", newline="", encoding="utf-8-sig") as file:
    rows = [[f"{number:,}" for number in row] for row in TABLE]
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["x", "é"], *rows])
