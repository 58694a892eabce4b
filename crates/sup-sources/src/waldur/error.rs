//! Why Waldur gave no whole answer, and what to do about it.

use sup_io::failure::Classified;
use sup_net::http::HttpUrl;

#[derive(Debug, thiserror::Error)]
pub enum WaldurError {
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
}

impl Classified for WaldurError {}
