//! The ledger, with all the ids that are known to have been given since.

use jiff::Timestamp;
use sup_io::failure::Failure;
use sup_io::text::{counted, some_of};
use sup_policy::ledger::{Book, Export, Published};
use sup_store::{Ledger, LedgerError};

use super::Work;

impl Work<'_> {
    /// Gives it, and the names of the users who came from the snapshot.
    pub(super) fn restore_ledger(
        &mut self,
        are_records_lost: bool,
    ) -> Result<(Book, Vec<String>), Failure> {
        let Some(backed_up) = self.backup.ledger.as_ref().map(Export::to_book) else {
            return Ok(Default::default());
        };
        let own = match Ledger::open(self.here) {
            Err(LedgerError::Damaged { .. }) => None,
            own => Some(own?).filter(|it| !it.is_new()),
        };
        let own = own.map(|it| Export::of(&it.book).to_book());
        let (mut book, other, is_own) = match own {
            Some(own) if own.continues(&backed_up) => (own, None, true),
            other => (backed_up, other, false),
        };
        if is_own {
            self.remark("kept this host's ledger, which has all that the backup's has".into());
        }
        let (mut newcomers, now) = (Vec::new(), Timestamp::now().as_second());
        let snapshot = self
            .later_snapshot()
            .filter(|it| it.is_news_here || !is_own);
        if let Some((snapshot, host)) = snapshot.zip(self.host) {
            newcomers = book.catch_up(&Published {
                directory: snapshot.directory(),
                rules: &host.config.settings().accounts,
                are_records_lost,
                now,
            });
            if !newcomers.is_empty() {
                let names = some_of(&newcomers);
                self.remark(format!("took from the snapshot the uids of {names}"));
            }
        } else if let Ok(Some(live)) = self.here.live()
            && !is_own
            && self.snapshot.is_none()
            && live.verify().is_ok()
        {
            // Beside a ledger that was begun afresh, the cache has that ledger's ids.
            if other.as_ref().is_none_or(|it| it.notes.awaits_import) {
                let added = book.import_cache(&live.cache().map_err(Failure::fatal)?, now);
                if added > 0 {
                    self.remark(format!("took {} from the cache", counted(added, "id")));
                }
            }
        }
        if let Some(other) = other {
            book.reserve_ids_of(&other);
            self.warn(
                "this host had a ledger that lacks ids of the backup's, or gives them to others. It \
                 is replaced, so read `sync --dry-run` for ids that change"
                    .into(),
            );
        }
        let mut ledger = Ledger::open(&self.engine.store)?;
        ledger.book = book.clone();
        self.writer.save_ledger(ledger)?;
        Ok((book, newcomers))
    }
}
