//! The requests of a watching node, with nothing behind them.

use std::mem;
use std::net::SocketAddr;
use std::time::{Instant, SystemTime};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use crate::cluster::{self, HEAD, POLL};

const HEADERS: &str = "accept: */*\r\nuser-agent: sup-builder/0.2.0\r\naccept-encoding: gzip\r\n";
const FRESH: &str = "cache-control: max-age=0\r\n";
/// A node asks for the start of the snapshot too, in one poll of so many.
const POLLS_PER_LOOK: u32 = 5;
/// The byte of a head that numbers the newest delta.
const NEWEST_DELTA: usize = 28;

/// All nodes share one process's limit of open files.
pub const MOST_UPLOADS: usize = 4000;
static UPLOADS: Semaphore = Semaphore::const_new(MOST_UPLOADS);

/// Bytes include HTTP's headers.
#[derive(Default)]
pub struct Tally {
    pub requests: usize,
    pub bytes_down: usize,
    pub bytes_up: usize,
    pub had_change_at: Option<SystemTime>,
    pub left_receipt_at: Option<SystemTime>,
}

pub struct Node {
    server: SocketAddr,
    connection: BufReader<TcpStream>,
    name: String,
    receipt: Vec<u8>,
    head_tag: String,
    snapshot_tag: String,
    tally: Tally,
}

struct Reply {
    status: u16,
    tag: String,
    body: Vec<u8>,
}

impl Node {
    /// It is connected and up to date, and has left a receipt.
    pub async fn join(server: SocketAddr, number: usize, receipt: Vec<u8>) -> Self {
        let mut node = Self {
            server,
            connection: connect(server).await,
            name: cluster::node_name(number),
            receipt,
            head_tag: "\"\"".into(),
            snapshot_tag: "\"\"".into(),
            tally: Tally::default(),
        };
        node.new_head().await;
        node.look_at_snapshot().await;
        node.put_receipt().await;
        node.tally = Tally::default();
        node
    }

    pub async fn watch(mut self, start: Instant, polls: u32) -> Tally {
        let (phase, turn) = (
            POLL.mul_f64(fastrand::f64()),
            fastrand::u32(..POLLS_PER_LOOK),
        );
        for poll in 0..polls {
            tokio::time::sleep_until((start + phase + POLL * poll).into()).await;
            if let Some(head) = self.new_head().await {
                let delta = format!("GET /sup.snapshot.delta-{}", head[NEWEST_DELTA]);
                assert_eq!(self.ask(&delta, FRESH, &[]).await.status, 200);
                self.tally.had_change_at = Some(SystemTime::now());
                self.put_receipt().await;
                self.tally.left_receipt_at = Some(SystemTime::now());
            }
            if poll % POLLS_PER_LOOK == turn {
                self.look_at_snapshot().await;
            }
        }
        self.tally
    }

    async fn new_head(&mut self) -> Option<Vec<u8>> {
        let headers = format!("{FRESH}if-none-match: {}\r\n", self.head_tag);
        let reply = self.ask(&format!("GET /{HEAD}"), &headers, &[]).await;
        self.head_tag = reply.tag;
        (reply.status == 200).then_some(reply.body)
    }

    async fn look_at_snapshot(&mut self) {
        let tag = &self.snapshot_tag;
        let headers = format!("{FRESH}range: bytes=0-511\r\nif-none-match: {tag}\r\n");
        self.snapshot_tag = self.ask("GET /sup.snapshot", &headers, &[]).await.tag;
    }

    /// On a connection of its own.
    async fn put_receipt(&mut self) {
        let request = format!("PUT /receipts/{}.receipt", self.name);
        let receipt = self.receipt.clone();
        let headers = format!(
            "content-type: text/plain\r\ncontent-length: {}\r\n",
            receipt.len()
        );
        let _turn = UPLOADS.acquire().await.unwrap();
        let kept = mem::replace(&mut self.connection, connect(self.server).await);
        self.ask(&request, &headers, &receipt).await;
        self.connection = kept;
    }

    async fn ask(&mut self, request: &str, headers: &str, body: &[u8]) -> Reply {
        let server = self.server;
        let start = format!("{request} HTTP/1.1\r\n{headers}{HEADERS}host: {server}\r\n\r\n");
        let message = [start.as_bytes(), body].concat();
        self.connection.write_all(&message).await.unwrap();

        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            let length = self.connection.read_line(&mut head).await.unwrap();
            assert!(length > 0, "nginx has closed a connection");
        }
        let header = |name| head.lines().find_map(|line| line.strip_prefix(name));
        let status = head[9..12].parse().unwrap();
        assert!(status < 400, "{request}: {head}");
        let mut body = vec![0; header("Content-Length: ").map_or(0, |it| it.parse().unwrap())];
        self.connection.read_exact(&mut body).await.unwrap();

        self.tally.requests += 1;
        self.tally.bytes_up += message.len();
        self.tally.bytes_down += head.len() + body.len();
        let tag = header("ETag: ").unwrap_or_default().into();
        Reply { status, tag, body }
    }
}

async fn connect(server: SocketAddr) -> BufReader<TcpStream> {
    let stream = TcpStream::connect(server).await.unwrap();
    stream.set_nodelay(true).unwrap();
    BufReader::with_capacity(1024, stream)
}
