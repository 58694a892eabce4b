//! The SCIM source against faults and providers' oddities, played by a scripted server.

mod attributes;
mod logins;
mod members;
mod pages;
mod providers;
mod settings;
mod transport;

use sup_tests::http::{Request, ScriptedHttp};
use sup_tests::scim::{StandIn, numbered_users};
use sup_tests::{Outcome, Site};

const NOBODY: &[&str] = &[];

/// A plain server with no groups.
fn with_users(count: u32) -> StandIn {
    StandIn::plain(numbered_users(count), Vec::new())
}

#[track_caller]
fn synced(server: &ScriptedHttp, keys: &str) -> Site {
    let site = Site::of_scim(&server.url());
    site.configure_source(keys)
        .sync()
        .succeeds()
        .has_no_complaint();
    site
}

#[track_caller]
fn failing_sync(server: &ScriptedHttp, keys: &str) -> Outcome {
    let site = Site::of_scim_with_cache(&server.url());
    site.configure_source(keys).failing_sync()
}

fn start_index(request: &Request) -> usize {
    (request.parameter("startIndex")).map_or(1, |text| text.parse().unwrap())
}

fn requests_for(server: &ScriptedHttp, path: &str) -> Vec<Request> {
    let requests = server.take_requests().into_iter();
    requests.filter(|request| request.path == path).collect()
}
