"""Generated product reviews with planted aspects and sentiment. No person wrote them, and no product is real."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mmreg.data.demo_wording import ASIDES, ASPECTS, PRODUCTS, TEMPLATES, Aspect
from mmreg.settings import require_whole

_OWN_ASPECT_WEIGHT = 4.0  # how much likelier a review is to take up one of its product's aspects than another
_CHANCE_OF_ASIDE = 0.3
_NOISE_IN_STARS = 0.5


class _Review(NamedTuple):
    text: str
    label: int
    product: str


def generate_reviews(n_reviews: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Reviews with the columns id, text, label (1 to 5 stars) and product.

    A review praises or blames one to three of `ASPECTS`, most often those that `PRODUCTS` lists for its product.
    Its stars follow the share of its sentences that praise, plus noise.
    """
    require_whole("n_reviews", n_reviews, 1)
    require_whole("seed", seed, 0)
    rng = np.random.default_rng(seed)
    reviews = pd.DataFrame([_review(rng) for _ in range(n_reviews)])
    reviews.insert(0, "id", [f"generated-{number:04d}" for number in range(1, n_reviews + 1)])
    return reviews


def _review(rng: np.random.Generator) -> _Review:
    product = _shuffled(rng, tuple(PRODUCTS))[0]
    weights = np.array([_OWN_ASPECT_WEIGHT if name in PRODUCTS[product] else 1.0 for name in ASPECTS])
    n_aspects = rng.choice([1, 2, 3], p=[0.25, 0.5, 0.25])
    chance_of_praise = rng.beta(1.1, 0.9)  # reviewers differ widely, and lean a little to praise
    sentences = []
    praised = []
    for name in rng.choice(list(ASPECTS), n_aspects, replace=False, p=weights / weights.sum()):
        praise = rng.random() < chance_of_praise
        for sentence in _passage(rng, ASPECTS[name], praise):
            sentences.append(sentence)
            praised.append(praise)
    if rng.random() < _CHANCE_OF_ASIDE:
        aside = _shuffled(rng, ASIDES)[0]
        sentences.insert(0, aside.format(product))
    stars = round(1 + 4 * np.mean(praised) + rng.normal(0, _NOISE_IN_STARS))
    text = " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)
    return _Review(text, int(np.clip(stars, 1, 5)), product)


def _passage(rng: np.random.Generator, aspect: Aspect, praise: bool) -> list[str]:
    """Two or three sentences on one aspect, with no phrase used twice."""
    wording = aspect.praise if praise else aspect.complaint
    subjects = iter(_shuffled(rng, aspect.subjects))
    adjectives = iter(_shuffled(rng, wording.adjectives))
    remarks = iter(_shuffled(rng, wording.remarks))
    n_sentences = rng.integers(2, 4)
    return [
        template.format(subject=next(subjects), a=next(adjectives), b=next(adjectives), remark=next(remarks))
        for template in _shuffled(rng, TEMPLATES)[:n_sentences]
    ]


def _shuffled(rng: np.random.Generator, options: tuple[str, ...]) -> list[str]:
    return [options[index] for index in rng.permutation(len(options))]
