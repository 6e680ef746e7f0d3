//! Records with named fields, each of which is the expansion of one tmux format.

use super::batch::Reply;

pub trait Record {
    /// The formats to ask for, in the order of the fields.
    const FORMATS: &'static [&'static str];

    fn from_fields(fields: impl Iterator<Item = String>) -> Self;
}

/// Declares a struct of strings as `name: "#{format}",` and makes it a `Record`.
macro_rules! record {
    ($(#[$about:meta])* $visibility:vis struct $name:ident { $($(#[$about_field:meta])* $field:ident: $format:expr,)+ }) => {
        $(#[$about])*
        #[derive(Default)]
        $visibility struct $name {
            $($(#[$about_field])* $field: String,)+
        }

        impl $crate::terminal::tmux::record::Record for $name {
            const FORMATS: &'static [&'static str] = &[$($format),+];

            fn from_fields(mut fields: impl Iterator<Item = String>) -> Self {
                Self { $($field: fields.next().unwrap_or_default(),)+ }
            }
        }
    };
}

pub(crate) use record;

record! {
    pub struct Clock {
        /// `display-message` turns `%s` into the seconds on the server's clock.
        now: "%s",
    }
}

impl Clock {
    /// The time that the command at `index` printed.
    pub fn read(reply: &Reply, index: usize) -> Option<u64> {
        reply.one::<Self>(index)?.now.parse().ok()
    }
}
