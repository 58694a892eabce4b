//! Directory entries, for either server.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::BASE;

#[derive(Clone)]
pub struct Entry {
    pub dn: String,
    pub attributes: Vec<(String, Vec<Vec<u8>>)>,
}

impl Entry {
    /// `place` is the DN without [`BASE`].
    pub fn new(place: &str, classes: &[&str]) -> Self {
        let (dn, attributes) = (format!("{place},{BASE}"), Vec::new());
        Self { dn, attributes }.with_all("objectClass", classes)
    }

    pub fn unit(name: &str) -> Self {
        Self::new(&format!("ou={name}"), &["organizationalUnit"]).with("ou", name)
    }

    /// An RFC 2307 account under `ou=people`, with the primary gid 30000.
    pub fn user(name: &str, uid: u32) -> Self {
        let classes = ["account", "posixAccount", "extensibleObject"];
        Self::new(&format!("uid={name},ou=people"), &classes)
            .with("uid", name)
            .with("cn", name)
            .with("uidNumber", uid.to_string())
            .with("gidNumber", "30000")
            .with("homeDirectory", format!("/home/{name}"))
    }

    /// A group under `ou=groups` with no members yet.
    pub fn group(name: &str, gid: u32) -> Self {
        Self::new(&format!("cn={name},ou=groups"), &["posixGroup"])
            .with("cn", name)
            .with("gidNumber", gid.to_string())
    }

    /// Moves it to another place under [`BASE`].
    pub fn at(mut self, place: &str) -> Self {
        self.dn = format!("{place},{BASE}");
        self
    }

    /// Sets an attribute, in place of any values that it had.
    pub fn with(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.with_all(name, [value])
    }

    pub fn with_all(mut self, name: &str, values: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let values = values.into_iter().map(|value| value.as_ref().to_vec());
        self.attributes.retain(|(other, _)| other != name);
        self.attributes.push((name.into(), values.collect()));
        self
    }

    /// Everything is in base64, so that any bytes can be a value.
    pub fn ldif(&self) -> String {
        let line = |name, value: &[u8]| format!("{name}:: {}\n", BASE64_STANDARD.encode(value));
        let mut ldif = line("dn", self.dn.as_bytes());
        for (name, values) in &self.attributes {
            ldif.extend(values.iter().map(|value| line(name, value)));
        }
        ldif + "\n"
    }
}

/// `user0`, `user1` and so on, with uids from 100000.
pub fn numbered_users(count: u32) -> Vec<Entry> {
    Vec::from_iter((0..count).map(|n| Entry::user(&format!("user{n}"), 100_000 + n)))
}
