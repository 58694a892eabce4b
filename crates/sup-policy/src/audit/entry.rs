//! One line of the log.

use std::{io, mem};

use serde::{Deserialize, Serialize};
use sup_io::text::Text;
use sup_model::checked::fold_case;
use sup_model::tables::Table;

use super::actor::Actor;
use crate::plan::Fingerprints;

/// The command that wrote an entry.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    #[default]
    Sync,
    ForcedSync,
    Rollback,
    Lock,
    Unlock,
    Grant,
    GrantRemoval,
    IdsRelease,
    IdsImport,
    StateReset,
    StateForgetHome,
    Restore,
}

/// What an entry is about.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A whole run or command.
    #[default]
    Run,
    User,
    Group,
    Netgroup,
    Override,
    Uid,
    Gid,
    Snapshot,
    #[serde(untagged)]
    Row(Table),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    pub(super) time: Text,
    pub(super) generation: u64,
    pub(super) by: Cause,
    pub(super) kind: Kind,
    #[serde(default, skip_serializing_if = "Text::is_empty")]
    pub(super) event: Text,
    #[serde(default, skip_serializing_if = "Text::is_empty")]
    pub(super) name: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) former_name: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) details: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) gains: Vec<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) loses: Vec<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) keys_gained: Vec<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) keys_lost: Vec<Text>,
    /// It is a change to what a publisher sends to its nodes, which its own cache does not show.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) elsewhere: bool,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) until: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) nodes: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sudo: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) end: Option<bool>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) inherited: bool,
    /// Of an override that this command did not place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) placed_by: Option<String>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) actor: Option<Box<Actor>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) serial: Option<u64>,

    /// The names and ids of others of whom the entry says the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) likewise: Vec<(Text, Option<u32>)>,
    /// The keys that each of those gains and loses, if any has some.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) their_keys: Vec<Fingerprints>,
    /// Its serial is that of the next entry about a snapshot.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) awaits_serial: bool,
}

pub struct Rename<'a> {
    pub from: &'a str,
    /// `None` if the name was removed.
    pub to: Option<&'a str>,
    pub id: Option<u32>,
    pub time: &'a str,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::User => "user",
            Self::Group => "group",
            Self::Netgroup => "netgroup",
            Self::Override => "override",
            Self::Uid => "uid",
            Self::Gid => "gid",
            Self::Snapshot => "snapshot",
            Self::Row(table) => table.name(),
        }
    }

    /// Whether such entries outlast the rotation of the log. No source can cause many of them.
    pub fn is_lasting(self) -> bool {
        matches!(self, Self::Run | Self::Override | Self::Uid | Self::Gid)
    }
}

impl Entry {
    /// `None` for a line that a crash has torn. It has been written again.
    pub fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn write(&self, out: &mut impl io::Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        out.write_all(b"\n")
    }

    /// What stands in the log for the changes up to this one, once they have been dropped.
    pub fn last_dropped(&self) -> Self {
        Self {
            time: self.time.clone(),
            generation: self.generation,
            by: self.by,
            event: "dropped".into(),
            details: vec![
                "the log no longer has the changes to users and groups up to here".into(),
            ],
            ..Self::default()
        }
    }

    /// An entry for each user or group that a line is about.
    pub fn unfold(mut self) -> impl Iterator<Item = Self> {
        let others = mem::take(&mut self.likewise);
        let own_keys = (
            mem::take(&mut self.keys_gained),
            mem::take(&mut self.keys_lost),
        );
        let mut keys = std::iter::once(own_keys).chain(mem::take(&mut self.their_keys));
        let all = std::iter::once((self.name.clone(), self.id)).chain(others);
        all.map(move |(name, id)| {
            let (keys_gained, keys_lost) = keys.next().unwrap_or_default();
            Self {
                name,
                id,
                keys_gained,
                keys_lost,
                ..self.clone()
            }
        })
    }

    /// Copies of an unfolded entry that share out its members and keys, about `bytes` to each.
    pub fn in_pieces(mut self, bytes: usize) -> Vec<Self> {
        let lists = self.lists().map(mem::take);
        let (mut pieces, mut piece, mut size) = (Vec::new(), self.clone(), 0);
        for (place, list) in lists.into_iter().enumerate() {
            for item in list {
                if size >= bytes {
                    pieces.push(mem::replace(&mut piece, self.clone()));
                    size = 0;
                }
                size += item.len() + 1;
                piece.lists()[place].push(item);
            }
        }
        pieces.push(piece);
        pieces
    }

    fn lists(&mut self) -> [&mut Vec<Text>; 4] {
        [
            &mut self.gains,
            &mut self.loses,
            &mut self.keys_gained,
            &mut self.keys_lost,
        ]
    }

    /// If it tells of a name that was given up, by a `user` or a `group` as `kind` says.
    pub fn rename(&self, kind: &str) -> Option<Rename<'_>> {
        let removed = (&*self.event == "removed").then_some(&*self.name);
        let from = self.former_name.as_deref().or(removed);
        Some(Rename {
            from: from.filter(|_| self.kind.name() == kind)?,
            to: removed.is_none().then_some(&*self.name),
            id: self.id,
            time: &self.time,
        })
    }

    /// As much of the entry as concerns the user or group `name`.
    pub fn about(mut self, name: &str) -> Option<Self> {
        let name = fold_case(name);
        let is_meant = |other: &str| fold_case(other) == name;
        if is_meant(&self.name) || self.former_name.as_deref().is_some_and(is_meant) {
            return Some(self);
        }
        self.gains.retain(|it| is_meant(it));
        self.loses.retain(|it| is_meant(it));
        (self.gains.len() + self.loses.len() > 0).then_some(self)
    }
}
