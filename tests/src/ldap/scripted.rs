//! An LDAP server that accepts any bind, and answers each search as a closure says. It has no root DSE.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use bytes::BytesMut;
use lber::common::TagClass;
use lber::parse::{parse_tag, parse_uint};
use lber::structure::{PL, StructureTag};
use lber::structures::{ASNTag, Enumerated, Integer};

use super::Entry;
use crate::loopback::Server;

// The operations of RFC 4511.
const BIND: u64 = 0;
const BIND_DONE: u64 = 1;
const SEARCH: u64 = 3;
pub const SEARCH_ENTRY: u64 = 4;
pub const SEARCH_DONE: u64 = 5;
const PAGING_CONTROL: &str = "1.2.840.113556.1.4.319";

pub struct Search {
    pub base: String,
    pub attributes: Vec<String>,
    /// `None` without a paging control, and empty for the first page.
    pub cookie: Option<String>,
}

impl Search {
    pub fn asks_for(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|asked| asked == attribute)
    }

    /// The page asked for, if cookies are the page numbers.
    pub fn page(&self) -> usize {
        self.cookie.as_ref().unwrap().parse().unwrap_or(0)
    }
}

#[derive(Clone)]
pub enum Reply {
    Entry(Entry),
    /// The end of a search, with a paging control if there is a cookie.
    Done {
        code: i64,
        cookie: Option<Vec<u8>>,
    },
    /// A well-formed message around this operation and any controls.
    Message(Vec<StructureTag>),
    Bytes(Vec<u8>),
}

/// A whole answer that says nothing of paging.
pub fn unpaged(entries: impl IntoIterator<Item = Entry>) -> Vec<Reply> {
    answer(entries, None)
}

/// One page. The last has an empty cookie.
pub fn page(entries: impl IntoIterator<Item = Entry>, cookie: impl AsRef<[u8]>) -> Vec<Reply> {
    answer(entries, Some(cookie.as_ref().into()))
}

fn answer(entries: impl IntoIterator<Item = Entry>, cookie: Option<Vec<u8>>) -> Vec<Reply> {
    let entries = entries.into_iter().map(Reply::Entry);
    entries.chain([Reply::Done { code: 0, cookie }]).collect()
}

pub struct ScriptedLdap(Server);

impl ScriptedLdap {
    /// It keeps its root DSE to itself.
    pub fn start(mut script: impl FnMut(&Search) -> Vec<Reply> + Send + 'static) -> Self {
        Self::with_root(move |search| match search.base.is_empty() {
            true => unpaged([]),
            false => script(search),
        })
    }

    pub fn with_root(mut script: impl FnMut(&Search) -> Vec<Reply> + Send + 'static) -> Self {
        // A client that hangs up on a bad reply is no fault of the server's.
        Self(Server::start(move |client| _ = serve(client, &mut script)))
    }

    pub fn uri(&self) -> String {
        format!("ldap://{}", self.0.address())
    }
}

fn serve(mut client: TcpStream, script: &mut impl FnMut(&Search) -> Vec<Reply>) -> io::Result<()> {
    loop {
        let request = read_message(&mut client)?;
        let (id, operation, controls) = match parts(&request) {
            [id, operation, controls @ ..] => (id, operation, controls),
            _ => panic!("not a request: {request:?}"),
        };
        let replies = match operation.id {
            BIND => vec![Reply::Message(vec![result(BIND_DONE, 0)])],
            SEARCH => script(&read_search(operation, controls)),
            _ => return Ok(()),
        };
        let replies = replies.into_iter().flat_map(|reply| reply.encode(id));
        client.write_all(&Vec::from_iter(replies))?;
    }
}

fn read_message(client: &mut TcpStream) -> io::Result<StructureTag> {
    let mut bytes = Vec::new();
    loop {
        let mut byte = [0];
        client.read_exact(&mut byte)?;
        bytes.extend(byte);
        if let Ok((_, message)) = parse_tag(&bytes) {
            return Ok(message);
        }
    }
}

