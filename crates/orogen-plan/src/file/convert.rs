//! Conversion between the types in memory and the stored ones.
//!
//! The two macros declare a stored type and convert it field by field. They name every field and variant, so a change
//! to the type in memory stops the build. The remedy is to write [`Stores`] by hand, never to change the stored type.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_value::{Str, Type, Value};

use super::PlanFileError;

pub type Restored<T> = Result<T, PlanFileError>;

/// A stored type that stands for `Live`, a type in memory.
pub trait Stores<Live> {
    fn store(live: &Live) -> Self;
    fn restore(self) -> Restored<Live>;
}

macro_rules! stored_struct {
    (
        $(#[$attribute:meta])*
        $name:ident for $live:path { $($(#[$field_attribute:meta])* $field:ident: $ty:ty,)* }
    ) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        pub struct $name {
            $($(#[$field_attribute])* $field: $ty,)*
        }

        impl Stores<$live> for $name {
            fn store(live: &$live) -> Self {
                Self { $($field: Stores::store(&live.$field),)* }
            }

            fn restore(self) -> Restored<$live> {
                type Live = $live;
                Ok(Live { $($field: self.$field.restore()?,)* })
            }
        }
    };
}
pub(super) use stored_struct;

/// The items of a tuple variant are given names, which are not stored.
macro_rules! stored_enum {
    (
        $(#[$attribute:meta])*
        $name:ident for $live:path {
            $(
                $(#[$variant_attribute:meta])*
                $variant:ident $(($($item:ident: $item_ty:ty),*))? $({ $($field:ident: $field_ty:ty),* })?,
            )*
        }
    ) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        pub enum $name {
            $($(#[$variant_attribute])* $variant $(($($item_ty),*))? $({ $($field: $field_ty),* })?,)*
        }

        impl Stores<$live> for $name {
            fn store(live: &$live) -> Self {
                type Live = $live;
                match live {
                    $(Live::$variant $(($($item),*))? $({ $($field),* })? => {
                        Self::$variant $(($(Stores::store($item)),*))? $({ $($field: Stores::store($field)),* })?
                    })*
                }
            }

            fn restore(self) -> Restored<$live> {
                type Live = $live;
                Ok(match self {
                    $(Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        Live::$variant $(($($item.restore()?),*))? $({ $($field: $field.restore()?),* })?
                    })*
                })
            }
        }
    };
}
pub(super) use stored_enum;

macro_rules! stored_as_they_are {
    ($($ty:ty),*) => {$(
        impl Stores<$ty> for $ty {
            fn store(live: &$ty) -> Self {
                live.clone()
            }

            fn restore(self) -> Restored<$ty> {
                Ok(self)
            }
        }
    )*};
}

// The stored forms of a type and of a value are written out in `orogen-value`, and owe nothing to their structs.
stored_as_they_are!(bool, u32, u64, usize, Vec<u8>, String, Str, Type, Value);

pub fn store_all<'a, S: Stores<L>, L: 'a>(items: impl IntoIterator<Item = &'a L>) -> Vec<S> {
    items.into_iter().map(S::store).collect()
}

/// Reads what `Display` wrote.
pub fn parsed<T: std::str::FromStr>(text: &str) -> Restored<T> {
    text.parse().map_err(|_| PlanFileError::Damaged)
}

impl<S: Stores<L>, L> Stores<Vec<L>> for Vec<S> {
    fn store(live: &Vec<L>) -> Self {
        store_all(live)
    }

    fn restore(self) -> Restored<Vec<L>> {
        let mut live = Vec::with_capacity(self.len());
        for item in self {
            live.push(item.restore()?);
        }
        Ok(live)
    }
}

impl<S: Stores<L>, L> Stores<Option<L>> for Option<S> {
    fn store(live: &Option<L>) -> Self {
        live.as_ref().map(S::store)
    }

    fn restore(self) -> Restored<Option<L>> {
        self.map(S::restore).transpose()
    }
}

impl<S: Stores<L>, L> Stores<Box<L>> for Box<S> {
    fn store(live: &Box<L>) -> Self {
        Box::new(S::store(live))
    }

    fn restore(self) -> Restored<Box<L>> {
        S::restore(*self).map(Box::new)
    }
}

impl<S: Stores<L>, L> Stores<Arc<L>> for Box<S> {
    fn store(live: &Arc<L>) -> Self {
        Box::new(S::store(live))
    }

    fn restore(self) -> Restored<Arc<L>> {
        S::restore(*self).map(Arc::new)
    }
}

impl<SK: Stores<K> + Ord, SV: Stores<V>, K: Ord, V> Stores<BTreeMap<K, V>> for BTreeMap<SK, SV> {
    fn store(live: &BTreeMap<K, V>) -> Self {
        live.iter().map(|(key, value)| (SK::store(key), SV::store(value))).collect()
    }

    fn restore(self) -> Restored<BTreeMap<K, V>> {
        self.into_iter().map(Stores::<(K, V)>::restore).collect()
    }
}

impl<SA: Stores<A>, SB: Stores<B>, A, B> Stores<(A, B)> for (SA, SB) {
    fn store((a, b): &(A, B)) -> Self {
        (SA::store(a), SB::store(b))
    }

    fn restore(self) -> Restored<(A, B)> {
        Ok((self.0.restore()?, self.1.restore()?))
    }
}

impl<SA: Stores<A>, SB: Stores<B>, SC: Stores<C>, A, B, C> Stores<(A, B, C)> for (SA, SB, SC) {
    fn store((a, b, c): &(A, B, C)) -> Self {
        (SA::store(a), SB::store(b), SC::store(c))
    }

    fn restore(self) -> Restored<(A, B, C)> {
        Ok((self.0.restore()?, self.1.restore()?, self.2.restore()?))
    }
}
