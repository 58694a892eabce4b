//! `sudoCommand`. sudo takes such a value as it stands, so all that sudoers would read as syntax is
//! escaped, and only patterns keep their meaning.

use sup_io::text::is_made_of;

use super::host::Host;
use super::value::{BLANKS, Words, is_unwritable};

const DIGESTS: [&str; 4] = ["sha224", "sha256", "sha384", "sha512"];
const PATTERN: [char; 4] = ['*', '?', '[', '\\'];
const NO_ARGUMENTS: &str = "\"\"";

pub struct Command<'a> {
    digests: Vec<(&'a str, &'a str)>,
    pub program: &'a str,
    arguments: Option<&'a str>,
}

impl<'a> Command<'a> {
    /// `None` if it matches nothing, as a relative path does.
    pub fn parse(mut text: &'a str) -> Option<Self> {
        let mut digests = Vec::new();
        while let Some((kind, rest)) = text.split_once(':')
            && let kind = kind.trim_end_matches(BLANKS)
            && DIGESTS.contains(&kind)
        {
            let rest = rest.trim_start_matches(BLANKS);
            let (digest, rest) = rest.split_at(rest.find([' ', '\t', ','])?);
            digests.push((kind, digest));
            text = rest.trim_start_matches(BLANKS);
            match text.strip_prefix(',') {
                Some(rest) => text = rest.trim_start_matches(BLANKS),
                None => break,
            }
        }
        let (program, arguments) = match text.split_once(BLANKS) {
            Some((program, "")) => (program, Some(NO_ARGUMENTS)),
            Some((program, arguments)) => (program, Some(arguments)),
            None => (text, None),
        };
        let is_command = program.starts_with(['/', '^']) || is_built_in(program) || text == "ALL";
        is_command.then_some(Self {
            digests,
            program,
            arguments,
        })
    }

    pub fn is_for_many_programs(&self) -> bool {
        let program = self.program;
        program == "ALL"
            || program.starts_with('^')
            || program.ends_with('/')
            || program.contains(PATTERN)
    }

    pub fn words(&self, host: &Host<'_>) -> Words {
        let taken = |words: Option<String>| words.filter(|it| host.takes(it));
        if let Some(exact) = taken(self.written(host)) {
            return Words::exact(Some(exact));
        }
        let program = blurred(self.program, |c| c == '\\').unwrap_or("ALL".into());
        let arguments = self.arguments.and_then(|it| blurred(it, |_| false));
        let wider = [arguments.as_deref(), None]
            .into_iter()
            .find_map(|arguments| {
                let command = Command {
                    digests: Vec::new(),
                    program: &program,
                    arguments,
                };
                taken(command.written(host))
            });
        // A sudo that does not know such a word cannot do what it stands for.
        Words::at_most(wider.or_else(|| (!is_built_in(self.program)).then(|| "ALL".into())))
    }

    fn written(&self, host: &Host<'_>) -> Option<String> {
        let digests = (self.digests.iter())
            .map(|(kind, it)| is_made_of(it, "+/=").then(|| format!("{kind}:{it}")));
        let mut words = Vec::new();
        if !self.digests.is_empty() {
            words.push(digests.collect::<Option<Vec<_>>>()?.join(","));
        }
        words.push(program(self.program, host)?);
        if let Some(text) = self.arguments {
            (self.program != "ALL" && !self.program.ends_with('/')).then_some(())?;
            words.push(arguments(text, host)?);
        }
        Some(words.join(" "))
    }
}

fn is_built_in(program: &str) -> bool {
    matches!(program, "sudoedit" | "list")
}

/// A command that covers all that both may match, if they may. sudo takes two paths for one program
/// only if they end in the same name.
pub fn overlap<'a>(one: &'a str, other: &'a str) -> Option<&'a str> {
    let name = |words: &'a str| {
        let command = Command::parse(words).filter(|it| !it.is_for_many_programs())?;
        command.program.rsplit('/').next()
    };
    match (name(one), name(other)) {
        (Some(a), Some(b)) => (a == b).then_some(one),
        (None, Some(_)) => Some(other),
        _ => Some(if one == "ALL" { other } else { one }),
    }
}

/// In sudoers the sign comes after the digests.
pub fn negated(words: &str) -> String {
    match words.split_once(' ').filter(|_| words.starts_with("sha")) {
        Some((digests, command)) => format!("{digests} !{command}"),
        None => format!("!{words}"),
    }
}

fn program(text: &str, host: &Host<'_>) -> Option<String> {
    if text.starts_with('^') {
        return regular_expression(text, host);
    }
    let differs_in_sudo_rs = text.contains("[^") || text.contains("[:") || text.contains("**");
    let is_barred = |c| is_unwritable(c) || c == '\\' || host.is_sudo_rs && c.is_whitespace();
    if text.contains(is_barred) || host.is_sudo_rs && differs_in_sudo_rs {
        return None;
    }
    // sudoers would take the program of that name for the built-in command.
    Some(match text.strip_suffix("/sudoedit") {
        Some(folder) => escaped(folder) + "/sudoedi[t]",
        None => escaped(text),
    })
}

fn arguments(text: &str, host: &Host<'_>) -> Option<String> {
    if text.starts_with('^') && text.ends_with('$') {
        return regular_expression(text, host);
    }
    // An escaped blank at the end would join the next line to this one.
    if text.contains(is_unwritable) || text.ends_with(' ') {
        return None;
    }
    let is_list_of_words = text.split_whitespace().eq(text.split(' '));
    let is_literal = !text.contains(PATTERN) && !text.starts_with('^');
    let has_stray_quotes = text != NO_ARGUMENTS && text.ends_with(NO_ARGUMENTS);
    if host.is_sudo_rs && (!is_list_of_words || !is_literal || has_stray_quotes) {
        return None;
    }
    let words = match is_list_of_words {
        true => escaped(text),
        false => escaped(text).replace(' ', "\\ "),
    };
    // It would begin a regular expression.
    Some(match text.starts_with('^') {
        true => format!("\\{words}"),
        false => words,
    })
}

/// sudoers ends one at its first `$`. Before 1.9.10 it takes one among arguments for a wildcard.
fn regular_expression(text: &str, host: &Host<'_>) -> Option<String> {
    let inner = text.strip_suffix('$')?;
    let is_barred = |c| is_unwritable(c) || c == '$' || c == '#';
    let is_whole = !inner.contains(is_barred) && !inner.ends_with('\\');
    (is_whole && !host.is_sudo_rs && host.takes("^/a$")).then(|| text.into())
}

fn escaped(text: &str) -> String {
    let escape = |c| "\\,:=#".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}

/// A wildcard that matches all that `pattern` does, and can be written.
fn blurred(pattern: &str, is_barred: fn(char) -> bool) -> Option<String> {
    let is_barred = |c| is_unwritable(c) || is_barred(c);
    let is_simple = !pattern.contains('[') && !pattern.replace(is_barred, "").contains('\\');
    let blurred = pattern.replace(is_barred, "*");
    (blurred == pattern || is_simple && !pattern.starts_with('^')).then_some(blurred)
}
