"""What a running agent can be told. The page, ZeroMQ and `foveal send` all go through this one schema."""

from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta, Struct

from ...core.errors import FovealError

MAX_COMMAND_BYTES = 16_384

type Reply = dict[str, Any]
type _Count = Annotated[int, Meta(ge=0, le=2**53)]
type _Metres = Annotated[float, Meta(gt=0)]


def _snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)[1:]


class _Command(
    Struct, tag_field="command", tag=_snake_case, forbid_unknown_fields=True, omit_defaults=True, frozen=True
):
    pass


class Perishable(_Command, frozen=True, kw_only=True):
    expires_s: float | None = None  # it is refused if the `uptime_s` in the reply to `status` has passed this


class GetStatus(_Command, frozen=True, tag="status"):
    """The latest status."""


class Objects(_Command, frozen=True):
    """The known objects."""


class Where(_Command, frozen=True):
    """Each copy of an object, or of all: where it was last seen, and whether it is still there."""

    label: str | None = None
    id: _Count | None = None


class History(_Command, frozen=True):
    """What has happened to an object, or to any, oldest first. If the reply has a `next`, ask again `after` that."""

    label: str | None = None
    since: float | None = None
    id: _Count | None = None
    after: _Count = 0


class LookAt(Perishable, frozen=True):
    """Turn the head there, and stay."""

    pan_deg: Annotated[float, Meta(ge=-180, le=180)]
    tilt_deg: Annotated[float, Meta(ge=-90, le=90)]


class Search(Perishable, frozen=True):
    """Find an object and face it. The outcome is told in a `task` event, and in `status`."""

    label: str


class Follow(Perishable, frozen=True):
    """Find an object and keep it in the middle of the picture."""

    label: str


class Explore(Perishable, frozen=True):
    """Let the interest map steer."""


class Stop(_Command, frozen=True):
    """Stop the head at once. Recognition goes on."""


class Teach(Perishable, frozen=True):
    """Teach the box x, y, width, height of a recent frame; by default the newest."""

    label: str
    box: tuple[_Count, _Count, _Count, _Count]
    frame: _Count | None = None
    width_m: _Metres | None = None


class SetWidth(Perishable, frozen=True):
    """Give the real width of one of an object's views, by default the first; or take it away."""

    id: _Count
    width_m: _Metres | None
    view: _Count | None = None


class Rename(Perishable, frozen=True):
    """Name an object."""

    id: _Count
    label: str


class Merge(Perishable, frozen=True):
    """Make two objects one."""

    id: _Count
    into: _Count


class Split(Perishable, frozen=True):
    """Make some of an object's views an object of their own."""

    id: _Count
    views: tuple[_Count, ...]
    label: str | None = None


class Forget(Perishable, frozen=True):
    """Remove an object for good, or only one of its views."""

    id: _Count
    view: _Count | None = None


class Reject(Perishable, frozen=True):
    """Remove an object, and never learn it again."""

    id: _Count


type Command = (
    GetStatus | Objects | Where | History | LookAt | Search | Follow | Explore | Stop
    | Teach | SetWidth | Rename | Merge | Split | Forget | Reject
)  # fmt: skip
COMMANDS: dict[str, type[Struct]] = {str(kind.__struct_config__.tag): kind for kind in get_args(Command.__value__)}

_DECODER: msgspec.json.Decoder[Command] = msgspec.json.Decoder(Command)


def parse_command(message: bytes) -> Command:
    if len(message) > MAX_COMMAND_BYTES:
        raise FovealError(f"A command can have at most {MAX_COMMAND_BYTES} bytes")
    try:
        return _DECODER.decode(message)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        choices = f"; the commands are {', '.join(COMMANDS)}" if "command`" in str(error) else ""
        raise FovealError(f"Bad command: {str(error).replace('`$.', '`')}{choices}") from None


def refusal(reason: object) -> Reply:
    return {"ok": False, "error": str(reason)}
