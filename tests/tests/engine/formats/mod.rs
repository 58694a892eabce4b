//! Files that earlier releases wrote still open.
//! `tests/tests/formats/samples/README.md` tells how a sample is added.

mod additions;
mod audit;
mod automount;
mod deltas;
mod host_rules;
mod making;
mod opening;
mod reasons;
mod sent_overrides;
mod sudo_rules;

use std::fs;
use std::path::PathBuf;

use sup_tests::{Outcome, Run, Site, artifacts};

#[derive(Clone, Copy, Debug)]
enum Format {
    Cache,
    Ledger,
    Export,
    Snapshot,
    Pushed,
    State,
}

impl Format {
    const ALL: [Self; 6] = [
        Self::Cache,
        Self::Ledger,
        Self::Export,
        Self::Snapshot,
        Self::Pushed,
        Self::State,
    ];

    /// The versioned file's place in a site.
    fn path(self) -> &'static str {
        match self {
            Self::Cache => "var/cache.db",
            Self::Ledger => "var/state/ledger.db",
            Self::Export => "export.json",
            Self::Snapshot => "www/sup.snapshot",
            Self::Pushed => "var/state/pushed.db",
            Self::State => "var/state/state.db",
        }
    }

    /// The files that a sample needs besides.
    fn companions(self) -> &'static [&'static str] {
        match self {
            Self::Cache => &["var/shadow.db"],
            Self::Snapshot => &["public-key"],
            Self::Ledger | Self::Export | Self::Pushed | Self::State => &[],
        }
    }

    /// Each file's place in a site, and in the sample of `version`.
    fn files(self, version: u32) -> impl Iterator<Item = (&'static str, PathBuf)> {
        let paths = [self.path()]
            .into_iter()
            .chain(self.companions().iter().copied());
        paths.map(move |path| {
            (
                path,
                self.folder(version).join(path.rsplit('/').next().unwrap()),
            )
        })
    }

    fn folder(self, version: u32) -> PathBuf {
        let name = format!("{self:?}-{version}").to_lowercase();
        artifacts::checkout()
            .join("tests/tests/formats/samples")
            .join(name)
    }

    fn version_in(self, site: &Site) -> u32 {
        let bytes = fs::read(site.path(self.path())).unwrap();
        let word = |at: usize| *bytes[at..].first_chunk().unwrap();
        match self {
            Self::Cache | Self::Snapshot => u32::from_le_bytes(word(8)),
            // SQLite's `user_version`.
            Self::Ledger | Self::Pushed | Self::State => u32::from_be_bytes(word(60)),
            Self::Export => {
                let export: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
                export["sup_ledger"].as_u64().unwrap().try_into().unwrap()
            }
        }
    }

    /// What the present builder makes of a site's files, as text that no date changes.
    fn answers(self, site: &Site) -> String {
        match self {
            Self::Cache => opening::cache(site),
            Self::Ledger => opening::ledger(site),
            Self::Export => opening::export(site),
            Self::Snapshot => opening::snapshot(site),
            Self::Pushed => opening::pushed(site),
            Self::State => opening::state(site),
        }
    }

    fn site_with_sample(self, version: u32) -> Site {
        let site = Site::new();
        for (path, sample) in self.files(version) {
            site.write(path, fs::read(sample).unwrap());
        }
        site
    }

    fn save_sample(self, version: u32, maker: &Site) {
        fs::create_dir_all(self.folder(version)).unwrap();
        for (path, sample) in self.files(version) {
            fs::write(sample, fs::read(maker.path(path)).unwrap()).unwrap();
        }
        let answers = self.answers(&self.site_with_sample(version));
        fs::write(self.folder(version).join("answers"), answers).unwrap();
    }

    fn assert_every_sample_opens(self) {
        let versions = Vec::from_iter((1..).take_while(|&it| self.folder(it).exists()));
        assert!(!versions.is_empty(), "there is no {:?}", self.folder(1));
        for version in versions {
            let site = self.site_with_sample(version);
            assert_eq!(self.version_in(&site), version);
            let expected = fs::read_to_string(self.folder(version).join("answers")).unwrap();
            let answers = self.answers(&site);
            assert!(
                answers == expected,
                "version {version} now gives:\n{answers}"
            );
        }
    }
}

#[track_caller]
fn run(site: &Site, command: &str) -> Outcome {
    site.builder(&Vec::from_iter(command.split(' ')))
        .run()
        .succeeds()
}

#[test]
fn every_version_up_to_the_one_that_the_builder_writes_has_a_sample() {
    let (publisher, receiver) = (making::publisher(), making::receiver());
    let state = making::state();
    for format in Format::ALL {
        let maker = match format {
            Format::Pushed => &receiver,
            Format::State => &state,
            _ => &*publisher,
        };
        let latest = format.version_in(maker);
        if !format.folder(latest).exists() && std::env::var_os("SUP_ADD_SAMPLES").is_some() {
            format.save_sample(latest, maker);
        }
        for folder in (1..=latest).map(|version| format.folder(version)) {
            assert!(
                folder.exists(),
                "add {folder:?}, as the README beside it says"
            );
        }
    }
}

#[test]
fn every_cache_verifies_and_answers_through_the_module() {
    Format::Cache.assert_every_sample_opens();
}

#[test]
fn every_ledger_is_read_whole_and_can_be_added_to() {
    Format::Ledger.assert_every_sample_opens();
}

#[test]
fn every_export_restores_its_ledger() {
    Format::Export.assert_every_sample_opens();
}

#[test]
fn every_snapshot_is_taken_by_a_node() {
    Format::Snapshot.assert_every_sample_opens();
}

#[test]
fn every_database_of_pushes_is_synced_from_and_can_be_added_to() {
    Format::Pushed.assert_every_sample_opens();
}

#[test]
fn every_state_database_gives_each_of_its_entries() {
    Format::State.assert_every_sample_opens();
}
