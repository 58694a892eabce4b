//! The base64 of a key: strings that each follow their length, of which the first is the type.

use aws_lc_rs::digest::{Context, SHA256};
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED, ECDSA_P384_SHA384_FIXED, ECDSA_P521_SHA512_FIXED, ParsedPublicKey,
};
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use smallvec::SmallVec;

use super::fault::KeyFault;

/// The length of the type's name begins with three zero bytes.
pub const START: &str = "AAAA";
/// More than the largest key that sshd takes.
pub const MOST_CHARS: usize = 4096;

#[derive(Clone, Copy)]
enum Family {
    Ed25519,
    Ecdsa(&'static str),
    Rsa,
    Dsa,
}

/// Each with the number of strings after its name. A security key's last is its application.
const TYPES: [(&str, Family, usize); 10] = [
    ("ssh-ed25519", Family::Ed25519, 1),
    ("ssh-rsa", Family::Rsa, 2),
    ("rsa-sha2-256", Family::Rsa, 2),
    ("rsa-sha2-512", Family::Rsa, 2),
    ("ecdsa-sha2-nistp256", Family::Ecdsa("nistp256"), 2),
    ("ecdsa-sha2-nistp384", Family::Ecdsa("nistp384"), 2),
    ("ecdsa-sha2-nistp521", Family::Ecdsa("nistp521"), 2),
    ("sk-ssh-ed25519@openssh.com", Family::Ed25519, 2),
    (
        "sk-ecdsa-sha2-nistp256@openssh.com",
        Family::Ecdsa("nistp256"),
        3,
    ),
    ("ssh-dss", Family::Dsa, 4),
];

fn type_called(name: &[u8]) -> Option<(&'static str, Family, usize)> {
    TYPES.into_iter().find(|it| it.0.as_bytes() == name)
}

/// `text` without the name of a type at its end, if it has one.
pub fn before_label(text: &str) -> Option<&str> {
    TYPES.iter().find_map(|it| text.strip_suffix(it.0))
}

/// The type of the key with which `data` begins, and how many characters that key takes.
pub fn type_and_length(data: &str) -> Option<(&'static str, usize)> {
    let digits = data.find('=').unwrap_or(data.len());
    let bytes = BASE64_STANDARD.decode(data.get(..digits / 4 * 4)?).ok()?;
    let end_of_string = |start: usize| {
        let length = u32::from_be_bytes(*bytes.get(start..)?.first_chunk()?);
        (start + 4).checked_add(length.try_into().ok()?)
    };
    let first = end_of_string(0)?;
    let (name, _, count) = type_called(bytes.get(4..first)?)?;
    let end = (0..count).try_fold(first, |start, _| end_of_string(start))?;
    Some((name, end.div_ceil(3).checked_mul(4)?))
}

/// All that a node of any release asks of a key in a snapshot.
pub fn is_framed(label: &str, data: &str) -> bool {
    let blob = BASE64_STANDARD.decode(data).unwrap_or_default();
    match wire_strings(&blob).as_deref() {
        Some([b"ssh-ed25519", parts @ ..]) if !matches!(parts, [it] if it.len() == 32) => false,
        Some([name, _, ..]) => fits(label, name),
        _ => false,
    }
}

/// sshd takes the names of RSA's signature schemes for the key's own.
fn fits(label: &str, name: &[u8]) -> bool {
    name == label.as_bytes()
        || name == b"ssh-rsa" && matches!(label, "rsa-sha2-256" | "rsa-sha2-512")
}

pub fn check(label: &str, data: &str) -> Result<(), KeyFault> {
    let blob = BASE64_STANDARD.decode(data).unwrap_or_default();
    let (name, rest) = next_string(&blob).ok_or(KeyFault::Malformed)?;
    if name.ends_with(b"-cert-v01@openssh.com") {
        return Err(KeyFault::Certificate);
    }
    let parts = wire_strings(rest).filter(|it| !it.is_empty());
    let parts = parts.ok_or(KeyFault::Malformed)?;
    if !fits(label, name) {
        return Err(KeyFault::WrongLabel);
    }
    let (_, family, count) = type_called(name).ok_or(KeyFault::UnknownType)?;
    let is_text = |application: &[&[u8]]| application.iter().all(|it| !it.contains(&0));
    let is_sound = match (family, &parts[..]) {
        (Family::Dsa, _) => return Err(KeyFault::Dsa),
        _ if parts.len() != count => false,
        (Family::Ed25519, [point, rest @ ..]) => point.len() == 32 && is_text(rest),
        (Family::Ecdsa(curve), [named, point, rest @ ..]) => {
            *named == curve.as_bytes() && is_on_curve(curve, point) && is_text(rest)
        }
        (Family::Rsa, [exponent, modulus]) => match (odd_bits(exponent), odd_bits(modulus)) {
            (Some(2..=16384), Some(1024..=16384)) => true,
            (Some(2..=16384), Some(_)) => return Err(KeyFault::RsaSize),
            _ => false,
        },
        _ => false,
    };
    is_sound.then_some(()).ok_or(KeyFault::Malformed)
}

/// OpenSSH hashes a key as it would write it, which for RSA may differ from how it was read.
pub fn fingerprint(data: &str) -> Option<String> {
    let blob = BASE64_STANDARD.decode(data).ok()?;
    let mut strings = wire_strings(&blob)?;
    if let Some((_, Family::Rsa, _)) = type_called(strings.first()?) {
        strings[0] = b"ssh-rsa";
        for number in &mut strings[1..] {
            while let [0, 0..0x80, ..] = **number {
                *number = &number[1..];
            }
        }
    }
    let mut digest = Context::new(&SHA256);
    for string in strings {
        digest.update(&u32::try_from(string.len()).ok()?.to_be_bytes());
        digest.update(string);
    }
    let digest = BASE64_STANDARD_NO_PAD.encode(digest.finish());
    Some(format!("SHA256:{digest}"))
}

/// The size of a number, if it is positive and odd, as both of an RSA key's are.
fn odd_bits(number: &[u8]) -> Option<usize> {
    let is_odd = *number.first()? < 0x80 && number.last()? & 1 == 1;
    let digits = &number[number.iter().position(|&it| it != 0)?..];
    is_odd.then(|| (digits.len() - 1) * 8 + digits[0].ilog2() as usize + 1)
}

/// sshd takes only an uncompressed point, and before release 10 none with a short coordinate.
fn is_on_curve(curve: &str, point: &[u8]) -> bool {
    let (algorithm, size) = match curve {
        "nistp256" => (&ECDSA_P256_SHA256_FIXED, 32),
        "nistp384" => (&ECDSA_P384_SHA384_FIXED, 48),
        _ => (&ECDSA_P521_SHA512_FIXED, 66),
    };
    let is_long = |coordinate: &[u8]| coordinate[..size / 2].iter().any(|&it| it != 0);
    matches!(point, [4, both @ ..] if both.len() == 2 * size && both.chunks(size).all(is_long))
        && ParsedPublicKey::new(algorithm, point).is_ok()
}

fn next_string(blob: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = blob.split_first_chunk()?;
    rest.split_at_checked(u32::from_be_bytes(*length) as usize)
}

/// `None` unless they fill `blob` exactly.
fn wire_strings(mut blob: &[u8]) -> Option<SmallVec<[&[u8]; 4]>> {
    let mut strings = SmallVec::new();
    while !blob.is_empty() {
        let (string, rest) = next_string(blob)?;
        strings.push(string);
        blob = rest;
    }
    Some(strings)
}
