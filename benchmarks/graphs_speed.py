"""CPU time of the network models on one thread: against R's lda package, and as the graph grows tenfold.

python benchmarks/graphs_speed.py DATA/graphs [--rscript PATH]
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import mmreg
from mmreg.data.graph import as_graph, from_listing
from mmreg.data.readers.graph_file import GraphFile
from mmreg.graphs.spectral import spectral_roles

AGAINST_R = [("football", 12, 100), ("email_eu_core", 10, 4)]  # graph, K, timed sweeps
BLOG_ROLES = 39
BLOG_SWEEPS = 200
SCALING_SWEEPS = 10
# The difference between two runs leaves out R's setup.
R_PROGRAM = """
args <- commandArgs(TRUE); network <- as.matrix(read.table(args[1])) > 0; K <- as.integer(args[2])
run <- function(sweeps) lda::mmsb.collapsed.gibbs.sampler(network, K, sweeps, 0.05, list(0.5, 0.5))
seconds <- function(sweeps) sum(system.time(run(sweeps))[1:2])
invisible(seconds(1L)); sweeps <- as.integer(args[3])
cat((seconds(sweeps + 1L) - seconds(1L)) / sweeps)
"""


def seconds_of(function, *arguments):
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def seconds_per_sweep(model, graph):
    """Over every sweep but the first, with the trace and the averaging that a fit does."""
    stamps = []

    def stamp(progress):
        if progress.sweep:
            stamps.append(time.process_time())

    model.fit(graph, callback=stamp)
    return (stamps[-1] - stamps[0]) / (len(stamps) - 1)


def r_seconds_per_sweep(rscript, graph, n_roles, n_sweeps):
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "time.R")
        matrix = Path(folder, "network.txt")
        program.write_text(R_PROGRAM)
        np.savetxt(matrix, graph.adjacency().toarray(), "%d")
        command = [rscript, program, matrix, str(n_roles), str(n_sweeps)]
        return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def tenfold(graph, random):
    """Ten copies with half of the edges led into a random copy, and the nodes shuffled. Degrees stay as skewed."""
    n_nodes = len(graph.nodes)
    copy = np.repeat(np.arange(10), len(graph.sources))
    other = np.where(random.random(len(copy)) < 0.5, copy, random.integers(10, size=len(copy)))
    shuffled = random.permutation(10 * n_nodes)
    sources = shuffled[np.tile(graph.sources, 10) + copy * n_nodes]
    targets = shuffled[np.tile(graph.targets, 10) + other * n_nodes]
    return from_listing(list(range(10 * n_nodes)), sources, targets, np.ones(len(copy)), directed=False)


def with_node(**settings):
    return mmreg.SparseMMSB(BLOG_ROLES, regularizers=[mmreg.NodeEntropy()], **settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds football, email_eu_core and blogcatalog")
    parser.add_argument("--rscript", default=shutil.which("Rscript"), help="an Rscript that has the lda package")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    def read(name, directed=False):
        return GraphFile(path=str(next(options.folder.glob(f"{name}.edges.tsv*"))), directed=directed).read()

    # R samples ordered pairs, so mmsb is given directed graphs, for the same number of sites.
    dense = {"football": as_graph(read("football"), directed=True), "email_eu_core": read("email_eu_core", True)}
    blog = read("blogcatalog")
    sizes = {"small": blog, "large": tenfold(blog, np.random.default_rng(0))}
    for model in (mmreg.MMSB(2, n_sweeps=5), with_node(n_sweeps=5)):  # compiles
        model.fit(dense["football"])

    times = defaultdict(list)
    for _ in range(options.repeats):
        for name, n_roles, n_sweeps in AGAINST_R:
            model = mmreg.MMSB(n_roles, n_sweeps=n_sweeps + 1, start="random")
            times["mmsb", name].append(seconds_per_sweep(model, dense[name]))
            if options.rscript:
                times["R", name].append(r_seconds_per_sweep(options.rscript, dense[name], n_roles, n_sweeps))
        times["fit"].append(seconds_of(with_node(n_sweeps=BLOG_SWEEPS).fit, blog))
        for size, graph in sizes.items():
            model = with_node(n_sweeps=SCALING_SWEEPS + 1, burn_in=0, start="random")
            times["sweep", size].append(seconds_per_sweep(model, graph))
    for size, graph in sizes.items():
        times["start", size].append(seconds_of(spectral_roles, graph, BLOG_ROLES, True, np.random.default_rng(0)))
    report({key: np.median(values) for key, values in times.items()}, sizes)


def report(median, sizes):
    print("| Job | mmreg | Comparison |\n|---|---|---|")
    for name, n_roles, _ in AGAINST_R:
        ours = median["mmsb", name]
        theirs = median.get(("R", name))
        rival = f"R: {1000 * theirs:,.1f} ms, {theirs / ours:.1f}× as long" if theirs else "Rscript wasn't found"
        print(f"| `mmsb`, {name}, K = {n_roles}, a sweep | {1000 * ours:,.1f} ms | {rival} |")
    print(f"| `sparse_mmsb` with `node`, BlogCatalog, a whole fit of {BLOG_SWEEPS} sweeps | {median['fit']:.1f} s | |")
    for size, graph in sizes.items():
        sweep = median["sweep", size]
        start = median["start", size]
        edges = f"{len(graph.sources):,} edges"
        growth = f"{sweep / median['sweep', 'small']:.1f}× BlogCatalog's" if size == "large" else ""
        print(f"| {edges}, a sweep | {1000 * sweep:,.0f} ms | {growth} |")
        print(f"| {edges}, the start | {start:.1f} s | as long as {start / sweep:.0f} sweeps |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
