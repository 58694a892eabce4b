//! What the log is to say of one run or command.

use std::io;

use jiff::Timestamp;
use sup_io::text::Text;
use sup_model::findings::IdField;
use sup_model::overrides::{Event, Override};

use super::actor::Order;
use super::entry::{Cause, Entry, Kind};
use crate::ledger::Released;
use crate::plan::{BULK, Change, Plan};

/// More members than this go on in a further entry, which keeps lines short.
const MOST_MEMBERS: usize = 200;
/// Somebody who gains or loses more keys than this has a line to themselves.
const MOST_SHARED_KEYS: usize = 8;

/// The snapshot that goes with a change.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Carrier {
    #[default]
    None,
    /// The serial that a node has applied.
    Applied(u64),
    /// The next one that this host publishes.
    Next,
}

#[derive(Default)]
pub struct RunLog<'a> {
    pub time: Timestamp,
    pub generation: u64,
    pub by: Cause,
    pub order: Option<Order>,
    pub carrier: Carrier,
    pub remarks: Vec<String>,
    /// Whom the remarks are about, if anybody.
    pub subject: &'a str,
    pub overrides: Vec<(Event, &'a Override)>,
    pub released: &'a [Released],
    /// Of this host's cache.
    pub plan: Option<&'a Plan>,
    /// What only other nodes see.
    pub elsewhere: Option<Plan>,
}

impl RunLog<'_> {
    /// What was ordered, and then what came of it.
    pub fn write(&self, out: &mut impl io::Write) -> io::Result<()> {
        let order = self.order.as_ref();
        let run = Entry {
            time: format!("{:.0}", self.time).into(),
            generation: self.generation,
            by: self.by,
            actor: order.map(|it| it.actor.clone().into()),
            reason: order.and_then(|it| Some(it.reason.as_ref()?.as_str().into())),
            serial: match self.carrier {
                Carrier::Applied(serial) => Some(serial),
                Carrier::None | Carrier::Next => None,
            },
            awaits_serial: self.carrier == Carrier::Next,
            ..Entry::default()
        };
        let mut details = self.remarks.clone();
        let mut plans = self.plan.into_iter().chain(&self.elsewhere);
        if plans.any(|it| it.lacks_fingerprints) {
            details.push("so many users were added at once that their keys are not listed".into());
        }
        if !details.is_empty() {
            let (run, name) = (run.clone(), self.subject.into());
            Entry {
                details,
                name,
                ..run
            }
            .write(out)?;
        }
        (self.overrides.iter()).try_for_each(|it| run.of_override(it.0, it.1).write(out))?;
        (self.released.iter()).try_for_each(|it| run.of_release(it).write(out))?;
        self.plan
            .iter()
            .try_for_each(|it| run.write_plan(it, out))?;
        let abroad = Entry {
            elsewhere: true,
            ..run
        };
        (self.elsewhere.iter()).try_for_each(|it| abroad.write_plan(it, out))
    }
}

fn are_alike(a: &Change, b: &Change) -> bool {
    let is_plain = |it: &Change| {
        it.former_name.is_none()
            && it.members_gained.is_empty()
            && it.members_lost.is_empty()
            && it.keys_gained().len() + it.keys_lost().len() <= MOST_SHARED_KEYS
    };
    is_plain(a) && is_plain(b) && a.details == b.details
}

impl Entry {
    fn of_release(&self, released: &Released) -> Self {
        Self {
            kind: match released.field {
                IdField::Uid => Kind::Uid,
                IdField::Gid => Kind::Gid,
            },
            event: "released".into(),
            name: released.name.as_str().into(),
            id: Some(released.id),
            ..self.clone()
        }
    }

    /// In a bulk change, those that differ only in name, id and keys share a line.
    fn write_plan(&self, plan: &Plan, out: &mut impl io::Write) -> io::Result<()> {
        let tables = plan
            .of_tables()
            .map(|(it, changes)| (Kind::Row(it), changes));
        let people = [
            (Kind::User, &plan.users),
            (Kind::Group, &plan.groups),
            (Kind::Netgroup, &plan.netgroups),
        ];
        for (kind, changes) in people.into_iter().chain(tables) {
            for (event, list) in [
                ("removed", &changes.removed),
                ("changed", &changes.changed),
                ("added", &changes.added),
            ] {
                let alike = list.chunk_by(|a, b| list.len() >= BULK && are_alike(a, b));
                let mut shared = alike.flat_map(|it| it.chunks(MOST_MEMBERS));
                shared.try_for_each(|changes| self.write_changes(kind, event, changes, out))?;
            }
        }
        Ok(())
    }

    /// The changes must be alike.
    fn write_changes(
        &self,
        kind: Kind,
        event: &str,
        changes: &[Change],
        out: &mut impl io::Write,
    ) -> io::Result<()> {
        let Some((change, others)) = changes.split_first() else {
            return Ok(());
        };
        let mut gains = change.members_gained.iter().map(Text::from).peekable();
        let mut loses = change.members_lost.iter().map(Text::from).peekable();
        let mut details = change.details.clone();
        let with_keys = others.iter().any(|it| it.keys.is_some());
        let keys_of = |it: &Change| it.keys.as_deref().cloned().unwrap_or_default();
        loop {
            let entry = Self {
                kind,
                event: event.into(),
                name: change.name.clone(),
                former_name: change.former_name.clone(),
                id: change.id,
                details: std::mem::take(&mut details),
                gains: gains.by_ref().take(MOST_MEMBERS).collect(),
                loses: loses.by_ref().take(MOST_MEMBERS).collect(),
                keys_gained: change.keys_gained().into(),
                keys_lost: change.keys_lost().into(),
                likewise: others.iter().map(|it| (it.name.clone(), it.id)).collect(),
                their_keys: others.iter().filter(|_| with_keys).map(keys_of).collect(),
                ..self.clone()
            };
            entry.write(out)?;
            if gains.peek().or(loses.peek()).is_none() {
                return Ok(());
            }
        }
    }
}
