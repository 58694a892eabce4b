//! One session with one server. A search gives every entry or fails.

use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::quality::RandomState;
use foldhash::{HashSet, HashSetExt};
use ldap3::Scope;
use sup_config::Revealed;
use sup_io::quota::{MOST_EMPTY_PAGES, Quota};

use super::dn;
use super::entry::{Entry, Part};
use super::error::{Fault, describe};
use super::filter::Filter;
use super::meter::Meter;
use super::outcome::Outcome;
use super::reply::{Parts, Reply};
use super::request::{NO_ATTRIBUTES, Query, Request, SEARCH_DONE, Write};
use super::server::{Bind, Credentials, Server};
use super::uri::Uri;
use super::wire::Wire;

const INVALID_CREDENTIALS: u32 = 49;
const NO_SUCH_OBJECT: u32 = 32;

#[derive(Clone)]
pub struct Base {
    pub dn: String,
    pub scope: Scope,
    pub filter: Filter,
}

impl Base {
    /// Whether an entry of this name is within its scope.
    pub fn covers(&self, name: &str) -> bool {
        let is_base = |name| dn::handle(name) == dn::handle(&self.dn);
        match self.scope {
            Scope::Base => is_base(name),
            Scope::OneLevel => is_base(dn::parent(name)),
            Scope::Subtree => dn::is_below(name, &self.dn) || is_base(name),
        }
    }

    fn query<'a>(&'a self, attributes: &'a [&'a str]) -> Query<'a> {
        Query {
            base: &self.dn,
            scope: self.scope,
            filter: &self.filter,
            attributes,
        }
    }
}

#[derive(Clone)]
pub struct Search {
    /// With none, nothing is asked.
    pub bases: Vec<Base>,
    pub base_may_be_missing: bool,
    /// Takes an entry's DN and the base that it was found under.
    pub ignores: fn(&str, &str) -> bool,
}

impl Search {
    pub fn under(base: &str, filter: &str) -> Result<Self, Fault> {
        Ok(Self {
            bases: vec![Base {
                dn: base.into(),
                scope: Scope::Subtree,
                filter: filter.parse()?,
            }],
            base_may_be_missing: false,
            ignores: |_, _| false,
        })
    }
}

pub struct Connection {
    pub(super) wire: Wire,
    pub(super) last_id: u32,
    page_size: i32,
    quota: Quota,
    meter: Meter,
    pub(super) listener: Listener,
}

/// The persistent search. Its messages may come amid the reply to any request.
#[derive(Default)]
pub(super) struct Listener {
    /// That of its request, until it ends.
    pub id: Option<u32>,
    pub has_heard: bool,
}

impl Listener {
    /// Whether the message is its own.
    pub fn takes(&mut self, message: &[u8]) -> bool {
        match self
            .id
            .and_then(|id| Reply::parse(message, id, SEARCH_DONE))
        {
            None | Some(Reply::Notice) => return false,
            Some(Reply::End(_)) => self.id = None,
            Some(_) => {}
        }
        self.has_heard = true;
        true
    }
}

/// What comes before the end of a reply.
pub(super) enum Item<'a> {
    /// With its controls.
    Entry(&'a Entry, Parts<'a>),
    Intermediate(Parts<'a>),
}

impl Connection {
    pub async fn open(
        uri: &Uri,
        server: &Server,
        credentials: &Credentials,
    ) -> Result<Self, Fault> {
        let timeout = server.limits.timeout;
        let connected =
            tokio::time::timeout(timeout, Self::connect(uri, server, credentials)).await;
        let mut connection = match connected {
            Err(_) | Ok(Err(Fault::Silent(_))) => Err(Fault::SilentAtFirst(timeout)),
            Ok(connected) => connected,
        }?;
        if let Some((bind, password)) = server.bind.as_ref().zip(credentials.password.as_ref()) {
            connection.bind(bind, password).await?;
        }
        if let Some(kerberos) = &server.kerberos {
            (connection.bind_with_kerberos(kerberos, uri.host(), timeout)).await?;
        }
        Ok(connection)
    }

