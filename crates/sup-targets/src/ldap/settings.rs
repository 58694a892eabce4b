//! `[target.ldap]`.

use sup_config::{ConfigError, Section, Setting};
use sup_model::uuid::Uuid;
use sup_net::ldap::{Server, dn};
use sup_policy::guard::Share;
use toml::Value;
use toml::value::Array;

use super::ownership::Ownership;
use super::tree::{ATTRIBUTES, Class, MEMBER_ATTRIBUTES};
use crate::wildcard::Wildcard;

pub struct Settings {
    pub server: Server,
    pub base: String,
    pub people: Unit,
    pub personal_groups: Unit,
    pub projects: Unit,
    pub ownership: Ownership,
    pub user_classes: Vec<String>,
    pub group_classes: Vec<String>,
    pub writes_keys: bool,
    on_id_mismatch: OnMismatch,
    on_gid_mismatch: OnMismatch,
    /// Gids that may be a user's primary one and somebody else's too.
    pub allow_gids: Vec<u32>,
    pub project_groups: Vec<Wildcard>,
    pub member_attribute: &'static str,
    pub is_add_only: bool,
    pub organization_description: Option<Template>,
    pub access_groups: Vec<Dn>,
    pub clusters: Vec<Cluster>,
    pub max_removed: Share,
}

/// Where entries of one kind are made.
pub struct Unit {
    pub dn: String,
    pub key: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnMismatch {
    Report,
    Adopt,
    Fail,
}

/// An entry that lists the DNs of groups.
pub struct Cluster {
    pub dn: String,
    pub attribute: String,
    pub groups: Vec<Wildcard>,
    /// `None` is the source's own.
    pub offerings: Option<Vec<Uuid>>,
}

/// The text before and after `{slug}`.
pub struct Template(pub String, pub String);

pub struct Dn(pub String);

/// The name of an attribute or an object class.
struct Word(String);

impl Settings {
    pub const KEYS: &[&str] = &[
        "base",
        "people_ou",
        "groups_ou",
        "projects_ou",
        "key_attribute",
        "owner",
        "user_object_classes",
        "group_object_classes",
        "ssh_keys",
        "on_id_mismatch",
        "on_gid_mismatch",
        "allow_gids",
        "project_groups",
        "member_attribute",
        "membership",
        "organization_description",
        "access_groups",
        "clusters",
        "max_removed_percent",
    ];

    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let Dn(base) = section.require("base")?;
        let unit = |key, default: &str| {
            let Dn(relative) = section.get_or(key, default)?;
            if dn::is_below(&relative, &base) {
                return Err(section.invalid(key, "must be written without `base`"));
            }
            let dn = format!("{relative},{base}");
            Ok(Unit { dn, key })
        };
        let mismatch = |key| {
            use OnMismatch::{Adopt, Fail, Report};
            let policies = [("report", Report), ("adopt", Adopt), ("fail", Fail)];
            section.choice_or(key, &policies, "report")
        };
        let attributes = MEMBER_ATTRIBUTES.map(|it| (it, it));
        let member_attribute = section.choice_or("member_attribute", &attributes, "memberUid")?;
        let group_classes = match member_attribute {
            "member" => vec!["groupOfNames", "posixGroup"],
            _ => vec!["posixGroup"],
        };
        let user_classes = vec!["inetOrgPerson", "posixAccount"];
        let memberships = [("sync", false), ("add_only", true)];
        let clusters = section.named_sections("clusters", Cluster::KEYS)?;
        Ok(Self {
            server: Server::read(section)?,
            people: unit("people_ou", "ou=people")?,
            personal_groups: unit("groups_ou", "ou=groups")?,
            projects: unit("projects_ou", "ou=projects")?,
            ownership: read_ownership(section)?,
            user_classes: classes(section, "user_object_classes", user_classes, Class::Account)?,
            group_classes: classes(section, "group_object_classes", group_classes, Class::Group)?,
            writes_keys: section.get_or("ssh_keys", true)?,
            on_id_mismatch: mismatch("on_id_mismatch")?,
            on_gid_mismatch: mismatch("on_gid_mismatch")?,
            allow_gids: section.get_or("allow_gids", Array::new())?,
            project_groups: section.get_or("project_groups", vec!["*"])?,
            member_attribute,
            is_add_only: section.choice_or("membership", &memberships, "sync")?,
            organization_description: section.get("organization_description")?,
            access_groups: section.get_or("access_groups", Array::new())?,
            clusters: Cluster::read_all(&clusters)?,
            max_removed: Share::read(section)?,
            base,
        })
    }

