//! The sudo rules in `doctor` and `explain`.

use std::error::Error;
use std::path::Path;

use sup_engine::{Checks, Live, Subject};
use sup_io::text::Printable;
use sup_model::findings::{Finding, summaries};
use sup_model::tables::Table;

use super::wanted;
use crate::settings::NodeSettings;
use crate::setup::{nsswitch, read};
use crate::sudo;
use crate::sudoers_file::OF_RULES as FILE;

/// It leaves out what the check of the source has `told`.
pub fn examine(settings: &NodeSettings, live: Live<'_>, told: &[Finding], checks: &mut Checks) {
    let summary = format_args!("{} is in force, and agrees with the cache", FILE.0);
    if settings.switches.sudo_rules || FILE.is_kept_by(live.store) {
        checks.check("sudo-rules", summary, |checks| {
            check(settings, live, told, checks)
        });
    }
}

fn check(
    settings: &NodeSettings,
    live: Live<'_>,
    told: &[Finding],
    checks: &mut Checks,
) -> Result<(), Box<dyn Error>> {
    let (file, run_sync) = (FILE.0, "Run `sup-builder sync`");
    if !settings.switches.sudo_rules {
        checks.problem(
            format_args!("[node] sudo_rules is off, but {file} is still in force"),
            run_sync,
        );
        return Ok(());
    }
    let wanted = wanted::rules(settings, live)?;
    if read(FILE.path())?.is_none() {
        checks.problem(
            format_args!("there is no {file}"),
            "Run `sup-builder setup`",
        );
    } else if !FILE.holds(&wanted.text)? {
        checks.problem(
            format_args!("{file} is not what the cache calls for"),
            run_sync,
        );
    }
    if live.wanted.tables().encoded(Table::SudoRules).is_empty() {
        let remedy = "Set [source] sudoers_base where the directory is read, and let the bind DN read it. FreeIPA's is ou=sudoers under the suffix";
        checks.warning(
            "[node] sudo_rules is on, but the source gives no sudoRole",
            remedy,
        );
    }
    (summaries(&wanted::untold(&wanted, told)).into_iter())
        .for_each(|(what, remedy)| checks.warning(what, remedy));
    sudo::check_reads(FILE.path(), checks)?;
    let services = read(Path::new(nsswitch::FILE))?.unwrap_or_default();
    if let Some(line) = nsswitch::Line::find(&services, "sudoers").filter(|_| !sudo::is_sudo_rs()) {
        let remedy = "Make its line `sudoers: files`";
        if line.place_of_files().is_none() {
            checks.problem("nsswitch.conf keeps sudo from reading its files", remedy);
        } else if line.asks_the_directory() {
            checks.warning(
                "nsswitch.conf has sudo ask the directory too, where a lock does not count",
                remedy,
            );
        }
    }
    Ok(())
}

pub fn explain(settings: &NodeSettings, subject: Subject<'_>, live: Live<'_>) -> Vec<String> {
    let (Subject::User(name), true) = (subject, settings.switches.sudo_rules) else {
        return Vec::new();
    };
    let Ok(Some(user)) = live.wanted.cache.users().by_name(name.as_bytes()) else {
        return Vec::new();
    };
    let wanted = match wanted::rules(settings, live) {
        Ok(wanted) => wanted,
        Err(error) => return vec![error.to_string()],
    };
    let own = wanted
        .lines
        .iter()
        .filter(|it| it.uids.contains(&user.uid()));
    let mut lines = Vec::from_iter(own.map(|it| {
        format!(
            "sudo rule \"{}\": {}",
            Printable(&it.rule),
            Printable(&it.text)
        )
    }));
    if lines.is_empty() {
        lines.push("no sudo rule of the directory holds for them here".into());
    }
    // The defaults are for everybody.
    let is_theirs = |rule| (wanted.reach.get(rule)).is_none_or(|it| it.contains(&user.uid()));
    let flaws = wanted.findings.iter().filter(|it| is_theirs(&it.name));
    lines.extend(flaws.map(ToString::to_string));
    lines
}
