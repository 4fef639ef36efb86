//! A database URL, taken apart into its hosts and the options that say how safely to connect.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use tokio_postgres::{Config, config};

use crate::error::{Code, Error, Result, root_cause};

/// The driver gets the others, and refuses by name those that it does not know.
const OPTIONS: [&str; 17] = [
    "channel_binding",
    "gssencmode",
    "require_auth",
    "requirepeer",
    "ssl_max_protocol_version",
    "ssl_min_protocol_version",
    "sslcert",
    "sslcertmode",
    "sslcompression",
    "sslcrl",
    "sslcrldir",
    "sslkey",
    "sslmode",
    "sslnegotiation",
    "sslpassword",
    "sslrootcert",
    "sslsni",
];

pub(super) struct Host {
    pub name: String,
    pub config: Config,
}

/// An option comes from the URL, or else from the variable that libpq reads for it.
#[derive(Default)]
pub(super) struct Options(HashMap<String, String>);

impl Options {
    pub fn is_in_url(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| !value.is_empty())
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let from_environment = || std::env::var_os(variable(name)).filter(|value| !value.is_empty());
        self.0.get(name).cloned().or_else(|| Some(from_environment()?.to_string_lossy().into_owned()))
    }

    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let choose = |value: String| {
            let chosen = choices.iter().find(|(word, _)| *word == value).map(|(_, meaning)| *meaning);
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            chosen
                .ok_or_else(|| self.refuse(name, &format!("cannot be `{value}`, only {}", words.join(", "))))
        };
        self.get(name).map(choose).transpose()
    }

    pub fn refuse(&self, name: &str, reason: &str) -> Error {
        let source = if self.0.contains_key(name) { "the database URL".into() } else { variable(name) };
        Code::Misconfigured.because(format!("`{name}`, from {source}, {reason}."))
    }
}

fn variable(option: &str) -> String {
    format!("PG{}", option.replace('_', "").to_uppercase())
}

/// There is at least one host.
pub(super) fn parse(url: &str) -> Result<(Vec<Host>, Options)> {
    let after_login = url.find('@').or_else(|| url.find("//").map(|at| at + 1)).map_or(0, |at| at + 1);
    let (login, rest) = url.split_at(after_login);
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (hosts, database) = rest.split_once('/').unwrap_or((rest, ""));

    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (mut options, mut places, mut others) = (Options::default(), Vec::new(), Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=').map(|(name, value)| (decode(name), value)) {
            Some((name, value)) if OPTIONS.contains(&&*name) => drop(options.0.insert(name, decode(value))),
            Some((name, _)) if ["host", "hostaddr", "port"].contains(&&*name) => places.push(pair),
            _ => others.push(pair),
        }
    }
    let read = |url: String| url.parse::<Config>().map_err(|error| invalid(&root_cause(&error)));
    let shared = read(format!("{login}/{database}?{}", others.join("&")))?;
    Ok((each_host(&read(format!("{login}{hosts}?{}", places.join("&")))?, &shared)?, options))
}

fn each_host(places: &Config, shared: &Config) -> Result<Vec<Host>> {
    let (names, addresses, ports) = (places.get_hosts(), places.get_hostaddrs(), places.get_ports());
    let count = names.len().max(addresses.len());
    if count == 0 {
        return Err(invalid("it names no host"));
    }
    if [names.len(), addresses.len()].iter().any(|length| ![0, count].contains(length))
        || ![0, 1, count].contains(&ports.len())
    {
        return Err(invalid("`host`, `hostaddr` and `port` are lists of different lengths"));
    }
    let host = |index: usize| {
        let (mut config, address) = (shared.clone(), addresses.get(index));
        let port = ports.get(index).or(ports.first()).copied().unwrap_or(5432);
        let name = match names.get(index) {
            Some(config::Host::Tcp(name)) if !name.is_empty() => name.clone(),
            Some(config::Host::Unix(path)) if address.is_none() => path.to_string_lossy().into_owned(),
            _ => address.map(ToString::to_string).unwrap_or_default(),
        };
        config.host(&name).port(port);
        if let Some(address) = address {
            config.hostaddr(*address);
        }
        Host { name: format!("{name}:{port}"), config }
    };
    Ok((0..count).map(host).collect())
}

fn invalid(cause: &str) -> Error {
    Code::Misconfigured.because(format!("The database URL is not valid: {cause}."))
}
