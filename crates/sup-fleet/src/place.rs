//! Where a snapshot lies, and its head and deltas beside it.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use sup_config::show_redacted;
use sup_net::http::HttpUrl;
use sup_net::s3::{ObjectName, is_plain_name};
use url::Url;

/// Of the snapshot, where a URL names only a folder.
const USUAL_NAME: &str = "sup.snapshot";

pub enum Place {
    File(PathBuf),
    Web(HttpUrl),
    Bucket(String, ObjectName),
}

sup_config::from_text!(
    Place,
    "a URL in quotes that starts with file:///, https://, http:// or s3://",
    Self::parse
);

impl Place {
    pub fn head(&self) -> Self {
        self.with_suffix(".head")
    }

    pub fn delta(&self, number: u8) -> Self {
        self.with_suffix(&format!(".delta-{number}"))
    }

    fn with_suffix(&self, suffix: &str) -> Self {
        match self {
            Self::File(path) => {
                Self::File(OsString::from_iter([path.as_os_str(), suffix.as_ref()]).into())
            }
            Self::Web(url) => Self::Web(url.with_suffix(suffix)),
            Self::Bucket(bucket, name) => Self::Bucket(bucket.clone(), name.with_suffix(suffix)),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let mut url = Url::parse(text).ok()?;
        let is_folder = url.scheme() == "file" && url.to_file_path().is_ok_and(|it| it.is_dir());
        if is_folder || url.path().is_empty() || url.path().ends_with('/') {
            url.set_path(&format!(
                "{}/{USUAL_NAME}",
                url.path().trim_end_matches('/')
            ));
        }
        match url.scheme() {
            "file" => url.to_file_path().ok().map(Self::File),
            "s3" => {
                let is_bare =
                    url.username().is_empty() && url.password().is_none() && url.port().is_none();
                let bucket = url.host_str().filter(|name| is_bare && is_plain_name(name));
                (bucket.zip(ObjectName::of_url_path(url.path())))
                    .map(|(bucket, name)| Self::Bucket(bucket.into(), name))
            }
            _ => (HttpUrl::parse(url.as_str()))
                .inspect(|url| show_redacted(url.redacted()))
                .map(Self::Web),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Web(url) => url.fmt(f),
            Self::Bucket(bucket, name) => write!(f, "s3://{bucket}/{name}"),
        }
    }
}
