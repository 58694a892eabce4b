//! One session with one server. A search gives every entry or fails.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use ldap3::controls::{Control, ControlType, PagedResults};
use ldap3::{Ldap, LdapConnAsync, LdapConnSettings, LdapResult, Mod, Scope};
use tokio::task::JoinHandle;

use super::entry::{Attribute, Entry};
use super::error::Fault;
use super::search::Search;
use super::server::{Bind, Credentials, Server, Uri};
use super::vendors::freeipa;
use crate::config::Revealed;

/// A server may send an empty page while it scans, but not for ever.
const MOST_EMPTY_PAGES: usize = 1000;
const INVALID_CREDENTIALS: u32 = 49;
const NO_SUCH_OBJECT: u32 = 32;

pub struct Connection {
    ldap: Ldap,
    /// Reads the socket. When it ends, whatever is waiting on it fails.
    driver: JoinHandle<ldap3::result::Result<()>>,
    timeout: Duration,
    page_size: i32,
}

/// One search request.
#[derive(Clone, Copy)]
struct Query<'a> {
    base: &'a str,
    scope: Scope,
    filter: &'a str,
    attributes: &'a [&'a str],
}

/// A change to one attribute.
pub enum Edit {
    Add(String, Vec<String>),
    Delete(String, Vec<String>),
    /// With no values, it takes the attribute away.
    Replace(String, Vec<String>),
}

/// A change to one entry, which the server makes whole or not at all.
pub enum Write {
    Add(Vec<(String, Vec<String>)>),
    Modify(Vec<Edit>),
    /// To another first component of its DN.
    Rename(String),
    Delete,
}

impl Connection {
    pub async fn open(
        uri: &Uri,
        settings: &Server,
        credentials: &Credentials,
    ) -> Result<Self, Fault> {
        let timeout = settings.limits.timeout;
        let mut options = LdapConnSettings::new().set_starttls(settings.start_tls);
        if let Some(tls) = &credentials.tls {
            options = options.set_config(tls.clone());
        }
        let connect =
            LdapConnAsync::from_url_with_settings(options.set_conn_timeout(timeout), &uri.0);
        let (driver, ldap) = connect
            .await
            .map_err(|error| Fault::connecting(error, timeout))?;
        let mut connection = Self {
            ldap,
            driver: tokio::spawn(driver.drive()),
            timeout,
            page_size: settings.page_size,
        };
        if let Some((bind, password)) = settings.bind.as_ref().zip(credentials.password.as_ref()) {
            connection.bind(bind, password).await?;
        }
        Ok(connection)
    }

    async fn bind(&mut self, bind: &Bind, password: &Revealed) -> Result<(), Fault> {
        let ldap = self.ldap.with_timeout(self.timeout);
        let reply = ldap.simple_bind(&bind.dn, password.expose()).await;
        let result = self.received(reply).await?;
        match result.rc {
            0 => Ok(()),
            INVALID_CREDENTIALS => Err(Fault::WrongPassword {
                dn: bind.dn.clone(),
                secret: bind.password.to_string(),
            }),
            _ => Err(Fault::refused(format!("the bind as {}", bind.dn), result)),
        }
    }

    /// A request only learns that the driver has gone, so the driver is asked why.
    async fn received<T>(&mut self, reply: ldap3::result::Result<T>) -> Result<T, Fault> {
        match reply.map_err(|error| Fault::waiting(error, self.timeout)) {
            Err(Fault::Cut) => Err(
                match tokio::time::timeout(self.timeout, &mut self.driver).await {
                    Ok(Ok(Err(error))) => Fault::disconnected(error),
                    Ok(Err(_panic)) => Fault::Garbled,
                    Ok(Ok(Ok(()))) | Err(_) => Fault::Cut,
                },
            ),
            other => other,
        }
    }

    /// A refusal is a result like any other, since it concerns only this entry.
    pub async fn write(&mut self, dn: &str, write: &Write) -> Result<LdapResult, Fault> {
        fn set(values: &[String]) -> HashSet<&str> {
            values.iter().map(String::as_str).collect()
        }
        let ldap = self.ldap.with_timeout(self.timeout);
        let reply = match write {
            Write::Add(attributes) => {
                let attributes = attributes.iter().map(|(name, all)| (&**name, set(all)));
                ldap.add(dn, attributes.collect()).await
            }
            Write::Modify(edits) => {
                let edits = edits.iter().map(|edit| match edit {
                    Edit::Add(name, values) => Mod::Add(&**name, set(values)),
                    Edit::Delete(name, values) => Mod::Delete(&**name, set(values)),
                    Edit::Replace(name, values) => Mod::Replace(&**name, set(values)),
                });
                ldap.modify(dn, edits.collect()).await
            }
            Write::Rename(rdn) => ldap.modifydn(dn, rdn, true, None).await,
            Write::Delete => ldap.delete(dn).await,
        };
        self.received(reply).await
    }

    pub async fn close(mut self) {
        // Only a courtesy: everything has been read.
        let _ = self.ldap.with_timeout(self.timeout).unbind().await;
    }

