//! A folder or a zip archive as one corpus: of shards, or of documents.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;
use zip::ZipArchive;

use crate::MAX_UNPACKED_BYTES;
use crate::compression::Compression;
use crate::formats::documents::Documents;
use crate::formats::{self, Format, Opened, ReadOptions};
use crate::source::Source;

/// A file, and its path from the top of its folder or archive.
pub(crate) type Member = (PathBuf, Source);

/// The files and folders that programs leave beside the data.
const LITTER: &str = "dataset_info.json dataset_infos.json dataset_dict.json _success _metadata \
    _common_metadata __macosx thumbs.db desktop.ini";
/// The usual names of a data set's splits.
const SPLITS: [&str; 5] = ["train", "validation", "valid", "dev", "test"];

/// Whether a file or folder is passed over, at any depth.
fn is_beside(name: &str) -> bool {
    let is_litter = LITTER.split(' ').any(|litter| litter.eq_ignore_ascii_case(name));
    // Office keeps a lock of the second form beside an open workbook.
    name.starts_with('.') || name.starts_with("~$") || is_litter
}

/// Whether a file at the top is a note about the others.
fn is_note((path, _): &Member) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let stem = name.strip_suffix(".md").or(name.strip_suffix(".txt")).unwrap_or(&name);
    ["readme", "license", "licence"].contains(&stem)
}

/// The tables at a path, which is a file, a folder, or `-` for standard input.
pub(crate) fn open(path: &Path, options: &ReadOptions) -> Result<Vec<Opened>> {
    if path == Path::new("-") || !path.is_dir() {
        return formats::open(Source::open(path)?, options);
    }
    let name = path.display().to_string();
    let entries = WalkDir::new(path).min_depth(1).follow_links(true).into_iter();
    let mut members = Vec::new();
    for entry in entries.filter_entry(|entry| !is_beside(&entry.file_name().to_string_lossy())) {
        let entry = entry.with_context(|| format!("cannot read {name}"))?;
        if entry.file_type().is_file() {
            members
                .push((entry.path().strip_prefix(path)?.to_owned(), Source::open(entry.path())?));
        }
    }
    members.retain(|member| !is_note(member));
    of_members(&name, members, options)
}

/// The tables in a zip archive; `None` if it is a workbook or another office document.
pub(crate) fn open_archive(source: &Source, options: &ReadOptions) -> Result<Option<Vec<Opened>>> {
    let packed = source.unpacked(MAX_UNPACKED_BYTES).with_context(|| source.cannot_read())?;
    let archive = ZipArchive::new(BufReader::new(packed.raw(0)?));
    let mut archive =
        archive.with_context(|| format!("{} is not a whole zip archive", source.name))?;
    if ["[Content_Types].xml", "mimetype"].iter().any(|name| archive.index_for_name(name).is_some())
    {
        return Ok(None);
    }
    let too_large = format!("it unpacks to more than {} GiB; unpack it", MAX_UNPACKED_BYTES >> 30);
    let mut ranges = Vec::new();
    // All files go end to end into one that has no name, so no name of theirs reaches the disk.
    let unpacked = source.derive(|spool| {
        ensure!(archive.decompressed_size().unwrap_or(0) <= MAX_UNPACKED_BYTES.into(), "{too_large}");
        let mut end = 0;
        for index in 0..archive.len() {
            let file = archive.by_index(index)?;
            let path = PathBuf::from(file.name().replace('\\', "/"));
            let is_passed_over = |part| matches!(part, Component::Normal(name) if is_beside(&name.to_string_lossy()));
            if file.is_file() && !path.components().any(is_passed_over) {
                let start = end;
                end += io::copy(&mut file.take(MAX_UNPACKED_BYTES + 1 - start), spool)?;
                ensure!(end <= MAX_UNPACKED_BYTES, "{too_large}");
                ranges.push((path, start..end));
            }
        }
        Ok(())
    });
    let unpacked = unpacked.with_context(|| source.cannot_read())?;
    let member = |(path, range): (PathBuf, _)| (path.clone(), unpacked.member(&path, range));
    let mut members: Vec<Member> = ranges.into_iter().map(member).collect();
    // An archive of a folder has that folder's name before every path.
    let top = members
        .first()
        .and_then(|(path, _)| Some(PathBuf::from(path.components().next()?.as_os_str())));
    if top.is_some_and(|top| members.iter().all(|(path, _)| path.starts_with(&top) && *path != top))
    {
        members.iter_mut().for_each(|(path, _)| *path = path.components().skip(1).collect());
    }
    members.retain(|member| !is_note(member));
    if let [(_, only)] = &members[..] {
        return formats::open_member(only.clone(), options).map(Some);
    }
    of_members(&source.name, members, options).map(Some)
}

