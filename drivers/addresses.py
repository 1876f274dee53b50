"""The addresses of network cameras. They hold passwords, so they are never shown or saved whole."""

import os
import re
from pathlib import Path

# Cameras take their credentials as fields of the query or of the path, under names like these.
_CREDENTIAL_NAMES = r"user|usr|login|account|pass|pwd|pas\b|token|key|secret|auth|sig|session|expire"
_CREDENTIAL = re.compile(rf"(?<=[?&;/_])[\w-]*?({_CREDENTIAL_NAMES})[\w-]*=[^&;]*[&;]?", re.IGNORECASE)
_URL = re.compile(r"([a-z]+:)?[a-z][a-z0-9+.-]*://", re.IGNORECASE)  # a head's has its protocol in front
_HOST = r"([\w.*-]+|\[[0-9a-fA-F:]+\])(:(\d{1,5}|\*))?"
_LIKE_A_URL = re.compile(r"(?<!^ipc)://|^\W*(rtsp|rtmp|http|srt|udp)s?([:;]|//)|:.*@|\?.*=", re.IGNORECASE)


def is_url(spec: str) -> bool:
    return bool(_URL.match(spec))


def is_address(spec: str) -> bool:
    """Also one that is mistyped, or whose slashes have been merged as a path's are; but never a file that exists."""
    return bool(_LIKE_A_URL.search(spec) or _CREDENTIAL.search(spec)) and not os.path.lexists(spec)


def shown(spec: str | os.PathLike[str]) -> str:
    """A path as it is. Of a URL only the host, since a password may lie before it or after."""
    if not is_address(spec := os.fspath(spec)):
        return spec
    if not is_url(spec):
        return "[an address]"
    scheme, _, rest = spec.partition("://")
    # With an @ after a slash, either the password or the query holds one of the two, and there is no telling which.
    is_plain = "@" not in rest or not re.search("[/?#]", rest.rpartition("@")[0])
    host = re.split("[/?#]", rest.rpartition("@")[2])[0]
    return f"{scheme}://{host if is_plain and re.fullmatch(_HOST, host) else 'stream'}"


def without_addresses(text: str, specs: list[str]) -> str:
    """For a message that may quote any of the specs, as they were typed or as paths."""
    for spec in filter(is_address, specs):
        for form in (spec, str(Path(spec))):
            text = text.replace(form, shown(spec)).replace(repr(form)[1:-1], shown(spec))
    return text


def without_credentials(url: str) -> str:
    """What tells one stream from another, and stays when its password is changed."""
    return _CREDENTIAL.sub("", re.sub(r"//[^/]*@", "//", url)).rstrip("?&;")


def fault_of(error: Exception) -> str:
    """What a driver has raised, without any password that it quotes."""
    return " ".join(map(shown, repr(error).split()))
