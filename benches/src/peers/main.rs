//! textassay beside PyTorch, ONNX Runtime, OpenVINO and CTranslate2: the same rows and threads, in alternating rounds.

mod avx2;
mod table;
mod worker;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;
use serde::de::DeserializeOwned;
use serde_json::Value;
use table::Measured;
use textassay_benches::{Kind, LENGTH, Model, ROWS, TEACHER, context, standard_batch};
use textassay_core::random::{SliceRandom, generator};
use textassay_core::{Classes, Device, ErrorContext, Result, bail, ensure};
use textassay_transformers::Precision;
use worker::{Job, Worker};

/// An engine is a runtime, a precision, and a device unless that is the CPU. The first engine is
/// the one that the others' numbers are compared with.
const FOR_CLASSIFIERS: &str = "textassay-f32 textassay-auto textassay-int8 pytorch-f32 pytorch-bf16 \
    onnx-int8 openvino-bf16 openvino-int8";
const FOR_ENCODERS: &str = "textassay-f32 textassay-auto pytorch-f32 pytorch-bf16";
const FOR_T5: &str = "textassay-f32 textassay-auto pytorch-bf16 ctranslate2-int8";

/// How far a GPU's logits and losses may be from the reference's, in f32 and in half precision, as a
/// share of the largest.
const F32_TOLERANCE: f32 = 1e-3;
const HALF_TOLERANCE: f32 = 0.05;

/// What a checkpoint may have besides its weights.
const OUTLINE: [&str; 6] = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
    "modules.json",
    "1_Pooling/config.json",
];

/// Measures textassay beside the Python runtimes, and checks a GPU's numbers.
#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments {
    /// JSON Lines files with a `text` and, for accuracy, a `gold` label [default: 32 rows of 64 tokens]
    corpora: Vec<PathBuf>,
    /// The interpreter of an environment that has benches/peers/requirements.txt
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// cpu, wgpu or cuda
    #[arg(long, default_value = "cpu")]
    device: String,
    /// A classifier, a sentence encoder or a T5: a folder or a hub id
    #[arg(long, default_value = TEACHER)]
    model: String,
    /// The engines, such as textassay-f32,onnx-int8 [default: all for the device]
    #[arg(long, value_delimiter = ',')]
    engines: Vec<String>,
    /// The size of the random sample of each corpus, in kilobytes of text
    #[arg(long, default_value_t = 40)]
    kilobytes: usize,
    /// How often each engine does each piece of work
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The training steps in a round; 0 for no training
    #[arg(long, default_value_t = 2)]
    steps: usize,
    /// The threads of each engine [default: one for each core]
    #[arg(long)]
    threads: Option<std::num::NonZeroUsize>,
    /// Keep every engine to AVX2 without VNNI, as on most laptops; for x86-64 Linux
    #[arg(long)]
    avx2: bool,
    /// Be the worker of this precision
    #[arg(long, hide = true)]
    serve: Option<String>,
    /// Only copy the model, without its weights, into this folder
    #[arg(long, hide = true)]
    outline: Option<PathBuf>,
}

