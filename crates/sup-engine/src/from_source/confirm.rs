//! Reads a source until its records can be believed. A read that may be torn changes nothing
//! unless another agrees with it, since nothing brings back a process or a job.

use std::mem;

use serde::{Deserialize, Serialize};
use sup_io::failure::Failure;
use sup_model::records::RawRecords;
use sup_policy::reads::{Earlier, Fingerprint, Reading, Screening, Steadiness, majority};
use sup_store::Key;
use tracing::subscriber::{NoSubscriber, with_default};

use crate::context::{Context, Extent};
use crate::digest::Digest;
use crate::progress::Progress;
use crate::source::Source;

/// The records that a run went by. The next read needs no other if it finds the same.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct LastRead {
    /// None is taken of a source whose reads are atomic.
    fingerprint: Option<Fingerprint>,
    /// With the settings that it belongs to.
    bookmark: Option<(Digest, String)>,
}

impl LastRead {
    /// For a read of changes alone, which needs no other.
    pub fn at(bookmark: Option<String>, cx: &Context<'_>) -> Self {
        Self {
            fingerprint: None,
            bookmark: bookmark.map(|it| (cx.inputs.settings, it)),
        }
    }
}

pub fn read(source: &dyn Source, cx: &Context<'_>) -> Result<(RawRecords, LastRead), Failure> {
    read_screened(source, cx).map(|(records, _, read)| (records, read))
}

pub fn read_screened(
    source: &dyn Source,
    cx: &Context<'_>,
) -> Result<(RawRecords, Option<Screening>, LastRead), Failure> {
    let last: LastRead = cx.store.get(Key::LastRead).unwrap_or_default();
    let bookmark = last.bookmark.filter(|_| !cx.options.force);
    let mut reader = Reader {
        source,
        cx,
        is_reconfigured: bookmark
            .as_ref()
            .is_some_and(|it| it.0 != cx.inputs.settings),
        bookmark: bookmark.map(|it| it.1),
    };
    let Read {
        records,
        screening,
        fingerprint,
        ..
    } = reader.settle(last.fingerprint)?;
    let bookmark = reader.bookmark.map(|it| (cx.inputs.settings, it));
    Ok((
        records,
        screening,
        LastRead {
            fingerprint,
            bookmark,
        },
    ))
}

struct Reader<'a> {
    source: &'a dyn Source,
    cx: &'a Context<'a>,
    bookmark: Option<String>,
    /// Since the bookmark was made.
    is_reconfigured: bool,
}

struct Read {
    records: RawRecords,
    screening: Option<Screening>,
    steadiness: Steadiness,
    fingerprint: Option<Fingerprint>,
}

impl Read {
    fn stands_after(&self, earlier: Option<Fingerprint>) -> bool {
        self.steadiness.is_certain() || self.fingerprint == earlier
    }
}

impl Reader<'_> {
    fn settle(&mut self, last: Option<Fingerprint>) -> Result<Read, Failure> {
        let first = self.read(false)?;
        let is_first_sync = last.is_none() && !self.cx.store.cache_path().exists();
        if first.stands_after(last) || !first.steadiness.needs_confirming(is_first_sync) {
            return Ok(first);
        }
        let second = self.read_again()?;
        if second.stands_after(first.fingerprint) {
            return Ok(second);
        }
        let third = self.read_again()?;
        if third.stands_after(second.fingerprint) {
            return Ok(third);
        }
        let records = majority([first, second, third].map(|it| it.records))?;
        Ok(Read {
            fingerprint: Some(Fingerprint::of(&records)),
            records,
            screening: None,
            steadiness: Steadiness::Unknown,
        })
    }

    /// The first read has given the source's warnings.
    fn read_again(&mut self) -> Result<Read, Failure> {
        let progress = Progress::start();
        progress.begin("reading again, to confirm a change".into());
        with_default(NoSubscriber::new(), || self.read(true))
    }

    fn read(&mut self, is_repeat: bool) -> Result<Read, Failure> {
        let earlier = Earlier {
            bookmark: self.bookmark.as_deref().filter(|_| !self.cx.options.force),
            is_reconfigured: self.is_reconfigured,
            is_repeat,
        };
        let Reading {
            records,
            steadiness,
            bookmark,
            screening,
        } = self.source.read(self.cx, earlier)?;
        if self.cx.extent.get() < Some(Extent::Changes) {
            self.cx.note_extent(Extent::Full);
        }
        let is_outdated = mem::take(&mut self.is_reconfigured);
        self.bookmark = bookmark.or(self.bookmark.take().filter(|_| !is_outdated));
        let steadiness = match steadiness {
            Steadiness::Still if self.cx.distrusts_marker() => Steadiness::Unknown,
            other => other,
        };
        let fingerprint = || match &screening {
            Some(screening) => screening.fingerprint(&records),
            None => Fingerprint::of(&records),
        };
        Ok(Read {
            fingerprint: (steadiness != Steadiness::Atomic).then(fingerprint),
            records,
            screening,
            steadiness,
        })
    }
}
