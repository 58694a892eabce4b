//! Which attributes a full read need not ask a server for.
//!
//! SUP asks every directory for the marks and ids of all kinds of directory. slapd looks each name
//! that it does not know up again for every attribute of every entry, which doubles its work.
//! A mark that is not read lets somebody in, so a name is left out only where slapd cannot send it.

use foldhash::HashSet;
use sup_io::text::lossy;
use sup_net::ldap::{Connection, Entry, Fault, Server};

use super::account_status;
use super::marker::{SUBSCHEMA, ask};
use super::vendors::google;

/// Only slapd has it. Other servers keep attributes that their schemas lack, or have huge schemas.
const CONFIG_CONTEXT: &str = "configContext";
const TYPES: &str = "attributeTypes";
/// slapd lists the settings of each module that it has loaded. This is one of its own database.
const OWN_DATABASE: &str = "olcDbMaxSize";
/// And these are of the proxies, rewriters and scripts, which send attributes that it does not list.
const GO_BETWEENS: [&str; 4] = ["olcDbURI", "olcRwmMap", "olcDbSocketPath", "olcPerlModule"];

/// The names of all attribute types, in lower case. `None` if they are not known for certain.
#[derive(Default)]
pub struct Subschema(Option<HashSet<String>>);

impl Subschema {
    /// After the marker, which then moves if an entry gets an attribute of a later schema.
    pub async fn read(connection: &mut Connection, server: &Server) -> Result<Self, Fault> {
        // Limits that are set for a small directory must not fail a read for the schema's sake.
        if server.max_reply_size.bytes() < 16 << 20 || server.quota.check_records(10_000).is_err() {
            return Ok(Self::default());
        }
        let root = ask(connection, "", &[CONFIG_CONTEXT, SUBSCHEMA]).await?;
        let root = root.filter(|it| it.values(CONFIG_CONTEXT).next().is_some());
        let Some(dn) = root.as_ref().and_then(|it| it.texts(SUBSCHEMA).next()) else {
            return Ok(Self::default());
        };
        let entry = ask(connection, &dn, &[TYPES]).await?;
        // It is no part of the records.
        connection.renew_quotas();
        Ok(Self::of(&entry.unwrap_or_default()))
    }

    /// Whatever is in quotes counts as a name. One too many is only asked for in vain.
    fn of(entry: &Entry) -> Self {
        let quoted = (entry.values(TYPES)).flat_map(|it| it.split(|&byte| byte == b'\''));
        let words = quoted.filter(|it| !it.contains(&b' '));
        let names = HashSet::from_iter(words.map(|it| lossy(it).to_ascii_lowercase()));
        let has = |name: &str| names.contains(&name.to_ascii_lowercase());
        let is_complete = has(OWN_DATABASE) && !GO_BETWEENS.into_iter().any(has);
        Self(is_complete.then_some(names))
    }

    pub fn trim(&self, attributes: &mut Vec<&str>) {
        // To ask for none is to ask for all.
        if !attributes.iter().all(|it| self.lacks(it)) {
            attributes.retain(|it| !self.lacks(it));
        }
    }

    fn lacks(&self, attribute: &str) -> bool {
        let is_unlisted = |names: &HashSet<_>| !names.contains(&attribute.to_ascii_lowercase());
        is_guess(attribute) && self.0.as_ref().is_some_and(is_unlisted)
    }
}

/// Another name may be an OID, have options, or be one of the few that slapd hides.
fn is_guess(attribute: &str) -> bool {
    const OTHERS: [&str; 5] = [
        "objectGUID",
        "ipaUniqueID",
        "nsUniqueId",
        "nsSshPublicKey",
        google::ADMIN_CREATED,
    ];
    (account_status::usual_marks().chain(OTHERS)).any(|it| it == attribute)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(names: &[&str]) -> Subschema {
        let types = names
            .iter()
            .map(|it| format!("( 1.2 NAME {it} DESC 'it's one' )"));
        let (types, mut entry) = (Vec::from_iter(types), Entry::default());
        entry.extend(TYPES, types.iter().map(String::as_bytes));
        Subschema::of(&entry)
    }

    #[test]
    fn only_a_guess_that_no_type_is_named_for_is_left_out() {
        let schema = listing(&["'olcDbMaxSize'", "( 'locked' 'NSACCOUNTLOCK' )"]);
        assert!(schema.lacks("sambaAcctFlags"));
        for name in [
            "nsAccountLock",
            "entryCSN",
            "entryExpireTimestamp",
            "2.5.4.3",
        ] {
            assert!(!schema.lacks(name), "{name}");
        }
    }

    #[test]
    fn nothing_is_left_out_where_the_list_may_be_short() {
        for names in [&[][..], &["'cn'"], &["'olcDbMaxSize'", "'olcDbURI'"]] {
            assert!(!listing(names).lacks("sambaAcctFlags"), "{names:?}");
        }
    }
}
