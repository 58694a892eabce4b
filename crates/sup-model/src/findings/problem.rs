//! Every reason for a finding, with its wording, its name in JSON and its remedy.

use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

use super::bar::Bar;
use super::clash::Clash;
use super::host_rules::HostRuleFault;
use super::name_mend::NameMend;
use super::subids::SubidFault;
use super::unknown_members::UnknownMembers;
use crate::checked::{KeyFault, NameFault, PathFault};
use crate::id_field::IdField;
use crate::origin::Origin;
use crate::tables::automount::MountFault;
use crate::tables::sudo_rules::SudoFlaw;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PathField {
    Home,
    Shell,
}

impl PathField {
    fn if_bad(self) -> &'static str {
        match self {
            Self::Home => "the default is used",
            Self::Shell => "the user is parked",
        }
    }
}

impl fmt::Display for PathField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Home { "home" } else { "shell" })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The record is left out, and `--strict` fails.
    Refused,
    /// It is published all the same.
    Warned,
    /// Nothing is wrong. A run drops it, and `explain` shows it.
    Noted,
}

/// Findings are kept for the runs that have nothing to build.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum Problem {
    #[error("it is not of the form {0}")]
    Malformed(Box<str>),
    #[error("its name {0}")]
    BadName(NameFault),
    #[error("its name {0}")]
    MendableName(NameFault, NameMend),
    #[error("it has no uid")]
    NoUid,
    #[error("Waldur has no uid or no primary gid for it")]
    NoWaldurIds,
    #[error("its {} \"{}\" is not a number from 0 to 4294967295", .0, Printable(.1))]
    UnreadableId(IdField, Box<str>),
    #[error("its {0} {1} is reserved")]
    ReservedId(IdField, u32),
    #[error("its {field} {id} is below min_id, which is {min_id}")]
    BelowMinId {
        field: IdField,
        id: u32,
        min_id: u32,
    },
    #[error("its {0} {1} is above max_id, which is {2}")]
    AboveMaxId(IdField, u32, u32),
    #[error("its gid would be {}, which here is that of the group \"{}\"", .0, Printable(.1))]
    GidIsAnotherGroups(u32, Box<str>),
    #[error("its personal gid {} is also that of the group \"{}\", which it is not in", .0, Printable(.1))]
    PersonalGidTaken(u32, Box<str>),
    #[error("its expiry in {0} cannot be read, so it may have come")]
    UnreadableExpiry(Origin),
    /// In the accounts file. The text is safe to print.
    #[error("{0}")]
    BadTable(Box<str>),
    #[error("more than {0} records have this name")]
    ManyNamesakes(usize),
    #[error("{0} has the same name and differs from it")]
    DuplicateName(Origin),
    #[error("{0} has the same name and differs from it")]
    GivenNameTaken(Origin),
    #[error("its uid {0} is also that of {1}")]
    DuplicateUid(u32, Origin),
    #[error("{0} has the same stable id and differs from it")]
    DuplicateStableId(Origin),
    #[error(
        "its {} {} is reserved for \"{}\" until `sup-builder ids release {}`",
        .0, .1, Printable(.2), .1
    )]
    IdHeld(IdField, u32, Box<str>),
    #[error("that name is kept for somebody else, whom `sup-builder explain` shows")]
    NameHeld,
    #[error("{0}")]
    Clash(Box<Clash>),
    #[error("it has no {0} to make a name from")]
    NothingToNameBy(Box<str>),
    #[error("this node has a local account of that name")]
    LocalName,
    #[error("this node has a local account of that name")]
    LocalGroupName,
    #[error("its {} {} is that of the local \"{}\"", .0, .1, Printable(.2))]
    LocalId(IdField, u32, Box<str>),
    #[error("a group of that name gives root on many systems")]
    PrivilegedName,
    #[error("the local account of that name has a reserved id, or one that another has too")]
    NotShareable,
    #[error("its name or gid is that of [node] sudo_group, which only sudoers may be in")]
    SudoGroups,

    #[error("its gecos held a colon or a control character, or was too long, and was cleaned")]
    CleanedGecos,
    #[error("its {} {}, so {}", .0, .1, .0.if_bad())]
    BadPath(PathField, PathFault),
    #[error("one of its SSH keys {0}, and is dropped")]
    BadKey(KeyFault),
    #[error("its member \"{}\" is neither a triple nor a name, and is dropped", Printable(.0))]
    BadNetgroupMember(Box<str>),
    #[error("it has several password hashes, so none is used")]
    SeveralPasswords,
    #[error(
        "its password is not used, since the last change is 0, which asks for a new one, or its age cannot be read"
    )]
    PasswordWithheld,
    #[error("its userAccountControl is hidden, so it counts as enabled")]
    HiddenAccountControl,
    #[error("its {field} is {claimed} in the source, but {kept} in the ledger")]
    IdMismatch {
        field: IdField,
        kept: u32,
        claimed: u32,
    },
    #[error("its {field} changes from {old} to {new}. Its files do not, until you run `{}`", .field.chown_command(*.old, *.new))]
    Renumbered { field: IdField, old: u32, new: u32 },
    #[error("its name was that of uid {0}, whom the ledger takes for somebody else")]
    NameReused(u32),
    /// The field, the value that is kept, and the source's first.
    #[error("it has several values for its {}, and keeps \"{}\", but a host with a new ledger would take \"{}\"", .0[0], Printable(&.0[1]), Printable(&.0[2]))]
    SeveralValues(Box<[Box<str>; 3]>),
    #[error("it has SSH keys but no passwd line")]
    KeysOfNobody,
    #[error("it shares gid {} with \"{}\", which answers for that gid", .0, Printable(.1))]
    SharedGid(u32, Box<str>),
    #[error("{0}, so it gets no gid from the pool, and serves only for nesting and [access]")]
    Unnumbered(Box<Problem>),
    #[error("{0}")]
    UnknownMembers(Box<UnknownMembers>),
    #[error("[accounts] share_local gives its members the local gid {local} in place of {own}")]
    SharedLocalGid { own: u32, local: u32 },
    #[error("[accounts.groups] has a table for it, but it is missing, ambiguous or made by a user")]
    TableOfNoGroup,
    #[error("its gid {} in [accounts.groups] is that of the source's \"{}\", so it is not used", .0, Printable(.1))]
    TableGidTaken(u32, Box<str>),
    #[error("[accounts.groups] gives its name to another group")]
    NameOfTable,
    #[error("its shell {} is in neither /etc/shells nor [accounts] allowed_shells, so it is /sbin/nologin here", Printable(.0))]
    ShellNotAllowed(Box<str>),
    #[error("[access] {0} names it, but it is missing, ambiguous or refused, so it grants nothing")]
    GrantsNothing(Box<str>),
    #[error("[access] {0} names it, but the directory does not have it, so it keeps nobody out")]
    DeniesNobody(Box<str>),
    #[error(
        "it is under [access] deny, but its members cannot all be read, so nobody gets a grant"
    )]
    DeniesEverybody,
    #[error("at {0} it lets nobody log in")]
    EmptyLogin(Box<str>),
    #[error("{}", .0.to_string().replace("[access]", "[cluster.access]"))]
    ForCluster(Box<Problem>),
    #[error("it is not read, since the file without .cache is there too")]
    UnreadFile,
    #[error("{0}")]
    Mount(MountFault),
    #[error("it is [node] sudo_group, but a local group has only its name or only its gid")]
    SudoGroupClash,
    #[error("its home would be made in a system or hidden folder, so it is / here")]
    UnsafeHome,
    #[error("its {} is not UTF-8, and is read as Latin-1: \"{}\" may be another path than was meant", .0, Printable(.1))]
    Latin1Path(PathField, Box<str>),

    #[error("[accounts] ignore_users names it")]
    IgnoredUser,
    #[error("[accounts] ignore_groups names it, so it counts only for nesting and [access]")]
    IgnoredGroup,
    #[error("its shell {} is in [accounts] vetoed_shells, so it is shell_fallback here", Printable(.0))]
    ShellVetoed(Box<str>),
    #[error("its shell {} is not in /etc/shells, so it is [accounts] shell_fallback here", Printable(.0))]
    ShellUnlisted(Box<str>),
    #[error("{0}")]
    Barred(Box<Bar>),
    #[error("{0}")]
    MembersElsewhere(Box<UnknownMembers>),
    #[error("{0}")]
    SudoRule(Box<SudoFlaw>),

    #[error("{0}")]
    HostRule(HostRuleFault),
    #[error("{0}")]
    Subids(Box<SubidFault>),
}

