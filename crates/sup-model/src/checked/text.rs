/// Declares a string that only its own module can construct.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(sup_io::text::Text);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }
    };
}

pub(super) use checked_text;

/// Whether `text` is printable ASCII without `banned`, as nearly all is. No early exit, so that the
/// compiler checks many bytes at once.
#[inline]
pub(super) fn is_plain(text: &str, banned: u8) -> bool {
    (text.bytes()).fold(true, |is_plain, byte| {
        is_plain & (byte.wrapping_sub(b' ') <= b'~' - b' ') & (byte != banned)
    })
}
