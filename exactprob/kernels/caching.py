"""Keep compiled kernels on disk, and never load one that is stale or damaged.

numba notices a change to a kernel's own file only, and trusts whatever it finds in its cache. So a
kernel's files carry a digest of all that it depends on, and lie beside a checksum of their bytes.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import types
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from exactprob.errors import note


def digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:24]


def compile_cached(
    function: types.FunctionType, key: str, signature: object, options: Mapping[str, object]
) -> Callable[..., object]:
    import numba

    function.__qualname__ += f"_{key}"
    try:
        kernel = numba.njit(cache=True, **options)(function)
        folder = Path(kernel.stats.cache_path)
        seal = folder / f"{key}.sha256"
        if not _is_whole(folder, key, seal):
            for file in _files(folder, key):
                file.unlink(missing_ok=True)
        kernel.compile(signature)
        if kernel.stats.cache_misses:
            seal.write_text(_checksum(folder, key))
    except (RuntimeError, OSError):  # numba found no folder to write to, or the disk is full.
        _note_no_cache()
        kernel = numba.njit(**options)(function)
        kernel.compile(signature)
    kernel.disable_compile()
    compiled: Callable[..., object] = kernel
    return compiled


def _files(folder: Path, key: str) -> list[Path]:
    return sorted(folder.glob(f"*_{key}-*.nb[ic]"))


def _checksum(folder: Path, key: str) -> str:
    contents = b"".join(file.read_bytes() for file in _files(folder, key))
    return hashlib.sha256(contents).hexdigest()


def _is_whole(folder: Path, key: str, seal: Path) -> bool:
    with contextlib.suppress(OSError):
        return seal.read_bytes() == _checksum(folder, key).encode()
    return False


@functools.cache
def _note_no_cache() -> None:
    note(
        "no folder for compiled code can be written, so every large job compiles afresh; "
        "name one with the variable NUMBA_CACHE_DIR"
    )
