//! The view of the directory under `[cluster.access]`, as the guard last approved it. It goes into
//! `previous` and `restored` with its generation.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sup_model::findings::Finding;
use sup_model::generation::Generation;
use sup_policy::guard::Excused;

use crate::error::{StoreError, failed};
use crate::writer::Writer;

/// The cache, the hashes, the notes in JSON, the lengths of the first two, and a CRC-32.
const FILE: &str = "cluster-view";
/// There for as long as that file should be, so that its loss is noticed.
const MARK: &str = "cluster-view-mark";
pub(crate) const FILES: [&str; 2] = [FILE, MARK];

pub struct KeptView {
    pub generation: Generation,
    pub notes: ViewNotes,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ViewNotes {
    /// `[access]` and `[node]` as the cluster has them, in TOML.
    pub settings: String,
    /// In seconds since 1970.
    pub made_at: i64,
    /// Those that can account for a lost grant.
    pub findings: Vec<Finding>,
    pub excused: Excused,
}

pub fn expects_cluster_view(folder: &Path) -> bool {
    FILES.iter().any(|name| folder.join(name).exists())
}

/// `None` if `folder` has none, or a damaged one.
pub fn read_cluster_view(folder: &Path) -> Option<KeptView> {
    let bytes = fs::read(folder.join(FILE)).ok()?;
    let (bytes, sum) = bytes.split_last_chunk()?;
    (crc32fast::hash(bytes) == u32::from_le_bytes(*sum)).then_some(())?;
    let (bytes, passwords_len) = bytes.split_last_chunk()?;
    let (bytes, cache_len) = bytes.split_last_chunk()?;
    let length = |word: &[u8; 8]| usize::try_from(u64::from_le_bytes(*word)).ok();
    let (cache, rest) = bytes.split_at_checked(length(cache_len)?)?;
    let (passwords, notes) = rest.split_at_checked(length(passwords_len)?)?;
    Some(KeptView {
        generation: Generation {
            cache: cache.into(),
            passwords: (!passwords.is_empty()).then(|| passwords.into()),
        },
        notes: serde_json::from_slice(notes).ok()?,
    })
}

impl Writer {
    /// Before it goes out of date, since a `lock` would then give the targets back what was revoked.
    pub fn void_cluster_view(&self) -> Result<(), StoreError> {
        self.write_file(MARK, b"")?;
        self.remove_file(FILE)
    }

    pub fn remove_cluster_view(&self) -> Result<(), StoreError> {
        FILES.iter().try_for_each(|name| self.remove_file(name))
    }

    pub fn keep_cluster_view(&self, view: &KeptView) -> Result<(), StoreError> {
        let Generation { cache, passwords } = &view.generation;
        let parts = [&cache[..], passwords.as_deref().unwrap_or_default()];
        let mut bytes = parts.concat();
        let encoded = serde_json::to_writer(&mut bytes, &view.notes).map_err(std::io::Error::from);
        encoded.map_err(failed("write", &self.state_dir().join(FILE)))?;
        bytes.extend(parts.iter().flat_map(|it| (it.len() as u64).to_le_bytes()));
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        self.write_file(MARK, b"")?;
        self.write_file(FILE, &bytes)
    }
}
