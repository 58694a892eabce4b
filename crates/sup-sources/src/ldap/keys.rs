//! The keys of `[source]` for LDAP.

use serde::Deserialize;
use sup_config::{Lazy, PollKeys, Subtable, Time};
use sup_net::ldap::{Filter, ServerKeys};

use super::base::{Bases, Depth};
use super::preset::Preset;
use super::sid::Domain;

sup_config::keys! {
    /// Reads an [LDAP directory](../guides/ldap.md).
    pub struct LdapKeys {
        pub server: ServerKeys as shared,
        /// The [DNs to search under](../guides/ldap.md#bases-and-filters), each of which may be
        /// `dn?scope?filter`. `"auto"` asks the server. The defaults by `schema` are shown for
        /// `"dc=example,dc=org"`. FreeIPA's containers are added only if `base` is the suffix or its
        /// `cn=accounts`.
        /// Default: required, unless `user_base` and `group_base` are set
        pub base: Lazy<Vec<Bases>>,
        /// The kind of directory. Use `"rfc2307"` or `"rfc2307bis"` for OpenLDAP, 389 DS and the like.
        pub schema: Preset = "rfc2307",
        /// The attributes that SUP reads. Use the server's own names, not aliases. SUP tries a list
        /// in turn, and takes one of [several values](../guides/identities.md#several-values).
        pub attributes: Subtable<AttributeKeys> as table,
        /// The DNs under which users are.
        /// Default: `base`
        pub user_base: Lazy<Vec<Bases>>,
        /// Which entries are users. SUP reads them once, for passwd, shadow and SSH keys.
        /// A filter in `user_base` applies as well. In Active Directory, SUP leaves out computers and trust
        /// accounts whatever the filter.
        pub user_filter: Lazy<FilterText>,
        /// Which users may log in. The others resolve, but are parked. `{hostname}` stands for the
        /// name of the host that syncs.
        /// Default: all
        pub access_filter: Lazy<AccessFilter>,
        /// The DNs under which groups are. `[]` reads no groups.
        /// Default: `base`
        pub group_base: Lazy<Vec<Bases>>,
        /// Which entries are groups.
        pub group_filter: Lazy<FilterText>,
        /// How deep SUP searches for groups.
        /// Default: `scope`
        pub group_scope: Lazy<Depth>,
        /// The DNs under which netgroups are. `[]` reads no netgroups. If `netgroup_filter` is set, no
        /// schema defaults to `[]`.
        /// Default: `base`
        pub netgroup_base: Lazy<Vec<Bases>>,
        /// Which entries are netgroups.
        pub netgroup_filter: Lazy<FilterText> = "(objectClass=nisNetgroup)",
        /// How deep SUP searches for netgroups.
        /// Default: `scope`
        pub netgroup_scope: Lazy<Depth>,
        /// The DNs under which [sudo rules](../guides/sudo-rules.md) are, at any depth.
        /// Default: none are read
        pub sudoers_base: Lazy<Vec<Bases>>,
        /// Which entries are sudo rules.
        pub sudoers_filter: Lazy<FilterText> = "(objectClass=sudoRole)",
        /// Reads [FreeIPA's host access rules](../guides/host-rules.md). This source's users then log
        /// in only where a rule lets them.
        /// Default: `true` if `hbac_base` is set
        pub host_rules: Lazy<bool>,
        /// The DNs under which those rules, their services and their service groups are.
        /// Default: `cn=hbac` under the suffix of `base`
        pub hbac_base: Lazy<Vec<Bases>>,
        /// The DNs under which their hosts and host groups are.
        /// Default: `cn=accounts` under the suffix of `base`
        pub host_base: Lazy<Vec<Bases>>,
        /// The DNs under which ranges of [subordinate ids](../guides/subids.md) are. `[]` reads none.
        /// Default: FreeIPA's container with that schema, if `[node] subids` or `[accounts] subid_pool` is set
        pub subid_base: Lazy<Vec<Bases>>,
        /// Which entries are such ranges.
        pub subid_filter: Lazy<FilterText> = "(objectClass=ipaSubordinateIdEntry)",
        /// The DNs under which [automount maps](../guides/automount.md) are, in any of the three schemas.
        /// SUP reads only the maps that the master map leads to. An entry gets its map's options and then
        /// its own, whatever autofs's `append_options` says. Of several sources, the first keeps a mount
        /// point and all below it.
        /// Default: none are read
        pub automount_base: Lazy<Vec<Bases>>,
        /// The name of the master map. SUP tries a list in turn.
        /// Its lines may name a map by its name or DN, with `ldap:` or `yp:`, or by a path that ends in its
        /// name.
        pub automount_master: Vec<String> = ["auto.master", "auto_master"],
        /// For these kinds of entry, a base that does not exist gives a warning instead of failing
        /// the sync.
        pub optional_bases: Vec<OptionalKind> = [],
        /// How deep SUP searches: the whole subtree, one level, or only the base entry.
        pub scope: Lazy<Depth> = "sub",
        /// Where [ids](../guides/ldap.md#ids) come from. `"attributes"` reads `uidNumber` and
        /// `gidNumber`. `"sid"` maps the SID as SSSD does. `"rid"` takes the SID's last number, as
        /// nsscache does, and uses a user's uid as their gid.
        pub id_mapping: Lazy<IdSource>,
        /// SUP adds this to every uid and gid, under any `id_mapping`.
        pub id_offset: u32 = 0,
        /// With `id_mapping = "sid"`, the start of the range of ids. Copy each `idmap_` key from
        /// sssd.conf, where its name begins with `ldap_`.
        pub idmap_range_min: u32 = 200_000,
        /// The end of that range. Every mapped id is below it.
        pub idmap_range_max: Lazy<u32> = 2_000_200_000,
        /// Each block of this many RIDs gets a range of ids, chosen by a hash.
        pub idmap_range_size: Lazy<u32> = 200_000,
        /// The domain whose first block of RIDs gets the first range, whatever its hash.
        pub idmap_default_domain_sid: Option<Domain>,
        /// Gives out the ranges in order instead of by a hash, as `ldap_idmap_autorid_compat` does.
        /// A third block of RIDs fails the sync.
        pub idmap_autorid: bool = false,
        /// Puts the names of users and groups in lower case.
        pub lowercase_names: Lazy<bool>,
        /// Reads [password hashes](../guides/passwords.md): the `{crypt}` value of
        /// `userPassword`, with `shadowLastChange`, `shadowMin`, `shadowMax`, `shadowWarning` and
        /// `shadowInactive`. SUP ignores other schemes. With `false`, it does not ask for `userPassword`.
        pub password_hashes: bool = false,
        /// Parks [disabled and expired users](../guides/ldap.md#disabled-and-expired-users). With
        /// `false`, only the marks that you name in `[source.attributes]` count.
        pub account_status: bool = true,
        /// Parks a user from the day `shadowLastChange` + `shadowMax` + `shadowInactive`, with or
        /// without `password_hashes`. Turn it off if nothing keeps `shadowLastChange` up to date.
        pub inactive_limit: bool = true,
        /// Keeps a mirror, and reads [only what has changed](../guides/ldap.md#reading-only-what-has-changed).
        /// With `false`, every sync reads everything.
        pub change_marker: bool = true,
        /// After this long, SUP reads everything, and compares that with its mirror.
        pub full_read_every: Time = "1h",
        pub polling: PollKeys as shared,
        /// How many more rounds SUP makes over `uri` when every server has failed.
        pub retries: u32 = 0,
        /// The pause before each such round.
        pub retry_delay: Time = "5s",
    }
}

