//! `ssh_keys`: sshd asks `sup-builder keys`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rustix::process::Signal;
use sup_io::atomic_file::make_dir;
use sup_io::subprocess::{Program, ProgramError};
use sup_io::text::Printable;

use super::edits::Edits;
use super::own_path;
use super::programs::require;
use super::sshd_command_line::{CommandLine, MAIN_FILE, default_file};
use super::sshd_config::{self, Directive};
use crate::block::Side;
use crate::error::{NodeError, failed};
use crate::process::Process;
use crate::systemctl;

const DROP_IN: &str = "/etc/ssh/sshd_config.d/50-sup.conf";
pub(super) const FILES: [&str; 2] = [DROP_IN, MAIN_FILE];
pub const KEYS_COMMAND: &str = "authorizedkeyscommand";
const KEYS_USER: &str = "authorizedkeyscommanduser";

/// What `sshd -T` prints.
pub struct Effective {
    pub command_line: CommandLine,
    printed: String,
}

impl Effective {
    /// One for each way in which sshd is started.
    pub fn all() -> Result<Vec<Self>, ProgramError> {
        Self::each(&["-T"])
    }

    /// With the `Match` blocks for that user, and none for a particular client.
    pub fn for_user(name: &str) -> Result<Vec<Self>, ProgramError> {
        let connection = format!("user={name},host=invalid,addr=0.0.0.0,laddr=0.0.0.0,lport=22");
        Self::each(&["-T", "-C", &connection])
    }

    fn each(arguments: &[&str]) -> Result<Vec<Self>, ProgramError> {
        let ask = |command_line| {
            Ok(Self {
                printed: sshd(arguments, &command_line)?,
                command_line,
            })
        };
        CommandLine::all().into_iter().map(ask).collect()
    }

