//! Ending the processes of those who lost login or sudo, and of those whose lock ends their work.
//!
//! Who is due is written down before the cache is published, and struck off once their processes
//! are gone. So a run that dies in between leaves the rest to the next.

mod linger;
mod locks;
mod pending;
mod processes;
mod sweep;
mod systemd;

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::{Duration, Instant};

use sup_cache::Grant;
use sup_engine::{Live, TargetError, TargetReport};
use sup_io::text::{Printable, some_of};
use sup_model::findings::IdField;
use sup_policy::refusals::Deferral;
use sup_store::{Key, Store, Transaction};

use crate::error::NodeError;
use crate::process::{self, Process};
use crate::settings::NodeSettings;
use pending::{Pending, Revocation, Stage, grant_of, with_demotions};
use processes::Faults;
use systemd::Place;

pub use locks::processes_of;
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
    /// Those that they started under another uid, mostly root's.
    as_others: Vec<String>,
}

/// Whether a lock calls for a run, whatever `end_processes` says.
pub fn has_lock_to_follow(store: &Store) -> bool {
    linger::is_kept(store)
        || (store.overrides()).is_ok_and(|it| locks::that_end_work(&it).next().is_some())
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
    let mut locks = Vec::from_iter(locks::that_end_work(live.overrides));
    if !pending.is_empty() || !locks.is_empty() || linger::is_kept(live.store) {
        let (local, cache) = (sup_engine::local_accounts()?, &live.wanted.cache);
        let is_local = |uid| local.has_id(IdField::Uid, uid);
        // Also true where the run that announced it never got to publish.
        let is_regained =
            |uid, it: &Revocation| it.uids(uid).any(|uid| grant_of(uid, cache) >= it.had());
        pending.retain(|&uid, it| !is_local(uid) && !is_regained(uid, it));
        let recorded = BTreeSet::from_iter(pending.keys().copied());
        locks.retain(|it| !is_local(it.uid));
        for lock in &locks {
            pending::add_lock(&mut pending, lock);
        }
        let owners =
            (pending.iter()).flat_map(|(&own, it)| it.uids(own).map(move |uid| (uid, own)));
        let owners = owners.filter(|(uid, _)| !is_local(*uid)).collect();

        let has_root_shells = list_due(&pending, &owners, live, report)?;
        let mut faults = locks::end_work(&locks, &local, live, report)?;
        let mut patience = Duration::ZERO;
        if live.writer().is_some() {
            faults.extend(end_with_grace(&pending, &owners, settings.kill_after)?);
            if has_root_shells || !locks.is_empty() {
                patience = PATIENCE_FOR_HANGUP;
            }
        }
        let left = left_after(patience, &pending, &owners)?;
        settle(&mut pending, left, faults, live, report);
        pending.retain(|uid, _| recorded.contains(uid));
    }
    (live.writer()).map_or(Ok(()), |writer| Ok(pending::save(&pending, writer)?))
}

/// Reports what is about to end. Gives whether any of those people also run something as root.
fn list_due(
    pending: &Pending,
    owners: &Owners,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<bool, NodeError> {
    if !pending.values().any(Revocation::is_due) {
        return Ok(false);
    }
    let mut has_root_shells = false;
    for (uid, running) in running(pending, owners)? {
        let due = pending.get(&uid).filter(|it| it.is_due());
        let Some(Revocation { name, .. }) = due.filter(|_| !running.own.is_empty()) else {
            continue;
        };
        let why = match grant_of(uid, &live.wanted.cache) >= Grant::Login {
            _ if live.overrides.lock_of(uid).is_some() => "is locked",
            true => "lost sudo",
            false => "lost login",
        };
        let (name, listed) = (Printable(name), running.own.join(", "));
        let change = format!("end the processes of {name} (uid {uid}), who {why}: {listed}");
        report.changes.push(change);
        has_root_shells |= !running.as_others.is_empty();
    }
    Ok(has_root_shells)
}

fn end_with_grace(
    pending: &Pending,
    owners: &Owners,
    grace: Duration,
) -> Result<Faults, NodeError> {
    let is_due = |it: &Revocation| it.is_due() && !it.ends_work;
    if !pending.values().any(is_due) {
        return Ok(Faults::new());
    }
    let revocation = |uid| pending.get(owners.get(&uid)?);
    processes::end(|uid| revocation(uid).is_some_and(is_due), grace)
}

/// Waits only while something is left that may be about to go.
fn left_after(
    patience: Duration,
    pending: &Pending,
    owners: &Owners,
) -> Result<BTreeMap<u32, Running>, NodeError> {
    let started = Instant::now();
    loop {
        let left = running(pending, owners)?;
        let is_settled = |it: &Running| it.as_others.is_empty() && it.doomed.is_empty();
        if started.elapsed() >= patience || left.values().all(is_settled) {
            return Ok(left);
        }
        thread::sleep(patience / 20);
    }
}

/// Names all who still have processes that they should not, and strikes off those who are done.
fn settle(
    pending: &mut Pending,
    mut running: BTreeMap<u32, Running>,
    mut faults: Faults,
    live: Live<'_>,
    report: &mut TargetReport,
) {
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
}

/// By the uid of the revocation.
fn running(pending: &Pending, owners: &Owners) -> Result<BTreeMap<u32, Running>, NodeError> {
    let mut running = BTreeMap::<u32, Running>::new();
    let owner_if = |uid, test: fn(&Revocation) -> bool| {
        (owners.get(&uid).copied()).filter(|it| pending.get(it).is_some_and(test))
    };
    let has_locks = pending.values().any(|it| it.ends_work);
    let has_sudoers = has_locks || pending.values().any(|it| it.had_sudo);
    let by_sudo = |it: &Process| {
        has_sudoers.then_some(())?;
        owner_if(it.sudoer()?, |it| it.had_sudo || it.ends_work)
    };
    // Only for a lock: whoever has just lost sudo may log in again.
    let by_login = |it: &Process| {
        has_locks.then_some(())?;
        let locked = |uid| owner_if(uid, |it| it.ends_work);
        (it.login_uid().and_then(locked)).or_else(|| match it.place()? {
            Place::UserSlice(uid) => locked(uid),
            Place::Service(_) => None,
        })
    };
    for process in process::all()? {
        if let Some(&owner) = owners.get(&process.uid).filter(|_| process.uid != 0) {
            let Running { own, doomed, .. } = running.entry(owner).or_default();
            own.push(process.to_string());
            doomed.extend(process.is_doomed.then(|| process.to_string()));
        } else if let Some(owner) = by_sudo(&process).or_else(|| by_login(&process)) {
            (running.entry(owner).or_default().as_others).push(process.to_string());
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
            as_others,
        } = running;
        let (name, all) = (
            Printable(&self.name),
            some_of(&[&own[..], &as_others[..]].concat()),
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
            (Stage::Signalled, _) if !as_others.is_empty() => format!(
                "where they started them as root or another account: {}. End them, or restart the services among them",
                some_of(&as_others)
            ),
            (Stage::Signalled, _) if !doomed.is_empty() => format!(
                "although KILL has reached them: {}. Mend what they wait for, such as a file server",
                some_of(&doomed)
            ),
            (Stage::Signalled, _) if self.ends_work => {
                format!("since something starts them again: {all}. Find that, and stop it")
            }
            (Stage::Signalled, _) => return None,
        };
        Some(format!("the processes of {name} stay {until}"))
    }
}