sup_config::keys! {
    pub struct AttributeKeys {
        /// A user's login name.
        pub name: Lazy<Vec<String>>,
        /// A user's uid.
        pub uid: Lazy<Vec<String>>,
        /// A user's primary gid.
        pub gid: Lazy<Vec<String>>,
        /// A user's full name.
        pub gecos: Lazy<Vec<String>>,
        /// A user's home.
        pub home: Lazy<Vec<String>>,
        /// A user's shell.
        pub shell: Lazy<Vec<String>>,
        /// A user's SSH keys. SUP reads every attribute in this list.
        pub ssh_keys: Lazy<Vec<String>>,
        /// A group's name.
        pub group_name: Lazy<Vec<String>>,
        /// A group's gid.
        pub group_gid: Lazy<Vec<String>>,
        /// The SID of a user or group.
        pub sid: Lazy<Vec<String>>,
        /// The [stable id](../guides/identities.md#who-is-who), by which SUP knows a user or group
        /// through a rename. `[]` reads none. A value that is not random, such as a staff number, is
        /// stored with the entry's domain and the attribute's name.
        pub id: Lazy<Vec<String>>,
        /// A user's email address.
        pub email: Lazy<Vec<String>>,
        /// The RID of a user's primary group, where SIDs are read.
        pub primary_group: Lazy<Vec<String>>,
        /// A group's members, by name. SUP reads every attribute in this list.
        pub member_names: Lazy<Vec<String>>,
        /// A group's members, by DN. SUP reads every attribute in this list.
        pub member_dns: Lazy<Vec<String>>,
        /// A netgroup's name.
        pub netgroup_name: Lazy<Vec<String>>,
        /// A netgroup's triples.
        pub netgroup_triples: Lazy<Vec<String>>,
        /// The netgroups within a netgroup.
        pub netgroup_members: Lazy<Vec<String>>,
        /// The DN of the user who has a range of subordinate ids.
        pub subid_owner: Lazy<Vec<String>> = ["ipaOwner"],
        /// The first uid of such a range.
        pub subuid_number: Lazy<Vec<String>> = ["ipaSubUidNumber"],
        /// How many uids it has.
        pub subuid_count: Lazy<Vec<String>> = ["ipaSubUidCount"],
        /// Its first gid.
        pub subgid_number: Lazy<Vec<String>> = ["ipaSubGidNumber"],
        /// How many gids it has.
        pub subgid_count: Lazy<Vec<String>> = ["ipaSubGidCount"],
        /// The day on which an account ends. This key and those below each replace one
        /// [mark](../guides/ldap.md#disabled-and-expired-users). Every attribute in a list counts, and
        /// `[]` turns the mark off.
        pub shadow_expire: Lazy<Vec<String>>,
        /// The time of a lock, as OpenLDAP's ppolicy writes it.
        pub locked_time: Lazy<Vec<String>>,
        /// Whether an account is locked, as in 389 DS.
        pub account_lock: Lazy<Vec<String>>,
        /// An account's flags, as in Active Directory.
        pub account_control: Lazy<Vec<String>>,
        /// The time at which an account ends, as in Active Directory.
        pub account_expires: Lazy<Vec<String>>,
        /// Whether an account is disabled, as in eDirectory.
        pub login_disabled: Lazy<Vec<String>>,
        /// The time at which an account ends, as in eDirectory.
        pub login_expiration: Lazy<Vec<String>>,
        /// The hours at which a user may log in, as in eDirectory.
        pub login_time_map: Lazy<Vec<String>>,
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OptionalKind {
    Group,
    Netgroup,
    Automount,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IdSource {
    Attributes,
    Sid,
    Rid,
}

const FILTER: &str = "an LDAP filter, such as \"(objectClass=posixAccount)\"";

pub struct FilterText(pub Filter);

sup_config::from_text!(FilterText, FILTER, try |text| filter(text).map(Self));

pub struct AccessFilter(pub Filter);

sup_config::from_text!(AccessFilter, FILTER, try |text| filter(&with_hostname(text)).map(Self));

fn filter(text: &str) -> Result<Filter, String> {
    (text.parse()).map_err(|why| format!("must be an LDAP filter, but {why}"))
}

fn with_hostname(filter: &str) -> String {
    filter.replace("{hostname}", &ldap3::ldap_escape(sup_io::host::name()))
}
