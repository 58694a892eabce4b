//! Reads a list to its end, by index or by cursor, or fails.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use sup_engine::Progress;
use sup_io::quota::MOST_EMPTY_PAGES;
use sup_net::http::HttpUrl;

use super::attributes::Listed;
use super::error::{Fault, ScimError, if_supported};
use super::listing::Listing;
use super::page::{Entry, Page};
use super::session::Session;
use super::settings::Paging;

pub struct List<T> {
    pub items: Vec<T>,
    /// What worked. Lists that are parts of this one need not find it out again.
    pub paging: Paging,
}

pub struct Pager<'a, T> {
    pub session: &'a Session<'a>,
    pub url: HttpUrl,
    pub page_size: Option<usize>,
    pub concurrency: usize,
    pub convert: &'a dyn Fn(&Value) -> T,
    pub progress: &'a Progress,
}

#[derive(Clone, Copy)]
enum Position<'a> {
    Start,
    /// After this many records.
    After(usize),
    Cursor(&'a str),
}

/// What a server says to a `startIndex` beyond the records so far.
#[derive(PartialEq)]
enum End {
    Confirmed,
    Unconfirmed,
}

impl<T: Listed> Pager<'_, T> {
    /// A list that changes while it is read gets a second chance.
    pub async fn read(&self, paging: Paging) -> Result<List<T>, ScimError> {
        match self.read_once(paging).await {
            Err(ScimError::Reply(_, Fault::Shifted(..))) => self.read_once(paging).await,
            outcome => outcome,
        }
    }

    /// Whether the list holds anything.
    pub async fn has_any(&self) -> Result<bool, ScimError> {
        let page = self.page(Position::Start, Some(1)).await?;
        Ok(!page.entries.is_empty() || page.total.is_some_and(|total| total > 0))
    }

    async fn read_once(&self, paging: Paging) -> Result<List<T>, ScimError> {
        let first = self.first_page(paging).await?;
        match paging {
            Paging::Cursor | Paging::OfferedCursor => self.follow_cursors(first, paging).await,
            _ if first.next_cursor.is_some() => {
                self.follow_cursors(first, Paging::OfferedCursor).await
            }
            Paging::Index => {
                let (list, _) = self.follow_indexes(first).await?;
                Ok(List { paging, ..list })
            }
            Paging::Detect => self.detect(first).await,
        }
    }

    /// Indexes come first, since their pages can be fetched side by side. Where they leave doubt,
    /// the server may be one that stops after a page unless it is asked for a cursor.
    async fn detect(&self, first: Page<T>) -> Result<List<T>, ScimError> {
        let by_index = match self.follow_indexes(first).await {
            Ok((list, End::Confirmed)) => return Ok(list),
            Ok((list, End::Unconfirmed)) => Ok(list),
            Err(error) if error.is_unsupported() => Err(error),
            Err(error @ ScimError::Reply(_, Fault::Repeated | Fault::Unpageable(_))) => Err(error),
            Err(error @ ScimError::Reply(_, Fault::EndedEarly { .. })) => Err(error),
            Err(error) => return Err(error),
        };
        for (position, paging) in [
            (Position::Cursor(""), Paging::Cursor),
            (Position::Start, Paging::OfferedCursor),
        ] {
            let sample = if_supported(self.page(position, Some(1)).await)?;
            if sample.is_some_and(|page| page.next_cursor.is_some()) {
                return self
                    .follow_cursors(self.first_page(paging).await?, paging)
                    .await;
            }
        }
        by_index
    }

    async fn follow_cursors(
        &self,
        mut page: Page<T>,
        paging: Paging,
    ) -> Result<List<T>, ScimError> {
        let mut listing = Listing::new();
        let (mut announced, mut empty_pages) = (0, 0);
        loop {
            announced = announced.max(page.total.unwrap_or(0));
            let is_empty = page.entries.is_empty();
            if self.add(&mut listing, page.entries)? == 0 && !is_empty {
                return Err(Fault::Repeated.at(&self.url));
            }
            empty_pages = if is_empty { empty_pages + 1 } else { 0 };
            let Some(cursor) = page.next_cursor else {
                break;
            };
            page = self.page(Position::Cursor(&cursor), self.page_size).await?;
            let is_stuck = page.entries.is_empty() && page.next_cursor == Some(cursor);
            if is_stuck || empty_pages > MOST_EMPTY_PAGES {
                return Err(Fault::Endless.at(&self.url));
            }
        }
        // More than announced is fine: beside a cursor, some servers count only the page.
        if listing.len() < announced {
            return Err(listing.miscounted(announced).at(&self.url));
        }
        let items = listing.into_items();
        Ok(List { items, paging })
    }

    async fn follow_indexes(&self, first: Page<T>) -> Result<(List<T>, End), ScimError> {
        let (stride, total) = (first.entries.len(), first.total);
        let first_key = first.first_key().map(String::from);
        let mut listing = Listing::new();
        self.add(&mut listing, first.entries)?;

        if let Some(total) = total {
            let fits = self.session.quota.check_records(total);
            fits.map_err(|excess| Fault::from(excess).at(&self.url))?;
            if stride > 0 {
                let mut slices = stream::iter((stride..total).step_by(stride))
                    .map(|from| self.slice(from, stride, total, first_key.as_deref()))
                    .buffer_unordered(self.concurrency);
                while let Some(entries) = slices.try_next().await? {
                    self.add(&mut listing, entries)?;
                }
            }
            if listing.len() != total {
                return Err(listing.miscounted(total).at(&self.url));
            }
        }

        // Some servers announce what the page holds, or stop counting at a limit.
        let received = listing.len();
        let may_be_cut = self.looks_like_a_limit(received);
        let end = match total {
            _ if received == 0 => End::Confirmed,
            Some(_) if !may_be_cut || !received.is_multiple_of(stride) => End::Confirmed,
            _ => match self.read_beyond(&mut listing).await? {
                End::Unconfirmed if total.is_none() && may_be_cut => {
                    return Err(Fault::Unpageable(received).at(&self.url));
                }
                _ if listing.len() > stride => End::Confirmed,
                // An empty page says little if the total may be that of one page.
                _ if total.is_some() => End::Unconfirmed,
                end => end,
            },
        };
        // A single page shows nothing of how the server pages.
        let paging = if listing.len() > stride {
            Paging::Index
        } else {
            Paging::Detect
        };
        let items = listing.into_items();
        Ok((List { items, paging }, end))
    }

    /// Up to `length` records after the first `from`, in as many pages as the server needs.
    async fn slice(
        &self,
        from: usize,
        length: usize,
        total: usize,
        first_key: Option<&str>,
    ) -> Result<Vec<Entry<T>>, ScimError> {
        let mut entries = Vec::new();
        while entries.len() < length.min(total - from) {
            let count = self.page_size.map(|_| length - entries.len());
            let page = self
                .page(Position::After(from + entries.len()), count)
                .await?;
            match page.total {
                Some(now) if now != total => return Err(Fault::Shifted(total, now).at(&self.url)),
                _ if page.entries.is_empty() => break,
                _ if page.first_key() == first_key => return Err(Fault::Repeated.at(&self.url)),
                _ => entries.extend(page.entries),
            }
        }
        if entries.is_empty() {
            return Err(Fault::EndedEarly { from, total }.at(&self.url));
        }
        Ok(entries)
    }

    /// With no total to trust, only an empty page is the end.
    async fn read_beyond(&self, listing: &mut Listing<T>) -> Result<End, ScimError> {
        let known = listing.len();
        loop {
            let has_advanced = listing.len() > known;
            let page = match self
                .page(Position::After(listing.len()), self.page_size)
                .await
            {
                Err(error) if error.is_unsupported() && !has_advanced => {
                    return Ok(End::Unconfirmed);
                }
                outcome => outcome?,
            };
            let sent = page.entries.len();
            match self.add(listing, page.entries)? {
                0 if sent == 0 => return Ok(End::Confirmed),
                0 if !has_advanced => return Ok(End::Unconfirmed),
                new if new < sent => return Err(Fault::Repeated.at(&self.url)),
                _ => {}
            }
        }
    }

    /// Servers' limits are round numbers, and may be below the size that was asked for.
    fn looks_like_a_limit(&self, count: usize) -> bool {
        let is_full = self
            .page_size
            .is_some_and(|size| count.is_multiple_of(size));
        is_full || count.is_multiple_of(10) || count.is_multiple_of(25)
    }

    async fn first_page(&self, paging: Paging) -> Result<Page<T>, ScimError> {
        let position = match paging {
            Paging::Cursor => Position::Cursor(""),
            Paging::Detect | Paging::Index | Paging::OfferedCursor => Position::Start,
        };
        self.page(position, self.page_size).await
    }

    async fn page(&self, at: Position<'_>, count: Option<usize>) -> Result<Page<T>, ScimError> {
        let url = self.url.clone();
        let mut url = match at {
            Position::Start => url,
            Position::After(skipped) => {
                url.with_parameter("startIndex", &(skipped + 1).to_string())
            }
            Position::Cursor(cursor) => url.with_parameter("cursor", cursor),
        };
        if let Some(count) = count {
            url = url.with_parameter("count", &count.to_string());
        }
        let reply = self.session.get(&url).await?;
        let page = Page::read(&reply, self.convert).ok_or_else(|| Fault::NotAList.at(&url))?;
        let items = page.entries.iter().map(|entry| entry.item.items());
        self.session.spend(items.sum(), &self.url)?;
        Ok(page)
    }

    fn add(&self, listing: &mut Listing<T>, entries: Vec<Entry<T>>) -> Result<usize, ScimError> {
        let new = listing
            .add(entries, self.session.quota)
            .map_err(|fault| fault.at(&self.url))?;
        self.progress.advance(new);
        Ok(new)
    }
}
