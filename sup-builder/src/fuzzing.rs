//! What the targets in `fuzz/` reach of the builder. It is no stable interface.

use sup_cache::WriteError;

pub use crate::config::{Config, Node, Table};
pub use crate::foreign::Format;
pub use crate::lines::Map;
pub use crate::receiver::{Kind, filter, patch, resource::Resource};
pub use crate::snapshot::{Header, body};
pub use crate::source::{RawRecords, maps};
pub use crate::text::{decode, decode_file};
pub use crate::{directory::Directory, generation::Generation, ledger::Book};
pub use crate::{quota::Quota, remote::ldap::dn};

pub mod json {
    pub use crate::json::{parse, text_field};
}

use crate::access::LocalAccounts;
use crate::admit::Admission;
use crate::build::node_view;
use crate::checked::Day;
use crate::console::Console;
use crate::source::Source;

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
    let Source::Records(source) = &config.source else {
        return Err("the source has no records of its own".into());
    };
    let progress = Console { quiet: true }.progress();
    source.fetch(&progress).map_err(|error| error.to_string())
}

/// The directory with the text of its warnings, or nothing if the run would fail.
pub fn admit(
    config: &Config,
    records: RawRecords,
    book: &mut Book,
) -> Option<(Directory, Vec<String>)> {
    let admission = Admission {
        rules: &config.accounts,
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
    let today = Day::of_second(NOW).unwrap_or_else(Day::today);
    let local = local_accounts();
    let contents = node_view(config, &local, directory, today, &mut Vec::new());
    Generation::encode(&contents.map_err(|_| WriteError::TooLarge)?)
}
