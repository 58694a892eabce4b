//! Which attributes hold what, and how one entry becomes a record.

use std::borrow::Cow;

use sup_config::{ConfigError, Lazy};
use sup_io::text;
use sup_model::checked::{AbsolutePath, bars_login};
use sup_model::origin::Origin;
use sup_model::records::{Alternative, Handle, RawGroup, RawId, RawUser, Strays};
use sup_net::ldap::{Entry, dn};

use super::account_status::Marks;
use super::idmap::IdMapping;
use super::keys::LdapKeys;
use super::netgroup::NetgroupSchema;
use super::preset::{Field, Preset};
use super::sid::Sid;
use super::tables::{self, TableList};
use super::vendors::{ad, authentik, google};
use super::{identity, members, password};

/// Attributes that are tried in turn; for keys, all are read.
type Names = Vec<String>;

pub struct Schema {
    pub preset: Preset,
    pub id_mapping: IdMapping,
    pub id_offset: u32,
    pub inactive_limit: bool,
    pub marks: Marks,
    pub netgroups: NetgroupSchema,
    pub tables: Vec<TableList>,
    pub primary_group: Names,
    lowercase_names: bool,
    password_hashes: bool,
    name: Names,
    uid: Names,
    gid: Names,
    gecos: Names,
    home: Names,
    shell: Names,
    ssh_keys: Names,
    group_name: Names,
    group_gid: Names,
    sid: Names,
    id: Names,
    email: Names,
    member_names: Names,
    member_dns: Names,
}

impl Schema {
    pub fn new(keys: &LdapKeys) -> Result<Self, ConfigError> {
        let (preset, id_mapping) = (keys.schema, IdMapping::new(keys)?);
        let attributes = keys.attributes.read()?;
        let names = |key: Lazy<Names>, field| key.or(preset.attributes(field).to_vec());
        // What is not needed is not asked for.
        let names_if = |is_needed: bool, key, field| {
            names(key, field).map(|names| if is_needed { names } else { Names::new() })
        };
        let has_numbers = matches!(id_mapping, IdMapping::Attributes);
        let needs_sid = !has_numbers || preset == Preset::Ad;
        Ok(Self {
            preset,
            id_mapping,
            id_offset: keys.id_offset,
            lowercase_names: keys.lowercase_names.or(preset == Preset::Ad)?,
            inactive_limit: keys.inactive_limit,
            password_hashes: keys.password_hashes,
            marks: Marks::new(keys, &attributes)?,
            netgroups: NetgroupSchema::new(&attributes)?,
            tables: tables::lists(keys)?,
            primary_group: names_if(needs_sid, attributes.primary_group, Field::PrimaryGroup)?,
            name: names(attributes.name, Field::Name)?,
            uid: names_if(has_numbers, attributes.uid, Field::Uid)?,
            gid: names_if(has_numbers, attributes.gid, Field::Gid)?,
            gecos: names(attributes.gecos, Field::Gecos)?,
            home: names(attributes.home, Field::Home)?,
            shell: names(attributes.shell, Field::Shell)?,
            ssh_keys: names(attributes.ssh_keys, Field::SshKeys)?,
            group_name: names(attributes.group_name, Field::GroupName)?,
            group_gid: names_if(has_numbers, attributes.group_gid, Field::GroupGid)?,
            sid: names_if(needs_sid, attributes.sid, Field::Sid)?,
            id: names(attributes.id, Field::Id)?,
            email: names(attributes.email, Field::Email)?,
            member_names: names(attributes.member_names, Field::MemberNames)?,
            member_dns: names(attributes.member_dns, Field::MemberDns)?,
        })
    }

    /// AD has no class for POSIX users, so having a uid stands in for one.
    pub fn user_filter(&self) -> String {
        let filter = self.preset.user_filter();
        if self.preset != Preset::Ad || self.uid.is_empty() {
            return filter.into();
        }
        let has_uid = String::from_iter(self.uid.iter().map(|name| format!("({name}=*)")));
        format!("(&{filter}(|{has_uid}))")
    }

    /// All that passwd, shadow and the keys need, so that users are read once.
    pub fn user_attributes(&self) -> Vec<&str> {
        let ids = [&self.name, &self.uid, &self.gid, &self.sid, &self.id];
        let details = [
            &self.gecos,
            &self.home,
            &self.shell,
            &self.ssh_keys,
            &self.email,
            &self.primary_group,
        ];
        let names = ids.into_iter().chain(details).flatten();
        let mut names: Vec<&str> = names.map(String::as_str).collect();
        names.extend(identity::further_attributes(&self.id));
        names.extend(self.marks.attributes());
        // These also tell what kind of entry it is.
        names.extend([ad::ACCOUNT_CONTROL, authentik::ACTIVE]);
        if self.inactive_limit {
            names.extend(password::LIMIT);
        }
        if self.password_hashes {
            password::attributes().for_each(|name| names.push(name));
        }
        once_each(names)
    }

    pub fn group_attributes(&self) -> Vec<&str> {
        let names = [
            &self.group_name,
            &self.group_gid,
            &self.sid,
            &self.id,
            &self.member_names,
            &self.member_dns,
        ];
        let mut names: Vec<&str> = names.into_iter().flatten().map(String::as_str).collect();
        names.extend(identity::further_attributes(&self.id));
        names.push(match self.preset {
            Preset::Ad => ad::GROUP_TYPE,
            _ => authentik::CLASS,
        });
        names.push(google::ADMIN_CREATED);
        once_each(names)
    }

