"""Kills a process that teaches and learns, at random moments, and checks what it had acknowledged."""

import multiprocessing
import shutil
import time
from itertools import count

import numpy as np

import foveal
from foveal.sim.things import draw_thing

from .staging import scenes

_FORK = multiprocessing.get_context("fork")  # so that each victim starts with its kernels loaded
_KINDS = ("carton", "can", "book")


def _teach(agent, seed, acknowledge):
    rng = np.random.default_rng(seed)
    for number in count():
        known = agent.teach(f"thing {seed}.{number // 2}", draw_thing(rng, "carton"))
        acknowledge((known.id, known.label, known.views))


def _learn(agent, pictures, acknowledge):
    for picture in pictures:
        agent.learn(picture)
        for change in agent.learner.take_changes():
            acknowledge((change.id, None, 1))  # the learner may still merge it, or remake its views


def _victim(memory, work, material, pipe):
    with foveal.Agent(memory) as agent:
        pipe.send(None)
        work(agent, material, pipe.send)
    time.sleep(60)


def kill_repeatedly(folder, kills, seed=0):
    """How many changes were acknowledged, and how many kills cut a write short. Raises if anything is lost."""
    rng, memory = np.random.default_rng(seed), folder / "memory.db"
    journal, promised, cut_short = folder / "memory.db-journal", [], 0
    for kill in range(kills):
        if kill % 2:
            things = {kind: draw_thing(rng, kind) for kind in _KINDS}
            job, longest_s = (_learn, list(scenes(things, _KINDS, [0] * 8))), 2.5
        else:
            job, longest_s = (_teach, 1000 * seed + kill), 0.2
        ours, theirs = _FORK.Pipe(duplex=False)
        victim = _FORK.Process(target=_victim, args=[memory, *job, theirs])
        victim.start()
        assert ours.poll(60) and ours.recv() is None
        time.sleep(rng.uniform(0, longest_s))
        # Writes are brief, so half of the kills wait for one.
        deadline = time.monotonic() + (kill % 4 < 2)
        while time.monotonic() < deadline and not journal.exists():
            pass
        time.sleep(rng.uniform(0, 0.001))
        assert victim.is_alive()
        victim.kill()
        victim.join()
        cut_short += journal.exists()
        while ours.poll():
            promised.append(ours.recv())
        _check(memory, promised, whole=kill == kills - 1)
    _check(shutil.copy(memory, folder / "backup.db"), promised, whole=True)
    return len(promised), cut_short


def _check(memory, promised, *, whole):
    with foveal.Agent(memory, read_only=True) as agent:
        for object_id, label, views in promised:
            known = agent.resolve(object_id)
            assert known.views >= views and label in (None, known.label)
        for known in agent.objects() if whole else ():
            assert len(agent.pictures_of(known.id)) == known.views > 0
