//! Builds with CUDA in, which need neither a GPU nor the toolkit.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{binary, cargo, root, run};

/// The models whose configurations and tokenizers are packed, under the names that the script knows.
const MODELS: [(&str, &str); 3] = [
    ("distilbert", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
    ("minilm", "sentence-transformers/all-MiniLM-L6-v2"),
    ("flan-t5", "google/flan-t5-base"),
];

/// Builds a program for CUDA 13 without the LLVM that CubeCL's build would download.
///
/// Kernels are compiled by NVRTC, so LLVM is never called. Its build scripts skip it on docs.rs, and
/// GNU ld can leave its functions out.
fn build(package: &str, program: &str, features: &str, profile: &str) -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "this build works only on Linux");
    let mut build = cargo("rustc");
    build.env("DOCS_RS", "1").env("CUDARC_CUDA_VERSION", "13000");
    build.args(["--package", package, "--bin", program, "--features", features]);
    build.args(["--profile", profile, "--", "-Cstrip=symbols", "-Clink-arg=-fuse-ld=bfd"]);
    run(build.arg("-Clink-arg=-Wl,--unresolved-symbols=ignore-in-object-files"))?;
    Ok(binary(profile)?.with_file_name(program))
}

#[derive(clap::Args)]
pub struct CheckCuda {
    /// Optimise, so that target/release/textassay is fit for use
    #[arg(long)]
    release: bool,
}

impl CheckCuda {
    pub fn run(self) -> Result<()> {
        let profile = if self.release { "release" } else { "quick" };
        run(Command::new(build("textassay", "textassay", "cuda", profile)?).arg("list"))
    }
}

#[derive(clap::Args)]
pub struct Pack {
    /// JSON Lines files with a `text` [default: the script makes up short and long rows]
    corpora: Vec<PathBuf>,
}

impl Pack {
    pub fn run(self) -> Result<()> {
        let peers = build("textassay-benches", "peers", "cuda,wgpu", "release")?;
        let staging = tempfile::tempdir()?;
        let folder = staging.path().join("gpu-check");
        fs::create_dir(&folder)?;
        let add = |path: &Path, name: &Path| {
            ensure!(!folder.join(name).exists(), "two corpora are called {}", name.display());
            fs::copy(path, folder.join(name))
                .with_context(|| format!("cannot read {}", path.display()))
        };
        add(&peers, "peers".as_ref())?;
        add(&root().join("benches/peers/check_gpu.py"), "check_gpu.py".as_ref())?;
        for corpus in &self.corpora {
            add(
                corpus,
                &Path::new(corpus.file_name().unwrap_or_default()).with_extension("jsonl"),
            )?;
        }
        for (name, model) in MODELS {
            run(Command::new(&peers).args(["--model", model, "--outline"]).arg(folder.join(name)))?;
        }
        let (archive, mut tar) = (peers.with_file_name("gpu-check.tar.xz"), Command::new("tar"));
        run(tar.arg("-cJf").arg(&archive).arg("-C").arg(staging.path()).arg("gpu-check"))?;
        println!(
            "{} ({} MB)",
            archive.display(),
            fs::metadata(&archive)?.len().div_ceil(1_000_000)
        );
        println!(
            "Unpack it on a machine with a GPU and PyTorch, and run gpu-check/check_gpu.py with Python."
        );
        Ok(())
    }
}
