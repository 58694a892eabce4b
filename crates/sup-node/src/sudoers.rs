//! The sudoers rule. It lists uids: a process keeps its groups for life, so a rule for a group
//! would go on holding in a session that was open when the grant was taken back.

use std::collections::BTreeMap;
use std::fs;

use jiff::Timestamp;
use sup_cache::{Cache, Grant, Record};
use sup_engine::{Live, TargetReport};
use sup_io::text::{Printable, counted, lossy};
use sup_policy::sudo_rules::{TEN_DIGITS, is_plain_name};
use sup_store::Store;

use crate::error::{NodeError, SUDOERS_FILE};
use crate::sudo;
use crate::sudoers_file::{SudoersFile, heading, name_those_left, passes};

pub const FILE: SudoersFile = SudoersFile(SUDOERS_FILE);

/// It ends a line that begins with a name.
const UID_MARK: &str = " # uid ";

pub struct Sudoer {
    name: String,
    /// Of a grant for a time.
    end: Option<i64>,
}

/// By uid.
pub type Sudoers = BTreeMap<u32, Sudoer>;

pub fn uids(cache: &Cache<'_>) -> Result<Sudoers, sup_cache::Error> {
    let (now, mut uids) = (sup_engine::now().second(), Sudoers::new());
    for user in cache.users().iter() {
        let (user, account) = user.and_then(|user| Ok((user, cache.account(&user)?)))?;
        if account.grant >= Grant::Sudo && cache.is_active(&user, now)? {
            let (name, end) = (lossy(user.name()).into_owned(), cache.sudo_end(&user));
            uids.insert(user.uid(), Sudoer { name, end });
        }
    }
    uids.retain(|_, it| it.end.is_none_or(|end| now < end));
    Ok(uids)
}

pub struct Rule {
    pub text: String,
    /// What it cannot say to this host's sudo, each with a remedy.
    pub gaps: Vec<(String, &'static str)>,
}

pub fn rule(uids: &Sudoers, store: &Store) -> Rule {
    let (mut text, mut gaps) = (heading(store), Vec::new());
    let timed = uids.values().filter(|it| it.end.is_some()).count();
    // One limit would make sudo-rs reject the whole file, and nobody could be taken out of it.
    let lacks_limits = timed > 0 && sudo::is_sudo_rs();
    if lacks_limits {
        let grants = counted(timed, "grant");
        gaps.push((
            format!("sudo-rs knows no time limits, so the sudo of {grants} lasts until the first sync after the end"),
            "Run `sync --watch`, which syncs as soon as a grant ends",
        ));
    }
    // At the start of a line, it would pass for a comment.
    let lacks_long_uids = uids.range(TEN_DIGITS..).next().is_some()
        && sudo::is_sudo_rs()
        && !passes(&[format!("root, #{TEN_DIGITS} ALL = ALL\n")]);
    for (&uid, Sudoer { name, end }) in uids {
        // sudo allows the very second that is named.
        let last = end
            .filter(|_| !lacks_limits)
            .map(|end| Timestamp::from_second(end - 1).unwrap_or_default());
        let limit = last.map(|it| it.strftime("NOTAFTER=%Y%m%d%H%M%SZ ").to_string());
        let rights = format!("ALL=(ALL:ALL) {}NOPASSWD: ALL", limit.unwrap_or_default());
        if uid < TEN_DIGITS || !lacks_long_uids {
            text += &format!("#{uid} {rights}\n");
        } else if is_plain_name(name) {
            text += &format!("{name} {rights}{UID_MARK}{uid}\n");
        } else {
            let name = Printable(name);
            gaps.push((
                format!("{name} gets no sudo: this sudo-rs reads neither that name nor a uid of ten digits"),
                "Install a newer sudo-rs, or the original sudo",
            ));
        }
    }
    Rule { text, gaps }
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
        report.warnings.extend(rule.gaps.into_iter().map(|it| it.0));
        let sudoers = counted(uids.len(), "sudoer");
        report
            .changes
            .push(format!("write {SUDOERS_FILE}, with {sudoers}"));
    }
    Ok(())
}

/// Whom a line of the rule is for.
fn uid_in(line: &[u8]) -> Option<u32> {
    let line = lossy(line);
    let rest = (line.strip_prefix('#')).or_else(|| Some(line.split_once(UID_MARK)?.1))?;
    rest.split([' ', '\t']).next()?.parse().ok()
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
