//! SCIM, Google and Waldur, against servers that have no end.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der};
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sup_tests::Site;
use sup_tests::http::{Reply, Request, ScriptedHttp};

use super::{Capped, MIB, switched_to};

const RAISE_RECORDS: &str = "raise [source] max_records";
const RAISE_SIZE: &str = "raise [source] max_reply_size";

#[derive(Clone, Copy, PartialEq)]
enum Api {
    Scim,
    Google,
    Waldur,
}

struct Served {
    site: Site,
    _server: ScriptedHttp,
}

fn google_key() -> &'static str {
    static KEY: LazyLock<String> = LazyLock::new(|| {
        let der: Pkcs8V1Der<'_> = KeyPair::generate(KeySize::Rsa2048)
            .unwrap()
            .as_der()
            .unwrap();
        let encoded = BASE64_STANDARD.encode(der.as_ref());
        let pem = format!("-----BEGIN PRIVATE KEY-----\n{encoded}\n-----END PRIVATE KEY-----\n");
        json!({"client_email": "sup@example.org", "private_key": pem}).to_string()
    });
    &KEY
}

impl Api {
    const ALL: [Self; 3] = [Self::Scim, Self::Google, Self::Waldur];

    /// `script` also gets the number of the request, which never comes twice.
    fn serve(
        self,
        settings: &str,
        script: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static,
    ) -> Served {
        let count = AtomicUsize::new(0);
        let server = ScriptedHttp::start(move |request| match &*request.path {
            "/token" => Reply::json(&json!({"access_token": "issued"})),
            _ => script(request, count.fetch_add(1, Ordering::Relaxed)),
        });
        let url = server.url();
        let source = match self {
            Self::Scim => "type = 'scim'".into(),
            Self::Google => {
                format!("type = 'google'\ncredentials_file = 'key'\ntoken_url = '{url}/token'")
            }
            Self::Waldur => format!(
                "type = 'waldur'\ntoken_file = 'token'\nssh_keys = false\nofferings = '{}'",
                "a".repeat(32)
            ),
        };
        let site = switched_to(&format!("{source}\nurl = '{url}'\n{settings}"));
        site.write("key", google_key()).write("token", "hunter2");
        Served {
            site,
            _server: server,
        }
    }

    /// A page of any list, which leads to another if it has a `next`.
    fn page(
        self,
        request: &Request,
        items: Vec<Value>,
        next: Option<usize>,
        total: usize,
    ) -> Reply {
        let list = request.path.rsplit('/').next().unwrap();
        match (self, next) {
            (Self::Scim, None) => Reply::json(&json!({"Resources": items, "totalResults": total})),
            (Self::Scim, Some(_)) => Reply::json(&json!({"Resources": items, "nextCursor": next})),
            (Self::Google, _) => Reply::json(&json!({list: items, "nextPageToken": next})),
            (Self::Waldur, _) => Reply::json(&items.into())
                .header("X-Result-Count", &total.to_string())
                .header("Link", next.map_or("", |_| "<>; rel=\"next\"")),
        }
    }
}

fn record(id: usize) -> Value {
    json!({"id": id.to_string(), "uuid": id.to_string(), "type": "USER"})
}

fn is_for_groups(request: &Request) -> bool {
    request
        .path
        .to_lowercase()
        .trim_end_matches('/')
        .ends_with("groups")
}

