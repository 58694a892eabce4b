//! Takes what looks like a secret out of a URL or a query that is to be printed.

/// Stands where a secret would be printed.
pub const PLACEHOLDER: &str = "REPLACE-ME";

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

pub fn redact_url(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let authority = rest.split('/').next().unwrap_or_default();
    let (user, rest) = match authority.rfind('@') {
        Some(at) => (PLACEHOLDER, &rest[at..]),
        None => ("", rest),
    };
    match rest.split_once('?') {
        Some((path, query)) => format!("{scheme}{user}{path}?{}", redact_query(query)),
        None => format!("{scheme}{user}{rest}"),
    }
}
