//! The first byte chooses a backup's contents (`0`), a whole backup (`1`), a file for `ids import`
//! (`2`), a line of the log (`3`), or a source's last good records (`4`).

#![no_main]

use libfuzzer_sys::fuzz_target;
use sup_backup::Restore;
use sup_builder::fuzzing::{self, Config};
use sup_engine::Digest;
use sup_io::text::lossy;
use sup_policy::audit::Entry;
use sup_policy::ledger::{Book, Export};
use sup_store::{LastGood, Store};

thread_local!(static CONFIG: Config = sup_fuzz::config("source = { type = 'files', dir = '.' }"));

fuzz_target!(|input: &[u8]| {
    match input {
        [b'0', contents @ ..] => {
            let packed = zstd::bulk::compress(contents, -1).unwrap();
            let digest = String::from_iter(Digest::of(&packed).0.map(|it| format!("{it:02x}")));
            restore(&[format!("sup-backup 1 {digest}\n").as_bytes(), &packed].concat());
        }
        [b'1', file @ ..] => restore(file),
        [b'2', file @ ..] => _ = import(&lossy(file)),
        [b'3', line @ ..] => {
            for entry in Entry::parse(line).into_iter().flat_map(Entry::unfold) {
                entry.in_pieces(8).iter().for_each(|it| _ = it.to_string());
            }
        }
        [b'4', file @ ..] => CONFIG.with(|config| {
            let records = LastGood::decode(file).map(|it| it.records);
            sup_fuzz::sync(
                config,
                records.ok_or_else(String::new),
                &mut Book::default(),
            );
        }),
        _ => {}
    }
});

fn restore(backup: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let (file, engine) = (
        folder.path().join("backup"),
        &fuzzing::engine(Store::at(folder.path().join("var"))),
    );
    std::fs::write(&file, backup).unwrap();
    let restore = Restore {
        engine,
        host: None,
        without_snapshot: true,
        public_key: None,
    };
    if let Err(error) = restore.run(&file) {
        sup_fuzz::assert_is_printable(&error.to_string());
    }
}

fn import(text: &str) -> Option<()> {
    let mut book = Book::default();
    book.import(Export::parse(text, sup_fuzz::NOW).ok()?, false)
        .ok()?;
    // What `ids export` then gives can be imported in turn.
    let exported = serde_json::to_string(&Export::of(&book)).unwrap();
    let again = Export::parse(&exported, sup_fuzz::NOW).ok()?;
    Book::default().import(again, false).unwrap();
    Some(())
}
