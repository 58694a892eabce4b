//! `accounts_file`: guests and service accounts in TOML.

use std::fs;

use sup_tests::{Run, Running, Site, ssh_key};

fn site() -> Site {
    let site = Site::new();
    let source = "[source]\ntype = 'files'\naccounts_file = 'guests.toml'\n";
    site.write(
        "sup.toml",
        format!("{source}[accounts]\nid_pool = '70001-70999'"),
    );
    site
}

fn guests() -> String {
    format!(
        "[users.ann]\nfull_name = \"Ann Müller\"\nkeys = [\n  \"{}\",\n]\ngroups = [\"lab\", \"hpc\"]\n\
         expires = 2099-03-31\n\n[users.backup-bot]\nuid = 9001\ngid = 9000\nhome = \"/srv/bot\"\n\
         shell = \"/bin/sh\"\ngroups = \"HPC\"\nexpires = \"never\"\n\n[groups.lab]\ngid = 9000\n",
        ssh_key(1)
    )
}

fn may_log_in(site: &Site, name: &str) -> bool {
    !site.builder(&["keys", name]).run().stdout.is_empty()
}

#[test]
fn guests_get_ids_groups_keys_and_an_end_however_the_file_is_saved() {
    let plain = guests();
    let utf16 = format!("\u{feff}{plain}");
    for saved in [
        plain.clone().into_bytes(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")).into(),
        plain.replace('\n', "\r").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        plain.chars().map(|it| u8::try_from(it).unwrap()).collect(),
        plain
            .replace("2099-03-31", "' 2099-03-31'")
            .replace("9001", "'9001'")
            .into(),
    ] {
        let site = site();
        site.configure("access.login = ['hpc']")
            .write("guests.toml", saved);
        site.sync().succeeds().has_no_complaint();
        site.getent(&["passwd"]).prints(
            "ann:x:70002:70002:Ann Müller:/home/ann:/bin/bash\nbackup-bot:x:9001:9000::/srv/bot:/bin/sh\n",
        );
        (site.getent(&["group"])).prints("hpc:x:70001:ann,backup-bot\nlab:x:9000:ann\n");
        site.getent(&["shadow", "ann"]).says(":47206:");
        assert!(may_log_in(&site, "ann"));
    }
}

#[test]
fn a_mistake_in_a_guests_table_parks_that_guest_alone() {
    let site = site();
    site.write("guests.toml", guests()).sync().succeeds();
    for (line, complaint) in [
        ("expirs = 2099-03-31", "nearest known key is `expires`"),
        ("Expires = 2099-03-31", "`Expires` in line 7"),
        ("", "has no `expires`"),
        ("expires = '03/04/2099'", "must be a date"),
        ("expires = '2099-02-30'", "must be a date"),
        ("expires = 20990331", "must be a date"),
        ("expires = 17:00:00", "must be a date"),
        ("expires = ''", "must be a date"),
        ("expires = 'never'\ndisabled = 'yes'", "true or false"),
        ("expires = 'never'\n[users.ann.lee]", "needs quotes"),
        ("expires = 'never'\ndisabled = true", ""),
        ("expires = 2001-03-31", ""),
        ("expires = 0001-01-01T00:00:00", ""),
    ] {
        site.write(
            "guests.toml",
            guests().replace("expires = 2099-03-31", line),
        );
        site.sync().succeeds().complains(complaint);
        assert!(!may_log_in(&site, "ann"), "{line}");
        site.getent(&["passwd", "backup-bot"]).says("/bin/sh");
    }
    for end in [
        "2099-03-31T17:00:00+02:00",
        "'2099-03-31 15:00'",
        "2099-03-31T15:00:00Z",
    ] {
        site.write("guests.toml", guests().replace("2099-03-31", end));
        site.sync().succeeds();
        site.builder(&["explain", "ann"])
            .run()
            .says("2099-03-31T15:00:00Z");
        assert!(may_log_in(&site, "ann"));
    }
}

#[test]
fn a_file_that_is_broken_as_a_whole_changes_nothing() {
    let (site, whole) = (site(), guests());
    site.write("guests.toml", &whole).sync().succeeds();
    let cache = fs::read(site.cache()).unwrap();
    for (text, complaint) in [
        ("# Guests\n".into(), "half saved"),
        (
            format!("{}\n", &whole[..60]),
            "guests.toml:4: this is not valid TOML",
        ),
        (
            whole.replace("users.ann", "user.ann"),
            "guests.toml:1: `user` is out of place",
        ),
        (
            whole.replace("[users.ann]", "[[users.ann]]"),
            "out of place",
        ),
        (format!("expires = 2001-01-01\n{whole}"), "out of place"),
        (format!("{whole}disabled = true\n"), "`disabled` in line 19"),
        (format!("{whole}[users.ann]\n"), "not valid TOML"),
        (format!("{whole}#{}\n", "-".repeat(16 << 20)), "16 MiB"),
    ] {
        site.write("guests.toml", text)
            .sync()
            .exits(1)
            .complains(complaint);
    }
    fs::remove_file(site.path("guests.toml")).unwrap();
    site.sync().exits(1).complains("guests.toml");
    assert_eq!(fs::read(site.cache()).unwrap(), cache);
}

#[test]
fn a_watch_follows_renames_that_keep_the_uid_beside_maps() {
    let site = site();
    site.configure("source.dir = 'source'");
    site.map("passwd", "bo:x:9001:9000::/home/bo:/bin/sh\n")
        .map("group", "lab:x:9000:bo\n");
    let save = |name: &str, more: &str| {
        let table = format!("[users.{name}]\ngroups = ['lab']\nexpires = 'never'\n{more}\n");
        site.write("draft", table);
        fs::rename(site.path("draft"), site.path("guests.toml")).unwrap();
    };
    save("ann", "");
    let watch = Running::start(&site, "sync --watch");
    watch.wait_for("+ user ann", 1);
    for (name, more) in [
        ("anna", "uid = 70001"),
        ("anna", "stable_id = 'visit-7'\nfull_name = 'A'"),
        ("annie", "stable_id = 'visit-7'\nfull_name = 'B'"),
    ] {
        save(name, more);
        let gecos = more.split('\'').nth(3).unwrap_or_default();
        let line = format!("{name}:x:70001:70001:{gecos}:");
        watch.until(&line, || {
            site.getent(&["passwd", name]).stdout.starts_with(&line)
        });
    }
    site.getent(&["group", "lab"])
        .prints("lab:x:9000:annie,bo\n");
}
