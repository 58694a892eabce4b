//! Takes what looks like a secret out of a query that is to be printed.

use crate::effective::PLACEHOLDER;

const SECRET_WORDS: [&str; 7] = [
    "token",
    "secret",
    "password",
    "key",
    "sig",
    "auth",
    "credential",
];

pub fn redact_query(query: &str) -> String {
    let is_secret = |name: &str| {
        SECRET_WORDS
            .iter()
            .any(|word| name.to_lowercase().contains(word))
    };
    let terms = query.split('&').map(|term| match term.split_once('=') {
        Some((name, _)) if is_secret(name) => format!("{name}={PLACEHOLDER}"),
        _ => term.into(),
    });
    terms.collect::<Vec<_>>().join("&")
}
