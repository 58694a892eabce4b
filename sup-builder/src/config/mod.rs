//! The configuration: `sup.toml`, then `sup.d/*.toml` beside it, key by key.
//!
//! Files are first merged into a tree that remembers where each key came from. Every stage then
//! reads its own section from that tree.

mod effective;
mod error;
mod secret;
mod section;
mod setting;
mod tree;

use std::path::{Path, PathBuf};

pub use effective::{Effective, EffectiveKey, PLACEHOLDER, Provenance};
pub use error::{ConfigError, Place};
pub use secret::{Revealed, Secret};
pub use section::{Key, Section, nearest};
pub use setting::Setting;
pub use tree::{Entry, Node, Table, drop_ins, read_file};

use crate::access::Access;
use crate::admit::Accounts;
use crate::foreign::Bookkeeping;
use crate::guard::Guard;
use crate::node::NodeSettings;
use crate::source::Source;
use crate::target::Targets;

pub const DEFAULT_FILE: &str = "/etc/sup/sup.toml";

pub struct Config {
    pub source: Source,
    pub accounts: Accounts,
    pub access: Access,
    pub guard: Guard,
    pub node: NodeSettings,
    pub targets: Targets,
    pub metrics_file: Option<PathBuf>,
    /// Only from an nsscache.conf.
    pub bookkeeping: Option<Bookkeeping>,
}

impl Config {
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        let (tree, bookkeeping) = tree::Tree::load(file)?;
        Self::read(&tree, bookkeeping)
    }

    /// Whether a file with these settings would load.
    pub fn check(file: &Path, table: Table) -> Result<(), ConfigError> {
        Self::read(&tree::Tree::new(file, table), None).map(drop)
    }

    /// Loads the file as a run would, and gives what each key came to.
    pub fn effective(file: &Path) -> Result<Effective, ConfigError> {
        let (tree, bookkeeping) = tree::Tree::load(file)?;
        Self::read(&tree, bookkeeping)?;
        Ok(tree.effective.into_inner())
    }

    fn read(tree: &tree::Tree, bookkeeping: Option<Bookkeeping>) -> Result<Self, ConfigError> {
        let root = Section::root(
            tree,
            &[
                "source", "accounts", "access", "guard", "node", "status", "target",
            ],
        )?;
        let accounts = Accounts::read(&root)?;
        Ok(Self {
            access: Access::read(&root)?,
            guard: Guard::read(&root)?,
            node: NodeSettings::read(&root, &accounts)?,
            accounts,
            source: Source::read(&root)?,
            targets: Targets::read(&root)?,
            metrics_file: crate::metrics::read_path(&root)?,
            bookkeeping,
        })
    }
}

/// What `read` makes of an empty file.
#[cfg(test)]
pub fn defaults<T>(read: fn(&Section<'_>) -> Result<T, ConfigError>) -> T {
    let tree = tree::Tree::new(Path::new(DEFAULT_FILE), Table::new());
    read(&Section::root(&tree, &[]).unwrap()).unwrap()
}
