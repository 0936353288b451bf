"""Generated product reviews with planted aspects and sentiment. No person wrote them, and no product is real."""

from collections import Counter

import numpy as np
import pandas as pd

from mmreg.data.demo_wording import ASIDES, ASPECTS, PRODUCTS, TEMPLATES, Aspect
from mmreg.data.tokenizer import Tokenizer
from mmreg.settings import require_whole

__all__ = ["ASPECTS", "PRODUCTS", "generate_reviews", "planted_words"]


def generate_reviews(n_reviews: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Reviews with the columns id, text, label (1 to 5 stars) and product.

    A review praises or blames one to three of `ASPECTS`, most often those that `PRODUCTS` lists for its product.
    Its stars follow the share of its sentences that praise, plus noise.
    """
    require_whole("n_reviews", n_reviews, 1)
    require_whole("seed", seed, 0)
    rng = np.random.default_rng(seed)
    rows = [(f"generated-{number:04d}", *_review(rng)) for number in range(1, n_reviews + 1)]
    return pd.DataFrame(rows, columns=["id", "text", "label", "product"])


def planted_words() -> dict[tuple[str, str], frozenset[str]]:
    """For each (aspect, "praise" or "complaint"), the default tokenizer's words that occur in no other wording."""
    tokens = Tokenizer().tokens
    used = {
        (name, sentiment): frozenset(tokens(". ".join(wording.adjectives + wording.remarks)))
        for name, aspect in ASPECTS.items()
        for sentiment, wording in (("praise", aspect.praise), ("complaint", aspect.complaint))
    }
    neutral = [*ASIDES, *PRODUCTS, *(subject for aspect in ASPECTS.values() for subject in aspect.subjects)]
    users = Counter(word for words in [*used.values(), tokens(". ".join(neutral))] for word in words)
    return {key: frozenset(word for word in words if users[word] == 1) for key, words in used.items()}


def _review(rng: np.random.Generator) -> tuple[str, int, str]:
    [product] = _pick(rng, tuple(PRODUCTS), 1)
    weights = np.array([4.0 if name in PRODUCTS[product] else 1.0 for name in ASPECTS])
    n_aspects = rng.choice([1, 2, 3], p=[0.25, 0.5, 0.25])
    chance_of_praise = rng.beta(1.1, 0.9)
    sentences = []
    praised = []
    for name in rng.choice(list(ASPECTS), n_aspects, replace=False, p=weights / weights.sum()):
        praise = rng.random() < chance_of_praise
        passage = _passage(rng, ASPECTS[name], praise)
        sentences += passage
        praised += [praise] * len(passage)
    if rng.random() < 0.3:
        sentences.insert(0, _pick(rng, ASIDES, 1)[0].format(product))
    stars = np.clip(round(1 + 4 * np.mean(praised) + rng.normal(0, 0.5)), 1, 5)
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences), int(stars), product


def _passage(rng: np.random.Generator, aspect: Aspect, praise: bool) -> list[str]:
    """Two or three sentences on one aspect, with no phrase used twice."""
    wording = aspect.praise if praise else aspect.complaint
    subjects, adjectives, remarks = (
        iter(_pick(rng, phrases, len(phrases))) for phrases in (aspect.subjects, wording.adjectives, wording.remarks)
    )
    return [
        template.format(subject=next(subjects), a=next(adjectives), b=next(adjectives), remark=next(remarks))
        for template in _pick(rng, TEMPLATES, int(rng.integers(2, 4)))
    ]


def _pick(rng: np.random.Generator, options: tuple[str, ...], n: int) -> list[str]:
    return [options[index] for index in rng.permutation(len(options))[:n]]
