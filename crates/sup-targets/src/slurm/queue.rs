//! Holds, cancels and releases the jobs of those who are or were locked. It goes by uid and asks
//! only slurmctld, so it works while slurmdbd is down.

use std::collections::{BTreeMap, BTreeSet};

use sup_engine::{Live, TargetReport};
use sup_io::text::{Printable, counted, some_of};

use super::error::SlurmError;
use super::holds::{Before, Fate};
use super::jobs::{self, JobId, Order};
use super::observed::Observed;
use super::sacctmgr::Sacctmgr;
use crate::leftovers::Leftovers;

/// The second catches a job that came in during the first.
const MOST_ROUNDS: usize = 2;
const LEFT_HELD: &str = "their lock is over, but their jobs stay held while their account is \
    disabled or gone, or SUP cannot tell. Cancel them with `scancel`, or let them run with \
    `scontrol release`";

/// By what is to be done, and for which uid.
type Work = BTreeMap<(Order, u32), BTreeSet<JobId>>;

pub struct Queue<'a> {
    sacctmgr: &'a Sacctmgr<'a>,
    live: Live<'a>,
    fates: BTreeMap<u32, Fate>,
    controller_answers: bool,
    /// Why an order has failed.
    complaints: BTreeMap<(Order, u32), String>,
}

impl<'a> Queue<'a> {
    /// It calls nothing unless somebody is locked, or has jobs that a lock has held.
    pub fn new(observed: &mut Observed<'_>, sacctmgr: &'a Sacctmgr<'a>, live: Live<'a>) -> Self {
        let mut fates = BTreeMap::new();
        for (&uid, lock) in &observed.desired.locks {
            let holds = observed.claims.holds.entry(uid).or_default();
            holds.name.clone_from(&lock.name);
            fates.insert(
                uid,
                if lock.ends_work {
                    Fate::Cancelled
                } else {
                    Fate::Held
                },
            );
        }
        for (&uid, _) in (observed.claims.holds.iter()).filter(|it| !it.1.jobs.is_empty()) {
            fates.entry(uid).or_insert_with(|| {
                let has_login = observed.desired.names_by_uid.contains_key(&uid);
                match has_login || has_an_account(uid, live) {
                    true => Fate::Released,
                    false => Fate::Left,
                }
            });
        }
        Self {
            controller_answers: !fates.is_empty() && jobs::controller_answers(sacctmgr),
            complaints: BTreeMap::new(),
            sacctmgr,
            live,
            fates,
        }
    }

    /// Before slurmdbd is asked, which may hang. Whatever fails here, `finish` meets again.
    pub fn begin(&mut self, observed: &mut Observed<'_>, report: &mut TargetReport) {
        if self.controller_answers && self.live.writer().is_some() {
            let locked = Vec::from_iter(observed.desired.locks.keys().copied());
            _ = self.follow(&locked, observed, report);
        }
    }

    /// Once they are barred, so that no more jobs can come.
    pub fn finish(
        &mut self,
        observed: &mut Observed<'_>,
        report: &mut TargetReport,
    ) -> Result<(), SlurmError> {
        let (uids, state) = (Vec::from_iter(self.fates.keys().copied()), &observed.state);
        let outcome = if uids.is_empty() || self.controller_answers || state.has_controller {
            self.follow(&uids, observed, report)
        } else if state.is_unused {
            Ok(Work::new())
        } else {
            Err(SlurmError::ControllerDown)
        };

        let (mut leftovers, mut unreleased) = (Leftovers::default(), Vec::new());
        let holds = &observed.claims.holds;
        for (uid, fate) in &self.fates {
            match (fate, &holds[uid]) {
                (Fate::Held | Fate::Cancelled, holds) if outcome.is_err() => leftovers.note(
                    &holds.name,
                    format!("may have jobs that are not {}", participle(*fate)),
                    "since SUP could not see to them. Mend that, and run `sup-builder sync`",
                ),
                (Fate::Left, holds) if !holds.jobs.is_empty() => {
                    leftovers.caution(&holds.name, LEFT_HELD);
                }
                _ => {}
            }
        }
        for (key @ (order, uid), ids) in outcome.iter().flatten() {
            let (name, complaint) = (&holds[uid].name, self.complaints.get(key));
            let why = Printable(complaint.map_or("it had no complaint", String::as_str));
            match self.fates[uid] {
                Fate::Released => {
                    unreleased.push(format!("cannot {}: {why}", describe(*order, name, ids)));
                }
                fate => leftovers.note(
                    name,
                    format!("has {} not {}", listed(ids), participle(fate)),
                    &format!(
                        "since slurmctld has not taken the change ({why}). Mend that, and run \
                         `sup-builder sync`"
                    ),
                ),
            }
        }
        leftovers.report(report);
        outcome?;
        match unreleased.is_empty() {
            true => Ok(()),
            false => Err(SlurmError::NotApplied(unreleased.join("; "))),
        }
    }

