//! SCIM's errors (RFC 7644, section 3.12). None quotes a value, which could be a password.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::error::Fault;

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("the request is malformed: {0}")]
    Syntax(&'static str),
    #[error("the filter is refused: {0}")]
    Filter(String),
    #[error("a path is not of the form attribute, attribute.part or attribute[filter].part")]
    Path,
    #[error("an operation names nothing that it could change")]
    NoTarget,
    #[error("{0} must be {1}")]
    Value(&'static str, &'static str),
    #[error("id, meta and groups are read-only")]
    ReadOnly,
    #[error("{0} is required, so it cannot be removed")]
    Required(&'static str),
    #[error("another resource has this {0}")]
    Taken(&'static str),
    #[error("send a bearer token that [source] token_file holds")]
    Unauthorized,
    #[error("there is no such resource or endpoint")]
    NotFound,
    #[error("this endpoint does not take this method")]
    Method,
    #[error("the body did not arrive in time")]
    Timeout,
    #[error("a request may hold at most {0} {1}")]
    TooLarge(usize, &'static str),
    #[error(
        "there may be at most {0} {1}. If more is to be expected, raise SUP's [source] max_request_size"
    )]
    PastSetting(usize, &'static str),
    #[error(
        "the request needs too many comparisons. Use eq in its filters, or split it into smaller ones"
    )]
    TooMuchWork,
    /// It is tried again in another lane.
    #[error("the request is not a brief one")]
    NotBrief,
    #[error("other requests keep changing the same resource. Try again")]
    Overtaken,
    #[error("/Bulk and /Me are not supported")]
    Unsupported,
    #[error("{0} connections are open already. Try again")]
    TooManyConnections(usize),
    #[error("the server cannot read its tokens. Its log says why")]
    NoTokens,
    #[error("the server cannot use its database. Its log says why")]
    Storage(#[from] Fault),
    #[error("the request failed within the server. Its log says why")]
    Internal,
}

impl Problem {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Syntax(_)
            | Self::Filter(_)
            | Self::Path
            | Self::NoTarget
            | Self::TooMuchWork
            | Self::Value(..)
            | Self::ReadOnly
            | Self::Required(_) => StatusCode::BAD_REQUEST,
            Self::Taken(_) => StatusCode::CONFLICT,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Method => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::TooLarge(..) | Self::PastSetting(..) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unsupported => StatusCode::NOT_IMPLEMENTED,
            Self::TooManyConnections(_) | Self::NoTokens | Self::Overtaken => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Self::Storage(_) | Self::NotBrief | Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    pub fn body(&self) -> Value {
        let mut body = json!({
            "schemas": ["urn:ietf:params:scim:api:messages:2.0:Error"],
            "status": self.status().as_str(),
            "detail": self.to_string(),
        });
        body["scimType"] = Value::from(match self {
            Self::Syntax(_) => "invalidSyntax",
            Self::Filter(_) => "invalidFilter",
            Self::Path => "invalidPath",
            Self::NoTarget => "noTarget",
            Self::TooMuchWork => "tooMany",
            Self::Value(..) => "invalidValue",
            Self::ReadOnly | Self::Required(_) => "mutability",
            Self::Taken(_) => "uniqueness",
            _ => return body,
        });
        body
    }
}
