//! The client's side of a GSSAPI exchange, in which both ends prove who they are.

use std::ffi::c_int;
use std::slice;

use super::api::{Api, Bindings, Buffer, Error, Handle, NULL, Oid, Oids, Store, api, text};

/// 1.2.840.113554.1.2.2, and with its last byte the type of a principal's whole name.
const OID: &[u8; 10] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
const KERBEROS: Oid = Oid(9, OID.as_ptr());
const PRINCIPAL_NAME: Oid = Oid(10, OID.as_ptr());
const INITIATE: c_int = 1;
/// Mutual authentication, sequence and integrity, as RFC 4752 asks. No ticket is delegated.
const FLAGS: u32 = 2 | 8 | 32;
const COMPLETE: u32 = 0;
const CONTINUE: u32 = 1;

pub struct Handshake {
    api: &'static Api,
    credentials: Handle,
    service: Handle,
    context: Handle,
    binding: Vec<u8>,
}

// SAFETY: the library ties none of these to a thread, and only their owner uses them.
unsafe impl Send for Handshake {}

impl Handshake {
    /// Gives the first token too. `cache` holds a ticket for `service`, so no KDC is asked.
    pub fn start(cache: &str, service: &str, binding: &[u8]) -> Result<(Self, Vec<u8>), Error> {
        let (api, cache, mut minor) = (api()?, text(cache)?, 0);
        let mut new = Self {
            api,
            credentials: NULL,
            service: NULL,
            context: NULL,
            binding: binding.into(),
        };
        let (only, place) = (Oids(1, &KERBEROS), [c"ccache".as_ptr(), cache.as_ptr()]);
        let (store, name) = (Store(1, &place), Buffer::of(service.as_bytes()));
        // SAFETY: what is pointed to outlives the calls, and the null arguments are optional.
        let major = unsafe {
            let (acquire, made) = (api.gss_acquire_cred_from, &mut new.credentials);
            match acquire(
                &mut minor, NULL, 0, &only, INITIATE, &store, made, NULL, NULL,
            ) {
                COMPLETE => {
                    (api.gss_import_name)(&mut minor, &name, &PRINCIPAL_NAME, &mut new.service)
                }
                failed => failed,
            }
        };
        new.output(COMPLETE, (major, minor), Buffer::EMPTY)?;
        let token = new.step(&[], CONTINUE)?;
        Ok((new, token))
    }

    /// Checks the service's proof, and gives the next token.
    pub fn finish(&mut self, proof: &[u8]) -> Result<Vec<u8>, Error> {
        self.step(proof, COMPLETE)
    }

    /// Checks a message's signature, and gives its contents.
    pub fn verify(&mut self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let (from, mut to, mut minor) = (Buffer::of(message), Buffer::EMPTY, 0);
        // SAFETY: the context is this value's own, and the null arguments are optional.
        let major =
            unsafe { (self.api.gss_unwrap)(&mut minor, self.context, &from, &mut to, NULL, NULL) };
        self.output(COMPLETE, (major, minor), to)
    }

    pub fn sign(&mut self, contents: &[u8]) -> Result<Vec<u8>, Error> {
        let (from, mut to, mut minor) = (Buffer::of(contents), Buffer::EMPTY, 0);
        // SAFETY: the context is this value's own, and the null argument is optional.
        let major =
            unsafe { (self.api.gss_wrap)(&mut minor, self.context, 0, 0, &from, NULL, &mut to) };
        self.output(COMPLETE, (major, minor), to)
    }

    fn step(&mut self, token: &[u8], expected: u32) -> Result<Vec<u8>, Error> {
        let (from, mut to, mut minor) = (Buffer::of(token), Buffer::EMPTY, 0);
        let bindings = Bindings(
            0,
            Buffer::EMPTY,
            0,
            Buffer::EMPTY,
            Buffer::of(&self.binding),
        );
        // SAFETY: the handles are this value's own, and the null arguments are optional.
        #[rustfmt::skip]
        let major = unsafe {
            (self.api.gss_init_sec_context)(
                &mut minor, self.credentials, &mut self.context, self.service, &KERBEROS, FLAGS, 0,
                &bindings, &from, NULL, &mut to, NULL, NULL,
            )
        };
        self.output(expected, (major, minor), to)
    }

    fn output(
        &self,
        expected: u32,
        (major, minor): (u32, u32),
        to: Buffer,
    ) -> Result<Vec<u8>, Error> {
        let bytes = self.take(to);
        if major == expected {
            return Ok(bytes);
        }
        let (status, kind) = if minor == 0 { (major, 1) } else { (minor, 2) };
        let mut words = Buffer::EMPTY;
        // SAFETY: each argument is a value or a reference.
        unsafe {
            (self.api.gss_display_status)(&mut 0, status, kind, &KERBEROS, &mut 0, &mut words)
        };
        Err(Error {
            code: minor.cast_signed(),
            text: String::from_utf8_lossy(&self.take(words)).into(),
        })
    }

    fn take(&self, mut buffer: Buffer) -> Vec<u8> {
        if buffer.1.is_null() {
            return Vec::new();
        }
        // SAFETY: the library has filled it, and it is copied before it is freed.
        unsafe {
            let bytes = slice::from_raw_parts(buffer.1, buffer.0).to_vec();
            (self.api.gss_release_buffer)(&mut 0, &mut buffer);
            bytes
        }
    }
}

impl Drop for Handshake {
    fn drop(&mut self) {
        // SAFETY: each is this value's own, or null, which these calls only report.
        unsafe {
            (self.api.gss_delete_sec_context)(&mut 0, &mut self.context, NULL);
            (self.api.gss_release_name)(&mut 0, &mut self.service);
            (self.api.gss_release_cred)(&mut 0, &mut self.credentials);
        }
    }
}
