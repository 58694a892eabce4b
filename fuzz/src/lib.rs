//! What the targets have in common.

mod tables;

use sup_builder::fuzzing::Config;
use sup_io::quota::Quota;
use sup_model::checked::Moment;
use sup_model::directory::Directory;
use sup_model::encoding;
use sup_model::generation::Generation;
use sup_model::records::RawRecords;
use sup_policy::admit::Admission;
use sup_policy::ledger::Book;
use sup_policy::local_accounts::LocalAccounts;

/// Fixed, as are the local accounts, so that a finding repeats on any day and any machine.
pub const NOW: i64 = 1_750_000_000;

fn local_accounts() -> LocalAccounts {
    LocalAccounts::parse(
        "root:x:0:0::/root:/bin/sh\nlocal:x:1000:1000::/home/local:/bin/sh",
        "root:x:0:\nusers:x:100:\nlocal:x:1000:",
    )
}

/// All the way from what a source gave to a node. Gives nothing if the run would fail.
pub fn sync(config: &Config, fetched: Result<RawRecords, String>, book: &mut Book) -> Option<()> {
    let admission = Admission {
        rules: &config.settings.accounts,
        local: &local_accounts(),
        is_published: &|_| false,
        now: NOW,
    };
    let records = fetched.inspect_err(|it| assert_is_printable(it)).ok()?;
    let admitted = admission.admit(records, book).ok()?;
    (admitted.findings.iter()).for_each(|it| assert_is_printable(&it.to_string()));
    assert_makes_a_sound_cache(config, &admitted.directory);
    // A node refuses the whole snapshot over one record that its publisher should not have let in.
    let body = encoding::encode(&admitted.directory, "").unwrap();
    encoding::decode(&body, Quota::AMPLE).unwrap();
    Some(())
}

pub fn assert_is_printable(text: &str) {
    assert!(!text.contains(char::is_control), "{text:?}");
}

/// The configuration in this text of a sup.toml.
pub fn config(text: &str) -> Config {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("sup.toml");
    std::fs::write(&file, text).unwrap();
    Config::load(&file).unwrap()
}

pub fn assert_makes_a_sound_cache(config: &Config, directory: &Directory) {
    let (local, now) = (local_accounts(), Moment::of_second(NOW));
    let contents = (config.settings).view(&local, directory, &[], now, &mut Vec::new());
    let generation = Generation::encode(&contents.unwrap(), directory).unwrap();
    sup_cache::verify(&generation.cache).unwrap();
    tables::assert_stay_text(&generation.open().unwrap());
    if let Some(passwords) = &generation.passwords {
        sup_cache::verify_passwords(passwords).unwrap();
    }
}
