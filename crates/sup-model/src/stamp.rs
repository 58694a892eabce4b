//! Which snapshot of which cluster.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// At most 255 bytes.
    pub cluster: String,
    pub serial: u64,
    /// Seconds since 1970.
    pub signed_at: i64,
}
