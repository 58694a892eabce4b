//! A body in which ids stand for places. A place shifts with every user or group that comes before
//! it, so only in this form do two bodies differ by no more than what has changed.
//!
//! Both ends of a delta must make the same bytes here, so any change needs a new version of the delta.
//!
//! A user's id is the uid. A group's is the 32-bit FNV-1a hash of its name, to which twice its place
//! plus 1 is added until it is neither 0 nor an earlier group's. A list of ids has four bytes for
//! each, and ends with the id 0.
//!
//! The form starts with the lists of all users and of all groups. The body follows in pieces, each
//! after a byte for its kind:
//!
//! - 0: a length in four bytes, and the bytes that lie between two other pieces, if any do.
//! - 1, 2: a list for a group's members or its subgroups, in the body and in the addition `groups`.
//! - 3: a list for the users in `access` or `overrides`.
//! - 4, 5: a list of one id, for the place of a group in `groups` or of a user in `end-times`.

use foldhash::{HashMap, HashSet};

use super::limits;
use super::user_row::UserRow;
use super::wire::{Cursor, put_number};

/// It ends each list, so that a new member changes one spot.
const END: u32 = 0;
/// The tag of bytes that stand as they are.
const VERBATIM: u8 = 0;

/// How the body writes the places. The number is the tag.
#[derive(Clone, Copy, PartialEq)]
enum Places {
    Members = 1,
    Subgroups,
    Users,
    OneGroup,
    OneUserInFourBytes,
}

impl Places {
    const ALL: [Self; 5] = [
        Self::Members,
        Self::Subgroups,
        Self::Users,
        Self::OneGroup,
        Self::OneUserInFourBytes,
    ];

    fn are_groups(self) -> bool {
        matches!(self, Self::Subgroups | Self::OneGroup)
    }

    fn are_counted(self) -> bool {
        matches!(self, Self::Members | Self::Subgroups | Self::Users)
    }

    fn are_gaps(self) -> bool {
        matches!(self, Self::Members | Self::Subgroups)
    }
}

/// `None` unless `plain` is an encoded directory.
pub fn of(plain: &[u8]) -> Option<Vec<u8>> {
    let mut cursor = Cursor::new(plain);
    cursor.bytes()?;
    let users = uids(&mut cursor)?;
    cursor.list(|key| key.bytes().map(drop))?;
    let groups = group_ids(cursor.clone())?;
    let mut keyed = Vec::with_capacity(plain.len() + plain.len() / 2);
    for ids in [&users, &groups] {
        keyed.extend(ids.iter().chain([&END]).flat_map(|it| it.to_le_bytes()));
    }
    let mut walk = Walk {
        cursor,
        copied: 0,
        keyed,
        users,
        groups,
    };
    (0..walk.cursor.number()?).try_for_each(|_| walk.group())?;
    walk.cursor = limits::skip_after_groups(walk.cursor)?;
    while !walk.cursor.is_at_end() {
        walk.addition()?;
    }
    walk.copy_rest()?;
    Some(walk.keyed)
}

fn uids(cursor: &mut Cursor<'_>) -> Option<Vec<u32>> {
    let mut uids = Vec::new();
    cursor.list(|user| {
        let (uid, _) = UserRow::skip(user)?;
        uids.push(Some(uid).filter(|it| *it != END)?);
        Some(())
    })?;
    Some(uids)
}

/// Not every group has a gid, so its id is the FNV-1a hash of its name.
fn group_ids(mut cursor: Cursor<'_>) -> Option<Vec<u32>> {
    let (mut ids, mut taken, mut step) = (Vec::new(), HashSet::from_iter([END]), 1_u32);
    cursor.list(|group| {
        let mix = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
        let mut id = group.bytes()?.iter().fold(0x811c_9dc5, mix);
        // Each has its own step, or many groups of one name would take very long.
        while !taken.insert(id) {
            id = id.wrapping_add(step);
        }
        step = step.wrapping_add(2);
        ids.push(id);
        group.skip_optional_number()?;
        let _may_grant = group.number()?;
        (0..2).try_for_each(|_| group.list(|gap| gap.number().map(drop)))
    })?;
    Some(ids)
}

struct Walk<'a> {
    cursor: Cursor<'a>,
    /// How much of the body is in `keyed`.
    copied: usize,
    keyed: Vec<u8>,
    users: Vec<u32>,
    groups: Vec<u32>,
}

