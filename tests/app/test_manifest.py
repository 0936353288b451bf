"""A run replaces only what mmreg wrote and nobody has changed since. These tests fit nothing."""

import io
import json
import os
import random
import stat
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from mmreg.app import run_folder
from mmreg.app.manifest import MANIFEST, Kind
from mmreg.errors import InputError, MmregWarning
from mmreg.estimator.archive import read_archive, write_archive

OUT = Path("out")
OLD_CONFIG = "# This run's tables: topics to_code\nmodel: {}\nregularizer: {}\ndata: {}\nevaluation: {}\n"


def publish(kind, *names, inputs=(), text="mmreg's"):
    with run_folder.claimed(OUT, names, inputs) as claim:
        for name in names:
            (claim.draft / name).write_text(text)
        claim.publish(kind)


def revise(*names, text="revised"):
    with run_folder.claimed(OUT) as claim:
        for name in names:
            (claim.draft / name).write_text(text)
        claim.publish_revisions("model.npz")


def put(**texts):
    OUT.mkdir(exist_ok=True)
    for name, text in texts.items():
        (OUT / name).write_text(text)


def contents():
    paths = [path for path in OUT.rglob("*") if path.is_file() and path.name != MANIFEST]
    return {path.relative_to(OUT).as_posix(): path.read_text() for path in paths}


def put_run_of_earlier_release():
    put(**{"config.yaml": OLD_CONFIG, "metrics.json": "{}", "model.npz": "old", "to_code.csv": "filled in"})


def test_a_changed_file_is_not_replaced_and_one_that_is_outdated_stays():
    publish(Kind.FIT, "topics.csv", "to_code.csv", "classes.csv")
    put(**{"to_code.csv": "filled in"})
    with pytest.raises(InputError, match=r"to_code\.csv has been changed"):
        publish(Kind.FIT, "topics.csv", "to_code.csv")
    with pytest.warns(MmregWarning, match=r"to_code\.csv is from an earlier run"):
        publish(Kind.FIT, "topics.csv", text="new")
    assert contents() == {"topics.csv": "new", "to_code.csv": "filled in"}


@pytest.mark.parametrize("make", [Path.touch, Path.mkdir, lambda path: path.symlink_to("nowhere")])
def test_whatever_else_has_the_name_is_refused(make):
    OUT.mkdir()
    make(OUT / "shares.png")
    with pytest.raises(InputError, match="wasn't written by mmreg"):
        publish(Kind.FIT, "shares.png")


def test_an_input_is_neither_replaced_nor_removed_now_or_later():
    publish(Kind.PREDICTION, "predictions.csv")
    Path("link.csv").symlink_to(OUT / "predictions.csv")
    with pytest.raises(InputError, match="its own input"):
        publish(Kind.PREDICTION, "predictions.csv", inputs=[Path("link.csv")])
    with pytest.warns(MmregWarning, match="this run reads it"):
        publish(Kind.FIT, "model.npz", inputs=[Path("link.csv")])
    publish(Kind.FIT, "model.npz")
    assert "predictions.csv" in contents()


def test_a_fit_outdates_fits_and_predictions_and_nothing_else():
    for kind in Kind.PAPER, Kind.COMPARISON, Kind.FIT, Kind.PREDICTION:
        publish(kind, f"{kind}.csv")
    assert len(contents()) == 4
    publish(Kind.FIT, "model.npz")
    assert set(contents()) == {"paper.csv", "comparison.csv", "model.npz"}


def test_a_revised_file_of_the_user_s_stays_the_user_s():
    put(**{"model.npz": "saved from Python", "topics.csv": "mine"})
    revise("model.npz", "topics.csv")
    assert contents() == {"model.npz": "revised", "topics.csv": "mine"}
    assert not (OUT / MANIFEST).exists()
    with pytest.raises(InputError, match="wasn't written by mmreg"):
        publish(Kind.FIT, "model.npz")