#[test]
fn a_reply_has_a_size_a_depth_and_a_number_of_objects_and_values() {
    let list = |item: &str, count| format!("[{}0]", item.repeat(count));
    for api in Api::ALL {
        let endless = api.serve("", |_, _| Reply::ok(" ".repeat(MIB)).endless());
        endless.site.refuses("larger than 64 MiB", RAISE_SIZE);
        for (body, cause, remedy) in [
            (
                "[".repeat(100_000),
                "more than 100 levels deep",
                "Check the URL",
            ),
            (
                list(r#"{"":0},"#, 500_000),
                "more than 65536 JSON objects",
                RAISE_SIZE,
            ),
            (
                list("0,", 600_000),
                "more than 524288 JSON values",
                RAISE_SIZE,
            ),
        ] {
            let served = api.serve("max_reply_size = '4MiB'", move |_, _| Reply::ok(&*body));
            served.site.refuses(cause, remedy);
        }
    }
}

#[test]
fn pages_of_new_records_end_at_max_records() {
    for api in Api::ALL {
        let served = api.serve("max_records = 500", move |request, number| {
            let items = (0..100).map(|it| record(number * 100 + it)).collect();
            api.page(request, items, Some(number), 500)
        });
        match api {
            Api::Waldur => served
                .site
                .refuses("do not add up", "the next run tries again"),
            _ => served.site.refuses("more than 500 records", RAISE_RECORDS),
        };
    }
}

#[test]
fn pages_of_one_fat_record_end_at_the_bytes_in_all() {
    for api in Api::ALL {
        let served = api.serve("max_records = 500", move |request, number| {
            let mut fat = record(number);
            fat["displayName"] = "x".repeat(100_000).into();
            api.page(request, vec![fat], Some(number), 500)
        });
        served
            .site
            .refuses("more than 2048000 bytes in all", RAISE_RECORDS);
    }
}

#[test]
fn empty_pages_come_to_an_end() {
    for (api, cause, remedy) in [
        (Api::Scim, "do not come to an end", "[source] paging"),
        (
            Api::Google,
            "more than 1000 empty pages",
            "Check [source] url",
        ),
        (Api::Waldur, "do not add up", "the next run tries again"),
    ] {
        let served = api.serve("", move |request, number| {
            api.page(request, Vec::new(), Some(number), 1)
        });
        served.site.refuses(cause, remedy);
    }
}

#[test]
fn an_absurd_total_is_refused_on_the_first_page() {
    for api in [Api::Scim, Api::Waldur] {
        for total in [2_000_001, usize::MAX] {
            let served = api.serve("", move |request, number| {
                api.page(request, vec![record(number)], None, total)
            });
            served
                .site
                .refuses("more than 2000000 records", RAISE_RECORDS);
        }
    }
}

#[test]
fn members_are_counted_over_all_groups() {
    for api in Api::ALL {
        let served = api.serve("max_records = 50", move |request, _| {
            let members = || Vec::from_iter((0..50).map(record));
            let group = |id: usize| json!({"id": id, "uuid": id, "members": members()});
            let items = match &request.path {
                _ if is_for_groups(request) => (0..11).map(group).collect(),
                path if path.ends_with("/members") => members(),
                _ => vec![record(1)],
            };
            let total = items.len();
            api.page(request, items, None, total)
        });
        served
            .site
            .refuses("more than 500 members and keys", RAISE_RECORDS);
    }
}

#[test]
fn a_list_may_be_as_long_as_max_records_and_as_deep_as_the_limit() {
    let settings = "max_records = 7\ngroups_endpoint = ''\n[accounts]\nid_pool = '200000-299999'";
    let served = Api::Scim.serve(settings, |request, _| {
        let deep = (0..97).fold(json!(1), |inner, _| json!([inner]));
        let users = (0..7).map(|it| json!({"id": it, "userName": format!("u{it}"), "deep": deep}));
        Api::Scim.page(request, users.collect(), None, 7)
    });
    served.site.capped_sync().succeeds().says("7 users");
}

#[test]
fn a_slow_server_and_one_that_redirects_for_ever_are_given_up() {
    for (settings, reply, cause, remedy) in [
        (
            "timeout = '200ms'",
            Reply::silence(),
            "timed out",
            "raise [source] timeout",
        ),
        (
            "deadline = '200ms'",
            Reply::silence(),
            "deadline",
            "raise [source] deadline",
        ),
        (
            "",
            Reply::redirect("/again"),
            "only a few redirects",
            "put it in the configuration",
        ),
    ] {
        Api::Scim
            .serve(settings, move |_, _| reply.clone())
            .site
            .refuses(cause, remedy);
    }
}
