"""The thesis's experiments on pictures: misplaced fixations (5.3.1) and the telephone (5.4.1)."""

from collections.abc import Iterator

import cv2
import networkx as nx
import numpy as np

from ....core.arrays import Array
from ....core.pyramid import Pyramid
from ....sim.things import draw_thing
from ...learning.proposals.cliques import EDGE_THRESHOLD
from ...recognition.peaks import find_peaks
from ..graph import learn_structures
from ..model_base import CLUSTERING_THRESHOLD, Instance, cluster
from ..similarity import compare, instance_at, refixate
from . import props
from .results import Plot, Result

_OFFSETS_PX = range(11)
_FIXATIONS_PER_SCENE = 12


def misplacement() -> Iterator[Result]:
    """A simple and a complex thing, each on a plain and a cluttered background, as in Appendix B."""
    rng = np.random.default_rng(0)
    plain: list[list[float]] = []
    refined: list[list[float]] = []
    for is_printed, mottling in ((False, 0), (False, 50), (True, 0), (True, 50)):
        scene = props.place(
            props.world(rng, 360, mottling), draw_thing(rng, "mug", printed=is_printed), 180 + 180j, 0.7
        )
        model, again = (Pyramid(props.photographed(scene, rng), 1) for _ in range(2))
        peaks = find_peaks(model, 200)
        gaze = peaks[np.linalg.norm(peaks[:, :2] - 180, axis=1) < 45][0, :2]
        stack = instance_at(model, tuple(gaze))
        for angle in np.arange(6) * np.pi / 3:
            starts = [gaze + offset * np.array([np.cos(angle), np.sin(angle)]) for offset in _OFFSETS_PX]
            for scores, gazes in (
                (plain, starts),
                (refined, [refixate(model, gaze, again, start) for start in starts]),
            ):
                scores.append([compare(stack, instance_at(again, tuple(one))).similarity for one in gazes])
    means = {"as published": np.mean(plain, axis=0).tolist(), "refined": np.mean(refined, axis=0).tolist()}
    plot = Plot(
        "misplacement, pixels", "similarity", {name: ([*map(float, _OFFSETS_PX)], y) for name, y in means.items()}
    )
    at_three, at_eight = means["as published"][3], means["as published"][8]
    yield Result(
        "misplacement/published",
        "similarity falls to about 0.5 at 3 pixels (5.3.1)",
        f"{means['as published'][0]:.2f} in place, {at_three:.2f} at 3 pixels, {at_eight:.2f} at 8",
        abs(at_three - 0.5) <= 0.1,
        plot,
    )
    kept = np.mean(np.array(refined)[:, 8] > CLUSTERING_THRESHOLD)
    yield Result(
        "misplacement/refined",
        "the match is lost beyond 3 pixels; refinement should keep it from 8",
        f"{means['refined'][8]:.2f} from 8 pixels, and a match in {kept:.0%} of trials",
        bool(kept > 0.9),
    )


def telephone_scenes(rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """The thesis's three, each with a picture of which thing is at or next to each pixel: 1 the handset, 2 the base."""
    poses = (
        ((430 + 240j, 1, 0), (430 + 600j, 1, 0)),
        ((640 + 300j, 0.7, 90), (400 + 650j, 1, 0)),
        ((300 + 320j, 1, 300), (600 + 660j, 0.6, 0)),
    )
    scenes = []
    for pose in poses:
        picture, owners = np.zeros((2, 900, 900, 3), np.uint8)
        for number, (thing, where) in enumerate(zip(props.telephone(), pose, strict=True), 1):
            props.place(picture, thing, *where)
            props.place(owners, np.dstack([np.full_like(thing[..., :3], 100 * number), thing[..., 3]]), *where)
        scenes.append(
            (props.photographed(picture + 20, rng), np.round(cv2.dilate(owners[..., 0], np.ones((31, 31))) / 100))
        )
    return scenes


def automatic_fixations(picture: Array) -> Array:
    """The agent's strongest peaks of a part's size, each clear of the others."""
    chosen: list[Array] = []
    for x, y, sigma, _ in find_peaks(Pyramid(picture, 1), 200):
        if sigma < 12 and all(np.hypot(x - other[0], y - other[1]) > 25 for other in chosen):
            chosen.append(np.array([x, y]))
    return np.array(chosen[:_FIXATIONS_PER_SCENE])


def telephone() -> Iterator[Result]:
    """Automatic fixations are many, and some pair up by chance; so, as in the agent, a model needs three parts."""
    scenes = telephone_scenes(np.random.default_rng(0))
    base = cluster((picture, automatic_fixations(picture)) for picture, _ in scenes)
    joined: nx.Graph[Instance] = nx.Graph()  # each way of pairing like parts gives a clique of its own
    for clique in learn_structures(base, 1, EDGE_THRESHOLD).maximal_cliques:
        nx.add_path(joined, [one for vertex in clique for one in vertex if one and len(clique) >= 3])
    owners = [
        {int(scenes[one.scene - 1][1][round(-one.y), round(one.x)]) for one in model}
        for model in nx.connected_components(joined)
    ]
    names = sorted("+".join(("background", "handset", "base")[owner] for owner in sorted(own)) for own in owners)
    yield Result(
        "telephone",
        "models of the base and the handset, and none of both, from fixations picked by hand (5.4.1)",
        f"models of {' and '.join(names) or 'nothing'}, from {len(base.instances)} automatic fixations",
        names == ["base", "handset"],
    )
