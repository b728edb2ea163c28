"""Checks and measures real checkpoints through the command line, beside their Python peers.

`cargo xtask eval-models DIR` runs it. docs/models.md has the results, and docs/accuracy.md the data.
"""

import json
import logging
import os
import random
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

CORES = os.cpu_count() or 1
os.environ.update(RAYON_NUM_THREADS=str(CORES), HF_HUB_DISABLE_PROGRESS_BARS="1")

import numpy as np
import torch
import transformers
import worker
from bench import NEUTRAL, Bench, Row, run, show
from fine_tune import fine_tune
from huggingface_hub import hf_hub_download, snapshot_download

BART = "facebook/bart-large-mnli"
DEBERTA = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
DISTILBERT = "distilbert/distilbert-base-uncased"
FLAN = "google/flan-t5-base"
MARCO = "cross-encoder/ms-marco-MiniLM-L6-v2"
MODERNBERT = "answerdotai/ModernBERT-base"
MPNET = "sentence-transformers/all-mpnet-base-v2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENCODERS = [DISTILBERT, MPNET, MODERNBERT]
FIXTURES = Path(__file__).parents[2] / "models/transformers/fixtures"
TOPICS = ["clinc-domains", "sib200-en", "fomc"]
SAMPLE = 200
EXACT = "--precision=f32", "--set=calibrated=false", "--set=truncate=head"
QUESTION = "Classify the text as {}. Text: {} Class:"


def downloaded(name: str) -> str:
    return str(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"]))


def train(bench: Bench, rows: list[Row], name: str, *flags: str) -> str:
    folder = str(bench.scratch / f"{Path(name).name}-trained")
    flags = f"--backbone={name}", "--text=text", f"--save={folder}", *flags
    bench.call("train", bench.save("train", rows), *flags)
    return folder


def predict(bench: Bench, rows: list[Row], model: str, *flags: str) -> list[Row]:
    flags = "--text=text", "--prefix=t", f"--model={model}", *flags
    return bench.rows("predict", rows, *flags)


def column(rows: list[Row], name: str) -> Any:
    return np.array([row[name] for row in rows])


def logit_error(bench: Bench, rows: list[Row], model: str, checkpoint: str) -> str:
    """The largest difference from Python's logits, which probabilities give but for their mean."""
    keys = [key for key in ("text", "pair") if key in rows[0]]
    ours = predict(bench, rows, model, *EXACT, *["--pair=pair"] * (len(keys) - 1))
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    peer, worst = worker.load(checkpoint, dtype=torch.float32), 0.0
    for row in ours:
        inputs = tokenizer(*map(row.get, keys), truncation=True, return_tensors="pt")
        with torch.inference_mode():
            logits = peer(**inputs).logits[0].numpy()
        if len(logits) == 1:
            gaps = logits - row["t_value"]
        else:
            names = peer.config.id2label.values()
            gaps = logits - np.log([row[f"t_p_{name}"] for name in names])
            gaps -= gaps.mean()
        worst = max(worst, abs(gaps).max())
    return f"{worst:.0e}"


def chat_prompts(tokenizer: Any, rows: list[Row], classes: str) -> list[list[int]]:
    asked = (
        {"role": "user", "content": QUESTION.format(classes, it["text"])} for it in rows
    )
    flags = {"tokenize": False, "add_generation_prompt": True}
    prompts = [tokenizer.apply_chat_template([it], **flags) + "Answer:" for it in asked]
    return list(tokenizer(prompts).input_ids)


def chat_error(bench: Bench, rows: list[Row]) -> str:
    names = ["sports", "central banking", "science and technology"]
    ours = predict(bench, rows, SMOL, *EXACT, "--classes", ",".join(names))
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    peer = transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32)
    listed, worst = "{}, {} or {}".format(*names), 0.0
    for row, prompt in zip(ours, chat_prompts(tokenizer, rows, listed), strict=True):
        gaps = []
        for name in names:
            answer = tokenizer(f" {name}").input_ids
            with torch.inference_mode():
                logs = peer(torch.tensor([prompt + answer])).logits[0].log_softmax(1)
            chance = logs[len(prompt) - 1 : -1][range(len(answer)), answer].sum()
            gaps.append(float(chance) - np.log(row[f"t_p_{name}"]))
        worst = max(worst, abs(gaps - np.mean(gaps)).max())
    return f"{worst:.0e}"


