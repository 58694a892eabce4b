//! Which snapshot of which cluster.

use serde::{Deserialize, Serialize};

/// Clocks that are set by hand may be this many seconds apart without either being wrong.
pub const CLOCK_SLACK: i64 = 300;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// At most 255 bytes.
    pub cluster: String,
    pub serial: u64,
    /// Seconds since 1970.
    pub signed_at: i64,
}

impl Stamp {
    /// Then the publisher's clock is wrong, or this host's is.
    pub fn is_from_the_future(&self, now: i64) -> bool {
        self.signed_at > now.saturating_add(CLOCK_SLACK)
    }
}
