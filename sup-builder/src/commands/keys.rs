use std::ffi::OsString;
use std::io::Write;

use sup_cache::Cache;
use sup_fleet::SnapshotError;
use sup_model::checked::SshKey;
use sup_store::StoreError;

use crate::context::{Context, print};
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// The login name. Nothing is printed for one who is unknown, parked or expired
    #[arg(allow_hyphen_values = true)]
    user: OsString,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let live = match context.store.served() {
        Err(StoreError::NoCache(_)) => return Ok(()),
        served => served?,
    };
    if let Some(lapse) = context.store.keys_lapse() {
        return Err(SnapshotError::Lapsed(lapse).into());
    }
    let keys = usable_keys(&live.cache()?, arguments.user.as_encoded_bytes());
    let keys = keys.map_err(|error| live.flawed(error))?;
    print(|out| {
        keys.iter()
            .try_for_each(|key| out.write_all(&[key, &b"\n"[..]].concat()))
    })
}

/// The expiry is judged here too, so that it holds on a node whose builder has stopped.
fn usable_keys<'a>(cache: &Cache<'a>, name: &[u8]) -> Result<Vec<&'a [u8]>, sup_cache::Error> {
    let now = sup_engine::now().second();
    match cache.users().by_name(name)? {
        Some(user) if cache.is_active(&user, now)? => {
            let keys = cache.keys(&user)?;
            Ok(keys.filter_map(|key| SshKey::as_of(key, now)).collect())
        }
        _ => Ok(Vec::new()),
    }
}
