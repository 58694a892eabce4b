//! What the decisions need to know of this host.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use sup_cache::{Cache, OverrideRow};
use sup_io::failure::Failure;
use sup_io::text;
use sup_model::checked::Moment;
use sup_model::overrides::Overrides;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::overrides::Amendment;

pub fn now() -> Moment {
    Moment::at(SystemTime::now())
}

/// The overrides that hold on this host now.
pub fn rows_here(list: &Overrides) -> Vec<OverrideRow> {
    list.rows(Some(&sup_io::host::node_name()), now())
}

/// Whether this host's cache needs no amendment.
pub fn is_made_under(cache: &Cache<'_>, list: &Overrides) -> bool {
    matches!(Amendment::of(cache, &rows_here(list)), Ok(None))
}

/// Reads the files themselves: NSS would answer with SUP's own users too.
pub fn local_accounts() -> Result<LocalAccounts, Failure> {
    let read = |path: &str| match text::read(Path::new(path)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.map_err(|cause| {
            Failure::fatal(format!(
                "cannot read {path}, so a clash with a local account would go unseen: {cause}"
            ))
        }),
    };
    let local = LocalAccounts::parse(&read("/etc/passwd")?, &read("/etc/group")?);
    // Few hosts go by this list, and without it they only give fewer people their own shell.
    Ok(local.with_shells(&read("/etc/shells").unwrap_or_default()))
}