fn main() -> ExitCode {
    // As the command line and the Python package do.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 10_000);
    let result = run(&Arguments::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(arguments: &Arguments) -> Result<()> {
    if arguments.avx2 {
        avx2::hide_later_instructions()?;
    }
    let device: Device = named(&arguments.device)?;
    if let Some(precision) = &arguments.serve {
        return worker::serve(Model::open(&arguments.model, named(precision)?, device)?);
    }
    if let Some(folder) = &arguments.outline {
        return outline(&arguments.model, folder);
    }
    let chosen = textassay_transformers::choose_device(device)?;
    // This also downloads the model, so that no start-up includes that.
    let classes = Model::open(&arguments.model, Precision::F32, Device::Cpu)?.classes();
    let classes = classes.map(Classes::new).transpose()?;
    let batch: Vec<_> = standard_batch().into_iter().map(|row| row.text).collect();
    let mut works = Vec::new();
    for path in &arguments.corpora {
        let found = sample(path, arguments.kilobytes * 1000, classes.as_ref());
        let (texts, gold) = found.with_context(|| path.display().to_string())?;
        works.push((format!("{}, {} rows", path.display(), texts.len()), texts, gold));
    }
    if works.is_empty() {
        works.push((format!("Inference, {ROWS} × {LENGTH}"), batch.clone(), None));
    }

    let engines = arguments.engines(chosen.kind)?;
    // A peer that fits its int8 ranges to texts is given the very ones that it is timed on.
    let texts = tempfile::NamedTempFile::new()?;
    serde_json::to_writer(
        &texts,
        &Vec::from_iter(works.iter().flat_map(|it| it.1.iter().take(150))),
    )?;
    for engine in engines.iter().filter(|engine| !engine.starts_with("textassay")) {
        let status = arguments.command(engine)?.arg("--prepare").arg(texts.path()).status();
        let status =
            status.with_context(|| format!("cannot run {}", arguments.python.display()))?;
        ensure!(
            status.success(),
            "cannot prepare {engine}; install benches/peers/requirements.txt"
        );
    }
    println!("{} on {}, {} threads", arguments.model, chosen.name, arguments.threads()?);
    let mut workers = arguments.start(engines.iter().map(String::as_str))?;
    println!("\n| Engine | Seconds to the first row |\n|---|---|");
    workers.iter().for_each(|worker| println!("| {} | {:.2} |", worker.name, worker.start_up));
    for (title, texts, gold) in &works {
        let job = Job { texts: texts.clone(), steps: 0 };
        arguments.compare(title, &mut workers, &job, gold.as_deref())?;
    }
    workers.clear();
    // Only textassay's own engines drop out the same values, so its f32 is what a GPU's losses are
    // compared with.
    let on_gpu = engines.iter().any(|engine| is_on_gpu(engine));
    let trains = |engine: &&str| match on_gpu {
        true => is_on_gpu(engine) && *engine != "pytorch-f32-gpu",
        false => {
            engine.starts_with("pytorch") || ["textassay-f32", "textassay-auto"].contains(engine)
        }
    };
    let trainers = engines.iter().map(String::as_str).filter(trains);
    let trainers = Vec::from_iter(on_gpu.then_some("textassay-f32").into_iter().chain(trainers));
    if arguments.steps == 0
        || trainers.is_empty()
        || Kind::of(&arguments.model)? != Kind::Classifier
    {
        return Ok(());
    }
    workers = arguments.start(trainers.into_iter())?;
    let job = Job { texts: batch, steps: arguments.steps };
    arguments.compare(&format!("Training, {ROWS} × {LENGTH}"), &mut workers, &job, None)?;
    // Real rows differ in length. They would take a CPU too long.
    for (path, (_, texts, _)) in arguments.corpora.iter().zip(works).filter(|_| on_gpu) {
        let job = Job { texts: texts.iter().cycle().take(ROWS).cloned().collect(), ..job };
        let title = format!("Training, {ROWS} rows of {}", path.display());
        arguments.measure(&title, &mut workers[1..], &job, None)?;
    }
    Ok(())
}

impl Arguments {
    fn threads(&self) -> Result<usize> {
        Ok(self.threads.map_or_else(std::thread::available_parallelism, Ok)?.get())
    }

    fn engines(&self, device: Device) -> Result<Vec<String>> {
        let all = match device {
            _ if !self.engines.is_empty() => return Ok(self.engines.clone()),
            Device::Cuda => {
                "pytorch-f32-gpu pytorch-bf16-gpu textassay-f32-cuda textassay-auto-cuda"
            }
            Device::Wgpu => {
                "pytorch-f32-gpu pytorch-bf16-gpu textassay-f32-wgpu textassay-auto-wgpu"
            }
            Device::Auto | Device::Cpu => match Kind::of(&self.model)? {
                Kind::Classifier => FOR_CLASSIFIERS,
                Kind::Encoder => FOR_ENCODERS,
                Kind::Prompted => FOR_T5,
            },
        };
        Ok(all.split(' ').map(String::from).collect())
    }

    fn command(&self, engine: &str) -> Result<Command> {
        let parts: Vec<_> = engine.split('-').chain(["cpu"]).collect();
        let [runtime, precision, device, ..] = parts[..] else {
            bail!("`{engine}` is not an engine; some are: {FOR_CLASSIFIERS}");
        };
        let this = std::env::current_exe()?;
        let mut command = Command::new(if runtime == "textassay" { &this } else { &self.python });
        if runtime == "textassay" {
            command.args(["--serve", precision]).args(self.avx2.then_some("--avx2"));
        } else {
            // The script is part of this program, which may be copied to another machine.
            command.args(["-c", include_str!("../../peers/worker.py")]);
            command.args(["--kind", Kind::of(&self.model)?.name()]);
            command.args([runtime, precision, "--cache"]).arg(this.with_file_name("peers-models"));
        }
        command.args(["--model", &self.model, "--device", device]);
        command.envs(avx2::FOR_PEERS.into_iter().filter(|_| self.avx2));
        command.env("RAYON_NUM_THREADS", self.threads()?.to_string());
        Ok(command)
    }

    fn start<'a>(&self, engines: impl Iterator<Item = &'a str>) -> Result<Vec<Worker>> {
        engines.map(|engine| Worker::start(engine, self.command(engine)?)).collect()
    }

    fn measure(
        &self,
        title: &str,
        workers: &mut [Worker],
        job: &Job,
        gold: Option<&[usize]>,
    ) -> Result<Vec<Measured>> {
        let blank = |worker: &Worker| Measured {
            name: worker.name.clone(),
            rounds: Vec::new(),
            peak_megabytes: None,
        };
        let mut engines: Vec<_> = workers.iter().map(blank).collect();
        let on_gpu = workers.iter().any(|worker| is_on_gpu(&worker.name));
        for round in 0..self.rounds {
            for (worker, engine) in workers.iter_mut().zip(&mut engines) {
                // In a GPU's benchmark, f32 is slow and is there for its numbers.
                if round > 0 && on_gpu && engine.name.contains("-f32") {
                    continue;
                }
                engine.rounds.push(worker.ask(job)?);
                engine.peak_megabytes = worker.peak_megabytes();
            }
        }
        table::print(title, &engines, job.steps == 0, gold);
        Ok(engines)
    }

    /// Measures, and fails if a GPU's numbers are far from the first engine's.
    fn compare(
        &self,
        title: &str,
        workers: &mut [Worker],
        job: &Job,
        gold: Option<&[usize]>,
    ) -> Result<()> {
        let engines = self.measure(title, workers, job, gold)?;
        let peer = engines.iter().find(|engine| engine.name == "pytorch-bf16-gpu");
        // Where half precision costs PyTorch more than the tolerance, the model is to blame. Its losses
        // tell nothing, since it drops out other values.
        let peers = peer.filter(|_| job.steps == 0).map_or(0.0, |it| it.worst_error(&engines[0]));
        for (gpu, tolerance) in
            [("textassay-f32-", F32_TOLERANCE), ("textassay-auto-", HALF_TOLERANCE.max(peers))]
        {
            for engine in engines.iter().filter(|engine| engine.name.starts_with(gpu)) {
                let (error, reference) = (engine.worst_error(&engines[0]), &engines[0].name);
                println!("\n{} is within {error:.1e} of {reference}", engine.name);
                ensure!(
                    error <= tolerance,
                    "that is more than {tolerance}: do not use this device"
                );
            }
        }
        Ok(())
    }
}

fn is_on_gpu(engine: &str) -> bool {
    engine.matches('-').count() == 2
}

fn outline(model: &str, folder: &Path) -> Result<()> {
    let files = context(Device::Cpu).model_files(model)?;
    for name in OUTLINE {
        if let Some(path) = files.find(&[name])? {
            std::fs::create_dir_all(folder.join(name).parent().unwrap_or(folder))?;
            std::fs::copy(path, folder.join(name))?;
        }
    }
    Ok(())
}

/// The variant of an enum, by the name that serde gives it.
fn named<T: DeserializeOwned>(name: &str) -> Result<T> {
    Ok(serde_json::from_value(name.into())?)
}

/// About `bytes` of a corpus's texts, with their classes if every one has a label of the model's.
fn sample(
    path: &Path,
    bytes: usize,
    classes: Option<&Classes>,
) -> Result<(Vec<String>, Option<Vec<usize>>)> {
    let file = std::fs::read_to_string(path)?;
    let mut rows =
        serde_json::Deserializer::from_str(&file).into_iter().collect::<Result<Vec<Value>, _>>()?;
    rows.shuffle(&mut generator(0));
    let (mut texts, mut gold, mut size) = (Vec::new(), Vec::new(), 0);
    for row in &rows {
        let text = row["text"].as_str().context("a row has no `text`")?;
        texts.push(text.to_owned());
        gold.push(row["gold"].as_str().and_then(|label| classes?.find(label)));
        size += text.len();
        if size >= bytes {
            break;
        }
    }
    ensure!(!texts.is_empty(), "it has no rows");
    Ok((texts, gold.into_iter().collect()))
}
