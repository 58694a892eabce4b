//! Why an object cannot be read or written.

use sup_config::ConfigError;
use sup_io::failure::{Class, Classified};

use crate::http::HttpError;

#[derive(Debug, thiserror::Error)]
pub enum S3Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Http(#[from] HttpError),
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

impl Classified for S3Error {
    fn class(&self) -> Class {
        match self {
            Self::Config(error) => error.class(),
            _ => Class::Retry,
        }
    }
}