    async fn connect(uri: &Uri, server: &Server, credentials: &Credentials) -> Result<Self, Fault> {
        let url = &uri.url;
        let mut connection = Self {
            wire: Wire::connect(uri, server.limits.timeout, server.max_reply_size).await?,
            last_id: 0,
            page_size: server.page_size,
            quota: server.quota,
            meter: Meter::new(server.quota),
            listener: Listener::default(),
        };
        let starts_tls = server.start_tls && url.scheme() == "ldap";
        if starts_tls {
            let outcome = connection.ask(Request::start_tls()).await?;
            if outcome.code != 0 {
                return Err(Fault::NoStartTls(describe(outcome.code, &outcome.text)));
            }
        }
        if let Some(tls) = credentials
            .tls
            .as_ref()
            .filter(|_| starts_tls || url.scheme() == "ldaps")
        {
            connection.wire = connection.wire.encrypted(uri, tls).await?;
        }
        Ok(connection)
    }

    async fn bind(&mut self, bind: &Bind, password: &Revealed) -> Result<(), Fault> {
        let outcome = self.ask(Request::bind(&bind.dn, password.expose())).await?;
        match outcome.code {
            0 => Ok(()),
            INVALID_CREDENTIALS => Err(Fault::WrongPassword {
                dn: bind.dn.clone(),
                secret: bind.password.to_string(),
            }),
            _ => Err(Fault::refused(format!("the bind as {}", bind.dn), outcome)),
        }
    }

    pub fn peer(&self) -> &str {
        &self.wire.peer
    }

    /// Stays connected, and asks nothing.
    pub async fn idle(&mut self, time: Duration) {
        tokio::time::sleep(time).await;
    }

    /// The quotas are for one read, and a connection may serve several.
    pub fn renew_quotas(&mut self) {
        self.take_meter();
    }

    /// As `renew_quotas`. It gives what has been read since they were last renewed.
    pub fn take_meter(&mut self) -> Meter {
        std::mem::replace(&mut self.meter, Meter::new(self.quota))
    }

    /// For a part of this read that another connection has fetched.
    pub fn charge(&mut self, part: &Meter) -> Result<(), Fault> {
        Ok(self.meter.add(part)?)
    }

    /// A refusal is an outcome like any other, since it concerns only this entry.
    pub async fn write(&mut self, dn: &str, write: &Write) -> Result<Outcome, Fault> {
        self.ask(Request::write(dn, write)).await
    }

    pub async fn close(mut self) {
        // Only a courtesy: everything has been read.
        let _ = self.send(Request::unbind()).await;
    }

    pub(super) async fn send(&mut self, request: Request) -> Result<(), Fault> {
        self.last_id += 1;
        self.wire.send(&request.into_message(self.last_id)).await
    }

    pub(super) async fn ask(&mut self, request: Request) -> Result<Outcome, Fault> {
        self.exchange(request, |_| Err(Fault::Garbled)).await
    }

