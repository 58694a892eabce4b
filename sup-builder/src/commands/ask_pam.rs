//! The child in which `doctor` runs PAM's modules.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use crate::context::print;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    folder: PathBuf,
    service: String,
    user: OsString,
}

/// The answer is the last line, since a module may print too.
pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let answer = sup_io::pam::refusal(&arguments.folder, &arguments.service, &arguments.user);
    let answer = answer.map_err(|cause| cause.to_string());
    print(|out| writeln!(out, "\n{}", json!(answer)))
}
