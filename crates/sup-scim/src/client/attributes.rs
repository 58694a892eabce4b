//! `[source.attributes]`: makes records of resources. Nothing else of a resource is kept.

use serde_json::Value;
use sup_config::{ConfigError, Lazy};
use sup_io::json;
use sup_io::text::Text;
use sup_model::origin::Origin;
use sup_model::records::{Alternative, Handle, Members, RawGroup, RawId, RawUser, StableId};

use super::path::{self, Path, Paths};
use super::preset::Preset;
use super::validity::{self, Validity};

sup_config::keys! {
    pub struct AttributeKeys {
        /// A user's login name. With no path, it is the part of `userName` before `@`, in lower case.
        name: Lazy<Vec<Path>>,
        /// A user's uid. With no path, the user gets one from `[accounts] id_pool`, or is refused.
        /// SUP never falls back on `id` or `externalId`.
        uid: Lazy<Vec<Path>>,
        /// A user's primary gid. With no path, it is the uid.
        gid: Lazy<Vec<Path>>,
        /// A user's full name. With no path, it is `name/formatted`, or else the given and family
        /// name, or else `displayName`.
        gecos: Lazy<Vec<Path>>,
        /// A user's home. With no path, `[accounts]` decides.
        home: Lazy<Vec<Path>>,
        /// A user's shell. With no path, `[accounts]` decides.
        shell: Lazy<Vec<Path>>,
        /// A user's SSH keys. With no path, users have none.
        ssh_keys: Lazy<Vec<Path>>,
        /// A group's name.
        group_name: Lazy<Vec<Path>>,
        /// A group's gid. A group without a gid serves only for nesting and `[access]`.
        group_gid: Lazy<Vec<Path>>,
        /// The login names of a group's members, such as `members/display`. With no path, SUP finds
        /// members by id or `userName` only.
        member_name: Lazy<Vec<Path>>,
        /// The [stable id](../guides/identities.md#who-is-who), by which SUP knows a user or group
        /// through a rename. `[]` reads none.
        id: Lazy<Vec<Path>>,
        /// A user's email address. Where the path finds none, SUP takes a `userName` that holds `@`.
        email: Lazy<Vec<Path>>,
        /// A flag that parks a user, besides `active`, if it is there and not false. Of a list, each
        /// path counts.
        locked: Lazy<Vec<Path>>,
        /// The date or RFC 3339 time before which a user is parked.
        valid_from: Lazy<Vec<Path>>,
        /// The date or RFC 3339 time at which a user's account ends. A date means its start, in UTC.
        valid_until: Lazy<Vec<Path>>,
    }
}

/// The paths that SCIM itself lays down, under every preset.
const STANDARD: &[(&str, &str)] = &[("id", "id"), ("email", "emails")];

#[derive(Clone, PartialEq)]
pub struct Attributes {
    /// The server's URL, for ids that are unique only there.
    issuer: String,
    id: Paths,
    email: Paths,
    name: Paths,
    uid: Paths,
    gid: Paths,
    gecos: Paths,
    home: Paths,
    shell: Paths,
    ssh_keys: Paths,
    validity: Validity,
    group_name: Paths,
    group_gid: Paths,
    /// From one item of `members`.
    member_name: Paths,
    /// From the group, for names that are listed elsewhere than in `members`.
    other_member_names: Paths,
}

pub struct User {
    pub id: Option<String>,
    pub user_name: String,
    pub record: RawUser,
    /// The ids in its own `groups` attribute.
    pub group_ids: Vec<String>,
    /// When `valid_from` comes, and `record` no longer holds.
    pub starts_at: Option<i64>,
}

pub struct Group {
    pub id: Option<String>,
    pub display_name: String,
    /// Without members, which can be told apart only once all ids are known.
    pub record: RawGroup,
    pub members: Vec<Reference>,
}

/// A member as a group gives it.
#[derive(Default)]
pub struct Reference {
    pub id: Option<String>,
    /// As SCIM has it, which need not be the login name.
    pub user_name: Option<String>,
    pub name: Option<String>,
    pub resource_type: Option<ResourceType>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ResourceType {
    User,
    Group,
}

impl ResourceType {
    /// Some servers number users and groups each from 1.
    pub fn path(self, id: &str) -> String {
        match self {
            Self::User => ["Users/", id].concat(),
            Self::Group => ["Groups/", id].concat(),
        }
    }

