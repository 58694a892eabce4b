//! One search for the rows of a table.

use sup_model::tables::RawTables;
use sup_net::ldap::{Entry, Search};

pub struct TableList {
    /// In the plural.
    pub noun: &'static str,
    pub search: Search,
    /// The reader sees no others in an entry that comes from the mirror.
    pub attributes: Vec<String>,
    pub reader: Box<dyn Reader>,
}

pub trait Reader: Send + Sync {
    /// Entries come in no particular order.
    fn read(&self, entry: &Entry, tables: &mut RawTables);

    /// Once every list has been read, even if this one was empty.
    fn finish(&self, _tables: &mut RawTables) {}
}
