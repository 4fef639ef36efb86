//! The shared SQL and its values, as SQLite takes them.

use std::borrow::Cow;

use rusqlite::params_from_iter;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::vtab::array::Array;
use uuid::Uuid;

use crate::db::{Connection, Row, Value};
use crate::error::Result;

impl Connection for rusqlite::Connection {
    fn execute(&self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        Ok(self.prepare_cached(&translate(sql, params))?.execute(params_from_iter(params))? as u64)
    }

    fn query(&self, sql: &str, params: &[Value<'_>]) -> Result<Vec<Row>> {
        let mut statement = self.prepare_cached(&translate(sql, params))?;
        let columns = statement.column_count();
        let rows = statement.query_map(params_from_iter(params), |row| {
            let mut values = Vec::with_capacity(columns);
            for column in 0..columns {
                values.push(read(row.get_ref(column)?));
            }
            Ok(Row::new(values))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn script(&self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }

    fn give_way(&self) -> Result<()> {
        Ok(())
    }

    fn lock(&self, _name: &str, _shared: bool) -> Result<()> {
        Ok(())
    }
}

/// Drops the row lock. A list of one becomes its value: `rarray` costs a temporary table, which takes
/// longer than most statements.
fn translate<'a>(sql: &'a str, params: &[Value<'_>]) -> Cow<'a, str> {
    // `contains` is many times faster than a search for the place, and nearly always says no.
    let lock = sql.contains(" FOR ").then(|| sql.rfind(" FOR ")).flatten();
    let mut sql = Cow::from(&sql[..lock.unwrap_or(sql.len())]);
    if sql.contains("IN few((") {
        sql = sql.replace("IN few((", "IN (SELECT * FROM (").into();
    }
    for (number, _) in (1..).zip(params).filter(|(_, param)| is_list_of_one(param)) {
        sql = sql.replace(&format!("rarray(?{number})"), &format!("(?{number})")).into();
    }
    sql
}

fn is_list_of_one(value: &Value<'_>) -> bool {
    matches!(value, Value::Ids(ids) if ids.len() == 1)
        || matches!(value, Value::Texts(texts) if texts.len() == 1)
}

impl rusqlite::ToSql for Value<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        match self {
            Value::Null => ValueRef::Null.to_sql(slot),
            Value::Integer(number) => number.to_sql(slot),
            Value::Text(text) => text.to_sql(slot),
            Value::Id(id) => id.as_bytes().to_sql(slot),
            // `translate` has taken `rarray` off these two.
            Value::Ids(ids) if let [id] = &ids[..] => id.as_bytes().to_sql(slot),
            Value::Texts(texts) if let [text] = &texts[..] => text.to_sql(slot),
            Value::Integers(numbers) => {
                Array::new(numbers.iter().map(|&it| it.into()).collect()).into_sql(slot)
            }
            Value::Ids(ids) => {
                Array::new(ids.iter().map(|id| id.as_bytes().to_vec().into()).collect()).into_sql(slot)
            }
            Value::Texts(texts) => {
                Array::new(texts.iter().map(|text| text.clone().into()).collect()).into_sql(slot)
            }
        }
    }
}

fn read(value: ValueRef<'_>) -> Value<'static> {
    match value {
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned().into()),
        ValueRef::Blob(bytes) => Uuid::from_slice(bytes).map_or(Value::Null, Value::Id),
        ValueRef::Null | ValueRef::Real(_) => Value::Null,
    }
}
