"""Serving a training step, or any function. On a GPU, the variant `graph` replays a CUDA graph."""

from collections.abc import Callable
from typing import Any

import torch
import worker
from torch import Tensor

Weights = dict[str, Tensor]


def tensor(array: Any) -> Tensor:
    return torch.from_numpy(array).to(worker.PLATFORM)


def read_weights() -> Weights:
    return {name: tensor(weight) for name, weight in worker.read_weights()}


def compiled(function: Any) -> Any:
    return torch.compile(function, dynamic=False) if worker.wants("compile") else function


def write_results(results: dict[str, Tensor]) -> None:
    worker.write_results({name: value.detach().cpu().numpy() for name, value in results.items()})


def wait() -> None:
    if worker.PLATFORM == "cuda":
        torch.cuda.synchronize()


def replayed(work: Callable[[], Any], warm_ups: int) -> Callable[[], Any]:
    """After so many plain calls, it records `work`, whose tensors must stay in their places."""
    if not worker.wants("graph"):
        return work
    graph, stream, calls = torch.cuda.CUDAGraph(), torch.cuda.Stream(), 0

    def call() -> None:
        nonlocal calls
        calls += 1
        if calls <= warm_ups:
            wait()
            with torch.cuda.stream(stream):
                work()
            return wait()
        if calls == warm_ups + 1:
            with torch.cuda.graph(graph, stream=stream):
                work()
        graph.replay()

    return call


def adam(groups: Any, rate: float = worker.LEARNING_RATE, **settings: Any) -> Any:
    settings = {"weight_decay": 0, "capturable": worker.wants("graph")} | settings
    return torch.optim.AdamW(groups, rate, fused=True, **settings)


def as_given(weight: Tensor, transposed: bool) -> Tensor:
    """With its axes in the problem's order."""
    if weight.ndim == 4:
        return weight.permute(2, 3, 1, 0)
    return weight.t() if transposed else weight


def train(
    loss: Callable[[Tensor, list[Tensor]], tuple[Tensor, list[Tensor]]],
    weights: Weights,
    state: list[Tensor],
    optimiser: Any,
    clip: float = 0,
    transposed: tuple[str, ...] = (),
) -> None:
    """`loss` maps a window and the state to the loss and the next state."""
    batches = tensor(worker.read("batches"))
    batches = batches if batches.dtype == torch.uint8 else batches.long()
    window, value = batches[0].clone(), torch.zeros((), device=worker.PLATFORM)
    if not worker.wants("cold"):
        slopes = torch.autograd.grad(loss(window, state)[0], list(weights.values()))
        named = zip(weights, slopes, strict=True)
        write_results({name: as_given(g, name.endswith(transposed)) for name, g in named})
        del slopes, named

    def one_step() -> None:
        optimiser.zero_grad()
        now, following = loss(window, state)
        now.backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(weights.values(), clip, foreach=True)
        optimiser.step()
        for kept, fresh in zip([value, *state], [now, *following], strict=True):
            kept.copy_(fresh.detach())

    step, done = replayed(one_step, warm_ups=3), 0

    def run(count: int) -> float:
        nonlocal done
        for i in range(done, done + count):
            window.copy_(batches[i % len(batches)])
            step()
        done += count
        return float(value)

    worker.serve(run)


def repeat(function: Callable[[], dict[str, Tensor]]) -> None:
    write_results(function())
    again = replayed(function, warm_ups=1)

    def run(count: int) -> float:
        for _ in range(count):
            again()
            wait()
        return 0

    worker.serve(run)
