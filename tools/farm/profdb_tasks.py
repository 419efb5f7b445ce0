"""What runs on the cluster. The driver uploads this file, so workers need only profdb."""

import os
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple


class FarmError(Exception):
    """The merge cannot be completed."""


class File(NamedTuple):
    """A file as a worker sees it. Two workers see the same file if all this is equal."""

    path: str
    size: int
    modified_ns: int
    inode: int


class Shard(NamedTuple):
    """A compressed indexed profile, and what profdb said while making it."""

    packed: bytes
    messages: str


@dataclass(frozen=True)
class Tool:
    """How workers run profdb."""

    program: str
    every_merge: tuple[str, ...] = ()
    #: Options such as --sparse drop what a later merge could need.
    last_merge: tuple[str, ...] = ()

    def run(self, *words: str, stdin: bytes = b"") -> tuple[bytes, str]:
        done = subprocess.run([self.program, *words], input=stdin, capture_output=True, check=False)
        messages = done.stderr.decode(errors="replace")
        if done.returncode != 0:
            raise FarmError(messages.strip() or f"profdb ended with {done.returncode}")
        return done.stdout, messages

    def merge(self, paths: Iterable[str], options: Sequence[str] = ()) -> Shard:
        listing = b"".join(b"1," + os.fsencode(path) + b"\n" for path in paths)
        words = ["merge", "-f", "-", *self.every_merge, *options]
        profile, messages = self.run(*words, stdin=listing)
        return Shard(zlib.compress(profile, level=1), messages)


def look(path: str) -> File:
    status = os.stat(path)
    return File(path, status.st_size, status.st_mtime_ns, status.st_ino)


def list_files(tool: Tool, paths: Sequence[str]) -> dict[str, list[File]]:
    """On a worker: the files at or below each of the paths that it has."""

    def below(path: str) -> list[File]:
        listing, _ = tool.run("merge", "--dump-input-file-list", "--", path)
        lines = listing.split(b"\n")[:-1]
        return [look(os.fsdecode(line.removeprefix(b"1,"))) for line in lines]

    return {path: below(path) for path in paths if os.path.exists(path)}


def merge_files(tool: Tool, files: Sequence[File]) -> Shard:
    """On a worker: one leaf of the tree."""
    shard = tool.merge(file.path for file in files)
    if changed := [file.path for file in files if look(file.path) != file]:
        raise FarmError(f"these changed during the merge: {', '.join(changed)}")
    return shard


def merge_shards(tool: Tool, shards: Sequence[Shard], options: Sequence[str]) -> Shard:
    """On a worker: one inner node of the tree."""
    with tempfile.TemporaryDirectory(prefix="profdb-farm-") as folder:
        for number, shard in enumerate(shards):
            Path(folder, f"shard-{number}").write_bytes(zlib.decompress(shard.packed))
        merged = tool.merge([folder], options)
    messages = "".join(shard.messages for shard in [*shards, merged])
    return Shard(merged.packed, messages)


def is_stranded(dask_scheduler: Any) -> bool:
    """On the scheduler: whether a task waits for workers that are all gone."""
    return bool(dask_scheduler.unrunnable)
