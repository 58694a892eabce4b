//! `sup.toml` and its drop-ins.

use sup_tests::{Run, Site};

use crate::{user, users};

const LDAP: &str = "[source]\ntype = 'ldap'\nuri = 'ldap://127.0.0.1:1'\nbase = 'dc=x'\n";

#[test]
fn drop_ins_apply_in_name_order_key_by_key() {
    let site = Site::new();
    site.write(
        "sup.d/10-site.toml",
        "[accounts]\nhome = '/a/%u'\ndefault_shell = '/bin/zsh'",
    );
    site.write(
        "sup.d/20-node.toml",
        "accounts.home = '/b/%u'\nsource.dir = 'other'",
    );
    for ignored in ["30-old.toml.bak", ".#20-node.toml", "README"] {
        site.write(&format!("sup.d/{ignored}"), "not toml");
    }
    site.write("other/passwd", "k:x:700000:700000:::\n")
        .sync()
        .succeeds();
    site.getent(&["passwd", "k"]).says(":/b/k:/bin/zsh\n");
}

#[test]
fn relative_paths_start_at_the_folder_of_the_configuration() {
    let site = Site::new();
    site.map("passwd", user("k", 700_000));
    for (folder, file) in [("", "sup.toml"), ("source", "../sup.toml")] {
        let mut builder = site.command(sup_tests::artifacts::builder());
        builder
            .current_dir(site.path(folder))
            .args(["-c", file, "sync"])
            .run()
            .succeeds();
    }
}

#[test]
fn an_unknown_key_is_named_with_its_file_its_line_and_the_nearest_known_one() {
    for (toml, line, unknown, nearest) in [
        (
            "\n[accounts]\nmin_uid = 5",
            3,
            "accounts.min_uid",
            "accounts.min_id",
        ),
        ("[acess]\nlogin = []", 1, "acess", "access"),
        ("source.Dir = 'x'", 1, "source.Dir", "source.dir"),
        (
            "[guard]\n\n\nmax_removed = 5",
            4,
            "guard.max_removed",
            "guard.max_removed_percent",
        ),
    ] {
        let site = Site::new();
        let place = format!("sup.d/test.toml:{line}: unknown key `{unknown}`");
        let run = site.configure(toml).sync().exits(2);
        run.complains(&place)
            .complains(&format!("nearest known key is `{nearest}`"));
        assert!(!site.path("var").exists());
    }
}

#[test]
fn a_misspelt_key_is_reported_before_the_one_that_it_leaves_missing() {
    let site = Site::new();
    site.write("sup.toml", "[source]\ntpye = 'files'")
        .sync()
        .exits(2)
        .complains("`source.type`");
    site.write("sup.toml", LDAP.replace("uri", "url"))
        .sync()
        .exits(2)
        .complains("`source.url`");
}

#[test]
fn a_wrong_value_says_what_would_be_right() {
    for (toml, complaint) in [
        ("accounts.min_id = '1000'", "must be a whole number"),
        ("accounts.min_id = -1", "must be a whole number"),
        ("accounts.allow_gids = [100, 0]", "may never hold 0"),
        ("accounts.home = 'home/%u'", "is not an absolute path"),
        ("accounts.default_shell = '/bin/sh:x'", "holds ':'"),
        (
            "access.others = 'parked'",
            "must be one of \"absent\", \"park\"",
        ),
        ("access = 'all'", "must be a table"),
        ("guard.max_removed_percent = 101", "from 0 to 100"),
        ("source.type = 'nis'", "must be one of \"files\", \"ldap\""),
        (
            "node.ssh_keys_method = 'ldap'",
            "must be one of \"command\", \"file\"",
        ),
        (
            "node = { sudo_group = 'pwsudo', sudo_gid = 0 }",
            "is reserved",
        ),
        ("[access", "not valid TOML"),
    ] {
        Site::new()
            .configure(toml)
            .sync()
            .exits(2)
            .complains("test.toml:1: ")
            .complains(complaint);
    }
}

#[test]
fn ldap_settings_are_checked_before_any_server_is_asked() {
    for (toml, complaint) in [
        ("source.uri = []", "`source.uri` must be a server"),
        (
            "source.uri = 'ldap.example.org'",
            "`source.uri` must be a server",
        ),
        ("source.user_filter = '(uid=a'", "must be an LDAP filter"),
        ("source.timeout = 'soon'", "must be a time"),
        (
            "source.bind_dn = 'cn=a'",
            "`source.bind_password_file` is missing",
        ),
        ("source.ca_file = 'ca.pem'", "nothing would be encrypted"),
        ("source.attributes.gcos = 'cn'", "`source.attributes.gecos`"),
    ] {
        Site::new()
            .write("sup.toml", LDAP)
            .configure(toml)
            .sync()
            .exits(2)
            .complains(complaint);
    }
}

#[test]
fn a_password_written_into_the_configuration_is_refused_and_not_echoed() {
    for toml in [
        "source.bind_password = 'hunter2'",
        "source.bind_password = hunter2",
        "source.bind_password = 'hunter2",
        "source.uri = 'ldap://reader:hunter2@127.0.0.1:1'",
    ] {
        Site::new()
            .write("sup.toml", LDAP)
            .configure(toml)
            .sync()
            .exits(2)
            .never_shows("hunter2");
    }
}

#[test]
fn a_missing_configuration_names_the_path() {
    let site = Site::new();
    std::fs::remove_file(site.path("sup.toml")).unwrap();
    site.map("passwd", users(0..1))
        .sync()
        .exits(2)
        .complains("there is no configuration at");
}

#[test]
fn every_example_is_a_valid_configuration() {
    let folder = sup_tests::artifacts::checkout().join("examples");
    let files = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let examples: Vec<_> = files
        .filter(|path| path.extension() == Some("toml".as_ref()))
        .collect();
    assert!(examples.len() >= 2);
    for example in examples {
        // The folder cannot be made, so the run stops after the configuration and before any server.
        let site = Site::new();
        site.write("var", "")
            .write("sup.toml", std::fs::read(&example).unwrap());
        site.sync().exits(1).complains("cannot create");
    }
}
