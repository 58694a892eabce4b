//! Brings the mirror up to date. The feed names entries, and each of them is read again. So are those
//! that change with them, of which no feed tells: the groups that list a DN, and the lists whose
//! filters look at other entries.

use std::mem;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use ldap3::Scope;
use sup_io::quota::Quota;
use sup_net::ldap::{Base, Connection, Entry, Filter, Search, dn};

use super::feed::{Changes, Class, Id, MOST_CHANGES, Place, Stop};
use super::lists::{Kind, List, Lists};
use super::marker::Marker;
use super::mirror::{Mending, Mirror, row};

/// For `refint` to follow a rename. Until it has, the user is in none of their groups.
const MENDING_PAUSES: [Duration; 4] = [ms(20), ms(80), ms(300), ms(600)];
/// A larger entry costs too much to be read with every sync.
const LARGEST_WITNESS: usize = 16 << 10;

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Entries to read again, each at a DN.
type Suspects = HashMap<Id, String>;

/// Gives the entries that it has read again. After a `Stop`, only a full read can replace the mirror.
pub async fn catch_up(
    mirror: &mut Mirror,
    connection: &mut Connection,
    lists: &Lists<'_>,
    marker: &Marker,
    quota: Quota,
) -> Result<HashSet<Id>, Stop> {
    // Put back at the end, so that a mirror which is half done is of no server.
    let run = mem::take(&mut mirror.head.run);
    if run != marker.run || mirror.is_overgrown() {
        return Err(Stop::ReadAll);
    }
    let mut place = marker.place.clone().filter(|_| mirror.head.place.is_some());
    let changes = match (&mirror.head.place, &mut place) {
        (Some(then), Some(now)) => then.changes(now, connection).await?,
        _ if mirror.head.marker == marker.text => Changes::default(),
        _ => return Err(Stop::ReadAll),
    };
    marker.text.clone_into(&mut mirror.head.marker);
    let Some(feed) = &marker.place else {
        mirror.head.run = run;
        return Ok(HashSet::default());
    };
    let mut round = Round {
        mirror,
        connection,
        lists,
        feed,
        read: HashSet::default(),
        moves: Vec::new(),
    };
    round.follow(changes).await?;
    let Round { read, moves, .. } = round;
    if moves.iter().any(|it| it.from.is_none()) {
        for list in &lists.all {
            (quota.check_records(mirror.rows_in(list.kind).count())).map_err(|_| Stop::ReadAll)?;
        }
    }
    (mirror.head.run, mirror.head.place) = (run, place);
    Ok(read)
}

struct Round<'a> {
    mirror: &'a mut Mirror,
    connection: &'a mut Connection,
    lists: &'a Lists<'a>,
    feed: &'a Place,
    /// So far.
    read: HashSet<Id>,
    moves: Vec<Move>,
}

/// An entry that has entered the mirror, left it, or got another DN.
struct Move {
    from: Option<String>,
    to: Option<String>,
}

fn dn_of(rows: &[u8]) -> Option<&str> {
    row::all(rows).next().map(row::Row::dn)
}

