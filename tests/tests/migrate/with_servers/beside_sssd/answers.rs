//! What a host says of its people, whichever program is behind its nsswitch.conf.

use std::collections::{BTreeMap, BTreeSet};

use sup_tests::host::Host;

/// The names and ids to look up.
#[derive(Default)]
pub struct Questions {
    pub users: BTreeSet<String>,
    pub groups: BTreeSet<String>,
}

pub struct Backend {
    nss: &'static str,
    pam: &'static str,
}

pub const SSSD: Backend = Backend {
    nss: "sss",
    pam: "pam_sss.so",
};
pub const SUP: Backend = Backend {
    nss: "sup",
    pam: "pam_unix.so",
};

/// Somebody logs in if PAM lets them and their shell runs a command.
const ASK: &str = r#"
xargs -d '\n' getent -s "$1" passwd </run/users | sort -u | while IFS=: read -r name _ uid gid gecos home shell; do
    if ! pamtester sshd "$name" acct_mgmt; then login=refused
    elif "${shell:-/bin/sh}" -c true; then login=yes
    else login=no-shell
    fi </dev/null >/dev/null 2>&1
    printf 'user\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n' "$name" "$uid" "$gid" "$gecos" "$home" "$shell" "$(id -G "$name")" $login
done
xargs -d '\n' getent -s "$1" group </run/groups | sed 's/^/group:/' | tr : '\t'
"#;

/// Whose it is, and which part of their entry.
pub type Topic = (String, &'static str);
pub type Answers = BTreeMap<Topic, String>;

impl Backend {
    pub fn answers(&self, host: &Host, questions: &Questions) -> Answers {
        let Self { nss, pam } = self;
        let lines =
            |keys: &BTreeSet<String>| String::from_iter(keys.iter().map(|it| it.clone() + "\n"));
        let maps = ["passwd", "group", "shadow"].map(|map| format!("{map}: files {nss}\n"));
        host.write("/etc/nsswitch.conf", maps.concat() + "hosts: files\n")
            .write("/etc/pam.d/sshd", format!("account required {pam}\n"))
            .write("/run/users", lines(&questions.users))
            .write("/run/groups", lines(&questions.groups));
        let output = host.run("sh", &["-c", ASK, "sh", nss]).succeeds().stdout;
        host.write("/etc/nsswitch.conf", "hosts: files\n");

        let mut answers = Answers::new();
        for line in output.lines() {
            let fields = Vec::from_iter(line.split('\t'));
            let (name, parts) = match fields[..] {
                ["user", name, uid, gid, gecos, home, shell, gids, login] => (
                    name.to_owned(),
                    vec![
                        ("uid", uid.into()),
                        ("gid", gid.into()),
                        ("gecos", gecos.into()),
                        ("home", home.into()),
                        ("shell", shell.into()),
                        ("groups", sorted(gids, ' ')),
                        ("login", login.into()),
                    ],
                ),
                ["group", name, _, gid, members] => (
                    format!("%{name}"),
                    vec![("gid", gid.into()), ("members", sorted(members, ','))],
                ),
                _ => panic!("cannot read {line:?}"),
            };
            answers.extend((parts.into_iter()).map(|(part, it)| ((name.clone(), part), it)));
        }
        answers
    }
}

fn sorted(list: &str, separator: char) -> String {
    Vec::from_iter(BTreeSet::from_iter(list.split(separator))).join(",")
}

impl Questions {
    /// Each name that an entry has.
    pub fn about(ldif: &str) -> Self {
        let values = |keys: [&str; 3]| {
            let pairs = ldif.lines().filter_map(|line| line.split_once(": "));
            let values = pairs.filter(|(key, _)| keys.contains(key));
            values.map(|(_, value)| value.into()).collect()
        };
        Self {
            users: values(["uid", "uidNumber", "sAMAccountName"]),
            groups: values(["cn", "gidNumber", "sAMAccountName"]),
        }
    }

    /// And all that SUP has made of them. SSSD does not list what it knows.
    pub fn add_sups(&mut self, host: &Host) {
        for (map, keys) in [("passwd", &mut self.users), ("group", &mut self.groups)] {
            for line in host.run("getent", &["-s", "sup", map]).stdout.lines() {
                keys.extend(line.split(':').step_by(2).take(2).map(String::from));
            }
        }
    }
}
