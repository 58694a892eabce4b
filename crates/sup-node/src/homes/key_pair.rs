//! `home_key_pair`: a key with which a user gets from one node to another that shares their home.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use sup_cache::Cache;
use sup_io::atomic_file::{if_there, remove_if_there};
use sup_io::subprocess::Program;
use sup_io::text::lossy;

use super::identity::Identity;
use super::ssh_folder;
use crate::error::{NodeError, failed};

const KEY: &str = "id_ed25519";

/// Gives up root for good. Does nothing for a user who is not SUP's, or who has a key.
pub fn ensure(name: &[u8], cache: &Cache<'_>) -> Result<(), NodeError> {
    let Some(user) = cache.users().by_name(name)? else {
        return Ok(());
    };
    if !cache.is_active(&user, sup_engine::now().second())? {
        return Ok(());
    }
    let home = lossy(user.home());
    let (home, identity) = (Path::new(&*home), Identity::of(&user, cache)?);
    let folder = home.join(ssh_folder::NAME);
    (identity.become_for_good()).map_err(failed("become the owner of", home))?;
    let is_theirs = home.metadata().is_ok_and(|it| it.uid() == identity.uid);
    if !is_theirs || has_key(&folder).map_err(failed("read", &folder))? {
        return Ok(());
    }
    ssh_folder::make(&folder).map_err(failed("create", &folder))?;

    let draft = folder.join(format!("new-key-{:016x}", fastrand::u64(..)));
    let keygen = Program::new("ssh-keygen")?;
    let keygen = keygen.args(["-q", "-t", "ed25519", "-N", "", "-C", "node-to-node", "-f"]);
    let made = keygen.args([&draft]).output().map_err(NodeError::from);
    let installed =
        made.and_then(|_| install(&draft, &folder).map_err(failed("write in", &folder)));
    for file in [draft.with_extension("pub"), draft] {
        remove_if_there(&file).map_err(failed("remove", &file))?;
    }
    installed
}

/// Of any type, or even half of one.
fn has_key(folder: &Path) -> io::Result<bool> {
    let mut entries = if_there(fs::read_dir(folder))?
        .into_iter()
        .flatten()
        .flatten();
    Ok(entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(b"id_")))
}

/// A link never replaces a file, so of two first logins at once only one puts its key in place.
fn install(draft: &Path, folder: &Path) -> io::Result<()> {
    let (key, public) = (folder.join(KEY), draft.with_extension("pub"));
    match fs::hard_link(draft, &key) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => return Ok(()),
        linked => linked?,
    }
    fs::hard_link(&public, key.with_extension("pub"))?;

    let authorized = folder.join("authorized_keys");
    let mut options = File::options();
    let mut file = options
        .append(true)
        .create(true)
        .mode(0o600)
        .open(&authorized)?;
    let is_ended = fs::read(&authorized)?
        .last()
        .is_none_or(|&last| last == b'\n');
    let newline: &[u8] = if is_ended { b"" } else { b"\n" };
    file.write_all(&[newline, &fs::read(public)?].concat())
}
