"""A model's files on the Hugging Face hub, all from one commit. What is on this machine is never updated."""

from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path

from mmreg.data.encoder.recipe import OPTIONAL_FILE, REQUIRED_FILES
from mmreg.errors import InputError


def local_snapshot(name: str, revision: str | None) -> Path | None:
    """The folder of that revision on this machine, which may lack some files. Its name is the commit."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, REQUIRED_FILES[0], revision=revision)
    return Path(path).parent if isinstance(path, str) else None


def snapshot(name: str, revision: str | None, files: Sequence[str], *, download: bool) -> Path:
    """As `local_snapshot`, with each of the files that the model has."""
    folder = local_snapshot(name, revision)
    if folder is not None:
        revision = folder.name
        if not _lacking(name, revision, files):
            return folder
    if not download:
        raise InputError(
            f"The encoder {name!r} isn't on this machine, and mmreg doesn't download it unasked. "
            f"To get it, run: {download_command(name, revision, files)}"
        )
    try:
        return _download(name, revision, files)
    except Exception as error:  # the hub's errors differ with its version and its HTTP client
        cause = " ".join(str(error).split())
        raise InputError(
            f"Can't get the encoder {name!r} from the Hugging Face hub. Check the network, and that this is the name "
            f"of a sentence-transformers model, or give a folder. {cause}"
        ) from error


def download_command(name: str, revision: str | None, files: Sequence[str]) -> str:
    words = ["hf", "download", name, *files]
    if revision:
        words += ["--revision", revision]
    return " ".join(words)


def _lacking(name: str, commit: str, files: Sequence[str]) -> list[str]:
    """The files that aren't here, unless they are optional and known not to exist."""
    from huggingface_hub import try_to_load_from_cache

    lacking = []
    for file in files:
        found = try_to_load_from_cache(name, file, revision=commit)
        is_known_absent = file == OPTIONAL_FILE and found is not None
        if not isinstance(found, str) and not is_known_absent:
            lacking.append(file)
    return lacking


def _download(name: str, revision: str | None, files: Sequence[str]) -> Path:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    constants.HF_HUB_DISABLE_TELEMETRY = True
    first = REQUIRED_FILES[0]
    # Without a network this fails at once, where a download would retry for half a minute.
    get_hf_file_metadata(hf_hub_url(name, first, revision=revision), timeout=constants.HF_HUB_ETAG_TIMEOUT)
    folder = Path(hf_hub_download(name, first, revision=revision)).parent
    commit = folder.name
    for file in _lacking(name, commit, files):
        try:
            hf_hub_download(name, file, revision=commit)
        except Exception as error:
            if file != OPTIONAL_FILE or not _is_not_found(error):
                raise
            _note_absence(folder, file)
    return folder


def _is_not_found(error: BaseException) -> bool:
    """The client wraps a mirror's answer in an error of its own."""
    responses = [getattr(each, "response", None) for each in (error, error.__cause__)]
    return any(response.status_code == HTTPStatus.NOT_FOUND for response in responses if response is not None)


def _note_absence(folder: Path, file: str) -> None:
    """So that the next fit needs no network. The client keeps such notes too, but not of a mirror's answers."""
    note = folder.parent.parent / ".no_exist" / folder.name / file
    note.parent.mkdir(parents=True, exist_ok=True)
    note.touch()
