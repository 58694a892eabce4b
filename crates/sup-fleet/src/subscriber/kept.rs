//! A node's copy of the last snapshot that it applied. It is signed, so it can stand in for a
//! record that was lost.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sup_engine::Digest;
use sup_io::quota::Quota;
use sup_model::encoding::{Contents, decode};
use sup_store::{SNAPSHOT_FILE as FILE, Store, StoreError, Writer};

use super::delivery::Arrival;
use crate::body;
use crate::header::Header;

pub struct Kept {
    pub header: Header,
    /// As far as its size tells.
    pub is_whole: bool,
    /// If it was made from deltas, and so its header tells.
    pub state: Option<Digest>,
    /// Seconds since 1970.
    pub written_at: i64,
}

impl Kept {
    /// Only once the cache agrees with it.
    pub fn write(header: &Header, arrival: &Arrival, writer: &Writer) -> Result<(), StoreError> {
        match &arrival.download {
            Some(snapshot) => writer.write_file(FILE, snapshot),
            None => writer.write_file(FILE, &body::store(&arrival.plain, header.with_body(&[]))),
        }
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
            state: body::is_stored(header.unchecked_body(&start)).then_some(header.body_digest),
            written_at: metadata.mtime(),
            header,
        })
    }

    /// With its state, for deltas to start from. If it is damaged, their result tells.
    pub fn unchecked_plain(&self, store: &Store) -> Option<(Vec<u8>, Digest)> {
        let bytes = fs::read(store.state_dir().join(FILE)).ok()?;
        let plain = body::plain_of_own(bytes, self.header.body_start())?;
        let state = self.state.unwrap_or_else(|| body::state_of(&plain));
        Some((plain, state))
    }

    /// `None` if the copy is damaged, or is not the one that `header` starts.
    pub fn contents(store: &Store, header: &Header) -> Option<Contents> {
        open(fs::read(store.state_dir().join(FILE)).ok()?, header)
    }

    pub fn last_contents(store: &Store) -> Option<Contents> {
        Self::contents_in(&store.state_dir())
    }

    /// Of the copy in that folder, which may be one that goes with an earlier generation.
    pub fn contents_in(folder: &Path) -> Option<Contents> {
        let bytes = fs::read(folder.join(FILE)).ok()?;
        let header = Header::parse(&bytes).ok().filter(Header::is_intact)?;
        open(bytes, &header)
    }
}

fn open(bytes: Vec<u8>, header: &Header) -> Option<Contents> {
    header.body(&bytes).ok()?;
    let plain = body::plain_of_own(bytes, header.body_start())?;
    decode(&plain, Quota::AMPLE).ok()
}
