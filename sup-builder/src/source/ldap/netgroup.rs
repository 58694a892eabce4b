//! `nisNetgroup` entries, which are the same in every directory that has them.

use super::entry::Entry;
use crate::source::RawNetgroup;

const NAME: &str = "cn";
const TRIPLES: &str = "nisNetgroupTriple";
const NESTED: &str = "memberNisNetgroup";

pub const ATTRIBUTES: [&str; 3] = [NAME, TRIPLES, NESTED];

pub fn read(entry: &Entry) -> RawNetgroup {
    RawNetgroup {
        origin: entry.origin(),
        name: entry.single(&[NAME.into()]),
        triples: entry.texts(TRIPLES).collect(),
        netgroups: entry.texts(NESTED).collect(),
    }
}
