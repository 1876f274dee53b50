"""The PyTorch side of training: builds dense networks, optimises them and hands them back as arrays."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from tqdm import trange

from ..matching.networks import Network


def fit(
    sizes: tuple[int, ...], batch_loss: Callable[[nn.Module], Tensor], *, steps: int, rate: float, seed: int
) -> Network:
    torch.manual_seed(seed)
    dense = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes)]
    model = nn.Sequential(*[module for layer in dense for module in (layer, nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    with trange(steps, desc="Fitting", unit="step", disable=None) as progress:
        for _ in progress:
            loss = batch_loss(model)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            progress.set_postfix_str(f"loss {loss.item():.3f}", refresh=False)
    return Network(tuple((layer.weight.detach().numpy().T.copy(), layer.bias.detach().numpy()) for layer in dense))
