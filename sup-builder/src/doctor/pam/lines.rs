//! The syntax of PAM's files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sup_io::text::lossy;

const FOLDERS: [&str; 2] = ["/etc/pam.d", "/usr/lib/pam.d"];
/// What PAM uses for a service that has no lines of a phase.
pub const FALLBACK: &str = "other";
pub const ACCOUNT: &str = "account";
pub const AUTH: &str = "auth";
const PHASES: [&str; 4] = [ACCOUNT, AUTH, "password", "session"];

pub fn file_of(name: &str) -> Option<PathBuf> {
    let files = FOLDERS.map(|folder| Path::new(folder).join(name));
    files.into_iter().find(|file| file.exists())
}

pub enum Line<'a> {
    OfAnotherPhase,
    /// PAM is to judge it.
    Faulty,
    Include {
        head: &'a str,
        name: &'a str,
        is_substack: bool,
    },
    Module(Module<'a>),
}

pub struct Module<'a> {
    /// The phase and the control.
    pub head: &'a str,
    /// A word, or what stands in the brackets.
    pub control: &'a str,
    /// The file and its options.
    pub call: &'a str,
}

impl<'a> Module<'a> {
    /// Such as `pam_unix`.
    pub fn name(&self) -> &'a str {
        let file = first_word(self.call).0;
        (file.rsplit('/').next().unwrap_or(file)).trim_end_matches(".so")
    }

    pub fn options(&self) -> &'a str {
        first_word(self.call).1
    }
}

impl<'a> Line<'a> {
    pub fn of(line: &'a str, wanted_phase: &str) -> Self {
        let (phase, rest) = first_word(line);
        let (control, call) = match phase.trim_start_matches('-').to_ascii_lowercase().as_str() {
            phase if phase != wanted_phase && PHASES.contains(&phase) => {
                return Self::OfAnotherPhase;
            }
            "@include" => ("include", rest),
            _ if rest.starts_with('[') => rest[1..].split_once(']').unwrap_or_default(),
            _ => first_word(rest),
        };
        let (head, call) = (line[..line.len() - call.len()].trim_end(), call.trim());
        match control.to_ascii_lowercase().as_str() {
            _ if call.is_empty() => Self::Faulty,
            word @ ("include" | "substack") => Self::Include {
                head,
                name: first_word(call).0,
                is_substack: word == "substack",
            },
            _ => Self::Module(Module {
                head,
                control,
                call,
            }),
        }
    }
}

pub fn lines_in(file: &Path) -> io::Result<Vec<String>> {
    Ok(lines(&lossy(&fs::read(file)?)))
}

/// Without comments, and joined where one ends in a backslash.
fn lines(text: &str) -> Vec<String> {
    let (mut lines, mut begun) = (Vec::new(), String::new());
    for line in text.lines().map(str::trim) {
        let code = line.split('#').next().unwrap_or_default();
        match code.strip_suffix('\\').filter(|_| code == line) {
            Some(start) => begun += &format!("{start} "),
            None if code.is_empty() => {}
            None => lines.push(std::mem::take(&mut begun) + code.trim_end()),
        }
    }
    lines
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    (word, rest.trim_start())
}
