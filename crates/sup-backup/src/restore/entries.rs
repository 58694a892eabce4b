//! The entries of `state.db`.

use serde_json::Value;
use sup_fleet::publisher::succession::LastSnapshot;
use sup_io::failure::Failure;
use sup_store::{Key, Transaction};
use sup_targets::{command, slurm};

use super::Work;
use crate::contents::ENTRIES;
use crate::history::History;

impl Work<'_> {
    pub(super) fn restore_entries(&mut self) -> Result<(), Failure> {
        let mut transaction = Transaction::default();
        for key in Key::ALL {
            let own = match self.here.get::<Option<Value>>(key) {
                Err(error) if error.is_damaged_entry() => None,
                own => own?,
            };
            let backed_up = self.backup.entry(key).filter(|_| ENTRIES.contains(&key));
            transaction.set(key, &self.choose(key, own, backed_up.cloned()));
        }
        self.writer.commit(transaction)?;
        let keeps_own = self.history == History::Later
            && command::Record::load(self.here).is_ok_and(|it| it.is_some());
        if let Some(record) = self.backup.command.as_ref().filter(|_| !keeps_own) {
            record.save(&self.writer)?;
        }
        let needs_adopting = |it: &&LastSnapshot| it.is_news_here || self.history != History::Later;
        if let Some(snapshot) = self.snapshot.filter(needs_adopting) {
            snapshot.adopt(&self.engine.store, &self.writer)?;
        }
        Ok(())
    }

    fn choose(&self, key: Key, own: Option<Value>, backed_up: Option<Value>) -> Option<Value> {
        let higher = |serial: &str, own: Option<Value>, backed_up: Option<Value>| {
            let both = backed_up.into_iter().chain(own);
            both.max_by_key(|it| it.pointer(serial).and_then(Value::as_u64))
        };
        match key {
            // It would spare the next sync a read that the restored ledger needs.
            Key::Checkpoint => None,
            Key::Publisher => higher("/serial", own, backed_up),
            Key::SerialFloor => higher("/stamp/serial", own, backed_up),
            Key::Slurm => slurm::restored_record(own, backed_up),
            // What it has counted may have been forced through since.
            Key::GuardWindow
                if self.later_snapshot().is_some() || self.history == History::Later =>
            {
                own
            }
            _ if self.history == History::Later => own.or(backed_up),
            _ => backed_up.or(own),
        }
    }
}
