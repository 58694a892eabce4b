//! What SUP does otherwise than nsscache under any settings: the rows of the table in
//! docs/guides/migration.md, by their titles.

use std::path::Path;
use std::sync::Arc;

use sup_config::Place;

use super::maps::Maps;
use crate::option::Opt;
use crate::translation::{Translation, Weight};

enum When {
    Always,
    Source(&'static str),
    Map(&'static str),
    NoMap(&'static str),
}

#[rustfmt::skip]
const DIFFERENCES: [(&str, When, &str); 16] = [
    ("Refused records", When::Always,
        "are left out, such as those with a local name or an id below 1000. `sync --dry-run` lists them, \
         and [accounts] min_id admits lower ids"),
    ("Ids", When::Always, "stay with their first holder, by the ledger. Back it up with `sup-builder ids export`"),
    ("Ended accounts", When::Always, "are parked, with no shell, keys or groups, if they are disabled, expired or past their inactive limit"),
    ("Shells and homes", When::Always, "get a default if they are missing, and no override replaces nologin or false"),
    // A colon would shift the home and the shell.
    ("Gecos", When::Always, "has a space for each colon or line break"),
    ("Several values", When::Source("ldap"), "of one attribute give the one in the DN, or in the ledger, before the first"),
    // Such a number may be somebody else's uid.
    ("SCIM uids", When::Source("scim"), "never come from id, externalId or employeeNumber"),
    ("Members", When::Map("group"), "are only the users whom SUP has read and admitted, each looked up by name, DN or id"),
    ("Unlisted users", When::NoMap("passwd"),
        "are still read, and are in SUP's own cache. Keep `sup` off the passwd line of nsswitch.conf"),
    // PAM refuses a user who has none.
    ("Shadow entries", When::Map("shadow"), "exist for every user, with the hash of anybody who has one"),
    ("Ageing", When::Map("shadow"),
        "comes only with a hash. After a last change of 0 no password works, and an inactive limit of 0 counts"),
    ("Text maps", When::Always, "are sorted, and a group's password is x"),
    ("Automount maps", When::Map("automount"),
        "keep the master map's options, and get nosuid and nodev. What could give root is left out, unless [target.text] automount_allow has it"),
    // nsscache's incremental update misses leavers, and one map's success hides another's failure.
    ("Updates", When::Always, "write all maps or none, and stop at a partial answer, a missing base of users or groups, or a large loss"),
    ("The command", When::Always, "has a lock of its own, and writes to standard error"),
    ("Values in the file", When::Always, "mean what they say: false is off, and a relative path starts at the file's folder"),
];

pub fn remark(file: &Arc<Path>, maps: &Maps, source: &str, out: &mut Translation) {
    for (title, when, text) in DIFFERENCES {
        let applies = match when {
            When::Always => true,
            When::Source(name) => name == source,
            When::Map(name) => maps.get(name).is_some(),
            When::NoMap(name) => maps.get(name).is_none(),
        };
        if applies {
            let subject = Opt::new(title, "", &Place::new(file, None));
            out.remark(Weight::Difference, &subject, text);
        }
    }
}
