"""The codes' percentages in words, for the terminal, the report and MLflow."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app import files
from mmreg.app.result import Result

_IN_HEADLINE = 3


def of_free_topics(topics: pd.DataFrame) -> pd.DataFrame:
    """The rows of topics.csv about topics that no code steers. The others' figures would read as percentages."""
    return topics[topics["note"] == ""]


def overall(result: Result) -> pd.DataFrame:
    """The rows of label_shares.csv that are about all the documents, the commonest code first."""
    table = result.tables["label_shares"]
    return table[table["column"] == ""]


def percent(share: float) -> str:
    return f"{share:.1%}"


def interval(row: Mapping[Any, Any]) -> str:
    return "" if np.isnan(row["lower"]) else f"{100 * row['lower']:.1f} to {100 * row['upper']:.1f}"


def headline(result: Result) -> str:
    rows = overall(result).head(_IN_HEADLINE).to_dict("records")
    if not result.metrics["coded_at_random"]:
        listed = ", ".join(f"“{row['label']}” {percent(row['share'])}" for row in rows)
        return f"By the model's guess, which no random sample has checked yet, the commonest codes are {listed}."
    listed = ", ".join(f"“{row['label']}” {percent(row['share'])} ({interval(row)})" for row in rows)
    return f"The commonest codes, with 95% intervals, are {listed}."


def meaning(result: Result) -> str:
    """What the percentages are of, and what their intervals cover."""
    data = result.config["data"]
    n_counted = overall(result)["size"].iloc[0]
    base = f"Percentages are of {n_counted:,} texts"
    if data["survey_weights"]:
        base += f", weighted by {data['survey_weights']}"
    if n_left := len(result.tables["documents"]) - n_counted:
        base += f", without {n_left:,} that are blank or no answer"
        base += " or have no weight" if data["survey_weights"] else ""
    if not result.metrics["coded_at_random"]:
        return f"{base}. They are the model's own and may be far off, so they have no interval."
    if data["population"]:
        return f"{base}. The 95% intervals are for the population, of which these texts are taken as a random sample."
    return f"{base}. The 95% intervals are for what coding all these texts would give, not for a wider population."


def without_code(result: Result) -> str:
    """How much of the sample the codebook doesn't cover, which no percentage shows. Empty if it covers it all."""
    n_without = result.metrics.get("with_no_code")
    if not n_without:
        return ""
    return f"No code applied to {n_without:,.0f} of the {result.metrics['coded_at_random']:,.0f} texts coded at random."


def next_step(result: Result) -> str:
    metrics = result.metrics
    name = f"{files.sheet_among(result.tables) or files.TO_CHECK}.csv"
    how = (
        f'fill in the codes column of {name} from the top, with ; between codes and "none" where none applies, and run '
        "again with data.checked set to that file"
    )
    target = f"±{100 * result.config['data']['margin']:g} points"
    more = metrics.get("more_to_code")
    if more is None:
        advice = f"Coding every text wouldn't reach {target} for the population."
    elif not metrics["coded_at_random"]:
        advice = f"About {more:,.0f} texts would reach {target} for every code, or fewer if the model is good."
    elif more:
        advice = f"About {more:,.0f} more would reach {target} for every code. To go on, {how}."
    else:
        advice = f"That is within {target}."
    if not metrics["coded_at_random"]:
        return f"To get intervals, {how}. {advice}"
    reached = f"From {metrics['coded_at_random']:,.0f} texts coded at random, the widest margin is "
    reached += f"±{100 * metrics['margin']:.1f} points"
    has_groups = (result.tables["label_shares"]["column"] != "").any()
    reached += ", not counting the groups'." if has_groups else "."
    if metrics["passed_over"]:
        reached += (
            f" {metrics['passed_over']:,.0f} more were passed over. They could have any code, which widens the "
            f"intervals, so they come first in {name}."
        )
    return f"{reached} {advice}"


def methods(result: Result, n_codes: int) -> str:
    """A paragraph for a paper. It needs a random sample."""
    metrics = result.metrics
    data = result.config["data"]
    scores = result.tables["label_agreement"]
    n_texts = overall(result)["size"].iloc[0]
    n_drawn = metrics["coded_at_random"] + metrics["passed_over"]
    sentences = [
        f"We coded {n_texts:,} texts with {n_codes:,} codes, using mmreg {version('mmreg')}.",
        f"A simple random sample of {n_drawn:,.0f} was drawn for coding by hand, and listed with no suggested codes.",
    ]
    if metrics["passed_over"]:
        sentences.append(
            f"Of these, {metrics['passed_over']:,.0f} were left uncoded; the intervals allow them any codes."
        )
    if metrics["coded_otherwise"]:
        sentences.append(
            f"Another {metrics['coded_otherwise']:,.0f} coded texts trained the model, outside the sample."
        )
    sentences.append(
        "A model trained on the coded texts gave every text a probability of each code, with each coded text "
        "predicted without its own codes."
    )
    if len(kappas := scores["kappa"].dropna()):
        sentences.append(
            f"On the sample, Cohen's kappa between the model and the coder had a median of {kappas.median():.2f} "
            f"over the codes (range {kappas.min():.2f} to {kappas.max():.2f})."
        )
    sentences.append(
        "Percentages are the mean probability corrected by the model's errors on the sample (prediction-powered "
        "inference with a tuned weight on the predictions)."
    )
    if data["survey_weights"]:
        sentences.append(f"They are weighted by {data['survey_weights']}.")
    covered = (
        "the coding of a sample and the sampling of the texts, taken as independent"
        if data["population"]
        else "the coding of a sample rather than of all these texts, with a finite-population correction"
    )
    sentences.append(f"The 95% intervals allow for skew and for errors that the sample missed, and reflect {covered}.")
    sentences.append("They take the coder's codes as correct.")
    return " ".join(sentences)
