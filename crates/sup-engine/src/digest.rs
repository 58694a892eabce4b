use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

/// SHA-256.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(
            digest(&SHA256, bytes)
                .as_ref()
                .try_into()
                .unwrap_or_default(),
        )
    }

    pub fn hex(&self) -> String {
        self.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Enough of it for the name of a file.
    pub fn short(&self) -> String {
        self.hex()[..16].into()
    }
}
