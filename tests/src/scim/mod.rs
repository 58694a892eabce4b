//! SCIM servers to sync from: a real scim2-server, and stand-ins for providers and for faults.

mod real;
mod receiver;
mod stand_in;

use serde_json::{Value, json};

pub use real::Scim2Server;
pub use receiver::{Pusher, Receiver};
pub use stand_in::{Members, Paging, StandIn, list};

use crate::{Run, Site};

pub const TOKEN: &str = "t0ken-of-the-tests";
pub const POSIX_USER: &str = "urn:example:params:scim:schemas:extension:posix:2.0:User";
pub const POSIX_GROUP: &str = "urn:example:params:scim:schemas:extension:posix:2.0:Group";

/// Its id is `id-<name>`.
pub fn user(name: &str, uid: u32) -> Value {
    json!({
        "id": format!("id-{name}"),
        "userName": format!("{name}@example.org"),
        "active": true,
        POSIX_USER: { "uidNumber": uid },
    })
}

/// `user0`, `user1` and so on.
pub fn numbered_users(count: u32) -> Vec<Value> {
    Vec::from_iter((0..count).map(|number| user(&format!("user{number}"), 20_000 + number)))
}

/// `members` are the names of users or groups. With none, the attribute is left out.
pub fn group(name: &str, gid: u32, members: &[impl AsRef<str>]) -> Value {
    let mut group = json!({
        "id": format!("id-{name}"),
        "displayName": name,
        POSIX_GROUP: { "gidNumber": gid },
    });
    if !members.is_empty() {
        let ids = members.iter().map(|name| format!("id-{}", name.as_ref()));
        group["members"] = ids.map(|id| json!({ "value": id })).collect();
    }
    group
}

impl Site {
    /// A site with [`TOKEN`], the POSIX attributes and no other key than a short `retry_delay`.
    pub fn of_scim(url: &str) -> Self {
        Self::new().pointed_at_scim(url)
    }

    /// The same, with a cache from an earlier run that holds only the user `earlier`.
    pub fn of_scim_with_cache(url: &str) -> Self {
        let site = Self::new();
        site.map("passwd", "earlier:x:19999:19999::/home/earlier:/bin/sh\n");
        site.sync().succeeds();
        site.pointed_at_scim(url)
    }

    /// Changes the source, and keeps cache and ledger.
    pub fn pointed_at_scim(self, url: &str) -> Self {
        let source = format!(
            "[source]\ntype = 'scim'\nurl = '{url}'\ntoken_file = 'token'\nretry_delay = '1ms'\n\
             [source.attributes]\n\
             uid = '{POSIX_USER}/uidNumber'\ngid = '{POSIX_USER}/gidNumber'\n\
             home = '{POSIX_USER}/home'\nshell = '{POSIX_USER}/shell'\n\
             ssh_keys = '{POSIX_USER}/sshKeys'\ngroup_gid = '{POSIX_GROUP}/gidNumber'\n"
        );
        self.write("sup.toml", source)
            .write("token", format!("{TOKEN}\n"));
        self
    }

    /// How many users glibc lists.
    pub fn user_count(&self) -> usize {
        self.getent(&["passwd"]).stdout.lines().count()
    }

    /// The members of a group, as `getent` prints them.
    #[track_caller]
    pub fn members_of(&self, group: &str) -> String {
        let line = self
            .builder(&["show", "group", group])
            .run()
            .succeeds()
            .stdout;
        line.trim_end().rsplit(':').next().unwrap().into()
    }
}
