"""The functions that Systole's public headers declare."""

import re
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "include" / "systole"

# These are about other things than functions from arrays to arrays.
OTHER_HEADERS = {
    "array",
    "debug",
    "devices",
    "dlpack",
    "executable",
    "io",
    "lifted",
    "lora",
    "minimize",
    "optim",
    "sharding",
    "span",
    "training",
    "tree",
}
OTHER_FUNCTIONS = {"nn::dequantize", "nn::quantize", "slice", "to_stablehlo", "to_string"}


def declared_in(text: str) -> set[str]:
    """It relies on clang-format, which indents all but what stands directly in a namespace."""
    names = set()
    namespaces: list[str] = []
    for line in text.splitlines():
        if opened := re.match(r"namespace ([\w:]+) \{$", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif update := re.match(r"  \[\[nodiscard\]\] Array (\w+)\(", line):
            names.add(f"At::{update[1]}")
        elif found := re.match(r"(?!using |concept )[\w\[][^(=]* (\w+)\(", line):
            path = "::".join([*namespaces, found[1]]).removeprefix("systole::")
            if "detail::" not in path:
                names.add(path)
    return names


def declared() -> set[str]:
    headers = [path for path in FOLDER.glob("*.hpp") if path.stem not in OTHER_HEADERS]
    names = {name for path in headers for name in declared_in(path.read_text())}
    listed = re.findall(r"\bX\((\w+)\)", (FOLDER / "math_functions.h").read_text())
    return names.union(listed) - OTHER_FUNCTIONS
