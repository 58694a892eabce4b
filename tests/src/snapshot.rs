//! A site that publishes snapshots, and the nodes that follow it.

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use crate::{Run, Site};

pub struct Publisher {
    site: Site,
    pub public_key: String,
}

impl Deref for Publisher {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Publisher {
    /// It writes into its own folder `www`.
    pub fn new(site: Site) -> Self {
        let mut keygen = site.builder(&["keygen"]);
        let public_key = keygen.arg(site.path("signing-key")).run().succeeds().stdout;
        let publisher = Self {
            site,
            public_key: public_key.trim().into(),
        };
        publisher.publish_to(&publisher.url(), "");
        publisher
    }

    pub fn publish_to(&self, url: &str, settings: &str) -> &Self {
        let target = format!(
            "[target.snapshot]\nurl = '{url}'\nsigning_key_file = 'signing-key'\n{settings}"
        );
        self.write("sup.d/snapshot.toml", target);
        self
    }

    pub fn url(&self) -> String {
        format!("file://{}/", self.path("www").display())
    }

    pub fn file(&self) -> PathBuf {
        self.path("www/sup.snapshot")
    }

    pub fn snapshot(&self) -> Vec<u8> {
        fs::read(self.file()).unwrap()
    }

    pub fn head(&self) -> PathBuf {
        self.path("www/sup.snapshot.head")
    }

    /// Leaves these bytes for the snapshot, and no head, as a mirror of that one file has it.
    pub fn offer_only(&self, snapshot: impl AsRef<[u8]>) -> &Self {
        let _ = fs::remove_file(self.head());
        self.write("www/sup.snapshot", snapshot);
        self
    }

    /// `[source]` for a node. `settings` go into it.
    pub fn source(&self, url: &str, settings: &str) -> String {
        let key = &self.public_key;
        format!(
            "[source]\ntype = 'snapshot'\nurl = '{url}'\npublic_keys = ['{key}']\nretries = 0\n{settings}"
        )
    }

    pub fn node_at(&self, url: &str, settings: &str) -> Site {
        let node = Site::new();
        node.write("sup.toml", self.source(url, settings));
        node
    }

    pub fn node(&self) -> Site {
        self.node_at(&self.url(), "")
    }
}
