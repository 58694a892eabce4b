//! A private CA and the certificates of test servers, made with `openssl`.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::Run;

/// A certificate and its key, as PEM files that last as long as this does.
pub struct Certificate {
    folder: TempDir,
}

impl Certificate {
    /// A CA that nothing trusts yet.
    pub fn authority() -> Self {
        let name = format!("Test CA {}", fastrand::u64(..));
        Self::make(&name, &["basicConstraints=critical,CA:TRUE"], None)
    }

    /// A server's, signed by this CA. `names` is a subjectAltName such as `IP:127.0.0.1`.
    pub fn issue(&self, names: &str) -> Self {
        let names = format!("subjectAltName={names}");
        Self::make("server", &["basicConstraints=CA:FALSE", &names], Some(self))
    }

    /// A server's that has no subjectAltName.
    pub fn issue_to_common_name(&self, name: &str) -> Self {
        Self::make(name, &["basicConstraints=CA:FALSE"], Some(self))
    }

    /// A server's that signs itself. A plain `openssl req -x509` marks such a one as a CA.
    pub fn self_signed(names: &str, is_ca: bool) -> Self {
        let names = format!("subjectAltName={names}");
        let constraints = format!("basicConstraints=CA:{is_ca}");
        Self::make("server", &[&constraints, &names], None)
    }

    /// Signs a self-signed one again, to end this second, and waits that out.
    pub fn expire(&self) {
        let mut openssl = Command::new("openssl");
        openssl.args(["x509", "-days", "0", "-in"]).arg(self.path());
        openssl.arg("-signkey").arg(self.key_path());
        std::fs::write(self.path(), openssl.run().succeeds().stdout).unwrap();
        std::thread::sleep(std::time::Duration::from_secs(1));
    }

    /// Signs it again without extensions, which makes it X.509 version 1 before OpenSSL 3.2.
    pub fn reissue_as_version_1(&self, issuer: &Self) {
        let mut openssl = Command::new("openssl");
        openssl.args(["x509", "-new", "-subj", "/CN=client", "-set_serial", "1"]);
        let public = self.folder.path().join("public.pem");
        let mut extract = Command::new("openssl");
        extract
            .args(["pkey", "-pubout", "-in"])
            .arg(self.key_path());
        std::fs::write(&public, extract.run().succeeds().stdout).unwrap();
        openssl.arg("-force_pubkey").arg(public);
        openssl.arg("-CA").arg(issuer.path());
        openssl.arg("-CAkey").arg(issuer.key_path());
        std::fs::write(self.path(), openssl.run().succeeds().stdout).unwrap();
    }

    /// By SHA-256.
    pub fn fingerprint(&self) -> String {
        let mut openssl = Command::new("openssl");
        openssl.args(["x509", "-noout", "-fingerprint", "-sha256", "-in"]);
        let printed = openssl.arg(self.path()).run().succeeds().stdout;
        printed.split_once('=').unwrap().1.trim().into()
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("certificate.pem")
    }

    pub fn key_path(&self) -> PathBuf {
        self.folder.path().join("key.pem")
    }

    fn make(common_name: &str, extensions: &[&str], issuer: Option<&Self>) -> Self {
        let folder = TempDir::with_prefix("sup-certificate-").unwrap();
        let made = Self { folder };
        let mut openssl = Command::new("openssl");
        openssl
            .args(["req", "-x509", "-config", "/dev/null", "-days", "2"])
            .args(["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"])
            .args(["-nodes", "-subj", &format!("/CN={common_name}")]);
        openssl.arg("-out").arg(made.path());
        openssl.arg("-keyout").arg(made.key_path());
        for extension in extensions {
            openssl.args(["-addext", extension]);
        }
        if let Some(issuer) = issuer {
            openssl.arg("-CA").arg(issuer.path());
            openssl.arg("-CAkey").arg(issuer.key_path());
        }
        openssl.run().succeeds();
        made
    }
}
