//! The objects in one folder of a bucket, by ListObjectsV2.

use std::fmt::Display;

use object_store::path::Path;
use object_store::signer::{Method, SignedUrlOptions, Signer as _};
use serde::Deserialize;

use super::{ObjectName, S3Error, SIGNATURE_LIFE, Signer};
use crate::http::{Client, HttpUrl, Request};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    /// It tells a listing from any other XML.
    is_truncated: bool,
    next_continuation_token: Option<String>,
    #[serde(default)]
    contents: Vec<Object>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
    e_tag: Option<String>,
}

impl Signer {
    /// Each name within the folder, with its ETag. It stops once it has `enough`.
    pub async fn list(
        &self,
        client: &Client,
        folder: &ObjectName,
        enough: usize,
        place: impl Display,
    ) -> Result<Vec<(String, Option<String>)>, S3Error> {
        let prefix = match folder.0.is_root() {
            true => String::new(),
            false => format!("{folder}/"),
        };
        let (mut objects, mut token) = (Vec::new(), None::<String>);
        loop {
            // Encoded, no name that somebody has put there can break the XML.
            let query = [
                ("list-type", "2"),
                ("delimiter", "/"),
                ("encoding-type", "url"),
            ];
            let options = (SignedUrlOptions::new().with_query(query))
                .with_query([("prefix", &prefix)])
                .with_query(token.as_ref().map(|it| ("continuation-token", it)));
            let root = Path::default();
            let signed = (self.store).signed_url_opts(Method::GET, &root, SIGNATURE_LIFE, &options);
            let url = HttpUrl::parse(signed.await.map_err(S3Error::Signing)?.as_str());
            let url = url.unwrap_or_else(|| self.bucket_url.clone());
            let body = client.send(&Request::get(&url)).await;
            let body = body.map_err(|error| self.explain(&Method::GET, &place, error))?;
            let no_listing = || S3Error::NoListing(place.to_string());
            let page: Page = quick_xml::de::from_reader(&body[..]).map_err(|_| no_listing())?;
            objects.extend(page.contents.into_iter().map(|it| {
                let key = percent_encoding::percent_decode_str(&it.key).decode_utf8_lossy();
                (key.rsplit('/').next().unwrap_or_default().into(), it.e_tag)
            }));
            if !page.is_truncated || objects.len() >= enough {
                return Ok(objects);
            }
            let next = page.next_continuation_token;
            token = Some((next.filter(|it| Some(it) != token.as_ref())).ok_or_else(no_listing)?);
        }
    }
}
