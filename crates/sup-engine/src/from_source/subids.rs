//! What an admission must know of the subordinate ids that are in use on this host.

use std::path::Path;

use sup_io::atomic_file::if_there;
use sup_io::failure::Failure;
use sup_io::text;
use sup_model::tables::Tables;
use sup_model::tables::subids::SubidRange;
use sup_policy::accounts::Accounts;
use sup_policy::ledger::Book;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::local_subids::FILES;
use sup_store::Store;

pub fn prepare(
    rules: &Accounts,
    book: &mut Book,
    local: &mut LocalAccounts,
    store: &Store,
) -> Result<(), Failure> {
    if let Some(ranges) = rules.ledger.then(|| published(store)).flatten() {
        book.notes.subids.learn(ranges);
    }
    for path in FILES.iter().filter(|_| rules.subids.pool.is_some()) {
        let text = if_there(text::read(Path::new(path))).map_err(|cause| {
            Failure::fatal(format!(
                "cannot read {path}, so a clash with a local range would go unseen: {cause}"
            ))
        })?;
        local.add_subids(&text.unwrap_or_default());
    }
    Ok(())
}

fn published(store: &Store) -> Option<Vec<SubidRange>> {
    let live = store.live().ok()??;
    let ranges: Vec<_> = Tables::within(live.cache().ok()?.tables()).rows().ok()?;
    (!ranges.is_empty() && live.verify_unchanged().is_ok()).then_some(ranges)
}
