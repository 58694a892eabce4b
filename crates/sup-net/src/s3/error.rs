//! Why an object cannot be read or written.

use std::io;
use std::path::PathBuf;

use reqwest::Method;
use sup_config::ConfigError;
use sup_io::failure::{Class, Classified};

use crate::http::{HttpError, HttpUrl};

#[derive(Debug, thiserror::Error)]
pub enum S3Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("cannot get S3 credentials: {0}")]
    NoKey(HttpError),
    #[error(
        "cannot get S3 credentials: the reply of {0} holds none. Check that address, and any proxy"
    )]
    NoKeyInReply(HttpUrl),
    #[error("cannot get S3 credentials: cannot read the token in {}: {}", .0.display(), .1)]
    TokenFile(PathBuf, io::Error),
    #[error("cannot sign a request to S3: {0}")]
    Signing(object_store::Error),
    /// The server has said so, but not with 404.
    #[error("{0} does not exist. Check the name")]
    Missing(String),
    #[error("the reply for {0} is no listing of a bucket. Check endpoint, and any proxy")]
    NoListing(String),
    #[error("{place}: {answer}. {remedy}")]
    Refused {
        place: String,
        answer: String,
        remedy: String,
    },
}

impl S3Error {
    /// Puts a refusal in terms of S3. `key` says where the key came from.
    pub(super) fn of_request(error: HttpError, method: &Method, place: String, key: &str) -> Self {
        let status = error.status().map(|it| it.as_u16());
        let (Some(301 | 400 | 401 | 403), Some(answer)) = (status, error.answer()) else {
            return error.into();
        };
        let reason = error.reason().unwrap_or_default();
        let (code, message) = reason.split_once(": ").unwrap_or((reason, ""));
        // "Request has expired" and "Request is not valid yet" have the same code.
        let is_denial = status == Some(403)
            && matches!(code, "AccessDenied" | "")
            && !message.starts_with("Request ");
        let remedy = match code {
            _ if is_denial && method == Method::PUT => {
                format!("Give {key} s3:PutObject and s3:GetObject on that object")
            }
            // Amazon asks for that right only once it has found no object.
            _ if is_denial && message.contains("to perform: s3:ListBucket ") => {
                return Self::Missing(place);
            }
            _ if is_denial => format!(
                "Without s3:ListBucket, that is also the answer for an object that does not exist \
                 yet. Give {key} s3:ListBucket on the bucket and s3:GetObject on the object"
            ),
            "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken" => {
                format!("It did not accept {key}: check that, or renew it")
            }
            "PathStyleRequestNotAllowed" => "Set addressing_style = \"virtual\"".into(),
            _ => format!("Check endpoint, region, addressing_style, this node's clock, and {key}"),
        };
        Self::Refused {
            place,
            answer,
            remedy,
        }
    }

    /// For a request whose settings are not those of `[source]`.
    pub fn in_section(self, section: &'static str) -> Self {
        match self {
            Self::Http(error) => Self::Http(error.in_section(section)),
            Self::NoKey(error) => Self::NoKey(error.in_section(section)),
            other => other,
        }
    }
}

impl Classified for S3Error {
    fn class(&self) -> Class {
        match self {
            Self::Config(error) => error.class(),
            _ => Class::Retry,
        }
    }
}
