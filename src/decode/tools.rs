//! The programs that this process has for decoding.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Serialize;
use utoipa::ToSchema;

use super::confine;

/// Like `PATH`, they are the process's. A library has none, and decodes images in place.
#[derive(Debug, Default)]
pub(crate) struct Tools {
    pub(super) own_program: Option<PathBuf>,
    pub(super) vips: Option<PathBuf>,
    pub(super) ffmpeg: Option<PathBuf>,
}

static TOOLS: OnceLock<Tools> = OnceLock::new();

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Previews {
    /// Whether the kernel keeps decoders from the store and from TCP, with Landlock.
    pub confined: bool,
    converters: Vec<Converter>,
}

#[derive(Debug, Serialize, ToSchema)]
struct Converter {
    program: &'static str,
    found: bool,
    needed_for: &'static str,
    /// The package that has it on Debian and Ubuntu.
    package: &'static str,
}

fn on_path(program: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        path.is_absolute()
            && path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    std::env::split_paths(&std::env::var_os("PATH")?).map(|directory| directory.join(program)).find(runs)
}

impl Tools {
    /// For the `attache` command, at its start.
    pub fn find() {
        // That name stays good while an upgrade replaces the file.
        let own_program = Some(PathBuf::from("/proc/self/exe"))
            .filter(|path| path.exists())
            .or_else(|| std::env::current_exe().ok());
        TOOLS.get_or_init(|| Self { own_program, vips: on_path("vips"), ffmpeg: on_path("ffmpeg") });
    }

    pub(super) fn get() -> &'static Self {
        TOOLS.get_or_init(Self::default)
    }

    pub fn report() -> Previews {
        let Self { own_program, vips, ffmpeg } = Self::get();
        let converters = vec![
            Converter {
                program: "vips",
                found: vips.is_some(),
                needed_for: "HEIC and AVIF",
                package: "libvips-tools",
            },
            Converter {
                program: "ffmpeg",
                found: ffmpeg.is_some(),
                needed_for: "video, and the length of audio",
                package: "ffmpeg",
            },
        ];
        Previews { confined: own_program.is_some() && confine::is_enforced(), converters }
    }
}
