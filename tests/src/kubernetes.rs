//! A real kube-apiserver and etcd on loopback. With no controller or kubelet, objects are checked,
//! admitted and stored, but no pod runs.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use crate::loopback::{free_addresses, wait_until};
use crate::process::Process;
use crate::{Certificate, Outcome, Run, artifacts};

/// May do everything.
pub const ADMIN: &str = "admin";
/// Each has a token, is in the group `users`, and has no rights until a test grants some.
pub const USERS: [&str; 3] = ["alice", "bob", "carol"];

pub struct Kubernetes {
    // Dropped in this order: the server, its store, their files.
    apiserver: Server,
    etcd: Server,
    url: String,
    authority: Certificate,
    _certificate: Certificate,
    folder: TempDir,
}

impl Kubernetes {
    pub fn start() -> Self {
        Self::with_flags(&[])
    }

    /// With more flags for kube-apiserver.
    pub fn with_flags(flags: &[&str]) -> Self {
        let folder = TempDir::with_prefix("sup-kubernetes-").unwrap();
        let dir = folder.path();
        let [store, peer, api] = free_addresses();
        let (store, url) = (format!("http://{store}"), format!("https://{api}"));
        let authority = Certificate::authority();
        let certificate = authority.issue("IP:127.0.0.1");

        let line = |user, group| format!("{},{user},{user},{group}\n", Self::token(user));
        let users = USERS.map(|user| line(user, "users")).concat();
        fs::write(dir.join("tokens"), line(ADMIN, "system:masters") + &users).unwrap();
        let mut openssl = Command::new("openssl");
        openssl.args(["genrsa", "-out", "accounts.key", "2048"]);
        openssl.current_dir(dir).run().succeeds();

        let mut etcd = Command::new(program("etcd"));
        etcd.args(["--data-dir", "etcd", "--unsafe-no-fsync"])
            .args(["--listen-client-urls", &store])
            .args(["--advertise-client-urls", &store])
            .args(["--listen-peer-urls", &format!("http://{peer}")]);
        let mut apiserver = Command::new(program("kube-apiserver"));
        apiserver
            .args(["--etcd-servers", &store])
            .args(["--secure-port", &api.port().to_string()])
            .args(["--service-account-issuer", &url])
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=127.1.0.0/24",
                "--authorization-mode=RBAC",
                // As on real clusters. The chart has a privileged DaemonSet.
                "--allow-privileged=true",
                "--token-auth-file=tokens",
                "--service-account-key-file=accounts.key",
                "--service-account-signing-key-file=accounts.key",
                // It waits for a controller to make each namespace's default account.
                "--disable-admission-plugins=ServiceAccount",
            ]);
        apiserver.arg("--tls-cert-file").arg(certificate.path());
        apiserver.arg("--tls-private-key-file");
        apiserver.arg(certificate.key_path()).args(flags);

        let mut cluster = Self {
            etcd: Server::start(etcd, dir, "etcd.log"),
            apiserver: Server::start(apiserver, dir, "apiserver.log"),
            url,
            authority,
            _certificate: certificate,
            folder,
        };
        cluster.write_kubeconfig();
        wait_until("kube-apiserver is ready", || {
            cluster.etcd.must_be_running();
            cluster.apiserver.must_be_running();
            thread::sleep(Duration::from_millis(250));
            let mut kubectl = cluster.kubectl();
            kubectl.args(["get", "--raw", "/readyz"]);
            kubectl.run().status.success()
        });
        cluster
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn ca_file(&self) -> PathBuf {
        self.authority.path()
    }

    /// That of `ADMIN` or one of `USERS`.
    pub fn token(user: &str) -> String {
        format!("token-of-{user}")
    }

    /// That of a service account that exists.
    pub fn service_account_token(&self, namespace: &str, name: &str) -> String {
        let mut kubectl = self.kubectl();
        kubectl.args(["create", "token", name, "--namespace", namespace]);
        kubectl.run().succeeds().stdout.trim().into()
    }

    /// As `ADMIN`.
    pub fn kubectl(&self) -> Command {
        self.client(program("kubectl"))
    }

    pub fn kubectl_with(&self, token: &str) -> Command {
        let mut kubectl = self.kubectl();
        kubectl.args(["--token", token]);
        kubectl
    }

    /// As `ADMIN`.
    pub fn helm(&self) -> Command {
        self.client(program("helm"))
    }

    /// Creates the object, or the items of a `List`, as `ADMIN`.
    pub fn create(&self, object: &Value) -> Outcome {
        let mut file = NamedTempFile::new_in(self.folder.path()).unwrap();
        file.write_all(object.to_string().as_bytes()).unwrap();
        let mut kubectl = self.kubectl();
        kubectl.args(["create", "--validate=false", "--filename"]);
        kubectl.arg(file.path()).run()
    }

    /// As `ADMIN`. It sees nothing of the caller's own clusters, plugins or proxies.
    pub fn client(&self, program: PathBuf) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.folder.path());
        command.env("KUBECONFIG", self.folder.path().join("kubeconfig"));
        command
    }

    fn write_kubeconfig(&self) {
        let cluster = json!({"server": self.url, "certificate-authority": self.ca_file()});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": ADMIN, "user": {"token": Self::token(ADMIN)}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": ADMIN}}],
            "current-context": "test",
        });
        fs::write(self.folder.path().join("kubeconfig"), config.to_string()).unwrap();
    }
}

/// One of the programs that scripts/install-kubernetes provides.
pub fn program(name: &str) -> PathBuf {
    let servers = artifacts::target_dir("servers");
    let path = servers.join("kubernetes/bin").join(name);
    assert!(path.exists(), "no {name}: run scripts/install-kubernetes");
    path
}

struct Server {
    child: Process,
    log: PathBuf,
}

impl Server {
    fn start(mut command: Command, dir: &Path, log: &str) -> Self {
        let log = dir.join(log);
        let file = File::create(&log).unwrap();
        command.env_clear().current_dir(dir);
        command.stdout(file.try_clone().unwrap()).stderr(file);
        let child = Process(command.spawn().unwrap());
        Self { child, log }
    }

    fn must_be_running(&mut self) {
        if let Some(status) = self.child.try_wait().unwrap() {
            panic!("{status}: {}", fs::read_to_string(&self.log).unwrap());
        }
    }
}
