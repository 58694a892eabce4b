//! Why a publisher sends no new directory. It travels in a file that anybody may read, so it holds
//! no error's text, which may name a server or an account.

use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

use crate::checked::Moment;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standstill {
    pub cause: Cause,
    /// The first run that published nothing, for whatever cause, in seconds since 1970.
    pub since: i64,
    /// The guard's objections, on one line. It may be empty.
    detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Guard,
    Hold,
    Source,
    Strict,
    Failed,
}

impl Cause {
    /// For scripts and snapshots.
    pub fn word(self) -> &'static str {
        match self {
            Self::Guard => "guard",
            Self::Hold => "hold",
            Self::Source => "source",
            Self::Strict => "strict",
            Self::Failed => "failed",
        }
    }

    /// A later release's is a failure like any other.
    pub(crate) fn of_word(word: &str) -> Self {
        let mut known = [Self::Guard, Self::Hold, Self::Source, Self::Strict].into_iter();
        known.find(|it| it.word() == word).unwrap_or(Self::Failed)
    }
}

impl Standstill {
    /// `detail` is escaped and shortened.
    pub fn new(cause: Cause, since: i64, detail: &str) -> Self {
        Self {
            cause,
            since,
            detail: Printable(detail).to_string(),
        }
    }

    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// As it is to be told after `earlier`. Every node downloads each new telling, so it stays the
    /// same for as long as the cause does.
    pub fn after(self, earlier: Option<Self>) -> Self {
        match earlier {
            Some(earlier) if earlier.cause == self.cause => earlier,
            Some(Self { since, .. }) => Self { since, ..self },
            None => self,
        }
    }
}

/// As a node tells it.
impl fmt::Display for Standstill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.cause {
            Cause::Guard => "its guard refuses",
            Cause::Hold => "a rollback holds there",
            Cause::Source => "it cannot read its source or its ledger",
            Cause::Strict => "--strict stops it, for records that are refused",
            Cause::Failed => "its syncs fail",
        };
        let since = Moment::of_second(self.since);
        write!(f, "the publisher has been stuck since {since}: {why}")?;
        if !self.detail.is_empty() {
            write!(f, " ({})", self.detail)?;
        }
        f.write_str(
            ". Its locks and grants still arrive, and other changes wait. Run `sup-builder status` \
             on the publisher",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_telling_changes_only_with_the_cause_and_keeps_its_start() {
        let first = Standstill::new(Cause::Guard, 100, "300 of 900");
        let again = Standstill::new(Cause::Guard, 160, "301 of 900");
        assert_eq!(again.after(Some(first.clone())), first);
        let other = Standstill::new(Cause::Source, 220, "").after(Some(first));
        assert_eq!(other, Standstill::new(Cause::Source, 100, ""));
    }
}
