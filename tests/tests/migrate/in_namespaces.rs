//! `nsscache verify` and `repair`, which look at the system's nsswitch.conf.

use sup_tests::{Outcome, PrivateEtc, Run, Site};

fn site() -> Site {
    let site = Site::new();
    site.map("passwd", "ann:x:700001:700001::/home/ann:/bin/sh\n");
    site
}

#[track_caller]
fn nsscache(site: &Site, services: &str, command: &str) -> Outcome {
    let mut nsscache = PrivateEtc::new(site)
        .services(services)
        .command(site.nsscache_program());
    nsscache
        .arg("-c")
        .arg(site.path("sup.toml"))
        .arg(command)
        .run()
}

#[test]
fn verify_passes_once_repair_has_made_the_cache() {
    let site = site();
    nsscache(&site, "files sup", "verify")
        .exits(1)
        .complains("there is no cache");
    nsscache(&site, "files sup", "repair")
        .succeeds()
        .has_no_complaint();
    nsscache(&site, "files sup", "verify")
        .succeeds()
        .prints("")
        .has_no_complaint();
}

#[test]
fn verify_counts_each_map_that_the_system_does_not_look_up() {
    let site = site();
    nsscache(&site, "files", "repair")
        .succeeds()
        .complains("names neither `sup` nor `cache`");
    (nsscache(&site, "files", "verify").exits(4)).complains("nor `cache` for shadow");
}

#[test]
fn verify_goes_by_the_last_line_for_a_map_as_glibc_does() {
    let site = site();
    nsscache(&site, "files sup", "update").succeeds();
    let lines = "passwd: files sup\ngroup: files sup\nshadow: files sup\nshadow: files\n";
    let etc = PrivateEtc::new(&site).file("nsswitch.conf", lines);
    let mut verify = etc.command(site.nsscache_program());
    verify.arg("-c").arg(site.path("sup.toml")).arg("verify");
    verify.run().exits(1).complains("nor `cache` for shadow");
}

#[test]
fn verify_counts_a_source_that_is_down_and_names_that_do_not_resolve() {
    let site = site();
    nsscache(&site, "files sup", "update").succeeds();
    std::fs::remove_file(site.path("source/passwd")).unwrap();
    (nsscache(&site, "files [NOTFOUND=return] sup", "verify").exits(2))
        .complains("`getent passwd` lacks 1 cached name, such as ann");
}
