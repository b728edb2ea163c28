"""Measures aspect sentiment and `extract`, the latter beside the pipeline of `transformers`.

`cargo xtask eval-aspects DIR` runs it. docs/aspects.md has the results.
"""

import time

import transformers
from bench import Bench, Row, run, show
from sklearn.metrics import accuracy_score, f1_score

NER = "dslim/bert-base-NER"
OFFSETS = "--span=start,end", "--opinion=opinion_start,opinion_end"
DEBERTA = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
DISTILBERT = "distilbert/distilbert-base-uncased"


def train(bench: Bench, name: str, *flags: str) -> str:
    model, rows = bench.scratch / "model", bench.save("train", bench.load(name))
    bench.call("train", rows, "--label=gold", f"--save={model}", *flags)
    return f"--model={model}"


def sentiment(bench: Bench) -> None:
    test, flags = bench.load("restaurants-test"), ("--pair=aspect", "--prefix=t")

    def measure(name: str, rows: list[Row]) -> None:
        labels = [[row[it] for row in rows] for it in ("gold", "t_label")]
        show(name, accuracy_score(*labels), f1_score(*labels, average="macro"))

    show("Model", "Accuracy", "Macro F1")
    measure("no labels", bench.rows("score", test, *flags))
    for backbone in ["aspects", DEBERTA, DISTILBERT]:
        model = train(bench, "restaurants-train", flags[0], f"--backbone={backbone}")
        measure(backbone, bench.rows("predict", test, model, *flags))


def f1(truth: list[Row], found: list[Row], columns: list[str]) -> float:
    def spans(rows: list[Row], names: list[str]) -> set[tuple[object, ...]]:
        cells = ((row["text"], *(row[name] for name in names)) for row in rows)
        return {it for it in cells if None not in it}

    given = [f"span_{name}".replace("gold", "label") for name in columns]
    right, answers = spans(truth, columns), spans(found, given)
    return 2 * len(right & answers) / (len(right) + len(answers))


def opinions(bench: Bench) -> None:
    test = bench.load("opinions-test")
    texts = [{"text": text} for text in dict.fromkeys(row["text"] for row in test)]
    target, opinion = ["start", "end"], ["opinion_start", "opinion_end"]
    show("Backbone", "Targets", "Opinions", "Triplets")
    for backbone in [DISTILBERT, "FacebookAI/roberta-base"]:
        model = train(bench, "opinions-train", *OFFSETS, f"--backbone={backbone}")
        found = bench.rows("extract", texts, model)
        parts = target, opinion, [*target, *opinion, "gold"]
        show(backbone, *(f1(test, found, columns) for columns in parts))


def entities(bench: Bench) -> None:
    """Whole words, as in the strategy `first`. Only textassay's time includes its start."""
    pipeline = transformers.pipeline("ner", NER, aggregation_strategy="first")
    show("Set", "Spans", "Only in transformers", "Only here", "Speed ratio")
    for name, count in [("agnews", 200), ("airline", 300), ("kitchen", 50)]:
        texts = [row["text"] for row in bench.load(name) if len(row["text"]) < 1500]
        texts = sorted(set(texts[:count]), key=len)
        start = time.perf_counter()
        theirs = {
            (text, span["start"], span["end"], span["entity_group"])
            for text, spans in zip(texts, pipeline(texts, batch_size=16), strict=True)
            for span in spans
        }
        middle = time.perf_counter()
        rows = bench.rows("extract", [{"text": it} for it in texts], f"--model={NER}")
        ratio = (middle - start) / (time.perf_counter() - middle)
        columns = "text", "span_start", "span_end", "span_label"
        ours = {tuple(row[it] for it in columns) for row in rows if row["span_text"]}
        show(name, len(theirs), len(theirs - ours), len(ours - theirs), ratio)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    run(__doc__, [sentiment, opinions, entities])