    pub async fn search(
        &mut self,
        search: &Search,
        attributes: &[&str],
        mut visit: impl FnMut(Entry),
    ) -> Result<(), Fault> {
        for base in &search.bases {
            let query = Query {
                base,
                scope: search.scope,
                filter: &search.filter,
                attributes,
            };
            let (mut partial, mut is_empty) = (Vec::new(), true);
            let paged = self.all_pages(query, |entry| {
                is_empty = false;
                if freeipa::is_stray(&entry.dn, base) {
                    return;
                }
                if entry.attributes.iter().any(Attribute::is_partial) {
                    partial.push(entry);
                } else {
                    visit(entry);
                }
            });
            match paged.await {
                Err(Fault::Refused { code, .. })
                    if code == NO_SUCH_OBJECT && is_empty && search.base_may_be_missing => {}
                other => other?,
            }
            // Afterwards, since some servers forget a paged search when another comes between.
            for entry in partial {
                visit(self.complete(entry).await?);
            }
        }
        Ok(())
    }

    async fn all_pages(
        &mut self,
        query: Query<'_>,
        mut visit: impl FnMut(Entry),
    ) -> Result<(), Fault> {
        // Some servers reuse one cookie for all pages, so it is entries that show a repeat.
        let (hasher, mut seen) = (RandomState::new(), HashSet::new());
        let (mut cookie, mut empty_pages) = (Vec::new(), 0);
        loop {
            let (is_first, seen_before) = (cookie.is_empty(), seen.len());
            if self.page_size > 0 {
                let size = self.page_size;
                self.ldap.with_controls(PagedResults { size, cookie });
            }
            let result = self.request(query, |entry| {
                if !seen.insert(hasher.hash_one(&entry.dn)) {
                    return Err(Fault::Repeated(entry.dn));
                }
                visit(entry);
                Ok(())
            });
            cookie = match next_cookie(&result.await?) {
                Some(cookie) if !cookie.is_empty() => cookie,
                // A server that cannot page says nothing of it, and has sent everything.
                None if !is_first => return Err(Fault::BrokenPaging),
                _ => return Ok(()),
            };
            empty_pages = if seen.len() == seen_before {
                empty_pages + 1
            } else {
                0
            };
            if empty_pages > MOST_EMPTY_PAGES || self.page_size == 0 {
                return Err(Fault::BrokenPaging);
            }
        }
    }

    /// Sends one request and reads its reply, which must end in success.
    async fn request(
        &mut self,
        query: Query<'_>,
        mut visit: impl FnMut(Entry) -> Result<(), Fault>,
    ) -> Result<LdapResult, Fault> {
        let ldap = self.ldap.with_timeout(self.timeout);
        let stream = ldap.streaming_search(query.base, query.scope, query.filter, query.attributes);
        let stream = stream.await;
        let mut stream = self.received(stream).await?;
        while let Some(item) = self.received(stream.next().await).await? {
            // References are not followed: the password would go to a server nobody configured.
            if !item.is_ref() && !item.is_intermediate() {
                visit(Entry::parse(item.0).ok_or(Fault::Garbled)?)?;
            }
        }
        match stream.finish().await {
            result if result.rc == 0 => Ok(result),
            result => Err(Fault::refused(
                format!("the search under {}", query.base),
                result,
            )),
        }
    }

    /// Fetches the rest of each attribute that came as a range.
    async fn complete(&mut self, mut entry: Entry) -> Result<Entry, Fault> {
        let broken = || Fault::BrokenRange(entry.dn.clone());
        for attribute in entry.attributes.iter_mut().filter(|it| it.is_partial()) {
            let range = attribute
                .range()
                .filter(|range| range.first == 0)
                .ok_or_else(broken)?;
            let (name, mut is_whole) = (range.name.to_owned(), range.last.is_none());
            while !is_whole {
                let first = attribute.values.len();
                let part = self
                    .range_from(&entry.dn, &name, first)
                    .await?
                    .ok_or_else(broken)?;
                let range = part
                    .range()
                    .filter(|range| range.first == first && range.name.eq_ignore_ascii_case(&name))
                    .ok_or_else(broken)?;
                is_whole = range.last.is_none();
                attribute.values.extend(part.values);
            }
            // A value comes twice if the list shifted between requests, and then another is missing.
            if HashSet::<_>::from_iter(&attribute.values).len() < attribute.values.len() {
                return Err(broken());
            }
            attribute.description = name;
        }
        Ok(entry)
    }

    async fn range_from(
        &mut self,
        dn: &str,
        name: &str,
        first: usize,
    ) -> Result<Option<Attribute>, Fault> {
        let query = Query {
            base: dn,
            scope: Scope::Base,
            filter: "(objectClass=*)",
            attributes: &[&format!("{name};range={first}-*")],
        };
        let mut part = None;
        self.request(query, |entry| {
            part = entry.attributes.into_iter().find(Attribute::is_partial);
            Ok(())
        })
        .await?;
        Ok(part)
    }
}

fn next_cookie(result: &LdapResult) -> Option<Vec<u8>> {
    result.ctrls.iter().find_map(|control| match control {
        Control(Some(ControlType::PagedResults), raw) => Some(raw.parse::<PagedResults>().cookie),
        _ => None,
    })
}
