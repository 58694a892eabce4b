//! Getting a ticket for a server. Tickets are kept in this process's memory until they fail, since
//! to Active Directory each login is a change, which would wake `sync --watch` again.

use std::time::Duration;

use sup_io::kerberos::{Error, Handshake, Krb5};

use super::failure::{Cause, KerberosFault as Fault};
use super::keytab::Choice;
use super::settings::{Kerberos, Origin};

/// A handshake that has begun.
pub struct Opening {
    pub handshake: Handshake,
    pub token: Vec<u8>,
    pub client: String,
    pub service: String,
    /// Whether a new login might give another result.
    pub is_reused: bool,
}

/// The client, and where its tickets come from.
struct Login {
    client: String,
    /// The name of the keytab or the cache.
    origin: String,
    /// Of the keytab's key.
    version: Option<u32>,
}

impl Kerberos {
    /// The library cannot be interrupted, so it gets a thread that nobody has to wait for.
    pub async fn open(
        &self,
        server: &str,
        binding: &[u8],
        may_reuse: bool,
        timeout: Duration,
    ) -> Result<Opening, Fault> {
        let (own, binding) = (self.clone(), binding.to_vec());
        let server = server.trim_end_matches('.').to_lowercase();
        let work = tokio::task::spawn_blocking(move || own.open_now(&server, &binding, may_reuse));
        let ended = tokio::time::timeout(timeout, work).await;
        let ended = ended.map_err(|_| Fault::Silent(timeout))?;
        ended.map_err(|cause| Fault::Other("SUP".into(), Error::other(cause)))?
    }

    fn open_now(&self, server: &str, binding: &[u8], may_reuse: bool) -> Result<Opening, Fault> {
        let library = || Krb5::new(&self.settings).map_err(Fault::Settings);
        let krb5 = library()?;
        let login = self.login(&krb5, server)?;
        let Login { client, origin, .. } = &login;
        // The name stands as it is. The library would follow aliases in DNS, which anybody can forge.
        let realm = krb5.realm_of(server).map_err(Fault::Settings)?;
        let realm = realm.as_deref().or(client.rsplit('@').next());
        let service = format!("ldap/{server}@{}", realm.unwrap_or_default());
        let memory = format!("MEMORY:sup {origin} {client}");
        let begin = |krb5: &Krb5, is_reused| {
            krb5.get_ticket(client, &service, &memory)?;
            krb5.check_clock()?;
            let (handshake, token) = Handshake::start(&memory, &service, binding)?;
            Ok::<_, Error>(Opening {
                handshake,
                token,
                client: client.clone(),
                service: service.clone(),
                is_reused,
            })
        };
        match may_reuse.then(|| begin(&krb5, true)) {
            Some(Ok(opening)) => return Ok(opening),
            Some(Err(error))
                if matches!(
                    Cause::of(&error),
                    Cause::UnknownService | Cause::Unreachable
                ) =>
            {
                return Err(login.explain(error, &service));
            }
            _ => {}
        }
        // The first has taken its time from the old tickets.
        let krb5 = library()?;
        match &self.origin {
            Origin::Keytab { path, .. } => krb5.log_in(client, path, &memory),
            Origin::Cache(_) => krb5.copy_cache(origin, &memory),
        }
        .and_then(|()| begin(&krb5, false))
        .map_err(|error| login.explain(error, &service))
    }

    fn login(&self, krb5: &Krb5, server: &str) -> Result<Login, Fault> {
        match &self.origin {
            Origin::Cache(name) => {
                let origin = name.clone().unwrap_or_else(|| krb5.default_cache());
                let owner = krb5.owner(&origin);
                Ok(Login {
                    client: owner.map_err(|cause| Fault::NoTicket(origin.clone(), cause))?,
                    origin,
                    version: None,
                })
            }
            Origin::Keytab {
                path, principal, ..
            } => {
                let keytab = path.display().to_string();
                let entries = krb5.entries(path);
                let entries = entries.map_err(|cause| Fault::Keytab(keytab.clone(), cause))?;
                let choice = Choice {
                    principal: principal.as_deref(),
                    realm: self.realm.as_deref(),
                    host: &sup_io::host::name(),
                    server,
                };
                match choice.among(&entries) {
                    Some(entry) => Ok(Login {
                        client: entry.principal.clone(),
                        origin: keytab,
                        version: Some(entry.version),
                    }),
                    None => Err(Fault::NotInKeytab {
                        keytab,
                        wanted: choice.to_string(),
                        held: super::keytab::summary(&entries),
                    }),
                }
            }
        }
    }
}

impl Login {
    fn explain(&self, cause: Error, service: &str) -> Fault {
        let (client, origin) = (self.client.clone(), self.origin.clone());
        match (Cause::of(&cause), self.version) {
            (Cause::UnknownClient, _) => Fault::UnknownClient(client),
            (Cause::UnknownService, _) => Fault::UnknownService(service.into()),
            (Cause::WrongKey, Some(version)) => Fault::OldKey {
                client,
                keytab: origin,
                version,
                cause,
            },
            (Cause::Disabled, _) => Fault::Disabled(client, cause),
            // A ticket that has just been made seems old only to a wrong clock.
            (Cause::Skew, _) | (Cause::Expired, Some(_)) => Fault::Skew(cause),
            (Cause::Expired, None) => Fault::Expired(origin),
            (Cause::NoTicket, None) => Fault::NoTicket(origin, cause),
            (Cause::Unreachable, _) => Fault::Unreachable(cause),
            _ => Fault::Other(client, cause),
        }
    }
}
