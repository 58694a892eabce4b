//! Password hashes and their ageing, for `password_hashes = true`.

use sup_io::text;
use sup_model::records::RawPassword;
use sup_net::ldap::Entry;

const PASSWORD: &str = "userPassword";
const CRYPT: &[u8] = b"{crypt}";
/// In the order of shadow(5).
const AGEING: [&str; 5] = [
    "shadowLastChange",
    "shadowMin",
    "shadowMax",
    "shadowWarning",
    "shadowInactive",
];

pub fn attributes() -> impl Iterator<Item = &'static str> {
    AGEING.into_iter().chain([PASSWORD])
}

/// Other values are of no use to crypt(3), and one without a scheme is the password itself.
pub fn read(entry: &Entry) -> Vec<RawPassword> {
    let hashes = entry.values(PASSWORD).filter_map(|value| {
        let (scheme, hash) = value.split_at_checked(CRYPT.len())?;
        scheme.eq_ignore_ascii_case(CRYPT).then_some(hash)
    });
    let password = |hash: &[u8]| RawPassword {
        hash: text::decoded(hash).as_ref().into(),
        ageing: AGEING.map(|name| entry.numbers(name).flatten().min()),
    };
    hashes.map(password).collect()
}
