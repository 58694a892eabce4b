use std::io;

use sup_config::ConfigError;
use sup_io::failure::{Class, Classified};
use sup_io::quota::Excess;
use sup_io::size::ByteSize;
use sup_io::text::Printable;
use sup_model::encoding::DecodeError;
use sup_net::NetError;
use sup_net::http::HttpError;
use sup_net::s3::S3Error;
use sup_store::{Key, Lapse, StoreError};

use crate::keys::PublicKey;

/// Why some bytes are not to be believed. Each completes "the snapshot …".
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("is not one of SUP's. Check the URL, and any proxy")]
    NotASnapshot,
    #[error("has format version {0}, which is a later release's. Upgrade sup-builder")]
    Later(u32),
    #[error(
        "is signed with the key {0}, which is not in [source] public_keys. Add it, if it is the publisher's"
    )]
    UnknownKey(PublicKey),
    #[error(
        "is signed with the key {0}, which is not this publisher's. Check the URL and the signing key"
    )]
    AnotherPublishers(PublicKey),
    #[error("has a bad signature, so it was damaged or altered. Check who can write there")]
    BadSignature,
    #[error("is cut short. Check the server, and any proxy")]
    Cut,
    #[error(
        "differs from what was signed, so it was damaged or altered. Check who can write there"
    )]
    Altered,
    #[error("is larger than {0}. If that is to be expected, raise [source] max_reply_size")]
    TooLarge(ByteSize),
    #[error("has {0}")]
    Excess(#[from] Excess),
    #[error("is for the cluster \"{}\", and this node is in \"{}\". Check the URL, or set [source] cluster", Printable(.found), Printable(.own))]
    OtherCluster { found: String, own: String },
    #[error(
        "has serial {found}, and this node has had {own}, so it is an old copy or a second publisher's. Check the server, any cache or mirror, and whether the publisher has lost its state"
    )]
    NotNewer { found: u64, own: u64 },
    #[error("is signed, but {0}. Check the publisher")]
    Malformed(String),
    #[error(
        "has defaults that this node cannot take: {0}. Change that on the publisher, or upgrade sup-builder"
    )]
    BadDefaults(Box<ConfigError>),
}

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("the snapshot at {0} {1}")]
    Flawed(String, Flaw),
    #[error("there is no snapshot at {0}. Check the URL, and that the publisher has run")]
    Missing(String),
    #[error("cannot {0} {1}: {2}")]
    Io(&'static str, String, io::Error),
    #[error("{0} was written by somebody else meanwhile. Run one publisher only")]
    Overtaken(String),
    #[error("{0} was busy with another upload, which may be an earlier attempt of this one")]
    Busy(String),
    #[error("{0} exists. Name a new file, since a key is never overwritten")]
    KeyExists(String),
    #[error(
        "{0}, so an old snapshot could not be told from a new one. Check the server, and {reset}",
reset = .0.how_to_reset(Key::SerialFloor)
    )]
    NoFloor(StoreError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Net(#[from] NetError),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error(transparent)]
    S3(S3Error),
    #[error("the cryptographic library failed to make a key")]
    KeyGeneration,
    #[error("{0}")]
    Lapsed(Lapse),
}

impl SnapshotError {
    /// Then it is no use to ask the same server for another file.
    pub fn is_unanswered(&self) -> bool {
        match self {
            Self::Http(error) => error.is_unanswered(),
            Self::S3(error) => !matches!(error, S3Error::Refused { .. }),
            other => matches!(other, Self::Net(_)),
        }
    }
}

impl From<DecodeError> for Flaw {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::Excess(excess) => Self::Excess(excess),
            DecodeError::Malformed(why) => Self::Malformed(why),
        }
    }
}

/// A status such as 404 means the same from a bucket as from a web server.
impl From<S3Error> for SnapshotError {
    fn from(error: S3Error) -> Self {
        match error {
            S3Error::Http(error) => Self::Http(error),
            other => Self::S3(other),
        }
    }
}

impl Classified for SnapshotError {
    fn class(&self) -> Class {
        match self {
            Self::Net(error) => error.class(),
            Self::Http(error) => error.class(),
            Self::S3(error) => error.class(),
            _ => Class::Fatal,
        }
    }
}
