"""`find` gives the same output however the work is shared out."""

import os
import pty
import shutil
import socket
import subprocess
import termios
from itertools import count, islice
from types import SimpleNamespace
from unittest.mock import patch

import cv2
import pytest
from distributed import LocalCluster

from foveal import FovealError
from foveal.agent.cli import cluster as cluster_module
from foveal.agent.cli.batch import Finder
from foveal.agent.cli.jobs import on_cores
from foveal.agent.narrowing import Narrowing
from foveal.calibration.files import Optics
from foveal.drivers.pictures import save_picture
from foveal.drivers.sources import Shot
from testbed.staging import FOVEAL, backdrop, foveal_command, staged, write_video


@pytest.fixture
def archive(taught, memory, tmp_path, things):
    """Runs `find` on pictures large, small and broken, and on a video. Gives all that it wrote."""
    (tmp_path / "shots").mkdir()
    frames = [staged(backdrop(3 * n), (things["can"], (150 + 15 * n, 240), 0.6, 9 * n)) for n in range(20)]
    for number, frame in enumerate(frames):
        save_picture(tmp_path / "shots" / f"{number}.jpg", frame if number % 9 else cv2.resize(frame, (2400, 1800)))
    os.truncate(tmp_path / "shots" / "4.jpg", 5000)
    write_video(tmp_path / "clip.avi", frames)

    def find(*flags):
        sources = "shots", "gone.mp4", "clip.avi", "gone.png"
        shutil.rmtree(tmp_path / "drawn", ignore_errors=True)
        done = foveal_command("find", *sources, "--json", "--draw", "drawn", "--memory", memory, *flags, cwd=tmp_path)
        drawn = {path.name: path.read_bytes() for path in (tmp_path / "drawn").glob("*")}
        return done.returncode, done.stdout, done.stderr, drawn

    return find


def test_jobs_change_nothing(archive):
    status, records, errors, drawn = alone = archive()
    assert (status, records.count('"label": "can"'), len(errors.splitlines()), len(drawn)) == (1, 39, 3, 39)
    assert archive("--jobs", 3) == alone


def test_no_job_outlives_a_find_that_is_killed(taught, memory, tmp_path):
    save_picture(picture := tmp_path / "a.jpg", backdrop())
    with subprocess.Popen(
        [*FOVEAL, "find", *[picture] * 3000, "--jobs", "2", "--memory", memory], stdout=subprocess.PIPE
    ) as find:
        assert all(find.stdout.readline() for _ in range(5))
        find.kill()
        assert find.communicate(timeout=30)[0].count(b"\n") < 2000  # the pipe ends only when all who share it have


def test_a_cluster_that_cannot_see_the_files_changes_nothing(archive):
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert archive("--cluster", cluster.scheduler_address) == archive()


def test_a_worker_with_other_weights_is_refused(archive):
    with (
        LocalCluster(n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None) as cluster,
        patch("foveal.agent.cli.cluster.own_edition", lambda: ["other"]),
    ):
        status, records, errors, _ = archive("--cluster", cluster.scheduler_address)
    assert (status, records) == (1, "") and "other weights" in errors


def test_a_cluster_that_loses_all_its_workers_is_given_up(monkeypatch):
    monkeypatch.setattr(cluster_module, "_NO_WORKER_S", 0.3)
    monkeypatch.setattr(cluster_module, "_POLL_S", 0.1)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster, cluster.get_client() as client:
        workers = cluster_module._Workers(client, "here")
        with patch.object(client, "nthreads", wraps=client.nthreads) as asking:
            assert {workers.most_pending() for _ in range(100)} == {3} and asking.call_count < 10
        with pytest.raises(FovealError, match="has had no workers"):
            workers.result_of(client.submit(abs, -1))


def test_a_cluster_that_is_not_there_is_named(archive):
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        address = f"tcp://127.0.0.1:{vacant.getsockname()[1]}"
    status, records, errors, _ = archive("--cluster", address)
    assert (status, records) == (1, "")
    assert errors.startswith(f"Error: Cannot reach a Dask scheduler at {address}") and errors.count("\n") == 1


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_jobs_read_only_a_little_ahead(taught, tmp_path, monkeypatch, platform):
    monkeypatch.setattr("foveal.agent.cli.jobs.sys", SimpleNamespace(platform=platform))
    picture, read = backdrop(), count()
    endless = (Shot(tmp_path, picture, number) for number in read)
    findings = on_cores(Finder(taught.learner.knowledge, None, Optics(), Narrowing(), draws=False), endless, 2)
    assert [found.time_s for found in islice(findings, 10)] == list(range(10))
    assert next(read) < 20


@pytest.mark.parametrize("command", ["find", "learn", "teach"])
def test_a_terminal_is_shown_a_progress_bar(agent, memory, tmp_path, things, command):
    for name in ("can", "mug"):
        save_picture(tmp_path / f"{name}.png", things[name])
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([*FOVEAL, command, tmp_path, "--memory", memory], stderr=terminal, check=True)
    assert b"| 0/2 [" in os.read(screen, 4096)
