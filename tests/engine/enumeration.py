"""The posterior of tiny data by brute force, straight from the equations. Nothing here comes from mmreg."""

import itertools

import numpy as np
from scipy import stats
from scipy.special import gammaln, softmax

N_BATCHES = 50


class Tiny:
    """Every labelling of a count matrix's tokens. Each factor is an array with one log value per labelling."""

    def __init__(self, X, n_components):
        tokens = [(doc, word) for (doc, word), count in np.ndenumerate(X) for _ in range(count)]
        self.docs, self.words = np.array(tokens).T
        self.shape = np.shape(X)
        self.n_components = n_components
        self.labellings = np.array(list(itertools.product(range(n_components), repeat=len(tokens))))
        self.by_doc, self.by_word = self.counts(self.docs, self.shape[0]), self.counts(self.words, self.shape[1])

    def counts(self, groups, n_groups):
        """labellings × groups × K."""
        return np.einsum("sg,lsk->lgk", np.eye(n_groups)[groups], np.eye(self.n_components)[self.labellings])

    def row(self, labels):
        return np.ravel_multi_index(np.asarray(labels).T, [self.n_components] * len(self.docs))

    def mixture(self, alpha):
        return gammaln(self.by_doc + alpha).sum(axis=(1, 2))

    def lda(self, alpha, gamma):
        per_topic = gammaln(self.by_word + gamma).sum(axis=1) - gammaln((self.by_word + gamma).sum(axis=1))
        return self.mixture(alpha) + per_topic.sum(axis=1)

    def response(self, y, alpha, coef, variance):
        shares = (self.by_doc + alpha) / (self.by_doc + alpha).sum(axis=2, keepdims=True)
        return stats.norm.logpdf(y, shares @ coef, np.sqrt(variance)).sum(axis=1)

    def low_entropy(self, counts, variance):
        return -(stats.entropy(counts, base=2, axis=2) ** 2).sum(axis=1) / (2 * variance)

    def distance(self, log_density, draws):
        """The largest gap between the draws and the posterior, as a share of what Monte Carlo error allows.

        It looks at each site's label, each pair's agreement and ten bands of density, with errors from batch means.
        Above 1, the draws are wrong; a right sampler gets there less than once in 10,000 times.
        """
        exact = softmax(log_density)
        sites = self.labellings.T
        order = np.argsort(log_density)
        bands = np.empty(len(exact), int)
        bands[order] = np.minimum(10 * np.cumsum(exact[order]), 9)
        events = np.array(
            [site == k for site in sites for k in range(self.n_components)]
            + [first == second for first, second in itertools.combinations(sites, 2)]
            + [bands == band for band in range(10)]
        )
        chances = (events @ exact).clip(0, 1)
        rows = self.row(draws)
        means = np.array([events[:, batch].mean(axis=1) for batch in np.array_split(rows, N_BATCHES)])
        # A rare event's batches can all be zero, so the error is never taken below that of independent draws.
        variances = np.maximum(means.var(axis=0, ddof=1) / N_BATCHES, (chances * (1 - chances) + 1e-9) / len(rows))
        allowed = stats.t.isf(1e-4 / (2 * len(events)), N_BATCHES - 1)
        return (np.abs(means.mean(axis=0) - chances) / np.sqrt(variances)).max() / allowed


def draws(model, X, y=None, n_draws=4000, **inputs):
    """The labels of each state after burn-in."""
    states = model.set_params(n_sweeps=n_draws + 50, burn_in=50, trace_every=0).sample(X, y, **inputs)
    return np.array([state.labels for state in states if not state.burning_in])
