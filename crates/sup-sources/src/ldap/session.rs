//! One read from one server: from the mirror if that can be brought up to date, and otherwise in full.

use foldhash::HashSet;
use jiff::Timestamp;
use sup_engine::{Context, Extent, Progress};
use sup_io::text::Printable;
use sup_model::records::{Cursor, RawRecords};
use sup_net::ldap::{Connection, Fault};
use sup_policy::reads::{Reading, Screening, Steadiness};
use sup_store::{StoreError, Writer};

use super::approach::Approach;
use super::catch_up::catch_up;
use super::collector::Collector;
use super::feed::{Id, MOST_CHANGES, Place, Stop};
use super::full_read::{self, Copies, FullRead, Remarks};
use super::lists::{List, Lists};
use super::marker::{Coverage, Marker};
use super::mirror::compare::{Balance, differences};
use super::mirror::{Head, Mending, Mirror, records, row};
use super::settings::Settings;

const NOBODY_PERMITTED: &str = "no user matches [source] access_filter, so all are parked. \
    Check the filter, and that bind_dn may search by its attributes";

pub struct Session<'a> {
    pub settings: &'a Settings,
    pub cx: &'a Context<'a>,
    /// `None` if no mirror is to be used or kept.
    pub writer: Option<&'a Writer>,
    pub connection: &'a mut Connection,
    pub lists: Lists<'a>,
    pub warnings: Vec<String>,
}

