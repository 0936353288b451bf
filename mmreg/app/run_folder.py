"""The one way to change a run's folder: claim it, write into a draft, and publish the draft.

One run writes at a time, its files go in together, and it replaces only what mmreg wrote and nobody has changed since.
"""

import os
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from mmreg.app import files, manifest
from mmreg.app.manifest import MANIFEST, Entry, Kind, Manifest, Standing, sha256_of
from mmreg.data.atomic import copy_permissions
from mmreg.errors import InputError, MmregWarning

_LOCK = ".mmreg.lock"
_DRAFT = ".mmreg-draft"
_DISCARDED = ".discarded"
_OUTDATED_BY = {
    Kind.FIT: (Kind.FIT, Kind.PREDICTION),
    Kind.PREDICTION: (Kind.PREDICTION,),
    Kind.COMPARISON: (Kind.COMPARISON,),
    Kind.PAPER: (),  # a figure stays right when other experiments are run
}


@contextmanager
def claimed(folder: Path, writes: Iterable[str] = (), inputs: Iterable[Path] = ()) -> Iterator["Claim"]:
    """Take the folder for one run, or refuse at once.

    `writes` names the files that the run expects to write, so that a clash is found before the long work. `inputs`
    are the files that the run reads, which it neither replaces nor removes.
    """
    with _locked(folder):
        claim = Claim(Manifest(folder, inputs))
        claim.manifest.require_replaceable(writes)
        shutil.rmtree(claim.draft, ignore_errors=True)  # a killed run may have left one
        try:
            claim.draft.mkdir(mode=0o700)  # a file gets the permissions of its forerunner only as it is published
            yield claim
        finally:
            shutil.rmtree(claim.draft, ignore_errors=True)


class Claim:
    """A folder that this run alone may change. New files are written into `draft`, and then published."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.folder = manifest.folder
        self.draft = self.folder / _DRAFT
        self._has_whole_draft = False

    def publish(self, kind: Kind) -> list[str]:
        """Move the draft's files into the folder, and remove the files that they outdate. Returns the new names."""
        self._has_whole_draft = True
        new = {name: Entry(kind, sha256_of(self.draft / name)) for name in self._drafted()}
        leaving = self.manifest.require_replaceable(new)  # the user may have been busy since the claim
        entries = dict(self.manifest.entries)
        for name in self.manifest.names_of(*_OUTDATED_BY[kind]):
            if name in new:
                continue
            del entries[name]  # if the file stays, it is the user's from now on
            standing = self.manifest.standing(name)
            if standing.is_protected:
                reason = "this run reads it" if standing is Standing.INPUT else "it has been changed"
                message = f"{name} is from an earlier run. It stays in the folder, since {reason}."
                warnings.warn(message, MmregWarning, stacklevel=2)
            else:
                leaving[name] = standing
        self._exchange(leaving, entries | new)
        return list(new)

    def may_revise(self, name: str) -> bool:
        """Whether the folder has this file of mmreg's, to be rewritten. One that the user changed gets a warning."""
        standing = self.manifest.standing(name)
        if standing is Standing.CHANGED:
            warnings.warn(f"{name} {standing.value}, so it is left as it is.", MmregWarning, stacklevel=2)
        return standing in (Standing.UNCHANGED, Standing.UNVERIFIED)

    def publish_revisions(self, named_by_user: str) -> list[str]:
        """Replace files by their drafts, and outdate nothing. A file that wasn't surely mmreg's doesn't become so.

        The user asked for one file to be rewritten, whoever wrote it. Any other draft that `may_revise` rules out is
        dropped. Returns the names of the files that were replaced.
        """
        for name in self._drafted():
            if name != named_by_user and not self.may_revise(name):
                (self.draft / name).unlink()
        leaving = {name: self.manifest.standing(name) for name in self._drafted()}
        entries = dict(self.manifest.entries)
        for name, standing in leaving.items():
            if standing is Standing.UNCHANGED:
                entries[name] = entries[name]._replace(sha256=sha256_of(self.draft / name))
        self._exchange(leaving, entries)
        return list(leaving)

    def make_way_for_hydra(self, name: str) -> None:
        """Clear away a file that Hydra is about to write without asking. Call `record_for_hydra` afterwards."""
        leaving = self.manifest.require_replaceable([name])
        self._exchange(leaving, self.manifest.entries | {name: Entry(Kind.HYDRA, None)})

    def record_for_hydra(self, name: str) -> None:
        if self.manifest.standing(name) is Standing.UNVERIFIED:
            self._exchange({}, self.manifest.entries | {name: Entry(Kind.HYDRA, sha256_of(self.folder / name))})

    def rescue_model(self) -> Path:
        """Keep the drafted model of a run that can't be published, but not beside an earlier run's files."""
        is_alone = not self.manifest.names_of(Kind.FIT) and not os.path.lexists(self.folder / files.MODEL)
        if is_alone and not self._has_whole_draft:
            model = (self.draft / files.MODEL).rename(self.folder / files.MODEL)
            with suppress(InputError, OSError):  # on a full disk, the model counts as the user's
                manifest.write(self.manifest.entries | {model.name: Entry(Kind.FIT, sha256_of(model))}, self.folder)
            return model
        shutil.rmtree(self.draft / _DISCARDED, ignore_errors=True)
        (self.draft / MANIFEST).unlink(missing_ok=True)
        return self.draft.rename(self._unused("unfinished")) / files.MODEL  # a rename needs no free space

    def _exchange(self, leaving: Mapping[str, Standing], entries: dict[str, Entry]) -> None:
        """Move the `leaving` files out of the folder, and the draft's files in. On any failure, nothing changes.

        All the old files leave before a new one comes, so not even a kill leaves a mix.
        """
        arriving = self._drafted()
        if entries:
            manifest.write(entries, self.draft)
            arriving.insert(0, MANIFEST)  # first, so that no new file is ever unrecorded
        for name in arriving:
            copy_permissions(self.folder / name, self.draft / name)

        discarded = self.draft / _DISCARDED
        backup = self._unused("replaced")
        unverified = sorted(name for name, standing in leaving.items() if standing is Standing.UNVERIFIED)
        present = [name for name in [*sorted(leaving), MANIFEST] if os.path.lexists(self.folder / name)]
        moves = {self.folder / name: (backup if name in unverified else discarded) / name for name in present}
        moves |= {self.draft / name: self.folder / name for name in arriving}
        _move_all_or_none(moves, self.folder)
        self.manifest.entries = entries
        if unverified:
            message = (
                "There was no record of whether the earlier run's files had been changed, so they are kept in "
                f"{backup}: {', '.join(unverified)}."
            )
            warnings.warn(message, MmregWarning, stacklevel=3)

    def _drafted(self) -> list[str]:
        return sorted(set(os.listdir(self.draft)) - {MANIFEST, _DISCARDED})

    def _unused(self, stem: str) -> Path:
        paths = (self.folder / f"{stem}_{number}" for number in count(1))
        return next(path for path in paths if not os.path.lexists(path))


def _move_all_or_none(moves: Mapping[Path, Path], folder: Path) -> None:
    done = []
    try:
        for source, target in moves.items():
            target.parent.mkdir(exist_ok=True)
            source.rename(target)
            done.append(source)
    except BaseException as error:
        for moved in reversed(done):
            moves[moved].rename(moved)
        if isinstance(error, OSError):
            raise InputError(f"{folder / source.name} can't be replaced: {error.strerror}. Is it open?") from None
        raise


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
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
