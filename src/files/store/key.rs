//! Where a file's bytes can be. A key is generated, never reused, and holds no user text.

use jiff::tz::Offset;
use uuid::Uuid;

use crate::clock::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub tenant: Uuid,
    pub file: Uuid,
    /// An upload, kept under `staging/`.
    pub staged: bool,
}

/// One of the four names that a file's bytes can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    /// `<key>.uploading`
    Uploading,
    /// `<key>`
    Live,
    /// `<key>.deleting`
    Quarantine,
    /// Under `deleted/`.
    Retired,
}

impl Place {
    /// In the order in which bytes pass through them, so that a search is not overtaken by a move.
    pub const ALL: [Self; 4] = [Self::Uploading, Self::Live, Self::Quarantine, Self::Retired];

    pub fn is_marker(self) -> bool {
        matches!(self, Self::Uploading | Self::Quarantine)
    }
}

/// How many sizes of one image are kept.
pub(crate) const THUMBNAIL_SLOTS: u8 = 8;
pub(crate) const PREFIXES: [&str; 3] = ["live", "staging", "deleted"];

impl Key {
    /// One directory per tenant and hour, so none grows without bound and new files sit together.
    pub fn directory(&self, place: Place) -> String {
        let prefix = match place {
            Place::Retired => "deleted",
            _ if self.staged => "staging",
            _ => "live",
        };
        let time = Offset::UTC.to_datetime(Time::of(self.file).timestamp());
        let (year, month, day, hour) = (time.year(), time.month(), time.day(), time.hour());
        format!("{prefix}/{}/{year:04}-{month:02}/{day:02}T{hour:02}", self.tenant)
    }

    pub fn file_name(&self, place: Place) -> String {
        let suffix = match place {
            Place::Uploading => ".uploading",
            Place::Quarantine => ".deleting",
            Place::Live | Place::Retired => "",
        };
        format!("{}{suffix}", self.file)
    }

    pub fn path(&self, place: Place) -> String {
        format!("{}/{}", self.directory(place), self.file_name(place))
    }

    /// Its name in the directory of `Place::Live`.
    pub fn thumbnail_name(&self, slot: u8) -> String {
        format!("{}.thumbnail{slot}", self.file)
    }

    pub fn thumbnail_path(&self, slot: u8) -> String {
        format!("{}/{}", self.directory(Place::Live), self.thumbnail_name(slot))
    }

    pub fn parse_thumbnail(path: &str) -> Option<Self> {
        let (key, _) = Self::parse(path.rsplit_once(".thumbnail")?.0)?;
        (0..THUMBNAIL_SLOTS).any(|slot| key.thumbnail_path(slot) == path).then_some(key)
    }

    /// Only a path that `path` would have made is ours: anything else is a stranger's.
    pub fn parse(path: &str) -> Option<(Self, Place)> {
        let mut parts = path.split('/');
        let (prefix, tenant, name) = (parts.next()?, parts.next()?, parts.next_back()?);
        let (file, place) = match name.split_once('.') {
            Some((file, "uploading")) => (file, Place::Uploading),
            Some((file, "deleting")) => (file, Place::Quarantine),
            _ if prefix == "deleted" => (name, Place::Retired),
            _ => (name, Place::Live),
        };
        let key =
            Self { tenant: tenant.parse().ok()?, file: file.parse().ok()?, staged: prefix == "staging" };
        (key.path(place) == path).then_some((key, place))
    }
}
