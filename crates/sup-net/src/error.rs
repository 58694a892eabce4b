use std::io;
use std::time::Duration;

use sup_config::ConfigError;
use sup_io::failure::{Class, Classified};

use crate::http::error::HttpError;

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error(transparent)]
    S3(#[from] S3Error),
    #[error(
        "the source was not read within the deadline of {}. Check the server, or raise [source] deadline",
        humantime::format_duration(*.0)
    )]
    Deadline(Duration),
    #[error("cannot set up for network requests: {0}")]
    Runtime(io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum S3Error {
    #[error("cannot get S3 credentials: {0}")]
    Signing(object_store::Error),
    #[error(
        "{place}: the server answered {status}. Check the region, this node's clock, and that \
         {credentials} has the right to that object"
    )]
    Refused {
        place: String,
        status: reqwest::StatusCode,
        credentials: String,
    },
}

impl Classified for NetError {
    fn class(&self) -> Class {
        match self {
            Self::Config(error) => error.class(),
            Self::Http(_) | Self::S3(_) | Self::Deadline(_) => Class::Retry,
            Self::Runtime(_) => Class::Fatal,
        }
    }
}

impl Classified for S3Error {
    fn class(&self) -> Class {
        Class::Retry
    }
}
