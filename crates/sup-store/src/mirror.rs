//! A source's mirror on disk: what its last full read gave, and a journal of what has changed since.
//!
//! Any sync can make it again, so nothing is flushed. The journal has its own checksum and that of
//! the full read, so whatever a crash leaves is a pair that belongs together, or counts as no mirror.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use memmap2::{Mmap, UncheckedAdvice};
use sup_io::atomic_file::{Draft, remove_if_there};

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::writer::Writer;

const FULL_READ: &str = "mirror";
const JOURNAL: &str = "mirror-journal";

pub struct MirrorFile {
    mapping: Mmap,
    checksum: u32,
}

/// The next full read, written as it comes. It is removed unless it is committed.
pub struct MirrorDraft {
    file: BufWriter<Summed>,
    path: PathBuf,
    /// The first error, which `commit` gives.
    written: io::Result<()>,
}

struct Summed(File, crc32fast::Hasher);

impl Write for Summed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.0.write(bytes)?;
        self.1.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Store {
    /// With its journal, which has been checked.
    pub fn mirror(&self) -> Option<(MirrorFile, Vec<u8>)> {
        let mut journal = fs::read(self.state.folder().join(JOURNAL)).ok()?;
        let (summed, own) = journal.split_last_chunk()?;
        let (contents, checksum) = summed.split_last_chunk()?;
        if crc32fast::hash(summed) != u32::from_le_bytes(*own) {
            return None;
        }
        let file = MirrorFile::open(
            &self.state.folder().join(FULL_READ),
            u32::from_le_bytes(*checksum),
        );
        journal.truncate(contents.len());
        Some((file.ok()?, journal))
    }
}

impl Writer {
    /// Like the others here, it is for the run that has the turn to read.
    pub fn begin_mirror(&self) -> Result<MirrorDraft, StoreError> {
        let path = self.store.state.folder().join(FULL_READ);
        Ok(MirrorDraft {
            file: BufWriter::with_capacity(256 << 10, create_draft(&path)?),
            path,
            written: Ok(()),
        })
    }

    pub fn write_journal(&self, of: &MirrorFile, contents: &[u8]) -> Result<(), StoreError> {
        let path = self.store.state.folder().join(JOURNAL);
        let mut draft = create_draft(&path)?;
        (draft.write_all(contents))
            .and_then(|()| draft.write_all(&of.checksum.to_le_bytes()))
            .and_then(|()| draft.0.write_all(&draft.1.finalize().to_le_bytes()))
            .and_then(|()| put_in_place(&path))
            .inspect_err(|_| _ = fs::remove_file(Draft::path_for(&path)))
            .map_err(failed("write", &path))
    }

    pub fn remove_mirror(&self) -> Result<(), StoreError> {
        let paths = [JOURNAL, FULL_READ].map(|name| self.store.state.folder().join(name));
        let mut all = paths.into_iter().flat_map(|it| [Draft::path_for(&it), it]);
        all.try_for_each(|path| remove_if_there(&path).map_err(failed("remove", &path)))
    }
}

fn create_draft(path: &Path) -> Result<Summed, StoreError> {
    let (draft, mut options) = (Draft::path_for(path), File::options());
    options.write(true).create_new(true).mode(0o600);
    let file = remove_if_there(&draft).and_then(|()| options.open(&draft));
    Ok(Summed(
        file.map_err(failed("write", path))?,
        crc32fast::Hasher::new(),
    ))
}

/// ext4 would flush a file that is renamed over another, and the cache's fsync would wait for that.
fn put_in_place(path: &Path) -> io::Result<()> {
    remove_if_there(path).and_then(|()| fs::rename(Draft::path_for(path), path))
}

impl MirrorDraft {
    pub fn write(&mut self, bytes: &[u8]) {
        if self.written.is_ok() {
            self.written = self.file.write_all(bytes);
        }
    }

    /// It counts once it has a journal.
    pub fn commit(mut self) -> Result<MirrorFile, StoreError> {
        std::mem::replace(&mut self.written, Ok(()))
            .and_then(|()| self.file.flush())
            .and_then(|()| put_in_place(&self.path))
            .and_then(|()| MirrorFile::open(&self.path, self.file.get_ref().1.clone().finalize()))
            .map_err(failed("write", &self.path))
    }
}

impl Drop for MirrorDraft {
    fn drop(&mut self) {
        let _ = fs::remove_file(Draft::path_for(&self.path));
    }
}

impl MirrorFile {
    fn open(path: &Path, checksum: u32) -> io::Result<Self> {
        #[expect(
            unsafe_code,
            reason = "a copy would take longer than the rest of a read"
        )]
        // SAFETY: the file is replaced by rename and never written in place, so these bytes stay as
        // they are.
        let mapping = unsafe { Mmap::map(&File::open(path)?) }?;
        Ok(Self { mapping, checksum })
    }

    /// They may be damaged, unless `is_sound`.
    pub fn bytes(&self) -> &[u8] {
        &self.mapping
    }

    pub fn is_sound(&self) -> bool {
        crc32fast::hash(&self.mapping) == self.checksum
    }

    /// Gives back the memory that reading it has taken.
    pub fn rest(&self) {
        #[expect(unsafe_code, reason = "a full read need not hold the mirror meanwhile")]
        // SAFETY: the mapping is of a file that never changes, so its pages come back the same.
        let _ = unsafe { self.mapping.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}
