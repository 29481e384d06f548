"""The one Adam loop: a warm-up, a constant stretch, and a linear decay over the last 30%."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from lib._support import checks
from lib._support.progress import progress_bar


def minimise(
    loss: Callable[[], Tensor],
    groups: Iterable[tuple[Tensor, float]],
    learning_rate: float,
    steps: int,
    after_step: Callable[[int], None] = lambda step: None,
) -> dict[str, Tensor]:
    """Lower ``loss()``. Each parameter in ``groups`` comes with a factor for its rate."""
    rate, steps = checks.number("learning_rate", learning_rate), checks.count("steps", steps)
    optimizer = torch.optim.Adam(
        [{"params": [parameter], "lr": rate * factor} for parameter, factor in groups],
        betas=(0.9, 0.99),
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, (step + 1) / (0.05 * steps), (steps - step) / (0.3 * steps))
    )
    losses = []
    with progress_bar(steps, "Adam", "steps") as bar, torch.enable_grad():
        for step in range(steps):
            optimizer.zero_grad()
            value = loss()
            losses.append(value.item())
            if not losses[-1] < 1e12:
                raise ValueError(f"Training diverged. Lower learning_rate (now {rate:g}).")
            value.backward()
            optimizer.step()
            schedule.step()
            after_step(step)
            bar.update()
    optimizer.zero_grad()
    return {"step": torch.arange(steps), "loss": torch.tensor(losses)}
