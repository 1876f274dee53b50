"""From a frame's arrival to a subscriber in another process; and what a watcher of the page costs perception."""

import json
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from urllib.request import urlopen

from common import scratch, table

# isort: split
import numpy as np
import zmq

from foveal.agent.stream import Stream
from testbed.staging import ANY_PORT

SECONDS = 12


def listen(endpoint):
    """Prints when each frame's record came, until they stop coming."""
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.connect(endpoint)
        socket.subscribe("recognitions ")
        arrivals = {}
        while socket.poll(2000 if arrivals else 20_000):
            message, arrived_s = socket.recv(), time.monotonic()
            arrivals[json.loads(message.split(b" ", 1)[1])["frame"]] = arrived_s
    print(json.dumps(arrivals))


def watch(url):
    """Asks for what the page asks for, as often."""
    for tick in count():
        for path in ["live", "panels"][: 1 + (tick % 5 == 0)]:
            urlopen(url + path).read()
        time.sleep(0.1 - time.monotonic() % 0.1)


def measure(is_watched):
    import threading
    from unittest.mock import patch

    from foveal.agent.cli import session as sessions
    from foveal.agent.cli.settings import Settings
    from foveal.agent.runtime.loop import Loop

    settings = Settings().overridden(source="sim", port="sim", publish=ANY_PORT, control=ANY_PORT, view="127.0.0.1:0")
    arrived_s, processing_ms, step, observe = [], [], Loop.step, Stream.step

    def timed_observe(*arguments, **options):
        start_s, found = time.monotonic(), observe(*arguments, **options)
        processing_ms.append(1000 * (time.monotonic() - start_s))
        return found

    with (
        scratch() as folder,
        patch.object(sessions, "note") as note,
        sessions.open_session(settings, sessions.Options(memory=folder / "m.db", no_learn=True), print) as session,
        patch.object(Loop, "step", lambda *arguments: (arrived_s.append(time.monotonic()), step(*arguments))),
        patch.object(Stream, "step", timed_observe),
    ):
        for name, cutout in session.simulation.world.things.items():
            session.loop.agent.teach(name, cutout)
        events, _, page = (line.split()[-1] for line in note.call_args_list[0].args[0].splitlines())
        listener = subprocess.Popen([sys.executable, Path(__file__), "listen", events], stdout=subprocess.PIPE)
        watcher = is_watched and subprocess.Popen([sys.executable, Path(__file__), "watch", page])
        time.sleep(1)
        session.loop.run(threading.Event(), SECONDS)
        if watcher:
            watcher.kill()
        heard = {int(frame): at_s for frame, at_s in json.loads(listener.communicate()[0]).items()}
    return np.array([(processing_ms[n], 1000 * (at_s - arrived_s[n]) - processing_ms[n]) for n, at_s in heard.items()])


def main():
    sys.setswitchinterval(0.0005)  # as the command line sets it
    runs = [measure(is_watched) for is_watched in (False, True) * 2]
    rows = []
    for name, own in (("Nobody", np.vstack(runs[::2])), ("One watcher", np.vstack(runs[1::2]))):
        rows.append((name, f"{own[:, 0].mean():.2f}", *(f"{ms:.2f}" for ms in np.percentile(own[:, 1], (50, 99)))))
    table(["On the page", "Processing, mean ms", "Beyond that to a subscriber, median ms", "99th percentile"], rows)


if __name__ == "__main__":
    {"listen": listen, "watch": watch}.get(sys.argv[1] if sys.argv[1:] else "", main)(*sys.argv[2:])
