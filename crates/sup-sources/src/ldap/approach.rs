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

fn may_be_for_doubling(fault: &Fault) -> bool {
    !fault.is_final() && !matches!(fault, Fault::Excess(_) | Fault::TooLarge(_))
}
