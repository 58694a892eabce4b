//! OpenSSH's patterns, as known_hosts and `AllowUsers` have them.

/// With `*` and `?`. After a mismatch, only the last star need take one character more.
pub fn fits(pattern: &str, name: &str) -> bool {
    let (mut pattern, mut name) = (pattern.as_bytes(), name.as_bytes());
    let mut star: Option<(&[u8], &[u8])> = None;
    loop {
        (pattern, name) = match (pattern, name, star) {
            ([b'*', rest @ ..], ..) => *star.insert((rest, name)),
            ([], [], _) => return true,
            ([own, rest @ ..], [next, tail @ ..], _) if own == next || *own == b'?' => (rest, tail),
            (_, _, Some((rest, [_, tail @ ..]))) => *star.insert((rest, tail)),
            _ => return false,
        };
    }
}
