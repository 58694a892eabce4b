use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use tracing::error;

use crate::context::{Context, print, print_json};
use crate::escaping::safe_text;
use crate::explain::{Verdict, check};

const CANNOT_TELL: u8 = 2;

#[derive(clap::Args)]
pub struct Arguments {
    /// The login name, exactly as it would be typed
    name: OsString,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// It gives no `Error`, since the status of most is 1, which here means "no".
pub fn run(arguments: &Arguments, context: &Context) -> ExitCode {
    let is_silent = context.is_quiet && !arguments.json;
    // No login name has the character that stands in for odd bytes.
    let answer = check(&arguments.name.to_string_lossy(), !is_silent, context);
    let printed = match arguments.json {
        true => print_json(|out| writeln!(out, "{}", answer.to_json())),
        false if is_silent => Ok(()),
        false => print(|out| out.write_all(safe_text(&answer.to_string()).as_bytes())),
    };
    ExitCode::from(match (printed, answer.verdict) {
        (Ok(()), Verdict::Yes(_)) => 0,
        (Ok(()), Verdict::No) => 1,
        (Ok(()), Verdict::CannotTell) => CANNOT_TELL,
        (Err(error), _) => {
            error!("{error}");
            CANNOT_TELL
        }
    })
}
