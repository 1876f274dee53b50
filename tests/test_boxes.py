"""Results for things that were recognised without aligning a view."""

import numpy as np
import pytest

from foveal.agent.cli.drawing import outlined
from foveal.agent.cli.wording import describe_record
from foveal.agent.model.views import Exemplar
from foveal.agent.recognition.detections import compete, detection_in_box
from foveal.agent.recognition.reports import report
from foveal.agent.recognition.view_building import bare_view
from foveal.agent.records import FrameRecord
from testbed.staging import backdrop, cover


def test_a_box_is_reported_without_a_rotation(agent):
    agent.teach("book", cover(0))
    knowledge = agent.learner.knowledge
    detection = detection_in_box(knowledge.recogniser.library.views[0], np.array([100, 50, 189, 177]), 4)
    found = report(knowledge.resolve("book"), detection, lambda points: points, (640, 480))
    assert (found.box, found.rotation_deg, found.agreement) == ((100, 50, 90, 128), None, None)
    assert found.corners == ((99.5, 49.5), (189.5, 49.5), (189.5, 177.5), (99.5, 177.5))
    assert (*found.center, found.scale) == pytest.approx((144.5, 113.5, 0.5), abs=0.01)
    record = FrameRecord(source="a.png", frame=0, time=None, size=(640, 480), head=None, objects=[found])
    assert describe_record(record).endswith("scale 0.50  not aligned")
    assert (outlined(backdrop(), [found]) != backdrop()).any()


@pytest.mark.parametrize(
    ("box", "is_one_object", "things_seen"),
    [
        ((10, 10, 50, 60), True, 1),
        ((10, 10, 50, 60), False, 2),
        ((55, 0, 155, 100), True, 2),
        ((5, 5, 110, 100), False, 1),
    ],
)
def test_another_thing_may_lie_in_a_box_but_no_piece_of_the_same(box, is_one_object, things_seen):
    one, other = (bare_view(Exemplar(cover(seed), False, (180, 256), np.eye(3))) for seed in range(2))
    detections = [detection_in_box(one, np.array([0, 0, 100, 100]), 5), detection_in_box(other, np.array(box), 2)]
    assert compete(detections, {one: 1, other: 1 if is_one_object else 2}.get) == detections[:things_seen]