impl Round<'_> {
    fn is_openldap(&self) -> bool {
        matches!(self.feed, Place::OpenLdap(_))
    }

    async fn follow(&mut self, mut changes: Changes) -> Result<(), Stop> {
        let earlier = mem::take(&mut self.mirror.head.mending);
        let (suspects, known) = self.suspects(&mut changes).await?;
        self.read_again(suspects, known).await?;

        let mut classes = changes.touched.values().map(|it| it.1);
        let may_have_linked = classes.any(|it| it != Class::Person)
            || !changes.present.is_empty()
            || !self.moves.is_empty();
        // Groups first, since one that has gone changes the others.
        for list in self.lists.all.iter().rev() {
            let has_linked = may_have_linked || earlier.has_links || !self.moves.is_empty();
            if has_linked && list.is_filtered_by_links()
                || changes.may_lack_deletions && !self.has_same_count(list).await?
            {
                self.call_roll(list).await?;
            }
        }
        let mending = self.follow_members(earlier).await?;
        if !self.is_openldap() {
            return self.hear_witnesses().await;
        }
        let has_links = may_have_linked && self.lists.all.iter().any(List::is_filtered_by_links);
        self.mirror.head.mending = Mending {
            has_links,
            ..mending
        };
        Ok(())
    }

    /// With the rows that the mirror has of them.
    async fn suspects(
        &mut self,
        changes: &mut Changes,
    ) -> Result<(Suspects, HashMap<Id, Vec<u8>>), Stop> {
        for (suffix, present) in &changes.present {
            let absent = self.mirror.rows().filter(|it| !present.contains(&it.id));
            let absent = absent.filter(|it| dn::is_below(it.dn(), suffix));
            changes.deleted.extend(absent.map(|it| it.id));
        }
        let named = HashSet::from_iter(changes.touched.keys().chain(&changes.deleted).copied());
        if named.len() > MOST_CHANGES {
            return Err(Stop::ReadAll);
        }
        let (known, mut suspects) = (self.mirror.find(&named), Suspects::default());
        let known_dn = |id| known.get(id).and_then(|it| dn_of(it));
        for id in &changes.deleted {
            match known_dn(id) {
                Some(dn) => _ = suspects.insert(*id, dn.into()),
                // It may be an OU that has gone out of sight, with all that is in it.
                None if self.is_openldap() => changes.may_lack_deletions = true,
                // Or a template.
                None => return Err(Stop::ReadAll),
            }
        }
        for (id, (dn, class)) in &changes.touched {
            // In AD, no user or group lies below a user or a computer.
            let is_leaf = *class == Class::Person && matches!(self.feed, Place::Ad(_));
            let may_have_moved_others = !is_leaf && known_dn(id) != Some(dn);
            if *class == Class::Template
                || may_have_moved_others && self.connection.has_children(dn).await?
            {
                if self.is_openldap() {
                    self.connection.idle(MENDING_PAUSES.iter().sum()).await;
                }
                return Err(Stop::ReadAll);
            }
            changes.may_lack_deletions |= *class == Class::Unit;
            suspects.insert(*id, dn.clone());
        }
        Ok((suspects, known))
    }

    /// The rows that a full read would give of this entry.
    async fn fetch(&mut self, id: Id, dn: &str) -> Result<Vec<u8>, Stop> {
        let (mut rows, mut can_follow, feed) = (Vec::new(), true, self.feed);
        for list in &self.lists.all {
            let Search { bases, ignores, .. } = &list.search;
            let bases = bases
                .iter()
                .filter(|it| it.covers(dn) && !ignores(dn, &it.dn));
            let bases = bases.map(|base| Base {
                dn: dn.into(),
                scope: Scope::Base,
                filter: base.filter.clone(),
            });
            let search = Search {
                bases: bases.collect(),
                base_may_be_missing: true,
                ignores: |_, _| false,
            };
            let keep = |entry: &Entry| {
                let own = feed.id_of(entry);
                can_follow &= own.is_some() && !list.is_dynamic(entry);
                // If another has taken the DN meanwhile, the feed will name both.
                if own == Some(id) {
                    row::push(&mut rows, list, id, entry);
                }
            };
            let attributes = list.attributes_and([feed.id_attribute()]);
            self.connection.search(&search, &attributes, keep).await?;
        }
        can_follow.then_some(rows).ok_or(Stop::ReadAll)
    }

    async fn read_again(
        &mut self,
        suspects: Suspects,
        known: HashMap<Id, Vec<u8>>,
    ) -> Result<(), Stop> {
        self.read.extend(suspects.keys());
        if self.read.len() > MOST_CHANGES {
            return Err(Stop::ReadAll);
        }
        for (id, dn) in suspects {
            let before = known.get(&id).map_or(&[][..], Vec::as_slice);
            let after = self.fetch(id, &dn).await?;
            if before == after {
                continue;
            }
            let [from, to] = [before, &after].map(|it| dn_of(it).map(String::from));
            if !self.is_openldap() && after.len() <= LARGEST_WITNESS {
                (self.mirror.head).add_witness(id, from.as_deref().unwrap_or(&dn));
            }
            if from != to {
                self.moves.push(Move { from, to });
            }
            self.mirror.replace(id, before, after);
        }
        Ok(())
    }

    async fn find_and_read_again(&mut self, suspects: Suspects) -> Result<(), Stop> {
        let known = self.mirror.find(&suspects.keys().copied().collect());
        self.read_again(suspects, known).await
    }

    /// Whatever has entered the list is in the mirror by now, so then nothing has left it.
    async fn has_same_count(&mut self, list: &List<'_>) -> Result<bool, Stop> {
        let (can_count, mut sum) = (matches!(self.feed, Place::Ad(it) if it.can_count), 0);
        for base in &list.search.bases {
            let count = if can_count {
                self.connection.count(base).await?
            } else {
                None
            };
            let Some(count) = count else { return Ok(false) };
            sum += count;
        }
        Ok(sum == self.mirror.rows_in(list.kind).count())
    }

    /// The ids and DNs alone.
    async fn names(&mut self, search: &Search) -> Result<Suspects, Stop> {
        let (mut names, mut has_ids, feed) = (Suspects::default(), true, self.feed);
        let note = |entry: &Entry| match feed.id_of(entry) {
            Some(id) => _ = names.insert(id, entry.dn.clone()),
            None => has_ids = false,
        };
        self.connection
            .search(search, &[feed.id_attribute()], note)
            .await?;
        has_ids.then_some(names).ok_or(Stop::ReadAll)
    }

    /// Asks who is in the list, and reads those again about whom the mirror is wrong.
    async fn call_roll(&mut self, list: &List<'_>) -> Result<(), Stop> {
        let (mut names, mut gone) = (self.names(&list.search).await?, Suspects::default());
        let mut unchanged = Vec::new();
        for row in self.mirror.rows_in(list.kind) {
            match names.get(&row.id) {
                Some(dn) if dn == row.dn() => unchanged.push(row.id),
                Some(_) => {}
                None => _ = gone.insert(row.id, row.dn().into()),
            }
        }
        unchanged.iter().for_each(|id| _ = names.remove(id));
        names.extend(gone);
        self.find_and_read_again(names).await
    }

    /// The groups that list one of these DNs, and the DNs that are listed. `None` if none lists any DN.
    fn groups_listing(&self, dns: &[String]) -> Option<(Suspects, HashSet<String>)> {
        let handles = HashMap::from_iter(dns.iter().map(|it| (dn::handle(it), it)));
        let (mut groups, mut listed, mut has_any) =
            (Suspects::default(), HashSet::default(), false);
        self.mirror.each_member(self.lists, |group, member| {
            has_any = true;
            if let Some(&dn) = handles.get(&dn::handle(member)) {
                groups.entry(group.id).or_insert_with(|| group.dn().into());
                listed.insert(dn.clone());
            }
        });
        has_any.then_some((groups, listed))
    }

    /// AD, and OpenLDAP with `refint`, rewrite a member's DN without marking the group as changed.
    async fn follow_members(&mut self, earlier: Mending) -> Result<Mending, Stop> {
        let (moves, now) = (&self.moves, Timestamp::now().as_second());
        let dns = |pick: fn(&Move) -> Option<&String>| {
            Vec::from_iter(moves.iter().filter_map(pick).cloned())
        };
        let (vacated, taken) = (dns(|it| it.from.as_ref()), dns(|it| it.to.as_ref()));
        let renamed = dns(|it| it.to.as_ref().and(it.from.as_ref()));
        let entered = dns(|it| it.to.as_ref().filter(|_| it.from.is_none()));
        let until = if moves.is_empty() {
            earlier.until
        } else {
            now + Mending::SECONDS
        };
        let dangling = [vacated, earlier.dangling].concat();
        let newcomers = [entered, earlier.newcomers].concat();
        if dangling.is_empty() && newcomers.is_empty() {
            return Ok(Mending::default());
        }
        let Some((mut groups, _)) = self.groups_listing(&[&dangling[..], &taken].concat()) else {
            return Ok(Mending::default());
        };
        // The mirror does not know what these were called before.
        for dns in newcomers.chunks(100) {
            let filter = Filter::any_of(self.lists.schema.member_dn_attributes(), dns);
            let mut search = self.lists.of(Kind::Groups).search.clone();
            (search.bases.iter_mut()).for_each(|base| base.filter = base.filter.and(&filter));
            groups.extend(self.names(&search).await?);
        }
        self.find_and_read_again(groups).await?;
        if !self.is_openldap() || !(now..=now + Mending::SECONDS).contains(&until) {
            return Ok(Mending::default());
        }
        for pause in MENDING_PAUSES.into_iter().filter(|_| !renamed.is_empty()) {
            let Some((groups, _)) = self.groups_listing(&renamed).filter(|it| !it.0.is_empty())
            else {
                break;
            };
            self.connection.idle(pause).await;
            self.find_and_read_again(groups).await?;
        }
        let dangling = self.groups_listing(&dangling).unwrap_or_default().1;
        // A steady stream of newcomers must not keep the earliest for ever.
        let newcomers = newcomers.into_iter().take(MOST_CHANGES).collect();
        Ok(Mending {
            dangling: dangling.into_iter().collect(),
            newcomers,
            until,
            has_links: false,
        })
    }

    /// 389 DS can be restored while it runs, and a controller's files can be put back. Neither says so.
    async fn hear_witnesses(&mut self) -> Result<(), Stop> {
        let mut witnesses = self.mirror.head.witnesses.clone();
        witnesses.retain(|it| !self.read.contains(&it.0));
        let known = self.mirror.find(&witnesses.iter().map(|it| it.0).collect());
        for (id, former_dn) in witnesses {
            let rows = known.get(&id).map_or(&[][..], Vec::as_slice);
            let dn = dn_of(rows).unwrap_or(&former_dn);
            if rows.len() <= LARGEST_WITNESS && self.fetch(id, dn).await? != rows {
                return Err(Stop::ReadAll);
            }
        }
        Ok(())
    }
}
