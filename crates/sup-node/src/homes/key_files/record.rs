//! The record of key files, and making it anew once it is lost.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use sup_cache::{Cache, Record as _};
use sup_engine::TargetReport;
use sup_io::text::lossy;
use sup_store::{Key, Store, StoreError, Writer};

use super::home::{Home, Whereabouts};
use crate::block::widen;
use crate::former_users;
use crate::homes::identity::Identity;
use crate::homes::key_lines::{Prints, prints};

/// In the state folder for as long as there is a record, so that its loss is noticed.
const ROTA_FILE: &str = "key-files-rota";

/// Lists the homes that may hold a block. No other loses its block, since nodes with other grants
/// may share the homes.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// From the `setup` that chose key files to the one that does not.
    pub is_method: bool,
    /// Nothing says whether this host was set up for key files. Until `setup` does, it adds no key.
    #[serde(default)]
    pub only_revokes: bool,
    /// Counts the saves.
    #[serde(default)]
    pub edition: usize,
    /// In the order of their places.
    pub homes: Vec<Home>,
}

/// Whether this host has kept key files, to judge by all but the record.
#[derive(Clone, Copy, PartialEq)]
pub enum Past {
    Never,
    Perhaps,
    Surely,
}

pub fn is_kept(store: &Store) -> bool {
    store.has(Key::KeyFiles) || store.state_dir().join(ROTA_FILE).exists()
}

pub fn is_damaged(store: &Store, key: Key) -> bool {
    (store.get::<Option<IgnoredAny>>(key)).is_err_and(|it| it.is_damaged_entry())
}

/// What [`ROTA_FILE`] holds.
#[derive(Default)]
pub struct Rota {
    /// The place at which the next routine visits begin.
    pub next: usize,
    /// Of the record when it was last saved.
    pub edition: usize,
}

pub fn rota(store: &Store) -> Option<Rota> {
    let text = std::fs::read(store.state_dir().join(ROTA_FILE)).ok()?;
    let text = lossy(&text);
    let mut numbers = text.split_ascii_whitespace().map(str::parse);
    let [next, edition] = [(); 2].map(|()| numbers.next().and_then(Result::ok).unwrap_or(0));
    Some(Rota { next, edition })
}

impl Record {
    /// `None` if there is none, or it is lost.
    pub fn load(store: &Store, report: &mut TargetReport) -> Option<Self> {
        let has_one = store.has(Key::KeyFiles);
        let loaded = has_one.then(|| store.get::<Self>(Key::KeyFiles))?;
        let mut record = (loaded.map_err(|error| report.warnings.push(error.to_string()))).ok()?;
        record.sort();
        Some(record)
    }

    /// From all who are in the cache, were in the one before, or are in the ledger.
    pub fn recall(store: &Store, past: Past) -> Self {
        let mut record = Self {
            is_method: past == Past::Surely,
            only_revokes: past == Past::Perhaps,
            ..Self::default()
        };
        if past == Past::Never {
            return record;
        }
        former_users::in_caches(store, |cache| record.homes.extend(homes_in(cache, past)));
        record.homes.extend(
            former_users::in_ledger(store)
                .into_iter()
                .filter_map(|holder| {
                    let profile = holder.profile?;
                    let identity = Identity {
                        uid: holder.id,
                        gid: profile.gid,
                        groups: Vec::new(),
                    };
                    let mut home = new_home(&holder.name, &profile.home, identity);
                    home.suspect(Whereabouts::Doubtful, Prints::new());
                    Some(home)
                }),
        );
        record.sort();
        record.homes.dedup_by(|other, home| {
            let is_same = other.place() == home.place();
            if is_same && !other.written().is_empty() {
                home.suspect(Whereabouts::Presumed, other.written());
            }
            is_same
        });
        record
    }

    pub fn sort(&mut self) {
        self.homes.sort_by(|a, b| a.place().cmp(&b.place()));
    }

    /// For a record from a backup, which lacks the homes that have got a key since.
    pub fn catch_up(&mut self, edition: usize, store: &Store) {
        self.homes.iter_mut().for_each(|it| it.errand = None);
        self.homes.extend(Self::recall(store, Past::Surely).homes);
        self.sort();
        self.homes
            .dedup_by(|other, home| other.place() == home.place());
        self.edition = edition;
    }

    fn is_blank(&self) -> bool {
        !self.is_method && !self.only_revokes && self.homes.is_empty()
    }

    pub fn save(&mut self, writer: &Writer) -> Result<(), StoreError> {
        if self.is_blank() {
            writer.remove_file(ROTA_FILE)?;
            return writer.remove(Key::KeyFiles);
        }
        self.edition = self.edition.saturating_add(1);
        let saved = writer.set(Key::KeyFiles, self);
        saved.inspect_err(|_| self.edition -= 1)
    }

    pub fn save_rota(&self, next: usize, writer: &Writer) -> Result<(), StoreError> {
        match self.is_blank() {
            true => Ok(()),
            false => writer.write_file(ROTA_FILE, format!("{next} {}\n", self.edition).as_bytes()),
        }
    }
}

pub fn new_home(owner: &str, path: &str, identity: Identity) -> Home {
    Home {
        owner: owner.into(),
        path: path.into(),
        identity,
        folders: Vec::new(),
        errand: None,
    }
}

/// Each with the keys that it was given while this cache was live.
pub fn homes_in<'a>(cache: &'a Cache<'_>, past: Past) -> impl Iterator<Item = Home> + 'a {
    cache.users().iter().filter_map(move |user| {
        let user = user.ok()?;
        let identity = Identity::of(&user, cache).ok()?;
        let mut home = new_home(&lossy(user.name()), &lossy(user.home()), identity);
        let keys = cache.keys(&user).ok()?.flat_map(|key| prints(&widen(key)));
        match Prints::from_iter(keys) {
            keys if past == Past::Surely && !keys.is_empty() => {
                home.suspect(Whereabouts::Presumed, keys);
            }
            _ => home.suspect(Whereabouts::Doubtful, Prints::new()),
        }
        Some(home)
    })
}
