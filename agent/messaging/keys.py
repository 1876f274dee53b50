"""CURVE keys, which commands need beyond loopback. A folder holds the agent's pair and its clients'."""

from pathlib import Path

import zmq
import zmq.auth

from ...core.errors import FovealError


def make_keys(folder: Path) -> None:
    if folder.exists():
        raise FovealError(f"{folder}: already exists; pick a new folder, so that no key is overwritten")
    folder.mkdir(mode=0o700, parents=True)
    for name in ("agent", "client"):
        Path(zmq.auth.create_certificates(folder, name)[1]).chmod(0o600)


def secure(socket: zmq.Socket[bytes], folder: Path, *, as_agent: bool) -> None:
    try:
        public, secret = zmq.auth.load_certificate(folder / f"{'agent' if as_agent else 'client'}.key_secret")
        socket.curve_publickey, socket.curve_secretkey = public, secret or b""
        if as_agent:
            socket.curve_server = True
        else:
            socket.curve_serverkey = zmq.auth.load_certificate(folder / "agent.key")[0]
    except (OSError, ValueError, zmq.ZMQError) as error:
        raise FovealError(f"{folder}: no usable keys ({error}); `foveal keys DIR` makes them") from None
