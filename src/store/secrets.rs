//! The table of secrets, each of which is sealed and bound to its row.

use super::sealing::SealingKeys;
use super::sql::{Connection, Param, Result};

/// What is stored under a name.
pub enum Stored {
    Nothing,
    Secret(Vec<u8>),
    /// Its key is missing, or it has been changed. It is left as it is, since the key may come back.
    Unopenable,
}

pub fn get(connection: &mut dyn Connection, keys: &SealingKeys, name: &str) -> Result<Stored> {
    let sql = "SELECT sealed FROM secrets WHERE name = ?1";
    let Some(sealed) = connection.query_value::<Vec<u8>>("sealed", sql, &[name.into()])? else {
        return Ok(Stored::Nothing);
    };
    Ok(keys.open(&place(name), &sealed).map_or(Stored::Unopenable, |opened| Stored::Secret(opened.secret)))
}

/// Stores a secret, unless there is no key or the name already has one. Returns whether it did.
pub fn add(connection: &mut dyn Connection, keys: &SealingKeys, name: &str, secret: &[u8]) -> Result<bool> {
    let Some(sealed) = keys.seal(&place(name), secret) else { return Ok(false) };
    let sql = "INSERT INTO secrets VALUES (?1, ?2) ON CONFLICT DO NOTHING";
    Ok(connection.execute(sql, &[name.into(), Param::Bytes(&sealed)])? > 0)
}

pub fn names(connection: &mut dyn Connection) -> Result<Vec<String>> {
    connection.query_column("name", "SELECT name FROM secrets", &[])
}

/// Seals with the first key each secret that a later one opens, and returns how many those were.
pub fn reseal(connection: &mut dyn Connection, keys: &SealingKeys) -> Result<u64> {
    connection.lock("secrets")?;
    let mut count = 0;
    for row in connection.query("SELECT name, sealed FROM secrets", &[])? {
        let name: String = row.get("name")?;
        let old: Vec<u8> = row.get("sealed")?;
        if let Some(opened) = keys.open(&place(&name), &old)
            && opened.needs_resealing
            && let Some(new) = keys.seal(&place(&name), &opened.secret)
        {
            let sql = "UPDATE secrets SET sealed = ?1 WHERE name = ?2 AND sealed = ?3";
            count += connection.execute(sql, &[Param::Bytes(&new), (&name).into(), Param::Bytes(&old)])?;
        }
    }
    Ok(count)
}

fn place(name: &str) -> String {
    format!("secrets/{name}")
}
