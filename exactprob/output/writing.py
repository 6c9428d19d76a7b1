"""Write a file whole or not at all, and never over a user's file unless told to."""

import os
from pathlib import Path

from exactprob.errors import InputError, brief


def read_path(path: object) -> Path:
    name = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(name, str):
        raise InputError(f"the file must be text or a Path, not {brief(path)}")
    if "\0" in name or not name:
        raise InputError(f"{brief(name)} cannot name a file")
    try:
        os.fsencode(name)
    except UnicodeError:
        raise InputError(f"{brief(name)} cannot name a file on this system") from None
    return Path(name)


def require_free(path: Path, overwrite: bool) -> None:
    """Refuse a path that holds something. An empty file holds nothing."""
    try:
        if path.is_dir():
            raise InputError(f"cannot write {brief(str(path))}: it is a folder")
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {brief(str(path))}: it is not a regular file")
        if not overwrite and path.exists() and path.stat().st_size:
            raise InputError(
                f"{brief(str(path))} already exists; use --force or overwrite=True to replace it"
            )
    except OSError as error:
        raise unwritable(path, error) from None


def write_file(path: str | os.PathLike[str], content: bytes, overwrite: bool = False) -> None:
    target = read_path(path)
    require_free(target, overwrite)
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(target, error) from None


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {brief(str(path))}: {error.strerror}")
