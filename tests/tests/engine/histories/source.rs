//! The world as the builder meets it: over SCIM, which has stable ids, or in files, which have none.

use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::scim::{POSIX_GROUP, POSIX_USER, StandIn};
use sup_tests::{Site, ssh_key};

use super::world::{Person, World};

/// The gecos tells the oracle who an account really is. The builder never goes by it.
pub const GECOS_PREFIX: &str = "Person ";

pub enum Source {
    Files,
    Scim {
        /// And whether it breaks off after the users.
        directory: Arc<Mutex<(StandIn, bool)>>,
        _server: ScriptedHttp,
    },
}

impl Source {
    pub fn with_site(has_stable_ids: bool) -> (Self, Site) {
        if !has_stable_ids {
            return (Self::Files, Site::new());
        }
        let directory = Arc::new(Mutex::new((StandIn::plain(vec![], vec![]), false)));
        let served = directory.clone();
        let _server = ScriptedHttp::start(move |request| match &*served.lock().unwrap() {
            (_, true) if request.path != "/Users" => Reply::status(500),
            (stand_in, _) => stand_in.reply(request),
        });
        let site = Site::of_scim(&_server.url());
        (Self::Scim { directory, _server }, site)
    }

    /// A broken source gives its users and then fails.
    pub fn show(&self, world: &World, site: &Site, is_broken: bool) {
        match self {
            Self::Files => write_files(world, site, is_broken),
            Self::Scim { directory, .. } => {
                *directory.lock().unwrap() = (stand_in(world), is_broken);
            }
        }
    }
}

pub fn key_of(person: usize) -> String {
    ssh_key(person as u64)
}

fn present(world: &World) -> impl Iterator<Item = (usize, &Person)> {
    (world.people.iter().enumerate()).filter(|(_, it)| it.is_present)
}

fn members(world: &World, group: usize) -> impl Iterator<Item = (usize, &Person)> {
    present(world).filter(move |(_, it)| it.groups.contains(&group))
}

fn present_groups(world: &World) -> impl Iterator<Item = usize> {
    (0..world.groups.len()).filter(|&group| world.groups[group].is_present)
}

fn write_files(world: &World, site: &Site, is_broken: bool) {
    let field = |id: Option<u32>| id.map(|id| id.to_string()).unwrap_or_default();
    let [mut passwd, mut shadow, mut keys, mut groups] = [const { String::new() }; 4];
    for (person, it) in present(world) {
        let (name, uid) = (&it.name, field(it.claimed_uid()));
        passwd += &format!("{name}:x:{uid}::{GECOS_PREFIX}{person}::\n");
        shadow += &format!("{name}:*::::::{}:\n", u8::from(it.is_disabled));
        keys += &format!("{name}:{}\n", key_of(person));
    }
    for group in present_groups(world) {
        let it = &world.groups[group];
        let names = Vec::from_iter(members(world, group).map(|(_, it)| &*it.name));
        groups += &format!("{}:x:{}:{}\n", it.name, field(it.gid), names.join(","));
    }
    let shadow_path = site.path("source/shadow");
    if shadow_path.is_dir() {
        fs::remove_dir(&shadow_path).unwrap();
    }
    site.map("passwd", passwd).map("shadow", shadow);
    site.map("sshkey", keys).map("group", groups);
    if is_broken {
        fs::remove_file(&shadow_path).unwrap();
        fs::create_dir(&shadow_path).unwrap();
    }
}

fn stand_in(world: &World) -> StandIn {
    let users = present(world).map(|(person, it)| {
        json!({
            "id": format!("person-{person}"),
            "userName": it.name,
            "displayName": format!("{GECOS_PREFIX}{person}"),
            "active": !it.is_disabled,
            POSIX_USER: { "uidNumber": it.claimed_uid(), "sshKeys": [key_of(person)] },
        })
    });
    let groups = present_groups(world).map(|group| {
        let people = members(world, group).map(|(person, _)| format!("person-{person}"));
        let nested = present_groups(world).filter(|&it| world.groups[it].parent == Some(group));
        let ids = people.chain(nested.map(|it| format!("group-{it}")));
        json!({
            "id": format!("group-{group}"),
            "displayName": world.groups[group].name,
            "members": Value::from_iter(ids.map(|id| json!({ "value": id }))),
            POSIX_GROUP: { "gidNumber": world.groups[group].gid },
        })
    });
    StandIn::plain(users.collect(), groups.collect())
}
