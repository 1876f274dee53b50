"""Users' changes while the learner's queue is full."""

import json
import signal
import threading
import time
from contextlib import closing
from itertools import chain, count, islice

import cv2
import pytest

import foveal
from foveal.agent.learning import learner
from foveal.agent.memory.memory import Memory
from foveal.agent.recognition.recogniser import Recogniser
from foveal.agent.records import Status
from foveal.agent.runtime.command_queue import CommandQueue
from foveal.drivers.frames import Frame
from testbed.staging import backdrop, eventually, scenes, side_by_side, staged, write_video


@pytest.fixture
def busy(taught, monkeypatch):
    """Its queue is full, and the scene in hand never ends."""
    monkeypatch.setattr(learner.Learner, "learn", lambda *_: (time.sleep(0.01) for _ in count()))
    for n in range(50):
        taught.observe(backdrop(90 * (n % 2)))
    assert taught.health()["queued_scenes"] == 48
    yield taught
    taught.close(flush=False)


@pytest.fixture
def command_queue(busy, things):
    frame = Frame(staged(backdrop(), (things["vase"], (300, 200))), source="camera 0")
    return CommandQueue(busy, None, None, lambda: Status(**dict.fromkeys(Status.__annotations__, 1)), lambda _: frame)


def submit(command_queue, command, **fields):
    reply = command_queue.submit(json.dumps({"command": command} | fields).encode())
    command_queue.carry_out()
    return reply


def labels_in(memory):
    with foveal.Agent(memory, read_only=True) as agent:
        return [known.label for known in agent.objects()]


def test_calls_go_before_the_scenes(busy, things):
    busy.teach("vase", things["vase"])
    assert busy.rename("can", "tin").label == "tin" and len(busy.pictures_of("vase")) == 1
    assert busy.health()["queued_scenes"] == 48


def test_commands_go_before_the_scenes(busy, command_queue):
    replies = [
        submit(command_queue, "teach", label="can", box=[235, 115, 130, 170]),
        command_queue.consult(lambda memory: {"views": memory.views_of("can")}),
        submit(command_queue, "forget", id=2, view=2),
    ]
    eventually(lambda: busy.learner.next_frame() and all(reply.done() for reply in replies))
    assert [(view.id, view.source) for view in replies[1].result()["views"]] == [(2, None), (4, "camera 0")]
    assert (replies[2].result()["object"].views, busy.health()["queued_scenes"]) == (1, 48)


def test_on_stopping_a_change_is_saved_if_and_only_if_its_answer_says_so(busy, command_queue, memory):
    handed_over = submit(command_queue, "rename", id=1, label="box")
    too_late = command_queue.submit(b'{"command": "forget", "id": 2}')
    busy.close(flush=False)
    command_queue.close()
    assert (handed_over.result()["ok"], too_late.result()["ok"]) == (True, False)
    assert labels_in(memory) == ["box", "can", "mug"]


def test_a_change_that_expires_while_it_waits_is_refused(busy, command_queue, memory):
    release = threading.Event()
    busy.learner.read_in_background(lambda _: release.wait(60))
    reply = submit(command_queue, "forget", id=1, expires_s=submit(command_queue, "status").result()["uptime_s"] + 0.2)
    time.sleep(0.3)
    release.set()
    eventually(lambda: busy.learner.next_frame() and reply.done())
    assert "nothing was changed" in reply.result()["error"] and len(labels_in(memory)) == 3


def test_a_change_that_got_no_answer_does_not_take_effect_when_the_agent_wakes(start, taught, memory, tmp_path):
    taught.close()
    video = write_video(tmp_path / "still.avi", [backdrop(size=(160, 120))] * 600, fps=5)
    process, published, control, _ = start("run", "--camera", video, "--memory", memory)
    patient = foveal.Client(published, control, timeout_s=60)
    patient.send("status")
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(foveal.FovealError, match="No answer"):
        foveal.Client(published, control, timeout_s=0.5).send("forget", id=1)
    process.send_signal(signal.SIGCONT)
    patient.send("rename", id=2, label="tin")
    assert labels_in(memory) == ["carton", "tin", "mug"]


@pytest.mark.parametrize("change", ["rename", "forget"])
def test_the_learner_respects_a_change_made_between_two_of_its_steps(tmp_path, things, change):
    pictures, step = scenes(things, ["carton"], [0] * 6), 0
    while True:
        with closing(Memory(tmp_path / f"{step}.db")) as memory:
            memory.become_writer()
            own = learner.Learner(memory)
            steps = (None for picture in pictures for _ in own.learn(picture))
            if not sum(1 for _ in islice((None for _ in steps if memory.knowledge.models), step, step + 1)):
                break
            model = memory.rename(1, "mine") if change == "rename" else memory.forget(1)
            list(steps)
            assert memory.knowledge.models.get(1, model).views == model.views
            assert (1 in memory.knowledge.models) == (change == "rename")
        step += 3
    assert step >= 9


def test_a_step_searches_at_most_the_new_scene_and_a_kept_one_even_after_a_split(memory, things, monkeypatch):
    searched, propose = set(), Recogniser.propose

    def noting(library, pyramid, *rest):
        searched.add(id(pyramid.picture))
        return propose(library, pyramid, *rest)

    monkeypatch.setattr(Recogniser, "propose", noting)
    joined = {"pair": cv2.resize(side_by_side(things["carton"], things["can"]), None, fx=0.8, fy=0.8)}
    with closing(Memory(memory)) as opened:
        opened.become_writer()
        own, counts = learner.Learner(opened), set()
        for picture in scenes(joined, ["pair"], [0] * 5) + scenes(things, ["carton", "can"], [0] * 4)[::-1]:
            for _ in chain(own.learn(picture), [None]):
                counts.add(len(searched))
                searched.clear()
        assert len(opened.knowledge.models) == 2 and 1 <= max(counts) <= 2
