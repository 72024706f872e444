"""Finds and opens files through fsspec, and keeps credentials out of what is said about them."""

import dataclasses
import errno
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar
from urllib.parse import unquote

import fsspec

from .errors import FileError, InvalidArgumentError, LeanBoostError

T = TypeVar("T")

# What tells one version of a file from the next, in the file systems' own words, the best first.
_VERSION_KEYS = ("generation", "ETag", "etag", "mtime", "last_modified", "LastModified", "created")
_USER = re.compile(r"(?<=://)(?:[^/\s:]+:\S*|[^/\s]*)@")
_QUERY = re.compile(r"\?[^\s'\"=/]+=[^\s'\"]*")
_PUBLIC_OPTION = re.compile(r"endpoint|region|host|project")
_LEAST_SECRET = 5  # characters; hiding shorter values would only garble a message


class Storage:
    """The caller's storage options, and the messages that must not show them."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._secrets = set(_strings(options))

    def attempt(self, origin: str, action: Callable[[], T]) -> T:
        """Run `action`, and make any failure a FileError that names `origin`."""
        try:
            return action()
        except (LeanBoostError, ImportError, MemoryError):
            raise
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
        for secret in sorted(self._secrets, key=len, reverse=True):
            reason = reason.replace(secret, "***")
        # Out here the library's exception, which may hold a signed request, is not chained.
        raise FileError(f"cannot read {origin}: {_public(reason)}")

    def find(self, given: Any) -> list["File"]:
        """List the files of a path, a folder or a glob."""
        url = os.fspath(given)
        for account in _USER.findall(url):  # a library may quote any part of it
            self._secrets.update(_strings(re.split("[:/@]", account)))
        origin = repr(_public(url))
        files = self.attempt(origin, lambda: self._find(url))
        if not files:
            raise FileError(f"there is no file at {origin}")
        return files

    def _find(self, url: str) -> list["File"]:
        system, path = fsspec.url_to_fs(url, **self._options)
        system.invalidate_cache()
        magic = re.search(r"[*?[]", path)
        try:
            kind = system.info(path)["type"]
        except FileNotFoundError:
            if magic is None:
                return []
            kind = "glob"
        except OSError as error:
            if magic is None or error.errno != errno.EINVAL:  # Windows has no such names
                raise
            kind = "glob"
        if kind == "directory":
            root, paths = path, _files_under(system, path)
        elif kind == "glob" and magic is not None:
            root, paths = posixpath.dirname(path[: magic.start()]), []
            for match, facts in system.glob(path, detail=True).items():
                paths += _files_under(system, match) if _is_folder(system, facts) else [match]
        else:
            return [File(system, path, {})]
        files = []
        for each in sorted(set(paths)):
            parts = each[len(root) :].strip("/").split("/")
            if not (each.endswith("/") or any(part.startswith(("_", ".")) for part in parts)):
                pairs = (part.split("=", 1) for part in parts[:-1] if "=" in part)
                files.append(File(system, each, {unquote(k): unquote(v) for k, v in pairs}))
        return files


@dataclasses.dataclass(repr=False)
class File:
    """One file, with the ``key=value`` folders above it."""

    system: Any
    path: str
    partitions: dict[str, str]
    version: tuple[Any, Any] | None = None

    @property
    def is_local(self) -> bool:
        """Whether a read is cheap to start."""
        return bool(getattr(self.system, "local_file", False))

    @property
    def origin(self) -> str:
        """Its name, for messages."""
        url = self.path if self.is_local else self.system.unstrip_protocol(self.path)
        return f"file {_public(url)!r}"

    def open(self) -> Any:
        """Open it without a cache, so that only what is asked for is fetched and held."""
        self.check()
        return self.system.open(self.path, "rb", cache_type="none")

    def check(self) -> None:
        """Note its version the first time, and later refuse any other."""
        self.system.invalidate_cache()
        facts = self.system.info(self.path)
        version = facts["size"], next((facts[key] for key in _VERSION_KEYS if key in facts), None)
        if self.version not in (None, version):
            raise InvalidArgumentError(f"{self.origin} has changed since it was first read")
        self.version = version


def _is_folder(system: Any, facts: dict[str, Any]) -> bool:
    return facts["type"] == "directory" or bool(facts.get("islink") and system.isdir(facts["name"]))


def _files_under(system: Any, folder: str, within: tuple[str, ...] = ()) -> list[str]:
    """List a folder's files, with those of the folders that it links to, which are `within`."""
    if os.path.realpath(folder) in within:
        raise OSError(errno.ELOOP, "a link leads back to a folder above it", folder)
    files = []
    for path, facts in system.find(folder, detail=True).items():
        if _is_folder(system, facts):
            files += _files_under(system, path, (*within, os.path.realpath(folder)))
        else:
            files.append(path)
    return files


def _public(text: str) -> str:
    """Take the user, password and signature out of any URL."""
    return _QUERY.sub("", _USER.sub("", text))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, each in value.items():
            if not _PUBLIC_OPTION.search(str(key)):
                yield from _strings(each)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, str) and len(value) >= _LEAST_SECRET:
        yield value
