"""Spreads `textassay predict` over a running Ray cluster. See docs/scale.md."""

import argparse
import contextlib
import io
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
import ray
from ray.data.datasource import BlockBasedFileDatasink, FileBasedDatasource

KILLED = "textassay was killed"


class Scorer:
    """One `textassay predict -`, which answers each line with a line."""

    def __init__(self, command: list[str], columns: list[str]) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        environment = os.environ.copy()
        if gpus := ray.get_gpu_ids():
            # Ray hides the other GPUs from CUDA, but not from wgpu.
            environment["CUBECL_WGPU_DEFAULT_DEVICE"] = f"DiscreteGpu({gpus[0]})"
        self.process = subprocess.Popen(
            [*command, "--format=jsonl"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=environment,
        )
        # A batch of blank texts would not show the new columns' types.
        [answer] = self.ask([json.dumps(dict.fromkeys(columns, "a text"))])
        types: dict[type, pa.DataType] = {str: pa.string(), list: pa.list_(pa.string())}
        self.added = pa.schema(
            (name, types.get(type(cell), pa.float64()))
            for name, cell in json.loads(answer).items()
            if name not in columns
        )

    def ask(self, lines: list[str]) -> list[str]:
        stdin, stdout = self.process.stdin, self.process.stdout
        assert stdin and stdout

        def send() -> None:
            with contextlib.suppress(BrokenPipeError):
                stdin.write("".join(f"{line}\n" for line in lines).encode())
                stdin.flush()

        # Writing everything before reading would fill both pipes, and wait for ever.
        sender = threading.Thread(target=send)
        sender.start()
        answers = [stdout.readline() for _ in lines]
        sender.join()
        if all(answer.endswith(b"\n") for answer in answers):
            return [answer[:-1].decode() for answer in answers]
        if (status := self.process.wait()) < 0:
            raise RuntimeError(f"{KILLED} by signal {-status}")
        self.log.seek(0)
        raise RuntimeError(f"textassay failed: {self.log.read().decode()[-2000:]}")


class Worker:
    """Scores batches, with a scorer that it keeps for as long as that lives."""

    def __init__(self, command: list[str], columns: list[str], format: str) -> None:
        self.command, self.columns, self.format = command, columns, format
        self.scorer: Scorer | None = None

    def __call__(self, batch: pa.Table) -> pa.Table:
        if self.scorer is None or self.scorer.process.poll() is not None:
            self.scorer = Scorer(self.command, self.columns)
        if self.format == "jsonl":
            lines = self.scorer.ask(batch["line"].to_pylist())
            return pa.table({"line": pa.array(lines, pa.large_string())})
        # Only the texts travel as JSON, so the other columns keep their types.
        if taken := set(self.scorer.added.names) & set(batch.column_names):
            raise ValueError(f"`{min(taken)}` is already a column; add `-- --prefix X`")
        rows = batch.select(self.columns).to_pylist()
        answers = self.scorer.ask([json.dumps(row, default=str) for row in rows])
        added = pa.Table.from_pylist([*map(json.loads, answers)], self.scorer.added)
        for field, column in zip(added.schema, added.columns):
            batch = batch.append_column(field, column)
        return batch


class Lines(FileBasedDatasource):
    """JSON Lines as they are spelled.

    Ray's `read_json` would retype the cells, and its `read_text` would hold a whole
    file, and split rows at U+2028.
    """

    def __init__(self, paths: list[str], text: list[str]) -> None:
        super().__init__(paths)
        self.text = text

    def _read_stream(self, f: pa.NativeFile, path: str) -> Iterator[pa.Table]:
        lines = checked_lines(f, path, self.text)
        while chunk := list(itertools.islice(lines, 10_000)):
            yield pa.table({"line": pa.array(chunk, pa.large_string())})


def checked_lines(file: IO[bytes], path: str, text: list[str]) -> Iterator[str]:
    """The rows of a JSON Lines file, checked here, where their place is known."""
    missing, empty = set(text), True
    lines = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape")
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                missing -= json.loads(line.encode()).keys()
            except (ValueError, AttributeError):
                fault = f"{path}, line {number}: not a JSON object in UTF-8"
                raise ValueError(fault) from None
            empty = False
            yield line.rstrip("\n")
    if missing and not empty:
        raise ValueError(f"{path} has no column `{min(missing)}`; see --text")


class Parts(BlockBasedFileDatasink):
    """A file for each batch, which a retry overwrites; last of all, `_SUCCESS`."""

    def write_block_to_file(self, block: Any, file: pa.NativeFile) -> None:
        table = block.to_arrow()
        if self.file_format == "parquet":
            pq.write_table(table, file)
        else:
            file.write("".join(f"{x}\n" for x in table["line"].to_pylist()).encode())

    def on_write_complete(self, write_result: Any) -> None:
        self.open_output_stream(f"{self.path}/_SUCCESS").close()


def placement(nodes: list[dict[str, float]]) -> tuple[int, dict[str, float]]:
    """How many scorers to start on nodes with these resources, and what each takes."""
    if not any(node.get("CPU", 0) > 1 for node in nodes):
        sys.exit("error: Ray needs a node with two CPUs or more, to read and to score")
    if gpus := int(sum(node.get("GPU", 0) for node in nodes)):
        return gpus, {"num_gpus": 1, "num_cpus": 0}
    # A scorer uses every core, but reserves next to none: if it reserved them, the
    # readers could not run, nor could a lost node's scorer start again on another.
    return sum("CPU" in node for node in nodes), {"num_cpus": 0.01}


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Flags after `--` go to `textassay predict`."
    )
    add = parser.add_argument
    add("corpus", nargs="+", help="files or folders that every node can read")
    add("--model", required=True, help="a run or a model, as every node finds it")
    add("-o", "--output", required=True, help="a new folder that every node can write")
    add("--format", choices=["parquet", "jsonl"], help="default: by the first name")
    add("--text", default="text", help="the text columns (default: %(default)s)")
    add("--language", help="the column that states each row's language")
    add("--address", default=os.getenv("RAY_ADDRESS", "auto"), help="the cluster's")
    add("--binary", default="textassay", help="the program, as every node finds it")
    add("--workers", type=int, help="default: one for each GPU, or else each node")
    add("--batch", type=int, default=10_000, help="rows (default: %(default)s)")
    end = words.index("--") if "--" in words else len(words)
    job = parser.parse_args(words[:end], argparse.Namespace(flags=words[end + 1 :]))
    suffixes = os.path.basename(job.corpus[0].rstrip("/")).split(".")
    job.format = job.format or next(
        (x for x in ("parquet", "jsonl") if x in suffixes), ""
    )
    if not job.format:
        parser.error(f"give the --format of {job.corpus[0]}")
    return job


