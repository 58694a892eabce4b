//! What a run says about the homes that it has visited.

use std::collections::BTreeMap;

use sup_engine::TargetReport;
use sup_io::text::{Printable, counted, some_of};

use super::home::Home;
use super::wanted::Stop;
use crate::homes::visit::{Sight, Visit};

/// Owners, by what is to be said of their homes.
#[derive(Default)]
pub struct Remarks {
    /// Any user can cause these, and no revoked key is at stake, so they do not fail the run.
    troubles: BTreeMap<String, Vec<String>>,
    pub silent: Vec<String>,
    pub with_block: Vec<String>,
    /// Their revoked keys lie in a folder that may never be seen again.
    pub watched: Vec<String>,
    /// They have lost a key, and may or may not have had a home for it.
    pub in_doubt: Vec<String>,
}

impl Remarks {
    pub fn warn(&self, report: &mut TargetReport) {
        for (trouble, owners) in &self.troubles {
            let owners = some_of(owners);
            let warning = format!("cannot keep the authorized_keys of {owners}: {trouble}");
            report.warnings.push(warning);
        }
        if !self.in_doubt.is_empty() {
            report.warnings.push(format!(
                "a revoked key of {} may be in a home that SUP has not seen. If there is one, mount \
                 it and sync",
                some_of(&self.in_doubt)
            ));
        }
        if !self.watched.is_empty() {
            report.caution(format!(
                "a revoked key of {} lies in a folder that stood in for their home, and goes if that \
                 comes back. If it never will, run `sup-builder state forget-home NAME`",
                some_of(&self.watched)
            ));
        }
    }

    pub fn add(
        &mut self,
        home: &Home,
        stop: &Stop,
        visit: Option<&Visit>,
        report: &mut TargetReport,
    ) {
        let (owner, path, written) = (&home.owner, Printable(&home.path), home.written());
        if visit.is_some_and(|it| it.has_made_home) {
            report.changes.push(format!("make the home {path}"));
        }
        if visit.is_some_and(|it| it.has_changed_file) {
            let action = match stop.lines.lines().count() {
                count if stop.is_current && visit.is_some_and(|it| it.trouble.is_none()) => {
                    format!("keep {} in", counted(count, "key"))
                }
                0 => "take SUP's keys out of".into(),
                _ => "take revoked keys out of".into(),
            };
            (report.changes).push(format!("{action} the authorized_keys of {owner}"));
        }
        if !written.is_subset(&stop.granted) {
            return report.not_revoked(owner, why_not_revoked(home, visit));
        }
        if !stop.is_current && written.is_empty() {
            return;
        }
        self.with_block.push(owner.clone());
        let Some(visit) = visit else {
            return self.silent.push(owner.clone());
        };
        let trouble = match (&visit.trouble, &visit.sight) {
            (Some(cause), _) => format!("{cause}. Let its owner replace that file"),
            (None, Sight::NoHome { .. }) if stop.is_current && !visit.has_made_home => {
                "there is no home. Make it, or set [node] homes".into()
            }
            _ => return,
        };
        self.troubles
            .entry(trouble)
            .or_default()
            .push(owner.clone());
    }
}

fn why_not_revoked(home: &Home, visit: Option<&Visit>) -> String {
    let (owner, path) = (Printable(&home.owner), Printable(&home.path));
    let way_out =
        format!("or, if it is gone for good, run `sup-builder state forget-home {owner}`");
    let away = match visit.map(|it| (&it.trouble, &it.sight)) {
        Some((Some(cause), Sight::Unreadable | Sight::Folder(_))) => {
            return format!(
                "a revoked key stays in the authorized_keys in {path}: {cause}. Mend that, or take the key out"
            );
        }
        None => "does not answer",
        Some((_, Sight::NoHome { .. })) => "is missing",
        Some(_) => "is not the folder that got it",
    };
    format!(
        "a revoked key may be in their home, since {path} {away}. Bring the home back {way_out}"
    )
}
