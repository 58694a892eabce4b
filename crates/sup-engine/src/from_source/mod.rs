//! The upstream that reads a source and admits its records against the ledger.

mod admission;
mod confirm;
mod subids;

use std::any::Any;
use std::time::Duration;

use sup_io::failure::Failure;
use sup_io::parallel::side_by_side;
use sup_model::overrides::Overrides;
use sup_model::records::Cursor;
use sup_policy::admit::Precedent;
use sup_policy::ledger::Book;
use sup_policy::reads::Reading;
use sup_store::{Key, Ledger, Store, StoreError, ToKeep, Transaction, read_accepted};
use tracing::warn;

use crate::candidate::{Candidate, FollowUp, Fresh, Settled};
use crate::checkpoint::Checkpoint;
use crate::context::Context;
use crate::last_published::LastPublished;
use crate::settings::Settings;
use crate::source::Source;
use crate::upstream::{ReadAccepted, Upstream};
use crate::watch::Watch;
use admission::{admit, admit_whole, patch};
use confirm::LastRead;

pub struct FromSource(pub Box<dyn Source>);

impl Upstream for FromSource {
    fn next(&self, cx: &Context<'_>) -> Result<Candidate, Failure> {
        let last = Checkpoint::load(cx);
        if let Some(last) = &last
            && let Some(candidate) = last.reuse(&*self.0, cx)?
        {
            return Ok(candidate);
        }
        cx.writer.map(Checkpoint::forget).transpose()?;
        Candidate::changed(cx, || {
            self.caution(cx.config.settings());
            let patched = last.map(|it| self.read_changes(it.cursor(), cx));
            let fresh = (patched.transpose()?.flatten()).map_or_else(|| self.read(cx), Ok)?;
            Ok(Fresh {
                inherited: predecessors_locks(cx)?,
                ..fresh
            })
        })
    }

    fn preview(&self, cx: &Context<'_>, book: &mut Book) -> Result<Fresh, Failure> {
        admit_whole(self.0.fetch(cx)?, book, cx)
    }

    fn accepted_reader(&self) -> ReadAccepted {
        |folder, _| read_accepted(folder)
    }

    fn watch(&self, store: &Store) -> Option<Box<dyn Watch + '_>> {
        self.0.watch(store)
    }

    fn poll(&self) -> Duration {
        self.0.poll()
    }

    fn changes_in_pieces(&self) -> bool {
        self.0.changes_in_pieces()
    }
}

impl FromSource {
    pub fn source<T: Source>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    fn caution(&self, settings: &Settings) {
        let mut audiences = [settings.host_audience(), settings.cluster_audience()].into_iter();
        if let Some(caution) = audiences.find_map(|it| self.0.caution(it.access)) {
            warn!("{caution}");
        }
    }

    /// Where the source names the changes and a patch will do, neither the other records nor the
    /// ledger are needed.
    fn read_changes(&self, last: &Cursor, cx: &Context<'_>) -> Result<Option<Fresh>, Failure> {
        let Some(Reading {
            records, bookmark, ..
        }) = self.0.changed_users(cx, &last.marker)?
        else {
            return Ok(None);
        };
        let (settings, store) = (cx.config.settings(), cx.store);
        let (patched, published) = side_by_side(
            || patch(|_| Some(records.users.iter().collect()), cx),
            || LastPublished::ahead_of_time(settings, store),
        );
        Ok(patched?.map(|(fresh, precedent)| Fresh {
            published,
            follow_up: Box::new(Notes {
                read: LastRead::at(bookmark, cx),
                // The other users have their times too.
                cursor: records.cursor.map(|it| Cursor {
                    due_at: it.due_at.min(last.due_at),
                    ..it
                }),
                precedent: Some(precedent),
            }),
            ..fresh
        }))
    }

    fn read(&self, cx: &Context<'_>) -> Result<Fresh, Failure> {
        let (settings, store) = (cx.config.settings(), cx.store);
        let has_ledger = settings.accounts.ledger;
        let (records, ledger) = side_by_side(
            || confirm::read(&*self.0, cx),
            || has_ledger.then(|| Ledger::open(store)),
        );
        let mut ledger = ledger.transpose()?;
        (ledger.iter_mut()).try_for_each(|it| check_continuity(it, settings))?;
        let ((mut records, read), mut blank) = (records?, Book::default());
        let cursor = records.cursor.take();
        let book = ledger.as_mut().map_or(&mut blank, |it| &mut it.book);
        let (admitted, published) = side_by_side(
            || admit(records, book, cx),
            || LastPublished::ahead_of_time(settings, store),
        );
        let (fresh, precedent) = admitted?;
        let follow_up = Box::new(Notes {
            read,
            cursor,
            precedent,
        });
        Ok(Fresh {
            ledger,
            published,
            follow_up,
            ..fresh
        })
    }
}

/// What the next run is to know of this one's read.
struct Notes {
    read: LastRead,
    cursor: Option<Cursor>,
    precedent: Option<Precedent>,
}

impl FollowUp for Notes {
    fn announce(&self, transaction: &mut Transaction) {
        transaction.set(Key::LastRead, &self.read);
    }

    fn confirm(&self, mut settled: Settled<'_>, cx: &Context<'_>) -> Result<(), StoreError> {
        if let Some(it) = settled.fetched {
            (settled.writer).keep_accepted(ToKeep {
                directory: it.directory,
                encoded: settled.encoded.take(),
                findings: it.findings,
                projects: it.projects,
                precedent: (self.precedent.clone()).map(|it| (cx.fingerprint().0, it)),
                keeps_hash: settled.needs_hash,
            })?;
        }
        (self.cursor.as_ref()).map_or(Ok(()), |cursor| cursor.confirm(settled, cx))
    }
}

/// A publisher that has lost its state must not lift them. They become its own once the guard approves.
fn predecessors_locks(cx: &Context<'_>) -> Result<Option<Overrides>, StoreError> {
    let targets = cx.config.settings().targets.iter();
    let found = targets.flat_map(|it| it.locks_to_take_over(cx.store, cx.options.force));
    let mut locks = Overrides::from_iter(found);
    if locks.is_empty() {
        return Ok(None);
    }
    let own = cx.store.overrides()?;
    locks.retain(|it| own.lock_of(it.uid).is_none_or(|own| own.is_inherited));
    for lock in locks.iter() {
        warn!(
            "this publisher takes over the {lock} from the snapshot of another. `unlock` lifts it"
        );
    }
    Ok(Some(locks))
}

fn check_continuity(ledger: &mut Ledger, settings: &Settings) -> Result<(), Failure> {
    if ledger.is_new() && settings.accounts.gives_ids_or_names() {
        ledger.book.notes.awaits_import |= settings.targets.have_published()?;
    }
    if ledger.book.notes.awaits_import {
        warn!(
            "the ledger was missing beside a cache or a snapshot, so leavers' ids are no longer \
             reserved, and the pool gives out none. Run `sup-builder ids import` on an `ids export` \
             or, without one, `sup-builder show passwd | sup-builder ids import -`",
        );
    }
    Ok(())
}
