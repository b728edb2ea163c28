"""Measures `clean` and the task `quality`, beside cleanlab and datatrove.

`cargo xtask eval-clean DIR` runs it. docs/cleaning.md has the results, and docs/accuracy.md the data.
"""

import os
import random
import time
from multiprocessing import Pool
from typing import Any

import numpy as np
from bench import NEUTRAL, Bench, Row, run, show
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

CORES = os.cpu_count() or 1
TOPICS = ["clinc-domains", "clinc150", "fomc", "nlbse24", "sib200-en", "sib200-es"]
SOUND = ["airline", "imdb-2k", "sentfin", "senti4sd", "sib200-es"]


def is_good(row: Row) -> bool:
    return row.get("gold", row.get("kind")) in ("high quality", "main text", "good")


def quality(bench: Bench) -> None:
    """The weights were set on the even documents and pages, so the odd ones are held out."""
    show("Set", "AUC", "held out", "with 80% junk", "length alone", "100 labels", "400")
    for name, key in [("tq-is", "id"), ("web-lines", "page"), ("planted", None)]:
        rows = bench.load(name)

        def auc(rows: list[Row], *flags: str, key: str | None = None) -> float:
            scored = bench.rows("score", rows, "--task", "quality", *flags)
            scored = [row for row in scored if key is None or row[key] % 2]
            scores = [row["quality_score"] or 0 for row in scored]
            return float(roc_auc_score([is_good(row) for row in scored], scores))

        junk = [row for row in rows if not is_good(row)]
        good = random.Random(0).sample(list(filter(is_good, rows)), len(junk) // 4)
        lengths = [len(row["text"]) for row in rows]
        by_length = float(roc_auc_score([is_good(row) for row in rows], lengths))
        taught = []
        for count in (100, 400) if key else ():
            chosen = set(random.Random(0).sample(range(len(rows)), count))
            given = bench.save("labels", (rows[at] for at in sorted(chosen)))
            rest = [row for at, row in enumerate(rows) if at not in chosen]
            taught.append(auc(rest, "--reference", given, "--label", "gold"))
        show(name, auc(rows), auc(rows, key=key), auc(junk + good), by_length, *taught)


def disguised(text: str, chance: random.Random) -> str:
    """A copy as one is met: the same, recased, with a link, or with a word in 25 changed."""
    words = text.split(" ")
    for _ in range(len(words) // 25):
        words[chance.randrange(len(words))] = "thing"
    copies = [text, text.upper(), f"{text} https://example.org/a", " ".join(words)]
    return chance.choice(copies)


def junk(bench: Bench) -> None:
    marked = bench.rows("clean", bench.load("planted"), "--keep-all")
    show("Planted", "Found")
    for kind, issue in [("mojibake", "garbled"), ("repeated", "repetitive")]:
        found = [issue in row["clean_issues"] for row in marked if row["kind"] == kind]
        show(kind, float(np.mean(found)))
    show("Set", "Duplicates found", "Leaks found", "Removed otherwise", "Marked")
    for name in SOUND:
        rows, chance = bench.load(name), random.Random(0)
        copies = [disguised(row["text"], chance) for row in chance.sample(rows, 200)]
        again = [{"text": text} for text in copies]
        marked = bench.rows("clean", rows + again[:100], "--keep-all")
        duplicates = ["duplicate" in row["clean_issues"] for row in marked[len(rows) :]]
        issues = [set(row["clean_issues"]) for row in marked[: len(rows)]]
        flags = ["--keep-all", "--against", bench.save("against", rows)]
        leaks = bench.rows("clean", again[100:], *flags)
        shares = [
            duplicates,
            ["leak" in row["clean_issues"] for row in leaks],
            [bool(found & {"empty", "garbled", "repetitive"}) for found in issues],
            [bool(found & {"boilerplate", "language", "outlier"}) for found in issues],
        ]
        show(name, *(float(np.mean(share)) for share in shares))


def by_cleanlab(rows: list[Row]) -> Any:
    """Its label quality scores, from MiniLM's vectors and logistic regression."""
    import torch
    import transformers
    from cleanlab.rank import get_label_quality_scores

    transformers.logging.disable_progress_bar()
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model, vectors = transformers.AutoModel.from_pretrained(name), []
    for start in range(0, len(rows), 32):
        texts = [row["text"] for row in rows[start : start + 32]]
        given = tokenizer(
            texts, padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        with torch.no_grad():
            states = model(**given).last_hidden_state * given.attention_mask[..., None]
        vectors.append(torch.nn.functional.normalize(states.sum(1)).numpy())
    classes = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    learner = LogisticRegression(max_iter=400)
    found = cross_val_predict(
        learner, np.vstack(vectors), classes, method="predict_proba"
    )
    return get_label_quality_scores(classes, found)


def with_changed_labels(rows: list[Row]) -> list[Row]:
    classes, chance = sorted({row["gold"] for row in rows}), random.Random(1)
    for row in rows:
        others = [name for name in classes if name != row["gold"]]
        row["label"] = chance.choice(others) if chance.random() < 0.12 else row["gold"]
    return rows


def compare_labels(bench: Bench, name: str, rows: list[Row]) -> list[Row]:
    start = time.perf_counter()
    marked = bench.rows("clean", rows, "--label", "label", "--keep-all")
    seconds = round(time.perf_counter() - start)
    wrong = np.array([row["label"] != row["gold"] for row in rows])
    ours = np.array([row["clean_label_score"] for row in marked])
    doubted, theirs = (
        np.array(["label" in x["clean_issues"] for x in marked]),
        by_cleanlab(rows),
    )
    parts = {name: slice(None)}
    if name == "agnews":
        parts["its second half"] = slice(len(rows) // 2, None)
    for title, part in parts.items():
        both = [
            float(average_precision_score(wrong[part], -x[part]))
            for x in (theirs, ours)
        ]
        shares = [
            wrong[part],
            1 - ours[part],
            doubted[part],
            wrong[part][doubted[part]],
        ]
        show(
            title, *both, both[1] / both[0], *(float(x.mean()) for x in shares), seconds
        )
    return marked


def labels(bench: Bench) -> None:
    show(
        "Set",
        "cleanlab",
        "clean",
        "Ratio",
        "Wrong",
        "Estimate",
        "Doubted",
        "Precision",
        "Seconds",
    )
    marked = compare_labels(bench, "agnews", bench.load("agnews"))
    for name in NEUTRAL + TOPICS:
        compare_labels(bench, name, with_changed_labels(bench.load(name)))

    # Cleaned anew, so that no label of the rows that it is tested on has a say.
    train, test = (
        [{key: row[key] for key in ("text", "label")} for row in marked[:2000]],
        marked[2000:],
    )
    kept = bench.rows("clean", train, "--label", "label", "--drop", "label")
    show("Trained on agnews", "Before", "After `--drop label`")
    for backbone in ["linear", "encoder"]:
        accuracies = []
        for rows in (train, kept):
            model = str(bench.scratch / "model")
            flags = [
                "--label",
                "label",
                "--backbone",
                backbone,
                "--folds",
                "5",
                "--save",
                model,
            ]
            bench.call("train", bench.save("train", rows), *flags)
            answers = bench.rows("predict", test, "--model", model)
            accuracies.append(
                float(np.mean([x["task_label"] == x["gold"] for x in answers]))
            )
        show(backbone, *accuracies)


def verdicts(bench: Bench) -> None:
    """Only the reviews that cleanlab flagged were rated, so the precision is among those."""
    rated = {row["id"]: row["verdict"] for row in bench.load("imdb-verdicts")}
    start = time.perf_counter()
    marked = bench.rows(
        "clean", bench.load("imdb-25k"), "--label", "gold", "--keep-all"
    )
    print(f"{time.perf_counter() - start:.0f} s")
    doubted = [row["id"] for row in marked if "label" in row["clean_issues"]]
    show("Flagged by", "Rows", "Rated", "Not confirmed", "Reversed")
    for name, flagged in [("cleanlab, as published", list(rated)), ("clean", doubted)]:
        found = np.array([rated[number] for number in flagged if number in rated])
        shares = [float(np.mean(x)) for x in (found != "confirmed", found == "flipped")]
        show(name, len(flagged), len(found), *shares)


def filters(name: str) -> list[Any]:
    from datatrove.pipeline import filters as known

    sets = {
        "gopher": [known.GopherQualityFilter, known.GopherRepetitionFilter],
        "c4": [known.C4QualityFilter],
        "fineweb": [known.FineWebQualityFilter],
    }
    return [make() for make in sets[name]]


def passes(job: tuple[str, list[str]]) -> list[bool]:
    from datatrove.data import Document

    steps = filters(job[0])
    return [
        all(step.filter(Document(text, "0")) is True for step in steps)
        for text in job[1]
    ]


def rules(bench: Bench) -> None:
    rows = bench.load("imdb-25k")
    show("Rules", "Removed by datatrove", "by clean", "Agreement")
    for name in ["gopher", "c4", "fineweb"]:
        texts = [row["text"] for row in rows]
        with Pool(CORES) as pool:
            jobs = [(name, texts[at : at + 1000]) for at in range(0, len(texts), 1000)]
            theirs = ~np.concatenate(pool.map(passes, jobs))
        marked = bench.rows("clean", rows, "--rules", name, "--keep-all")
        ours = np.array(["rule" in row["clean_issues"] for row in marked])
        show(name, *(float(x.mean()) for x in (theirs, ours, theirs == ours)))


def speed(bench: Bench) -> None:
    """Both read JSON Lines, apply all the rules, remove near duplicates, and write the rest."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline import dedup
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter

    rows = bench.load("imdb-25k")
    for part in range(CORES):
        bench.save(f"shards/{part}", rows[part::CORES])
    names = ["shards", "passed", "signatures", "buckets", "clusters", "kept"]
    shards, passed, signatures, buckets, clusters, kept = (
        str(bench.scratch / x) for x in names
    )
    checks = [step for name in ["gopher", "c4", "fineweb"] for step in filters(name)]
    stages = [
        (
            CORES,
            [
                JsonlReader(shards),
                *checks,
                JsonlWriter(passed, compression=None),
                dedup.MinhashDedupSignature(signatures),
            ],
        ),
        (
            dedup.MinhashConfig().num_buckets,
            [dedup.MinhashDedupBuckets(signatures, buckets)],
        ),
        (1, [dedup.MinhashDedupCluster(buckets, clusters)]),
        (
            CORES,
            [
                JsonlReader(passed),
                dedup.MinhashDedupFilter(clusters),
                JsonlWriter(kept, compression=None),
            ],
        ),
    ]
    start = time.perf_counter()
    for number, (tasks, steps) in enumerate(stages):
        logs = str(bench.scratch / f"logs-{number}")
        LocalPipelineExecutor(steps, tasks, CORES, logs, start_method="fork").run()
    middle = time.perf_counter()
    bench.call("clean", shards, "--rules", "gopher,c4,fineweb", "-o", f"{kept}.jsonl")
    theirs, ours = middle - start, time.perf_counter() - middle
    show("Seconds for datatrove", "for clean", "Ratio")
    show(theirs, ours, theirs / ours)


if __name__ == "__main__":
    run(__doc__, [quality, junk, labels, verdicts, rules, speed])
