//! The file: a line with the version and a checksum, and then the contents as JSON, packed with zstd.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use sup_engine::Digest;
use sup_io::bounded::Bound;
use sup_io::size::ByteSize;

use crate::contents::Backup;

const MAGIC: &str = "sup-backup ";
const VERSION: u32 = 1;
const LONGEST_FIRST_LINE: u64 = 100;
const ZSTD_LEVEL: i32 = 3;
/// For the file, and for what it unpacks to.
const LIMIT: Bound = Bound {
    size: ByteSize::mebibytes(2047),
    remedy: "No backup is larger",
};

#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("{0}")]
    Unreadable(#[from] io::Error),
    #[error("it is not a file that `sup-builder backup` wrote, or its start is damaged")]
    NotABackup,
    #[error(
        "it has version {0}, so it is from a later release of SUP, or damaged. Upgrade sup-builder"
    )]
    Later(u32),
    #[error("it is damaged or cut short: its checksum does not match. Use another backup")]
    Altered,
    /// Without the parser's words, which would quote it.
    #[error("its contents are not as `sup-builder backup` writes them. Use another backup")]
    Malformed,
}

fn first_line(packed: &[u8]) -> String {
    format!("{MAGIC}{VERSION} {}\n", Digest::of(packed).hex())
}

pub fn encode(backup: &Backup) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(backup)?;
    if json.len() > LIMIT.size.bytes() {
        return Err(io::Error::other("it would unpack to 2 GiB or more"));
    }
    let packed = zstd::bulk::compress(&json, ZSTD_LEVEL)?;
    Ok([first_line(&packed).as_bytes(), &packed].concat())
}

pub fn read(path: &Path) -> Result<Backup, Flaw> {
    decode(BufReader::new(File::open(path)?))
}

fn decode(mut file: impl BufRead) -> Result<Backup, Flaw> {
    let mut line = Vec::new();
    (file.by_ref().take(LONGEST_FIRST_LINE)).read_until(b'\n', &mut line)?;
    let rest = line
        .strip_prefix(MAGIC.as_bytes())
        .ok_or(Flaw::NotABackup)?;
    let rest = String::from_utf8_lossy(rest);
    let version = rest.split_once(' ').and_then(|it| it.0.parse::<u32>().ok());
    if let Some(later) = version.filter(|&it| it > VERSION) {
        return Err(Flaw::Later(later));
    }
    let packed = LIMIT.read(file)?;
    if line != first_line(&packed).as_bytes() {
        return Err(Flaw::Altered);
    }
    let json = LIMIT.read(zstd::Decoder::new(&packed[..])?)?;
    serde_json::from_slice(&json).map_err(|_| Flaw::Malformed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_bit_can_be_flipped_and_no_end_cut_off_or_added() {
        let backup = Backup {
            log: vec!["a line".into()],
            ..Backup::default()
        };
        let whole = encode(&backup).unwrap();
        assert_eq!(decode(&whole[..]).unwrap().log, backup.log);
        for at in 0..whole.len() {
            assert!(decode(&whole[..at]).is_err(), "{at}");
            for bit in 0..8 {
                let mut flipped = whole.clone();
                flipped[at] ^= 1 << bit;
                assert!(decode(&flipped[..]).is_err(), "{at}");
            }
        }
        assert!(decode(&[&whole[..], b"\n"].concat()[..]).is_err());
    }

    #[test]
    fn another_kind_of_file_is_refused_by_its_start() {
        let endless = BufReader::new(io::repeat(0));
        assert!(matches!(decode(endless), Err(Flaw::NotABackup)));
        assert!(matches!(decode(&b"sup-backup 2 "[..]), Err(Flaw::Later(2))));
    }
}
