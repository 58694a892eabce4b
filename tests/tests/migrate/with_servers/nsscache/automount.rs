//! Automount maps as text, beside those of the real nsscache.

use std::collections::BTreeSet;
use std::fs;

use sup_tests::ldap::{BASE, Entry, MapSchema, Slapd};
use sup_tests::{Run, Site};

use super::real;

const PLACE: &str = "ou=automount";

fn directory() -> Slapd {
    let line = |point: &str, map: &str| format!("{point} ldap:server:ou={map},{PLACE},{BASE}");
    let master = [
        line("/home", "auto.users"),
        line("/data/sets", "auto.sets"),
        line("/-", "auto.direct"),
    ];
    let maps = [
        MapSchema::OU.map("auto.master", PLACE, &master.each_ref().map(String::as_str)),
        MapSchema::OU.map(
            "auto.users",
            PLACE,
            &["* -rw s:/home/&", "ann -rw,hard t:/ann"],
        ),
        MapSchema::OU.map("auto.sets", PLACE, &["a -ro s:/a"]),
        MapSchema::OU.map("auto.direct", PLACE, &["/srv/apps -ro s:/apps"]),
    ];
    let first = [Entry::user("ann", 20_001), Entry::unit("automount")];
    MapSchema::slapd()
        .entries(first)
        .entries(maps.concat())
        .start()
}

fn site_of(slapd: &Slapd, more: &str) -> Site {
    Site::of_nsscache(&format!(
        "lockfile = lock\nsource = ldap\nmaps = passwd, automount\nldap_uri = {}\nldap_base = ou=people,{BASE}\n\
         ldap_filter = (uid=*)\n[automount]\nldap_base = {PLACE},{BASE}\n{more}\n",
        slapd.uri()
    ))
}

fn names(site: &Site, folder: &str) -> BTreeSet<String> {
    let files = fs::read_dir(site.path(folder)).unwrap();
    let names = files.map(|it| it.unwrap().file_name().into_string().unwrap());
    names.filter(|it| it.contains("auto")).collect()
}

/// Without SUP's heading and options, and without the folder, which is relative for nsscache.
fn lines(site: &Site) -> BTreeSet<String> {
    let of = |name: String| {
        let text = site
            .read(&format!("maps/{name}"))
            .replace(",nosuid,nodev,nobind", "");
        let text = text.replace(site.path("").to_str().unwrap(), "");
        let lines = text.lines().filter(|it| !it.starts_with('#'));
        Vec::from_iter(lines.map(|line| format!("{name}: {line}")))
    };
    names(site, "maps").into_iter().flat_map(of).collect()
}

#[test]
fn sup_takes_over_nsscaches_files_and_writes_the_same_lines() {
    let slapd = directory();
    for (more, count) in [
        ("", 7),
        ("files_cache_filename_suffix =", 7),
        (
            "files_cache_filename_suffix =\nfiles_local_automount_master = yes",
            3,
        ),
    ] {
        let site = site_of(&slapd, more);
        if more.ends_with("yes") {
            site.write(
                "maps/auto.master",
                format!("/home {}\n", site.path("maps/auto.home").display()),
            );
        }
        let dir = format!("files_dir = {}", site.path("maps").display());
        site.write(
            "nsscache.conf",
            site.read("nsscache.conf").replace("files_dir = maps", &dir),
        );
        real::update(&site).run().succeeds();
        let (theirs, their_stamps) = (lines(&site), names(&site, "stamps"));
        assert_eq!(theirs.len(), count, "{theirs:?}");
        fs::remove_dir_all(site.path("stamps")).unwrap();

        site.nsscache(&["update", "-v"])
            .succeeds()
            .says("auto.home");
        assert_eq!(lines(&site), theirs, "{more}");
        assert!(
            names(&site, "stamps").is_superset(&their_stamps),
            "{their_stamps:?}"
        );
        let home = format!(
            "NSS map: automount\nAutomount map: {}",
            site.path("maps/auto.home").display()
        );
        (site.nsscache(&["status", "-m", "automount"]).says(&home)).never_shows("Unknown");
        site.migrate("nsscache.conf");
        site.sync().succeeds().never_shows("write");
    }
}

#[test]
fn a_file_of_the_admins_stays_and_one_of_sups_goes_with_its_map() {
    let slapd = directory();
    let site = Site::of_ldap(&slapd.uri());
    let settings = format!(
        "source.automount_base = '{PLACE},{BASE}'\ntarget.text.dir = '{}'",
        site.path("maps").display()
    );
    site.configure(&settings);
    (site.write("maps/auto.master", "mine\n")).write("maps/auto.home", "mine\n");
    site.sync().succeeds().complains("auto.master is not SUP's");
    fs::remove_file(site.path("maps/auto.master")).unwrap();
    site.sync().succeeds().says("auto.home.2");

    slapd.delete(&MapSchema::OU.map("auto.master", PLACE, &["/home -"])[1]);
    site.sync()
        .succeeds()
        .says("remove")
        .complains("in no map that the master map leads to");
    site.configure(&settings.replace("source.", "# "));
    site.sync()
        .succeeds()
        .complains("the source gives no mounts");
    site.builder(&["sync", "--force"]).run().succeeds();
    assert_eq!(Vec::from_iter(lines(&site)), ["auto.home: mine"]);
}

#[test]
fn freeipas_default_location_is_taken_unless_sssd_names_another() {
    let container = |place: &str, name: &str| Entry::new(place, &["nsContainer"]).with("cn", name);
    let locations = ["default", "lab"].map(|name| {
        let place = format!("cn={name},cn=automount");
        let maps = [
            MapSchema::BIS.map(
                "auto.master",
                &place,
                &["/- auto.direct", "/home auto.home"],
            ),
            MapSchema::BIS.map("auto.direct", &place, &[]),
            MapSchema::BIS.map("auto.home", &place, &[&format!("* {name}:/&")]),
        ];
        [vec![container(&place, name)], maps.concat()].concat()
    });
    let first = [
        Entry::user("ann", 20_001),
        container("cn=automount", "automount"),
    ];
    let slapd = MapSchema::slapd()
        .entries(first)
        .entries(locations.concat())
        .start();
    let site = Site::of_ldap(&slapd.uri());
    let mounts_under = |base: &str| {
        site.configure_source(&format!("automount_base = '{base}'"));
        site.builder(&["sync", "-n"])
            .run()
            .succeeds()
            .has_no_complaint()
    };
    mounts_under(&format!("cn=automount,{BASE}")).says("default:/&");

    let (old, lab) = (Site::new(), format!("cn=lab,cn=automount,{BASE}"));
    let domain = "[domain/example.org]\nid_provider = ipa\nipa_server = ipa.example.org\n";
    let migrated = |options: &str| {
        old.write("sssd.conf", format!("{domain}{options}"))
            .migrate("sssd.conf")
    };
    (migrated("ipa_automount_location = lab").says(&format!("automount_base = \"{lab}\"")))
        .says("automount = true");
    mounts_under(&lab).says("lab:/&");
    migrated("ipa_automount_location = lab\nautofs_provider = none").never_shows("automount_base");
    migrated("ldap_autofs_search_base = ou=a\nldap_autofs_map_master_name = top\nldap_autofs_entry_key = x")
        .says("automount_base = \"ou=a\"\nautomount_master = \"top\"")
        .complains("`ldap_autofs_entry_key` is none of");
}
