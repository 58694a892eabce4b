//! A host that people log in to, with its real sshd, PAM and sudo.

mod automount;
mod check;
mod compromised_account;
mod doctor;
mod explain;
mod full_disks;
mod homes;
mod hung_homes;
mod key_files;
mod key_revocation;
mod labels;
mod layouts;
mod locks;
mod log;
mod logind;
mod logins;
mod old_systems;
mod order;
mod pam;
mod passwords;
mod pasted_keys;
mod revocation;
mod setup;
mod sshd_command_line;
mod subids;
mod sudo;
pub mod sudo_rules;
mod upgrade;
mod watch;
mod without_root;

use std::collections::BTreeSet;

use sup_tests::Outcome;
use sup_tests::host::{Host, Layer};

const PEOPLE: [(&str, u32); 3] = [("amara", 61001), ("boris", 61002), ("chiyo", 61003)];
const ACCESS: &str = "[access]\nlogin = ['cluster']\nsudo = ['wardens']\n";
pub const EVERYTHING: &str = "homes = true\nssh_keys = true\nsudo = true";
const IN_FILES: &str = "ssh_keys = true\nssh_keys_method = 'file'";
const SUDOERS: &str = "/etc/sudoers.d/sup";
const DROP_IN: &str = "/etc/ssh/sshd_config.d/50-sup.conf";
const NSSWITCH: &str = "/etc/nsswitch.conf";
const REFUSED: i32 = 255;

pub trait Cluster {
    /// amara has sudo, boris has login, and chiyo has no grant. Each has a key.
    fn populate(&self, node: &str) -> &Self;
    fn people(&self, names: &[&str]) -> &Self;
    fn grant(&self, login: &str, sudo: &str) -> &Self;
    fn switch(&self, node: &str) -> &Self;
    fn set_up(&self) -> &Self;
}

impl Cluster for Host {
    fn populate(&self, node: &str) -> &Self {
        let keys = PEOPLE.map(|(name, _)| format!("{name}:{}\n", self.key_of(name)));
        self.use_files_source().map("sshkey", keys.concat());
        self.people(&PEOPLE.map(|(name, _)| name))
            .grant("boris", "amara")
            .switch(node)
    }

    fn people(&self, names: &[&str]) -> &Self {
        let people = PEOPLE.iter().filter(|(name, _)| names.contains(name));
        let lines =
            people.map(|(name, uid)| format!("{name}:x:{uid}:62000::/home/{name}:/bin/sh\n"));
        self.map("passwd", String::from_iter(lines))
    }

    fn grant(&self, login: &str, sudo: &str) -> &Self {
        self.map(
            "group",
            format!("people:x:62000:\ncluster:x:62001:{login}\nwardens:x:62002:{sudo}\n"),
        )
    }

    fn switch(&self, node: &str) -> &Self {
        self.configure(&format!("{ACCESS}[node]\n{node}\n"))
    }

    #[track_caller]
    fn set_up(&self) -> &Self {
        self.builder(&["setup"]).succeeds().has_no_complaint();
        self
    }
}

pub fn host(node: &str) -> Host {
    let host = Host::new(&Layer::LOGIN);
    host.populate(node);
    host
}

/// Makes `publisher` one, and gives a host that reads what `deliver` brings it.
pub fn node_of(publisher: &Host) -> Host {
    let keygen = publisher.sh("mkdir /run/www; sup-builder keygen /etc/sup/signing-key");
    let (key, url) = (keygen.succeeds().stdout, "url = 'file:///run/www/'");
    publisher.write(
        "/etc/sup/sup.d/snapshot.toml",
        format!("[target.snapshot]\n{url}\nsigning_key_file = '/etc/sup/signing-key'"),
    );
    let node = Host::new(&Layer::LOGIN);
    node.write(
        "/etc/sup/sup.toml",
        format!(
            "[source]\ntype = 'snapshot'\n{url}\npublic_keys = ['{}']",
            key.trim()
        ),
    );
    node
}

pub fn deliver<'a>(publisher: &Host, node: &'a Host) -> &'a Host {
    const SNAPSHOT: &str = "/run/www/sup.snapshot";
    node.copy_in(&publisher.path(SNAPSHOT), SNAPSHOT)
}

/// A sync fails for these people alone, and so does `status`. With none, all is well.
#[track_caller]
fn sync_leaves_unrevoked(host: &Host, names: &[&str]) -> Outcome {
    let is_well = names.is_empty();
    let sync = host.sync().exits(if is_well { 0 } else { 4 });
    let status = host.builder(&["status", "--json"]);
    let status = status.exits((!is_well).into()).json();
    let named = status["unrevoked"].as_array().unwrap().iter();
    let named = BTreeSet::from_iter(named.map(|it| it["user"].as_str().unwrap()));
    assert_eq!(Vec::from_iter(named), names, "{sync}");
    sync
}

/// Puts a shell script ahead of the real program.
pub fn replace_program(host: &Host, name: &str, script: &str) {
    let path = format!("/usr/local/sbin/{name}");
    host.write(&path, format!("#!/bin/sh\n{script}\n"));
    host.run("chmod", &["755", &path]).succeeds();
}
