//! Every obstacle, with its wording, its name in JSON and its remedy.

use std::borrow::Cow;

use serde::Serialize;
use sup_io::text::{Printable, some_of};
use sup_model::checked::Moment;
use sup_model::findings::{Bar, Finding, HostRuleFault, Kind, Problem};
use sup_model::reason::Reason;

use super::doubt::Doubt;
use super::lock::Lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stops {
    Login,
    /// Those from the source. Other ways in may work.
    Keys,
    Password,
}

/// A finding in words, this host's or the publisher's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Told {
    pub cause: String,
    pub sentence: String,
    pub remedy: String,
}

impl Told {
    pub fn here(finding: &Finding) -> Self {
        Self {
            cause: finding.problem.cause().into(),
            sentence: match (&finding.problem, finding.kind) {
                (Problem::Barred(bar), Kind::User) => format!("parked, since {bar}"),
                _ => finding.to_string(),
            },
            remedy: finding.problem.remedy().into(),
        }
    }

    pub(crate) fn by_publisher(reason: &Reason) -> Self {
        let on_one_line = |text: &str| text.replace(char::is_control, " ");
        Self {
            cause: reason.cause.clone(),
            sentence: format!("on the publisher, {}", on_one_line(&reason.sentence())),
            remedy: format!("On the publisher: {}", on_one_line(&reason.remedy)),
        }
    }

    /// A snapshot of release 0.1.0 has no reasons, and a later one has only so many.
    pub(super) fn without_reason(kind: Kind, name: &str) -> Self {
        let (noun, name) = (kind.noun(), Printable(name));
        Self {
            cause: "refused".into(),
            sentence: format!("the publisher refused the record of {noun} \"{name}\""),
            remedy: "Run `sup-builder explain` for that name on the publisher.".into(),
        }
    }

    /// The flaw may be in the name, and only a read of the source then tells whose record it is.
    pub(super) fn without_finding(kind: Kind, name: &str) -> Self {
        let (noun, name) = (kind.noun(), Printable(name));
        Self {
            cause: "refused".into(),
            sentence: format!("the record of {noun} \"{name}\" was refused"),
            remedy: "`sup-builder sync --dry-run` lists the refusals.".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShellFault {
    #[error("is not installed")]
    Missing,
    #[error("is not executable")]
    NotExecutable,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("the source has no user of that name")]
    NoRecord,
    #[error("the snapshot has no user with that login name")]
    NotInSnapshot,
    #[error("they have left the source")]
    Left,
    #[error("they were renamed to {}, and the former name does not resolve", Printable(.0))]
    Renamed(String),
    #[error("it resolves only as {}, their login name", Printable(.0))]
    OtherName(String),
    #[error("{}", .0.sentence)]
    Record(Told),
    #[error("parked, since the source marks them inactive")]
    Inactive,
    #[error("parked, since their account expired on {0}")]
    Expired(Moment),

    #[error("{0}")]
    Locked(Lock),
    #[error(
        "parked, since the source marked them inactive or expired while the guard refused its other changes"
    )]
    DisabledAhead { is_inherited: bool },
    #[error("their grant ran out on {0}")]
    GrantEnded(Moment),

