//! SRV records, through glibc's resolver. It follows resolv.conf, and asks again over TCP when an
//! answer is truncated.

#![expect(unsafe_code, reason = "calls libresolv")]

use std::ffi::{CStr, CString, c_char, c_int};
use std::{io, mem, slice};

use crate::library::{Library, functions};

const CLASS_IN: c_int = 1;
const TYPE_SRV: u16 = 33;
const ANSWER_SECTION: c_int = 1;
const HOST_NOT_FOUND: c_int = 1;
const NO_DATA: c_int = 4;
const LARGEST_MESSAGE: u16 = u16::MAX;
const LONGEST_NAME: usize = 1025;

type Query = unsafe extern "C" fn(*const c_char, c_int, c_int, *mut u8, c_int) -> c_int;
/// Room for an `ns_msg`.
type Message = [u64; 16];

/// `ns_rr`.
#[repr(C)]
struct Record {
    name: [u8; LONGEST_NAME],
    kind: u16,
    class: u16,
    ttl: u32,
    length: u16,
    data: *const u8,
}

functions! {
    struct Resolver {
        __h_errno_location() -> *const c_int;
        ns_initparse(*const u8, c_int, &mut Message) -> c_int;
        ns_parserr(&mut Message, c_int, c_int, &mut Record) -> c_int;
        ns_name_uncompress(*const u8, *const u8, *const u8, *mut u8, usize) -> c_int;
    }
}

pub struct Srv {
    pub priority: u16,
    pub weight: u16,
    pub port: u16,
    /// As a zone file has it, with escapes. Only the root ends in a dot.
    pub target: String,
}

/// Empty if DNS says that `name` has none. It blocks.
pub fn srv_records(name: &str) -> io::Result<Vec<Srv>> {
    let missing = || io::Error::other("libresolv.so.2 does not load");
    let garbled = || io::Error::other("the name server's answer is garbled");
    let library = Library::load(c"libresolv.so.2").ok_or_else(missing)?;
    let (name, mut buffer) = (CString::new(name)?, vec![0; LARGEST_MESSAGE.into()]);
    // SAFETY: the types are the signatures in <resolv.h> and <arpa/nameser.h>, and each buffer has
    // the size that is given with it. `ns_parserr` checks that a record's data lies in the answer.
    unsafe {
        let resolver = Resolver::find(&library).ok_or_else(missing)?;
        // Before glibc 2.34 it has only the second name.
        let query: Query = (library.function(c"res_query"))
            .or_else(|| library.function(c"__res_query"))
            .ok_or_else(missing)?;
        let (start, room) = (buffer.as_mut_ptr(), LARGEST_MESSAGE.into());
        let length = query(name.as_ptr(), CLASS_IN, TYPE_SRV.into(), start, room);
        let Some(answer) = usize::try_from(length).ok().and_then(|it| buffer.get(..it)) else {
            return match *(resolver.__h_errno_location)() {
                HOST_NOT_FOUND | NO_DATA => Ok(Vec::new()),
                _ => Err(io::Error::other("each name server fails, or is silent")),
            };
        };
        let (bounds, mut message) = (answer.as_ptr_range(), Message::default());
        if (resolver.ns_initparse)(bounds.start, length, &mut message) < 0 {
            return Err(garbled());
        }
        let count = number(answer, 3).ok_or_else(garbled)?;
        let (mut found, mut record) = (Vec::new(), mem::zeroed::<Record>());
        for index in 0..count.into() {
            if (resolver.ns_parserr)(&mut message, ANSWER_SECTION, index, &mut record) < 0 {
                return Err(garbled());
            }
            // An alias may lead to them, as with FreeIPA's locations.
            if record.kind != TYPE_SRV {
                continue;
            }
            let data = slice::from_raw_parts(record.data, record.length.into());
            let packed = data.get(6..).ok_or_else(garbled)?;
            let mut target = [0; LONGEST_NAME];
            let (from, to) = (packed.as_ptr(), target.as_mut_ptr());
            let used =
                (resolver.ns_name_uncompress)(bounds.start, bounds.end, from, to, LONGEST_NAME);
            let target = CStr::from_bytes_until_nul(&target).ok();
            let target = target.filter(|_| usize::try_from(used) == Ok(packed.len()));
            let [priority, weight, port] = [0, 1, 2].map(|it| number(data, it).unwrap_or(0));
            found.push(Srv {
                priority,
                weight,
                port,
                target: target.ok_or_else(garbled)?.to_string_lossy().into(),
            });
        }
        Ok(found)
    }
}

/// Of a row of 16-bit numbers.
fn number(bytes: &[u8], index: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.as_chunks().0.get(index)?))
}
