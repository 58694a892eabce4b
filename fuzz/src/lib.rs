//! What the targets that end in a cache have in common.

use sup_builder::fuzzing::Config;
use sup_model::checked::Moment;
use sup_model::directory::Directory;
use sup_model::generation::Generation;
use sup_model::records::RawRecords;
use sup_policy::admit::Admission;
use sup_policy::ledger::Book;
use sup_policy::local_accounts::LocalAccounts;

/// Fixed, as are the local accounts, so that a finding repeats on any day and any machine.
const NOW: i64 = 1_750_000_000;

fn local_accounts() -> LocalAccounts {
    LocalAccounts::parse(
        "root:x:0:0::/root:/bin/sh\nlocal:x:1000:1000::/home/local:/bin/sh",
        "root:x:0:\nusers:x:100:\nlocal:x:1000:",
    )
}

/// The directory with the text of its warnings, or nothing if the run would fail.
pub fn admit(
    config: &Config,
    records: RawRecords,
    book: &mut Book,
) -> Option<(Directory, Vec<String>)> {
    let admission = Admission {
        rules: &config.settings.accounts,
        local: &local_accounts(),
        is_published: &|_| false,
        now: NOW,
    };
    let admitted = admission.admit(records, book).ok()?;
    let warnings = admitted.findings.iter().map(ToString::to_string).collect();
    Some((admitted.directory, warnings))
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
    if let Some(passwords) = &generation.passwords {
        sup_cache::verify_passwords(passwords).unwrap();
    }
}
