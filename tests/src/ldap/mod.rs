//! Directories to sync from: a real slapd, Samba and 389 DS, and a scripted server for what they never do.

mod automount;
mod ds389;
mod entry;
mod interrupter;
mod samba;
mod sandbox;
pub mod scripted;
mod slapd;

pub use automount::MapSchema;
pub use ds389::Ds389;
pub use entry::{Entry, numbered_users};
pub use interrupter::before_each_group_search;
pub use samba::{DOMAIN_SID, Samba};
pub use sandbox::Outage;
pub use slapd::{ADMIN, ADMIN_PASSWORD, Slapd, SlapdSetup};

use crate::Site;

pub const BASE: &str = "dc=example,dc=org";

impl Site {
    /// A site that reads [`BASE`] anonymously.
    pub fn of_ldap(uri: &str) -> Self {
        Self::new().pointed_at(uri)
    }

    /// The same, with a cache from an earlier run that holds only the user `earlier`.
    pub fn of_ldap_with_cache(uri: &str) -> Self {
        let site = Self::new();
        site.map("passwd", "earlier:x:20099:30000::/home/earlier:/bin/sh\n");
        site.sync().succeeds();
        site.pointed_at(uri)
    }

    /// Changes the source, and keeps cache and ledger.
    pub fn pointed_at(self, uri: &str) -> Self {
        let source = format!("[source]\ntype = 'ldap'\nuri = '{uri}'\nbase = '{BASE}'\n");
        self.write("sup.toml", source);
        self
    }

    /// Like [`Site::configure`], for keys of `[source]`.
    pub fn configure_source(&self, keys: &str) -> &Self {
        self.configure(&format!("[source]\n{keys}\n"))
    }
}
