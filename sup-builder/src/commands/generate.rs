//! The man page and the shells' completions, for packages. They come from the same definitions
//! as `--help`, so they cannot drift.

use std::io::{self, Write};

use clap::{Command, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::context::print;
use crate::error::Error;

const NAME: &str = "sup-builder";

const SEE_ALSO: &str = r".SH SEE ALSO
.BR sup.toml (5),
.BR nsswitch.conf (5),
.BR libnss_sup (8),
and the manual in
.IR /usr/share/doc/sup\-builder .
";

#[derive(clap::Args)]
pub struct Arguments {
    what: What,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    Man,
    Bash,
    Zsh,
    Fish,
}

pub fn run(arguments: &Arguments, cli: &clap::Command) -> Result<(), Error> {
    let cli = without_hidden_commands(cli);
    print(|out| match arguments.what {
        What::Man => write_page(cli, out),
        What::Bash => write_completions(cli, Shell::Bash, out),
        What::Zsh => write_completions(cli, Shell::Zsh, out),
        What::Fish => write_completions(cli, Shell::Fish, out),
    })
}

/// clap_complete would offer them.
fn without_hidden_commands(cli: &Command) -> Command {
    Command::new(NAME)
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(cli.get_about().cloned().unwrap_or_default())
        .after_help(cli.get_after_help().cloned().unwrap_or_default())
        .args(cli.get_arguments())
        .subcommands(cli.get_subcommands().filter(|sub| !sub.is_hide_set()))
        .subcommand_required(true)
        .disable_help_subcommand(true)
}

fn write_completions(mut cli: Command, shell: Shell, out: &mut dyn Write) -> io::Result<()> {
    // With a hyphen in the name, clap_complete's bash script completes nothing after a command.
    const STAND_IN: &str = "sup_builder";
    let name = if shell == Shell::Bash { STAND_IN } else { NAME };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, name, &mut script);
    let script = String::from_utf8_lossy(&script).replace(name, NAME);
    out.write_all(script.as_bytes())
}

/// One page for all commands, where clap_mangen alone would make a page for each.
fn write_page(mut cli: Command, out: &mut dyn Write) -> io::Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    writeln!(out, r#".TH SUP\-BUILDER 8 "" "SUP {version}""#)?;
    let page = Man::new(cli.clone());
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    write_body(Man::render_extra_section, &page, out)?;
    page.render_options_section(out)?;
    writeln!(out, ".SH COMMANDS")?;
    cli.build();
    write_commands(&cli, out)?;
    out.write_all(SEE_ALSO.as_bytes())
}

fn write_commands(parent: &Command, out: &mut dyn Write) -> io::Result<()> {
    for command in parent.get_subcommands() {
        let title = command.get_bin_name().unwrap_or(command.get_name());
        writeln!(out, ".SS {}", title.replace('-', r"\-"))?;
        let own = command.clone().mut_args(|argument| {
            let is_common = argument.is_global_set() || argument.get_id() == "help";
            let is_hidden = is_common || argument.is_hide_set();
            argument.hide(is_hidden)
        });
        let page = Man::new(own);
        write_body(Man::render_synopsis_section, &page, out)?;
        write_body(Man::render_description_section, &page, out)?;
        write_body(Man::render_options_section, &page, out)?;
        if command.get_after_help().is_some() {
            write_body(Man::render_extra_section, &page, out)?;
        }
        write_commands(command, out)?;
    }
    Ok(())
}

type Section = fn(&Man, &mut dyn Write) -> io::Result<()>;

/// A section as a paragraph, without its heading.
fn write_body(section: Section, page: &Man, out: &mut dyn Write) -> io::Result<()> {
    let mut roff = Vec::new();
    section(page, &mut roff)?;
    for line in String::from_utf8_lossy(&roff).lines() {
        let is_heading = line.starts_with(".SH");
        writeln!(out, "{}", if is_heading { ".PP" } else { line })?;
    }
    Ok(())
}
