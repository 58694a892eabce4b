//! The levels that journald reads from the start of each line.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use sup_tests::Run;

use super::{break_source, published};

#[test]
fn each_line_has_its_level_only_if_standard_error_is_the_journal() {
    let site = published(0..1);
    let journal = File::create(site.path("journal")).unwrap();
    let metadata = journal.metadata().unwrap();
    let command = |name| {
        let mut command = site.builder(&[name]);
        command.env(
            "JOURNAL_STREAM",
            format!("{}:{}", metadata.dev(), metadata.ino()),
        );
        command
    };
    let to_journal = |name| command(name).stderr(journal.try_clone().unwrap()).run();

    site.map("group", "root:x:0:\n");
    to_journal("sync").succeeds();
    break_source(&site);
    assert!(command("sync").run().stderr.starts_with("error: "));
    fs::remove_file(site.cache()).unwrap();
    // Two problems, in one message.
    to_journal("status").exits(1);

    let lines = fs::read_to_string(site.path("journal")).unwrap();
    let levels = Vec::from_iter(lines.lines().map(|line| line.split(':').next().unwrap()));
    assert_eq!(levels, ["<4>warning", "<3>error", "<3>error"]);
}
