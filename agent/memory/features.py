"""A view's features as bytes. They are a cache: the stored pixels can always rebuild them."""

import io
from dataclasses import astuple, replace

import numpy as np

from ..model.embeddings import Embedding
from ..model.features import Features
from ..model.portraits import Portrait
from ..model.templates import Template
from ..model.views import View


def encode_view(view: View) -> bytes:
    """Plain .npy arrays, end to end."""
    template, buffer = view.template, io.BytesIO()
    for array in (
        *(view.parts.keypoints, view.parts.descriptors, view.grey_parts.keypoints, view.grey_parts.descriptors),
        *(template.cells, template.stage_ends, template.outline, template.hull),
        *(view.portrait.jpeg, view.portrait.from_unit, view.unit_from_object, np.array(view.symmetry)),
        *(astuple(view.embedding) if view.embedding else ()),
    ):
        np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def decode_view(encoded: bytes, box_wh: tuple[int, int]) -> View:
    buffer, arrays = io.BytesIO(encoded), []
    while buffer.tell() < len(encoded):
        arrays.append(np.load(buffer, allow_pickle=False))
    parts, grey_parts = Features(*arrays[:2]), Features(*arrays[2:4])
    view = View(parts, grey_parts, Template(*arrays[4:8]), Portrait(*arrays[8:10]), box_wh, arrays[10], int(arrays[11]))
    return replace(view, embedding=Embedding(*arrays[12:])) if arrays[12:] else view