impl From<Clash> for Problem {
    fn from(clash: Clash) -> Self {
        Self::Clash(clash.into())
    }
}

impl Problem {
    /// The name of the cause in JSON. Findings that share it make one warning.
    pub fn cause(&self) -> &'static str {
        self.describe().1
    }

    pub fn effect(&self) -> Effect {
        self.describe().0
    }

    pub fn remedy(&self) -> &'static str {
        self.describe().2
    }

    /// Whether the flaw is in one of the lists of `[access]`.
    pub fn is_about_access(&self) -> bool {
        matches!(
            self,
            Self::GrantsNothing(_)
                | Self::DeniesNobody(_)
                | Self::DeniesEverybody
                | Self::EmptyLogin(_)
        )
    }

    /// Whether it accounts for a user or a group that gives no login.
    pub fn keeps_out(&self) -> bool {
        match self {
            Self::BadPath(PathField::Shell, _) | Self::ShellNotAllowed(_) => true,
            Self::ShellVetoed(_)
            | Self::ShellUnlisted(_)
            | Self::MembersElsewhere(_)
            | Self::IgnoredGroup => false,
            Self::Clash(clash) => clash.keeps_out(),
            other => other.effect() != Effect::Warned,
        }
    }

    /// A node sees for itself who is disabled or expired, and there may be very many of those.
    pub fn is_news_to_a_node(&self) -> bool {
        match self {
            Self::Barred(bar) => !matches!(**bar, Bar::Disabled { .. } | Bar::Ended { .. }),
            other => other.keeps_out() || matches!(other, Self::BadKey(_)),
        }
    }

    #[rustfmt::skip]
    fn describe(&self) -> (Effect, &'static str, &'static str) {
        use Effect::{Noted, Refused, Warned};
        use IdField::{Gid, Uid};
        match self {
            Self::Malformed(_) => (Refused, "malformed", "Correct the line."),
            Self::BadName(NameFault::Numeric) => (Refused, "numeric-name",
                "Rename it in the source, or set [accounts] allow_numeric_names."),
            Self::BadName(NameFault::Empty) => (Refused, "no-name",
                "Give it a name in the source, or check where SUP reads names from."),
            Self::BadName(_) => (Refused, "bad-name",
                "Rename it in the source: a name holds letters, digits and . _ - @"),
            Self::MendableName(_, mend) => (Refused, "bad-name", mend.remedy()),
            Self::NoUid => (Refused, "no-id",
                "Give it one in the source, or check where SUP reads uids from. If the source has none at all, set [accounts] id_pool."),
            Self::NoWaldurIds => (Refused, "no-waldur-ids",
                "Attach a POSIX ID pool to the provider, enable POSIX accounts on the offering, or set [source] on_missing_posix_ids = \"skip\"."),
            Self::UnreadableId(..) => (Refused, "bad-id", "Correct it in the source."),
            Self::ReservedId(..) => (Refused, "reserved-id", "Give it another in the source."),
            Self::BelowMinId { field: Uid, .. } => (Refused, "uid-below-min-id",
                "Renumber it in the source, or add the uid to [accounts] allow_uids if no system account of any node has it."),
            Self::AboveMaxId(..) => (Refused, "above-max-id",
                "Renumber it in the source, raise [accounts] max_id, or list it in ignore_users or ignore_groups."),
            Self::BelowMinId { field: Gid, .. } => (Refused, "gid-below-min-id",
                "Renumber it in the source. [accounts] allow_gids would admit the gid, with all the rights of a local group that has it on any node."),
            Self::GidIsAnotherGroups(..) => (Refused, "gid-of-another-group",
                "Give it another gid in the source, or release the gid of a group that has left, once no file bears it."),
            Self::PersonalGidTaken(..) => (Refused, "personal-gid-taken",
                "Set another gidNumber on the user or the group in Authentik."),
            Self::UnreadableExpiry(_) => (Refused, "bad-expiry",
                "Correct it there. shadow counts it in days since 1970."),
            Self::BadTable(_) => (Refused, "bad-table", "Correct it in the file."),
            Self::ManyNamesakes(_) => (Refused, "many-namesakes", "Keep one of them in the source."),
            Self::DuplicateName(_) => (Refused, "duplicate-name",
                "Rename or remove one of them in the source, or filter one out."),
            Self::GivenNameTaken(_) => (Refused, "duplicate-name",
                "Change one address in the source, or set [accounts] names = \"full_name\", which numbers namesakes."),
            Self::DuplicateUid(..) => (Refused, "duplicate-uid",
                "Renumber or remove one of them in the source."),
            Self::DuplicateStableId(_) => (Refused, "duplicate-stable-id",
                "Remove one of them, or check where SUP reads stable ids from."),
            Self::IdHeld(..) => (Refused, "id-held",
                "Give it another in the source, or release that one once no file bears it."),
            Self::NameHeld => (Refused, "name-held",
                "Rename it in the source, or run `sup-builder ids release` for a leaver once no file bears their uid."),
            Self::Clash(clash) => (match **clash {
                Clash::Joins(..) => Noted,
                _ if clash.is_refusal() => Refused,
                _ => Warned,
            }, clash.describe().0, clash.describe().1),
            Self::NothingToNameBy(_) => (Refused, "no-name",
                "Give it one in the source, or check [accounts] names."),
            Self::LocalName => (Refused, "local-name",
                "Rename it in the source, or list it in [accounts] ignore_users. If both are one person, remove the local account, or list it in share_local, which lets the source's keys log in to it."),
            Self::LocalGroupName => (Refused, "local-name",
                "Give it another name with `name` in [accounts.groups.\"NAME\"] on the host that reads the source, or list it in [accounts] ignore_groups."),
            Self::LocalId(Uid, ..) => (Refused, "local-uid",
                "Renumber it in the source, or renumber the local account and its files."),
            Self::LocalId(Gid, ..) => (Refused, "local-gid",
                "Renumber it in the source. [accounts] allow_gids would admit the gid, with all the rights of that local group."),
            Self::PrivilegedName => (Refused, "privileged-name",
                "Rename it, in the source or with `name` in [accounts.groups.\"NAME\"]. Only if all its members are to be root here, list it in [accounts] share_local."),
            Self::NotShareable => (Refused, "not-shareable",
                "Take it out of [accounts] share_local."),
            Self::SudoGroups => (Refused, "sudo-group",
                "Change it in the source, or choose another [node] sudo_group or sudo_gid."),

            Self::CleanedGecos => (Warned, "cleaned-gecos", "Correct it in the source."),
            Self::BadPath(PathField::Home, _) => (Warned, "bad-home", "Correct it in the source."),
            Self::BadPath(PathField::Shell, _) => (Warned, "bad-shell",
                "Give it an absolute path in the source, such as /bin/bash or /usr/sbin/nologin."),
            Self::Latin1Path(PathField::Home, _) => (Warned, "latin1-home",
                "Store it as UTF-8 in the source, and check that the folder is named in UTF-8 too."),
            Self::Latin1Path(PathField::Shell, _) => (Warned, "latin1-shell",
                "Store it as UTF-8 in the source, and check that the program is named in UTF-8 too."),
            Self::BadKey(fault @ KeyFault::TooMany) => (Warned, "too-many-keys", fault.remedy()),
            Self::BadKey(fault @ KeyFault::Private) => (Warned, "private-key", fault.remedy()),
            Self::BadKey(fault) => (Warned, "bad-key", fault.remedy()),
            Self::BadNetgroupMember(_) => (Warned, "bad-netgroup-member",
                "Correct it in the source: a triple is (host,user,domain)."),
            Self::SeveralPasswords => (Warned, "several-passwords", "Keep one in the source."),
            Self::PasswordWithheld => (Warned, "password-withheld",
                "SSH keys still work. Set a new password in the source, together with the day of that change."),
            Self::HiddenAccountControl => (Warned, "hidden-account-control",
                "Let [source] bind_dn read userAccountControl and accountExpires."),
            Self::IdMismatch { .. } => (Warned, "id-mismatch",
                "The ledger's is kept. Put it back in the source, or set [accounts] on_id_mismatch = \"adopt\"."),
            Self::Renumbered { .. } => (Warned, "renumbered",
                "Repeat that on each other file system and node, and for a primary gid that changed too."),
            Self::NameReused(_) => (Warned, "name-reused",
                "Move any home of that name away. If it is the same person, see `sup-builder ids import --help`."),
            Self::SeveralValues(_) => (Warned, "several-values",
                "Remove the other value in the source, or put the one that is kept first."),
            Self::KeysOfNobody => (Warned, "keys-of-nobody", "Correct the name or remove the line."),
            Self::SharedGid(..) => (Warned, "shared-gid",
                "Renumber one of them, unless they are meant to be one group."),
            Self::Unnumbered(why) => (Warned, "unnumbered-group", match **why {
                Self::BadName(NameFault::Numeric) => why.remedy(),
                _ => "To publish it, give it another name with `name` in [accounts.groups.\"NAME\"], or rename it in the source.",
            }),
            Self::UnknownMembers(_) => (Warned, "unknown-members",
                "Correct or remove the member in the source, unless [source] leaves them out on purpose."),
            Self::SharedLocalGid { .. } => (Warned, "shared-local-gid",
                "To keep its own gid, take it out of share_local and set `name` in [accounts.groups.\"NAME\"] on the host that reads the source. If the local group's rights are meant, set `gid` in that table to the local gid."),
            Self::TableOfNoGroup => (Warned, "table-of-no-group",
                "Name the table as the source names the group, or remove it."),
            Self::NameOfTable => (Refused, "name-of-table", "Choose a name there that no group has."),
            Self::TableGidTaken(..) => (Warned, "table-gid-taken", "Choose a gid that no group has."),
            Self::ShellNotAllowed(_) => (Warned, "shell-not-allowed",
                "Install it and list it in /etc/shells. If it is not meant to restrict them, [accounts] allowed_shells can give its users the full shell of shell_fallback."),
            Self::GrantsNothing(_) => (Warned, "grants-nothing",
                "Check its spelling, and any other warning about it. Nor does a group count that a user made, or whose project has ended."),
            Self::DeniesNobody(_) => (Warned, "denies-nobody",
                "Write its name as it is published now: it may have been renamed, or named by [accounts] names. Take it off the list only if it is gone for good."),
            Self::DeniesEverybody => (Warned, "denies-everybody",
                "Correct its line or its gid in the source."),
            Self::EmptyLogin(_) => (Warned, "empty-login",
                "Unless that is meant, list there the groups whose members may log in."),
            Self::Subids(fault) => {
                let (cause, remedy) = fault.cause_and_remedy();
                (if fault.is_refusal() { Refused } else { Warned }, cause, remedy)
            }
            Self::ForCluster(problem) => problem.describe(),
            Self::HostRule(fault) => {
                let (cause, remedy) = fault.describe();
                (if fault.is_refusal() { Refused } else { Warned }, cause, remedy)
            }
            Self::SudoGroupClash => (Warned, "sudo-group-clash",
                "It is left out. Give [node] sudo_gid the local group's gid, or choose a free name and gid."),
            Self::SudoRule(flaw) => (Warned, "inexact-sudo-rule", flaw.remedy()),
            Self::UnsafeHome => (Warned, "unsafe-home",
                "Correct it in the source, or set [accounts] home."),
            Self::UnreadFile => (Warned, "unread-file", "Remove one of the two."),
            Self::Mount(fault) => {
                let (cause, remedy) = fault.describe();
                (if fault.is_refusal() { Refused } else { Warned }, cause, remedy)
            }

            Self::IgnoredUser | Self::IgnoredGroup => (Noted, "ignored",
                "If that is not meant, take the name out of the list."),
            Self::ShellVetoed(_) => (Noted, "shell-replaced", "Choose another shell in the source."),
            Self::ShellUnlisted(_) => (Noted, "shell-replaced", "Install it, and list it in /etc/shells."),
            Self::Barred(bar) => (Noted, "barred", bar.remedy()),
            Self::MembersElsewhere(_) => (Noted, "members-elsewhere",
                "If they belong here, see that [source] reads their accounts."),
        }
    }
}
