//! The source: whether a sync could read it, and who else can read its secrets.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Chart, Patient};
use crate::build::{Built, build};
use crate::console::Console;
use crate::findings;

/// Gives what a sync would publish.
pub fn examine(patient: &Patient<'_>, console: Console, chart: &mut Chart) -> Option<Built> {
    let (config, mut fetched) = (patient.config?, None);
    chart.check("secrets", "none can be read by others", |chart| {
        for file in config.effective(None)?.secret_files {
            if let Some(readers) = further_readers(&file) {
                let file = file.display();
                let remedy =
                    format!("Run `chown root {file}; chmod 600 {file}`, and replace the secret");
                chart.problem(
                    format_args!("{readers} can read the secret in {file}"),
                    remedy,
                );
            }
        }
        Ok(())
    });
    chart.check(
        "source",
        "it answers, and no record is refused or clashes",
        |chart| {
            match build(config, None, patient.store, None, console) {
                Ok(built) => {
                    for (message, remedy) in findings::summaries(&built.findings) {
                        chart.warning(message, remedy.trim_end_matches('.'));
                    }
                    fetched = Some(built);
                }
                Err(error) if !patient.is_root => return Err(error.into()),
                Err(error) => chart.problem(
                    format_args!("a sync would fail: {error}"),
                    "Mend that. Meanwhile the cache serves, and no change or revocation arrives",
                ),
            }
            Ok(())
        },
    );
    fetched
}

/// Besides root and whoever runs this.
fn further_readers(file: &Path) -> Option<String> {
    let file = file.canonicalize().ok()?;
    let metadata = file.metadata().ok()?;
    let mut folders = file.ancestors().skip(1).flat_map(Path::metadata);
    if folders.any(|it| it.uid() == 0 && it.mode() & 0o011 == 0) {
        None
    } else if metadata.mode() & 0o004 != 0 {
        Some("everyone".into())
    } else if metadata.mode() & 0o040 != 0 && metadata.gid() != 0 {
        Some(format!("the group with gid {}", metadata.gid()))
    } else {
        let owners = [0, rustix::process::geteuid().as_raw()];
        (!owners.contains(&metadata.uid())).then(|| format!("uid {}", metadata.uid()))
    }
}
