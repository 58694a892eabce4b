//! `sync --watch` follows the events in a real RabbitMQ.

use std::net::SocketAddr;
use std::sync::mpsc;
use std::thread;

use sup_tests::loopback::{free_addresses, wait_until};
use sup_tests::rabbitmq::RabbitMq;
use sup_tests::waldur::{PERSONAL_TOKEN, TOKEN};
use sup_tests::waldur_events::{Events, WaldurWithEvents, site};
use sup_tests::{Certificate, Nginx, Running, Site, relay};

const EVENT: &str = r#"{"object_type": "offering_user", "action": "create"}"#;
const QUEUES: [&str; 4] = ["tls", "shared", "silent", "large"];

fn waldur(queue: &'static str) -> WaldurWithEvents {
    WaldurWithEvents::start(Events {
        queue,
        ..Events::default()
    })
}

fn watch(site: &Site) -> Running {
    Running::start(site, "sync --watch")
}

fn site_at(waldur: &WaldurWithEvents, broker: SocketAddr, settings: &str) -> Site {
    let settings = format!("events_url = 'ws://{broker}/ws'\n{settings}");
    site(&waldur.rest.server.url(), PERSONAL_TOKEN, &settings)
}

/// So many changes in one wait that the sync of each minute could not bring them.
fn assert_follow(sites: &[&Site], waldur: &WaldurWithEvents, broker: &RabbitMq) {
    let queue = waldur.events().queue;
    let (mut name, mut changes) = (String::from("hpc_9001"), 0);
    wait_until("events have brought each change", || {
        if (sites.iter()).all(|it| it.getent(&["passwd", &name]).status.success()) {
            (name, changes) = (waldur.add_user(), changes + 1);
            broker.publish(queue, EVENT);
        }
        changes > 8
    });
}

fn behind_waldurs_own_address_with_a_private_ca(broker: &RabbitMq) {
    let (waldur, authority, [address]) =
        (waldur("tls"), Certificate::authority(), free_addresses());
    let certificate = authority.issue("IP:127.0.0.1");
    let directives = format!(
        "listen {address} ssl; ssl_certificate {:?}; ssl_certificate_key {:?};
         location /api/ {{ proxy_pass {}; }}
         location /rmqws-stomp {{ proxy_pass http://{}/ws; proxy_http_version 1.1;
             proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade; }}",
        certificate.path(),
        certificate.key_path(),
        waldur.rest.server.url(),
        broker.web_stomp(),
    );
    let nothing = Site::new();
    let _nginx = Nginx::serve_with(&nothing.path(""), &directives);
    let trust = format!("ca_file = {:?}", authority.path());
    let site = site(&format!("https://{address}/api"), PERSONAL_TOKEN, &trust);
    for starts in 1..=2 {
        let watcher = watch(&site);
        assert_follow(&[&site], &waldur, broker);
        assert!(
            !watcher.output().contains("its events"),
            "{}",
            watcher.output()
        );
        let events = waldur.events();
        assert_eq!((events.registrations, events.consumers.len()), (starts, 1));
    }
}

fn hosts_that_share_a_token_each_hear_of_every_event(broker: &RabbitMq) {
    let waldur = waldur("shared");
    let sites = [(); 3].map(|()| site_at(&waldur, broker.web_stomp(), ""));
    let _watchers = sites.each_ref().map(watch);
    assert_follow(&sites.each_ref(), &waldur, broker);
}

fn a_link_that_goes_silent_is_made_again(broker: &RabbitMq) {
    let (waldur, (_thaw, frozen)) = (waldur("silent"), mpsc::channel::<()>());
    // Past the handshake, and within the event.
    let relay = relay::acting_after(broker.web_stomp(), 2000, move || _ = frozen.recv());
    let site = site_at(&waldur, relay.address(), "timeout = '3s'");
    broker.publish("silent", &" ".repeat(4000));
    let _watcher = watch(&site);
    wait_until("it connects again", || waldur.events().registrations > 1);
}

fn an_event_that_is_too_large_costs_only_the_link(broker: &RabbitMq) {
    let waldur = waldur("large");
    let site = site_at(&waldur, broker.web_stomp(), "");
    broker.publish("large", &" ".repeat(2 << 20));
    let _watcher = watch(&site);
    assert_follow(&[&site], &waldur, broker);
    assert!(waldur.events().registrations > 1);
}

fn a_wrong_password_or_a_missing_queue_is_told_without_the_token(broker: &RabbitMq) {
    for token in [TOKEN, PERSONAL_TOKEN] {
        let waldur = waldur("missing");
        let site = site_at(&waldur, broker.web_stomp(), "");
        let watcher = watch(site.write("token", token));
        wait_until("it warns", || watcher.output().contains("its events"));
        let log = watcher.output();
        assert!(
            log.contains("refused login or a missing queue") && !log.contains(token),
            "{log}"
        );
    }
}

#[test]
fn events_wake_a_sync() {
    let broker = &RabbitMq::start(PERSONAL_TOKEN, &QUEUES);
    thread::scope(|scope| {
        for case in [
            behind_waldurs_own_address_with_a_private_ca,
            hosts_that_share_a_token_each_hear_of_every_event,
            a_link_that_goes_silent_is_made_again,
            an_event_that_is_too_large_costs_only_the_link,
            a_wrong_password_or_a_missing_queue_is_told_without_the_token,
        ] {
            scope.spawn(move || case(broker));
        }
    });
}
