//! The way in: sshd, PAM and sudo.

use std::collections::BTreeSet;
use std::path::Path;

use sup_cache::Record;
use sup_engine::Checks;
use sup_io::subprocess::Program;
use sup_io::text::{Printable, lossy};
use sup_model::checked::SshKey;
use sup_node::setup::sshd::{self, Effective, KEYS_COMMAND};
use sup_node::setup::{own_path, pam, read, sshd_config};
use sup_node::{KeyMethod, sudo, sudoers};

use super::host::{Failure, Host};
use super::nss::sample_user;

const RUN_SETUP: &str = "Run `sup-builder setup`";

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let switches = host.switches();
    if switches.ssh_keys.is_some() || sup_io::subprocess::find("sshd").is_some() {
        checks.check(
            "sshd",
            "its effective settings suit SUP's users",
            |checks| check_sshd(host, checks),
        );
    }
    if switches.homes {
        checks.check("homes", "PAM makes them at the first login", |checks| {
            check_homes(host, checks)
        });
    }
    if let Some((config, live)) = host.config.zip(host.live).filter(|_| host.is_root) {
        checks.check("node", "nothing is waiting to follow the cache", |checks| {
            config
                .settings
                .targets
                .apply_to_host(live)
                .iter()
                .for_each(|report| checks.dry_run(report));
            Ok(())
        });
    }
    if switches.sudo || sudoers::FILE.is_kept_by(host.store) {
        let summary = format_args!("{} is in force, and agrees with the cache", sudoers::FILE.0);
        checks.check("sudo", summary, |checks| check_sudo(host, checks));
    }
}

fn check_sshd(host: &Host<'_>, checks: &mut Checks) -> Result<(), Failure> {
    let all = match Effective::all() {
        Err(error) if host.is_root => {
            checks.problem(
                error,
                "Mend that. `sshd -t` with the same options reports it too",
            );
            return Ok(());
        }
        all => all?,
    };
    let earlier = checks.observations.len();
    (all.iter()).try_for_each(|effective| check_settings(effective, host, checks))?;
    // Most findings hold however sshd is started.
    let (mut found, mut seen) = (checks.observations.split_off(earlier), BTreeSet::new());
    found.retain(|it| seen.insert(it.message.clone()));
    checks.observations.append(&mut found);
    Ok(())
}

fn check_settings(
    effective: &Effective,
    host: &Host<'_>,
    checks: &mut Checks,
) -> Result<(), Failure> {
    let switches = host.switches();
    // No file can override an option.
    let remedy = |keyword: &str, in_a_file: &str| {
        let mut options = sshd_config::options(&effective.command_line);
        let option = options.find(|it| it.keyword == keyword);
        option.map_or(in_a_file.into(), |it| sshd::removal_of(&it))
    };
    if effective.value("usepam") != "yes" {
        let message =
            "UsePAM is off, so no home is made at a login, and an expiry holds a day late";
        let report = if switches.homes {
            Checks::problem
        } else {
            Checks::warning
        };
        report(checks, message, remedy("usepam", "Set `UsePAM yes`"));
    }
    for keyword in ["AllowUsers", "AllowGroups", "DenyUsers", "DenyGroups"] {
        let names = Vec::from_iter(effective.values(keyword));
        if !names.is_empty() {
            let message = format!(
                "{keyword} {} applies on top of [access]",
                Printable(&names.join(" "))
            );
            checks.warning(message, "Make sure that it lets in those who have a grant");
        }
    }
    if switches.ssh_keys.is_some() && effective.value("pubkeyauthentication") != "yes" {
        let remedy = remedy("pubkeyauthentication", "Set `PubkeyAuthentication yes`");
        checks.problem("sshd takes no keys", remedy);
    }
    if !effective.reads_homes()
        && (switches.home_key_pair || switches.ssh_keys == Some(KeyMethod::File))
    {
        let remedy = remedy(
            "authorizedkeysfile",
            "Add `.ssh/authorized_keys` to AuthorizedKeysFile",
        );
        checks.problem("sshd does not read the key files that SUP writes", remedy);
    }
    if effective.asks_sup() || switches.ssh_keys == Some(KeyMethod::Command) {
        check_keys_command(effective, host, checks)?;
    }
    Ok(())
}