    /// Why it does not ask SUP, and what to do about that. `None` if no setting is in the way.
    pub fn obstacle(&self) -> Result<Option<(String, String)>, NodeError> {
        let directives = sshd_config::directives(&self.command_line)?;
        if let Some(rival) = rivals(&directives).find(|it| !it.is_in_match) {
            let cause = format!(
                "{rival} sets AuthorizedKeysCommand {}",
                Printable(&rival.value)
            );
            return Ok(Some((cause, removal_of(rival))));
        }
        let Some(file) = self.command_line.other_file() else {
            return Ok(None);
        };
        let (name, [command, user]) = (Printable(&file.text), wanted_lines()?);
        Ok(Some((
            format!("its command line ({}) has it read {name}", file.origin),
            format!("Put `{command}` and `{user}` at the top of {name}, and reload sshd"),
        )))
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
        let settings = self.printed.lines().filter_map(|line| line.split_once(' '));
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

/// Whether `-o` puts another keys command in the place of SUP's. Anybody may ask, though root may see more.
pub fn is_displaced() -> bool {
    let asks_sup = |it: &Directive| program_asking_sup(&it.value).is_some();
    CommandLine::all().iter().any(|command_line| {
        let directives = sshd_config::directives(command_line).unwrap_or_default();
        let mut commands = directives.iter().filter(|it| it.keyword == KEYS_COMMAND);
        (commands.next()).is_some_and(|it| it.is_on_command_line && !asks_sup(it))
            && commands.any(asks_sup)
    })
}

/// As a remedy.
pub fn removal_of(setting: &Directive) -> String {
    match setting.is_on_command_line {
        true => format!(
            "Take that option off {setting}, run `systemctl daemon-reload` if it is in a unit, and restart sshd"
        ),
        false => format!("Remove the setting at {setting}"),
    }
}

pub(super) fn plan(is_on: bool, edits: &mut Edits) -> Result<(), NodeError> {
    let (mut lines, mut chosen) = (String::new(), None);
    if is_on {
        require("ssh_keys", "sshd", "the OpenSSH server")?;
        let mut directives = Vec::new();
        for command_line in CommandLine::all() {
            directives.extend(sshd_config::directives(&command_line)?);
        }
        for rival in rivals(&directives) {
            let command = Printable(&rival.value).to_string();
            if rival.is_in_match {
                let advice = format!(
                    "Where the Match before {rival} applies, sshd asks {command} and not SUP."
                );
                if !edits.advice.contains(&advice) {
                    edits.advice.push(advice);
                }
            } else if rival.is_on_command_line || !rival.value.eq_ignore_ascii_case("none") {
                let remedy = match rival.is_on_command_line {
                    true => {
                        "Take that option out and restart sshd (after `systemctl daemon-reload`)"
                    }
                    false => "Remove that",
                };
                return Err(NodeError::OtherKeysCommand(
                    rival.to_string(),
                    command,
                    remedy,
                ));
            }
        }
        lines = wanted_lines()?.join("\n") + "\n";
        // Red Hat 8 and Debian 10 read no drop-ins.
        let reads_drop_in = directives.iter().any(|it| it.includes(DROP_IN));
        if !reads_drop_in && default_file() != Path::new(MAIN_FILE) {
            return Err(NodeError::VendorsFile(default_file().into(), MAIN_FILE));
        }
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
    let checked = Effective::each(&["-t", "-o", &command, "-o", &user]);
    checked.map(drop).map_err(NodeError::SshdRejects)
}

pub(super) fn check_in_effect() -> Result<(), NodeError> {
    for effective in Effective::all().map_err(NodeError::SshdRejects)? {
        let (cause, remedy) = if !effective.asks_sup() {
            let command = Printable(effective.value(KEYS_COMMAND));
            let unknown = format!("its configuration sets AuthorizedKeysCommand {command}");
            effective
                .obstacle()?
                .unwrap_or((unknown, "Remove that".into()))
        } else if let Some(runner) = effective.missing_runner() {
            let directives = sshd_config::directives(&effective.command_line)?;
            let setting = directives.iter().find(|it| it.keyword == KEYS_USER);
            let place = setting.map_or("its configuration".into(), ToString::to_string);
            let cause = format!(
                "{place} has it run as {}, who does not exist",
                Printable(runner)
            );
            (cause, "Mend or remove that setting".into())
        } else {
            continue;
        };
        return Err(NodeError::KeysCommandIgnored(cause, remedy));
    }
    Ok(())
}

fn sshd(arguments: &[&str], command_line: &CommandLine) -> Result<String, ProgramError> {
    const DEBIANS_FOLDER: &str = "/run/sshd";
    let run = || {
        let sshd = Program::new("sshd")?.args(arguments);
        sshd.args(command_line.arguments()).output()
    };
    let outcome = match run() {
        // Its unit makes that folder, so it is missing while sshd is not running.
        Err(ProgramError::Failed(_, complaint))
            if complaint.contains(DEBIANS_FOLDER)
                && make_dir(Path::new(DEBIANS_FOLDER), 0o755).is_ok() =>
        {
            run()
        }
        outcome => outcome,
    };
    match (outcome, command_line.origin()) {
        (Err(ProgramError::Failed(name, complaint)), Some(origin)) => {
            let name = format!("{name}, with the options of its command line ({origin}),");
            Err(ProgramError::Failed(name, complaint))
        }
        (outcome, _) => outcome,
    }
}

/// Open sessions go on. Does nothing if sshd is not running.
pub(super) fn reload() -> Result<(), NodeError> {
    // One that is given a configuration that it rejects would exit.
    let all = match Effective::all() {
        Err(ProgramError::Missing(_)) => return Ok(()),
        all => all,
    };
    let mut services = ["ssh.service", "sshd.service"].into_iter();
    if let Some(service) = services.find(|it| systemctl::is_active(it)) {
        // Debian 13's loses systemd's socket at a reload, and exits. Its unit spares the sessions.
        let has_socket = all.is_ok() && systemctl::is_active("ssh.socket");
        let verb = if has_socket { "try-restart" } else { "reload" };
        return Ok(systemctl::run(verb, service)?);
    }
    let all = all?;
    let files = all
        .iter()
        .flat_map(|it| fs::read_to_string(it.value("pidfile")));
    let pids = BTreeSet::from_iter(files.flat_map(|it| it.trim().parse::<u32>()));
    // A file may be stale, and the pid another's.
    let processes = pids.into_iter().filter_map(Process::open);
    processes
        .filter(|it| it.is_named("sshd"))
        .try_for_each(|it| {
            (it.send(Signal::HUP)).map_err(failed("signal", format!("/proc/{}", it.pid)))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_read_in_any_case_and_values_keep_theirs() {
        let printed = "AuthorizedKeysCommandUser Keys\nAuthorizedKeysCommand /Opt/sup-builder keys %u\nusepam yes\n";
        let effective = Effective {
            command_line: CommandLine::default(),
            printed: printed.into(),
        };
        assert_eq!(effective.value(KEYS_COMMAND), "/Opt/sup-builder keys %u");
        assert_eq!(effective.value(KEYS_USER), "Keys");
        assert_eq!(effective.value("usepam"), "yes");
    }
}
