"""Chapter 5's structure learning, on the model databases that it prints."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from ..graph import Ranks, learn_structures, name_of
from ..incremental import learn_incrementally
from ..model_base import Instance, ModelBase
from ..similarity import Relation
from .results import Result

_PRINTED_PRECISION = 0.01
_NOISY_RUNS = 100


@cache
def published() -> Any:
    return json.loads(Path(__file__).with_name("tables.json").read_text(encoding="utf-8"))


def database(table: str, without: tuple[str, ...] = ()) -> ModelBase:
    printed = published()["databases"][table]
    named = {str(one): one for one in (Instance(*row) for row in printed["instances"]) if str(one) not in without}
    relations = {
        (named[one], named[other]): Relation(similarity, scale, orientation_deg)
        for one, other, scale, orientation_deg, similarity in printed["pairs"]
        if one in named and other in named
    }
    return ModelBase(printed["scenes"], list(named.values()), relations)


def by_name(ranks: Ranks) -> dict[frozenset[str], float]:
    return {frozenset(map(name_of, vertices)): rank for vertices, rank in ranks.items()}


def rerun(experiment: Any, base: ModelBase) -> Result:
    """Agrees only if every printed count and row is found, and every rank to the table's tolerance."""
    found = learn_structures(base, experiment["wildcards"], experiment["edge_threshold"])
    printed, tables = dict(experiment["printed"]), [rows["table"] for rows in experiment["printed"].values()]
    counts = {key: n for key, n in printed.pop("counts", {}).items() if key not in ("table", "clique_iterations")}
    are_same, error = all(len(getattr(found, key)) == n for key, n in counts.items()), 0.0
    for stage, table in printed.items():
        measured = by_name(getattr(found, stage.removesuffix("_partial")))
        rows = {frozenset(row[0]): row[1] for row in table["rows"]}
        are_same &= rows.keys() <= measured.keys() if stage.endswith("_partial") else rows.keys() == measured.keys()
        error = max([error, *(abs(measured[key] - rank) for key, rank in rows.items() if key in measured)])

    def told(ranks: list[float]) -> str:
        return f"{len(ranks)} cliques" + "".join(f", {rank:.2f}" for rank in sorted(ranks, reverse=True))

    agrees = are_same and error <= experiment.get("rank_tolerance", _PRINTED_PRECISION)
    verdict = "" if agrees else " (the same cliques, at other ranks)" if are_same else " (other cliques)"
    return Result(
        f"tables/{experiment['id']}",
        f"{told([row[1] for row in printed.get('maximal_cliques', {'rows': []})['rows']])} ({', '.join(tables)})",
        told(list(found.maximal_cliques.values())) + verdict,
        agrees,
    )


def tables() -> Iterator[Result]:
    for experiment in published()["experiments"]:
        yield rerun(experiment, database(experiment["database"], tuple(experiment["remove"])))


def perturbed(base: ModelBase, rng: Generator) -> ModelBase:
    """The thesis's P(3, 2, 30, 0.5): pixels, rings, degrees and a share of the similarity."""
    moved = {one: replace(one, x=one.x + rng.uniform(-3, 3), y=one.y + rng.uniform(-3, 3)) for one in base.instances}
    relations = {
        (moved[one], moved[other]): Relation(
            rng.uniform(0.5 * old.similarity, min(1.5 * old.similarity, 1)),
            old.scale * 1.1 ** rng.uniform(-2, 2),
            (old.orientation_deg + rng.uniform(-30, 30)) % 360,
        )
        for (one, other), old in base.relations.items()
    }
    return ModelBase(base.scenes, list(moved.values()), relations)


def noise() -> Iterator[Result]:
    base, rng = database("5.4"), np.random.default_rng(0)
    clean = learn_structures(base, 2).maximal_cliques.keys()
    right = sum(learn_structures(perturbed(base, rng), 2).maximal_cliques.keys() == clean for _ in range(_NOISY_RUNS))
    told = f"the right cliques in {{}} of {_NOISY_RUNS} noisy runs".format
    yield Result("noise", f"{told(_NOISY_RUNS)} (5.3.2)", told(right), right == _NOISY_RUNS)


def incremental() -> Iterator[Result]:
    """Objects are compared by their parts, since the full graph gives a clique for each way of pairing copies."""
    for table in published()["databases"]:
        base = database(table)
        cliques = learn_structures(base, 2).maximal_cliques
        exhaustive = {frozenset(one.part for vertex in clique for one in vertex if one) for clique in cliques}
        grown = {frozenset(one.part for one in instances) for instances in learn_incrementally(base)}
        wanted, got = (" and ".join(sorted("".join(sorted(parts)) for parts in found)) for found in (exhaustive, grown))
        yield Result(f"incremental/{table}", f"objects {wanted}", f"objects {got}", exhaustive == grown)
