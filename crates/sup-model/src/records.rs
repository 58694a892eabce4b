//! Records as a source gives them, before any check.

mod stored;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sup_io::json::Latin1Paths;
use sup_io::text::{Packed, Text};

use crate::checked::{Moment, Password, RawKeys};
use crate::findings::{Bar, Finding, Problem};
use crate::origin::Origin;
use crate::tables::RawTables;
use stored::{read_as, read_packed, write_hash, write_packed};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RawRecords {
    pub users: Vec<RawUser>,
    pub groups: Vec<RawGroup>,
    pub netgroups: Vec<RawNetgroup>,
    pub tables: RawTables,
    /// About what could not be made into a record.
    pub findings: Vec<Finding>,
    pub projects: Projects,
    #[serde(skip)]
    pub cursor: Option<Cursor>,
}

impl RawRecords {
    /// For users that came as JSON.
    pub fn mark_strays(&mut self, paths: &Latin1Paths) {
        let paths = paths.take();
        for user in self.users.iter_mut().take_while(|_| !paths.is_empty()) {
            user.strays = Strays {
                in_home: paths.contains(user.home.as_str()),
                in_shell: paths.contains(user.shell.as_str()),
            };
        }
    }
}

/// Where a source stood when it was read, which tells a later run whether it must read again.
/// Times are seconds since 1970.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// As `Source::marker` gave it both before and after they were read.
    pub marker: String,
    pub read_at: i64,
    /// When they are to be read whatever the marker says.
    pub due_at: i64,
}

/// By the name of each one's group.
pub type Projects = HashMap<String, Project>;

/// What Waldur knows of a group besides its members.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Project {
    /// The slug. Empty once the project is deleted.
    pub organization: String,
    /// The UUIDs of those on which it has a resource.
    pub offerings: Vec<String>,
    /// One of them is among the source's own.
    pub is_served_here: bool,
}

/// What groups refer to a record by, such as a DN, spelled so that equal ones have equal bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Handle(pub Arc<str>);

/// What the source knows a person or group by for life, such as an `entryUUID`. No other source
/// may spell somebody else's the same way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StableId(pub Box<str>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Member {
    /// A user's login name.
    Name(Text),
    /// A user or a group.
    Handle(Handle),
    /// One that the source has looked for in vain, as an admin would know it.
    Unknown(Text),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Members {
    #[serde(serialize_with = "write_packed", deserialize_with = "read_packed")]
    pub names: Packed,
    pub handles: Vec<Handle>,
    /// They serve only for a warning.
    #[serde(serialize_with = "write_packed", deserialize_with = "read_packed")]
    pub unknown: Packed,
    /// The list is that of a wider body than the source reads, so unknown members are no fault.
    pub is_wider: bool,
}

impl Members {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.handles.is_empty()
    }

    /// In a form that does not depend on their order.
    pub fn as_sets(&self) -> (BTreeSet<&str>, BTreeSet<&Handle>) {
        (self.names.iter().collect(), self.handles.iter().collect())
    }
}

impl Extend<Member> for Members {
    fn extend<I: IntoIterator<Item = Member>>(&mut self, members: I) {
        for member in members {
            match member {
                Member::Name(name) => self.names.push(&name),
                Member::Handle(handle) => self.handles.push(handle),
                Member::Unknown(text) => self.unknown.push(&text),
            }
        }
    }
}

impl FromIterator<Member> for Members {
    fn from_iter<I: IntoIterator<Item = Member>>(members: I) -> Self {
        let mut all = Self::default();
        all.extend(members);
        all.names.shrink_to_fit();
        all.handles.shrink_to_fit();
        all
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RawId {
    #[default]
    Missing,
    Number(u32),
    Unreadable(Box<str>),
}

impl RawId {
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        match text.parse() {
            _ if text.is_empty() => Self::Missing,
            Ok(number) if !text.starts_with('+') => Self::Number(number),
            _ => Self::Unreadable(text.into()),
        }
    }

    pub fn number(&self) -> Option<u32> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }
}

/// A further value of a field that takes only one. It counts if the ledger knows the record by it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Alternative {
    StableId(StableId),
    Name(Text),
    /// A user's uid, or a group's gid.
    Id(u32),
    PrimaryGid(u32),
    Home(Text),
    Gecos(Text),
}

