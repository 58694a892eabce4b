//! Text from a source stays text in the files that a node writes from a cache's tables.

use std::path::Path;

use sup_model::generation::View;
use sup_model::tables::automount::Mount;
use sup_model::tables::sudo_rules::SudoRule;
use sup_policy::automount::Layout;
use sup_policy::sudo_rules::{self, Host, Local};

use crate::assert_is_printable;

pub fn assert_stay_text(view: &View<'_>) {
    check_maps(&view.tables().rows().unwrap());
    let rules: Vec<SudoRule> = view.tables().rows().unwrap();
    let most: usize = rules.iter().map(|it| it.role.commands.len()).sum();
    let (accounts, shared) = (&crate::local_accounts(), &[]);
    for is_sudo_rs in [false, true] {
        let mut host = Host::IDEAL;
        (host.name, host.now, host.is_sudo_rs) = ("n1.example.org", crate::NOW, is_sudo_rs);
        let written = sudo_rules::write(&rules, &view.cache, Local { accounts, shared }, &host);
        let written = written.unwrap();
        (written.findings.iter()).for_each(|it| assert_is_printable(&it.to_string()));
        sudo_rules::rights(&written.text);
        let is_rule = |line: &&str| !line.starts_with("# From ") && !line.starts_with("User_Alias");
        let lines = written.text.split_terminator('\n');
        lines.clone().for_each(assert_is_printable);
        assert_eq!(lines.filter(is_rule).count(), written.lines.len());
        for line in &written.lines {
            let commands = commands_in(&line.text);
            let commands = commands.split(',').filter_map(without_digest);
            let is_one = |it: &&str| assert!(!it.contains([':', '=', '#']), "{}", line.text);
            assert!(
                commands.inspect(is_one).count() <= most.max(1),
                "{}",
                line.text
            );
        }
    }
}

/// A line of sudoers from its first program on, without what is escaped or in a regular expression.
fn commands_in(line: &str) -> String {
    let (mut chars, mut commands, mut starts_word) = (line.chars(), String::new(), true);
    while let (rest, Some(c)) = (chars.as_str(), chars.next()) {
        let is_program = ["/", "sudoedit ", "list "].map(|it| rest.starts_with(it));
        match c {
            '"' if commands.is_empty() => assert!(chars.any(|it| it == '"'), "{line}"),
            '^' if starts_word && rest.contains('$') => {
                commands.extend(chars.find(|&it| it == '$'))
            }
            '\\' => commands.push(chars.next().map(|_| '_').expect(line)),
            _ if !commands.is_empty() || starts_word && is_program.contains(&true) => {
                commands.push(c)
            }
            _ => {}
        }
        starts_word = matches!(c, ' ' | '!');
    }
    commands
}

fn without_digest(command: &str) -> Option<&str> {
    match command.trim_start().strip_prefix("sha") {
        Some(rest) => Some(rest.split_once(' ')?.1),
        None => Some(command),
    }
}

fn check_maps(mounts: &[Mount]) {
    let layout = Layout {
        master: Path::new("/maps/auto.master"),
        folder: Path::new("/maps"),
        ending: "",
        kind: "",
        is_taken: &|_, _| false,
    };
    let files = layout.files(mounts);
    assert!(
        files
            .iter()
            .all(|it| it.path.parent() == Some(layout.folder))
    );
    let direct = files.iter().filter(|it| it.mount_point == "/-").count();
    let lines = files.iter().flat_map(|it| it.text.split_terminator('\n'));
    let is_one = |line: &&str| {
        assert_is_printable(line);
        assert!(
            !line.starts_with(['+', '#']) && !line.ends_with('\\'),
            "{line}"
        );
    };
    assert_eq!(lines.inspect(is_one).count(), mounts.len() + direct);
}
