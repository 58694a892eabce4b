//! The entries of the log: who gained or lost what, and when.

use std::{fmt, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_io::text::Text;

use crate::plan::{Change, Plan};

/// More members than this go on in a further entry, which keeps lines short.
const MOST_MEMBERS: usize = 200;
/// From this many changes of one kind, those that differ only in name and id share a line.
const BULK: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Sync,
    ForcedSync,
    Rollback,
    Lock,
    Unlock,
    Grant,
    GrantRemoval,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    time: Text,
    generation: u64,
    by: Cause,
    /// `user`, `group` or `netgroup`; or `run`, for a remark on the whole run.
    kind: Text,
    #[serde(default, skip_serializing_if = "Text::is_empty")]
    event: Text,
    #[serde(default, skip_serializing_if = "Text::is_empty")]
    name: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    former_name: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    details: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    gains: Vec<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    loses: Vec<Text>,
    /// The names and ids of others of whom the entry says the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    likewise: Vec<(Text, Option<u32>)>,
}

pub struct Rename<'a> {
    pub from: &'a str,
    /// `None` if the name was removed.
    pub to: Option<&'a str>,
    pub id: Option<u32>,
    pub time: &'a str,
}

/// What the log is to say of one run.
pub struct RunLog<'a> {
    pub time: Timestamp,
    pub generation: u64,
    pub by: Cause,
    pub remarks: Vec<String>,
    pub plan: &'a Plan,
}

impl RunLog<'_> {
    /// Its remarks, and then its changes.
    pub fn write(&self, out: &mut impl io::Write) -> io::Result<()> {
        let run = Entry {
            time: format!("{:.0}", self.time).into(),
            generation: self.generation,
            by: self.by,
            kind: "run".into(),
            event: Text::default(),
            name: Text::default(),
            former_name: None,
            id: None,
            details: Vec::new(),
            gains: Vec::new(),
            loses: Vec::new(),
            likewise: Vec::new(),
        };
        if !self.remarks.is_empty() {
            let details = self.remarks.clone();
            Entry {
                details,
                ..run.clone()
            }
            .write(out)?;
        }
        let Plan {
            users,
            groups,
            netgroups,
            ..
        } = self.plan;
        for (kind, changes) in [("user", users), ("group", groups), ("netgroup", netgroups)] {
            for (event, list) in [
                ("removed", &changes.removed),
                ("changed", &changes.changed),
                ("added", &changes.added),
            ] {
                let alike = list.chunk_by(|a, b| list.len() >= BULK && are_alike(a, b));
                let mut shared = alike.flat_map(|it| it.chunks(MOST_MEMBERS));
                shared.try_for_each(|changes| run.write_changes(kind, event, changes, out))?;
            }
        }
        Ok(())
    }
}

fn are_alike(a: &Change, b: &Change) -> bool {
    let is_plain = |it: &Change| {
        it.former_name.is_none() && it.members_gained.is_empty() && it.members_lost.is_empty()
    };
    is_plain(a) && is_plain(b) && a.details == b.details
}

impl Entry {
    fn write(&self, out: &mut impl io::Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        out.write_all(b"\n")
    }

    /// The changes must be alike.
    fn write_changes(
        &self,
        kind: &str,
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
        loop {
            let entry = Self {
                kind: kind.into(),
                event: event.into(),
                name: change.name.clone(),
                former_name: change.former_name.clone(),
                id: change.id,
                details: std::mem::take(&mut details),
                gains: gains.by_ref().take(MOST_MEMBERS).collect(),
                loses: loses.by_ref().take(MOST_MEMBERS).collect(),
                likewise: others.iter().map(|it| (it.name.clone(), it.id)).collect(),
                time: self.time.clone(),
                ..*self
            };
            entry.write(out)?;
            if gains.peek().or(loses.peek()).is_none() {
                return Ok(());
            }
        }
    }

    /// An entry for each user or group that a line is about.
    pub fn unfold(mut self) -> impl Iterator<Item = Self> {
        let others = std::mem::take(&mut self.likewise);
        let all = std::iter::once((self.name.clone(), self.id)).chain(others);
        all.map(move |(name, id)| Self {
            name,
            id,
            ..self.clone()
        })
    }

    /// If it tells of a name that was given up, by a `user` or a `group` as `kind` says.
    pub fn rename(&self, kind: &str) -> Option<Rename<'_>> {
        let removed = (&*self.event == "removed").then_some(&*self.name);
        let from = self.former_name.as_deref().or(removed);
        Some(Rename {
            from: from.filter(|_| self.kind == kind)?,
            to: removed.is_none().then_some(&*self.name),
            id: self.id,
            time: &self.time,
        })
    }

    /// As much of the entry as concerns the user or group `name`.
    pub fn about(mut self, name: &str) -> Option<Self> {
        let is_meant = |other: &str| other.eq_ignore_ascii_case(name);
        if is_meant(&self.name) || self.former_name.as_deref().is_some_and(is_meant) {
            return Some(self);
        }
        self.gains.retain(|it| is_meant(it));
        self.loses.retain(|it| is_meant(it));
        (self.gains.len() + self.loses.len() > 0).then_some(self)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = match self.by {
            Cause::Sync => "sync",
            Cause::ForcedSync => "sync --force",
            Cause::Rollback => "rollback",
            Cause::Lock => "lock",
            Cause::Unlock => "unlock",
            Cause::Grant => "grant",
            Cause::GrantRemoval => "grant --remove",
        };
        write!(f, "{} #{} {by}", self.time, self.generation)?;
        if !self.name.is_empty() {
            write!(f, ": {} {} {}", self.event, self.kind, self.name)?;
        }
        if let Some(id) = self.id {
            let id_name = if self.kind == "user" { "uid" } else { "gid" };
            write!(f, " ({id_name} {id})")?;
        }
        let members = [("gains", &self.gains), ("loses", &self.loses)]
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(verb, names)| format!("{verb} {}", names.join(" ")));
        match &Vec::from_iter(self.details.iter().cloned().chain(members))[..] {
            [] => Ok(()),
            details => write!(f, ": {}", details.join(", ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_is_found_under_both_names() {
        let mut plan = Plan::default();
        plan.users.changed.push(Change {
            name: "new".into(),
            former_name: Some("old".into()),
            ..Change::default()
        });
        let mut line = Vec::new();
        let log = RunLog {
            time: Timestamp::UNIX_EPOCH,
            generation: 2,
            by: Cause::Sync,
            remarks: Vec::new(),
            plan: &plan,
        };
        log.write(&mut line).unwrap();
        let entry: Entry = serde_json::from_slice(&line).unwrap();
        let found = ["old", "new", "other"].map(|name| entry.clone().about(name).is_some());
        assert_eq!(found, [true, true, false]);
    }
}
