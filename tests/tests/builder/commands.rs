//! What `sync`, `show`, `keys` and `verify` print.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use sup_cache::{Account, Contents, Grant, UserEntry};
use sup_tests::{Run, Site, caches, ssh_key};

use crate::{group, user, users};

fn synced() -> Site {
    let site = Site::new();
    site.map("passwd", users(0..3))
        .map("group", group("lab", 800_000, 0..2));
    site.map("sshkey", format!("u0:{}\n", ssh_key(1)))
        .sync()
        .succeeds();
    site
}

fn change_everything(site: &Site) {
    let passwd =
        users(0..2).replace("/home/u1", "/data/u1") + &user("new", 700_009) + "low:x:5:5:::";
    site.map("passwd", passwd)
        .map("group", "lab:x:800000:u1,new\n")
        .map("sshkey", "");
    site.map("shadow", "u1:*::::::30000:\n");
}

#[test]
fn a_dry_run_lists_each_change_and_a_real_one_makes_it() {
    let site = synced();
    change_everything(&site);
    let changes = "+ user new (uid 700009)\n\
        ~ user u0 (uid 700000): loses 1 key\n\
        ~ user u1 (uid 700001): home \"/home/u1\" -> \"/data/u1\", expiry never -> 2052-02-20\n\
        - user u2 (uid 700002)\n\
        ~ group lab (gid 800000): gains new, loses u0\n";
    let summary = "users:  1 added, 2 changed, 1 removed, 1 refused\n\
        groups: 0 added, 1 changed, 0 removed, 0 refused\n";
    let dry = site.builder(&["sync", "--dry-run"]).run().succeeds();
    dry.says(changes)
        .says("! user \"low\"")
        .says(summary)
        .says("Dry run");
    site.getent(&["passwd", "new"]).exits(2);

    site.sync()
        .succeeds()
        .says(&format!("{changes}{summary}Published 3 users"));
    site.getent(&["passwd", "new"]).succeeds();
    site.sync()
        .succeeds()
        .says("0 added, 0 changed, 0 removed, 1 refused")
        .says("No change");
}

#[test]
fn json_is_the_only_thing_on_standard_output_whatever_the_outcome() {
    let site = synced();
    change_everything(&site);
    let report = site.builder(&["sync", "--json"]).run().succeeds().json();
    assert_eq!(report["result"], "published");
    assert_eq!(
        report["users"]["removed"],
        json!([{"name": "u2", "id": 700_002, "details": []}])
    );
    assert_eq!(report["refused"][0]["cause"], "uid-below-min-id");
    assert_eq!(report["totals"]["memberships"], 2);

    let report = site
        .map("passwd", "")
        .builder(&["sync", "--json"])
        .run()
        .exits(3)
        .json();
    assert_eq!(report["guard"], json!(["it would leave no users"]));
    let report = site
        .configure("[")
        .builder(&["sync", "--json"])
        .run()
        .exits(2)
        .json();
    assert_eq!(report["result"], "failed");
}

#[test]
fn quiet_prints_nothing_unless_the_run_fails() {
    let site = synced();
    change_everything(&site);
    site.builder(&["sync", "-q"])
        .run()
        .succeeds()
        .prints("")
        .has_no_complaint();
    site.map("passwd", "")
        .builder(&["sync", "-q"])
        .run()
        .exits(3)
        .prints("")
        .complains("guard");
}

#[test]
fn show_prints_and_exits_as_getent_does() {
    let site = synced();
    let queries: [&[&str]; 11] = [
        &["passwd"],
        &["passwd", "u1"],
        &["passwd", "700002"],
        &["passwd", "nobody-here"],
        &["group"],
        &["group", "lab"],
        &["group", "800000"],
        &["group", "5"],
        &["shadow"],
        &["shadow", "u0"],
        &["shadow", "700000"],
    ];
    for query in queries {
        let expected = site.getent(query);
        let shown = site.builder(&[&["show"], query].concat()).run();
        shown
            .exits(expected.status.code().unwrap())
            .prints(&expected.stdout)
            .has_no_complaint();
    }
    site.builder(&["show", "sshkey", "u0"])
        .run()
        .prints(&format!("u0:{}\n", ssh_key(1)));
}

#[test]
fn keys_needs_no_configuration_and_is_silent_about_strangers() {
    let site = synced();
    fs::remove_file(site.path("sup.toml")).unwrap();
    site.builder(&["keys", "u0"])
        .run()
        .succeeds()
        .prints(&(ssh_key(1) + "\n"));
    for name in ["u1", "U0", "700000", "", "-x", "u0\nu0"] {
        site.builder(&["keys", name])
            .run()
            .succeeds()
            .prints("")
            .has_no_complaint();
    }
    Site::new()
        .builder(&["keys", "u0"])
        .run()
        .succeeds()
        .prints("")
        .has_no_complaint();
}

