"""Clusters features into parts, online (Algorithm 5.1).

Each instance keeps its own scale and rotation, so the relation between any two is derived, not stored.
"""

from dataclasses import dataclass, fields

import numpy as np

from ....core.arrays import Array
from ....core.kernels import kernel
from ...model.features import Features, join_features
from ...recognition.index import nearest_exactly
from ...recognition.parts import dot

CLUSTER_LIKENESS = 0.8  # the thesis's CTHD, on descriptors
_PROTOTYPES_CONSULTED = 8  # a feature near a cluster's edge may have its twin next door
_MIN_LIKENESS = 0.62
_VERTICES_PER_FEATURE = 12


@dataclass(frozen=True, slots=True)
class Vertices:
    """Guesses that a feature in the new scene shows the same part as an instance in an earlier one (thesis 5.2.1)."""

    features: Array  # (n,) a number for each feature in the new scene
    scenes: Array  # (n,) numbers of the earlier scenes
    new: Array  # (n, 4) keypoints
    old: Array  # (n, 4)
    ranks: Array  # (n,) Eq. 5.9, which for two scenes is the likeness itself

    def __len__(self) -> int:
        return len(self.ranks)

    def __getitem__(self, rows: Array) -> Vertices:
        return Vertices(self.features[rows], self.scenes[rows], self.new[rows], self.old[rows], self.ranks[rows])

    def __add__(self, other: Vertices) -> Vertices:
        return Vertices(*(np.concatenate([getattr(end, f.name) for end in (self, other)]) for f in fields(self)))


class PartClusters:
    """A cluster's prototype is its oldest instance."""

    def __init__(self) -> None:
        self._instances = join_features([])
        self._scenes = np.empty(0, np.int64)
        self._clusters = np.empty(0, np.int64)  # sorted, so that each cluster's instances lie together
        self._next_cluster = 0

    def __len__(self) -> int:
        return len(np.unique(self._clusters))

    def add_scene(self, scene: int, features: Features) -> Vertices:
        """Files each feature under the part that it resembles, or as a new part. Returns its ties to earlier scenes."""
        clusters = numbers = self._next_cluster + np.arange(len(features))
        self._next_cluster += len(features)
        rows = instances = np.empty(0, np.int64)
        if len(self._instances) and len(features):
            known, starts, sizes = np.unique(self._clusters, return_index=True, return_counts=True)
            likeness, nearest = nearest_exactly(
                self._instances.descriptors[starts], features.descriptors, _PROTOTYPES_CONSULTED, 0.55
            )
            clusters = np.where(likeness[:, 0] > CLUSTER_LIKENESS, known[nearest[:, 0]], clusters)
            rows, rank = np.nonzero(nearest >= 0)
            starts, sizes = starts[nearest[rows, rank]], sizes[nearest[rows, rank]]
            rows, instances = np.repeat(rows, sizes), np.repeat(starts, sizes) + _counted(sizes)
        ranks = _likenesses(features.descriptors, rows, self._instances.descriptors, instances)
        vertices = Vertices(
            numbers[rows],
            self._scenes[instances],
            features.keypoints[rows],
            self._instances.keypoints[instances],
            ranks,
        )

        self._instances = join_features([self._instances, features])
        self._scenes, self._clusters = (
            np.append(self._scenes, np.full(len(features), scene)),
            np.append(self._clusters, clusters),
        )
        self._keep(np.argsort(self._clusters, kind="stable"))
        return vertices[(ranks > _MIN_LIKENESS) & (vertices.scenes != scene)]

    def forget_scene(self, scene: int) -> None:
        self._keep(self._scenes != scene)

    def _keep(self, rows: Array) -> None:
        self._instances, self._scenes, self._clusters = self._instances[rows], self._scenes[rows], self._clusters[rows]


def likeliest(vertices: Vertices) -> Vertices:
    """The best few vertices of each feature."""
    vertices = vertices[np.lexsort((-vertices.ranks, vertices.features))]
    return vertices[_counted(np.unique(vertices.features, return_counts=True)[1]) < _VERTICES_PER_FEATURE]


@kernel
def _likenesses(descriptors: Array, rows: Array, other_descriptors: Array, other_rows: Array) -> Array:
    likenesses = np.empty(len(rows), np.float32)
    for n in range(len(rows)):
        likenesses[n] = dot(descriptors, rows[n], other_descriptors, other_rows[n])
    return likenesses


def _counted(sizes: Array) -> Array:
    """0 up to each size, end to end."""
    counts: Array = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return counts
