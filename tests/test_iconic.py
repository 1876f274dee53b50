"""The published systems as library code."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from foveal import FovealError
from foveal.agent.iconic import logical, matcher
from foveal.agent.iconic.experiments import props
from foveal.agent.iconic.graph import learn_structures
from foveal.agent.iconic.incremental import learn_incrementally
from foveal.agent.iconic.model_base import Instance, ModelBase, cluster
from foveal.agent.iconic.search import search
from foveal.agent.iconic.similarity import Relation, compare, instance_at
from foveal.agent.iconic.stacks import Stack, correlate
from foveal.core.pyramid import Pyramid


def scene(*placements):
    picture = props.world(np.random.default_rng(0), mottling=0)
    for placement in placements:
        props.place(picture, *placement)
    return picture


def test_the_transform_gives_the_plain_correlation_over_the_rings_inside():
    one, other = np.random.default_rng(0).random((2, 3, 12, 60))
    one[1], other[2, 9:, 7] = 0, np.nan
    planes, measured = correlate(Stack.of(one), Stack.of(other), np.array([-2, 4]))
    assert planes.tolist() == [0, 2]
    for got, a, b in ((measured[0, 0], one[0, 2:], other[0, :-2]), (measured[1, 1], one[2, :5], other[2, 4:9])):
        assert got == pytest.approx(
            [np.corrcoef(np.roll(a, k, 1).ravel(), b.ravel())[0, 1] for k in range(60)], abs=1e-3
        )


@pytest.mark.parametrize(("scale", "angle_deg"), [(1, 0), (0.76, 99), (1.33, 213)])
def test_scale_and_orientation_are_found_between_the_steps(things, scale, angle_deg):
    one, other = (
        instance_at(Pyramid(scene((things["carton"], 256 + 256j, *pose)), 1), (256, 256))
        for pose in ((0.8, 0), (0.8 * scale, angle_deg))
    )
    relation = compare(one, other)
    assert relation.similarity > (0.99 if scale == 1 else 0.48)
    assert relation.scale == pytest.approx(scale, rel=0.06)
    assert (relation.orientation_deg - angle_deg + 180) % 360 == pytest.approx(180, abs=2)


def test_clustering_gives_each_part_its_relation_table(things):
    spots = np.array([(130.0, 130), (380, 380)])
    pictures = (
        scene((things["carton"], 130 + 130j, 0.7), (things["vase"], 380 + 380j, 0.7)),
        scene((things["vase"], 130 + 130j, 0.7, 90), (things["carton"], 380 + 380j, 0.58, 30)),
    )
    base = cluster((picture, spots) for picture in pictures)
    table = {f"{a} {b}": (round(row.scale, 1), round(row.orientation_deg)) for (a, b), row in base.relations.items()}
    assert table == {"b1.1 b2.1": (1.0, 90), "a1.1 a2.1": (0.8, 30)}


def test_thirty_scenes_are_refused_by_the_full_graph_and_learned_incrementally():
    shape = [("a", 1, 0, 0), ("a", 2, 90, 0), ("b", 1, 0, 50)]
    instances = [Instance(part, n, k, x + 3 * n, y) for n in range(1, 31) for part, k, x, y in shape]
    relations = {(a, b): Relation(1, 1, 0) for a in instances for b in instances if a < b and a.part == b.part}
    with pytest.raises(FovealError, match="use the incremental form"):
        learn_structures(ModelBase(30, instances, relations))
    assert learn_incrementally(ModelBase(30, instances, relations)) == [set(instances)]


@pytest.mark.parametrize(
    ("window", "plane"),
    [
        ("000 010 000", logical.ON_CENTRE),
        ("111 101 111", logical.OFF_CENTRE),
        ("010 010 010", logical.ON_BARS.start),
        ("111 000 111", logical.OFF_BARS.stop - 1),
        ("000 010 010", logical.CORNER),
        ("111 111 000", logical.EDGES.start),
    ],
)
def test_each_logical_operator_answers_most_to_its_own_pattern(window, plane):
    responses = logical.logical_operators(np.array([[*map(float, row)] for row in window.split()]))
    assert responses[plane] == responses.max() == 1


@pytest.fixture
def pair(things):
    """A can and, far to its right, a mug; and the models of both, the can's linked to the mug."""
    picture = scene(
        (things["can"], 170 + 256j, 0.5), (things["mug"], 380 + 200j, 0.5), (things["book"], 200 + 420j, 0.5)
    )
    pyramid = Pyramid(picture, 1)
    can = matcher.IconicModel("can", matcher.stack_at(pyramid, 170 + 256j), (matcher.Associate("mug", 210 - 56j),))
    return pyramid, can, matcher.IconicModel("mug", matcher.stack_at(pyramid, 380 + 200j))


def test_micro_saccades_recover_a_gaze_that_is_off(pair):
    pyramid, can, _ = pair
    assert can.stack.spectra.shape[:2] == (42, 20)
    assert matcher.best_match(can, matcher.micro_saccades(pyramid, 174 + 256j)).gaze_px == pytest.approx(170 + 256j)


def test_an_associate_lends_evidence_only_from_its_predicted_place(pair):
    pyramid, can, _ = pair
    can, looks = replace(can, bias=-12.5), matcher.micro_saccades(pyramid, 170 + 256j)
    alone, beside, astray = (
        matcher.best_match(can, looks, [matcher.Match("mug", spot, 1, 0, 1) for spot in spots]).score
        for spots in ([], [380 + 200j], [20 + 20j])
    )
    assert beside == pytest.approx(0.7 * alone + 0.3) and beside > alone == astray


def test_a_predicted_part_draws_the_next_saccade(pair):
    pyramid, can, mug = pair
    linked, unlinked = (
        list(islice(search(pyramid.picture, [first, mug], 170 + 256j), 2))[1]
        for first in (can, replace(can, associates=()))
    )
    assert linked[1].model == "mug" and abs(linked[0] - (380 + 200j)) < 3
    assert unlinked[1] is None
