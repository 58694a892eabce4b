//! The source: whether a sync could read it, and who else can read its secrets.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sup_config::Effective;
use sup_engine::{Checks, Next};
use sup_model::findings;

use super::host::Host;
use crate::context::Context;

/// Gives what a sync would publish.
pub fn examine(host: &Host<'_>, context: &Context, checks: &mut Checks) -> Option<Next> {
    let (config, mut fetched) = (host.config?, None);
    checks.check("secrets", "none can be read by others", |checks| {
        for file in config.effective(None)?.secret_files {
            if let Some(readers) = further_readers(&file) {
                let file = file.display();
                let remedy =
                    format!("Run `chown root {file}; chmod 600 {file}`, and replace the secret");
                checks.problem(
                    format_args!("{readers} can read the secret in {file}"),
                    remedy,
                );
            }
        }
        Ok(())
    });
    if config
        .effective(None)
        .is_ok_and(|it| reads_googles_ldap(&it))
    {
        checks.check("google-ldap", "", |checks| {
            checks.warning(
                "the schema of Google's Secure LDAP lists neither `suspended` nor `sshPublicKey`, \
                 so a suspended user may stay active here, and no SSH keys may arrive",
                "Set [source] type = \"google\", which reads both from the Directory API",
            );
            Ok(())
        });
    }
    checks.check(
        "source",
        "it answers, and no record is refused or clashes",
        |checks| {
            match context.build(config) {
                Ok((next, sources)) => {
                    for failure in sources.iter().filter_map(|it| it.failure()) {
                        checks.problem(failure, "Mend that. Meanwhile the other sources go on");
                    }
                    for (message, remedy) in findings::summaries(&next.findings) {
                        checks.warning(message, remedy.trim_end_matches('.'));
                    }
                    fetched = Some(next);
                }
                Err(error) if !host.is_root => return Err(error.into()),
                Err(error) => checks.problem(
                    format_args!("a sync would fail: {error}"),
                    "Mend that. Meanwhile the cache serves, and no change or revocation arrives",
                ),
            }
            Ok(())
        },
    );
    fetched
}

fn reads_googles_ldap(settings: &Effective) -> bool {
    let source =
        (settings.sections()).filter(|it| it.name == "source" || it.name.starts_with("sources."));
    source
        .flat_map(|it| &it.keys)
        .any(|key| match (&*key.name, &key.value) {
            ("schema", Some(schema)) => schema.as_str() == Some("google"),
            ("uri", Some(uris)) => {
                (uris.to_string().to_ascii_lowercase()).contains("//ldap.google.com")
            }
            _ => false,
        })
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
