//! The people as a publisher meets them, and the way in which each kind of source fails.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};
use sup_tests::Site;
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::ldap::{Entry, Slapd};
use sup_tests::scim::Receiver;

use super::people::{LOGIN_GROUP, PRIMARY_GID, Person, SUDO_GROUP};

const GROUPS: [(&str, u32); 2] = [LOGIN_GROUP, SUDO_GROUP];
const MAPS: [&str; 4] = ["passwd", "group", "shadow", "sshkey"];
const POSIX: &str = "urn:ietf:params:scim:schemas:extension:posix:2.0";

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Maps,
    Ldap,
    Pushes,
}

/// Gives the key that a person uses, if any.
pub type KeyOf<'a> = &'a dyn Fn(&Person) -> Option<String>;

pub trait Source {
    /// `changed` is the place of the one who differs from the last call, or `None` for everybody.
    fn show(&mut self, people: &[Person], changed: Option<usize>, key_of: KeyOf<'_>, site: &Site);

    /// Strikes just after a change, and tells how.
    fn fail(&mut self, site: &Site, rng: &mut Rng) -> String;
}

pub fn start(kind: Kind) -> (Box<dyn Source>, Site) {
    match kind {
        Kind::Maps => {
            let replies = Arc::<Mutex<BTreeMap<String, Reply>>>::default();
            let served = replies.clone();
            let server = ScriptedHttp::start(move |it| served.lock().unwrap()[&it.path].clone());
            let urls = MAPS.map(|map| format!("{map}_url = '{}/{map}'\n", server.url()));
            let site = Site::new();
            let source = format!("[source]\ntype = 'http'\nretries = 0\n{}", urls.concat());
            site.write("sup.toml", source);
            let maps = Maps {
                texts: Default::default(),
                replies,
                _server: server,
            };
            (Box::new(maps), site)
        }
        Kind::Ldap => {
            let slapd = Slapd::setup().with_change_marker().start();
            let site = Site::of_ldap(&slapd.uri());
            (Box::new(Ldap(slapd)), site)
        }
        Kind::Pushes => {
            let site = Site::for_pushes();
            let pushes = Pushes {
                receiver: Some(site.serve(&[])),
                ids: BTreeMap::new(),
            };
            (Box::new(pushes), site)
        }
    }
}

fn members<'a>(people: &'a [Person], group: (&'a str, u32)) -> impl Iterator<Item = &'a str> {
    let members = people
        .iter()
        .filter(move |it| it.is_present && it.is_in(group));
    members.map(|it| it.name)
}

struct Maps {
    texts: [String; MAPS.len()],
    replies: Arc<Mutex<BTreeMap<String, Reply>>>,
    _server: ScriptedHttp,
}

impl Source for Maps {
    fn show(&mut self, people: &[Person], _: Option<usize>, key_of: KeyOf<'_>, _: &Site) {
        let [mut passwd, mut group, mut shadow, mut keys] = [const { String::new() }; 4];
        for it in people.iter().filter(|it| it.is_present) {
            let (name, uid, home) = (it.name, it.uid, it.home());
            passwd += &format!("{name}:x:{uid}:{PRIMARY_GID}::{home}:/bin/sh\n");
            shadow += &format!("{name}:*::::::{}:\n", u8::from(it.is_ended));
            keys.extend(key_of(it).map(|key| format!("{name}:{key}\n")));
        }
        for (name, gid) in GROUPS {
            let members = Vec::from_iter(members(people, (name, gid))).join(",");
            group += &format!("{name}:x:{gid}:{members}\n");
        }
        self.texts = [passwd, group, shadow, keys];
        let replies = MAPS.iter().zip(&self.texts);
        let replies = replies.map(|(map, text)| (format!("/{map}"), Reply::ok(&**text)));
        *self.replies.lock().unwrap() = replies.collect();
    }

    fn fail(&mut self, _: &Site, rng: &mut Rng) -> String {
        let map = rng.usize(..MAPS.len());
        let text = &self.texts[map];
        let (how, reply) = match rng.u8(..4) {
            0 => ("an error text".into(), Reply::ok("Service unavailable\n")),
            1 => (
                "cut before its length".into(),
                Reply::ok(&**text).cut_short(),
            ),
            _ => {
                let kept = &text[..text.len() - rng.usize(2..9)];
                (format!("cut to {kept:?}"), Reply::ok(kept).without_length())
            }
        };
        let path = format!("/{}", MAPS[map]);
        self.replies.lock().unwrap().insert(path, reply);
        format!("{} is {how}", MAPS[map])
    }
}

struct Ldap(Slapd);

impl Source for Ldap {
    fn show(&mut self, people: &[Person], changed: Option<usize>, key_of: KeyOf<'_>, _: &Site) {
        let mut ldif = String::new();
        let is_due = |place| changed.is_none_or(|it| it == place);
        for (_, it) in people.iter().enumerate().filter(|it| is_due(it.0)) {
            let entry = Entry::user(it.name, it.uid)
                .with("gidNumber", PRIMARY_GID.to_string())
                .with("loginShell", "/bin/sh")
                .with_all("shadowExpire", it.is_ended.then_some("1"))
                .with_all("sshPublicKey", key_of(it));
            if !self
                .0
                .search(&format!("(uid={})", it.name), &["1.1"])
                .is_empty()
            {
                self.0.delete(&entry);
            }
            ldif.extend(it.is_present.then(|| entry.ldif()));
        }
        for (name, gid) in GROUPS {
            let group = Entry::group(name, gid);
            let is_new = self.0.search(&format!("(cn={name})"), &["1.1"]).is_empty();
            ldif.extend(is_new.then(|| group.ldif()));
            ldif += &format!("dn: {}\nchangetype: modify\nreplace: memberUid\n", group.dn);
            ldif.extend(members(people, (name, gid)).map(|it| format!("memberUid: {it}\n")));
            ldif += "\n";
        }
        self.0.modify(&ldif);
    }

    fn fail(&mut self, _: &Site, _: &mut Rng) -> String {
        self.0.crash_and_restart(|_| {});
        "slapd is killed and started again".into()
    }
}

struct Pushes {
    receiver: Option<Receiver>,
    /// By the name of the user or group.
    ids: BTreeMap<&'static str, String>,
}

impl Source for Pushes {
    fn show(&mut self, people: &[Person], changed: Option<usize>, key_of: KeyOf<'_>, _: &Site) {
        let mut provider = self.receiver.as_ref().unwrap().connect();
        let mut put =
            |ids: &mut BTreeMap<_, String>, endpoint, name, body: Value| match ids.get(name) {
                Some(id) => {
                    drop(provider.send(&format!("PUT {endpoint}/{id}"), &body.to_string(), 200))
                }
                None => drop(ids.insert(name, provider.create(endpoint, body))),
            };
        let is_due = |place| changed.is_none_or(|it| it == place);
        for (_, it) in people.iter().enumerate().filter(|it| is_due(it.0)) {
            // Okta never deletes a user.
            let user = json!({
                "userName": it.name,
                "active": it.is_present && !it.is_ended,
                format!("{POSIX}:User"): {
                    "uidNumber": it.uid, "gidNumber": PRIMARY_GID, "loginShell": "/bin/sh",
                    "homeDirectory": it.home(), "sshPublicKeys": Vec::from_iter(key_of(it)),
                },
            });
            put(&mut self.ids, "/Users", it.name, user);
        }
        for (name, gid) in GROUPS {
            let members = members(people, (name, gid)).map(|it| json!({ "value": self.ids[it] }));
            let group = json!({
                "displayName": name,
                "members": Value::from_iter(members),
                format!("{POSIX}:Group"): { "gidNumber": gid },
            });
            put(&mut self.ids, "/Groups", name, group);
        }
    }

    fn fail(&mut self, site: &Site, rng: &mut Rng) -> String {
        self.receiver = None;
        let (log, is_lost) = (site.path("var/state/pushed.db-wal"), rng.bool());
        match fs::read(&log) {
            Ok(_) if is_lost => fs::remove_file(&log).unwrap(),
            Ok(bytes) => fs::write(&log, vec![0x55; bytes.len()]).unwrap(),
            Err(_) => {}
        }
        self.receiver = Some(site.serve(&[]));
        let fate = if is_lost { "lost" } else { "damaged" };
        format!("serve is killed, and any write-ahead log is {fate}")
    }
}
