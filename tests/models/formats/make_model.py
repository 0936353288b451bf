"""Writes the model file of the current format version, with the answers that it must keep giving.

Run it once for each new version. A released version's files must stay as they are.
"""

import json
from pathlib import Path

import mmreg
from mmreg.data.demo import generate_reviews
from mmreg.estimator.archive import FORMAT_VERSION

if __name__ == "__main__":
    reviews = generate_reviews(60)
    model = mmreg.SLDA(
        n_components=3,
        n_sweeps=30,
        n_chains=2,
        regularizers=[mmreg.WordEntropy(), mmreg.DocEntropy()],
        tokenizer=mmreg.Tokenizer(max_words=60),
    )
    model.fit(reviews["text"], reviews["label"]).rename_topics({1: "renamed"})
    texts = [*generate_reviews(3, seed=1)["text"], "<style>sturdy</style> tinny", "No comment", ""]
    answers = {"texts": texts, "predictions": model.predict(texts).tolist(), "names": model.topic_names_}
    path = Path(__file__).with_name(f"version_{FORMAT_VERSION}.npz")
    model.save(path)
    path.with_suffix(".json").write_text(json.dumps(answers, indent=2) + "\n")
