//! One slapd with awkward entries, and nsscache.conf files that point at it.

use std::collections::BTreeMap;
use std::fs;

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Certificate, ssh_key};

use super::Trial;
use super::answers::{ANY, Known};

pub const HASH: &str = "$6$salt$0123456789abcdef";
const PASSWORD: &str = "pass#word; 'x'=y";

const SETTINGS: &str = "\
    attributetype ( 1.3.6.1.4.1.7165.2.1.20 NAME 'sambaSID' SYNTAX 1.3.6.1.4.1.1466.115.121.1.26 )\n\
    sizelimit unlimited";

/// What a case changes.
const USUAL: &str = "\
    source = ldap\nmaps = passwd, group, shadow\nldap_uri = {uri}\nldap_retry_max = 1\n\
    ldap_base = ou=people,{base}\nldap_filter = (objectClass=posixAccount)\n\
    [group]\nldap_base = ou=groups,{base}\nldap_filter = (objectClass=posixGroup)\n\
    [netgroup]\nldap_base = ou=netgroups,{base}\nldap_filter = (objectClass=nisNetgroup)\n\
    files_cache_filename_suffix =\n[DEFAULT]\n";

pub const KNOWN: [Known; 22] = [
    (ANY, "low", "Refused records"),
    (ANY, "toor", "Refused records"),
    (ANY, "daemon", "Refused records"),
    (ANY, "twin1", "Refused records"),
    (ANY, "twin2", "Refused records"),
    ("group", "sudo", "Refused records"),
    (ANY, "expired", "Ended accounts"),
    ("passwd", "noshell", "Shells and homes"),
    ("passwd", "barred", "Shells and homes"),
    ("passwd", "colon", "Gecos"),
    ("passwd", "broken", "Gecos"),
    (ANY, "alias", "Several values"),
    (ANY, "twouid", "Several values"),
    ("group", "untidy", "Members"),
    ("group", "bycn", "Members"),
    ("shadow", "hashless", "Ageing"),
    ("shadow", "reset", "Ageing"),
    ("shadow", "undated", "Ageing"),
    ("shadow", "minus", "Ageing"),
    ("shadow", "locked", "Ageing"),
    (ANY, "nograce", "Ended accounts"),
    ("shadow", "grace", "Ageing"),
];

fn dn(user: &str) -> String {
    format!("uid={user},ou=people,{BASE}")
}

fn user(name: &str, uid: u32) -> Entry {
    (Entry::user(name, uid).with("loginShell", "/bin/sh"))
        .with("sambaSID", format!("S-1-5-21-1-2-3-{}", uid + 40_000))
        .with("displayName", format!("{name}_{uid}"))
}

/// `ageing` is the last change, min, max, warning and inactive, as in shadow(5).
fn aged(name: &str, uid: u32, ageing: &str) -> Entry {
    let classes = [
        "account",
        "posixAccount",
        "shadowAccount",
        "extensibleObject",
    ];
    let entry = (user(name, uid).with_all("objectClass", classes))
        .with("userPassword", format!("{{CRYPT}}{HASH}"));
    let fields = ["LastChange", "Min", "Max", "Warning", "Inactive"]
        .iter()
        .zip(ageing.split(':'));
    let fields = fields.filter(|(_, days)| !days.is_empty());
    fields.fold(entry, |entry, (field, days)| {
        entry.with(&format!("shadow{field}"), days)
    })
}

fn group(name: &str, gid: u32) -> Entry {
    Entry::group(name, gid)
        .with_all("objectClass", ["posixGroup", "extensibleObject"])
        .with("sambaSID", format!("S-1-5-21-1-2-3-{}", gid + 40_000))
}

fn users() -> Vec<Entry> {
    let mut noshell = user("noshell", 20_010);
    noshell.attributes.retain(|(name, _)| name != "loginShell");
    vec![
        aged("ann", 20_001, "19000:1:99999:7:")
            .with("gecos", "Ann Lee,Room 4,,")
            .with("host", "login")
            .with("sshPublicKey", ssh_key(1)),
        aged("bob", 20_002, "19000:0:99999:0:")
            .with("shadowExpire", "40000")
            .with("loginShell", "/bin/bash")
            .with("host", "login"),
        user("cy", 20_003)
            .with("cn", "Çağla Øre")
            .with("homeDirectory", "/srv/a b/cy"),
        user("Mixed.Case-1", 20_004).with("userPassword", "{SSHA}c2FsdGVk"),
        user("mail@example.org", 20_005).with("userPassword", format!("{{crypt}}{HASH}")),
        user("big", 2_000_000_000),
        user("dee", 20_006)
            .with("cn", "Dee Roe")
            .at("cn=Dee Roe,ou=people"),
        user("guest", 20_007).at("uid=guest,ou=guests,ou=people"),
        noshell,
        user("colon", 20_011).with("gecos", "Room 1:left"),
        user("broken", 20_012).with("gecos", "two\nlines"),
        user("twouid", 20_016).with_all("uid", ["alias", "twouid"]),
        user("twocn", 20_013).with_all("cn", ["Zed", "Abe"]),
        aged("expired", 20_014, "").with("shadowExpire", "15000"),
        user("barred", 20_015).with("loginShell", "/bin/false"),
        aged("reset", 20_020, "0::0:0:"),
        aged("nomax", 20_021, "15000:0:0:0:"),
        aged("undated", 20_022, "::90::"),
        aged("minus", 20_023, "-1:-1:-1:-1:-1"),
        aged("due", 20_024, "15000:1:90:7:"),
        aged("nograce", 20_025, "15000::90::0"),
        aged("grace", 20_026, "15000::30000::7"),
        aged("hashless", 20_027, "15000::90::").with("userPassword", "{SSHA}c2FsdGVk"),
        aged("locked", 20_028, "15000::::").with("userPassword", format!("{{CRYPT}}!{HASH}")),
        user("low", 37),
        user("toor", 0),
        user("daemon", 20_030),
        user("twin1", 20_031),
        user("twin2", 20_031),
    ]
}