impl Alternative {
    /// For a person's second account in one source.
    pub fn of_account([name, uid, gid, home]: [String; 4]) -> impl Iterator<Item = Self> {
        let number = |text: &str| RawId::parse(text).number();
        let all = [
            (!name.is_empty()).then(|| Self::Name(name.into())),
            number(&uid).map(Self::Id),
            number(&gid).map(Self::PrimaryGid),
            Some(Self::Home(home.into())),
        ];
        all.into_iter().flatten()
    }
}

/// Text that the source lacks is empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RawUser {
    pub origin: Origin,
    pub handle: Option<Handle>,
    pub stable_id: Option<StableId>,
    pub name: Text,
    pub email: Text,
    pub uid: RawId,
    pub gid: RawId,
    pub gecos: Text,
    pub home: Text,
    pub shell: Text,
    pub strays: Strays,
    pub alternatives: Vec<Alternative>,
    pub expiry: Option<Moment>,
    pub inactive: bool,
    /// What made it inactive or has ended it, where the source has several ways to say so.
    pub bar: Option<Box<Bar>>,
    pub keys: RawKeys,
    /// Only with `password_hashes`. Of several that differ, none is used.
    pub passwords: Vec<RawPassword>,
    /// A reason for refusal that only the source can see.
    pub flaw: Option<Box<Problem>>,
}

/// Which of a user's paths had stray bytes. Read as Latin-1, such a path names another file.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Strays {
    pub in_home: bool,
    pub in_shell: bool,
}

impl RawUser {
    pub fn new(origin: Origin, name: Text) -> Self {
        Self {
            origin,
            handle: None,
            stable_id: None,
            name,
            email: Text::default(),
            uid: RawId::Missing,
            gid: RawId::Missing,
            gecos: Text::default(),
            home: Text::default(),
            shell: Text::default(),
            strays: Strays::default(),
            alternatives: Vec::new(),
            expiry: None,
            inactive: false,
            bar: None,
            keys: RawKeys::default(),
            passwords: Vec::new(),
            flaw: None,
        }
    }

    /// Of several ends, the earliest holds.
    pub fn end_at(&mut self, end: Moment) {
        self.expiry = Some(self.expiry.map_or(end, |known| known.min(end)));
    }

    /// As `end_at`, with the reason to give if the end has come by `now`.
    pub fn end_for(&mut self, end: Moment, now: Moment, reason: impl FnOnce() -> Bar) {
        self.end_at(end);
        if end <= now {
            self.bar.get_or_insert_with(|| reason().into());
        }
    }

    pub fn disable(&mut self, reason: Bar) {
        self.inactive = true;
        self.bar.get_or_insert_with(|| reason.into());
    }

    /// Takes in an expiry as shadow(5) writes it.
    pub fn expire(&mut self, days: &str, origin: impl FnOnce() -> Origin) {
        match days.trim().parse::<i64>() {
            Ok(days) => Moment::of_day(days)
                .into_iter()
                .for_each(|end| self.end_at(end)),
            Err(_) if days.trim().is_empty() => {}
            Err(_) => self.flaw = Some(Problem::UnreadableExpiry(origin()).into()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RawGroup {
    pub origin: Origin,
    pub handle: Option<Handle>,
    pub stable_id: Option<StableId>,
    pub name: String,
    pub gid: RawId,
    pub alternatives: Vec<Alternative>,
    pub members: Members,
    /// False for one whose name its member chose, since `[access]` goes by name.
    pub may_grant: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RawNetgroup {
    pub origin: Origin,
    pub name: String,
    /// Each written `(host,user,domain)`.
    pub triples: Vec<String>,
    pub netgroups: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RawPassword {
    /// As crypt(3) gives it, without a scheme such as `{crypt}`.
    #[serde(
        serialize_with = "write_hash",
        deserialize_with = "read_as::<_, String, _>"
    )]
    pub hash: SecretString,
    /// Last change, min, max, warning and inactive, as in shadow(5).
    pub ageing: [Option<i64>; 5],
}

impl RawPassword {
    pub fn checked(&self) -> Option<Password> {
        Password::new(self.hash.expose_secret(), self.ageing)
    }
}

impl fmt::Debug for RawPassword {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RawPassword")
    }
}
