//! Debian's nginx on loopback, serving one folder with its stock handling of conditional requests.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Child, Command};

use tempfile::TempDir;

use crate::debian::Package;
use crate::loopback::{free_addresses, wait_until};

pub struct Nginx {
    process: Child,
    address: SocketAddr,
    folder: TempDir,
}

impl Nginx {
    pub fn serve(root: &Path) -> Self {
        Self::serve_with(root, "")
    }

    /// `directives` go into its `server` block.
    pub fn serve_with(root: &Path, directives: &str) -> Self {
        let (folder, [address]) = (
            TempDir::with_prefix("sup-nginx-").unwrap(),
            free_addresses(),
        );
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = kinds.map(|kind| format!("{kind}_temp_path temp;")).concat();
        let config = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{ {temporary} sendfile on; log_format short '$status $body_bytes_sent';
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
            process,
            address,
            folder,
        };
        wait_until("nginx listens", || TcpStream::connect(address).is_ok());
        nginx
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// The status and the bytes of body of the first `count` replies, once there are so many.
    pub fn replies(&self, count: usize) -> Vec<(u16, usize)> {
        let log = || fs::read_to_string(self.folder.path().join("access.log")).unwrap();
        wait_until("nginx has logged them", || {
            log().matches('\n').count() >= count
        });
        let log = log();
        let replies = log
            .lines()
            .take(count)
            .map(|line| line.split_once(' ').unwrap());
        replies
            .map(|(status, bytes)| (status.parse().unwrap(), bytes.parse().unwrap()))
            .collect()
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
