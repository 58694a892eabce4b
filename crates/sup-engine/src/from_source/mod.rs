//! The upstream that reads a source and admits its records against the ledger.

mod admission;
mod choice;
mod confirm;
mod named;
mod several;
mod slot;
mod steps;
mod subids;

use std::any::Any;
use std::time::Duration;

use sup_io::failure::Failure;
use sup_io::parallel::side_by_side;
use sup_model::records::Cursor;
use sup_policy::admit::Precedent;
use sup_policy::ledger::Book;
use sup_policy::reads::Reading;
use sup_store::{Key, Ledger, Store, StoreError, Transaction, read_accepted};

use crate::candidate::{Candidate, FollowUp, Fresh, Settled};
use crate::checkpoint::Checkpoint;
use crate::context::Context;
use crate::last_published::LastPublished;
use crate::source::Source;
use crate::upstream::{ReadAccepted, Upstream};
use crate::watch::Watch;
use admission::{admit, admit_whole, patch};
use confirm::LastRead;
use steps::{caution, check_continuity, keep_accepted, predecessors_locks};

pub use named::NamedSource;
pub use several::FromSources;

pub struct FromSource(pub Box<dyn Source>);

impl Upstream for FromSource {
    fn next(&self, cx: &Context<'_>) -> Result<Candidate, Failure> {
        let last = Checkpoint::load(cx);
        if let Some(last) = &last
            && let Some(candidate) =
                last.reuse(self.0.changes_in_pieces(), || self.0.marker(cx), cx)?
        {
            return Ok(candidate);
        }
        cx.writer.map(Checkpoint::forget).transpose()?;
        if let Some(writer) = cx.writer.filter(|_| !self.0.may_keep_mirror()) {
            writer.remove_mirror()?;
        }
        Candidate::changed(cx, || {
            caution(&*self.0, cx.config.settings());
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
            || confirm::read_screened(&*self.0, cx),
            || has_ledger.then(|| Ledger::open(store)),
        );
        let mut ledger = ledger.transpose()?;
        (ledger.iter_mut()).try_for_each(|it| check_continuity(it, settings))?;
        let ((mut records, screening, read), mut blank) = (records?, Book::default());
        let cursor = records.cursor.take();
        let book = ledger.as_mut().map_or(&mut blank, |it| &mut it.book);
        let (admitted, published) = side_by_side(
            || admit(records, screening, book, cx),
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
        keep_accepted(&mut settled, self.precedent.as_ref(), cx)?;
        settled.writer.keep_only_sources(&[])?;
        (self.cursor.as_ref()).map_or(Ok(()), |cursor| cursor.confirm(settled, cx))
    }
}
