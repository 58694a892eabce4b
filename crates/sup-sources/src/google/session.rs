//! Requests to the Directory API, and its lists in pages.

use std::cell::RefCell;
use std::collections::HashSet;

use reqwest::StatusCode;
use serde_json::Value;
use sup_engine::Progress;
use sup_io::json;
use sup_io::quota::{Allowance, Excess, MOST_EMPTY_PAGES, Quota};
use sup_net::http::{Client, Credential, HttpUrl, Request};

use super::credentials::ServiceAccount;
use super::error::GoogleError;
use super::records;

pub struct Session<'a> {
    pub client: Client,
    pub account: &'a ServiceAccount<'a>,
    pub token: RefCell<Credential>,
    pub quota: Quota,
    pub items: Allowance,
    pub progress: &'a Progress,
    pub latin1_paths: &'a json::Latin1Paths,
}

impl Session<'_> {
    pub async fn get(&self, url: &HttpUrl) -> Result<Value, GoogleError> {
        let send = async || {
            let token = self.token.borrow().clone();
            let request = Request::get(url).accept("application/json");
            self.client.send(&request.bearer(Some(&token))).await
        };
        let mut body = send().await;
        // A token lasts an hour, and a read at the quota's pace can take longer.
        if matches!(&body, Err(error) if error.status() == Some(StatusCode::UNAUTHORIZED)) {
            self.token.replace(self.account.token(&self.client).await?);
            body = send().await;
        }
        let body = body.map_err(GoogleError::of_request)?;
        let reply = json::parse_noting(&body, self.latin1_paths).ok();
        let reply = reply.filter(|it| json::field(it, "error").is_none());
        reply.ok_or_else(|| GoogleError::Foreign(url.clone()))
    }

    /// Hands on the items of all pages, and counts them. `field` names both the list in a page and
    /// the page's kind.
    pub async fn list(
        &self,
        url: HttpUrl,
        field: &str,
        mut take: impl FnMut(&Value) -> Result<(), Excess>,
    ) -> Result<usize, GoogleError> {
        let (mut tokens, mut ids) = (HashSet::new(), HashSet::new());
        let (mut page_url, mut count, mut empty_pages) = (url.clone(), 0, 0);
        // A member from outside may have only an address.
        let is_record = |item: &Value| {
            let has = |key| json::text_field(item, key).is_some();
            has("id") || field == "members" && has("email")
        };
        loop {
            let page = self.get(&page_url).await?;
            let items = match json::field(&page, field) {
                Some(Value::Array(items)) if items.iter().all(is_record) => &items[..],
                // An empty page leaves the list out.
                None if page["kind"] == format!("admin#directory#{field}") => &[],
                _ => return Err(GoogleError::Foreign(url)),
            };
            self.progress.advance(items.len());
            count += items.len();
            empty_pages = if items.is_empty() { empty_pages + 1 } else { 0 };
            self.quota.check_records(count)?;
            items.iter().try_for_each(&mut take)?;
            // Somebody can be a member both directly and through a group.
            let is_new = |item| ids.insert(records::id(item));
            let repeats = field != "members" && !items.iter().all(is_new);
            match json::text_field(&page, "nextPageToken") {
                _ if repeats => return Err(GoogleError::Repeats(url)),
                None => return Ok(count),
                Some(_) if empty_pages > MOST_EMPTY_PAGES => {
                    return Err(GoogleError::Endless(url));
                }
                Some(token) if tokens.insert(token.to_string()) => {
                    page_url = url.clone().with_parameter("pageToken", &token)
                }
                Some(_) => return Err(GoogleError::Repeats(url)),
            }
        }
    }
}
