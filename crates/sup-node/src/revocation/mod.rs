//! Ending the processes of those who lost login or sudo.
//!
//! Who is due is written down before the cache is published, and struck off once their processes
//! are gone. So a run that dies in between leaves the rest to the next.

mod pending;
mod processes;

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use sup_cache::Grant;
use sup_engine::{Live, TargetError, TargetReport};
use sup_io::text::{Printable, some_of};
use sup_model::findings::IdField;
use sup_policy::refusals::Deferral;
use sup_store::{Key, Transaction};

use crate::error::NodeError;
use crate::settings::NodeSettings;
use pending::{Pending, Revocation, Stage, grant_of, with_demotions};

pub use pending::is_pending;

/// For a root shell to notice that its terminal has gone.
const PATIENCE_FOR_HANGUP: Duration = Duration::from_secs(1);

/// From each uid under which somebody may have processes, to the uid of their revocation.
type Owners = BTreeMap<u32, u32>;

/// Somebody's processes.
#[derive(Default)]
struct Running {
    own: Vec<String>,
    /// Those of `own` that KILL has reached.
    doomed: Vec<String>,
    as_root: Vec<String>,
}

pub fn announce(settings: &NodeSettings, live: Live<'_>, transaction: &mut Transaction) {
    if settings.end_processes {
        let (earlier, _) = pending::load(live).unwrap_or_default();
        let pending = with_demotions(earlier, &settings.access, live);
        transaction.set(Key::Revocations, &pending);
    }
}

pub(super) fn follow(
    settings: &NodeSettings,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), TargetError> {
    let mut pending = Pending::new();
    if settings.end_processes {
        let (earlier, damage) = pending::load(live)?;
        let lost = |error| format!("an earlier revocation may be unfinished: {error}");
        report.warnings.extend(damage.map(lost));
        pending = with_demotions(earlier, &settings.access, live);
    }
    if !pending.is_empty() {
        let (local, cache) = (sup_engine::local_accounts()?, &live.wanted.cache);
        let is_local = |uid| local.has_id(IdField::Uid, uid);
        // Also true where the run that announced it never got to publish.
        let is_regained =
            |uid, it: &Revocation| it.uids(uid).any(|uid| grant_of(uid, cache) >= it.had());
        pending.retain(|&uid, it| !is_local(uid) && !is_regained(uid, it));
        let owners =
            (pending.iter()).flat_map(|(&own, it)| it.uids(own).map(move |uid| (uid, own)));
        let owners = owners.filter(|(uid, _)| !is_local(*uid)).collect();
        let faults = end(&pending, &owners, settings, live, report)?;
        settle(&mut pending, &owners, faults, live, report)?;
    }
    (live.writer()).map_or(Ok(()), |writer| Ok(pending::save(&pending, writer)?))
}

