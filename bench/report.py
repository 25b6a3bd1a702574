"""The benchmark's figures as text."""

from typing import Any

from contestant import Contestant

# One object of bench.json.
Figures = dict[str, Any]
PEERS = ("jax", "torch", "llama_cpp")


def duration(seconds: float, spread: list[float] | None = None) -> str:
    unit, scale = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e3), ("µs", 1e6), ("ns", 1e9)) if seconds * s >= 1
    )

    def figure(value: float) -> str:
        return (
            f"{value * scale:#.3g}".rstrip(".") if value * scale < 999 else f"{value * scale:.0f}"
        )

    return f"{figure(seconds)} {unit}" + (f" ({'–'.join(map(figure, spread))})" if spread else "")


def speedup(row: Figures) -> float | None:
    peers = [row[peer] for peer in PEERS if row[peer]]
    return min(peers) / row["systole"] if peers and row["systole"] else None


def print_contestants(contestants: list[Contestant]) -> None:
    for c in contestants:
        time = duration(c.median(), [min(c.seconds), max(c.seconds)])
        print(f"{c!s:34} {time:>24} {c.peak_mebibytes():7.0f} MiB", flush=True)


def share_of_peak(row: Figures, peak: float) -> str:
    if bandwidth := row.get("peak_bytes_per_second"):
        return f"{row['bytes_read'] / row['systole'] / bandwidth:.0%} of {bandwidth / 1e9:.0f} GB/s"
    return f"{row['operations'] / row['systole'] / peak:.0%}" if row["operations"] else ""


def print_summary(table: list[Figures], peak: float) -> None:
    """In Markdown."""
    print(f"\nThe peak rate, that of the fastest large product, is {peak / 1e9:.0f} GFLOP/s.\n")
    print("| Benchmark | Systole | JAX | PyTorch | llama.cpp | Speed | Target |", end=" ")
    print("Of peak | Systole's MiB | The others' MiB |")
    print("|---" * 10 + "|")
    for row in table:
        ratio = speedup(row)
        sizes = [row[f"{peer}_mebibytes"] for peer in PEERS if row[peer]]
        cells = [
            f"`{row['name']}`",
            *(row[who] and duration(row[who], row[f"{who}_spread"]) for who in ("systole", *PEERS)),
            ratio and f"{ratio:.2f}×",
            f"{row['target']:g}×" + (", missed" if ratio and ratio < row["target"] else ""),
            row["systole"] and share_of_peak(row, peak),
            row["systole"] and f"{row['systole_mebibytes']:.0f}",
            sizes and f"{min(sizes):.0f}",
        ]
        print("| " + " | ".join(cell or "" for cell in cells) + " |")
