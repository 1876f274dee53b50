"""Clusters glances into parts, online (Algorithm 5.1).

Each instance keeps its own scale and rotation, so the relation between any two is derived, not stored.
"""

from dataclasses import dataclass, fields

import numpy as np

from ...drivers.arrays import Array, kernel
from ..matching.glances import Glances, join_glances
from ..matching.index import nearest_exactly
from ..matching.parts import dot

_CLUSTER_LIKENESS = 0.8  # the thesis's CTHD, on keys
_PROTOTYPES_CONSULTED = 8  # a glance near a cluster's edge may have its twin next door
_MIN_LIKENESS = 0.62
_VERTICES_PER_GLANCE = 12


@dataclass(frozen=True, slots=True)
class Vertices:
    """Guesses that a glance in the new scene shows the same part as an instance in an earlier one (thesis 5.2.1)."""

    glances: Array  # (n,) a number for each glance in the new scene
    scenes: Array  # (n,) numbers of the earlier scenes
    new: Array  # (n, 4) fixations
    old: Array  # (n, 4)
    ranks: Array  # (n,) Eq. 5.9, which for two scenes is the likeness itself

    def __len__(self) -> int:
        return len(self.ranks)

    def __getitem__(self, rows: Array) -> Vertices:
        return Vertices(self.glances[rows], self.scenes[rows], self.new[rows], self.old[rows], self.ranks[rows])

    def __add__(self, other: Vertices) -> Vertices:
        return Vertices(*(np.concatenate([getattr(end, f.name) for end in (self, other)]) for f in fields(self)))


class PartClusters:
    """A cluster's prototype is its oldest instance."""

    def __init__(self) -> None:
        self._instances = join_glances([])
        self._scenes = np.empty(0, np.int64)
        self._clusters = np.empty(0, np.int64)  # sorted, so that each cluster's instances lie together
        self._next_cluster = 0

    def __len__(self) -> int:
        return len(np.unique(self._clusters))

    def add_scene(self, scene: int, glances: Glances) -> Vertices:
        """Files each glance under the part that it resembles, or as a new part. Returns its ties to earlier scenes."""
        clusters = numbers = self._next_cluster + np.arange(len(glances))
        self._next_cluster += len(glances)
        rows = instances = np.empty(0, np.int64)
        if len(self._instances) and len(glances):
            known, starts, sizes = np.unique(self._clusters, return_index=True, return_counts=True)
            likeness, nearest = nearest_exactly(self._instances.keys[starts], glances.keys, _PROTOTYPES_CONSULTED, 0.55)
            clusters = np.where(likeness[:, 0] > _CLUSTER_LIKENESS, known[nearest[:, 0]], clusters)
            rows, rank = np.nonzero(nearest >= 0)
            starts, sizes = starts[nearest[rows, rank]], sizes[nearest[rows, rank]]
            rows, instances = np.repeat(rows, sizes), np.repeat(starts, sizes) + _counted(sizes)
        ranks = _likenesses(glances.keys, rows, self._instances.keys, instances)
        vertices = Vertices(
            numbers[rows], self._scenes[instances], glances.fixations[rows], self._instances.fixations[instances], ranks
        )

        self._instances = join_glances([self._instances, glances])
        self._scenes, self._clusters = (
            np.append(self._scenes, np.full(len(glances), scene)),
            np.append(self._clusters, clusters),
        )
        self._keep(np.argsort(self._clusters, kind="stable"))
        return vertices[(ranks > _MIN_LIKENESS) & (vertices.scenes != scene)]

    def forget_scene(self, scene: int) -> None:
        self._keep(self._scenes != scene)

    def _keep(self, rows: Array) -> None:
        self._instances, self._scenes, self._clusters = self._instances[rows], self._scenes[rows], self._clusters[rows]


def likeliest(vertices: Vertices) -> Vertices:
    """The best few vertices of each glance."""
    vertices = vertices[np.lexsort((-vertices.ranks, vertices.glances))]
    return vertices[_counted(np.unique(vertices.glances, return_counts=True)[1]) < _VERTICES_PER_GLANCE]


@kernel
def _likenesses(keys: Array, rows: Array, other_keys: Array, other_rows: Array) -> Array:
    likenesses = np.empty(len(rows), np.float32)
    for n in range(len(rows)):
        likenesses[n] = dot(keys, rows[n], other_keys, other_rows[n])
    return likenesses


def _counted(sizes: Array) -> Array:
    """0 up to each size, end to end."""
    counts: Array = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return counts
