//! The few BER values that requests are made of.

use bytes::BytesMut;
use ldap3::asn1::{ASNTag, Boolean, Enumerated, Integer, PL, StructureTag, TagClass, write};

pub fn tag(class: TagClass, id: u64, payload: PL) -> StructureTag {
    StructureTag { class, id, payload }
}

pub fn sequence(parts: impl IntoIterator<Item = StructureTag>) -> StructureTag {
    tag(TagClass::Universal, 16, PL::C(parts.into_iter().collect()))
}

pub fn octets(bytes: impl AsRef<[u8]>) -> StructureTag {
    tag(TagClass::Universal, 4, PL::P(bytes.as_ref().into()))
}

pub fn integer(inner: i64) -> StructureTag {
    Integer {
        inner,
        ..Integer::default()
    }
    .into_structure()
}

pub fn enumerated(inner: i64) -> StructureTag {
    Enumerated {
        inner,
        ..Enumerated::default()
    }
    .into_structure()
}

pub fn boolean(inner: bool) -> StructureTag {
    Boolean {
        inner,
        ..Boolean::default()
    }
    .into_structure()
}

pub fn encode(tag: StructureTag) -> BytesMut {
    let mut bytes = BytesMut::new();
    // Its only error is that of a writer, and this one is memory.
    let _ = write::encode_into(&mut bytes, tag);
    bytes
}
