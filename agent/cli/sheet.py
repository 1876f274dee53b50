"""A picture sheet of objects: each view as it is stored, and beside it the parts and their links."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.geometry import paste, similarity, size_wh, transform_keypoints
from ..model.objects import ObjectModel
from ..model.views import Exemplar, StoredView, View

_SIDE_PX, _MARGIN_PX, _CAPTION_PX = 200, 10, 26
_PARTS_DRAWN, _APART_PX = 32, 8
_PAPER_GREY, _CARD_BGR, _INK_BGR = 245, (70, 62, 58), (40, 40, 40)
_PART_BGR, _LINK_BGR = (60, 220, 255), (255, 230, 150)


def draw_sheet(objects: Iterable[tuple[ObjectModel, list[StoredView]]], views: int) -> Array:
    """The objects have so many views in all."""
    columns = math.ceil(math.sqrt(views / 1.5))
    width, height = 2 * (_SIDE_PX + _MARGIN_PX), _CAPTION_PX + _SIDE_PX + _MARGIN_PX
    sheet = np.full((math.ceil(views / columns), height, columns, width, 3), _PAPER_GREY, np.uint8)
    cards = (
        _card(f"{model.id}  {model.label}" + f"  (view {view_id})" * (len(pictures) > 1), model, view_id, *picture)
        for model, pictures in objects
        for view_id, picture in zip(model.view_ids, pictures, strict=True)
    )
    for index, card in enumerate(cards):
        sheet[index // columns, :, index % columns] = card
    return sheet.reshape(-1, columns * width, 3)


def _card(caption: str, model: ObjectModel, view_id: int, exemplar: Exemplar, view: View) -> Array:
    size = np.array(size_wh(exemplar.cutout))
    scale = (_SIDE_PX - 2 * _MARGIN_PX) / size.max()
    panel_from_cutout = similarity(scale=scale, shift=(_SIDE_PX - scale * size) / 2)
    plain = np.full((_SIDE_PX, _SIDE_PX, 3), _CARD_BGR, np.uint8)
    paste(plain, exemplar.cutout, panel_from_cutout)
    panel_from_unit = panel_from_cutout @ np.linalg.inv(view.unit_from_object @ exemplar.object_from_cutout)
    card = cv2.copyMakeBorder(
        np.hstack(
            [plain, _with_parts(plain // 2, transform_keypoints(panel_from_unit, view.parts.keypoints), model, view_id)]
        ),
        *(_CAPTION_PX, _MARGIN_PX, _MARGIN_PX, _MARGIN_PX),
        cv2.BORDER_CONSTANT,
        value=(_PAPER_GREY,) * 3,
    )
    cv2.putText(card, caption, (_MARGIN_PX, _CAPTION_PX - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _INK_BGR, 1, cv2.LINE_AA)
    return card


def _with_parts(panel: Array, keypoints: Array, model: ObjectModel, view_id: int) -> Array:
    """The parts most often found again, and their links, brighter with rank. An untried view has no links yet."""
    rows = model.part_rows(view_id)
    tried = sorted((one for one in model.parts if one.view_id == view_id), key=lambda one: -one.times_found)
    drawn: list[int] = []
    for row in [rows[part.number] for part in tried if part.number in rows] or range(len(keypoints)):
        if len(drawn) < _PARTS_DRAWN and all(math.dist(*keypoints[[row, other], :2]) > _APART_PX for other in drawn):
            drawn.append(row)
    for link in sorted(model.part_links, key=lambda link: link.rank):
        ends = [rows.get(link.number, -1), rows.get(link.other_number, -1)]
        if link.view_id == link.other_view_id == view_id and all(end in drawn for end in ends):
            start, end = keypoints[ends, :2].round().astype(int).tolist()
            cv2.line(panel, start, end, np.multiply(_LINK_BGR, 0.3 + 0.7 * link.rank).tolist(), 1, cv2.LINE_AA)
    shown = keypoints[drawn]
    centres = shown[:, :2].round().astype(int)
    for centre, (_, _, sigma_px, angle_rad) in zip(centres, shown, strict=True):
        tip = centre + 1.4 * sigma_px * np.array([math.cos(angle_rad), math.sin(angle_rad)])
        cv2.circle(panel, centre.tolist(), round(1.4 * sigma_px), _PART_BGR, 1, cv2.LINE_AA)
        cv2.line(panel, centre.tolist(), tip.round().astype(int).tolist(), _PART_BGR, 1, cv2.LINE_AA)
    return panel
