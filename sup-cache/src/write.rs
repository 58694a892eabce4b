//! Turns users and groups into the bytes of a cache.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use crate::bytes::is_safe_id;
use crate::container::{self, Section};
use crate::records::Text;
use crate::{Account, hash, index, lists};

/// A user to be written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields of passwd(5)")]
pub struct UserEntry<'a> {
    pub name: &'a str,
    pub uid: u32,
    pub gid: u32,
    pub gecos: &'a str,
    pub home: &'a str,
    pub shell: &'a str,
    /// Expiry and grant.
    pub account: Account,
    /// Lines of `authorized_keys`.
    pub keys: Vec<&'a str>,
}

/// A group to be written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields of group(5)")]
pub struct GroupEntry<'a> {
    pub name: &'a str,
    pub gid: u32,
    /// Places in [`Contents::users`], ascending.
    pub members: Vec<u32>,
}

/// Everything that a cache holds. The same contents always give the same bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents<'a> {
    /// In ascending order of name.
    pub users: Vec<UserEntry<'a>>,
    /// In ascending order of name.
    pub groups: Vec<GroupEntry<'a>>,
}

/// Why contents cannot be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteError {
    /// The file would pass 4 GiB.
    TooLarge,
    /// Names or members are out of order or repeated, or two users share a uid.
    NotDistinct,
    /// A member is not among the users.
    UnknownMember,
    /// An id is 0 or all ones, or an expiry is not above 0.
    BadNumber,
    /// A string holds a NUL or a newline.
    BadText,
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge => "the cache would be larger than 4 GiB",
            Self::NotDistinct => "a name, uid or member is repeated or out of order",
            Self::UnknownMember => "a member is not among the users",
            Self::BadNumber => "an id or an expiry is out of range",
            Self::BadText => "a field holds a NUL or a newline",
        })
    }
}

impl core::error::Error for WriteError {}

type Sections = Vec<(Section, Vec<u8>)>;

impl Contents<'_> {
    /// The bytes of the cache.
    pub fn encode(&self) -> Result<Vec<u8>, WriteError> {
        let mut sections = self.user_sections()?;
        sections.extend(self.group_sections()?);
        sections.push((Section::Accounts, self.accounts()?));
        sections.push((Section::Memberships, self.memberships()?));
        sections.push((Section::Keys, self.keys()?));
        container::write::assemble(sections)
    }

    fn user_sections(&self) -> Result<Sections, WriteError> {
        let mut table = Table::default();
        let mut text = Vec::new();
        for (ordinal, user) in self.users.iter().enumerate() {
            start_text(&mut text, user.name)?;
            push_string(&mut text, user.gecos)?;
            let home = push_string(&mut text, user.home)?;
            let shell = push_string(&mut text, user.shell)?;

            let record = table.start_record(user.name, user.uid)?;
            push_words(record, [user.uid, safe_id(user.gid)?, word(ordinal)?]);
            push_words(record, [word(text.len())?, word(user.name.len())?]);
            push_words(record, [home, shell]);
            record.extend_from_slice(&text);
        }
        table.keep_first_of_each_id();
        if table.ids.len() != self.users.len() {
            return Err(WriteError::NotDistinct);
        }
        table.into_sections([Section::Users, Section::UsersByName, Section::UsersByUid])
    }

    fn group_sections(&self) -> Result<Sections, WriteError> {
        let mut table = Table::default();
        let (mut text, mut offsets) = (Vec::new(), Vec::new());
        for group in &self.groups {
            if !group.members.is_sorted_by(|a, b| a < b) {
                return Err(WriteError::NotDistinct);
            }
            start_text(&mut text, group.name)?;
            for &member in &group.members {
                let user = (self.users.get(member as usize)).ok_or(WriteError::UnknownMember)?;
                push_words(&mut offsets, [push_string(&mut text, user.name)?]);
            }

            let record = table.start_record(group.name, group.gid)?;
            push_words(record, [group.gid, word(group.members.len())?]);
            push_words(record, [word(text.len())?, word(group.name.len())?]);
            record.extend_from_slice(&text);
            record.append(&mut offsets);
        }
        table.keep_first_of_each_id();
        table.into_sections([Section::Groups, Section::GroupsByName, Section::GroupsByGid])
    }

    fn accounts(&self) -> Result<Vec<u8>, WriteError> {
        let mut section = Vec::new();
        for UserEntry { account, .. } in &self.users {
            let expiry = match account.expiry {
                None => 0,
                Some(day @ 1..) => day.unsigned_abs(),
                Some(_) => return Err(WriteError::BadNumber),
            };
            push_words(&mut section, [expiry, account.grant as u32]);
        }
        Ok(section)
    }

    fn memberships(&self) -> Result<Vec<u8>, WriteError> {
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_unstable_by_key(|group| group.gid);
        let mut gids_of = vec![Vec::new(); self.users.len()];
        for group in groups {
            for &member in &group.members {
                let gids = (gids_of.get_mut(member as usize)).ok_or(WriteError::UnknownMember)?;
                if gids.last() != Some(&group.gid) {
                    gids.push(group.gid);
                }
            }
        }
        lists::write::build(&gids_of, |gids, list| {
            list.extend(gids.iter().flat_map(|gid| gid.to_le_bytes()));
            Ok(())
        })
    }

    fn keys(&self) -> Result<Vec<u8>, WriteError> {
        lists::write::build(&self.users, |user, list| {
            for key in &user.keys {
                list.extend_from_slice(one_line(key)?);
                list.push(b'\n');
            }
            Ok(())
        })
    }
}

