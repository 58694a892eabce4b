//! Comparing distinguished names (RFC 4514): without case, padding or a choice of escapes.

use sup_io::text;
use sup_model::checked::fold_case;
use sup_model::records::Handle;

/// The (type, value) pairs of one component, folded and sorted.
type Rdn = Vec<(String, String)>;

/// One spelling for all the ways to write a DN. Text that is no DN, as from a server that does not
/// escape commas, stands for itself.
pub fn handle(dn: &str) -> Handle {
    let is_plain = |byte| !matches!(byte, b'\\' | b'+' | ..=b' ' | 0x80..);
    let is_plain = dn
        .bytes()
        .fold(true, |so_far, byte| so_far & is_plain(byte));
    let rdns = (!is_plain).then(|| parse(dn)).flatten();
    let Some(rdns) = rdns else {
        return Handle(fold_case(dn).into());
    };
    let escape = |value: &str| {
        value
            .replace('\\', r"\5c")
            .replace(',', r"\2c")
            .replace('+', r"\2b")
    };
    let spell = |rdn: &Rdn| {
        let pairs = rdn
            .iter()
            .map(|(kind, value)| format!("{kind}={}", escape(value)));
        pairs.collect::<Vec<_>>().join("+")
    };
    Handle(rdns.iter().map(spell).collect::<Vec<_>>().join(",").into())
}

/// The folded value that `attribute` has in the DN's first component.
pub fn naming_value(dn: &str, attribute: &str) -> Option<String> {
    let mut pairs = parse(dn)?.into_iter().next()?.into_iter();
    pairs.find_map(|(kind, value)| kind.eq_ignore_ascii_case(attribute).then_some(value))
}

pub fn is_valid(dn: &str) -> bool {
    parse(dn).is_some()
}

/// The DN without its first component.
pub fn parent(dn: &str) -> &str {
    let first = split_unescaped(dn, ',').next().unwrap_or_default();
    dn.get(first.len() + 1..).unwrap_or_default()
}

pub fn is_below(dn: &str, ancestor: &str) -> bool {
    let (dn, ancestor) = (handle(dn).0, handle(ancestor).0);
    (dn.strip_suffix(&*ancestor)).is_some_and(|rest| rest.ends_with(','))
}

/// `uniqueMember` may end in a bit string such as `#'0101'B`.
pub fn without_unique_id(member: &str) -> &str {
    match member
        .trim_ascii_end()
        .strip_suffix("'B")
        .and_then(|rest| rest.rsplit_once("#'"))
    {
        Some((dn, bits)) if bits.bytes().all(|bit| matches!(bit, b'0' | b'1')) => dn,
        _ => member,
    }
}

fn parse(dn: &str) -> Option<Vec<Rdn>> {
    let pair = |text: &str| {
        let (kind, value) = text.split_once('=')?;
        let words = unescape(value)?;
        let value = words
            .split(' ')
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>();
        Some((
            kind.trim().to_ascii_lowercase(),
            fold_case(&value.join(" ")).into(),
        ))
    };
    let rdn = |text| {
        let mut pairs = split_unescaped(text, '+')
            .map(pair)
            .collect::<Option<Rdn>>()?;
        pairs.sort();
        Some(pairs)
    };
    split_unescaped(dn, ',').map(rdn).collect()
}

fn split_unescaped(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_escaped = false;
    text.split(move |c| {
        let splits = c == separator && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        splits
    })
}

fn unescape(value: &str) -> Option<String> {
    let hex = |byte: u8| char::from(byte).to_digit(16);
    let (mut bytes, mut plain) = (value.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            plain.push(byte);
            continue;
        }
        let escaped = bytes.next()?;
        plain.push(match hex(escaped) {
            Some(high) => u8::try_from(high << 4 | hex(bytes.next()?)?).ok()?,
            None => escaped,
        });
    }
    Some(text::decode(plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_dn_are_equal() {
        for (a, b) in [
            (r"cn=Doe\, Jane,ou=p,dc=x", r"CN=doe\2C  jane, OU=P , DC=X"),
            ("uid=ann,dc=x", "UID = Ann, dc=x"),
            ("uid=ann,\tdc=x", "uid=ann,dc=x"),
            ("cn=a+uid=b,dc=x", "uid=b+cn=a,dc=x"),
            (r"cn=Zo\C3\AB,dc=x", "cn=ZOË,dc=x"),
            (r"cn=a\=b,dc=x", "cn=a=b,dc=x"),
            ("cn=Doe, Jane,dc=x", "cn=doe, jane,dc=x"),
        ] {
            assert_eq!(handle(a), handle(b));
        }
    }

    #[test]
    fn an_escaped_separator_cannot_pose_as_a_real_one() {
        assert_ne!(
            handle(r"cn=a\,ou=admins,dc=x"),
            handle("cn=a,ou=admins,dc=x")
        );
        assert_ne!(handle(r"cn=a\+uid=b,dc=x"), handle("cn=a+uid=b,dc=x"));
        assert_ne!(handle(r"cn=a\\2c,dc=x"), handle(r"cn=a\,,dc=x"));
    }

    #[test]
    fn only_a_bit_string_is_cut_from_a_member() {
        assert_eq!(without_unique_id("uid=a,dc=x#'0101'B"), "uid=a,dc=x");
        assert_eq!(without_unique_id("uid=a,o=#'c'B"), "uid=a,o=#'c'B");
    }
}
