//! Subordinate ids in `doctor` and `explain`.

use std::ops::RangeInclusive;
use std::path::Path;

use sup_engine::{Checks, TargetError};
use sup_io::subprocess::find;
use sup_io::text;
use sup_model::generation::View;
use sup_model::tables::Table;
use sup_model::tables::subids::{SubidRange, overlap};
use sup_policy::local_subids::as_in_c;

use super::file::SubidFile;
use super::wanted::{FIELDS, Wanted};
use crate::setup::nsswitch::{self, Line};

/// What shadow's tools ask in place of the files.
pub(super) fn other_service() -> Option<String> {
    let text = text::read(Path::new(nsswitch::FILE)).ok()?;
    let service = Line::find(&text, "subid")?.services.first()?.name;
    (service != "files").then(|| service.into())
}

/// What a dry run does not show.
pub fn check(view: &View<'_>, checks: &mut Checks) -> Result<(), TargetError> {
    let ranges = view.tables().rows::<SubidRange>()?;
    if !ranges.iter().any(|it| it.is_in_force) {
        checks.warning(
            "[node] subids is on, but nobody has a range",
            "On the host that reads the source, check [accounts] subid_pool and subid_groups, or [source] subid_base",
        );
    }
    if find("newuidmap").is_none() {
        checks.warning(
            "newuidmap is not installed, so nobody can use a range",
            "Install uidmap, or shadow-utils",
        );
    }
    let definitions = text::read(Path::new("/etc/login.defs")).unwrap_or_default();
    for (field, key) in FIELDS.into_iter().zip(["SUB_UID", "SUB_GID"]) {
        let ids = given_by_useradd(&definitions, key);
        let is_met = |it: &&SubidRange| {
            ids.as_ref()
                .is_some_and(|ids| overlap(ids, &it.span(field).ids()))
        };
        if let Some(range) = ranges.iter().find(is_met) {
            checks.warning(
                format_args!("useradd may give a local account the ids of SUP's range {range}, while its owner has no line here"),
                format_args!("In /etc/login.defs, set {key}_MIN and {key}_MAX clear of SUP's ranges, or {key}_COUNT to 0"),
            );
        }
    }
    Ok(())
}

fn given_by_useradd(definitions: &str, key: &str) -> Option<RangeInclusive<u32>> {
    let value = |ending: &str, usual: u32| {
        let values = text::content_lines(definitions).filter_map(|(_, line)| {
            let (name, value) = line.split_once(char::is_whitespace)?;
            (name.strip_prefix(key) == Some(ending))
                .then(|| as_in_c(value.trim().trim_matches('"')))?
        });
        values
            .last()
            .map_or(usual, |it| u32::try_from(it).unwrap_or(u32::MAX))
    };
    (value("_COUNT", 65_536) > 0).then(|| value("_MIN", 100_000)..=value("_MAX", 600_100_000))
}

pub fn explain(name: &str, view: &View<'_>, is_on: bool) -> Result<Vec<String>, TargetError> {
    if !is_on && view.tables().encoded(Table::Subids).is_empty() {
        return Ok(Vec::new());
    }
    let wanted = Wanted::of(view, &SubidFile::both()?)?;
    let theirs = wanted
        .ranges
        .iter()
        .enumerate()
        .filter(|it| it.1.name == name);
    let mut lines = Vec::from_iter(theirs.map(|(place, range)| {
        let state = match (wanted.clashes.get(&place), &wanted.owners[place]) {
            _ if !range.is_in_force => format!("only reserved, for uid {}", range.uid),
            _ if !is_on => "not given here, since [node] subids is off or not set up".into(),
            (_, None) => "not given here, where they are parked or absent".into(),
            (Some(what), _) => format!("withheld here, since they overlap {what}"),
            (None, Some(_)) => "given here".into(),
        };
        format!(
            "subordinate ids {range}, from the {}: {state}",
            range.origin()
        )
    }));
    if lines.is_empty() {
        lines.push("no subordinate ids. The pool has them for active members of [accounts] subid_groups, until it is full".into());
    }
    Ok(lines)
}
