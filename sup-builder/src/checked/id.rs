use std::fmt;

/// Root, `nobody`, and the 16- and 32-bit spellings of "no id".
const RESERVED: [u32; 4] = [0, 65_534, 65_535, u32::MAX];

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            pub fn new(id: u32) -> Option<Self> {
                (!RESERVED.contains(&id)).then_some(Self(id))
            }

            pub fn get(self) -> u32 {
                self.0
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
