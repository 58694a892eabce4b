//! Why Google gave no whole answer, and what to do about it.

use reqwest::StatusCode;
use sup_config::ConfigError;
use sup_io::failure::{Class, Classified};
use sup_io::quota::{Excess, MOST_EMPTY_PAGES};
use sup_io::text::Printable;
use sup_net::http::{HttpError, HttpUrl};

#[derive(Debug, thiserror::Error)]
pub enum GoogleError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Http(HttpError),
    #[error("the source has {0}")]
    Excess(#[from] Excess),
    #[error(
        "each of Google's {groups} groups takes a query, and [source] queries_per_minute allows \
         too few within the deadline. Read fewer with [source] groups_query, or set [source] \
         deadline = \"{minutes}m\""
    )]
    TooManyGroups { groups: usize, minutes: u64 },
    #[error(
        "Google gave no token: {0}. Check that the service account has domain-wide delegation for \
         the read-only user and group scopes, [source] admin_email, and this node's clock"
    )]
    NoToken(Box<HttpError>),
    #[error("{0} is not a reply of Google's. Check [source] url and token_url, and any proxy")]
    Foreign(HttpUrl),
    #[error(
        "the pages of {0} repeat, so the list is not whole. It may have changed meanwhile; the next run tries again"
    )]
    Repeats(HttpUrl),
    #[error(
        "{0} has more than {MOST_EMPTY_PAGES} empty pages in a row. Check [source] url, and any proxy"
    )]
    Endless(HttpUrl),
    #[error(
        "Google counts {counted} members in the group \"{}\", but lists {listed}, so the list is not \
         whole. The next run tries again. If the count stays wrong, set [source] check_member_counts = false",
        Printable(.group)
    )]
    MembersMissing {
        group: String,
        counted: usize,
        listed: usize,
    },
}

impl GoogleError {
    pub fn of_request(error: HttpError) -> Self {
        Self::Http(match error.is_rate_limit() {
            true => error.with_remedy(
                "Ask less often: set [source] queries_per_minute to this host's share of the Cloud \
                 project's quota, and leave [source] retries unset",
            ),
            false => error,
        })
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Http(error) if error.status() == Some(StatusCode::NOT_FOUND))
    }
}

impl Classified for GoogleError {
    fn class(&self) -> Class {
        match self {
            Self::Config(error) => error.class(),
            Self::Http(error) => error.class(),
            _ => Class::Fatal,
        }
    }
}
