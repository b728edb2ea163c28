"""A Python runtime as a worker of the `peers` benchmark: a job a line, an answer a line.

Each runtime is imported only where it is used, so that start-up and memory are its own.
"""

import argparse
import contextlib
import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

Ids: TypeAlias = NDArray[np.int64]
THREADS = int(os.environ["RAYON_NUM_THREADS"])
WINDOWS = {"classifier": 512, "encoder": 256, "prompted": 512}
QUESTION = "Classify the text as negative or positive. Text:", "Class:"
ANSWERS = "▁negative", "▁positive"
# The numbers of a sentence vector that are compared.
COMPARED = 8
# The padded tokens in a GPU's batch.
GPU_BUDGET = 32768


def load(model: str, kind: str = "classifier", **options: Any) -> Any:
    import transformers

    name = {
        "classifier": "AutoModelForSequenceClassification",
        "encoder": "AutoModel",
        "prompted": "AutoModelForSeq2SeqLM",
    }[kind]
    return getattr(transformers, name).from_pretrained(model, **options).eval()


def save_tokenizer(model: str, folder: Path) -> None:
    if Path(model, "tokenizer.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(model, "tokenizer.json"), folder / "tokenizer.json")
    elif not (folder / "tokenizer.json").exists():
        from transformers import AutoTokenizer

        AutoTokenizer.from_pretrained(model).save_pretrained(folder)


def export(model: str, folder: Path) -> Path:
    """A classifier as plain ONNX."""
    import torch

    if not (path := folder / "plain.onnx").exists():
        classifier, names = load(model), ["input_ids", "attention_mask"]
        classifier.set_attn_implementation("eager")
        example = torch.tensor([[1, 1, 1], [1, 1, 0]])
        torch.onnx.export(
            classifier,
            (example, example.clone()),
            path,
            input_names=names,
            dynamic_axes={name: {0: "rows", 1: "length"} for name in names},
            dynamo=False,
        )
    return path


def prepare_onnx(model: str, folder: Path) -> None:
    """With ONNX Runtime's own fusions."""
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(model)
    sizes = config.num_attention_heads, config.hidden_size
    fused = optimize_model(str(export(model, folder)), "bert", *sizes)
    print("ONNX Runtime fused:", fused.get_fused_operator_statistics(), file=sys.stderr)
    fused.save_model_to_file(str(folder / "f32.onnx"))
    options = {"DefaultTensorType": 1}
    quantize_dynamic(folder / "f32.onnx", folder / "int8.onnx", extra_options=options)


def prepare_openvino(model: str, folder: Path, rows: list[list[int]]) -> None:
    """The `rows` set the ranges for int8."""
    import nncf
    import openvino

    plain = openvino.convert_model(export(model, folder))
    openvino.save_model(plain, folder / "bf16.xml", compress_to_fp16=False)
    sample = nncf.Dataset([list(pad([row])) for row in rows[:300]])
    with contextlib.redirect_stdout(sys.stderr):
        quantized = nncf.quantize(plain, sample, model_type=nncf.ModelType.TRANSFORMER)
    openvino.save_model(quantized, folder / "int8.xml")


def prepare(runtime: str, model: str, folder: Path, rows: list[list[int]]) -> None:
    """Converts the model, unless that has been done."""
    if runtime == "onnx" and not (folder / "int8.onnx").exists():
        prepare_onnx(model, folder)
    elif runtime == "openvino" and not (folder / "int8.xml").exists():
        prepare_openvino(model, folder, rows)
    elif runtime == "ctranslate2" and not (folder / "ctranslate2").exists():
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(model).convert(
            str(folder / "ctranslate2"), quantization="int8"
        )


class Engine:
    #: The padded tokens in a batch on the CPU.
    budget = 1024

    def read(self, ids: Ids, mask: Ids) -> Any:
        raise NotImplementedError

    def read_all(self, batches: list[tuple[Ids, Ids]]) -> list[Any]:
        return [self.read(*batch) for batch in batches]


class OpenVino(Engine):
    """With its hint for throughput, under which each core takes batches of its own."""

    budget = 256

    def __init__(self, path: Path) -> None:
        import openvino

        options = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_NUM_THREADS": THREADS}
        if "ONEDNN_MAX_CPU_ISA" in os.environ:
            # It would still choose bf16 by the real CPU, and then find no kernel.
            options["INFERENCE_PRECISION_HINT"] = "f32"
        self.queue = openvino.AsyncInferQueue(
            openvino.compile_model(path, "CPU", options)
        )

    def read_all(self, batches: list[tuple[Ids, Ids]]) -> list[Any]:
        answers: list[Any] = [None] * len(batches)

        def keep(request: Any, at: int) -> None:
            answers[at] = request.get_output_tensor(0).data.copy()

        self.queue.set_callback(keep)
        for at, batch in enumerate(batches):
            self.queue.start_async(list(batch), at)
        self.queue.wait_all()
        return answers


class CTranslate2(Engine):
    """One step of a T5's decoder, with a worker for each core."""

    def __init__(self, path: Path, tokenizer: Tokenizer, answers: list[int]) -> None:
        import ctranslate2

        self.tokenizer, self.answers = tokenizer, answers
        self.model = ctranslate2.Translator(
            str(path), inter_threads=THREADS, intra_threads=1
        )

    def read_all(self, batches: list[tuple[Ids, Ids]]) -> list[Any]:
        def start(ids: Ids, mask: Ids) -> Any:
            rows = (row[kept > 0] for row, kept in zip(ids, mask))
            return self.model.translate_batch(
                [[*map(self.tokenizer.id_to_token, row)] for row in rows],
                beam_size=1,
                max_decoding_length=1,
                return_logits_vocab=True,
                asynchronous=True,
            )

        def finish(jobs: Any) -> Any:
            rows = (np.ravel(job.result().logits[0][0]) for job in jobs)
            logits = np.array([row[self.answers] for row in rows])
            return logits - logits.mean(1, keepdims=True)

        return [*map(finish, [start(*batch) for batch in batches])]


class Onnx(Engine):
    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        self.session = onnxruntime.InferenceSession(path, options)

    def read(self, ids: Ids, mask: Ids) -> Any:
        return self.session.run(None, {"input_ids": ids, "attention_mask": mask})[0]


class PyTorch(Engine):
    def __init__(
        self, model: str, kind: str, precision: str, device: str, answers: list[int]
    ) -> None:
        import torch

        torch.set_num_threads(THREADS)
        found = (
            torch.accelerator.current_accelerator(True) if device == "gpu" else "cpu"
        )
        if found is None:
            sys.exit("PyTorch finds no GPU; leave it out with --engines")
        self.device, self.half = torch.device(found), precision == "bf16"
        self.kind, self.answers = kind, answers
        self.name = model
        dtype = torch.bfloat16 if self.half else torch.float32
        self.reader = load(model, kind, dtype=dtype).to(self.device)

    @cached_property
    def model(self) -> Any:
        """What is trained, whose weights are in f32."""
        return load(self.name).to(self.device) if self.half else self.reader

    def read(self, ids: Ids, mask: Ids) -> Any:
        import torch

        with torch.inference_mode():
            tokens, kept = (torch.from_numpy(x).to(self.device) for x in (ids, mask))
            reader = self.reader.eval()
            if self.kind == "classifier":
                return reader(tokens, kept).logits
            if self.kind == "encoder":
                states = reader(tokens, kept).last_hidden_state
                sums = (states * kept[:, :, None]).sum(1, dtype=torch.float32)
                return torch.nn.functional.normalize(sums)[:, :COMPARED]
            start = torch.zeros_like(tokens[:, :1])
            output = reader(tokens, kept, decoder_input_ids=start, use_cache=False)
            logits = output.logits[:, 0, self.answers].float()
            return logits - logits.mean(1, keepdim=True)

    def train(self, ids: Ids, mask: Ids, steps: int) -> tuple[float, list[float]]:
        """As textassay by default: dropout, frozen embeddings, clipping and AdamW."""
        import torch

        self.model.train().base_model.embeddings.requires_grad_(False)
        weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, lr=4e-5, fused=True)
        inputs = [torch.from_numpy(array).to(self.device) for array in (ids, mask)]
        times, losses = [], []
        for _ in range(steps + 1):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.half):
                loss = self.model(*inputs).logits.square().sum(1).mean() / 2
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.item())
            times.append(time.perf_counter())
        return times[-1] - times[0], losses


