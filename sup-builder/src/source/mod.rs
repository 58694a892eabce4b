//! Sources. Each knows its protocol and yields raw records: all of them, or an error.

mod files;
mod google;
mod http;
mod ldap;
pub mod maps;
mod raw;
mod s3;
mod scim;
pub mod snapshot;
mod stable_id;
pub mod waldur;

pub use raw::{
    Coverage, Handle, Member, Members, Origin, Project, Projects, RawGroup, RawId, RawNetgroup,
    RawPassword, RawRecords, RawUser, StableId, Version,
};

use crate::config::{ConfigError, Section};
use crate::console::Progress;
use crate::error::Error;

pub trait Fetch {
    fn fetch(&self, progress: &Progress) -> Result<RawRecords, Error>;

    /// Cheap to ask for, and different after any change. `None` if the source has no such thing.
    fn marker(&self, _progress: &Progress) -> Result<Option<String>, Error> {
        Ok(None)
    }

    /// Whether it asks the server for the users of some groups only, which a server may ignore.
    fn asks_for_groups_only(&self) -> bool {
        false
    }
}

pub enum Source {
    Records(Box<dyn Fetch>),
    /// Its records are in the store, where `serve` has put them.
    Pushed(Box<scim::pushed::Pushed>),
    /// It brings a whole `Directory`, so it needs neither `admit` nor a ledger.
    Snapshot(Box<snapshot::Subscription>),
}

/// A value of `type`: the keys that it adds to `[source]`, and how to read them.
#[derive(Clone, Copy)]
struct Kind {
    keys: &'static [&'static [&'static str]],
    read: fn(&Section<'_>) -> Result<Source, ConfigError>,
}

const KINDS: &[(&str, Kind)] = &[
    ("files", files::KIND),
    ("ldap", ldap::KIND),
    ("http", http::KIND),
    ("s3", s3::KIND),
    ("scim", scim::KIND),
    (scim::pushed::TYPE, scim::pushed::KIND),
    ("google", google::KIND),
    (waldur::TYPE, waldur::KIND),
    ("snapshot", snapshot::KIND),
];

impl Source {
    pub fn read(root: &Section<'_>) -> Result<Self, ConfigError> {
        let section = root.unchecked_section("source")?;
        let kind = section.choice("type", KINDS)?;
        // Without a type, a misspelt `type` is still the more useful thing to report.
        let keys: Vec<&str> = match kind {
            Some(kind) => kind.keys.concat(),
            None => KINDS
                .iter()
                .flat_map(|(_, kind)| kind.keys.concat())
                .collect(),
        };
        section.allow_only(&[&["type"], &keys[..]].concat())?;
        let kind = kind.ok_or_else(|| {
            section.missing(
                "type",
                "\"files\", \"ldap\", \"scim\", \"scim-push\", \"google\", \"waldur\", \"http\", \"s3\" or \"snapshot\"",
            )
        })?;
        (kind.read)(&section)
    }

    pub fn is_snapshot(&self) -> bool {
        matches!(self, Self::Snapshot(_))
    }

    pub fn is_pushed(&self) -> bool {
        matches!(self, Self::Pushed(_))
    }

    pub fn asks_for_groups_only(&self) -> bool {
        matches!(self, Self::Records(source) if source.asks_for_groups_only())
    }
}

pub use files::FilesError;
pub use google::GoogleError;
pub use http::MapError;
pub use scim::ScimError;
pub use waldur::WaldurError;
