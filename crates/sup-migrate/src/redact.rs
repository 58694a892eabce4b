//! Takes the secrets out of a translation that is to be printed.

use sup_config::{Node, PLACEHOLDER, Place, Table, redact_query, redact_url};
use toml::Value;

use crate::translation::{Translation, Weight};

impl Translation {
    pub fn redact(&mut self) {
        let mut advice = Vec::new();
        redact_table(&mut self.table, &mut advice);
        for (place, text) in advice {
            self.add(
                Weight::Advice,
                &place,
                place.option.as_deref().unwrap_or_default(),
                text,
            );
        }
        self.sort_remarks();
    }
}

fn redact_table(table: &mut Table, advice: &mut Vec<(Place, String)>) {
    for (key, entry) in table {
        let text = match &mut entry.node {
            Node::Table(inner) => {
                redact_table(inner, advice);
                continue;
            }
            Node::Secret(_) => {
                let file = match key.as_str() {
                    "token_file" => "/etc/sup/scim-token",
                    _ => "/etc/sup/ldap-password",
                };
                entry.node = Node::Value(file.into());
                format!("is a secret, and is not printed. Put it in {file}, with mode 0600")
            }
            Node::Value(Value::String(value)) => {
                let redacted = match key.rsplit('_').next() {
                    Some("url" | "proxy") => redact_url(value),
                    Some("parameters") => redact_query(value),
                    _ => continue,
                };
                if redacted == std::mem::replace(value, redacted.clone()) {
                    continue;
                }
                format!(
                    "seems to hold a secret, which is not printed. Fill in {PLACEHOLDER} in {key}"
                )
            }
            Node::Value(_) => continue,
        };
        advice.push((entry.place.clone(), text));
    }
}
