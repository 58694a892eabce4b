//! `ssh_keys`: sshd asks `sup-builder keys`.

use std::fs;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Signal, pidfd_send_signal};
use sup_io::atomic_file::make_dir;
use sup_io::subprocess::{Program, ProgramError};
use sup_io::text::Printable;

use super::edits::Edits;
use super::own_path;
use super::programs::require;
use super::sshd_config::{self, Directive, MAIN_FILE};
use crate::block::Side;
use crate::error::{NodeError, failed};

const DROP_IN: &str = "/etc/ssh/sshd_config.d/50-sup.conf";
pub(super) const FILES: [&str; 2] = [DROP_IN, MAIN_FILE];
pub const KEYS_COMMAND: &str = "authorizedkeyscommand";
const KEYS_USER: &str = "authorizedkeyscommanduser";

/// What `sshd -T` prints.
pub struct Effective(String);

impl Effective {
    pub fn read() -> Result<Self, ProgramError> {
        sshd(&["-T"]).map(Self)
    }

    /// With the `Match` blocks for that user, and none for a particular client.
    pub fn for_user(name: &str) -> Result<Self, ProgramError> {
        let connection = format!("user={name},host=invalid,addr=0.0.0.0,laddr=0.0.0.0,lport=22");
        sshd(&["-T", "-C", &connection]).map(Self)
    }

    pub fn asks_sup(&self) -> bool {
        program_asking_sup(self.value(KEYS_COMMAND)).is_some()
    }

    /// Whether it reads the key files that SUP writes.
    pub fn reads_homes(&self) -> bool {
        let mut files = self.value("authorizedkeysfile").split(' ');
        files.any(|file| file.trim_start_matches("%h/") == ".ssh/authorized_keys")
    }

    /// From OpenSSH 10.4 on, keywords are printed with capitals.
    pub fn values(&self, keyword: &str) -> impl Iterator<Item = &str> {
        let settings = self.0.lines().filter_map(|line| line.split_once(' '));
        settings
            .filter_map(move |(name, value)| name.eq_ignore_ascii_case(keyword).then_some(value))
    }

    pub fn value(&self, keyword: &str) -> &str {
        self.values(keyword).next().unwrap_or("none")
    }

    /// The account that is to run the keys command, if there is no such account.
    pub fn missing_runner(&self) -> Option<&str> {
        let runner = Some(self.value(KEYS_USER)).filter(|runner| *runner != "%u")?;
        let getent = Program::new("getent").ok()?.args(["passwd", "--", runner]);
        getent.output().is_err().then_some(runner)
    }
}

/// The program, if this is a command line that asks SUP.
pub fn program_asking_sup(command: &str) -> Option<&Path> {
    match Vec::from_iter(command.split_ascii_whitespace())[..] {
        [program, "keys", "%u"] => {
            Some(Path::new(program)).filter(|it| it.ends_with("sup-builder"))
        }
        _ => None,
    }
}

fn wanted_lines() -> Result<[String; 2], NodeError> {
    Ok([
        format!("AuthorizedKeysCommand {} keys %u", own_path::find()?),
        "AuthorizedKeysCommandUser nobody".into(),
    ])
}

/// The settings of `AuthorizedKeysCommand` that are not SUP's, `none` among them.
pub fn rivals(directives: &[Directive]) -> impl Iterator<Item = &Directive> {
    (directives.iter())
        .filter(|it| it.keyword == KEYS_COMMAND && program_asking_sup(&it.value).is_none())
}

pub(super) fn plan(is_on: bool, edits: &mut Edits) -> Result<(), NodeError> {
    let (mut lines, mut chosen) = (String::new(), None);
    if is_on {
        require("ssh_keys", "sshd", "the OpenSSH server")?;
        let directives = sshd_config::directives()?;
        for rival in rivals(&directives) {
            let command = Printable(&rival.value);
            if rival.is_in_match {
                let advice = format!(
                    "Where the Match before {rival} applies, sshd asks {command} and not SUP."
                );
                edits.advice.push(advice);
            } else if !rival.value.eq_ignore_ascii_case("none") {
                return Err(NodeError::OtherKeysCommand(
                    rival.to_string(),
                    command.to_string(),
                ));
            }
        }
        lines = wanted_lines()?.join("\n") + "\n";
        // Red Hat 8 and Debian 10 read no drop-ins.
        let reads_drop_in = directives.iter().any(|it| it.includes(DROP_IN));
        chosen = Some(if reads_drop_in { DROP_IN } else { MAIN_FILE });
    }
    FILES.into_iter().try_for_each(|file| {
        let lines = if chosen == Some(file) { &lines } else { "" };
        // On top, since the first value wins and a Match lasts to the end.
        edits.want_block(Path::new(file), lines, Side::Top)
    })
}

