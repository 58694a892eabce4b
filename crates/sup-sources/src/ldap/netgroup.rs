//! `nisNetgroup` entries, which are the same in every directory that has them.

use sup_model::origin::Origin;
use sup_model::records::RawNetgroup;
use sup_net::ldap::Entry;

const NAME: &str = "cn";
const TRIPLES: &str = "nisNetgroupTriple";
const NESTED: &str = "memberNisNetgroup";

pub const ATTRIBUTES: [&str; 3] = [NAME, TRIPLES, NESTED];

pub fn read(entry: &Entry) -> RawNetgroup {
    RawNetgroup {
        origin: Origin::Named(entry.dn.as_str().into()),
        name: entry.single(&[NAME.into()]).into(),
        triples: entry.texts(TRIPLES).map(String::from).collect(),
        netgroups: entry.texts(NESTED).map(String::from).collect(),
    }
}
