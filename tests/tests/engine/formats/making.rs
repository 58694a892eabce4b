//! Sites whose files use all that their formats can hold.

use serde_json::json;
use sup_tests::scim::{self, StandIn};
use sup_tests::{Publisher, Site, ssh_key};

use super::run;

const POSIX: &str = "urn:ietf:params:scim:schemas:extension:posix:2.0";

const SETTINGS: &str = "
[accounts]
id_pool = '900000-900999'
personal_groups = true
on_id_mismatch = 'adopt'

[access]
login = ['cluster users']
sudo = ['operators']
admin = ['owners']
others = 'park'

[node]
homes = true
";

/// Those who stay throughout.
const PASSWD: &str = "\
ada:x:61001:62001:Ada Lindqvist,Room 4:/home/ada:/bin/zsh
zoë:x:3000000000::Zoë Ōtani:/mnt/home/zoë:/bin/bash
pooled:x:::From the pool::
disabled:x:61003:62001:::
expiring:x:61004:62001:::
outsider:x:61005:62003:::
-spends-an-id:x:900500::::
node7$:x:61009:62001:A machine:/:/bin/false
";
const GROUP: &str = "\
cluster users:x:62001:zoë,pooled,renumbered,heir
operators:x::zoë
owners:x:62002:ada
twin:x:62002:pooled
empty:x:62003:
";

/// It has written a cache with passwords, a ledger, an export and a snapshot.
pub fn publisher() -> Publisher {
    let site = Publisher::new(site_with_stable_ids());
    let sync = |departure: &str, users: &str, groups: &str| {
        site.write(
            "sup.d/leavers.toml",
            format!("accounts.on_departure = '{departure}'"),
        );
        site.map("passwd", [PASSWD, users].concat());
        site.map("group", [GROUP, groups].concat());
        run(&site, "sync --force");
    };
    site.configure(&format!("source.password_hashes = true\n{SETTINGS}"));
    // An expiry in the year 4707 keeps the answers from changing with the date.
    let shadow = "ada:$6$sample$not-a-real-hash:19000:1:90:7:14::\n\
                  disabled:*::::::1:\nexpiring:*::::::999999:\n";
    let [first, second, third] = [1, 2, 3].map(ssh_key);
    let keys = format!("ada:{first}\nada:from=\"192.0.2.0/24\",no-pty {second}\nzoë:{third}\n");
    site.map("shadow", shadow).map("sshkey", keys);
    site.map(
        "netgroup",
        "login (node1,,) (,ada,example.org) gpu\ngpu (node2,-,)\n",
    );

    let stayers = "refused:x:61006:62001:::\nparked:x:61007:62001:A leaver::\n";
    let leavers = "removed:x:61008::::\nreleased:x:61020:62001:::\nrenumbered:x:61010::::\n";
    sync(
        "remove",
        &[stayers, leavers].concat(),
        "gone:x:62004:\nfreed:x:62005:\n",
    );
    sync(
        "remove",
        &[stayers, "renumbered:x:61010::::\n"].concat(),
        "",
    );
    run(&site, "ids release 61020 62005");
    site.write("import", "imported:x:61030:61030:::\n");
    run(
        &site,
        &format!("ids import {}", site.path("import").display()),
    );
    let last = "refused:x:61006:7:::\nrenumbered:x:61011::::\nheir:x:61020:62001:::\n";
    sync("disable", last, "low:x:9:\n");

    site.write("export.json", run(&site, "ids export").stdout);
    site.write("public-key", &site.public_key);
    site
}

/// Its ledger knows a user and a group from an earlier source. Its source is now files.
fn site_with_stable_ids() -> Site {
    let mut user = scim::user("alumna", 61040);
    let mut group = scim::group("alumni", 62010, &[""; 0]);
    user["id"] = "5d1f3c0e-8a47-4b6e-9c21-7e0f4a9b3d15".into();
    group["id"] = "b83e6a52-1c9d-4f70-a4e8-2d5c7f019e66".into();
    let server = StandIn::plain(vec![user], vec![group]).start();
    let site = Site::of_scim(&server.url());
    site.configure("accounts.names = 'prefix'\naccounts.name_prefix = 'hpc_'");
    run(&site, "sync");
    site.write("sup.toml", "[source]\ntype = 'files'\ndir = 'source'\n");
    site
}

/// It has taken pushes, and has stopped.
pub fn receiver() -> Site {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let ada = json!({
        "userName": "ada@example.org",
        "externalId": "00u1",
        "displayName": "Ada Lindqvist",
        "emails": [{ "type": "work", "value": "ada@example.org", "primary": true }],
        "urn:example:own:2.0:User": { "badge": 17 },
        format!("{POSIX}:User"): {
            "uidNumber": 61001,
            "gidNumber": 62001,
            "homeDirectory": "/mnt/home/ada",
            "loginShell": "/bin/zsh",
            "sshPublicKeys": [ssh_key(1), ssh_key(2)],
        },
    });
    let ada = provider.create("/Users", ada);
    let [zoe, disabled, deleted] = ["Zoë", "disabled", "deleted"].map(|it| provider.add_user(it));
    let members = |ids: [&str; 2]| ids.map(|id| json!({ "value": id }));
    let inner = json!({ "displayName": "inner", "members": members([&zoe, &disabled]) });
    let inner = provider.create("/Groups", inner);
    let outer = json!({
        "displayName": "cluster users",
        "members": members([&ada, &inner]),
        format!("{POSIX}:Group"): { "gidNumber": 62001 },
    });
    provider.create("/Groups", outer);
    let disable = json!([{ "op": "replace", "path": "active", "value": false }]);
    provider.patch(&format!("/Users/{disabled}"), disable, 200);
    provider.send(&format!("DELETE /Users/{deleted}"), "", 204);
    assert!(receiver.terminate().success());
    // The last connection to close moves the write-ahead log into the database.
    run(&site, "sync");
    assert!(!site.path("var/state/pushed.db-wal").exists());
    site
}

/// Its state has every entry, each as some host had it.
pub fn state() -> Site {
    let site = Site::new();
    let samples = ["ldap", "login", "node", "publisher", "slurm"];
    for (path, bytes) in samples
        .into_iter()
        .flat_map(sup_tests::released_state::files)
    {
        site.write(&path, bytes);
    }
    run(&site, "state reset old-logs");
    site
}
