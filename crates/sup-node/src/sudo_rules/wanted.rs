//! The rules as this host's own sudo can take them. One line that its visudo rejects would cost the
//! whole file, so it is asked about each part.

use std::cell::RefCell;
use std::collections::BTreeSet;

use sup_engine::Live;
use sup_io::subprocess::find;
use sup_model::findings::Finding;
use sup_model::tables::sudo_rules::SudoRule;
use sup_policy::sudo_rules::{Host, Local, Written, write};

use crate::error::NodeError;
use crate::settings::NodeSettings;
use crate::sudoers_file::{OF_RULES as FILE, passes};
use crate::{sudo, sudoers_file};

/// sudo reads it all at each call.
const MOST_BYTES: usize = 64 << 20;

pub fn rules(settings: &NodeSettings, live: Live<'_>) -> Result<Written, NodeError> {
    let unreadable = |why: String| NodeError::RulesUnknown(why);
    let (cache, rows) = (&live.wanted.cache, live.wanted.tables().rows());
    let rows: Vec<SudoRule> =
        rows.map_err(|it| unreadable(format!("the cache is damaged: {it}")))?;
    let accounts = sup_engine::local_accounts().map_err(|it| unreadable(it.to_string()))?;
    let local = Local {
        accounts: &accounts,
        shared: &settings.share_local,
    };
    let (name, system) = (sup_io::host::name(), rustix::system::uname());
    let domain = system.domainname().to_str().ok();
    let (is_sudo_rs, now) = (sudo::is_sudo_rs(), sup_engine::now().second());
    let has_group = |name: &str| matches!(cache.groups().by_name(name.as_bytes()), Ok(Some(_)));
    let (mut tried, mut rejected) = (BTreeSet::new(), BTreeSet::new());
    loop {
        let asked = RefCell::new(BTreeSet::new());
        let host = Host {
            name: &name,
            nis_domain: domain.filter(|it| !["", "(none)"].contains(it)),
            is_sudo_rs,
            has_sudo_rs: find("sudo-rs").is_some(),
            now,
            accepts: &|line| {
                asked.borrow_mut().insert(format!("{line}\n"));
                !rejected.contains(&format!("{line}\n"))
            },
            has_group: &has_group,
        };
        let mut written = write(&rows, cache, local, &host)?;
        if written.text.len() > MOST_BYTES {
            let most = MOST_BYTES >> 20;
            return Err(unreadable(format!(
                "they take more than {most} MiB. Narrow [source] sudoers_base"
            )));
        }
        written
            .text
            .insert_str(0, &sudoers_file::heading(live.store));
        let new = Vec::from_iter(
            asked
                .take()
                .into_iter()
                .filter(|it| tried.insert(it.clone())),
        );
        // A visudo that takes nothing at all says nothing about the rules.
        if FILE.holds(&written.text).unwrap_or(false) || passes(&new) || !passes(&[]) {
            return Ok(written);
        }
        find_rejected(&new, &mut rejected);
    }
}

/// The findings that are this host's own. The read of the source has `told` those that hold anywhere.
pub fn untold(wanted: &Written, told: &[Finding]) -> Vec<Finding> {
    let told = BTreeSet::from_iter(told.iter().map(|it| (&it.name, &it.problem)));
    let is_new = |it: &&Finding| !told.contains(&(&it.name, &it.problem));
    wanted.findings.iter().filter(is_new).cloned().collect()
}

/// Some of `lines` are known to be.
fn find_rejected(lines: &[String], rejected: &mut BTreeSet<String>) {
    if lines.len() <= 1 {
        return rejected.extend(lines.iter().cloned());
    }
    for half in lines
        .chunks(lines.len().div_ceil(2))
        .filter(|it| !passes(it))
    {
        find_rejected(half, rejected);
    }
}
