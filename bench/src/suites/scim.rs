//! A whole `sync` from a slow SCIM server, beside only downloading its pages one after another.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use sup_tests::http::ScriptedHttp;
use sup_tests::scim::{POSIX_USER, Paging, StandIn, TOKEN, group, numbered_users};
use sup_tests::{Run, Site, ssh_key};

use super::Suite;
use crate::population::Population;
use crate::report::{self, Bound, Target};

pub const SUITE: Suite = Suite {
    name: "scim",
    title: "A sync from SCIM",
    run,
};

const USERS: u32 = 10_000;
const GROUPS: u32 = 100;
const PAGE: usize = 100;
const PAGE_DELAY: Duration = Duration::from_millis(50);
const ROUNDS: usize = 3;

fn run(_: &Population) {
    let by_index = slow(directory());
    let by_cursor = slow(StandIn {
        paging: Paging::Entra,
        ..directory()
    });
    let passes: [(&str, &dyn Fn() -> Duration); 4] = [
        ("curl, one page after another", &|| download(&by_index)),
        ("`sync`", &|| sync(&by_index, "")),
        ("`sync`, `concurrency = 1`", &|| {
            sync(&by_index, "concurrency = 1")
        }),
        ("`sync`, from a server that has only cursors", &|| {
            sync(&by_cursor, "")
        }),
    ];
    let rounds = [(); ROUNDS].map(|()| passes.map(|(_, pass)| pass()));
    let medians = Vec::from_iter((0..passes.len()).map(|place| {
        let mut times = rounds.map(|round| round[place]);
        times.sort_unstable();
        times[ROUNDS / 2].as_secs_f64()
    }));

    let rows = (passes.iter().zip(&medians))
        .map(|((name, _), seconds)| vec![name.to_string(), report::duration(seconds * 1e9)]);
    println!(
        "{USERS} users and {GROUPS} groups, {PAGE} to a page, {PAGE_DELAY:?} for each page.\n"
    );
    println!("{}\n", report::table(&["pass", "time"], rows));
    let target = Target {
        what: "`sync` ÷ curl",
        figure: medians[1] / medians[0],
        bound: Bound::AtMost(0.33),
    };
    println!("{}", report::targets([target]));
}

/// Each user has a full name, a key and one group.
fn directory() -> StandIn {
    let mut users = numbered_users(USERS);
    for (user, number) in users.iter_mut().zip(0..) {
        user["name"]["formatted"] = format!("User Number {number}").into();
        user[POSIX_USER]["sshKeys"] = vec![ssh_key(number)].into();
    }
    let groups = (0..GROUPS).map(|number| {
        let members = (number..USERS).step_by(GROUPS as usize);
        let members = Vec::from_iter(members.map(|member| format!("user{member}")));
        group(&format!("team{number}"), 300_000 + number, &members)
    });
    StandIn {
        largest_page: PAGE,
        ..StandIn::plain(users, groups.collect())
    }
}

fn slow(directory: StandIn) -> ScriptedHttp {
    ScriptedHttp::start(move |request| {
        thread::sleep(PAGE_DELAY);
        directory.reply(request)
    })
}

/// One process and one connection, which is curl's best case.
fn download(server: &ScriptedHttp) -> Duration {
    let url = server.url();
    let mut curl = Command::new("curl");
    curl.args([
        "--silent",
        "--fail",
        "--noproxy",
        "*",
        "--oauth2-bearer",
        TOKEN,
    ]);
    curl.arg(format!(
        "{url}/Users?count={PAGE}&startIndex=[1-{USERS}:{PAGE}]"
    ));
    curl.arg(format!("{url}/Groups?count={PAGE}"));
    let started = Instant::now();
    let pages = curl.run().succeeds().stdout;
    let elapsed = started.elapsed();
    assert_eq!(pages.matches("userName").count(), USERS as usize);
    elapsed
}

/// From no cache to a published one.
fn sync(server: &ScriptedHttp, keys: &str) -> Duration {
    let site = Site::of_scim(&server.url());
    let mut sync = site.configure_source(keys).builder(&["sync"]);
    let started = Instant::now();
    let outcome = sync.run();
    let elapsed = started.elapsed();
    outcome.succeeds().says(&format!(
        "{USERS} users, {GROUPS} groups, {USERS} memberships and {USERS} keys"
    ));
    elapsed
}
