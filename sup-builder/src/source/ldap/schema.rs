//! Which attributes hold what, and how an entry becomes a record.

use super::dn;
use super::entry::Entry;
use crate::config::{ConfigError, Section};
use crate::source::{Member, Origin, RawGroup, RawId, RawUser};

/// Attributes that are tried in turn; for keys, all are read.
type Names = Vec<String>;

const EXPIRY: &str = "shadowExpire";
const MEMBER_NAMES: &str = "memberUid";
const MEMBER_DNS: [&str; 2] = ["member", "uniqueMember"];

pub struct Schema {
    pub user_filter: &'static str,
    pub group_filter: &'static str,
    name: Names,
    uid: Names,
    gid: Names,
    gecos: Names,
    home: Names,
    shell: Names,
    ssh_keys: Names,
    group_name: Names,
    group_gid: Names,
}

impl Schema {
    pub fn read(source: &Section<'_>) -> Result<Self, ConfigError> {
        source.choice("schema", &[("rfc2307", ()), ("rfc2307bis", ())])?;
        #[rustfmt::skip]
        let keys = ["name", "uid", "gid", "gecos", "home", "shell", "ssh_keys", "group_name", "group_gid"];
        let section = source.section("attributes", &keys)?;
        let names = |key, preset: &[&str]| {
            let preset = || preset.iter().map(|&name| name.into()).collect();
            section.get(key).map(|names| names.unwrap_or_else(preset))
        };
        Ok(Self {
            user_filter: "(objectClass=posixAccount)",
            group_filter: "(|(objectClass=posixGroup)(objectClass=groupOfNames)\
                           (objectClass=groupOfUniqueNames)(objectClass=groupOfMembers))",
            name: names("name", &["uid"])?,
            uid: names("uid", &["uidNumber"])?,
            gid: names("gid", &["gidNumber"])?,
            gecos: names("gecos", &["gecos", "cn"])?,
            home: names("home", &["homeDirectory"])?,
            shell: names("shell", &["loginShell"])?,
            ssh_keys: names("ssh_keys", &["sshPublicKey"])?,
            group_name: names("group_name", &["cn"])?,
            group_gid: names("group_gid", &["gidNumber"])?,
        })
    }

    /// All that passwd, shadow and the keys need, so that users are read once.
    pub fn user_attributes(&self) -> Vec<&str> {
        let identity = [&self.name, &self.uid, &self.gid];
        let details = [&self.gecos, &self.home, &self.shell, &self.ssh_keys];
        let names = identity.into_iter().chain(details).flatten();
        names.map(String::as_str).chain([EXPIRY]).collect()
    }

    pub fn group_attributes(&self) -> Vec<&str> {
        let names = self.group_name.iter().chain(&self.group_gid);
        (names
            .map(String::as_str)
            .chain(MEMBER_DNS)
            .chain([MEMBER_NAMES]))
        .collect()
    }

    pub fn user(&self, entry: Entry) -> RawUser {
        let keys = self.ssh_keys.iter().flat_map(|name| entry.texts(name));
        let mut user = RawUser {
            handle: Some(dn::handle(&entry.dn)),
            uid: RawId::parse(&entry.single(&self.uid)),
            gid: RawId::parse(&entry.single(&self.gid)),
            gecos: entry.single(&self.gecos),
            home: entry.single(&self.home),
            shell: entry.single(&self.shell),
            keys: keys.collect(),
            ..RawUser::new(origin(&entry), entry.single(&self.name))
        };
        for days in entry.texts(EXPIRY) {
            user.expire(&days, || Origin::Named(EXPIRY.into()));
        }
        user
    }

    pub fn group(&self, entry: Entry) -> RawGroup {
        let names = entry
            .texts(MEMBER_NAMES)
            .map(|name| Member::Name(name.into()));
        let dns = MEMBER_DNS
            .iter()
            .flat_map(|attribute| entry.texts(attribute));
        let dns = dns.map(|member| Member::Handle(dn::handle(dn::without_unique_id(&member))));
        RawGroup {
            origin: origin(&entry),
            handle: Some(dn::handle(&entry.dn)),
            name: entry.single(&self.group_name),
            gid: RawId::parse(&entry.single(&self.group_gid)),
            members: names.chain(dns).collect(),
        }
    }
}

fn origin(entry: &Entry) -> Origin {
    Origin::Named(entry.dn.as_str().into())
}
