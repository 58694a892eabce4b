//! Search filters as libldap reads them: RFC 4515, with blanks between terms, the escapes of
//! RFC 1960, and no need for brackets around a single comparison.

use std::str::FromStr;

use ldap3::asn1::{PL, StructureTag, TagClass};
use sup_io::text::Printable;

use super::ber::{octets, sequence, tag};

const DEEPEST: usize = 100;
const BLANKS: [char; 4] = [' ', '\t', '\n', '\r'];

// The tags of RFC 4511, section 4.5.1.
const AND: u64 = 0;
const OR: u64 = 1;
const NOT: u64 = 2;
const EQUAL: u64 = 3;
const SUBSTRINGS: u64 = 4;
const AT_LEAST: u64 = 5;
const AT_MOST: u64 = 6;
const PRESENT: u64 = 7;
const APPROXIMATELY: u64 = 8;
const EXTENSIBLE: u64 = 9;

#[derive(Clone, Debug, PartialEq)]
pub struct Filter(pub(super) StructureTag);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FilterError {
    #[error("it is empty, or has empty brackets")]
    Empty,
    #[error("a `(` is never closed")]
    Unclosed,
    #[error("it has one `)` too many. Within a value, write that as \\29")]
    Unopened,
    #[error("more follows its last bracket. Join several terms as (&(a=1)(b=2)) or (|(a=1)(b=2))")]
    SeveralTerms,
    #[error("it has two pairs of brackets around one term. Take one away")]
    DoubledBrackets,
    #[error("`&`, `|` and `!` need brackets around them and around each term, as in (&(a=1)(b=2))")]
    BareTerm,
    #[error("`!` takes exactly one term, with nothing after it, as in (!(a=1))")]
    Negation,
    #[error("{0:?} compares nothing, since it has no `=`")]
    NoComparison(String),
    #[error(
        "{0:?} is not the name of an attribute, which has only letters, digits and `-`, \
         and no blank after it"
    )]
    Attribute(String),
    #[error("{0:?} has not the form attribute:dn:rule, of which attribute or rule is needed")]
    MatchingRule(String),
    #[error("the value {0:?} has a `{shown}`. Write that as \\{code:02x}", shown = .1.escape_debug(), code = u32::from(*.1))]
    Unescaped(String, char),
    #[error(
        "the value \"{}\" has a backslash without two hex digits after it. \
         Write the backslash itself as \\5c",
        Printable(.0)
    )]
    Escape(String),
    #[error("the value {0:?} has two `*` in a row")]
    DoubledStar(String),
    #[error("it may be at most {DEEPEST} brackets deep")]
    TooDeep,
}

impl Filter {
    pub fn any_entry() -> Self {
        Self(primitive(PRESENT, "objectClass"))
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(constructed(AND, vec![self.0.clone(), other.0.clone()]))
    }

    /// Matches if one of `attributes` has one of `values`.
    pub fn any_of(attributes: &[String], values: &[String]) -> Self {
        let pairs = attributes
            .iter()
            .flat_map(|name| values.iter().map(move |value| (name, value)));
        let terms =
            pairs.map(|(name, value)| constructed(EQUAL, vec![octets(name), octets(value)]));
        Self(constructed(OR, terms.collect()))
    }

    /// Whether it has such an attribute, value or rule.
    pub fn mentions(&self, is_it: fn(&[u8]) -> bool) -> bool {
        fn within(term: &StructureTag, is_it: fn(&[u8]) -> bool) -> bool {
            match &term.payload {
                PL::P(word) => is_it(word),
                PL::C(terms) => terms.iter().any(|it| within(it, is_it)),
            }
        }
        within(&self.0, is_it)
    }
}

impl FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        let text = text.trim();
        let Some(mut rest) = text.strip_prefix('(') else {
            return match text.starts_with(['&', '|', '!']) {
                true => Err(FilterError::BareTerm),
                false => comparison(text).map(Self),
            };
        };
        let filter = bracketed(&mut rest, 1)?;
        match rest.trim_start().chars().next() {
            None => Ok(Self(filter)),
            Some(')') => Err(FilterError::Unopened),
            Some(_) => Err(FilterError::SeveralTerms),
        }
    }
}