impl Session<'_> {
    async fn marker(&mut self) -> Result<Option<Marker>, Fault> {
        if !self.settings.trusts_marker || self.lists.are_computed() {
            return Ok(None);
        }
        Marker::read(self.connection, &self.lists.bases()).await
    }

    fn load(&self) -> Option<Mirror> {
        Mirror::load(self.cx.store, self.settings.digest(self.cx)).filter(|_| self.writer.is_some())
    }

    fn due_at(&self, head: &Head) -> Option<i64> {
        let (read_at, now) = (head.read_at?, Timestamp::now().as_second());
        let due_at = read_at.saturating_add_unsigned(self.settings.full_read_every.as_secs());
        (read_at..due_at).contains(&now).then_some(due_at)
    }

    /// The mirror only saves time, so a sync goes on without.
    fn kept<T>(&mut self, written: Result<T, StoreError>) -> Option<T> {
        let warn = |error| {
            self.warnings
                .push(format!("{error}. The next sync may read everything"))
        };
        written.map_err(warn).ok()
    }

    fn save(&mut self, mirror: &mut Mirror) {
        if let Some(writer) = self.writer {
            self.kept(mirror.save(writer));
        }
    }

    /// `None` if only a full read will do.
    async fn catch_up(
        &mut self,
        mirror: &mut Mirror,
        marker: &Marker,
    ) -> Result<Option<HashSet<Id>>, Fault> {
        let quota = self.settings.server.quota;
        let outcome = catch_up(mirror, self.connection, &self.lists, marker, quota).await;
        self.connection.renew_quotas();
        self.save(mirror);
        match outcome {
            Ok(read) => Ok(Some(read)),
            Err(Stop::ReadAll) => Ok(None),
            Err(Stop::Fault(fault)) => Err(fault),
        }
    }

    /// That of the mirror, if it is up to date or needs little for that. It stays the same through
    /// a write that changes nothing which SUP reads, such as a logon.
    pub async fn edition(&mut self) -> Result<Option<String>, Fault> {
        let Some((marker, mut mirror)) = self.marker().await?.zip(self.load()) else {
            return Ok(None);
        };
        let is_current = match marker.place {
            Some(Place::OpenLdap(_)) if mirror.head.marker != marker.text => false,
            Some(Place::OpenLdap(_)) if !mirror.head.mending.is_pending() => {
                mirror.head.run == marker.run
            }
            _ => mirror.is_sound() && self.catch_up(&mut mirror, &marker).await?.is_some(),
        };
        Ok(is_current.then_some(mirror.head.edition))
    }

    pub async fn read(
        &mut self,
        approach: &Approach<'_>,
        progress: &Progress,
    ) -> Result<Reading, Fault> {
        let marker = self.marker().await?;
        let mut mirror = self.load().filter(|it| marker.is_some() && it.is_sound());
        if let Some((mirror, marker)) = mirror.as_mut().zip(marker.as_ref()) {
            progress.begin(format!("reading what has changed from {}", approach.uri));
            if self.catch_up(mirror, marker).await?.is_some() && self.due_at(&mirror.head).is_some()
            {
                return self.read_mirror(mirror, mirror.rows(), marker).await;
            }
        }
        let mut screening = None;
        let reading = (self.read_all(marker, mirror, (approach, progress), &mut screening)).await?;
        Ok(Reading {
            screening,
            ..reading
        })
    }

    /// As `Source::changed_users`.
    pub async fn changed_users(&mut self, since: &str) -> Result<Option<Reading>, Fault> {
        // `read` may follow at once, and must not use up the second look at `memberOf`.
        if self.lists.all.iter().any(List::is_filtered_by_links) {
            return Ok(None);
        }
        let Some((marker, mut mirror)) = self.marker().await?.zip(self.load()) else {
            return Ok(None);
        };
        if !mirror.is_sound() || self.catch_up(&mut mirror, &marker).await?.is_none() {
            return Ok(None);
        }
        let Some(rows) = mirror.users_changed_since(since) else {
            return Ok(None);
        };
        let reading = self.read_mirror(&mirror, rows, &marker).await?;
        let RawRecords {
            cursor, findings, ..
        } = &reading.records;
        Ok((cursor.is_some() && findings.is_empty()).then_some(reading))
    }

    async fn read_mirror(
        &mut self,
        mirror: &Mirror,
        rows: impl Iterator<Item = row::Row<'_>>,
        marker: &Marker,
    ) -> Result<Reading, Fault> {
        let steadiness = match self.marker().await? {
            Some(last) if last.text == marker.text => Steadiness::Atomic,
            _ => Steadiness::Doubtful,
        };
        self.cx.note_extent(Extent::Changes);
        let collector = records::collect(rows, &self.lists);
        let (records, next_start) = self.finish(collector)?;
        Ok(self.reading(
            records,
            steadiness,
            Some(marker),
            Some((&mirror.head, next_start)),
        ))
    }

    /// With the second since 1970 at which the next account becomes valid.
    fn finish(&mut self, collector: Collector<'_>) -> Result<(RawRecords, i64), Fault> {
        if collector.permits_nobody() {
            self.warnings.push(NOBODY_PERMITTED.into());
        }
        let next_start = collector.next_start();
        let records = collector
            .finish()
            .map_err(|it| Fault::Unusable(it.to_string()))?;
        Ok((records, next_start))
    }

    fn reading(
        &self,
        records: RawRecords,
        steadiness: Steadiness,
        marker: Option<&Marker>,
        mirrored: Option<(&Head, i64)>,
    ) -> Reading {
        // What changed meanwhile was read in part, so no marker stands for these records.
        let mirrored = mirrored.filter(|_| steadiness != Steadiness::Doubtful);
        let cursor = mirrored.and_then(|(head, next_start)| {
            Some(Cursor {
                marker: head.edition.clone(),
                read_at: head.read_at?,
                due_at: self.due_at(head)?.min(next_start),
            })
        });
        Reading {
            records: RawRecords { cursor, ..records },
            steadiness,
            bookmark: marker.and_then(|it| it.position.bookmark()),
            screening: None,
        }
    }

    async fn read_all(
        &mut self,
        marker: Option<Marker>,
        old: Option<Mirror>,
        at: (&Approach<'_>, &Progress),
        screening: &mut Option<Screening>,
    ) -> Result<Reading, Fault> {
        let (now, writer) = (Timestamp::now(), self.writer.filter(|_| marker.is_some()));
        let mut place = writer.and(marker.as_ref()).and_then(|it| it.place.clone());
        if let Some(start) = &mut place {
            match start.begin(self.connection).await {
                Ok(()) => {}
                Err(Stop::ReadAll) => place = None,
                Err(Stop::Fault(fault)) => return Err(fault),
            }
        }
        let mut copies = writer
            .and_then(|it| self.kept(it.begin_mirror()))
            .map(|draft| Copies {
                draft,
                balance: old.as_ref().map(Balance::of),
            });
        let collector = Collector::new(self.lists.schema, self.lists.has_access_filter);
        let FullRead {
            mut collector,
            remarks,
        } = full_read::read(
            self.connection,
            at,
            &self.lists,
            marker.as_ref(),
            (collector.screening(self.cx.now()), copies.as_mut()),
        )
        .await?;
        let Remarks {
            coverage,
            can_be_followed,
            warnings,
        } = remarks;
        self.cx.note_extent(Extent::Full);
        self.warnings.extend(warnings);
        let is_within = |seconds| {
            marker
                .as_ref()
                .is_some_and(|it| it.has_write_since(now.as_second() - seconds))
        };
        let dangling = if is_within(Mending::SECONDS) {
            collector.dangling_members()
        } else {
            Vec::new()
        };
        let has_links = is_within(1) && self.lists.all.iter().any(List::is_filtered_by_links);
        *screening = collector.take_screening();
        let (records, next_start) = self.finish(collector)?;
        let Some(marker) = marker else {
            self.forget_mirror();
            return Ok(Reading::new(records, Steadiness::Unknown));
        };

        marker.outlast_start(self.connection).await;
        let last = self.marker().await?;
        // Only with a feed does SUP notice that 389 DS has been restored.
        let is_covered = coverage == Coverage::Whole
            && (can_be_followed || !matches!(marker.place, Some(Place::Ds389(_))));
        let mut steadiness = match &last {
            Some(last) if last.text == marker.text && is_covered => Steadiness::Still,
            Some(last) if last.text == marker.text => Steadiness::Unknown,
            _ => Steadiness::Doubtful,
        };
        if coverage == Coverage::Partial && steadiness != Steadiness::Doubtful {
            self.cx.distrust_marker();
        }
        let kept = (copies.filter(|_| is_covered))
            .and_then(|Copies { draft, balance }| Some((self.kept(draft.commit())?, balance)));
        let Some((file, balance)) = kept else {
            self.forget_mirror();
            return Ok(self.reading(records, steadiness, Some(&marker), None));
        };

        let earlier = old.as_ref().map(|it| &it.head);
        let mending = earlier
            .map(|it| &it.mending)
            .filter(|it| !it.dangling.is_empty());
        let head = Head {
            settings: self.settings.digest(self.cx),
            run: marker.run.clone(),
            marker: marker.text.clone(),
            place: place.filter(|_| can_be_followed),
            edition: Head::new_edition(&marker.text),
            read_at: Some(now.as_second()),
            witnesses: earlier.map(|it| it.witnesses.clone()).unwrap_or_default(),
            user_changes: Vec::new(),
            mending: Mending {
                dangling,
                newcomers: Vec::new(),
                // Not prolonged, or a directory with many unknown members would always be read in full.
                until: mending.map_or(now.as_second() + Mending::SECONDS, |it| it.until),
                has_links,
            },
        };
        let mut new = Mirror::new(head, file);
        if let Some((old, balance)) = old.zip(balance) {
            let missed = self
                .compare(old, &mut new, balance.differing(), &records, last)
                .await?;
            if let Some(first) = missed.first() {
                self.warnings.push(format!(
                    "the source has changed, but its change marker has not shown it: {} of its entries \
                     differed from SUP's mirror, such as {}. For a week each run reads it in full. If \
                     this recurs, set [source] change_marker = false",
                    missed.len(),
                    Printable(first)
                ));
                self.cx.distrust_marker();
                self.forget_mirror();
                if steadiness == Steadiness::Still {
                    steadiness = Steadiness::Unknown;
                }
                return Ok(self.reading(records, steadiness, Some(&marker), None));
            }
        }
        self.save(&mut new);
        Ok(self.reading(
            records,
            steadiness,
            Some(&marker),
            Some((&new.head, next_start)),
        ))
    }

    /// The DNs of the entries that the old mirror had wrong, although it counted as up to date.
    async fn compare(
        &mut self,
        mut old: Mirror,
        new: &mut Mirror,
        mut differing: HashSet<Id>,
        records: &RawRecords,
        last: Option<Marker>,
    ) -> Result<Vec<String>, Fault> {
        let is_ad_or_389 = matches!(new.head.place, Some(Place::Ad(_) | Place::Ds389(_)));
        if is_ad_or_389 {
            let some = HashSet::from_iter(differing.iter().copied().take(MOST_CHANGES));
            let before = old.find(&some);
            for id in some {
                let dn = before.get(&id).and_then(|it| row::all(it).next());
                new.head.add_witness(id, dn.map_or("", row::Row::dn));
            }
        }
        let Some(last) = last.filter(|_| !differing.is_empty()) else {
            return Ok(Vec::new());
        };
        // What has changed during the read is no fault of the feed.
        let quota = self.settings.server.quota;
        match catch_up(&mut old, self.connection, &self.lists, &last, quota).await {
            Ok(read) => differing.retain(|it| !read.contains(it)),
            Err(Stop::ReadAll) => differing.clear(),
            Err(Stop::Fault(fault)) => return Err(fault),
        }
        Ok(differences(&differing, [&old, new], records, &self.lists))
    }

    fn forget_mirror(&mut self) {
        if let Some(writer) = self.writer {
            self.kept(writer.remove_mirror());
        }
    }
}
