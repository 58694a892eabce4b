//! The file that holds the directory's sudo rules.

mod examine;
mod wanted;

use std::collections::BTreeSet;
use std::fs;

use sup_engine::{Live, TargetReport};
use sup_io::text::{counted, lossy};
use sup_model::findings;
use sup_policy::sudo_rules::{NOBODY, Written, rights};

use crate::error::NodeError;
use crate::settings::NodeSettings;
use crate::sudoers_file::{OF_RULES as FILE, name_those_left};

pub use examine::examine;
pub(crate) use examine::explain;

/// Switching `sudo_rules` off takes them away at once, without waiting for `setup`.
pub(crate) fn follow(
    settings: &NodeSettings,
    is_set_up: bool,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    let is_wanted = settings.switches.sudo_rules;
    if !(is_wanted && is_set_up || FILE.is_kept_by(live.store)) {
        return Ok(());
    }
    let mut wanted = Written::default();
    let outcome = match is_wanted {
        true => wanted::rules(settings, live).and_then(|it| {
            wanted = it;
            rewrite(&wanted, live, report)
        }),
        false => FILE.remove(live, report),
    };
    if outcome.is_err() && live.writer().is_some() {
        take_back(&wanted.text, live, report);
    }
    outcome
}

fn rewrite(wanted: &Written, live: Live<'_>, report: &mut TargetReport) -> Result<(), NodeError> {
    if FILE.replace(&wanted.text, NodeError::RulesRejected, live)? {
        let told = live.fetched().map_or(&[][..], |it| it.findings);
        let new = wanted::untold(wanted, told);
        report.warnings.extend(findings::warnings(&new));
        let rules = BTreeSet::from_iter(wanted.lines.iter().map(|it| &it.rule));
        let rules = counted(rules.len(), "sudo rule");
        report
            .changes
            .push(format!("write {}, with {rules}", FILE.0));
    }
    Ok(())
}

/// Those for whom the file says anything but what `wanted` does. A new line may be a denial, so a
/// gain counts too.
fn outdated(wanted: &str) -> BTreeSet<String> {
    let file = fs::read(FILE.0).unwrap_or_default();
    let (file, due) = (lossy(&file), rights(wanted));
    let held = rights(&file).into_iter();
    let outdated = held.filter(|(person, digest)| due.get(person) != Some(digest));
    outdated.map(|it| it.0.into()).collect()
}

/// Where the file cannot be replaced, they are struck out of its lists. All others keep their rules.
fn take_back(wanted: &str, live: Live<'_>, report: &mut TargetReport) {
    let people = outdated(wanted);
    let _ = FILE.edit_in_place(|text| {
        let lines = text.split_mut(|&byte| byte == b'\n');
        let lists = lines.filter(|it| it.starts_with(b"User_Alias "));
        for word in lists.flat_map(|it| it.split_mut(|byte| b", ".contains(byte))) {
            if people.contains(&*lossy(word))
                && let [first, rest @ ..] = word
            {
                *first = NOBODY;
                rest.fill(b' ');
            }
        }
    });
    let why = format!(
        "{} still gives them their former rules. Mend that, or remove the file",
        FILE.0
    );
    let mut uids = BTreeSet::new();
    for person in outdated(wanted) {
        match person.strip_prefix('#').and_then(|it| it.parse().ok()) {
            Some(uid) => _ = uids.insert(uid),
            None => report.not_revoked(&person, &why),
        }
    }
    name_those_left(uids, |_| why.clone(), live.store, report);
}
