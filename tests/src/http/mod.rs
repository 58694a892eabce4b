//! An HTTP server on loopback that answers as a script says, on many connections at once.

mod message;

use std::io::{BufReader, Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub use message::{Reply, Request};

use crate::Certificate;
use crate::loopback::Server;

type Script = dyn Fn(&Request) -> Reply + Send + Sync;

pub struct ScriptedHttp {
    server: Server,
    scheme: &'static str,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl ScriptedHttp {
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::serve(None, Arc::new(script))
    }

    pub fn start_tls(
        certificate: &Certificate,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let chain = vec![CertificateDer::from_pem_file(certificate.path()).unwrap()];
        let key = PrivateKeyDer::from_pem_file(certificate.key_path()).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(provider);
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth();
        let config = config.with_single_cert(chain, key).unwrap();
        Self::serve(Some(Arc::new(config)), Arc::new(script))
    }

    /// With no slash at the end.
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.server.address())
    }

    /// Those that came since the last call, in order.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    fn serve(tls: Option<Arc<ServerConfig>>, script: Arc<Script>) -> Self {
        let scheme = if tls.is_some() { "https" } else { "http" };
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = requests.clone();
        let server = Server::start(move |client| {
            let (tls, script, log) = (tls.clone(), script.clone(), log.clone());
            thread::spawn(move || match tls {
                None => converse(client, &*script, &log),
                Some(config) => {
                    let session = ServerConnection::new(config).unwrap();
                    converse(StreamOwned::new(session, client), &*script, &log);
                }
            });
        });
        Self {
            server,
            scheme,
            requests,
        }
    }
}

fn converse(stream: impl Read + Write, script: &Script, log: &Mutex<Vec<Request>>) {
    let mut stream = BufReader::new(stream);
    while let Some(request) = Request::read(&mut stream) {
        log.lock().unwrap().push(request.clone());
        if !script(&request).send(stream.get_mut()) {
            break;
        }
    }
}
