//! Debian's libnss-cache answers from what `[target.text]` writes.

use std::fs;

use sup_tests::debian::Package;
use sup_tests::{ODD_GROUP_NAMES, Outcome, PrivateEtc, Run, Site};

fn site() -> Site {
    let mut passwd: String = (0..300)
        .map(|n| format!("u{n}:x:{}:5000:Zoë {n}:/h:/s\n", 9_900 + n))
        .collect();
    passwd += "李雷:x:2001:5000:李:/h:/s\némile:x:2002:5000::/h:/s\nhigh:x:3000000000:3000000000::/h:/s\n";
    passwd += "next:x:3000000001:5000::/h:/s\n";
    let site = Site::new();
    site.configure("target.text.dir = 'etc'")
        .map("passwd", passwd);
    let odd =
        (ODD_GROUP_NAMES.iter().zip(6000..)).map(|(name, gid)| format!("{name}:x:{gid}:u1\n"));
    let plain = "équipe:x:5000:émile,李雷\nalias:x:5000:\nhigh:x:3000000000:high\n";
    site.map("group", String::from_iter(odd) + plain);
    site.map("shadow", "u7:*::::::1:\n");
    PrivateEtc::new(&site).builder(&["sync"]).run().succeeds();
    site
}

/// The maps are linked, not copied, so that they keep their dates.
fn getent(site: &Site, words: &[String]) -> Outcome {
    let module = Package::fetch("libnss-cache").file("libnss_cache.so.2");
    let host = PrivateEtc::new(site).setup(r#"ln -sf "$own"/*.cache* /etc"#);
    let mut getent = host.command("getent");
    getent.env("LD_LIBRARY_PATH", module.parent().unwrap());
    getent.args(["-s", "cache"]).args(words).run()
}

#[test]
fn every_entry_is_found_by_each_of_its_keys_just_as_sup_answers() {
    let site = site();
    for (map, field) in [
        ("passwd", 0),
        ("passwd", 2),
        ("group", 0),
        ("group", 2),
        ("shadow", 0),
    ] {
        let listing = site.getent(&[map]).stdout;
        getent(&site, &[map.into()]).prints(&listing);
        let keys = listing
            .lines()
            .map(|line| line.split(':').nth(field).unwrap());
        let words = Vec::from_iter([map].into_iter().chain(keys));
        let expected = site.getent(&words).succeeds().stdout;
        getent(&site, &Vec::from_iter(words.into_iter().map(String::from)))
            .succeeds()
            .prints(&expected);
    }
}

#[test]
fn the_indexes_are_believed_rather_than_bypassed() {
    let site = site();
    // With the map's date kept, a line that the index lacks is only found by a scan.
    let map = fs::File::options()
        .append(true)
        .open(site.path("etc/passwd.cache"))
        .unwrap();
    let date = map.metadata().unwrap().modified().unwrap();
    std::io::Write::write_all(&mut &map, b"unlisted:x:2009:5000::/h:/s\n").unwrap();
    map.set_modified(date).unwrap();
    getent(&site, &["passwd".into(), "unlisted".into()]).exits(2);
    getent(&site, &["passwd".into(), "émile".into()]).succeeds();
}
