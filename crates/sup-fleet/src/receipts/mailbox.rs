//! The folder of the receipts: small files from many writers, of whom any may be hostile.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, iter};

use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::header::{CACHE_CONTROL, DATE, ETAG, IF_NONE_MATCH, LAST_MODIFIED};
use reqwest::{Method, StatusCode};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use sup_config::show_redacted;
use sup_engine::Digest;
use sup_io::atomic_file::{Draft, if_there};
use sup_io::failure::Failure;
use sup_io::parallel;
use sup_io::size::ByteSize;
use sup_net::NetError;
use sup_net::http::{Client, HttpError, HttpUrl, Request};
use sup_net::runtime::OnShutdown;
use sup_net::s3::{ObjectName, S3Error, Signer, is_plain_name};
use url::Url;

use crate::place::Place;
use crate::transport::Transport;
use crate::validator::tag_of_file;

const LARGEST_LETTER: ByteSize = ByteSize::kibibytes(16);
const MOST_LISTED: usize = 1_000_000;
/// For one file, whatever the settings allow a snapshot.
const PATIENCE: Duration = Duration::from_secs(10);
/// Reads mostly wait, also in a shared folder.
const READS_AT_ONCE: usize = 32;
const NO_SMALL_FILE: &str = "a link, a folder, a pipe or a file over 16 KiB is in the receipt's \
    place. Remove it, and check who can write there";
const HOW_TO_ALLOW: &str = "Check receipts_url, and that the server takes PUT there from this node";

/// Its path is always a folder's.
pub struct MailboxUrl(pub Place);

sup_config::from_text!(
    MailboxUrl,
    "a folder's URL in quotes that starts with file:///, https://, http:// or s3://",
    |text| parse(text).map(Self)
);

fn parse(text: &str) -> Option<Place> {
    let url = Url::parse(text).ok()?;
    match url.scheme() {
        "file" => url.to_file_path().ok().map(Place::File),
        "s3" => {
            let bucket = Some(url.authority()).filter(|it| is_plain_name(it))?;
            let folder = ObjectName::of_url_path(url.path())?;
            Some(Place::Bucket(bucket.into(), folder))
        }
        _ => (HttpUrl::parse(text))
            .inspect(|url| show_redacted(url.redacted()))
            .map(Place::Web),
    }
}

pub struct Mailbox {
    place: Place,
    transport: Arc<Transport>,
}

pub enum Letter {
    Missing,
    Unchanged,
    Unreadable(String),
    Found { bytes: Vec<u8>, tag: Option<String> },
}

/// Each file's name, and its tag if the listing has that.
pub type Listing = Vec<(String, Option<String>)>;

