//! What the targets in `fuzz/` reach of the builder. It is no stable interface.

use sup_cache::WriteError;
use sup_engine::{Engine, Shutdown};
use sup_model::checked::Day;
use sup_policy::admit::Admission;
use sup_policy::local_accounts::LocalAccounts;
use sup_store::Store;

use crate::kinds::Input;

pub use crate::config::Config;
pub use sup_config::{Node, Table};
pub use sup_fleet::Header;
pub use sup_io::json;
pub use sup_io::quota::Quota;
pub use sup_io::text::{decode, decode_file};
pub use sup_migrate::Format;
pub use sup_model::directory::Directory;
pub use sup_model::encoding as body;
pub use sup_model::generation::Generation;
pub use sup_model::map_format::Map;
pub use sup_model::records::RawRecords;
pub use sup_net::ldap::dn;
pub use sup_policy::ledger::Book;
pub use sup_scim::server::resource::Resource;
pub use sup_scim::server::{Kind, filter, patch};
pub use sup_sources::maps;

/// Fixed, as are the local accounts, so that a finding repeats on any day and any machine.
const NOW: i64 = 1_750_000_000;

fn local_accounts() -> LocalAccounts {
    LocalAccounts::parse(
        "root:x:0:0::/root:/bin/sh\nlocal:x:1000:1000::/home/local:/bin/sh",
        "root:x:0:\nusers:x:100:\nlocal:x:1000:",
    )
}

/// What the source gives, or the text of its error.
pub fn fetch(config: &Config) -> Result<RawRecords, String> {
    let Input::Source(source) = &config.input else {
        return Err("the source has no records of its own".into());
    };
    let engine = Engine {
        store: Store::from_environment(),
        shutdown: Shutdown::default(),
        observer: |_, _| (),
    };
    source
        .0
        .fetch(&engine.read_only(config))
        .map_err(|error| error.to_string())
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

/// The files that a node with this configuration would publish.
pub fn generation(config: &Config, directory: &Directory) -> Result<Generation, WriteError> {
    let today = Day::of_second(NOW).unwrap_or_else(sup_engine::today);
    let local = local_accounts();
    let contents = config
        .settings
        .view(&local, directory, today, &mut Vec::new());
    Generation::encode(&contents.map_err(|_| WriteError::TooLarge)?)
}
