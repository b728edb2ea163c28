"""Compares word vectors with gensim's, and their alignment with SciPy's."""

import codecs
import json
import re
import time
from statistics import mean
from typing import Any

import numpy as np
from bench import Bench, run, show
from gensim.models import FastText, KeyedVectors, Word2Vec
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group, spearmanr
from sklearn.metrics import f1_score

SEEDS = range(3)
#: Every other setting has the same default in both programs.
PEERS = {
    "skip-gram": (Word2Vec, 1),
    "cbow": (Word2Vec, 0),
    "fasttext": (FastText, 1),
}


def wordsim(bench: Bench, vectors: Any) -> float:
    """Spearman's correlation with people's ratings, on the pairs that have vectors."""
    found, rated = [], []
    for row in bench.load("wordsim353"):
        pair = row["text"].lower(), row["pair"].lower()
        if all(word in vectors.key_to_index for word in pair):
            found.append(vectors.similarity(*pair))
            rated.append(row["gold"])
    return float(spearmanr(found, rated).statistic)


def ours(bench: Bench, method: str, seed: int, threads: int) -> tuple[float, float]:
    """The correlation, and the seconds of the whole command."""
    corpus, output = next(bench.data.glob("*/imdb-25k.*")), bench.scratch / "ours.vec"
    flags = [f"--method={method}", f"--seed={seed}", f"--threads={threads}"]
    start = time.perf_counter()
    bench.plain("vectors", "train", str(corpus), *flags, "-o", str(output))
    seconds = time.perf_counter() - start
    return wordsim(bench, KeyedVectors.load_word2vec_format(output)), seconds


def gensim(bench: Bench, method: str, seed: int) -> tuple[float, float]:
    """The same on one thread. Splitting the words and saving are not timed."""
    texts = (row["text"].replace("<br />", " ") for row in bench.load("imdb-25k"))
    words = [re.findall(r"\w+(?:['.:]\w+)*", text.lower()) for text in texts]
    corpus = bench.scratch / "words.txt"
    corpus.write_text("".join(" ".join(line) + "\n" for line in words))
    model, sg = PEERS[method]
    start = time.perf_counter()
    vectors = model(corpus_file=str(corpus), sg=sg, seed=seed, workers=1).wv
    seconds = time.perf_counter() - start
    return wordsim(bench, vectors), seconds


def training(bench: Bench) -> None:
    show("method", "WordSim-353", "gensim's", "seconds", "gensim's", "on two threads")
    for method in PEERS:
        own, seconds = zip(*(ours(bench, method, seed, 1) for seed in SEEDS))
        peer, peer_seconds = zip(*(gensim(bench, method, seed) for seed in SEEDS))
        on_two = [ours(bench, method, seed, 2)[1] for seed in SEEDS]
        show(method, *map(mean, (own, peer, seconds, peer_seconds, on_two)))


def alignment(bench: Bench) -> None:
    """Vectors from IMDb and a rotated copy of GloVe's, each aligned to GloVe's."""
    path = str(bench.data / "vectors/glove.6B.50d.top10k.txt")
    glove = KeyedVectors.load_word2vec_format(path, no_header=True)
    source, output = (str(bench.scratch / name) for name in ("in.vec", "out.vec"))

    def align(*flags: str) -> tuple[Any, Any]:
        said = bench.plain(
            "vectors", "align", source, path, *flags, "--json", "-o", output
        )
        return KeyedVectors.load_word2vec_format(output), json.loads(said)

    planted = KeyedVectors(glove.vector_size)
    rotation = ortho_group.rvs(glove.vector_size, random_state=0)
    planted.add_vectors(glove.index_to_key, glove.vectors @ rotation)
    planted.save_word2vec_format(source)
    error = np.abs(align()[0][glove.index_to_key] - glove.vectors).max()
    show("largest error after a planted rotation", f"{error:.1e}")

    corpus = str(next(bench.data.glob("*/imdb-25k.*")))
    bench.plain("vectors", "train", corpus, "--dimensions=50", "-o", source)
    imdb = KeyedVectors.load_word2vec_format(source)
    shared = [word for word in imdb.index_to_key if word in glove]
    rotation = orthogonal_procrustes(imdb[shared], glove[shared])[0]
    error = np.abs(align("--refine=0")[0].vectors - imdb.vectors @ rotation).max()
    show("largest difference from SciPy", f"{error:.1e}")

    # Both files are English, so each word is its own translation.
    tested = shared[1:3000:2]
    for size in (100, 1500):
        known = shared[0 : 3000 : 3000 // size]
        dictionary = bench.save("pairs", ({"a": it, "b": it} for it in known))
        for rounds in (0, 5):
            align("--dictionary", dictionary, f"--refine={rounds}")
            flags = ["--among", path, "--top=1", "--json", "--", *tested]
            said = json.loads(bench.plain("vectors", "near", output, *flags))
            right = mean(it["word"] == it["neighbour"] for it in said["neighbours"])
            show(f"precision at 1, {size} pairs, {rounds} rounds", float(right))


def funnel(bench: Bench) -> None:
    """Labels in English alone, and a test in a cipher of English with vectors of its own."""

    def cipher(text: str) -> str:
        return codecs.encode(text.replace("<br />", " "), "rot13")

    rows = [{**row, "lang": "en"} for row in bench.load("imdb-25k")]
    foreign = [
        {**row, "text": cipher(row["text"]), "lang": "zq"} for row in rows[12500:]
    ]
    en, zq, both, model = (
        str(bench.scratch / it) for it in ("en", "zq", "both", "model")
    )
    bench.plain("vectors", "train", bench.save("en", rows[:12500]), "-o", en)
    bench.plain("vectors", "train", bench.save("zq", foreign), "--seed=1", "-o", zq)
    words = KeyedVectors.load_word2vec_format(en, limit=500).index_to_key
    dictionary = bench.save("pairs", ({"zq": cipher(it), "en": it} for it in words))
    bench.plain(
        "vectors", "align", zq, en, "--merge", "--dictionary", dictionary, "-o", both
    )
    flags = ["--label=gold", "--language=lang", "--backbone=funnel", "--save", model]
    for settings in (["views=[linear]"], ["views=[linear,vectors]", f"vectors={both}"]):
        sets = [f"--set={it}" for it in settings]
        bench.call("train", bench.save("labels", rows[:2000]), *flags, *sets)
        asked = ["--model", model, "--language=lang", "--prefix=t"]
        scored = bench.rows("predict", foreign[:2000], *asked)
        gold, found = ([row[it] for row in scored] for it in ("gold", "t_label"))
        show(settings[0], "macro F1", f1_score(gold, found, average="macro"))


if __name__ == "__main__":
    run(__doc__, [training, alignment, funnel])
