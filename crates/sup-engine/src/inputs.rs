//! All that a cache depends on besides its source. While that and the source stay the same, a run
//! has nothing to build.

use std::fs;
use std::os::unix::fs::MetadataExt;

use sup_cache::file::PASSWORDS_NAME;
use sup_model::checked::Moment;
use sup_store::{Ledger, Store};

use crate::digest::Digest;
use crate::host::now;
use crate::settings::Configuration;

/// They are taken before the cache is made.
#[derive(Clone)]
pub struct Inputs {
    pub now: Moment,
    /// The configuration, and the program that reads it.
    pub settings: Digest,
    digest: Digest,
}

impl Inputs {
    pub fn take(config: &dyn Configuration) -> Self {
        let files = ["/etc/passwd", "/etc/group", "/etc/shells"]
            .map(|path| fs::read(path).unwrap_or_default());
        let now = now();
        let settings = format!("{} {}", env!("CARGO_PKG_VERSION"), config.as_written());
        let rest = format!("{} {} {settings}", now.midnight(), sup_io::host::name());
        Self {
            now,
            settings: Digest::of(settings.as_bytes()),
            digest: Digest::of(&[&files.join(&0), rest.as_bytes()].join(&0)),
        }
    }

    /// With the builder's own files as they are now, which any write or `chmod` changes.
    pub fn fingerprint(&self, store: &Store) -> Digest {
        let passwords = store.cache_path().with_file_name(PASSWORDS_NAME);
        let files = [store.cache_path(), passwords, Ledger::path(store)].map(|path| {
            let file = path.metadata().ok()?;
            Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
        });
        Digest::of(format!("{} {files:?}", self.digest.short()).as_bytes())
    }
}
