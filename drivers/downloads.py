"""Downloads a file whose hash is known, so that it is either whole and right or not there."""

import hashlib
import ssl
from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import truststore
from tqdm import tqdm

from ..core.errors import FovealError

_CHUNK_BYTES = 1 << 18


def download(url: str, path: Path, *, sha256: str, size_bytes: int, timeout_s: float) -> None:
    """Shows a bar if stderr is a terminal. The caller keeps other writers away from `path`."""
    draft, digest = path.with_name(f".{path.name}.part"), hashlib.sha256()
    try:
        with (
            urlopen(url, timeout=timeout_s, context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)) as reply,
            draft.open("wb") as file,
            tqdm(desc=path.stem, total=size_bytes, unit="B", unit_scale=True, disable=None, leave=False) as bar,
        ):
            while chunk := reply.read(min(_CHUNK_BYTES, size_bytes - file.tell())):
                file.write(chunk)
                digest.update(chunk)
                bar.update(len(chunk))
        if digest.hexdigest() != sha256:
            raise FovealError(f"{path.name} could not be fetched (what came was cut short, or is another file)")
        draft.replace(path)
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if type(error) is URLError else error
        raise FovealError(f"{path.name} could not be fetched ({getattr(cause, 'strerror', None) or cause})") from None
    finally:
        draft.unlink(missing_ok=True)
