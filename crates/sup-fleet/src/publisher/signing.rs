//! Whether the place needs a new signing, of what, and under which serial and time.

use std::time::Duration;

use jiff::Timestamp;
use sup_engine::{Live, Occasion, TargetError, TargetReport};
use sup_io::text::Printable;
use sup_model::encoding::Bulletin;
use sup_model::overrides::Effect;
use sup_model::stamp::Stamp;
use sup_model::standstill::Cause;
use sup_store::{Store, StoreError};

use super::archive::{Archive, Content, read_by};
use super::upload::Upload;
use super::{Current, Publisher, released_nodes};
use crate::header::Header;
use crate::keys::SigningKey;

/// A serial is about the time in seconds. No clock gives a higher one, however wrong it is, and to
/// follow a forged one could use up all that are left.
const HIGHEST_SERIAL_FOLLOWED: u64 = 1 << 40;

#[derive(Debug, thiserror::Error)]
#[error(
    "{0} holds {1}, which this publisher did not write. Run one publisher only. To take its place, \
     make sure of the ledger and run `sync --force` once"
)]
struct Foreign(String, String);

/// What the place is to hold.
struct Outgoing {
    content: Content,
    /// The one in the body.
    bulletin: Bulletin,
    /// Its directory has been read just now, so it may bear this moment's time.
    is_read: bool,
}

impl Publisher {
    /// Where no body can be had for the live generation, the locks travel with the directory that
    /// the nodes have. Those who were disabled ahead of the guard stay so, since it may be older.
    pub(super) fn send(
        &self,
        archive: &mut Archive,
        bulletin: &Bulletin,
        live: Live<'_>,
        report: &mut TargetReport,
    ) -> Result<(), TargetError> {
        let error = match archive.body_for(live, &self.defaults, bulletin) {
            Err(error) => error,
            Ok(content) => {
                let outgoing = Outgoing {
                    content,
                    bulletin: bulletin.clone(),
                    // One that is sent late, after syncs have begun to fail, is not of this moment.
                    is_read: read_by(live).is_some() && live.trouble.is_none(),
                };
                return self.publish(archive, &outgoing, live, report);
            }
        };
        let found = self.in_place(archive).ok().flatten();
        let found = found.and_then(|it| it.with_deltas(&self.route(), self.public_key()).ok());
        let Some(mut found) = found.filter(|it| !it.is_behind) else {
            return Err(error);
        };
        let (parked, sent) = (
            bulletin.parked_uids(),
            found.contents.bulletin.overrides.iter(),
        );
        let disabled = sent.filter(|it| it.effect == Effect::Disabled && !parked.contains(&it.uid));
        let list = bulletin.overrides.iter().chain(disabled);
        let bulletin = Bulletin::new(list, bulletin.standstill.clone());
        bulletin.put_into(&mut found.plain)?;
        let outgoing = Outgoing {
            content: Content::of(found.plain),
            bulletin,
            is_read: false,
        };
        self.publish(archive, &outgoing, live, report)?;
        let lacks_nothing = live.occasion == Occasion::Overrides
            && live.store.hold()?.is_none()
            && !archive.has_outstanding_upload();
        if !lacks_nothing {
            return Err(error);
        }
        let serial = found.header.stamp.serial;
        let warning = format!("locks and grants go with the directory of serial {serial}: {error}");
        report.warnings.push(warning);
        Ok(())
    }

