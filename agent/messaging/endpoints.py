"""Where the agent listens."""

from ipaddress import ip_address

import zmq

from ...core.errors import FovealError

DEFAULT_EVENTS, DEFAULT_CONTROL, DEFAULT_VIEW = "tcp://127.0.0.1:5556", "tcp://127.0.0.1:5557", "127.0.0.1:5580"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def bind(socket: zmq.Socket[bytes], endpoint: str, purpose: str, flag: str) -> str:
    """Returns the endpoint in use, with its port if that was 0."""
    try:
        socket.bind(endpoint.replace("//localhost:", "//127.0.0.1:"))
    except zmq.ZMQError as error:
        cure = (
            f"stop what uses it, or pick another with {flag}"
            if error.errno == zmq.EADDRINUSE
            else "use tcp://HOST:PORT"
        )
        raise FovealError(f"Cannot {purpose} on {endpoint}: {zmq.strerror(error.errno or 0)}; {cure}") from None
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)


def connect(socket: zmq.Socket[bytes], endpoint: str) -> None:
    try:
        socket.connect(endpoint)
    except zmq.ZMQError as error:
        raise FovealError(f"Cannot reach {endpoint}: {zmq.strerror(error.errno or 0)}; use tcp://HOST:PORT") from None
