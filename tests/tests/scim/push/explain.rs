//! `explain` finds pushed people by any of their names, and keeps them apart.

use serde_json::json;
use sup_tests::{Run, Site};

use super::await_user;

#[test]
fn each_name_leads_to_its_own_record() {
    let site = Site::for_pushes();
    site.configure("accounts.names = 'email'");
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let mut push = |name: &str, address: &str| {
        let emails = json!([{"value": address, "primary": true}]);
        provider.create("/Users", json!({"userName": name, "emails": emails}));
    };
    let guest = "gil_partner.example#EXT#@tenant.example";
    push("boss2", "realboss@x.org");
    push("mallory@x.org", "boss2@x.org");
    await_user(&site, "boss2");
    push("rival@y.org", "boss2@y.org");
    push("o'brien@x.org", "o'brien@x.org");
    push(guest, guest);
    push("last", "last@x.org");
    await_user(&site, "last");

    let explain = |name: &str| site.builder(&["explain", name]).run().succeeds();
    let [boss, mallory] = ["realboss", "boss2"].map(|it| site.id_of("passwd", it).to_string());
    let uid = |id| format!("uid {id}");
    for name in ["realboss", &boss] {
        explain(name)
            .says(&uid(&boss))
            .never_shows(&uid(&mallory))
            .never_shows("mallory");
    }
    for name in ["mallory", "Mallory@x.org", &mallory] {
        explain(name)
            .says(&uid(&mallory))
            .never_shows(&uid(&boss))
            .never_shows("has no user");
    }
    let both = site.builder(&["explain", "--json", "boss2"]).run().json();
    let both = both["subjects"].as_array().unwrap();
    assert_eq!(both.len(), 2);
    for (subject, own, other) in [(&both[0], &mallory, &boss), (&both[1], &boss, &mallory)] {
        let text = subject.to_string();
        assert!(
            text.contains(&uid(own)) && !text.contains(&uid(other)),
            "{text}"
        );
    }
    explain("boss2").says("boss2 is the source's name for realboss");
    for name in [guest, "o'brien@x.org", "rival@y.org"] {
        explain(name)
            .says("is refused")
            .says("login:  no")
            .never_shows("has no user")
            .never_shows(&uid(&mallory));
    }
}
