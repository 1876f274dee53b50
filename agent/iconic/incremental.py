"""Puts a model base through the running agent's incremental learner, so that it can be held against the full graph."""

import math

import networkx as nx
import numpy as np

from ..learning.proposals.cliques import find_cliques
from ..learning.proposals.clusters import Vertices
from .model_base import Instance, ModelBase

_SPAN_PX = 100  # the agent links only parts that lie near each other, so the scenes are shrunk to this
_PART_SIGMA_PX = 0.01


def learn_incrementally(base: ModelBase) -> list[set[Instance]]:
    """The instances of each object. Every scene is tied to the earlier ones, and cliques that share any are joined."""
    shrink = _SPAN_PX / max(np.ptp([(one.x, one.y) for one in base.instances], axis=0).max(), 1)
    objects: nx.Graph[Instance] = nx.Graph()
    for scene in range(2, base.scenes + 1):
        new = [one for one in base.instances if one.scene == scene]
        pairs = [(one, old) for one in new for old in base.instances if old.part == one.part and old.scene < scene]
        relations = [base.relation(*pair) for pair in pairs]
        ends = np.array(
            [
                [
                    (one.x * shrink, one.y * shrink, _PART_SIGMA_PX, 0),
                    (old.x * shrink, old.y * shrink, _PART_SIGMA_PX * turn.scale, math.radians(turn.orientation_deg)),
                ]
                for (one, old), turn in zip(pairs, relations, strict=True)
            ],
            np.float32,
        ).reshape(-1, 2, 4)
        scenes, ranks = np.array([old.scene for _, old in pairs], int), np.array([row.similarity for row in relations])
        for clique in find_cliques(
            Vertices(np.arange(len(pairs)), scenes, ends[:, 0], ends[:, 1], ranks), len(pairs), 2
        ):
            nx.add_path(objects, [instance for row in clique.vertices.features for instance in pairs[row]])
    return list(nx.connected_components(objects))
