//! Sizes up JSON before it is parsed, since an object of seven bytes takes 700 in memory.

use crate::size::ByteSize;

/// Below the parser's own limit, whose error would pass for bad syntax.
const DEEPEST: usize = 100;
/// Of the limit on the text's size, so that one setting raises all three.
const BYTES_PER_OBJECT: usize = 64;
const BYTES_PER_VALUE: usize = 8;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum LimitExceeded {
    #[error("JSON that is nested more than {DEEPEST} levels deep. Check the URL, and any proxy")]
    Depth,
    #[error("more than {0} {1}. If that is to be expected, raise [source] max_reply_size")]
    Count(usize, &'static str),
}

/// Bad syntax is left to the parser, which stops at it.
pub fn check(json: &[u8], size_limit: ByteSize) -> Result<(), LimitExceeded> {
    let most_objects = size_limit.bytes() / BYTES_PER_OBJECT;
    let most_values = size_limit.bytes() / BYTES_PER_VALUE;
    let (mut depth, mut objects, mut values) = (0_usize, 0, 0);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => skip_string(&mut bytes),
            // An empty one takes no more than any value, and Kubernetes writes many.
            b'{' if bytes.as_slice().starts_with(b"}") => depth += 1,
            b'{' => (depth, objects, values) = (depth + 1, objects + 1, values + 1),
            b'[' => (depth, values) = (depth + 1, values + 1),
            b'}' | b']' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => continue,
        }
        if depth > DEEPEST {
            return Err(LimitExceeded::Depth);
        } else if objects > most_objects {
            return Err(LimitExceeded::Count(most_objects, "JSON objects"));
        } else if values > most_values {
            return Err(LimitExceeded::Count(most_values, "JSON values"));
        }
    }
    Ok(())
}

fn skip_string(bytes: &mut std::slice::Iter<'_, u8>) {
    while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
        bytes.next();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_string_holds_neither_counts_nor_hides_what_follows() {
        let (limit, deep) = (ByteSize::mebibytes(1), "[".repeat(DEEPEST + 1));
        assert!(check(format!(r#"["\"{deep}"]"#).as_bytes(), limit).is_ok());
        assert!(check(format!(r#"["\\",{deep}"#).as_bytes(), limit).is_err());
    }
}
