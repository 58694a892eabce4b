//! The path by which sshd and PAM are to run this command.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::{NodeError, failed};

const INSTALLED: [&str; 2] = ["/usr/bin/sup-builder", "/usr/local/bin/sup-builder"];

/// This very file if it will do, or else an installed one.
pub fn find() -> Result<String, NodeError> {
    let running = std::env::current_exe().map_err(failed("find", "sup-builder"))?;
    let Some(fault) = fault(&running) else {
        return Ok(running.to_string_lossy().into());
    };
    let mut installed = INSTALLED.into_iter();
    let usable = installed.find(|path| self::fault(Path::new(path)).is_none());
    (usable.map(String::from)).ok_or(NodeError::UnsafeProgram(running, fault))
}

/// Why sshd would refuse to run it as `nobody`, which a client sees only as "Permission denied".
pub fn fault(program: &Path) -> Option<String> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._+-".contains(byte);
    if !program.as_os_str().as_encoded_bytes().iter().all(is_plain) {
        return Some("its path would need quoting".into());
    }
    let Ok(real) = program.canonicalize() else {
        return Some("there is no such file".into());
    };
    real.ancestors().find_map(|part| {
        let (metadata, part) = (part.metadata().ok()?, part.display());
        if metadata.uid() != 0 || metadata.mode() & 0o022 != 0 {
            Some(format!("others than root can write to {part}"))
        } else {
            (metadata.mode() & 0o001 == 0).then(|| format!("{part} is closed to others"))
        }
    })
}
