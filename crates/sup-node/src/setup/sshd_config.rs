//! sshd's configuration as it is written. `sshd -T` gives only the setting that wins, and not
//! where it stands or which it hides.

use std::fmt;
use std::path::Path;

use super::edits::read;
use super::sshd_command_line::CommandLine;
use crate::error::NodeError;

/// As in sshd.
const DEEPEST_INCLUDE: usize = 16;

pub struct Directive {
    place: String,
    pub is_on_command_line: bool,
    /// In lower case.
    pub keyword: String,
    pub value: String,
    pub is_in_match: bool,
}

/// Where it stands.
impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_on_command_line {
            true => write!(f, "sshd's command line ({})", self.place),
            false => f.write_str(&self.place),
        }
    }
}

/// In the order in which sshd reads them.
pub fn directives(command_line: &CommandLine) -> Result<Vec<Directive>, NodeError> {
    let mut all = Vec::from_iter(options(command_line));
    collect(command_line.file(), false, 0, &mut all).map(|()| all)
}

/// Those that `-o` gives.
pub fn options(command_line: &CommandLine) -> impl Iterator<Item = Directive> {
    command_line.settings().map(|it| Directive {
        is_on_command_line: true,
        ..Directive::parse(it.text.trim(), it.origin.clone(), false)
    })
}

fn collect(
    file: &Path,
    is_in_outer_match: bool,
    depth: usize,
    all: &mut Vec<Directive>,
) -> Result<(), NodeError> {
    let text = read(file)?.unwrap_or_default();
    let mut is_in_match = is_in_outer_match;
    for (line, text) in sup_io::text::content_lines(&text) {
        let directive = Directive::parse(text, format!("{}:{line}", file.display()), is_in_match);
        if directive.keyword == "match" {
            is_in_match = is_in_outer_match || !directive.value.eq_ignore_ascii_case("all");
        }
        let patterns = Vec::from_iter(directive.patterns().filter(|_| depth < DEEPEST_INCLUDE));
        all.push(directive);
        for included in patterns
            .iter()
            .flat_map(|it| glob::glob_with(it, GLOBBING))
            .flatten()
            .flatten()
        {
            collect(&included, is_in_match, depth + 1, all)?;
        }
    }
    Ok(())
}

const GLOBBING: glob::MatchOptions = glob::MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

impl Directive {
    pub(super) fn parse(text: &str, place: String, is_in_match: bool) -> Self {
        let is_separator = |c: char| c.is_ascii_whitespace() || c == '=';
        let (keyword, value) = text.split_once(is_separator).unwrap_or((text, ""));
        Self {
            place,
            is_on_command_line: false,
            keyword: keyword.trim_matches('"').to_ascii_lowercase(),
            value: value.trim_start_matches(is_separator).into(),
            is_in_match,
        }
    }

    /// Of the files that it includes.
    fn patterns(&self) -> impl Iterator<Item = String> {
        let words = self
            .value
            .split_ascii_whitespace()
            .filter(|_| self.keyword == "include");
        words.map(|word| {
            Path::new("/etc/ssh")
                .join(word.trim_matches('"'))
                .to_string_lossy()
                .into()
        })
    }

    /// For every connection, whether or not the file exists yet.
    pub fn includes(&self, file: &str) -> bool {
        let mut patterns = self.patterns().flat_map(|it| glob::Pattern::new(&it));
        !self.is_in_match && patterns.any(|pattern| pattern.matches_with(file, GLOBBING))
    }
}
