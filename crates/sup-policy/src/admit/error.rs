//! What stops a whole admission, rather than one record.

use sup_io::text::Printable;
use sup_model::findings::Finding;

/// After one of these, the book is half updated and must be dropped.
#[derive(Debug, thiserror::Error)]
pub enum AdmitError {
    #[error("the source cannot be published: {0}. Narrow the base or the filter that reads them")]
    Table(#[from] sup_model::tables::TableError),
    #[error(
        "the id pool {} is full, so \"{}\" gets no id and nothing is published. Widen [accounts] \
         id_pool, or free leavers' ids with `sup-builder ids release`",
        .0, Printable(.1)
    )]
    PoolFull(String, String),
    #[error(
        "\"{}\" needs an id or a name from SUP, but the ledger was missing while a cache or a snapshot existed, so \
         any may have had an owner. Restore it with `sup-builder ids import`, from an `ids export` \
         or from the output of `show passwd`",
        Printable(.0)
    )]
    AwaitsImport(String),
    #[error(
        "on_id_mismatch = \"fail\" stops this run at {0}. Put the old number back in the source, or \
         set on_id_mismatch = \"adopt\" for one run"
    )]
    Mismatch(Box<Finding>),
}
