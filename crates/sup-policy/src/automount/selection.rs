//! The mounts that one host takes, and why it leaves out the others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use sup_io::text::{Printable, counted, some_of};
use sup_model::tables::automount::{Content, Mount, MountPath};

use super::allowed::{Allowance, Allowed};

const MOST_WARNINGS: usize = 20;

/// What a host has against a mount point.
pub enum Veto {
    /// It is this folder, which the system depends on or a user could redirect.
    Unsafe(PathBuf),
    /// It completes "since …", and ends in a remedy.
    Other(String),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Folder(String),
    Needs(String),
    Without(&'static str),
    Other(String),
}

pub struct Selection {
    /// With the options that they get here.
    pub mounts: Vec<Mount>,
    reasons: BTreeMap<Reason, Vec<String>>,
}

impl Selection {
    /// `vetoes` is asked about each path that is in no map.
    pub fn of(
        rows: Vec<Mount>,
        allowed: &[Allowance],
        vetoes: impl Fn(&MountPath) -> Vec<Veto>,
    ) -> Self {
        let allowed = Allowed(allowed);
        let (mut mounts, mut reasons) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let (mut maps, mut left_out) = (BTreeSet::<String>::new(), BTreeSet::<String>::new());
        for mut row in rows {
            let name = row.path.to_string();
            if row.path.and_above().any(|it| left_out.contains(it)) {
                continue;
            }
            let is_top = !maps.contains(row.path.split().0);
            let vetoes = if is_top {
                vetoes(&row.path)
            } else {
                Vec::new()
            };
            let veto = vetoes.into_iter().find_map(|veto| match veto {
                Veto::Unsafe(folder) if allowed.covers(&folder) => None,
                Veto::Unsafe(folder) => Some(Reason::Folder(folder.display().to_string())),
                Veto::Other(why) => Some(Reason::Other(why)),
            });
            if let Some(reason) = veto.or_else(|| allowed.lacks(&row.content).map(Reason::Needs)) {
                reasons.entry(reason).or_default().push(name.clone());
                left_out.insert(name);
                continue;
            }
            let mut taken = BTreeSet::new();
            match &mut row.content {
                Content::Map => _ = maps.insert(name.clone()),
                Content::Entry(entry) => {
                    taken.extend(entry.options_mut().flat_map(|it| allowed.harden(it)))
                }
                Content::Outside(_, options) => taken.extend(allowed.harden(options)),
            }
            for word in taken {
                (reasons.entry(Reason::Without(word)).or_default()).push(name.clone());
            }
            mounts.push(row);
        }
        Self { mounts, reasons }
    }

    /// About the paths that pass. `section` is where this host's `automount_allow` is.
    pub fn warnings(&self, section: &str, is_meant: impl Fn(&str) -> bool) -> Vec<String> {
        let allow = |word: &str| {
            let word = Printable(word);
            format!(
                "Only if the directory's admins may have root here, add \"{word}\" to {section} automount_allow"
            )
        };
        let all = self.reasons.iter().filter_map(|(reason, paths)| {
            let paths = Vec::from_iter(paths.iter().filter(|it| is_meant(it)));
            let mounts = format!("{} ({})", counted(paths.len(), "mount"), some_of(&paths));
            (!paths.is_empty()).then(|| match reason {
                Reason::Folder(folder) => format!(
                    "SUP leaves out {mounts}, since {} is, holds or lies in a folder that the system needs or that a user can change. {}",
                    Printable(folder),
                    allow(folder)
                ),
                Reason::Needs(word) => format!("SUP leaves out {mounts}, since the site has not allowed `{word}`. {}", allow(word)),
                Reason::Without(word) => format!("SUP puts no{word} in place of {word} for {mounts}. {}", allow(word)),
                Reason::Other(why) => format!("SUP leaves out {mounts}, since {why}"),
            })
        });
        let mut all = Vec::from_iter(all);
        if all.len() > MOST_WARNINGS {
            let more = all.split_off(MOST_WARNINGS).len();
            all.push(format!(
                "mounts are left out or changed for {}. `sup-builder explain PATH` gives each",
                counted(more, "more reason")
            ));
        }
        all
    }
}
