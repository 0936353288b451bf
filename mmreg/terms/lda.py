"""LDA's posterior over tokens, on which other topic models build."""

from mmreg.engine.counts import Counts
from mmreg.engine.sparse import sparse_rows
from mmreg.engine.terms import Posterior, Term
from mmreg.settings import is_auto
from mmreg.terms.dirichlet import emission_term
from mmreg.terms.token_draw import token_draw, token_guides

_MOST_DENSE = 256  # topics; with more, the sparse kernel is the faster


def token_posterior(counts: Counts, mixture: Term, gamma: float | str = "auto", kernel: str = "auto") -> Posterior:
    """LDA's posterior, given `mixture`, the term of the documents' topics. `gamma` and `kernel` are as for `LDA`."""
    terms = {"mixture": mixture, "emission": emission_term(counts, "word", gamma)}
    covers = tuple(terms)
    rows = None
    is_sparse = kernel == "sparse" or (is_auto(kernel) and counts.n_components > _MOST_DENSE)
    if is_sparse and not counts.fitted:
        rows = sparse_rows(counts["word"], "word")
        terms["rows"] = rows
    draw = token_draw(counts, "doc", "word", covers, rows)
    return Posterior(counts=counts, terms=terms, draw=draw, guides=token_guides(counts, "doc", "word"))
