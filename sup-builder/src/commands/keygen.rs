use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use sup_fleet::{SigningKey, SnapshotError};

use crate::context::print;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where the secret key goes. It must not exist
    file: PathBuf,
}

pub fn run(Arguments { file }: &Arguments) -> Result<(), Error> {
    let (key, pem) = SigningKey::generate().ok_or(SnapshotError::KeyGeneration)?;
    let failed = |cause: io::Error| match cause.kind() {
        io::ErrorKind::AlreadyExists => SnapshotError::KeyExists(file.display().to_string()),
        _ => SnapshotError::Io("write", file.display().to_string(), cause),
    };
    let mut options = File::options();
    let mut out = (options.write(true).create_new(true).mode(0o600).open(file)).map_err(failed)?;
    let written = out
        .write_all(pem.expose().as_bytes())
        .and_then(|()| out.sync_all());
    written
        .inspect_err(|_| _ = fs::remove_file(file))
        .map_err(failed)?;
    print(|out| writeln!(out, "{}", key.public()))
}
