//! `[target.snapshot]`: publishes the whole `Directory`, signed, for nodes to fetch.

mod archive;
mod chain;
mod in_place;
mod released_nodes;
mod signing;
pub mod succession;
mod unrevoked;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use sup_config::{ConfigError, Keys as _, Lazy, Secret, SecretKeys, Section, Time};
use sup_engine::{
    Live, Observation, Occasion, Scope, Target, TargetError, TargetKind, TargetReport, losers,
};
use sup_io::failure::Failure;
use sup_model::directory::Directory;
use sup_model::encoding::Bulletin;
use sup_model::overrides::{Override, Overrides};
use sup_net::runtime::OnShutdown;
use sup_net::s3::is_plain_name;
use sup_policy::access::Access;
use sup_store::{Store, Transaction};

use crate::catch_up::Route;
use crate::header::Header;
use crate::losses::revocations;
use crate::place::Place;
use crate::receipts::{Collector, CollectorKeys};
use crate::transport::{Ask, Download, Transport, TransportKeys};
use crate::validator::Validator;
use archive::{Archive, read_by};
use in_place::InPlace;
use unrevoked::Telling;

pub use chain::Newest;

pub const KIND: TargetKind = TargetKind {
    name: "snapshot",
    keys: PublisherKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Publisher::read(section)?)),
};

sup_config::keys! {
    /// Publishes a signed [snapshot](../guides/snapshots.md) for nodes to fetch.
    struct PublisherKeys {
        /// Where to write the snapshot: `file:///` or `s3://`. A URL that ends in `/`, or names a
        /// folder, stands for `sup.snapshot` in that folder.
        /// Default: required
        url: Lazy<Place>,
        /// The private key from `sup-builder keygen`, or any Ed25519 key in PKCS #8 PEM form.
        /// Default: required
        signing_key: SecretKeys as secret,
        /// The cluster's name, which is signed into the snapshot.
        cluster: Lazy<String> = "default",
        /// How often SUP signs an unchanged snapshot again. A node of release 0.1.0 then downloads it.
        resign_after: Time = "1h",
        receipts: CollectorKeys as group,
        transport: TransportKeys as group,
    }
}

pub struct Publisher {
    place: Place,
    key: Secret,
    cluster: String,
    resign_after: Duration,
    /// `[access]` and `[node]`, as TOML.
    defaults: String,
    transport: Arc<Transport>,
    pub collector: Option<Collector>,
}

/// What is at the place now.
struct Current {
    /// `None` for a file of another kind.
    header: Option<Header>,
    size: u64,
    validator: Option<Validator>,
}

/// `None` until this release has signed something here.
pub fn newest(store: &Store) -> Option<Newest> {
    Some(Archive::load(store).chain?.newest)
}

/// Whether the last snapshot that arrived has these locks and grants, and no others.
pub fn has_sent(overrides: &Overrides, store: &Store) -> bool {
    Archive::load(store).delivered.overrides == Bulletin::new(overrides.iter(), None).overrides
}

impl Publisher {
    fn read(section: &Section) -> Result<Self, ConfigError> {
        let keys: PublisherKeys = section.read()?;
        let place = keys.url.get()?;
        if matches!(place, Place::Web(_)) {
            let why = "must start with file:/// or s3://. For a web server, name the folder that it serves";
            return Err(keys.url.invalid(why));
        }
        let cluster = keys.cluster.get()?;
        if !is_plain_name(&cluster) || cluster.len() > 255 {
            return Err(keys
                .cluster
                .invalid("must be at most 255 letters, digits and . _ -"));
        }
        let mailbox = keys.receipts.place()?;
        let places = Vec::from_iter([&place].into_iter().chain(&mailbox));
        let transport = Transport::new(keys.transport, "target.snapshot", &places)?.into();
        Ok(Self {
            key: keys
                .signing_key
                .require("a file that `sup-builder keygen` has made")?,
            resign_after: keys.resign_after.0,
            defaults: section.cluster_defaults(),
            collector: keys.receipts.collector(&transport)?,
            transport,
            place,
            cluster,
        })
    }

