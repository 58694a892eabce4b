//! Trying one server after another.

use super::error::{Fault, LdapError};
use super::server::Server;
use super::uri::{Location, Uri};

pub struct Answer<T> {
    pub value: T,
    pub uri: Uri,
    /// Of that server, among all.
    pub place: usize,
    /// Those that failed before it.
    pub passed_over: LdapError,
}

impl Server {
    /// Starts at the server in place `first`.
    pub async fn first_to_answer<T>(
        &self,
        first: usize,
        ask: impl AsyncFn(&Uri) -> Result<T, Fault>,
    ) -> Result<Answer<T>, LdapError> {
        let mut candidates = Vec::new();
        for location in &self.locations {
            match location {
                Location::Named(uri) => candidates.push(Ok(uri.clone())),
                Location::InDns(service) => {
                    let found = service.servers(&self.server_domains, self.limits.timeout);
                    candidates.extend(found.await);
                }
            }
        }
        let mut candidates = Vec::from_iter(candidates.into_iter().enumerate());
        let first = first.min(candidates.len());
        candidates.rotate_left(first);
        let mut failures: Vec<(String, Fault)> = Vec::new();
        for (place, candidate) in candidates {
            match candidate {
                Err(failure) => failures.push(failure),
                // A site's servers are among their domain's too.
                Ok(uri) if failures.iter().any(|it| it.0 == uri.to_string()) => {}
                Ok(uri) => match ask(&uri).await {
                    Ok(value) => {
                        return Ok(Answer {
                            value,
                            uri,
                            place,
                            passed_over: LdapError(failures),
                        });
                    }
                    Err(fault) => failures.push((uri.to_string(), fault)),
                },
            }
            if failures.iter().any(|(_, fault)| fault.is_final()) {
                break;
            }
        }
        Err(LdapError(failures))
    }
}
