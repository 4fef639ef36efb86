//! Values in PostgreSQL's types.

use std::borrow::Cow;
use std::fmt::Write;

use bytes::BytesMut;
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};
use uuid::Uuid;

use crate::db::{Row, Value};

/// PostgreSQL plans a statement with a list anew at each call, since it cannot know how long that will be.
pub(super) fn without_lists_of_one<'a>(
    sql: &'a str,
    params: &[Value<'_>],
) -> (Cow<'a, str>, Vec<Value<'static>>) {
    let (mut sql, mut params) = (Cow::from(sql), Vec::from_iter(params.iter().map(Value::to_static)));
    for (number, param) in (1..).zip(&mut params) {
        let only = match param {
            Value::Ids(ids) if let [id] = ids[..] => Value::Id(id),
            Value::Texts(texts) if let [text] = &texts[..] => Value::Text(text.clone().into()),
            _ => continue,
        };
        let list = format!("IN rarray(?{number})");
        if sql.contains(&list) {
            (sql, *param) = (sql.replace(&list, &format!("IN (?{number})")).into(), only);
        }
    }
    (sql, params)
}

pub(super) fn read(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let values = row.columns().iter().enumerate().map(|(index, column)| {
        let value = match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(index)?.map(Value::Integer),
            Type::INT4 => row.try_get::<_, Option<i32>>(index)?.map(|number| Value::Integer(number.into())),
            Type::BOOL => row.try_get::<_, Option<bool>>(index)?.map(|flag| Value::Integer(flag.into())),
            Type::UUID => row.try_get::<_, Option<Uuid>>(index)?.map(Value::Id),
            _ => row.try_get::<_, Option<String>>(index)?.map(|text| Value::Text(text.into())),
        };
        Ok(value.unwrap_or(Value::Null))
    });
    values.collect::<Result<_, _>>().map(Row::new)
}

impl ToSql for Value<'_> {
    fn to_sql(
        &self,
        wanted: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Value::Null => Ok(IsNull::Yes),
            Value::Integer(flag) if *wanted == Type::BOOL => (*flag != 0).to_sql(wanted, out),
            Value::Integer(number) => number.to_sql_checked(wanted, out),
            Value::Text(text) => text.to_sql_checked(wanted, out),
            Value::Id(id) => id.to_sql_checked(wanted, out),
            Value::Integers(numbers) => numbers.as_ref().to_sql_checked(wanted, out),
            Value::Ids(ids) => ids.as_ref().to_sql_checked(wanted, out),
            Value::Texts(texts) => texts.as_ref().to_sql_checked(wanted, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// A parameter for a statement whose types are not known yet. The server reads it as whichever it infers.
#[derive(Debug)]
pub(super) struct AsText<'a>(pub &'a Value<'a>);

impl ToSql for AsText<'_> {
    fn to_sql(
        &self,
        _: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        let quote = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let array = |items: Vec<String>| format!("{{{}}}", items.join(","));
        match self.0 {
            Value::Null => return Ok(IsNull::Yes),
            Value::Integer(number) => write!(out, "{number}"),
            Value::Text(text) => out.write_str(text),
            Value::Id(id) => write!(out, "{id}"),
            Value::Integers(numbers) => out.write_str(&array(numbers.iter().map(i64::to_string).collect())),
            Value::Ids(ids) => out.write_str(&array(ids.iter().map(Uuid::to_string).collect())),
            Value::Texts(texts) => out.write_str(&array(texts.iter().map(|text| quote(text)).collect())),
        }?;
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
