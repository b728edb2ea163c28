//! A funnel as files: `funnel.json`, the meta-classifier's head, and a folder for each member.
//!
//! The folders are named by number, so nothing that is read here can lead to another path.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use textassay_core::{Context, ErrorContext, Result, Start, ensure};
use textassay_disk::CONFIG_LIMIT;
use textassay_linear::Head;

use crate::Tiers;
use crate::member::{Calibration, Member};
use crate::meta::Meta;
use crate::odds::Odds;
use crate::options::{Design, FunnelOptions, MOST_VIEWS};
use crate::trust::Trust;
use crate::view::View;

const FORMAT: u32 = 1;
const FILE: &str = "funnel.json";

/// The one field that every format has.
#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct FunnelFile {
    format: u32,
    odds: Odds,
    trust: Trust,
    weights: Vec<f32>,
    views: Vec<ViewFile>,
}

#[derive(Serialize, Deserialize)]
struct ViewFile {
    design: Design,
    common: Calibration,
    own: BTreeMap<String, Calibration>,
}

/// Member 0 is the common one, and the languages' follow in order.
fn member_folder(folder: &Path, view: usize, member: usize) -> PathBuf {
    folder.join(format!("view-{view}-{member}"))
}

pub fn save(Tiers { views, trust, meta, odds }: &Tiers, folder: &Path) -> Result<()> {
    let mut file = FunnelFile {
        format: FORMAT,
        odds: *odds,
        trust: trust.clone(),
        weights: meta.weights.clone(),
        views: Vec::new(),
    };
    for (number, View { design, common, own }) in views.iter().enumerate() {
        for (at, member) in [common].into_iter().chain(own.values()).enumerate() {
            let path = member_folder(folder, number, at);
            fs::create_dir(&path).with_context(|| format!("cannot make {}", path.display()))?;
            member.backbone.save(&path)?;
        }
        let own = own.iter().map(|(language, own)| (language.clone(), own.calibration.clone()));
        let (design, common) = (design.clone(), common.calibration.clone());
        file.views.push(ViewFile { design, common, own: own.collect() });
    }
    meta.head.save(folder)?;
    let path = folder.join(FILE);
    let json = serde_json::to_vec(&file)?;
    ensure!(
        json.len() as u64 <= CONFIG_LIMIT,
        "the funnel has too many languages and classes to be opened again; raise `min_language_rows`"
    );
    fs::write(&path, json).with_context(|| format!("cannot write {}", path.display()))
}

pub fn load(folder: &Path, options: &FunnelOptions, context: &Context) -> Result<Tiers> {
    let path = folder.join(FILE);
    let damaged = || format!("{} is damaged (copy or train the model again)", path.display());
    let json = textassay_disk::read(&path, CONFIG_LIMIT)?;
    let Version { format } = serde_json::from_slice(&json).with_context(damaged)?;
    ensure!(
        format == FORMAT,
        "{} has format {format}, and this release reads {FORMAT}; upgrade textassay",
        path.display()
    );
    let file: FunnelFile = serde_json::from_slice(&json).with_context(damaged)?;
    let head = Head::load(folder)?;
    file.check(&head).with_context(damaged)?;

    let load_view = |(number, ViewFile { design, common, own }): (usize, ViewFile)| {
        let design = options.adjust(design, context)?;
        let member = |at: usize, calibration| {
            let path = member_folder(folder, number, at);
            // Links could make one large member load any number of times, or lead in a circle.
            let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
            ensure!(is_folder, "{} is missing, or is not a folder of its own", path.display());
            let backbone = design.build(&Start::Saved(path.clone()), context)?;
            ensure!(backbone.classes() == head.classes(), "{} has other classes", path.display());
            Ok(Member { backbone, calibration })
        };
        let common = member(0, common).with_context(|| design.label())?;
        let own = (1..).zip(own).map(|(at, (language, own))| Ok((language, member(at, own)?)));
        let own = own.collect::<Result<_>>().with_context(|| design.label())?;
        Ok(View { design, common, own })
    };
    let views = file.views.into_iter().enumerate().map(load_view).collect::<Result<_>>()?;
    Ok(Tiers {
        views,
        trust: file.trust,
        meta: Meta { head, weights: file.weights },
        odds: file.odds,
    })
}

impl FunnelFile {
    fn check(&self, head: &Head) -> Result<()> {
        let (views, classes) = (self.views.len(), head.classes().len());
        ensure!(views <= MOST_VIEWS, "it has {views} views");
        ensure!(
            self.weights.len() == views + 1 && head.features() == views * classes,
            "its meta-classifier does not fit {views} views"
        );
        self.trust.check(classes)?;
        let mut members =
            self.views.iter().flat_map(|view| view.own.values().chain([&view.common]));
        members.try_for_each(|calibration| calibration.check(classes))
    }
}
