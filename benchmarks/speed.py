"""Times mmreg beside its peers, interleaved, and prints Markdown tables.

python benchmarks/speed.py DATA_FOLDER [CASE ...]
"""

import argparse
import importlib.util
import math
import multiprocessing
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import contenders as tools
import numpy as np
from scipy import sparse

ours = tools.mmreg_fit
ALWAYS_ON = {"burn_in": 0}  # so that every timed sweep pays for the regularizers
Contenders = Mapping[str, Callable[..., tools.Result]]


class Case(NamedTuple):
    title: str
    corpus: str
    sizes: tuple[int, ...]
    contenders: Contenders
    """The first is the one that the ratios are taken against."""


THEIR_DEFAULTS = partial(tools.tomotopy_fit, defaults=True)
CASES = {
    "lda": Case(
        "LDA, default settings",
        "newsgroups",
        (20, 100),
        {
            "tomotopy": THEIR_DEFAULTS,
            "mmreg": tools.mmreg_defaults,
            "mmreg with neighbors": partial(tools.mmreg_defaults, links=True),
        },
    ),
    "slda": Case(
        "SLDA, default settings",
        "newsgroups",
        (20, 100),
        {
            "tomotopy SLDA": partial(THEIR_DEFAULTS, supervised=True),
            "mmreg SLDA with word and doc": partial(tools.mmreg_defaults, supervised=True),
        },
    ),
    "settled": Case(
        f"LDA under the same fixed priors, after {tools.UNTIMED_SWEEPS} sweeps",
        "newsgroups",
        (20, 100),
        {"tomotopy": partial(tools.tomotopy_fit, untimed=tools.UNTIMED_SWEEPS), "mmreg": tools.mmreg_settled},
    ),
    "threads": Case(
        "Two threads against one",
        "newsgroups",
        (20, 100),
        {"mmreg": tools.mmreg_defaults, "mmreg, two threads": partial(tools.mmreg_defaults, n_jobs=2)},
    ),
    "peers": Case(
        "LDA under the same fixed priors",
        "newsgroups",
        (20, 100),
        {
            "mmreg": ours,
            "tomotopy": tools.tomotopy_fit,
            "topica": partial(tools.topica_fit, sampler="sparse"),
            "mallet": tools.mallet_fit,
        },
    ),
    "regularizers": Case(
        "The cost of regularizers",
        "newsgroups",
        (20, 100),
        {
            "mmreg LDA": partial(ours, **ALWAYS_ON),
            "mmreg LDA with word and doc": partial(ours, regularizers="word doc", **ALWAYS_ON),
        },
    ),
    "aggregates": Case(
        "Custom aggregates over words",
        "newsgroups",
        (20,),
        {
            f"mmreg, {label}": partial(ours, regularizers=name, **ALWAYS_ON)
            for label, name in {
                "no regularizer": "",
                "word": "word",
                "entropy as a user's Sum": "own_sum",
                "Gini as a loop": "gini_loop",
                "Gini in NumPy style": "gini_numpy",
            }.items()
        },
    ),
    "inference": Case(
        "New documents", "newsgroups", (20, 100), {"tomotopy": tools.tomotopy_infer, "mmreg": tools.mmreg_infer}
    ),
}
# Each racer with the length of its first run, in sweeps or passes.
RACERS = {
    "mmreg": (ours, 12),
    "mmreg, last state only": (partial(ours, last_state=True), 12),
    "mallet": (tools.mallet_fit, 12),
    "tomotopy": (tools.tomotopy_fit, 6),
    "topica": (partial(tools.topica_fit, sampler="sparse"), 12),
    "topica, warp": (partial(tools.topica_fit, sampler="warp"), 25),
    "gensim": (tools.gensim_fit, 1),
    "sklearn": (tools.sklearn_fit, 1),
}
OUR_RACERS = ("mmreg", "mmreg, last state only")


class Corpus(NamedTuple):
    file: Path
    n_tokens: int
    score: Callable[[np.ndarray], float]
    """Held-out perplexity by document completion, by the same code for every tool."""


