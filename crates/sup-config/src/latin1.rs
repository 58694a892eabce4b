//! Warnings about the paths and secrets that reading a file of settings as Latin-1 has changed.

use sup_io::text::Printable;
use toml::Value;
use tracing::warn;

use crate::file_text::{FileText, LATIN1_SECRET};
use crate::table::{Entry, Node, Table};

/// The last word of each key that holds a path.
const PATH_WORDS: [&str; 5] = ["file", "dir", "conf", "home", "shell"];
/// How a URL begins that holds one.
const PATH_SCHEMES: [&str; 2] = ["file:", "ldapi:"];

/// `table` is what `parse` made of `text`. A clean file is not parsed again.
pub fn warn_of_latin1<E>(
    text: &FileText,
    table: &Table,
    parse: impl FnOnce(&str) -> Result<Table, E>,
) {
    if let Some(Ok(with_gaps)) = text.with_gaps().map(parse) {
        compare("", table, &with_gaps);
    }
}

fn compare(prefix: &str, table: &Table, with_gaps: &Table) {
    for (key, Entry { place, node }) in table {
        match (node, with_gaps.get(key).map(|it| &it.node)) {
            (Node::Table(inner), Some(Node::Table(other))) => {
                compare(&format!("{prefix}{key}."), inner, other);
            }
            (Node::Secret(secret), Some(Node::Secret(other)))
                if secret.expose() != other.expose() =>
            {
                warn!("{place}: this secret {LATIN1_SECRET}");
            }
            (Node::Value(value), Some(Node::Value(other)))
                if texts(value)
                    .zip(texts(other))
                    .any(|(a, b)| a != b && is_path(key, a)) =>
            {
                warn!(
                    "{place}: `{}` is not UTF-8, and is read as Latin-1, so it may be another path \
                     than was meant. Save the file as UTF-8",
                    Printable(&format!("{prefix}{key}"))
                );
            }
            _ => {}
        }
    }
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let items = (value.as_array()).map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

fn is_path(key: &str, value: &str) -> bool {
    let last_word = key.rsplit('_').next().unwrap_or(key);
    PATH_WORDS.contains(&last_word) || PATH_SCHEMES.iter().any(|it| value.starts_with(it))
}