/// A web server or a bucket, for as long as its client lives.
enum Remote<'a> {
    Web(&'a HttpUrl),
    Bucket(Box<Signer>, &'a ObjectName),
}

impl Mailbox {
    pub fn new(place: Place, transport: &Arc<Transport>) -> Self {
        let transport = Arc::clone(transport);
        Self { place, transport }
    }

    /// One attempt.
    pub fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Failure> {
        if let Place::File(folder) = &self.place {
            let write = || {
                fs::create_dir_all(folder)?;
                Draft::write(&folder.join(name), bytes, 0o644)?.commit()
            };
            return write().map_err(|cause| self.failed("write in", &cause));
        }
        self.run(async |client| {
            let remote = patiently(self.connect(&client)).await??;
            let url = remote.url(Method::PUT, name).await?;
            let request = Request::new(Method::PUT, &url).body("text/plain", bytes);
            let reply = patiently(client.exchange(&request.once())).await?;
            let refused = |it: HttpError| it.with_remedy(HOW_TO_ALLOW);
            (reply.map(drop)).map_err(|it| self.explain(&remote, &Method::PUT, refused(it)))
        })
    }

    /// Whether a folder no longer has the file with this digest. A server is not asked.
    pub fn has_lost(&self, name: &str, digest: Digest) -> bool {
        let Place::File(folder) = &self.place else {
            return false;
        };
        let letter = read(&folder.join(name), None);
        !matches!(letter, Letter::Found { bytes, .. } if Digest::of(&bytes) == digest)
    }

    /// `None` from a web server.
    pub fn list(&self) -> Result<Option<Listing>, Failure> {
        let files = match &self.place {
            Place::Web(_) => return Ok(None),
            Place::File(folder) => {
                let list = || {
                    let files = if_there(fs::read_dir(folder))?.into_iter().flatten();
                    let named = |it: fs::DirEntry| (it.file_name().to_string_lossy().into(), None);
                    let files = files.take(MOST_LISTED + 1).map(|it| it.map(named));
                    files.collect::<io::Result<Listing>>()
                };
                list().map_err(|cause| self.failed("list", &cause))?
            }
            Place::Bucket(..) => self.run(async |client| match self.connect(&client).await? {
                Remote::Bucket(signer, folder) => {
                    let listed = signer.list(&client, folder, MOST_LISTED + 1, self).await;
                    listed.map_err(|error| self.in_section(error))
                }
                Remote::Web(_) => Ok(Vec::new()),
            })?,
        };
        if files.len() > MOST_LISTED {
            let why = format!("{self} holds over {MOST_LISTED} files. Check who can write there");
            return Err(Failure::fatal(why));
        }
        Ok(Some(files))
    }

    /// In order. Each name comes with the tag of the version that the caller has.
    pub fn fetch(&self, files: &[(String, Option<&str>)]) -> Result<Vec<Letter>, Failure> {
        if let Place::File(folder) = &self.place {
            let shares = files.chunks((files.len() / READS_AT_ONCE).max(64));
            let letters =
                parallel::each(shares.collect(), &|share: &[(String, Option<&str>)]| {
                    Vec::from_iter(share.iter().map(|it| read(&folder.join(&it.0), it.1)))
                });
            return Ok(letters.into_iter().flatten().collect());
        }
        if files.is_empty() {
            return Ok(Vec::new());
        }
        self.run(async |client| {
            let remote = self.connect(&client).await?;
            let get = |(name, tag): &(String, _)| self.get(&client, &remote, name.clone(), *tag);
            let letters = stream::iter(files).map(get).buffered(READS_AT_ONCE);
            letters.try_collect().await
        })
    }

    /// An error is one that the other files would meet too.
    async fn get(
        &self,
        client: &Client,
        remote: &Remote<'_>,
        name: String,
        tag: Option<&str>,
    ) -> Result<Letter, Failure> {
        let url = remote.url(Method::GET, &name).await?;
        let headers =
            iter::once((CACHE_CONTROL, "no-cache")).chain(tag.map(|it| (IF_NONE_MATCH, it)));
        let request = headers.fold(Request::get(&url), |it, (name, text)| it.header(name, text));
        let request = request.only_first(Some(LARGEST_LETTER.bytes() + 1));
        let reply = match patiently(client.exchange(&request)).await? {
            Ok(reply) if reply.body.len() > LARGEST_LETTER.bytes() => {
                return Ok(Letter::Unreadable(NO_SMALL_FILE.into()));
            }
            Ok(reply) => reply,
            Err(error) => {
                return match (error.status(), error.answer()) {
                    (Some(StatusCode::NOT_FOUND), _) => Ok(Letter::Missing),
                    (Some(status), Some(answer)) if status.is_client_error() => {
                        let why = format!("{answer}. Check that this host may read the receipt");
                        Ok(Letter::Unreadable(why))
                    }
                    _ => Err(self.explain(remote, &Method::GET, error)),
                };
            }
        };
        if reply.status == StatusCode::NOT_MODIFIED {
            return Ok(Letter::Unchanged);
        }
        // nginx makes its tags of the second and the size, which the next receipt may share.
        let is_settled = reply.header(LAST_MODIFIED) != reply.header(DATE);
        Ok(Letter::Found {
            tag: reply.header(ETAG).filter(|_| is_settled).map(Into::into),
            bytes: reply.body,
        })
    }

    fn run<T>(&self, work: impl AsyncFnOnce(Client) -> Result<T, Failure>) -> Result<T, Failure> {
        let work = async |client| Ok::<_, NetError>(work(client).await);
        self.transport.client.run(OnShutdown::Finish, work)?
    }

    async fn connect(&self, client: &Client) -> Result<Remote<'_>, Failure> {
        match (&self.place, &self.transport.service) {
            (Place::Web(url), _) => Ok(Remote::Web(url)),
            (Place::Bucket(bucket, folder), Some(service)) => {
                let signer = service.signer(client, bucket).await;
                let signer = signer.map_err(|error| self.in_section(error))?;
                Ok(Remote::Bucket(signer.into(), folder))
            }
            _ => Err(Failure::fatal(format!("{self} is on no server"))),
        }
    }

    fn explain(&self, remote: &Remote<'_>, method: &Method, error: HttpError) -> Failure {
        self.in_section(match remote {
            Remote::Web(_) => error.into(),
            Remote::Bucket(signer, _) => signer.explain(method, self, error),
        })
    }

    fn in_section(&self, error: S3Error) -> Failure {
        error.in_section(self.transport.section).into()
    }

    fn failed(&self, action: &str, cause: &io::Error) -> Failure {
        Failure::fatal(format!(
            "cannot {action} {self}: {cause}. Check receipts_url, and the folder's permissions"
        ))
    }
}

impl fmt::Display for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.fmt(f)
    }
}

impl Remote<'_> {
    async fn url(&self, method: Method, name: &str) -> Result<HttpUrl, S3Error> {
        match self {
            Self::Web(url) => Ok(url.child(name)),
            Self::Bucket(signer, folder) => signer.url(method, &folder.child(name)).await,
        }
    }
}

async fn patiently<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    let seconds = PATIENCE.as_secs();
    let silent = format!("no answer from receipts_url within {seconds}s. Check its server");
    (tokio::time::timeout(PATIENCE, work).await).map_err(|_| Failure::fatal(silent))
}

/// It follows no link, and waits for no pipe.
fn read(path: &Path, known: Option<&str>) -> Letter {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOFOLLOW;
    let read = || {
        let file = match rustix::fs::open(path, flags | OFlags::NOCTTY, Mode::empty()) {
            Err(Errno::NOENT) => return Ok(Letter::Missing),
            Err(Errno::LOOP | Errno::NXIO) => return Ok(Letter::Unreadable(NO_SMALL_FILE.into())),
            opened => File::from(opened?),
        };
        let (it, most) = (file.metadata()?, LARGEST_LETTER.bytes() as u64);
        if !it.is_file() || it.len() > most {
            return Ok(Letter::Unreadable(NO_SMALL_FILE.into()));
        }
        let tag = tag_of_file(&it);
        if known == Some(&tag) {
            return Ok(Letter::Unchanged);
        }
        let (mut bytes, tag) = (Vec::with_capacity(1024), Some(tag));
        file.take(most).read_to_end(&mut bytes)?;
        io::Result::Ok(Letter::Found { bytes, tag })
    };
    read().unwrap_or_else(|cause| Letter::Unreadable(format!("cannot read the receipt: {cause}")))
}
