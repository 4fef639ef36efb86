//! Values on their way into and out of either database.

use std::borrow::Cow;

use uuid::Uuid;

use crate::clock::Time;
use crate::error::{Error, Result};

#[derive(Debug, Clone)]
pub(crate) enum Value<'a> {
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    Id(Uuid),
    Integers(Cow<'a, [i64]>),
    Ids(Cow<'a, [Uuid]>),
    Texts(Cow<'a, [String]>),
}

impl Value<'_> {
    pub(super) fn to_static(&self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(*number),
            Self::Text(text) => Value::Text(text.to_string().into()),
            Self::Id(id) => Value::Id(*id),
            Self::Integers(numbers) => Value::Integers(numbers.to_vec().into()),
            Self::Ids(ids) => Value::Ids(ids.to_vec().into()),
            Self::Texts(texts) => Value::Texts(texts.to_vec().into()),
        }
    }
}

macro_rules! params {
    ($($param:expr),* $(,)?) => { &[$($crate::db::ToValue::to_value(&$param)),*] };
}
pub(crate) use params;

/// An enum that rows and JSON hold as a word. The word is a `tt`, since utoipa does not see a `literal`.
macro_rules! text_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:tt,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        pub(crate) enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl $crate::db::ToValue for $name {
            fn to_value(&self) -> $crate::db::Value<'_> {
                $crate::db::Value::Text(self.name().into())
            }
        }

        impl $crate::db::FromValue for $name {
            fn from_value(value: $crate::db::Value<'static>) -> Option<Self> {
                let text: String = $crate::db::FromValue::from_value(value)?;
                Self::ALL.iter().copied().find(|variant| variant.name() == text)
            }
        }
    };
}
pub(crate) use text_enum;

pub(crate) trait ToValue {
    fn to_value(&self) -> Value<'_>;
}

macro_rules! to_value {
    ($($type:ty: |$this:ident| $value:expr;)*) => {$(
        impl ToValue for $type {
            fn to_value(&self) -> Value<'_> {
                let $this = self;
                $value
            }
        }
    )*};
}

to_value! {
    i64: |number| Value::Integer(*number);
    u64: |number| Value::Integer(i64::try_from(*number).unwrap_or(i64::MAX));
    usize: |number| Value::Integer(i64::try_from(*number).unwrap_or(i64::MAX));
    bool: |flag| Value::Integer(i64::from(*flag));
    Time: |time| Value::Integer(time.0);
    str: |text| Value::Text(text.into());
    String: |text| Value::Text(text.into());
    Uuid: |id| Value::Id(*id);
    [String]: |texts| Value::Texts(texts.into());
    Vec<i64>: |numbers| Value::Integers(numbers.into());
    [Uuid]: |ids| Value::Ids(ids.into());
    Vec<Uuid>: |ids| Value::Ids(ids.into());
}

impl<T: ToValue + ?Sized> ToValue for &T {
    fn to_value(&self) -> Value<'_> {
        T::to_value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}

pub(crate) trait FromValue: Sized {
    fn from_value(value: Value<'static>) -> Option<Self>;
}

macro_rules! from_value {
    ($($type:ty: $pattern:pat => $result:expr;)*) => {$(
        impl FromValue for $type {
            fn from_value(value: Value<'static>) -> Option<Self> {
                if let $pattern = value { Some($result) } else { None }
            }
        }
    )*};
}

from_value! {
    i64: Value::Integer(number) => number;
    u64: Value::Integer(number) => number.max(0).unsigned_abs();
    bool: Value::Integer(number) => number != 0;
    Time: Value::Integer(millis) => Time(millis);
    String: Value::Text(text) => text.into_owned();
    Uuid: Value::Id(id) => id;
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value<'static>) -> Option<Self> {
        if matches!(value, Value::Null) { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// A result row, read from left to right.
pub(crate) struct Row(std::vec::IntoIter<Value<'static>>);

impl Row {
    pub(super) fn new(values: Vec<Value<'static>>) -> Self {
        Self(values.into_iter())
    }

    pub(super) fn into_values(self) -> Vec<Value<'static>> {
        self.0.collect()
    }

    pub fn take<T: FromValue>(&mut self) -> Result<T> {
        let unexpected = || Error::internal(format_args!("a column is not a {}", std::any::type_name::<T>()));
        self.0.next().and_then(T::from_value).ok_or_else(unexpected)
    }
}

pub(crate) trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self>;
}

impl<T: FromValue> FromRow for T {
    fn from_row(row: &mut Row) -> Result<Self> {
        row.take()
    }
}

macro_rules! tuples_from_row {
    ($(($($part:ident),*))*) => {$(
        impl<$($part: FromRow),*> FromRow for ($($part,)*) {
            fn from_row(row: &mut Row) -> Result<Self> {
                Ok(($($part::from_row(row)?,)*))
            }
        }
    )*};
}

tuples_from_row!((A, B)(A, B, C)(A, B, C, D));
