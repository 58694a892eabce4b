//! The sudoers rule. It lists uids: a process keeps its groups for life, so a rule for a group
//! would go on holding in a session that was open when the grant was taken back.

use std::collections::BTreeMap;
use std::fs;

use jiff::Timestamp;
use sup_cache::{Cache, Grant};
use sup_engine::{Live, TargetReport};
use sup_io::text::counted;
use sup_store::Store;

use crate::error::{NodeError, SUDOERS_FILE};
use crate::sudo;
use crate::sudoers_file::{SudoersFile, heading, name_those_left};

pub const FILE: SudoersFile = SudoersFile(SUDOERS_FILE);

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

pub struct Rule {
    pub text: String,
    /// What the admin must know if it cannot say when a grant ends.
    pub late_ends: Option<String>,
}

pub fn rule(uids: &Sudoers, store: &Store) -> Rule {
    let timed = uids.values().flatten().count();
    // One limit would make sudo-rs reject the whole file, and nobody could be taken out of it.
    let lacks_limits = timed > 0 && sudo::is_sudo_rs();
    let lines = uids.iter().map(|(uid, end)| {
        // sudo allows the very second that is named.
        let last = end
            .filter(|_| !lacks_limits)
            .map(|end| Timestamp::from_second(end - 1).unwrap_or_default());
        let limit = last.map(|it| it.strftime("NOTAFTER=%Y%m%d%H%M%SZ ").to_string());
        format!(
            "#{uid} ALL=(ALL:ALL) {}NOPASSWD: ALL\n",
            limit.unwrap_or_default()
        )
    });
    Rule {
        text: heading(store) + &String::from_iter(lines),
        late_ends: lacks_limits.then(|| {
            let grants = counted(timed, "grant");
            format!("sudo-rs knows no time limits, so the sudo of {grants} lasts until the first sync after the end")
        }),
    }
}

/// Switching `sudo` off takes the rule away at once, without waiting for `setup`.
pub(super) fn follow(
    is_wanted: bool,
    is_set_up: bool,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), NodeError> {
    if !(is_wanted && is_set_up || FILE.is_kept_by(live.store)) {
        return Ok(());
    }
    let allowed = match is_wanted {
        true => uids(&live.wanted.cache)?,
        false => Sudoers::new(),
    };
    let outcome = match is_wanted {
        true => rewrite(&allowed, live, report),
        false => FILE.remove(live, report),
    };
    if outcome.is_err() && live.writer().is_some() {
        // A visudo that objects may well mean that the file must not be touched.
        if !matches!(outcome, Err(NodeError::SudoersRejected(_))) {
            let _ = FILE.edit_in_place(|rule| strike_out(rule, &allowed));
        }
        report_those_left(&allowed, live.store, report);
    }
    outcome
}

fn rewrite(uids: &Sudoers, live: Live<'_>, report: &mut TargetReport) -> Result<(), NodeError> {
    let rule = rule(uids, live.store);
    if FILE.replace(&rule.text, NodeError::SudoersRejected, live)? {
        report.warnings.extend(rule.late_ends);
        let sudoers = counted(uids.len(), "sudoer");
        report
            .changes
            .push(format!("write {SUDOERS_FILE}, with {sudoers}"));
    }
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

/// Blanks the lines of all others.
fn strike_out(rule: &mut [u8], allowed: &Sudoers) {
    for line in rule.split_mut(|&byte| byte == b'\n') {
        if uid_in(line).is_some_and(|uid| !allowed.contains_key(&uid)) {
            line.fill(b' ');
        }
    }
}

fn report_those_left(allowed: &Sudoers, store: &Store, report: &mut TargetReport) {
    let rule = fs::read(SUDOERS_FILE).unwrap_or_default();
    let listed = rule.split(|&byte| byte == b'\n').filter_map(uid_in);
    let left = listed.filter(|uid| !allowed.contains_key(uid)).collect();
    let why = |uid| {
        format!("{SUDOERS_FILE} still gives them sudo. Mend that, or take out the line for #{uid}")
    };
    name_those_left(left, why, store, report);
}
