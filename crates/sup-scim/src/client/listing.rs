//! The records of one list so far, each once.

use std::collections::HashSet;

use sup_io::quota::Quota;

use super::error::Fault;
use super::page::Entry;

pub struct Listing<T> {
    keys: HashSet<String>,
    items: Vec<T>,
}

impl<T> Listing<T> {
    pub fn new() -> Self {
        Self {
            keys: HashSet::new(),
            items: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// How many of them were new.
    pub fn add(&mut self, entries: Vec<Entry<T>>, quota: Quota) -> Result<usize, Fault> {
        let before = self.len();
        for Entry { key, item } in entries {
            if self.keys.insert(key) {
                self.items.push(item);
            }
        }
        quota.check_records(self.len())?;
        Ok(self.len() - before)
    }

    pub fn miscounted(&self, announced: usize) -> Fault {
        let received = self.len();
        Fault::Miscounted {
            announced,
            received,
        }
    }

    pub fn into_items(self) -> Vec<T> {
        self.items
    }
}
