//! `[target.snapshot]`: publishes the whole `Directory`, signed, for nodes to fetch.

mod archive;
mod group_warnings;
mod unpublished;

use std::time::Duration;

use jiff::Timestamp;
use sup_config::{ConfigError, Keys as _, Lazy, Secret, SecretKeys, Section, Time};
use sup_engine::{Live, Observation, Scope, Target, TargetError, TargetKind, TargetReport, losers};
use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_io::text::{Printable, some_of};
use sup_model::checked::Moment;
use sup_model::directory::Directory;
use sup_model::stamp::Stamp;
use sup_net::runtime::OnShutdown;
use sup_net::s3::is_plain_name;
use sup_store::{Store, Transaction};

use crate::body;
use crate::header::Header;
use crate::keys::SigningKey;
use crate::place::Place;
use crate::transport::{Ask, Download, Transport, TransportKeys};
use crate::validator::Validator;
use archive::{Archive, Body};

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
        /// How often SUP signs an unchanged snapshot again. Every node then downloads it.
        resign_after: Time = "1h",
        transport: TransportKeys as group,
    }
}

/// A serial is about the time in seconds. No clock gives a higher one, however wrong it is, and to
/// follow a forged one could use up all that are left.
const HIGHEST_SERIAL_FOLLOWED: u64 = 1 << 40;

struct Publisher {
    place: Place,
    key: Secret,
    cluster: String,
    resign_after: Duration,
    /// `[access]` and `[node]`, as TOML.
    defaults: String,
    transport: Transport,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0} holds {1}, which this publisher did not write. Run one publisher only. To take its place, \
     make sure of the ledger and run `sync --force` once"
)]
struct Foreign(String, String);

/// What is at the place now.
struct Current {
    /// `None` for a file of another kind.
    header: Option<Header>,
    size: u64,
    validator: Option<Validator>,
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
        let places = std::slice::from_ref(&place);
        Ok(Self {
            key: keys
                .signing_key
                .require("a file that `sup-builder keygen` has made")?,
            resign_after: keys.resign_after.0,
            defaults: section.cluster_defaults(),
            transport: Transport::new(keys.transport, "target.snapshot", places)?,
            place,
            cluster,
        })
    }

    fn current(&self) -> Result<Option<Current>, Failure> {
        let Download::Found {
            bytes,
            size,
            validator,
        } = self
            .transport
            .get(&self.place, Ask::Header, OnShutdown::Finish)?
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

    fn publish(
        &self,
        mut archive: Archive,
        body: Body,
        current: Option<Current>,
        live: Live<'_>,
        report: &mut TargetReport,
    ) -> Result<(), TargetError> {
        let key = SigningKey::load(&self.key)?;
        let header = current.as_ref().and_then(|it| it.header.as_ref());
        let own = header.filter(|it| archive.has_signed(&it.signature));
        if let Some(current) = current
            .as_ref()
            .filter(|_| own.is_none() && !live.is_forced)
        {
            return Err(self.foreign(current).into());
        }

        let now = Timestamp::now().as_second();
        let is_same = own.is_some_and(|it| {
            (it.body_digest, it.key, &it.stamp.cluster)
                == (body.digest, key.public(), &self.cluster)
                && current
                    .as_ref()
                    .is_some_and(|current| current.size == it.snapshot_len())
        });
        let is_fresh = own.is_some_and(|it| {
            // One from the future was signed before the clock was mended.
            let age = u64::try_from(now.saturating_sub(it.stamp.signed_at));
            age.is_ok_and(|age| Duration::from_secs(age) < self.resign_after)
        });
        if is_same && is_fresh && !live.is_forced {
            return Ok(());
        }
        // By the clock, a publisher that is restored from a backup still goes on above what nodes have had.
        let clock = now.unsigned_abs();
        let theirs = header.filter(|it| it.is_intact());
        let theirs = theirs.map_or(0, |it| it.stamp.serial.min(HIGHEST_SERIAL_FOLLOWED));
        let serial = archive.serial.max(theirs).max(clock).saturating_add(1);
        if let Some(writer) = live.writer() {
            let (cluster, packed) = (self.cluster.clone(), body.packed(live.store)?);
            let next = Header::sign(
                Stamp {
                    cluster,
                    serial,
                    signed_at: now,
                },
                &packed,
                &key,
            );
            archive.announce(&next, own, writer)?;
            let seen = current.as_ref().and_then(|it| it.validator.as_ref());
            self.transport.put(&self.place, &next, &packed, seen)?;
        }
        let verb = if is_same { "sign again" } else { "write" };
        report
            .changes
            .push(format!("{verb} {}, serial {serial}", self.place));
        Ok(())
    }

    /// The snapshot in place tells best what the nodes have. Where it cannot, the archive does.
    fn name_unrevoked(&self, is_readable: bool, live: Live<'_>, report: &mut TargetReport) {
        let archived = || Archive::load(live.store).last_published(live.store);
        let in_place = is_readable.then(|| self.directory_in_place(live.store));
        let Some(old) = in_place.flatten().or_else(archived) else {
            return;
        };
        // A rollback has no other directory than the archive's.
        let restored = live.fetched().is_none().then(archived).flatten();
        let Some(new) = live.fetched().map(|it| it.directory).or(restored.as_ref()) else {
            return;
        };
        for (user, loss) in unpublished::revocations(&old, new, sup_engine::now()) {
            let why = format_args!(
                "the nodes' snapshot still gives them {loss}. Mend [target.snapshot], and sync again"
            );
            report.not_revoked(user, why);
        }
    }

    /// Only one that was signed by this publisher, or with its key.
    fn directory_in_place(&self, store: &Store) -> Option<Directory> {
        let download = self
            .transport
            .get(&self.place, Ask::Whole, OnShutdown::Finish);
        let Ok(Download::Found { bytes, .. }) = download else {
            return None;
        };
        let header = Header::parse(&bytes).ok().filter(|it| {
            let has_own_key =
                || SigningKey::load(&self.key).is_ok_and(|own| own.public() == it.key);
            it.is_intact() && (Archive::load(store).has_signed(&it.signature) || has_own_key())
        })?;
        let contents = body::unpack(header.body(&bytes).ok()?, Quota::AMPLE);
        Some(contents.ok()?.directory)
    }

    fn foreign(&self, current: &Current) -> Foreign {
        let what = current
            .header
            .as_ref()
            .map_or("a file".into(), |Header { stamp, .. }| {
                let time = Timestamp::from_second(stamp.signed_at).unwrap_or_default();
                format!(
                    "serial {} of \"{}\", signed at {time}",
                    stamp.serial,
                    Printable(&stamp.cluster)
                )
            });
        Foreign(self.place.to_string(), what)
    }
}

