//! Locks that end somebody's work. They need no record: while one stands, each run ends whatever it finds.

use std::collections::{BTreeMap, BTreeSet};

use sup_engine::{Live, TargetReport};
use sup_io::text::{Printable, some_of};
use sup_model::findings::IdField;
use sup_model::overrides::{Effect, Override, Overrides};
use sup_policy::local_accounts::LocalAccounts;

use super::linger::Linger;
use super::processes::{self, Faults};
use super::sweep::{SPARE_UIDS, kill_all_of};
use super::systemd::{self, Place};
use crate::error::NodeError;
use crate::process::{self, Process};

pub fn that_end_work(overrides: &Overrides) -> impl Iterator<Item = &Override> {
    (overrides.iter()).filter(|it| it.effect == Effect::Lock { ends_work: true })
}

/// How many processes somebody has on this host.
pub fn processes_of(person: &Override) -> Result<usize, NodeError> {
    Ok(process::all()?.filter(|it| person.is_about(it.uid)).count())
}

/// KILL comes at once, since a thief's handler for TERM could use the time.
pub fn end_work(
    locks: &[&Override],
    local: &LocalAccounts,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<Faults, NodeError> {
    let uids = locks
        .iter()
        .flat_map(|&lock| lock.uids().map(move |uid| (uid, lock)));
    let locked = BTreeMap::from_iter(uids.filter(|(uid, _)| !local.has_id(IdField::Uid, *uid)));
    let (mut faults, mut busy) = (Faults::new(), BTreeSet::new());
    if !locked.is_empty() && live.writer().is_some() {
        let is_account = |uid| {
            let user = live.wanted.cache.user_by_uid(uid);
            local.has_id(IdField::Uid, uid) || !matches!(user, Ok(None))
        };
        let found = Found::now(&locked, is_account)?;
        found.sweep(&locked, report);
        if !found.busy.is_empty() {
            faults = processes::kill(|uid| locked.contains_key(&uid))?;
        }
        faults.extend(found.restarting_services(&locked));
        busy = found.busy;
    }
    // Only now, when they can no longer turn it on again.
    report.attempt(|report| Ok(Linger { live, local }.follow(locks, report)?));
    for (&uid, lock) in &locked {
        if systemd::knows_user(uid) {
            report.attempt(|report| Ok(end_sessions(uid, lock, live, report)?));
        }
        if busy.contains(&uid) {
            systemd::forget_killed_manager(uid);
        }
    }
    Ok(faults)
}

/// What one search of /proc shows.
#[derive(Default)]
struct Found {
    /// The locked uids that have processes.
    busy: BTreeSet<u32>,
    /// The host's services that those run in.
    services: BTreeSet<(u32, String)>,
    /// The uids that a process of another account has borrowed, so that a sweep would hit it.
    lent: BTreeSet<u32>,
    spare_uids: Vec<u32>,
}

impl Found {
    fn now(
        locked: &BTreeMap<u32, &Override>,
        is_account: impl Fn(u32) -> bool,
    ) -> Result<Self, NodeError> {
        let mut found = Self::default();
        (found.spare_uids).extend(SPARE_UIDS.into_iter().filter(|&it| !is_account(it)));
        for process in process::all()? {
            let Process { uid, saved_uid, .. } = process;
            (found.spare_uids).retain(|it| ![uid, saved_uid].contains(it));
            if locked.contains_key(&uid) {
                found.busy.insert(uid);
                if let Some(Place::Service(service)) = process.place() {
                    found.services.insert((uid, service));
                }
            } else if locked.contains_key(&saved_uid) && is_account(uid) {
                found.lent.insert(saved_uid);
            }
        }
        Ok(found)
    }

    fn sweep(&self, locked: &BTreeMap<u32, &Override>, report: &mut TargetReport) {
        if !sup_io::host::is_root() {
            return;
        }
        for (uid, lock) in locked {
            let swept = match self.lent.contains(uid) {
                true => Err("a process of another account has borrowed their uid".into()),
                false => kill_all_of(*uid, &self.spare_uids).map_err(|it| it.to_string()),
            };
            if let Err(why) = swept {
                report.warnings.push(format!(
                    "the processes of {} are ended one by one, since {why}. One that keeps \
                     forking, or runs in a rootless container, may escape",
                    Printable(&lock.name)
                ));
            }
        }
    }

    /// Only root can have made such a service, so it is root's to stop.
    fn restarting_services(&self, locked: &BTreeMap<u32, &Override>) -> Faults {
        let restarting = self.services.iter().filter_map(|(uid, service)| {
            let user = systemd::restarts_as(service)?;
            let service = Printable(service);
            let why = format!("systemd starts {service} again as them. Stop and disable that");
            (user == locked.get(uid)?.name || user == uid.to_string()).then_some((*uid, why))
        });
        restarting.collect()
    }
}

/// That also ends what they started there as root. If anybody else's process is among those, or this
/// one, the sessions stay, and what runs in them is named later.
fn end_sessions(
    uid: u32,
    lock: &Override,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    let is_inside = |it: &Process| it.place() == Some(Place::UserSlice(uid));
    if Process::this().is_some_and(|it| is_inside(&it)) {
        return Ok(());
    }
    let mut as_root = Vec::new();
    for process in process::all()?.filter(|it| !it.is_doomed && is_inside(it)) {
        match process.uid {
            0 => as_root.push(process.to_string()),
            other if !lock.is_about(other) => return Ok(()),
            _ => {}
        }
    }
    if live.writer().is_some() {
        systemd::end_sessions(uid)?;
    }
    let mut change = format!("end the systemd sessions of {}", Printable(&lock.name));
    if !as_root.is_empty() {
        change += &format!(", and what runs there as root: {}", some_of(&as_root));
    }
    report.changes.push(change);
    Ok(())
}
