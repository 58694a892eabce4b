//! The `http` source, against a scripted web server.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::{Certificate, Run, Site, ssh_key};

use crate::{names, pairs, users, warnings};

struct Published {
    site: Site,
    replies: Arc<Mutex<BTreeMap<String, Reply>>>,
    server: ScriptedHttp,
}

impl Published {
    fn new(maps: &[(&str, Reply)]) -> Self {
        let replies = maps
            .iter()
            .map(|(map, reply)| (format!("/{map}"), reply.clone()));
        let replies = Arc::new(Mutex::new(BTreeMap::from_iter(replies)));
        let served = replies.clone();
        let server =
            ScriptedHttp::start(move |request| served.lock().unwrap()[&request.path].clone());
        let urls = maps
            .iter()
            .map(|(map, _)| format!("{map}_url = '{}/{map}'\n", server.url()));
        let site = Site::new();
        site.write(
            "sup.toml",
            format!(
                "[source]\ntype = 'http'\nretries = 0\n{}",
                String::from_iter(urls)
            ),
        );
        Self {
            site,
            replies,
            server,
        }
    }

    fn serve(&self, map: &str, reply: Reply) -> &Site {
        self.replies
            .lock()
            .unwrap()
            .insert(format!("/{map}"), reply);
        &self.site
    }
}

