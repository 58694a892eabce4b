//! Why a server gave no whole answer, and what to do about it.

use serde_json::Value;
use sup_io::failure::{Class, Classified};
use sup_io::json;
use sup_io::quota::Excess;
use sup_net::http::{HttpError, HttpUrl};

#[derive(Debug, thiserror::Error)]
pub enum ScimError {
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("{0}. If it wants a token, set [source] token_file or token_env")]
    Anonymous(HttpError),
    #[error("cannot get an OAuth token from {0}")]
    NoToken(HttpError),
    #[error("{0}: {1}")]
    Reply(String, Fault),
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(
        "the reply is not JSON ({0}). Check [source] url, and for a proxy or a login page in between"
    )]
    NotJson(serde_json::Error),
    #[error("the reply is not a SCIM list. Check [source] url and the endpoints")]
    NotAList,
    /// With the status that the body gives.
    #[error(
        "the reply is an error that came with status 200, and not a SCIM list or group. \
         See the server's log"
    )]
    ErrorAsSuccess(Option<u16>),
    #[error("the reply is not the group that was asked for. Try another [source] members")]
    NotTheGroup,
    #[error("the reply holds no access_token. Check [source] token_url")]
    NoAccessToken,
    #[error(
        "the server announced {announced} records, but its pages hold {received} different ones. \
         A partial answer is never published. Try again, or another [source] page_size or paging"
    )]
    Miscounted { announced: usize, received: usize },
    #[error(
        "the server announced {total} records, but has none after the first {from}. \
         A partial answer is never published. Look for a limit on the server"
    )]
    EndedEarly { from: usize, total: usize },
    #[error(
        "the server's total went from {0} to {1} between pages, so records may have been skipped. \
         Try again, or raise [source] page_size"
    )]
    Shifted(usize, usize),
    #[error(
        "the server's pages repeat, so they cannot be trusted to be complete. \
         Try another [source] paging or page_size"
    )]
    Repeated,
    #[error("the server's pages do not come to an end. Try another [source] paging")]
    Endless,
    #[error("the server has {0}")]
    Excess(#[from] Excess),
    #[error(
        "the server sent {0} records with no total and no way to ask for more, so the list may be \
         cut short. If it is whole, set [source] paging = \"cursor\""
    )]
    Unpageable(usize),
    #[error(
        "the server ignores the filter on groups.value, which would put everyone in every group. \
         Set [source] members = \"group\" or \"list\""
    )]
    IgnoredFilter,
}

impl Fault {
    /// Some servers and gateways send an error with status 200, even beside an empty list.
    pub(crate) fn in_reply(reply: &Value) -> Option<Self> {
        let has = |key| json::field(reply, key).is_some();
        let status = json::text_field(reply, "status").and_then(|it| it.parse::<u16>().ok());
        let mut schemas = json::list_field(reply, "schemas")
            .iter()
            .filter_map(Value::as_str);
        let mut errors = ["error", "errors"]
            .into_iter()
            .flat_map(|key| json::list_field(reply, key));
        let is_error = schemas.any(|urn| urn.ends_with(":Error"))
            || status.is_some_and(|status| status >= 400)
            || errors.any(|it| it != false && it != "" && it != 0)
            || (has("detail") || has("message"))
                && !["id", "members", "Resources", "totalResults"]
                    .into_iter()
                    .any(has);
        is_error.then_some(Self::ErrorAsSuccess(status))
    }

    pub fn at(self, url: &HttpUrl) -> ScimError {
        ScimError::Reply(url.to_string(), self)
    }
}

impl ScimError {
    pub fn is_not_found(&self) -> bool {
        self.status() == Some(404)
    }

    /// The server does not offer this way of asking. An outage or a missing right is not that.
    pub fn is_unsupported(&self) -> bool {
        matches!(self.status(), Some(400 | 404 | 405 | 416 | 422 | 501))
            || matches!(
                self,
                Self::Reply(_, Fault::NotTheGroup | Fault::IgnoredFilter)
            )
    }

    fn status(&self) -> Option<u16> {
        match self {
            Self::Http(error) => Some(error.status()?.as_u16()),
            Self::Reply(_, Fault::ErrorAsSuccess(status)) => *status,
            _ => None,
        }
    }
}

/// For a request that only finds out what the server can do.
pub fn if_supported<T>(outcome: Result<T, ScimError>) -> Result<Option<T>, ScimError> {
    match outcome {
        Err(error) if error.is_unsupported() => Ok(None),
        other => other.map(Some),
    }
}

impl Classified for ScimError {
    fn class(&self) -> Class {
        Class::Retry
    }
}
