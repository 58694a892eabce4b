//! What the targets in `fuzz/` reach of the builder. It is no stable interface.

use std::sync::Arc;

use sup_engine::{Engine, Shutdown, Source};
use sup_model::records::RawRecords;
use sup_store::Store;

use crate::input::Input;

pub use crate::config::Config;

pub fn engine(store: Store) -> Engine {
    Engine {
        store,
        shutdown: Shutdown::default(),
        observer: |_, _| (),
        reload: Arc::new(|_| None),
    }
}

pub fn source(config: &Config) -> Option<&dyn Source> {
    match &config.input {
        Input::Source(source) => Some(&*source.0),
        _ => None,
    }
}

/// What the source gives, or the text of its error.
pub fn fetch(config: &Config) -> Result<RawRecords, String> {
    let source = source(config).ok_or("the source has no records of its own")?;
    let engine = engine(Store::from_environment());
    (source.fetch(&engine.read_only(config))).map_err(|error| error.to_string())
}
