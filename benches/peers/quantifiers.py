"""Measures each method of `quantify` on samples of test rows, drawn at every prevalence."""

import json
import random
from collections import Counter
from statistics import mean

from bench import NEUTRAL, Bench, Row, run, show

METHODS = ["cc", "pcc", "acc", "pacc", "emq", "hdy", "ms", "quanet"]
SAMPLES, SAMPLE_ROWS = 200, 500
HALVINGS = 3


def splits(bench: Bench, name: str) -> list[tuple[list[Row], list[Row]]]:
    """The set's own training and test rows, or else random halves."""
    if any(bench.data.glob(f"*/{name}-train.*")):
        return [(bench.load(f"{name}-train"), bench.load(f"{name}-test"))]
    rows, halves = bench.load(name), []
    for seed in range(HALVINGS):
        random.Random(seed).shuffle(rows)
        halves.append((rows[::2], rows[1::2]))
    return halves


def predict(bench: Bench, train: list[Row], test: list[Row], model: str) -> list[Row]:
    flags = ["--label=gold", "--text=text", "--backbone=linear", "--save", model]
    bench.call("train", bench.save("train", train), *flags)
    scored = bench.rows("predict", test, "--text=text", "--model", model, "--prefix=t")
    return [{key: row[key] for key in row if key != "text"} for row in scored]


def errors(bench: Bench, scored: list[Row], model: str) -> dict[str, float]:
    """Each method's absolute error in points, averaged over classes and samples."""
    classes, chance = sorted({row["gold"] for row in scored}), random.Random(0)
    by_class = {it: [row for row in scored if row["gold"] == it] for it in classes}
    rows, truths = [], []
    for sample in range(SAMPLES):
        # Exponential weights make all shares equally likely.
        weights = [chance.expovariate(1) for _ in classes]
        drawn = chance.choices(classes, weights, k=SAMPLE_ROWS)
        rows += [chance.choice(by_class[it]) | {"sample": sample} for it in drawn]
        truths.append(Counter(drawn))
    flags = ["--model", model, "--by=sample", "--method=quanet", "--json"]
    groups = json.loads(bench.plain("quantify", bench.save("samples", rows), *flags))
    found: dict[str, list[float]] = {}
    for sample, truth in enumerate(truths):
        for method, shares in groups["groups"][str(sample)]["methods"].items():
            error = mean(abs(shares[it] - truth[it] / SAMPLE_ROWS) for it in classes)
            found.setdefault(method, []).append(100 * error)
    return {method: mean(each) for method, each in found.items()}


def measure(bench: Bench, names: list[str]) -> None:
    show("Set", *METHODS)
    model = str(bench.scratch / "model")
    for name in names:
        found = [
            errors(bench, predict(bench, train, test, model), model)
            for train, test in splits(bench, name)
        ]
        known = [method for method in METHODS if all(method in it for it in found)]
        cells = {method: f"{mean(it[method] for it in found):.2f}" for method in known}
        show(name, *(cells.get(method, "none") for method in METHODS))


def development(bench: Bench) -> None:
    """The sets on which QuaNet's settings were chosen."""
    measure(bench, ["finance", *NEUTRAL, "clinc-domains", "fomc", "nlbse24"])


def unseen(bench: Bench) -> None:
    measure(bench, ["imdb-25k", "kitchen", "airline", "sst2", "sst5", "trec6"])


if __name__ == "__main__":
    run(__doc__, [development, unseen])
