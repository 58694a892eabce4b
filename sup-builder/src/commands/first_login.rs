//! What PAM runs when a session opens, with `[node] home_key_pair`.

use super::Context;
use crate::error::Error;
use crate::node::homes::key_pair;
use crate::store::StoreError;

pub fn run(context: &Context) -> Result<(), Error> {
    let live = match context.store.served() {
        Err(StoreError::NoCache(_)) => return Ok(()),
        served => served?,
    };
    let name = std::env::var_os("PAM_USER").unwrap_or_default();
    Ok(key_pair::ensure(name.as_encoded_bytes(), &live.cache()?)?)
}
