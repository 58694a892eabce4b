//! One attempt at one server, which may open a second connection to it.

use std::cell::Cell;

use sup_net::ldap::{Connection, Credentials, Fault, Server, Uri};

pub struct Approach<'a> {
    pub uri: &'a Uri,
    pub server: &'a Server,
    credentials: &'a Credentials,
    /// Once it has asked for a second connection, it never does again.
    has_doubled: Cell<bool>,
}

impl<'a> Approach<'a> {
    /// A server may cut a search off for another of the same client. It is then asked once more.
    pub async fn ask<T>(
        (uri, server, credentials): (&'a Uri, &'a Server, &'a Credentials),
        question: impl AsyncFn(&mut Connection, &Approach<'_>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let approach = Self {
            uri,
            server,
            credentials,
            has_doubled: Cell::new(false),
        };
        let attempt = async || {
            let mut connection = approach.connect().await?;
            let answer = question(&mut connection, &approach).await?;
            connection.close().await;
            Ok(answer)
        };
        match attempt().await {
            Err(fault) if approach.has_doubled.get() && may_be_for_doubling(&fault) => {
                attempt().await
            }
            answer => answer,
        }
    }

    async fn connect(&self) -> Result<Connection, Fault> {
        Connection::open(self.uri, self.server, self.credentials).await
    }

    pub async fn second_connection(&self) -> Option<Connection> {
        match self.has_doubled.replace(true) {
            true => None,
            false => self.connect().await.ok(),
        }
    }
}

/// A limit would be met again, and a second wait would use up the time that the next server needs.
fn may_be_for_doubling(fault: &Fault) -> bool {
    const TIME_LIMIT: u32 = 3;
    const SIZE_LIMIT: u32 = 4;
    match fault {
        Fault::Excess(_) | Fault::TooLarge(_) | Fault::Silent(_) => false,
        Fault::Refused {
            code: TIME_LIMIT | SIZE_LIMIT,
            ..
        } => false,
        other => !other.is_final(),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_slow_server_is_not_asked_twice() {
        let (what, text) = Default::default();
        let out_of_time = Fault::Refused {
            what,
            code: 3,
            text,
        };
        for fault in [out_of_time, Fault::Silent(Duration::from_secs(30))] {
            assert!(!may_be_for_doubling(&fault));
        }
        assert!(may_be_for_doubling(&Fault::Cut));
    }
}