fn of_members(name: &str, mut members: Vec<Member>, options: &ReadOptions) -> Result<Vec<Opened>> {
    members.sort_by_cached_key(|(path, _)| in_natural_order(path));
    keep_saved_dataset(name, &mut members)?;
    let is_shard = |(path, _): &&Member| match options.format {
        Some(format) => format != Format::Text,
        None => {
            let extension = Compression::of_name(path).1;
            matches!(&*extension, "arrow" | "arrows" | "feather" | "ipc")
                || Format::of_extension(&extension).is_some_and(|format| format != Format::Text)
        }
    };
    match (members.iter().find(is_shard), members.iter().find(|member| !is_shard(member))) {
        (None, None) => bail!("there are no files to read in {name}"),
        (Some((table, _)), Some((other, _))) => bail!(
            "{name} has both tables, such as {}, and other files, such as {}; name the tables, or \
             pass `format=txt` if every file is one text",
            table.display(),
            other.display()
        ),
        (Some(_), None) => {
            check_shards(name, &members)?;
            let opened =
                members.into_iter().map(|(_, source)| formats::open_member(source, options));
            Ok(opened.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        }
        (None, Some((first, _))) => {
            ensure!(
                options.format.is_some() || !look_like_shards(&members, options),
                "the files in {name}, such as {}, look like tables; name their `format=`, or pass \
                 `format=txt` if every file is one text",
                first.display()
            );
            Ok(vec![(Source::in_memory(name), Box::new(Documents::new(members, options)))])
        }
    }
}

/// Whether the first few files, whose names tell nothing, are tables with the same columns.
fn look_like_shards(members: &[Member], options: &ReadOptions) -> bool {
    let headings = |(_, source): &Member| {
        let (_, input) = formats::open_member(source.clone(), options).ok()?.pop()?;
        (input.format() != Format::Text).then(|| input.headings().to_vec())
    };
    let first = headings(&members[0]);
    first.is_some() && members.iter().skip(1).take(2).all(|member| headings(member) == first)
}

/// Refuses shards whose paths say something that their rows do not.
fn check_shards(name: &str, members: &[Member]) -> Result<()> {
    let mut splits = BTreeSet::new();
    for (path, _) in members {
        let folders = path.parent().into_iter().flatten().filter_map(|folder| folder.to_str());
        if let Some((column, _)) = folders.filter_map(|folder| folder.split_once('=')).next() {
            bail!(
                "{name} is partitioned by `{column}`, which only the names of its folders hold; \
                 save it as a column, or name the files to read them without it"
            );
        }
        let path = path.to_string_lossy().to_lowercase();
        let mut words = path.split(|c: char| !c.is_alphabetic());
        splits.extend(words.find_map(|word| SPLITS.into_iter().find(|&split| split == word)));
    }
    let splits = Vec::from_iter(splits);
    ensure!(
        splits.len() < 2,
        "{name} has the splits {}; name the files that you want",
        splits.join(", ")
    );
    Ok(())
}

/// A key by which `part-2` comes before `part-10`.
fn in_natural_order(path: &Path) -> (String, PathBuf) {
    let (text, mut key) = (path.to_string_lossy(), String::new());
    for run in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.push('0');
            key.push(char::from(run.len().min(100) as u8));
        }
        key.push_str(&String::from_utf8_lossy(run));
    }
    (key, path.to_owned())
}

/// Of a data set that Hugging Face's `save_to_disk` wrote, keeps the files that it lists. The others
/// are caches of its transformations.
fn keep_saved_dataset(name: &str, members: &mut Vec<Member>) -> Result<()> {
    let mut splits = Vec::new();
    for (path, source) in members.iter().filter(|(path, _)| path.ends_with("state.json")) {
        let state = serde_json::from_reader::<_, serde_json::Value>(source.bytes()?.take(16 << 20));
        if let Some(files) = state.unwrap_or_default()["_data_files"].as_array() {
            let folder = path.parent().unwrap_or(path);
            let files =
                files.iter().filter_map(|file| Some(folder.join(file["filename"].as_str()?)));
            splits.push((folder.display().to_string(), Vec::from_iter(files)));
        }
    }
    match &splits[..] {
        [] => {}
        [(_, files)] => {
            let member = |file: &PathBuf| {
                let found = members.iter().find(|(path, _)| path == file).cloned();
                found.with_context(|| {
                    format!("{name} lacks {}, which its state.json lists", file.display())
                })
            };
            *members = files.iter().map(member).collect::<Result<_>>()?;
        }
        _ => {
            let names = Vec::from_iter(splits.iter().map(|(folder, _)| folder.as_str()));
            bail!(
                "{name} has the splits {}; name the folder of each that you want",
                names.join(", ")
            );
        }
    }
    Ok(())
}
