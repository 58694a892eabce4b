//! The GSSAPI bind of RFC 4752. TLS protects the session, so SASL adds no layer of its own.

use std::time::Duration;

use super::connection::Connection;
use super::error::{Fault, describe};
use super::request::Request;
use crate::kerberos::{Kerberos, KerberosFault, Opening};

const IN_PROGRESS: u32 = 14;
/// And so no size of its buffers.
const NO_SECURITY_LAYER: [u8; 4] = [1, 0, 0, 0];

impl Connection {
    pub(super) async fn bind_with_kerberos(
        &mut self,
        kerberos: &Kerberos,
        server: &str,
        timeout: Duration,
    ) -> Result<(), Fault> {
        let binding = self.wire.channel_binding.clone().ok_or(Fault::NoTlsName)?;
        let opening = kerberos.open(server, &binding, true, timeout).await?;
        let is_reused = opening.is_reused;
        match self.prove(opening).await {
            // The server may have a new key, or find that the ticket has just expired.
            Err(Fault::Kerberos(_)) if is_reused => {
                let opening = kerberos.open(server, &binding, false, timeout).await?;
                self.prove(opening).await
            }
            proven => proven,
        }
    }

    async fn prove(&mut self, opening: Opening) -> Result<(), Fault> {
        let Opening {
            mut handshake,
            token,
            client,
            service,
            ..
        } = opening;
        let unproven = |cause| KerberosFault::Unproven(service.clone(), cause);
        let mut send = async |token: &[u8], expected| {
            let outcome = self.ask(Request::gssapi_bind(token)).await?;
            match outcome.code {
                code if code == expected => Ok(outcome.sasl_token),
                0 | IN_PROGRESS => Err(Fault::Garbled),
                code => Err(Fault::from(KerberosFault::Refused {
                    client: client.clone(),
                    service: service.clone(),
                    code,
                    answer: describe(code, &outcome.text),
                })),
            }
        };
        let proof = send(&token, IN_PROGRESS).await?;
        let token = handshake.finish(&proof).map_err(unproven)?;
        let offer = send(&token, IN_PROGRESS).await?;
        handshake.verify(&offer).map_err(unproven)?;
        let choice = handshake.sign(&NO_SECURITY_LAYER).map_err(unproven)?;
        send(&choice, 0).await.map(drop)
    }
}
