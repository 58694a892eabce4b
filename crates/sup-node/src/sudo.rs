//! The host's own sudo, which is the original or sudo-rs.

use std::path::Path;

use sup_engine::Checks;
use sup_io::subprocess::{Program, find};
use sup_io::text;

use crate::error::{NodeError, failed};

/// Debian's sudo-rs has its own under the longer name. The original's passes lines that it skips.
pub fn visudo() -> &'static str {
    match find("visudo-rs") {
        Some(_) if find("visudo").is_none() || links_to_sudo_rs() => "visudo-rs",
        _ => "visudo",
    }
}

fn links_to_sudo_rs() -> bool {
    let real = |name| find(name)?.canonicalize().ok();
    real("sudo-rs").is_some_and(|it| real("sudo") == Some(it))
}

/// Either may be a link to it while the other is still the original.
pub(crate) fn is_sudo_rs() -> bool {
    let version = || Program::new(visudo()).and_then(|it| it.args(["-V"]).output());
    links_to_sudo_rs()
        || version()
            .is_ok_and(|it| it.starts_with("visudo-rs") || it.starts_with("visudo version 0."))
}

/// The file with which it begins.
pub(crate) fn main_file() -> &'static Path {
    let its_own = Path::new("/etc/sudoers-rs");
    match its_own.exists() && is_sudo_rs() {
        true => its_own,
        false => Path::new("/etc/sudoers"),
    }
}

/// `doctor`'s word on whether sudo takes in a file of SUP's.
pub fn check_reads(file: &Path, checks: &mut Checks) -> Result<(), NodeError> {
    if !reads(file)? {
        checks.problem(
            format_args!("{} does not read /etc/sudoers.d", main_file().display()),
            "Add `@includedir /etc/sudoers.d` with visudo",
        );
    }
    if let Err(error) = Program::new(visudo())?.args(["-c"]).output() {
        checks.warning(error, "Mend what `visudo -c` reports");
    }
    Ok(())
}

/// Whether the main file leads to `rule`.
pub(crate) fn reads(rule: &Path) -> Result<bool, NodeError> {
    let main_file = main_file();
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
