"""Measures the `lexicon` backbone beside vaderSentiment, and same-author verification.

`cargo xtask eval-lexicon DIR` runs it. docs/lexicon.md and docs/authorship.md have
the results.
"""

import itertools
import json
import time
from collections.abc import Callable
from functools import partial
from statistics import mean

from bench import NEUTRAL, Bench, Row, run, show
from sklearn.metrics import roc_auc_score
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

TWO_CLASSES = ["airline", "finance", "imdb-2k", "kitchen", "sst2-test"]
TEACHER = ["--teacher=lexicon", "--recipe=teacher", "--prefix=t"]


def lists(bench: Bench) -> dict[str, list[str]]:
    file = f"--set=teacher.file={bench.data / 'words/vader-lexicon.tsv'}"
    return {
        "VADER's list": [file],
        "grown": [file, "--set=teacher.grow=true"],
        "grown from seeds": [],
    }


def share_right(rows: list[Row], labels: list[str]) -> float:
    return float(
        mean(row["gold"] == label for row, label in zip(rows, labels, strict=True))
    )


def vader_labels(compounds: list[float], undecided: str, margin: float) -> list[str]:
    return [
        undecided if abs(it) < margin else "positive" if it > 0 else "negative"
        for it in compounds
    ]


def accuracy(bench: Bench) -> None:
    """With two classes, vaderSentiment has a column for each way to read a score of 0."""
    analyzer = SentimentIntensityAnalyzer()
    for task, names, rules in [
        ("sentiment", TWO_CLASSES, [("negative", 1e-9), ("positive", 1e-9)]),
        ("sentiment3", NEUTRAL, [("neutral", 0.05)]),
    ]:
        show(task, *(f"vaderSentiment, else {it}" for it, _ in rules), *lists(bench))
        table = []
        for name in names:
            rows = bench.load(name)
            compounds = [
                analyzer.polarity_scores(it["text"])["compound"] for it in rows
            ]
            labels = [vader_labels(compounds, *rule) for rule in rules]
            for flags in lists(bench).values():
                scored = bench.rows("score", rows, f"--task={task}", *TEACHER, *flags)
                labels.append([row["t_label"] for row in scored])
            table.append([share_right(rows, each) for each in labels])
            show(name, *table[-1])
        show("mean", *map(mean, zip(*table, strict=True)))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def speed(bench: Bench) -> None:
    """Our whole command on one thread, the best of three, against vaderSentiment's loop alone."""
    analyzer = SentimentIntensityAnalyzer()
    show("set", "command", "textassay, s", "vaderSentiment, s", "ratio")
    for name in ["imdb-25k", "sst2-train"]:
        rows = bench.load(name)
        corpus, model = bench.save(name, rows), str(bench.scratch / "run")
        theirs = seconds(
            partial(list, (analyzer.polarity_scores(row["text"]) for row in rows))
        )
        flags = lists(bench)["grown"]
        bench.call("score", corpus, *TEACHER, *flags, "--run", model)
        for command in [["score", *TEACHER, *flags], ["predict", "--model", model]]:
            call = partial(bench.call, *command, corpus, "--threads=1")
            ours = min(seconds(call) for _ in range(3))
            show(name, command[0], ours, theirs, f"{theirs / ours:.0f}")


def pairs(essays: list[Row]) -> list[Row]:
    return [
        {
            "text": a["text"],
            "other": b["text"],
            "same": "yes" if a["gold"] == b["gold"] else "no",
        }
        for a, b in itertools.combinations(essays, 2)
    ]


def authors(bench: Bench) -> None:
    """Learns from every other essay of each author, and is tested on all pairs of the rest."""
    known = sorted(bench.load("federalist-known"), key=lambda essay: essay["gold"])
    each = [list(it) for _, it in itertools.groupby(known, lambda essay: essay["gold"])]
    learned, unseen = ([it for own in each for it in own[at::2]] for at in (0, 1))
    disputed = [{**it, "gold": "Madison"} for it in bench.load("federalist-disputed")]
    columns, model = ["--text=text", "--pair=other"], str(bench.scratch / "model")
    flags = ["--label=same", "--backbone=style", "--json", "--save", model]
    trained = bench.call("train", bench.save("pairs", pairs(learned)), *columns, *flags)
    show("essays", "pairs", "AUC", "accuracy")
    found = json.loads(trained)["cross_validation"]
    show("cross-validated", found["rows"], "", found["accuracy"])
    for name, essays in [("unseen", unseen), ("with the disputed", unseen + disputed)]:
        rows = bench.rows("predict", pairs(essays), *columns, "--model", model)
        same = [row["same"] == "yes" for row in rows]
        auc = float(roc_auc_score(same, [row["task_p_yes"] for row in rows]))
        show(
            name, len(rows), auc, mean(row["same"] == row["task_label"] for row in rows)
        )


if __name__ == "__main__":
    run(__doc__, [accuracy, speed, authors])