/// `rest` starts after a `(`, and is moved past the `)` that closes it.
fn bracketed(rest: &mut &str, depth: usize) -> Result<StructureTag, FilterError> {
    if depth > DEEPEST {
        return Err(FilterError::TooDeep);
    }
    *rest = rest.trim_start_matches(BLANKS);
    let kind = match rest.chars().next() {
        Some('&') => AND,
        Some('|') => OR,
        Some('!') => NOT,
        Some('(') => return Err(FilterError::DoubledBrackets),
        _ => {
            let end = unescaped(rest, ')').next().ok_or(FilterError::Unclosed)?;
            let term = comparison(&rest[..end]);
            *rest = &rest[end + 1..];
            return term;
        }
    };
    *rest = &rest[1..];
    let mut terms = Vec::new();
    loop {
        if kind == NOT && !terms.is_empty() && !rest.is_empty() && !rest.starts_with(')') {
            return Err(FilterError::Negation);
        }
        let mut characters = rest.trim_start_matches(BLANKS).chars();
        let next = characters.next();
        *rest = characters.as_str();
        match next.ok_or(FilterError::Unclosed)? {
            '(' => terms.push(bracketed(rest, depth + 1)?),
            ')' if kind == NOT && terms.is_empty() => return Err(FilterError::Negation),
            ')' => return Ok(constructed(kind, terms)),
            _ => return Err(FilterError::BareTerm),
        }
    }
}

/// The places of `wanted` that no backslash stands before.
fn unescaped(text: &str, wanted: char) -> impl Iterator<Item = usize> {
    let mut is_escaped = false;
    text.char_indices().filter_map(move |(at, character)| {
        let is_it = character == wanted && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_it.then_some(at)
    })
}

fn comparison(text: &str) -> Result<StructureTag, FilterError> {
    let Some((left, right)) = text.split_once('=') else {
        return Err(match text {
            "" => FilterError::Empty,
            _ => FilterError::NoComparison(text.into()),
        });
    };
    if let Some(left) = left.strip_suffix(':') {
        return extensible(left, right);
    }
    let (kind, name) = [(AT_LEAST, '>'), (AT_MOST, '<'), (APPROXIMATELY, '~')]
        .into_iter()
        .find_map(|(kind, sign)| Some((kind, left.strip_suffix(sign)?)))
        .unwrap_or((EQUAL, left));
    let name = attribute(name)?;
    Ok(match kind {
        EQUAL if right == "*" => primitive(PRESENT, name),
        EQUAL if unescaped(right, '*').next().is_some() => {
            constructed(SUBSTRINGS, vec![octets(name), substrings(right)?])
        }
        _ => constructed(kind, vec![octets(name), octets(value(right)?)]),
    })
}

fn substrings(pattern: &str) -> Result<StructureTag, FilterError> {
    const INITIAL: u64 = 0;
    const ANY: u64 = 1;
    const FINAL: u64 = 2;
    let (mut pieces, mut start) = (Vec::new(), 0);
    for end in unescaped(pattern, '*').chain([pattern.len()]) {
        let kind = match start {
            0 => INITIAL,
            _ if end == pattern.len() => FINAL,
            _ => ANY,
        };
        match &pattern[start..end] {
            "" if kind == ANY => return Err(FilterError::DoubledStar(pattern.into())),
            "" => {}
            piece => pieces.push(primitive(kind, value(piece)?)),
        }
        start = end + 1;
    }
    Ok(sequence(pieces))
}

/// `left` is `attribute:dn:rule`, or some of these.
fn extensible(left: &str, right: &str) -> Result<StructureTag, FilterError> {
    const RULE: u64 = 1;
    const TYPE: u64 = 2;
    const VALUE: u64 = 3;
    const DN_ATTRIBUTES: u64 = 4;
    let malformed = || FilterError::MatchingRule(left.into());
    let is_dn = |word: &str| word.eq_ignore_ascii_case("dn");
    let (name, searches_dn, rule) = match Vec::from_iter(left.split(':'))[..] {
        [name] => (name, false, ""),
        [name, word] if is_dn(word) => (name, true, ""),
        [name, rule] => (name, false, rule),
        [name, word, rule] if is_dn(word) => (name, true, rule),
        _ => return Err(malformed()),
    };
    let mut parts = Vec::new();
    match rule {
        "" if !name.is_empty() => {}
        _ if is_identifier(rule) => parts.push(primitive(RULE, rule)),
        _ => return Err(malformed()),
    }
    if !name.is_empty() {
        parts.push(primitive(TYPE, attribute(name)?));
    }
    parts.push(primitive(VALUE, value(right)?));
    parts.extend(searches_dn.then(|| primitive(DN_ATTRIBUTES, [0xff])));
    Ok(constructed(EXTENSIBLE, parts))
}

