//! Why Waldur gave no whole answer, and what to do about it.

use sup_io::failure::{Class, Classified};
use sup_io::quota::Excess;
use sup_io::text::Printable;
use sup_net::http::{HttpError, HttpUrl};

use super::token::Token;

#[derive(Debug, thiserror::Error)]
pub enum WaldurError {
    #[error(transparent)]
    Http(HttpError),
    /// This Waldur lacks what was asked for, or keeps it from the token.
    #[error(transparent)]
    NotOffered(HttpError),
    #[error(
        "{0}. Waldur has answered this before, and without it SUP would let in people who are shut \
         out. If it is gone for good, run `sup-builder state reset waldur`"
    )]
    NoLongerOffered(HttpError),
    #[error("the source has {0}")]
    Excess(#[from] Excess),
    #[error("{0} is not a reply of Waldur's. Check [source] url, and any proxy")]
    Foreign(HttpUrl),
    #[error(
        "the pages of {0} do not add up, so the list is not whole. It may have changed meanwhile; the next run tries again"
    )]
    Shifted(HttpUrl),
    #[error(
        "Waldur's offering users come without `{0}`. Upgrade Waldur, or use a token that may see it"
    )]
    FieldHidden(&'static str),
    #[error(
        "Waldur's {record} \"{}\" comes without its list of `{field}`, so the answer is not whole. \
         Check the token's rights, and any proxy",
        Printable(.name)
    )]
    ListMissing {
        record: &'static str,
        name: String,
        field: &'static str,
    },
    #[error(
        "the offering user \"{}\" is not in that offering's glauth_tree, so the answer is not whole. \
         It may have changed meanwhile; the next run tries again",
        Printable(.0)
    )]
    NotInTree(String),
}

impl WaldurError {
    pub fn of_request(error: HttpError, token: &Token) -> Self {
        match error.status().map(|it| it.as_u16()) {
            Some(400 | 403 | 404) => Self::NotOffered(error),
            Some(401) => Self::Http(error.with_remedy(token.remedy())),
            _ => Self::Http(error),
        }
    }
}

impl Classified for WaldurError {
    fn class(&self) -> Class {
        match self {
            Self::Http(error) | Self::NotOffered(error) => error.class(),
            _ => Class::Fatal,
        }
    }
}
