//! The first byte chooses nsscache.conf (`0`), sssd.conf (`1`) or Helm values (`2`). The rest goes
//! the way of `sup-builder migrate`.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use sup_builder::fuzzing::Config;
use sup_config::{Node, Table};
use sup_io::text;
use sup_migrate::Format;

const FORMATS: [Format; 3] = [Format::Nsscache, Format::Sssd, Format::Helm];

/// Its folder is removed at once, so the reader of sssd.conf finds no conf.d beside it.
static FILE: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().unwrap().path().join("conf"));

fuzz_target!(|input: &[u8]| {
    if let Some((&choice, rest)) = input.split_first()
        && let Ok(text) = text::decode_file(rest).map(|it| it.text)
    {
        migrate(FORMATS[usize::from(choice) % FORMATS.len()], &text);
    }
});

fn migrate(format: Format, text: &str) {
    std::hint::black_box(Format::of(text));
    let mut translation = match format.translate(&FILE, text) {
        Ok(translation) => translation,
        Err(error) => return assert_is_printable(&error),
    };
    translation.redact();
    if let Err(error) = Config::check(&FILE, without_text_target(&translation.table)) {
        return assert_is_printable(&error);
    }
    let mut printed = Vec::new();
    translation.render(format, &mut printed).unwrap();
    let read_back: toml::Table = toml::from_slice(&printed).unwrap();
    assert_eq!(read_back, plain(&translation.table));
}

/// Its check resolves the paths that the input names, on the machine that runs this.
fn without_text_target(table: &Table) -> Table {
    let mut table = table.clone();
    if let Some(Node::Table(targets)) = table.get_mut("target").map(|entry| &mut entry.node) {
        targets.remove("text");
    }
    table
}

fn assert_is_printable(error: &impl ToString) {
    let message = error.to_string();
    let steers_a_terminal = |c: char| c.is_control() && c != '\n';
    assert!(!message.contains(steers_a_terminal), "{message:?}");
}

fn plain(table: &Table) -> toml::Table {
    let entries = table.iter().map(|(key, entry)| match &entry.node {
        Node::Value(value) => (key.clone(), value.clone()),
        Node::Table(inner) => (key.clone(), plain(inner).into()),
        Node::Secret(_) => panic!("{key} was not redacted"),
    });
    entries.collect()
}