/// With any options, as in `cn;lang-de`.
fn attribute(name: &str) -> Result<&str, FilterError> {
    let mut parts = name.split(';');
    match parts.next().is_some_and(is_identifier) && parts.all(is_word) {
        true => Ok(name),
        false => Err(FilterError::Attribute(name.into())),
    }
}

/// A name, or an OID.
fn is_identifier(text: &str) -> bool {
    let is_number = |it: &str| !it.is_empty() && it.bytes().all(|digit| digit.is_ascii_digit());
    text.starts_with(|first: char| first.is_ascii_alphabetic()) && is_word(text)
        || text.split('.').all(is_number)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && (text.bytes()).all(|it| it.is_ascii_alphanumeric() || it == b'-')
}

fn value(text: &str) -> Result<Vec<u8>, FilterError> {
    let (mut value, mut bytes) = (Vec::new(), text.bytes());
    let digit = |byte: Option<u8>| u8::try_from(char::from(byte?).to_digit(16)?).ok();
    while let Some(byte) = bytes.next() {
        value.push(match byte {
            b'(' | b')' | b'*' | 0 => return Err(FilterError::Unescaped(text.into(), byte.into())),
            b'\\' => match bytes.next() {
                Some(literal @ (b'(' | b')' | b'*' | b'\\')) => literal,
                high => (digit(high).zip(digit(bytes.next())))
                    .map(|(high, low)| high << 4 | low)
                    .ok_or_else(|| FilterError::Escape(text.into()))?,
            },
            _ => byte,
        });
    }
    Ok(value)
}

fn primitive(kind: u64, bytes: impl Into<Vec<u8>>) -> StructureTag {
    tag(TagClass::Context, kind, PL::P(bytes.into()))
}

fn constructed(kind: u64, parts: Vec<StructureTag>) -> StructureTag {
    tag(TagClass::Context, kind, PL::C(parts))
}

#[cfg(test)]
mod tests {
    use ldap3::asn1::ASNTag;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn strictly(text: &str) -> Option<Filter> {
        Some(Filter(ldap3::parse_filter(text).ok()?.into_structure()))
    }

    #[test]
    fn a_loose_filter_means_what_its_strict_form_does() {
        for (loose, strict) in [
            ("(|(host=all) (host=login))", "(|(host=all)(host=login))"),
            ("\n( &\r\n\t(a=1)\n\t(! ( b=2))\n)\n", "(&(a=1)(!(b=2)))"),
            ("a=b c=d", "(a=b c=d)"),
            (r"(cn=\(x\)\\*\*)", r"(cn=\28x\29\5c*\2a)"),
            ("(ou:DN:2.5.13.2:=x)", "(ou:dn:2.5.13.2:=x)"),
            ("(& )", "(&)"),
        ] {
            assert_eq!(
                loose.parse().ok(),
                Some(strictly(strict).unwrap()),
                "{loose}"
            );
        }
    }

    #[test]
    fn each_fault_is_told_from_the_others() {
        for (text, cause) in [
            ("()", "empty"),
            ("(&(a=1)", "never closed"),
            ("(a=1))", "too many"),
            ("(a=1) (b=2)", "Join several"),
            ("((a=1))", "two pairs"),
            ("&(a=1)(b=2)", "need brackets"),
            ("(!a=1)", "need brackets"),
            ("(!(a=1)(b=2))", "exactly one"),
            ("(posixAccount)", "no `=`"),
            ("(uid = a)", "\"uid \" is not the name"),
            ("(:dn:=a)", "attribute:dn:rule"),
            ("(cn=Team (Optics))", r"as \28"),
            ("(a>=1*)", r"as \2a"),
            ("(a=\0)", r"has a `\0`. Write that as \00"),
            (r"(member=cn=Doe\, Ann)", r"as \5c"),
            ("(a=**)", "in a row"),
        ] {
            let error = text.parse::<Filter>().unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, ..ProptestConfig::default() })]
        #[test]
        fn a_strict_filter_keeps_its_meaning(
            text in r"(\([&|!])?(\(?(a|1\.2|a;x|é|)(:dn|:r|)[<>~:]?=(\*|\\2a|\\|é|b| |\)){0,4}\)){1,2}\)?"
        ) {
            let (parsed, strict) = (text.parse::<Filter>().ok(), strictly(&text));
            prop_assert!(strict.is_none() || parsed == strict);
        }
    }
}