/// Records in the making, with the (hash, offset) pairs for their two indexes.
#[derive(Default)]
struct Table<'a> {
    records: Vec<u8>,
    names: Vec<(u32, u32)>,
    ids: Vec<(u32, u32)>,
    last_name: &'a str,
}

impl<'a> Table<'a> {
    fn start_record(&mut self, name: &'a str, id: u32) -> Result<&mut Vec<u8>, WriteError> {
        if name <= self.last_name {
            return Err(WriteError::NotDistinct);
        }
        self.last_name = name;
        let offset = word(self.records.len())?;
        self.names.push((hash::of_name(name.as_bytes()), offset));
        self.ids.push((hash::of_id(safe_id(id)?), offset));
        Ok(&mut self.records)
    }

    fn keep_first_of_each_id(&mut self) {
        self.ids.sort_unstable();
        self.ids.dedup_by_key(|(hash, _)| *hash);
    }

    fn into_sections(
        self,
        [records, by_name, by_id]: [Section; 3],
    ) -> Result<Sections, WriteError> {
        Ok(vec![
            (by_name, index::write::build(self.names)?),
            (by_id, index::write::build(self.ids)?),
            (records, self.records),
        ])
    }
}

fn start_text(text: &mut Vec<u8>, name: &str) -> Result<u32, WriteError> {
    text.clear();
    text.extend_from_slice(Text::PASSWORD);
    push_string(text, name)
}

/// Appends a string with its NUL, and returns where it starts.
fn push_string(text: &mut Vec<u8>, string: &str) -> Result<u32, WriteError> {
    let start = word(text.len())?;
    text.extend_from_slice(one_line(string)?);
    text.push(0);
    Ok(start)
}

fn one_line(string: &str) -> Result<&[u8], WriteError> {
    let breaks = |found, byte| found | (byte == 0) | (byte == b'\n');
    if string.bytes().fold(false, breaks) {
        return Err(WriteError::BadText);
    }
    Ok(string.as_bytes())
}

fn safe_id(id: u32) -> Result<u32, WriteError> {
    is_safe_id(id).then_some(id).ok_or(WriteError::BadNumber)
}

pub(crate) fn word(size: usize) -> Result<u32, WriteError> {
    u32::try_from(size).map_err(|_| WriteError::TooLarge)
}

pub(crate) fn push_words<const N: usize>(bytes: &mut Vec<u8>, words: [u32; N]) {
    bytes.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
}
