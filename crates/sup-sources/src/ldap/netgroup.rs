//! `nisNetgroup` entries, which are the same in every directory that has them.

use sup_config::ConfigError;
use sup_model::origin::Origin;
use sup_model::records::RawNetgroup;
use sup_net::ldap::Entry;

use super::keys::AttributeKeys;

pub struct NetgroupSchema {
    name: Vec<String>,
    triples: Vec<String>,
    nested: Vec<String>,
}

impl NetgroupSchema {
    pub fn new(keys: &AttributeKeys) -> Result<Self, ConfigError> {
        Ok(Self {
            name: keys.netgroup_name.or(vec!["cn"])?,
            triples: keys.netgroup_triples.or(vec!["nisNetgroupTriple"])?,
            nested: keys.netgroup_members.or(vec!["memberNisNetgroup"])?,
        })
    }

    pub fn attributes(&self) -> Vec<&str> {
        let names = [&self.name, &self.triples, &self.nested];
        names.into_iter().flatten().map(String::as_str).collect()
    }

    pub fn read(&self, entry: &Entry) -> RawNetgroup {
        let all = |names: &[String]| {
            let texts = names.iter().flat_map(|name| entry.texts(name));
            texts.map(String::from).collect()
        };
        RawNetgroup {
            origin: Origin::Named(entry.dn.as_str().into()),
            name: entry.single(&self.name).into(),
            triples: all(&self.triples),
            netgroups: all(&self.nested),
        }
    }
}