/// Who would lose what, against the last directory that was published.
fn unsent_losses(next: &Directory, store: &Store) -> Vec<(String, String)> {
    let last = Archive::load(store)
        .last_published(store)
        .unwrap_or_default();
    let losses = unpublished::revocations(&last, next, sup_engine::now()).into_iter();
    losses.map(|(user, loss)| (user.into(), loss)).collect()
}

/// Warns, from the day before, of the accounts whose last hours a node of release 0.1.0 cuts off.
fn early_ends(directory: &Directory) -> Option<String> {
    let now = sup_engine::now();
    let is_near = |end: Moment| end != end.midnight() && end.day() - now.day() <= 1;
    let users = directory.users.iter();
    let ending = users.filter(|it| it.expiry.is_some_and(is_near) && !it.is_parked_at(now));
    let names = Vec::from_iter(ending.map(|it| it.name.as_str()));
    (!names.is_empty()).then(|| {
        format!(
            "a node of release 0.1.0 knows only days, so it shuts out {} from the midnight (UTC) \
             before their account ends. Upgrade any such node",
            some_of(&names)
        )
    })
}

impl Target for Publisher {
    fn name(&self) -> &'static str {
        KIND.name
    }

    fn scope(&self) -> Scope {
        Scope::Fleet
    }

    fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        if live.occasion == sup_engine::Occasion::Overrides
            && live.writer().is_some()
            && live.store.hold()?.is_none()
        {
            return Ok(());
        }
        (report.warnings).extend(live.fetched().and_then(|it| early_ends(it.directory)));
        if let Some(fetched) = live.fetched() {
            (report.warnings).extend(group_warnings::of(fetched.directory, fetched.findings));
        }
        let mut archive = Archive::load(live.store);
        let body = archive.body_for(live, &self.defaults);
        let current = self.current();
        let is_readable = matches!(current, Ok(Some(_)));
        let outcome = body.and_then(|body| self.publish(archive, body, current?, live, report));
        if outcome.is_err() {
            self.name_unrevoked(is_readable, live, report);
        } else if let Some(next) = live.fetched().filter(|_| live.writer().is_none()) {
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

    fn check(&self, live: Live<'_>) -> Vec<Observation> {
        let if_well = format!("{} is up to date", self.place);
        self.check_by_dry_run(live, &if_well)
    }

    fn last_published(&self, store: &Store) -> Option<Directory> {
        Archive::load(store).last_published(store)
    }

    fn losers_elsewhere(&self, next: &Directory, store: &Store) -> Vec<String> {
        let losses = unsent_losses(next, store).into_iter();
        losses.map(|(user, _)| user).collect()
    }

    fn note_published(&self, store: &Store, transaction: &mut Transaction) {
        Archive::load(store).note_published(transaction);
    }

    fn has_published(&self) -> Result<bool, Failure> {
        Ok(self.current()?.is_some_and(|it| it.header.is_some()))
    }
}
