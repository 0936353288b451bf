"""Small generated stand-ins for the files that the manual's examples name."""

import json
from pathlib import Path

import networkx
import numpy as np
import pandas as pd
from regularizers.planted import planted

from mmreg.data.demo import generate_reviews

N_ROWS = 120
SHORT_TEXTS = planted(own_words=0.8)
CSV_FILES = ["answers", "february", "gadarian", "new", "papers", "reviews", "speeches", "tickets", "titles"]
MY_MODULE = """
def gini(counts):
    shares = counts / counts.sum()
    return 1 - (shares**2).sum()
"""


def write_all():
    """Fill the working folder."""
    table = _table()
    for name in CSV_FILES:
        table.to_csv(f"{name}.csv", index=False)
    table[["stars", "text", "product"]].to_csv("reviews.tsv", sep="\t", header=False, index=False)
    table[["rating", "blog", "day"]].to_csv("posts.csv", index=False)
    Path("reviews").mkdir()
    table.to_parquet("reviews/part.0.parquet", row_group_size=N_ROWS // 4)
    Path("my_module.py").write_text(MY_MODULE)
    _write_counts()
    _write_graphs(table["id"])
    _write_downloads(table)


def _table():
    """One table with every column that an example reads."""
    table = generate_reviews(N_ROWS)
    random = np.random.default_rng(0)
    rows = np.arange(N_ROWS)
    return table.assign(
        title=table["text"],
        body=table["text"],
        stars=table["label"],
        rating=table["label"],
        code=table["product"].where(rows < 40),
        treatment=rows % 2,
        party=random.choice(["green", "red"], N_ROWS),
        pid_rep=random.random(N_ROWS),
        respondent=rows // 3,
        blog=random.choice(["north", "south"], N_ROWS),
        year=2000 + rows % 5,
        day=rows,
        byline=random.choice(["Ada; Bo", "Bo; Cy", "Cy"], N_ROWS),
    )


def _write_counts():
    random = np.random.default_rng(0)
    with open("posts.ldac", "w") as file:
        for row in range(N_ROWS):
            words = 10 * (row % 3) + random.choice(12, 6, replace=False)
            print(len(words), *(f"{word}:2" for word in words), file=file)


def _write_graphs(document_ids):
    club = networkx.karate_club_graph()
    networkx.write_edgelist(club, "edges.tsv", delimiter="\t", data=False)
    Path("labels.tsv").write_text("".join(f"{node}\t{side}\n" for node, side in club.nodes(data="club")))
    cites = pd.DataFrame({"source": document_ids, "target": np.roll(document_ids, 1)})
    cites.to_csv("cites.tsv", sep="\t", index=False)


def _write_downloads(table):
    """The tutorials' data sets, in their publishers' layouts."""
    Path("title_StackOverflow.txt").write_text("\n".join(SHORT_TEXTS.texts) + "\n")
    Path("label_StackOverflow.txt").write_text("".join(f"{number + 1}\n" for number in SHORT_TEXTS.classes))
    Path("new_titles.jsonl").write_text(json.dumps({"text": SHORT_TEXTS.texts[2]}) + "\n")
    names = {"text": "Review Text", "label": "Rating", "product": "Department Name"}
    table[list(names)].rename(columns=names).to_csv("Womens Clothing E-Commerce Reviews.csv")
