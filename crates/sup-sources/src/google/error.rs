//! Why Google gave no whole answer, and what to do about it.

use sup_io::failure::Classified;
use sup_io::quota::MOST_EMPTY_PAGES;
use sup_io::text::Printable;
use sup_net::http::{HttpError, HttpUrl};

#[derive(Debug, thiserror::Error)]
pub enum GoogleError {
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

impl Classified for GoogleError {}
