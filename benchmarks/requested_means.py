"""How near a fit ends to the mean entropy that was asked for, at the default settings.

python benchmarks/requested_means.py DATA_FOLDER
"""

import argparse
from pathlib import Path

import mmreg
from mmreg.data.readers import CorpusFile

REGULARIZERS = {"word": mmreg.WordEntropy, "doc": mmreg.DocEntropy}
CASES = {
    "polarity_v2": [
        (mmreg.LDA(), {"doc": 1.8}),
        (mmreg.LDA(), {"doc": 0.5}),
        (mmreg.LDA(), {"word": 0.6}),
        (mmreg.LDA(), {"word": 0.6, "doc": 1.8}),
        (mmreg.LDA(n_jobs=2), {"doc": 1.8}),
        (mmreg.SLDA(), {"doc": 1.8}),
    ],
    "stackoverflow": [
        (mmreg.LDA(), {"doc": 0.3}),
        (mmreg.LDA(), {"word": 0.5}),
        (mmreg.LDA(), {"word": 0.7, "doc": 0.3}),
        (mmreg.LDA(), {"doc": 1.0}),
    ],
    "20newsgroups": [
        (mmreg.LDA(), {"doc": 1.0}),
        (mmreg.LDA(), {"word": 0.4}),
        (mmreg.LDA(), {"word": 0.5, "doc": 1.0}),
    ],
}


def outcome(model, means, corpus):
    """The last two cells of a row."""
    model.set_params(regularizers=[REGULARIZERS[name](mean=mean) for name, mean in means.items()])
    target = corpus.numeric_target() if isinstance(model, mmreg.SLDA) else None
    try:
        reached = model.fit(corpus.documents, target).reached_.values()
    except mmreg.InputError as error:
        return f"{error} | "
    ended_at = ", ".join(f"{each['mean']:.3f}" for each in reached)
    retuned = ", ".join(f"{each['retuned']:.0f}" for each in reached)
    return f"{ended_at} | {retuned}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    data_folder = parser.parse_args().data_folder
    print("| Corpus | Model | Asked | Reached | Kept sweeps that retuned |\n|---|---|---|---|---|")
    for name, cases in CASES.items():
        corpus = CorpusFile(path=str(data_folder / f"corpora/{name}.jsonl.gz")).read()
        for model, means in cases:
            title = repr(model)
            asked = ", ".join(f"`{axis}` {mean}" for axis, mean in means.items())
            print(f"| {name} | `{title}` | {asked} | {outcome(model, means, corpus)} |", flush=True)


if __name__ == "__main__":
    main()
