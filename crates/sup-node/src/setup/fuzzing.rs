//! What the targets in `fuzz/` reach of `setup`. It is no stable interface.

use std::path::Path;

use super::nsswitch;
use super::sshd_command_line::{CommandLine, words_of_title};
use super::sshd_config::Directive;
use super::unit_files::{Word, assignments, start_command};
use crate::settings::Order;

pub fn wire(text: &str, order: Order) -> String {
    nsswitch::add_to_lines(text, order) + &nsswitch::missing_lines(text, order)
}

pub fn unwire(text: &str, original: &str) -> String {
    nsswitch::remove(text, original)
}

pub fn sshd_directive(line: &str) -> Directive {
    Directive::parse(line, String::new(), false)
}

/// It follows the unit into no other file.
pub fn sshd_in_unit(file: &Path) -> Option<CommandLine> {
    let settings = assignments(file).into_iter();
    CommandLine::parse(start_command(
        settings.filter(|it| it.0 != "EnvironmentFile"),
    )?)
}

pub fn sshd_in_title(title: &str) -> Option<CommandLine> {
    let word = |text| Word {
        text,
        origin: String::new(),
    };
    CommandLine::parse(words_of_title(title).into_iter().map(word).collect())
}
