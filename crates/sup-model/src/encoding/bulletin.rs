//! The additions that change while the directory stands: the overrides, and word that the publisher
//! is stuck. For a reader that skips them, the body has whom they park as disabled.

use std::collections::BTreeSet;
use std::io;

use bincode::config::standard;
use bincode::serde::{borrow_decode_from_slice, encode_into_std_write, encode_to_vec};
use serde::{Deserialize, Serialize};
use sup_io::quota::Quota;
use sup_io::text::Printable;

use super::additions::{find, push, values};
use super::error::DecodeError;
use super::limits;
use super::stand_in::change;
use super::user_row::standing_number;
use crate::checked::{Uid, UserName};
use crate::directory::{Directory, Standing, UserIndex};
use crate::overrides::{Effect, Override, Overrides};
use crate::standstill::{Cause, Standstill};

/// The places of the users who are written as disabled for its sake, and then one `Row` after another.
const OVERRIDES: &str = "overrides";
/// The cause's word, since when in signed seconds, and the guard's objections.
const STUCK: &str = "stuck";
const MOST_BYTES: usize = 16 << 20;
/// In the year 9999.
const LATEST_TIME: i64 = 253_402_000_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bulletin {
    pub overrides: Overrides,
    pub standstill: Option<Standstill>,
}

#[derive(Serialize, Deserialize)]
struct Row<'a> {
    name: &'a str,
    uid: u32,
    other_uids: Vec<u32>,
    /// 0 lock, 1 lock with `--end`, 2 disabled ahead of the guard, 3 grant of login, 4 of sudo.
    kind: u32,
    nodes: Option<String>,
    since: i64,
    until: Option<i64>,
}

impl Bulletin {
    /// As a node will read it. Anybody may read a snapshot, so who placed each and why stays behind.
    pub fn new<'a>(
        overrides: impl IntoIterator<Item = &'a Override>,
        standstill: Option<Standstill>,
    ) -> Self {
        let is_uid = |uid: &u32| Uid::new(*uid).is_some();
        let overrides = overrides.into_iter().filter(|it| is_uid(&it.uid));
        let overrides = overrides.map(|it| Override {
            // One from the ledger may be older than today's rules.
            name: match UserName::new(&it.name, true) {
                Ok(_) => it.name.clone(),
                Err(_) => it.uid.to_string(),
            },
            other_uids: it.other_uids.iter().copied().filter(is_uid).collect(),
            effect: it.effect.clone(),
            by: String::new(),
            reason: String::new(),
            is_inherited: true,
            ..*it
        });
        Self {
            overrides: overrides.collect(),
            standstill,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.overrides.is_empty() && self.standstill.is_none()
    }

    /// Every uid of those who are locked, or disabled ahead of the guard.
    pub fn parked_uids(&self) -> BTreeSet<u32> {
        let parking = self.overrides.iter().filter(|it| !it.effect.is_grant());
        parking.flat_map(Override::uids).collect()
    }

    /// In place of the one that an encoded directory has. Nothing is decoded, so that a lock is quick.
    pub fn put_into(&self, plain: &mut Vec<u8>) -> io::Result<()> {
        let [active, inactive] = [Standing::Active, Standing::Inactive].map(standing_number);
        let end = limits::check(plain, Quota::AMPLE).map_err(io::Error::other)?;
        let additions = plain.split_off(end);
        let standings = limits::standings(plain).map_err(io::Error::other)?;
        let earlier = find(&additions, OVERRIDES).and_then(|it| values(it).next());
        let earlier: BTreeSet<UserIndex> = earlier.unwrap_or_default();
        let (parked, mut disabled) = (self.parked_uids(), Vec::new());
        for ((uid, at), place) in standings.into_iter().zip(0..) {
            if earlier.contains(&place) {
                plain[at] = active;
            }
            if plain[at] == active && parked.contains(&uid) {
                plain[at] = inactive;
                disabled.push(place);
            }
        }
        for (name, content) in values::<(&str, &[u8])>(&additions) {
            if ![OVERRIDES, STUCK].contains(&name) {
                push(name, content, plain).map_err(io::Error::other)?;
            }
        }
        self.append(&disabled, plain).map_err(io::Error::other)
    }

    fn append(
        &self,
        disabled: &[UserIndex],
        plain: &mut Vec<u8>,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        if let Some(it) = &self.standstill {
            let content = encode_to_vec((it.cause.word(), it.since, it.detail()), standard())?;
            push(STUCK, &content, plain)?;
        }
        if !self.overrides.is_empty() {
            let mut content = encode_to_vec(disabled, standard())?;
            for it in self.overrides.iter() {
                encode_into_std_write(Row::of(it), &mut content, standard())?;
            }
            if content.len() > MOST_BYTES {
                return Err("its locks and grants would take more than 16 MiB. Lift some".into());
            }
            push(OVERRIDES, &content, plain)?;
        }
        Ok(())
    }

    /// Gives the users of `directory` the standings that the source gave them.
    pub(super) fn take_out(
        additions: &[u8],
        directory: &mut Directory,
        quota: Quota,
    ) -> Result<Self, DecodeError> {
        let overrides = find(additions, OVERRIDES).map(|it| overrides(it, directory, quota));
        Ok(Self {
            overrides: overrides.transpose()?.unwrap_or_default(),
            standstill: find(additions, STUCK).map(standstill),
        })
    }
}

