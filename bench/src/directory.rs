//! The population in a real slapd, and the unit D: the time that `ldapsearch` takes to dump it.

use std::fs::File;
use std::ops::Deref;
use std::process::Command;
use std::sync::OnceLock;

use sup_tests::ldap::{BASE, Slapd};

use crate::population::{Population, User};
use crate::usage::Usage;
use crate::{ldif, report};

const SETTINGS: &str = "sizelimit unlimited\nindex objectClass,entryCSN,entryUUID eq";
const FILTER: &str = "(|(objectClass=posixAccount)(objectClass=posixGroup))";
const ATTRIBUTES: &str =
    "uid cn uidNumber gidNumber gecos homeDirectory loginShell sshPublicKey entryUUID memberUid";

pub struct Directory(Slapd);

impl Deref for Directory {
    type Target = Slapd;

    fn deref(&self) -> &Slapd {
        &self.0
    }
}

impl Directory {
    pub fn serve(population: &Population) -> Self {
        let setup = Slapd::setup().database(SETTINGS).with_change_marker();
        let setup = setup.database("syncprov-sessionlog 10000");
        Self(setup.ldif(&ldif::with_keys(population)).start())
    }

    pub fn dump(&self) -> Usage {
        let mut search = Command::new("ldapsearch");
        search
            .env("LDAPNOINIT", "1")
            .args(["-x", "-LLL", "-H", &self.uri(), "-b", BASE])
            .args(["-E", "pr=500/noprompt", FILTER])
            .args(ATTRIBUTES.split(' '));
        let discard = |it: &mut Command| _ = it.stdout(File::create("/dev/null").unwrap());
        Usage::of(&search, discard).0
    }

    pub fn set_shell(&self, user: &User, shell: &str) {
        self.change(user, &format!("replace: loginShell\nloginShell: {shell}"));
    }

    pub fn disable(&self, user: &User) {
        let class = "add: objectClass\nobjectClass: shadowAccount";
        self.change(
            user,
            &format!("{class}\n-\nadd: shadowExpire\nshadowExpire: 1"),
        );
    }

    fn change(&self, user: &User, lines: &str) {
        let dn = format!("uid={},ou=people,{BASE}", user.name);
        self.modify(&format!("dn: {dn}\nchangetype: modify\n{lines}\n"));
    }
}

/// D in seconds, which it also prints. `dump` is called only for the first suite that asks.
pub fn unit(dump: impl Fn() -> Usage) -> f64 {
    static SAMPLES: OnceLock<Vec<f64>> = OnceLock::new();
    let samples = SAMPLES.get_or_init(|| Vec::from_iter((0..5).map(|_| dump().seconds)));
    println!("D is {}.\n", report::spread(samples));
    report::median(samples.clone())
}
