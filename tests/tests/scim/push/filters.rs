//! The grammar of filters, and what they match.

use serde_json::json;
use sup_tests::Site;

#[test]
fn filters_match_as_the_rfc_says() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let user = json!({
        "userName": "Zoë \"Z\"", "externalId": "Ab", "active": true, "urn:x:2.0:User": {"n": 9},
        "emails": [{"type": "work", "value": "z@a.org"}, {"type": "home", "value": "z@b.org"}],
    });
    provider.create("/Users", user);
    for (text, expected) in [
        (r#"USERNAME Eq "ZOË \"z\"""#, true),
        (r#"externalId eq "ab""#, false),
        (r#"emails[type eq "work"].value eq "z@a.org""#, true),
        (r#"emails[type eq "work" and value ew "b.org"]"#, false),
        (r#"emails co "@b" and emails.type sw "wo""#, true),
        ("active eq true or title pr and nickName pr", true),
        ("(active eq true or title pr) and nickName pr", false),
        ("not (active ne true) and title eq null", true),
        ("urn:x:2.0:User:n lt 10", true),
        ("urn:ietf:params:scim:schemas:core:2.0:User:active pr", true),
    ] {
        let search = json!({"filter": text}).to_string();
        let found = provider.send("POST /Users/.search", &search, 200);
        assert_eq!(found["totalResults"], u8::from(expected), "{text}");
    }
    for text in [
        "id",
        "id eq",
        "id is 1",
        "id eq \"é",
        "(id pr",
        "id pr id",
        "a[b pr].",
        "not id pr",
    ] {
        let search = json!({"filter": text}).to_string();
        let refused = provider.send("POST /Users/.search", &search, 400);
        assert_eq!(refused["scimType"], "invalidFilter", "{text}");
    }
}
