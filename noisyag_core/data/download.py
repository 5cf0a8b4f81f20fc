"""Fetching one file and checking it against a pinned hash."""

import hashlib
import io
from collections.abc import Callable
from typing import NamedTuple

import pooch

from noisyag_core.errors import InputError


class Published(NamedTuple):
    """A file in one of the authors' repositories. Its pin is `sha256:HEX` or `git:BLOB_ID`."""

    owner: str
    commit: str
    path: str
    pin: str
    size: int

    def url(self, mirror: str | None) -> str:
        if mirror:
            return f"{mirror.rstrip('/')}/{self.owner}/{self.path}"
        repository = f"https://raw.githubusercontent.com/{self.owner}/NoisyAG-News"
        return f"{repository}/{self.commit}/{self.path}"


class _Receiver(io.BytesIO):
    """Collects a download in memory, so that a broken one leaves no file."""

    def __init__(self, file: Published, on_bytes: Callable[[int], None]) -> None:
        super().__init__()
        self.file, self.on_bytes = file, on_bytes

    def write(self, chunk: object, /) -> int:
        written = super().write(chunk)  # type: ignore[arg-type]
        if self.tell() > 2 * self.file.size:
            raise _altered(self.file)
        self.on_bytes(self.tell())
        return written


def fetch(file: Published, mirror: str | None, on_bytes: Callable[[int], None]) -> bytes:
    receiver = _Receiver(file, on_bytes)
    try:
        pooch.HTTPDownloader(chunk_size=1 << 17, timeout=30)(file.url(mirror), receiver, None)
    except OSError as error:
        raise InputError(
            f"Could not download {file.url(mirror)} ({error}). Nothing was added. "
            "Check the connection and try again, or name a mirror with --from."
        ) from error
    content = receiver.getvalue()
    if file.pin not in _pins(content):
        raise _altered(file)
    return content


def _pins(content: bytes) -> tuple[str, str]:
    blob = hashlib.sha1(b"blob %d\0" % len(content) + content)
    return f"sha256:{hashlib.sha256(content).hexdigest()}", f"git:{blob.hexdigest()}"


def _altered(file: Published) -> InputError:
    return InputError(
        f"{file.path} does not match its pinned hash: it was cut short or altered. "
        "Nothing was added. Try again, or name another mirror with --from."
    )
