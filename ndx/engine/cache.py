"""Machine code on disk. Whatever goes wrong here costs a compile, never a result.

An entry is named by the hash of all that decided its code, and begins with a hash of its name and
contents. It will be executed, so it is trusted only if no other user could have written it.
"""

import contextlib
import hashlib
import importlib.util
import os
import re
import stat
import threading
from functools import cache
from pathlib import Path

from ndx import settings

MAX_BYTES = 256 << 20
_OURS = re.compile(r"[0-9a-f]{64}\.kernel.*")  # the folder may hold the user's files too


@cache
def fingerprint(*folders: str) -> str:
    """Identifies the code generator: the source in some of ndx's folders, and Numba's version."""
    package = Path(__file__).parents[1]
    files = [path for folder in folders for path in sorted((package / folder).glob("*.py"))]
    numba = importlib.util.find_spec("numba")  # importing it would take half a second
    assert numba and numba.origin
    files.append(Path(numba.origin).with_name("_version.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest() + ".kernel"


def _seal(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def _is_private(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def load(key: str) -> bytes | None:
    name = _name(key)
    path = Path(settings.cache_dir, name)
    with contextlib.suppress(OSError):
        if _is_private(path.parent.stat()):
            with path.open("rb") as file:
                data = file.read() if _is_private(os.fstat(file.fileno())) else b""
            if data[:32] == _seal(name, data[32:]):
                with contextlib.suppress(OSError):
                    os.utime(path)  # the least recently used go first
                return data[32:]
    return None


def store(key: str, code: bytes) -> None:
    name, folder = _name(key), Path(settings.cache_dir)
    draft = folder / f"{name}.{os.getpid()}.{threading.get_ident()}"
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(folder.stat()):
            try:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as f:
                    f.write(_seal(name, code) + code)
                draft.replace(folder / name)
            finally:
                draft.unlink(missing_ok=True)
            _shrink_to(MAX_BYTES)


def _shrink_to(limit: int) -> None:
    entries, total = [], 0
    with os.scandir(settings.cache_dir) as listing:
        for entry in listing:
            if _OURS.fullmatch(entry.name):
                with contextlib.suppress(FileNotFoundError):  # another process was first
                    entries.append((entry.stat(), entry.path))
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size + 1
        if total > limit:
            Path(path).unlink(missing_ok=True)


def clear_cache() -> None:
    """Delete the compiled kernels on disk. They are made again when they are needed."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        _shrink_to(0)
