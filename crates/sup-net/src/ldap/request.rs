//! The requests of RFC 4511.

use std::sync::LazyLock;

use bytes::BytesMut;
use ldap3::Scope;
use ldap3::asn1::{PL, StructureTag, TagClass};

use super::ber::{boolean, encode, enumerated, integer, octets, sequence, tag};
use super::filter::Filter;
use super::reply::PAGING;

const START_TLS: &str = "1.3.6.1.4.1.1466.20037";
pub const SEARCH_DONE: u32 = 5;
pub const SYNC_CONTROL: &str = "1.3.6.1.4.1.4203.1.9.1.1";

/// A change to one attribute.
pub enum Edit {
    Add(String, Vec<String>),
    Delete(String, Vec<String>),
    /// With no values, it takes the attribute away.
    Replace(String, Vec<String>),
}

/// A change to one entry, which the server makes whole or not at all.
pub enum Write {
    Add(Vec<(String, Vec<String>)>),
    Modify(Vec<Edit>),
    /// To another first component of its DN.
    Rename(String),
    Delete,
}

/// One search request.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub base: &'a str,
    pub scope: Scope,
    pub filter: &'a Filter,
    pub attributes: &'a [&'a str],
}

pub const NO_ATTRIBUTES: &[&str] = &["1.1"];

/// The modes of RFC 4533.
#[derive(Clone, Copy)]
pub enum SyncMode {
    RefreshOnly = 1,
    RefreshAndPersist = 3,
}

impl<'a> Query<'a> {
    pub fn of_entry(dn: &'a str, attributes: &'a [&'a str]) -> Self {
        Self::of_all(dn, Scope::Base, attributes)
    }

    pub fn of_all(dn: &'a str, scope: Scope, attributes: &'a [&'a str]) -> Self {
        static ANY_ENTRY: LazyLock<Filter> = LazyLock::new(Filter::any_entry);
        Self {
            base: dn,
            scope,
            filter: &ANY_ENTRY,
            attributes,
        }
    }
}

pub struct Request {
    operation: StructureTag,
    controls: Option<StructureTag>,
    /// The operation that ends its reply.
    pub answer: u32,
}

impl Request {
    fn new(kind: u64, payload: PL, answer: u32) -> Self {
        Self {
            operation: tag(TagClass::Application, kind, payload),
            controls: None,
            answer,
        }
    }

    pub fn bind(dn: &str, password: &str) -> Self {
        let password = tag(TagClass::Context, 0, PL::P(password.into()));
        Self::new(0, PL::C(vec![integer(3), octets(dn), password]), 1)
    }

    pub fn gssapi_bind(token: &[u8]) -> Self {
        let token = (!token.is_empty()).then(|| octets(token));
        let parts = [octets("GSSAPI")].into_iter().chain(token).collect();
        let sasl = tag(TagClass::Context, 3, PL::C(parts));
        Self::new(0, PL::C(vec![integer(3), octets(""), sasl]), 1)
    }

    /// It has no reply.
    pub fn unbind() -> Self {
        Self::new(2, PL::P(Vec::new()), 0)
    }

    pub fn start_tls() -> Self {
        Self::new(
            23,
            PL::C(vec![tag(TagClass::Context, 0, PL::P(START_TLS.into()))]),
            24,
        )
    }

    pub fn search(query: Query<'_>) -> Self {
        Self::search_for_at_most(0, query)
    }

    /// 0 is no limit.
    pub fn search_for_at_most(entries: i64, query: Query<'_>) -> Self {
        const NEVER_FOLLOW_ALIASES: i64 = 0;
        let parts = vec![
            octets(query.base),
            enumerated(query.scope as i64),
            enumerated(NEVER_FOLLOW_ALIASES),
            integer(entries),
            integer(0),
            boolean(false),
            query.filter.0.clone(),
            sequence(query.attributes.iter().map(octets)),
        ];
        Self::new(3, PL::C(parts), SEARCH_DONE)
    }

    pub fn paged(self, size: i32, cookie: &[u8]) -> Self {
        let value = encode(sequence([integer(size.into()), octets(cookie)]));
        self.with_control(sequence([octets(PAGING), octets(value)]))
    }

    /// As a replica would ask. A server that provides no replication must refuse it.
    pub fn for_replication(self, mode: SyncMode, cookie: Option<&str>) -> Self {
        let parts = [enumerated(mode as i64)]
            .into_iter()
            .chain(cookie.map(octets));
        let (is_critical, value) = (boolean(true), encode(sequence(parts)));
        self.with_control(sequence([octets(SYNC_CONTROL), is_critical, octets(value)]))
    }

    fn with_control(mut self, control: StructureTag) -> Self {
        self.controls = Some(tag(TagClass::Context, 0, PL::C(vec![control])));
        self
    }

    pub fn write(dn: &str, write: &Write) -> Self {
        match write {
            Write::Modify(edits) => {
                let edits = edits.iter().map(|edit| {
                    let (kind, name, values) = match edit {
                        Edit::Add(name, values) => (0, name, values),
                        Edit::Delete(name, values) => (1, name, values),
                        Edit::Replace(name, values) => (2, name, values),
                    };
                    sequence([enumerated(kind), attribute(name, values)])
                });
                Self::new(6, PL::C(vec![octets(dn), sequence(edits)]), 7)
            }
            Write::Add(attributes) => {
                let attributes = attributes
                    .iter()
                    .map(|(name, values)| attribute(name, values));
                Self::new(8, PL::C(vec![octets(dn), sequence(attributes)]), 9)
            }
            Write::Delete => Self::new(10, PL::P(dn.into()), 11),
            Write::Rename(rdn) => {
                Self::new(12, PL::C(vec![octets(dn), octets(rdn), boolean(true)]), 13)
            }
        }
    }

    pub fn into_message(self, id: u32) -> BytesMut {
        encode(sequence(
            [integer(id.into()), self.operation]
                .into_iter()
                .chain(self.controls),
        ))
    }
}

fn attribute(name: &str, values: &[String]) -> StructureTag {
    const SET: u64 = 17;
    let values = PL::C(values.iter().map(octets).collect());
    sequence([octets(name), tag(TagClass::Universal, SET, values)])
}