    fn handle(self, id: &str) -> Handle {
        Handle(self.path(id).into())
    }
}

/// What a list can hold.
pub trait Listed {
    /// How many members and keys it brings.
    fn items(&self) -> usize;
}

impl Listed for User {
    fn items(&self) -> usize {
        self.record.keys.len() + self.group_ids.len()
    }
}

impl Listed for Group {
    fn items(&self) -> usize {
        self.members.len()
    }
}

/// The id of a member.
impl Listed for Option<String> {
    fn items(&self) -> usize {
        1
    }
}

impl Reference {
    pub fn to_user(id: Option<String>) -> Self {
        Self {
            id,
            resource_type: Some(ResourceType::User),
            ..Self::default()
        }
    }
}

impl Attributes {
    pub fn new(keys: AttributeKeys, preset: &Preset, issuer: &str) -> Result<Self, ConfigError> {
        let list = |key: Lazy<Vec<Path>>| -> Result<Vec<Path>, ConfigError> {
            let defaults = preset.attributes.iter().chain(STANDARD);
            let defaults = defaults.filter(|(name, _)| *name == key.name());
            let paths = match Vec::from_iter(defaults.map(|&(_, path)| path)) {
                none if none.is_empty() => key.optional()?.unwrap_or_default(),
                defaults => key.or(defaults)?,
            };
            Ok(path::without_blanks(paths).collect())
        };
        let paths = |key| list(key).map(Paths::from_iter);
        let member_names = list(keys.member_name)?;
        Ok(Self {
            issuer: issuer.trim_end_matches('/').into(),
            id: paths(keys.id)?,
            email: paths(keys.email)?,
            name: paths(keys.name)?,
            uid: paths(keys.uid)?,
            gid: paths(keys.gid)?,
            gecos: paths(keys.gecos)?,
            home: paths(keys.home)?,
            shell: paths(keys.shell)?,
            ssh_keys: paths(keys.ssh_keys)?,
            validity: Validity {
                needs_active: preset.needs_active,
                locked: list(keys.locked)?,
                from: paths(keys.valid_from)?,
                until: paths(keys.valid_until)?,
            },
            group_name: paths(keys.group_name)?,
            group_gid: paths(keys.group_gid)?,
            member_name: member_names
                .iter()
                .filter_map(Path::within_member)
                .collect(),
            other_member_names: (member_names.into_iter())
                .filter(|path| path.within_member().is_none())
                .collect(),
        })
    }

    pub fn user(&self, resource: &Value) -> User {
        let id = id_of(resource);
        let user_name = json::text_field(resource, "userName").unwrap_or_default();
        let name = if self.name.is_empty() {
            user_name
                .split('@')
                .next()
                .unwrap_or_default()
                .to_lowercase()
        } else {
            self.name.first(resource)
        };
        let gecos = if self.gecos.is_empty() {
            full_name(resource).unwrap_or_default()
        } else {
            self.gecos.first(resource)
        };
        let keys = self.ssh_keys.all(resource);
        let email = match self.email.first(resource) {
            none if none.is_empty() && user_name.contains('@') => user_name.to_string(),
            email => email,
        };
        let mut record = RawUser {
            handle: id.as_deref().map(|id| ResourceType::User.handle(id)),
            stable_id: self.stable_id(resource),
            email: email.into(),
            uid: RawId::parse(&self.uid.first(resource)),
            gid: RawId::parse(&self.gid.first(resource)),
            gecos: gecos.into(),
            home: self.home.first(resource).into(),
            shell: self.shell.first(resource).into(),
            alternatives: self.user_alternatives(resource),
            keys: keys.into_iter().map(String::from).collect(),
            ..RawUser::new(origin(&user_name, id.as_deref()), name.into())
        };
        let starts_at = self.validity.apply(resource, &mut record);
        let groups = json::list_field(resource, "groups").iter();
        let group_ids = groups.filter_map(|group| json::text_field(group, "value"));
        User {
            id,
            user_name: user_name.into(),
            record,
            group_ids: group_ids.map(String::from).collect(),
            starts_at,
        }
    }