class Window:
    def __init__(self, tokenizer: Tokenizer, kind: str) -> None:
        self.tokenizer = tokenizer
        self.before: list[int] = []
        self.after: list[int] = []
        if kind == "prompted":
            self.before = tokenizer.encode(QUESTION[0], add_special_tokens=False).ids
            self.after = tokenizer.encode(QUESTION[1]).ids
        else:
            self.before, self.after = ([token] for token in tokenizer.encode("").ids)
        self.taken = len(self.before + self.after)
        self.room = WINDOWS[kind] - self.taken

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Long texts keep a quarter of the room from their start, and the rest from their end."""
        room, head = self.room, self.room // 4
        encodings = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        rows = (encoding.ids for encoding in encodings)
        kept = (x if len(x) <= room else x[:head] + x[head - room :] for x in rows)
        return [self.before + ids + self.after for ids in kept]


def batches(rows: list[list[int]], budget: int) -> Iterator[list[int]]:
    order = sorted(range(len(rows)), key=lambda row: -len(rows[row]))
    start = 0
    while start < len(order):
        size = max(1, budget // len(rows[order[start]]))
        yield order[start : start + size]
        start += size


def pad(rows: list[list[int]]) -> tuple[Ids, Ids]:
    ids: Ids = np.zeros((len(rows), max(map(len, rows))), np.int64)
    mask = ids.copy()
    for index, row in enumerate(rows):
        ids[index, : len(row)], mask[index, : len(row)] = row, 1
    return ids, mask


def serve(engine: Engine, window: Window, budget: int) -> None:
    for line in sys.stdin:
        job, start = json.loads(line), time.perf_counter()
        rows = window.encode(job["texts"])
        answer: dict[str, Any] = {"tokenising": time.perf_counter() - start}
        # Whatever surrounds a text counts as two tokens.
        tokens = sum(map(len, rows)) + (2 - window.taken) * len(rows)
        if job["steps"] and isinstance(engine, PyTorch):
            seconds, losses = engine.train(*pad(rows), job["steps"])
            numbers, tokens = [losses], tokens * job["steps"]
        else:
            groups = list(batches(rows, budget))
            answers = engine.read_all([pad([rows[row] for row in it]) for it in groups])
            numbers = [[] for _ in rows]
            for group, found in zip(groups, answers, strict=True):
                for row, logits in zip(group, found.tolist(), strict=True):
                    numbers[row] = logits
            seconds = time.perf_counter() - start
        answer.update(seconds=seconds, tokens=tokens, numbers=numbers)
        print(json.dumps(answer), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runtime", choices=["pytorch", "onnx", "openvino", "ctranslate2"]
    )
    parser.add_argument("precision", choices=["f32", "bf16", "int8"])
    parser.add_argument("--model", required=True)
    parser.add_argument("--kind", choices=WINDOWS, required=True)
    parser.add_argument("--device", choices=["cpu", "gpu"], required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--prepare", type=Path, help="a JSON list of texts")
    given = parser.parse_args()
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    folder = given.cache / given.model.replace("/", "--")
    # Without this module, OpenVINO and its quantiser send no usage statistics.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    if given.prepare:
        save_tokenizer(given.model, folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    window = Window(tokenizer, given.kind)
    if given.prepare:
        rows = window.encode(json.loads(given.prepare.read_bytes()))
        return prepare(given.runtime, given.model, folder, rows)
    os.environ["HF_HUB_OFFLINE"] = "1"
    answers = [tokenizer.token_to_id(answer) for answer in ANSWERS]
    engine: Engine
    if given.runtime == "onnx":
        engine = Onnx(folder / f"{given.precision}.onnx")
    elif given.runtime == "openvino":
        engine = OpenVino(folder / f"{given.precision}.xml")
    elif given.runtime == "ctranslate2":
        engine = CTranslate2(folder / "ctranslate2", tokenizer, answers)
    else:
        engine = PyTorch(
            given.model, given.kind, given.precision, given.device, answers
        )
    serve(engine, window, GPU_BUDGET if given.device == "gpu" else engine.budget)


if __name__ == "__main__":
    main()
