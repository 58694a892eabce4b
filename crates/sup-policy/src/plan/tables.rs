//! How one of the tables differs, row by row.

use std::collections::BTreeMap;

use sup_io::text::Printable;
use sup_model::tables::{Table, TableError, Tables};

use super::change::{Change, Changes};
use super::impact::Loss;

pub fn compare(
    table: Table,
    old: Tables<&[u8]>,
    new: Tables<&[u8]>,
) -> Result<(Changes, Loss), TableError> {
    let (mut changes, mut loss) = (Changes::default(), Loss::default());
    if old.encoded(table) == new.encoded(table) {
        return Ok((changes, loss));
    }
    // Rows that no longer pass their checks must not stand in the way of sound ones.
    let mut before = BTreeMap::from_iter(old.describe(table).unwrap_or_default());
    loss.before = before.len();
    for (name, now) in new.describe(table)? {
        match before.remove(&name) {
            None => changes.added.push(change(&name, now)),
            Some(then) if then != now => {
                changes.changed.push(change(&name, differing(&then, &now)))
            }
            Some(_) => {}
        }
    }
    loss.lost = before.len();
    (changes.removed).extend(before.into_iter().map(|(name, then)| change(&name, then)));
    Ok((changes, loss))
}

fn differing(then: &[String], now: &[String]) -> Vec<String> {
    let only = |verb: &str, these: &[String], those: &[String]| {
        let those = foldhash::HashSet::from_iter(those);
        let own = these.iter().filter(|it| !those.contains(it));
        Vec::from_iter(own.map(|it| format!("{verb} {it}")))
    };
    [only("no longer", then, now), only("now", now, then)].concat()
}

fn change(name: &str, details: Vec<String>) -> Change {
    let printable = |text: &str| Printable(text).to_string();
    Change {
        name: printable(name).into(),
        details: details.iter().map(|it| printable(it)).collect(),
        ..Change::default()
    }
}
