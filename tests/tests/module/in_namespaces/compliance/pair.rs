//! Two hosts with the same people: one has them in /etc, the other syncs them with sup-builder.
//! The second is asked in both orders of nsswitch.conf, which must never differ.

use sup_tests::{Outcome, PrivateEtc, Probe, Run, Site};

/// Root is the only local account, so that nothing clashes.
const LOCAL: [(&str, &str); 3] = [
    ("passwd", "root:x:0:0:root:/root:/bin/sh\n"),
    ("group", "root:x:0:\n"),
    ("shadow", "root:*:::::::\n"),
];

pub struct Pair {
    files: Site,
    sup: Site,
    maps: [String; 3],
}

impl Pair {
    /// Awkward people, in the form and order that SUP gives them. Each of 300 more is in `crowd`.
    pub fn standard() -> Self {
        let long_gecos = "g".repeat(2000);
        let mut passwd = format!(
            "Carol.Case:x:2003:3000:Carol,Room 1,555-0100,,:/home/Carol.Case:/bin/zsh\n\
             alice:x:2001:3000:Alice Ames:/home/alice:/bin/bash\n\
             bob:x:2002:3999::/home/with space:/bin/sh\n\
             dan@example.org:x:2147483648:3001:{long_gecos}:/home/dan:/bin/sh\n\
             host$:x:4294967294:4294967294:Machine:/:/usr/sbin/nologin\n"
        );
        let crowd = Vec::from_iter((5000..5300).map(|uid| format!("u{uid}")));
        for name in &crowd {
            passwd += &format!("{name}:x:{}:3000::/home/{name}:/bin/sh\n", &name[1..]);
        }
        passwd += "zoë:x:2004:3000:Zoë 山田:/home/zoë:/bin/sh\n";

        let mut group = format!(
            "Domain Users:x:3000:\n\
             admins:x:3001:Carol.Case,alice,dan@example.org\n\
             crowd:x:3002:{}\n",
            crowd.join(",")
        );
        // More than `id` and glibc first make room for.
        group.extend((4000..4100).map(|gid| format!("p{gid}:x:{gid}:alice,zoë\n")));
        group += "top:x:4294967294:alice\n";

        let shadow = passwd.lines().map(|line| {
            let name = line.split(':').next().unwrap();
            let expiry = if name == "bob" { "99999" } else { "" };
            format!("{name}:*::::::{expiry}:\n")
        });
        Self::new(&passwd, &group, &String::from_iter(shadow))
    }

    pub fn new(passwd: &str, group: &str, shadow: &str) -> Self {
        let pair = Self {
            files: Site::new(),
            sup: Site::new(),
            maps: [passwd, group, shadow].map(String::from),
        };
        for ((name, _), map) in LOCAL.iter().zip(&pair.maps) {
            pair.sup.map(name, map);
        }
        let [_, sup, _] = pair.hosts();
        sup.builder(&["sync"]).run().succeeds();
        pair
    }

    /// One field of every line of passwd, group or shadow.
    pub fn keys(&self, map: &str, field: usize) -> impl Iterator<Item = &str> {
        let index = LOCAL.iter().position(|(name, _)| *name == map).unwrap();
        let lines = self.maps[index].lines();
        lines.map(move |line| line.split(':').nth(field).unwrap())
    }

    fn hosts(&self) -> [PrivateEtc<'_>; 3] {
        let mut files = PrivateEtc::new(&self.files).services("files");
        let mut sup = PrivateEtc::new(&self.sup).services("files sup");
        for ((name, local), map) in LOCAL.iter().zip(&self.maps) {
            files = files.file(name, format!("{local}{map}"));
            sup = sup.file(name, local);
        }
        let first = "sed -i -E 's/^(passwd|group):/& sup_first/' /etc/nsswitch.conf";
        [files, sup.clone(), sup.setup(first)]
    }

    /// What a command does with `files`, and with SUP.
    pub fn run(&self, words: &[&str]) -> [Outcome; 2] {
        let run = |host: PrivateEtc| host.command(words[0]).args(&words[1..]).run();
        let [files, sup, first] = self.hosts().map(run);
        assert_same(&first, &sup, words);
        [files, sup]
    }

    /// Runs a command on both hosts, and returns the outcome that they share.
    #[track_caller]
    pub fn agree(&self, words: &[&str]) -> Outcome {
        let [files, sup] = self.run(words);
        assert_same(&sup, &files, words);
        sup
    }

    pub fn probes(&self) -> Probes {
        let [files, sup, mut first] = self.hosts().map(|host| host.probe());
        first.get_busy(0);
        Probes { files, sup, first }
    }
}

#[track_caller]
fn assert_same(one: &Outcome, other: &Outcome, words: &[&str]) {
    assert_eq!(
        (one.status, &one.stdout, &one.stderr),
        (other.status, &other.stdout, &other.stderr),
        "{words:?}"
    );
}

pub struct Probes {
    files: Probe,
    sup: Probe,
    first: Probe,
}

impl Probes {
    /// Asks both, and returns the answer that they share.
    #[track_caller]
    pub fn agree(&mut self, command: impl AsRef<[u8]>) -> String {
        let answer = self.files.ask(&command);
        self.sup.expect(&command, &answer);
        self.first.expect(&command, &answer);
        answer
    }

    #[track_caller]
    pub fn differ(&mut self, command: &str, files: &str, sup: &str) -> &mut Self {
        self.files.expect(command, files);
        self.sup.expect(command, sup);
        self.first.expect(command, sup);
        self
    }
}
