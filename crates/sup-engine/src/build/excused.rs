//! Keeps the guard's list of the parked users whose return it does not weigh. It can be long, and
//! losing it only makes the guard stricter, so it is a file and no entry.

use sup_policy::guard::{Excused, Parking};
use sup_policy::plan::Impact;
use sup_store::{Store, Writer};
use tracing::warn;

const FILE: &str = Store::GUARD_EXCUSED;

pub fn load(store: &Store) -> Excused {
    store.get_from_file(FILE).unwrap_or_default()
}

pub fn update(parking: &Parking, impact: &Impact, store: &Store, writer: &Writer) {
    let excused = parking.excused(&load(store), impact);
    if let Err(error) = writer.set_in_file(FILE, &excused) {
        warn!("the guard will weigh the return of every parked user: {error}");
        let _ = writer.remove_file(FILE);
    }
}
