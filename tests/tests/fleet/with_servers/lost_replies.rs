//! A real bucket behind a relay that loses the reply to an upload.

use std::io::{self, Read};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::mpsc::{self, Sender};
use std::thread;

use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::loopback::Server;
use sup_tests::minio::{BUCKET, KEY_ID, Minio, SECRET};
use sup_tests::{Publisher, Run};

use crate::people::{publisher, with_users};

type Action = Box<dyn FnOnce() + Send>;

/// For each action that it is sent, it lets one snapshot through, acts, and hangs up with no reply.
fn relay(minio: &Minio) -> (Server, Sender<Action>) {
    let address: SocketAddr = minio.url()["http://".len()..].parse().unwrap();
    let (sender, actions) = mpsc::channel::<Action>();
    let relay = Server::start(move |mut client| {
        let (upload, mut first) = (format!("PUT /{BUCKET}/people?"), [0; 64]);
        let is_upload = client.peek(&mut first).is_ok() && first.starts_with(upload.as_bytes());
        let mut server = TcpStream::connect(address).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
        match is_upload.then(|| actions.try_recv()) {
            Some(Ok(action)) => {
                let mut status = [0; 12];
                server.read_exact(&mut status).unwrap();
                assert_eq!(&status, b"HTTP/1.1 200");
                action();
                client.shutdown(Shutdown::Both).unwrap();
            }
            _ => drop(thread::spawn(move || io::copy(&mut server, &mut client))),
        }
    });
    (relay, sender)
}

fn publish_through(publisher: &Publisher, endpoint: &str, retries: u32) {
    let settings = format!(
        "endpoint = '{endpoint}'\naccess_key_id = '{KEY_ID}'\nsecret_access_key_file = 'secret'\n\
         retries = {retries}\nretry_delay = '1ms'"
    );
    publisher.write("secret", SECRET);
    publisher.publish_to(&format!("s3://{BUCKET}/people"), &settings);
}

#[test]
fn an_upload_whose_reply_is_lost_counts_as_done_unless_a_rival_did_follow_it() {
    let (minio, first, rival) = (Minio::start(), publisher(0), publisher(2));
    let (relay, lose_reply) = relay(&minio);
    let endpoint = format!("http://{}", relay.address());
    // The first makes the object, and the others replace it.
    for (users, retries) in [(3, 2), (4, 2), (5, 0)] {
        publish_through(&first, &endpoint, retries);
        let (told, has_acted) = mpsc::channel();
        let tell = move || told.send(()).unwrap();
        lose_reply.send(Box::new(tell)).unwrap();
        let sync = with_users(&first, users).sync().succeeds();
        sync.has_no_complaint().says("> snapshot: write");
        has_acted.try_recv().unwrap();
        first.sync().succeeds().never_shows("> snapshot");
    }

    publish_through(&first, &endpoint, 2);
    publish_through(&rival, minio.url(), 0);
    let take_over = move || drop(rival.builder(&["sync", "--force"]).run().succeeds());
    lose_reply.send(Box::new(take_over)).unwrap();
    let sync = with_users(&first, 6).sync().exits(4);
    sync.complains("written by somebody else");

    minio.put("people", "");
    first.sync().exits(4).complains("did not write");
    first.builder(&["sync", "--force"]).run().succeeds();
}

/// Amazon's answer while an earlier attempt is still under way. MinIO waits instead.
#[test]
fn a_conflict_that_leaves_the_object_as_it_was_is_not_blamed_on_a_rival() {
    let bucket = ScriptedHttp::start(|request| {
        Reply::status(if request.method == "PUT" { 409 } else { 404 })
    });
    let publisher = publisher(2);
    publish_through(&publisher, &bucket.url(), 0);
    let sync = publisher.sync().exits(4);
    sync.complains("was busy").never_shows("somebody else");
}
