"""Starts Hydra with the installed plugins' schemas, and words its complaints for the user."""

import argparse
import difflib
import os
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from mmreg.app import job, schemas
from mmreg.app.help import show_help
from mmreg.app.sweeps.conclusion import concluding_a_sweep
from mmreg.app.terminal import show_error
from mmreg.errors import InputError
from mmreg.plugins.registry import Registry

_PACKAGE = Path(__file__).parent.parent
_FREE_TEXT = ("text", "load", "data.path", "data.where", "paper.data", "hydra.run.dir")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    registry = Registry.installed()
    schemas.register(registry)
    if {"-h", "--help"} & set(arguments):
        show_help(registry)
    sweeping = bool({"-m", "--multirun"} & set(arguments))
    # A wheel has conf/ inside the package, and a checkout beside it.
    conf = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
    with ExitStack() as stack:
        stack.enter_context(patch.object(sys, "argv", ["mmreg", *(_quoted(each, sweeping) for each in arguments)]))
        stack.enter_context(patch.dict(os.environ, HYDRA_FULL_ERROR="1"))  # Hydra then leaves the reporting to us
        # Python 3.14 checks help texts in a way that Hydra's lazy one fails.
        stack.enter_context(patch.object(argparse.ArgumentParser, "_check_help", lambda *_: None, create=True))
        try:
            with concluding_a_sweep(registry):
                hydra.main(str(conf), "config", version_base="1.3")(job.run)()
        except job.JobError:
            return 1
        except (HydraException, OmegaConfBaseException) as error:
            show_error(_explain(error, registry))
            return 1
        except OSError as error:
            show_error(str(error))
            return 1
        except KeyboardInterrupt:
            return 130
        except SystemExit as stop:
            return int(stop.code or 0)
    return 0


def _quoted(argument: str, sweeping: bool) -> str:
    """Adds the inner quotes that Hydra wants around a value with accents, commas or signs."""
    key, equals, value = argument.partition("=")
    if not equals or key.startswith("-") or value == "null":
        return argument
    is_free_text, is_structured = key in _FREE_TEXT and not sweeping, value.startswith(("[", "{", "'", '"'))
    if is_free_text:
        if value.startswith(("'", '"')) and _parses(argument):
            return argument
    elif is_structured or _parses(argument):
        return argument
    value = value.replace("${", r"\${") if key == "text" else value
    parts = value.split(",") if sweeping else [value]
    return f"{key}={','.join(QuotedString(part, Quote.single).with_quotes() for part in parts)}"


def _parses(argument: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([argument])
    except HydraException:
        return False
    return True


def _explain(error: Exception, registry: Registry) -> str:
    cause = error.__cause__ or error
    headline = str(error).strip().splitlines()[0]
    if isinstance(error, MissingConfigException):
        kind, _, name = (error.missing_cfg_file or "").partition("/")
        if kind in registry.classes:
            try:
                registry.find(kind, name)
            except InputError as refusal:
                return str(refusal)
        return f"{headline}. Choose from: {', '.join(error.options or [])}." if error.options else headline
    if isinstance(error, OverrideParseException):
        return (
            f"Can't read {error.override}. Write a setting as name=value and a list as 'name=[a,b]'. "
            'Inside brackets, put "double quotes" around a value that has signs or accents.'
        )
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and (asked := re.search("'(.+)'", headline)):
        return _unknown_setting(asked[1], cause)
    if isinstance(cause, OmegaConfBaseException):
        return f"{cause.full_key or headline}: {str(cause).splitlines()[0]}."
    return str(error).strip()


def _unknown_setting(key: str, cause: OmegaConfBaseException) -> str:
    if not is_dataclass(cause.object_type):
        if key.startswith("regularizer."):
            name = key.split(".")[1]
            return (
                f"{key} is set, but {name} isn't selected. Add regularizer={name}. "
                f"In a multirun where only some jobs have it, write ++{key}."
            )
        return f"There is no setting {key}. To add it, write +{key}."
    choices = [setting.name for setting in fields(cause.object_type) if setting.name != "name"]
    guess = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(str(cause.key), choices, n=1))
    return f"There is no setting {key}.{guess} Choose from: {', '.join(choices)}."
