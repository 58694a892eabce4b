//! Everything that SUP can see between one user and a login on this host.
//!
//! The cache decides who gets in now. The directory, where it was read, tells why, and what the
//! next sync will change.

mod decision;
mod doubt;
mod grant;
mod lock;
mod obstacle;
mod overridden;
mod served;
#[cfg(test)]
mod tests;

use sup_model::checked::Moment;
use sup_model::origin::Origin;

pub use decision::Decision;
pub use doubt::Doubt;
pub use lock::history;
pub use obstacle::{Obstacle, ShellFault, Stops, Told};
pub use overridden::Overridden;
pub use served::{HostFacts, Served, Sshd};

pub struct Evidence<'a> {
    /// As it would be typed at a login.
    pub name: &'a str,
    /// Whether a login name is this user's.
    pub is_called: &'a dyn Fn(&str) -> bool,
    /// Where their record is, if they have no account and so no login name.
    pub record: Option<&'a Origin>,
    /// Their entry in the cache, or why there is no usable cache.
    pub served: Result<Option<&'a Served<'a>>, &'a str>,
    pub overridden: &'a Overridden<'a>,
    /// `None` if no directory was read.
    pub decision: Option<&'a Decision<'a>>,
    /// What somebody who had this name is called now.
    pub renamed_to: Option<&'a str>,
    /// The ledger has them as gone from the source.
    pub has_left: bool,
    pub host: &'a HostFacts<'a>,
    pub now: Moment,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Obstacles {
    pub present: Vec<Obstacle>,
    /// The cache still lets them in, and the next sync will not.
    pub coming: Vec<Obstacle>,
}

impl Obstacles {
    pub fn stop(&self, what: Stops) -> bool {
        self.present.iter().any(|it| it.stops() == what)
    }
}

pub fn obstacles(evidence: &Evidence<'_>) -> Obstacles {
    let served = evidence.served.ok().flatten();
    let active = served.filter(|it| it.is_active_at(evidence.now));
    let next = (evidence.decision).and_then(|it| it.active_entry(evidence.is_called));
    let decided = evidence.decision.map(|it| evidence.decided(it));
    let (overridden, now) = (evidence.overridden, evidence.now);
    let name = (served.map(|it| &*it.name)).or(next.map(|it| it.name));
    let mut found = Obstacles::default();
    if active.is_some() {
        found.coming.extend(overridden.waiting(now));
    } else {
        found.present = overridden.in_effect(name.unwrap_or(evidence.name), now);
        found.present.extend(overridden.waiting(now));
        // Then they need no new grant, only a sync.
        let is_let_in = next.is_some() && evidence.decision.is_some_and(|it| it.is_certain);
        let ended = served.and_then(|it| overridden.ended_grant(it, now));
        found.present.extend(ended.filter(|_| !is_let_in));
    }
    match active {
        Some(_) if next.is_none() => found.coming.extend(decided.into_iter().flatten()),
        _ => found.present.extend(decided.into_iter().flatten()),
    }
    if let Err(why) = evidence.served {
        found.present.push(Obstacle::NoCache(why.into()));
    } else if active.is_none() && found.present.is_empty() {
        found.present.push(evidence.in_cache(served));
    }

    let other_name = name.filter(|it| *it != evidence.name);
    (found.present).extend(other_name.map(|it| Obstacle::OtherName(it.into())));
    let shell = (active.map(|it| &*it.shell)).or(next.map(|it| it.shell));
    let is_accounted_for = found.present.iter().any(Obstacle::is_about_shell);
    let shell = shell.filter(|_| !is_accounted_for);
    (found.present).extend(shell.and_then(|it| evidence.host.of_shell(it)));
    if let Some(served) = active {
        (found.present).extend(evidence.host.of(served, evidence.now));
    }
    found
}

impl Evidence<'_> {
    fn decided(&self, decision: &Decision<'_>) -> Vec<Obstacle> {
        if let Some(origin) = self.record {
            let told = decision.told_at(origin).into_iter();
            return Vec::from_iter(told.filter(|it| it.1).map(|it| Obstacle::Record(it.0)));
        }
        let unknown = match decision.is_admitted_elsewhere {
            true => Obstacle::NotInSnapshot,
            false => Obstacle::NoRecord,
        };
        decision
            .obstacles(self.is_called, self.now)
            .unwrap_or_else(|| {
                let uid = self.served.ok().flatten().map(|it| it.uid);
                let next_name = uid.and_then(|uid| decision.name_of(uid, self.name));
                let renamed = next_name.map(|it| Obstacle::Renamed(it.into()));
                vec![renamed.or(self.gone()).unwrap_or(unknown)]
            })
    }

    fn gone(&self) -> Option<Obstacle> {
        let renamed = self.renamed_to.map(|it| Obstacle::Renamed(it.into()));
        renamed.or(self.has_left.then_some(Obstacle::Left))
    }

    /// Why the cache keeps them out, when the directory gives no reason.
    fn in_cache(&self, served: Option<&Served<'_>>) -> Obstacle {
        if self.decision.is_some_and(|it| it.is_certain) {
            return Obstacle::NotPublished(self.host.sync_fault.clone());
        }
        match served.map(Served::end) {
            Some(Some(end)) => Obstacle::Expired(end),
            Some(None) if self.has_left => Obstacle::Left,
            Some(None) => Obstacle::Parked,
            None => self.gone().unwrap_or(Obstacle::NotInCache),
        }
    }
}
