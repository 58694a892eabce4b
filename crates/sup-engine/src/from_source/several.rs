//! The upstream of `[sources.NAME]`. It reads the sources in turn, and goes on without any that fails.

use std::any::Any;
use std::time::Duration;

use sup_io::failure::Failure;
use sup_model::records::{Cursor, RawRecords};
use sup_policy::guard::Objection;
use sup_policy::ledger::Book;
use sup_store::{Ledger, SourceNote, StoreError, read_accepted};
use tracing::{error, warn};

use super::choice;
use super::confirm::{self, LastRead};
use super::named::{NamedSource, SourceFailure};
use super::slot::{Slot, ToKeep};
use super::steps::{caution, check_continuity, keep_accepted, predecessors_locks};
use crate::candidate::{Candidate, FollowUp, Fresh, Settled};
use crate::checkpoint::Checkpoint;
use crate::context::Context;
use crate::source::Source;
use crate::upstream::{ReadAccepted, Upstream};

/// In order of priority.
pub struct FromSources(pub Vec<NamedSource>);

impl Upstream for FromSources {
    fn next(&self, cx: &Context<'_>) -> Result<Candidate, Failure> {
        let mut failed = None;
        let marker = || {
            Ok(self
                .marker(cx)
                .map_err(|it| failed = Some(it))
                .ok()
                .flatten())
        };
        if let Some(last) = Checkpoint::load(cx)
            && let Some(candidate) = last.reuse(self.changes_in_pieces(), marker, cx)?
        {
            cx.note_sources(self.0.iter().map(|it| SourceNote::new(it.name())));
            return Ok(candidate);
        }
        cx.writer.map(Checkpoint::forget).transpose()?;
        Candidate::changed(cx, || self.read(failed, cx))
    }

    fn preview(&self, cx: &Context<'_>, book: &mut Book) -> Result<Fresh, Failure> {
        let mut slots = Vec::from_iter(self.0.iter().map(|named| {
            let fetch = |source: &dyn Source, cx: &Context<'_>| {
                Ok((source.fetch(cx)?, LastRead::default()))
            };
            Slot::new(named, named.ask(cx, self.patience(named), fetch), book, cx)
        }));
        let choice = choice::admit(&mut slots, book, cx)?;
        for failure in slots.iter().filter_map(Slot::failure) {
            warn!("this goes by the last good records, if there are any, since {failure}");
        }
        *book = choice.book;
        Ok(choice.fresh)
    }

    fn accepted_reader(&self) -> ReadAccepted {
        |folder, _| read_accepted(folder)
    }

    fn changes_in_pieces(&self) -> bool {
        self.0.iter().any(|it| it.source.changes_in_pieces())
    }
}

impl FromSources {
    pub fn source<T: Source>(&self) -> Option<&T> {
        (self.0.iter()).find_map(|it| (&*it.source as &dyn Any).downcast_ref())
    }

    /// A lone source holds up no other.
    fn patience(&self, named: &NamedSource) -> Option<Duration> {
        (self.0.len() > 1).then_some(named.rules.give_up_after)
    }

    /// Of all together. An error comes with the source's place, so that the run does not wait for it twice.
    fn marker(&self, cx: &Context<'_>) -> Result<Option<String>, (usize, SourceFailure)> {
        let markers = self.0.iter().enumerate().map(|(place, named)| {
            let marker = named.ask(cx, self.patience(named), |source, cx| {
                match cx.distrusts_marker() {
                    true => Ok(None),
                    false => source.marker(cx),
                }
            });
            marker.map_err(|it| (place, it))
        });
        let markers: Result<Option<Vec<_>>, _> = markers.collect();
        Ok(markers?.map(|it| format!("{it:?}")))
    }

    fn read(
        &self,
        mut failed: Option<(usize, SourceFailure)>,
        cx: &Context<'_>,
    ) -> Result<Fresh, Failure> {
        let settings = cx.config.settings();
        let mut ledger = settings
            .accounts
            .ledger
            .then(|| Ledger::open(cx.store))
            .transpose()?;
        (ledger.iter_mut()).try_for_each(|it| check_continuity(it, settings))?;
        let blank = Book::default();
        let before = ledger.as_ref().map_or(&blank, |it| &it.book);
        let mut slots = Vec::new();
        for (place, named) in self.0.iter().enumerate() {
            caution(&*named.source, settings);
            let read: Result<(RawRecords, LastRead), _> = match failed.take_if(|it| it.0 == place) {
                Some((_, failure)) => Err(failure),
                None => named.ask(cx, self.patience(named), confirm::read),
            };
            slots.push(Slot::new(named, read, before, cx));
        }
        let choice = choice::admit_and_weigh(&mut slots, before, cx);
        cx.note_sources(slots.iter().map(Slot::note));
        let mut choice = choice?;

        let objections = choice.weighed.iter().flat_map(|(name, weighed)| {
            let objections = weighed.objections.iter().cloned();
            objections.map(|it| Objection::OfSource(name.clone(), it.into()))
        });
        let (objections, cursor) = (objections.collect(), joint_cursor(&slots));
        let slots = slots.into_iter().filter(|_| cx.writer.is_some());
        let sources = slots.map(|slot| {
            let weighed = choice.weighed.get(slot.named.name());
            slot.into_keeping(weighed, &mut choice.book, cx)
        });
        let sources = sources.collect();
        if let Some(ledger) = &mut ledger {
            ledger.book = choice.book;
        }
        Ok(Fresh {
            ledger,
            inherited: predecessors_locks(cx)?,
            follow_up: Box::new(Notes {
                sources,
                cursor,
                objections,
            }),
            ..choice.fresh
        })
    }
}

/// `None` unless each was read, and has a marker.
fn joint_cursor(slots: &[Slot<'_>]) -> Option<Cursor> {
    let all: Vec<_> = slots.iter().map(Slot::cursor).collect::<Option<_>>()?;
    Some(Cursor {
        marker: format!("{:?}", Vec::from_iter(all.iter().map(|it| &it.marker))),
        read_at: all.iter().map(|it| it.read_at).max()?,
        due_at: all.iter().map(|it| it.due_at).min()?,
    })
}

struct Notes {
    sources: Vec<ToKeep>,
    cursor: Option<Cursor>,
    objections: Vec<Objection>,
}

impl FollowUp for Notes {
    fn objections(&self) -> &[Objection] {
        &self.objections
    }

    fn confirm(&self, mut settled: Settled<'_>, cx: &Context<'_>) -> Result<(), StoreError> {
        let writer = settled.writer;
        keep_accepted(&mut settled, None, cx)?;
        let failures = self.sources.iter().filter_map(|it| it.write(writer).err());
        // Without a checkpoint, the next run tries again.
        if failures.inspect(|error| error!("{error}")).count() > 0 {
            return Ok(());
        }
        writer.keep_only_sources(&Vec::from_iter(self.sources.iter().map(|it| &*it.name)))?;
        // That of a `[source]`.
        writer.remove_mirror()?;
        (self.cursor.as_ref()).map_or(Ok(()), |cursor| cursor.confirm(settled, cx))
    }
}
