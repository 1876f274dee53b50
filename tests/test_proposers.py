"""A proposer of one's own, as CONTRIBUTING.md describes it."""

import numpy as np
import pytest

from foveal.agent.model.cutouts import cut_out
from foveal.agent.recognition.proposers.proposals import Proposals, pooled
from foveal.agent.recognition.recogniser import PROPOSERS, Recogniser
from foveal.agent.recognition.view_building import bare_view, build_view
from foveal.core.geometry import similarity, size_wh
from foveal.core.pyramid import Pyramid
from testbed.staging import backdrop, staged


class Middle:
    """Proposes every view upright in the middle of the picture, at its own size."""

    def __init__(self, library):
        self._views = library.views

    def propose(self, pyramid, features):
        middle = np.divide(size_wh(pyramid.picture), 2)
        poses = [
            similarity(shift=middle - view.box_centre) @ np.linalg.inv(view.unit_from_object) for view in self._views
        ]
        return Proposals.at(np.arange(len(poses)), np.array(poses))


def test_a_second_proposer_adds_what_the_parts_cannot_propose_and_takes_nothing_away(things):
    without_parts, usual = bare_view(cut_out(things["carton"])), build_view(cut_out(things["can"]))
    pyramid = Pyramid(staged(backdrop(), (things["carton"], (324, 237), 1.05, 4), (things["can"], (90, 150))))
    views = [without_parts, usual]
    assert [found.view for found in Recogniser(views).find(pyramid)] == [usual]
    centres = {found.view: found.centre for found in Recogniser(views, proposers=[*PROPOSERS, Middle]).find(pyramid)}
    assert centres == {without_parts: pytest.approx((324, 237), abs=0.5), usual: pytest.approx((90, 150), abs=0.5)}


def test_proposers_take_turns_in_the_pool():
    groups = [Proposals.at(np.array(rows, int), np.tile(np.eye(3), (len(rows), 1, 1))) for rows in ([0, 1, 2], [], [7])]
    assert pooled(groups).views.tolist() == [0, 7, 1, 2]
