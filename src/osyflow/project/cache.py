"""Compiler output, kept in the user's cache folder. A cache that is unwritable or damaged only costs time."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy import tempfile

import platformdirs

MOST_ENTRIES = 512
MOST_BYTES = 256 * 1024 * 1024

_SUFFIX = ".osyc"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def digest(parts: Iterable[str]) -> str:
    """A hash that tells apart any two lists of strings."""
    hasher = hashlib.sha256()
    for part in parts:
        encoded = part.encode(errors="surrogatepass")
        hasher.update(b"%d:" % len(encoded))
        hasher.update(encoded)
    return hasher.hexdigest()


def remembered(inputs: Iterable[str], compute: Callable[[], bytes]) -> bytes:
    """What `compute` gave for these inputs under this very compiler and Python, computing it if that is not known."""
    folder = Path(os.environ.get("OSY_CACHE_DIR") or platformdirs.user_cache_dir("osyflow", appauthor=False))
    entry = folder / (digest([_fingerprint(), *inputs]) + _SUFFIX)
    content = _read(entry)
    if content is None:
        content = compute()
        with suppress(OSError):
            _write(entry, content)
            _prune(folder)
    return content


@cache
def _fingerprint() -> str:
    """Changes when Python does, or any file of osyflow."""
    parts = []
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            with suppress(OSError):
                status = os.stat(path := os.path.join(folder, name))
                parts.append(f"{path} {status.st_size} {status.st_mtime_ns}")
    return digest([sys.version, *sorted(parts)])


def _read(entry: Path) -> bytes | None:
    try:
        with entry.open("rb") as file:
            # An entry is code that will run, so one that another user has planted is not to be trusted.
            if sys.platform != "win32" and os.fstat(file.fileno()).st_uid != os.geteuid():
                return None
            checksum, content = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    if hashlib.sha256(content).digest() != checksum:
        return None
    with suppress(OSError):
        os.utime(entry)
    return content


def _write(entry: Path, content: bytes) -> None:
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # It has an entry's suffix so that one left by a crash is pruned in its turn.
    descriptor, partial = tempfile.mkstemp(_SUFFIX, dir=entry.parent)
    with open(descriptor, "wb") as file:
        file.write(hashlib.sha256(content).digest() + content)
    os.replace(partial, entry)


def _prune(folder: Path) -> None:
    """Drop the least recently used entries that do not fit."""
    entries = [(entry.stat(), entry.path) for entry in os.scandir(folder) if entry.name.endswith(_SUFFIX)]
    entries.sort(key=lambda entry: entry[0].st_mtime_ns, reverse=True)
    total = 0
    for count, (status, path) in enumerate(entries, 1):
        total += status.st_size
        if count > MOST_ENTRIES or total > MOST_BYTES:
            os.unlink(path)
