//! Addresses on a drive, in requests and in answers.

use percent_encoding::percent_decode_str;

use crate::access::drive_url;
use crate::areas::check_depth;
use crate::areas::drive::Path;
use crate::error::{Code, Result};
use crate::label;
use crate::media::FileName;

#[derive(Debug, Clone)]
pub(super) struct Address {
    /// The path under which a proxy shows this server.
    prefix: String,
    pub tenant: String,
    pub area: String,
    /// As the client spelled them, since it finds its way in an answer by comparing.
    names: Vec<String>,
}

/// Without the scheme and the host. Behind a proxy, those of a request are not the ones that its client knows.
fn path_of(url: &str) -> &str {
    let after_scheme = url.split_once("://").filter(|(scheme, _)| !scheme.contains('/'));
    let path = after_scheme.map_or(url, |(_, rest)| rest.find('/').map_or("", |start| &rest[start..]));
    path.split('?').next().unwrap_or(path)
}

pub(super) fn href_of(base_url: &str, path: &str) -> String {
    format!("{}{}/", path_of(base_url), path.trim_end_matches('/'))
}

impl Address {
    /// `None` if `path` does not lead into a drive.
    pub fn parse(base_url: &str, path: &str) -> Result<Option<Self>> {
        let Some(rest) = path.strip_prefix("/dav/") else { return Ok(None) };
        let names = rest
            .split('/')
            .filter(|it| !it.is_empty())
            .map(|it| percent_decode_str(it).decode_utf8().map(String::from));
        let mut names = names
            .collect::<Result<Vec<_>, _>>()
            .map_err(|_| Code::Malformed.because("The path is not UTF-8. Percent-encode its text as UTF-8."))?
            .into_iter();
        let prefix = path_of(base_url).to_owned();
        Ok(names.next().zip(names.next()).map(|(tenant, area)| Self {
            prefix,
            tenant,
            area,
            names: names.collect(),
        }))
    }

    /// For a URL in a header, which no proxy has taken the prefix off.
    pub fn on_same_drive(&self, url: &str) -> Result<Option<Self>> {
        let path = path_of(url);
        let within = path.strip_prefix(&self.prefix).filter(|rest| rest.starts_with("/dav/"));
        let other = Self::parse(&self.prefix, within.unwrap_or(path))?;
        Ok(other.filter(|other| (&other.tenant, &other.area) == (&self.tenant, &self.area)))
    }

    pub fn path(&self) -> Result<Path> {
        check_depth(self.names.len().saturating_sub(1))?;
        self.names.iter().map(|name| FileName::typed(name)).collect()
    }

    /// Of what lies `height` levels above it, or of the root if that is nearer. A folder's ends in a slash.
    pub fn href(&self, height: usize, is_folder: bool) -> String {
        let names = &self.names[..self.names.len().saturating_sub(height)];
        let root = drive_url(&self.prefix, &self.tenant, &self.area);
        let mut href = names.iter().fold(root, |href, name| format!("{href}{}/", label::encode(name)));
        if !is_folder && height == 0 {
            href.pop();
        }
        href
    }
}
