//! What the checks look at.

use sup_cache::Cache;
use sup_engine::Live;
use sup_node::Switches;
use sup_store::Store;

use crate::config::Config;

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
}
