//! Ending the processes of those who lost login or sudo.
//!
//! Who is due is written down before the cache is published, and struck off once their processes
//! are gone. So a run that dies in between leaves the rest to the next.

mod processes;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sup_cache::Grant;
use sup_engine::{Live, TargetError, TargetReport};
use sup_io::text::Printable;
use sup_model::findings::IdField;
use sup_policy::refusals::Deferral;
use sup_store::{Key, Transaction};

use crate::error::NodeError;
use crate::settings::NodeSettings;

/// By uid.
type Pending = BTreeMap<u32, Revocation>;

#[derive(PartialEq, Serialize, Deserialize)]
struct Revocation {
    name: String,
    had_sudo: bool,
    /// Their groups that went away as a whole, which a refusal may explain.
    lost_groups: Vec<String>,
    /// A refused record is no departure. It waits until it is mended, or turns out to be one.
    #[serde(rename = "excuse")]
    deferral: Option<Deferral>,
}

pub fn announce(settings: &NodeSettings, live: Live<'_>, transaction: &mut Transaction) {
    if settings.end_processes {
        let earlier = live.store.get(Key::Revocations).unwrap_or_default();
        transaction.set(Key::Revocations, &with_demotions(earlier, live));
    }
}

pub(super) fn follow(
    settings: &NodeSettings,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), TargetError> {
    let mut pending = Pending::new();
    if settings.end_processes {
        let earlier = live.store.get(Key::Revocations).unwrap_or_else(|error| {
            let lost = format!("an earlier revocation may be unfinished: {error}");
            report.warnings.push(lost);
            Pending::new()
        });
        pending = with_demotions(earlier, live);
    }
    if !pending.is_empty() {
        let local = sup_engine::local_accounts()?;
        pending.retain(|&uid, it| !local.has_id(IdField::Uid, uid) && !it.is_regained(uid, live));
        let due: Pending;
        (due, pending) = pending
            .into_iter()
            .partition(|(_, it)| it.deferral.is_none());
        report
            .warnings
            .extend(pending.values().filter_map(Revocation::why_waiting));
        end(&due, settings, live, report)?;
    }
    (live.writer()).map_or(Ok(()), |writer| Ok(writer.set(Key::Revocations, &pending)?))
}

fn end(
    due: &Pending,
    settings: &NodeSettings,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    let is_due = |uid| due.contains_key(&uid);
    let mut found = BTreeMap::<u32, Vec<String>>::new();
    if !due.is_empty() {
        processes::each(is_due, |process| {
            let listed = format!("{} ({})", process.pid, Printable(&process.name));
            found.entry(process.uid).or_default().push(listed);
            Ok(())
        })?;
    }
    report
        .changes
        .extend(found.iter().filter_map(|(uid, listed)| {
            let Revocation { name, .. } = due.get(uid)?;
            let (what, listed) = (
                if grant_of(*uid, live) < Grant::Login {
                    "login"
                } else {
                    "sudo"
                },
                listed.join(", "),
            );
            Some(format!(
                "end the processes of {name} (uid {uid}), who lost {what}: {listed}"
            ))
        }));
    if live.writer().is_none() || due.is_empty() {
        return Ok(());
    }
    processes::end(is_due, settings.kill_after)
}

/// Adds this run's, and judges all by what the source says now.
fn with_demotions(mut pending: Pending, live: Live<'_>) -> Pending {
    let mut lost_groups = live.plan.lost_groups();
    for demotion in &live.plan.demotions {
        let groups = lost_groups.remove(&*demotion.name).unwrap_or_default();
        let had_sudo = pending.get(&demotion.uid).is_some_and(|it| it.had_sudo);
        let revocation = Revocation {
            name: demotion.name.clone(),
            had_sudo: had_sudo || demotion.had_sudo,
            deferral: (demotion.is_parked || !groups.is_empty()).then_some(Deferral::Unknown),
            lost_groups: groups,
        };
        pending.insert(demotion.uid, revocation);
    }
    if let Some(fetched) = live.fetched().filter(|_| !pending.is_empty()) {
        let refusals = fetched.refusals();
        for (&uid, it) in &mut pending {
            it.deferral = refusals.deferral(uid, &it.name, &it.lost_groups);
        }
    }
    pending
}

fn grant_of(uid: u32, live: Live<'_>) -> Grant {
    let cache = &live.wanted.cache;
    let user = cache.user_by_uid(uid).ok().flatten();
    let account = user.and_then(|user| cache.account(&user).ok());
    account.map_or(Grant::Parked, |account| account.grant)
}

impl Revocation {
    /// Also true where the run that announced it never got to publish.
    fn is_regained(&self, uid: u32, live: Live<'_>) -> bool {
        let had = if self.had_sudo {
            Grant::Sudo
        } else {
            Grant::Login
        };
        grant_of(uid, live) >= had
    }

    /// A user's own refusal has a warning already.
    fn why_waiting(&self) -> Option<String> {
        let until = match self.deferral.as_ref()? {
            Deferral::OwnRecord => return None,
            Deferral::Unknown => {
                "until the source is asked again. Run `sync --force` once it is right".into()
            }
            Deferral::Group(group) => format!(
                "while the group \"{}\" is refused. Mend that group",
                Printable(group)
            ),
        };
        Some(format!("the processes of {} stay {until}", self.name))
    }
}
