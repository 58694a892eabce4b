//! Requests as a script sees them, and replies, whole or broken.

use std::io::{self, BufRead, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;
use url::form_urlencoded;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// As it was sent, without the `?`.
    pub query: String,
    pub body: Vec<u8>,
    headers: Vec<(String, String)>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    /// From the query or a posted form, decoded.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs =
            form_urlencoded::parse(self.query.as_bytes()).chain(form_urlencoded::parse(&self.body));
        Some(pairs.find(|(key, _)| key == name)?.1.into())
    }

    pub(super) fn read(stream: &mut impl BufRead) -> Option<Self> {
        // A TLS greeting on a plain port has no line end to wait for.
        stream
            .fill_buf()
            .ok()?
            .first()
            .filter(|byte| byte.is_ascii_uppercase())?;
        let mut lines = stream.by_ref().lines().map_while(Result::ok);
        let first = lines.next()?;
        let mut words = first.split(' ');
        let (method, target) = (words.next()?, words.next()?);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let headers = lines.map_while(|line| {
            let (name, value) = line.split_once(':')?;
            Some((name.into(), value.trim().into()))
        });
        let mut request = Self {
            method: method.into(),
            path: path.into(),
            query: query.into(),
            body: Vec::new(),
            headers: headers.collect(),
        };
        let length = request.header("Content-Length").unwrap_or("0").parse();
        request.body.resize(length.ok()?, 0);
        stream.read_exact(&mut request.body).ok()?;
        Some(request)
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
    delivery: Delivery,
}

#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    Whole,
    CutShort,
    WithoutLength,
    Raw,
    Endless,
    Never,
}

impl Reply {
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self {
            status: 200,
            headers: String::new(),
            body: body.into(),
            delivery: Delivery::Whole,
        }
    }

    pub fn json(body: &Value) -> Self {
        Self::ok(body.to_string()).header("Content-Type", "application/json")
    }

    pub fn status(status: u16) -> Self {
        Self::ok("").with_status(status)
    }

    pub fn redirect(location: &str) -> Self {
        Self::status(307).header("Location", location)
    }

    /// Says nothing until the client hangs up.
    pub fn silence() -> Self {
        let delivery = Delivery::Never;
        Self {
            delivery,
            ..Self::ok("")
        }
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn gzipped(mut self) -> Self {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&self.body).unwrap();
        self.body = encoder.finish().unwrap();
        self.header("Content-Encoding", "gzip")
    }

    /// Announces the whole body, sends half and hangs up.
    pub fn cut_short(self) -> Self {
        let delivery = Delivery::CutShort;
        Self { delivery, ..self }
    }

    /// Announces no length, sends the body and hangs up.
    pub fn without_length(self) -> Self {
        let delivery = Delivery::WithoutLength;
        Self { delivery, ..self }
    }

    /// Sends these bytes, head and all, and hangs up.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        let delivery = Delivery::Raw;
        Self {
            delivery,
            ..Self::ok(bytes)
        }
    }

    /// Announces no length, and repeats the body until the client hangs up.
    pub fn endless(self) -> Self {
        let delivery = Delivery::Endless;
        Self { delivery, ..self }
    }

    /// Whether the connection can take another request.
    pub(super) fn send(&self, stream: &mut (impl Read + Write)) -> bool {
        let (status, headers, length) = (self.status, &self.headers, self.body.len());
        let body = match self.delivery {
            Delivery::Whole => &self.body[..],
            Delivery::CutShort => &self.body[..length / 2],
            Delivery::WithoutLength => {
                let head = format!("HTTP/1.1 {status} -\r\n{headers}\r\n");
                return Self::raw([head.as_bytes(), &self.body].concat()).send(stream);
            }
            Delivery::Raw => {
                let _ = stream.write_all(&self.body).and_then(|()| stream.flush());
                return false;
            }
            Delivery::Endless => {
                let mut sent = write!(stream, "HTTP/1.1 {status} -\r\n{headers}\r\n");
                while sent.is_ok() {
                    sent = stream.write_all(&self.body);
                }
                return false;
            }
            Delivery::Never => {
                let _ = io::copy(stream, &mut io::sink());
                return false;
            }
        };
        let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {length}\r\n{headers}\r\n");
        let sent = stream.write_all(&[head.as_bytes(), body].concat());
        sent.and_then(|()| stream.flush()).is_ok() && self.delivery == Delivery::Whole
    }
}
