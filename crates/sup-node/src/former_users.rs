//! What is known of people who may no longer be in the cache. What cannot be read is passed over.

use std::collections::{BTreeMap, BTreeSet};

use sup_cache::{Cache, Record};
use sup_io::text::lossy;
use sup_policy::ledger::Holder;
use sup_store::{Ledger, Store};

/// Shows the live cache, and then the one before it.
pub fn in_caches(store: &Store, mut look: impl FnMut(&Cache<'_>)) {
    if let Ok(live) = store.served()
        && let Ok(cache) = live.cache()
    {
        look(&cache);
    }
    if let Ok(Some(previous)) = store.previous()
        && let Ok(cache) = Cache::open(&previous.generation().cache)
    {
        look(&cache);
    }
}

/// Leavers too. A node that follows snapshots has no ledger.
pub fn in_ledger(store: &Store) -> Vec<Holder> {
    let rows = Ledger::open(store).map(|it| it.book.users.rows);
    let rows = rows.unwrap_or_default().into_iter();
    rows.map(|row| row.holder).collect()
}

/// Of those uids that are known to have been a user's.
pub fn names(uids: &BTreeSet<u32>, store: &Store) -> BTreeMap<u32, String> {
    let mut names = BTreeMap::new();
    in_caches(store, |cache| {
        for user in uids.iter().filter_map(|&uid| cache.user_by_uid(uid).ok()?) {
            (names.entry(user.uid())).or_insert_with(|| lossy(user.name()).into());
        }
    });
    if names.len() < uids.len() {
        for holder in in_ledger(store) {
            for uid in holder.ids().filter(|uid| uids.contains(uid)) {
                names.entry(uid).or_insert_with(|| holder.name.to_string());
            }
        }
    }
    names
}
