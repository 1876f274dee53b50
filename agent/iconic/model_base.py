"""The thesis's model base: instances of parts in scenes, clustered by Algorithm 5.1, with their relation tables."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Array
from ...core.pyramid import Pyramid
from ...drivers.retina.geometry import Retina
from .similarity import REFERENCE, Relation, compare, instance_at
from .stacks import Stack

CLUSTERING_THRESHOLD = 0.5  # CTHD


@dataclass(frozen=True, slots=True, order=True)
class Instance:
    part: str
    scene: int  # from 1
    index: int  # among that part's instances in the scene, from 1
    x: float = field(compare=False)
    y: float = field(compare=False)  # up, as in the thesis's tables

    def __str__(self) -> str:
        return f"{self.part}{self.scene}.{self.index}"


@dataclass(frozen=True, slots=True)
class ModelBase:
    scenes: int
    instances: list[Instance]
    relations: dict[tuple[Instance, Instance], Relation]  # one direction of each pair within a part (Eq. 5.3)

    def relation(self, one: Instance, other: Instance) -> Relation:
        return self.relations.get((one, other)) or self.relations[other, one].reversed()


def cluster(
    scenes: Iterable[tuple[Array, Array]], threshold: float = CLUSTERING_THRESHOLD, retina: Retina = REFERENCE
) -> ModelBase:
    """Algorithm 5.1, over BGR pictures that each come with their (n, 2) fixations in pixels."""
    parts: dict[str, dict[Instance, Stack]] = {}
    relations: dict[tuple[Instance, Instance], Relation] = {}
    counts, scene = Counter[tuple[str, int]](), 0
    for scene, (picture, fixations) in enumerate(scenes, 1):
        pyramid = Pyramid(picture, 1)
        for x, y in fixations.tolist():
            stack = instance_at(pyramid, (x, y), retina)
            tables = {
                part: {one: compare(old, stack, retina) for one, old in own.items()} for part, own in parts.items()
            }
            averages = {part: np.mean([row.similarity for row in table.values()]) for part, table in tables.items()}
            part = max(averages, key=lambda name: float(averages[name]), default="")
            if not part or averages[part] <= threshold:
                part = _part_name(len(parts))
            counts[part, scene] += 1
            instance = Instance(part, scene, counts[part, scene], x, -y)
            relations |= {(old, instance): relation for old, relation in tables.get(part, {}).items()}
            parts.setdefault(part, {})[instance] = stack
    return ModelBase(scene, [instance for own in parts.values() for instance in own], relations)


def _part_name(number: int) -> str:
    """a to z, then aa."""
    return (_part_name(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)
