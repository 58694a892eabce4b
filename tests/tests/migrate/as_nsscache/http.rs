use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::{Outcome, Run, Site};

const ANN: &str = "ann:x:700001:700001:Ann:/home/ann:/bin/sh\n";

pub fn serving_maps() -> ScriptedHttp {
    ScriptedHttp::start(|request| match request.path.as_str() {
        "/passwd" => Reply::ok(ANN),
        "/group" => Reply::ok("lab:x:800000:ann\n"),
        "/shadow" => Reply::ok("ann:$6$salt$0123456789:19000::::::\n"),
        _ => Reply::status(404),
    })
}

/// `options` start on line 10.
pub fn site_of(server: &ScriptedHttp, options: &str) -> Site {
    let urls = ["passwd", "group", "shadow"]
        .map(|map| format!("http_{map}_url = {}/{map}\n", server.url()));
    Site::of_nsscache(&format!(
        "source = http\nmaps = passwd, group, shadow\n{}{options}\n",
        urls.concat()
    ))
}

#[track_caller]
fn sync(site: &Site) -> Outcome {
    let mut builder = site.command(sup_tests::artifacts::builder());
    builder
        .arg("-c")
        .arg(site.path("nsscache.conf"))
        .arg("sync")
        .run()
}

#[test]
fn a_sync_writes_both_the_cache_and_the_listed_text_maps() {
    let server = serving_maps();
    let site = site_of(&server, "[group]\nfiles_cache_filename_suffix = txt");
    sync(&site).succeeds().has_no_complaint();
    site.getent(&["passwd", "ann"]).prints(ANN);
    assert_eq!(site.read("maps/passwd.cache"), ANN);
    assert_eq!(site.read("maps/group.txt"), "lab:x:800000:ann\n");
    assert!(
        site.read("maps/shadow.cache")
            .starts_with("ann:$6$salt$0123456789:19000:")
    );
    assert!(!site.path("maps/sshkey.cache").exists());
}

#[test]
fn every_option_that_cannot_be_honoured_is_named_before_anything_is_fetched() {
    let server = serving_maps();
    let site = site_of(&server, "http_retry_maxx = 1\n[group]\nsource = ldap");
    (sync(&site).exits(2))
        .complains("nsscache.conf:10: `http_retry_maxx` is not an option; the nearest known one is `http_retry_max`")
        .complains("nsscache.conf:12: `source` differs between maps");
    assert!(server.take_requests().is_empty());
}

#[test]
fn options_that_nsscache_ignores_are_accepted() {
    let server = serving_maps();
    let site = site_of(
        &server,
        "ldap_urii = x\nowner = ops\nhttp_tls_cacertfile = /absent\n[suffix]\nprefix = a",
    );
    sync(&site).succeeds().has_no_complaint();
}

#[test]
fn a_drop_in_tunes_an_nsscache_conf() {
    let server = serving_maps();
    let site = site_of(&server, "");
    site.configure("[accounts]\nhome = '/nfs/%u'");
    sync(&site).succeeds();
    site.getent(&["passwd", "ann"]).says(":/nfs/ann:");
}