/// One that cannot be read still says that something is wrong, and must not cost the node its locks.
fn standstill(content: &[u8]) -> Standstill {
    let (word, since, detail) = (values::<(&str, i64, &str)>(content).next()).unwrap_or_default();
    Standstill::new(Cause::of_word(word), since.clamp(0, LATEST_TIME), detail)
}

/// Skipping a flawed row would lift a lock, so it costs the whole snapshot.
fn overrides(
    content: &[u8],
    directory: &mut Directory,
    quota: Quota,
) -> Result<Overrides, DecodeError> {
    let flaw = |why: &str| DecodeError::Malformed(format!("its locks and grants {why}"));
    if content.len() > MOST_BYTES {
        return Err(flaw("take more than 16 MiB"));
    }
    let config = standard().with_limit::<{ 8 * MOST_BYTES }>();
    let (disabled, mut at): (Vec<UserIndex>, _) = borrow_decode_from_slice(content, config)?;
    let enable = |place| change(directory, place, Standing::Inactive, Standing::Active);
    if !disabled.into_iter().all(enable) {
        return Err(flaw("do not fit its users"));
    }
    let mut all = Vec::new();
    while let Some(rest) = content.get(at..).filter(|it| !it.is_empty()) {
        quota.check_records(all.len() + 1)?;
        let (row, length): (Row<'_>, usize) = borrow_decode_from_slice(rest, config)?;
        let broken = || flaw(&format!("break the rules for \"{}\"", Printable(row.name)));
        all.push(row.check().ok_or_else(broken)?);
        at += length;
    }
    Ok(all.into_iter().collect())
}

impl<'a> Row<'a> {
    fn of(it: &'a Override) -> Self {
        let (kind, nodes) = match &it.effect {
            Effect::Lock { ends_work } => (u32::from(*ends_work), None),
            Effect::Disabled => (2, None),
            Effect::Grant { sudo, nodes } => (3 + u32::from(*sudo), nodes.clone()),
        };
        Self {
            name: &it.name,
            uid: it.uid,
            other_uids: it.other_uids.iter().copied().collect(),
            kind,
            nodes: nodes.map(String::from),
            since: it.since,
            until: it.until,
        }
    }

    fn check(&self) -> Option<Override> {
        UserName::new(self.name, true).ok()?;
        let nodes = self.nodes.as_deref().map(str::parse).transpose().ok()?;
        let effect = match (self.kind, nodes) {
            (0 | 1, None) => Effect::Lock {
                ends_work: self.kind == 1,
            },
            (2, None) => Effect::Disabled,
            (3 | 4, nodes) if self.until.is_some() => Effect::Grant {
                sudo: self.kind == 4,
                nodes,
            },
            _ => return None,
        };
        let checked = Override {
            name: self.name.into(),
            uid: self.uid,
            other_uids: self.other_uids.iter().copied().collect(),
            effect,
            since: self.since,
            until: self.until,
            by: String::new(),
            reason: String::new(),
            is_inherited: true,
        };
        let mut times = self.until.into_iter().chain([self.since]);
        let is_sound = times.all(|it| (0..=LATEST_TIME).contains(&it))
            && checked.uids().all(|it| Uid::new(it).is_some());
        is_sound.then_some(checked)
    }
}
