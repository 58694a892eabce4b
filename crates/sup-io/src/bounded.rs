//! Taking in bytes from outside, of which there may be no end. See `docs/reference/limits.md`.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use zeroize::Zeroizing;

use crate::size::ByteSize;

pub const CHUNK_BYTES: usize = 64 << 10;
/// For a pipe or a device, on which an unattended run would otherwise wait for ever.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(10);

/// Completes a sentence about an input.
pub const NO_MEMORY: &str = "is too large for the memory that this process may use. \
    Check that it is the right one, or raise the limit (ulimit -v, or the service's)";

pub enum Overflow {
    Limit,
    Memory,
}

#[derive(Clone, Copy)]
pub struct Bound {
    pub size: ByteSize,
    /// A sentence without its full stop.
    pub remedy: &'static str,
}

impl Bound {
    /// All up to its end, however long that takes.
    pub fn read(self, reader: impl Read) -> io::Result<Vec<u8>> {
        self.read_into(Vec::new(), reader)
    }

    /// As `read`, but what starts with two NULs, as no text does, is only measured and never held.
    pub fn read_text(self, mut reader: impl Read) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        reader.by_ref().take(2).read_to_end(&mut start)?;
        if start != [0, 0] {
            return self.read_into(start, reader);
        }
        let room = self.size.bytes() as u64;
        if io::copy(&mut reader.take(room), &mut io::sink())? + 2 > room {
            return Err(self.passed());
        }
        let why = format!("it is not text. {}", self.remedy);
        Err(io::Error::new(ErrorKind::InvalidData, why))
    }

    pub fn read_file(self, path: &Path) -> io::Result<Vec<u8>> {
        let (file, size) = self.open(path)?;
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(size)
            .map_err(|_| self.explain(Overflow::Memory))?;
        self.read_into(bytes, file)
    }

    /// As `read_file`, but every buffer that the bytes pass through is zeroed.
    pub fn read_secret(self, path: &Path) -> io::Result<Zeroizing<Vec<u8>>> {
        let (mut file, size) = self.open(path)?;
        let (mut buffer, mut filled) = (Zeroizing::new(vec![0; size + 1]), 0);
        while filled <= self.size.bytes() {
            if filled == buffer.len() {
                let mut larger = Zeroizing::new(vec![0; filled * 2]);
                larger[..filled].copy_from_slice(&buffer);
                buffer = larger;
            }
            match file.read(&mut buffer[filled..]) {
                Ok(0) => {
                    buffer.truncate(filled);
                    return Ok(buffer);
                }
                Ok(len) => filled += len,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        Err(self.passed())
    }

    /// With the size to expect, which for a pipe or a device is 0.
    fn open(self, path: &Path) -> io::Result<(Box<dyn Read>, usize)> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            let stream = Stream {
                awaits_writer: metadata.file_type().is_fifo(),
                deadline: Instant::now() + PATIENCE,
                file,
            };
            return Ok((Box::new(stream), 0));
        }
        let size = usize::try_from(metadata.len()).ok();
        let size = size.filter(|size| *size <= self.size.bytes());
        Ok((Box::new(file), size.ok_or_else(|| self.passed())?))
    }

    fn read_into(self, mut bytes: Vec<u8>, mut reader: impl Read) -> io::Result<Vec<u8>> {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            match reader.read(&mut chunk) {
                Ok(0) => return Ok(bytes),
                Ok(len) => try_append(&mut bytes, &chunk[..len], self.size)
                    .map_err(|overflow| self.explain(overflow))?,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
    }

    fn explain(self, overflow: Overflow) -> io::Error {
        match overflow {
            Overflow::Limit => self.passed(),
            Overflow::Memory => io::Error::new(ErrorKind::OutOfMemory, format!("it {NO_MEMORY}")),
        }
    }

    fn passed(self) -> io::Error {
        let why = format!("it holds more than {}. {}", self.size, self.remedy);
        io::Error::new(ErrorKind::FileTooLarge, why)
    }
}

/// Whether it fits.
#[must_use]
pub fn append(bytes: &mut Vec<u8>, chunk: &[u8], limit: ByteSize) -> bool {
    try_append(bytes, chunk, limit).is_ok()
}

/// `bytes` never takes more memory than `limit`.
pub fn try_append(bytes: &mut Vec<u8>, chunk: &[u8], limit: ByteSize) -> Result<(), Overflow> {
    let needed = bytes.len().saturating_add(chunk.len());
    if needed > limit.bytes() {
        return Err(Overflow::Limit);
    }
    if needed > bytes.capacity() {
        let doubled = bytes.capacity().saturating_mul(2);
        let more = doubled.clamp(needed, limit.bytes()) - bytes.len();
        bytes
            .try_reserve_exact(more)
            .map_err(|_| Overflow::Memory)?;
    }
    bytes.extend_from_slice(chunk);
    Ok(())
}

/// A pipe or a device, opened without blocking.
struct Stream {
    file: File,
    deadline: Instant,
    /// A FIFO that nobody has opened for writing yet reads like one that has ended.
    awaits_writer: bool,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while Instant::now() < self.deadline {
            match self.file.read(buffer) {
                Ok(0) if self.awaits_writer => {}
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => self.awaits_writer = false,
                outcome => {
                    self.awaits_writer = false;
                    return outcome;
                }
            }
            thread::sleep(PAUSE);
        }
        let patience = humantime::format_duration(PATIENCE);
        let why = format!(
            "it is a pipe or a device that was not written in full within {patience}. Name a regular file"
        );
        Err(io::Error::new(ErrorKind::TimedOut, why))
    }
}
