//! The header and the table of sections.

use crate::bytes::take_words;
use crate::error::{Error, FORMAT_VERSION};

const MAGIC: &[u8; 8] = b"SUPCACHE";
/// Bounds the work of opening, whatever the header claims.
const MAX_SECTIONS: usize = 64;
const ENTRY_LEN: usize = 12;

/// The sections, by the number that names them in the file.
#[derive(Clone, Copy)]
pub(crate) enum Section {
    Users = 1,
    UsersByName = 2,
    UsersByUid = 3,
    Groups = 4,
    GroupsByName = 5,
    GroupsByGid = 6,
    Accounts = 7,
    Memberships = 8,
    Keys = 9,
    Netgroups = 10,
    NetgroupsByName = 11,
    /// Empty. It says that there is a file of hashes, which holds the next two.
    HasPasswords = 12,
    Passwords = 13,
    PasswordsByName = 14,
    /// Empty. It says that a lookup of a group lists no members.
    HidesMembers = 15,
    /// Only if there are any.
    Overrides = 16,
    /// Likewise.
    Tables = 17,
}

pub(crate) struct Container<'a> {
    file: &'a [u8],
    table: &'a [[u8; ENTRY_LEN]],
}

impl<'a> Container<'a> {
    pub(crate) fn open(file: &'a [u8]) -> Result<Self, Error> {
        let header = match file.split_first_chunk() {
            Some((magic, header)) if magic == MAGIC => header,
            _ => return Err(Error::NotACache),
        };
        let ([version, file_len, sections], rest) =
            take_words(header).map_err(|_| Error::WrongLength)?;
        if version > FORMAT_VERSION {
            return Err(Error::LaterFormat);
        }
        if file_len as usize != file.len() {
            return Err(Error::WrongLength);
        }
        if version == 0 || sections as usize > MAX_SECTIONS {
            return Err(Error::Damaged);
        }
        let table = rest.as_chunks().0.get(..sections as usize);
        Ok(Self {
            file,
            table: table.ok_or(Error::Damaged)?,
        })
    }

    #[inline(never)]
    pub(crate) fn section(&self, wanted: Section) -> Result<&'a [u8], Error> {
        for entry in self.table {
            let ([kind, offset, len], _) = take_words(entry)?;
            if kind == wanted as u32 {
                let tail = self.file.get(offset as usize..).ok_or(Error::Damaged)?;
                return tail.get(..len as usize).ok_or(Error::Damaged);
            }
        }
        Err(Error::Damaged)
    }
}

#[cfg(feature = "write")]
pub(crate) mod write {
    use alloc::vec;
    use alloc::vec::Vec;

    use super::{ENTRY_LEN, FORMAT_VERSION, MAGIC, Section};
    use crate::words::{WriteError, push_words, word};

    const HEADER_LEN: usize = MAGIC.len() + 12;
    /// The table has room for so many sections, unless more is asked for.
    const USUAL_ROOM: usize = 14;
    /// A cache line, so that an index slot never straddles two.
    const SECTION_ALIGN: usize = 64;

    /// A file in the making. Each section is written in its place, so that none is held twice.
    pub(crate) struct Assembly {
        file: Vec<u8>,
        table: Vec<u8>,
        room: usize,
    }

    impl Assembly {
        pub(crate) fn new() -> Self {
            Self::with_room_for_more(0)
        }

        /// More room moves every section, so only a file that needs it has it.
        pub(crate) fn with_room_for_more(sections: usize) -> Self {
            let room = USUAL_ROOM + sections;
            Self {
                file: vec![0; HEADER_LEN + room * ENTRY_LEN],
                table: Vec::new(),
                room,
            }
        }

        /// `fill` appends the section to the file.
        pub(crate) fn add<T>(
            &mut self,
            kind: Section,
            fill: impl FnOnce(&mut Vec<u8>) -> Result<T, WriteError>,
        ) -> Result<T, WriteError> {
            // One more entry would be written over the first section.
            if self.table.len() == self.room * ENTRY_LEN {
                return Err(WriteError::TooManySections);
            }
            let start = self.file.len().next_multiple_of(SECTION_ALIGN);
            self.file.resize(start, 0);
            let filled = fill(&mut self.file)?;
            push_words(
                &mut self.table,
                [kind as u32, word(start)?, word(self.file.len() - start)?],
            );
            Ok(filled)
        }

        pub(crate) fn finish(self) -> Result<Vec<u8>, WriteError> {
            let Self {
                mut file, table, ..
            } = self;
            let (file_len, mut head) = (file.len() + size_of::<u32>(), MAGIC.to_vec());
            push_words(
                &mut head,
                [
                    FORMAT_VERSION,
                    word(file_len)?,
                    word(table.len() / ENTRY_LEN)?,
                ],
            );
            head.extend(table);
            file.iter_mut().zip(head).for_each(|(to, byte)| *to = byte);
            let checksum = crc32fast::hash(&file);
            push_words(&mut file, [checksum]);
            Ok(file)
        }
    }

    pub(crate) fn checksum_matches(file: &[u8]) -> bool {
        file.split_last_chunk()
            .is_some_and(|(body, sum)| crc32fast::hash(body) == u32::from_le_bytes(*sum))
    }

    #[cfg(test)]
    mod tests {
        use super::*;
        use crate::container::Container;

        const FIRST: &[u8] = b"the first section";

        #[test]
        fn a_full_table_refuses_another_section_and_harms_none() -> Result<(), WriteError> {
            let mut assembly = Assembly::new();
            assembly.add(Section::Users, |file| {
                file.extend_from_slice(FIRST);
                Ok(())
            })?;
            for _ in 2..USUAL_ROOM {
                assembly.add(Section::Keys, |_| Ok(()))?;
            }
            assembly.add(Section::Groups, |_| Ok(()))?;

            let one_too_many = assembly.add(Section::Accounts, |_| Ok(()));
            assert_eq!(one_too_many, Err(WriteError::TooManySections));

            let file = assembly.finish()?;
            let section = |kind| Container::open(&file)?.section(kind);
            assert_eq!(section(Section::Users), Ok(FIRST));
            assert_eq!(section(Section::Groups), Ok(&[][..]));
            assert!(section(Section::Accounts).is_err());
            Ok(())
        }
    }
}