def prepare(name: str, data_folder: Path, scratch: Path) -> Corpus:
    import corpora

    from mmreg.evaluation.perplexity import fold_in, perplexity, split_tokens

    if name == "newsgroups":
        train, test = corpora.newsgroups(data_folder)
    else:
        everything = corpora.generated()
        everything = everything[:, np.flatnonzero(everything[corpora.N_HELD_OUT :].sum(axis=0))].sorted_indices()
        train = everything[corpora.N_HELD_OUT :]
        test = everything[: corpora.N_HELD_OUT]
    file = scratch / f"{name}.npz"
    sparse.save_npz(file, train, compressed=False)
    observed, scored = split_tokens(test, seed=0)

    def score(topics: np.ndarray) -> float:
        return perplexity(scored, fold_in(observed, topics, tools.ALPHA, 30), topics)

    return Corpus(file, train.sum(), score)


def write_links(corpus_file: Path) -> None:
    """The graph of each document's nearest neighbors by words."""
    from mmreg.plugins import Rows
    from mmreg.regularizers.neighbors import GRAPH, Neighbors

    rows = Rows(sparse.csr_array(sparse.load_npz(corpus_file)), None, None, {}, 20, 0)
    sparse.save_npz(tools.links_file(corpus_file), Neighbors().read_training(rows)[GRAPH], compressed=False)


def is_installed(tool: str) -> bool:
    if tool == "mallet":
        return shutil.which(tool) is not None
    return importlib.util.find_spec(tool) is not None


def installed(contenders: Mapping[str, Any]) -> dict[str, Any]:
    """The contenders whose tool is installed. A contender's name begins with its tool's."""
    tool_of = {name: name.replace(",", " ").split()[0] for name in contenders}
    missing = {tool for tool in tool_of.values() if not is_installed(tool)}
    if missing:
        print(f"Missing, so left out: {', '.join(sorted(missing))}.\n")
    return {name: value for name, value in contenders.items() if tool_of[name] not in missing}


def own_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def take_turns(
    contenders: Contenders, corpus: Corpus, K: int, sweeps: int, rounds: int
) -> dict[str, list[tools.Measurement]]:
    """Each contender's measurements. It keeps one process through all the rounds."""
    runs: dict[str, list[tools.Measurement]] = {name: [] for name in contenders}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(own_process()) for name in contenders}
        for _ in range(rounds):
            for name, run in contenders.items():
                runs[name].append(processes[name].submit(tools.measure, run, corpus.file, K, sweeps).result())
    return runs


def quality_cells(contender: Callable[..., tools.Result], topics: np.ndarray | None, corpus: Corpus) -> list[str]:
    """The held-out log-likelihood and perplexity; blank for inference, and for a fit with no burn-in."""
    if topics is None or "burn_in" in getattr(contender, "keywords", {}):
        return ["", ""]
    score = corpus.score(topics)
    return [f"{-math.log(score):.3f}", f"{score:,.0f}"]


def compare(case: Case, corpus: Corpus, sweeps: int, rounds: int) -> None:
    print(f"\n### {case.title}: {case.corpus}, {corpus.n_tokens:,} tokens, {sweeps} sweeps, {rounds} rounds\n")
    contenders = installed(case.contenders)
    baseline = next(iter(contenders))
    speeds = f"ns a token a sweep | Speed against {baseline}"
    print(f"| K | Contender | {speeds} | Held-out log-likelihood | Perplexity | Peak MB |")
    print("|---:|---|---:|---:|---:|---:|---:|")
    for K in case.sizes:
        runs = take_turns(contenders, corpus, K, sweeps, rounds)
        seconds = {name: np.array([run.seconds for run in own]) for name, own in runs.items()}
        for name, contender in contenders.items():
            first = runs[name][0]
            n_tokens = corpus.n_tokens / 2 if first.topics is None else corpus.n_tokens  # inference reads half
            nanoseconds = np.median(seconds[name]) * 1e9 / sweeps / n_tokens
            ratios = seconds[baseline] / seconds[name]
            speed = f"{np.median(ratios):.2f}×"
            if name != baseline and rounds > 1:
                speed += f" ({ratios.min():.2f} to {ratios.max():.2f})"
            peak = "" if name == "mallet" else f"{first.peak_megabytes:,.0f}"  # MALLET runs in a process of its own
            cells = [str(K), name, f"{nanoseconds:.0f}", speed, *quality_cells(contender, first.topics, corpus), peak]
            print("|", " | ".join(cells), "|", flush=True)


