use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use rustix::process::Signal;
use sup_tests::http::{Reply, Request, ScriptedHttp};
use sup_tests::{Running, Site};

use super::{has, syncs, users, watch};

const NOW: &str = "Thu, 01 Jan 2026 00:00:00 GMT";

/// A passwd map whose one user has the number in the counter.
fn follow(
    answer: fn(&Request, u32, Reply) -> Reply,
) -> (Site, Running, ScriptedHttp, Arc<AtomicU32>) {
    let (site, user) = (Site::new(), Arc::new(AtomicU32::new(1)));
    let served = Arc::clone(&user);
    let server = ScriptedHttp::start(move |request| {
        let user = served.load(SeqCst);
        let body = (request.method == "GET").then(|| users(user..user + 1));
        answer(request, user, Reply::ok(body.unwrap_or_default()))
    });
    let url = server.url();
    let source = format!("type = 'http'\npasswd_url = '{url}/passwd'\npoll = '20ms'\nretries = 0");
    site.write("sup.toml", format!("[source]\n{source}"));
    let watcher = watch(&site, "");
    (site, watcher, server, user)
}

#[test]
fn a_map_with_a_tag_is_downloaded_only_when_it_has_changed() {
    let (site, watcher, server, user) =
        follow(|_, user, reply| reply.header("ETag", &format!("\"{user}\"")));
    let (before, mut requests) = (syncs(&site), Vec::new());
    server.take_requests();
    watcher.signal(Signal::HUP);
    watcher.until("it polls and syncs", || {
        requests.extend(server.take_requests());
        requests.len() > 10 && syncs(&site) > before
    });
    assert!(requests.iter().all(|it| it.method == "HEAD"));
    assert!(syncs(&site) <= before + 2);
    user.store(2, SeqCst);
    watcher.until("it changes", || has(&site, "u2"));
}

#[test]
fn a_change_arrives_from_a_server_that_cannot_tell_of_it() {
    let answers: [fn(&Request, u32, Reply) -> Reply; 3] = [
        |_, _, reply| reply,
        |request, _, reply| match &*request.method {
            "HEAD" => Reply::status(405),
            _ => reply,
        },
        // Written twice in one second.
        |_, _, reply| {
            (reply.header("ETag", "\"1\"").header("Date", NOW)).header("Last-Modified", NOW)
        },
    ];
    for answer in answers {
        let (site, watcher, _server, user) = follow(answer);
        user.store(2, SeqCst);
        watcher.until("it changes", || has(&site, "u2"));
    }
}

#[test]
fn a_watch_that_breaks_is_followed_by_a_sync_and_is_made_again() {
    let (site, watcher, _server, user) = follow(|_, user, reply| match user {
        0 => Reply::status(503),
        _ => reply,
    });
    user.store(0, SeqCst);
    watcher.wait_for("warning: cannot watch the source", 1);
    watcher.until("it syncs", || watcher.output().contains("error: "));
    for next in [2, 3] {
        user.store(next, SeqCst);
        watcher.until("it is back", || has(&site, &format!("u{next}")));
    }
}
