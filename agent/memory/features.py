"""A view's features as bytes. They are a cache: the stored pixels can always rebuild them."""

import io

import numpy as np

from ..matching.glances import Glances, join_glances
from ..matching.templates import Template
from ..matching.views import View


def encode_view(view: View) -> bytes:
    """Plain .npy arrays, end to end."""
    template, buffer = view.template, io.BytesIO()
    for array in (
        *(view.parts.fixations, view.parts.keys),
        *(template.cells, template.stage_ends, template.outline, template.hull),
        *(view.unit_from_object, view.grey_parts.fixations, view.grey_parts.keys),
    ):
        np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def decode_view(encoded: bytes, box_wh: tuple[int, int]) -> View:
    """The grey parts may be absent."""
    buffer, arrays = io.BytesIO(encoded), []
    while buffer.tell() < len(encoded):
        arrays.append(np.load(buffer, allow_pickle=False))
    grey_parts = Glances(*arrays[7:]) if arrays[7:] else join_glances([])
    return View(Glances(*arrays[:2]), Template(*arrays[2:6]), box_wh, arrays[6], grey_parts)
