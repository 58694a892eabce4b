//! The stand-in's event consumers, as `EventConsumerViewSet` in Waldur keeps them.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::Site;
use crate::http::{Reply, Request};
use crate::rabbitmq::{LOGIN, VHOST};
use crate::waldur::{OFFERINGS, Waldur, account};

#[derive(Default)]
pub struct Events {
    pub queue: &'static str,
    pub consumers: Vec<Value>,
    /// Of the older kind, which site agents made.
    pub subscriptions: Vec<Value>,
    /// A registration that holds one of these words gets 400.
    pub unknown: Vec<&'static str>,
    /// It is from before consumers.
    pub is_old: bool,
    pub registrations: usize,
    /// How often the accounts were asked for.
    pub reads: usize,
}

pub struct WaldurWithEvents {
    pub rest: Waldur,
    events: Arc<Mutex<Events>>,
}

impl WaldurWithEvents {
    pub fn start(events: Events) -> Self {
        let events = Arc::new(Mutex::new(events));
        let held = Arc::clone(&events);
        let answer = move |request: &Request| held.lock().unwrap().answer(request);
        let rest = Waldur::start(vec![account(9001, 0, "OK")], answer);
        Self { rest, events }
    }

    pub fn events(&self) -> MutexGuard<'_, Events> {
        self.events.lock().unwrap()
    }

    /// Gives the name of the new user.
    pub fn add_user(&self) -> String {
        let mut accounts = self.rest.accounts.lock().unwrap();
        let number = 9001 + accounts.len() as u64;
        accounts.push(account(number, 0, "OK"));
        format!("hpc_{number}")
    }
}

impl Events {
    fn answer(&mut self, request: &Request) -> Option<Reply> {
        let list = |items: &[Value]| {
            Reply::json(&items.into()).header("X-Result-Count", &items.len().to_string())
        };
        Some(match Vec::from_iter(request.path.split('/'))[2..] {
            ["users", "me", ""] => Reply::json(&json!({ "uuid": VHOST })),
            ["event-subscriptions", ""] => list(&self.subscriptions),
            ["event-consumers", ..] if self.is_old => return None,
            ["event-consumers", ""] => list(&self.consumers),
            ["event-consumers", "register", ""] if request.method == "POST" => {
                self.register(str::from_utf8(&request.body).unwrap())
            }
            ["event-consumers", uuid, ""] if request.method == "DELETE" => {
                self.consumers.retain(|it| it["uuid"] != uuid);
                Reply::status(204)
            }
            _ => {
                self.reads += usize::from(request.path.contains("offering-users"));
                return None;
            }
        })
    }

    fn register(&mut self, body: &str) -> Reply {
        self.registrations += 1;
        if (self.unknown.iter()).any(|word| body.contains(&format!("\"{word}\""))) {
            return Reply::json(&json!({ "scopes": ["not valid"] })).with_status(400);
        }
        let mut wanted: Value = body.parse().unwrap();
        let is_known = (self.consumers.iter()).any(|it| it["scopes"] == wanted["scopes"]);
        wanted["uuid"] = format!("{:032x}", self.registrations).into();
        wanted["user_uuid"] = VHOST.into();
        self.consumers.extend((!is_known).then_some(wanted));
        let queue = json!({ "rmq_username": LOGIN, "queue_name": self.queue, "vhost": VHOST });
        Reply::json(&queue).with_status(if is_known { 200 } else { 201 })
    }
}

/// A site that reads the first offering at `url`.
pub fn site(url: &str, token: &str, settings: &str) -> Site {
    let (site, offering) = (Site::new(), OFFERINGS[0]);
    let source = format!(
        "[source]\ntype = 'waldur'\nurl = '{url}'\ntoken_file = 'token'\nofferings = '{offering}'\n{settings}"
    );
    site.write("sup.toml", source).write("token", token);
    site
}
