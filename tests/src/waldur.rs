//! A stand-in for Waldur's REST API, with two offerings of one provider and pages of two.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::http::{Reply, Request, ScriptedHttp};
use crate::ssh_key;

pub const TOKEN: &str = "waldur-test-token";
/// It expires in 2100.
pub const PERSONAL_TOKEN: &str = "w_4102444800_waldur-test";
/// The second is not shared.
pub const OFFERINGS: [&str; 2] = [
    "3f2504e04f8941d39a0c0305e82c3301",
    "7c9e6679742540de944be07fc1f90ae7",
];
pub const PROVIDER: &str = "16fd27068baf433b82eb8c7fada847da";
const PAGE: usize = 2;

pub struct Waldur {
    pub server: ScriptedHttp,
    pub accounts: Arc<Mutex<Vec<Value>>>,
    /// `climate`, `ocean` and `unnumbered`. Each of a group's `offerings` is a resource too, which
    /// takes `restrict_member_access` from the group.
    pub groups: Arc<Mutex<Vec<Value>>>,
}

fn uuid(kind: u32, number: u64) -> String {
    format!("{kind:08x}9b1d4abc8def{number:012x}")
}

/// Person `number` on one offering. As in Waldur, `disabled` shows only in `glauth_tree`, and
/// `is_active` only in the list of users.
pub fn account(number: u64, offering: usize, state: &str) -> Value {
    json!({
        "uuid": uuid(10 + u32::try_from(offering).unwrap(), number),
        "user_uuid": uuid(1, number),
        "offering_uuid": OFFERINGS[offering],
        "username": format!("hpc_{number}"),
        "user_full_name": format!("Person {number}"),
        "user_civil_number": "private",
        "state": state,
        "runtime_state": "Active",
        "is_restricted": false,
        "has_consent": false,
        "consent_data": null,
        "offering_has_active_tos": false,
        "disabled": false,
        "is_active": true,
        "uidnumber": number,
        "primarygroup": number,
        "login_shell": "/bin/sh",
        "home_directory": format!("/home/hpc_{number}"),
    })
}

fn group(number: u64, name: &str, gid: Option<u64>, members: &[&str]) -> Value {
    json!({
        "url": "", "uuid": uuid(2, number), "name": name, "gid": gid, "in_use": true, "members": members,
        "service_provider_uuid": PROVIDER, "service_provider_name": "Centre",
        "project_uuid": uuid(3, number), "project_name": name, "project_slug": name,
        "customer_uuid": null, "customer_name": null, "customer_slug": format!("big-{name}"),
        "offerings": [{ "uuid": OFFERINGS[usize::from(name == "ocean")], "name": "A" }],
        "created": "2026-01-01T00:00:00Z", "modified": "2026-01-01T00:00:00Z",
    })
}

impl Waldur {
    /// `meddle` may answer in its place.
    pub fn start(
        accounts: Vec<Value>,
        meddle: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let accounts = Arc::new(Mutex::new(accounts));
        let groups = Arc::new(Mutex::new(vec![
            group(
                1,
                "climate",
                Some(20001),
                &["hpc_9001", "hpc_9002", "elsewhere"],
            ),
            group(2, "ocean", Some(20002), &["hpc_9003"]),
            group(3, "unnumbered", None, &["hpc_9001"]),
        ]));
        let held = (accounts.clone(), groups.clone());
        let script = move |request: &Request| {
            meddle(request).unwrap_or_else(|| {
                answer(request, &held.0.lock().unwrap(), &held.1.lock().unwrap())
            })
        };
        let server = ScriptedHttp::start(script);
        Self {
            server,
            accounts,
            groups,
        }
    }
}

/// Waldur ignores a `field` that it does not have.
fn with_fields(request: &Request, mut record: Value, unknown: &[&str]) -> Value {
    let asked = Vec::from_iter(
        request
            .query
            .split('&')
            .filter_map(|it| it.strip_prefix("field=")),
    );
    record.as_object_mut().unwrap().retain(|key, _| {
        !unknown.contains(&key.as_str()) && (asked.is_empty() || asked.contains(&key.as_str()))
    });
    record
}