    #[error("[access] deny_users names them")]
    DeniedByName,
    #[error("[access] deny shuts them out, through {0}")]
    DeniedByGroup(String),
    #[error("[access] deny shuts everybody out, since {}", .0.sentence)]
    DeniedWithAll(Told),
    /// With the groups that give login and no more.
    #[error("they are in no group that [access] names")]
    NoGrant(Vec<String>),
    #[error("`login = []` at {0} gives no group login")]
    EmptyLogin(String),
    #[error("they would have {level} through {route}, but {}", .why.sentence)]
    GroupOnTheWay {
        level: &'static str,
        route: String,
        why: Told,
    },
    #[error(
        "they would have {level} through {route}, but that is deeper than [accounts] group_nesting allows"
    )]
    NestedTooDeep { level: &'static str, route: String },
    #[error("a group in [access] login lets nobody in: {}", .0.sentence)]
    UnusableLoginGroup(Told),
    #[error("no host rule lets them in by sshd on {}", Printable(.0))]
    NoHostRule(String),
    #[error("a host rule denies them: {}", Printable(&some_of(.0)))]
    DeniedByHostRule(Vec<String>),
    #[error("the host rules let them in on some hosts only, and no host, or more than one, is named {} in FreeIPA", Printable(.0))]
    UnknownHost(String),

    #[error("nobody resolves: {0}")]
    NoCache(String),
    #[error("the cache has no user of that name")]
    NotInCache,
    #[error("the cache has them parked")]
    Parked,
    /// With what keeps syncs from publishing.
    #[error("the source lets them in, but no sync has published that{}", .0.as_ref().map_or(String::new(), |it| format!(": {it}")))]
    NotPublished(Option<String>),

    #[error("their shell {} {}", Printable(.0), .1)]
    Shell(String, ShellFault),
    #[error("their shell is {}, which is there to keep them out", Printable(.0))]
    BarringShell(String),
    /// With PAM it stops a key too, and a lock does so only without.
    #[error("a password change is required, which {} until it is made", if *.stops_keys { "stops even a key" } else { "stops the password" })]
    PasswordChangeDue { stops_keys: bool },
    #[error("their password is locked{}", if *.stops_keys { ", and with `UsePAM no` sshd refuses a key for that too" } else { "" })]
    PasswordLocked { stops_keys: bool },
    #[error(
        "a password change is required, since the last change in the source is 0 or cannot be read. \
         No password works meanwhile, and keys do"
    )]
    PasswordWithheld,
    #[error("they have no usable SSH key in the cache")]
    NoKey,
    #[error("{0}")]
    KeysLapsed(String),
    #[error("{0}")]
    KeyFile(String),
    #[error("sshd does not get their keys from SUP")]
    SshdIgnoresKeys,
    #[error("sshd takes no keys from them, since PubkeyAuthentication is off")]
    SshdTakesNoKeys,
    #[error("sshd refuses them, by `{}`", Printable(.0))]
    SshdRule(String),
    #[error("{0}")]
    Lookup(String),
    #[error("{0} exists, so only root may log in")]
    LoginsClosed(&'static str),

    #[error(transparent)]
    Doubt(#[from] Doubt),
}

impl Obstacle {
    pub fn stops(&self) -> Stops {
        match self {
            Self::PasswordChangeDue { stops_keys: false }
            | Self::PasswordLocked { stops_keys: false }
            | Self::PasswordWithheld => Stops::Password,
            Self::NoKey
            | Self::KeysLapsed(_)
            | Self::KeyFile(_)
            | Self::SshdIgnoresKeys
            | Self::SshdTakesNoKeys => Stops::Keys,
            _ => Stops::Login,
        }
    }

    /// For scripts. That of a record is its finding's.
    pub fn cause(&self) -> &str {
        self.describe().0
    }

    /// None of them gives more than login, or undoes as a matter of course what somebody has decided.
    pub fn remedy(&self) -> Cow<'_, str> {
        match self {
            Self::NoGrant(groups) if !groups.is_empty() => format!(
                "If they should have access, add them to one of: {}.",
                some_of(groups)
            )
            .into(),
            Self::Locked(lock) => lock.remedy().into(),
            _ => self.describe().1.into(),
        }
    }

    pub(super) fn is_about_shell(&self) -> bool {
        matches!(self, Self::Record(told) if told.cause.contains("shell"))
    }

    #[rustfmt::skip]
    fn describe(&self) -> (&str, &str) {
        const ASK_SOURCE: &str = "Run `sup-builder explain` as root, once the source answers, to see why.";
        const NEW_PASSWORD: &str = "They need a new password in the source, with the day of that change. `passwd` on this host cannot set it.";
        const IF_DENIED: &str = "None, if that is meant. A denial beats every grant, so ask whoever made it.";
        match self {
            Self::NoRecord => ("no-record", "Check the spelling, the source, and its filters and bases."),
            Self::NotInSnapshot => ("no-record",
                "Check the spelling, or run `sup-builder explain` on the publisher, which also knows the names in the source."),
            Self::Left => ("left", "None, if that is so. If they return to the source, they get the same uid."),
            Self::Renamed(_) => ("renamed", "Use the new name."),
            Self::OtherName(_) => ("other-name", "Use that name, exactly as it is spelt."),
            Self::Record(told) => (&told.cause, &told.remedy),
            Self::Inactive => ("inactive", Bar::IF_DISABLED),
            Self::Expired(_) => ("expired", Bar::IF_ENDED),

            Self::Locked(_) => ("locked", ""),
            Self::DisabledAhead { is_inherited: false } => ("inactive",
                "None, if that is meant. If the source has let them back in, that waits for the guard: see `sup-builder status`."),
            Self::DisabledAhead { is_inherited: true } => ("inactive",
                "None, if that is meant. If the source has let them back in, that waits for the guard: see `sup-builder status` on the publisher."),
            Self::GrantEnded(_) => ("grant-ended",
                "None, if their time is over. Otherwise ask whoever gave the grant for a new one."),

            Self::DeniedByName | Self::DeniedByGroup(_) => ("denied", IF_DENIED),
            Self::DeniedWithAll(why) => ("denies-everybody", &why.remedy),
            Self::NoGrant(_) => ("no-grant", "If they should have access, name them in [access] login_users."),
            Self::EmptyLogin(_) => ("empty-login",
                "Unless that is meant, list there the groups whose members may log in."),
            Self::GroupOnTheWay { why, .. } => ("group-on-the-way", &why.remedy),
            Self::NestedTooDeep { .. } => ("nested-too-deep",
                "If they should have that, add them to a group nearer the start of that chain."),
            Self::UnusableLoginGroup(why) => ("unusable-login-group", &why.remedy),
            Self::NoHostRule(_) => ("no-host-rule",
                "If they should have access, have them added to an enabled rule for sshd on this host in FreeIPA."),
            Self::DeniedByHostRule(_) => ("denied", "None, if that is meant. Otherwise ask whoever made that rule in FreeIPA."),
            Self::UnknownHost(_) => ("unknown-host", HostRuleFault::IF_UNKNOWN_HOST),

            Self::NoCache(_) => ("no-cache", "See `sup-builder status`."),
            Self::NotInCache => ("not-in-cache", ASK_SOURCE),
            Self::Parked => ("parked", ASK_SOURCE),
            Self::NotPublished(None) => ("not-published", "Run `sup-builder sync`, or wait for the next one."),
            Self::NotPublished(Some(_)) => ("not-published", "Mend what `sup-builder status` reports."),

            Self::Shell(_, ShellFault::Missing) => ("shell-missing",
                "Install it here, or give them another shell in the source."),
            Self::Shell(_, ShellFault::NotExecutable) => ("shell-not-executable",
                "Unless its mode is meant to keep people out, install it again, or give them another shell in the source."),
            Self::BarringShell(_) => ("barring-shell",
                "None, if that is meant. Otherwise ask whoever set it, in the source or under [accounts]."),
            Self::PasswordChangeDue { .. } => ("password-change", NEW_PASSWORD),
            Self::PasswordWithheld => ("password-withheld", NEW_PASSWORD),
            Self::PasswordLocked { .. } => ("password-locked", Bar::IF_DISABLED),
            Self::NoKey => ("no-key", "Store a public key of theirs in the source, unless they log in another way."),
            Self::KeysLapsed(_) => ("keys-lapsed", "See `sup-builder status`."),
            Self::KeyFile(_) => ("key-file", "Then run `sup-builder sync`."),
            Self::SshdIgnoresKeys => ("sshd-ignores-keys",
                "If everybody with a grant is to log in here by key, set [node] ssh_keys, and run `sup-builder setup` and `doctor`."),
            Self::SshdTakesNoKeys | Self::SshdRule(_) => ("sshd-rule",
                "None, if that is meant. It is in sshd's configuration, and applies on top of [access]."),
            Self::Lookup(_) => ("lookup", "Run `sup-builder doctor`."),
            Self::LoginsClosed(_) => ("logins-closed", "Wait until the boot or the maintenance is over."),
            Self::Doubt(doubt) => doubt.describe(),
        }
    }
}
