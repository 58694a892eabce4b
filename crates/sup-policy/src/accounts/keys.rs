//! The keys of `[accounts]`, as they are written.

use serde::Deserialize;
use sup_config::{Lazy, Subtable};

use super::group_tables::GroupKeys;
use super::id_range::IdRange;
use super::paths::{Home, Shell};
use super::shell_lists::AllowedShell;
use super::spelling::{NameFormat, SpaceMark};
use super::subids::SubidKeys;

sup_config::keys! {
    /// The site's rules for names, ids, homes and shells.
    /// [Ids, names and leavers](../guides/identities.md) and [the rules](rules.md) explain them.
    pub struct AccountKeys {
        /// The lowest uid and gid that SUP admits.
        pub(super) min_id: u32 = 1000,
        /// The highest uid and gid that SUP admits.
        /// Default: no limit
        pub(super) max_id: Lazy<u32>,
        /// Uids that may lie outside `min_id` and `max_id`, as may a primary gid that equals its
        /// user's uid. Never 0.
        pub(super) allow_uids: Lazy<Vec<u32>> = [],
        /// Gids that may lie outside `min_id` and `max_id`, and may be those of a local group. Never 0.
        pub(super) allow_gids: Lazy<Vec<u32>> = [100],
        /// Local or privileged names that may take keys and members from the source. They keep their
        /// local ids. An account with id 0 is never shared.
        /// Nor is a group that a user created, as in Google. A shared user whose shell in the source keeps
        /// them out gets no keys from it, unless the local shell does the same.
        pub(super) share_local: Vec<String> = [],
        /// Admits names that are all digits. `chown` and other programs can take those for ids.
        pub(super) allow_numeric_names: bool = false,
        /// Users who are left out, with no warning. Their uids stay reserved.
        /// Write the source's name or the published one, in any case.
        pub(super) ignore_users: Vec<String> = [],
        /// Groups that are left out, with no warning. They still count for nesting and `[access]`.
        pub(super) ignore_groups: Vec<String> = [],
        /// Publishes the source's names of users and groups in lower case.
        pub(super) lowercase_names: bool = false,
        /// The character that stands for a space in those names, such as `"_"`. A name that holds it
        /// already keeps its spaces.
        /// It applies after `lowercase_names`, and before `name_format`. If two names become one, whoever
        /// had it keeps it.
        pub(super) replace_space: Option<SpaceMark>,
        /// The form of those names, such as `"%u@example.org"`.
        pub(super) name_format: NameFormat = "%u",
        /// The shell of users who have none in the source.
        pub(super) default_shell: Shell = "/bin/bash",
        /// Everyone's home, in place of the source's. `%u` is the short name, `%l` its first letter,
        /// `%U` the uid, `%o` the source's home, `%h` that in lower case, and `%%` a percent sign.
        /// On a node that follows snapshots, `%o` is the publisher's home.
        /// Default: the source's
        pub(super) home: Option<Home>,
        /// The home of users who have none in the source. It may hold `%u`, `%l`, `%U` and `%%`.
        pub(super) default_home: Lazy<Home> = "/home/%u",
        /// Expands those four in the source's homes too, unless `home` is set.
        pub(super) expand_homes: bool = false,
        /// Everyone's shell, in place of the source's. It never replaces one that keeps the user out,
        /// such as `nologin` or `/bin/false`.
        /// Default: the source's
        pub(super) shell: Option<Shell>,
        /// Shells that this node replaces with `shell_fallback`. With this key or one of the next
        /// two, the node [judges each shell](../guides/identities.md#shells) by its `/etc/shells`.
        pub(super) vetoed_shells: Option<Vec<Shell>>,
        /// Shells that this node replaces with `shell_fallback` if its `/etc/shells` lacks them.
        /// `"*"` is any. Others that it lacks become `/sbin/nologin`.
        /// Default: none; `["*"]` if only `shell_fallback` is set
        pub(super) allowed_shells: Option<Vec<AllowedShell>>,
        /// The shell in place of those. It never replaces one that keeps the user out.
        /// Default: `"/bin/sh"`
        pub(super) shell_fallback: Lazy<Shell>,
        /// With `false`, SUP keeps no record of ids. That rules out `id_pool`, and any but the
        /// usual value of `names`, `on_departure` and `on_id_mismatch`.
        /// `false` suits a host that only copies what another builder has published.
        pub(super) ledger: bool = true,
        /// The ids that SUP gives to users and groups that have none, such as `"200000-999999"`.
        /// With Waldur it is an error, since Waldur gives out the ids.
        /// A group with a local or privileged name gets none, but `[access]` can still name it.
        pub(super) id_pool: Lazy<IdRange>,
        pub(super) subids: SubidKeys as group,
        /// Where login names come from: the source's name, the local part of the email address, the
        /// full name, or `name_prefix` and the uid. See [Names](../guides/identities.md#names).
        pub(super) names: Lazy<NameSource> = "attribute",
        /// With `names = "prefix"`, what comes before the uid: `"hpc_"` gives `hpc_9001`.
        pub(super) name_prefix: Lazy<String>,
        /// Makes a group for each user, with their name and their primary gid.
        /// SUP makes none if another group has that name or gid, or if users share a gid that is not
        /// this user's uid.
        pub(super) personal_groups: bool = false,
        /// With `"hybrid"`, only users whose gid is their uid get such a group. With `"always"`,
        /// everyone's gid is their uid, and they become members of their primary group in the source.
        pub(super) private_groups: PrivateGroups = "never",
        /// Groups that gain no members by `private_groups = "always"`, so that a user's gid in the
        /// source gives neither their grant nor their denial.
        pub(super) no_primary_members: Vec<String> = [],
        /// The gid in everyone's passwd line. `[access]` still goes by the source's primary group.
        /// Default: the source's
        pub(super) primary_gid: Lazy<u32>,
        /// Makes a lookup of a group on this node list no members. `id` and logins still get every group.
        /// Leave it off where a program reads the list, as Slurm's `AllowGroups` does.
        pub(super) hide_members: bool = false,
        /// How many levels of [nested groups](rules.md#groups) count, as with SSSD's
        /// `ldap_group_nesting_level`. With 0, a group has only the users that it lists itself.
        /// A node takes the lower of its own value and the publisher's. `[access] deny` has no such limit.
        /// Default: no limit
        pub(super) group_nesting: Option<u32>,
        /// Whether a user who leaves the source is removed, or stays parked under their name.
        /// Default: `"remove"`; for Waldur with a ledger, `"disable"`
        pub(super) on_departure: Lazy<OnDeparture>,
        /// What SUP does when the source changes an id. `"report"` keeps the old id and warns,
        /// `"adopt"` takes the new id, and `"fail"` publishes nothing.
        /// If somebody else holds the new id, SUP refuses the record. A move to another primary group
        /// always follows the source.
        pub(super) on_id_mismatch: Lazy<OnIdMismatch> = "report",
        /// Another name or gid for the group that the source calls NAME.
        pub(super) groups: Subtable<GroupKeys> as tables,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum NameSource {
    Attribute,
    Email,
    FullName,
    Prefix,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PrivateGroups {
    Never,
    Hybrid,
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnDeparture {
    Remove,
    Disable,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnIdMismatch {
    Report,
    Adopt,
    Fail,
}
