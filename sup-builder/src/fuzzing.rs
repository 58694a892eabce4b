//! What the targets in `fuzz/` reach of the builder. It is no stable interface.

use std::sync::Arc;

use sup_engine::{Engine, Shutdown};
use sup_model::records::RawRecords;
use sup_store::Store;

use crate::input::Input;

pub use crate::config::Config;

/// What the source gives, or the text of its error.
pub fn fetch(config: &Config) -> Result<RawRecords, String> {
    let Input::Source(source) = &config.input else {
        return Err("the source has no records of its own".into());
    };
    let engine = Engine {
        store: Store::from_environment(),
        shutdown: Shutdown::default(),
        observer: |_, _| (),
        reload: Arc::new(|_| None),
    };
    source
        .0
        .fetch(&engine.read_only(config))
        .map_err(|error| error.to_string())
}