fn check_keys_command(
    effective: &Effective,
    host: &Host<'_>,
    checks: &mut Checks,
) -> Result<(), Failure> {
    let directives = sshd_config::directives(&effective.command_line)?;
    let command = effective.value(KEYS_COMMAND);
    let Some(program) = sshd::program_asking_sup(command) else {
        let obstacle = effective.obstacle()?;
        let remedy = obstacle.map_or(RUN_SETUP.into(), |it| format!("{}. {RUN_SETUP}", it.1));
        checks.problem(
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
        checks.warning(message, "Remove the one that you do not want");
    }
    if let Some(fault) = own_path::fault(program) {
        let message = format!("sshd will not run {}, since {fault}", program.display());
        checks.problem(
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
        checks.problem(message, "Add that account to /etc/passwd");
    }
    if let Some((cache, user)) = host.cache.and_then(|it| Some((it, sample_user(it)?))) {
        let name = lossy(user.name());
        // As sshd runs it.
        let keys = Program::new(program)?
            .args(["keys", &name])
            .env("SUP_DIR", "")
            .output()?;
        let now = sup_engine::now().second();
        let expected = cache.keys(&user)?.filter_map(|key| SshKey::as_of(key, now));
        if !keys.lines().map(str::as_bytes).eq(expected) {
            let message = format!(
                "`{} keys {name}` does not print what this cache has",
                program.display()
            );
            checks.problem(
                message,
                "Keep the cache in /var/lib/sup, since sshd passes no SUP_DIR on",
            );
        }
    }
    Ok(())
}

fn check_homes(host: &Host<'_>, checks: &mut Checks) -> Result<(), Failure> {
    let stacks = pam::stacks();
    if stacks.is_empty() {
        checks.problem("/etc/pam.d has no session stack that SUP knows", RUN_SETUP);
    }
    for file in stacks {
        let (stack, file) = (read(&file)?.unwrap_or_default(), file.display());
        match pam::home_maker(&stack) {
            None => checks.problem(format_args!("{file} makes no homes"), RUN_SETUP),
            Some(line) if !pam::is_private(line) => {
                let message = format!("the homes that {file} makes may be open to others");
                checks.warning(message, "Give its pam_mkhomedir line umask=0077");
            }
            Some(_) => {}
        }
        if host.switches().home_key_pair && !pam::makes_key_pairs(&stack) {
            checks.problem(format_args!("{file} makes no key pairs"), RUN_SETUP);
        }
    }
    Ok(())
}

fn check_sudo(host: &Host<'_>, checks: &mut Checks) -> Result<(), Failure> {
    let (file, run_sync) = (sudoers::FILE.0, "Run `sup-builder sync`");
    if read(Path::new(file))?.is_none() {
        checks.problem(format_args!("there is no {file}"), RUN_SETUP);
        return Ok(());
    }
    let uids = host.cache.map(sudoers::uids).transpose()?;
    let rule = uids.map(|it| sudoers::rule(&it, host.store));
    if host.config.is_some() && !host.switches().sudo {
        checks.problem(
            format_args!("[node] sudo is off, but {file} is still in force"),
            run_sync,
        );
    } else if let Some(rule) = &rule
        && !sudoers::FILE.holds(&rule.text)?
    {
        checks.problem(
            format_args!("{file} is not what the cache calls for"),
            run_sync,
        );
    }
    for (gap, remedy) in rule.into_iter().flat_map(|it| it.gaps) {
        checks.warning(gap, remedy);
    }
    Ok(sudo::check_reads(sudoers::FILE.path(), checks)?)
}
