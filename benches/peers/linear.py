"""The time to train the `linear` backbone, beside scikit-learn's with the same features and learner.

    python benches/peers/linear.py TEXTASSAY TRAIN.jsonl TEST.jsonl

Rows have `text` and `gold`, which is a list for a multi-label task. Needs scikit-learn. Both sides
fit once on all rows, with no tuning. textassay is timed as a whole command, so it also starts, saves
the model and writes its report, and calibrates an SVM or naive Bayes. scikit-learn is timed from
reading the file to the end of the fit, without Python's imports. The micro F1 on the test rows, with
no thresholds tuned, shows that both learned the same thing.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

WORD = r"\w+(?:['.]\w+)*"
TOKEN = re.compile(WORD + r"|[^\w\s]")
TFIDF = partial(TfidfVectorizer, min_df=2, sublinear_tf=True)


def words() -> Any:
    return TFIDF(ngram_range=(1, 2), token_pattern=WORD)


def words_and_chars() -> Any:
    return make_union(
        TFIDF(
            ngram_range=(1, 2),
            token_pattern=None,
            tokenizer=lambda text: ["<s>", *TOKEN.findall(text), "</s>"],
        ),
        TFIDF(
            analyzer="char_wb",
            ngram_range=(2, 4),
            preprocessor=lambda text: " ".join(TOKEN.findall(text.lower())),
        ),
    )


FEATURES: dict[str, tuple[list[str], Callable[[], Any]]] = {
    "words": (["features=[words]", "punctuation=false"], words),
    "default": ([], words_and_chars),
}
LEARNERS: dict[str, Callable[[], Any]] = {
    "logistic": partial(LogisticRegression, C=10, max_iter=200),
    "svm": partial(LinearSVC, C=1),
    "naive-bayes": partial(MultinomialNB, alpha=0.1),
}


def read(path: Path) -> tuple[list[str], list[Any]]:
    with path.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [row["text"] for row in rows], [row["gold"] for row in rows]


def micro_f1(gold: list[Any], labels: list[Any]) -> float:
    if not isinstance(gold[0], list):
        return float(f1_score(gold, labels, average="micro"))
    sets = MultiLabelBinarizer().fit(gold + labels)
    return float(
        f1_score(sets.transform(gold), sets.transform(labels), average="micro")
    )


def ours(
    given: argparse.Namespace, features: str, learner: str
) -> tuple[float, list[Any]]:
    settings = [*FEATURES[features][0], f"learner={learner}", "held_back=0"]
    run = partial(subprocess.run, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        train = [given.binary, "train", given.train, "--label", "gold"]
        flags = [f"--set={setting}" for setting in settings]
        start = time.perf_counter()
        run([*train, "--backbone", "linear", "--save", folder, *flags])
        seconds = time.perf_counter() - start
        scored = run([given.binary, "predict", given.test, "--model", folder]).stdout
    return seconds, [json.loads(line)["task_label"] for line in scored.splitlines()]


def theirs(
    given: argparse.Namespace, features: str, learner: str
) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    texts, gold = read(given.train)
    sets = MultiLabelBinarizer() if isinstance(gold[0], list) else None
    classifier = LEARNERS[learner]()
    if sets is not None:
        classifier, gold = OneVsRestClassifier(classifier), sets.fit_transform(gold)
    model = make_pipeline(FEATURES[features][1](), classifier).fit(texts, gold)
    seconds = time.perf_counter() - start
    labels = model.predict(read(given.test)[0])
    if sets is not None:
        return seconds, [list(row) for row in sets.inverse_transform(labels)]
    return seconds, list(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["binary", "train", "test"]:
        parser.add_argument(name, type=Path)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    parser.add_argument("--repeats", type=int, default=3, help="the best is shown")
    given = parser.parse_args()
    gold = read(given.test)[1]
    # Threads in BLAS only slow these sparse fits down.
    threadpool_limits(1)

    print("| Features | Learner | textassay | scikit-learn | Ratio | Micro F1 |")
    print("|---|---|---|---|---|---|")
    for features in given.features:
        for learner in given.learners:
            runs = [
                (ours(given, features, learner), theirs(given, features, learner))
                for _ in range(given.repeats)
            ]
            own, peer = (min(run[side][0] for run in runs) for side in (0, 1))
            scores = " / ".join(f"{micro_f1(gold, side[1]):.3f}" for side in runs[0])
            times = f"{own:.2f} s | {peer:.2f} s | {own / peer:.2f}"
            print(f"| {features} | {learner} | {times} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