impl Walk<'_> {
    fn group(&mut self) -> Option<()> {
        self.cursor.bytes()?;
        self.cursor.skip_optional_number()?;
        let _may_grant = self.cursor.number()?;
        self.places(Places::Members)?;
        self.places(Places::Subgroups)
    }

    /// One of a later release stands as it is.
    fn addition(&mut self) -> Option<()> {
        let (name, length) = (self.cursor.bytes()?, self.cursor.length()?);
        let end = self.cursor.at().checked_add(length)?;
        match name {
            b"access" => {
                self.cursor.bytes()?;
                self.places(Places::Users)?;
            }
            b"overrides" => self.places(Places::Users)?,
            b"end-times" => {
                while self.cursor.at() < end {
                    self.places(Places::OneUserInFourBytes)?;
                    self.cursor.word()?;
                }
            }
            b"groups" => {
                self.cursor.number()?;
                self.cursor.skip_optional_number()?;
                (0..self.cursor.number()?).try_for_each(|_| self.whole_group())?;
            }
            _ => {}
        }
        let rest = end.checked_sub(self.cursor.at())?;
        self.cursor.take(rest).map(drop)
    }

    fn whole_group(&mut self) -> Option<()> {
        self.places(Places::OneGroup)?;
        let is_refused = self.cursor.number()? != 0;
        if is_refused {
            self.cursor.skip_optional_number()?;
            let _carries = self.cursor.number()?;
        }
        self.group()
    }

    fn places(&mut self, kind: Places) -> Option<()> {
        self.copy_rest()?;
        self.keyed.push(kind as u8);
        let ids = match kind.are_groups() {
            true => &self.groups,
            false => &self.users,
        };
        let count = match kind.are_counted() {
            true => self.cursor.number()?,
            false => 1,
        };
        let mut next = 0_usize;
        for _ in 0..count {
            let place = match kind {
                Places::OneUserInFourBytes => self.cursor.word()? as usize,
                _ if kind.are_gaps() => next.checked_add(self.cursor.length()?)?,
                _ => self.cursor.length()?,
            };
            self.keyed.extend(ids.get(place)?.to_le_bytes());
            next = place + 1;
        }
        self.keyed.extend(END.to_le_bytes());
        self.copied = self.cursor.at();
        Some(())
    }

    fn copy_rest(&mut self) -> Option<()> {
        let bytes = self.cursor.since(self.copied);
        if !bytes.is_empty() {
            self.keyed.push(VERBATIM);
            (self.keyed).extend(u32::try_from(bytes.len()).ok()?.to_le_bytes());
            self.keyed.extend_from_slice(bytes);
        }
        Some(())
    }
}

/// Appends the body that `keyed` was made of.
pub fn write_body(keyed: &[u8], plain: &mut Vec<u8>) -> Option<()> {
    let mut cursor = Cursor::new(keyed);
    let mut table = || {
        let mut ids = Vec::new();
        each_id(&mut cursor, |id| {
            ids.push(id);
            Some(())
        })?;
        Some(HashMap::<u32, u32>::from_iter(ids.into_iter().zip(0..)))
    };
    let (users, groups, mut places) = (table()?, table()?, Vec::new());
    while let Some(&[tag]) = cursor.take(1) {
        if tag == VERBATIM {
            let length = cursor.word()? as usize;
            plain.extend_from_slice(cursor.take(length)?);
            continue;
        }
        let kind = Places::ALL.into_iter().find(|it| *it as u8 == tag)?;
        let table = if kind.are_groups() { &groups } else { &users };
        places.clear();
        each_id(&mut cursor, |id| table.get(&id).map(|it| places.push(*it)))?;
        if kind.are_counted() {
            put_number(places.len() as u64, plain);
        }
        let mut next = 0;
        for &place in &places {
            match kind {
                Places::OneUserInFourBytes => plain.extend(place.to_le_bytes()),
                _ if kind.are_gaps() => put_number(u64::from(place).checked_sub(next)?, plain),
                _ => put_number(place.into(), plain),
            }
            next = u64::from(place) + 1;
        }
    }
    Some(())
}

fn each_id(cursor: &mut Cursor<'_>, mut each: impl FnMut(u32) -> Option<()>) -> Option<()> {
    loop {
        match cursor.word()? {
            END => return Some(()),
            id => each(id)?,
        }
    }
}
