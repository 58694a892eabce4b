use std::fmt;
use std::num::NonZeroU32;

/// Root, `nobody`, and the 16- and 32-bit spellings of "no id".
pub const RESERVED_IDS: [u32; 4] = [0, 65_534, 65_535, u32::MAX];

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(NonZeroU32);

        impl $name {
            pub fn new(id: u32) -> Option<Self> {
                NonZeroU32::new(id).filter(|_| !RESERVED_IDS.contains(&id)).map(Self)
            }

            pub fn get(self) -> u32 {
                self.0.get()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id!(
    /// A user id that is not reserved.
    Uid
);
id!(
    /// A group id that is not reserved.
    Gid
);
