"""The `people` network: one weight for each of DINOv2's features (Oquab et al., 2023), fitted to drawn people."""

from pathlib import Path

import cv2
import numpy as np
import skimage.data
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from ...core.arrays import Array
from ...core.geometry import paste, similarity, size_wh
from ...sim.people import draw_arm, draw_bust
from ...sim.solids import draw_solid
from ..networks.people import PATCH_PX, WINDOW_PX
from .export import borrowed_weights, export_graph
from .studio import Studio

_LAYERS, _WIDTH, _HEADS, _PATCHES = 12, 384, 6, WINDOW_PX // PATCH_PX
_DECAY = 0.02
# Model-labelled: x and y round the person in two of scikit-image's photos.
_OUTLINES = {
    "astronaut": "225 15 176 34 152 95 181 144 126 160 93 210 38 303 20 511 286 511 288 408 363 347 346 270 302 210 "
    "264 166 300 95 280 34",
    "camera": "224 64 186 84 164 108 92 133 21 204 0 260 0 370 45 380 34 511 153 511 136 380 202 298 257 303 257 144 "
    "270 117 257 78",
}


class People(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        for name, tensor in borrowed_weights("people").items():
            self.register_buffer(name.replace(".", "_"), tensor)
        self.head = nn.Linear(_WIDTH, 1)
        own_side = round((self.get_buffer("embeddings_position_embeddings").shape[1] - 1) ** 0.5)
        self.shrinking = nn.Buffer(torch.tensor(cv2.resize(np.eye(own_side, dtype=np.float32), (own_side, _PATCHES))))

    def forward(self, windows: Tensor) -> Tensor:
        """From (n, side, side, 3) BGR, the log odds of each patch."""
        log_odds: Tensor = self.head(self.features(windows))
        return log_odds.view(-1, _PATCHES, _PATCHES)

    def features(self, windows: Tensor) -> Tensor:
        pixels = (windows.flip(3) - torch.tensor([124, 116, 104])).permute(0, 3, 1, 2) / 57.6
        patches = functional.conv2d(pixels, *self._layer("embeddings_patch_embeddings_projection"), PATCH_PX)
        places = self.get_buffer("embeddings_position_embeddings")
        grid = torch.unflatten(places[0, 1:].T, 1, (self.shrinking.shape[1], -1))
        patches = (patches + self.shrinking @ grid @ self.shrinking.T).flatten(2).transpose(1, 2)
        whole = self.get_buffer("embeddings_cls_token") + places[:, :1]
        tokens = torch.cat([whole.expand(len(patches), 1, -1), patches], 1)
        for layer in range(_LAYERS):
            tokens = self._block(tokens, f"encoder_layer_{layer}")
        return self._normalised(tokens[:, 1:], "layernorm")

    def _block(self, tokens: Tensor, name: str) -> Tensor:
        def dense(values: Tensor, part: str) -> Tensor:
            return functional.linear(values, *self._layer(f"{name}_{part}"))

        even = self._normalised(tokens, f"{name}_norm1")
        query, key, value = (
            torch.unflatten(dense(even, f"attention_attention_{part}"), 2, (_HEADS, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = (query @ key.transpose(2, 3) / (_WIDTH / _HEADS) ** 0.5).softmax(3) @ value
        attended = dense(attended.transpose(1, 2).flatten(2), "attention_output_dense")
        tokens = tokens + attended * self.get_buffer(f"{name}_layer_scale1_lambda1")
        mixed = dense(functional.gelu(dense(self._normalised(tokens, f"{name}_norm2"), "mlp_fc1")), "mlp_fc2")
        return tokens + mixed * self.get_buffer(f"{name}_layer_scale2_lambda1")

    def _normalised(self, tokens: Tensor, name: str) -> Tensor:
        return functional.layer_norm(tokens, (_WIDTH,), *self._layer(name), 1e-6)

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.get_buffer(f"{name}_weight"), self.get_buffer(f"{name}_bias")


def train_people(path: Path, *, windows: int, seed: int) -> None:
    stage, network = _Stage(np.random.default_rng(seed), windows // 8 + 1), People()
    features, shares = [], []
    for _ in trange(windows, desc="Drawing", unit="window", disable=None):
        window, share = stage.window()
        with torch.no_grad():
            features.append(network.features(torch.tensor(window[None]).float())[0])
        shares.append(torch.tensor(share).flatten())
    _fit(network.head, torch.cat(features), torch.cat(shares))
    export_graph("people", network, [torch.tensor(window[None]).float()], path)


def _fit(head: nn.Linear, features: Tensor, shares: Tensor) -> None:
    """Logistic regression, held so close to zero that it goes by what a patch is, and not by how it was drawn."""
    optimiser: torch.optim.Optimizer = torch.optim.LBFGS(head.parameters(), max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> float:
        head.zero_grad()
        total = functional.binary_cross_entropy_with_logits(head(features)[:, 0], shares)
        total = total + _DECAY * head.weight.square().sum()
        torch.autograd.backward(total)
        return total.item()

    optimiser.step(loss)


class _Stage:
    """Things held by arms and in front of people, and things on their own."""

    def __init__(self, rng: np.random.Generator, stock: int) -> None:
        self._studio, self._rng = Studio(rng, stock // 2 + 1, shows_people=False), rng
        self._arms = [draw_arm(rng).seen_from(rng, rng.normal(0, 0.5), rng.uniform(-3, 3), 300) for _ in range(stock)]
        self._busts = [
            draw_bust(rng).seen_from(rng, rng.normal(0, 0.7), rng.normal(0, 0.2), 200) for _ in range(stock // 4 + 1)
        ]
        self._photos = [_cut_out(name, outline) for name, outline in _OUTLINES.items()]
        self._things = self._studio.things + [
            draw_solid(rng).seen_from(rng, rng.uniform(0, 7), rng.uniform(0, 1), 110) for _ in range(2 * stock)
        ]

    def window(self) -> tuple[Array, Array]:
        """With the share of each patch that shows a person."""
        rng, studio, side = self._rng, self._studio, WINDOW_PX
        window, is_person = studio.backdrop((side, side)), np.zeros((side, side, 3), np.uint8)

        def put(cutout: Array, pose: Array, level: int) -> None:
            paste(window, cutout, pose)
            paste(is_person, np.dstack([np.full_like(cutout[..., :3], level), cutout[..., 3]]), pose)

        if (chance := rng.random()) < 0.35:
            bust = self._any(self._photos if chance < 0.2 else self._busts)[:, :: rng.choice([-1, 1])]
            anchor = np.array(size_wh(bust)) * (rng.normal(0.47, 0.12), rng.uniform(0.1, 0.55))
            scale = side * rng.uniform(1, 2.6) / len(bust)
            turn = similarity(scale=scale, angle_rad=rng.normal(0, 0.25), shift=(side / 2, side / 2))
            put(bust, turn @ similarity(shift=-anchor), 255)
        layers = [(self._any(self._things), False) for _ in range(rng.choice([0, 1, 1, 2]))]
        layers += [(self._any(self._arms), True) for _ in range(rng.choice([0, 0, 1, 1, 2]))]
        for index in rng.permutation(len(layers)):
            cutout, is_arm = layers[index]
            middle = rng.normal(side / 2, side / 6, 2)
            if is_arm:
                scale = side * rng.uniform(1.1, 3) / max(cutout.shape)
                hand = np.argwhere(cutout[:, -cutout.shape[1] // 6 :, 3] > 127).mean(0)[0]
                turn = similarity(scale=scale, angle_rad=rng.uniform(0, 7), shift=middle)
                put(cutout, turn @ similarity(shift=(-0.9 * cutout.shape[1], -hand)), 255)
            else:
                put(cutout, studio.placement(cutout, middle, side * rng.uniform(0.3, 0.75)), 0)
        shares = cv2.resize(is_person[..., 0], (_PATCHES,) * 2, interpolation=cv2.INTER_AREA) / np.float32(255)
        return studio.photographed(window, 0.7, grey_share=0.25), shares

    def _any(self, cutouts: list[Array]) -> Array:
        return cutouts[self._rng.integers(len(cutouts))]


def _cut_out(name: str, outline: str) -> Array:
    photo = getattr(skimage.data, name)()
    mask = cv2.fillPoly(np.zeros(photo.shape[:2], np.uint8), [np.array(outline.split(), int).reshape(-1, 2)], (255,))
    return np.dstack([cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR if photo.ndim == 2 else cv2.COLOR_RGB2BGR), mask])
