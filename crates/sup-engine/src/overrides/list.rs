//! Changes to the list of overrides.

use sup_io::text::Printable;
use sup_model::directory::Directory;
use sup_model::overrides::{Effect, Event, Override, Overrides};
use sup_policy::audit::{Cause, RunLog};
use sup_policy::overrides::{following, namesakes};
use sup_store::{Store, StoreError, Writer};
use tracing::warn;

use crate::audit::run_log;
use crate::host::now;
use crate::settings::Settings;

/// The one way in which the list changes, so that every change is logged.
pub fn replace(
    old: &Overrides,
    new: &Overrides,
    by: Cause,
    store: &Store,
    writer: &Writer,
) -> Result<(), StoreError> {
    if old == new {
        return Ok(());
    }
    writer.save_overrides(new)?;
    writer.log(&RunLog {
        overrides: new.changes_since(old, now()),
        ..run_log(by, store)
    });
    Ok(())
}

/// A command is on record even if it leaves the list as it was.
pub fn log_if_idle(
    [old, new]: [&Overrides; 2],
    (name, changed): (&str, Option<&Override>),
    by: Cause,
    store: &Store,
    writer: &Writer,
) {
    if new.changes_since(old, now()).is_empty() {
        let remark = || format!("there was nothing to lift for {}", Printable(name));
        writer.log(&RunLog {
            overrides: Vec::from_iter(changed.map(|it| (Event::Placed, it))),
            remarks: Vec::from_iter(changed.is_none().then(remark)),
            subject: name,
            ..run_log(by, store)
        });
    }
}

/// The list that goes with a directory, if the guard approves that.
pub fn after_read(list: &Overrides, directory: &Directory, settings: &Settings) -> Overrides {
    let kept = list
        .iter()
        .filter(|it| it.holds_at(now()))
        .filter_map(|it| {
            // A node that turns to a source of its own keeps its publisher's locks, and can lift them.
            let is_inherited = it.is_inherited && settings.is_admitted_elsewhere;
            let is_kept = match it.effect {
                Effect::Lock { .. } => true,
                Effect::Disabled => is_inherited,
                Effect::Grant { .. } => is_inherited == it.is_inherited,
            };
            is_kept.then(|| Override {
                is_inherited,
                ..it.clone()
            })
        });
    let list = following(&kept.collect(), directory, settings.identity());
    for user in namesakes(&list, directory) {
        let (name, uid) = (user.name.as_str(), user.uid);
        warn!(
            "{name} (uid {uid}) has the name of a locked person who has left, but counts as somebody \
             else and is not locked. If they are the same, lock them again"
        );
    }
    list
}
