//! The ways in which SUP differs from SSSD. Each is a row of the table in the guide, and a remark
//! ends with the name of its row.

use std::path::Path;
use std::sync::Arc;

use sup_config::Place;

use crate::option::Opt;
use crate::translation::{Translation, Weight};

#[derive(Clone, Copy)]
pub struct Difference(&'static str);

macro_rules! rows {
    ($($name:ident = $title:literal,)*) => {
        $(pub const $name: Difference = Difference($title);)*
        #[cfg(test)]
        const TITLES: &[&str] = &[$($title),*];
    };
}

rows! {
    PASSWORDS = "Passwords",
    SSH_KEYS = "SSH keys",
    // Leaving such a rule out would let everybody in, so the output lets nobody in.
    OTHER_RULES = "Other access rules",
    PARKED = "Parked users",
    // The server's check of the password used to stop these people, and an SSH key passes it by.
    DISABLED = "Disabled accounts",
    // A filter is judged once, at the sync, so it follows neither the clock nor each node.
    LOCKOUTS = "Lockouts and hours",
    HOSTS = "Hosts and services",
    // Names that differ only in case count as one, and sssd.conf holds no NetBIOS name.
    LISTS = "Names in lists",
    SUDO = "Sudo rules",
    // Packages take the low ids.
    LOW_IDS = "Low ids",
    MAPPED_IDS = "Mapped ids",
    REFUSED = "Refused records",
    LOOKUPS = "Lookups",
    QUALIFIED_NAMES = "Qualified names",
    // An empty shell means /bin/sh, and only the password `x` makes PAM read the expiry.
    EMPTY_FIELDS = "Empty fields",
    SEVERAL_VALUES = "Several values",
    HOMES = "Home templates",
    SHELLS = "Barring shells",
    MEMBERS = "Members",
    // SSSD's answer depends on what its cache holds. SUP's must be the same on every node.
    NESTING = "Nesting",
    // `id` and `[access]` both read a group's members, so they cannot disagree as in SSSD.
    PRIVATE_GROUPS = "Private groups",
    OVERRIDES = "Overrides",
    DOMAINS = "Domains",
    SERVERS = "Servers and binds",
    CERTIFICATES = "Certificates",
    SEARCHES = "Searches",
    AUTOMOUNT = "Automount maps",
    OTHER_SERVICES = "Other services",
}

/// These depend on the directory's entries and on no option, so any file may meet them.
#[rustfmt::skip]
const USUAL: [(Difference, &str); 9] = [
    (SSH_KEYS, "the SSH keys in the directory count, whether or not SSSD served them"),
    (PARKED, "whoever is disabled, expired or fails an access filter gets the shell nologin, and is in no group but their primary one"),
    (DISABLED, "a disabled or expired account is parked, whether or not SSSD checked that"),
    (REFUSED, "an unsafe or duplicate record, or one that clashes with a local account, is refused. `sync --dry-run` lists them"),
    (LOOKUPS, "a name resolves only as SUP spells it, and `getent passwd` lists everyone"),
    (SEVERAL_VALUES, "of an attribute's several values SSSD takes the first. SUP prefers the one in the DN, and then the one that it had"),
    (MEMBERS, "a group lists only users who exist, and also those whom memberUid names by DN or in another case, which can let them in"),
    (OVERRIDES, "overrides from sss_override or an ID view are not read"),
    (SEARCHES, "a sync reads the whole directory and follows no referral. A size limit or a missing base of users or groups fails it"),
];

pub fn note_the_usual(file: &Arc<Path>, out: &mut Translation) {
    for (difference, text) in USUAL {
        let place = Place::new(file, None);
        out.add(Weight::Difference, &place, "", difference.cite(text));
    }
}

impl Difference {
    /// The option is carried over, but not to the letter.
    pub fn note(self, about: &Opt, text: &str, out: &mut Translation) {
        out.remark(Weight::Difference, about, self.cite(text));
    }

    /// The option is not carried over.
    pub fn gap(self, about: &Opt, text: &str, out: &mut Translation) {
        out.remark(Weight::Gap, about, self.cite(text));
    }

    /// A rule about people is not carried over, so everybody resolves and nobody gets in.
    pub fn close(self, rule: &Opt, text: &str, out: &mut Translation) {
        let text = format!("{text}. To let people in, name their groups in [access] login");
        out.remark(Weight::AccessGap, rule, self.cite(&text));
        out.set("access.others", "resolve", rule);
    }

    fn cite(self, text: &str) -> String {
        format!("{text} (see \"{}\")", self.0)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_guides_table_has_exactly_these_rows() {
        let guide = include_str!("../../../../docs/guides/from-sssd.md");
        let (_, table) = guide.split_once("\n## Differences").unwrap();
        let rows = table.lines().filter_map(|it| it.strip_prefix("| "));
        let titles = rows.skip(1).filter_map(|it| it.split(" |").next());
        assert_eq!(titles.collect::<Vec<_>>(), super::TITLES);
    }
}
