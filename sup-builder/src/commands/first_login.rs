//! What PAM runs when a session opens, with `[node] home_key_pair`.

use sup_node::homes::key_pair;
use sup_store::StoreError;

use crate::context::Context;
use crate::error::Error;

pub fn run(context: &Context) -> Result<(), Error> {
    let live = match context.store.served() {
        Err(StoreError::NoCache(_)) => return Ok(()),
        served => served?,
    };
    let name = std::env::var_os("PAM_USER").unwrap_or_default();
    // A shared local account outlives its grant, and so would the key.
    if sup_engine::local_accounts()?.has_user(&name.to_string_lossy()) {
        return Ok(());
    }
    Ok(key_pair::ensure(name.as_encoded_bytes(), &live.cache()?)?)
}
