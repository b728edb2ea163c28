//! Lists the files in `recipes/`, so that a built-in recipe is a file and nothing else.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=recipes");
    let mut entries = Vec::new();
    for entry in fs::read_dir("recipes")? {
        if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".toml") {
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/recipes/{name}.toml")"#);
            entries.push(format!("({name:?}, include_str!({path})),"));
        }
    }
    entries.sort();
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("recipes.rs"), format!("&[{}]", entries.concat()))
}
