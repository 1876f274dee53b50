"""Small files: reads those that people may edit, such as settings, and writes others whole or not at all."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from .errors import FovealError

_Record = TypeVar("_Record")


def read_typed(path: Path, parse: Callable[[str], Any], kind: type[_Record], *, is_strict: bool = True) -> _Record:
    """Keys may be in any letter case."""
    try:
        return msgspec.convert(_lower_keys(parse(path.read_text(encoding="utf-8-sig"))), kind, strict=is_strict)
    except OSError as error:
        raise FovealError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FovealError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, msgspec.MsgspecError, yaml.YAMLError) as error:
        raise FovealError(f"{path}: {' '.join(str(error).replace('`$.', '`').split())}") from None


def write_whole(path: Path, content: bytes) -> None:
    """The old file stays until the new one is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _lower_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    lowered = {str(key).lower(): _lower_keys(inner) for key, inner in value.items()}
    if len(lowered) < len(value):
        raise ValueError("a key is given twice, in different letter cases")
    return lowered
