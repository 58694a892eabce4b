//! A real S3 server on loopback, with one bucket.

use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::{NamedTempFile, TempDir};

use crate::loopback::{free_addresses, wait_until};
use crate::process::Process;
use crate::{Outcome, Run, artifacts};

pub const BUCKET: &str = "identities";
pub const KEY_ID: &str = "test-key";
pub const SECRET: &str = "test-secret-value";

pub struct Minio {
    _process: Process,
    url: String,
    _folder: TempDir,
}

impl Minio {
    pub fn start() -> Self {
        let (_folder, [address]) = (
            TempDir::with_prefix("sup-minio-").unwrap(),
            free_addresses(),
        );
        let process = Command::new(artifacts::target_dir("servers").join("minio/bin/minio"))
            .args(["server", "--address", &address.to_string()])
            .arg(_folder.path().join("data"))
            .envs([("MINIO_ROOT_USER", KEY_ID), ("MINIO_ROOT_PASSWORD", SECRET)])
            .envs(
                ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"]
                    .map(|name| (name, "off")),
            )
            .env("MINIO_DOMAIN", "localhost")
            .env("HOME", _folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("run scripts/install-minio");
        let url = format!("http://{address}");
        let minio = Self {
            _process: Process(process),
            url,
            _folder,
        };
        wait_until("MinIO has a bucket", || {
            minio.send("", b"").status.success()
        });
        minio
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn put(&self, object: &str, body: impl AsRef<[u8]>) -> &Self {
        self.send(&format!("/{object}"), body.as_ref()).succeeds();
        self
    }

    fn send(&self, path: &str, body: &[u8]) -> Outcome {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(body).unwrap();
        Command::new("curl")
            .args(["-sS", "--fail", "--noproxy", "*", "-X", "PUT"])
            .args([
                "--aws-sigv4",
                "aws:amz:us-east-1:s3",
                "-u",
                &format!("{KEY_ID}:{SECRET}"),
            ])
            .args([
                "-H",
                "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                "-H",
                "Content-Type: application/json",
            ])
            .args(["--data-binary", &format!("@{}", file.path().display())])
            .arg(format!("{}/{BUCKET}{path}", self.url))
            .run()
    }
}