#[test]
fn keys_stop_on_the_day_of_expiry_without_another_sync() {
    let (site, key) = (synced(), ssh_key(1));
    let today = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400;
    let entry = UserEntry {
        name: "u0",
        uid: 700_000,
        gid: 700_000,
        gecos: "",
        home: "/",
        shell: "/bin/sh",
        account: Account {
            expiry: Some(today.try_into().unwrap()),
            grant: Grant::Login,
        },
        keys: vec![&key],
    };
    let contents = Contents {
        users: vec![entry],
        ..Contents::default()
    };
    site.write("var/cache.db", contents.encode().unwrap());
    site.builder(&["show", "sshkey"]).run().says(&key);
    site.builder(&["keys", "u0"]).run().succeeds().prints("");
}

#[test]
fn an_account_ends_at_its_instant_for_keys_and_for_the_module_without_another_sync() {
    let (site, key) = (synced(), ssh_key(1));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    for (end, is_active) in [(now + 60, true), (now - 1, false)] {
        // An end at midnight is only a day, which the test above has.
        let end = if end % 86_400 == 0 { end - 1 } else { end };
        let (day, second) = (end / 86_400, u32::try_from(end % 86_400).unwrap());
        let mut contents = caches::contents(&["u0:x:700000:700000::/:/bin/sh"], &[""; 0]);
        contents.users[0].account.expiry = Some(day.try_into().unwrap());
        contents.users[0].keys = vec![&key];
        site.write(
            "var/cache.db",
            contents.encode_with_times(|_| second).unwrap(),
        );

        let keys = site.builder(&["keys", "u0"]).run().succeeds().stdout;
        assert_eq!(keys.contains(&key), is_active);
        let shadow = site.getent(&["shadow", "u0"]).succeeds().stdout;
        let expiry: u64 = shadow.split(':').nth(7).unwrap().parse().unwrap();
        assert_eq!(now / 86_400 < expiry, is_active, "{shadow}");
        site.builder(&["show", "shadow"]).run().prints(&shadow);
    }
}

#[test]
fn no_output_holds_a_raw_control_character_from_the_source() {
    let site = synced();
    site.map(
        "group",
        "a\u{9b}b\u{85}c\u{202e}d\u{2028}e\u{7f}:x:800001:u0\n",
    );
    site.map("passwd", "u0:x:700000:700000:a\u{202e}b:/home/u0:/bin/sh\n");
    for command in [
        "sync -n --json",
        "sync -n",
        "sync --json",
        "doctor --json",
        "doctor",
        "ids export",
    ] {
        let outcome = site.builder(&Vec::from_iter(command.split(' '))).run();
        let hazards = ["\u{9b}", "\u{85}", "\u{202e}", "\u{2028}", "\u{7f}"];
        hazards
            .into_iter()
            .fold(outcome, |it, hazard| it.never_shows(hazard));
    }
    let refused = &site.builder(&["sync", "--json"]).run().json()["refused"];
    assert!(refused.to_string().contains("a\u{9b}b"), "{refused}");
}

#[test]
fn keys_does_not_believe_a_cache_that_others_can_write() {
    let site = synced();
    fs::set_permissions(site.cache(), fs::Permissions::from_mode(0o666)).unwrap();
    site.builder(&["keys", "u0"])
        .run()
        .exits(1)
        .prints("")
        .complains("writable");
}

#[test]
fn verify_passes_a_sound_cache_and_names_what_is_wrong_with_another() {
    let site = synced();
    let verify = || site.builder(&["verify"]).run();
    verify()
        .succeeds()
        .says("is sound: 3 users, 1 group, 2 memberships and 1 key.");

    let whole = fs::read(site.cache()).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 10] ^= 1;
    for (bytes, complaint) in [
        (&flipped[..], "checksum"),
        (&whole[..100], "not as long as its header says"),
        (b"", "not a SUP cache"),
    ] {
        site.write("var/cache.db", bytes);
        verify()
            .exits(1)
            .complains(complaint)
            .complains("Run `sup-builder sync`");
    }
    fs::remove_file(site.cache()).unwrap();
    verify().exits(1).complains("there is no cache at");
}

#[test]
fn a_reader_that_stops_early_is_no_error() {
    let site = Site::new();
    site.map("passwd", users(0..5000)).sync().succeeds();
    let mut shell = site.command("bash");
    shell.args(["-o", "pipefail", "-c", "\"$0\" show passwd | head -n 1"]);
    shell
        .arg(sup_tests::artifacts::builder())
        .run()
        .succeeds()
        .has_no_complaint();
}