fn bzip2(text: &str) -> Vec<u8> {
    let mut packer = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn every_map_is_read_plain_or_compressed() {
    let Published { site, .. } = &Published::new(&[
        ("passwd", Reply::ok(bzip2(&(users(0..2) + "bad line\n")))),
        ("group", Reply::ok("lab:x:800000:u0,u1\n").gzipped()),
        ("shadow", Reply::ok("u1:*::::::1:\n")),
        ("sshkey", Reply::ok(format!("u0:{}\n", ssh_key(1)))),
        ("netgroup", Reply::ok("nodes (n1,,)\n")),
    ]);
    site.sync().succeeds().complains("/passwd:3 is refused");
    assert_eq!(names(site, "passwd"), ["u0", "u1"]);
    site.getent(&["group", "lab"]).prints("lab:x:800000:u0\n");
    site.getent(&["netgroup", "nodes"]).says("(n1,,)");
    site.builder(&["keys", "u0"])
        .run()
        .prints(&(ssh_key(1) + "\n"));
}

#[test]
fn a_home_in_latin_1_is_warned_of_in_a_map_and_in_a_bucket() {
    let line = Reply::ok(*b"a:x:700001:700001::/home/j\xe9:/bin/sh\n");
    let Published { site, .. } = &Published::new(&[("passwd", line)]);
    assert_eq!(warnings(site), pairs(&[("a", "latin1-home")]));

    let bucket = ScriptedHttp::start(|_| {
        Reply::ok(*b"[{\"Key\": \"a\", \"Value\": {\"uid\": 700001, \"home\": \"/home/j\xe9\"}}]")
    });
    let source = format!(
        "[source]\ntype = 's3'\nendpoint = '{}'\nbucket = 'b'\npasswd_object = 'passwd'\n\
         access_key_id = 'id'\nsecret_access_key_file = 'key'\n",
        bucket.url()
    );
    site.write("sup.toml", source).write("key", "secret");
    assert_eq!(warnings(site), pairs(&[("a", "latin1-home")]));
}

#[test]
fn one_map_that_does_not_arrive_whole_fails_the_run() {
    let shadow = "u1:*::::::1:\n";
    let published = Published::new(&[
        ("passwd", Reply::ok(users(0..2))),
        ("shadow", Reply::ok(shadow)),
    ]);
    published
        .site
        .configure("source.max_reply_size = '1KiB'")
        .sync()
        .succeeds();
    for (reply, complaint) in [
        (Reply::status(404), "404"),
        (Reply::status(500), "500"),
        (Reply::ok(shadow).cut_short(), "cut short"),
        (Reply::ok("<html>Sign in</html>"), "it is a web page"),
        (Reply::ok(&bzip2(shadow)[..20]), "cut short or damaged"),
        (
            Reply::ok(bzip2(&"\n".repeat(2000))),
            "unpacks to more than 1 KiB",
        ),
    ] {
        published
            .serve("shadow", reply)
            .failing_sync()
            .complains(complaint);
    }
}

const ADMINS: &str = "admins:x:62002:u0,u12\n";

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

fn chunked(text: &str) -> Vec<u8> {
    let head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n";
    format!("{head}{:x}\r\n{text}\r\n0\r\n\r\n", text.len()).into()
}

fn with_admins() -> Published {
    let published = Published::new(&[
        ("passwd", Reply::ok(users(0..13))),
        ("group", Reply::ok(ADMINS)),
    ]);
    published.site.sync().succeeds();
    published
}

#[test]
fn a_map_without_a_length_fails_wherever_it_is_cut() {
    let published = with_admins();
    let plain = |bytes: &[u8]| Reply::ok(bytes).without_length();
    let encoded = |bytes: &[u8]| plain(bytes).header("Content-Encoding", "gzip");
    let raw = |bytes: &[u8]| Reply::raw(bytes);
    for (whole, send) in [
        (ADMINS.into(), &plain as &dyn Fn(&[u8]) -> Reply),
        (gzip(ADMINS), &plain),
        (bzip2(ADMINS), &plain),
        (gzip(ADMINS), &encoded),
        (chunked(ADMINS), &raw),
    ] {
        let site = published.serve("group", send(&whole));
        site.sync().succeeds().says("No change").has_no_complaint();
        let size = whole.len();
        for length in [0, 1, 2, 5, size / 2, size - 9, size - 5, size - 2, size - 1] {
            let site = published.serve("group", send(&whole[..length]));
            site.failing_sync().complains("cut short");
        }
    }
}

#[test]
fn a_shadow_map_without_a_length_that_stops_at_the_end_of_an_earlier_line_fails() {
    let whole = |text: &str| Reply::ok(text).without_length();
    let (open, expired) = ("u0:*:::::::\n", "u1:*::::::1:\n");
    let published = Published::new(&[
        ("passwd", whole(&users(0..3))),
        ("shadow", whole(&[open, expired].concat())),
    ]);
    published.site.sync().succeeds().has_no_complaint();
    let site = published.serve("shadow", whole(open));
    site.failing_sync().complains("may be cut short");
    site.write("sup.d/other.toml", "guard.max_removed_percent = 10");
    site.failing_sync().complains("run `sync --force` once");
    site.builder(&["sync", "--force"]).run().succeeds();
    site.sync().succeeds();
}

#[test]
fn a_server_that_sends_no_length_can_still_revoke_the_last_user_and_the_last_key() {
    let whole = |text: &str| Reply::ok(text).without_length();
    let published = Published::new(&[
        ("passwd", whole(&users(0..2))),
        ("shadow", whole("u0:*:::::::\nu1:*:::::::\n")),
        ("sshkey", whole(&format!("u0:{}\n", ssh_key(1)))),
    ]);
    published.site.sync().succeeds();
    published.serve("passwd", whole(&users(0..1)));
    published.serve("shadow", whole("u0:*:::::::\n"));
    let sync = published.serve("sshkey", whole("")).sync().succeeds();
    sync.says("- user u1").says("loses 1 key");
}

#[test]
fn a_cut_that_a_proxy_passes_on_with_a_length_gives_nobody_else_a_membership() {
    let published = with_admins();
    let site = published.serve("group", Reply::ok(&ADMINS[..ADMINS.len() - 2]));
    site.failing_sync().complains("may be cut short");
}

#[test]
fn a_map_whose_end_is_certain_needs_no_last_newline() {
    let (published, text) = (with_admins(), ADMINS.trim_end());
    for reply in [
        Reply::ok(text),
        Reply::ok(text).header("Content-Type", "text/html"),
        Reply::ok(text).gzipped().without_length(),
        Reply::ok(gzip(text)).gzipped(),
        Reply::ok(bzip2(text)).without_length(),
        Reply::raw(chunked(text)),
    ] {
        let site = published.serve("group", reply);
        site.sync().succeeds().says("No change");
    }
}

#[test]
fn tls_that_ends_without_a_goodbye_is_a_cut_even_at_the_end_of_a_line() {
    let certificate = Certificate::self_signed("IP:127.0.0.1", false);
    let server = ScriptedHttp::start_tls(&certificate, |_| Reply::ok(users(0..2)).without_length());
    let site = Site::new();
    site.map("passwd", users(0..3)).sync().succeeds();
    let (url, ca) = (server.url(), certificate.path());
    let source =
        format!("[source]\ntype = 'http'\nretries = 0\npasswd_url = '{url}'\nca_file = {ca:?}");
    site.write("sup.toml", source)
        .failing_sync()
        .complains("cut short");
}

#[test]
fn a_success_that_is_not_the_map_fails_the_run_for_each_map() {
    let typed = |text: &str, kind| Reply::ok(text).header("Content-Type", kind);
    for map in ["group", "shadow", "sshkey", "netgroup"] {
        let published = Published::new(&[("passwd", Reply::ok(users(0..2))), (map, Reply::ok(""))]);
        published.site.sync().succeeds();
        published.serve("login", typed("Please sign in\n", "text/html"));
        for (reply, complaint) in [
            (Reply::status(202), "202"),
            (Reply::status(204), "204"),
            (Reply::ok("\n").with_status(206), "206"),
            (Reply::redirect("/login"), "not a map"),
            (
                Reply::ok("{\"error\":\"a:b\",\"code\":50000}\n"),
                "it is JSON",
            ),
            (Reply::ok("[]"), "it is JSON"),
            (Reply::ok("Service Unavailable\n"), "cannot be read"),
            (
                Reply::ok("Error: database: connection refused\n"),
                "cannot be read",
            ),
            (typed("null", "application/json"), "not a map"),
            (typed("", "text/html; charset=UTF-8"), "not a map"),
        ] {
            published
                .serve(map, reply)
                .failing_sync()
                .complains(complaint);
        }
    }
}

#[test]
fn a_shadow_object_ends_accounts_and_is_never_taken_in_part() {
    let item = |name: &str, value: &str| format!(r#"{{"Key": "{name}", "Value": {value}}}"#);
    let list = |items: &[String]| Reply::ok(format!("[{}]", items.join(",")));
    let idle = item("u1", r#"{"lstchg": 15000, "max": 90, "inact": 7}"#);
    let published = Published::new(&[
        (
            "b/passwd",
            list(&[
                item("u0", r#"{"uid": 700000}"#),
                item("u1", r#"{"uid": 700001}"#),
            ]),
        ),
        ("b/shadow", list(std::slice::from_ref(&idle))),
    ]);
    let source = format!(
        "[source]\ntype = 's3'\nendpoint = '{}'\nbucket = 'b'\npasswd_object = 'passwd'\nretries = 0\n\
         shadow_object = 'shadow'\naccess_key_id = 'id'\nsecret_access_key_file = 'key'\n",
        published.server.url()
    );
    let site = published
        .site
        .write("sup.toml", source)
        .write("key", "secret");
    site.sync().succeeds();
    site.getent(&["passwd", "u1"]).says("nologin");
    for (reply, complaint) in [
        (
            Reply::ok(format!("[{idle}")).without_length(),
            "not a JSON array",
        ),
        (Reply::ok("").without_length(), "not a JSON array"),
        (Reply::ok(r#"{"error": "busy"}"#), "not a JSON array"),
        (Reply::ok(r#"[{"error": "busy"}]"#), "item 1 is not"),
        (
            list(&[item("u0", "{}"), item("u1", "null")]),
            "item 2 is not",
        ),
    ] {
        published
            .serve("b/shadow", reply)
            .failing_sync()
            .complains(complaint);
    }
}

#[test]
fn a_configured_proxy_carries_the_requests() {
    let proxy = ScriptedHttp::start(|_| Reply::ok(users(0..1)));
    let published = Published::new(&[("passwd", Reply::status(404))]);
    published
        .site
        .configure(&format!("source.proxy = '{}'", proxy.url()))
        .sync()
        .succeeds();
    assert_eq!(proxy.take_requests().len(), 1);
}

#[test]
fn a_refusal_advises_no_token_since_this_source_takes_none() {
    for status in [401, 403] {
        let published = Published::new(&[("passwd", Reply::status(status))]);
        published
            .site
            .sync()
            .exits(1)
            .complains("whom the server lets read it")
            .never_shows("token_");
    }
}
