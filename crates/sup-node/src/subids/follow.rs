//! Brings both files in line with a cache.

use sup_engine::{TargetError, TargetReport};
use sup_io::text::{Printable, counted};
use sup_model::generation::View;
use sup_policy::local_subids::FILES;
use sup_store::Store;

use super::audit;
use super::file::SubidFile;
use super::lock::Lock;
use super::wanted::{FIELDS, Wanted};

/// Without a `view`, SUP's lines are taken out.
pub fn follow(
    view: Option<&View<'_>>,
    store: &Store,
    is_dry_run: bool,
    report: &mut TargetReport,
) -> Result<(), TargetError> {
    let plan = || -> Result<_, TargetError> {
        let files = SubidFile::both()?;
        let wanted = view
            .map(|it| Wanted::of(it, &files))
            .transpose()?
            .unwrap_or_default();
        let mut steps = Vec::new();
        for (file, field) in files.iter().zip(FIELDS) {
            let lines = wanted.lines(field);
            let edits = file.edits(&lines, store)?;
            let change = match lines.lines().count() {
                0 => format!("take SUP's ranges out of {}", file.path),
                count => format!("write {}, with {}", file.path, counted(count, "range")),
            };
            steps.extend((!edits.is_empty()).then_some((edits, change)));
        }
        Ok((wanted, steps))
    };
    let (wanted, mut steps) = plan()?;
    warn(&wanted, report);
    let mut _locks = None;
    if !is_dry_run && !steps.is_empty() {
        _locks = Some(Lock::take(FILES)?);
        // They may have changed meanwhile.
        steps = plan()?.1;
    }
    for (edits, change) in steps {
        edits
            .iter()
            .filter(|_| !is_dry_run)
            .try_for_each(|it| it.make())?;
        report.changes.push(change);
    }
    Ok(())
}

fn warn(wanted: &Wanted, report: &mut TargetReport) {
    if let Some((&place, what)) = wanted.clashes.first_key_value() {
        let (range, more) = (&wanted.ranges[place], wanted.clashes.len() - 1);
        let others = match more {
            0 => String::new(),
            _ => format!(", and the same goes for {}", counted(more, "more range")),
        };
        report.caution(format!(
            "the subordinate ids {range} of {} overlap {what}, so this host withholds them{others}. \
             Move the local one, which can reach the files that bear those ids",
            Printable(&range.name),
        ));
    }
    if let Some(service) = wanted.ranges.first().and_then(|_| audit::other_service()) {
        report.caution(format!(
            "nsswitch.conf has `subid: {}`, so newuidmap and Podman do not read SUP's ranges. \
             Take that line out, or make it `subid: files`",
            Printable(&service),
        ));
    }
}
