//! From a reply to the text of a map. An error completes "… cannot be read:".

use std::io::{ErrorKind, Read};

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE};
use sup_io::bounded::Bound;
use sup_io::size::ByteSize;
use sup_io::text::{self, Decoded, Printable};
use sup_model::map_format::Map;
use sup_net::http::Reply;

pub const SEND_A_LENGTH: &str = "Have the server send Content-Length, or pack the map with gzip";
const CHECK_THE_URL: &str = "Check the URL, and any proxy";

pub struct Download {
    body: Vec<u8>,
    /// Whether a cut would have shown: the reply had a length or chunks, or was packed.
    pub is_delimited: bool,
    content_type: String,
}

impl Download {
    pub fn new(reply: Reply, limit: ByteSize) -> Result<Self, String> {
        let header = |name| reply.header(name).unwrap_or("").to_ascii_lowercase();
        let (encoding, content_type) = (header(CONTENT_ENCODING), header(CONTENT_TYPE));
        let (mut is_delimited, mut body) = (reply.is_delimited(), reply.body);
        if encoding == "gzip" && !body.is_empty() {
            (body, is_delimited) = (unpack(MultiGzDecoder::new(&body[..]), limit)?, true);
        }
        // The file itself may be packed too.
        let unpacked = match body[..] {
            [0x1f, 0x8b, ..] => Some(unpack(MultiGzDecoder::new(&body[..]), limit)?),
            [
                b'B',
                b'Z',
                b'h',
                b'1'..=b'9',
                0x31 | 0x17,
                0x41 | 0x72,
                0x59 | 0x45,
                ..,
            ] => Some(unpack(MultiBzDecoder::new(&body[..]), limit)?),
            _ => None,
        };
        Ok(Self {
            is_delimited: is_delimited || unpacked.is_some(),
            body: unpacked.unwrap_or(body),
            content_type,
        })
    }

    pub fn text(&self, map: Map) -> Result<Decoded<'_>, String> {
        let decoded = text::decode_file(&self.body).map_err(|cause| cause.to_string())?;
        // Read as lines, a portal's page in place of shadow would say that nobody has expired.
        if let Some(other) = self.other_than_a_map(&decoded.text) {
            return Err(format!("it is {other}, not a map. {CHECK_THE_URL}"));
        }
        // A cut in `u0,u12` would name u1.
        let is_ended = decoded.text.ends_with(['\n', '\r']);
        // The last key must be revocable, and the guard weighs the loss of many.
        let may_be_empty = matches!(map, Map::Sshkey | Map::Netgroup) && decoded.text.is_empty();
        if !(self.is_delimited || is_ended || may_be_empty) {
            return Err(format!(
                "it came without a length and does not end with a newline, so it may be cut short. {SEND_A_LENGTH}"
            ));
        }
        Ok(decoded)
    }

    fn other_than_a_map(&self, text: &str) -> Option<String> {
        let is_labelled = ["html", "json", "xml"]
            .iter()
            .any(|it| self.content_type.contains(it));
        match text.trim_start().chars().next() {
            Some('<') => Some("a web page".into()),
            Some('{' | '[' | '"') => Some("JSON".into()),
            // The label alone says little, since scripts call all their output text/html.
            _ if is_labelled && !text.contains([':', '(', '#']) => Some(format!(
                "{} with no record in it",
                Printable(&self.content_type)
            )),
            _ => None,
        }
    }
}

fn unpack(packed: impl Read, limit: ByteSize) -> Result<Vec<u8>, String> {
    let bound = Bound {
        size: limit,
        remedy: "If that is to be expected, raise [source] max_reply_size",
    };
    bound.read(packed).map_err(|cause| match cause.kind() {
        ErrorKind::FileTooLarge => format!("it unpacks to more than {limit}. {}", bound.remedy),
        ErrorKind::OutOfMemory => cause.to_string(),
        _ => format!("its compression is cut short or damaged ({cause}). Publish it again"),
    })
}
