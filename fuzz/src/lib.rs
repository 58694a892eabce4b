//! What the targets that end in a cache have in common.

use sup_builder::fuzzing::{self, Config, Directory};

/// The configuration in this text of a sup.toml.
pub fn config(text: &str) -> Config {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("sup.toml");
    std::fs::write(&file, text).unwrap();
    Config::load(&file).unwrap()
}

pub fn assert_makes_a_sound_cache(config: &Config, directory: &Directory) {
    let generation = fuzzing::generation(config, directory).unwrap();
    sup_cache::verify(&generation.cache).unwrap();
    if let Some(passwords) = &generation.passwords {
        sup_cache::verify_passwords(passwords).unwrap();
    }
}
