"""Trains the heads of the `cells` and `look` networks together, to tell drawn solids apart from any side."""

import os
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from ...core.arrays import Array
from ..recognition.solids.windows import BLOCK_PX, CELL_PX, WINDOW_PX
from .export import export_graph
from .fitting import optimise
from .solid_batches import batches
from .solid_networks import Cells, Look

_SHARPNESS = 20.0  # log odds per unit of likeness
_NEITHER = -2
_MAP_NAMES = ("scenes_at_16", "scenes_at_32", "windows_at_16", "windows_at_32")
_VIEWS_COMPARED = 12  # patch by patch, for each window: its own thing's and the likeliest others
_ECHOES, _BATCHES_KEPT = 2, 150


class _Drawn(IterableDataset[dict[str, Array]]):
    def __init__(self, seed: int, scenes: int) -> None:
        self._seed, self._scenes = seed, scenes

    def __iter__(self) -> Iterator[dict[str, Array]]:
        worker = get_worker_info()
        return batches(1000 * self._seed + (worker.id if worker else 0), self._scenes)


class Pair(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cells, self.look = Cells(), Look()
        self.strangers = nn.Parameter(torch.full((4,), 0.6))  # the likeness of "none of these", for each measure

    def digested(self, drawn: Mapping[str, Array | Tensor]) -> dict[str, Tensor]:
        """With the backbones' maps in place of the pictures, at half precision."""
        batch = {name: torch.as_tensor(column, device=self.strangers.device) for name, column in drawn.items()}
        windows = torch.cat([batch.pop("windows").flatten(0, 1), batch.pop("views")])
        maps = *self.cells.backbone(batch.pop("scenes").float()), *self.look.backbone(windows.float())
        return batch | {name: one.half() for name, one in zip(_MAP_NAMES, maps, strict=True)}

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        """The losses."""
        subjects, maps = batch["window_subjects"].flatten(), [batch[name].float() for name in _MAP_NAMES]
        (middles, reaches, keys), looks = self.cells.head((maps[0], maps[1])), self.look.head((maps[2], maps[3]))
        gists, _, _, covers, patches, fits = (one[: len(subjects)] for one in looks)
        view_gists, _, view_keys, view_covers, view_patches, _ = (one[len(subjects) :] for one in looks)
        owners = batch["view_subjects"]

        def by_subject(likeness: Tensor, whose: Tensor = owners) -> Tensor:
            """The best of each subject's views, which are the last axis."""
            best = likeness.new_full((*likeness.shape[:-1], int(owners[-1]) + 1), -1)
            return best.scatter_reduce(-1, whose.expand_as(likeness), likeness, "amax")

        def naming(likeness: Tensor, measure: int, truth: Tensor) -> Tensor:
            with_none = torch.cat([self.strangers[measure].expand(len(likeness), 1), likeness], 1)
            return functional.cross_entropy(_SHARPNESS * with_none, truth + 1, ignore_index=-1, reduction="none")

        by_view = gists @ view_gists.T
        near = (by_view + 0.3 * (owners == subjects[:, None])).topk(_VIEWS_COMPARED).indices
        # A patch that is off the thing is put out of reach, through one more column.
        theirs = torch.cat([view_patches, view_covers[..., None] < -1], 2).index_select(0, near.flatten())
        likeness = functional.pad(patches, (0, 1), value=-2) @ theirs.view(len(near), -1, theirs.shape[2]).mT
        nearest = torch.unflatten(likeness, 2, (_VIEWS_COMPARED, -1)).max(3).values
        shares = covers.sigmoid().detach()[..., None] + 0.01
        by_patches = (by_subject(nearest, owners[near][:, None]) * shares).sum(1) / shares.sum(1)
        by_gist = by_subject(by_view)
        namings = [
            naming(one, measure, subjects).clamp(max=12).mean()
            for measure, one in enumerate((by_gist, by_patches, 0.75 * (by_gist + by_patches) - 0.3))
        ]

        is_near, true_fits = batch["window_is_near"].flatten().float(), batch["window_fits"].flatten(0, 1)
        cover_errors = _surprise(covers, batch["window_covers"].flatten(0, 1)).mean(1)
        box_errors = (fits[:, 1:] - true_fits[:, 1:]).abs().sum(1)
        placing = _mean(4 * cover_errors + 4 * box_errors, is_near) + _surprise(fits[:, 0], true_fits[:, 0]).mean()

        true_reaches, centrality = _cell_truth(batch)
        cell_subjects, is_thing = batch["cell_subjects"], batch["cell_is_thing"]
        counts = (cell_subjects != _NEITHER).float()
        weights = counts * centrality / true_reaches.sum(-1).clamp(min=64)  # a small thing counts nearly as a large one
        asked = (middles > -3) | (centrality > 0.3)
        cell_naming = naming(by_subject(keys[asked] @ view_keys.T), 3, cell_subjects[asked])
        overlap = _area(torch.minimum(reaches, true_reaches))
        union = _area(torch.maximum(reaches, true_reaches))
        return torch.stack(
            [
                *namings,
                placing,
                _mean(cell_naming, weights[asked])
                + _mean(cell_naming, (~is_thing * middles.sigmoid().detach())[asked]) / 2,
                2 * _mean((union / overlap).log(), weights) + 10 * _mean(_surprise(middles, centrality), counts),
            ]
        )


def train_solids(*, steps: int, seed: int, scenes: int = 16) -> Pair:
    """On a GPU if there is one."""
    torch.manual_seed(seed)
    pair = Pair().to("cuda" if torch.cuda.is_available() else "cpu")
    stream = echoed(pair, seed, scenes)
    optimise(pair, lambda: pair(next(stream)).sum(), steps=steps, rate=5e-3, orthogonal=True)
    return pair.cpu().eval()


def echoed(pair: Pair, seed: int, scenes: int) -> Iterator[dict[str, Tensor]]:
    """Drawing takes every spare core and is still the slow part, so recent batches come round again."""
    recent: deque[dict[str, Tensor]] = deque(maxlen=_BATCHES_KEPT)
    for drawn in DataLoader(_Drawn(seed, scenes), None, num_workers=(os.process_cpu_count() or 1) - 1):
        recent.append(pair.digested(drawn))
        yield recent[-1]
        yield from (recent[row] for row in torch.randint(len(recent), (_ECHOES,)).tolist())


def export_solids(pair: Pair, folder: Path) -> list[Path]:
    paths = [folder / "cells.onnx", folder / "look.onnx"]
    export_graph("cells", pair.cells, [255 * torch.rand(3, BLOCK_PX, 4, BLOCK_PX, 3)], paths[0], [(0, 2)])
    export_graph("look", pair.look, [255 * torch.rand(2, WINDOW_PX, WINDOW_PX, 3)], paths[1], [(0,)])
    return paths


def _cell_truth(batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """Each cell's distances to the sides of its thing's box, and how near the middle of that it lies."""
    boxes = batch["cell_boxes"]
    y, x = torch.meshgrid(*(torch.arange(side, device=boxes.device) for side in boxes.shape[1:3]), indexing="ij")
    points = CELL_PX * (torch.stack([x, y], -1) + 0.5)
    before, after = (points - boxes[..., :2]).clamp(min=1), (boxes[..., 2:] - points).clamp(min=1)
    off_centre = (before - after) / (before + after + CELL_PX)
    return torch.cat([before, after], -1), batch["cell_is_thing"] * (-2 * off_centre.square().sum(-1)).exp()


def _area(reaches: Tensor) -> Tensor:
    return (reaches[..., :2] + reaches[..., 2:]).clamp(min=1).prod(-1)


def _surprise(log_odds: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(log_odds, truth, reduction="none")


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1e-6)
