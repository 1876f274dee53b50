"""From a clique to a provisional object, and from its observations to a better one."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.geometry import local_turn, similarity, transform_points
from ....core.regions import hull_of
from ...model.cutouts import trimmed
from ...model.views import Exemplar, Provenance, View
from ...recognition.detections import compete, overlap
from ...recognition.recogniser import Recogniser
from ...recognition.view_building import bare_view
from ...world.scenes import Scene
from ..masks import Segmentation, segment
from ..observations import MIN_AGREEMENT, Observation, separate_placements
from .cliques import Clique

_SEARCH_PROPOSALS = 8
_MIN_SEARCH_VOTES = 1.8
_FIRST_WINDOW_PX = 300.0
_ROOM_TO_GROW = 1.9  # a window, over the size of the thing so far
_SURE_LOG_ODDS = 1.0
_OWN_PICTURE_AGREEMENT = 0.95


def segment_clique(clique: Clique, scene: Scene, kept: dict[int, Scene]) -> Segmentation | None:
    """The thing that carries the clique's parts, if there is one."""
    old, keypoints = kept[clique.scene], clique.vertices.new
    around = np.exp(1j * np.pi / 3 * np.arange(6))
    discs = keypoints[:, None, :2] + keypoints[:, None, 2:3].clip(max=8) * np.column_stack([around.real, around.imag])
    hull = cv2.convexHull(discs.reshape(-1, 2).astype(np.float32)).reshape(-1, 2)
    old_from_new = _aligned(scene, hull, old, clique.old_from_new)
    if old_from_new is None:
        return None
    new_from_object = similarity(scale=scene.scale)  # its scale is 1 in the picture as it was given
    pair = [
        Observation(scene, new_from_object, hull),
        Observation(old, old_from_new @ new_from_object, transform_points(old_from_new, hull).astype(np.float32)),
    ]
    if pair[0].is_same_placement(pair[1]):
        return None
    size_px = pair[0].size_px
    return segment(pair, kept.values(), max(_FIRST_WINDOW_PX * min(1.0, size_px / 60), _ROOM_TO_GROW * size_px))


def segment_observations(observations: list[Observation], kept: dict[int, Scene], most: int) -> Segmentation | None:
    """New masks from all placements so far."""
    return segment(observations, kept.values(), _ROOM_TO_GROW * separate_placements(observations)[0].size_px, most)


def is_unchanged(found: Segmentation) -> bool:
    """Whether it has much the same outlines, in the pictures that the thing's views came from."""
    return all(
        outline.observation.agreement > _OWN_PICTURE_AGREEMENT
        and min(overlap(hull_of(outline.mask).astype(np.float32), outline.observation.hull)) > 0.94
        for outline in found.outlines
    )


def exemplars_of(found: Segmentation) -> list[Exemplar]:
    """Poses keep their rotation and scale, and all views share the first one's box."""
    exemplars: list[Exemplar] = []
    for outline in found.outlines:
        picture = cv2.transform(outline.observation.scene.picture, np.diag(outline.usual_light))
        cutout, cutout_from_scene = trimmed(np.dstack([picture, outline.mask]))
        old_from_cutout = np.linalg.inv(cutout_from_scene @ outline.observation.scene_from_object)
        if not exemplars:
            first = boxed_exemplar(cutout, old_from_cutout)
            new_from_old = first.object_from_cutout @ np.linalg.inv(old_from_cutout)
        provenance = Provenance.now("learned", outline.observation.scene.source)
        exemplars.append(Exemplar(cutout, True, first.box_wh, new_from_old @ old_from_cutout, provenance))
    return exemplars


def boxed_exemplar(cutout: Array, upright_from_cutout: Array) -> Exemplar:
    """The box goes round the mask, at the rotation and scale that the map gives it there."""
    hull = hull_of(cutout[..., 3] > 127)
    turn = complex(local_turn(upright_from_cutout, hull.mean(0)))
    upright_from_cutout = similarity(scale=abs(turn), angle_rad=float(np.angle(turn)))
    upright = transform_points(upright_from_cutout, hull)
    width, height = (np.ptp(upright, axis=0).round().astype(int) + 1).tolist()
    return Exemplar(cutout, True, (width, height), similarity(shift=-upright.min(0)) @ upright_from_cutout)


def search(views: Sequence[View], scenes: Iterable[Scene]) -> Iterator[list[Observation]]:
    """For one object, scene by scene."""
    recogniser = Recogniser(views, [0] * len(views))
    for scene in scenes:
        proposals = recogniser.propose(scene.pyramid, scene.features)
        detections = []
        if proposals := proposals[proposals.votes >= _MIN_SEARCH_VOTES]:
            detections = recogniser.decide(scene.pyramid, scene.features, proposals, _SEARCH_PROPOSALS, _SURE_LOG_ODDS)
        yield [
            Observation.of(scene, detection)
            for detection in compete(detections)
            if detection.agreement >= MIN_AGREEMENT
        ]


def _aligned(scene: Scene, hull: Array, other: Scene, other_from_scene: Array) -> Array | None:
    """Settles the clique's pose on the pixels between its parts. None if those do not match."""
    mask = cv2.fillConvexPoly(np.zeros(scene.picture.shape[:2], np.uint8), hull.round().astype(np.int32), (255,))
    x, y, width, height = cv2.boundingRect(mask)
    crop = np.s_[y : y + height, x : x + width]
    if cv2.countNonZero(mask) < 150:
        return None
    cutout = np.dstack([scene.picture[crop], mask[crop]])
    view = bare_view(Exemplar(cutout, False, (width, height), similarity(shift=(x, y))))
    (detection,) = Recogniser([view]).verify(
        other.pyramid, [(view, other_from_scene @ np.linalg.inv(view.unit_from_object))], 0
    )
    if detection.log_odds < -2:
        return None
    # So few pixels cannot fix the perspective, which would go badly wrong beyond them.
    corners = transform_points(np.linalg.inv(view.unit_from_object), np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)]))
    affine = np.linalg.lstsq(
        np.column_stack([corners, np.ones(4)]), transform_points(detection.scene_from_object, corners)
    )[0]
    return np.vstack([affine.T, (0, 0, 1)])