    fn publish(
        &self,
        archive: &mut Archive,
        outgoing: &Outgoing,
        live: Live<'_>,
        report: &mut TargetReport,
    ) -> Result<(), TargetError> {
        let (current, key) = (self.current()?, SigningKey::load(&self.key)?);
        let header = current.as_ref().and_then(|it| it.header.as_ref());
        let own = header.filter(|it| archive.has_signed(&it.signature));
        if let Some(current) = current
            .as_ref()
            .filter(|_| own.is_none() && !live.is_forced)
        {
            return Err(self.foreign(current).into());
        }
        if header.is_some() && own.is_none() {
            self.check_locks_are_kept(archive, &outgoing.bulletin)?;
        }

        let (now, content) = (Timestamp::now().as_second(), &outgoing.content);
        let upload = Upload::prepare(&self.transport, &self.place, &key, content);
        // Nodes that have taken another head, by a run that died or a rival's, refuse a lower serial.
        let other_head = upload.found_header().filter(|it| {
            let is_own = own.is_some_and(|own| own.stamp == it.stamp);
            !(is_own && it.body_digest == content.state)
                && (it.key == key.public() || live.is_forced)
        });
        let followed = |it: &Header| it.stamp.serial.min(HIGHEST_SERIAL_FOLLOWED);
        let head_serial = other_head.as_ref().map_or(0, followed);
        // It is there only if the snapshot in place is the last signing, and needs no other.
        let chain = (archive.chain.clone()).filter(|chain| {
            own.zip(current.as_ref()).is_some_and(|(own, current)| {
                (chain.newest.state, &chain.newest.stamp) == (content.state, &own.stamp)
                    && (own.key, &own.stamp.cluster) == (key.public(), &self.cluster)
                    && current.size == own.snapshot_len()
                    && head_serial < own.stamp.serial
            })
        });
        let is_fresh = own.is_some_and(|it| {
            // One from the future was signed before the clock was mended.
            let age = u64::try_from(now.saturating_sub(it.stamp.signed_at));
            age.is_ok_and(|age| Duration::from_secs(age) < self.resign_after)
        });
        // A hold is the admin's word that the directory is right, so it must not outlast `max_age`.
        let is_held_sync = live.trouble.is_some_and(|it| it.cause == Cause::Hold);
        // The directory is as old as the oldest source in it.
        let is_stale = matches!(live.store.record(), Ok(Some(it)) if it.has_stale_source());
        let is_renewed = outgoing.is_read && !is_stale || is_held_sync && !is_fresh;
        if let Some(chain) =
            (chain.as_ref()).filter(|_| (is_fresh || !is_renewed) && !live.is_forced)
        {
            upload.mend_head(chain, live.writer(), report)?;
            let stamp = &chain.newest.stamp;
            return Ok(note_in_place(stamp, outgoing, archive, live, report)?);
        }
        // By the clock, a publisher that is restored from a backup still goes on above what nodes have had.
        let clock = now.unsigned_abs();
        let theirs = header.filter(|it| it.is_intact());
        let theirs = theirs.map_or(0, followed).max(head_serial);
        let serial = archive.serial.max(theirs).max(clock).saturating_add(1);
        if let Some(writer) = live.writer() {
            let stamp = Stamp {
                cluster: self.cluster.clone(),
                serial,
                signed_at: match is_renewed {
                    true => now,
                    false => last_signing(own, live.store),
                },
            };
            let seen = current.as_ref().and_then(|it| it.validator.as_ref());
            upload.write(&stamp, (own, seen), archive, writer, report)?;
            note_in_place(&stamp, outgoing, archive, live, report)?;
        }
        let verb = chain.map_or("write", |_| "sign again");
        report
            .changes
            .push(format!("{verb} {}, serial {serial}", self.place));
        (report.warnings).extend(released_nodes::override_warnings(
            &outgoing.bulletin.overrides,
        ));
        Ok(())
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

fn note_in_place(
    stamp: &Stamp,
    outgoing: &Outgoing,
    archive: &mut Archive,
    live: Live<'_>,
    report: &mut TargetReport,
) -> Result<(), StoreError> {
    report.published = Some(stamp.clone());
    (live.writer()).map_or(Ok(()), |it| {
        archive.note_delivered(&outgoing.bulletin, it, live.store)
    })
}

/// Nodes count `max_age` from it, so a snapshot that brings no new read keeps it.
fn last_signing(own: Option<&Header>, store: &Store) -> i64 {
    let on_record = || {
        let record = store.record().ok()??;
        (record.published.map(|it| it.signed_at)).or(record.last_good_run)
    };
    (own.map(|it| it.stamp.signed_at).or_else(on_record)).unwrap_or(0)
}
