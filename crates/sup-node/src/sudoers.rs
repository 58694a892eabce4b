//! The sudoers rule. It lists uids: a process keeps its groups for life, so a rule for a group
//! would go on holding in a session that was open when the grant was taken back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use sup_cache::{Cache, Grant};
use sup_engine::{Live, TargetReport};
use sup_io::atomic_file::{Draft, if_there, remove_if_there};
use sup_io::subprocess::Program;
use sup_io::text::counted;
use sup_store::Store;

use crate::error::{NodeError, failed};
use crate::{former_users, sudo};

/// sudo skips a name with a dot, so it never reads the draft either.
pub const FILE: &str = crate::error::SUDOERS_FILE;
pub(crate) const MODE: u32 = 0o440;
const HEADING: &str = "# Each sync rewrites this file from the cache in ";

/// By uid, with the end of the grant if it is one for a time.
pub type Sudoers = BTreeMap<u32, Option<i64>>;

pub fn uids(cache: &Cache<'_>) -> Result<Sudoers, sup_cache::Error> {
    let (now, mut uids) = (sup_engine::now().second(), Sudoers::new());
    for user in cache.users().iter() {
        let (user, account) = user.and_then(|user| Ok((user, cache.account(&user)?)))?;
        if account.grant >= Grant::Sudo && cache.is_active(&user, now)? {
            uids.insert(user.uid(), cache.sudo_end(&user));
        }
    }
    uids.retain(|_, end| end.is_none_or(|end| now < end));
    Ok(uids)
}

/// What the admin must know if the rule cannot say when a grant ends.
pub fn late_ends(uids: &Sudoers) -> Option<String> {
    let timed = uids.values().flatten().count();
    (timed > 0 && sudo::is_sudo_rs()).then(|| {
        let grants = counted(timed, "grant");
        format!("sudo-rs knows no time limits, so the sudo of {grants} lasts until the first sync after the end")
    })
}

pub fn rule(uids: &Sudoers, store: &Store) -> String {
    // One limit would make sudo-rs reject the whole file, and nobody could be taken out of it.
    let has_limits = late_ends(uids).is_none();
    let lines = uids.iter().map(|(uid, end)| {
        // sudo allows the very second that is named.
        let last = end
            .filter(|_| has_limits)
            .map(|end| Timestamp::from_second(end - 1).unwrap_or_default());
        let limit = last.map(|it| it.strftime("NOTAFTER=%Y%m%d%H%M%SZ ").to_string());
        format!(
            "#{uid} ALL=(ALL:ALL) {}NOPASSWD: ALL\n",
            limit.unwrap_or_default()
        )
    });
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
    let visudo = Program::new(sudo::visudo()).map_err(NodeError::SudoersRejected)?;
    let checked = visudo.args(["-c", "-f"]).args([file]).output();
    checked.map(drop).map_err(NodeError::SudoersRejected)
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
    let allowed = match is_wanted {
        true => uids(&live.wanted.cache)?,
        false => Sudoers::new(),
    };
    let outcome = match is_wanted {
        true => rewrite(&allowed, live, report),
        false => remove(live, report),
    };
    if outcome.is_err() && live.writer().is_some() {
        // A visudo that objects may well mean that the file must not be touched.
        if !matches!(outcome, Err(NodeError::SudoersRejected(_))) {
            let _ = strike_out(&allowed);
        }
        name_those_left(&allowed, live.store, report);
    }
    outcome
}

fn remove(live: Live<'_>, report: &mut TargetReport) -> Result<(), NodeError> {
    if live.writer().is_some() {
        remove_if_there(Path::new(FILE)).map_err(failed("remove", FILE))?;
    }
    report.changes.push(format!("remove {FILE}"));
    Ok(())
}

fn rewrite(uids: &Sudoers, live: Live<'_>, report: &mut TargetReport) -> Result<(), NodeError> {
    let (file, rule) = (Path::new(FILE), rule(uids, live.store));
    let current = if_there(fs::read(file)).map_err(failed("read", file))?;
    if current.as_deref() == Some(rule.as_bytes()) && is_sealed() {
        return Ok(());
    }
    if live.writer().is_some() {
        let draft = Draft::write(file, rule.as_bytes(), MODE).map_err(failed("write", file))?;
        check(draft.path())?;
        draft.commit().map_err(failed("replace", file))?;
    }
    report.warnings.extend(late_ends(uids));
    let sudoers = counted(uids.len(), "sudoer");
    report.changes.push(format!("write {FILE}, with {sudoers}"));
    Ok(())
}

/// Whom a line of the rule is for.
fn uid_in(line: &[u8]) -> Option<u32> {
    let digits = line
        .strip_prefix(b"#")?
        .split(u8::is_ascii_whitespace)
        .next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// Blanks the lines of all others where they stand. That takes no free space, and no new file.
fn strike_out(allowed: &Sudoers) -> io::Result<()> {
    let mut rule = fs::read(FILE)?;
    for line in rule.split_mut(|&byte| byte == b'\n') {
        if uid_in(line).is_some_and(|uid| !allowed.contains_key(&uid)) {
            line.fill(b' ');
        }
    }
    let mut file = File::options().write(true).open(FILE)?;
    file.write_all(&rule).and_then(|()| file.sync_all())
}

fn name_those_left(allowed: &Sudoers, store: &Store, report: &mut TargetReport) {
    let rule = fs::read(FILE).unwrap_or_default();
    let listed = rule.split(|&byte| byte == b'\n').filter_map(uid_in);
    let left = BTreeSet::from_iter(listed.filter(|uid| !allowed.contains_key(uid)));
    let mut names = former_users::names(&left, store);
    for uid in left {
        let name = names.remove(&uid).unwrap_or_else(|| format!("uid {uid}"));
        let why =
            format!("{FILE} still gives them sudo. Mend that, or take out the line for #{uid}");
        report.not_revoked(&name, why);
    }
}

/// Whether its owner and mode are those that sudo asks for.
pub fn is_sealed() -> bool {
    fs::metadata(FILE).is_ok_and(|file| file.uid() == 0 && file.mode() & 0o7777 == MODE)
}