    /// Its ids are those of its attributes, if those are read at all.
    pub fn user(&self, entry: &Entry) -> RawUser {
        let keys = self.ssh_keys.iter().flat_map(|name| entry.texts(name));
        let (origin, handle) = whereabouts(entry);
        let (home, shell) = (entry.single(&self.home), self.shell(entry));
        RawUser {
            handle: Some(handle),
            stable_id: identity::read(entry, &self.id),
            email: entry.single(&self.email).into(),
            uid: RawId::parse(&entry.single(&self.uid)),
            gid: RawId::parse(&entry.single(&self.gid)),
            gecos: entry.single(&self.gecos).into(),
            // Only a value with stray bytes is not borrowed.
            strays: Strays {
                in_home: matches!(home, Cow::Owned(_)),
                in_shell: matches!(shell, Cow::Owned(_)),
            },
            home: home.into(),
            shell: shell.into(),
            keys: keys.map(String::from).collect(),
            alternatives: self.user_alternatives(entry),
            passwords: if self.password_hashes {
                password::read(entry)
            } else {
                Vec::new()
            },
            ..RawUser::new(origin, self.spell(entry.single(&self.name)).into())
        }
    }

    /// Of several values, one that keeps the user out holds, and otherwise the lowest.
    fn shell<'e>(&self, entry: &'e Entry) -> Cow<'e, str> {
        let is_usable = |shell: &str| !bars_login(shell) && AbsolutePath::new(shell).is_ok();
        let of_attribute = |name: &String| {
            let shells = entry.texts(name).filter(|it| !it.is_empty());
            shells.min_by(|a, b| (is_usable(a), a).cmp(&(is_usable(b), b)))
        };
        self.shell.iter().find_map(of_attribute).unwrap_or_default()
    }

    /// `handle_of` gives that of a member's DN.
    pub fn group(&self, entry: &Entry, handle_of: impl FnMut(&str) -> Handle) -> RawGroup {
        let members = members::read(entry, &self.member_names, &self.member_dns, handle_of);
        let (origin, handle) = whereabouts(entry);
        RawGroup {
            may_grant: true,
            stable_id: identity::read(entry, &self.id),
            origin,
            handle: Some(handle),
            name: self.spell(entry.single(&self.group_name)).into(),
            gid: RawId::parse(&entry.single(&self.group_gid)),
            alternatives: self.alternatives(entry, &self.group_name, &self.group_gid),
            members,
        }
    }

    pub fn member_dn_attributes(&self) -> &[String] {
        &self.member_dns
    }

    pub fn each_member_dn(&self, group: &Entry, mut visit: impl FnMut(&str)) {
        let attributes = self.member_names.iter().chain(&self.member_dns);
        for value in attributes
            .flat_map(|it| group.values(it))
            .filter(|it| it.contains(&b'='))
        {
            visit(dn::without_unique_id(&text::decoded(value)));
        }
    }

    fn alternatives(&self, entry: &Entry, name: &[String], id: &[String]) -> Vec<Alternative> {
        let mut all = Vec::new();
        let ids = self.id.iter().flat_map(|it| entry.values(it));
        if ids.count() > 1 {
            all.extend((identity::all(entry, &self.id).skip(1)).map(Alternative::StableId));
        }
        if !entry.has_several(&[name, id]) {
            return all;
        }
        let names = entry.first_and_others(name).1.into_iter();
        all.extend(names.map(|it| Alternative::Name(self.spell(it).into())));
        all.extend(self.other_numbers(entry, id).map(Alternative::Id));
        all
    }

    fn user_alternatives(&self, entry: &Entry) -> Vec<Alternative> {
        let others = |names| entry.first_and_others(names).1.into_iter().map(Into::into);
        let mut all = self.alternatives(entry, &self.name, &self.uid);
        if !entry.has_several(&[&self.gid, &self.home, &self.gecos]) {
            return all;
        }
        all.extend((self.other_numbers(entry, &self.gid)).map(Alternative::PrimaryGid));
        all.extend(others(&self.home).map(Alternative::Home));
        all.extend(others(&self.gecos).map(Alternative::Gecos));
        all
    }

    fn other_numbers(&self, entry: &Entry, names: &[String]) -> impl Iterator<Item = u32> {
        let others = entry.first_and_others(names).1.into_iter();
        others.filter_map(|it| super::idmap::shift(RawId::parse(&it), self.id_offset).number())
    }

    pub fn sid(&self, entry: &Entry) -> Option<Sid> {
        let value = self.sid.iter().find_map(|name| entry.values(name).min());
        value.map(Sid::parse)
    }

    fn spell<'n>(&self, name: Cow<'n, str>) -> Cow<'n, str> {
        if self.lowercase_names {
            name.to_lowercase().into()
        } else {
            name
        }
    }
}

/// They share their text where it is the same.
fn whereabouts(entry: &Entry) -> (Origin, Handle) {
    let handle = dn::handle(&entry.dn);
    let dn = if *handle.0 == entry.dn {
        handle.0.clone()
    } else {
        entry.dn.as_str().into()
    };
    (Origin::Named(dn), handle)
}

/// Some servers send an attribute as often as it is asked for.
fn once_each(mut names: Vec<&str>) -> Vec<&str> {
    names.sort_unstable_by_key(|name| name.to_ascii_lowercase());
    names.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
    names
}
