use percent_encoding::percent_decode_str;

/// What a Secret says about a connection.
#[derive(Clone, Default)]
pub(super) struct Parts {
    pub host: Option<String>,
    pub port: Option<String>,
    pub database: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub sslmode: Option<String>,
}

/// Reads libpq's URI form. An error continues "has a uri that ...".
pub(super) fn parse(uri: &str) -> Result<Parts, String> {
    let rest = ["postgresql://", "postgres://"].iter().find_map(|scheme| uri.trim().strip_prefix(scheme));
    let rest = rest.ok_or("does not start with postgresql://")?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    // The login would otherwise be taken for the host, and shown in messages.
    if !authority.contains('@') && (database.contains('@') || query.split('&').next().is_some_and(has_stray_at)) {
        return Err("has a / or ? in its login; percent-encode it".into());
    }
    let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if address.contains(',') {
        return Err("lists several hosts; name the primary's Service or address".into());
    }
    let (host, port) = match address.strip_prefix('[').and_then(|inner| inner.split_once(']')) {
        Some((host, port)) => (host, port.trim_start_matches(':')),
        None => address.split_once(':').unwrap_or((address, "")),
    };
    let mut parts = Parts {
        host: decode(host)?,
        port: decode(port)?,
        database: decode(database)?,
        user: decode(user)?,
        password: decode(password)?,
        sslmode: None,
    };
    for (key, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        let field = match key {
            "host" => &mut parts.host,
            "port" => &mut parts.port,
            "dbname" => &mut parts.database,
            "user" => &mut parts.user,
            "password" => &mut parts.password,
            "sslmode" => &mut parts.sslmode,
            "sslrootcert" | "sslcert" | "sslkey" if value != "system" => {
                return Err(format!("names a file in {key}; use tls.caSecretRef and tls.clientCertSecretRef instead"));
            }
            _ => continue,
        };
        *field = decode(value)?;
    }
    if query.split('&').any(|pair| pair == "sslrootcert=system") {
        parts.sslmode.get_or_insert_with(|| "verify-full".into());
    }
    Ok(parts)
}

fn has_stray_at(parameter: &str) -> bool {
    parameter.contains('@') && !parameter.starts_with("user=") && !parameter.starts_with("password=")
}

fn decode(text: &str) -> Result<Option<String>, String> {
    match percent_decode_str(text).decode_utf8() {
        Ok(text) if !text.contains('\0') => Ok((!text.is_empty()).then(|| text.into_owned())),
        _ => Err("has percent-encoding that is not text".into()),
    }
}
