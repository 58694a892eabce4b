//! Just enough of the cache format to tamper with a file.

use std::ops::Range;

pub const VERSION_AT: usize = 8;
pub const FILE_LEN_AT: usize = 12;
pub const SECTION_COUNT_AT: usize = 16;
pub const TABLE_AT: usize = 20;
pub const ENTRY_LEN: usize = 12;

pub const USERS: usize = 1;
pub const GROUPS: usize = 4;

pub fn word(file: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize
}

pub fn set_word(file: &mut [u8], at: usize, value: usize) {
    file[at..at + 4].copy_from_slice(&u32::try_from(value).unwrap().to_le_bytes());
}

/// Where each entry of the section table is. An entry is a kind, an offset and a length.
pub fn entries(file: &[u8]) -> impl Iterator<Item = usize> + use<> {
    (0..word(file, SECTION_COUNT_AT)).map(|index| TABLE_AT + index * ENTRY_LEN)
}

pub fn section(file: &[u8], kind: usize) -> Range<usize> {
    let entry = entries(file).find(|&at| word(file, at) == kind).unwrap();
    let start = word(file, entry + 4);
    start..start + word(file, entry + 8)
}
