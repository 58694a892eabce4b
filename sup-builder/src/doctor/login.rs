//! The way in: sshd, PAM and sudo.

use std::path::Path;

use super::nss::sample_user;
use super::{Chart, Failure, Patient};
use crate::node::setup::sshd::{self, Effective, KEYS_COMMAND};
use crate::node::setup::{own_path, pam, read, sshd_config};
use crate::node::{self, KeyMethod, sudoers};
use crate::program::{self, Program};
use crate::text::{Printable, lossy};
use sup_cache::Record;

const RUN_SETUP: &str = "Run `sup-builder setup`";

pub fn examine(patient: &Patient<'_>, chart: &mut Chart) {
    let switches = patient.switches();
    if switches.ssh_keys.is_some() || program::find("sshd").is_some() {
        chart.check("sshd", "its effective settings suit SUP's users", |chart| {
            check_sshd(patient, chart)
        });
    }
    if switches.homes {
        chart.check("homes", "PAM makes them at the first login", |chart| {
            check_homes(patient, chart)
        });
    }
    if let Some((config, job)) = patient.config.zip(patient.job).filter(|_| patient.is_root) {
        chart.check("node", "nothing is waiting to follow the cache", |chart| {
            node::follow(&config.node, job)
                .iter()
                .for_each(|report| chart.dry_run(report));
            Ok(())
        });
    }
    if switches.sudo || sudoers::is_kept_by(patient.store) {
        let summary = format_args!("{} is in force, and agrees with the cache", sudoers::FILE);
        chart.check("sudo", summary, |chart| check_sudo(patient, chart));
    }
}

fn check_sshd(patient: &Patient<'_>, chart: &mut Chart) -> Result<(), Failure> {
    let effective = match Effective::read() {
        Err(error) if patient.is_root => {
            chart.problem(error, "Mend what `sshd -t` reports");
            return Ok(());
        }
        effective => effective?,
    };
    let switches = patient.switches();
    if effective.value("usepam") != "yes" {
        let message =
            "UsePAM is off, so no home is made at a login, and an expiry holds a day late";
        let report = if switches.homes {
            Chart::problem
        } else {
            Chart::warning
        };
        report(chart, message, "Set `UsePAM yes`");
    }
    for keyword in ["AllowUsers", "AllowGroups", "DenyUsers", "DenyGroups"] {
        let names = Vec::from_iter(
            effective
                .values(&keyword.to_ascii_lowercase())
                .map(String::from),
        );
        if !names.is_empty() {
            let message = format!(
                "{keyword} {} applies on top of [access]",
                Printable(&names.join(" "))
            );
            chart.warning(message, "Make sure that it lets in those who have a grant");
        }
    }
    if switches.ssh_keys.is_some() && effective.value("pubkeyauthentication") != "yes" {
        chart.problem("sshd takes no keys", "Set `PubkeyAuthentication yes`");
    }
    let mut key_files = effective.value("authorizedkeysfile").split(' ');
    let reads_homes =
        key_files.any(|file| file.trim_start_matches("%h/") == ".ssh/authorized_keys");
    if !reads_homes && (switches.home_key_pair || switches.ssh_keys == Some(KeyMethod::File)) {
        let remedy = "Add `.ssh/authorized_keys` to AuthorizedKeysFile";
        chart.problem("sshd does not read the key files that SUP writes", remedy);
    }
    let asks_sup = sshd::program_asking_sup(effective.value(KEYS_COMMAND)).is_some();
    if asks_sup || switches.ssh_keys == Some(KeyMethod::Command) {
        check_keys_command(&effective, patient, chart)?;
    }
    Ok(())
}

