"""Local features: keypoints with their descriptors."""

from dataclasses import dataclass

from ...core.arrays import Array, stacked

DESCRIPTOR_SIZE = 64


@dataclass(frozen=True, slots=True)
class Features:
    """Those of a picture, or the parts of a view."""

    keypoints: Array  # (n, 4) x, y, sigma, angle
    descriptors: Array  # (n, DESCRIPTOR_SIZE) unit vectors

    def __len__(self) -> int:
        return len(self.descriptors)

    def __getitem__(self, rows: Array | slice) -> Features:
        return Features(self.keypoints[rows], self.descriptors[rows])


@dataclass(frozen=True, slots=True)
class Filed:
    """Descriptors as an index holds them."""

    codes: Array  # (n, DESCRIPTOR_SIZE) int8
    leaves: Array  # (n,) uint16: the nearest word of the vocabulary


def join_features(groups: list[Features]) -> Features:
    return Features(
        stacked([group.keypoints for group in groups], 4),
        stacked([group.descriptors for group in groups], DESCRIPTOR_SIZE),
    )
