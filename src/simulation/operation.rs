//! What can be done, and to what.

/// A file, folder or content. No number is used twice.
pub type Number = u32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder {
    pub tenant: &'static str,
    pub path: &'static str,
}

impl Holder {
    pub const ALL: [Self; 5] = [
        Self { tenant: "acme", path: "records/job/1" },
        Self { tenant: "acme", path: "records/job/2" },
        Self { tenant: "acme", path: "areas/plans" },
        Self { tenant: "bolt", path: "records/job/1" },
        Self { tenant: "bolt", path: "areas/plans" },
    ];

    pub fn is_area(self) -> bool {
        self.path.starts_with("areas/")
    }

    pub fn hold_url(self) -> String {
        format!("/v1/tenants/{}/holds/{}", self.tenant, self.path.replace('/', "-"))
    }

    pub fn url(self) -> String {
        format!("/v1/tenants/{}/{}", self.tenant, self.path)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Field(&'static str),
    Root,
    In(Number),
}

/// A file that can be saved without sending it.
#[derive(Debug, Clone)]
pub struct Source {
    pub id: String,
    pub content: Number,
    pub tenant: &'static str,
    /// Who holds it or held it. `None` for a staged upload.
    pub from: Option<Holder>,
    pub day: u32,
}

#[derive(Debug, Clone)]
pub enum Change {
    Add {
        position: Position,
        files: Vec<Number>,
    },
    AddFrom {
        position: Position,
        new: Number,
        source: Source,
    },
    AddFolder {
        position: Position,
        new: Number,
    },
    Stage {
        content: Number,
        resumable: bool,
    },
    Save {
        data: Number,
        field: &'static str,
        keep: Vec<Number>,
        add: Vec<(Number, Source)>,
    },
    Rename {
        item: Number,
        name: Number,
    },
    Move {
        item: Number,
        position: Position,
    },
    Replace {
        item: Number,
        new: Number,
    },
    RestoreVersion {
        document: Number,
        number: u64,
        content: Number,
        new: Number,
    },
    BinVersion {
        document: Number,
        version: Number,
    },
    /// Moves to one position, binnings, restores or purges.
    Batch(Vec<Change>),
    Bin {
        item: Number,
    },
    Restore {
        item: Number,
    },
    Delete {
        item: Number,
        permanent: bool,
    },
    Purge {
        item: Number,
        permanent: bool,
    },
    DeleteHolder {
        permanent: bool,
    },
    EraseTenant,
    Read {
        item: Number,
    },
    /// Asks for another holder's file as if it were this one's.
    Trespass {
        item: Number,
        by_copy: bool,
    },
    /// Marks a file as detached and leaves its reference, as a write with triggers off does.
    Mislabel {
        item: Number,
    },
    /// Places a legal hold on the holder, or lifts it.
    Hold(bool),
    /// Writes a file that only drives show, and that nothing deletes.
    Litter(Position),
    Cleanup,
    PurgeBins,
    Reconcile,
}

impl Change {
    pub fn batched_item(&self) -> Number {
        match *self {
            Self::Move { item, .. }
            | Self::Bin { item }
            | Self::Restore { item }
            | Self::Purge { item, .. } => item,
            _ => unreachable!("{self:?} is in no batch"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Operation {
    pub holder: Holder,
    pub change: Change,
    /// Sent with this `Idempotency-Key`, and sent again if its answer was lost.
    pub key: Option<Number>,
    /// Sent by WebDAV, if that can say it.
    pub by_drive: bool,
}
