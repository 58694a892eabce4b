//! All that a cache depends on besides its source. While that and the source stay the same, a run
//! has nothing to build.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::{Options, Run, Verdict};
use crate::checked::Day;
use crate::config::Config;
use crate::directory::Directory;
use crate::findings::{Finding, Problem};
use crate::generation::View;
use crate::ledger::Ledger;
use crate::node::revocation;
use crate::plan::Plan;
use crate::snapshot::Digest;
use crate::source::Projects;
use crate::stop;
use crate::store::{Store, Writer};
use crate::target::{Fetched, Job};

/// They are taken before the cache is made.
pub struct Inputs {
    pub today: Day,
    /// The configuration, and the program that reads it.
    pub settings: Digest,
    digest: Digest,
}

impl Inputs {
    pub fn now(config: &Config) -> Self {
        let files = ["/etc/passwd", "/etc/group"].map(|path| fs::read(path).unwrap_or_default());
        let today = Day::today();
        let settings = format!("{} {}", env!("CARGO_PKG_VERSION"), config.as_written());
        let rest = format!("{today} {settings}");
        Self {
            today,
            settings: Digest::of(settings.as_bytes()),
            digest: Digest::of(&[&files[0], &files[1], rest.as_bytes()].join(&0)),
        }
    }

    /// With the builder's own files as they are now, which any write or `chmod` changes.
    pub fn fingerprint(&self, store: &Store) -> Digest {
        let passwords = store
            .cache_path()
            .with_file_name(sup_cache::file::PASSWORDS_NAME);
        let files = [store.cache_path(), passwords, Ledger::path(store)].map(|path| {
            let file = path.metadata().ok()?;
            Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
        });
        Digest::of(format!("{} {files:?}", self.digest.short()).as_bytes())
    }
}

/// Whether a run with these findings must be a full one, whatever has changed.
pub fn needs_full_run(options: Options, findings: &[Finding], store: &Store) -> bool {
    options.force
        || options.full
        || options.strict && findings.iter().any(Finding::is_refusal)
        // Its remedy is a folder, which is not among the inputs.
        || findings.iter().any(|it| it.problem == Problem::UnsafeHome)
        || store.has_note(revocation::NOTE)
}

/// The rest of a run that has nothing to build. `None` if the cache is not being served.
pub fn unchanged_run(
    config: &Config,
    findings: Vec<Finding>,
    directory: Option<&Directory>,
    store: &Store,
    writer: &Writer,
) -> Option<Run> {
    let (totals, live) = (store.record().ok()??.totals, store.served().ok()?);
    let passwords = directory.and_then(|_| store.live_passwords());
    let wanted = View::open(live.bytes(), passwords.as_ref().map(|it| &it.0[..])).ok()?;
    let (plan, projects) = (Plan::default(), Projects::new());
    let job = Job {
        fetched: directory.map(|directory| Fetched {
            directory,
            findings: &findings,
            projects: &projects,
            unsaved_book: None,
        }),
        ..Job::of_cache(&wanted, &plan, store, Some(writer))
    };
    stop::defer();
    let targets = config.targets.apply(&config.node, job);
    Some(Run {
        verdict: Verdict::Unchanged,
        plan,
        findings,
        totals,
        objections: Vec::new(),
        targets,
    })
}
