//! What S3 services do and MinIO does not: hide a missing object, and refuse a bucket in the path.

use std::sync::{Arc, Mutex};

use sup_tests::Publisher;
use sup_tests::http::{Reply, ScriptedHttp};

use crate::people::{publisher, with_users};

fn refusal(status: u16, code: &str, message: &str) -> Reply {
    let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
    Reply::ok(format!("<?xml version=\"1.0\"?>\n{error}")).with_status(status)
}

/// As Amazon words it within an organisation.
fn lacks(action: &str) -> Reply {
    let message = format!(
        "User: arn:aws:iam::1:user/sup is not authorized to perform: {action} on resource: \
         &quot;arn:aws:s3:::people&quot; because no identity-based policy allows the {action} action"
    );
    refusal(403, "AccessDenied", &message)
}

fn publish_to(publisher: &Publisher, settings: &str) {
    let key = "access_key_id = 'id'\nsecret_access_key_file = 'secret'\nretries = 0";
    publisher.write("secret", "hunter2");
    publisher.publish_to("s3://people/snapshot", &format!("{key}\n{settings}"));
}

#[test]
fn a_policy_for_the_one_object_is_enough_and_its_403_means_that_there_is_no_snapshot_yet() {
    let object = Arc::new(Mutex::new(None::<Vec<u8>>));
    let held = object.clone();
    let bucket =
        ScriptedHttp::start(
            move |request| match (&*request.method, &mut *held.lock().unwrap()) {
                _ if !request.path.ends_with("/snapshot") => lacks("s3:PutObject"),
                ("PUT", object) => {
                    assert!(object.is_some() || request.header("If-None-Match") == Some("*"));
                    *object = Some(request.body.clone());
                    Reply::status(200)
                }
                (_, Some(bytes)) => Reply::ok(bytes.clone()),
                (_, None) => lacks("s3:ListBucket"),
            },
        );
    let publisher = publisher(2);
    publish_to(&publisher, &format!("endpoint = '{}'", bucket.url()));
    publisher.configure("accounts.id_pool = '200000-299999'");
    publisher.sync().succeeds().says("> snapshot: write");
    assert!(object.lock().unwrap().is_some());
    publisher
        .sync()
        .succeeds()
        .has_no_complaint()
        .never_shows("> snapshot");

    let node = publisher.node_at(&format!("{}/people/snapshot", bucket.url()), "");
    node.sync().succeeds();
    let sync = with_users(&publisher, 3).sync().succeeds();
    sync.complains("nodes download the whole snapshot");
    node.sync().succeeds().has_no_complaint().says("+ user u2");
}

#[test]
fn any_other_refusal_writes_nothing_and_names_its_own_remedy() {
    for (reply, remedy) in [
        (
            refusal(403, "AccessDenied", "Access Denied"),
            "s3:ListBucket on the bucket",
        ),
        (Reply::status(403), "s3:ListBucket on the bucket"),
        (lacks("s3:GetObject"), "s3:GetObject on the object"),
        (refusal(403, "AccessDenied", "Request has expired"), "clock"),
        (
            refusal(403, "InvalidAccessKeyId", "No"),
            "did not accept the key",
        ),
        (
            refusal(400, "PathStyleRequestNotAllowed", "No"),
            "addressing_style = \"virtual\"",
        ),
    ] {
        let (bucket, publisher) = (ScriptedHttp::start(move |_| reply.clone()), publisher(2));
        publish_to(&publisher, &format!("endpoint = '{}'", bucket.url()));
        // A new ledger gives out no id until it knows that no snapshot has.
        publisher.configure("accounts.id_pool = '200000-299999'");
        publisher.sync().exits(1).complains(remedy);
        publisher.configure("").sync().exits(4).complains(remedy);
        assert!(bucket.take_requests().iter().all(|it| it.method == "GET"));
    }
    let bucket =
        ScriptedHttp::start(|it| Reply::status(if it.method == "PUT" { 403 } else { 404 }));
    let publisher = publisher(2);
    publish_to(&publisher, &format!("endpoint = '{}'", bucket.url()));
    publisher.sync().exits(4).complains("s3:PutObject");
}

#[test]
fn a_virtual_bucket_is_part_of_the_host_name_which_an_ip_address_cannot_hold() {
    let proxy = ScriptedHttp::start(|it| Reply::status(if it.method == "PUT" { 200 } else { 404 }));
    let (publisher, url) = (publisher(2), proxy.url());
    let named = url.replace("127.0.0.1", "localhost");
    let settings = format!("addressing_style = 'virtual'\nproxy = '{url}'");
    publish_to(&publisher, &format!("{settings}\nendpoint = '{named}'"));
    publisher.sync().succeeds();
    let asked = proxy.take_requests().pop().unwrap().path;
    assert_eq!(asked, named.replace("//", "//people.") + "/snapshot.head");

    publish_to(&publisher, &format!("{settings}\nendpoint = '{url}'"));
    publisher.sync().exits(2).complains("is an IP address");
}
