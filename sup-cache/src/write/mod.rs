//! Turns users and groups into the bytes of a cache.

mod contents;

use alloc::vec;
use alloc::vec::Vec;
use core::hint::black_box;
use core::mem;

use crate::bytes::is_safe_id;
use crate::container::Section;
use crate::container::write::Assembly;
use crate::end::SECONDS_PER_DAY;
use crate::netgroup::NetgroupMember;
use crate::records::Text;
use crate::words::{WriteError, push_words, word};
use crate::{hash, index, lists};

pub use contents::{Contents, GroupEntry, NetgroupEntry, PasswordEntry, UserEntry};

/// So many items are fetched at once.
const BATCH: usize = 64;

impl Contents<'_> {
    /// The bytes of a cache in which accounts end only at midnight.
    pub fn encode(&self) -> Result<Vec<u8>, WriteError> {
        self.encode_with_times(|_| 0)
    }

    /// The bytes of the cache. `second_of_day` says how far into the day of their expiry a user's
    /// account lasts.
    pub fn encode_with_times(
        &self,
        second_of_day: impl Fn(&UserEntry<'_>) -> u32,
    ) -> Result<Vec<u8>, WriteError> {
        let has_tables = !self.tables.is_empty();
        let mut file = Assembly::with_room_for_more(has_tables.into());
        // Those that need the most room besides come while the file is still short.
        file.add(Section::Memberships, |file| self.memberships(file))?;
        let groups = file.add(Section::Groups, |file| self.groups(file))?;
        groups.add_indexes(&mut file, Section::GroupsByName, Some(Section::GroupsByGid))?;
        let users = file.add(Section::Users, |file| self.users(file))?;
        users.add_indexes(&mut file, Section::UsersByName, Some(Section::UsersByUid))?;
        file.add(Section::Accounts, |file| self.accounts(file, second_of_day))?;
        file.add(Section::Keys, |file| self.keys(file))?;
        let netgroups = file.add(Section::Netgroups, |file| self.netgroups(file))?;
        netgroups.add_indexes(&mut file, Section::NetgroupsByName, None)?;
        if !self.passwords.is_empty() {
            file.add(Section::HasPasswords, |_| Ok(()))?;
        }
        if self.hides_members {
            file.add(Section::HidesMembers, |_| Ok(()))?;
        }
        if !self.overrides.is_empty() {
            file.add(Section::Overrides, |file| {
                self.overrides.iter().for_each(|row| row.write(file));
                Ok(())
            })?;
        }
        if has_tables {
            file.add(Section::Tables, |file| {
                file.extend_from_slice(self.tables);
                Ok(())
            })?;
        }
        file.finish()
    }

    /// The bytes of the file of password hashes, if there are any.
    pub fn encode_passwords(&self) -> Result<Option<Vec<u8>>, WriteError> {
        if self.passwords.is_empty() {
            return Ok(None);
        }
        let mut file = Assembly::new();
        let passwords = file.add(Section::Passwords, |file| self.passwords(file))?;
        passwords.add_indexes(&mut file, Section::PasswordsByName, None)?;
        file.finish().map(Some)
    }

    fn passwords(&self, file: &mut Vec<u8>) -> Result<Table<'_>, WriteError> {
        let mut table = Table::at(file);
        for password in &self.passwords {
            let (name, hash) = (password.name.as_bytes(), one_line(password.hash)?);
            if hash.is_empty() {
                return Err(WriteError::BadText);
            }
            table.start_named(file, password.name)?;
            push_words(file, [password.uid, word(name.len())?, word(hash.len())?]);
            push_words(
                file,
                password
                    .ageing
                    .map(|days| days.unwrap_or(-1).cast_unsigned()),
            );
            file.extend_from_slice(&[name, hash].concat());
        }
        Ok(table)
    }

    fn netgroups(&self, file: &mut Vec<u8>) -> Result<Table<'_>, WriteError> {
        let (mut table, mut members) = (Table::at(file), Vec::new());
        for netgroup in &self.netgroups {
            for triple in &netgroup.triples {
                members.push(NetgroupMember::TRIPLE);
                triple
                    .iter()
                    .try_for_each(|field| push_string(&mut members, field).map(drop))?;
            }
            for name in &netgroup.netgroups {
                members.push(NetgroupMember::NETGROUP);
                push_string(&mut members, name)?;
            }
            table.start_named(file, netgroup.name)?;
            push_words(file, [word(netgroup.name.len())?, word(members.len())?]);
            file.extend_from_slice(one_line(netgroup.name)?);
            file.append(&mut members);
        }
        Ok(table)
    }

    fn users(&self, file: &mut Vec<u8>) -> Result<Table<'_>, WriteError> {
        let mut table = Table::at(file);
        let mut text = Vec::new();
        for (ordinal, user) in self.users.iter().enumerate() {
            start_text(&mut text, user.name)?;
            push_string(&mut text, user.gecos)?;
            let home = push_string(&mut text, user.home)?;
            let shell = push_string(&mut text, user.shell)?;

            table.start_record(file, user.name, user.uid)?;
            push_words(file, [user.uid, safe_id(user.gid)?, word(ordinal)?]);
            push_words(file, [word(text.len())?, word(user.name.len())?]);
            push_words(file, [home, shell]);
            file.extend_from_slice(&text);
        }
        table.keep_first_of_each_id();
        if table.ids.len() != self.users.len() {
            return Err(WriteError::NotDistinct);
        }
        Ok(table)
    }

    fn groups(&self, file: &mut Vec<u8>) -> Result<Table<'_>, WriteError> {
        let mut table = Table::at(file);
        let (mut text, mut offsets) = (Vec::new(), Vec::new());
        // Side by side, the names stay in the processor's cache while the groups pick among them.
        let (mut names, mut starts) = (Vec::new(), Vec::with_capacity(self.users.len() + 1));
        for user in &self.users {
            starts.push(push_string(&mut names, user.name)?);
        }
        starts.push(word(names.len())?);
        let name_of = |&member: &u32| {
            let [start, end] = *starts.get(member as usize..)?.first_chunk()?;
            names.get(start as usize..end as usize)
        };

        for group in &self.groups {
            if !group.members.is_sorted_by(|a, b| a < b) {
                return Err(WriteError::NotDistinct);
            }
            start_text(&mut text, group.name)?;
            for members in group.members.chunks(BATCH) {
                fetch(members.iter().filter_map(name_of).map(both_ends));
                for member in members {
                    push_words(&mut offsets, [word(text.len())?]);
                    text.extend_from_slice(name_of(member).ok_or(WriteError::UnknownMember)?);
                }
            }

            table.start_record(file, group.name, group.gid)?;
            push_words(file, [group.gid, word(group.members.len())?]);
            push_words(file, [word(text.len())?, word(group.name.len())?]);
            file.extend_from_slice(&text);
            file.append(&mut offsets);
        }
        table.keep_first_of_each_id();
        Ok(table)
    }

    fn accounts(
        &self,
        file: &mut Vec<u8>,
        second_of_day: impl Fn(&UserEntry<'_>) -> u32,
    ) -> Result<(), WriteError> {
        for user in &self.users {
            let (day, second) = match user.account.expiry.map(|day| (day, second_of_day(user))) {
                None => (0, 0),
                Some((day @ 1.., second @ ..SECONDS_PER_DAY)) => (day.unsigned_abs(), second),
                Some(_) => return Err(WriteError::BadNumber),
            };
            push_words(file, [day, second << 8 | user.account.grant as u32]);
        }
        Ok(())
    }

    fn memberships(&self, file: &mut Vec<u8>) -> Result<(), WriteError> {
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_unstable_by_key(|group| group.gid);
        // Each user's gids get a run of one list, which spares an allocation for each.
        let mut ends = vec![0_u32; self.users.len()];
        word(groups.iter().map(|group| group.members.len()).sum())?;
        for &member in groups.iter().flat_map(|group| &group.members) {
            *(ends.get_mut(member as usize)).ok_or(WriteError::UnknownMember)? += 1;
        }
        let mut total = 0;
        for end in &mut ends {
            (total, *end) = (total + *end, total);
        }
        let mut gids = vec![0; total as usize];
        for group in groups {
            for members in group.members.chunks(BATCH) {
                let places = || members.iter().filter_map(|&it| ends.get(it as usize));
                fetch(places().copied());
                fetch(places().filter_map(|&it| gids.get(it as usize).copied()));
                for &member in members {
                    let end = (ends.get_mut(member as usize)).ok_or(WriteError::UnknownMember)?;
                    *(gids.get_mut(*end as usize)).ok_or(WriteError::UnknownMember)? = group.gid;
                    *end += 1;
                }
            }
        }
        let runs = (ends.iter()).scan(0, |start, &end| {
            Some(mem::replace(start, end as usize)..end as usize)
        });
        lists::write::append(file, ends.len(), runs, |run, list| {
            let own = gids.get(run).unwrap_or_default();
            let distinct = own.chunk_by(|a, b| a == b).filter_map(|same| same.first());
            distinct.for_each(|gid| list.extend_from_slice(&gid.to_le_bytes()));
            Ok(())
        })
    }

    fn keys(&self, file: &mut Vec<u8>) -> Result<(), WriteError> {
        let users = self.users.chunks(BATCH).flat_map(|users| {
            fetch(
                users
                    .iter()
                    .flat_map(|it| &it.keys)
                    .map(|it| both_ends(it.as_bytes())),
            );
            users
        });
        lists::write::append(file, self.users.len(), users, |user, list| {
            for key in user.keys.iter().filter(|it| !it.is_empty()) {
                list.extend_from_slice(one_line(key)?);
                list.push(b'\n');
            }
            Ok(())
        })
    }
}

