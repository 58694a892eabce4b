//! The version of the cache that keyed lookups share.

use sup_cache::Cache;
use sup_cache::file::CACHE_NAME;

use crate::lease::{self, Leased, Origin};
use crate::mapping::{self, Finding};
use crate::status::Failure;
use crate::sync::shared;
use crate::{location, sys};

shared!(VERSIONS: Leased<Finding> = Leased::new());

/// Runs `answer` on a cache that was the live one no longer than a lease ago.
#[inline(always)]
pub(crate) fn with_cache<T>(
    answer: impl FnOnce(&Cache<'_>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    with_finding(|finding| answer(finding.cache()?))
}

/// Runs `answer` on what was at the path no longer than a lease ago, as judged for this caller.
#[inline(always)]
pub(crate) fn with_finding<T>(
    answer: impl FnOnce(&Finding) -> Result<T, Failure>,
) -> Result<T, Failure> {
    lease::with(&VERSIONS, CachePath, answer)
}

#[derive(Clone, Copy)]
struct CachePath;

impl Origin for CachePath {
    type Value = Finding;

    fn read(self) -> Result<Finding, Failure> {
        location::with_path(CACHE_NAME, mapping::open)
    }

    fn is_still_live(self, finding: &Finding) -> bool {
        match location::with_path(CACHE_NAME, sys::stat) {
            Ok(metadata) => finding.metadata == Some(metadata),
            Err(Failure::NotFound) => finding.metadata.is_none(),
            // A sandbox or a failing disk is no reason to forget everyone.
            Err(_) => true,
        }
    }

    #[inline(always)]
    fn covers_caller(finding: &Finding) -> bool {
        finding.scope.covers_caller()
    }
}
