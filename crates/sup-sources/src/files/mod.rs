//! `type = "files"`: the text maps in a folder, and the accounts file.

mod accounts_file;
mod finished;
mod guest;
mod stamps;
mod watch;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sup_config::{FilePath, Keys as _, Lazy, PollKeys, QuotaKeys, Size};
use sup_engine::{Context, Source, SourceKind, Watch};
use sup_io::bounded::Bound;
use sup_io::failure::{Class, Classified, Failure};
use sup_io::quota::Quota;
use sup_io::size::ByteSize;
use sup_io::text;
use sup_model::findings::{self, Finding, Problem};
use sup_model::map_format::Map;
use sup_model::origin::Origin;
use sup_model::records::RawRecords;
use sup_policy::accounts::SourceDefaults;
use sup_policy::reads::{Earlier, Reading, Steadiness};
use sup_store::Store;

use crate::cursor;
use crate::maps::{MapReader, MapText, last_member};
use stamps::Stamps;
use watch::FilesWatch;

pub const KIND: SourceKind = SourceKind {
    name: "files",
    defaults: SourceDefaults::NONE,
    keys: FilesKeys::DESCRIPTION,
    read: |section| {
        let keys: FilesKeys = section.read()?;
        let accounts_file = keys.accounts_file.map(|it| it.0);
        let dir = keys.dir.optional()?.map(|it| it.0);
        if dir.is_none() && accounts_file.is_none() {
            let expected = "the folder that holds the passwd file, or set `accounts_file`";
            return Err(keys.dir.missing(expected));
        }
        let maps = dir.iter().flat_map(|dir| stamps::map_paths(dir));
        Ok(Box::new(Files {
            paths: maps.chain(accounts_file.clone()).collect(),
            dir,
            accounts_file,
            password_hashes: keys.password_hashes,
            bound: Bound {
                size: keys.max_file_size.0,
                remedy: "If that is to be expected, raise [source] max_file_size",
            },
            quota: keys.quota.get()?,
            poll: keys.polling.or(Duration::from_secs(2))?,
            polls_anyway: keys.polling.is_set(),
        }))
    },
};

sup_config::keys! {
    /// Reads [map files](../guides/map-files.md#files) from a folder, or a [file of guests](../guides/map-files.md#guests).
    struct FilesKeys {
        /// The folder that holds `passwd`, and any of `group`, `shadow`, `sshkey` and `netgroup`.
        /// Each name may instead end in `.cache`. A file may be UTF-8, Latin-1, or UTF-16 with a
        /// byte-order mark. Blank lines and lines that start with `#` are ignored.
        /// Default: required, unless `accounts_file` is set
        dir: Lazy<FilePath>,
        /// A TOML file of guests and service accounts.
        accounts_file: Option<FilePath>,
        /// Reads [password hashes](../guides/passwords.md) and their ageing from `shadow`.
        password_hashes: bool = false,
        /// The largest file that SUP reads.
        max_file_size: Size = "1 GiB",
        polling: PollKeys as shared,
        quota: QuotaKeys as group,
    }
}

const ACCOUNTS_FILE: Bound = Bound {
    size: ByteSize::mebibytes(16),
    remedy: "Check that it is the right file, or write so many accounts as maps",
};

#[derive(Debug, thiserror::Error)]
pub enum FilesError {
    #[error("there is no passwd or passwd.cache in {}. Check [source] dir", .0.display())]
    NoPasswd(PathBuf),
    #[error("{} is not a regular file, so it may be cut short or have no end. Save it as one", .0.display())]
    NotRegular(PathBuf),
    #[error("cannot read {}: {cause}", .path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
}

struct Files {
    dir: Option<PathBuf>,
    accounts_file: Option<PathBuf>,
    /// Every file that it may read.
    paths: Vec<PathBuf>,
    password_hashes: bool,
    bound: Bound,
    quota: Quota,
    poll: Duration,
    /// Even where inotify should hear of everything.
    polls_anyway: bool,
}

impl Source for Files {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let maps = self.dir.as_ref().map(|dir| self.read_maps(dir, cx));
        let mut records = maps.transpose()?.unwrap_or_default();
        if let Some(path) = &self.accounts_file {
            let bytes = finished::read(regular(path)?, ACCOUNTS_FILE).map_err(unreadable(path))?;
            let content = text::decode_file(&bytes).map_err(unreadable(path))?;
            accounts_file::add(path, &content, self.quota, &mut records)?;
        }
        Ok(records)
    }

    fn read(&self, cx: &Context<'_>, _: Earlier<'_>) -> Result<Reading, Failure> {
        let (before, mut records) = (Stamps::of(&self.paths), self.fetch(cx)?);
        if Stamps::of(&self.paths) != before {
            return Ok(Reading::new(records, Steadiness::Doubtful));
        }
        records.cursor = cursor::while_watching(cx, || before.marker());
        Ok(Reading::new(records, Steadiness::Atomic))
    }

    fn marker(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        Ok((Stamps::of(&self.paths).marker()).filter(|_| cx.options.is_watching))
    }

    fn watch(&self, _: &Store) -> Option<Box<dyn Watch + '_>> {
        Some(Box::new(FilesWatch::new(
            &self.paths,
            self.poll,
            self.polls_anyway,
        )))
    }

    fn poll(&self) -> Duration {
        self.poll
    }
}

impl Files {
    fn read_maps(&self, dir: &Path, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let mut maps = MapReader::new(self.password_hashes, self.quota);
        for map in Map::ALL {
            match find(dir, map, &mut maps.records.findings)? {
                Some(path) => {
                    let bytes = finished::read(&path, self.bound).map_err(unreadable(&path))?;
                    let content = text::decode_file(&bytes).map_err(unreadable(&path))?;
                    let file = path.display().to_string().into();
                    let source = MapText { file, content };
                    maps.add(map, &source)?;
                    last_member::check(map, &source.file, &source.content.text, cx)?;
                }
                None if map == Map::Passwd => Err(FilesError::NoPasswd(dir.into()))?,
                None => {}
            }
        }
        Ok(maps.records)
    }
}

fn find(dir: &Path, map: Map, findings: &mut Vec<Finding>) -> Result<Option<PathBuf>, FilesError> {
    let plain = dir.join(map.name());
    let suffixed = plain.with_extension("cache");
    let path = match (is_there(&plain)?, is_there(&suffixed)?) {
        (false, false) => return Ok(None),
        (false, true) => suffixed,
        (true, false) => plain,
        (true, true) => {
            let origin = Origin::Named(suffixed.display().to_string().into());
            findings.push(Finding::new(findings::Kind::Line, "", Problem::UnreadFile).at(origin));
            plain
        }
    };
    regular(&path)?;
    Ok(Some(path))
}

fn regular(path: &Path) -> Result<&Path, FilesError> {
    match path.metadata().is_ok_and(|it| !it.is_file()) {
        true => Err(FilesError::NotRegular(path.into())),
        false => Ok(path),
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> FilesError {
    move |cause| FilesError::Unreadable {
        path: path.into(),
        cause,
    }
}

/// A dangling link is there, and then fails to be read: taking it for an absent shadow file would
/// bring expired users back.
fn is_there(path: &Path) -> Result<bool, FilesError> {
    match path.symlink_metadata() {
        Ok(_) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(cause) => Err(unreadable(path)(cause)),
    }
}

impl Classified for FilesError {
    fn class(&self) -> Class {
        Class::Retry
    }
}
