//! Reading the rows of agentbook's database, in any of its layouts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::Value as Cell;

use crate::error::{Error, Result};
use crate::files;
use crate::plan::model::Time;

/// How many times the database is copied, if it changes during each copy.
const MAX_COPY_ATTEMPTS: usize = 20;

pub struct Tables {
    pub plans: Vec<Row>,
    pub tasks: Vec<Row>,
    pub projects: Vec<Row>,
}

/// A row by column name, since the columns differ between layouts.
pub struct Row(HashMap<String, Cell>);

impl Row {
    pub fn text(&self, column: &str) -> String {
        match self.0.get(column) {
            Some(Cell::Text(text)) => text.clone(),
            Some(Cell::Blob(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
            Some(Cell::Integer(number)) => number.to_string(),
            _ => String::new(),
        }
    }

    pub fn number(&self, column: &str) -> i64 {
        match self.0.get(column) {
            Some(Cell::Integer(number)) => *number,
            Some(Cell::Real(number)) => *number as i64,
            _ => 0,
        }
    }

    pub fn time(&self, column: &str) -> Time {
        Time::from_millis(self.number(column))
    }
}

/// Reads the tables from a copy of the database and its log, since even a read-only connection leaves files beside a
/// database.
pub fn read_copy(old: &Path) -> Result<Tables> {
    let scratch = tempfile::tempdir()?;
    let (old, copy) = (files::real_path(old), scratch.path().join("copy"));
    let with = |path: &Path, ending: &str| PathBuf::from(format!("{}{ending}", path.display()));
    let endings = ["", "-wal", "-journal"];
    let stamps = || endings.map(|end| with(&old, end).metadata().ok().map(|file| (file.len(), files::modified(&file))));
    for _ in 0..MAX_COPY_ATTEMPTS {
        let before = stamps();
        for ending in endings {
            files::optional(fs_err::remove_file(with(&copy, ending)))?;
            if let Some(mut file) = files::optional(fs_err::File::open(with(&old, ending)))? {
                std::io::copy(&mut file, &mut fs_err::File::create(with(&copy, ending))?)?;
            }
        }
        if stamps() == before {
            let connection = Connection::open(&copy)?;
            return Ok(Tables {
                plans: read_table(&connection, "plan")?,
                tasks: read_table(&connection, "task")?,
                projects: read_table(&connection, "project")?,
            });
        }
    }
    Err(Error::failed("another program keeps writing to it"))
}

fn read_table(connection: &Connection, table: &str) -> Result<Vec<Row>> {
    let sql = "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name = ?";
    if !connection.query_row(sql, [table], |row| row.get::<_, bool>(0))? {
        return Ok(Vec::new());
    }
    let mut query = connection.prepare(&format!("SELECT * FROM {table}"))?;
    let columns: Vec<_> = query.column_names().map(str::to_owned).collect();
    if table != "project" && !columns.iter().any(|column| column == "title") {
        return Err(Error::failed("its tables are not agentbook's"));
    }
    let read = |row: &rusqlite::Row<'_>| {
        let cells = columns.iter().enumerate().map(|(index, name)| Ok((name.clone(), row.get(index)?)));
        cells.collect::<rusqlite::Result<_>>().map(Row)
    };
    let rows = query.query_map([], read)?.collect::<rusqlite::Result<_>>()?;
    Ok(rows)
}
