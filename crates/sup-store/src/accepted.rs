//! The directory that the live generation was made from. It lets `unlock` and `grant` do without the
//! source, and goes into `previous` and `restored` with its generation.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sup_cache::Ageing;
use sup_io::quota::Quota;
use sup_model::accepted::Accepted;
use sup_model::checked::{Password, Uid};
use sup_model::directory::Directory;
use sup_model::encoding;
use sup_model::findings::Finding;
use sup_model::records::{Project, Projects};
use sup_policy::admit::Precedent;

use crate::checked_text;
use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::staging::RESTORED;
use crate::writer::Writer;

/// The directory as a snapshot has it, the extras in JSON, where those start, and a CRC-32.
const FILE: &str = "directory";
/// A node has its copy of the snapshot in place of that file.
pub const SNAPSHOT_FILE: &str = "snapshot";
/// The `[access]` under which either was approved, as TOML after a line with its CRC-32.
const ACCESS_FILE: &str = "directory-access";
pub(crate) const FILES: [&str; 3] = [FILE, SNAPSHOT_FILE, ACCESS_FILE];

/// What no snapshot has.
#[derive(Serialize, Deserialize)]
struct Extras {
    /// By the user's place.
    passwords: Vec<(usize, String, Ageing)>,
    unjudged_shells: Vec<u32>,
    findings: Vec<Finding>,
    projects: BTreeMap<String, Project>,
    /// With the fingerprint of all else that the admission went by. In one file with its directory,
    /// so that no crash can part them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    precedent: Option<([u8; 32], Precedent)>,
}

/// The file, with its directory yet to be decoded.
pub struct KeptDirectory {
    body: Vec<u8>,
    extras: Extras,
}

/// What is to be kept.
pub struct ToKeep<'a> {
    pub directory: &'a Directory,
    /// By `encode_accepted`, if there was time for that earlier.
    pub encoded: Option<Vec<u8>>,
    pub findings: &'a [Finding],
    pub projects: &'a Projects,
    pub precedent: Option<([u8; 32], Precedent)>,
    pub keeps_hash: &'a dyn Fn(Uid) -> bool,
}

impl Store {
    /// Where the files are from which the live generation was made.
    pub fn accepted_folder(&self) -> PathBuf {
        match self.hold() {
            Ok(None) => self.state_dir(),
            _ => self.state_dir().join(RESTORED),
        }
    }

    pub fn has_accepted(&self) -> bool {
        self.accepted_folder().join(FILE).exists()
    }
}

/// Whether `folder` has one, or a node's snapshot in its place.
pub fn has_accepted_in(folder: &Path) -> bool {
    [FILE, SNAPSHOT_FILE]
        .iter()
        .any(|name| folder.join(name).exists())
}

/// `None` if `folder` has none, or a damaged one.
pub fn read_accepted_access(folder: &Path) -> Option<String> {
    Some(checked_text::open(&fs::read_to_string(folder.join(ACCESS_FILE)).ok()?)?.into())
}

/// `None` if `folder` has none, or a damaged one.
pub fn read_accepted(folder: &Path) -> Option<Accepted> {
    KeptDirectory::read(folder)?.open()
}

impl KeptDirectory {
    pub fn read(folder: &Path) -> Option<Self> {
        let mut body = fs::read(folder.join(FILE)).ok()?;
        let (bytes, sum) = body.split_last_chunk()?;
        (crc32fast::hash(bytes) == u32::from_le_bytes(*sum)).then_some(())?;
        let (bytes, start) = bytes.split_last_chunk()?;
        let start = u64::from_le_bytes(*start).try_into().ok()?;
        let extras = serde_json::from_slice(bytes.get(start..)?).ok()?;
        body.truncate(start);
        Some(Self { body, extras })
    }

    pub fn findings(&self) -> &[Finding] {
        &self.extras.findings
    }

    pub fn take_precedent(&mut self) -> Option<([u8; 32], Precedent)> {
        self.extras.precedent.take()
    }

    pub fn open(self) -> Option<Accepted> {
        let Self { body, extras } = self;
        let mut directory = encoding::decode(&body, Quota::AMPLE).ok()?.directory;
        for (place, hash, ageing) in extras.passwords {
            directory.users.get_mut(place)?.password =
                Some(Password::as_kept(&hash, ageing)?.into());
        }
        let unjudged = extras.unjudged_shells.into_iter().filter_map(Uid::new);
        directory.for_nodes.unjudged_shells = unjudged.collect();
        Some(Accepted {
            directory,
            defaults: String::new(),
            findings: extras.findings,
            projects: extras.projects.into_iter().collect(),
        })
    }
}

impl Writer {
    /// Before the cache is replaced, since one that is out of date would give back revoked keys.
    pub fn forget_accepted(&self) -> Result<(), StoreError> {
        self.remove_file(FILE)
    }

    pub fn keep_accepted_access(&self, toml: &str) -> Result<(), StoreError> {
        let written = self.write_file(ACCESS_FILE, checked_text::seal(toml).as_bytes());
        written.inspect_err(|_| _ = self.remove_file(ACCESS_FILE))
    }

    pub fn keep_accepted(&self, accepted: ToKeep<'_>) -> Result<(), StoreError> {
        let bytes = encode(accepted).map_err(failed("write", &self.state_dir().join(FILE)));
        let written = bytes.and_then(|bytes| self.write_file(FILE, &bytes));
        written.inspect_err(|_| _ = self.forget_accepted())
    }
}

pub fn encode_accepted(directory: &Directory) -> std::io::Result<Vec<u8>> {
    encoding::encode(directory, "")
}

fn encode(accepted: ToKeep<'_>) -> std::io::Result<Vec<u8>> {
    let directory = accepted.directory;
    let passwords = directory.users.iter().enumerate();
    let passwords = passwords.filter_map(|(place, user)| {
        let password = (user.password.as_ref()).filter(|_| (accepted.keeps_hash)(user.uid))?;
        Some((place, password.hash().into(), password.ageing()))
    });
    let unjudged = directory.for_nodes.unjudged_shells.iter();
    let extras = Extras {
        passwords: passwords.collect(),
        unjudged_shells: unjudged.map(|it| it.get()).collect(),
        findings: accepted.findings.into(),
        projects: accepted.projects.clone().into_iter().collect(),
        precedent: accepted.precedent,
    };
    let mut bytes = (accepted.encoded).map_or_else(|| encode_accepted(directory), Ok)?;
    let start = bytes.len() as u64;
    serde_json::to_writer(&mut bytes, &extras)?;
    bytes.extend(start.to_le_bytes());
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes)
}
