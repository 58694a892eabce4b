//! `sync --watch` on a Waldur whose events cannot be had.

use serde_json::json;
use sup_tests::loopback::ClosedPort;
use sup_tests::waldur::{OFFERINGS, TOKEN};
use sup_tests::waldur_events::{Events, WaldurWithEvents, site};
use sup_tests::{Run, Running};

const WARNING: &str = "cannot follow its events";

fn with_queue() -> Events {
    Events {
        queue: "consumer_1",
        ..Events::default()
    }
}

/// Gives the log, once polls have found two changes.
fn watch(waldur: &WaldurWithEvents, settings: &str) -> String {
    let site = site(
        &waldur.rest.server.url(),
        TOKEN,
        &format!("poll = '1s'\n{settings}"),
    );
    let watcher = Running::start(&site, "sync --watch");
    for _ in 0..2 {
        let name = waldur.add_user();
        watcher.until("a poll finds it", || {
            site.getent(&["passwd", &name]).status.success()
        });
    }
    watcher.output()
}

#[test]
fn it_warns_once_with_the_remedy_and_polls() {
    let closed = ClosedPort::reserve();
    let no_broker = format!("events_url = 'ws://{}/ws'", closed.address());
    let others = json!({"uuid": "1", "object_types": [], "scopes": [{"uuid": OFFERINGS[0]}]});
    let cases = [
        (
            Events {
                is_old: true,
                ..with_queue()
            },
            "",
            "Upgrade it",
        ),
        (
            Events {
                unknown: vec!["offering"],
                ..with_queue()
            },
            "",
            "has a role on each offering",
        ),
        (
            Events {
                queue: "a\nb:c",
                ..with_queue()
            },
            "",
            "not a reply of Waldur's",
        ),
        (
            Events {
                unknown: vec!["user"],
                consumers: vec![others],
                ..with_queue()
            },
            "",
            "another program",
        ),
        (
            with_queue(),
            "",
            "answered 401 Unauthorized, and opened no WebSocket",
        ),
        (
            with_queue(),
            no_broker.as_str(),
            "Check [source] events_url",
        ),
    ];
    std::thread::scope(|scope| {
        for (events, settings, remedy) in cases {
            scope.spawn(move || {
                let log = watch(&WaldurWithEvents::start(events), settings);
                assert!(
                    log.matches(WARNING).count() == 1 && log.contains(remedy),
                    "{log}"
                );
                assert!(!log.contains(TOKEN) && !log.contains("error:"), "{log}");
            });
        }
    });
}

#[test]
fn restarts_make_no_second_consumer_and_a_site_agent_gets_its_events_back() {
    let waldur = WaldurWithEvents::start(Events {
        unknown: vec!["service_provider_project_group"],
        ..with_queue()
    });
    watch(&waldur, "");
    watch(&waldur, "");
    let consumers = waldur.events().consumers.clone();
    assert_eq!(consumers.len(), 1);
    assert_eq!(consumers[0]["scopes"][1]["type"], "user");

    let others = json!({"uuid": format!("{:032}", 99), "object_types": ["order"], "scopes": consumers[0]["scopes"]});
    waldur.events().consumers.push(others.clone());
    waldur.events().subscriptions.push(json!({"uuid": "1"}));
    assert!(watch(&waldur, "").contains("Give SUP an account of its own"));
    assert_eq!(waldur.events().consumers, [others]);
}

#[test]
fn only_a_watch_with_events_registers_and_never_for_a_link_in_the_clear() {
    let waldur = WaldurWithEvents::start(with_queue());
    site(&waldur.rest.server.url(), TOKEN, "").sync().succeeds();
    assert!(!watch(&waldur, "events = false").contains(WARNING));
    assert_eq!(waldur.events().registrations, 0);

    let url = waldur.rest.server.url().replace("http:", "https:");
    let site = site(&url, TOKEN, "events_url = 'ws://broker.invalid/ws'");
    site.builder(&["sync"])
        .run()
        .exits(2)
        .complains("Use wss://");
}
