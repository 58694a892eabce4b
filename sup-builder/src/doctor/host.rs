//! What the checks look at.

use std::fs;

use sup_cache::Cache;
use sup_cache::file::DEFAULT_DIR;
use sup_engine::Live;
use sup_node::Switches;
use sup_store::Store;

use crate::config::Config;

pub const LOAD_POLICY: &str = "/usr/share/sup/load-policy install";

pub type Failure = Box<dyn std::error::Error>;

pub struct Host<'a> {
    /// `None` if it does not load.
    pub config: Option<&'a Config>,
    pub store: &'a Store,
    /// `None` if there is none that the module would answer from.
    pub cache: Option<&'a Cache<'a>>,
    /// A dry run against that cache.
    pub live: Option<Live<'a>>,
    pub is_root: bool,
}

impl Host<'_> {
    pub fn switches(&self) -> Switches {
        self.config
            .map_or(Switches::HAND_MADE, |it| it.node.switches)
    }

    /// Whether this is the folder that sshd and PAM read, which know no `SUP_DIR`.
    pub fn serves_logins(&self) -> bool {
        let is_the_same = |own| fs::canonicalize(DEFAULT_DIR).is_ok_and(|default| default == own);
        self.store.is_the_default() || self.store.folder().canonicalize().is_ok_and(is_the_same)
    }
}
