//! Puts a sample to use, and writes down all that it gives.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use sup_cache::{Cache, Record};
use sup_tests::Site;

use super::run;

fn shown(site: &Site, command: &str) -> String {
    format!("# {command}\n{}", run(site, command).stdout)
}

/// Each entry as the module lists it. Asking for it by key must give the same.
fn listed(site: &Site, database: &str) -> String {
    let listing = site.getent(&[database]).succeeds().stdout;
    let names = listing.lines().map(|line| line.split(':').next().unwrap());
    site.getent(&Vec::from_iter([database].into_iter().chain(names)))
        .prints(&listing);
    format!("# getent {database}\n{listing}")
}

fn served(site: &Site) -> String {
    run(site, "verify");
    let databases = ["passwd", "group", "shadow", "gshadow"];
    let mut answers = databases.map(|it| listed(site, it)).concat();
    answers += &shown(site, "show sshkey");

    let bytes = fs::read(site.cache()).unwrap();
    let cache = Cache::open(&bytes).unwrap();
    let text = |name| str::from_utf8(name).unwrap();
    let got = |database, key: &str| {
        let answer = site.getent(&[database, key]).succeeds().stdout;
        Vec::from_iter(answer.split_whitespace()).join(" ")
    };
    answers += "# by uid, with grant and gids\n";
    for user in cache.users().iter().map(Result::unwrap) {
        let (entry, gids) = (
            got("passwd", &user.uid().to_string()),
            got("initgroups", text(user.name())),
        );
        answers += &format!(
            "{entry} | {:?} | {gids}\n",
            cache.account(&user).unwrap().grant
        );
    }
    answers += "# by gid\n";
    for group in cache.groups().iter().map(Result::unwrap) {
        answers += &(got("group", &group.gid().to_string()) + "\n");
    }
    answers += "# netgroups\n";
    for netgroup in cache.netgroups().iter().map(Result::unwrap) {
        answers += &(got("netgroup", text(netgroup.name())) + "\n");
    }
    answers
}

pub fn cache(site: &Site) -> String {
    fs::set_permissions(site.path("var/shadow.db"), Permissions::from_mode(0o600)).unwrap();
    served(site)
}

/// A line for each holder, and one for the notes.
fn holders(site: &Site) -> String {
    let export = run(site, "ids export").json();
    let list = |kind: &str| export[kind].as_array().unwrap().clone();
    let lines = [list("users"), list("groups"), vec![export["notes"].clone()]].concat();
    String::from_iter(lines.iter().map(|line| format!("{line}\n")))
}

/// Somebody returns, somebody is new, and somebody reaches for a leaver's uid.
fn next_sync(site: &Site) -> String {
    site.configure("accounts.id_pool = '900000-900999'");
    site.map(
        "passwd",
        "pooled:x:::::\nnew:x:::::\nintruder:x:61008::::\nimported:x:::::\n",
    );
    run(site, "sync").complains("intruder");
    listed(site, "passwd")
}

pub fn ledger(site: &Site) -> String {
    holders(site) + &next_sync(site)
}

pub fn export(site: &Site) -> String {
    run(
        site,
        &format!("ids import {}", site.path("export.json").display()),
    );
    ledger(site)
}

pub fn snapshot(site: &Site) -> String {
    let key = fs::read_to_string(site.path("public-key")).unwrap();
    let folder = site.path("www").display().to_string();
    let source = format!("type = 'snapshot'\nurl = 'file://{folder}/'\npublic_keys = ['{key}']");
    site.write("sup.toml", format!("[source]\n{source}"));
    run(site, "sync");
    let settings = run(site, "config").stdout;
    let defaults = settings
        .lines()
        .filter(|line| line.ends_with("# the cluster's default"));
    let defaults = defaults.map(|line| line.split('#').next().unwrap().trim().to_owned() + "\n");
    format!(
        "{}# the cluster's defaults\n{}",
        served(site),
        String::from_iter(defaults)
    )
}

pub fn pushed(sample: &Site) -> String {
    let site = Site::for_pushes();
    let path = "var/state/pushed.db";
    site.write(path, fs::read(sample.path(path)).unwrap());
    run(&site, "sync");
    let mut answers = served(&site) + "# resources\n";

    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    for endpoint in ["/Users", "/Groups"] {
        for resource in provider.get(endpoint)["Resources"].as_array().unwrap() {
            answers += &(resource.to_string().replace(receiver.address(), "HOST") + "\n");
        }
    }
    for filter in ["userName eq \"ADA@example.org\"", "externalId eq \"00u1\""] {
        assert_eq!(
            provider.get(&format!("/Users?filter={filter}"))["totalResults"],
            1
        );
    }
    provider.add_user("newcomer");
    answers
}

pub fn state(site: &Site) -> String {
    let listed = run(site, "state list").stdout;
    let entries = listed.lines().filter_map(|line| line.split(' ').next());
    let shown = entries.map(|name| {
        format!(
            "{name} {}\n",
            run(site, &format!("state show {name}")).json()
        )
    });
    shown.collect()
}