def test_an_earlier_release_s_files_are_set_aside_and_never_deleted():
    put_run_of_earlier_release()
    put(**{"predictions.csv": "id,tokens,topic,topic_name,share: a\n", "notes.txt": "mine"})
    before = contents()
    with pytest.warns(MmregWarning, match="kept in .*replaced_1"):
        publish(Kind.FIT, "model.npz")
    kept = {f"replaced_1/{name}": text for name, text in before.items() if name != "notes.txt"}
    assert contents() == kept | {"model.npz": "mmreg's", "notes.txt": "mine"}


def test_another_program_s_config_and_metrics_are_no_earlier_run():
    put(**{"config.yaml": "model: bert\n", "metrics.json": "{}"})
    with pytest.raises(InputError, match="wasn't written by mmreg"):
        publish(Kind.FIT, "config.yaml")


@pytest.mark.parametrize("damage", ["", "[]", '{"topics.csv": 1}', '{"topics.csv": {"kind": "?", "sha256": null}}'])
def test_a_damaged_manifest_vouches_for_nothing(damage):
    publish(Kind.FIT, "topics.csv")
    put(**{MANIFEST: damage})
    with pytest.raises(InputError, match="wasn't written by mmreg"):
        publish(Kind.FIT, "topics.csv")


def test_a_manifest_speaks_only_for_its_own_folder():
    put(**{MANIFEST: json.dumps({"../reviews.csv": {"kind": "fit", "sha256": None}})})
    publish(Kind.FIT, "topics.csv")
    assert Path("reviews.csv").is_file()


def test_every_way_of_replacing_a_file_keeps_its_mode():
    publish(Kind.FIT, "model.npz")
    model = OUT / "model.npz"
    assert model.stat().st_mode == Path("reviews.csv").stat().st_mode
    for mode, replace in [
        (0o600, lambda: revise("model.npz")),
        (0o640, lambda: publish(Kind.FIT, "model.npz")),
        (0o600, lambda: write_archive(model, "model", {}, {})),
        (0o664, lambda: write_archive(model, "model", {}, {})),
    ]:
        model.chmod(mode)
        replace()
        assert stat.S_IMODE(model.stat().st_mode) == mode


def test_an_archive_goes_through_a_file_object():
    stream = io.BytesIO()
    write_archive(stream, "model", {"a": 1}, {"b": np.arange(3)})
    with pytest.raises(InputError, match=r"seek\(0\)"):
        read_archive(stream, "model")
    stream.seek(0)
    np.testing.assert_equal(read_archive(stream, "model"), ({"a": 1}, {"b": np.arange(3)}))
    for wrong in io.StringIO(), None:
        with pytest.raises(InputError, match="binary mode"):
            write_archive(wrong, "model", {}, {})


@pytest.mark.parametrize("seed", range(20))
def test_no_sequence_of_runs_and_edits_loses_what_the_user_wrote(seed, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    choose = random.Random(seed)
    names = ["topics.csv", "to_code.csv", "shares.png", "predictions.csv", "comparison.csv", "config.yaml"]
    OUT.mkdir()
    if seed % 2:
        put_run_of_earlier_release()
    users = {"to_code.csv": "filled in"} if seed % 2 else {}
    n_published = 0
    for step in range(60):
        name = choose.choice(names)
        action = choose.choice(["write", "delete", "delete", "run", "run", "revise", "lose the manifest"])
        if action == "write":
            users[name] = f"the user's, at step {step}"
            put(**{name: users[name]})
        elif action == "delete":
            users.pop(name, None)
            (OUT / name).unlink(missing_ok=True)
        elif action == "lose the manifest":
            (OUT / MANIFEST).unlink(missing_ok=True)
        else:
            with suppress(InputError), warnings.catch_warnings(action="ignore"):
                if action == "revise":
                    revise(*choose.sample(names, 2))
                else:
                    publish(choose.choice([Kind.FIT, Kind.PREDICTION, Kind.COMPARISON]), *choose.sample(names, 2))
                    n_published += 1
        assert set(users.values()) <= set(contents().values())
    assert n_published
