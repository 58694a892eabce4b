//! The host's own sudo, which is the original or sudo-rs.

use std::path::Path;

use sup_io::subprocess::{Program, find};
use sup_io::text;

use crate::error::{NodeError, SUDOERS_FILE, failed};

/// Debian's sudo-rs, installed alone, has it only under the longer name.
pub fn visudo() -> &'static str {
    match (find("visudo"), find("visudo-rs")) {
        (None, Some(_)) => "visudo-rs",
        _ => "visudo",
    }
}

/// Either may be a link to it while the other is still the original.
pub(crate) fn is_sudo_rs() -> bool {
    let real = |name| find(name)?.canonicalize().ok();
    let version = || Program::new(visudo()).and_then(|it| it.args(["-V"]).output());
    real("sudo-rs").is_some_and(|it| real("sudo") == Some(it))
        || version()
            .is_ok_and(|it| it.starts_with("visudo-rs") || it.starts_with("visudo version 0."))
}

/// The file with which it begins.
pub fn main_file() -> &'static Path {
    let its_own = Path::new("/etc/sudoers-rs");
    match its_own.exists() && is_sudo_rs() {
        true => its_own,
        false => Path::new("/etc/sudoers"),
    }
}

/// Whether the main file leads to SUP's rule.
pub fn reads_rule() -> Result<bool, NodeError> {
    let (main_file, rule) = (main_file(), Path::new(SUDOERS_FILE));
    let sudoers = text::read(main_file).map_err(failed("read", main_file))?;
    Ok(sudoers.lines().any(|line| {
        let words = Vec::from_iter(line.split_ascii_whitespace());
        let [directive, path] = words[..] else {
            return false;
        };
        let path = Path::new("/etc").join(path.trim_matches('"'));
        match directive {
            "@includedir" | "#includedir" => rule.parent() == Some(&path),
            "@include" | "#include" => rule == path,
            _ => false,
        }
    }))
}
