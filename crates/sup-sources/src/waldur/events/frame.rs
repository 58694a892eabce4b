//! The frames of STOMP 1.2, as a server sends them.

use sup_io::size::ByteSize;
use sup_io::text::lossy;

pub const LARGEST: ByteSize = ByteSize::mebibytes(1);

#[derive(Debug, PartialEq)]
pub struct Frame {
    /// The command, and a line for each header.
    head: String,
    pub body: Vec<u8>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FrameError {
    #[error("it sent a frame that is larger than {LARGEST}")]
    TooLarge,
    #[error("it sent something that is not STOMP")]
    Malformed,
}

impl Frame {
    /// Takes the first frame out of `received`, if all of it is there, and the heart-beats before it.
    pub fn take(received: &mut Vec<u8>) -> Result<Option<Self>, FrameError> {
        let beats = received
            .iter()
            .take_while(|it| b"\r\n".contains(it))
            .count();
        received.drain(..beats);
        let wanted = match Self::first_in(received)? {
            Some((frame, length)) if length <= LARGEST.bytes() => {
                received.drain(..length);
                return Ok(Some(frame));
            }
            Some((_, length)) => length,
            None => received.len(),
        };
        match wanted > LARGEST.bytes() {
            true => Err(FrameError::TooLarge),
            false => Ok(None),
        }
    }

    /// With its length.
    fn first_in(bytes: &[u8]) -> Result<Option<(Self, usize)>, FrameError> {
        let mut start = 0;
        let has_head = bytes.split_inclusive(|&it| it == b'\n').any(|line| {
            start += line.len();
            matches!(line, b"\n" | b"\r\n")
        });
        if !has_head {
            return Ok(None);
        }
        let (head, rest) = bytes.split_at(start);
        let (head, body) = (lossy(head).into(), Vec::new());
        let mut frame = Self { head, body };
        let length = match frame.header("content-length") {
            Some(length) => Some(length.parse().map_err(|_| FrameError::Malformed)?),
            None => rest.iter().position(|&it| it == 0),
        };
        match length.and_then(|length| Some((length, *rest.get(length)?))) {
            None => Ok(None),
            Some((length, 0)) => {
                frame.body = rest[..length].into();
                Ok(Some((frame, start + length + 1)))
            }
            Some(_) => Err(FrameError::Malformed),
        }
    }

    pub fn command(&self) -> &str {
        self.head.lines().next().unwrap_or_default()
    }

    /// As it was sent, with any escapes.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut lines = self.head.lines().skip(1);
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_the_same_however_the_stream_is_cut() {
        let stream =
            b"\n\r\nMESSAGE\ncontent-length:3\na:1\na:2\n\nx\0y\0\nERROR\r\na:b:c\r\n\r\n\n\nz\0\n";
        for size in 1..=stream.len() {
            let (mut received, mut frames) = (Vec::new(), Vec::new());
            for piece in stream.chunks(size) {
                received.extend(piece);
                while let Some(frame) = Frame::take(&mut received).unwrap() {
                    frames.push(frame);
                }
            }
            let seen = frames
                .iter()
                .map(|it| (it.command(), it.header("a"), &it.body[..]));
            let sent = [
                ("MESSAGE", Some("1"), &b"x\0y"[..]),
                ("ERROR", Some("b:c"), &b"\n\nz"[..]),
            ];
            assert_eq!((Vec::from_iter(seen), received.len()), (sent.into(), 0));
        }
    }

    #[test]
    fn a_frame_with_a_wrong_length_or_no_end_is_an_error() {
        let filling = "x".repeat(LARGEST.bytes());
        for (stream, error) in [
            ("A\ncontent-length:1\n\nxy\0".into(), FrameError::Malformed),
            ("A\ncontent-length:-1\n\n\0".into(), FrameError::Malformed),
            (format!("A\n{filling}"), FrameError::TooLarge),
            (format!("A\n\n{filling}\0"), FrameError::TooLarge),
            (
                format!("A\ncontent-length:{}\n\n{filling}", usize::MAX),
                FrameError::TooLarge,
            ),
        ] {
            assert_eq!(Frame::take(&mut stream.into_bytes()), Err(error));
        }
    }
}