    pub fn on_mismatch(&self, class: Class) -> OnMismatch {
        match class {
            Class::Account => self.on_id_mismatch,
            Class::Group => self.on_gid_mismatch,
        }
    }
}

fn read_ownership(section: &Section<'_>) -> Result<Ownership, ConfigError> {
    let (Word(owner), Word(attribute)) = (
        section.get_or("owner", "sup")?,
        section.get_or("key_attribute", "employeeNumber")?,
    );
    let is_taken = |it: &&str| it.eq_ignore_ascii_case(&attribute);
    if ATTRIBUTES.iter().any(is_taken) && !is_taken(&"description") {
        return Err(section.invalid("key_attribute", "is one that accounts need for themselves"));
    }
    Ok(Ownership::new(&owner, attribute))
}

fn classes(
    section: &Section<'_>,
    key: &str,
    default: Vec<&str>,
    class: Class,
) -> Result<Vec<String>, ConfigError> {
    let words: Vec<Word> = section.get_or(key, default)?;
    let needed = class.object_class();
    match words.iter().any(|it| it.0.eq_ignore_ascii_case(needed)) {
        true => Ok(words.into_iter().map(|it| it.0).collect()),
        false => Err(section.invalid(key, format!("must include \"{needed}\""))),
    }
}

impl Cluster {
    const KEYS: &[&str] = &["dn", "attribute", "groups", "offerings"];

    fn read_all(sections: &[Section<'_>]) -> Result<Vec<Self>, ConfigError> {
        let mut clusters = Vec::<Self>::new();
        for section in sections {
            let (Dn(dn), Word(attribute)) = (
                section.require("dn")?,
                section.get_or("attribute", "member")?,
            );
            let is_twin = |it: &Self| {
                dn::handle(&it.dn) == dn::handle(&dn)
                    && it.attribute.eq_ignore_ascii_case(&attribute)
            };
            if clusters.iter().any(is_twin) {
                let why = "is another cluster's too, and each would undo the other. Merge the two";
                return Err(section.invalid("dn", why));
            }
            clusters.push(Self {
                dn,
                attribute,
                groups: section.get_or("groups", vec!["*"])?,
                offerings: section.get("offerings")?,
            });
        }
        Ok(clusters)
    }
}

impl Setting for Dn {
    const EXPECTED: &'static str = "a DN in quotes, such as \"ou=people\" or \"dc=example,dc=org\"";

    fn read(value: &Value) -> Result<Self, String> {
        let text = Some(Self::text(value)?.trim()).filter(|it| dn::is_valid(it));
        text.map(|it| Self(it.into())).ok_or_else(Self::mismatch)
    }
}

impl Setting for Word {
    const EXPECTED: &'static str = "a word of letters, digits and - in quotes";

    fn read(value: &Value) -> Result<Self, String> {
        let text = Self::text(value)?;
        let is_word = !text.is_empty()
            && text
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'-');
        is_word
            .then(|| Self(text.into()))
            .ok_or_else(Self::mismatch)
    }
}

impl Setting for Template {
    const EXPECTED: &'static str = "text that holds {slug} once, such as \"organization={slug}\"";

    fn read(value: &Value) -> Result<Self, String> {
        match Vec::from_iter(Self::text(value)?.trim().split("{slug}"))[..] {
            [before, after] => Ok(Self(before.into(), after.into())),
            _ => Err(Self::mismatch()),
        }
    }
}
