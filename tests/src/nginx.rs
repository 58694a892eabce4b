//! Debian's nginx on loopback, serving one folder with its stock handling of conditional requests.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::debian::Package;
use crate::loopback::{free_addresses, wait_until};
use crate::process::Process;

pub struct Nginx {
    process: Process,
    address: SocketAddr,
    folder: TempDir,
}

/// A request that has been answered. Sizes are in bytes.
pub struct Exchange {
    pub status: u16,
    pub body: usize,
    /// The reply with its headers.
    pub sent: usize,
    /// The request with its headers.
    pub received: usize,
}

impl Nginx {
    pub fn serve(root: &Path) -> Self {
        Self::serve_with(root, "")
    }

    /// `directives` go into its `server` block.
    pub fn serve_with(root: &Path, directives: &str) -> Self {
        Self::serve_many(root, directives, 512)
    }

    /// With room for so many connections at once, all in one process.
    pub fn serve_many(root: &Path, directives: &str, connections: usize) -> Self {
        let (folder, [address]) = (
            TempDir::with_prefix("sup-nginx-").unwrap(),
            free_addresses(),
        );
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = kinds.map(|kind| format!("{kind}_temp_path temp;")).concat();
        let config = format!(
            "daemon off; master_process off; pid pid; events {{ worker_connections {connections}; }}
             http {{ {temporary} sendfile on; log_format short '$status $body_bytes_sent $bytes_sent $request_length';
                     access_log access.log short; server {{ listen {address}; root {}; {directives} }} }}",
            root.display()
        );
        fs::write(folder.path().join("nginx.conf"), config).unwrap();
        let process = Command::new(Package::fetch("nginx").path("usr/sbin/nginx"))
            .args(["-e", "error.log", "-c", "nginx.conf", "-p"])
            .arg(folder.path())
            .spawn()
            .unwrap();
        let nginx = Self {
            process: Process(process),
            address,
            folder,
        };
        wait_until("nginx listens", || TcpStream::connect(address).is_ok());
        nginx
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// All that it has logged so far.
    pub fn exchanges(&self) -> Vec<Exchange> {
        let log = fs::read_to_string(self.folder.path().join("access.log")).unwrap();
        let lines = log.split_inclusive('\n');
        Vec::from_iter(lines.filter_map(|it| it.strip_suffix('\n')).map(|line| {
            let fields = Vec::from_iter(line.split(' '));
            Exchange {
                status: fields[0].parse().unwrap(),
                body: fields[1].parse().unwrap(),
                sent: fields[2].parse().unwrap(),
                received: fields[3].parse().unwrap(),
            }
        }))
    }

    /// The status and the bytes of body of the first `count` replies, once there are so many.
    pub fn replies(&self, count: usize) -> Vec<(u16, usize)> {
        wait_until("nginx has logged them", || self.exchanges().len() >= count);
        let exchanges = self.exchanges().into_iter().take(count);
        exchanges.map(|it| (it.status, it.body)).collect()
    }
}
