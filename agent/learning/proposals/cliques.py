"""Parts that moved rigidly together between two scenes: ranked edges and their cliques (thesis 5.2 and 5.5)."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.kernels import inlined, kernel
from .clusters import Vertices

EDGE_THRESHOLD = 0.68

_MAX_SPAN_PX = 260.0  # parts further apart are joined through those between them, or not at all
_SLACK_PX = 3.0
_MAX_VERTICES_PER_SCENE = 400
_MAX_NEIGHBOURS = 18  # finding cliques takes exponential time, so each search is kept small


@dataclass(frozen=True, slots=True)
class Clique:
    vertices: Vertices  # all tie the new scene to the same earlier one
    rank: float  # Eq. 5.26
    old_from_new: Array  # the similarity that fits best

    @property
    def scene(self) -> int:
        return int(self.vertices.scenes[0])


@inlined
def _length_agreement(one: float, other: float) -> float:
    """The form of Eq. 5.11 and 5.17."""
    return 1 - abs(one - other) / (one + other) if one + other > 0 else 1.0


@inlined
def _angle_agreement(one_rad: float, other_rad: float) -> float:
    """The form of Eq. 5.12 and 5.15."""
    return abs((one_rad - other_rad) % (2 * math.pi) / math.pi - 1)


@kernel
def edge_rank(turn_a: complex, turn_b: complex, before: complex, after: complex) -> float:
    """The factor that one pair of scenes brings to Eq. 5.19; with two scenes, the whole rank.

    Args:
        turn_a, turn_b: each part's relative scale and orientation from the first scene to the second.
        before, after: the vector from part a to part b in each scene.
    """
    scale_a, scale_b, angle_a, angle_b = abs(turn_a), abs(turn_b), np.angle(turn_a), np.angle(turn_b)
    swing = np.angle(after) - np.angle(before)
    length_a, length_b = scale_a * abs(before), scale_b * abs(before)
    nearer_length = length_a if abs(length_a - abs(after)) <= abs(length_b - abs(after)) else length_b
    return float(
        _length_agreement(scale_a, scale_b)
        * _angle_agreement(angle_a, angle_b)
        * max(_angle_agreement(swing, angle_a), _angle_agreement(swing, angle_b))
        * _length_agreement(abs(after), nearer_length)
    )


def clique_rank(mean_vertex_rank: float, mean_edge_rank: float) -> float:
    """Eq. 5.26."""
    return math.sqrt(mean_vertex_rank * mean_edge_rank)


def find_cliques(vertices: Vertices, most: int, min_parts: int) -> list[Clique]:
    """The strongest groups over all earlier scenes, largest first."""
    import networkx as nx  # here, since it is slow to load and most commands never learn

    seeds = []
    for scene in np.flatnonzero(np.bincount(vertices.scenes) >= min_parts):
        own = vertices[vertices.scenes == scene]
        own = own[np.argsort(-own.ranks)[:_MAX_VERTICES_PER_SCENE]]
        ranks = rank_edges(own.new, own.old)
        linked = (ranks > 0).astype(np.float32)
        # The triangles that each vertex lies in, with its edges to break ties.
        promise = ((linked @ linked) * linked).sum(1) / 2 + linked.sum(1) / _MAX_VERTICES_PER_SCENE
        while promise.max() > math.comb(min_parts - 1, 2):
            seed = promise.argmax()
            group = np.append(np.argsort(-ranks[seed])[: min(np.count_nonzero(ranks[seed]), _MAX_NEIGHBOURS)], seed)
            seeds.append((promise[seed], own[group], ranks[np.ix_(group, group)]))
            promise[seed] = promise[ranks[seed] > 0] = 0

    cliques = []
    for _, group_vertices, group_ranks in sorted(seeds, key=lambda seed: -seed[0])[:most]:
        members = np.array(max(nx.find_cliques(nx.from_numpy_array(group_ranks)), key=len))
        old_from_new, fits = _fit_one_motion(group_vertices[members])
        if len(members := members[fits]) >= min_parts:
            mean_edge = group_ranks[np.ix_(members, members)].sum() / (len(members) * (len(members) - 1))
            rank = clique_rank(group_vertices.ranks[members].mean(), mean_edge)
            cliques.append(Clique(group_vertices[members], rank, old_from_new))
    return sorted(cliques, key=lambda clique: -len(clique.vertices) * clique.rank)


def _fit_one_motion(vertices: Vertices) -> tuple[Array, Array]:
    """`old_from_new`, and which vertices it fits: edges are lenient, so a far part can join by chance."""
    new, old = vertices.new[:, :2].copy(), vertices.old[:, :2].copy()
    tolerance_px = _SLACK_PX + 0.06 * float(np.ptp(old, axis=0).max())
    motion, fits = cv2.estimateAffinePartial2D(new, old, ransacReprojThreshold=tolerance_px)
    if motion is None:
        return np.eye(3), np.zeros(len(new), bool)
    return np.vstack([motion, (0, 0, 1)]), fits.ravel() > 0


@kernel
def rank_edges(new: Array, old: Array) -> Array:
    """(n, n) ranks, zero for the edges that are pruned."""
    ranks = np.zeros((len(new), len(new)), np.float32)
    turns = old[:, 2] / new[:, 2] * np.exp(1j * (old[:, 3] - new[:, 3]))
    for a in range(len(new)):
        for b in range(a):
            # Turns more than a right angle apart cannot reach the threshold, and most are.
            if (turns[a] * np.conj(turns[b])).real <= 0:
                continue
            before = complex(new[b, 0] - new[a, 0], new[b, 1] - new[a, 1])
            after = complex(old[b, 0] - old[a, 0], old[b, 1] - old[a, 1])
            # The first pruning rule, widened: parts that overlap this much are one instance.
            is_apart = abs(before) > min(new[a, 2], new[b, 2]) and abs(after) > min(old[a, 2], old[b, 2])
            if is_apart and max(abs(before), abs(after)) < _MAX_SPAN_PX:
                rank = edge_rank(turns[a], turns[b], before, after)
                ranks[a, b] = ranks[b, a] = rank if rank >= EDGE_THRESHOLD else 0
    return ranks
