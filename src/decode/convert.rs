//! Asking `vips` and `ffmpeg`. Each is told what it may take the file for, since a playlist or a drawing
//! under a false name would have it open other files.

use std::fs::File;
use std::io::Cursor;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use image::codecs::png::PngDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat};

use super::finish::Picture;
use super::job::{Fault, check_pixels, unreadable};
use crate::media::traits::Measures;

const CONTAINERS: &str = "mov,matroska,avi,mpeg,mpegts,ogg,asf,flv,mp3,wav,flac,aac,aiff,amr";
const SQUARE_PIXELS: &str = "scale=iw*sar:ih";
/// The first that is not dark, of two a second.
const BRIGHT_FRAME: &str =
    "fps=2,format=yuv420p,signalstats,metadata=select:key=lavfi.signalstats.YAVG:value=40:function=greater";

/// What it printed, and what it said.
fn run(program: &Path, arguments: &str, input: &File) -> Result<(Vec<u8>, String), Fault> {
    let mut command = Command::new(program);
    // Each thread's stack counts toward the limit on memory.
    command
        .args(arguments.split(' '))
        .env("VIPS_CONCURRENCY", "2")
        .stdin(input.try_clone().map_err(unreadable)?);
    let output = command.output().map_err(|_| Fault::Killed)?;
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    let says = |words: &[&str]| words.iter().any(|words| said.contains(words));
    // A file is blamed only on the word of a converter that got as far as reading it.
    let has_read = says(&["/dev/stdin", "heif", "memory"])
        && !says(&[
            "Unsupported codec",
            "unknown action",
            "Decoder (codec",
            "loading shared",
            "Permission denied",
        ]);
    match output.status.signal() {
        Some(signal) => Err(Fault::of_signal(signal)),
        None if output.stdout.is_empty() && !has_read => Err(Fault::UnfitConverter),
        None => Ok((output.stdout, said)),
    }
}

/// It comes upright. Read in sequence, a large one needs no temporary file, which a decoder may not make.
pub(super) fn photo(vips: &Path, input: &File, measures: &mut Measures) -> Result<Picture, Fault> {
    let (png, _) =
        run(vips, "heifload /dev/stdin .png[compression=0,bitdepth=8] --access sequential", input)?;
    let mut decoder = PngDecoder::new(Cursor::new(png)).map_err(unreadable)?;
    *measures = Measures::of_picture(decoder.dimensions(), false);
    check_pixels(decoder.dimensions())?;
    let profile = decoder.icc_profile().ok().flatten();
    Ok(Picture { profile, ..DynamicImage::from_decoder(decoder).map_err(unreadable)?.into() })
}

fn ffmpeg(program: &Path, output: &str, input: &File, measures: &mut Measures) -> Result<Vec<u8>, Fault> {
    let arguments = format!(
        "-nostdin -hide_banner -threads 2 -filter_threads 1 -protocol_whitelist file -format_whitelist {CONTAINERS} -t 10 -i /dev/stdin {output}"
    );
    let (printed, said) = run(program, arguments.trim_end(), input)?;
    let clock = said.lines().find_map(|line| line.strip_prefix("  Duration: ")?.split(',').next());
    let seconds = clock.and_then(|clock| {
        clock.split(':').try_fold(0.0, |total, part| Some(total * 60.0 + part.parse::<f64>().ok()?))
    });
    measures.duration_seconds = seconds.map(|seconds| (seconds * 100.0).round() / 100.0);
    Ok(printed)
}

/// From its first ten seconds, upright. If they are all dark, it is the first.
pub(super) fn frame(program: &Path, input: &File, measures: &mut Measures) -> Result<Picture, Fault> {
    for filters in [&format!("{BRIGHT_FRAME},{SQUARE_PIXELS}"), SQUARE_PIXELS] {
        let bitmap = ffmpeg(
            program,
            &format!("-map 0:v:0 -vf {filters} -frames:v 1 -pix_fmt bgr24 -c:v bmp -f image2pipe -"),
            input,
            measures,
        )?;
        if let Ok(image) = image::load_from_memory_with_format(&bitmap, ImageFormat::Bmp) {
            (measures.width, measures.height) = (Some(image.width()), Some(image.height()));
            return Ok(image.into());
        }
    }
    Err(Fault::Unreadable)
}

pub(super) fn duration(program: &Path, input: &File, measures: &mut Measures) -> Result<(), Fault> {
    ffmpeg(program, "", input, measures).map(drop)
}
