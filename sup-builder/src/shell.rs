//! Whether a shell can be started on this host.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sup_policy::obstacles::ShellFault;

/// `user` is a uid with all its gids. Without one, it is enough that anybody may start it.
pub fn fault(shell: &str, user: Option<(u32, &[u32])>) -> Option<ShellFault> {
    let file = match Path::new(shell).canonicalize() {
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => return None,
        Err(_) => return Some(ShellFault::Missing),
        Ok(file) => file,
    };
    let may_use = |it: Metadata| {
        let bit = match user {
            None => 0o111,
            Some((uid, _)) if uid == it.uid() => 0o100,
            Some((_, gids)) if gids.contains(&it.gid()) => 0o010,
            Some(_) => 0o001,
        };
        it.mode() & bit != 0
    };
    let is_executable = file.is_file() && file.ancestors().flat_map(Path::metadata).all(may_use);
    (!is_executable).then_some(ShellFault::NotExecutable)
}
