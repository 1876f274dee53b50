"""A view's features as bytes. They are a cache: the stored pixels can always rebuild them."""

import io

import numpy as np

from ..matching.glances import Glances
from ..matching.portraits import Portrait
from ..matching.templates import Template
from ..matching.views import View


def encode_view(view: View) -> bytes:
    """Plain .npy arrays, end to end."""
    template, buffer = view.template, io.BytesIO()
    for array in (
        *(view.parts.fixations, view.parts.keys, view.grey_parts.fixations, view.grey_parts.keys),
        *(template.cells, template.stage_ends, template.outline, template.hull),
        *(view.portrait.jpeg, view.portrait.from_unit, view.unit_from_object),
    ):
        np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def decode_view(encoded: bytes, box_wh: tuple[int, int]) -> View:
    buffer, arrays = io.BytesIO(encoded), []
    while buffer.tell() < len(encoded):
        arrays.append(np.load(buffer, allow_pickle=False))
    parts, grey_parts = Glances(*arrays[:2]), Glances(*arrays[2:4])
    return View(parts, grey_parts, Template(*arrays[4:8]), Portrait(*arrays[8:10]), box_wh, arrays[10])
