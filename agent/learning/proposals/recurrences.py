"""Proposes what turns up again in other surroundings. It is the thesis's way, and the only one for unordered photos."""

from collections.abc import Iterator

import cv2
import numpy as np

from ....core.arrays import Array
from ....core.boxes import areas_of, intersections
from ....core.geometry import similarity, transform_points
from ...model.views import Exemplar
from ...recognition.recogniser import Recogniser
from ...recognition.view_building import bare_view
from ...world.scenes import Scene
from ..cutting import can_segment
from ..objective import is_elsewhere
from ..observations import Observation
from ..scenery import Scenery
from .cliques import find_cliques
from .clusters import Vertices, likeliest

_CLIQUES_PER_SCENE = 10
_FEW_FEATURES = 150
_MIN_AREA_PX, _MIN_LOG_ODDS = 150, -2.0
_SAME_LOOK = 0.72
_HELD_SHARE = 0.6  # of a clique, by the box of the thing that carries it


def recurrences(scene: Scene, vertices: Vertices, scenery: Scenery) -> Iterator[tuple[Observation, Observation]]:
    """The hull of each clique, in this scene and in the other."""
    elsewhere = [one.number for one in scenery if one.place != scene.place and one.take != scene.take]
    vertices = likeliest(vertices[np.isin(vertices.scenes, elsewhere)])
    is_sparse = len(set(vertices.features.tolist())) < _FEW_FEATURES  # among few features, few agree by chance
    for clique in find_cliques(vertices, *((3, 3) if is_sparse else (_CLIQUES_PER_SCENE, 4))):
        keypoints, around = clique.vertices.new, np.exp(1j * np.pi / 3 * np.arange(6))
        reaches = keypoints[:, None, 2:3].clip(max=8) * np.column_stack([around.real, around.imag])
        hull = cv2.convexHull((keypoints[:, None, :2] + reaches).reshape(-1, 2).astype(np.float32)).reshape(-1, 2)
        new = Observation(scene, similarity(scale=scene.scale), hull)
        yield new, _carried(new, scenery[clique.scene], clique.old_from_new)


def recurring_looks(scene: Scene, scenery: Scenery) -> Iterator[Observation]:
    """Things that have looked the same in other surroundings. A plain one has too few parts for a clique."""
    for look in list(scenery.looks[scene]):
        new = Observation.in_box(scene, look.box_xyxy, look)
        twins = (
            Observation.in_box(other, old.box_xyxy)
            for other in scenery
            for old in scenery.looks[other]
            if other.take != scene.take and min(look.gist @ old.gist, look.kind @ old.kind) > _SAME_LOOK
        )
        if any(is_elsewhere(new, twin) for twin in twins):
            yield new


def borne_out(new: Observation, old: Observation, scenery: Scenery) -> list[Observation]:
    """Both, aligned on the pixels between the parts and widened to the thing that a look has made out; or none."""
    old_from_new = _aligned(new, old)
    if old_from_new is None:
        return []
    if can_segment():
        area_px = _HELD_SHARE * areas_of(box := new.box_xyxy)
        holders = [look for look in scenery.looks[new.scene] if areas_of(intersections(look.box_xyxy, box)) > area_px]
        if not holders:
            return []
        new = Observation.in_box(new.scene, holders[0].box_xyxy, holders[0])
    old = _carried(new, old.scene, old_from_new)
    return [new, old] if is_elsewhere(new, old) else []


def _carried(new: Observation, scene: Scene, old_from_new: Array) -> Observation:
    hull = transform_points(old_from_new, new.hull).astype(np.float32)
    return Observation(scene, old_from_new @ new.scene_from_object, hull)


def _aligned(new: Observation, old: Observation) -> Array | None:
    """`old_from_new`, unless the pixels do not match."""
    picture = new.scene.picture
    mask = cv2.fillConvexPoly(np.zeros(picture.shape[:2], np.uint8), new.hull.round().astype(np.int32), (255,))
    if cv2.countNonZero(mask) < _MIN_AREA_PX:
        return None
    x, y, width, height = cv2.boundingRect(mask)
    crop = np.s_[y : y + height, x : x + width]
    view = bare_view(Exemplar(np.dstack([picture[crop], mask[crop]]), False, (width, height), similarity(shift=(x, y))))
    new_from_unit = np.linalg.inv(view.unit_from_object)
    pose = old.scene_from_object @ np.linalg.solve(new.scene_from_object, new_from_unit)
    (detection,) = Recogniser([view]).verify(old.scene.pyramid, [(view, pose)], 0)
    if detection.log_odds < _MIN_LOG_ODDS:
        return None
    # So few pixels cannot fix the perspective, which would go badly wrong beyond them.
    corners = transform_points(new_from_unit, np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)]))
    affine = np.linalg.lstsq(
        np.column_stack([corners, np.ones(4)]), transform_points(detection.scene_from_object, corners)
    )[0]
    return np.vstack([affine.T, (0, 0, 1)])
