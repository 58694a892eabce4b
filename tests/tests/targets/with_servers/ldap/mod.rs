//! `[target.ldap]` against a real slapd.

mod accounts;
mod faults;
mod groups;
mod leftovers;
mod locks;
mod overlap;
mod ownership;
mod renames;
mod sssd;
mod waldur;

use sup_tests::ldap::{ADMIN, ADMIN_PASSWORD, BASE, Entry, Slapd, SlapdSetup};
use sup_tests::{Outcome, Run, Site};

const ANN: &str = "ann:x:20001:20001:Ann Example:/home/ann:/bin/bash\n";
const BO: &str = "bo:x:20002:20002:Bo Example:/home/bo:/bin/sh\n";
const CY: &str = "cy:x:20003:20003::/home/cy:/bin/sh\n";
const CLUSTER: &str = "cn=alpha,dc=example,dc=org";

/// A site with a `files` source, and the server that it writes to.
struct Rig {
    slapd: Slapd,
    site: Site,
}

impl Rig {
    fn new() -> Self {
        Self::holding([])
    }

    fn holding(entries: impl IntoIterator<Item = Entry>) -> Self {
        Self::on(Slapd::setup(), entries)
    }

    fn on(setup: SlapdSetup, entries: impl IntoIterator<Item = Entry>) -> Self {
        let setup = setup.entries([Entry::unit("projects")]).entries(entries);
        let (slapd, site) = (setup.start(), Site::new());
        let target = format!(
            "accounts.personal_groups = true\n[target.ldap]\nuri = '{}'\nbase = '{BASE}'\n\
             bind_dn = '{ADMIN}'\nbind_password_file = 'password'\n",
            slapd.uri()
        );
        site.write("sup.d/ldap.toml", target)
            .write("password", ADMIN_PASSWORD);
        site.map("passwd", [ANN, BO].concat())
            .map("group", "climate:x:30001:ann,bo\n");
        Self { slapd, site }
    }

    /// Keys of `[target.ldap]`, and any tables after them.
    fn configure(&self, keys: &str) -> &Self {
        self.site.configure(&format!("[target.ldap]\n{keys}"));
        self
    }

    fn passwd(&self, lines: &[&str]) -> &Self {
        self.site.map("passwd", lines.concat());
        self
    }

    fn group(&self, lines: &str) -> &Self {
        self.site.map("group", lines);
        self
    }

    /// A sync whose changes the dry run before it has foretold, and that leaves nothing to the next.
    #[track_caller]
    fn sync(&self) -> Outcome {
        let changes = |arguments: &[&str]| {
            let targets = self.site.builder(arguments).run().succeeds().json()["targets"].take();
            targets.as_array().unwrap().last().unwrap()["changes"].clone()
        };
        let before = self.slapd.writes();
        let foretold = changes(&["sync", "--dry-run", "--json"]);
        assert_eq!(self.slapd.writes(), before, "the dry run wrote");
        let outcome = self.site.sync().succeeds();
        let (foretold, after) = (foretold.as_array().unwrap(), self.slapd.writes());
        assert_eq!(after - before, foretold.len(), "{foretold:#?} {outcome}");
        for change in foretold.iter().take(20) {
            assert!(
                outcome.stdout.contains(change.as_str().unwrap()),
                "{change} {outcome}"
            );
        }
        assert_eq!(changes(&["sync", "--json"]), serde_json::json!([]));
        assert_eq!(self.slapd.writes(), after, "the second run wrote");
        outcome
    }

    /// Those of all entries that match, sorted.
    fn values(&self, filter: &str, attribute: &str) -> Vec<String> {
        let (ldif, prefix) = (
            self.slapd.search(filter, &[attribute]),
            format!("{attribute}:"),
        );
        let values = ldif.lines().filter_map(|line| line.strip_prefix(&prefix));
        let mut values = Vec::from_iter(values.map(|it| it.trim_start().to_owned()));
        values.sort();
        values
    }

    fn members(&self, group: &str) -> Vec<String> {
        self.values(&format!("(cn={group})"), "memberUid")
    }

    fn is_locked(&self, user: &str) -> bool {
        let filter = format!("(uid={user})");
        let [shell, expiry] = ["loginShell", "shadowExpire"].map(|it| self.values(&filter, it));
        assert_eq!(
            shell == ["/usr/sbin/nologin"],
            expiry == ["1"],
            "{shell:?} {expiry:?}"
        );
        expiry == ["1"]
    }

    fn edit(&self, place: &str, change: &str) {
        self.slapd.modify(&format!(
            "dn: {place},{BASE}\nchangetype: modify\n{change}\n"
        ));
    }

    /// Every line with its entry's DN, sorted.
    fn dump(&self, filter: &str) -> Vec<String> {
        let ldif = self.slapd.search(filter, &["*"]);
        let mut lines = Vec::from_iter(ldif.split("\n\n").flat_map(|entry| {
            let dn = entry.lines().next().unwrap_or_default();
            entry.lines().map(move |line| format!("{dn} {line}"))
        }));
        lines.sort();
        lines
    }
}

/// An account that an operator has made.
fn person(name: &str, uid: u32) -> Entry {
    let classes = ["inetOrgPerson", "posixAccount"];
    (Entry::user(name, uid).with_all("objectClass", classes))
        .with("sn", name)
        .with("gidNumber", uid.to_string())
        .with("loginShell", "/bin/zsh")
        .with("mail", format!("{name}@example.org"))
}

fn project(name: &str, gid: u32) -> Entry {
    Entry::group(name, gid).at(&format!("cn={name},ou=projects"))
}

fn cluster(members: &[&str]) -> Entry {
    (Entry::new("cn=alpha", &["groupOfNames"]).with("cn", "alpha")).with_all("member", members)
}

fn project_dn(name: &str) -> String {
    format!("cn={name},ou=projects,{BASE}")
}
