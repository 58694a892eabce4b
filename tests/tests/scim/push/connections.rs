//! How many connections there can be, and for how long.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use sup_tests::Site;
use sup_tests::loopback::wait_until;
use sup_tests::scim::{Receiver, TOKEN};

fn open(receiver: &Receiver, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(receiver.address()).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

fn head(method: &str, more: &str) -> String {
    format!("{method} /scim/v2/Users HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n{more}\r\n")
}

/// All that the server says until it hangs up.
fn hear_out(mut stream: TcpStream) -> String {
    let mut heard = String::new();
    stream
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    stream.read_to_string(&mut heard).unwrap();
    heard
}

#[test]
fn connections_with_a_token_are_limited_until_one_closes() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    // Each shows its token at once, since the server does not wait long for one.
    let mut seated = Vec::from_iter((0..128).map(|_| {
        let mut provider = receiver.connect();
        provider.get("/Users");
        provider
    }));
    receiver.connect().send("GET /Users", "", 503);
    seated.pop();
    wait_until("there is room", || {
        hear_out(open(&receiver, &head("GET", "Connection: close\r\n"))).contains("200 OK")
    });
}

#[test]
fn connections_without_a_token_make_way_for_the_provider() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut earlier = receiver.connect();
    earlier.add_user("u1");
    let silent = Vec::from_iter((0..400).map(|_| open(&receiver, "")));
    receiver.connect().add_user("u2");
    earlier.add_user("u3");
    let is_open = |mut stream: &TcpStream| {
        stream.set_nonblocking(true).unwrap();
        stream.read(&mut [0]).is_err()
    };
    assert!(silent.iter().filter(|it| is_open(it)).count() <= 256);
}

#[test]
fn a_silent_connection_is_closed_first_and_an_idle_and_a_stalled_one_later() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let began = Instant::now();
    let idle = open(&receiver, &head("GET", ""));
    let stalled = open(&receiver, &head("POST", "Content-Length: 2\r\n"));
    // It comes last, so only a shorter limit can make it the first to go.
    let silent = open(&receiver, "GET /scim/v2/Users HTTP/1.1\r\n");
    let [(silent, first), (idle, second), (stalled, third)] = thread::scope(|scope| {
        [silent, idle, stalled]
            .map(|stream| scope.spawn(move || (hear_out(stream), began.elapsed().as_secs())))
            .map(|listener| listener.join().unwrap())
    });

    assert_eq!(silent, "");
    assert!(idle.starts_with("HTTP/1.1 200"), "{idle}");
    assert!(stalled.starts_with("HTTP/1.1 408"), "{stalled}");
    let (later, seconds) = (second.min(third), [first, second, third]);
    assert!(first >= 10 && later >= 30, "{seconds:?}");
    assert!(first < later, "{seconds:?}");
}

#[test]
fn requests_are_answered_while_a_target_waits_for_its_server() {
    let directory = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let site = Site::for_pushes();
    site.configure(&format!(
        "[target.ldap]\nuri = 'ldap://{}'\nbase = 'dc=example,dc=org'\ntimeout = '1h'\n\
         bind_dn = 'cn=sup'\nbind_password_file = 'token'\n",
        directory.local_addr().unwrap()
    ));
    let receiver = site.serve(&[]);
    let mut pusher = receiver.connect();
    pusher.add_user("ann");
    directory.set_nonblocking(true).unwrap();
    let mut session = None;
    wait_until("the target connects", || {
        session = directory.accept().ok();
        session.is_some()
    });

    pusher.add_user("bo");
    assert!(!site.serve_log().contains("error"));
    drop(session);
    wait_until("the target sees the connection end", || {
        site.serve_log().contains("the connection was lost")
    });
}
