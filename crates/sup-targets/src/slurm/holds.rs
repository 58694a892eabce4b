//! What SUP has done to the jobs of somebody who is locked, and what it is to do next.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::jobs::{Hold, JobId, Jobs, Order, Phase};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holds {
    /// Whose they are, as last known.
    pub name: String,
    pub jobs: BTreeMap<JobId, Before>,
}

/// What a job was when SUP came to hold it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Before {
    Waiting,
    HeldByUser,
    /// Slurm refused, so only the limits keep it from starting.
    Cron,
}

/// Of one person's jobs.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Held,
    Cancelled,
    Released,
    /// The lock is over, but so is their account.
    Left,
}

pub type Orders = BTreeMap<Order, BTreeSet<JobId>>;

impl Holds {
    /// Forgets the jobs that are gone, or that no longer have SUP's hold.
    pub fn settle(&mut self, fate: Fate, jobs: &Jobs) {
        self.jobs.retain(|id, before| {
            jobs.get(id).is_some_and(|job| match before {
                Before::Cron => fate == Fate::Held,
                _ => job.hold.is_some_and(|it| it != Hold::ByUser),
            })
        });
    }

    pub fn orders(&self, fate: Fate, jobs: &Jobs) -> Orders {
        let mut orders = Orders::new();
        for (id, job) in jobs {
            let order = match (fate, self.jobs.get(id)) {
                (Fate::Cancelled, _) if job.phase != Phase::Ending => Order::Cancel,
                (Fate::Held, None)
                    if job.phase == Phase::Pending && job.hold != Some(Hold::Other) =>
                {
                    Order::Hold
                }
                (Fate::Released, Some(Before::Waiting)) if job.hold == Some(Hold::Other) => {
                    Order::Release
                }
                (Fate::Released, Some(_)) => Order::HoldForUser,
                _ => continue,
            };
            orders.entry(order).or_default().insert(*id);
        }
        orders
    }

    /// Those that were to be held, and of which Slurm does not show whether they are.
    pub fn unverifiable(&self, jobs: &Jobs) -> BTreeSet<JobId> {
        let ids = self.jobs.keys().copied();
        (ids.filter(|id| {
            jobs.get(id)
                .is_some_and(|it| it.hold == Some(Hold::OnRequeue))
        }))
        .collect()
    }

    /// Before they are held.
    pub fn announce(&mut self, ids: &BTreeSet<JobId>, jobs: &Jobs) {
        self.jobs.extend(
            ids.iter()
                .map(|id| match jobs.get(id).and_then(|it| it.hold) {
                    Some(_) => (*id, Before::HeldByUser),
                    None => (*id, Before::Waiting),
                }),
        );
    }

    pub fn held(&self) -> BTreeSet<JobId> {
        let held = self.jobs.iter().filter(|it| *it.1 != Before::Cron);
        held.map(|it| *it.0).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slurm::jobs::{Job, spell};

    /// Numbered from 1.
    fn jobs(all: &[(Phase, Option<Hold>)]) -> Jobs {
        let id = |number: u32| JobId::parse(&number.to_string()).unwrap();
        let all = all.iter().zip(1..);
        (all.map(|(&(phase, hold), number)| (id(number), Job { phase, hold }))).collect()
    }

    fn pending(holds: [Option<Hold>; 4]) -> Jobs {
        jobs(&holds.map(|it| (Phase::Pending, it)))
    }

    fn next(holds: &mut Holds, fate: Fate, jobs: &Jobs) -> Vec<String> {
        holds.settle(fate, jobs);
        let orders = holds.orders(fate, jobs);
        (orders.get(&Order::Hold).iter()).for_each(|ids| holds.announce(ids, jobs));
        let told = |(order, ids)| format!("{order:?} {}", spell(ids).join(","));
        orders.iter().map(told).collect()
    }

    const USER: Option<Hold> = Some(Hold::ByUser);
    const ADMIN: Option<Hold> = Some(Hold::Other);
    const REQUEUE: Option<Hold> = Some(Hold::OnRequeue);

    #[test]
    fn each_job_goes_back_to_the_hold_that_it_had() {
        let (mut holds, before) = (Holds::default(), pending([None, USER, ADMIN, REQUEUE]));
        assert_eq!(next(&mut holds, Fate::Held, &before), ["Hold 1,2,4"]);
        let during = pending([ADMIN, ADMIN, ADMIN, REQUEUE]);
        assert!(next(&mut holds, Fate::Held, &during).is_empty());
        assert!(next(&mut holds, Fate::Left, &during).is_empty());
        assert_eq!(
            next(&mut holds, Fate::Released, &during),
            ["HoldForUser 2,4", "Release 1"]
        );
    }

    #[test]
    fn a_hold_that_was_noted_and_never_placed_is_not_sups() {
        let (mut holds, before) = (Holds::default(), pending([None, USER, None, None]));
        next(&mut holds, Fate::Held, &before);
        assert_eq!(next(&mut holds, Fate::Held, &before), ["Hold 1,2,3,4"]);
        assert!(next(&mut holds, Fate::Released, &before).is_empty());
        assert!(next(&mut holds, Fate::Released, &pending([ADMIN; 4])).is_empty());
    }

    #[test]
    fn a_job_that_has_started_is_only_ever_cancelled() {
        let jobs = jobs(&[
            (Phase::Started, None),
            (Phase::Ending, None),
            (Phase::Pending, ADMIN),
        ]);
        assert!(next(&mut Holds::default(), Fate::Held, &jobs).is_empty());
        assert_eq!(
            next(&mut Holds::default(), Fate::Cancelled, &jobs),
            ["Cancel 1,3"]
        );
    }
}
