//! How each type is held in a column. Only the crate that defines a type can say so.

use crate::{Day, Digest, FruitId, Mm, Px, SeasonId, Uptime};
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

macro_rules! held_as_its_number {
    ($($name:ident),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(column)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                FromSql::column_result(value).map(Self)
            }
        }
    )+};
}

held_as_its_number!(Day, FruitId, Mm, Px, SeasonId, Uptime);

impl ToSql for Digest {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.to_string().to_sql(column)
    }
}

impl FromSql for Digest {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_str()?.parse().map_err(FromSqlError::other)
    }
}
