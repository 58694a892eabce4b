//! Who is running this process.

use std::time::Duration;
use std::{env, fs};

use sup_io::subprocess::Program;
use sup_io::text::lossy;
use sup_model::findings::IdField;
use sup_policy::audit::Actor;
use sup_store::Store;

use crate::host::local_accounts;

/// What the kernel gives where nobody has logged in.
const UNSET: u32 = u32::MAX;
const LONGEST_CLAIM: usize = 100;
/// Another directory may be down too, and a lock must not wait for it.
const PATIENCE: Duration = Duration::from_millis(250);

pub fn actor(store: &Store) -> Actor {
    let login_uid = fs::read_to_string("/proc/self/loginuid").ok();
    let login_uid = login_uid.and_then(|it| it.trim().parse().ok().filter(|&uid| uid != UNSET));
    let login_name = login_uid.and_then(|uid| name_of(uid, store));
    let claim = ["SUDO_USER", "DOAS_USER"].into_iter().find_map(env::var_os);
    let claim = claim.map(|it| String::from_iter(it.to_string_lossy().chars().take(LONGEST_CLAIM)));
    Actor {
        claims_to_be: claim.filter(|it| !it.is_empty() && Some(it) != login_name.as_ref()),
        login_uid,
        login_name,
        uid: sup_io::host::own_uid(),
    }
}

fn name_of(uid: u32, store: &Store) -> Option<String> {
    let local = || Some(local_accounts().ok()?.holder(IdField::Uid, uid)?.into());
    let cached = || {
        let live = store.served().ok()?;
        let user = live.cache().ok()?.user_by_uid(uid).ok()??;
        Some(lossy(sup_cache::Record::name(&user)).into())
    };
    let others = || {
        let getent = Program::new("getent").ok()?.patience(PATIENCE);
        let reply = getent.args(["passwd", &uid.to_string()]).reply().ok()?;
        Some(reply.stdout.split_once(':')?.0.into())
    };
    local().or_else(cached).or_else(others)
}
