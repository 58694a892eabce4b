//! What a node keeps between requests, so that a poll costs no handshake and no new S3 key.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sup_net::NetError;
use sup_net::http::{Client, ClientSettings, Connections};
use sup_net::s3::{S3Error, Service, Signer};

/// Then certificates and keys are read again. A temporary S3 key is good for five minutes at least.
const LIFE: Duration = Duration::from_secs(240);

pub struct Session {
    began: Instant,
    pub connections: Connections,
    /// By bucket.
    signers: Mutex<Vec<(String, Arc<Signer>)>>,
}

#[derive(Default)]
pub struct KeptSession(Mutex<Option<Arc<Session>>>);

impl Session {
    pub fn new(client: &ClientSettings) -> Result<Arc<Self>, NetError> {
        Ok(Arc::new(Self {
            began: Instant::now(),
            connections: client.connections()?,
            signers: Mutex::default(),
        }))
    }

    pub async fn signer(
        &self,
        service: &Service,
        client: &Client,
        bucket: &str,
    ) -> Result<Arc<Signer>, S3Error> {
        let kept = (lock(&self.signers).iter().find(|it| it.0 == bucket)).cloned();
        if let Some((_, signer)) = kept {
            return Ok(signer);
        }
        let signer = Arc::new(service.signer(client, bucket).await?);
        lock(&self.signers).push((bucket.into(), Arc::clone(&signer)));
        Ok(signer)
    }
}

impl KeptSession {
    pub fn get(&self, client: &ClientSettings) -> Result<Arc<Session>, NetError> {
        let mut kept = lock(&self.0);
        match kept.as_ref().filter(|it| it.began.elapsed() < LIFE) {
            Some(session) => Ok(Arc::clone(session)),
            None => Ok(Arc::clone(kept.insert(Session::new(client)?))),
        }
    }

    pub fn end(&self) {
        *lock(&self.0) = None;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
