//! Spares `sync --watch` the rebuilding of maps that have not changed. A lone sync reads them anyway.

use sup_engine::Context;
use sup_model::records::Cursor;

/// After so long the maps are read whatever their marker says.
const TRUSTED_SECONDS: i64 = 3600;

/// For the records that `marker` stands for.
pub fn while_watching(cx: &Context<'_>, marker: impl FnOnce() -> Option<String>) -> Option<Cursor> {
    let read_at = cx.now().second();
    Some(Cursor {
        marker: cx.options.is_watching.then(marker)??,
        read_at,
        due_at: read_at + TRUSTED_SECONDS,
    })
}