fn answer(request: &Request, accounts: &[Value], groups: &[Value]) -> Reply {
    let offered = request
        .header("Authorization")
        .and_then(|it| it.split_once(' '));
    if !matches!(offered, Some(("Token", TOKEN) | ("Bearer", PERSONAL_TOKEN))) {
        return Reply::json(&json!({ "detail": "Invalid token." })).with_status(401);
    }
    let key_of = |it: &Value| ssh_key(it["uidnumber"].as_u64().unwrap_or_default());
    let on = |offering: &str| {
        Vec::from_iter(
            accounts
                .iter()
                .filter(|it| it["offering_uuid"] == offering)
                .cloned(),
        )
    };
    let items = match Vec::from_iter(request.path.split('/'))[1..] {
        ["api", "marketplace-offering-users", ""] => {
            let accounts = on(&request.parameter("offering_uuid").unwrap()).into_iter();
            Vec::from_iter(accounts.map(|it| with_fields(request, it, &["disabled", "is_active"])))
        }
        ["api", "users", ""] => {
            let wanted = request.parameter("is_active").unwrap() == "true";
            let people = accounts.iter().filter(|it| it["is_active"] == wanted);
            let people = BTreeSet::from_iter(people.map(|it| it["user_uuid"].as_str()));
            Vec::from_iter(
                people
                    .iter()
                    .map(|it| json!({ "uuid": it, "is_active": wanted })),
            )
        }
        ["api", "marketplace-service-provider-project-groups", ""] => {
            let shown = |it: &Value| with_fields(request, it.clone(), &["restrict_member_access"]);
            groups.iter().map(shown).collect()
        }
        ["api", "marketplace-provider-resources", ""] => {
            let offering = request.parameter("offering_uuid").unwrap();
            let resource = |it: &Value| {
                json!({
                    "uuid": it["uuid"], "project_uuid": it["project_uuid"], "state": "OK",
                    "restrict_member_access": it["restrict_member_access"] == true,
                })
            };
            let served = groups
                .iter()
                .filter(|it| it["offerings"][0]["uuid"] == offering);
            served.map(resource).collect()
        }
        ["api", "marketplace-service-providers", PROVIDER, "keys", ""] => {
            let key = |it: &Value| json!({ "uuid": it["uuid"], "user_uuid": it["user_uuid"], "public_key": key_of(it) });
            on(OFFERINGS[0]).iter().map(key).collect()
        }
        ["api", "marketplace-provider-offerings", offering, ""] => {
            return Reply::json(&json!({ "shared": offering == OFFERINGS[0] }));
        }
        [
            "api",
            "marketplace-provider-offerings",
            offering,
            "glauth_tree",
            "",
        ] => {
            let user = |it: &Value| {
                json!({
                    "username": it["username"], "uidnumber": it["uidnumber"], "personal_group": it["primarygroup"],
                    "disabled": it["disabled"], "login_shell": "/bin/sh", "home_dir": "/", "ssh_keys": [key_of(it)], "memberships": [],
                    "mail": "", "givenname": "", "sn": "",
                })
            };
            let named = on(offering)
                .into_iter()
                .filter(|it| it["username"].is_string());
            let users = Vec::from_iter(named.map(|it| user(&it)));
            let offering = json!({ "uuid": offering, "name": "A", "slug": "a" });
            return Reply::json(
                &json!({ "offering": offering, "users": users, "groups": [], "robot_accounts": [] }),
            );
        }
        _ => return Reply::status(404),
    };
    let number: usize = request
        .parameter("page")
        .map_or(1, |page| page.parse().unwrap());
    let page = items.chunks(PAGE).nth(number - 1).unwrap_or_default();
    let reply = Reply::json(&page.into()).header("X-Result-Count", &items.len().to_string());
    if number * PAGE >= items.len() {
        return reply;
    }
    let (host, path) = (request.header("Host").unwrap(), &request.path);
    reply.header(
        "Link",
        &format!("<http://{host}{path}?page={}>; rel=\"next\"", number + 1),
    )
}