fn read_search(operation: &StructureTag, controls: &[StructureTag]) -> Search {
    let text = |tag| String::from_utf8_lossy(contents(tag)).into_owned();
    let mut controls = controls.iter().flat_map(parts).map(parts);
    let paging = controls.find(|control| text(&control[0]) == PAGING_CONTROL);
    let cookie = paging.map(|control| {
        let (_, value) = parse_tag(contents(control.last().unwrap())).unwrap();
        let (size, cookie) = (&parts(&value)[0], &parts(&value)[1]);
        // A size of 0 would mean that the client gives the search up.
        assert_ne!(parse_uint(contents(size)).unwrap().1, 0);
        String::from_utf8_lossy(contents(cookie)).into()
    });
    let fields = parts(operation);
    Search {
        base: text(&fields[0]),
        attributes: parts(&fields[7]).iter().map(text).collect(),
        cookie,
    }
}

impl Reply {
    fn encode(self, id: &StructureTag) -> Vec<u8> {
        let body = match self {
            Self::Bytes(bytes) => return bytes,
            Self::Message(body) => body,
            Self::Entry(entry) => vec![entry_named(entry.dn.as_bytes(), &entry)],
            Self::Done { code, cookie } => {
                let control = cookie.map(|cookie| {
                    let size = Integer::default().into_structure();
                    paging_control(&encode(sequence([size, octets(cookie)])))
                });
                Vec::from_iter([result(SEARCH_DONE, code)].into_iter().chain(control))
            }
        };
        encode(sequence([id.clone()].into_iter().chain(body)))
    }
}

/// An entry under a DN that need not be text.
pub fn entry_named(dn: &[u8], entry: &Entry) -> StructureTag {
    let attributes = entry.attributes.iter().map(|(name, values)| {
        let set = constructed(TagClass::Universal, 17, values.iter().map(octets));
        sequence([octets(name), set])
    });
    operation(SEARCH_ENTRY, [octets(dn), sequence(attributes)])
}

pub fn result(kind: u64, code: i64) -> StructureTag {
    result_saying(kind, code, b"")
}

pub fn result_saying(kind: u64, code: i64, message: &[u8]) -> StructureTag {
    let code = Enumerated {
        inner: code,
        ..Enumerated::default()
    };
    operation(kind, [code.into_structure(), octets(""), octets(message)])
}

pub fn paging_control(value: &[u8]) -> StructureTag {
    let control = sequence([octets(PAGING_CONTROL), octets(value)]);
    constructed(TagClass::Context, 0, [control])
}

pub fn operation(kind: u64, parts: impl IntoIterator<Item = StructureTag>) -> StructureTag {
    constructed(TagClass::Application, kind, parts)
}

pub fn octets(bytes: impl AsRef<[u8]>) -> StructureTag {
    let (class, payload) = (TagClass::Universal, PL::P(bytes.as_ref().into()));
    let id = 4;
    StructureTag { class, id, payload }
}

fn sequence(parts: impl IntoIterator<Item = StructureTag>) -> StructureTag {
    constructed(TagClass::Universal, 16, parts)
}

fn constructed(
    class: TagClass,
    id: u64,
    parts: impl IntoIterator<Item = StructureTag>,
) -> StructureTag {
    let payload = PL::C(parts.into_iter().collect());
    StructureTag { class, id, payload }
}

fn parts(tag: &StructureTag) -> &[StructureTag] {
    match &tag.payload {
        PL::C(parts) => parts,
        PL::P(_) => panic!("not constructed: {tag:?}"),
    }
}

fn contents(tag: &StructureTag) -> &[u8] {
    match &tag.payload {
        PL::P(bytes) => bytes,
        PL::C(_) => panic!("not primitive: {tag:?}"),
    }
}

fn encode(tag: StructureTag) -> Vec<u8> {
    let mut bytes = BytesMut::new();
    lber::write::encode_into(&mut bytes, tag).unwrap();
    bytes.into()
}