def parity(bench: Bench) -> None:
    """Finished checkpoints as they are, and the others as they were saved after a little training."""
    pairs = bench.load("mrpc-test")[:16]
    # Far more tokens than local attention sees, or than have a position bucket of their own.
    pairs.append(pairs[0] | {"text": " ".join(row["text"] for row in pairs[:13])})
    show("Checkpoint", "Largest error of a logit")
    for name in [BART, DEBERTA, MARCO]:
        show(name, logit_error(bench, pairs, name, name))
    show(SMOL, chat_error(bench, [{"text": row["text"]} for row in pairs]))
    tiny = sorted(str(path.parent) for path in FIXTURES.glob("*/config.json"))
    # These two are asked, and not fine-tuned.
    tiny = [name for name in tiny if not name.endswith(("llama", "reranker"))]
    for name in [MODERNBERT, MPNET, DEBERTA, *tiny]:
        # A decoder's tokenizer has no separator, and a line break is used in its place.
        is_decoder = "qwen" in name
        # Python's Qwen tokenizer drops the characters that a tiny vocabulary lacks.
        singles = [
            {"text": re.sub("[^a-z ]", "", it["text"]), "gold": it["gold"]}
            for it in pairs
        ]
        rows = singles if is_decoder else pairs
        flags = ["--label=gold", "--set=batch=8"] + ["--pair=pair"] * (not is_decoder)
        if name == MPNET:
            name = downloaded(name)
        folder = train(bench, rows, name, *flags)
        show(f"{name}, saved", logit_error(bench, rows, folder, f"{folder}/teacher"))


def ours(bench: Bench, rows: list[Row], model: str, *flags: str) -> tuple[float, float]:
    """The seconds of `predict`'s pass, which include converting the weights, and its peak megabytes."""
    output = bench.scratch / "out.jsonl"
    command = [str(bench.binary), "predict", bench.save("in", rows), "--model", model]
    command += ["--text=text", "--device=cpu", "--json", f"-o{output}", *flags]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        peak, status = 0.0, Path(f"/proc/{child.pid}/status")
        while child.poll() is None:
            lines = (it.split() for it in status.read_text().splitlines())
            peak = max(
                [peak, *(int(it[1]) / 1000 for it in lines if it[0] == "VmHWM:")]
            )
            time.sleep(0.05)
        summary = json.loads(child.communicate()[0])
    return summary["stages"][-1]["seconds"], peak


def timed(read: Callable[..., Any], encode: Callable[[], list[list[int]]]) -> float:
    """A peer's seconds with tokenising, in batches of like lengths and after one that warms it up."""
    read(*worker.pad(encode()[:4]))
    start, rows = time.perf_counter(), encode()
    for group in worker.batches(rows, worker.Engine.budget):
        read(*worker.pad([rows[at] for at in group]))
    return time.perf_counter() - start


def compare(
    bench: Bench, name: str, peer: Callable[[list[Row]], float], size: int, *flags: str
) -> None:
    """On so many kilobytes of tweets, and of reviews."""
    for corpus in ["airline", "imdb-2k"]:
        rows: list[Row] = []
        for row in bench.load(corpus):
            if (
                sum(len(it["text"]) for it in rows) < 1000 * size
                and len(row["text"]) < 1600
            ):
                rows.append(
                    {"text": row["text"].replace("<br />", " "), "pair": "It is good."}
                )
        rounds = [(*ours(bench, rows, *flags), peer(rows)) for _ in range(3)]
        seconds, peak, theirs = map(float, np.median(rounds, 0))
        weights = Path(hf_hub_download(name, "model.safetensors")).stat().st_size / 1e6
        show(
            name, corpus, seconds, theirs, theirs / seconds, round(peak), round(weights)
        )


def int8(bench: Bench) -> None:
    """Encoders that are fine-tuned on trec6, or frozen under a head."""
    learned, test = bench.load("trec6-train"), bench.load("trec6-test")
    for name in ENCODERS:
        path = downloaded(name)
        frozen = train(
            bench,
            learned,
            "encoder",
            "--label=gold",
            f"--set=encoder={name}",
            "--precision=f32",
        )
        start = time.perf_counter()
        tuned = train(
            bench, learned, path, "--label=gold", "--set=epochs=1", "--set=held_back=0"
        )
        show(name, "seconds to train", time.perf_counter() - start)
        for title, model in [("frozen", frozen), ("fine-tuned", tuned)]:
            labels = {
                precision: column(
                    predict(bench, test, model, f"--precision={precision}"), "t_label"
                )
                for precision in ["f32", "int8", "auto"]
            }
            kept = (np.mean(labels[it] == labels["f32"]) for it in ["int8", "auto"])
            show(
                name,
                title,
                "right",
                np.mean(labels["f32"] == column(test, "gold")),
                "kept by int8, auto",
                *kept,
            )
        exported = bench.scratch / "onnx" / name
        worker.save_tokenizer(f"{tuned}/teacher", exported)
        worker.prepare_onnx(f"{tuned}/teacher", exported)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        engine = worker.Onnx(exported / "int8.onnx")

        def peer(
            rows: list[Row], engine: Any = engine, tokenizer: Any = tokenizer
        ) -> float:
            return timed(
                engine.read, lambda: tokenizer([it["text"] for it in rows]).input_ids
            )

        show(
            "Model",
            "Corpus",
            "Seconds",
            "ONNX Runtime int8",
            "Ratio",
            "Peak MB",
            "Weights, MB",
        )
        compare(bench, name, peer, 100, tuned, "--precision=int8")


