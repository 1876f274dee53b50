"""The settings file. Flags override it."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import asdict, replace
from platformdirs import user_config_path, user_data_path

from ...calibration.files import CAMERA_FILE, HEAD_FILE
from ...core.errors import FovealError
from ...core.poses import Limits
from ...drivers.addresses import is_url, without_credentials
from ...drivers.cameras import name_of
from ...drivers.files import read_typed
from ...drivers.heads.codecs.codec import Wiring
from ...drivers.heads.head import CODECS
from ..messaging.endpoints import DEFAULT_CONTROL, DEFAULT_EVENTS, DEFAULT_VIEW
from ..narrowing import Narrowing

type _Channel = Annotated[int, Meta(ge=0, le=127)]
type _Side = Annotated[int, Meta(ge=16, le=8192)]


class _Table(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class CameraSettings(_Table, frozen=True):
    source: str | Annotated[int, Meta(ge=0)] = 0
    size: tuple[_Side, _Side] | None = None
    field_of_view_deg: Annotated[float, Meta(ge=1, le=170)] | None = None
    lag_s: Annotated[float, Meta(ge=0, le=2)] = 0.1
    upside_down: bool = False


class HeadSettings(_Table, frozen=True):
    port: str = "none"
    pan_limit_deg: Annotated[float, Meta(gt=0, le=170)] | None = None
    tilt_limit_deg: Annotated[float, Meta(gt=0, le=85)] | None = None
    speed_deg_per_s: Annotated[float, Meta(ge=5, le=300)] = 120.0
    baud: Annotated[int, Meta(ge=300, le=4_500_000)] | None = None
    address: Annotated[int, Meta(ge=1, le=255)] = 1
    channels: tuple[_Channel, _Channel] | None = None
    counts_per_deg: Annotated[float, Meta(ge=1, le=200)] | None = None

    def __post_init__(self) -> None:
        if self.port.lower().startswith("visca:") and self.address > 7:
            raise ValueError("a VISCA `address` is 1 to 7")
        if self.channels and self.channels[0] == self.channels[1]:
            raise ValueError("the two `channels` must differ")

    def wiring(self) -> Wiring:
        return Wiring(
            baud=self.baud, address=self.address, channels=self.channels,
            counts_per_deg=self.counts_per_deg, speed_deg_per_s=self.speed_deg_per_s,
        )  # fmt: skip

    def limits(self, usual: Limits) -> Limits:
        return Limits(self.pan_limit_deg or usual.pan_deg, self.tilt_limit_deg or usual.tilt_deg)


class NetworkSettings(_Table, frozen=True):
    publish: str = DEFAULT_EVENTS
    control: str = DEFAULT_CONTROL
    view: str = DEFAULT_VIEW
    keys: str | None = None


class SearchSettings(_Table, frozen=True):
    only: str | list[str] | None = None
    region: list[float | list[float]] | None = None
    ignore: list[float | list[float]] | None = None
    scale: list[float] | None = None

    def narrowing(self) -> Narrowing:
        given: dict[str, Any] = asdict(self)
        return Narrowing.of(**given)


class Settings(_Table, frozen=True):
    calibration: str | None = None  # a folder, for a rig whose ports change their names
    camera: CameraSettings = field(default_factory=CameraSettings)
    head: HeadSettings = field(default_factory=HeadSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    search: SearchSettings = field(default_factory=SearchSettings)

    def overridden(self, **flags: object) -> Settings:
        """Takes values by their keys. None leaves one alone."""
        tables = {"camera": self.camera, "head": self.head, "network": self.network, "search": self.search}
        return replace(
            self,
            **{
                name: replace(
                    table, **{key: flags[key] for key in table.__struct_fields__ if flags.get(key) is not None}
                )
                for name, table in tables.items()
            },
        )

    @property
    def camera_name(self) -> str:
        """In the history. Of a URL only the host may be shown, so a checksum tells that host's channels apart."""
        source = str(self.camera.source)
        return f"{name_of(source)} #{_digest([without_credentials(source)], 4)}" if is_url(source) else name_of(source)

    @property
    def camera_file(self) -> Path:
        return self.camera_files[0]

    @property
    def head_file(self) -> Path:
        return self.head_files[0]

    @property
    def camera_files(self) -> list[Path]:
        """Where its calibration is looked for. It is written to the first."""
        return [folder / CAMERA_FILE for folder in self._folders_for(str(self.camera.source))]

    @property
    def head_files(self) -> list[Path]:
        return [folder / HEAD_FILE for folder in self._folders_for(str(self.camera.source), self.head.port)]

    def _folders_for(self, source: str, *port: str) -> list[Path]:
        if self.calibration:
            return [Path(self.calibration)]

        def folder(source: str, identity: Iterable[str], digits: int) -> Path:
            name = re.sub(r"[^A-Za-z0-9]+", "-", " ".join(map(name_of, (source, *port)))).strip("-")[-60:]
            return user_data_path("foveal", appauthor=False) / "rigs" / f"{name}-{_digest(identity, digits)}"

        without_query = folder(source, (re.sub(r"//.*@", "//", spec).partition("?")[0] for spec in (source, *port)), 4)
        if not is_url(source):
            return [without_query]
        stream = without_credentials(source)
        return [folder(stream, (stream, *port), 8), without_query]  # 0.2.0 stored it under the second


def _digest(identity: Iterable[str], digits: int) -> str:
    return hashlib.sha256(" ".join(identity).encode(errors="replace")).hexdigest()[:digits]


def spelled_plainly(spec: str) -> str:
    """Of a camera or a head: its keyword in lower case, or its path with the home folder written out."""
    keyword, colon, rest = spec.strip().partition(":")
    if keyword.lower() in ("none", "sim", "picamera", *CODECS):
        return keyword.lower() + colon + rest.strip()
    return os.path.expanduser(spec)  # noqa: PTH111 (a Path would merge the slashes of a URL)


def load_settings(path: Path | None) -> Settings:
    """Folders named in it are relative to the file."""
    usual = user_config_path("foveal", appauthor=False) / "settings.toml"
    if path is None and not usual.exists():
        return Settings()
    path = path or usual
    settings = read_typed(path, tomllib.loads, Settings)
    try:
        settings.search.narrowing()
    except FovealError as error:
        raise FovealError(f"{path}: {error}") from None
    calibration, keys = (
        text and str(path.parent / Path(text).expanduser()) for text in (settings.calibration, settings.network.keys)
    )
    source, port = spelled_plainly(str(settings.camera.source)), spelled_plainly(settings.head.port)
    return replace(settings, calibration=calibration).overridden(keys=keys, source=source, port=port)
