//! How sshd is started on this host. What stands on its command line wins over every file, and a
//! plain `sshd -T` does not see it.

use std::path::Path;

use super::unit_files::{self, Word};
use crate::process::{self, Process};

pub(super) const MAIN_FILE: &str = "/etc/ssh/sshd_config";
/// On SUSE, sshd reads this one while there is no other.
const VENDORS_FILE: &str = "/usr/etc/ssh/sshd_config";
/// Debian's and Red Hat's, and those that a socket starts for each connection.
const SERVICES: [&str; 4] = [
    "ssh.service",
    "sshd.service",
    "ssh@.service",
    "sshd@.service",
];
const TAKE_A_VALUE: &str = "CEbcfghkopu";
/// With these, sshd only tests or prints.
const SERVE_NOBODY: &str = "GTtV";

/// Only the options that bear on what `sshd -T` says.
#[derive(Clone, Default)]
pub struct CommandLine(Vec<(char, Word)>);

impl CommandLine {
    /// Those of sshd's units, stopped or not, and of each sshd that runs: a reload keeps its
    /// arguments. There is at least one.
    pub fn all() -> Vec<Self> {
        let commands = unit_files::commands(&SERVICES).into_iter();
        let mut all = Vec::from_iter(commands.filter_map(Self::parse));
        // Such a template is for further daemons, each with its own file.
        all.retain(|it| !it.file().to_string_lossy().contains('%'));
        let processes = process::all().into_iter().flatten();
        let running = processes.filter_map(|it| Self::parse(arguments_of(&it)?));
        let (usual, others): (Vec<_>, Vec<_>) = running.partition(|running| {
            let mut known = all.iter().map(Self::file).chain([default_file()]);
            known.any(|file| file == running.file())
        });
        // Beside the usual one, an sshd with a file of its own is there for something else.
        all.extend(if usual.is_empty() { others } else { usual });
        let mut seen = Vec::new();
        all.retain(|it| {
            let is_new = !seen.contains(&it.arguments());
            seen.push(it.arguments());
            is_new
        });
        if all.is_empty() {
            all.push(Self::default());
        }
        all
    }

    /// As getopt does. sshd may be behind a wrapper.
    pub(super) fn parse(words: Vec<Word>) -> Option<Self> {
        let mut words = words.into_iter();
        words.find(|it| it.text.ends_with("/sshd") || it.text == "sshd")?;
        let mut options = Vec::new();
        while let Some(word) = words.next() {
            let letters = word.text.strip_prefix('-').unwrap_or_default();
            let end = letters.find(|it| TAKE_A_VALUE.contains(it));
            let (flags, rest) = letters.split_at(end.unwrap_or(letters.len()));
            if flags.contains(|it| SERVE_NOBODY.contains(it)) {
                return None;
            }
            let mut rest = rest.chars();
            let Some(letter) = rest.next() else {
                continue;
            };
            let value = match rest.as_str() {
                "" => words.next(),
                joined => Some(word.with(joined)),
            };
            options.extend(
                value
                    .filter(|_| "fho".contains(letter))
                    .map(|it| (letter, it)),
            );
        }
        Some(Self(options))
    }

    pub fn arguments(&self) -> Vec<String> {
        let options = self.0.iter();
        let pairs = options.map(|(letter, value)| [format!("-{letter}"), value.text.clone()]);
        pairs.flatten().collect()
    }

    /// Where it gets options, if it has any.
    pub fn origin(&self) -> Option<&str> {
        self.0.first().map(|(_, value)| value.origin.as_str())
    }

    /// Each `-o`.
    pub(super) fn settings(&self) -> impl Iterator<Item = &Word> {
        self.values('o')
    }

    /// The `-f`, unless it changes nothing.
    pub(super) fn other_file(&self) -> Option<&Word> {
        (self.values('f').last()).filter(|it| Path::new(&it.text) != default_file())
    }

    pub fn file(&self) -> &Path {
        (self.other_file()).map_or(default_file(), |it| Path::new(&it.text))
    }

    fn values(&self, letter: char) -> impl Iterator<Item = &Word> {
        (self.0.iter()).filter_map(move |it| (it.0 == letter).then_some(&it.1))
    }
}

pub(super) fn default_file() -> &'static Path {
    let [main, vendors] = [MAIN_FILE, VENDORS_FILE].map(Path::new);
    match !main.exists() && vendors.exists() {
        true => vendors,
        false => main,
    }
}

fn arguments_of(process: &Process) -> Option<Vec<Word>> {
    let shown = process
        .is_daemon("sshd")
        .then(|| process.command_line())??;
    let shown = shown.trim_end_matches('\0');
    let words = match shown.strip_prefix("sshd: ") {
        Some(title) => words_of_title(title.starts_with('/').then_some(title)?),
        None => shown.split('\0').map(String::from).collect(),
    };
    let origin = format!("running as process {}", process.pid);
    let word = |text| Word {
        text,
        origin: origin.clone(),
    };
    Some(words.into_iter().map(word).collect())
}

/// From OpenSSH 8.2 on, a listener shows its arguments only in its title, and without their quotes.
pub(super) fn words_of_title(title: &str) -> Vec<String> {
    // Without that mark, the title has been cut short, perhaps in the middle of a word.
    let cut = title.rsplit_once(" [listener").or(title.rsplit_once(' '));
    let mut words = Vec::<String>::new();
    for word in cut.map_or(title, |it| it.0).split(' ') {
        // A value that is joined to its letter, as in `-oUsePAM no`, may go on too.
        let has_value = |it: &str| {
            let letter = it.find(|it| TAKE_A_VALUE.contains(it));
            !it.starts_with('-') || letter.is_some_and(|at| at + 1 < it.len())
        };
        match words.last_mut() {
            Some(last) if has_value(last) && continues(last, word) => *last += &format!(" {word}"),
            _ => words.push(word.into()),
        }
    }
    words
}

/// Another's keys command may have options of its own, such as `-f %f`.
fn continues(setting: &str, next: &str) -> bool {
    let spaced = setting.to_ascii_lowercase().replace('=', " ");
    let takes_options = spaced.contains("command /") && !spaced.ends_with("sup-builder keys %u");
    !next.starts_with('-') || takes_options && !next.starts_with("-o")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_gives_back_the_options_that_matter() {
        for (options, expected) in [
            ("-D -E /run/log -u0", ""),
            ("-Do UsePAM no -eoPort=2 -p 22", "-o|UsePAM no|-o|Port=2"),
            ("-Def /x -h/key -oUsePAM no", "-f|/x|-h|/key|-o|UsePAM no"),
            (
                "-o AuthorizedKeysCommand /bin/x -f %f -t %t -oAuthorizedKeysCommandUser x -D",
                "-o|AuthorizedKeysCommand /bin/x -f %f -t %t|-o|AuthorizedKeysCommandUser x",
            ),
            (
                "-oAuthorizedKeysCommand=/bin/sup-builder keys %u -f /etc/x",
                "-o|AuthorizedKeysCommand=/bin/sup-builder keys %u|-f|/etc/x",
            ),
        ] {
            let title = format!("/usr/sbin/sshd {options} [listener] 0 of 10-100 startups");
            let words = words_of_title(&title).into_iter().map(|text| Word {
                text,
                origin: String::new(),
            });
            let parsed = CommandLine::parse(words.collect()).unwrap();
            assert_eq!(parsed.arguments().join("|"), expected);
        }
    }
}
