//! A text that an admin can read, after a line with its CRC-32.

pub fn seal(text: &str) -> String {
    format!("{:08x}\n{text}", crc32fast::hash(text.as_bytes()))
}

/// `None` if it is damaged.
pub fn open(sealed: &str) -> Option<&str> {
    let (_, text) = sealed.split_once('\n')?;
    (seal(text) == sealed).then_some(text)
}
