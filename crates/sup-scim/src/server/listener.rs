//! The socket and TLS.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use sup_config::ConfigError;
use sup_io::failure::Failure;
use sup_net::runtime::{self, OnShutdown};
use sup_net::tls::Identity;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::yield_now;
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;
use tracing::{error, warn};

use super::connections::{Connections, Slot};
use super::database::Database;
use super::error::ServerError;
use super::lanes::Lanes;
use super::pushes::Pushes;
use super::routes::{self, PREFIX, Server};
use super::settings::Settings;
use super::tokens::Tokens;

/// For a request's head, which also ends an idle connection.
const PATIENCE: Duration = Duration::from_secs(30);
const CERTIFICATE_LEASE: Duration = Duration::from_secs(10);

/// Serves on a thread of its own, and gives its URL. `pushes` hears of each commit.
pub fn start(
    settings: Settings,
    open: impl FnOnce() -> Result<Database, Failure>,
    pushes: Pushes,
) -> Result<String, Failure> {
    Tokens::load(&settings.tokens)?;
    let tls = settings.identity.map(Tls::new).transpose()?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let unbound = |cause| ServerError::Listen(settings.listen, cause);
    let socket = runtime::run(OnShutdown::Finish, TcpListener::bind(settings.listen))?;
    let socket = socket.map_err(unbound)?;
    let address = socket.local_addr().map_err(unbound)?;
    let router = routes::router(Server {
        lanes: Lanes::new(open()?, pushes)?,
        tokens: settings.tokens,
        max_request_size: settings.max_request_size,
        lacks_tokens: false.into(),
        scheme,
    });
    runtime::serve(accept(socket, tls, router))?;
    Ok(format!("{scheme}://{address}{PREFIX}"))
}

async fn accept(socket: TcpListener, mut tls: Option<Tls>, router: Router) {
    let mut connections = Connections::new();
    loop {
        let (stream, peer) = match socket.accept().await {
            Ok(accepted) => accepted,
            Err(cause) => {
                warn!("cannot accept a connection: {cause}");
                sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let acceptor = tls.as_mut().map(|tls| tls.acceptor());
        connections.spawn(peer.ip(), |slot| {
            connect(stream, acceptor, router.clone(), slot)
        });
        // However fast new ones come, the open ones get their turn.
        yield_now().await;
    }
}

async fn connect(stream: TcpStream, tls: Option<TlsAcceptor>, router: Router, slot: Arc<Slot>) {
    _ = stream.set_nodelay(true);
    match tls {
        None => converse(stream, router, slot).await,
        Some(tls) => {
            if let Ok(stream) = tls.accept(stream).await {
                converse(stream, router, slot).await;
            }
        }
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router, slot: Arc<Slot>) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(slot.clone());
        router.call(request)
    });
    // A broken connection is the client's to report.
    _ = http.serve_connection(TokioIo::new(stream), service).await;
}

/// A certificate that is read again now and then, so that renewing it needs no restart.
struct Tls {
    identity: Identity,
    acceptor: TlsAcceptor,
    read_at: Instant,
}

impl Tls {
    fn new(identity: Identity) -> Result<Self, ConfigError> {
        Ok(Self {
            acceptor: Arc::new(identity.server_config()?).into(),
            identity,
            read_at: Instant::now(),
        })
    }

    fn acceptor(&mut self) -> TlsAcceptor {
        if self.read_at.elapsed() > CERTIFICATE_LEASE {
            self.read_at = Instant::now();
            match self.identity.server_config() {
                Ok(config) => self.acceptor = Arc::new(config).into(),
                Err(error) => error!("the old certificate stays: {error}"),
            }
        }
        self.acceptor.clone()
    }
}
