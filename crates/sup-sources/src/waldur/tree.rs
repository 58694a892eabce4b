//! An offering's `glauth_tree`: who has a role there, and their keys.

use std::collections::HashMap;

use serde_json::Value;
use sup_io::json::text_or_empty as text;

use super::error::WaldurError;

/// By username, which a leaver may share with its new holder.
pub struct Tree(HashMap<String, Vec<Value>>);

impl Tree {
    /// `None` if the reply is no tree.
    pub fn new(mut reply: Value) -> Option<Self> {
        let Value::Array(users) = reply.get_mut("users")?.take() else {
            return None;
        };
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for user in users {
            by_name
                .entry(text(&user, "username"))
                .or_default()
                .push(user);
        }
        Some(Self(by_name))
    }

    pub fn users(&self) -> impl Iterator<Item = &Value> {
        self.0.values().flatten()
    }

    /// What the tree has for an offering user.
    pub fn entries(&self, account: &Value) -> impl Iterator<Item = &Value> {
        let uid = text(account, "uidnumber");
        let namesakes = self.0.get(&text(account, "username")).into_iter().flatten();
        namesakes.filter(move |it| it["uidnumber"].is_null() || text(it, "uidnumber") == uid)
    }
}

pub fn keys_of(user: &Value) -> Result<impl Iterator<Item = String>, WaldurError> {
    let keys = (user["ssh_keys"].as_array()).ok_or_else(|| WaldurError::ListMissing {
        record: "glauth_tree user",
        name: text(user, "username"),
        field: "ssh_keys",
    })?;
    Ok(keys.iter().filter_map(Value::as_str).map(String::from))
}
