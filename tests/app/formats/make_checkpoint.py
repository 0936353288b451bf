"""Writes the checkpoint of the current format version, from late in a run's last fit, and the reviews that it read.

Run it once for each new version. A released version's files must stay as they are.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

from mmreg.app.cli import main
from mmreg.app.tasks.checkpoints import Checkpoint
from mmreg.data.demo import generate_reviews
from mmreg.estimator.archive import FORMAT_VERSION

JOB = "model=slda regularizer=[word,doc] model.n_components=3 model.n_sweeps=30 tokenizer.max_words=60"

if __name__ == "__main__":
    path = Path(__file__).with_name(f"version_{FORMAT_VERSION}.npz")
    write = Checkpoint.write
    reviews = path.with_suffix(".csv")
    generate_reviews(40)[["text", "label"]].to_csv(reviews, index=False)

    def keep_one(checkpoint, _):
        if checkpoint.folds and checkpoint.snapshot.get("chain0/sweep") == 25:
            data = checkpoint.config["data"] | {"path": reviews.name}
            write(replace(checkpoint, config=checkpoint.config | {"data": data}), path)

    Checkpoint.write = keep_one
    with tempfile.TemporaryDirectory() as folder:
        places = [f"data.path={reviews}", f"hydra.run.dir={folder}"]
        main([*JOB.split(), *places, "checkpoint_seconds=0", "tracking.enabled=false"])