def race(corpus: Corpus, K: int, budget: float, plot: Path, n_racers: int | None) -> None:
    """Fits of doubling length, the tools taking turns, until each has made one that lasts `budget` seconds."""
    print(f"\n### Time to a held-out perplexity: newsgroups, K = {K}\n")
    racers = installed(dict(list(RACERS.items())[:n_racers]))
    curves: dict[str, list[tuple[float, float]]] = {name: [] for name in racers}
    while unfinished := [name for name, curve in curves.items() if not curve or curve[-1][0] < budget]:
        for name in unfinished:
            run, first_length = racers[name]
            with own_process() as process:
                length = first_length * 2 ** len(curves[name])
                seconds, topics, _ = process.submit(tools.measure, run, corpus.file, K, length).result()
            curves[name].append((seconds, corpus.score(topics)))
    print(
        "| Contender | Its longest fit, s | Perplexity reached | mmreg gets there in, s | From its last state only, s |"
    )
    print("|---|---:|---:|---:|---:|")
    for name, curve in curves.items():
        seconds, reached = curve[-1]
        times = ["" if name in OUR_RACERS else time_to(reached, curves[own]) for own in OUR_RACERS]
        print(f"| {name} | {seconds:.0f} | {reached:,.0f} | {' | '.join(times)} |")
    draw(curves, K, plot)


def time_to(wanted: float, curve: list[tuple[float, float]]) -> str:
    """The seconds at which a curve of (seconds, perplexity) reaches the wanted perplexity, as a cell of the table."""
    seconds, reached = np.array(curve).T
    if wanted > reached[0]:
        return f"under {math.ceil(seconds[0])}"
    if wanted < reached.min():
        return f"over {seconds[-1]:.0f}"
    best_so_far = np.minimum.accumulate(reached)
    log_seconds = np.interp(-wanted, -best_so_far, np.log(seconds))  # negated, since interp needs a rising x
    return f"{np.exp(log_seconds):.0f}"


def draw(curves: Mapping[str, list[tuple[float, float]]], K: int, plot: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FormatStrFormatter

    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(*np.transpose(curve), "o-", label=name, linewidth=2.5 if name.startswith("mmreg") else 1.2)
    axes.set(xscale="log", xlabel="Seconds, one thread", ylabel="Held-out perplexity", title=f"20 Newsgroups, K = {K}")
    axes.set_xticks([t for t in (1, 2, 5, 10, 20, 50, 100, 200) if axes.get_xlim()[0] <= t <= axes.get_xlim()[1]])
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(plot, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_folder", type=Path, help="holds corpora/20newsgroups.jsonl.gz")
    parser.add_argument("cases", nargs="*", help=f"any of: {', '.join(CASES)}, race (default: all)")
    parser.add_argument(
        "--corpus", choices=("newsgroups", "generated"), help="in place of a case's own, the race aside"
    )
    parser.add_argument("--topics", type=int, nargs="+", help="the values of K, in place of a case's own")
    parser.add_argument("--first", type=int, help="run only the first so many of a case's contenders")
    parser.add_argument("--sweeps", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--race-topics", type=int, default=1000)
    parser.add_argument("--race-seconds", type=float, default=25)
    parser.add_argument("--plot", type=Path, default=Path("race.png"))
    options = parser.parse_args()
    if unknown := set(options.cases) - {*CASES, "race"}:
        parser.error(f"there is no case {min(unknown)}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        prepared: dict[str, Corpus] = {}
        for name in options.cases or [*CASES, "race"]:
            source = "newsgroups"
            if name != "race":
                source = options.corpus or CASES[name].corpus
            if source not in prepared:
                prepared[source] = prepare(source, options.data_folder, Path(scratch))
            if name == "race":
                race(prepared[source], options.race_topics, options.race_seconds, options.plot, options.first)
            else:
                title, _, sizes, contenders = CASES[name]
                contenders = dict(list(contenders.items())[: options.first])
                if any(map(tools.takes_links, contenders.values())):
                    write_links(prepared[source].file)
                case = Case(title, source, options.topics or sizes, contenders)
                compare(case, prepared[source], options.sweeps, options.rounds)


if __name__ == "__main__":
    main()