    async fn exchange(
        &mut self,
        request: Request,
        mut visit: impl FnMut(&Entry) -> Result<(), Fault>,
    ) -> Result<Outcome, Fault> {
        let of_entries = |item: Item<'_>| match item {
            Item::Entry(entry, _) => visit(entry),
            Item::Intermediate(_) => Ok(()),
        };
        self.exchange_items(request, of_entries).await
    }

    pub(super) async fn exchange_items(
        &mut self,
        request: Request,
        visit: impl FnMut(Item<'_>) -> Result<(), Fault>,
    ) -> Result<Outcome, Fault> {
        let answer = request.answer;
        self.send(request).await?;
        self.reply(answer, |_| None, visit).await
    }

    /// To the last request. If its end arrives before all its items have been visited, what `sequel`
    /// makes of that is sent at once, so that the server does not wait for `visit`.
    async fn reply(
        &mut self,
        answer: u32,
        sequel: impl Fn(Outcome) -> Option<Request>,
        mut visit: impl FnMut(Item<'_>) -> Result<(), Fault>,
    ) -> Result<Outcome, Fault> {
        let (id, max_size, mut entry) = (self.last_id, self.wire.max_size, Entry::default());
        let end = |message: &[u8]| match Reply::parse(message, id, answer)? {
            Reply::End(outcome) => Some(outcome),
            _ => None,
        };
        loop {
            if self.wire.refill().await? {
                let request = self.wire.at_hand().find_map(end).and_then(&sequel);
                if let Some(request) = request {
                    self.send(request).await?;
                }
            }
            let message = self.wire.take_message()?;
            if self.listener.takes(message) {
                continue;
            }
            self.meter.add_bytes(message.len())?;
            match Reply::parse(message, id, answer).ok_or(Fault::Garbled)? {
                Reply::Entry(parts, controls) => {
                    entry.read(parts, max_size)?;
                    self.meter.add_items(entry.listed())?;
                    visit(Item::Entry(&entry, controls))?;
                }
                Reply::Intermediate(parts) => {
                    self.meter.add_items(1)?;
                    visit(Item::Intermediate(parts))?;
                }
                Reply::Reference => self.meter.add_items(1)?,
                Reply::Notice => return Err(Fault::Cut),
                Reply::End(outcome) => return Ok(outcome),
            }
        }
    }

    /// One entry, if it exists.
    pub async fn entry(&mut self, dn: &str, attributes: &[&str]) -> Result<Option<Entry>, Fault> {
        let mut found = None;
        let visit = |entry: &Entry| {
            found = Some(entry.clone());
            Ok(())
        };
        let request = Request::search(Query::of_entry(dn, attributes));
        match self.exchange(request, visit).await? {
            outcome if matches!(outcome.code, 0 | NO_SUCH_OBJECT) => Ok(found),
            outcome => Err(refused_search(dn, outcome)),
        }
    }

    pub async fn has_children(&mut self, dn: &str) -> Result<bool, Fault> {
        let (query, mut has_any) = (Query::of_all(dn, Scope::OneLevel, NO_ATTRIBUTES), false);
        let note = |_: &Entry| {
            has_any = true;
            Ok(())
        };
        let outcome = (self.exchange(Request::search_for_at_most(1, query), note)).await?;
        match has_any || matches!(outcome.code, 0 | NO_SUCH_OBJECT) {
            true => Ok(has_any),
            false => Err(refused_search(dn, outcome)),
        }
    }

    /// How many entries the server says that it would send. `None` if it does not say.
    pub async fn count(&mut self, base: &Base) -> Result<Option<usize>, Fault> {
        let (request, mut count) = (|| Request::search(base.query(NO_ATTRIBUTES)), 0);
        let note = |_: &Entry| {
            count += 1;
            Ok(())
        };
        let outcome = self.exchange(request().paged(1, &[]), note).await?;
        let Some(cookie) = outcome.cookie.filter(|it| !it.is_empty()) else {
            return Ok(matches!(outcome.code, 0 | NO_SUCH_OBJECT).then_some(count));
        };
        // A page of no entries gives the search up.
        (self.exchange(request().paged(0, &cookie), |_| Ok(()))).await?;
        Ok(usize::try_from(outcome.total).ok().filter(|&it| it > 0))
    }

    /// Gives the bases that are missing, and may be.
    pub async fn search<'s>(
        &mut self,
        search: &'s Search,
        attributes: &[&str],
        mut visit: impl FnMut(&Entry),
    ) -> Result<Vec<&'s str>, Fault> {
        let mut missing = Vec::new();
        for base in &search.bases {
            let query = base.query(attributes);
            let (mut partial, mut is_empty) = (Vec::new(), true);
            let paged = self.all_pages(query, |entry| {
                is_empty = false;
                if (search.ignores)(&entry.dn, &base.dn) {
                    return;
                }
                if entry.parts().next().is_some() {
                    partial.push(entry.clone());
                } else {
                    visit(entry);
                }
            });
            match paged.await {
                Err(Fault::Refused { code, .. })
                    if code == NO_SUCH_OBJECT && is_empty && search.base_may_be_missing =>
                {
                    missing.push(base.dn.as_str());
                }
                other => other?,
            }
            // Afterwards, since some servers forget a paged search when another comes between.
            for entry in partial {
                visit(&self.complete(&entry).await?);
            }
        }
        Ok(missing)
    }

    async fn all_pages(
        &mut self,
        query: Query<'_>,
        mut visit: impl FnMut(&Entry),
    ) -> Result<(), Fault> {
        // Some servers reuse one cookie for all pages, so it is entries that show a repeat.
        let (hasher, mut seen) = (RandomState::default(), HashSet::new());
        let (mut is_first, mut empty_pages) = (true, 0);
        let (quota, size) = (self.quota, self.page_size);
        let page = |cookie: &[u8]| match size {
            0 => Request::search(query),
            _ => Request::search(query).paged(size, cookie),
        };
        let next_page = |outcome: Outcome| {
            let is_unfinished = |cookie: &Vec<u8>| outcome.code == 0 && !cookie.is_empty();
            Some(page(&outcome.cookie.filter(is_unfinished)?)).filter(|_| size > 0)
        };
        self.send(page(&[])).await?;
        loop {
            let (id, seen_before) = (self.last_id, seen.len());
            let note = |item: Item<'_>| {
                if let Item::Entry(entry, _) = item {
                    if !seen.insert(hasher.hash_one(&entry.dn)) {
                        return Err(Fault::Repeated(entry.dn.clone()));
                    }
                    quota.check_records(seen.len())?;
                    visit(entry);
                }
                Ok(())
            };
            let outcome = self.reply(SEARCH_DONE, next_page, note).await?;
            if outcome.code != 0 {
                return Err(refused_search(query.base, outcome));
            }
            let cookie = match outcome.cookie {
                Some(cookie) if !cookie.is_empty() => cookie,
                // A server that cannot page says nothing of it, and has sent everything.
                None if !is_first => return Err(Fault::BrokenPaging),
                _ => return Ok(()),
            };
            is_first = false;
            empty_pages = if seen.len() == seen_before {
                empty_pages + 1
            } else {
                0
            };
            if empty_pages > MOST_EMPTY_PAGES || size == 0 {
                return Err(Fault::BrokenPaging);
            }
            if self.last_id == id {
                self.send(page(&cookie)).await?;
            }
        }
    }

    /// Fetches the rest of each attribute that came as a range.
    async fn complete(&mut self, first: &Entry) -> Result<Entry, Fault> {
        let (mut whole, broken) = (first.clone(), || Fault::BrokenRange(first.dn.clone()));
        for part in first.parts() {
            let part = part.filter(|it| it.first == 0).ok_or_else(broken)?;
            let (name, mut count, mut is_last) = (part.name, part.count, part.is_last);
            whole.extend(name, first.values(part.description));
            while !is_last {
                let more = self
                    .entry(&first.dn, &[&format!("{name};range={count}-*")])
                    .await?;
                let more = more.ok_or_else(broken)?;
                let follows =
                    |it: &Part<'_>| it.first == count && it.name.eq_ignore_ascii_case(name);
                let part = more
                    .parts()
                    .next()
                    .flatten()
                    .filter(follows)
                    .ok_or_else(broken)?;
                whole.extend(name, more.values(part.description));
                (count, is_last) = (count + part.count, part.is_last);
            }
            // A value comes twice if the list shifted between requests, and then another is missing.
            if HashSet::from_iter(whole.values(name)).len() < count {
                return Err(broken());
            }
        }
        Ok(whole)
    }
}

pub(super) fn refused_search(base: &str, outcome: Outcome) -> Fault {
    Fault::refused(format!("the search under {base}"), outcome)
}
