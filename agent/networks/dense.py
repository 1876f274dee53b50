"""The small trained networks. They ship as arrays and run without torch."""

import hashlib
import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...drivers.files import signed, write_whole

WEIGHTS_FOLDER = Path(__file__).parent / "weights"


@dataclass(frozen=True, slots=True)
class Network:
    """Dense layers with a rectifier between each and the next."""

    layers: tuple[tuple[Array, Array], ...]  # weights (inputs, outputs) and biases

    def __call__(self, inputs: Array) -> Array:
        values = inputs
        for index, (weights, biases) in enumerate(self.layers):
            if index:
                np.maximum(values, 0, out=values)
            values = values @ weights
            values += biases
        return values

    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for layer in self.layers for array in layer)).hexdigest()[:16]

    def save(self, path: Path) -> None:
        np.savez(packed := io.BytesIO(), *(array.astype(np.float16) for layer in self.layers for array in layer))
        write_whole(path, signed(packed.getvalue()))


def load_network(path: Path) -> Network:
    with np.load(path) as stored:
        arrays = [array.astype(np.float32) for array in stored.values()]
    return Network(tuple(zip(arrays[::2], arrays[1::2], strict=True)))


@cache
def shipped_network(name: str) -> Network:
    return load_network(WEIGHTS_FOLDER / f"{name}.npz")
