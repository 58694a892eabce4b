//! The directory's sudo rules, on a node that gets them in a snapshot.

mod several_sources;
pub mod table;
mod upkeep;

use std::fs;

use sup_tests::debian::Package;
use sup_tests::host::{Host, Layer};
use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Outcome, Publisher, Site};

const RULES: &str = "/etc/sudoers.d/50-sup-rules";

/// It lets anybody in, so that only the rules refuse, and leaves a mark if it is asked for a password.
const PAM: &str = "auth optional pam_exec.so quiet /usr/bin/touch /tmp/asked\n\
    auth required pam_permit.so\naccount required pam_permit.so\nsession required pam_permit.so\n";

/// `ask USER ARGUMENTS` prints sudo's verdict.
const ASK: &str = r#"ask() {
    user=$1; shift; rm -f /tmp/asked
    if TWO=2 EDITOR=true setsid -w setpriv --reuid "$user" --regid "$(id -g "$user")" --init-groups sudo -k "$@" </dev/null >&2
    then if [ -e /tmp/asked ]; then echo asks; else echo free; fi
    else echo no; fi
}
"#;

fn role(name: &str) -> Entry {
    let entry = Entry::new(&format!("cn={name},ou=sudoers"), &["sudoRole"]);
    entry.with("cn", name).with("sudoHost", "ALL")
}

/// With sudo's own schema, except that an order need not be whole.
fn directory(entries: impl IntoIterator<Item = Entry>) -> Slapd {
    let schema = fs::read_to_string(Package::fetch("sudo-ldap").file("schema.OpenLDAP")).unwrap();
    let schema = (schema.replace("integer", "caseExact")).replace("121.1.27", "121.1.15");
    let setup = Slapd::setup()
        .rfc2307bis()
        .with_change_marker()
        .global(&schema);
    setup
        .entries([Entry::unit("sudoers")])
        .entries(entries)
        .start()
}

fn publisher(slapd: &Slapd) -> Publisher {
    let site = Site::of_ldap(&slapd.uri());
    site.configure(&format!(
        "source.sudoers_base = 'ou=sudoers,{BASE}'\nnode.sudo_rules = true"
    ));
    Publisher::new(site)
}

fn node(layer: &Layer, publisher: &Publisher) -> Host {
    let host = Host::new(layer);
    host.write(
        "/etc/sup/sup.toml",
        publisher.source("file:///run/www/", ""),
    )
    .write("/etc/pam.d/sudo", PAM);
    host
}

/// Has the node apply what the publisher reads now.
#[track_caller]
fn deliver(publisher: &Publisher, node: &Host, command: &str) -> Outcome {
    publisher.sync().succeeds();
    node.write("/run/www/sup.snapshot", publisher.snapshot())
        .builder(&[command])
}

/// Each question is a user and the arguments of sudo.
fn verdicts(host: &Host, questions: impl IntoIterator<Item: AsRef<str>>) -> Outcome {
    let questions = questions
        .into_iter()
        .map(|it| format!("ask {}\n", it.as_ref()));
    host.sh(&format!("{ASK}{}", String::from_iter(questions)))
        .succeeds()
}