/// The (hash, offset) pairs for the two indexes of a section of records.
struct Table<'a> {
    /// Of the section, in the file.
    start: usize,
    names: Vec<(u32, u32)>,
    ids: Vec<(u32, u32)>,
    last_name: &'a str,
}

impl<'a> Table<'a> {
    fn at(file: &[u8]) -> Self {
        Self {
            start: file.len(),
            names: Vec::new(),
            ids: Vec::new(),
            last_name: "",
        }
    }

    /// For the record that is about to be appended.
    fn start_named(&mut self, file: &[u8], name: &'a str) -> Result<(), WriteError> {
        if name <= self.last_name {
            return Err(WriteError::NotDistinct);
        }
        self.last_name = name;
        // Before a run of large records takes all memory.
        let offset = word(file.len()).and(word(file.len() - self.start))?;
        self.names.push((hash::of_name(name.as_bytes()), offset));
        Ok(())
    }

    fn start_record(&mut self, file: &[u8], name: &'a str, id: u32) -> Result<(), WriteError> {
        self.ids
            .push((hash::of_id(safe_id(id)?), word(file.len() - self.start)?));
        self.start_named(file, name)
    }

    fn keep_first_of_each_id(&mut self) {
        index::write::sort(&mut self.ids);
        self.ids.dedup_by_key(|(hash, _)| *hash);
    }

    fn add_indexes(
        self,
        file: &mut Assembly,
        by_name: Section,
        by_id: Option<Section>,
    ) -> Result<(), WriteError> {
        for (section, entries) in [(by_name, self.names)]
            .into_iter()
            .chain(by_id.zip(Some(self.ids)))
        {
            file.add(section, |file| index::write::append(file, entries))?;
        }
        Ok(())
    }
}

/// Reads scattered words only to have them in the processor's cache. The waits for memory overlap
/// here, as they do not in a loop that also writes.
fn fetch(words: impl Iterator<Item = u32>) {
    black_box(words.fold(0, |all, word| all ^ word));
}

/// To be fetched, since a string may lie across two lines of that cache.
fn both_ends(string: &[u8]) -> u32 {
    (string.first().unwrap_or(&0) ^ string.last().unwrap_or(&0)).into()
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
