//! What can go wrong whatever the protocol.

use std::io;
use std::time::Duration;

use sup_config::ConfigError;
use sup_io::failure::{Class, Classified};

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error(transparent)]
    Config(#[from] ConfigError),

    #[error(
        "the source was not read within the deadline of {}. Check the server, or raise [source] deadline",
        humantime::format_duration(*.0)
    )]
    Deadline(Duration),
    #[error("the process is ending")]
    Cancelled,
    #[error("cannot set up for network requests: {0}")]
    Runtime(io::Error),
}

impl Classified for NetError {
    fn class(&self) -> Class {
        match self {
            Self::Config(error) => error.class(),
            Self::Deadline(_) | Self::Cancelled => Class::Retry,
            Self::Runtime(_) => Class::Fatal,
        }
    }
}
