//! A node's copy of the last snapshot that it applied. It is signed, so it can stand in for a
//! record that was lost.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sup_io::quota::Quota;
use sup_model::encoding::Contents;
use sup_store::{SNAPSHOT_FILE as FILE, Store, StoreError, Writer};

use crate::body;
use crate::header::Header;

pub struct Kept {
    pub header: Header,
    /// As far as its size tells.
    pub is_whole: bool,
    /// Seconds since 1970.
    pub written_at: i64,
}

impl Kept {
    /// Only once the cache agrees with it.
    pub fn write(snapshot: &[u8], writer: &Writer) -> Result<(), StoreError> {
        writer.write_file(FILE, snapshot)
    }

    /// `None` if its header is damaged.
    pub fn load(store: &Store) -> Option<Self> {
        let (copy, mut start) = (File::open(store.state_dir().join(FILE)).ok()?, Vec::new());
        let metadata = copy.metadata().ok()?;
        copy.take(Header::MOST_BYTES as u64)
            .read_to_end(&mut start)
            .ok()?;
        let header = Header::parse(&start).ok().filter(Header::is_intact)?;
        Some(Self {
            is_whole: metadata.len() == header.snapshot_len(),
            written_at: metadata.mtime(),
            header,
        })
    }

    /// `None` if the copy is damaged, or is not the one that `header` starts.
    pub fn contents(store: &Store, header: &Header) -> Option<Contents> {
        let bytes = fs::read(store.state_dir().join(FILE)).ok()?;
        body::unpack(header.body(&bytes).ok()?, Quota::AMPLE).ok()
    }

    pub fn last_contents(store: &Store) -> Option<Contents> {
        Self::contents_in(&store.state_dir())
    }

    /// Of the copy in that folder, which may be one that goes with an earlier generation.
    pub fn contents_in(folder: &Path) -> Option<Contents> {
        let bytes = fs::read(folder.join(FILE)).ok()?;
        let header = Header::parse(&bytes).ok().filter(Header::is_intact)?;
        body::unpack(header.body(&bytes).ok()?, Quota::AMPLE).ok()
    }
}
