//! When a sync next has work to do although nobody has changed anything.

use sup_cache::SECONDS_PER_DAY;
use sup_store::Store;

/// The first time after `after` at which an account, a lock, a grant, `max_age` or the day runs out.
/// Both are seconds since 1970.
pub fn next_expiry(store: &Store, after: i64) -> i64 {
    let day = i64::from(SECONDS_PER_DAY);
    let midnight = after - after.rem_euclid(day) + day;
    let account = (store.live().ok().flatten()).and_then(|it| it.cache().ok()?.next_end(after));
    // The keys still work in that second.
    let keys = (store.validity()).and_then(|it| it.keys_expire_at?.checked_add(1));
    let overrides = store.overrides().unwrap_or_default();
    let ends = overrides.iter().map(|it| it.until).chain([account, keys]);
    (ends.flatten().filter(|it| *it > after)).fold(midnight, i64::min)
}
