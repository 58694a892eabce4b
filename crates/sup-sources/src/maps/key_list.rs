//! nsscache writes a user's keys as Python prints a list of strings.

use std::str::Chars;

pub fn parse(list: &str) -> Option<Vec<String>> {
    let mut rest = list.strip_prefix('[')?.strip_suffix(']')?.trim();
    let mut keys = Vec::new();
    while !rest.is_empty() {
        // Older releases print byte strings or Python 2's Unicode strings.
        let mut chars = rest.strip_prefix(['b', 'u']).unwrap_or(rest).chars();
        keys.push(string(&mut chars)?);
        rest = match chars.as_str().trim_start() {
            "" => "",
            more => more.strip_prefix(',')?.trim_start(),
        };
    }
    Some(keys)
}

fn string(chars: &mut Chars<'_>) -> Option<String> {
    let quote = chars.next().filter(|c| matches!(c, '\'' | '"'))?;
    let mut text = String::new();
    loop {
        match chars.next()? {
            c if c == quote => return Some(text),
            '\\' => text.push(escaped(chars)?),
            c => text.push(c),
        }
    }
}

fn escaped(chars: &mut Chars<'_>) -> Option<char> {
    let digits = match chars.next()? {
        c @ ('\\' | '\'' | '"') => return Some(c),
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    let code = (0..digits).try_fold(0, |code, _| Some(code << 4 | chars.next()?.to_digit(16)?));
    char::from_u32(code?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes_are_read_as_python_writes_them() {
        let list = r#"['k1 a, b', "k2 it's", b'say \'x\' "y"\n', '\xe9\u674e\\']"#;
        assert_eq!(
            parse(list).unwrap(),
            ["k1 a, b", "k2 it's", "say 'x' \"y\"\n", "é李\\"]
        );
        assert_eq!(parse("[]"), Some(Vec::new()));
    }

    #[test]
    fn a_broken_list_gives_no_keys_at_all() {
        for list in [
            "['a'",
            "['a]",
            "['a' 'b']",
            "[a]",
            r"['\q']",
            r"['\x4']",
            "[,]",
        ] {
            assert_eq!(parse(list), None, "{list}");
        }
    }
}
