//! What all entries of the log share, and the entry for a command that publishes nothing.

use jiff::Timestamp;
use serde::Deserialize;
use sup_model::checked::StatedReason;
use sup_model::stamp::Stamp;
use sup_policy::audit::{Carrier, Cause, Order, RunLog};
use sup_policy::ledger::Released;
use sup_store::{Key, Store, Writer};

use crate::actor::actor;
use crate::context::Engine;

impl Engine {
    /// For a command that the log records with who ran it, and why.
    pub fn ordered(&self, reason: Option<StatedReason>) -> Self {
        let actor = actor(&self.store);
        Self {
            store: self.store.on_behalf_of(Order { actor, reason }),
            ..self.clone()
        }
    }

    /// For a command that changes only what SUP remembers, once it has done so.
    pub fn log_command(
        &self,
        writer: &Writer,
        by: Cause,
        remarks: Vec<String>,
        released: &[Released],
    ) {
        writer.log(&RunLog {
            remarks,
            released,
            carrier: Carrier::None,
            ..run_log(by, &self.store)
        });
    }
}

/// With nothing to say yet, under the generation that is live.
pub fn run_log(by: Cause, store: &Store) -> RunLog<'static> {
    RunLog {
        time: Timestamp::now(),
        generation: store.record_to_update().generation,
        by,
        // A forced sync also does what any other would have done.
        order: store.order().filter(|_| by != Cause::Sync).cloned(),
        carrier: carrier(by, store),
        ..RunLog::default()
    }
}

/// Likewise, for a generation that is about to be.
pub fn publication_log(by: Cause, store: &Store) -> RunLog<'static> {
    let log = run_log(by, store);
    RunLog {
        generation: log.generation.saturating_add(1),
        ..log
    }
}

/// As the state tells, since a lock does without the configuration.
fn carrier(by: Cause, store: &Store) -> Carrier {
    #[derive(Deserialize)]
    struct Floor {
        stamp: Stamp,
    }
    if store.has(Key::Publisher) {
        return Carrier::Next;
    }
    let serial = match by {
        // It takes the locks of the newest snapshot, even where it takes nothing else of it.
        Cause::Sync => {
            (store.get::<Option<Floor>>(Key::SerialFloor).ok().flatten()).map(|it| it.stamp.serial)
        }
        _ if by == Cause::Rollback || !matches!(store.hold(), Ok(None)) => None,
        _ => store.validity().and_then(|it| Some(it.age?.stamp.serial)),
    };
    serial.map_or(Carrier::None, Carrier::Applied)
}
