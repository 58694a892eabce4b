//! Waldur's lists: bare arrays, in pages whose total and successor are in headers.

use std::collections::HashSet;

use reqwest::header::{HeaderName, LINK};
use serde_json::Value;
use sup_engine::Progress;
use sup_io::json;
use sup_io::quota::{Allowance, Quota};
use sup_net::http::{Client, HttpUrl, Reply, Request};

use super::error::WaldurError;
use super::token::Token;

/// The most that every version accepts.
const PAGE_SIZE: &str = "100";
const TOTAL: HeaderName = HeaderName::from_static("x-result-count");

pub struct Api<'a> {
    pub client: Client,
    pub token: Token,
    pub quota: Quota,
    pub items: Allowance,
    pub progress: &'a Progress,
    pub latin1_paths: &'a json::Latin1Paths,
}

impl Api<'_> {
    /// The body, and the rest of the reply.
    pub async fn get(&self, url: &HttpUrl) -> Result<(Value, Reply), WaldurError> {
        let request = self
            .token
            .sign(Request::get(url).accept("application/json"));
        let reply = self.client.exchange(&request).await;
        let mut reply = reply.map_err(|error| WaldurError::of_request(error, &self.token))?;
        let body = json::parse_noting(&std::mem::take(&mut reply.body), self.latin1_paths);
        Ok((body.map_err(|_| WaldurError::Foreign(url.clone()))?, reply))
    }

    /// Pages are asked for by number. A link could lead to another host, and take the token there.
    pub async fn list(&self, url: HttpUrl) -> Result<Vec<Value>, WaldurError> {
        let (mut all, mut uuids, mut announced) = (Vec::new(), HashSet::new(), None);
        for number in 1_u32.. {
            let page = url.clone().with_parameter("page_size", PAGE_SIZE);
            let page = page.with_parameter("page", &number.to_string());
            let (page, reply) = match self.get(&page).await {
                // The list is offered, and has lost a page.
                Err(WaldurError::NotOffered(error)) if number > 1 => Err(WaldurError::Http(error)),
                outcome => outcome,
            }?;
            let Value::Array(items) = page else {
                return Err(WaldurError::Foreign(url));
            };
            if items.iter().any(|it| json::field(it, "uuid").is_none()) {
                return Err(WaldurError::Foreign(url));
            }
            self.progress.advance(items.len());
            // Without it, a proxy that drops headers would make the first page the whole list.
            let total = reply
                .header(TOTAL)
                .and_then(|it| it.trim().parse::<usize>().ok());
            let total = total.ok_or_else(|| WaldurError::Foreign(url.clone()))?;
            self.quota.check_records(total)?;
            let members = items.iter().map(|it| json::list_field(it, "members").len());
            self.items.spend(members.sum())?;
            let adds_up =
                *announced.get_or_insert(total) == total && all.len() + items.len() <= total;
            let has_next = reply
                .header(LINK)
                .is_some_and(|links| links.contains("rel=\"next\""));
            let are_new = items
                .iter()
                .all(|it| uuids.insert(json::text_or_empty(it, "uuid")));
            if !are_new || !adds_up || has_next && items.is_empty() {
                return Err(WaldurError::Shifted(url));
            }
            all.extend(items);
            if !has_next {
                break;
            }
        }
        match announced == Some(all.len()) {
            true => Ok(all),
            false => Err(WaldurError::Shifted(url)),
        }
    }
}
