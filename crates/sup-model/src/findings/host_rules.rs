//! What can be amiss with host access rules.

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum HostRuleFault {
    #[error("its {0} is missing or cannot be read, so it lets nobody in")]
    Unreadable(Box<str>),
    #[error("it has an accessTime, which SUP cannot keep to, so it lets nobody in")]
    Hours,
    #[error("it is a deny rule, which SSSD ignores. SUP keeps out those whom it names")]
    Denies,
    #[error("it names {}, which SUP does not see or has refused, so that {}", Printable(.entry), if *.widens { "may be anybody or any host, and the denial holds for all" } else { "part lets nobody in" })]
    Unseen { entry: Box<str>, widens: bool },
    #[error("SUP sees no host rule there, so none of that source's users may log in anywhere")]
    NoneSeen,
    #[error("no host, or more than one, is named {} in FreeIPA, so only the rules for all hosts let anybody in here", Printable(.0))]
    UnknownHost(Box<str>),
    #[error("no host rule lets anybody in by sshd on {}", Printable(.0))]
    NoneHere(Box<str>),
    #[error("Slurm and the other services get only those whom the host rules let in on this host")]
    ServicesFollowHost,
}

impl HostRuleFault {
    pub const IF_UNKNOWN_HOST: &str = "If FreeIPA knows this host by another name, set [access] host_name to that. Otherwise add it with `ipa host-add`.";

    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Unreadable(_) | Self::Hours)
    }

    /// The cause and the remedy.
    #[rustfmt::skip]
    pub(super) fn describe(&self) -> (&'static str, &'static str) {
        match self {
            Self::Unreadable(_) => ("unreadable-host-rule", "Correct it in FreeIPA, or let SUP's bind read that attribute."),
            Self::Hours => ("host-rule-hours", "If it may hold at all hours, take accessTime out."),
            Self::Denies => ("host-rule-denies", "If it is a leftover, disable it. If it is meant, use [access] deny in its place."),
            Self::Unseen { .. } => ("unseen-in-host-rule", "Take that entry out if it is gone. Otherwise check the bind's rights, the bases and filters of [source], and any other warning about it."),
            Self::NoneSeen => ("no-host-rules", "FreeIPA hides its rules from an anonymous bind, so bind as an account. Check [source] hbac_base too."),
            Self::UnknownHost(_) => ("unknown-host", Self::IF_UNKNOWN_HOST),
            Self::NoneHere(_) => ("no-host-rule-here", "Unless that is meant, add this host and the service sshd to an enabled rule in FreeIPA."),
            Self::ServicesFollowHost => ("services-follow-host", "Add a [cluster.access] table, even an empty one, and they get whoever may log in on some host."),
        }
    }
}