/// Tries the settings on top of the present ones, with no file changed.
pub(super) fn check_beforehand() -> Result<(), NodeError> {
    let [command, user] = wanted_lines()?;
    let checked = sshd(&["-t", "-o", &command, "-o", &user]);
    checked.map(drop).map_err(NodeError::SshdRejects)
}

pub(super) fn check_in_effect() -> Result<(), NodeError> {
    sshd(&["-t"]).map_err(NodeError::SshdRejects)?;
    let effective = Effective::read().map_err(NodeError::SshdRejects)?;
    let command = effective.value(KEYS_COMMAND);
    let directives = sshd_config::directives()?;
    if program_asking_sup(command).is_some() {
        let Some(runner) = effective.missing_runner() else {
            return Ok(());
        };
        let mut settings = directives.iter().filter(|it| it.keyword == KEYS_USER);
        let place = settings
            .next()
            .map_or("its configuration".into(), ToString::to_string);
        let cause = format!(
            "{place} has it run as {}, who does not exist",
            Printable(runner)
        );
        return Err(NodeError::KeysCommandIgnored(cause));
    }
    let place = rivals(&directives)
        .next()
        .map_or("its configuration".into(), ToString::to_string);
    let cause = format!("{place} sets AuthorizedKeysCommand {}", Printable(command));
    Err(NodeError::KeysCommandIgnored(cause))
}

fn sshd(arguments: &[&str]) -> Result<String, ProgramError> {
    const DEBIANS_FOLDER: &str = "/run/sshd";
    let run = || Program::new("sshd")?.args(arguments).output();
    match run() {
        // Its unit makes that folder, so it is missing while sshd is not running.
        Err(ProgramError::Failed(_, complaint))
            if complaint.contains(DEBIANS_FOLDER)
                && make_dir(Path::new(DEBIANS_FOLDER), 0o755).is_ok() =>
        {
            run()
        }
        outcome => outcome,
    }
}

/// Open sessions go on. Does nothing if sshd is not running.
pub(super) fn reload() -> Result<(), NodeError> {
    if Path::new("/run/systemd/system").exists() {
        for unit in ["ssh.service", "sshd.service"] {
            let systemctl = |verb| {
                Program::new("systemctl")?
                    .args([verb, "--quiet", unit])
                    .output()
            };
            if systemctl("is-active").is_ok() {
                return Ok(systemctl("reload").map(drop)?);
            }
        }
    }
    // One that is given a configuration that it rejects would exit.
    let effective = match Effective::read() {
        Err(ProgramError::Missing(_)) => return Ok(()),
        effective => effective?,
    };
    let pid = fs::read_to_string(effective.value("pidfile")).unwrap_or_default();
    let Ok(pid) = pid.trim().parse::<u32>() else {
        return Ok(());
    };
    let folder = format!("/proc/{pid}");
    let process = rustix::fs::open(&folder, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
    // The file may be stale, and the pid another's.
    let is_sshd = fs::read(format!("{folder}/comm")).is_ok_and(|name| name == b"sshd\n");
    match process {
        Ok(process) if is_sshd => pidfd_send_signal(process, Signal::HUP)
            .map_err(|cause| failed("signal", folder)(cause.into())),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_read_in_any_case_and_values_keep_theirs() {
        let printed = "AuthorizedKeysCommandUser Keys\nAuthorizedKeysCommand /Opt/sup-builder keys %u\nusepam yes\n";
        let effective = Effective(printed.into());
        assert_eq!(effective.value(KEYS_COMMAND), "/Opt/sup-builder keys %u");
        assert_eq!(effective.value(KEYS_USER), "Keys");
        assert_eq!(effective.value("usepam"), "yes");
    }
}
