"""The PyTorch side of training: optimises a model, and hands its layers back as arrays."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from tqdm import trange

from ...core.arrays import Array


def optimise(
    model: nn.Module, batch_loss: Callable[[], Tensor], *, steps: int, rate: float, decay: float = 0.03
) -> None:
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    with trange(steps, desc="Fitting", unit="step", disable=None) as progress:
        for _ in progress:
            loss = batch_loss()
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            progress.set_postfix_str(f"loss {loss.item():.3f}", refresh=False)


def as_arrays(layer: nn.Linear) -> tuple[Array, Array]:
    """Weights (inputs, outputs) and biases."""
    return layer.weight.detach().numpy().T, layer.bias.detach().numpy()