def main() -> None:
    job = parse(sys.argv[1:])
    ray.init(address=job.address)
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    # Ray retries the work of a lost worker unasked. A refusal would only be repeated.
    context.retried_map_errors, context.max_map_retries = [KILLED], 3

    # A worker has a working folder of its own.
    corpus = [
        x if "://" in x else os.path.abspath(x) for x in (*job.corpus, job.output)
    ]
    output = corpus.pop()
    model = os.path.abspath(job.model) if os.path.exists(job.model) else job.model
    binary = os.path.abspath(job.binary) if os.sep in job.binary else job.binary
    columns = job.text.split(",") + ([job.language] if job.language else [])
    if job.format == "jsonl":
        rows = ray.data.read_datasource(Lines(corpus, columns))
    else:
        rows = ray.data.read_parquet(corpus)
        if missing := set(columns) - set(rows.columns()):
            sys.exit(f"error: there is no column `{min(missing)}`; see --text")

    workers, needs = placement([x["Resources"] for x in ray.nodes() if x["Alive"]])
    command = [binary, "predict", "-", f"--model={model}", f"--text={job.text}"]
    command += ([f"--language={job.language}"] if job.language else []) + job.flags
    rows.repartition(target_num_rows_per_block=job.batch).map_batches(
        Worker,
        fn_constructor_args=(command, columns, job.format),
        batch_size=job.batch,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=job.workers or workers),
        **needs,
    ).write_datasink(
        Parts(output, file_format=job.format, mode=ray.data.SaveMode.ERROR)
    )


if __name__ == "__main__":
    main()
