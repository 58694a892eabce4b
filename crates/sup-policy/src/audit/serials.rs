//! A publisher logs a change before it signs the snapshot that carries it, perhaps many runs before.
//! So the serial is in a later line, and readers put the two together.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::entry::{Entry, Kind};

/// Quotes within a value are escaped, so only the field itself looks like this.
const AWAITS: &str = "\"awaits_serial\":true";
const SNAPSHOT: &str = "\"kind\":\"snapshot\"";

/// The entry that gives `serial` to those before it, if the `tail` of the log has any without one.
pub fn snapshot_line(tail: &str, serial: u64, time: Timestamp) -> Option<Entry> {
    let unsent = tail.lines().rev().take_while(|it| !it.contains(SNAPSHOT));
    let last =
        (unsent.filter(|it| it.contains(AWAITS))).find_map(|it| Entry::parse(it.as_bytes()))?;
    Some(Entry {
        time: format!("{time:.0}").into(),
        generation: last.generation,
        by: last.by,
        kind: Kind::Snapshot,
        event: "published".into(),
        serial: Some(serial),
        ..Entry::default()
    })
}

/// The same entries in the same order, each with its serial if a snapshot has carried it.
pub fn with_serials<T>(
    entries: impl Iterator<Item = (T, Entry)>,
) -> impl Iterator<Item = (T, Entry)> {
    let (mut entries, mut ahead) = (entries.fuse(), VecDeque::new());
    std::iter::from_fn(move || {
        if ahead.is_empty() {
            ahead.push_back(entries.next()?);
            if ahead[0].1.awaits_serial {
                let mut serial = None;
                for next in entries.by_ref() {
                    serial = next.1.serial.filter(|_| next.1.kind == Kind::Snapshot);
                    ahead.push_back(next);
                    if serial.is_some() {
                        break;
                    }
                }
                for (_, entry) in ahead.iter_mut().filter(|it| it.1.awaits_serial) {
                    (entry.serial, entry.awaits_serial) = (serial, false);
                }
            }
        }
        ahead.pop_front()
    })
}
