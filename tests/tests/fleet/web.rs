//! Servers that know a snapshot only by its date, and caches on the way.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use sup_tests::http::{Reply, Request, ScriptedHttp};
use sup_tests::{Publisher, Site};

use crate::people::{count_users, publisher, with_users};
use crate::wrong_clock::{YEAR, run_at};

const PAST: &str = "Wed, 01 Jan 2020 00:00:00 GMT";
const LATER: &str = "Thu, 02 Jan 2020 00:00:00 GMT";
const FUTURE: &str = "Fri, 01 Jan 2100 00:00:00 GMT";

/// It has no tags and no ranges, and takes any file that is not dated later for unmodified.
struct DatingServer {
    http: ScriptedHttp,
    /// The file, its date, and the server's.
    state: Arc<Mutex<(Vec<u8>, &'static str, &'static str)>>,
}

impl DatingServer {
    fn start() -> Self {
        let state = Arc::new(Mutex::new((Vec::new(), PAST, PAST)));
        let shared = state.clone();
        let http = ScriptedHttp::start(move |request| {
            let (file, modified, now) = shared.lock().unwrap().clone();
            let rank = |date| [PAST, LATER, FUTURE].iter().position(|it| *it == date);
            match request.header("If-Modified-Since") {
                _ if request.path.ends_with(".head") => Reply::status(404),
                Some(since) if rank(modified) <= rank(since) => Reply::status(304),
                _ => (Reply::ok(file).header("Last-Modified", modified)).header("Date", now),
            }
        });
        Self { http, state }
    }

    fn offer(&self, publisher: &Publisher, users: u32, modified: &'static str, now: &'static str) {
        with_users(publisher, users).sync().succeeds();
        *self.state.lock().unwrap() = (publisher.snapshot(), modified, now);
    }

    fn node(&self, publisher: &Publisher) -> Site {
        publisher.node_at(&self.http.url(), "")
    }

    fn was_asked_if_modified(&self) -> bool {
        let last = self.take_requests().pop().unwrap();
        last.header("If-Modified-Since").is_some()
    }

    /// Those for the snapshot.
    fn take_requests(&self) -> Vec<Request> {
        let all = self.http.take_requests().into_iter();
        all.filter(|it| !it.path.ends_with(".head")).collect()
    }
}

#[test]
fn a_date_in_the_future_or_in_the_second_of_the_reply_hides_no_later_snapshot() {
    for (modified, now) in [
        (FUTURE, LATER),
        (FUTURE, "Sat, 02 Jan 2100 00:00:00 GMT"),
        (PAST, PAST),
    ] {
        let (publisher, server) = (publisher(0), DatingServer::start());
        let node = server.node(&publisher);
        server.offer(&publisher, 3, modified, now);
        node.sync().succeeds();
        server.offer(&publisher, 2, PAST, LATER);
        node.sync().succeeds().says("- user u2");
        node.sync().succeeds().says("No change");
        assert!(server.was_asked_if_modified());
    }
}

#[test]
fn force_full_and_a_snapshot_that_has_grown_old_ask_without_a_condition() {
    let (publisher, server) = (publisher(0), DatingServer::start());
    let node = server.node(&publisher);
    server.offer(&publisher, 5, PAST, LATER);
    node.sync().succeeds();
    for (users, ahead, command) in [
        (4, 0, "sync --force"),
        (3, 0, "sync --full"),
        (2, 7300, "sync"),
    ] {
        server.offer(&publisher, users, PAST, LATER);
        node.sync().succeeds().says("No change");
        run_at(&node, ahead, command).succeeds();
        assert_eq!(count_users(&node), users as usize);
    }
}

#[test]
fn a_cache_on_the_way_is_told_to_ask_the_server() {
    let (publisher, server) = (publisher(0), DatingServer::start());
    let node = server.node(&publisher);
    server.offer(&publisher, 2, PAST, LATER);
    for command in ["sync", "sync", "sync --force"] {
        run_at(&node, 0, command).succeeds();
    }
    let requests = server.take_requests();
    assert_eq!(
        Vec::from_iter(requests.iter().flat_map(|it| it.header("Cache-Control"))),
        ["max-age=0", "max-age=0", "no-cache"]
    );
}

/// A released node sends the last date that it saw, whatever that is.
#[test]
fn each_file_is_dated_after_the_last_even_once_the_clock_is_mended_and_that_file_is_gone() {
    let publisher = publisher(2);
    let date = || publisher.file().metadata().unwrap().mtime();
    publisher.sync().succeeds();
    let mut last = date();
    assert!(
        last.unsigned_abs()
            < SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_secs()
    );
    for (ahead, is_removed) in [(0, false), (0, true), (YEAR, false), (0, false), (0, true)] {
        if is_removed {
            fs::remove_file(publisher.file()).unwrap();
        }
        run_at(&publisher, ahead, "sync --force").succeeds();
        assert!(date() > last, "{ahead} {is_removed}");
        last = date();
    }
}

#[test]
fn the_latest_of_all_mirrors_is_taken_when_forced_or_when_the_first_has_one_from_the_future() {
    for (ahead, command) in [(0, "sync --full"), (1800, "sync")] {
        let publisher = publisher(0);
        let urls = [(4, ahead), (3, 0), (2, 0)].map(|(users, ahead)| {
            run_at(with_users(&publisher, users), ahead, "sync").succeeds();
            let name = format!("mirror{users}");
            publisher.write(&name, publisher.snapshot());
            format!("file://{}", publisher.path(&name).display())
        });
        let node = publisher.node();
        node.configure(&format!("source.url = {urls:?}"));
        run_at(&node, 0, command).succeeds();
        assert_eq!(count_users(&node), 2);
    }
}
