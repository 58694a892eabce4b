//! Sizes up a map before it is parsed, since a record takes far more memory than its text.

use sup_io::quota::{Allowance, Quota};
use sup_io::size::ByteSize;
use sup_io::text;
use sup_model::map_format::Map;

/// A group of a million with names of 60 bytes fits.
const LONGEST_LINE: ByteSize = ByteSize::mebibytes(64);

/// The error completes "… cannot be read:".
pub fn check(map: Map, text: &str, quota: Quota, items: &Allowance) -> Result<(), String> {
    for (count, (number, line)) in (1..).zip(text::content_lines(text)) {
        if line.len() > LONGEST_LINE.bytes() {
            return Err(format!(
                "line {number} is longer than {LONGEST_LINE}. Check that it is a map, or divide that record"
            ));
        }
        let counted = quota.check_records(count);
        let counted = counted.and_then(|()| items.spend(most_items(map, line)));
        counted.map_err(|excess| format!("it has {excess}"))?;
    }
    Ok(())
}

/// No fewer than parsing finds.
fn most_items(map: Map, line: &str) -> usize {
    match map {
        Map::Passwd | Map::Shadow => 0,
        Map::Group | Map::Sshkey => 1 + line.bytes().filter(|&byte| byte == b',').count(),
        Map::Netgroup => {
            let words = line.split(|c: char| c.is_whitespace() || c == ')');
            words.filter(|word| !word.is_empty()).count()
        }
    }
}
