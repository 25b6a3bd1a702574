"""The rows that are one plain function."""

import torch
import worker
from torch import Tensor

from with_torch.running import compiled, read_weights, repeat, tensor

SECONDS, STEP, GRAVITY = 2.0, 0.01, 9.81
# Each bounce adds a step, and a step with no time left changes nothing.
MOST_STEPS = 210


def vgg19() -> None:
    """Channels last. Compiled, its weights are frozen, which lets oneDNN pack them once."""
    weights = read_weights()
    model = torch.nn.Sequential()

    def add(layer: torch.nn.Module, name: str, weight: Tensor) -> None:
        layer.weight = torch.nn.Parameter(weight)
        layer.bias = torch.nn.Parameter(weights[f"{name}.bias"])
        model.extend([layer, torch.nn.ReLU(inplace=True)])

    for stage in range(worker.count_of(weights, "stages")):
        own = {name.rsplit(".", 1)[0] for name in weights if name.startswith(f"stages.{stage}.")}
        for name in sorted(own):
            weight = weights.pop(f"{name}.weight").permute(3, 2, 0, 1)
            layer = torch.nn.Conv2d(weight.shape[1], weight.shape[0], 3, padding=1, device="meta")
            add(layer, name, weight.contiguous(memory_format=torch.channels_last))
        model.append(torch.nn.MaxPool2d(2))
    model.append(torch.nn.Flatten())
    for i in range(3):
        weight = weights[f"dense.{i}.weight"]
        add(torch.nn.Linear(*weight.shape, device="meta"), f"dense.{i}", weight.t())
    del model[-1]
    if worker.wants("compile"):
        from torch._inductor import config

        config.freezing = True
    classify, images = compiled(model.eval()), tensor(worker.read("images")).permute(0, 3, 1, 2)
    with torch.no_grad():
        repeat(lambda: {"logits": classify(images)})


def lifted() -> None:
    """`simulate` of examples/bouncing_ball, on as many throws at once as stay near the cache."""

    def advance(state: list[Tensor], drag: Tensor, wind: Tensor, bounce: Tensor) -> list[Tensor]:
        x, y, vx, vy, left = state
        step = left.clamp(max=STEP)
        lands = y + vy * step < 0
        step = torch.where(lands, y / -torch.where(lands, vy, 1), step)
        x, y = x + vx * step, y + vy * step
        slowing = drag * torch.hypot(vx - wind, vy)
        vx = vx - slowing * (vx - wind) * step
        vy = vy - (slowing * vy + GRAVITY) * step
        vy = torch.where(lands, (bounce * vy).abs(), vy)
        return [x, torch.where(lands, 0, y), vx, vy, left - step]

    step, throws = compiled(advance), tensor(worker.read("throws"))

    def simulate(some: Tensor) -> tuple[Tensor, Tensor]:
        columns = some.t().contiguous().requires_grad_()
        speed, angle, *air = columns
        zero = 0 * speed
        state = [zero, zero + 1.5, speed * angle.cos(), speed * angle.sin(), zero + SECONDS]
        for _ in range(MOST_STEPS):
            state = step(state, *air)
        return state[0].detach(), torch.autograd.grad(state[0].sum(), columns)[0].t()

    def run() -> dict[str, Tensor]:
        parts = [simulate(some) for some in throws.split(10_000 if throws.is_cpu else len(throws))]
        values, gradients = (torch.cat(column) for column in zip(*parts, strict=True))
        return {"values": values, "gradients": gradients}

    repeat(run)


def product() -> None:
    left, right = tensor(worker.read("left")), tensor(worker.read("right"))
    repeat(lambda: {"product": left @ right})


def sort() -> None:
    x = tensor(worker.read("x"))
    repeat(lambda: {"sorted": torch.sort(x).values})
