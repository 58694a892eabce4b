//! What the sources `http` and `s3` share. Above all, that is finding out whether their maps have
//! changed, if possible without downloading them.

use std::cell::Cell;
use std::time::Duration;

use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::Method;
use reqwest::header::{DATE, ETAG, LAST_MODIFIED};
use sup_engine::{Context, Digest};
use sup_io::size::ByteSize;
use sup_model::map_format::Map;
use sup_model::records::Cursor;
use sup_net::http::{Client, HttpError, Reply, Request};

use crate::cursor::while_watching;

/// For a whole map, which is larger than a page of an API.
pub const MAP_SIZE: ByteSize = ByteSize::mebibytes(256);
pub const POLL: Duration = Duration::from_secs(10);

/// The maps that have a place.
pub fn named<T>(places: impl IntoIterator<Item = (Map, Option<T>)>) -> Vec<(Map, T)> {
    Vec::from_iter(
        places
            .into_iter()
            .filter_map(|(map, place)| Some((map, place?))),
    )
}

pub fn cursor(cx: &Context<'_>, replies: &[Reply]) -> Option<Cursor> {
    while_watching(cx, || {
        Some(Vec::from_iter(replies.iter().map(version)).join("\n"))
    })
}

/// Of a map that has been downloaded.
fn version(reply: &Reply) -> String {
    stated(reply).unwrap_or_else(|| Digest::of(&reply.body).short())
}

/// Many servers make even the ETag from the time in whole seconds. So it says nothing of a file that
/// may yet be written again in the same second.
fn stated(reply: &Reply) -> Option<String> {
    let second = |name| {
        let time = DateTimeParser::new().parse_timestamp(reply.header(name)?);
        Some(time.ok()?.as_second())
    };
    let (tag, modified) = (reply.header(ETAG), second(LAST_MODIFIED));
    let is_settled = match modified {
        Some(modified) => second(DATE).is_some_and(|now| now - modified >= 2),
        None => tag.is_some(),
    };
    is_settled.then(|| format!("{tag:?} {modified:?}"))
}

#[derive(Default)]
pub struct Asker {
    /// As a script or a URL that is signed for GET may.
    refuses_head: Cell<bool>,
}

impl Asker {
    /// What `version` would give for the map now. `request` makes the same request with either method.
    pub async fn ask<'a>(
        &self,
        client: &Client,
        request: impl Fn(Method) -> Request<'a>,
    ) -> Result<String, HttpError> {
        let mut is_refused = false;
        if !self.refuses_head.get() {
            match client
                .download(&request(Method::HEAD))
                .await
                .map(|it| stated(&it))
            {
                Ok(Some(version)) => return Ok(version),
                Ok(None) => {}
                Err(error) if error.status().is_some() => is_refused = true,
                Err(error) => return Err(error),
            }
        }
        let reply = client.download(&request(Method::GET)).await?;
        self.refuses_head.update(|it| it || is_refused);
        Ok(version(&reply))
    }
}
