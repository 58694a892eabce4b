//! The sudoers rule. It lists uids: a process keeps its groups for life, so a rule for a group
//! would go on holding in a session that was open when the grant was taken back.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sup_cache::{Cache, Grant};
use sup_engine::{Live, TargetReport};
use sup_io::atomic_file::{Draft, if_there, remove_if_there};
use sup_io::subprocess::Program;
use sup_io::text::{self, counted};
use sup_store::Store;

use crate::error::{NodeError, failed};

/// sudo skips a name with a dot, so it never reads the draft either.
pub const FILE: &str = crate::error::SUDOERS_FILE;
pub(crate) const MODE: u32 = 0o440;
const HEADING: &str = "# Each sync rewrites this file from the cache in ";

pub fn uids(cache: &Cache<'_>) -> Result<BTreeSet<u32>, sup_cache::Error> {
    let (now, mut uids) = (sup_engine::now().second(), BTreeSet::new());
    for user in cache.users().iter() {
        let (user, account) = user.and_then(|user| Ok((user, cache.account(&user)?)))?;
        if account.grant >= Grant::Sudo && cache.is_active(&user, now)? {
            uids.insert(user.uid());
        }
    }
    Ok(uids)
}

pub fn rule(uids: &BTreeSet<u32>, store: &Store) -> String {
    let lines = uids.iter();
    let lines = lines.map(|uid| format!("#{uid} ALL=(ALL:ALL) NOPASSWD: ALL\n"));
    heading(store)
        + "# The lines below are not comments: #N is the user with uid N.\n"
        + &String::from_iter(lines)
}

/// It names the folder, so that a builder with another `SUP_DIR` leaves the file alone.
fn heading(store: &Store) -> String {
    let folder = store.folder();
    let folder = folder.as_os_str().as_encoded_bytes().escape_ascii();
    format!("{HEADING}{folder}.\n")
}

pub(crate) fn is_sups(text: &str) -> bool {
    text.starts_with(HEADING)
}

/// True even if the record of `setup` has been lost, since a stale rule would be a way in.
pub fn is_kept_by(store: &Store) -> bool {
    fs::read(FILE).is_ok_and(|rule| rule.starts_with(heading(store).as_bytes()))
}

pub fn check(file: &Path) -> Result<(), NodeError> {
    let visudo = Program::new("visudo").map_err(NodeError::SudoersRejected)?;
    let checked = visudo.args(["-c", "-f"]).args([file]).output();
    checked.map(drop).map_err(NodeError::SudoersRejected)
}

/// Whether /etc/sudoers leads to the rule.
pub fn is_included() -> Result<bool, NodeError> {
    let sudoers = text::read(Path::new("/etc/sudoers")).map_err(failed("read", "/etc/sudoers"))?;
    Ok(sudoers.lines().any(|line| {
        let words = Vec::from_iter(line.split_ascii_whitespace());
        let [directive, path] = words[..] else {
            return false;
        };
        let path = Path::new("/etc").join(path.trim_matches('"'));
        match directive {
            "@includedir" | "#includedir" => Path::new(FILE).parent() == Some(&path),
            "@include" | "#include" => Path::new(FILE) == path,
            _ => false,
        }
    }))
}

/// Switching `sudo` off takes the rule away at once, without waiting for `setup`.
pub(super) fn follow(
    is_wanted: bool,
    is_set_up: bool,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    if !(is_wanted && is_set_up || is_kept_by(live.store)) {
        return Ok(());
    }
    let file = Path::new(FILE);
    if !is_wanted {
        if live.writer().is_some() {
            remove_if_there(file).map_err(failed("remove", file))?;
        }
        report.changes.push(format!("remove {FILE}"));
        return Ok(());
    }
    let uids = uids(&live.wanted.cache)?;
    let rule = rule(&uids, live.store);
    let current = if_there(fs::read(file)).map_err(failed("read", file))?;
    if current.as_deref() == Some(rule.as_bytes()) && is_sealed() {
        return Ok(());
    }
    if live.writer().is_some() {
        let draft = Draft::write(file, rule.as_bytes(), MODE).map_err(failed("write", file))?;
        check(draft.path())?;
        draft.commit().map_err(failed("replace", file))?;
    }
    let sudoers = counted(uids.len(), "sudoer");
    report.changes.push(format!("write {FILE}, with {sudoers}"));
    Ok(())
}

/// Whether its owner and mode are those that sudo asks for.
pub fn is_sealed() -> bool {
    fs::metadata(FILE).is_ok_and(|file| file.uid() == 0 && file.mode() & 0o7777 == MODE)
}
