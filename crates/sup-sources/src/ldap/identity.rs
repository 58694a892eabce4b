//! What a directory knows an entry by for life.

use std::borrow::Cow;

use sup_model::records::StableId;
use sup_net::ldap::{Entry, dn};

use super::vendors::authentik;

const ENTRY_UUID: &str = "entryUUID";

/// One order for all schemas, so that a change of `schema` changes nobody's identity. 389 DS has
/// `nsUniqueId` on every replica, but `entryUUID` only where a plug-in has filled it in.
pub const ATTRIBUTES: &[&str] = &["objectGUID", "ipaUniqueID", "nsUniqueId", ENTRY_UUID];

/// What must be asked for besides `names`.
pub fn further_attributes(names: &[String]) -> Option<&'static str> {
    let has_entry_uuid = names.iter().any(|name| is_entry_uuid(name));
    has_entry_uuid.then_some(authentik::ID)
}

/// From the first of `names` that the entry has.
pub fn read(entry: &Entry, names: &[String]) -> Option<StableId> {
    all(entry, names).next()
}

pub fn all(entry: &Entry, names: &[String]) -> impl Iterator<Item = StableId> {
    names.iter().flat_map(move |name| {
        let of_authentik = is_entry_uuid(name).then(|| authentik::id(entry)).flatten();
        let own = entry.values(name).map(move |value| as_text(name, value));
        let texts = of_authentik.into_iter().chain(own);
        texts.filter_map(move |text| StableId::spell(&text, || issuer(entry, name)))
    })
}

fn is_entry_uuid(name: &str) -> bool {
    name.eq_ignore_ascii_case(ENTRY_UUID)
}

fn as_text<'v>(name: &str, value: &'v [u8]) -> Cow<'v, str> {
    match (<[u8; 16]>::try_from(value), str::from_utf8(value)) {
        (Ok(guid), _) if name.to_ascii_lowercase().ends_with("guid") => {
            as_windows_does(guid).into()
        }
        (_, Ok(text)) if !text.contains(char::is_control) => text.into(),
        _ => hex(value).into(),
    }
}

/// The first three fields are stored little-endian.
fn as_windows_does(mut guid: [u8; 16]) -> String {
    let fields = [0..4, 4..6, 6..8, 8..10, 10..16];
    for field in &fields[..3] {
        guid[field.clone()].reverse();
    }
    fields.map(|field| hex(&guid[field])).join("-")
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    (digits.filter_map(|digit| char::from_digit(digit.into(), 16))).collect()
}

/// Named by the directory's domain, which all replicas share and no move of the entry changes.
fn issuer(entry: &Entry, attribute: &str) -> String {
    let dn = dn::handle(&entry.dn).0;
    let is_in_domain = |part: &&str| part.starts_with("dc=") || part.starts_with("o=");
    let domain = Vec::from_iter(dn.split(',').filter(is_in_domain)).join(",");
    format!("ldap:///{domain}?{}", attribute.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    const UUID: &str = "3f2504e0-4f89-41d3-9a0c-0305e82c3301";
    const HASH: &str = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";

    fn id_of(names: &[&str], attributes: &[(&str, &[u8])]) -> Option<String> {
        let mut entry = Entry::default();
        entry.dn = "cn=ada,ou=people,DC=Example,dc=org".into();
        (attributes.iter()).for_each(|&(name, value)| entry.extend(name, [value].into_iter()));
        let names = Vec::from_iter(names.iter().map(|&name| name.to_owned()));
        read(&entry, &names).map(|id| id.0.into())
    }

    #[test]
    fn an_object_guid_is_spelled_as_in_windows_and_comes_first() {
        let guid = b"\xe0\x04\x25\x3f\x89\x4f\xd3\x41\x9a\x0c\x03\x05\xe8\x2c\x33\x01";
        let entry = [("entryUUID", HASH.as_bytes()), ("objectGUID", guid)];
        assert_eq!(id_of(ATTRIBUTES, &entry).unwrap(), UUID);
    }

    #[test]
    fn uid_counts_only_where_authentik_made_it_up() {
        let (hash, active) = (("uid", HASH.as_bytes()), ("ak-active", &b"TRUE"[..]));
        let group = ("objectClass", &b"goauthentik.io/ldap/group"[..]);
        assert_eq!(id_of(ATTRIBUTES, &[hash, active]).unwrap(), HASH);
        assert_eq!(id_of(ATTRIBUTES, &[hash, group]).unwrap(), HASH);
        assert_eq!(id_of(ATTRIBUTES, &[hash]), None);
        assert_eq!(id_of(ATTRIBUTES, &[("uid", b"ada"), active]), None);
        assert_eq!(id_of(&[], &[hash, active]), None);
    }

    #[test]
    fn a_staff_number_is_prefixed_with_the_domain() {
        let id = id_of(&["employeeNumber"], &[("employeeNumber", b"17")]);
        assert_eq!(id.unwrap(), "ldap:///dc=example,dc=org?employeenumber#17");
    }
}
