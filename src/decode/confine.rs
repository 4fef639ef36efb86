//! What a decoder's process gives up before it reads a byte. The converters that it starts inherit it.

use std::io;
use std::path::Path;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const MOST_MEMORY: u64 = 1 << 30;
/// For one whose server has died, and so cannot end it.
const MOST_PROCESSOR_SECONDS: u64 = 600;

pub(super) fn enter(converter: Option<&Path>) -> io::Result<()> {
    for (resource, most) in
        [(Resource::Data, MOST_MEMORY), (Resource::Cpu, MOST_PROCESSOR_SECONDS), (Resource::Core, 0)]
    {
        let most = Some(most.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    kernel::restrict(converter).map_err(io::Error::other)
}

pub(super) use kernel::is_enforced;

#[cfg(target_os = "linux")]
mod kernel {
    use std::path::{Path, PathBuf};

    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        RulesetError, Scope, path_beneath_rules,
    };

    /// Not all of `/usr` or `/opt`, where someone may keep a store.
    const PROGRAMS: &str = "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/local/lib /usr/share /nix/store /etc/ld.so.cache /sys/devices/system/cpu";

    pub fn is_enforced() -> bool {
        let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        required.handle_access(AccessNet::from_all(ABI::V4)).and_then(Ruleset::create).is_ok()
    }

    /// As much as the kernel has of it.
    pub fn restrict(converter: Option<&Path>) -> Result<(), RulesetError> {
        let own = converter
            .and_then(|path| path.canonicalize().ok())
            .into_iter()
            .flat_map(|it| [it.with_file_name("../lib"), it]);
        let readable: Vec<PathBuf> =
            PROGRAMS.split(' ').filter(|_| converter.is_some()).map(PathBuf::from).chain(own).collect();
        Ruleset::default()
            .handle_access(AccessFs::from_all(ABI::V6))?
            .handle_access(AccessNet::from_all(ABI::V6))?
            .scope(Scope::from_all(ABI::V6))?
            .create()?
            .add_rules(path_beneath_rules(readable, AccessFs::from_read(ABI::V6)))?
            .add_rules(path_beneath_rules(["/dev/null"], AccessFs::from_file(ABI::V6)))?
            .restrict_self()
            .map(drop)
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn is_enforced() -> bool {
        false
    }

    pub fn restrict(_: Option<&std::path::Path>) -> std::io::Result<()> {
        Ok(())
    }
}
