//! The records that a run goes by for one of several sources: those just read, or its last good ones.

use sup_io::failure::Failure;
use sup_model::records::{Cursor, RawRecords};
use sup_policy::admit::several::Part;
use sup_policy::guard::{Weighed, Window};
use sup_policy::ledger::Book;
use sup_store::{Key, LastGood, SourceNote, StoreError, Writer};
use tracing::warn;

use super::confirm::LastRead;
use super::named::{NamedSource, SourceFailure};
use crate::context::Context;
use crate::digest::Digest;

pub struct Slot<'a> {
    pub named: &'a NamedSource,
    pub records: Option<LastGood>,
    pub standing: Standing,
    /// Where its changes come one by one, or did lately.
    pub window: Option<Window>,
    is_counting: bool,
}

pub enum Standing {
    Read(LastRead),
    Down(SourceFailure),
    /// By the guard.
    Refused(Box<(RawRecords, Weighed)>),
}

/// What is written for a source once the run is published.
pub struct ToKeep {
    pub name: String,
    records: Option<Vec<u8>>,
    read: Option<LastRead>,
    window: Option<Window>,
}

/// Only those that the ledger was brought up to date with, since older ones would give back what has
/// been revoked. During a hold, they are the very ones that were rolled back.
fn last_good(named: &NamedSource, book: &Book, cx: &Context<'_>) -> Option<LastGood> {
    let own = book.notes.sources.get(named.name())?;
    let bytes = cx.store.last_good(named.name())?;
    (Digest::of(&bytes).short() == own.digest && matches!(cx.store.hold(), Ok(None)))
        .then_some(())?;
    let mut kept = LastGood::decode(&bytes)?;
    if !named.reads_hashes {
        (kept.records.users.iter_mut()).for_each(|it| it.passwords.clear());
    }
    Some(kept)
}

impl<'a> Slot<'a> {
    pub fn new(
        named: &'a NamedSource,
        read: Result<(RawRecords, LastRead), SourceFailure>,
        book: &Book,
        cx: &Context<'_>,
    ) -> Self {
        let (records, standing) = match read {
            Ok((records, read)) => {
                let parked = Default::default();
                (Some(LastGood { records, parked }), Standing::Read(read))
            }
            Err(failure) => (last_good(named, book, cx), Standing::Down(failure)),
        };
        let is_counting = named.source.changes_in_pieces() || cx.is_watched();
        let window = (is_counting || cx.store.was_watched()).then(|| {
            let stored = cx.store.of_source(named.name()).get(Key::GuardWindow);
            let mut window: Window = (stored
                .inspect_err(|it| warn!("the guard forgets the earlier runs: {it}")))
            .unwrap_or_default();
            window.advance(cx.config.settings().guard.push_window, cx.now().second());
            window
        });
        Self {
            named,
            records,
            standing,
            window,
            is_counting,
        }
    }

    pub fn part(&self) -> Part<'_> {
        Part {
            rules: &self.named.rules,
            records: self.records.as_ref().map(|it| &it.records),
        }
    }

    pub fn is_read(&self) -> bool {
        matches!(self.standing, Standing::Read(_))
    }

    pub fn cursor(&self) -> Option<&Cursor> {
        (self
            .records
            .as_ref()
            .filter(|_| self.is_read())?
            .records
            .cursor)
            .as_ref()
    }

    pub fn failure(&self) -> Option<Failure> {
        match &self.standing {
            Standing::Down(failure) => Some(failure.clone().into()),
            _ => None,
        }
    }

    /// For records that cannot be admitted as a whole.
    pub fn fail(&mut self, cause: &Failure, book: &Book, cx: &Context<'_>) {
        self.records = last_good(self.named, book, cx);
        self.standing = Standing::Down(self.named.failure(cause));
    }

    /// Gives the objections back if there is nothing to stand in for its records.
    pub fn refuse(
        &mut self,
        weighed: Weighed,
        book: &Book,
        cx: &Context<'_>,
    ) -> Result<(), Box<Weighed>> {
        let kept = self.is_read().then(|| last_good(self.named, book, cx));
        let Some(refused) = kept.flatten().and_then(|it| self.records.replace(it)) else {
            return Err(weighed.into());
        };
        self.standing = Standing::Refused((refused.records, weighed).into());
        Ok(())
    }

    /// Gives whether that has changed its records.
    pub fn park_anyway(&mut self, cx: &Context<'_>) -> bool {
        let (Standing::Refused(refused), Some(kept)) = (&self.standing, &mut self.records) else {
            return false;
        };
        let (before, guard) = (kept.parked.len(), &cx.config.settings().guard);
        let last_good = (&mut kept.records, &mut kept.parked);
        guard.park_anyway(
            self.named.rules.always_allowed,
            last_good,
            &refused.0,
            cx.now(),
        );
        kept.parked.len() > before
    }

    pub fn note(&self) -> SourceNote {
        let mut note = SourceNote::new(self.named.name());
        match &self.standing {
            Standing::Read(_) => {}
            Standing::Down(failure) => note.error = Some(failure.why.clone()),
            Standing::Refused(refused) => {
                note.objections = refused
                    .1
                    .objections
                    .iter()
                    .map(ToString::to_string)
                    .collect();
                note.parked = Vec::from_iter(self.records.iter().flat_map(|it| it.parked.clone()));
                note.withheld.clone_from(&refused.1.losers);
                note.withheld.retain(|it| !note.parked.contains(it));
            }
        }
        note
    }

    /// Notes in `book` which records it now agrees with.
    pub fn into_keeping(
        mut self,
        weighed: Option<&Weighed>,
        book: &mut Book,
        cx: &Context<'_>,
    ) -> ToKeep {
        let records = self.records.and_then(|it| {
            let encoded = it.encode();
            (encoded.inspect_err(|it| warn!("nothing can stand in for a source: {it}"))).ok()
        });
        if let Some(own) = book.notes.sources.get_mut(self.named.name()) {
            own.digest = (records.as_deref().map(|it| Digest::of(it).short())).unwrap_or_default();
        }
        if let Some(window) = &mut self.window {
            let counted = weighed
                .filter(|_| self.is_counting)
                .map(|it| it.impact.clone());
            match self.standing {
                _ if cx.options.force => *window = Window::default(),
                Standing::Read(_) => {
                    window.note_published(&counted.unwrap_or_default(), cx.now().second())
                }
                Standing::Refused(_) => window.note_refusal(),
                Standing::Down(_) => {}
            }
        }
        ToKeep {
            name: self.named.name().into(),
            records,
            read: match self.standing {
                Standing::Read(read) => Some(read),
                _ => None,
            },
            window: self.window,
        }
    }
}

impl ToKeep {
    pub fn write(&self, writer: &Writer) -> Result<(), StoreError> {
        let own = writer.of_source(&self.name)?;
        (self.window.iter()).try_for_each(|it| own.set(Key::GuardWindow, it))?;
        (self.read.iter()).try_for_each(|it| own.set(Key::LastRead, it))?;
        (self.records.iter()).try_for_each(|it| writer.keep_last_good(&self.name, it))
    }
}
