"""LDA's posterior over tokens, on which other topic models build."""

from mmreg.engine.counts import Counts
from mmreg.engine.sparse import sparse_rows
from mmreg.engine.terms import Posterior, Term
from mmreg.settings import is_auto
from mmreg.terms.dirichlet import emission_term
from mmreg.terms.token_draw import token_draw, token_guides

_MOST_DENSE = 256  # topics; with more, the sparse kernel is the faster


def kernel_for(n_components: int, kernel: str = "auto") -> str:
    """`kernel`, with "auto" settled."""
    if not is_auto(kernel):
        return kernel
    return "sparse" if n_components > _MOST_DENSE else "dense"


def token_posterior(counts: Counts, mixture: Term, gamma: float | str = "auto", kernel: str = "auto") -> Posterior:
    """LDA's posterior, given `mixture`, the term of the documents' topics. `gamma` and `kernel` are as for `LDA`."""
    terms = {"mixture": mixture, "emission": emission_term(counts, "word", gamma)}
    covers = tuple(terms)
    rows = None
    if kernel_for(counts.n_components, kernel) == "sparse" and not counts.fitted:
        rows = sparse_rows(counts["word"], "word")
        terms["rows"] = rows
    draw = token_draw(counts, "doc", "word", covers, rows)
    return Posterior(counts=counts, terms=terms, draw=draw, guides=token_guides(counts, "doc", "word"))
