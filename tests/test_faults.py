"""Short, seeded forms of what `python benchmarks faults` does at length."""

import resource
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import foveal
from foveal.drivers.pictures import save_picture
from foveal.sim.world import build_world
from testbed.crashes import kill_repeatedly
from testbed.staging import FOVEAL, FREE_PORTS, backdrop, eventually, foveal_command, scenes, staged, write_video
from testbed.troubles import FAULTS, TroubledRun


def test_all_that_was_acknowledged_outlives_kill_9(tmp_path):
    acknowledged, _ = kill_repeatedly(tmp_path, 12)
    assert acknowledged > 5


def test_a_run_comes_through_every_fault_of_camera_line_and_subscriber(memory):
    world, heard = build_world(0), {"recognitions": [], "status": [], "learned": [], "task": [], "world": []}
    with foveal.Agent(memory, lockstep=True) as agent:
        for label in ("carton", "can", "book"):
            agent.teach(label, world.things[label])
        with closing(TroubledRun(agent, world, 0, 2.0, lambda topic, body: heard[topic].append(body))) as run:
            run.play(2.0 * len(FAULTS) + 1.9)
            run.is_troubled, calm_from = False, len(heard["recognitions"])
            run.play(8)
    assert set(run.faults) == set(FAULTS)
    assert {
        getattr(status, device).partition(":")[0] for status in heard["status"] for device in ("camera", "head")
    } >= {
        "lost",
        "unfit",
    }
    assert [getattr(heard["status"][-1], key) for key in ("camera", "head", "learner", "store")] == ["ok"] * 4
    errors_deg = [
        found.bearing.degrees_from(world.arrangement_at(record.time)[found.label].bearing)
        for record in heard["recognitions"][calm_from:]
        for found in record.objects
        if found.bearing and found.label in world.things
    ]
    assert {event.event for event in heard["world"]} >= {"appeared"}
    assert len(errors_deg) > 20 and np.median(errors_deg) < 1


def test_on_a_full_disk_it_goes_on_recognising_and_says_that_it_is_not_saving(start, taught, memory, tmp_path, things):
    taught.close()
    frames = [staged(scene, (things["can"], (80, 90))) for scene in scenes(things, ["vase"], [0] * 6)]
    video, before = write_video(tmp_path / "clip.avi", frames * 100, fps=5), memory.read_bytes()
    process, published, control, _ = start(
        "run", "--camera", video, "--memory", memory,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )  # fmt: skip
    client = foveal.Client(published, control, timeout_s=60)
    assert "disk may be full" in eventually(lambda: client.send("status")["store"].removeprefix("ok"))
    with pytest.raises(foveal.FovealError, match="disk may be full"):
        client.send("rename", id=1, label="box")
    records = client.recognitions(newest_only=True)
    eventually(lambda: "can" in [found.label for found in next(records).objects])
    process.terminate()
    assert "Traceback" not in process.communicate()[1]
    assert memory.read_bytes() == before
    assert len(foveal_command("objects", "list", "--memory", memory).stdout.splitlines()) == 3


@pytest.mark.parametrize(
    ("command", "how", "after_s"),
    [
        ("teach MANY", signal.SIGINT, 0.25),
        ("teach MANY", signal.SIGTERM, 2),
        ("learn MANY", signal.SIGINT, 2),
        ("find MANY --jobs 2", signal.SIGTERM, 2),
        ("demo PORTS", signal.SIGINT, 0.8),
        ("reproduce", signal.SIGTERM, 1.5),
        ("calibrate head --head sim", signal.SIGINT, 2),
    ],
)
def test_a_signal_ends_a_command_quietly(taught, memory, tmp_path, things, command, how, after_s):
    taught.close()
    save_picture(picture := tmp_path / "a.jpg", staged(backdrop(), (things["can"], (300, 200))))
    words = {"MANY": [picture] * 3000, "PORTS": FREE_PORTS}
    arguments = [word for given in command.split() for word in words.get(given, [given])]
    with subprocess.Popen(
        [*FOVEAL, *arguments, "--memory", memory], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        eventually(lambda: handles(process, signal.SIGTERM))
        time.sleep(after_s)
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode in (0, 1)
    assert foveal_command("objects", "list", "--memory", memory).returncode == 0


def test_a_signal_ends_a_command_that_native_code_holds_up():
    stuck = """
import ctypes
from foveal.agent.cli.interrupts import ending_promptly
with ending_promptly():
    libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex)
    print(flush=True)
    libc.pthread_mutex_lock(mutex)
"""
    with subprocess.Popen([FOVEAL[0], "-P", "-c", stuck], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.terminate()
        assert process.wait(timeout=30) == 1


def handles(process, number):
    """Before that, the interpreter is still starting."""
    status = Path(f"/proc/{process.pid}/status")
    return not status.exists() or int(status.read_text().partition("SigCgt:")[2].split()[0], 16) >> (number - 1) & 1
