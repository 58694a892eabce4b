//! What one source's record has to do with another source.

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

/// A `String` is the other source's name, unless it says otherwise.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum Clash {
    #[error("it is left out, since the earlier source {0} has or had that name")]
    Name(String),
    #[error(
        "it is left out, since the earlier source {0} has or had that group, and may_join does not list it"
    )]
    Group(String),
    /// With the group's name, as it is compared.
    #[error("its members join \"{}\" of the source {}, as may_join allows", Printable(.1), .0)]
    Joins(String, String),
    #[error("may_join lists it, but no earlier source has it now, so its members join nothing")]
    NothingToJoin,
    #[error("it is left out, since that name gives rights here, and may be an earlier source's")]
    GivesRights,
    #[error("it waits until the earlier source {0} has been read, which may have its name or id")]
    Waits(String),
    #[error("its id {1} is one that the earlier source {0} has or had")]
    Id(String, u32),
    /// With the name of its holder.
    #[error("its id {} is reserved for \"{}\" of the source {}", .1, Printable(.2), .0)]
    IdHeld(String, u32, String),
    #[error("its primary gid {1} is the earlier source {0}'s, and no group that may_join lists")]
    PrimaryGid(String, u32),
    #[error("its home meets one of the earlier source {0}, so the default is used")]
    HomeReplaced(String),
    #[error("its home meets one of the earlier source {0}, and so does the default")]
    Home(String),
}

impl Clash {
    /// Only where the name is the record's own. A refusal excuses the absence of whoever has its
    /// name, and one source must not do that for another's people.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::Id(..) | Self::IdHeld(..) | Self::PrimaryGid(..) | Self::Home(_)
        )
    }

    pub(super) fn keeps_out(&self) -> bool {
        self.is_refusal() || matches!(self, Self::GivesRights | Self::Waits(_))
    }

    /// Its name in JSON, and the remedy.
    #[rustfmt::skip]
    pub(super) fn describe(&self) -> (&'static str, &'static str) {
        match self {
            Self::Name(_) => ("name-of-earlier-source",
                "Rename it, or give its source a name_prefix. If the other has gone for good, and their files too, run `sup-builder ids release NAME`."),
            Self::Group(_) => ("group-of-earlier-source",
                "Rename it, or give its source a name_prefix. If its members are to have all that the other group gives, list that in may_join."),
            Self::Joins(..) => ("joins-earlier-source", "If that is not meant, take it out of may_join."),
            Self::NothingToJoin => ("nothing-to-join",
                "Check the earlier source, and the spelling. If the group is this source's own, take it out of may_join."),
            Self::GivesRights => ("name-gives-rights",
                "Rename it. Only if this source is to decide who has those rights, list the name in its `owns`."),
            Self::Waits(_) => ("waits-for-source", "Mend that source, or take it out of the configuration."),
            Self::Id(..) => ("id-of-earlier-source", "Give it another in its source."),
            Self::IdHeld(..) => ("id-held",
                "Give it another in its source. Or take the holder out of theirs, and run `sup-builder ids release ID` once no file bears it."),
            Self::PrimaryGid(..) => ("gid-of-earlier-source",
                "Give it another gid. If it is to have all that the group with this gid gives, list that in may_join."),
            Self::HomeReplaced(_) | Self::Home(_) => ("home-of-earlier-source",
                "Give it another in its source, or set `home` in [sources.NAME.accounts]."),
        }
    }
}
