"""A view's features as bytes. They are a cache: the stored pixels can always rebuild them."""

import io

import numpy as np

from ..matching.glances import Glances
from ..matching.templates import Template
from ..matching.views import View


def encode_view(view: View) -> bytes:
    """Plain .npy arrays, end to end."""
    template, buffer = view.template, io.BytesIO()
    parts = view.parts.fixations, view.parts.keys
    for array in (*parts, template.cells, template.stage_ends, template.outline, template.hull, view.unit_from_object):
        np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def decode_view(encoded: bytes, box_wh: tuple[int, int]) -> View:
    buffer = io.BytesIO(encoded)
    fixations, keys, *template, unit_from_object = (np.load(buffer, allow_pickle=False) for _ in range(7))
    return View(Glances(fixations, keys), Template(*template), box_wh, unit_from_object)
