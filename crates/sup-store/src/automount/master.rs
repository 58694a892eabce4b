//! Reading a master map that somebody else may have written.

use std::path::{Path, PathBuf};

use sup_io::text;

/// The first word of each line, and the second as a path from the file's folder. Empty if it cannot be read.
pub fn mount_points(master: &Path) -> Vec<(String, PathBuf)> {
    let text = text::read(master).unwrap_or_default().replace("\\\n", " ");
    let pair = |(_, line): (usize, &str)| {
        let mut words = line.split_ascii_whitespace();
        let (point, map) = (words.next()?, words.next().unwrap_or_default());
        Some((
            point.into(),
            master.with_file_name(map.trim_start_matches("file:")),
        ))
    };
    text::content_lines(&text).filter_map(pair).collect()
}
