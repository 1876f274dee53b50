"""A picture sheet of objects: each view as it is stored, and beside it the parts and their links."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import paste, similarity, size_wh, transform_keypoints
from ..model.views import Exemplar, StoredView, View
from ..records import KnownObject, KnownView

_SIDE_PX, _MARGIN_PX, _CAPTION_PX = 200, 10, 26
_PARTS_DRAWN = 32
_LINKS_PER_PART = 3
_PAPER_GREY, _CARD_BGR, _INK_BGR = 245, (70, 62, 58), (40, 40, 40)
_PART_BGR, _LINK_BGR = (60, 220, 255), (255, 230, 150)


def draw_sheet(objects: Iterable[tuple[KnownObject, list[KnownView], list[StoredView]]], views: int) -> Array:
    """The objects have so many views in all."""
    columns = math.ceil(math.sqrt(views / 1.5))
    width, height = 2 * (_SIDE_PX + _MARGIN_PX), _CAPTION_PX + _SIDE_PX + _MARGIN_PX
    sheet = np.full((math.ceil(views / columns), height, columns, width, 3), _PAPER_GREY, np.uint8)
    cards = (
        _card(f"{known.id}  {known.label}" + f"  (view {view.id})" * (len(pictures) > 1), *picture)
        for known, own_views, pictures in objects
        for view, picture in zip(own_views, pictures, strict=True)
    )
    for index, card in enumerate(cards):
        sheet[index // columns, :, index % columns] = card
    return sheet.reshape(-1, columns * width, 3)


def _card(caption: str, exemplar: Exemplar, view: View) -> Array:
    size = np.array(size_wh(exemplar.cutout))
    scale = (_SIDE_PX - 2 * _MARGIN_PX) / size.max()
    panel_from_cutout = similarity(scale=scale, shift=(_SIDE_PX - scale * size) / 2)
    plain = np.full((_SIDE_PX, _SIDE_PX, 3), _CARD_BGR, np.uint8)
    paste(plain, exemplar.cutout, panel_from_cutout)
    panel_from_unit = panel_from_cutout @ np.linalg.inv(view.unit_from_object @ exemplar.object_from_cutout)
    card = cv2.copyMakeBorder(
        np.hstack([plain, _with_parts(plain // 2, transform_keypoints(panel_from_unit, view.parts.keypoints))]),
        *(_CAPTION_PX, _MARGIN_PX, _MARGIN_PX, _MARGIN_PX),
        cv2.BORDER_CONSTANT,
        value=(_PAPER_GREY,) * 3,
    )
    cv2.putText(card, caption, (_MARGIN_PX, _CAPTION_PX - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _INK_BGR, 1, cv2.LINE_AA)
    return card


def _with_parts(panel: Array, keypoints: Array) -> Array:
    """Every part is rigid with every other, so a legible few are drawn, each linked to its nearest neighbours."""
    shown: list[Array] = []
    for keypoint in keypoints:
        if len(shown) < _PARTS_DRAWN and all(math.dist(keypoint[:2], other[:2]) > 18 for other in shown):
            shown.append(keypoint)
    centres = np.array(shown).reshape(-1, 4)[:, :2].round().astype(int)
    for centre in centres:
        for other in centres[np.argsort(np.linalg.norm(centres - centre, axis=1))[1 : _LINKS_PER_PART + 1]]:
            cv2.line(panel, centre.tolist(), other.tolist(), _LINK_BGR, 1, cv2.LINE_AA)
    for centre, (_, _, sigma_px, angle_rad) in zip(centres, shown, strict=True):
        tip = centre + 1.4 * sigma_px * np.array([math.cos(angle_rad), math.sin(angle_rad)])
        cv2.circle(panel, centre.tolist(), round(1.4 * sigma_px), _PART_BGR, 1, cv2.LINE_AA)
        cv2.line(panel, centre.tolist(), tip.round().astype(int).tolist(), _PART_BGR, 1, cv2.LINE_AA)
    return panel