def bf16(bench: Bench) -> None:
    show(
        "Model", "Corpus", "Seconds", "PyTorch bf16", "Ratio", "Peak MB", "Weights, MB"
    )
    for name in [BART, DEBERTA]:
        engine = worker.PyTorch(name, "classifier", "bf16", "cpu", [])
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)

        def peer(
            rows: list[Row], engine: Any = engine, tokenizer: Any = tokenizer
        ) -> float:
            texts = [[it[key] for it in rows] for key in ["text", "pair"]]
            return timed(engine.read, lambda: tokenizer(*texts).input_ids)

        compare(bench, name, peer, 25, name, "--pair=pair")
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        SMOL, dtype=torch.bfloat16
    )

    def read(ids: Any, mask: Any) -> Any:
        with torch.inference_mode():
            states = model.model(
                torch.from_numpy(ids), use_cache=False
            ).last_hidden_state
            return model.lm_head(states[range(len(ids)), mask.sum(1) - 1])

    def chat(rows: list[Row]) -> float:
        return timed(
            read, lambda: chat_prompts(tokenizer, rows, "negative or positive")
        )

    compare(bench, SMOL, chat, 40, SMOL, "--classes=negative,positive")


def tuning(bench: Bench) -> None:
    """DistilBERT at the default settings, with no rows held out."""
    gug, mrpc = bench.load("gug"), (bench.load("mrpc-train"), bench.load("mrpc-test"))
    show("Set", "Seed", "textassay", "Seconds", "transformers", "Seconds")
    for name, (learned, test) in {
        "gug": (gug[:1000], gug[1000:]),
        "mrpc": mrpc,
    }.items():
        label, flags = ("score", []) if name == "gug" else ("gold", ["--pair=pair"])
        truth, classes = column(test, label), np.unique(column(test, label))
        targets = [
            float(it[label]) if name == "gug" else int(it[label] == classes[1])
            for it in learned
        ]
        for seed in [0, 1]:
            start = time.perf_counter()
            model = train(
                bench,
                learned,
                DISTILBERT,
                f"--label={label}",
                f"--seed={seed}",
                "--set=held_back=0",
                *flags,
            )
            found, middle = predict(bench, test, model, *flags), time.perf_counter()
            logits = np.array(fine_tune(DISTILBERT, learned, targets, test, seed))
            if name == "gug":
                results = [
                    np.corrcoef(it, truth)[0, 1]
                    for it in (column(found, "t_value"), logits[:, 0])
                ]
            else:
                results = [
                    np.mean(it == truth)
                    for it in (column(found, "t_label"), classes[logits.argmax(1)])
                ]
            show(
                name,
                seed,
                results[0],
                middle - start,
                results[1],
                time.perf_counter() - middle,
            )


def by_names(bench: Bench, corpus: str, *flags: str) -> tuple[Any, float]:
    """The labels of a sample from the classes' names, and the share of them that are right."""
    rows = random.Random(0).sample(bench.load(corpus), SAMPLE)
    classes = ",".join(sorted({row["gold"] for row in rows}))
    found = bench.rows(
        "score", rows, "--text=text", "--prefix=t", f"--classes={classes}", *flags
    )
    labels = column(found, "t_label")
    return labels, float(np.mean(labels == column(rows, "gold")))


def zero_shot(bench: Bench) -> None:
    """Each model as the only one of `score`."""
    show("Model", *NEUTRAL, *TOPICS, "Rows a second", "f32's labels kept on the first")
    for name in [FLAN, DEBERTA, BART, SMOL]:
        flags, start = ("--recipe=teacher", f"--teacher={name}"), time.perf_counter()
        labels, right = zip(
            *(by_names(bench, it, *flags) for it in NEUTRAL + TOPICS), strict=True
        )
        rate = SAMPLE * len(right) / (time.perf_counter() - start)
        exact, _ = by_names(bench, NEUTRAL[0], *flags, "--precision=f32")
        show(name, *right, rate, np.mean(exact == labels[0]))


def defaults(bench: Bench) -> None:
    """The default for class names, and the same with one of its models changed."""
    show("Setting", *TOPICS, "Rows a second")
    for setting in ["seed=0", f"encoder={MPNET}", f"adviser.model={FLAN}"]:
        start = time.perf_counter()
        right = [
            by_names(bench, corpus, "--recipe=advised", f"--set={setting}")[1]
            for corpus in TOPICS
        ]
        show(setting, *right, SAMPLE * len(right) / (time.perf_counter() - start))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    transformers.logging.set_verbosity_error()
    run(__doc__, [parity, int8, bf16, tuning, zero_shot, defaults])