fn check_keys_command(
    effective: &Effective,
    patient: &Patient<'_>,
    chart: &mut Chart,
) -> Result<(), Failure> {
    let directives = sshd_config::directives()?;
    let command = effective.value(KEYS_COMMAND);
    let Some(program) = sshd::program_asking_sup(command) else {
        let rival = sshd::rivals(&directives).find(|it| !it.is_in_match);
        let remedy = rival.map_or(RUN_SETUP.into(), |it| {
            format!("Remove the setting at {it}. {RUN_SETUP}")
        });
        chart.problem(
            format_args!(
                "AuthorizedKeysCommand is {}, so SUP's keys are not used",
                Printable(command)
            ),
            remedy,
        );
        return Ok(());
    };
    for rival in sshd::rivals(&directives).filter(|it| it.is_in_match || it.value != "none") {
        let message =
            format!("{rival} sets another AuthorizedKeysCommand, and sshd takes only one");
        chart.warning(message, "Remove the one that you do not want");
    }
    if let Some(fault) = own_path::fault(program) {
        let message = format!("sshd will not run {}, since {fault}", program.display());
        chart.problem(
            message,
            "Mend that, or install sup-builder in /usr/bin and run `sup-builder setup`",
        );
        return Ok(());
    }
    if let Some(runner) = effective.missing_runner() {
        let message = format!(
            "AuthorizedKeysCommandUser {} does not exist",
            Printable(runner)
        );
        chart.problem(message, "Add that account to /etc/passwd");
    }
    if let Some((cache, user)) = patient.cache.and_then(|it| Some((it, sample_user(it)?))) {
        let name = lossy(user.name());
        // As sshd runs it.
        let keys = Program::new(program)?
            .args(["keys", &name])
            .env("SUP_DIR", "")
            .output()?;
        if !keys.lines().map(str::as_bytes).eq(cache.keys(&user)?) {
            let message = format!(
                "`{} keys {name}` does not print what this cache has",
                program.display()
            );
            chart.problem(
                message,
                "Keep the cache in /var/lib/sup, since sshd passes no SUP_DIR on",
            );
        }
    }
    Ok(())
}

fn check_homes(patient: &Patient<'_>, chart: &mut Chart) -> Result<(), Failure> {
    let stacks = pam::stacks();
    if stacks.is_empty() {
        chart.problem("/etc/pam.d has no session stack that SUP knows", RUN_SETUP);
    }
    for file in stacks {
        let (stack, file) = (read(&file)?.unwrap_or_default(), file.display());
        match pam::home_maker(&stack) {
            None => chart.problem(format_args!("{file} makes no homes"), RUN_SETUP),
            Some(line) if !pam::is_private(line) => {
                let message = format!("the homes that {file} makes may be open to others");
                chart.warning(message, "Give its pam_mkhomedir line umask=0077");
            }
            Some(_) => {}
        }
        if patient.switches().home_key_pair && !pam::makes_key_pairs(&stack) {
            chart.problem(format_args!("{file} makes no key pairs"), RUN_SETUP);
        }
    }
    Ok(())
}

fn check_sudo(patient: &Patient<'_>, chart: &mut Chart) -> Result<(), Failure> {
    let (file, run_sync) = (sudoers::FILE, "Run `sup-builder sync`");
    let Some(rule) = read(Path::new(file))? else {
        chart.problem(format_args!("there is no {file}"), RUN_SETUP);
        return Ok(());
    };
    if patient.config.is_some() && !patient.switches().sudo {
        chart.problem(
            format_args!("[node] sudo is off, but {file} is still in force"),
            run_sync,
        );
    } else if let Some(cache) = patient.cache
        && (rule != sudoers::rule(&sudoers::uids(cache)?, patient.store) || !sudoers::is_sealed())
    {
        chart.problem(
            format_args!("{file} is not what the cache calls for"),
            run_sync,
        );
    }
    if !sudoers::is_included()? {
        let remedy = "Add `@includedir /etc/sudoers.d` with visudo";
        chart.problem("/etc/sudoers does not read /etc/sudoers.d", remedy);
    }
    if let Err(error) = Program::new("visudo")?.args(["-c"]).output() {
        chart.warning(error, "Mend what `visudo -c` reports");
    }
    Ok(())
}
