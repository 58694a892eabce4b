//! The configuration: `sup.toml`, then `sup.d/*.toml` beside it, key by key.
//!
//! Files are first merged into a tree that remembers where each key came from. Every stage then
//! reads its own section from that tree.

mod defaults;
mod effective;
mod error;
mod secret;
mod section;
mod setting;
mod tree;

use std::path::{Path, PathBuf};
use std::rc::Rc;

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
use crate::node::{NodeSettings, Role};
use crate::source::Source;
use crate::source::snapshot::Receipt;
use crate::store::Store;
use crate::target::Targets;
use tree::Tree;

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
    /// As the files have it, without the cluster's defaults.
    own: Rc<Tree>,
}

impl Config {
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        let (tree, bookkeeping) = Tree::load(file)?;
        let own = Rc::new(tree);
        Self::read(&own, &own, bookkeeping)
    }

    /// Whether a file with these settings would load.
    pub fn check(file: &Path, table: Table) -> Result<(), ConfigError> {
        let own = Rc::new(Tree::new(file, table));
        Self::read(&own, &own, None).map(drop)
    }

    /// With a snapshot's `defaults` for the keys that this node does not set.
    pub fn under(&self, defaults: &str) -> Result<Self, ConfigError> {
        Self::read(&defaults::lay_under(&self.own, defaults)?, &self.own, None)
    }

    /// The defaults of the last snapshot, if that is the source and there has been one.
    pub fn kept_defaults(&self, store: &Store) -> Option<String> {
        let receipt = self.source.is_snapshot().then(|| Receipt::load(store));
        Some(receipt??.defaults)
    }

    /// As the last sync had it.
    pub fn in_force(self, store: &Store) -> Result<Self, ConfigError> {
        match self.kept_defaults(store) {
            Some(defaults) => self.under(&defaults),
            None => Ok(self),
        }
    }

    pub fn as_written(&self) -> String {
        defaults::as_text(&self.own.table)
    }

    /// What each key comes to.
    pub fn effective(&self, defaults: Option<&str>) -> Result<Effective, ConfigError> {
        let tree = defaults::lay_under(&self.own, defaults.unwrap_or_default())?;
        Self::read(&tree, &self.own, None)?;
        let mut effective = tree.effective.into_inner();
        defaults
            .map(|it| defaults::mark(&mut effective, it))
            .transpose()?;
        Ok(effective)
    }

    fn read(
        tree: &Tree,
        own: &Rc<Tree>,
        bookkeeping: Option<Bookkeeping>,
    ) -> Result<Self, ConfigError> {
        let root = Section::root(
            tree,
            &[
                "source", "accounts", "access", "guard", "node", "status", "target",
            ],
        )?;
        let accounts = Accounts::read(&root)?;
        let mut config = Self {
            access: Access::read(&root)?,
            guard: Guard::read(&root)?,
            node: NodeSettings::read(&root, &accounts)?,
            accounts,
            source: Source::read(&root)?,
            targets: Targets::read(&root)?,
            metrics_file: crate::metrics::read_path(&root)?,
            bookkeeping,
            own: Rc::clone(own),
        };
        if config.source.is_snapshot() {
            (config.accounts.ledger, config.node.role) = (false, Role::Follower);
        } else if config.targets.publishes_snapshots() {
            config.node.role = Role::Publisher;
        }
        Ok(config)
    }
}

/// What `read` makes of an empty file.
#[cfg(test)]
pub fn defaults<T>(read: fn(&Section<'_>) -> Result<T, ConfigError>) -> T {
    let tree = Tree::new(Path::new(DEFAULT_FILE), Table::new());
    read(&Section::root(&tree, &[]).unwrap()).unwrap()
}
