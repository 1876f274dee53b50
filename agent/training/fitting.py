"""The PyTorch side of training: optimises a model, and hands its layers back as arrays."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from tqdm import trange

from ...core.arrays import Array


class Muon:
    """Steps each matrix along its momentum made orthogonal (Jordan et al., 2024), so that far fewer steps will do.

    PyTorch's own works in bfloat16, which most processors are slow at.
    """

    def __init__(self, matrices: list[Tensor]) -> None:
        self._momenta = [(matrix, torch.zeros_like(matrix)) for matrix in matrices]

    @torch.no_grad()
    def step(self, rate: float, decay: float) -> None:
        for matrix, momentum in self._momenta:
            assert matrix.grad is not None
            way = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.1), 0.9)
            is_tall = way.shape[0] > way.shape[1]
            way = (way.T if is_tall else way) / (way.norm() + 1e-9)
            for _ in range(5):
                gram = way @ way.T
                way = 3.4445 * way + (2.0315 * gram @ gram - 4.775 * gram) @ way
            matrix -= rate * (decay * matrix + 0.2 * max(matrix.shape) ** 0.5 * (way.T if is_tall else way))
            matrix.grad = None  # so that AdamW leaves it alone


def optimise(
    model: nn.Module,
    batch_loss: Callable[[], Tensor],
    *,
    steps: int,
    rate: float,
    decay: float = 0.03,
    orthogonal: bool = False,
) -> None:
    """By AdamW; if `orthogonal`, the dense layers by Muon."""
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=decay)
    muon = Muon([layer.weight for layer in model.modules() if orthogonal and isinstance(layer, nn.Linear)])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    with trange(steps, desc="Fitting", unit="step", disable=None) as progress:
        for _ in progress:
            loss = batch_loss()
            model.zero_grad()
            torch.autograd.backward(loss)
            muon.step(optimiser.param_groups[0]["lr"], decay)
            optimiser.step()
            schedule.step()
            progress.set_postfix_str(f"loss {loss.item():.3f}", refresh=False)


def as_arrays(layer: nn.Linear) -> tuple[Array, Array]:
    """Weights (inputs, outputs) and biases."""
    return layer.weight.detach().numpy().T, layer.bias.detach().numpy()
