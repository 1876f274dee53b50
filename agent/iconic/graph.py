"""Structure learning as published (thesis 5.2): one graph over all scenes, whose maximal cliques are the objects."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from statistics import fmean

import networkx as nx

from ...core.errors import FovealError
from ..learning.proposals.cliques import clique_rank, edge_rank
from .model_base import Instance, ModelBase
from .similarity import Relation

MAX_VERTICES = 1000
EDGE_THRESHOLD = 0.5

type Vertex = tuple[Instance | None, ...]
"""One instance of a part from each scene; None is the wild-card."""
type Ranks = dict[frozenset[Vertex], float]


@dataclass(frozen=True, slots=True)
class Structures:
    """Every stage, since the thesis prints them all."""

    vertices: Ranks
    edges: Ranks
    pruned_edges: Ranks  # what remains
    pruned_vertices: Ranks
    maximal_cliques: Ranks

    @property
    def raw_cliques(self) -> Ranks:
        """All of two vertices or more (Algorithm 5.3)."""
        cliques = nx.enumerate_all_cliques(_graph(self.pruned_edges))
        return {frozenset(c): _rank(c, self.vertices, self.pruned_edges) for c in cliques if len(c) > 1}


def learn_structures(base: ModelBase, wildcards: int = 1, threshold: float = EDGE_THRESHOLD) -> Structures:
    """`wildcards` is K, and is held to the limit of Eq. 5.10."""
    wildcards = min(wildcards, base.scenes // 2 if base.scenes > 2 else 0)
    vertices = {vertex: _vertex_rank(base, vertex) for vertex in _vertices(base, wildcards)}
    edges = {
        frozenset(pair): rank
        for pair in combinations(vertices, 2)
        if (rank := _edge_rank(base, *pair)) is not None and rank >= threshold
    }
    pruned, singles = _without_equivalents(edges), {frozenset([vertex]): rank for vertex, rank in vertices.items()}
    graph = _graph(pruned)
    return Structures(
        singles,
        edges,
        pruned,
        {frozenset([vertex]): vertices[vertex] for vertex in graph},
        {frozenset(clique): _rank(clique, singles, pruned) for clique in nx.find_cliques(graph)},
    )


def name_of(vertex: Vertex) -> str:
    return " ".join(str(instance or "*") for instance in vertex)


def _vertices(base: ModelBase, wildcards: int) -> Iterator[Vertex]:
    """Eq. 5.8."""
    choices = [
        [[one for one in base.instances if (one.part, one.scene) == (part, scene + 1)] for scene in range(base.scenes)]
        for part in sorted({instance.part for instance in base.instances})
    ]
    count = 0
    for scenes in choices:
        with_wildcards = [1] + [0] * wildcards  # the vertices so far that have none, one, ...
        for own in scenes:
            with_wildcards = [
                len(own) * n + fewer for n, fewer in zip(with_wildcards, [0, *with_wildcards], strict=False)
            ]
        count += sum(with_wildcards)
    if count > MAX_VERTICES:
        raise FovealError(
            f"The exhaustive graph would have {count:,} vertices, and its limit is {MAX_VERTICES:,};"
            " use the incremental form, `learn_incrementally` or `foveal learn`"
        )
    for scenes in choices:
        absent = {number for number, own in enumerate(scenes) if not own}
        for more in range(wildcards - len(absent) + 1):
            for wild in combinations(set(range(base.scenes)) - absent, more):
                options: list[list[Instance | None]] = [
                    [None] if number in absent or number in wild else [*own] for number, own in enumerate(scenes)
                ]
                yield from product(*options)


def _vertex_rank(base: ModelBase, vertex: Vertex) -> float:
    """Eq. 5.9."""
    return _geometric_mean([base.relation(*pair).similarity for pair in combinations(filter(None, vertex), 2)])


def _edge_rank(base: ModelBase, one: Vertex, other: Vertex) -> float | None:
    """Eq. 5.19. None for the edges that the first two prunings remove."""
    real = [(a, b) for a, b in zip(one, other, strict=True) if a and b]
    if len(real) < 2 or any(a == b for a, b in real):
        return None
    return _geometric_mean(
        [
            edge_rank(
                _turn(base.relation(a, later_a)),
                _turn(base.relation(b, later_b)),
                _vector(a, b),
                _vector(later_a, later_b),
            )
            for (a, b), (later_a, later_b) in combinations(real, 2)
        ]
    )


def _without_equivalents(edges: Ranks) -> Ranks:
    """Algorithm 5.2, taken best first so that the order of the input does not matter."""

    def are_equivalent(one: Vertex, other: Vertex) -> bool:
        return all(a == b or not (a and b) for a, b in zip(one, other, strict=True))

    kept: Ranks = {}
    for edge in sorted(edges, key=lambda e: (sum(v.count(None) for v in e), -edges[e], sorted(map(name_of, e)))):
        a, b = edge
        if not any(
            (are_equivalent(a, c) and are_equivalent(b, d)) or (are_equivalent(a, d) and are_equivalent(b, c))
            for c, d in kept
        ):
            kept[edge] = edges[edge]
    return kept


def _graph(edges: Ranks) -> nx.Graph[Vertex]:
    return nx.Graph([(a, b) for a, b in edges])


def _rank(clique: list[Vertex], vertices: Ranks, edges: Ranks) -> float:
    return clique_rank(
        fmean(vertices[frozenset([vertex])] for vertex in clique),
        fmean(edges[frozenset(pair)] for pair in combinations(clique, 2)),
    )


def _geometric_mean(factors: list[float]) -> float:
    return float(math.prod(factors) ** (1 / max(len(factors), 1)))


def _turn(relation: Relation) -> complex:
    return cmath.rect(relation.scale, math.radians(relation.orientation_deg))


def _vector(one: Instance, other: Instance) -> complex:
    return complex(other.x - one.x, other.y - one.y)
