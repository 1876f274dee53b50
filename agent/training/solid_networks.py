"""The `cells` and `look` networks: small heads of our own on frozen MobileNetV3 backbones.

Pictures are BGR in 0..255, and maps have their channels last.
"""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..recognition.solids.windows import CELL_PX, WINDOW_PX
from .export import borrowed_weights

KEY_SIZE, GIST_SIZE, PATCH_SIZE = 64, 128, 32

_VARIANCE_FLOOR = 0.3  # keeps whitening from raising noise

type Maps = tuple[Tensor, Tensor]  # at strides of 16 and 32


class _Backbone(nn.Module):
    """Gathers its earlier stages onto the cells, with their colours, which it was trained to make little of."""

    def __init__(self, network: str, architecture: str, stages: int) -> None:
        super().__init__()
        whole = timm.create_model(architecture)
        whole.load_state_dict(borrowed_weights(network))
        self.stem, self.after_stem = whole.get_submodule("conv_stem"), whole.get_submodule("bn1")
        self.stages = nn.ModuleList(list(whole.get_submodule("blocks").children())[:stages])
        self.mean = nn.Buffer(torch.tensor([104, 116, 124.0])[:, None, None])
        self.requires_grad_(False).eval()

    def forward(self, pictures: Tensor) -> Maps:
        # Whatever can be done to the stem's weights is not done to every pixel.
        weights = self.stem.get_parameter("weight").flip(1) / 57.6
        maps = [self.after_stem(functional.conv2d(pictures.permute(0, 3, 1, 2) - self.mean, weights, None, 2, 1))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        *finer, at_8, first_at_16, second_at_16, at_32 = maps[1:]
        # ONNX Runtime pools three channels far more slowly than it takes these means.
        rows = torch.unflatten(pictures.flatten(2), 1, (-1, 8)).mean(2)
        colours = torch.unflatten(rows, 2, (-1, 8, 3)).mean(3).permute(0, 3, 1, 2).flip(1)
        brightness = colours.mean(1, keepdim=True) + 12
        at_8 = torch.cat([brightness.log(), (colours + 12) / brightness, at_8], 1)
        pooled = [functional.avg_pool2d(one, 4 * 2**index) for index, one in enumerate(reversed(finer))]
        at_16 = torch.cat([*pooled, functional.pixel_unshuffle(at_8, 2), first_at_16, second_at_16], 1)
        return at_16.permute(0, 2, 3, 1), at_32.permute(0, 2, 3, 1)


class _Inlet(nn.Module):
    """Standardises a backbone's map by the first batch that it is trained on."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.mean, self.deviation = nn.Buffer(torch.zeros(inputs)), nn.Buffer(torch.ones(inputs))
        self.mix = nn.Linear(inputs, outputs)

    def forward(self, values: Tensor) -> Tensor:
        if self.training and not self.mean.any():
            self.mean[:], self.deviation[:] = values.mean((0, 1, 2)), values.std((0, 1, 2)) + 1e-2
        weights = self.mix.weight / self.deviation
        return functional.linear(values, weights, self.mix.bias - weights @ self.mean)


class _Whitening(nn.Module):
    """Evens out a backbone's map by the first batch that it is trained on. No loss shapes it."""

    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        self.mean, self.weights = nn.Buffer(torch.zeros(side, side, width)), nn.Buffer(torch.eye(width))

    def forward(self, values: Tensor) -> Tensor:
        if self.training and not self.mean.any():
            self.mean[:] = values.mean(0)
            centred = (values - self.mean).flatten(0, 2)
            variances, axes = torch.linalg.eigh(centred.T.corrcoef())
            self.weights[:] = axes / (variances + _VARIANCE_FLOOR).sqrt() / centred.std(0)[:, None]
        return (values - self.mean) @ self.weights


class _Block(nn.Module):
    """Mixes each cell with those round it, and then its channels with each other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 5, padding=2, groups=width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, values: Tensor) -> Tensor:
        added: Tensor = values + self.mix(values + self.spread(values.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))
        return added


def _doubled(values: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(values.permute(0, 3, 1, 2), scale_factor=2.0).permute(0, 2, 3, 1)
    return doubled


def _halved(values: Tensor) -> Tensor:
    return functional.avg_pool2d(values.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)


class Cells(nn.Module):
    """For each cell of a picture whose sides are multiples of 64: the thing that the cell lies on."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone, width = _Backbone("cells", "mobilenetv3_small_100", 5), 96
        self.fine, self.deep = _Inlet(216, width), _Inlet(96, width)
        self.at_16, self.at_32, self.at_64, self.back_at_32, self.back_at_16 = (_Block(width) for _ in range(5))
        self.outlet = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 5 + KEY_SIZE))

    def forward(self, blocks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Takes one picture as (rows, 64, columns, 64, 3), which tells the exporter that its sides can be halved."""
        return self.head(self.backbone(blocks.flatten(2, 3).flatten(0, 1)[None]))

    def head(self, maps: Maps) -> tuple[Tensor, Tensor, Tensor]:
        """(n, rows, columns, ...): log odds of being at a thing's middle, pixels to its box's four sides, its key."""
        fine = self.at_16(self.fine(maps[0]))
        coarse = self.at_32(_halved(fine) + self.deep(maps[1]))
        coarse = self.back_at_32(coarse + _doubled(self.at_64(_halved(coarse))))
        out = self.outlet(self.back_at_16(fine + _doubled(coarse)))
        return out[..., 0] - 3, 2 * CELL_PX * out[..., 1:5].exp(), functional.normalize(out[..., 5:], dim=-1)


class Look(nn.Module):
    """For a window: what the thing in its middle looks like, apart from its surroundings, and just where it is."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone, width, side = _Backbone("look", "mobilenetv3_large_100", 6), 128, WINDOW_PX // CELL_PX
        self.fine, self.deep = _Inlet(408, width), _Inlet(160, width)
        self.place = nn.Parameter(0.3 * torch.randn(side, side, width))
        self.blocks = nn.Sequential(_Block(width), _Block(width), nn.LayerNorm(width))
        self.patches, self.spread = nn.Linear(width, 4 + PATCH_SIZE), nn.Linear(width, 2 * width)
        self.summary = nn.Linear(3 * width, GIST_SIZE + KEY_SIZE)
        self.fit = nn.Sequential(nn.Linear(4 * side**2, 96), nn.ReLU(), nn.Linear(96, 5))
        self.whitening = _Whitening((side + 1) // 2, 160)
        self.usual_fit = nn.Buffer(torch.tensor([0, -0.35, -0.35, 0.35, 0.35]))

    def forward(self, windows: Tensor) -> tuple[Tensor, ...]:
        return self.head(self.backbone(windows))

    def head(self, maps: Maps) -> tuple[Tensor, ...]:
        """Its gist, kind and key, and its patches' log odds of being on it and descriptors (see `Embedding`); its fit.

        A fit is the log odds that the window suits a whole thing, and then that thing's box in windows from the middle.
        """
        values = self.fine(maps[0]) + _doubled(self.deep(maps[1]))[:, :-1, :-1] + self.place
        values = self.blocks(values).flatten(1, 2)
        layout, descriptors = self.patches(values).split([4, PATCH_SIZE], 2)
        shares = layout[:, None, :, 0].sigmoid() + 0.01
        pooled = torch.cat([shares @ values, shares @ self.spread(values).relu()], 2)[:, 0] / shares.sum(2)
        gist, key = self.summary(pooled).split([GIST_SIZE, KEY_SIZE], 1)
        kind = (shares @ _doubled(self.whitening(maps[1]))[:, :-1, :-1].flatten(1, 2))[:, 0]
        gist, kind, key, descriptors = (functional.normalize(one, dim=-1) for one in (gist, kind, key, descriptors))
        return gist, kind, key, layout[..., 0], descriptors, 0.3 * self.fit(layout.flatten(1)) + self.usual_fit
