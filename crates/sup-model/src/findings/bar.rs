//! What in a sound record keeps somebody out. It is nothing to warn of, and only `explain` shows it.

use serde::{Deserialize, Serialize};

/// `by` is the name of the attribute that says so.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, thiserror::Error,
)]
pub enum Bar {
    #[error("the source marks them inactive, by {by}")]
    Disabled { by: String },
    #[error("their account expired on {end}, by {by}")]
    Ended { end: String, by: String },
    #[error("their account is not valid before {start}, by {by}")]
    NotYet { start: String, by: String },
    #[error("their password reached its inactive limit (last change + max + inactive) on {day}")]
    PastInactiveLimit { day: String },
    #[error("it grants nothing, since {by} does not say that an administrator created it")]
    MadeByUser { by: String },
    #[error("their entry does not match [source] access_filter")]
    FailsAccessFilter,
}

impl Bar {
    /// Somebody has decided these, so no remedy undoes them as a matter of course.
    pub const IF_DISABLED: &str =
        "None, if that is meant. Otherwise ask whoever manages their account in the source.";
    pub const IF_ENDED: &str = "None, if their time is over. Otherwise ask whoever set that date in the source for a later one.";

    pub(super) fn remedy(&self) -> &'static str {
        match self {
            Self::Disabled { .. } => Self::IF_DISABLED,
            Self::Ended { .. } => Self::IF_ENDED,
            Self::NotYet { .. } => "The first sync after that time lets them in.",
            Self::PastInactiveLimit { .. } => {
                "If they should still have access, they need a new password in the source."
            }
            Self::MadeByUser { .. } => "Create a group in the Admin console, and use that.",
            Self::FailsAccessFilter => {
                "If they should have access, give their entry what the filter asks for, \
                 and check that SUP's bind DN may search by it."
            }
        }
    }
}
