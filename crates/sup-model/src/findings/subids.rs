//! Why somebody goes without subordinate ids, or a record is refused for their sake.

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum SubidFault {
    #[error("its id {} lies among the subordinate ids of \"{}\"", .0, Printable(.1))]
    IdInRange(u32, Box<str>),
    #[error(
        "its numbers cannot be read, or its ids are reserved or below min_id, so it is not used"
    )]
    BadNumbers,
    #[error("it holds {0}, which is a real uid or gid, or in id_pool, so it is not used")]
    HoldsRealId(u32),
    #[error("it overlaps the range of \"{}\" in the ledger, so it is not used", Printable(.0))]
    Held(Box<str>),
    #[error("it overlaps another new range in the source, so neither is used")]
    Contested,
    #[error("[accounts] subid_pool is full, so it gets no subordinate ids")]
    PoolFull,
    #[error("it gets no subordinate ids while the ledger awaits an import")]
    AwaitsImport,
    #[error("[accounts] subid_groups names it, but it is missing, ambiguous or refused")]
    UnknownGroup,
}

impl SubidFault {
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, Self::IdInRange(..))
    }

    #[rustfmt::skip]
    pub(super) fn cause_and_remedy(&self) -> (&'static str, &'static str) {
        match self {
            Self::IdInRange(..) => ("id-in-subid-range",
                "Give it another in the source: the owner of the range can act as that id."),
            Self::BadNumbers => ("bad-subid-range", "Correct it in the source."),
            Self::HoldsRealId(_) | Self::Contested => ("subid-overlap",
                "Give its owner another range in the source."),
            Self::Held(_) => ("subid-overlap",
                "Give its owner another range in the source, or free the ledger's with `sup-builder ids release --subids` once no file bears its ids."),
            Self::PoolFull => ("subid-pool-full",
                "Widen the pool, limit it with subid_groups, or free ranges with `sup-builder ids release --subids` once no file bears their ids."),
            Self::AwaitsImport => ("subids-await-import",
                "Run `sup-builder ids import` on an `ids export`, or on the output of `show passwd`."),
            Self::UnknownGroup => ("unknown-subid-group",
                "Check its spelling, and any other warning about it."),
        }
    }
}
