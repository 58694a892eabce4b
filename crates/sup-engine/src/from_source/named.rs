//! One of several sources, asked with its own state and within its own time.

use std::time::{Duration, Instant};

use sup_io::failure::{Class, Classified, Failure};
use sup_io::parallel::side_by_side;
use sup_policy::source_rules::SourceRules;
use sup_store::Store;

use crate::context::Context;
use crate::shutdown::Shutdown;
use crate::source::Source;
use crate::watch::Watch;

pub struct NamedSource {
    pub source: Box<dyn Source>,
    pub rules: SourceRules,
    /// If not, any in its last good records are from before `password_hashes` was switched off.
    pub reads_hashes: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("the source {name} has failed: {why}")]
pub struct SourceFailure {
    name: String,
    pub why: String,
    class: Class,
}

impl Classified for SourceFailure {
    fn class(&self) -> Class {
        self.class
    }
}

impl NamedSource {
    pub fn name(&self) -> &str {
        &self.rules.name
    }

    pub fn watch(&self, store: &Store) -> Option<Box<dyn Watch + '_>> {
        self.source.watch(&store.of_source(self.name()))
    }

    /// A source's own messages know of `[source]` only.
    pub(super) fn failure(&self, cause: &Failure) -> SourceFailure {
        let name = self.name();
        let why = cause
            .to_string()
            .replace("[source]", &format!("[sources.{name}]"));
        SourceFailure {
            name: name.into(),
            why: why.replace("[source.", &format!("[sources.{name}.")),
            class: cause.class(),
        }
    }

    /// After `patience`, whatever it waits for on the network is cancelled.
    pub(super) fn ask<T>(
        &self,
        cx: &Context<'_>,
        patience: Option<Duration>,
        ask: impl FnOnce(&dyn Source, &Context<'_>) -> Result<T, Failure>,
    ) -> Result<T, SourceFailure> {
        let writer = cx.writer.map(|it| it.of_source(self.name())).transpose();
        let writer = writer.map_err(|it| self.failure(&it.into()))?;
        let store = writer.as_ref().map(|it| it.store().clone());
        let store = store.unwrap_or_else(|| cx.store.of_source(self.name()));
        let (shutdown, answered) = (cx.shutdown.child(), Shutdown::default());
        let own = cx.for_source(&store, writer.as_ref(), &shutdown);
        let deadline = patience.and_then(|it| Instant::now().checked_add(it));
        let (answer, is_late) = side_by_side(
            || {
                let answer = ask(&*self.source, &own);
                answered.request();
                answer
            },
            || {
                let is_late = deadline.is_some_and(|deadline| {
                    answered.sleep_until(deadline);
                    !answered.is_requested()
                });
                is_late.then(|| shutdown.request()).is_some()
            },
        );
        own.extent.get().inspect(|&it| cx.note_extent(it));
        answer.map_err(|cause| match is_late {
            true => self.failure(&Failure::fatal(
                "it has taken longer than its give_up_after. Check its server, or raise that",
            )),
            false => self.failure(&cause),
        })
    }
}
