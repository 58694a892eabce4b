//! What the keys of `[target.ldap]` come to.

use sup_config::{ConfigError, Lazy};
use sup_model::uuid::Uuid;
use sup_net::ldap::{Server, dn};
use sup_policy::guard::Share;

use super::keys::{
    ClusterKeys, Dn, LdapKeys, MemberAttribute, Membership, OnMismatch, Template, Word,
};
use super::ownership::Ownership;
use super::tree::{ATTRIBUTES, Class};
use sup_config::wildcard::Wildcard;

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
    pub locks_passwords: bool,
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

/// An entry that lists the DNs of groups.
pub struct Cluster {
    pub dn: String,
    pub attribute: String,
    pub groups: Vec<Wildcard>,
    /// `None` is the source's own.
    pub offerings: Option<Vec<Uuid>>,
}

impl Settings {
    pub fn new(keys: LdapKeys) -> Result<Self, ConfigError> {
        let Dn(base) = keys.base;
        let unit = |setting: &Lazy<Dn>, key| {
            let Dn(relative) = setting.get()?;
            if dn::is_below(&relative, &base) {
                return Err(setting.invalid("must be written without `base`"));
            }
            let dn = format!("{relative},{base}");
            Ok(Unit { dn, key })
        };
        let (member_attribute, usual_classes) = match keys.member_attribute {
            MemberAttribute::MemberUid => ("memberUid", vec!["posixGroup"]),
            MemberAttribute::Member => ("member", vec!["groupOfNames", "posixGroup"]),
        };
        let group_classes = keys.group_object_classes.with_default(Some(usual_classes));
        let clusters = keys.clusters.read_each()?;
        Ok(Self {
            server: Server::new(&keys.server)?,
            people: unit(&keys.people_ou, "people_ou")?,
            personal_groups: unit(&keys.groups_ou, "groups_ou")?,
            projects: unit(&keys.projects_ou, "projects_ou")?,
            ownership: ownership(&keys.owner, &keys.key_attribute)?,
            user_classes: classes(&keys.user_object_classes, Class::Account)?,
            group_classes: classes(&group_classes, Class::Group)?,
            writes_keys: keys.ssh_keys,
            locks_passwords: keys.lock_passwords,
            on_id_mismatch: keys.on_id_mismatch,
            on_gid_mismatch: keys.on_gid_mismatch,
            allow_gids: keys.allow_gids,
            project_groups: keys.project_groups,
            member_attribute,
            is_add_only: keys.membership == Membership::AddOnly,
            organization_description: keys.organization_description,
            access_groups: keys.access_groups,
            clusters: Cluster::all(clusters)?,
            max_removed: keys.max_removed_percent,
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

fn ownership(Word(owner): &Word, key: &Lazy<Word>) -> Result<Ownership, ConfigError> {
    let Word(attribute) = key.get()?;
    let is_taken = |it: &&str| it.eq_ignore_ascii_case(&attribute);
    if ATTRIBUTES.iter().any(is_taken) && !is_taken(&"description") {
        return Err(key.invalid("is one that accounts need for themselves"));
    }
    Ok(Ownership::new(owner, attribute))
}

fn classes(key: &Lazy<Vec<Word>>, class: Class) -> Result<Vec<String>, ConfigError> {
    let (words, needed) = (key.get()?, class.object_class());
    match words.iter().any(|it| it.0.eq_ignore_ascii_case(needed)) {
        true => Ok(words.into_iter().map(|it| it.0).collect()),
        false => Err(key.invalid(format!("must include \"{needed}\""))),
    }
}

impl Cluster {
    fn all(tables: Vec<ClusterKeys>) -> Result<Vec<Self>, ConfigError> {
        let mut clusters = Vec::<Self>::new();
        for keys in tables {
            let (Dn(dn), Word(attribute)) = (keys.dn.get()?, keys.attribute);
            let is_twin = |it: &Self| {
                dn::handle(&it.dn) == dn::handle(&dn)
                    && it.attribute.eq_ignore_ascii_case(&attribute)
            };
            if clusters.iter().any(is_twin) {
                let why = "is another cluster's too, and each would undo the other. Merge the two";
                return Err(keys.dn.invalid(why));
            }
            clusters.push(Self {
                dn,
                attribute,
                groups: keys.groups,
                offerings: (keys.offerings).map(|ids| ids.into_iter().map(|it| it.0).collect()),
            });
        }
        Ok(clusters)
    }
}
