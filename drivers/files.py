"""Small files: reads those that people may edit, and writes others whole and never over one that is not Foveal's."""

import os
import secrets
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import yaml

from ..core.errors import FovealError

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700


def read_typed[Record](
    path: Path, parse: Callable[[str], Any], kind: type[Record], *, is_strict: bool = True
) -> Record:
    """Keys may be in any letter case."""
    try:
        return msgspec.convert(_lower_keys(parse(path.read_text(encoding="utf-8-sig"))), kind, strict=is_strict)
    except OSError as error:
        raise FovealError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FovealError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, msgspec.MsgspecError, yaml.YAMLError) as error:
        raise FovealError(f"{path}: {' '.join(str(error).replace('`$.', '`').split())}") from None


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`: other users cannot read a file that it creates."""
    return os.open(path, flags, PRIVATE_FILE)


def signed(content: bytes) -> bytes:
    """With a last line by which Foveal knows its own file, unchanged. Readers of pictures and archives pass over it."""
    return b"%s\nFoveal %08x\n" % (content, zlib.crc32(content))


def is_signed(content: bytes) -> bool:
    return content == signed(content[: -len(signed(b""))])


def may_write(path: Path, is_own: Callable[[bytes], bool] = is_signed) -> bool:
    """Whether the name is free, or that of a file whose content shows that Foveal wrote it."""
    return not os.path.lexists(path) or (not path.is_symlink() and path.is_file() and is_own(path.read_bytes()))


def check_may_write(path: Path, is_own: Callable[[bytes], bool] = is_signed) -> None:
    if not may_write(path, is_own):
        raise FovealError(f"{path}: already exists, and Foveal did not write it; pick another name, or remove it")


def write_whole(path: Path, content: bytes, is_own: Callable[[bytes], bool] = is_signed) -> None:
    """An earlier file of Foveal's stays until the new one is complete."""
    check_may_write(path, is_own)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".foveal-{secrets.token_hex(8)}")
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