    pub fn group(&self, resource: &Value) -> Group {
        let id = id_of(resource);
        let display_name = json::text_field(resource, "displayName").unwrap_or_default();
        let record = RawGroup {
            may_grant: validity::is_active(resource) != Some(false),
            stable_id: self.stable_id(resource),
            origin: origin(&display_name, id.as_deref()),
            handle: id.as_deref().map(|id| ResourceType::Group.handle(id)),
            name: self.group_name.first(resource),
            gid: RawId::parse(&self.group_gid.first(resource)),
            alternatives: self.alternatives(resource, &self.group_name, &self.group_gid),
            members: Members::default(),
        };
        Group {
            id,
            display_name: display_name.into(),
            record,
            members: self.members(resource),
        }
    }

    fn stable_id(&self, resource: &Value) -> Option<StableId> {
        StableId::spell(&self.id.first(resource), || self.issuer.clone())
    }

    fn alternatives(&self, resource: &Value, name: &Paths, id: &Paths) -> Vec<Alternative> {
        let stable_ids = self.id.all_others(resource);
        let stable_ids = stable_ids.filter_map(|it| StableId::spell(&it, || self.issuer.clone()));
        let ids = (id.others(resource)).filter_map(|it| RawId::parse(&it).number());
        (stable_ids.map(Alternative::StableId))
            .chain(name.others(resource).map(|it| Alternative::Name(it.into())))
            .chain(ids.map(Alternative::Id))
            .collect()
    }

    fn user_alternatives(&self, resource: &Value) -> Vec<Alternative> {
        let others = |paths: &Paths| paths.others(resource).map(Text::from);
        let gids = others(&self.gid).filter_map(|it| RawId::parse(&it).number());
        let mut all = self.alternatives(resource, &self.name, &self.uid);
        all.extend(gids.map(Alternative::PrimaryGid));
        all.extend(others(&self.home).map(Alternative::Home));
        all.extend(others(&self.gecos).map(Alternative::Gecos));
        all
    }

    pub fn members(&self, group: &Value) -> Vec<Reference> {
        let listed = json::list_field(group, "members").iter();
        let elsewhere = self.other_member_names.all(group).into_iter();
        let elsewhere = elsewhere.map(|name| Reference {
            name: Some(name.into()),
            ..Reference::default()
        });
        listed
            .map(|member| self.member(member))
            .chain(elsewhere)
            .collect()
    }

    /// Bare text in place of an object may be an id or a name.
    fn member(&self, member: &Value) -> Reference {
        let bare = json::text(member);
        let name = self.member_name.all(member).into_iter().next();
        Reference {
            id: json::text_field(member, "value")
                .or(bare.clone())
                .map(String::from),
            user_name: json::text_field(member, "userName").map(String::from),
            name: name.or(bare).map(String::from),
            resource_type: resource_type(member),
        }
    }
}

pub fn id_of(resource: &Value) -> Option<String> {
    json::text_field(resource, "id").map(String::from)
}

fn origin(label: &str, id: Option<&str>) -> Origin {
    Origin::Named(match (label, id) {
        ("", None) => "a resource with no id".into(),
        ("", Some(id)) => format!("id {id}").into(),
        (label, None) => label.into(),
        (label, Some(id)) => format!("{label}, id {id}").into(),
    })
}

fn full_name(user: &Value) -> Option<String> {
    let part = |key| json::text_field(json::field(user, "name")?, key);
    let parts = Vec::from_iter(["givenName", "familyName"].into_iter().filter_map(part));
    (part("formatted").map(String::from))
        .or_else(|| (!parts.is_empty()).then(|| parts.join(" ")))
        .or_else(|| json::text_field(user, "displayName").map(String::from))
}

/// From `type`, or else from the endpoint in `$ref`.
fn resource_type(member: &Value) -> Option<ResourceType> {
    let named = |word: &str| match word.to_ascii_lowercase().trim_end_matches('s') {
        word if word.ends_with("user") => Some(ResourceType::User),
        word if word.ends_with("group") => Some(ResourceType::Group),
        _ => None,
    };
    let stated = json::text_field(member, "type").and_then(|word| named(&word));
    stated.or_else(|| named(json::text_field(member, "$ref")?.rsplit('/').nth(1)?))
}
