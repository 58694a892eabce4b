//! Retries, limits, redirects, proxies and TLS.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::loopback::ClosedPort;
use sup_tests::scim::{list, numbered_users};
use sup_tests::{Certificate, Run, Site};

use super::{failing_sync, start_index, synced, with_users};

fn always(reply: Reply) -> ScriptedHttp {
    ScriptedHttp::start(move |_| reply.clone())
}

#[test]
fn a_fault_that_passes_costs_only_the_page_that_met_it() {
    for fault in [
        Reply::status(429).header("Retry-After", "0"),
        Reply::status(503).header("Retry-After", "soon"),
        Reply::status(500),
        Reply::ok("half of this is sent").cut_short(),
    ] {
        let (directory, tries) = (with_users(345), AtomicUsize::new(0));
        let server = ScriptedHttp::start(move |request| {
            if start_index(request) == 201 && tries.fetch_add(1, SeqCst) < 2 {
                return fault.clone();
            }
            directory.reply(request)
        });
        assert_eq!(synced(&server, "").user_count(), 345);
        assert_eq!(server.take_requests().len(), 4 + 2 + 1);
    }
}

#[test]
fn a_fault_that_stays_fails_after_the_retries() {
    let server = always(Reply::status(502));
    failing_sync(&server, "retries = 2")
        .complains("tried 3 times")
        .complains("502");
    assert_eq!(server.take_requests().len(), 3);
}

#[test]
fn no_request_is_sent_before_retry_after_even_if_the_deadline_comes() {
    let server = always(Reply::status(429).header("Retry-After", "50"));
    failing_sync(&server, "deadline = '500ms'").complains("deadline");
    assert!(server.take_requests().len() <= 1);
}

#[test]
fn a_silent_server_and_a_closed_port_are_named() {
    let silent = always(Reply::silence());
    failing_sync(&silent, "timeout = '100ms'\nretries = 0").complains("timed out after 100ms");
    let port = ClosedPort::reserve();
    let site = Site::of_scim_with_cache(&format!("http://{}", port.address()));
    site.failing_sync()
        .complains("cannot connect: Connection refused");
}

#[test]
fn the_size_limit_counts_a_reply_after_decompression() {
    let padded = list(&numbered_users(1)).to_string() + &" ".repeat(1 << 20);
    let server = always(Reply::ok(padded).gzipped());
    failing_sync(&server, "max_reply_size = '64KiB'").complains("larger than 64 KiB");
    let site = synced(&server, "max_reply_size = '2MiB'\ngroups_endpoint = ''");
    assert_eq!(site.user_count(), 1);
}

#[test]
fn a_redirect_within_the_origin_is_followed_but_not_in_circles() {
    let directory = with_users(3);
    let server = ScriptedHttp::start(move |request| match request.path.as_str() {
        "/People" => Reply::redirect("/Users"),
        "/Circle" => Reply::redirect("/Circle"),
        _ => directory.reply(request),
    });
    assert_eq!(synced(&server, "users_endpoint = 'People'").user_count(), 3);
    failing_sync(&server, "users_endpoint = 'Circle'").complains("redirects to");
}

#[test]
fn another_origin_is_sent_nothing() {
    let other = with_users(3).start();
    let server = always(Reply::redirect(&format!(
        "{}/Users?key=private",
        other.url()
    )));
    failing_sync(&server, "")
        .complains(&other.url())
        .never_shows("private");
    assert!(other.take_requests().is_empty());
}

#[test]
fn a_proxy_is_not_used_for_loopback() {
    let (server, proxy) = (with_users(3).start(), always(Reply::status(502)));
    let site = Site::of_scim(&server.url());
    let mut sync = site.builder(&["sync"]);
    sync.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy.url())));
    sync.env_remove("no_proxy")
        .env_remove("NO_PROXY")
        .run()
        .succeeds();
    assert!(proxy.take_requests().is_empty());
}

#[test]
fn https_needs_a_trusted_ca_and_the_right_name() {
    let authority = Certificate::authority();
    let trusting = |authority: &Certificate| format!("ca_file = {:?}", authority.path());
    let start = |name| {
        let directory = with_users(3);
        ScriptedHttp::start_tls(&authority.issue(name), move |request| {
            directory.reply(request)
        })
    };
    let (server, misnamed) = (start("IP:127.0.0.1"), start("DNS:other.example.org"));
    failing_sync(&server, &trusting(&Certificate::authority())).complains("Set [source] ca_file");
    failing_sync(&misnamed, &trusting(&authority)).complains("subjectAltName");
    assert!(server.take_requests().is_empty() && misnamed.take_requests().is_empty());
    assert_eq!(synced(&server, &trusting(&authority)).user_count(), 3);
}

#[test]
fn https_takes_a_pinned_certificate_that_has_only_a_cn() {
    let (authority, directory) = (Certificate::authority(), with_users(3));
    let certificate = authority.issue_to_common_name("idp");
    let server = ScriptedHttp::start_tls(&certificate, move |request| directory.reply(request));
    let pinning = |it: &Certificate| format!("server_cert_sha256 = \"{}\"", it.fingerprint());
    failing_sync(&server, &pinning(&authority)).complains(&pinning(&certificate));
    assert_eq!(synced(&server, &pinning(&certificate)).user_count(), 3);
}

#[test]
fn a_server_that_hangs_up_on_the_handshake_is_told_from_one_that_is_down() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let site = Site::of_scim(&format!("https://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || listener.incoming().for_each(drop));
    site.configure_source(&format!(
        "retries = 0\nserver_cert_sha256 = '{}'",
        "00".repeat(32)
    ));
    site.sync()
        .exits(1)
        .complains("TLS handshake")
        .complains("cipher suites");
}

#[test]
fn plain_http_needs_no_ca_on_the_system() {
    let server = with_users(3).start();
    let site = Site::of_scim(&server.url());
    let mut sync = site.builder(&["sync"]);
    sync.envs(["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| (name, site.path("none"))));
    sync.run().succeeds().has_no_complaint();
}