/// Gives, by uid, why some could not be ended.
fn end(
    pending: &Pending,
    owners: &Owners,
    settings: &NodeSettings,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<BTreeMap<u32, String>, NodeError> {
    let due = |uid: &u32| pending.get(uid).filter(|it| it.is_due());
    if !pending.values().any(Revocation::is_due) {
        return Ok(BTreeMap::new());
    }
    let mut has_root_shells = false;
    for (uid, running) in running(pending, owners)? {
        let Some(Revocation { name, .. }) = due(&uid).filter(|_| !running.own.is_empty()) else {
            continue;
        };
        let has_login = grant_of(uid, &live.wanted.cache) >= Grant::Login;
        let (what, listed) = (
            if has_login { "sudo" } else { "login" },
            running.own.join(", "),
        );
        let change = format!("end the processes of {name} (uid {uid}), who lost {what}: {listed}");
        report.changes.push(change);
        has_root_shells |= !running.as_root.is_empty();
    }
    if live.writer().is_none() {
        return Ok(BTreeMap::new());
    }
    let is_due = |uid| owners.get(&uid).and_then(due).is_some();
    let faults = processes::end(is_due, settings.kill_after)?;
    let ended = Instant::now();
    while has_root_shells && ended.elapsed() < PATIENCE_FOR_HANGUP {
        thread::sleep(PATIENCE_FOR_HANGUP / 20);
        has_root_shells = (running(pending, owners)?.values()).any(|it| !it.as_root.is_empty());
    }
    Ok(faults)
}

/// Names all who still have processes that they should not, and strikes off those who are done.
fn settle(
    pending: &mut Pending,
    owners: &Owners,
    mut faults: BTreeMap<u32, String>,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    let mut running = running(pending, owners)?;
    pending.retain(|&uid, it| {
        let fault = it.uids(uid).find_map(|uid| faults.remove(&uid));
        if it.is_due() && fault.is_none() && live.writer().is_some() {
            it.stage = Stage::Signalled;
        }
        let why = fault.or_else(|| it.why_running(running.remove(&uid)?));
        match &why {
            Some(why) if it.may_keep_grant() => report.caution(why.clone()),
            Some(why) => report.not_revoked(&it.name, why),
            None => {}
        }
        why.is_some() || it.stage == Stage::Due
    });
    Ok(())
}

/// By the uid of the revocation.
fn running(pending: &Pending, owners: &Owners) -> Result<BTreeMap<u32, Running>, NodeError> {
    let mut running = BTreeMap::<u32, Running>::new();
    let sudoer =
        |uid| (owners.get(&uid)).filter(|it| pending.get(it).is_some_and(|it| it.had_sudo));
    let has_sudoers = pending.values().any(|it| it.had_sudo);
    for process in processes::all()? {
        if let Some(&owner) = owners.get(&process.uid).filter(|_| process.uid != 0) {
            let Running { own, doomed, .. } = running.entry(owner).or_default();
            own.push(process.to_string());
            doomed.extend(process.is_doomed.then(|| process.to_string()));
        } else if has_sudoers && let Some(&owner) = process.sudoer().and_then(sudoer) {
            running
                .entry(owner)
                .or_default()
                .as_root
                .push(process.to_string());
        }
    }
    Ok(running)
}

impl Revocation {
    fn is_due(&self) -> bool {
        self.stage == Stage::Due && self.deferral.is_none()
    }

    /// A refusal alone is no revocation, so what it shelters is only warned of.
    fn may_keep_grant(&self) -> bool {
        self.stage == Stage::Due && self.deferral.is_some() && !self.has_left_every_group
    }

    fn why_running(&self, running: Running) -> Option<String> {
        let Running {
            own,
            doomed,
            as_root,
        } = running;
        let (name, all) = (
            Printable(&self.name),
            some_of(&[own, as_root.clone()].concat()),
        );
        let until = match (self.stage, &self.deferral) {
            (Stage::Due, None) => return None,
            (Stage::Due, Some(Deferral::OwnRecord)) => {
                format!("while their record is refused: {all}. Mend or remove that record")
            }
            (Stage::Due, Some(Deferral::Group(group))) => format!(
                "while the group \"{}\" is refused: {all}. Mend that group",
                Printable(group)
            ),
            (Stage::Due, Some(Deferral::Unknown)) => format!(
                "until the source is asked again: {all}. Run `sync --force` once it is right"
            ),
            (Stage::Guessed, _) => {
                format!("since the record of revocations was lost: {all}. End them yourself")
            }
            (Stage::Signalled, _) if !as_root.is_empty() => format!(
                "where sudo started them as root: {}. End them, or restart the services among them",
                some_of(&as_root)
            ),
            (Stage::Signalled, _) if !doomed.is_empty() => format!(
                "although KILL has reached them: {}. Mend what they wait for, such as a file server",
                some_of(&doomed)
            ),
            (Stage::Signalled, _) => return None,
        };
        Some(format!("the processes of {name} stay {until}"))
    }
}
