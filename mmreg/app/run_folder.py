"""Keeps a run's folder all old or all new: one run writes to it at a time, and its files go in together."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mmreg.app import files
from mmreg.errors import InputError

_LOCK = ".mmreg.lock"
_DRAFT = ".mmreg-draft"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Refuse at once a folder that another run is using, or that can't be written to."""
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder} can't be written to: {error.strerror}. Set hydra.run.dir.") from None
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / _LOCK, timeout=0))
        except Timeout:
            raise InputError(f"Another run is writing to {folder}. Wait for it, or set hydra.run.dir.") from None
        except (NotImplementedError, OSError):
            pass  # some network file systems have no locks
        try:
            yield
        finally:
            with suppress(OSError):
                (folder / _LOCK).unlink()


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty place inside a claimed folder, in which to write files before `publish`."""
    draft = folder / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)  # a killed run may have left one
    with suppress(OSError):  # the first write will say why
        draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, outdated: Collection[str] = ()) -> None:
    """Move the draft's files into the folder, and the `outdated` ones out of it. On any failure, nothing changes.

    All the old files leave before a new one comes, so not even a kill leaves a mix.
    """
    folder = draft.parent
    new = sorted(path.name for path in draft.iterdir())
    (aside := draft / ".old").mkdir()
    moves = [(folder / name, aside / name) for name in sorted({*new, *outdated}) if (folder / name).is_file()]
    moves += [(draft / name, folder / name) for name in new]
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException as error:
        for earlier, moved in reversed(done):
            moved.rename(earlier)
        if isinstance(error, OSError):
            raise InputError(f"{folder / source.name} can't be replaced: {error.strerror}. Is it open?") from None
        raise


def rescue_model(draft: Path) -> Path:
    """Keep the model of a run whose other files failed, but not beside an earlier run's."""
    folder = draft.parent
    if files.of_earlier_run(folder) or (folder / files.MODEL).exists():
        shutil.rmtree(draft / ".old", ignore_errors=True)
        number = next(n for n in range(1, 10**6) if not (folder / f"unfinished_{n}").exists())
        return draft.rename(folder / f"unfinished_{number}") / files.MODEL  # a rename needs no free space
    return (draft / files.MODEL).rename(folder / files.MODEL)
