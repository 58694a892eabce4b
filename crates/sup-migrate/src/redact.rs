//! Takes the secrets out of a translation that is to be printed.

use sup_config::{Node, PLACEHOLDER, Place, Table, redact_query, redact_url};
use toml::Value;

use crate::translation::{Translation, Weight};

impl Translation {
    pub fn redact(&mut self) {
        let mut advice = Vec::new();
        redact_table(&mut self.table, "", &mut advice);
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

/// `path` has a dot before each name.
fn redact_table(table: &mut Table, path: &str, advice: &mut Vec<(Place, String)>) {
    let own = (path.strip_prefix(".sources.")).map_or(String::new(), |name| format!("-{name}"));
    for (key, entry) in table {
        let text = match &mut entry.node {
            Node::Table(inner) => {
                redact_table(inner, &format!("{path}.{key}"), advice);
                continue;
            }
            Node::Secret(_) => {
                let file = match key.as_str() {
                    "token_file" => format!("/etc/sup/scim-token{own}"),
                    _ => format!("/etc/sup/ldap-password{own}"),
                };
                entry.node = Node::Value(file.as_str().into());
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
