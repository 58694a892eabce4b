//! The options in front of a key. sshd passes over a key if it cannot read one of them.

use std::net::IpAddr;

use sup_io::text::is_made_of;

const FLAGS: [&str; 2] = ["restrict", "cert-authority"];
/// Each may follow `no-`.
const SWITCHES: [&str; 7] = [
    "agent-forwarding",
    "port-forwarding",
    "pty",
    "touch-required",
    "user-rc",
    "verify-required",
    "x11-forwarding",
];
/// Each with the test of its value.
type Setting = (&'static str, fn(&str) -> bool);
const SETTINGS: [Setting; 8] = [
    ("command", |_| true),
    ("environment", is_variable),
    ("expiry-time", is_time),
    ("from", |list| list.split(',').all(is_origin)),
    ("permitlisten", |it| is_port(it) || is_host_and_port(it)),
    ("permitopen", is_host_and_port),
    ("principals", |_| true),
    ("tunnel", is_tunnel),
];
const ONLY_ONCE: [&str; 3] = ["command", "from", "principals"];
/// sshd looks a port's name up in /etc/services, which differs from node to node.
const SERVICES: [&str; 3] = ["ssh", "http", "https"];

/// The place of each character that is outside double quotes.
pub fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut is_quoted, mut previous) = (false, ' ');
    text.char_indices().filter(move |&(_, c)| {
        is_quoted ^= c == '"' && previous != '\\';
        previous = c;
        !is_quoted
    })
}

pub fn has_open_quote(text: &str) -> bool {
    (text.matches('"').count() - text.matches("\\\"").count()) % 2 == 1
}

/// Options run to the first blank outside quotes.
pub fn split(line: &str) -> Option<(&str, &str)> {
    let (end, _) = unquoted(line).find(|it| matches!(it.1, ' ' | '\t'))?;
    (line.starts_with(|c: char| c.is_ascii_alphabetic())).then(|| line.split_at(end))
}

pub fn are_valid(options: &str) -> bool {
    let commas = unquoted(options).filter(|it| it.1 == ',').map(|it| it.0);
    let (mut start, mut names) = (0, Vec::new());
    for end in commas.chain([options.len()]) {
        let option = &options[start..end];
        start = end + 1;
        match name_of_valid(option) {
            _ if option.is_empty() => {}
            Some(name) if !(ONLY_ONCE.contains(&name) && names.contains(&name)) => names.push(name),
            _ => return false,
        }
    }
    names.contains(&"cert-authority") || !names.contains(&"principals")
}

fn name_of_valid(option: &str) -> Option<&'static str> {
    let Some((name, quoted)) = option.split_once('=') else {
        let option = option.to_ascii_lowercase();
        let switch = option.strip_prefix("no-").unwrap_or(&option);
        return (FLAGS.into_iter().find(|it| *it == option))
            .or(SWITCHES.into_iter().find(|it| *it == switch));
    };
    let (name, is_valid) = setting(name)?;
    let value = quoted.strip_prefix('"')?.strip_suffix('"')?;
    let is_one = !value.replace("\\\"", "").contains('"') && !value.ends_with('\\');
    (is_one && is_valid(value)).then_some(name)
}

fn setting(name: &str) -> Option<Setting> {
    (SETTINGS.into_iter()).find(|it| it.0.eq_ignore_ascii_case(name))
}

/// Whether this may be meant as options, however broken. The key after it must not go without.
pub fn resembles(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    // `pty` alone takes nothing away, and is part of many a word.
    let mut flags = FLAGS.iter().chain(&SWITCHES).filter(|it| **it != "pty");
    let mut words = text.split([' ', '\t', ',']);
    let first = text.trim_start().split([' ', '=']).next();
    flags.any(|it| text.contains(it))
        || text.contains("no-pty")
        || first.and_then(setting).is_some()
        // Base64 has `=` only at its end.
        || words.any(|it| it.starts_with("no-") || it.trim_end_matches('=').contains('='))
}

fn is_variable(value: &str) -> bool {
    is_made_of(value.split_once('=').unwrap_or_default().0, "_")
}

/// `YYYYMMDD[HHMM[SS]]`, in local time or in UTC.
fn is_time(value: &str) -> bool {
    let digits = value.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let is_zone = |zone: &&str| value[digits.len()..].eq_ignore_ascii_case(zone);
    let parts = [
        (0..4, 1971..=9999),
        (4..6, 1..=12),
        (6..8, 1..=31),
        (8..10, 0..=23),
        (10..12, 0..=59),
        (12..14, 0..=61),
    ];
    matches!(digits.len(), 8 | 12 | 14)
        && digits.bytes().all(|it| it.is_ascii_digit())
        && ["", "Z", "UTC"].iter().any(is_zone)
        && (parts.into_iter()).all(|(place, range)| {
            (digits.get(place))
                .is_none_or(|it| it.parse::<u16>().is_ok_and(|it| range.contains(&it)))
        })
}

/// Anything is a pattern, but a network must have no bits beyond its mask.
fn is_origin(entry: &str) -> bool {
    let entry = entry.strip_prefix('!').unwrap_or(entry);
    let (address, mask) = entry.split_once('/').unwrap_or_default();
    let (bits, width) = match address.parse() {
        Ok(IpAddr::V4(it)) => (it.to_bits().into(), 32),
        Ok(IpAddr::V6(it)) => (it.to_bits(), 128),
        Err(_) => return !entry.is_empty(),
    };
    (mask.parse::<u32>()).is_ok_and(|mask| mask <= width && bits.trailing_zeros() >= width - mask)
}

fn is_host_and_port(value: &str) -> bool {
    let port = match value.strip_prefix('[') {
        Some(rest) => (rest.split_once(']')).and_then(|it| it.1.strip_prefix([':', '/'])),
        None => value.split_once([':', '/']).map(|it| it.1),
    };
    value.len() <= 1024 && port.is_some_and(is_port)
}

fn is_port(port: &str) -> bool {
    port == "*" || SERVICES.contains(&port) || port.parse::<u16>().is_ok_and(|it| it > 0)
}

fn is_tunnel(device: &str) -> bool {
    let is_device = |number| (0..i32::MAX - 1).contains(&number);
    device.eq_ignore_ascii_case("any") || device.parse().is_ok_and(is_device)
}
