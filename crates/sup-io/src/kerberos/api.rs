//! What SUP uses of <krb5.h>, <profile.h> and <gssapi/gssapi_ext.h>.

use std::ffi::{CString, NulError, c_char, c_int, c_long, c_void};
use std::sync::OnceLock;
use std::{io, ptr};

use crate::library::{Library, functions};
use crate::text::Printable;

pub type Handle = *mut c_void;
pub type Text = *const c_char;
pub type Code = i32;
pub const NULL: Handle = ptr::null_mut();

#[derive(Debug, thiserror::Error)]
#[error("{}", Printable(.text))]
pub struct Error {
    /// One of libkrb5's, or 0.
    pub code: Code,
    pub text: String,
}

impl Error {
    pub fn other(text: impl ToString) -> Self {
        let text = text.to_string();
        Self { code: 0, text }
    }
}

impl From<NulError> for Error {
    fn from(cause: NulError) -> Self {
        Self::other(cause)
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::other(cause)
    }
}

/// `krb5_creds`, with room for the fields that SUP does not touch.
#[repr(C)]
pub struct Creds {
    magic: Code,
    client: Handle,
    server: Handle,
    rest: [u64; 16],
}

impl Creds {
    pub fn between(client: Handle, server: Handle) -> Self {
        Self {
            magic: 0,
            client,
            server,
            rest: [0; 16],
        }
    }
}

/// `krb5_keytab_entry`, likewise.
#[repr(C)]
pub struct Key {
    magic: Code,
    pub principal: Handle,
    written: i32,
    pub version: u32,
    rest: [u64; 4],
}

/// `gss_buffer_desc`.
#[repr(C)]
pub struct Buffer(pub usize, pub *const u8);

impl Buffer {
    pub const EMPTY: Self = Self(0, ptr::null());

    pub fn of(bytes: &[u8]) -> Self {
        Self(bytes.len(), bytes.as_ptr())
    }
}

/// `gss_OID_desc`.
#[repr(C)]
pub struct Oid(pub u32, pub *const u8);

/// `gss_OID_set_desc`.
#[repr(C)]
pub struct Oids<'a>(pub usize, pub &'a Oid);

/// `gss_key_value_set_desc`.
#[repr(C)]
pub struct Store<'a>(pub u32, pub &'a [Text; 2]);

/// `gss_channel_bindings_struct`: two addresses with their types, and the application's data.
#[repr(C)]
pub struct Bindings(pub u32, pub Buffer, pub u32, pub Buffer, pub Buffer);

functions! {
    pub struct Api {
        profile_init_path(Text, &mut Handle) -> c_long;
        profile_abandon(Handle);
        krb5_init_context_profile(Handle, i32, &mut Handle) -> Code;
        krb5_free_context(Handle);
        krb5_get_error_message(Handle, Code) -> Text;
        krb5_free_error_message(Handle, Text);
        krb5_parse_name(Handle, Text, &mut Handle) -> Code;
        krb5_free_principal(Handle, Handle);
        krb5_unparse_name(Handle, Handle, &mut Handle) -> Code;
        krb5_free_unparsed_name(Handle, Handle);
        krb5_get_host_realm(Handle, Text, &mut Handle) -> Code;
        krb5_free_host_realm(Handle, Handle) -> Code;
        krb5_kt_resolve(Handle, Text, &mut Handle) -> Code;
        krb5_kt_close(Handle, Handle) -> Code;
        krb5_kt_start_seq_get(Handle, Handle, &mut Handle) -> Code;
        krb5_kt_next_entry(Handle, Handle, &mut Key, &mut Handle) -> Code;
        krb5_kt_end_seq_get(Handle, Handle, &mut Handle) -> Code;
        krb5_free_keytab_entry_contents(Handle, &mut Key) -> Code;
        krb5_cc_default_name(Handle) -> Text;
        krb5_cc_resolve(Handle, Text, &mut Handle) -> Code;
        krb5_cc_close(Handle, Handle) -> Code;
        krb5_cc_get_principal(Handle, Handle, &mut Handle) -> Code;
        krb5_cc_initialize(Handle, Handle, Handle) -> Code;
        krb5_cc_store_cred(Handle, Handle, &mut Creds) -> Code;
        krb5_cc_copy_creds(Handle, Handle, Handle) -> Code;
        krb5_get_init_creds_keytab(Handle, &mut Creds, Handle, Handle, i32, Text, Handle) -> Code;
        krb5_free_cred_contents(Handle, &mut Creds);
        krb5_get_credentials(Handle, i32, Handle, &mut Creds, &mut Handle) -> Code;
        krb5_free_creds(Handle, Handle);
        krb5_check_clockskew(Handle, u32) -> Code;
        gss_acquire_cred_from(
            &mut u32, Handle, u32, &Oids, c_int, &Store, &mut Handle, Handle, Handle
        ) -> u32;
        gss_release_cred(&mut u32, &mut Handle) -> u32;
        gss_import_name(&mut u32, &Buffer, &Oid, &mut Handle) -> u32;
        gss_release_name(&mut u32, &mut Handle) -> u32;
        gss_init_sec_context(
            &mut u32, Handle, &mut Handle, Handle, &Oid, u32, u32, &Bindings, &Buffer, Handle,
            &mut Buffer, Handle, Handle
        ) -> u32;
        gss_delete_sec_context(&mut u32, &mut Handle, Handle) -> u32;
        gss_unwrap(&mut u32, Handle, &Buffer, &mut Buffer, Handle, Handle) -> u32;
        gss_wrap(&mut u32, Handle, c_int, u32, &Buffer, Handle, &mut Buffer) -> u32;
        gss_display_status(&mut u32, u32, c_int, &Oid, &mut u32, &mut Buffer) -> u32;
        gss_release_buffer(&mut u32, &mut Buffer) -> u32;
    }
}

/// A failure is not kept, since the library may be installed while the process runs.
pub fn api() -> Result<&'static Api, Error> {
    static API: OnceLock<Api> = OnceLock::new();
    if let Some(api) = API.get() {
        return Ok(api);
    }
    // It brings libkrb5 with it.
    let library = Library::load(c"libgssapi_krb5.so.2");
    // SAFETY: the types are the signatures in the headers.
    let api = library.and_then(|it| unsafe { Api::find(&it) });
    let api = api.ok_or_else(|| Error::other("libgssapi_krb5.so.2 does not load"))?;
    Ok(API.get_or_init(|| api))
}

pub fn check_library() -> Result<(), Error> {
    api().map(drop)
}

pub fn text(bytes: impl AsRef<[u8]>) -> Result<CString, Error> {
    Ok(CString::new(bytes.as_ref())?)
}
