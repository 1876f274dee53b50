"""Serves the page from a thread of its own."""

import asyncio
import base64
import secrets
import socket
import threading
from http import HTTPStatus
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import resized
from ...core.poses import Bearing
from ...drivers.pictures import encode_picture
from ..messaging.endpoints import is_loopback
from ..records import to_json
from ..runtime.commands import MAX_COMMAND_BYTES, refusal
from ..runtime.loop import Loop
from ..runtime.recent_frames import RecentFrame
from . import pictures
from .guard import Guard

_LIVE_WIDTH_PX, _THUMBNAIL_PX = 960, 160
_AHEAD_DEG = 78.0
_GRID_WH = (13, 9)  # of the pixels whose directions the page is sent, and interpolates between


class PageServer:
    """Takes its port at once, so that a busy one is found before anything else is opened."""

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        if not (host and port.isascii() and port.isdigit() and int(port) < 65536):
            raise FovealError(f"Cannot serve the page on {address}: use HOST:PORT, such as 127.0.0.1:5580")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host.strip("[]"), int(port)), family=family)
        except OSError as error:
            cause = (error.strerror or str(error)).partition(" (")[0]
            raise FovealError(
                f"Cannot serve the page on {address}: {cause}; pick another with --view, or --no-view"
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._token, self._port = (
            None if is_loopback(host) else secrets.token_urlsafe(16),
            self._socket.getsockname()[1],
        )
        name = socket.gethostname() if host in ("0.0.0.0", "[::]") else host
        self.url = f"http://{name}:{self._port}/" + (f"?token={self._token}" if self._token else "")
        self._server: tuple[uvicorn.Server, threading.Thread] | None = None

    def serve(self, loop: Loop) -> None:
        app = Guard(_Page(loop).app, self._token, self._port)
        options: dict[str, Any] = {
            "ws": "none",
            "lifespan": "off",
            "proxy_headers": False,
            "timeout_graceful_shutdown": 1,
        }
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, **options))
        self._server = server, threading.Thread(target=server.run, args=[[self._socket]], name="foveal-page")
        self._server[1].start()

    def close(self) -> None:
        if self._server:
            self._server[0].should_exit = True
            self._server[1].join()
        self._socket.close()


class _Page:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._panorama: pictures.Panorama | None = None
        self._encoded: tuple[RecentFrame | None, str] = None, ""
        routes = [
            Route("/live", self._live),
            Route("/panels", self._panels),
            Route("/objects/{id:int}.png", self._thumbnail),
            Route("/pin/{frame:int}", self._pin, methods=["POST"]),
            Route("/command", self._command, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ]
        self.app = Starlette(routes=routes)

    async def _live(self, _: Request) -> Response:
        state, recent = {"status": self._loop.status()}, self._loop.recent_frames.newest
        if recent is None:
            return _json(state)
        if self._encoded[0] is not recent:
            scale = _LIVE_WIDTH_PX / recent.picture.shape[1]
            self._encoded = recent, _data_url(resized(recent.picture, scale)[0] if scale < 1 else recent.picture)
        path, head = list(self._loop.recent_frames.path.copy()), None
        if viewpoint := recent.viewpoint:
            lens, pose = viewpoint.lens, viewpoint.pose
            stops = [stop for stop in path if isinstance(stop, Bearing) and stop.degrees_from(pose) < _AHEAD_DEG]
            path = [lens.pixels(stop.base_from_camera()[:, 2], pose).tolist() for stop in stops]
            grid = np.indices(_GRID_WH).T / np.subtract(_GRID_WH, 1) * lens.size_wh
            head = msgspec.to_builtins(viewpoint.limits) | {"rays": lens.rays(grid, pose).round(4).tolist()}
        path = [stop for stop in path if not isinstance(stop, Bearing)]
        return _json(state | {"record": recent.record, "picture": self._encoded[1], "path": path, "head": head})

    async def _panels(self, _: Request) -> Response:
        recent, controller = self._loop.recent_frames.newest, self._loop.controller
        if recent is None:
            return _json({})
        drawn = {"look": pictures.retina_and_sketch(recent), "interest": pictures.heat_map(recent.percept.interest)}
        panels: dict[str, Any] = {name: _data_url(picture) for name, picture in drawn.items()}
        if recent.viewpoint and controller:
            panorama = self._panorama = self._panorama or pictures.Panorama(recent.viewpoint)
            for fixation in self._loop.recent_frames.take_fixations():
                panorama.paint(*fixation)
            panels["panorama"] = {
                "picture": _data_url(panorama.picture),
                "span_deg": panorama.span_deg.tolist(),
                "gaze": panorama.share(recent.viewpoint.pose),
                "marks": {key: panorama.share(own[0]) for key, own in controller.last_bearings().items()},
            }
        return _json(panels)

    async def _thumbnail(self, request: Request) -> Response:
        which = request.path_params["id"]
        reading = self._loop.commands.consult(lambda memory: {"cutout": memory.pictures_of(which)[0].exemplar.cutout})
        reply = await asyncio.shield(asyncio.wrap_future(reading))
        if not reply["ok"]:
            return _json(reply, HTTPStatus.NOT_FOUND)
        small = resized(reply["cutout"], min(1.0, _THUMBNAIL_PX / max(reply["cutout"].shape)))[0]
        return Response(encode_picture(small, ".png"), media_type="image/png")

    async def _pin(self, request: Request) -> Response:
        try:
            self._loop.recent_frames.picture(request.path_params["frame"], pin=True)
        except FovealError as error:
            return _json(refusal(error))
        return _json({"ok": True})

    async def _command(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_COMMAND_BYTES:
                break  # which is enough to have it refused
        reply = await asyncio.shield(asyncio.wrap_future(self._loop.commands.submit(body)))
        return _json(reply, HTTPStatus.OK if reply["ok"] else HTTPStatus.BAD_REQUEST)


def _json(body: Any, status: int = HTTPStatus.OK) -> Response:
    return Response(to_json(body), status, media_type="application/json")


def _data_url(picture: Array) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_picture(picture, ".jpg", jpeg_quality=80)).decode()