    /// Gives what is left to do.
    fn follow(
        &mut self,
        uids: &[u32],
        observed: &mut Observed<'_>,
        report: &mut TargetReport,
    ) -> Result<Work, SlurmError> {
        let (mut tried, mut rounds) = (Work::new(), 0);
        let left = loop {
            if uids.is_empty() {
                break Work::new();
            }
            let (mut work, mut repeats) = (Work::new(), BTreeSet::new());
            let noted = observed.claims.holds.clone();
            for (uid, jobs) in jobs::list(self.sacctmgr, uids).map_err(SlurmError::Controller)? {
                let (holds, fate) = (
                    observed.claims.holds.entry(uid).or_default(),
                    self.fates[&uid],
                );
                holds.settle(fate, &jobs);
                if fate == Fate::Held && rounds == 0 {
                    repeats.extend(holds.unverifiable(&jobs));
                }
                for (order, ids) in holds.orders(fate, &jobs) {
                    if order == Order::Hold && rounds < MOST_ROUNDS {
                        holds.announce(&ids, &jobs);
                    }
                    work.insert((order, uid), ids);
                }
            }
            if self.live.writer().is_none() {
                tried = work;
                break Work::new();
            }
            if observed.claims.holds != noted {
                observed.save(self.sacctmgr, self.live)?;
            }
            jobs::give(self.sacctmgr, Order::Hold, &repeats).map_err(SlurmError::Controller)?;
            if work.is_empty() || rounds == MOST_ROUNDS {
                break work;
            }
            for (key, mut ids) in work {
                self.give(key, &mut ids, observed)?;
                tried.entry(key).or_default().extend(ids);
            }
            rounds += 1;
        };
        for (key @ (order, uid), mut ids) in tried {
            ids.retain(|id| left.get(&key).is_none_or(|it| !it.contains(id)));
            let name = &observed.claims.holds[&uid].name;
            (report.changes).extend((!ids.is_empty()).then(|| describe(order, name, &ids)));
        }
        Ok(left)
    }

    /// Takes out of `ids` those for which the order makes no sense.
    fn give(
        &mut self,
        key @ (order, uid): (Order, u32),
        ids: &mut BTreeSet<JobId>,
        observed: &mut Observed<'_>,
    ) -> Result<(), SlurmError> {
        let refusal = jobs::give(self.sacctmgr, order, ids).map_err(SlurmError::Controller)?;
        let noted = &mut observed.claims.holds.entry(uid).or_default().jobs;
        ids.retain(|it| !refusal.cron_jobs.contains(it));
        noted.extend(refusal.cron_jobs.iter().map(|&id| (id, Before::Cron)));
        match refusal.complaint {
            Some(complaint) => _ = self.complaints.insert(key, complaint),
            // Slurm does not show it of a job that was requeued.
            None if order == Order::HoldForUser => noted.retain(|id, _| !ids.contains(id)),
            None => {}
        }
        observed.save(self.sacctmgr, self.live)
    }
}

/// One that is neither disabled nor expired, though it may lack a grant here.
fn has_an_account(uid: u32, live: Live<'_>) -> bool {
    let mut users = live
        .fetched()
        .into_iter()
        .flat_map(|it| &it.directory.users);
    !live.overrides.parks(uid)
        && users.any(|it| it.uid.get() == uid && !it.is_parked_at(sup_engine::now()))
}

fn participle(fate: Fate) -> &'static str {
    match fate {
        Fate::Cancelled => "cancelled",
        _ => "held",
    }
}

/// Such as `4 jobs (7_[1-3], 9)`.
fn listed(ids: &BTreeSet<JobId>) -> String {
    const LONGEST: usize = 40;
    let mut words = jobs::spell(ids);
    for word in words.iter_mut().filter(|it| it.len() > LONGEST) {
        word.replace_range(word.find('[').unwrap_or_default().., "*");
    }
    format!("{} ({})", counted(ids.len(), "job"), some_of(&words))
}

fn describe(order: Order, name: &str, ids: &BTreeSet<JobId>) -> String {
    let (jobs, name) = (listed(ids), Printable(name));
    match order {
        Order::Cancel => format!("cancel {jobs} of {name}"),
        Order::Hold => format!("hold {jobs} of {name}"),
        Order::HoldForUser => format!("give {name} their own hold on {jobs} back"),
        Order::Release => format!("release {jobs} of {name}"),
    }
}

/// For `explain`.
pub fn explain(
    uid: u32,
    observed: &Observed<'_>,
    sacctmgr: &Sacctmgr<'_>,
) -> Result<Vec<String>, SlurmError> {
    let lock = observed.desired.locks.get(&uid);
    let Some(mut holds) =
        (observed.claims.holds.get(&uid).cloned()).or(lock.map(|_| Default::default()))
    else {
        return Ok(Vec::new());
    };
    if !observed.state.has_controller {
        return Ok(vec![
            "slurmctld is not running, so their jobs are unknown".into(),
        ]);
    }
    let mut jobs = jobs::list(sacctmgr, &[uid]).map_err(SlurmError::Controller)?;
    let jobs = jobs.remove(&uid).unwrap_or_default();
    let fate = match lock {
        Some(lock) if lock.ends_work => Fate::Cancelled,
        Some(_) => Fate::Held,
        None => Fate::Left,
    };
    holds.settle(fate, &jobs);
    let name = lock.map_or(&holds.name, |it| &it.name);
    let to_do = holds.orders(fate, &jobs).into_iter();
    let to_do = to_do.map(|(order, ids)| format!("to do: {}", describe(order, name, &ids)));
    let started = jobs
        .iter()
        .filter(|it| it.1.phase == jobs::Phase::Started && fate == Fate::Held);
    let lines = [
        (
            holds.held(),
            "held by SUP until they are unlocked and their account is active",
        ),
        (
            started.map(|it| *it.0).collect(),
            "still running. `lock --end` cancels them",
        ),
    ];
    let lines = lines.iter().filter(|it| !it.0.is_empty());
    Ok((lines
        .map(|(ids, what)| format!("{} {what}", listed(ids)))
        .chain(to_do))
    .collect())
}
