//! The keys of `[target.ldap]`.

use serde::Deserialize;
use sup_config::{Id, Lazy, Subtable};
use sup_net::ldap::{ServerKeys, dn};
use sup_policy::guard::Share;

use sup_config::wildcard::Wildcard;
use sup_io::text::is_made_of;

sup_config::keys! {
    /// [Writes accounts and groups to OpenLDAP](../guides/ldap-target.md).
    pub struct LdapKeys {
        pub server: ServerKeys as shared,
        /// The top of the tree. SUP checks names and ids against everything under it.
        pub base: Dn,
        /// Where SUP makes accounts, relative to `base`.
        pub people_ou: Lazy<Dn> = "ou=people",
        /// Where SUP makes personal groups, relative to `base`.
        pub groups_ou: Lazy<Dn> = "ou=groups",
        /// Where SUP makes all other groups, relative to `base`.
        pub projects_ou: Lazy<Dn> = "ou=projects",
        /// The attribute that holds the key by which SUP knows each account. Choose one that nothing
        /// else writes, or `"description"`.
        pub key_attribute: Lazy<Word> = "employeeNumber",
        /// The start of every key and mark that SUP writes. Two installations that share a tree need
        /// different names.
        pub owner: Word = "sup",
        /// The object classes of a new account. They must include `posixAccount`.
        pub user_object_classes: Lazy<Vec<Word>> = ["inetOrgPerson", "posixAccount"],
        /// The object classes of a new group. They must include `posixGroup`.
        /// Default: `["posixGroup"]`; with `member_attribute = "member"`, also `"groupOfNames"`
        pub group_object_classes: Lazy<Vec<Word>>,
        /// Makes `sshPublicKey` equal to the source's keys, if the schema has `ldapPublicKey`. SUP
        /// removes keys that were added by hand.
        pub ssh_keys: bool = true,
        /// Also stops a parked account from binding with its password. The server
        /// [needs the ppolicy overlay](../guides/ldap-target.md#passwords).
        /// SUP sets `pwdAccountLockedTime: 000001010000Z`, and removes it when the user is active again. It
        /// never removes a lock that you set.
        pub lock_passwords: bool = false,
        /// For an account that [is there already](../guides/ldap-target.md#entries-that-are-there-already)
        /// with other ids. `"report"` warns, `"adopt"` renumbers it, and `"fail"` writes nothing.
        pub on_id_mismatch: OnMismatch = "report",
        /// The same, for a group that is there already with another gid.
        /// With `"report"`, SUP still sets the members of a project group, which keeps its old gid.
        pub on_gid_mismatch: OnMismatch = "report",
        /// Gids that SUP's entries may share with an account or group that the source does not know.
        pub allow_gids: Vec<u32> = [],
        /// The groups to write, with wildcards.
        pub project_groups: Vec<Wildcard> = ["*"],
        /// `"memberUid"` lists members by name, and `"member"` by DN. SUP adds nothing to the other
        /// attribute, but removes its own accounts from it once they are not members.
        pub member_attribute: MemberAttribute = "memberUid",
        /// With `"add_only"`, SUP takes a member out of a group only when it deletes their entry. It
        /// does not when they are parked, or when the group is gone.
        pub membership: Membership = "sync",
        /// A `description` for a group that names the organisation of its Waldur project, such as
        /// `"organization={slug}"`. With no text around `{slug}`, an outdated value stays.
        pub organization_description: Option<Template>,
        /// Groups of your own, not the source's, in which SUP lists each active account.
        /// The bind DN must be able to write them.
        pub access_groups: Vec<Dn> = [],
        /// Each such table is an entry of yours that lists the DNs of groups. SUP adds and removes
        /// only its own groups there.
        pub clusters: Subtable<ClusterKeys> as tables,
        /// The share of SUP's accounts in the tree that may be missing from the cache. Beyond it,
        /// SUP [parks and deletes none](../operations/guard.md#when-writing-to-openldap).
        pub max_removed_percent: Share = 20,
    }
}

sup_config::keys! {
    pub struct ClusterKeys {
        /// The entry.
        /// The bind DN must be able to write it.
        /// Default: required
        pub dn: Lazy<Dn>,
        /// The attribute that lists the groups.
        pub attribute: Word = "member",
        /// The groups to list, with wildcards.
        pub groups: Vec<Wildcard> = ["*"],
        /// With Waldur, SUP lists only the groups whose project has a resource on one of these
        /// offerings.
        /// Default: the source's
        pub offerings: Option<Vec<Id>>,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnMismatch {
    Report,
    Adopt,
    Fail,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MemberAttribute {
    MemberUid,
    Member,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Membership {
    Sync,
    AddOnly,
}

pub struct Dn(pub String);

sup_config::from_text!(
    Dn,
    "a DN in quotes, such as \"ou=people\" or \"dc=example,dc=org\"",
    |text| dn::is_valid(text.trim()).then(|| Self(text.trim().into()))
);

/// The name of an attribute or an object class.
pub struct Word(pub String);

sup_config::from_text!(Word, "a word of letters, digits and - in quotes", |text| {
    is_made_of(text, "-").then(|| Self(text.into()))
});

/// The text before and after `{slug}`.
pub struct Template(pub String, pub String);

sup_config::from_text!(
    Template,
    "text that holds {slug} once, such as \"organization={slug}\"",
    |text| match Vec::from_iter(text.trim().split("{slug}"))[..] {
        [before, after] => Some(Self(before.into(), after.into())),
        _ => None,
    }
);
