"""Teaching from one picture: check the label, make the view, and prove that it can be found again."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import paste, similarity, size_wh, whole_box
from ...core.pyramid import Pyramid
from ..model.cutouts import cut_out
from ..model.views import Exemplar, Provenance, StoredView, View
from ..recognition.recogniser import Recogniser, detect_features
from ..recognition.view_building import build_view

MAX_LABEL_CHARACTERS = 200

_TRIAL_SIDE_PX = 288
_TRIAL_BACKDROPS = (70, 190)


def prepare_view(
    label: str, picture: Array, box_xywh: Sequence[float] | None, source: str | None = None, *, whole: bool = False
) -> StoredView:
    """`source` names the file or the camera."""
    label = clean_label(label)
    try:
        exemplar = cut_out(picture, None if box_xywh is None else whole_box(box_xywh), whole=whole)
        exemplar = replace(exemplar, provenance=Provenance.now("taught", source))
        view = build_view(exemplar)
        if not is_found_again(exemplar, view):
            raise FovealError(
                "it is too plain to be found again; give a sharper picture, or one with a transparent background"
            )
    except FovealError as error:
        raise FovealError(f"Cannot teach {label!r}: {error}") from None
    return StoredView(exemplar, view)


def clean_label(label: object) -> str:
    """One spelling for text that looks the same; macOS file names come decomposed."""
    if not isinstance(label, str):
        raise FovealError(f"A label must be a string, not {type(label).__name__}")
    cleaned = unicodedata.normalize("NFC", label).strip()
    if not 0 < len(cleaned) <= MAX_LABEL_CHARACTERS or any(
        unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in cleaned
    ):
        raise FovealError(
            f"A label must be 1 to {MAX_LABEL_CHARACTERS} characters of text on one line, not {label[:40]!r}"
        )
    return cleaned


def is_found_again(exemplar: Exemplar, view: View) -> bool:
    size, recogniser = np.array(size_wh(exemplar.cutout)), Recogniser([view])
    scale = min(0.75 * _TRIAL_SIDE_PX / size.max(), 2.0)
    pose = similarity(scale=scale, angle_rad=0.5, shift=np.full(2, _TRIAL_SIDE_PX / 2)) @ similarity(shift=-size / 2)
    for grey in _TRIAL_BACKDROPS:
        scene = np.full((_TRIAL_SIDE_PX, _TRIAL_SIDE_PX, 3), grey, np.uint8)
        paste(scene, exemplar.cutout, pose)
        pyramid = Pyramid(scene, base_step_px=2)
        if recogniser.recognise(pyramid, detect_features(pyramid), least=8):
            return True
    return False