fn groups() -> Vec<Entry> {
    let of_group = |name: &str| format!("cn={name},ou=groups,{BASE}");
    vec![
        group("people", 30_000),
        // Each schema has another idea of its members.
        group("lab", 30_001)
            .with_all("memberUid", ["bob", "ann", "guest"])
            .with_all("member", [dn("cy"), dn("ann")])
            .with_all("uniqueMember", [dn("big"), dn("Mixed.Case-1")]),
        group("Lab Two", 30_002)
            .with_all("memberUid", ["mail@example.org", "Mixed.Case-1", "expired"]),
        group("untidy", 30_003).with_all("memberUid", ["ANN", "bob", "www-data", "nobody-at-all"]),
        group("outer", 30_004).with_all("member", [of_group("lab"), dn("bob")]),
        group("bycn", 30_005).with("member", format!("cn=Dee Roe,ou=people,{BASE}")),
        group("named", 30_006)
            .with("uid", "by-uid")
            .with("displayName", "unused"),
        group("R&D", 30_007).with("memberUid", "cy"),
        group("sudo", 30_008).with("memberUid", "ann"),
        group("deep", 30_009)
            .with("memberUid", "ann")
            .at("cn=deep,ou=old,ou=groups"),
    ]
}

pub struct Directory {
    slapd: Slapd,
    authority: Certificate,
    certificate: Certificate,
}

impl Directory {
    pub fn start() -> Self {
        let authority = Certificate::authority();
        let certificate = authority.issue("IP:127.0.0.1");
        let units = [
            Entry::unit("guests").at("ou=guests,ou=people"),
            Entry::unit("old").at("ou=old,ou=groups"),
            Entry::unit("netgroups"),
            Entry::unit("many"),
        ];
        let netgroup = |name: &str| {
            Entry::new(&format!("cn={name},ou=netgroups"), &["nisNetgroup"]).with("cn", name)
        };
        let others = [
            netgroup("nodes").with_all("nisNetgroupTriple", ["(n1,,)", "(n2,-,)"]),
            netgroup("all").with("memberNisNetgroup", "nodes"),
            (Entry::new("cn=reader", &["person"]).with("cn", "reader"))
                .with("sn", "reader")
                .with("userPassword", PASSWORD),
        ];
        // More than a page of either program.
        let many =
            (0..1001).map(|n| user(&format!("u{n}"), 100_000 + n).at(&format!("uid=u{n},ou=many")));
        let slapd = (Slapd::setup().global(SETTINGS).tls(&certificate))
            .entries(units)
            .entries(
                users()
                    .into_iter()
                    .chain(groups())
                    .chain(others)
                    .chain(many),
            )
            .start();
        Self {
            slapd,
            authority,
            certificate,
        }
    }

    fn fill_in(&self, text: &str) -> String {
        let socket = self.slapd.socket_uri().replace("%2F", "/");
        [
            ("{uri}", self.slapd.uri()),
            ("{tls_uri}", self.slapd.tls_uri()),
            ("{port}", self.slapd.address().port().to_string()),
            ("{socket}", socket),
            ("{base}", BASE.into()),
            ("{password}", PASSWORD.into()),
            ("{ca}", self.authority.path().display().to_string()),
            ("{own}", self.certificate.path().display().to_string()),
        ]
        .iter()
        .fold(text.into(), |text, (mark, value)| text.replace(mark, value))
    }

    /// `changes` are lines of an nsscache.conf, laid over the usual ones. `-NAME` takes an option
    /// out, `ldap.conf LINE` adds to that file, and `$NAME VALUE` sets a variable.
    pub fn trial(&self, changes: &str) -> Trial {
        let text = self.fill_in(&format!("{USUAL}{changes}"));
        let mut sections = BTreeMap::<&str, BTreeMap<&str, &str>>::new();
        let (mut section, mut ldap_conf, mut variables) = ("[DEFAULT]", String::new(), Vec::new());
        for line in text.lines() {
            let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
            let options = sections.entry(section).or_default();
            match name.split_at(1) {
                ("[", _) => section = name,
                ("$", variable) => variables.push((variable, rest)),
                ("-", option) => _ = options.remove(option),
                _ if name == "ldap.conf" => ldap_conf += &format!("{rest}\n"),
                _ => _ = options.insert(name, line),
            }
        }
        let mut lines = Vec::new();
        for (section, options) in sections {
            lines.extend(Some(section).filter(|it| *it != "[DEFAULT]"));
            lines.extend(options.into_values());
        }
        // In a line of the file, `~` starts an indented one.
        let options = lines.join("\n").replace('~', "\n    ") + "\n";
        Trial::of(&options, PASSWORD, |site, mut command| {
            let folder = site.path("cas").display().to_string();
            site.write("ldap.conf", ldap_conf.replace("{ca_dir}", &folder));
            site.write("cas/site.pem", fs::read(self.authority.path()).unwrap());
            site.write(
                "nsscache.conf",
                site.read("nsscache.conf").replace("{ca_dir}", &folder),
            );
            command.env("LDAPCONF", site.path("ldap.conf"));
            command.envs(variables.iter().copied());
            command
        })
    }
}
