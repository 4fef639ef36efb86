//! Files as real programs write them, and a look at their thumbnails.

use std::process::Command;

use image::{DynamicImage, GenericImageView, ImageFormat};

use super::*;

pub const WITH_CONVERTERS: &str = "needs vips, ffmpeg and exiftool: run scripts/test";

impl Deployment {
    /// Runs a script beside `in.png`, which is `quadrants(120, 80)`, and returns the file `name` that it makes.
    #[track_caller]
    pub fn make(&self, name: &str, script: &str) -> Vec<u8> {
        std::fs::write(self.path("in.png"), fixtures::picture(120, 80, ImageFormat::Png)).unwrap();
        self.shell(&script.replace("OUT", name).replace("ffmpeg", "ffmpeg -v error -y"));
        std::fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let run = Finished::of(Command::new("bash").args(["-ec", script]).current_dir(self.path("")));
        assert_eq!(run.code, 0, "{script}: {} ({WITH_CONVERTERS})", run.stderr);
        run.stdout
    }

    /// `bin/` in its directory comes first on the server's `PATH`.
    pub fn serve_with_converters(&self, flags: &[&str]) -> Server {
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        self.start(self.command(&["serve"]).args(flags).env("PATH", path)).unwrap()
    }
}

impl Client {
    /// Attaches it, and returns its URL.
    #[track_caller]
    pub fn show(&self, name: &str, bytes: impl Into<Vec<u8>>) -> String {
        format!("{R}/files/{}", self.attach(R, "file", name, bytes))
    }

    #[track_caller]
    pub fn thumbnail(&self, file: &str, query: &str) -> DynamicImage {
        image::load_from_memory(&self.get(&format!("{file}/thumbnail?{query}")).is(200).body).unwrap()
    }

    /// Its width, height, pages and duration.
    #[track_caller]
    pub fn measures(&self, file: &str) -> String {
        let file = self.get(file).json(200);
        ["width", "height", "pages", "duration_seconds"].map(|name| file[name].to_string()).join(" ")
    }
}

/// The size, and each quarter's colour: red, green, blue, white or black (`k`).
pub fn quarters(image: &DynamicImage) -> ((u32, u32), String) {
    let (width, height) = image.dimensions();
    let colour =
        |(x, y): (u32, u32)| match image.get_pixel(width * x / 4, height * y / 4).0.map(|it| it > 128) {
            [true, false, false, _] => "r",
            [false, true, false, _] => "g",
            [false, false, true, _] => "b",
            [true, true, true, _] => "w",
            [false, false, false, _] => "k",
            _ => "?",
        };
    ((width, height), [(1, 1), (3, 1), (1, 3), (3, 3)].map(colour).concat())
}

/// Two pages of 200 by 100 points. The first is red at its top left. The second is turned, and blue at its foot.
pub fn two_pages() -> Vec<u8> {
    let stream = |text: &str| format!("<< /Length {} >>\nstream\n{text}\nendstream", text.len());
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R 4 0 R] /Count 2 /MediaBox [0 0 200 100] >>".into(),
        "<< /Type /Page /Parent 2 0 R /Contents 5 0 R >>".into(),
        "<< /Type /Page /Parent 2 0 R /Contents 6 0 R /Rotate 90 >>".into(),
        stream("1 0 0 rg 0 50 100 50 re f"),
        stream("0 0 1 rg 100 0 100 100 re f"),
    ];
    let (mut pdf, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 7\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", pdf.len());
        pdf += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{pdf}{table}trailer\n<< /Size 7 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", pdf.len()).into()
}