    fn route(&self) -> Route<'_> {
        Route {
            transport: &self.transport,
            place: &self.place,
            on_shutdown: OnShutdown::Finish,
        }
    }

    fn current(&self) -> Result<Option<Current>, Failure> {
        let Download::Found {
            bytes,
            size,
            validator,
        } = self.route().get(&self.place, Ask::Start(None))?
        else {
            return Ok(None);
        };
        let header = Header::parse(&bytes).ok();
        Ok(Some(Current {
            header,
            size,
            validator,
        }))
    }

    fn in_place(&self, archive: &Archive) -> Result<Option<InPlace>, Failure> {
        InPlace::fetch(&self.route(), archive, self.public_key())
    }

    /// Where the snapshot in place cannot tell what the nodes have, the archive does.
    fn name_unrevoked(&self, due: &Bulletin, live: Live<'_>, report: &mut TargetReport) {
        let archive = Archive::load(live.store);
        let (sent, bulletin) = match self.in_place(&archive) {
            Ok(Some(InPlace { contents, .. })) => (Some(contents.directory), contents.bulletin),
            // Nodes may follow what somebody else has put there.
            Err(_) if matches!(self.current(), Ok(Some(_))) => {
                (archive.last_published(live.store), Bulletin::default())
            }
            _ => (
                archive.last_published(live.store),
                archive.delivered.clone(),
            ),
        };
        let read = read_by(live).map(|it| it.directory);
        let kept = read.is_none().then(|| archive.latest(live.store)).flatten();
        let sent = Telling {
            directory: sent.as_ref(),
            bulletin: &bulletin,
        };
        let due = Telling {
            directory: read.or(kept.as_ref()),
            bulletin: due,
        };
        for (user, why) in unrevoked::of(&sent, &due, sup_engine::now()) {
            report.not_revoked(&user, why);
        }
    }
}

/// Who would lose what, against the last directory that was published.
fn unsent_losses(next: &Directory, store: &Store) -> Vec<(String, String)> {
    let last = Archive::load(store)
        .last_published(store)
        .unwrap_or_default();
    let losses = revocations(&last, next, sup_engine::now()).into_iter();
    losses.map(|(user, loss)| (user.into(), loss)).collect()
}

impl Target for Publisher {
    fn name(&self) -> &'static str {
        KIND.name
    }

    fn scope(&self) -> Scope {
        Scope::Fleet
    }

    fn upkeep(&self) -> Option<Duration> {
        Some(self.resign_after / 2)
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        if let Some(fetched) = read_by(live) {
            let access = Access::of_defaults(&self.defaults)?;
            let (directory, findings) = (fetched.directory, fetched.findings);
            (report.warnings).extend(released_nodes::directory_warnings(
                directory, findings, &access,
            ));
        }
        let mut archive = Archive::load(live.store);
        let bulletin = archive.bulletin_for(live);
        let outcome = self.send(&mut archive, &bulletin, live, report);
        if outcome.is_err() {
            self.name_unrevoked(&bulletin, live, report);
        } else if let Some(next) = read_by(live).filter(|_| live.writer().is_none()) {
            // The plan of a dry run shows only those whom this host lets in.
            let shown = losers(live.plan);
            let losses = unsent_losses(next.directory, live.store).into_iter();
            let others = losses.filter(|(user, _)| !shown.contains(&**user));
            (report.changes).extend(
                others.map(|(user, loss)| format!("on other nodes, take from {user} {loss}")),
            );
        }
        outcome
    }

    fn announce(&self, live: Live<'_>, transaction: &mut Transaction) {
        if live.occasion == Occasion::Overrides {
            Archive::load(live.store).follow_amendment(live, transaction);
        }
    }

    fn check(&self, live: Live<'_>) -> Vec<Observation> {
        let if_well = format!("{} is up to date", self.place);
        self.check_by_dry_run(live, &if_well)
    }

    fn last_published(&self, store: &Store) -> Option<Directory> {
        Archive::load(store).last_published(store)
    }

    fn adopted(&self, store: &Store) -> Option<(Directory, String)> {
        Archive::load(store).adopted(store)
    }

    fn losers_elsewhere(&self, next: &Directory, store: &Store) -> Vec<String> {
        let losses = unsent_losses(next, store).into_iter();
        losses.map(|(user, _)| user).collect()
    }

    fn note_published(&self, store: &Store, transaction: &mut Transaction) {
        Archive::load(store).note_published(transaction);
    }

    /// An error is left to `apply`, which then replaces nothing.
    fn locks_to_take_over(&self, store: &Store, is_forced: bool) -> Vec<Override> {
        (self.predecessors_locks(&Archive::load(store), is_forced)).unwrap_or_default()
    }

    fn has_published(&self) -> Result<bool, Failure> {
        Ok(self.current()?.is_some_and(|it| it.header.is_some()))
    }
}
